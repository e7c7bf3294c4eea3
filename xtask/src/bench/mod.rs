//! What tracing costs, as ratios to peers in the same run. `docs/performance.md` has the method and the figures.

mod contenders;
mod overhead;
mod scale;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use contenders::Contenders;

use crate::rig::Rig;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// The cost of a launch
    Storm,
    /// The cost of a training step
    Train,
    /// The cost of a launch before and after a window
    Residual,
    /// Time to the summary, size and memory at a million launches and at ten million
    Scale,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let rig = Rig::new(&["launch_storm", "launches"])?;
    let (contenders, rounds) = (Contenders::new(&rig)?, arguments.rounds.into());
    let mut targets = Targets::default();
    for part in if arguments.parts.is_empty() { Part::value_variants() } else { &arguments.parts } {
        match part {
            Part::Storm => {
                overhead::compare(
                    &contenders,
                    &[&rig.program("launch_storm"), "20000", "turns"],
                    "us_per_launch",
                    rounds,
                    &mut targets,
                )?;
            }
            Part::Train => {
                let program = ["python3", &rig.source("train_step.py"), "--steps", "25", "--turns"];
                overhead::compare(&contenders, &program, "ms_per_step", rounds, &mut targets)?;
            }
            Part::Residual => overhead::residual(&rig, rounds)?,
            Part::Scale => scale::measure(&contenders, &mut targets)?,
        }
    }
    ensure!(targets.missed == 0, "{} targets were missed", targets.missed);
    Ok(())
}

#[derive(Default)]
struct Targets {
    missed: usize,
}

impl Targets {
    fn at_most(&mut self, what: &str, value: f64, limit: f64) {
        self.missed += usize::from(value > limit || value.is_nan());
        println!(
            "  {}  {what}: {value:.3}, to be at most {limit:.3}",
            if value <= limit { "met   " } else { "MISSED" }
        );
    }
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
