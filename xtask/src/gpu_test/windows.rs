//! Recording only a part of the run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use gpu_prof_core::{ApiCall, ApiLayer, Batch, CallRole};

use super::traced::{Traced, same, trace, with_cupti};
use crate::rig::{Check, Rig};

pub const CHECKS: &[(&str, Check)] = &[
    ("profiler-api", |rig| only_inside(rig, &[])),
    ("profiler-api, all calls", |rig| only_inside(rig, &["--trace=gpu,api-all"])),
    ("profiler-api, CUPTI 12.4", |rig| only_inside(rig, &[&with_cupti(rig, "12.4")])),
    ("a graph built before two windows", |rig| graph(rig, &["--start=profiler-api"])),
    ("a graph built before two windows, by range", |rig| graph(rig, &["--start=range:replays"])),
    ("a graph built before two windows, CUPTI 12.4", |rig| {
        graph(rig, &["--start=profiler-api", &with_cupti(rig, "12.4")])
    }),
    ("range with skip and count", skip_and_count),
    ("the example run file", run_file),
];

pub const TIMED_CHECKS: &[(&str, Check)] = &[
    ("windows over busy threads", |rig| busy(rig, &[])),
    ("windows over busy threads, without calls", |rig| busy(rig, &["--trace=gpu"])),
    ("windows over busy threads, all calls", |rig| busy(rig, &["--trace=gpu,api-all"])),
    ("windows over busy threads, CUPTI 12.4", |rig| busy(rig, &[&with_cupti(rig, "12.4")])),
    ("windows over busy threads, CUPTI 12.9", |rig| busy(rig, &[&with_cupti(rig, "12.9")])),
    ("periodic windows over busy threads", |rig| periodic(rig, &[])),
    ("periodic windows over busy threads, CUPTI 12.4", |rig| periodic(rig, &[&with_cupti(rig, "12.4")])),
    ("delay and duration", |rig| timed(rig, &[])),
    ("delay and duration, CUPTI 12.4", |rig| timed(rig, &[&with_cupti(rig, "12.4")])),
];

/// The tests on AMD's runtimes use the same file.
fn run_file(rig: &Rig) -> Result<String> {
    let (folder, mut run) = (rig.folder()?, rig.gpu_prof());
    run.args(["run", "--sink=perfetto", "-c"])
        .arg(rig.root.join("config/train.toml"))
        .arg("-o")
        .arg(folder.join("train.gpuprof"));
    let traced = Traced::by(&mut run, &folder.join("train.gpuprof"))?.ended(0, &[])?;
    same("steps", traced.events.ranges.iter().filter(|range| traced.run.names.get(range.name) == "step").count(), 5)?;
    traced.every_kernel_has_its_launch().map(|()| format!("{} kernels in 5 steps", traced.events.kernels.len()))
}

fn only_inside(rig: &Rig, flags: &[&str]) -> Result<String> {
    let traced =
        trace(rig, &[flags, &["--start=profiler-api"]].concat(), &[&rig.program("timeline_zoo")])?.ended(0, &[])?;
    same("kernels", traced.tally(), "inside 2")?;
    same(
        "other GPU work, and launches",
        (traced.health.total().gpu_work() - 2, traced.calls(CallRole::Launch)),
        (0, 2),
    )?;
    Ok(traced.tally())
}

fn graph(rig: &Rig, flags: &[&str]) -> Result<String> {
    let traced = trace(rig, flags, &[&rig.program("launches"), "graph"])?.ended(0, &[])?;
    let counts = traced.health.total();
    same(
        "kernels, copies and launches",
        (counts.kernels, counts.copies, traced.calls(CallRole::GraphLaunch)),
        (30, 10, 10),
    )?;
    traced.every_kernel_has_its_launch()?;
    for call in traced.events.calls.iter().filter(|call| call.role == CallRole::GraphLaunch) {
        let is_around =
            |range: &gpu_prof_core::Range| range.span.start <= call.span.start && call.span.end <= range.span.end;
        ensure!(traced.events.ranges.iter().any(is_around), "a launch lies outside its range");
    }
    Ok("30 kernels and 10 copies from 10 launches, all under their range".to_owned())
}

fn skip_and_count(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &["--start=range:step", "--skip=10", "--count=5"], &[&rig.program("known_counts")])?
        .ended(0, &[])?;
    same("kernels", traced.tally(), "add_one 5, horner 5, saxpy 5")?;
    same("ranges and copies", (traced.events.ranges.len(), traced.events.copies.len()), (15, 0))?;
    traced.every_kernel_has_its_launch().map(|()| traced.tally())
}

/// In several processes, since the first edges of each differ from the rest.
fn busy(rig: &Rig, flags: &[&str]) -> Result<String> {
    let (flags, program) = ([flags, &["--start=profiler-api"]].concat(), rig.program("busy_windows"));
    let record = || {
        let traced = trace(rig, &flags, &[&program, "500"])?.ended(0, &[])?;
        same("windows", traced.run.processes[0].windows.len(), 500)?;
        no_kernel_is_lost(&traced)?;
        let (calls, kernels) = (&traced.events.calls, &traced.events.kernels);
        let of_runtime = Vec::from_iter(calls.iter().filter(|call| call.layer == ApiLayer::Runtime));
        let ids = BTreeSet::from_iter(of_runtime.iter().map(|call| call.correlation));
        same("calls with an id of their own", ids.len(), of_runtime.len())?;
        // Nothing holds launches back as the first window opens, and calls are switched on after kernels.
        let bare = kernels.iter().filter(|kernel| !calls.is_empty() && !ids.contains(&kernel.work.correlation)).count();
        ensure!(kernels.len() > 1000 && bare * 100 < kernels.len(), "{bare} of {} kernels lack a call", kernels.len());
        anyhow::Ok(kernels.len())
    };
    let counts = std::thread::scope(|scope| {
        let runs = [(); 3].map(|()| scope.spawn(record));
        runs.into_iter().map(|run| run.join().unwrap_or_else(|_| bail!("a check panicked"))).collect::<Result<Vec<_>>>()
    })?;
    Ok(format!("500 windows in each of three processes, with {counts:?} kernels"))
}

fn periodic(rig: &Rig, flags: &[&str]) -> Result<String> {
    let flags = [flags, &["--every=8ms", "--duration=2ms"]].concat();
    let traced = trace(rig, &flags, &[&rig.program("busy_windows"), "1800"])?.ended(0, &[])?;
    let (windows, Batch { calls, kernels, .. }) = (traced.run.processes[0].windows.len(), &traced.events);
    let ids = BTreeSet::from_iter(calls.iter().map(|call| call.correlation));
    let bare = kernels.iter().filter(|kernel| !ids.contains(&kernel.work.correlation)).count();
    let seen = format!("{windows} windows with {} kernels, of which {bare} lack a call", kernels.len());
    ensure!(windows >= 500 && kernels.len() > 1000 && bare * 100 < kernels.len(), "{seen}");
    same("calls with an id of their own", ids.len(), calls.len())?;
    no_kernel_is_lost(&traced).map(|()| seen)
}

/// Each launch of `busy_windows` that is recorded has its kernel, or its graph's ten.
fn no_kernel_is_lost(traced: &Traced) -> Result<()> {
    let mut ran = BTreeMap::<u64, usize>::new();
    traced.events.kernels.iter().for_each(|kernel| *ran.entry(kernel.work.correlation).or_default() += 1);
    // Those that the graph captures give no work.
    let captures = traced.events.calls.iter().filter(|call| call.role == CallRole::EndCapture);
    let captured_until = captures.map(|call| call.correlation).max();
    let lacks_any = |call: &&ApiCall| match call.role {
        CallRole::Launch => Some(call.correlation) > captured_until && ran.get(&call.correlation) != Some(&1),
        CallRole::GraphLaunch => ran.get(&call.correlation) != Some(&10),
        _ => false,
    };
    same("launches that lack a kernel", traced.events.calls.iter().filter(lacks_any).count(), 0)
}

/// A kernel is launched every 10 ms.
fn timed(rig: &Rig, flags: &[&str]) -> Result<String> {
    let flags = [flags, &["--delay=1300ms", "--duration=500ms"]].concat();
    let traced = trace(rig, &flags, &[&rig.program("launches"), "paced"])?.ended(0, &[])?;
    let (kernels, launches) = (traced.events.kernels.len(), traced.calls(CallRole::Launch));
    ensure!((48..=51).contains(&kernels) && launches + 2 >= kernels, "{kernels} kernels, {launches} launches");
    let first = traced.events.kernels.iter().map(|kernel| kernel.work.span.start).min().unwrap_or(0)
        - traced.run.programs[0].span.start;
    ensure!((1_290_000_000..1_330_000_000).contains(&first), "the first kernel began {first} ns after the launch");
    Ok(format!("{kernels} kernels of 10 ms in 500 ms, the first {} ms after the launch", first / 1_000_000))
}
