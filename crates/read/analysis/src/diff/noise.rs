//! What a launch typically takes, and how far two runs of the same program can differ in that.

use std::f64::consts::SQRT_2;

use super::change::Verdict;
use crate::distribution::Distribution;

/// With fewer launches than this, their spread tells nothing.
const FEW: u64 = 4;
/// Launches of one run share its clocks and temperature, so beyond this many they add no certainty.
const MOST_INDEPENDENT: u64 = 32;
const STANDARD_ERRORS: f64 = 3.0;

/// For steps, whose drift is in the same sum.
const DEVIATIONS: f64 = 2.5;
/// The standard deviation of a host-bound step between real runs, beyond what its steps' spread and the speed of the
/// host's launches explain. `docs/diff.md` has the measurement.
const HOST_DEVIATION: f64 = 0.02;
/// Slower launches than that are the program's doing.
const MOST_SPEED_CHANGE: f64 = 0.25;
/// What the runs' own scatter is set against, in runs.
const WEIGHT_OF_ASSUMPTION: f64 = 2.0;

/// What a time depends on, from the steadiest to the least steady.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    #[default]
    Device,
    Link,
    Host,
    /// Where the host's pages lie, or when a peer is ready.
    Chance,
}

impl Clock {
    /// The deviation that is assumed of too few launches. A first time on the host can take any time.
    fn deviation(self, nanos: f64) -> f64 {
        if self >= Clock::Host { f64::INFINITY } else { 0.01 * nanos + 500.0 }
    }
}

/// What whole runs differ by, which no spread within one shows.
#[derive(Clone, Copy, Default)]
pub struct Drift {
    /// How much longer a launch takes the new side's host, as a share. That is the machine, and not the program.
    pub host_speed: f64,
    /// How much of the GPU's time depends on each clock.
    pub shares: [f64; 4],
}

impl Drift {
    fn of_clock(self, clock: Clock, is_slower: bool) -> f64 {
        match clock {
            Clock::Device => 0.02,
            Clock::Link => 0.05,
            Clock::Host => DEVIATIONS * SQRT_2 * HOST_DEVIATION + self.explained(is_slower),
            Clock::Chance => 0.2,
        }
    }

    fn explained(self, is_slower: bool) -> f64 {
        (if is_slower { self.host_speed } else { -self.host_speed }).clamp(0.0, MOST_SPEED_CHANGE)
    }

    /// As shares of a step: its deviation between runs, and what the host's speed explains.
    pub fn of_steps(self, idle_share: f64, is_slower: bool) -> [f64; 2] {
        // A GPU that is idle for a third of the time goes at its host's pace.
        let (on_host, clocks) = ((3.0 * idle_share).min(1.0), [Clock::Device, Clock::Link, Clock::Host, Clock::Chance]);
        let on_gpu =
            clocks.iter().zip(self.shares).map(|(&clock, share)| share * self.of_clock(clock, is_slower)).sum::<f64>();
        let deviation = on_host * HOST_DEVIATION + (1.0 - idle_share) * on_gpu / DEVIATIONS / SQRT_2;
        [deviation, on_host * self.explained(is_slower)]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub count: u64,
    /// The mean, with the highest and the lowest tenth brought in to the rest, so that a warm-up does not count.
    pub typical: f64,
    deviation: f64,
}

impl Sample {
    pub fn of_durations(durations: &Distribution) -> Option<Sample> {
        Sample::of_counted(durations.values().into_iter().map(|(value, count)| (value as f64, count)).collect())
    }

    pub fn of_values(values: &[f64]) -> Option<Sample> {
        Sample::of_counted(values.iter().map(|&value| (value, 1)).collect())
    }

    /// Each value has its count.
    fn of_counted(mut sorted: Vec<(f64, u64)>) -> Option<Sample> {
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let count: u64 = sorted.iter().map(|&(_, count)| count).sum();
        let tail = if count < FEW { 0 } else { count.div_ceil(10) };
        let past_tail = |values: &mut dyn Iterator<Item = &(f64, u64)>| {
            values.flat_map(|&(value, count)| std::iter::repeat_n(value, count as usize)).nth(tail as usize)
        };
        let (low, high) = (past_tail(&mut sorted.iter())?, past_tail(&mut sorted.iter().rev())?);
        let sum = |of: &dyn Fn(f64) -> f64| -> f64 {
            sorted.iter().map(|&(value, count)| of(value.clamp(low, high)) * count as f64).sum()
        };
        let typical = sum(&|value| value) / count as f64;
        let deviation = (sum(&|value| (value - typical).powi(2)) / (count - 1).max(1) as f64).sqrt();
        Some(Sample { count, typical, deviation })
    }

    /// As if it were of `count` values, which scatter at least as those of `all` do.
    pub fn with_spread_of(self, all: Sample, count: u64) -> Sample {
        Sample { count, deviation: self.deviation.max(all.deviation), ..self }
    }

    fn squared_error(self, assumed: f64) -> f64 {
        let deviation = if self.count < FEW { self.deviation.max(assumed) } else { self.deviation };
        deviation.powi(2) / self.count.min(MOST_INDEPENDENT) as f64
    }
}

/// The largest difference in typical time that chance explains.
pub fn of_times(base: Sample, new: Sample, clock: Clock, drift: Drift) -> f64 {
    let squared_error = |own: Sample| own.squared_error(clock.deviation(own.typical));
    STANDARD_ERRORS * (squared_error(base) + squared_error(new)).sqrt()
        + drift.of_clock(clock, new.typical > base.typical) * base.typical
        + 64.0
}

/// The same for steps, with a sample from each run of each side. `step` is the time of one in the base.
pub fn of_steps(sides: [&[Sample]; 2], step: f64, [deviation, explained]: [f64; 2]) -> f64 {
    if sides.iter().any(|runs| runs.iter().map(|own| own.count).sum::<u64>() < FEW) {
        return f64::INFINITY;
    }
    let runs = sides.map(|runs| runs.len() as f64);
    let mean = |side: usize, of: &dyn Fn(&Sample) -> f64| sides[side].iter().map(of).sum::<f64>() / runs[side];
    // Winsorizing narrows the spread, and neighbouring steps share the host's moods, which tells most where they are few.
    let error = |own: &Sample| (own.deviation / 0.8).powi(2) * (1.0 + 8.0 / own.count as f64) / own.count as f64;
    let scatter = |side| runs[side] * mean(side, &|own| (own.typical - mean(side, &|own| own.typical)).powi(2));
    let variance = |side: usize| {
        let assumed = mean(side, &error) + (deviation * step).powi(2);
        let seen = (WEIGHT_OF_ASSUMPTION * assumed + scatter(0) + scatter(1))
            / (WEIGHT_OF_ASSUMPTION + runs[0] + runs[1] - 2.0);
        seen / runs[side]
    };
    DEVIATIONS * (variance(0) + variance(1)).sqrt() + explained * step + 64.0
}

/// The same for what pauses add to the mean step, from the sum of the squares of what each adds.
pub fn of_pauses(squares: f64, base: f64, step: f64) -> f64 {
    2.0 * squares.sqrt() + 0.2 * base + 0.01 * step
}

/// The same for a counter's values.
pub fn of_values(base: Sample, new: Sample) -> f64 {
    STANDARD_ERRORS * (base.squared_error(0.0) + new.squared_error(0.0)).sqrt() + 0.02 * base.typical.abs()
}

pub fn verdict(difference: f64, noise: f64, [up, down]: [Verdict; 2]) -> Verdict {
    match difference {
        _ if difference.abs() <= noise => Verdict::Same,
        0.0.. => up,
        _ => down,
    }
}

pub fn share(part: f64, whole: f64) -> Option<f64> {
    (whole != 0.0).then(|| part / whole.abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_first_launch_moves_neither_the_typical_time_nor_the_noise() {
        let [warm, cold] = [10e3, 900e3].map(|first| Sample::of_values(&[first, 10e3, 10e3, 10e3, 10e3]).unwrap());
        assert_eq!((cold.typical, of_times(warm, cold, Clock::Device, Drift::default())), (10e3, 264.0));
    }
}
