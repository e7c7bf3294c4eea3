//! Decides when the flight recorder saves, and follows the saves that the job's other processes begin.

use std::io;

use gpu_prof_core::{Nanos, SlowStep};
use gpu_prof_recording::{Cause, Ring, Save};
use gpu_prof_strings::units;
use rustc_hash::FxHashMap;

use super::clock::Now;
use crate::problems::say;

const SECOND: Nanos = 1_000_000_000;
const POLL_INTERVAL: Nanos = SECOND;
/// So that a save has the records that come late, and what followed.
const DELAY: Nanos = SECOND;
/// Between two saves of one cause there is the time that is kept, within these bounds.
const INTERVALS: (Nanos, Nanos) = (10 * SECOND, 600 * SECOND);
/// A pause that comes again and again, such as a checkpoint's, is saved this often.
const MOST_ALIKE: usize = 2;
const MOST_REMEMBERED: usize = 64;

pub struct Saving {
    interval: Nanos,
    /// The newest that was there at the last look.
    newest: Option<Save>,
    polled: Nanos,
    last: FxHashMap<Cause, Nanos>,
    /// The times of the steps that were saved.
    slow_steps: Vec<Nanos>,
    pending: Vec<(Save, Now)>,
}

impl Saving {
    pub fn new(ring: &Ring, keep: Nanos) -> Saving {
        let (polled, last, slow_steps, pending) = Default::default();
        Saving {
            interval: keep.clamp(INTERVALS.0, INTERVALS.1),
            newest: ring.saves().pop(),
            polled,
            last,
            slow_steps,
            pending,
        }
    }

    pub fn is_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    fn look(&mut self, ring: &Ring, now: Now) -> Vec<Save> {
        let (saves, known) = (ring.saves(), self.newest.take());
        saves.iter().filter(|&own| Some(own) > known.as_ref()).for_each(|own| self.join(own.clone(), now));
        (self.polled, self.newest) = (now.real, self.newest.take().or(known));
        saves
    }

    fn join(&mut self, save: Save, now: Now) {
        self.last.insert(save.cause, now.of_trace);
        self.newest = Some(save.clone());
        self.pending.push((save, now));
    }

    fn had(&self, cause: Cause, within: Nanos, now: Now) -> bool {
        self.last.get(&cause).is_some_and(|&last| now.of_trace - last < within)
    }

    /// Returns whether it has begun one.
    pub fn ask(&mut self, ring: &Ring, cause: Cause, what: &str, now: Now) -> io::Result<bool> {
        if self.had(cause, self.interval, now) {
            return Ok(false);
        }
        let saves = self.look(ring, now);
        // Those have the better names for the death that follows them.
        let is_explained = [Cause::GpuFault, Cause::OutOfMemory].iter().any(|&own| self.had(own, INTERVALS.0, now));
        if self.had(cause, self.interval, now) || cause == Cause::Death && is_explained {
            return Ok(false);
        }
        let save = ring.begin_save(cause, &saves)?;
        say(&format_args!("Saving the trace around {what} in {}", save.path.display()));
        self.join(save, now);
        Ok(true)
    }

    pub fn ask_for_step(&mut self, ring: &Ring, step: SlowStep, now: Now) -> io::Result<()> {
        let time = step.span.duration();
        let alike = self.slow_steps.iter().filter(|&&own| 2 * own.max(time) < 3 * own.min(time)).count();
        let [slow, typical] = [time, step.typical].map(|own| units::duration(own as f64));
        let what = format!("a step of {slow}, against a typical {typical},");
        if alike < MOST_ALIKE && self.ask(ring, Cause::SlowStep, &what, now)? {
            self.slow_steps.insert(0, time);
            self.slow_steps.truncate(MOST_REMEMBERED);
        }
        Ok(())
    }

    /// Those that the part is now to be added to.
    pub fn take_due(&mut self, ring: &Ring, now: Now, is_ending: bool) -> Vec<Save> {
        if is_ending || now.real - self.polled >= POLL_INTERVAL {
            self.look(ring, now);
        }
        let is_due = |asked: Now| is_ending || (now.real - asked.real).max(now.of_trace - asked.of_trace) >= DELAY;
        self.pending.extract_if(.., |own| is_due(own.1)).map(|own| own.0).collect()
    }
}
