//! What tracing, reports and exports cost, as ratios to peers in the same run. `docs/performance.md` has the method and the figures.

mod contenders;
mod counters;
mod export;
mod growth;
mod job;
mod overhead;
mod reports;
mod scale;
mod training;
mod view;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use contenders::Contenders;

use crate::rig::{Rig, figure};
use crate::shell;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all that this machine can run]
    #[arg(value_enum)]
    parts: Vec<Part>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// The cost of a launch
    Storm,
    /// The cost of a training step
    Train,
    /// Its cost beside Kineto and Proton
    Peers,
    /// Its cost with operators beside torch.profiler
    Torch,
    /// Its cost outside the windows of --start manual
    Idle,
    /// The cost of a launch before and after a window
    Residual,
    /// Time to the summary, size and memory at a million launches and at ten million
    Scale,
    /// The cost of an NVTX range beside nsys, with no GPU
    Markers,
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
    /// The Perfetto export beside Kineto's JSON
    Kineto,
    /// Counters of known_counts beside ncu
    Counters,
    /// Counters of a training step beside ncu
    TrainCounters,
    /// The cost of a training step once its kernels are measured
    AfterCounters,
}

impl Part {
    fn needs_gpu(self) -> bool {
        !matches!(self, Part::Markers | Part::Reports | Part::Growth | Part::Export | Part::View | Part::Job)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut parts = arguments.parts.clone();
    if parts.is_empty() {
        let has_gpu = shell::output(Command::new("nvidia-smi").arg("-L")).is_ok();
        parts.extend(Part::value_variants().iter().filter(|part| has_gpu || !part.needs_gpu()));
        if !has_gpu {
            println!("There is no NVIDIA GPU here, so the cost of tracing is not measured.");
        }
    }
    let needs_gpu = parts.iter().any(|part| part.needs_gpu());
    let rig = Rig::new(if needs_gpu { &["launch_storm", "launches", "known_counts"] } else { &[] })?;
    let (contenders, rounds) = (needs_gpu.then(|| Contenders::new(&rig)).transpose()?, arguments.rounds.into());
    let (contenders, mut targets) = (|| contenders.as_ref().context("this needs a GPU"), Targets::default());
    let training = ["python3", &rig.source("train_step.py"), "--steps", "25", "--turns"];
    for part in parts {
        match part {
            Part::Storm => {
                let program = [&rig.program("launch_storm"), "20000", "turns"];
                overhead::compare(contenders()?, &program, "us_per_launch", rounds, &mut targets)?;
            }
            Part::Train => overhead::compare(contenders()?, &training, "ms_per_step", rounds, &mut targets)?,
            Part::Torch => overhead::torch(contenders()?, &training, rounds, &mut targets)?,
            Part::Idle => overhead::idle(contenders()?, rounds, &mut targets)?,
            Part::Peers => overhead::peers(contenders()?, &training, rounds)?,
            Part::Markers => overhead::markers(&rig, rounds, &mut targets)?,
            Part::Residual => overhead::residual(&rig, rounds)?,
            Part::Scale => scale::measure(contenders()?, &mut targets)?,
            Part::Reports => reports::compare(&rig, rounds, &mut targets)?,
            Part::Export => export::measure(&rig, rounds, &mut targets)?,
            Part::View => view::measure(&rig, rounds, &mut targets)?,
            Part::Job => job::measure(&rig, rounds, &mut targets)?,
            Part::Kineto => export::beside_kineto(&rig, &mut targets)?,
            Part::Counters => counters::known_counts(&rig, rounds, &mut targets)?,
            Part::TrainCounters => counters::training(&rig, rounds)?,
            Part::AfterCounters => counters::afterwards(contenders()?, rounds, &mut targets)?,
            Part::Growth => growth::measure(&rig, rounds, &mut targets)?,
        }
    }
    ensure!(targets.missed == 0, "targets missed: {}", targets.missed);
    Ok(())
}

#[derive(Default)]
struct Targets {
    missed: usize,
}

impl Targets {
    fn at_most(&mut self, what: &str, value: f64, limit: f64) {
        self.note(value <= limit, &format!("{what}: {value:.3}, to be at most {limit:.3}"));
    }

    fn at_least(&mut self, what: &str, value: f64, limit: f64) {
        self.note(value >= limit, &format!("{what}: {value:.3}, to be at least {limit:.3}"));
    }

    fn note(&mut self, is_met: bool, figures: &str) {
        self.missed += usize::from(!is_met);
        println!("  {}  {figures}", if is_met { "met   " } else { "MISSED" });
    }
}

/// From a command's start to its end, with its output read through a pipe. Blank lines are not counted.
fn seconds_and_lines(command: &mut Command) -> Result<(f64, usize)> {
    let began = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut out, mut lines) = (BufReader::with_capacity(1 << 16, child.stdout.take().context("no pipe")?), 0);
    while let length @ 1.. = out.skip_until(b'\n')? {
        lines += usize::from(length > 1);
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok((began.elapsed().as_secs_f64(), lines))
}

fn seconds_and_peak_mb(command: &mut Command) -> Result<(f64, f64)> {
    let (began, mut peak_kb) = (Instant::now(), 0.0);
    let mut child = command.spawn()?;
    while child.try_wait()?.is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        peak_kb = figure(&status, "VmHWM:").unwrap_or(peak_kb);
        std::thread::sleep(Duration::from_millis(2));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok((began.elapsed().as_secs_f64(), peak_kb * 1024.0 / 1e6))
}

fn size_of_folder(folder: &Path) -> Result<u64> {
    let size = |path: PathBuf| if path.is_dir() { size_of_folder(&path) } else { Ok(path.metadata()?.len()) };
    std::fs::read_dir(folder)?.map(|entry| size(entry?.path())).sum()
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

/// The median, and the range in brackets.
fn spread(values: &[f64]) -> String {
    let [least, most] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(f64::NAN));
    format!("{:.3} ({least:.3}-{most:.3})", median(values))
}
