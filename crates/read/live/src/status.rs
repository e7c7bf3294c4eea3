//! How far a process has come, and whether it goes on.

use gpu_prof_core::{Ending, Nanos, Process};

use crate::traced::Traced;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub state: State,
    /// Of the whole run.
    pub steps: Option<u64>,
    /// Of a recent step.
    pub step_time: Option<Nanos>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// It is running and traced, and has given its GPUs nothing to do for some seconds.
    Idle,
    Ended(Ending),
}

impl Status {
    pub(crate) fn of(process: &Process, traced: Option<&Traced>) -> Status {
        Status {
            state: if process.ending == Ending::Running { State::Running } else { State::Ended(process.ending) },
            steps: traced.and_then(|own| own.steps_of_run),
            step_time: traced.and_then(|own| own.step_time),
        }
    }
}
