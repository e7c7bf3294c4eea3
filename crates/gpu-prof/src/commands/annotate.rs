//! `gpu-prof annotate`

use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail};
use gpu_prof_analysis::{Analysis, Extras, Request, concerns};
use gpu_prof_core::Kinds;
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::Screen;
use serde_json::json;

use crate::cli::{InfoArguments, InfoFormat};
use crate::input::Input;
use crate::show;

/// Of a table, unless `--kernels` chooses them.
const MOST_KERNELS: usize = 5;

pub fn run(arguments: &InfoArguments) -> Result<ExitCode> {
    let requests = ["stalls".parse::<Request>().map_err(anyhow::Error::msg)?];
    let trace = Input::for_reports(&arguments.input, &requests)?.trace;
    let analysis = Analysis::of(&trace, &requests, Extras::default())?;
    let (run, listings) = (trace.run(), Vec::from_iter(analysis.listings(true)));
    let mut notes = concerns::brief(run, &analysis.health());
    if listings.is_empty() {
        terminal::to_stderr(&notes);
        match trace.count(Kinds::STALLS) {
            0 => bail!("the trace has no PC samples. Record them with `gpu-prof run --stalls`"),
            _ => {
                bail!("no sampled kernel passes the filters. `gpu-prof stats -r stalls` lists those that were sampled")
            }
        }
    }
    let written = match arguments.format {
        InfoFormat::Table => {
            let most = if trace.selection().chooses_kernels() { usize::MAX } else { MOST_KERNELS };
            let lines = show::listing::lines(&listings, most, Screen::of(io::stdout()).columns);
            terminal::to_stdout(&Vec::from_iter(concerns::notice(run).into_iter().chain(lines)))
        }
        InfoFormat::Json => {
            notes.splice(..0, concerns::notice(run));
            terminal::json_to_stdout(run.is_simulated(), json!({ "kernels": listings }))
        }
    };
    terminal::to_stderr(&notes);
    written?;
    Ok(ExitCode::SUCCESS)
}
