//! `gpu-prof merge`

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use gpu_prof_analysis::concerns;
use gpu_prof_core::Health;
use gpu_prof_files::{refuse_to_replace, whole_file};
use gpu_prof_recording::PackWriter;
use gpu_prof_strings::text::counted;
use gpu_prof_terminal as terminal;
use gpu_prof_trace::Trace;

use crate::cli::MergeArguments;
use crate::input::Input;

pub fn run(arguments: &MergeArguments) -> Result<ExitCode> {
    let output = &arguments.output;
    if !output.is_dir() {
        refuse_to_replace(&arguments.input.inputs, output)?;
    }
    whole_file::check(output, arguments.force)?;

    let input = Input::whole(&arguments.input)?;
    refuse_to_replace(&input.files, output)?;
    write(&input.trace, output, arguments.force)
}

pub fn write(trace: &Trace, output: &Path, force: bool) -> Result<ExitCode> {
    let mut health = Health::default();
    whole_file::write(output, force, |out| {
        trace.replay_checking_all(&mut PackWriter::new(out)).map(|found| health = found)
    })?;

    let run = trace.run();
    let mut notes = Vec::from_iter(concerns::notice(run));
    notes.extend(concerns::brief(run, &health));
    let (processes, events) = (counted(run.processes.len() as u64, "process"), concerns::events(health.total()));
    notes.push(format!("Wrote {}, of {processes}: {events}", output.display()));
    terminal::to_stderr(&notes);
    Ok(ExitCode::SUCCESS)
}
