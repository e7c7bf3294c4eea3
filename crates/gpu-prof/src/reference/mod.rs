//! What is generated from the definitions of the flags and of the config's keys: references, man pages and completions.

mod commands;
mod keys;
mod markdown;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use gpu_prof_terminal as terminal;

use crate::cli::{Cli, Reference};
use crate::examples;
use crate::setup::NAMES;

pub fn write(reference: &Reference) -> Result<ExitCode> {
    match reference {
        Reference::Commands => terminal::data_to_stdout(commands::page(public_commands()).as_bytes())?,
        Reference::Keys => terminal::data_to_stdout(keys::page(&public_commands())?.as_bytes())?,
        Reference::Man { folder } => clap_mangen::generate_to(public_commands(), folder)?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn print_schema() -> Result<ExitCode> {
    terminal::data_to_stdout(format!("{:#}\n", NAMES.schema()).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

pub fn print_completions(shell: Shell) -> Result<ExitCode> {
    // Through a buffer, since clap_complete panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public_commands(), "gpu-prof", &mut script);
    // Its bash script spells a hyphenated name in two ways, and so would complete nothing after a subcommand.
    let script = String::from_utf8(script)?.replace("gpu__subcmd__prof", "gpu__prof");
    terminal::data_to_stdout(script.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Without the hidden ones, which completions would offer, and with the stand-ins, which clap never sees.
fn public_commands() -> clap::Command {
    let all = examples::add_to(Cli::command());
    let stand_in = |name: &'static str| {
        let arguments = Arg::new("ARGUMENT").num_args(..).allow_hyphen_values(true).trailing_var_arg(true);
        clap::Command::new(name)
            .about(format!("Stand in for {name}"))
            .arg(arguments.help(format!("Those of {name}, which `gpu-prof {name} -h` lists")))
    };
    clap::Command::new("gpu-prof")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .disable_help_subcommand(true)
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()))
        .subcommands(gpu_prof_compat::COMMANDS.map(stand_in))
}
