//! Tells whether a step is slow, from the host's times alone.

use std::collections::VecDeque;

use gpu_prof_core::Nanos;

const MOST_RECENT: usize = 1000;
/// So many of the first steps are start-up.
const START_UP: usize = 3;
/// The steps, and their time, that have to be known before one is judged.
const WARM_UP: (usize, Nanos) = (20, 3_000_000_000);
/// Less is what any busy host does now and then.
const LEAST_EXCESS: Nanos = 100_000_000;

#[derive(Clone, Default)]
pub struct RecentSteps {
    times: VecDeque<Nanos>,
    sum: Nanos,
    seen: usize,
    /// Of all but start-up.
    time_seen: Nanos,
    /// How many of the latest were slow, one after another.
    slow_in_a_row: usize,
}

impl RecentSteps {
    pub fn mean(&self) -> Option<Nanos> {
        self.sum.checked_div(self.times.len() as Nanos)
    }

    /// Of the last few seconds, which evens out a host that runs ahead.
    pub fn latest_mean(&self) -> Option<Nanos> {
        let (mut sum, mut count) = (0, 0);
        for time in self.times.iter().rev() {
            (sum, count) = (sum + time, count + 1);
            if sum >= WARM_UP.1 && count >= WARM_UP.0 as Nanos {
                break;
            }
        }
        sum.checked_div(count)
    }

    /// Returns the typical time, if this step is slow.
    pub fn add(&mut self, time: Nanos) -> Option<Nanos> {
        self.seen += 1;
        if self.seen <= START_UP {
            return None;
        }
        let is_warm = self.seen > START_UP + WARM_UP.0 && self.time_seen >= WARM_UP.1;
        let mean = self.mean().unwrap_or(0);
        let excess = mean.max(LEAST_EXCESS);
        let expected = if time > mean + excess { mean + self.lead(mean) } else { mean };
        let is_slow = is_warm && time > expected + excess;
        self.time_seen = self.time_seen.saturating_add(time);
        self.slow_in_a_row = if is_slow { self.slow_in_a_row + 1 } else { 0 };
        self.times.push_back(if is_slow { expected } else { time });
        self.sum += self.times.back().unwrap_or(&0);
        if self.times.len() > MOST_RECENT {
            self.sum -= self.times.pop_front().unwrap_or(0);
        }
        // They have become slower for good.
        if self.slow_in_a_row >= WARM_UP.0 {
            *self = RecentSteps { seen: START_UP, ..RecentSteps::default() };
        }
        is_slow.then_some(mean)
    }

    /// How far the host has run ahead of the GPU since it last waited for it. The next wait takes that much, and is no pause.
    fn lead(&self, mean: Nanos) -> Nanos {
        let is_wait = |&time: &Nanos| 2 * time > 3 * mean;
        let Some(last) = self.times.iter().rposition(is_wait) else { return 0 };
        // Only from wait to wait is the host's mean that of the GPU.
        let first = self.times.iter().position(is_wait).filter(|&first| first < last).map_or(0, |first| first + 1);
        let of_gpu = self.times.range(first..=last).sum::<Nanos>() / (last + 1 - first) as Nanos;
        self.times.range(last + 1..).map(|own| of_gpu - own).sum::<Nanos>().max(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slow_among(milliseconds: impl Iterator<Item = Nanos>) -> Vec<usize> {
        let mut recent = RecentSteps::default();
        milliseconds
            .enumerate()
            .filter_map(|(at, time)| Some(at).zip(recent.add(time * 1_000_000)))
            .map(|own| own.0)
            .collect()
    }

    #[test]
    fn a_pause_is_slow_and_start_up_and_scatter_are_not() {
        let time = |step| match step {
            0..3 => 9000,
            2500 | 2600 => 300,
            _ => 20 + step * 7919 % 30,
        };
        assert_eq!(slow_among((0..5000).map(time)), [2500, 2600]);
    }

    #[test]
    fn a_wait_for_what_the_host_was_ahead_is_no_pause_but_a_longer_one_is() {
        let time = |step| if step % 50 == 49 { 1951 + 700 * Nanos::from(step == 2999) } else { 1 };
        assert_eq!(slow_among((0..5000).map(time)), [2999]);
    }

    #[test]
    fn steps_that_stay_slow_become_the_typical_ones() {
        let slow = slow_among((0..1000).map(|step| if step < 500 { 20 } else { 400 }));
        assert_eq!(slow, Vec::from_iter(500..520));
    }
}
