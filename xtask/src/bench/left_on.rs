//! What it costs to leave the flight recorder on.

use std::time::{Duration, Instant};

use anyhow::Result;
use gpu_prof_system::wall_now;

use super::contenders::Contender::{Bare, ClosedFloor, Keeping, KeepingWholeGraphs, Periodic};
use super::contenders::{Contender, Contenders, Running};
use super::measure::{Targets, median};
use super::overhead::every_round;
use super::stacks::compared;
use crate::rig::value_after;

/// Two processes of a launch-bound step differ by more than the cost, so each contender is many.
const COPIES: usize = 12;
/// Where the GPU sets the pace, they hardly differ.
const FEW_COPIES: usize = 2;
const TURNS: usize = 12;
/// That of `Periodic`.
const PERIOD: Duration = Duration::from_secs(60);

pub fn measure(contenders: &Contenders, rounds: usize, targets: &mut Targets) -> Result<()> {
    launch_bound(contenders, rounds, targets)?;
    let large = ["eager", "--width=4096", "--layers=2", "--length=1024", "--steps=3"];
    let small = ["graph", "--width=256", "--layers=10", "--length=128", "--steps=25"];
    for (what, contender, shape) in
        [("a GPU-bound step", Keeping, large), ("a graph's step", KeepingWholeGraphs, small)]
    {
        let members = [("bare", Bare), ("bare again", Bare), ("kept", contender)].repeat(FEW_COPIES);
        let all: [_; 3 * FEW_COPIES] = std::array::from_fn(|at| members[at].1);
        let script = contenders.rig.source("graphed_model.py");
        let program = [&["python3", &script, "--turns"], &shape[..]].concat();
        let results = every_round(contenders, all, &program, "ms_per_step", TURNS, rounds)?;
        let ratio = compared(&members, &results);
        targets.at_most("bare over bare, away from 1", (ratio("bare again", "bare") - 1.0).abs(), 0.01);
        targets.at_most(&format!("{what} under --keep, over bare"), ratio("kept", "bare"), 1.01);
    }
    Ok(())
}

fn launch_bound(contenders: &Contenders, rounds: usize, targets: &mut Targets) -> Result<()> {
    let members =
        [("bare", Bare), ("bare again", Bare), ("--every", Periodic), ("closed floor", ClosedFloor)].repeat(COPIES);
    let all: [_; 4 * COPIES] = std::array::from_fn(|at| members[at].1);
    let results = (0..rounds).map(|_| one_period(contenders, all)).collect::<Result<Vec<_>>>()?;
    for (at, what, limit) in [(0, "between windows", 1.03), (1, "over all", 1.04)] {
        let results = Vec::from_iter(results.iter().map(|round| round.map(|own| own[at])));
        println!("a launch-bound step {what}, in ms: {results:.3?}");
        let ratio = compared(&members, &results);
        targets.at_most("bare over bare, away from 1", (ratio("bare again", "bare") - 1.0).abs(), 0.01);
        // Both groups together are the better measure of bare.
        let over_bare = |own| 2.0 / (ratio("bare", own) + ratio("bare again", own));
        targets.at_most(&format!("{what}, over bare"), over_bare("--every"), limit);
        println!("CUPTI alone, switched off again, over bare: {:.3}", over_bare("closed floor"));
    }
    Ok(())
}

/// They take turns for a whole period. Gives each its median step, which lies between windows, and its mean step.
fn one_period<const N: usize>(contenders: &Contenders, all: [Contender; N]) -> Result<[[f64; 2]; N]> {
    let program = ["python3", &contenders.rig.source("train_step.py"), "--steps", "3", "--turns"];
    let mut running = all.iter().map(|&own| contenders.start(own, &program)).collect::<Result<Vec<_>>>()?;
    let turn_together = |running: &mut [Running]| {
        running.iter_mut().try_for_each(Running::give_turn)?;
        running.iter_mut().try_for_each(|one| one.line_with("ms_per_step").map(drop))
    };
    turn_together(&mut running)?;
    // CUPTI costs more once it has traced a kernel, so all work through a window first.
    let period = PERIOD.as_nanos() as i64;
    let closes = (wall_now() / period + 1) * period + 1_000_000_000;
    while wall_now() < closes {
        turn_together(&mut running)?;
    }
    let (began, mut times) = (Instant::now(), all.map(|_| [Vec::new(), Vec::new()]));
    for index in (0..).map(|turn| (turn + turn / N) % N).take_while(|_| began.elapsed() < PERIOD) {
        running[index].give_turn()?;
        let line = running[index].line_with("ms_per_step")?;
        times[index][0].push(value_after(&line, "ms_per_step")?);
        times[index][1].push(value_after(&line, "mean_ms")?);
    }
    running.iter_mut().for_each(Running::end_turns);
    running.into_iter().try_for_each(|one| one.finish().map(drop))?;
    Ok(times.map(|[medians, means]| [median(&medians), means.iter().sum::<f64>() / means.len() as f64]))
}
