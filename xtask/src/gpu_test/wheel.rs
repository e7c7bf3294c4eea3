//! The wheel, as a new user meets it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gpu_prof_core::MetricValue;

use super::traced::{Traced, same};
use super::transcript::{self, Action};
use crate::rig::{self, Check, Rig};
use crate::{dist, shell};

pub const CHECKS: &[(&str, Check)] = &[("the wheel, with its own CUPTI", counts), ("the wheel in the README", readme)];

/// Returns the folder that it is in.
fn install(rig: &Rig) -> Result<PathBuf> {
    let (prefix, wheels) = (rig.folder()?, rig.pack.join(rig::WHEELS));
    if !wheels.exists() {
        dist::make(std::env::consts::ARCH)?.save_wheels(&wheels)?;
    }
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--no-index", "gpu-prof[cu13]", "--find-links"]).arg(wheels);
    shell::output(pip.arg("--target").arg(&prefix)).map(|_| prefix)
}

fn counts(rig: &Rig) -> Result<String> {
    let (prefix, folder) = (install(rig)?, rig.folder()?);
    let mut run = rig::limited(prefix.join("bin/gpu-prof"));
    // With no other Python in sight, whose CUPTI would come first.
    run.env("PATH", "/usr/bin:/bin").env_remove("PYTHONPATH").env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
    run.args(["run", "--counters=flop_count_sp", "--kernels=add_one", "-o"]).arg(&folder);
    let traced = Traced::by(run.arg("--").arg(rig.program("known_counts")), &folder)?.ended(0, &[])?;
    let values = Vec::from_iter(traced.events.measurements.iter().map(|own| own.value.map(MetricValue::get)));
    same("flop_count_sp", values, [Some(16_777_216.0); 3])?;
    same("the kernels that were not measured", traced.events.kernels.len(), 57)?;
    let tracer = traced.run.processes[0].tracer.as_ref().context("no tracer")?;
    ensure!(tracer.path.starts_with(&*prefix.to_string_lossy()), "it took the CUPTI at {}", tracer.path);

    let mut python = rig::limited("python3");
    python.arg(rig.root.join("examples/counters/python/add.py")).env("PYTHONPATH", &prefix);
    Ok(format!("exact with {}; its library gives {}", tracer.library, super::library::adds(shell::text(&mut python)?)?))
}

/// Each of its commands that begins with `gpu-prof`, none of which may warn.
fn readme(rig: &Rig) -> Result<String> {
    let (prefix, folder) = (install(rig)?, rig.folder()?);
    std::fs::copy(rig.source("train_step.py"), folder.join("train.py"))?;
    std::fs::copy(rig.program("known_counts"), folder.join("app"))?;
    let commands = gpu_prof_commands(&std::fs::read_to_string(rig.root.join("README.md"))?);
    ensure!(!commands.is_empty(), "the README has no command");
    let script = r#"export PATH="$0/bin:$PATH"; command -v python >/dev/null || ln -s "$(command -v python3)" "$0/bin/python"; eval "$1""#;
    for command in &commands {
        let ran = rig::limited("sh").args(["-c", script]).arg(&prefix).arg(command).current_dir(&folder).output()?;
        let said = String::from_utf8_lossy(&ran.stderr);
        ensure!(ran.status.success() && !said.contains("warning"), "{command}: {}\n{said}", ran.status);
    }
    Ok(format!("{} commands ran", commands.len()))
}

fn gpu_prof_commands(page: &str) -> Vec<String> {
    Vec::from_iter(transcript::actions(page).into_iter().filter_map(|action| match action {
        Action::Run(line) if line.starts_with("gpu-prof ") => Some(line),
        _ => None,
    }))
}
