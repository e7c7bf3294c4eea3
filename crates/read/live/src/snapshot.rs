//! What is known of a job at one moment. Times of day are on the wall clock, in nanoseconds since 1970.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gpu_prof_core::{Ending, Nanos};

use crate::gauges::Gauges;
use crate::status::{State, Status};
use crate::traced::Traced;

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub folder: PathBuf,
    pub taken: Nanos,
    pub job: JobState,
    /// The processes that use a GPU, by their rank.
    pub ranks: Vec<Rank>,
    /// Why some part could not be read.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// The folder is ready, and nothing has been launched.
    NotStarted,
    Running,
    /// As the first program that failed did, or else as all did.
    Ended(Ending),
}

/// A process that uses a GPU, whether or not it has a rank.
#[derive(Clone, Debug)]
pub struct Rank {
    pub rank: Option<u32>,
    pub host: String,
    pub pid: u32,
    /// See [`gpu_prof_core::Process::key`].
    pub key: u64,
    /// As in "rank 3", or "process 4711".
    pub title: String,
    pub is_simulated: bool,
    pub last_seen: Nanos,
    pub status: Status,
    /// `None` until some GPU work has been recorded.
    pub traced: Option<Traced>,
    pub gauges: Gauges,
}

impl Snapshot {
    pub fn is_simulated(&self) -> bool {
        self.ranks.iter().any(|rank| rank.is_simulated)
    }

    /// Since the end of that interval.
    pub fn age_of(&self, traced: &Traced) -> Nanos {
        self.taken.saturating_sub(traced.span.end).max(0)
    }
}

impl Rank {
    pub fn has_ended(&self) -> bool {
        matches!(self.status.state, State::Ended(_))
    }

    /// Those that anything is known of.
    pub fn devices(&self) -> BTreeSet<u32> {
        self.traced.iter().flat_map(|own| own.busy.keys().copied()).chain(self.gauges.devices()).collect()
    }

    /// The share of the time in which the process has work running there.
    pub fn busy(&self, device: u32) -> Option<f64> {
        let traced = self.traced.as_ref()?.busy.get(&device).copied();
        traced.map(|share| if self.status.state == State::Idle { 0.0 } else { share })
    }
}
