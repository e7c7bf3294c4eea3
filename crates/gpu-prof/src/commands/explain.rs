//! `gpu-prof explain`

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use gpu_prof_analysis::{Analysis, Extras, concerns};
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::Screen;

use crate::cli::{InfoArguments, InfoFormat};
use crate::input::Input;
use crate::show;

pub fn run(arguments: &InfoArguments) -> Result<ExitCode> {
    let (trace, _) = Input::whole(&arguments.input)?.trace.undistorted()?;
    let analysis = Analysis::of(&trace, &[], Extras { explanation: true, quotes: true, ..Extras::default() })?;
    let (run, health, explanation) = (trace.run(), analysis.health(), analysis.explanation);
    let mut notes = concerns::brief(run, &health);
    notes.extend(arguments.input.inputs.iter().flat_map(|own| show::summary::saves(own)));
    let written = match arguments.format {
        InfoFormat::Table => {
            let lines = show::explanation::lines(&explanation, Screen::of(io::stdout()).columns);
            terminal::to_stdout(&Vec::from_iter(concerns::notice(run).into_iter().chain(lines)))
        }
        InfoFormat::Json => {
            notes.splice(..0, concerns::notice(run));
            terminal::json_to_stdout(run.is_simulated(), serde_json::to_value(explanation)?)
        }
    };
    terminal::to_stderr(&notes);
    written?;
    Ok(ExitCode::SUCCESS)
}
