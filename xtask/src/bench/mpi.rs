//! What tracing adds to an MPI call, in one rank that does nothing else.

use std::process::Command;

use anyhow::{Context, Result};

use super::contenders::{Contender, Contenders};
use super::measure::{Targets, median, spread};
use super::overhead::every_round;
use crate::rig::Rig;
use crate::shell;

/// Of four calls each. A turn is short enough that most are not preempted, and long enough to fill several batches.
const ROUNDS: &str = "2500";
const TURNS: usize = 30;
/// A rank that is bound to one core also pays for the writer's thread, which only the CPU time has.
const CASES: [[&str; 2]; 4] = [["allreduce", "wall"], ["allreduce", "cpu"], ["messages", "wall"], ["messages", "cpu"]];

pub fn measure(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let contenders = Contenders::without_gpu(rig)?;
    for library in ["openmpi", "mpich"] {
        let (program, mut compile) = (rig.program(library), Command::new(format!("mpicc.{library}")));
        shell::run(compile.args(["-O2", "-o", &program, &rig.source("mpi_storm.c")]))
            .context("this needs Open MPI and MPICH, under Debian's names")?;
        for [calls, clock] in CASES {
            let all = [Contender::Bare, Contender::NsysMpi(library), Contender::Mpi];
            let results =
                every_round(&contenders, all, &[&program, calls, clock, ROUNDS], "ns_per_call", TURNS, rounds)?;
            let added = |at: usize| Vec::from_iter(results.iter().map(|own| own[at] - own[0]));
            println!("{calls} under {library}, in ns of {clock} time for each call");
            println!("  bare           {}", spread(&Vec::from_iter(results.iter().map(|own| own[0]))));
            println!("  nsys adds      {}\n  gpu-prof adds  {}", spread(&added(1)), spread(&added(2)));
            targets.at_most("ns that gpu-prof adds", median(&added(2)), 300.0);
        }
    }
    Ok(())
}
