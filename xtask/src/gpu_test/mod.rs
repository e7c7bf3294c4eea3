//! The checks that need a GPU. NVIDIA's also need nvcc, nsys, ncu, mpirun, and Python with PyTorch, transformers, CuPy, JAX and Triton.

mod amd;
mod answers;
mod counters;
mod counts;
mod endings;
mod faults;
mod flight;
mod gpu_state;
mod graphs;
mod in_process;
mod jobs;
mod library;
mod lines;
mod manual;
mod memory;
mod native;
mod ncu_lines;
mod nvprof;
mod processes;
mod ranks;
mod rates;
mod rocprofv2;
mod sharing;
mod stalls;
mod torch;
mod traced;
mod transcript;
mod wheel;
mod windows;

use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::rig::Rig;
use crate::shell;

#[derive(clap::Args)]
pub struct Arguments {
    /// Those for an AMD GPU, in place of NVIDIA's
    #[arg(long)]
    amd: bool,
    /// Leave out the checks whose name holds this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Leave the recordings and the compiled workloads in their temporary folder
    #[arg(long)]
    keep: bool,
    /// Only checks whose name holds one of these
    filters: Vec<String>,
}

impl Arguments {
    fn choose(&self, name: &str) -> bool {
        let holds_one = |filters: &[String]| filters.iter().any(|filter| name.contains(filter));
        (self.filters.is_empty() || holds_one(&self.filters)) && !holds_one(&self.skip)
    }
}

const WORKLOADS: [&str; 15] = [
    "busy_windows",
    "timeline_zoo",
    "known_counts",
    "dies",
    "in_flight",
    "launches",
    "launch_storm",
    "family",
    "contention",
    "faults",
    "faults_in_flight",
    "graph_storm",
    "graph_kinds",
    "memory_calls",
    "energy",
];
const AT_ONCE: usize = 8;

pub fn run(arguments: &Arguments) -> Result<()> {
    let (mut rig, shared, alone) = if arguments.amd {
        let rig = Rig::new(&[])?;
        amd::compile(&rig)?;
        (rig, Vec::new(), amd::CHECKS.to_vec())
    } else {
        (
            Rig::new(&WORKLOADS)?,
            [
                graphs::CHECKS,
                lines::CHECKS,
                rates::CHECKS,
                counts::CHECKS,
                processes::CHECKS,
                windows::CHECKS,
                endings::CHECKS,
                faults::CHECKS,
                flight::CHECKS,
                native::CHECKS,
                memory::CHECKS,
                rocprofv2::CHECKS,
                in_process::CHECKS,
                jobs::CHECKS,
                ranks::CHECKS,
            ]
            .concat(),
            [
                windows::TIMED_CHECKS,
                flight::TIMED_CHECKS,
                endings::TIMED_CHECKS,
                sharing::CHECKS,
                jobs::TIMED_CHECKS,
                ranks::TIMED_CHECKS,
                counters::CHECKS,
                stalls::TIMED_CHECKS,
                library::CHECKS,
                nvprof::CHECKS,
                answers::CHECKS,
                lines::TIMED_CHECKS,
                graphs::TIMED_CHECKS,
                memory::TIMED_CHECKS,
                gpu_state::TIMED_CHECKS,
                torch::CHECKS,
                wheel::CHECKS,
                manual::CHECKS,
                // Alone and last: a GPU has become unusable while several processes faulted on it at once.
                endings::FAULTING_CHECKS,
                lines::FAULTING_CHECKS,
                faults::FAULTING_CHECKS,
            ]
            .concat(),
        )
    };
    if arguments.keep {
        rig.scratch.disable_cleanup(true);
        println!("The recordings are kept in {}", rig.scratch.path().display());
    }
    let (outcomes, is_gpu_lost) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    for (checks, threads) in [(shared, AT_ONCE), (alone, 1)] {
        let queue = Mutex::new(checks.into_iter().filter(|(name, _)| arguments.choose(name)));
        let next = || queue.lock().ok()?.next().filter(|_| !is_gpu_lost.load(Relaxed));
        let work = || {
            while let Some((name, check)) = next() {
                let began = Instant::now();
                let outcome = check(&rig);
                let seconds = began.elapsed().as_secs();
                match &outcome {
                    Ok(seen) => println!("ok    {name} ({seconds} s): {seen}"),
                    Err(error) => println!("FAIL  {name} ({seconds} s): {error:#}"),
                }
                is_gpu_lost.fetch_or(outcome.is_err() && !arguments.amd && !gpu_works(&rig), Relaxed);
                outcomes.lock().into_iter().for_each(|mut outcomes| outcomes.push(outcome.is_ok()));
            }
        };
        std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    }
    let (passed, failed): (Vec<bool>, Vec<bool>) = outcomes.into_inner()?.into_iter().partition(|&passed| passed);
    println!("{} passed, {} failed", passed.len(), failed.len());
    ensure!(
        !is_gpu_lost.into_inner(),
        "the GPU runs nothing any more, so the other checks were not started. See `dmesg`"
    );
    ensure!(failed.is_empty() && !passed.is_empty(), "the real-GPU checks did not pass");
    Ok(())
}

fn gpu_works(rig: &Rig) -> bool {
    shell::output(Command::new("timeout").args(["60", &rig.program("launch_storm"), "1"])).is_ok()
}
