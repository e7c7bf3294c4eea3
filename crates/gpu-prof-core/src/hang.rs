//! A time in which the GPU finished nothing, though it had work, or a call waited for other ranks.

use gpu_prof_strings::{text, units};
use serde::{Deserialize, Serialize};

use crate::{Nanos, Problem, ProblemKind, Stack};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hang {
    pub start: Nanos,
    /// Until it was over, or else until its process was last seen.
    pub duration: Nanos,
    pub is_over: bool,
    /// The oldest work in flight, of each context.
    pub work: Vec<HungWork>,
    /// No window was open, so `work` is only the last that was launched.
    pub is_untraced: bool,
    /// `work` is a call of MPI or gloo.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_on_host: bool,
    /// How much more is queued.
    pub behind: u64,
    /// Python's, the main one first.
    pub threads: Vec<ThreadStack>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HungWork {
    /// As in "kernel gemm".
    pub title: String,
    /// The text of that of its launch.
    pub stack: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadStack {
    pub id: u32,
    pub name: String,
    pub stack: String,
}

impl Hang {
    /// As in "The GPU has finished nothing for 60 s: it is in kernel spin, launched at train.py:12".
    pub fn sentence(&self) -> String {
        let begun = if self.is_on_host { "called" } else { "launched" };
        let title = |own: &HungWork| match Stack(&own.stack).user_frame() {
            Some(frame) => format!("{}, {begun} at {}", own.title, frame.short_place()),
            None => own.title.clone(),
        };
        let (work, time) =
            (Vec::from_iter(self.work.iter().map(title)).join(", and "), units::duration(self.duration as f64));
        let (has, is) = if self.is_over { ("", "was") } else { ("has ", "is") };
        match self.is_untraced {
            _ if self.is_on_host => format!("A thread {has}waited {time} in {work}"),
            true if work.is_empty() => format!("A thread {has}waited {time} for untraced GPU work"),
            true => format!("A thread {has}waited {time} for untraced GPU work, of which the last was {work}"),
            false => format!("The GPU {has}finished nothing for {time}: it {is} in {work}"),
        }
    }

    pub fn problem(&self) -> Problem {
        let remedy = if self.threads.is_empty() { "" } else { "`gpu-prof explain` shows where each thread is" };
        Problem::new(ProblemKind::Hang, self.sentence(), remedy)
    }
}

impl ThreadStack {
    /// As in "thread 4711 (python)".
    pub fn title(&self) -> String {
        format!("thread {} ({})", self.id, text::fit(&self.name, 30))
    }
}
