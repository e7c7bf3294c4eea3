//! How much slower a workload runs.
//!
//! A machine's speed drifts by more than the differences that we are after. So in each round the contenders are
//! started afresh and then take short turns, one at a time, and a ratio is only ever taken within a round.

use std::process::Command;

use anyhow::Result;

use super::contenders::{Contender, Contenders, Running};
use super::measure::{Targets, median, spread};
use crate::rig::{Rig, value_after};
use crate::shell;

const ALL: [Contender; 4] = [Contender::Bare, Contender::Floor, Contender::Nsys, Contender::GpuProf];
/// After one that warms up and does not count.
pub const TURNS: usize = 8;

pub fn compare(
    contenders: &Contenders,
    program: &[&str],
    label: &str,
    rounds: usize,
    targets: &mut Targets,
) -> Result<()> {
    let results = every_round(contenders, ALL, program, label, TURNS, rounds)?;
    let each = |ratio: fn([f64; 4]) -> f64| results.iter().copied().map(ratio).collect::<Vec<_>>();
    let over_floor = each(|[_, floor, _, ours]| ours / floor);
    println!("  floor over bare      {}", spread(&each(|[bare, floor, ..]| floor / bare)));
    println!("  nsys over bare       {}", spread(&each(|[bare, _, nsys, _]| nsys / bare)));
    println!("  gpu-prof over bare   {}", spread(&each(|[bare, .., ours]| ours / bare)));
    println!("  gpu-prof over floor  {}", spread(&over_floor));
    println!(
        "  what gpu-prof adds, over what nsys adds  {}",
        spread(&each(|[bare, _, nsys, ours]| (ours - bare) / (nsys - bare)))
    );
    targets.at_most("gpu-prof over floor", median(&over_floor), 1.05);
    Ok(())
}

/// Each is three processes, since two of one program differ by more than a change of the agent does.
pub fn beside_release(contenders: &Contenders, program: &[&str], label: &str, rounds: usize) -> Result<()> {
    let all: [_; 9] = std::array::from_fn(|at| [Contender::Floor, Contender::Released, Contender::GpuProf][at % 3]);
    let results = every_round(contenders, all, program, label, TURNS, rounds)?;
    let sum = |round: &[f64; 9], first| round.iter().skip(first).step_by(3).sum::<f64>();
    for (what, [ours, base]) in
        [("the release over floor", [1, 0]), ("gpu-prof over floor", [2, 0]), ("gpu-prof over the release", [2, 1])]
    {
        println!("  {what:<26} {}", spread(&Vec::from_iter(results.iter().map(|own| sum(own, ours) / sum(own, base)))));
    }
    Ok(())
}

/// What operators cost a training step.
pub fn torch(contenders: &Contenders, program: &[&str], rounds: usize, targets: &mut Targets) -> Result<()> {
    let all = [Contender::Bare, Contender::Operators, Contender::TorchProfiler];
    let results = over_bare(contenders, all, program, TURNS, rounds)?;
    let ratios = Vec::from_iter(results.iter().map(|[_, ours, theirs]| ours / theirs));
    println!("  --trace torch over torch.profiler  {}", spread(&ratios));
    targets.at_most("--trace torch over torch.profiler", median(&ratios), 1.0);
    Ok(())
}

/// What a job costs while it waits for a window. That is close to the noise, which a second bare process shows, so the
/// turns are shorter and many more.
pub fn idle(contenders: &Contenders, rounds: usize, targets: &mut Targets) -> Result<()> {
    use Contender::{AfterWindow, Bare, BeforeWindow};
    let program = ["python3", &contenders.rig.source("train_step.py"), "--steps", "3", "--turns"];
    let results = over_bare(contenders, [Bare, Bare, BeforeWindow, AfterWindow], &program, 64, rounds)?;
    for (what, at) in [("before the first window, over bare", 2), ("between windows, over bare", 3)] {
        targets.at_most(what, median(&Vec::from_iter(results.iter().map(|own| own[at] / own[0]))), 1.03);
    }
    Ok(())
}

/// A training step under the profilers that Python programs start themselves.
pub fn peers(contenders: &Contenders, program: &[&str], rounds: usize) -> Result<()> {
    let all = [Contender::Bare, Contender::GpuProf, Contender::Kineto, Contender::Proton];
    over_bare(contenders, all, program, TURNS, rounds).map(drop)
}

/// The cost of an NVTX push and pop, in a program that does nothing else.
pub fn markers(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let (program, contenders) = (rig.program("marker_storm"), Contenders::without_gpu(rig)?);
    let toolkit = if crate::rig::is_packed() { super::contenders::toolkit() } else { shell::cuda_13()? };
    let mut compile = Command::new("cc");
    compile.args(["-O2", "-o", &program, &rig.source("marker_storm.c"), "-ldl", "-I"]).arg(toolkit.join("include"));
    shell::run(&mut compile)?;
    let all = [Contender::Bare, Contender::Nsys, Contender::Markers];
    let results = every_round(&contenders, all, &[&program, "100000", "turns"], "ns_per_pair", TURNS, rounds)?;
    println!("an NVTX push and pop, in ns");
    for (at, contender) in all.iter().enumerate() {
        println!("  {:<8} {}", format!("{contender:?}"), spread(&Vec::from_iter(results.iter().map(|own| own[at]))));
    }
    let ratios = Vec::from_iter(results.iter().map(|[_, nsys, ours]| ours / nsys));
    println!("  gpu-prof over nsys  {}", spread(&ratios));
    targets.at_most("gpu-prof over nsys", median(&ratios), 1.0);
    Ok(())
}

/// Prints each contender's training step over that of the first, and returns every round's times.
fn over_bare<const N: usize>(
    contenders: &Contenders,
    all: [Contender; N],
    program: &[&str],
    turns: usize,
    rounds: usize,
) -> Result<Vec<[f64; N]>> {
    let results = every_round(contenders, all, program, "ms_per_step", turns, rounds)?;
    println!("a step over its bare time, which is {} ms", spread(&Vec::from_iter(results.iter().map(|own| own[0]))));
    for (at, contender) in all.iter().enumerate().skip(1) {
        let ratios = Vec::from_iter(results.iter().map(|own| own[at] / own[0]));
        println!("  {:<14} {}", format!("{contender:?}"), spread(&ratios));
    }
    Ok(results)
}

/// Prints each round as it ends.
pub fn every_round<const N: usize>(
    contenders: &Contenders,
    all: [Contender; N],
    program: &[&str],
    label: &str,
    turns: usize,
    rounds: usize,
) -> Result<Vec<[f64; N]>> {
    println!("{label}: {all:?}");
    let round = |round| {
        one_round(contenders, all, program, label, turns, round)
            .inspect(|own| println!("  round {}: {own:.3?}", round + 1))
    };
    (0..rounds).map(round).collect()
}

/// The median turn of each contender.
fn one_round<const N: usize>(
    contenders: &Contenders,
    all: [Contender; N],
    program: &[&str],
    label: &str,
    turns: usize,
    round: usize,
) -> Result<[f64; N]> {
    let mut running = all.iter().map(|&contender| contenders.start(contender, program)).collect::<Result<Vec<_>>>()?;
    running.iter_mut().try_for_each(|one| one.give_turn())?;
    running.iter_mut().try_for_each(|one| one.line_with(label).map(drop))?;
    running.iter_mut().try_for_each(|one| one.pass_a_window(contenders.rig, label))?;
    let mut times = all.map(|_| Vec::new());
    for turn in 0..turns {
        for index in (0..N).map(|place| (place + turn + round) % N) {
            running[index].give_turn()?;
            times[index].push(value_after(&running[index].line_with(label)?, label)?);
        }
    }
    running.iter_mut().for_each(Running::end_turns);
    running.into_iter().try_for_each(|one| one.finish().map(drop))?;
    Ok(times.map(|times| median(&times)))
}

/// CUPTI stays loaded outside a window, since unloading it is not safe.
pub fn residual(rig: &Rig, rounds: usize) -> Result<()> {
    const PHASES: [&str; 3] = ["before", "during", "after"];
    let (program, mut ratios) = ([&rig.program("launches"), "residual"], PHASES.map(|_| Vec::new()));
    for _ in 0..rounds {
        let bare = Command::new(program[0]).arg(program[1]).output()?.stdout;
        let traced = rig
            .gpu_prof()
            .args(["run", "--start=profiler-api", "-o"])
            .arg(rig.folder()?)
            .arg("--")
            .args(program)
            .output()?
            .stdout;
        let (bare, traced) = (String::from_utf8(bare)?, String::from_utf8(traced)?);
        for (phase, ratios) in PHASES.iter().zip(&mut ratios) {
            ratios.push(value_after(&traced, phase)? / value_after(&bare, phase)?);
        }
    }
    println!("a launch under --start profiler-api, over bare");
    PHASES.iter().zip(ratios).for_each(|(phase, ratios)| println!("  {phase} the window  {}", spread(&ratios)));
    Ok(())
}
