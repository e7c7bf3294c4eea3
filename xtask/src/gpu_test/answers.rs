//! `explain` finds what was planted and knows what it costs, and `diff` tells a change from noise.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::traced::{Traced, same, trace};
use crate::rig::{Check, Rig, value_after};

pub const CHECKS: &[(&str, Check)] = &[
    ("explain a synchronize in the loop", |rig| planted(rig, "synchronize", "synchronization")),
    ("explain pageable copies", |rig| planted(rig, "pageable", "pageable_copies")),
    ("explain tiny kernels", |rig| planted(rig, "tiny", "tiny_kernels")),
    ("explain allocation in the loop", |rig| planted(rig, "malloc", "allocation")),
    ("explain a grid of one block", |rig| planted(rig, "one-block", "small_grid")),
    ("explain small copies", |rig| planted(rig, "small-copies", "small_copies")),
    ("explain low occupancy", |rig| planted(rig, "shared-memory", "occupancy_shared_memory")),
    ("explain a slow host", |rig| planted(rig, "host", "host_bound")),
    ("explain a wide training step", wide_training),
    ("explain and diff a training step", training),
    ("diff a kernel made 10% slower", slower_kernel),
];

fn record(rig: &Rig, program: &[&str]) -> Result<Traced> {
    trace(rig, &[], program)?.ended(0, &[])
}

/// Each with its kind and its estimated saving in milliseconds.
fn findings(rig: &Rig, traced: &Traced) -> Result<Vec<(String, f64)>> {
    let explanation = traced.explanation(rig)?;
    let finding = |own: &Value| Some((own["kind"].as_str()?.to_owned(), own["at_stake_ns"].as_f64()? / 1e6));
    explanation["findings"].as_array().and_then(|all| all.iter().map(finding).collect()).context("no findings")
}

fn planted(rig: &Rig, fault: &str, kind: &str) -> Result<String> {
    let program = [&rig.program("faults"), fault, "fixed"];
    let (faulty, fixed) = (record(rig, &program[..2])?, record(rig, &program)?);
    let saved = value_after(&faulty.stdout, "loop_ms")? - value_after(&fixed.stdout, "loop_ms")?;
    let (first, estimated) = findings(rig, &faulty)?.into_iter().next().context("nothing was found")?;
    same("the first finding", &*first, kind)?;
    faulty.says("Top finding: ")?;
    let mut left = findings(rig, &fixed)?;
    // These say what takes the time, and are no faults.
    left.retain(|(kind, _)| !["dominant_kernel", "copy_bound", "throttling"].contains(&&**kind));
    same("the faults once it is fixed", left, [] as [(String, f64); 0])?;
    let seen = format!("{estimated:.2} ms estimated, {saved:.2} ms saved, ratio {:.2}", estimated / saved);
    ensure!((0.5..=2.0).contains(&(estimated / saved)), "{seen}");
    Ok(seen)
}

fn wide_training(rig: &Rig) -> Result<String> {
    let traced = record(rig, &["python3", &rig.source("train_step.py"), "--steps=20", "--width=4096"])?;
    let found = findings(rig, &traced)?;
    ensure!(found.iter().all(|(kind, _)| kind != "launch_bound"), "{found:?}");
    Ok(format!("findings {found:?}"))
}

fn training(rig: &Rig) -> Result<String> {
    let runs = five_runs(rig, &["python3", &rig.source("train_step.py"), "--steps=30"])?;
    for run in &runs {
        same("the first finding", findings(rig, run)?.first().map(|(kind, _)| &**kind), Some("launch_bound"))?;
    }
    Ok("bound by launches five times, and ten pairs are quiet both ways".to_owned())
}

fn slower_kernel(rig: &Rig) -> Result<String> {
    let program = [&rig.program("faults"), "steady", "10"];
    let (runs, slower) = (five_runs(rig, &program[..2])?, record(rig, &program)?);
    let (status, said) = diff(rig, &runs[0], &slower)?;
    ensure!(status == Some(1) && said.lines().count() == 1 && said.contains("middle takes"), "{status:?}: {said}");
    Ok(format!("ten pairs are quiet both ways; {}", said.trim()))
}

/// Fails unless `diff` passes each against each other.
fn five_runs(rig: &Rig, program: &[&str]) -> Result<Vec<Traced>> {
    let runs = (0..5).map(|_| record(rig, program)).collect::<Result<Vec<_>>>()?;
    for (base, new) in runs.iter().flat_map(|base| runs.iter().map(move |new| (base, new))) {
        same("diff of two runs of the same program", diff(rig, base, new)?, (Some(0), String::new()))?;
    }
    Ok(runs)
}

/// Its status and its stderr.
fn diff(rig: &Rig, base: &Traced, new: &Traced) -> Result<(Option<i32>, String)> {
    let output = rig.gpu_prof().args(["diff", "--fail-over=5%"]).args([&base.folder, &new.folder]).output()?;
    Ok((output.status.code(), String::from_utf8(output.stderr)?))
}
