//! The flight recorder of `--keep`: it lets old segments go, and has them saved when something goes wrong.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Batch, Ending, Keep, MemoryAction, MemoryPool, Nanos, Problem, ProblemKind, SlowStep};
use gpu_prof_recording::{Cause, Meta, PartWriter, Ring, Save, folder};

use super::clock::Now;
use super::saving::Saving;
use crate::problems::say;

/// The time that is kept is so many segments, unless those would be shorter than this.
const SEGMENTS: (Nanos, Nanos) = (8, 100_000_000);

pub struct Flight {
    ring: Ring,
    keep: Nanos,
    saving: Saving,
    /// The segments before this one, each with the time of its last work.
    closed: VecDeque<(PathBuf, Nanos)>,
    /// That of this segment.
    began: Nanos,
    /// For the writer to take.
    pub problems: Vec<Problem>,
    told: Vec<ProblemKind>,
}

impl Flight {
    pub fn new(part: &PartWriter, keep: Keep) -> Flight {
        let ring = Ring::new(part.path().parent().unwrap_or(Path::new(".")), part.header(), keep);
        let (saving, (closed, problems, told)) = (Saving::new(&ring, keep.time), Default::default());
        Flight { ring, keep: keep.time, saving, closed, began: part.header().started, problems, told }
    }

    pub fn hear(&mut self, meta: &[Meta], events: &Batch, ending: Ending, now: Now) {
        let of_fact = |fact: &Meta| match fact {
            Meta::Problem(own) if own.kind == ProblemKind::GpuFault => Some((Cause::GpuFault, "the GPU's fault")),
            Meta::Hang(own) if !own.is_over => Some((Cause::Hang, "the hang")),
            _ => None,
        };
        // PyTorch tries again after the driver has refused it.
        let has_failed =
            events.allocations.iter().any(|own| own.action == MemoryAction::Fail && own.pool != MemoryPool::Reserved);
        let dies = !matches!(ending, Ending::Running | Ending::Exec | Ending::Exited { status: 0 });
        let others = [
            has_failed.then_some((Cause::OutOfMemory, "the failed allocation")),
            dies.then_some((Cause::Death, "this process's end")),
        ];
        for (cause, what) in meta.iter().filter_map(of_fact).chain(others.into_iter().flatten()) {
            let asked = self.saving.ask(&self.ring, cause, what, now);
            self.note_failure(asked);
        }
    }

    pub fn hear_of_step(&mut self, step: SlowStep, now: Now) {
        let asked = self.saving.ask_for_step(&self.ring, step, now);
        self.note_failure(asked);
    }

    pub fn take_due_saves(&mut self, now: Now, is_ending: bool) -> Vec<Save> {
        self.saving.take_due(&self.ring, now, is_ending)
    }

    /// `newest` is a segment that nothing more is written to.
    pub fn save(&mut self, saves: &[Save], newest: &Path) {
        let saved = saves.iter().try_for_each(|save| self.ring.add_to_save(save, newest, false));
        self.note_failure(saved);
    }

    pub fn is_segment_old(&self, now: Now) -> bool {
        now.of_work - self.began >= (self.keep / SEGMENTS.0).max(SEGMENTS.1)
    }

    /// It comes before the first segment, and after each that is closed. Returns the size for the next.
    pub fn make_room(&mut self, part: &PartWriter, closed: Option<PathBuf>, now: Now) -> io::Result<u64> {
        // Not by the time now: that may have leapt over a long pause, which is yet to be saved.
        let oldest = std::mem::replace(&mut self.began, now.of_work).saturating_sub(self.keep);
        self.closed.extend(closed.map(|path| (path, now.of_work)));
        let is_gone = |own: &mut (PathBuf, Nanos)| own.1 < oldest && !self.saving.is_pending() || !own.0.exists();
        while let Some((path, _)) = self.closed.pop_front_if(is_gone) {
            folder::remove(&[path])?;
        }
        let space = self.ring.make_room(part.path())?;
        if !space.is_enough {
            let cause = "The recording may pass --max-size, which is too small for so many processes";
            self.tell(Problem::new(ProblemKind::Other, cause, "Allow at least 10MB for each"));
        }
        Ok(space.segment_bytes)
    }

    /// The recording goes on.
    fn note_failure<T>(&mut self, result: io::Result<T>) {
        if let Err(error) = result {
            let remedy = "Check that the recording's folder can be written, and has room";
            self.tell(Problem::new(ProblemKind::Fallback, format!("A save is incomplete: {error}"), remedy));
        }
    }

    fn tell(&mut self, problem: Problem) {
        if !self.told.contains(&problem.kind) {
            say(&problem);
            self.told.push(problem.kind);
            self.problems.push(problem);
        }
    }
}
