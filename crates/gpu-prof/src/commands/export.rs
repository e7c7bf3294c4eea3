//! `gpu-prof export`

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::ExportArguments;
use crate::config::{self, Sink};
use crate::input::{self, Input};
use crate::sinks::{self, Kind};
use crate::{Usage, show};

pub fn run(arguments: ExportArguments) -> Result<ExitCode> {
    let ExportArguments { sinks: flags, output, force, config, input } = arguments;
    let (by_name, mut flags) = (output.as_deref().and_then(Kind::for_file), flags);
    if flags.sink.is_empty() {
        flags.sink.extend(by_name.map(Sink::of_kind));
    }
    let mut sinks = config::load_sinks(config, flags)?;
    match (&mut sinks[..], output) {
        ([], _) => {
            let kinds = Kind::built_in_names().join(", ");
            return Err(Usage(format!("say what to write, with --sink and one of {kinds}, or a plugin")).into());
        }
        ([only], Some(path)) => only.path = Some(path),
        (_, Some(_)) => {
            return Err(Usage("--output is for one sink. Give each its own, as in --sink KIND=PATH".to_owned()).into());
        }
        (_, None) => {}
    }
    let trace = &input.inputs[0];
    let spare = |files| {
        sinks.iter().filter_map(|sink| sink.place(trace)).try_for_each(|path| input::refuse_to_replace(files, &path))
    };
    spare(&input.inputs)?;
    sinks::check(&sinks, trace, force)?;

    let input = Input::whole(&input)?;
    spare(&input.files)?;
    let (mut health, mut written, mut failures) = (None, Vec::new(), Vec::new());
    for sink in &sinks {
        match sink.export(&input, trace, force) {
            Ok(Some(found)) => {
                let events = super::info::events(health.insert(found).total());
                written.extend(sink.place(trace).map(|path| format!("Wrote {}: {events}", path.display())));
            }
            Ok(None) => {}
            Err(error) => failures.push(error),
        }
    }

    let run = input.source.run();
    let mut notes = Vec::from_iter(show::concerns::notice(run));
    notes.extend(health.iter().flat_map(|health| show::concerns::brief(run, health)).chain(written));
    show::to_stderr(&notes);
    failures.iter().for_each(show::error);
    Ok(ExitCode::from(u8::from(!failures.is_empty())))
}
