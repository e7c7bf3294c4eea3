//! What tracing, reports and exports cost, as ratios to peers in the same run. `docs/performance.md` has the method and the figures.

mod bounded;
mod contenders;
mod counters;
mod export;
mod graphs;
mod growth;
mod job;
mod left_on;
mod measure;
mod memory;
mod mpi;
mod overhead;
mod released;
mod reports;
mod scale;
mod simulated_job;
mod stacks;
mod stalls;
mod training;
mod view;

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use contenders::Contenders;
use measure::Targets;

use crate::rig::Rig;
use crate::shell;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all that this machine can run]
    #[arg(value_enum)]
    benchmarks: Vec<Benchmark>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Benchmark {
    /// The cost of a launch
    Storm,
    /// The cost of a training step
    Train,
    /// Its cost in many processes, beside torch.profiler with stacks, and its bytes
    Stacks,
    /// The cost of a step that is one graph, by node and as a whole
    Graphs,
    /// What allocations add to a training step and to its bytes, beside PyTorch's own history of them
    Memory,
    /// The report on a hundred million allocations, with no GPU
    Allocations,
    /// The cost of a launch and of a step beside the last release
    ReleasedTracing,
    /// Its cost beside Kineto and Proton
    Peers,
    /// Its cost with operators beside torch.profiler
    Torch,
    /// Its cost outside the windows of --start manual
    Idle,
    /// The cost of --every and of --keep
    LeftOn,
    /// The cost of a launch before and after a window
    Residual,
    /// Time to the summary, size and memory at a million launches and at ten million
    Scale,
    /// The cost of an NVTX range beside nsys, with no GPU
    Markers,
    /// The cost of an MPI call beside nsys, with no GPU
    Mpi,
    /// Each report beside `nsys stats`, with no GPU
    Reports,
    /// Reports on ever more kernels and ranges, with no GPU
    Growth,
    /// The speed, memory and size of each sink's export, with no GPU
    Export,
    /// The size of the page of ten million events, and the time until it can be used, with no GPU
    View,
    /// Summaries and exports of a job of a hundred million events, and of 2,048 parts, with no GPU
    Job,
    /// Grouped queries on ten million events, beside `explain`, with no GPU
    Query,
    /// `explain` on 1,024 simulated ranks, of which one is late, with no GPU
    LateRank,
    /// Summaries, `explain` and `view` beside the last release, with no GPU
    Released,
    /// The time of `cargo install` beside the last release's, with no GPU
    Install,
    /// `explain`, `view`, `diff` and each report on a hundred million events in 2 GB, with no GPU
    Bounded,
    /// The Perfetto export beside Kineto's JSON
    Kineto,
    /// Counters of known_counts beside ncu
    Counters,
    /// Counters of a training step beside ncu
    TrainCounters,
    /// The cost of a training step once its kernels are measured
    AfterCounters,
    /// What PC sampling costs a GPU-bound step and adds to its recording, and its speed beside ncu
    Stalls,
}

impl Benchmark {
    fn needs_gpu(self) -> bool {
        !matches!(
            self,
            Benchmark::Markers
                | Benchmark::Mpi
                | Benchmark::Reports
                | Benchmark::Growth
                | Benchmark::Export
                | Benchmark::View
                | Benchmark::Job
                | Benchmark::Query
                | Benchmark::LateRank
                | Benchmark::Released
                | Benchmark::Install
                | Benchmark::Bounded
                | Benchmark::Allocations
        )
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut benchmarks = arguments.benchmarks.clone();
    if benchmarks.is_empty() {
        let has_gpu = shell::output(Command::new("nvidia-smi").arg("-L")).is_ok();
        benchmarks.extend(Benchmark::value_variants().iter().filter(|benchmark| has_gpu || !benchmark.needs_gpu()));
        if !has_gpu {
            println!("There is no NVIDIA GPU here, so the cost of tracing is not measured.");
        }
    }
    let needs_gpu = benchmarks.iter().any(|benchmark| benchmark.needs_gpu());
    let rig = Rig::new(if needs_gpu { &["launch_storm", "launches", "known_counts"] } else { &[] })?;
    let (contenders, rounds) = (needs_gpu.then(|| Contenders::new(&rig)).transpose()?, arguments.rounds.into());
    let (contenders, mut targets) = (|| contenders.as_ref().context("this needs a GPU"), Targets::default());
    let training = ["python3", &rig.source("train_step.py"), "--steps", "25", "--turns"];
    let storm = [&rig.program("launch_storm"), "20000", "turns"];
    for benchmark in benchmarks {
        match benchmark {
            Benchmark::Storm => overhead::compare(contenders()?, &storm, "us_per_launch", rounds, &mut targets)?,
            Benchmark::ReleasedTracing => {
                overhead::beside_release(contenders()?, &storm, "us_per_launch", rounds)?;
                overhead::beside_release(contenders()?, &training, "ms_per_step", rounds)?;
            }
            Benchmark::Train => overhead::compare(contenders()?, &training, "ms_per_step", rounds, &mut targets)?,
            Benchmark::Stacks => stacks::measure(contenders()?, rounds, &mut targets)?,
            Benchmark::Graphs => graphs::measure(contenders()?, rounds, &mut targets)?,
            Benchmark::Memory => memory::recording(contenders()?, rounds, &mut targets)?,
            Benchmark::Allocations => memory::reporting(&rig, &mut targets)?,
            Benchmark::Torch => overhead::torch(contenders()?, &training, rounds, &mut targets)?,
            Benchmark::Idle => overhead::idle(contenders()?, rounds, &mut targets)?,
            Benchmark::LeftOn => left_on::measure(contenders()?, rounds, &mut targets)?,
            Benchmark::Peers => overhead::peers(contenders()?, &training, rounds)?,
            Benchmark::Markers => overhead::markers(&rig, rounds, &mut targets)?,
            Benchmark::Mpi => mpi::measure(&rig, rounds, &mut targets)?,
            Benchmark::Residual => overhead::residual(&rig, rounds)?,
            Benchmark::Scale => scale::measure(contenders()?, &mut targets)?,
            Benchmark::Reports => reports::compare(&rig, rounds, &mut targets)?,
            Benchmark::Export => export::measure(&rig, rounds, &mut targets)?,
            Benchmark::View => view::measure(&rig, rounds, &mut targets)?,
            Benchmark::Job => job::measure(&rig, rounds, &mut targets)?,
            Benchmark::Query => job::query(&rig, rounds, &mut targets)?,
            Benchmark::LateRank => job::late_rank(&rig, rounds, &mut targets)?,
            Benchmark::Released => released::compare(&rig, rounds, &mut targets)?,
            Benchmark::Install => released::install(&rig, &mut targets)?,
            Benchmark::Bounded => bounded::measure(&rig, rounds, &mut targets)?,
            Benchmark::Kineto => export::beside_kineto(&rig, &mut targets)?,
            Benchmark::Counters => counters::known_counts(&rig, rounds, &mut targets)?,
            Benchmark::TrainCounters => counters::training(&rig, rounds)?,
            Benchmark::AfterCounters => counters::afterwards(contenders()?, rounds, &mut targets)?,
            Benchmark::Stalls => stalls::measure(contenders()?, rounds, &mut targets)?,
            Benchmark::Growth => growth::measure(&rig, rounds, &mut targets)?,
        }
    }
    ensure!(targets.missed == 0, "targets missed: {}", targets.missed);
    Ok(())
}
