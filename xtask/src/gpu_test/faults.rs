//! Which kernel a fault is laid to, and the launches that are left without times.

use anyhow::{Result, ensure};
use gpu_prof_core::{CallRole, WorkKind};
use gpu_prof_strings::symbol;

use super::traced::{Traced, Waiting, same, trace, with_cupti};
use crate::rig::{Check, Rig};

const ALONE: &str = "culprit! after 50";

const ALL: &str = "before! 100 culprit! after! 50";
/// So that no flush takes the times of the first kernels before the fault.
const NO_FLUSH: &[&str] = &["--flush-interval=1h"];
const FAULTS: &[&str] = &["--trace=faults"];

pub const CHECKS: &[(&str, Check)] = &[
    ("launches behind a hung kernel", |rig| ends(rig, &[], "hang", "before 100", "spin after 50")),
    ("launches before a segfault", |rig| ends(rig, NO_FLUSH, "segv", "", "before 100 after 50")),
    ("launches before a failed assert", |rig| ends(rig, NO_FLUSH, "host-assert", "after 50, before 100", "")),
];

pub const FAULTING_CHECKS: &[(&str, Check)] = &[
    ("a fault behind queued kernels", |rig| ends(rig, NO_FLUSH, "illegal", "", ALL)),
    ("a fault by a device assert", |rig| ends(rig, NO_FLUSH, "assert", "", "before 100 culprit! after 50")),
    ("a fault after a wait for its stream", |rig| {
        ends(rig, NO_FLUSH, "stream-wait", "", "before 100 culprit! after! 50")
    }),
    ("a fault after a wait for the device", |rig| {
        ends(rig, NO_FLUSH, "device-wait", "", "before 100 culprit! after! 50")
    }),
    ("a fault with blocking launches", blocking),
    ("--trace faults", |rig| ends(rig, FAULTS, "illegal", "before 100", ALONE)),
    ("--trace faults, CUPTI 12.4", |rig| {
        ends(rig, &[FAULTS[0], &with_cupti(rig, "12.4")], "illegal", "before 100", ALONE)
    }),
    ("--trace faults in a graph", |rig| ends(rig, FAULTS, "graph", "before 100", ALONE)),
    ("--trace faults in an overlapping launch", overlapping),
    ("--trace faults while another stream runs", |rig| {
        ends(rig, FAULTS, "two-streams", "before 100", "spin! culprit! after 50")
    }),
    ("a fault by a bad index in PyTorch, 20 times", bad_index),
];

/// As in "culprit! after 50", where a fault may lie in the first.
fn untimed(traced: &Traced) -> String {
    let process = &traced.run.processes[0];
    let names =
        Vec::from_iter(process.losses.in_flight.listed(&traced.run.names).into_iter().map(|(work, is_suspect)| {
            symbol::base_name(traced.run.names.get(work.name))
                + if is_suspect && process.has_faulted() { "!" } else { "" }
        }));
    let run = |run: &[String]| if run.len() > 1 { format!("{} {}", run[0], run.len()) } else { run[0].clone() };
    Vec::from_iter(names.chunk_by(String::eq).map(run)).join(" ")
}

fn ends(rig: &Rig, flags: &[&str], how: &str, timed: &str, without_times: &str) -> Result<String> {
    let traced = trace(rig, flags, &[&rig.program("faults_in_flight"), how])?;
    same("kernels, and those without times", [traced.tally(), untimed(&traced)], [timed, without_times])?;
    Ok(format!("timed: [{timed}], and without times: [{without_times}]"))
}

fn blocking(rig: &Rig) -> Result<String> {
    let traced = trace(rig, NO_FLUSH, &["env", "CUDA_LAUNCH_BLOCKING=1", &rig.program("faults_in_flight"), "illegal"])?;
    let seen = untimed(&traced);
    same("the kernels without times", &*seen, "before 100 culprit!").map(|()| seen)
}

/// Whether the two kernels overlap under tracing is up to CUPTI.
fn overlapping(rig: &Rig) -> Result<String> {
    let seen = untimed(&trace(rig, FAULTS, &[&rig.program("faults_in_flight"), "overlap"])?);
    ensure!([ALONE, "yielding! culprit! after 50"].contains(&&*seen), "{seen}");
    Ok(seen)
}

fn bad_index(rig: &Rig) -> Result<String> {
    const CULPRIT: &str = "vectorized_gather_kernel";
    let one = |waiting: Waiting| {
        let traced = waiting.go()?;
        traced.says("The GPU faulted")?;
        let untimed = untimed(&traced);
        let suspects = Vec::from_iter(untimed.split(' ').filter_map(|name| name.strip_suffix('!')));
        ensure!(suspects.contains(&CULPRIT), "the culprit is not among {untimed}");
        let is_alone = suspects.iter().all(|&name| name == CULPRIT);
        same("one kernel is blamed", !traced.stderr.contains("The fault is in one of"), is_alone)?;
        let listed = traced.run.processes[0].losses.in_flight.listed(&traced.run.names);
        let listed = listed.iter().filter(|own| own.0.kind == WorkKind::Kernel).count();
        let launches = traced.events.calls.iter().filter(|call| call.role == CallRole::Launch && !call.failed());
        same("kernels with and without times", traced.events.kernels.len() + listed, launches.count())?;
        Ok((is_alone, traced.events.kernels.len()))
    };
    let waiting = (0..20).map(|_| Waiting::start(rig, "bad_index.py")).collect::<Result<Vec<_>>>()?;
    let runs = waiting.into_iter().map(one).collect::<Result<Vec<_>>>()?;
    let (alone, mut kept) = (runs.iter().filter(|own| own.0).count(), Vec::from_iter(runs.iter().map(|own| own.1)));
    kept.sort_unstable();
    Ok(format!(
        "the culprit is named alone in {alone} of {}, and no other kernel is; kernels with times: {kept:?}",
        runs.len()
    ))
}
