//! `gpu-prof dump`. It only reads, so it works on a job that hangs, and from any host that has the folder.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use gpu_prof_config::Usage;
use gpu_prof_core::TraceSource;
use gpu_prof_files::{refuse_to_replace, whole_file};
use gpu_prof_recording::folder;
use gpu_prof_trace::{Clocks, Filter};

use super::merge;
use crate::cli::DumpArguments;
use crate::input;

pub fn run(DumpArguments { recording, output, force, last_window }: DumpArguments) -> Result<ExitCode> {
    if recording.is_file() {
        return Err(Usage(format!("{} is a file. Name the folder that a job records in", recording.display())).into());
    }
    let mut opened = gpu_prof_symbols::open(&[&recording])?;
    opened.mark_as_saved();
    let output = output.map_or_else(|| free_name(&recording), Ok)?;
    refuse_to_replace(&folder::parts(&recording)?, &output)?;
    whole_file::check(&output, force)?;
    let starts = opened.run().processes.iter().filter_map(|own| Some(own.windows.last()?.start));
    let filter = Filter { from: starts.min().filter(|_| last_window), ..Filter::default() };
    merge::write(&input::watched(Arc::new(opened), filter, Clocks::LinedUp)?, &output, force)
}

fn free_name(recording: &Path) -> Result<PathBuf> {
    let folder = if recording.file_name().is_some() { recording.to_owned() } else { recording.canonicalize()? };
    let named = |number: u32| {
        let mut name = folder.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-dump-{number}.gpuprof"));
        folder.with_file_name(name)
    };
    (1..).map(named).find(|path| !path.exists()).context("no name is free. Give one with --output")
}
