//! `gpu-prof doctor`

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::MachineFlags;
use crate::{backends, config, launch, show};

/// A machine without a GPU is a finding, not a failure. One that cannot record at all is.
pub fn run(machine: MachineFlags) -> Result<ExitCode> {
    let plan = config::load_for_machine(machine)?;
    let line = |state: &str, subject: &str, text: &str| format!("{state:<8} {subject:<14} {text}");
    let mut lines: Vec<_> = plan.files.iter().map(|path| line("ok", "Config", &path.display().to_string())).collect();

    let agent = launch::agent::locate();
    lines.push(match &agent {
        Ok(path) => line("ok", "Agent", &path.display().to_string()),
        Err(error) => line("missing", "Agent", &error.to_string()),
    });
    let mut ready = Vec::new();
    for backend in backends::all(&plan.backends) {
        let checks = backend.diagnose();
        ready.extend(checks.iter().all(|check| check.outcome.is_ok()).then(|| backend.name()));
        for check in checks {
            match check.outcome {
                Ok(found) => lines.push(line("ok", check.subject, &found)),
                Err(problem) => {
                    lines.push(line("missing", check.subject, &problem.cause));
                    lines.extend(
                        Some(problem.remedy)
                            .filter(|remedy| !remedy.is_empty())
                            .map(|remedy| line("", "  to mend it:", &remedy)),
                    );
                }
            }
        }
    }

    let chosen =
        backends::choose(plan.backend, &plan.backends)?.backend.filter(|backend| ready.contains(&backend.name()));
    let verdict = match chosen {
        _ if agent.is_err() => "cannot record here".to_owned(),
        Some(backend) if backend.capabilities().simulated => "will simulate a GPU, as it is set to".to_owned(),
        Some(backend) => format!("will trace the GPU with the {} backend. Try `gpu-prof demo`", backend.name()),
        None => "will record NVTX markers only".to_owned(),
    };
    lines.extend([String::new(), format!("`gpu-prof run` {verdict}.")]);
    show::to_stdout(&lines)?;
    Ok(if agent.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
