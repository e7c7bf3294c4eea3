//! Children, and other clients of CUPTI.

use anyhow::Result;
use gpu_prof_core::ProblemKind::{Conflict, GpuUnavailable, Incomplete};

use super::Check;
use super::traced::{Traced, same, trace};
use crate::rig::Rig;

pub const CHECKS: &[(&str, Check)] = &[
    ("beside torch.profiler", torch_profiler),
    ("a multiprocessing pool", pool),
    ("a client that takes the buffers", rival),
    ("forks during flushes", forks),
    ("workers that _exit and exec", workers),
    ("a CUPTI that is missing", missing_cupti),
];

fn kernels_by_process(traced: &Traced) -> Vec<u64> {
    let mut counts: Vec<_> = traced.health.counts.iter().map(|counts| counts.kernels).collect();
    counts.sort_unstable();
    counts
}

fn torch_profiler(rig: &Rig) -> Result<String> {
    let traced =
        trace(rig, &[], &["python3", &rig.source("frameworks.py"), "torch-profiler"])?.ended(0, &[Conflict])?;
    traced.says("torch.profiler")?;
    // Three times over, one fill and seven additions.
    same("kernels", traced.events.kernels.len(), 24).map(|()| "all 24 kernels, and the conflict named".to_owned())
}

fn pool(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &[], &["python3", &rig.source("frameworks.py"), "pool"])?.ended(0, &[])?;
    same("kernels and ranges", (traced.events.kernels.len(), traced.events.ranges.len()), (32, 4))?;
    Ok(format!("kernels by process: {:?}", kernels_by_process(&traced)))
}

fn rival(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &[], &[&rig.program("family"), "rival"])?.ended(0, &[Conflict])?;
    traced.says("took over")?;
    same("kernels", traced.tally(), "quick 100")
        .map(|()| "the 100 kernels before it, and the conflict named".to_owned())
}

fn forks(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &["--flush-interval=1ms"], &[&rig.program("family"), "fork"])?.ended(0, &[Incomplete])?;
    same(
        "kernels, ranges and processes",
        (traced.events.kernels.len(), traced.events.ranges.len(), traced.run.processes.len()),
        (20_000, 20, 21),
    )?;
    Ok("20,000 kernels, and the range of each of 20 children".to_owned())
}

fn workers(rig: &Rig) -> Result<String> {
    let counts = kernels_by_process(&trace(rig, &[], &[&rig.program("family"), "workers"])?.ended(0, &[])?);
    same("kernels by part", &counts, &[10, 20, 30, 40, 50]).map(|()| format!("{counts:?}"))
}

fn missing_cupti(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &["--cupti-library=/nowhere/libcupti.so"], &[&rig.program("known_counts")])?
        .ended(0, &[GpuUnavailable])?;
    traced.says("pip install")?;
    same("ranges", traced.events.ranges.len(), 61)
        .map(|()| "the program ran, its 61 ranges are kept, and the remedy is given".to_owned())
}
