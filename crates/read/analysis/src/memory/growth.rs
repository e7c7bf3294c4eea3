//! Tells memory that rises from step to step. Within a step it goes up and down, so it is the least of several steps that counts.

use gpu_prof_core::Nanos;
use gpu_prof_trace::{Loop, Step};

/// The steps are cut into one more than this, and the first is left out as warm-up.
const PARTS: usize = 4;
const LEAST_STEPS: usize = 2 * (PARTS + 1);
/// Of the rises from one part to the next, none is less than the middle one by more than this factor.
const MOST_UNEVENNESS: u64 = 4;

#[derive(Clone, Copy)]
pub struct Parts {
    /// The start of each, and the end of the last.
    edges: [Nanos; PARTS + 1],
    steps_in_each: f64,
    pub first_step: u64,
    pub last_step: u64,
}

impl Parts {
    /// Of the longest stretch that was recorded without a break.
    pub fn of(found: &Loop, is_wanted: impl Fn(&Step) -> bool) -> Option<Parts> {
        let stretches = found.steps.split(|step| !step.phase.is_timed() || !is_wanted(step));
        let steps = stretches.max_by_key(|own| own.len()).filter(|own| own.len() >= LEAST_STEPS)?;
        let each = steps.len() / (PARTS + 1);
        let ends: [_; PARTS + 1] = std::array::from_fn(|at| &steps[steps.len() - 1 - (PARTS - at) * each]);
        let (first_step, last_step) = (ends[0].last_number() + 1, ends[PARTS].last_number());
        Some(Parts {
            edges: ends.map(|step| step.range_end.unwrap_or(step.span.end)),
            steps_in_each: (last_step + 1 - first_step) as f64 / PARTS as f64,
            first_step,
            last_step,
        })
    }

    /// From 1. It is 0 before the first, and one more than the last after that.
    #[inline]
    pub fn at(&self, time: Nanos) -> usize {
        self.edges.iter().filter(|&&edge| edge <= time).count()
    }

    pub fn is_last(part: usize) -> bool {
        part == PARTS
    }
}

/// The least that something was in each part.
#[derive(Clone, Copy, Default)]
pub struct Lows {
    least: [u64; PARTS],
    /// That of the last change.
    part: usize,
}

impl Lows {
    #[inline]
    pub fn note(&mut self, part: usize, before: u64, after: u64) {
        while self.part < part {
            self.least.get_mut(self.part).into_iter().for_each(|own| *own = before);
            self.part += 1;
        }
        self.least.get_mut(self.part.wrapping_sub(1)).into_iter().for_each(|own| *own = after.min(*own));
    }

    /// The mean change in a step, and whether it is a steady rise. `last` is the value at the end.
    pub fn change(mut self, last: u64, parts: &Parts) -> (f64, bool) {
        self.note(PARTS + 1, last, last);
        let mut rises: [_; PARTS - 1] =
            std::array::from_fn(|at| i128::from(self.least[at + 1]) - i128::from(self.least[at]));
        rises.sort_unstable();
        let [least, middle, _] = rises;
        (
            rises.iter().sum::<i128>() as f64 / rises.len() as f64 / parts.steps_in_each,
            least > 0 && least * i128::from(MOST_UNEVENNESS) >= middle,
        )
    }
}
