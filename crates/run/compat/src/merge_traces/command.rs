//! The command line of rocprof's `merge_traces.sh`, which `rocprof --merge-traces` also ran.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use gpu_prof_config::Usage;
use gpu_prof_files::{whole_file, whole_folder};
use gpu_prof_strings::text::counted;
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::Bar;

use super::merged::{Merged, possible_names};
use super::sources::Sources;

/// Variables that changed the script's output, each with what to do instead.
const UNREAD_VARIABLES: [(&str, &str); 2] = [
    ("ROCP_RENAME_KERNEL", "Each kernel's range is in the column `roctx-range` of results.db"),
    ("ROCP_MERGE_PIDS", "`gpu-prof stats -r counters` gives the counters of all passes by kernel"),
];

const EXAMPLES: &str = "Examples:\n  # Merge the raw files of two ranks\n  gpu-prof merge-traces -o merged rank0 rank1";

/// Join rocprof's raw <pid>_<kind>.txt files, and make results.db, results.json and results.*stats.csv of them
#[derive(Parser)]
#[command(name = "gpu-prof merge-traces", no_binary_name = true, args_override_self = true, after_help = EXAMPLES)]
struct Arguments {
    /// The folder to write to. The files of an earlier merge in it are replaced
    #[arg(short, value_name = "OUTDIR")]
    output: PathBuf,
    /// The folders to search, at any depth
    #[arg(value_name = "INDIR", default_value = ".")]
    inputs: Vec<PathBuf>,
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let Arguments { output, inputs } = Arguments::parse_from(arguments);
    let sources = Sources::find(&inputs, &output)?;
    if output.symlink_metadata().is_ok() && !output.is_dir() {
        bail!("{} is not a folder. Name a folder after -o", output.display());
    }
    if let Some(input) = possible_names().map(|name| output.join(name)).find(|path| sources.include(path)) {
        bail!("{} is one of the inputs. Name another folder after -o", input.display());
    }
    whole_folder::check(&output, &[], true)?;

    let scratch = if output.is_dir() { output.clone() } else { whole_file::scratch_for(&output) };
    gpu_prof_system::memory::watch();
    let bar = Bar::new();
    let merged = Merged::read(&sources, &scratch, &bar)?;
    let names = merged.names();
    whole_folder::write(&output, &names, true, |folder| merged.write(folder, &bar))?;
    drop(bar);

    for (variable, instead) in UNREAD_VARIABLES.iter().filter(|(variable, _)| std::env::var_os(variable).is_some()) {
        terminal::warning(&format!("{variable} has no effect. {instead}"));
    }
    merged.warnings.iter().for_each(terminal::warning);
    for name in possible_names().filter(|name| !names.iter().any(|own| own == name) && output.join(name).exists()) {
        terminal::warning(&format!("{} was there before, and is not of this merge", output.join(name).display()));
    }
    let (files, processes) = (counted(sources.count() as u64, "file"), counted(merged.processes as u64, "process"));
    let done = format!("Merged {files} of {processes} into {}: {}", output.display(), names.join(", "));
    terminal::to_stderr(&Vec::from_iter([done].into_iter().chain(merged.clocks)));
    Ok(ExitCode::SUCCESS)
}

pub fn run_as_rocprof(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let Some(at) = arguments.iter().position(|argument| argument == "--merge-traces") else {
        bail!(Usage(
            "gpu-prof stands in for rocprof only as `rocprof --merge-traces -o OUTDIR [INDIR...]`. To trace a program, \
             use `gpu-prof run -- PROGRAM` or `gpu-prof rocprofv2`. To read rocprof's files, use `gpu-prof stats FOLDER`"
                .to_owned()
        ));
    };
    arguments.remove(at);
    run(arguments)
}
