//! What it costs to trace a step that is one graph of small kernels, by node and as a whole.

use anyhow::Result;

use super::contenders::Contender::{Bare, Floor, GpuProf, Nsys, NsysByNode, WholeGraphs};
use super::contenders::Contenders;
use super::measure::Targets;
use super::overhead::every_round;
use super::stacks::compared;

/// In each round.
const COPIES: usize = 2;
const TURNS: usize = 15;

pub fn measure(contenders: &Contenders, rounds: usize, targets: &mut Targets) -> Result<()> {
    let groups = [("bare", Bare), ("bare again", Bare), ("floor", Floor), ("by node", GpuProf), ("whole", WholeGraphs)];
    let members =
        Vec::from_iter(groups.repeat(COPIES).into_iter().chain([("nsys by node", NsysByNode), ("nsys whole", Nsys)]));
    let all: [_; 5 * COPIES + 2] = std::array::from_fn(|at| members[at].1);
    let script = contenders.rig.source("graphed_model.py");
    let program = ["python3", &script, "graph", "--width=256", "--layers=10", "--length=128", "--steps=25", "--turns"];
    let results = every_round(contenders, all, &program, "ms_per_step", TURNS, rounds)?;
    let ratio = compared(&members, &results);
    targets.at_most("by node over floor", ratio("by node", "floor"), 1.02);
    targets.at_most("whole over bare", ratio("whole", "bare"), 1.01);
    Ok(())
}
