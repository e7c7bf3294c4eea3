//! What the default costs a Python program, whose stacks it takes.
//!
//! Two processes of one training step differ by more than the cost. So each contender is many processes, and a second
//! group of bare ones shows the noise that is left.

use anyhow::{Context, Result};
use serde_json::Value;

use super::contenders::Contender::{Bare, Floor, GpuProf, Nsys, TorchStacks};
use super::contenders::{Contender, Contenders};
use super::measure::{Targets, size_of_folder, spread};
use super::overhead::every_round;
use crate::rig::Rig;
use crate::shell;

/// In each round.
const COPIES: usize = 6;
const TURNS: usize = 16;

pub fn measure(contenders: &Contenders, rounds: usize, targets: &mut Targets) -> Result<()> {
    let groups = [("bare", Bare), ("bare again", Bare), ("floor", Floor), ("gpu-prof", GpuProf)];
    let peers = [("nsys", Nsys), ("torch.profiler with stacks", TorchStacks)];
    let members = Vec::from_iter(groups.repeat(COPIES).into_iter().chain(peers));
    let all: [_; 4 * COPIES + 2] = std::array::from_fn(|at| members[at].1);
    let program = ["python3", &contenders.rig.source("train_step.py"), "--steps", "3", "--turns"];
    let results = every_round(contenders, all, &program, "ms_per_step", TURNS, rounds)?;

    let ratio = compared(&members, &results);
    targets.at_most("bare over bare, away from 1", (ratio("bare again", "bare") - 1.0).abs(), 0.01);
    targets.at_most("gpu-prof over floor", ratio("gpu-prof", "floor"), 1.05);
    targets.at_most("bytes a launch", bytes_per_launch(contenders.rig)?, 10.0);
    Ok(())
}

/// Prints each group's time over that of "bare", and gives the ratio of any two.
pub fn compared<const N: usize>(members: &[(&str, Contender)], results: &[[f64; N]]) -> impl Fn(&str, &str) -> f64 {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let of = move |name: &str, round: &[f64]| {
        mean(&Vec::from_iter(members.iter().zip(round).filter(|own| own.0.0 == name).map(|own| *own.1)))
    };
    let ratios =
        move |name: &str, base: &str| Vec::from_iter(results.iter().map(|round| of(name, round) / of(base, round)));
    println!("a step over its bare time: the mean of the rounds, and their median and range");
    let firsts = members.iter().enumerate().filter(|&(at, own)| !members[..at].contains(own));
    for (_, (name, _)) in firsts.skip(1) {
        println!("  {name:<27} {:.3}  {}", mean(&ratios(name, "bare")), spread(&ratios(name, "bare")));
    }
    move |name, base| mean(&ratios(name, base))
}

/// Of a whole recording of 500 steps. `bench memory` has what allocations add to it.
fn bytes_per_launch(rig: &Rig) -> Result<f64> {
    let (folder, program) = (rig.folder()?, ["--", "python3", &rig.source("train_step.py"), "--steps=500"]);
    shell::output(rig.gpu_prof().args(["run", "--trace=gpu,api,markers,stacks", "-o"]).arg(&folder).args(program))?;
    let info: Value =
        serde_json::from_slice(&shell::output(rig.gpu_prof().args(["info", "--format=json"]).arg(&folder))?)?;
    let counts = ["kernels", "copies", "memsets"].map(|kind| info["counts"][kind].as_f64());
    Ok(size_of_folder(&folder)? as f64 / counts.into_iter().sum::<Option<f64>>().context("no counts")?)
}
