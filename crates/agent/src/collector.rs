//! The thread that keeps time: it opens and closes timed windows, flushes the backend, and has the scribe commit.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gpu_prof_core::{Ending, Nanos, Urgency, monotonic_now};

use crate::outbox::Message;
use crate::session::Session;

/// A process that is still here this long after an `exec` has seen it fail.
const EXEC_TIME: Nanos = 1_000_000_000;

pub fn run(session: &Session) {
    let interval = session.flush_interval;
    let mut next_flush = monotonic_now().saturating_add(interval);
    let (mut ending, mut ending_since, mut gpu_stopped) = (Ending::Running, 0, false);
    let mut ticket = 0;
    loop {
        let now = monotonic_now();
        let deadline = session.follow_clock(now);
        let wanted = session.requests.take(ticket);
        ticket = wanted.ticket;
        if !wanted.flush && now < next_flush {
            let wake = deadline.map_or(next_flush, |deadline| deadline.min(next_flush));
            std::thread::park_timeout(Duration::from_nanos(wake.saturating_sub(now).max(0) as u64));
            continue;
        }
        next_flush = now.saturating_add(interval);

        let cannot_write = session.outbox.closed.load(Relaxed);
        if cannot_write && !gpu_stopped {
            session.windows.shut();
        }
        if let Some(collection) = session.windows.collection().filter(|_| !gpu_stopped) {
            gpu_stopped = wanted.stop_gpu || cannot_write;
            if gpu_stopped {
                session.windows.detach();
                collection.stop();
            } else {
                collection.flush(if wanted.flush { Urgency::Now } else { Urgency::Routine });
            }
        }

        if let Some(wanted) = wanted.ending {
            (ending, ending_since) = (wanted, now);
        } else if ending == Ending::Exec && now - ending_since > EXEC_TIME {
            ending = Ending::Running;
        }
        session.outbox.send(Message::Commit { ending, ticket });
    }
}
