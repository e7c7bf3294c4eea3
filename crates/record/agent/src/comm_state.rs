//! Records where the process stands once it has stopped communicating.
//!
//! The rank that a job hangs on sees no hang itself, and may be killed at any moment. So each rank writes this unasked.

use gpu_prof_core::{CommState, Communicator, Hang, HungWork, Nanos};
use gpu_prof_recording::Meta;

use crate::hangs;
use crate::queue::{Message, Queue};
use crate::source::Source;

const INTERVAL: Nanos = 1_000_000_000;
/// The threads' stacks are read again each time that the wait has doubled, and at least this often.
const LONGEST_INTERVAL: Nanos = 30_000_000_000;
const MOST_COMMUNICATORS: usize = 256;

#[derive(Default)]
pub struct CommWatch {
    hang_after: Nanos,
    /// A check that is later than this means that the process was stopped, and that time is no hang.
    longest_delay: Nanos,
    quiet_since: Nanos,
    next_check: Nanos,
    next_write: Nanos,
    state: CommState,
    is_written: bool,
    hang: Option<Hang>,
}

impl CommWatch {
    pub fn new(hang_after: Nanos, flush_interval: Nanos) -> CommWatch {
        CommWatch { hang_after, longest_delay: flush_interval.saturating_add(INTERVAL), ..CommWatch::default() }
    }

    pub fn check(&mut self, sources: &[Box<dyn Source>], queue: &Queue, now: Nanos, is_ending: bool) {
        if now < self.next_check && !is_ending {
            return;
        }
        self.quiet_since += (now - self.next_check).saturating_sub(self.longest_delay).max(0);
        self.next_check = now + INTERVAL;
        let mut communicators = Vec::from_iter(sources.iter().flat_map(|own| own.communicators(queue)));
        communicators.sort_by(|a, b| (a.operations.is_empty(), &a.name).cmp(&(b.operations.is_empty(), &b.name)));
        communicators.truncate(MOST_COMMUNICATORS);
        if communicators != self.state.communicators {
            self.state = CommState { since: now, communicators, threads: Vec::new() };
            (self.next_write, self.quiet_since) = (now + INTERVAL, now);
            if std::mem::take(&mut self.is_written) {
                queue.send(Message::Meta(Meta::CommState(CommState::default())));
            }
            self.hang.take().into_iter().for_each(|hang| hangs::tell_of_end(hang, now, queue));
        }
        if self.state.communicators.is_empty() {
            return;
        }
        // The stacks of a process that is ending no longer show where it stood.
        let is_due = if is_ending { !self.is_written } else { now >= self.next_write };
        if is_due {
            self.next_write = now + (now - self.state.since).min(LONGEST_INTERVAL);
            let threads = Vec::from_iter(sources.iter().filter(|_| !is_ending).flat_map(|own| own.thread_stacks()));
            if !std::mem::replace(&mut self.is_written, true) || threads != self.state.threads {
                self.state.threads = threads;
                queue.send(Message::Meta(Meta::CommState(self.state.clone())));
            }
        }
        if self.hang.is_none() && now - self.quiet_since >= self.hang_after {
            self.hang = self.state.communicators.iter().find_map(blocked_call).map(|work| Hang {
                start: self.state.since,
                duration: now - self.state.since,
                work: vec![work],
                is_on_host: true,
                threads: self.state.threads.clone(),
                ..Hang::default()
            });
            self.hang.iter().for_each(|hang| hangs::tell(hang, queue));
        }
    }
}

/// A kernel that waits for other ranks is told of as any other that does not end.
fn blocked_call(communicator: &Communicator) -> Option<HungWork> {
    let operation = communicator.operations.first().filter(|_| !communicator.is_on_gpu)?;
    Some(HungWork { title: operation.title(&communicator.name), stack: operation.stack.clone() })
}
