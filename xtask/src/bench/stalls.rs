//! What PC sampling costs a step that keeps the GPU busy, what it adds to a recording, and its speed beside ncu.

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_prof_core::{Kinds, TraceSource};
use gpu_prof_recording::Recording;

use super::contenders::Contender::{Bare, GpuProf, Stalls};
use super::contenders::{Contenders, Running};
use super::measure::{Targets, median, seconds_into_pipe, spread};
use crate::rig::{self, Rig, value_after};

const LABEL: &str = "ms_per_step";
const TURNS: usize = 12;
const MINUTE_S: f64 = 60.0;
/// Of each kernel of `stalls.cu`. ncu would take minutes over its usual 200, and fewer favour it.
const LAUNCHES: &str = "6";

pub fn measure(contenders: &Contenders, rounds: usize, targets: &mut Targets) -> Result<()> {
    let ratios = (0..rounds).map(|_| beside_ncu(contenders.rig)).collect::<Result<Vec<_>>>()?;
    targets.at_least("ncu's time over gpu-prof's", median(&ratios), 5.0);
    let mut ratios = Vec::new();
    println!("{LABEL}: bare, bare again, gpu-prof, gpu-prof --stalls");
    for round in 0..rounds {
        let (times, added_bytes) = training(contenders, round == 0)?;
        ratios.push(times[3] / times[0].midpoint(times[1]));
        added_bytes.inspect(|bytes| targets.at_most("MB that a minute adds to the recording", bytes / 1e6, 5.0));
    }
    println!("  --stalls over bare  {}", spread(&ratios));
    targets.at_most("a GPU-bound step with --stalls, over bare", median(&ratios), 1.02);
    Ok(())
}

/// The median step of each, and if the sampled one `goes_on` until it has trained for a minute, a bound on what that adds.
/// A GPU samples for one process at a time, so there is only one of those.
fn training(contenders: &Contenders, goes_on: bool) -> Result<([f64; 4], Option<f64>)> {
    let script = contenders.rig.source("graphed_model.py");
    let program = ["python3", &script, "eager", "--width=2048", "--length=4096", "--steps=4", "--turns"];
    let [bare, again, traced, sampled] = [Bare, Bare, GpuProf, Stalls].map(|own| contenders.start(own, &program));
    let (mut running, mut times, mut seconds) =
        ([bare?, again?, traced?, sampled?], [const { Vec::new() }; 4], [0.0; 4]);
    running.iter_mut().try_for_each(|one| one.line_with("ready").map(drop))?;
    let turn = |one: &mut Running, seconds: &mut f64| {
        let began = Instant::now();
        one.give_turn()?;
        let time = value_after(&one.line_with(LABEL)?, LABEL);
        *seconds += began.elapsed().as_secs_f64();
        time
    };
    for at in (0..TURNS).flat_map(|turn| (0..4).map(move |place| (place + turn) % 4)) {
        times[at].push(turn(&mut running[at], &mut seconds[at])?);
    }
    let times = times.map(|own| median(&own));
    println!("  {times:.3?}");
    running[..3].iter_mut().for_each(Running::end_turns);
    while goes_on && seconds[3] < MINUTE_S {
        turn(&mut running[3], &mut seconds[3])?;
    }
    let [bare, again, traced, sampled] = running.map(Running::finish);
    bare.and(again)?;
    // The other has traced fewer steps, so the rest of the trace counts as added too.
    let added = sampled? as f64 - traced? as f64;
    Ok((times, goes_on.then_some(added)))
}

/// Its time over ours, each from start to end and for every launch.
fn beside_ncu(rig: &Rig) -> Result<f64> {
    let (program, folder) = ([&rig.with_lines("stalls")?, "stream", LAUNCHES], rig.folder()?);
    let ours = seconds_into_pipe(rig.gpu_prof().args(["run", "--stalls", "-o"]).arg(&folder).arg("--").args(program))?;
    let recording = Recording::open(&[&folder])?;
    ensure!(recording.count(Kinds::STALLS) > 0, "gpu-prof took no samples");
    let theirs = seconds_into_pipe(rig::ncu().args(rig::NCU_SOURCE).arg("-o").arg(folder.join("ncu")).args(program))?;
    println!("stalls.cu, {} launches: gpu-prof {ours:.2} s, ncu {theirs:.2} s", recording.count(Kinds::KERNELS));
    Ok(theirs / ours)
}
