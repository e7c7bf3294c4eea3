//! The flight recorder: a slow step is saved, and a hang is told while it lasts.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gpu_prof_recording::{Cause, Save};
use serde_json::Value;

use super::lines::planted_line;
use super::traced::{Traced, same, trace};
use crate::rig::{Check, Rig};
use crate::shell;

pub const CHECKS: &[(&str, Check)] = &[
    ("a hang while it lasts", |rig| hang(rig, &[], 0)),
    ("a hang between windows", |rig| hang(rig, &["--every=1000h", "--duration=1ms"], 1)),
];
pub const TIMED_CHECKS: &[(&str, Check)] = &[("a slow step among 5,000", slow_step)];

fn first_finding(rig: &Rig, recording: &Path) -> Result<Value> {
    let json = shell::output(rig.gpu_prof().args(["explain", "--format=json"]).arg(recording))?;
    Ok(serde_json::from_slice::<Value>(&json)?["findings"][0].clone())
}

fn slow_step(rig: &Rig) -> Result<String> {
    let script = rig.source("planted/pause.py");
    let traced = trace(rig, &["--keep=1s"], &["python3", &script])?.ended(0, &[])?;
    let (process, saves) = (&traced.run.processes[0], Save::all_in(&traced.folder));
    let steps = &process.history.as_ref().context("no history")?.steps;
    let seen = format!("{} steps, of which the slow ones are {:?}", steps.count(), steps.slow);
    // A second one would be listed, though the limit on the rate kept it from being saved.
    let is_right =
        steps.count().abs_diff(5000) <= 2 && matches!(steps.slow[..], [one] if one.number.abs_diff(3500) <= 2);
    ensure!(is_right && process.lacks_beginning, "{seen}");
    same("saves", Vec::from_iter(saves.iter().map(|own| own.cause)), [Cause::SlowStep])?;
    let finding = first_finding(rig, &saves[0].path)?;
    let source = &finding["sources"][0];
    ensure!(finding["kind"] == "slow_steps" && source["line"] == planted_line(&script)?.0, "{finding:#}");
    Ok(format!("{seen}; the save's first finding is {}, with {} at its line", finding["title"], source["share"]))
}

/// The line that is to be named lies `lines_below` the launch.
fn hang(rig: &Rig, flags: &[&str], lines_below: usize) -> Result<String> {
    let (script, folder, mut run) = (rig.source("planted/spin.py"), rig.folder()?, rig.limited_gpu_prof());
    run.args(["run", "--keep=10s", "--hang-after=2s", "-o"]).arg(&folder).args(flags).args(["--", "python3", &script]);
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut told = None;
    while told.is_none() && child.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_millis(300));
        told = first_finding(rig, &folder).ok().filter(|own| own["kind"] == "hang" && own["is_over"].is_null());
    }
    let traced = Traced::of(&child.wait_with_output()?, &folder)?;
    let finding = told.with_context(|| format!("it was not told while it lasted:\n{}", traced.stderr))?;
    let (title, threads) =
        (finding["title"].as_str().unwrap_or_default(), finding["threads"].as_array().map_or(0, Vec::len));
    let is_right =
        title.contains("spin_kernel") && finding["sources"][0]["line"] == planted_line(&script)?.0 + lines_below;
    ensure!(is_right && threads == 2, "{finding:#}");
    same("the program's status and output", (traced.status, &*traced.stdout), (Some(0), "finished\n"))?;
    same("saves", Vec::from_iter(Save::all_in(&folder).iter().map(|own| own.cause)), [Cause::Hang])?;
    Ok(title.to_owned())
}
