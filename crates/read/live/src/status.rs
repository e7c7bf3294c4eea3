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
    /// Its GPU has work and finishes none.
    Hung,
    Ended(Ending),
}

impl Status {
    pub(crate) fn of(process: &Process, traced: Option<&Traced>) -> Status {
        Status {
            state: match process.ending {
                Ending::Running if process.hang().is_some() => State::Hung,
                Ending::Running => State::Running,
                ending => State::Ended(ending),
            },
            steps: process.progress.map(|own| own.steps).or_else(|| traced?.steps_of_run),
            step_time: process.progress.map(|own| own.step_time).or_else(|| traced?.step_time),
        }
    }
}
