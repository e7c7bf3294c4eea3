//! The command line. It is the only crate that knows all the others, and `main` alone turns errors into a status.

mod cli;
mod commands;
mod examples;
mod full_screen;
mod input;
mod overrides;
#[doc(hidden)]
pub mod parsers;
mod prometheus;
mod reference;
mod setup;
mod show;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use gpu_prof_compat::Context;
use gpu_prof_config::Usage;
use gpu_prof_terminal as terminal;

use crate::cli::{Cli, Command};

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(arguments) => commands::run::run(arguments),
        Command::Stats(arguments) => commands::stats::run(&arguments.load()?),
        Command::Explain(arguments) => commands::explain::run(&arguments.load()?),
        Command::Annotate(arguments) => commands::annotate::run(&arguments.load()?),
        Command::Diff(arguments) => commands::diff::run(&arguments.load()?),
        Command::View(arguments) => commands::view::run(arguments.load()?),
        Command::Query(arguments) => commands::query::run(arguments.load()?),
        Command::WriteTable(arguments) => commands::query::write_table(arguments.load()?),
        Command::Export(arguments) => commands::export::run(arguments),
        Command::Merge(arguments) => commands::merge::run(&arguments.load()?),
        Command::Info(arguments) => commands::info::run(&arguments.load()?),
        Command::Top(arguments) => commands::top::run(&arguments),
        Command::Dump(arguments) => commands::dump::run(arguments),
        Command::Start(arguments) => commands::window::start(&arguments),
        Command::Stop { recording } => commands::window::stop(&recording),
        Command::Counters(command) => commands::counters::run(command),
        Command::Doctor(arguments) => commands::doctor::run(arguments),
        Command::Demo(arguments) => commands::demo::run(arguments),
        Command::Env(arguments) => commands::env::run(arguments),
        Command::Completions { shell } => reference::print_completions(shell),
        Command::DemoProgram { backend } => commands::demo::be_the_program(&backend),
        Command::PluginHost { library } => gpu_prof_export::plugin::be_the_host(&library),
        Command::ConfigSchema => reference::print_schema(),
        Command::Reference(reference) => reference::write(&reference),
    }
}

/// Exits on a wrong command line, as clap does.
fn parse() -> Cli {
    // SQL may begin with a comment, which would be taken for a flag.
    let is_comment = |word: &OsString| word.to_str().is_some_and(|own| own.starts_with("--") && own.contains('\n'));
    let is_query = std::env::args_os().nth(1).is_some_and(|command| command == "query");
    let spaced = |word| if is_query && is_comment(&word) { OsString::from_iter([" ".into(), word]) } else { word };
    let matches = examples::add_to(Cli::command()).try_get_matches_from(std::env::args_os().map(spaced));
    matches.and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| {
        let message = error.render().to_string();
        let hidden = terminal::without_secrets_of_arguments(message.clone());
        if hidden == message {
            error.exit();
        }
        terminal::to_stderr(&Vec::from_iter(hidden.lines().map(str::to_owned)));
        std::process::exit(error.exit_code())
    })
}

pub fn main() -> ExitCode {
    gpu_prof_launcher::signals::survive_file_size_limit();
    let list_counters = || run(Cli::parse_from(["gpu-prof", "counters", "list"]).command);
    let context = Context { config: setup::CONFIG, launcher: &setup::LAUNCHER, list_counters };
    let outcome = gpu_prof_compat::run(context).unwrap_or_else(|| run(parse().command));
    if gpu_prof_strings::demangling_gave_up() {
        terminal::warning(&"A kernel's name took too long to demangle, so it and all later ones were left mangled.");
    }
    outcome.unwrap_or_else(|error| {
        // The reader has what it wanted, as with `| head`.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::error(&error);
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    })
}
