//! `gpu-prof env`

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::{Result, bail};
use gpu_prof_launcher::LaunchedBy;
use gpu_prof_terminal as terminal;

use crate::cli::{EnvArguments, EnvFormat, RunFlags};
use crate::overrides;
use crate::setup::{CONFIG, LAUNCHER};

pub fn run(arguments: EnvArguments) -> Result<ExitCode> {
    let mut plan =
        CONFIG.load(overrides::of_run(RunFlags { record: arguments.record, ..RunFlags::default() }, Vec::new()))?;
    if !std::mem::take(&mut plan.sinks).is_empty() {
        terminal::warning(&"The config's sinks are passed by: only `gpu-prof run` is there when the program ends.");
    }
    if plan.prometheus.take().is_some() {
        terminal::warning(&"The config's `prometheus` is passed by: only `gpu-prof run` is there to write the file.");
    }
    let prepared = LAUNCHER.prepare(&plan, LaunchedBy::SomethingElse)?;
    let printed = spelled(prepared.variables.iter().map(|(name, value)| (&**name, &**value)), arguments.format)
        .and_then(|text| Ok(terminal::data_to_stdout(&text)?))
        .and_then(|()| if plan.force { prepared.remove_earlier() } else { Ok(()) });
    if let Err(error) = printed {
        prepared.withdraw();
        return Err(error);
    }
    prepared.warnings.iter().for_each(terminal::warning);
    let folder = gpu_prof_strings::text::quoted(&[prepared.destination.folder.to_string_lossy()]);
    terminal::to_stderr(&[format!("Afterwards: gpu-prof stats {folder}")]);
    Ok(ExitCode::SUCCESS)
}

fn spelled<'a>(variables: impl Iterator<Item = (&'a OsStr, &'a OsStr)>, format: EnvFormat) -> Result<Vec<u8>> {
    let (mut text, mut json) = (Vec::new(), serde_json::Map::new());
    for (name, value) in variables {
        let (shown, bytes) = (name.to_string_lossy(), value.as_bytes());
        let is_identifier = shown.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !shown.starts_with(|c: char| c.is_ascii_digit());
        match (format, value.to_str()) {
            (EnvFormat::Sh, _) if is_identifier => {
                text.extend([&b"export "[..], name.as_bytes(), b"=", &shlex::bytes::try_quote(bytes)?, b"\n"].concat());
            }
            (EnvFormat::Plain, _) if is_identifier && !bytes.contains(&b'\n') => {
                text.extend([name.as_bytes(), b"=", bytes, b"\n"].concat())
            }
            (EnvFormat::Json, Some(value)) => drop(json.insert(shown.into_owned(), value.into())),
            _ => bail!("the variable `{shown}` cannot be written in this format. Choose another with --format"),
        }
    }
    Ok(if json.is_empty() { text } else { format!("{:#}\n", serde_json::Value::from(json)).into_bytes() })
}
