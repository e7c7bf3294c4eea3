//! The thread that keeps time: it opens and closes timed windows, flushes the backend, and has the writer commit.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gpu_prof_core::{Ending, Nanos, Urgency};
use gpu_prof_system::monotonic_now;

use crate::queue::Message;
use crate::session::Session;

/// A process that is still here this long after an `exec` has seen it fail.
const EXEC_TIME: Nanos = 1_000_000_000;

/// Under `--start manual`, the switch is looked at once for each flush, and at least this often.
const LONGEST_POLL_INTERVAL: Nanos = 1_000_000_000;

pub fn run(session: &Session) {
    let interval = session.flush_interval;
    let mut next_flush = monotonic_now().saturating_add(interval);
    let (mut ending, mut ending_since, mut gpu_stopped) = (Ending::Running, 0, false);
    let mut ticket = 0;
    loop {
        let now = monotonic_now();
        let (was_open, deadline) = (session.windows.is_open(), session.follow_clock(now));
        // `gpu-prof start` and `stop` wait to read of it.
        let has_switched = session.switch.is_some() && session.windows.is_open() != was_open;
        let next_poll = session.switch.as_ref().map_or(Nanos::MAX, |_| now.saturating_add(LONGEST_POLL_INTERVAL));
        let wanted = session.requests.take(ticket);
        ticket = wanted.ticket;
        if !wanted.flush && !has_switched && now < next_flush {
            let wake = deadline.unwrap_or(Nanos::MAX).min(next_poll).min(next_flush);
            std::thread::park_timeout(Duration::from_nanos(wake.saturating_sub(now).max(0) as u64));
            continue;
        }
        next_flush = now.saturating_add(interval);

        let urgency = if wanted.flush || has_switched { Urgency::Now } else { Urgency::Routine };
        let cannot_write = session.queue.closed.load(Relaxed);
        if cannot_write && !gpu_stopped {
            session.windows.shut();
        }
        if let Some(collection) = session.windows.collection().filter(|_| !gpu_stopped) {
            gpu_stopped = wanted.stop_gpu || cannot_write;
            if gpu_stopped {
                session.windows.detach();
                collection.stop();
            } else {
                collection.flush(urgency);
            }
            session.check_for_hang(now);
        }

        session.sources.iter().for_each(|source| source.flush(session.output(), urgency));
        if let Some(wanted) = wanted.ending {
            (ending, ending_since) = (wanted, now);
        } else if ending == Ending::Exec && now - ending_since > EXEC_TIME {
            ending = Ending::Running;
        }
        session.check_communicators(now, ending != Ending::Running);
        session.queue.send(Message::Commit { ending, ticket });
    }
}
