//! Follows the ranges of NCCL's domain, to tell what the kernels launched in them are for.
//!
//! NCCL launches a group's kernels when the group ends, so its calls are held until then and stored with the span of that
//! one. The reader joins that to the launches inside, and no code that talks to CUPTI has to know of NCCL.

mod communicators;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use communicators::{Communicators, Launch, Request};
use gpu_prof_core::{CapturedCollective, Communicator, InFlight, Marker, Nanos};
use gpu_prof_recording::{Entry, pack_values};
use gpu_prof_system::guest::lock;

use super::stacks;
use crate::queue::Queue;
use crate::source::{Output, Payload, Pop, Source};

const DOMAIN: &[u8] = b"NCCL";
/// A group with more is one that the program never ends.
const MOST_WAITING: usize = 1 << 16;
/// Of a group's calls, those that a node of a graph keeps.
const MOST_CAPTURED: usize = 256;

thread_local! {
    // With no destructor, because programs call NCCL from their own destructors, which may run after ours would.
    static CALLS: ManuallyDrop<RefCell<Calls>> = const { ManuallyDrop::new(RefCell::new(Calls::NONE)) };
}

#[derive(Default)]
pub struct Nccl(Mutex<Communicators>);

impl Source for Nccl {
    fn pushed(&self, marker: Marker<'_>, level: i32, payload: &dyn Payload) {
        if marker.domain == DOMAIN {
            CALLS.with(|calls| calls.borrow_mut().pushed(marker, level, payload, &mut lock(&self.0)));
        }
    }

    fn popped(&self, out: Output<'_>, Pop { time: end, thread, domain, level }: Pop<'_>, payload: &dyn Payload) {
        if domain != DOMAIN {
            return;
        }
        let launched = CALLS.with(|calls| calls.borrow_mut().popped(level, payload, &mut lock(&self.0)));
        let Some((start, requests)) = launched.filter(|_| out.is_in_window) else { return };
        for Request { operation, values } in &requests {
            let (operation, values) = (operation.as_bytes(), &pack_values(*values));
            out.queue.append(Entry::Collective { start, end, thread, operation, values });
        }
    }

    #[inline]
    fn launching(&self, _: Output<'_>, correlation: u64, _: &[u8]) {
        CALLS.with(|calls| {
            if let Ok(Calls { launching: Some(_), launch, .. }) = calls.try_borrow_mut().as_deref_mut() {
                *launch = Some(Launch { correlation, stack: stacks::of_this_call() });
            }
        });
    }

    fn complete_in_flight(&self, _: &Queue, in_flight: &mut InFlight) {
        lock(&self.0).oldest_in_flight = in_flight.oldest.iter().map(|own| own.correlation).min();
    }

    fn communicators(&self, queue: &Queue) -> Vec<Communicator> {
        lock(&self.0).describe(queue)
    }
}

/// For a node of a graph that this thread is making, appends what NCCL makes it for.
pub fn describe_launch(text: &mut String) {
    CALLS.with(|calls| {
        let calls = calls.borrow();
        for Request { operation, values } in
            calls.waiting.iter().filter(|_| calls.launching.is_some()).take(MOST_CAPTURED)
        {
            CapturedCollective { operation, values: *values }.append_to(text);
        }
    });
}

/// Those of one thread.
struct Calls {
    groups: u32,
    waiting: Vec<Request>,
    /// The level and the start of the range in which the waiting are launched.
    launching: Option<(i32, Nanos)>,
    /// The last in that range. Outside a window, none is heard.
    launch: Option<Launch>,
    /// The level of a range that makes a communicator, and tells of it when it ends.
    creating: Option<i32>,
}

impl Calls {
    const NONE: Calls = Calls { groups: 0, waiting: Vec::new(), launching: None, launch: None, creating: None };

    /// Within a group, NCCL launches nothing until the outermost ends.
    fn pushed(&mut self, marker: Marker<'_>, level: i32, payload: &dyn Payload, all: &mut Communicators) {
        let operation = marker.name.strip_prefix(b"nccl").unwrap_or(marker.name);
        match operation {
            b"GroupStart" => return self.groups = self.groups.saturating_add(1),
            b"GroupEnd" | b"GroupSimulateEnd" => self.groups = self.groups.saturating_sub(1),
            b"CommAbort" => return all.has_aborted = true,
            // A split or a shrink tells only of its parent.
            _ if operation.starts_with(b"CommInitRank") => return self.creating = Some(level),
            _ if self.waiting.len() == MOST_WAITING => return,
            _ => match all.begin(&String::from_utf8_lossy(operation), payload) {
                Some(request) => self.waiting.push(request),
                None => return,
            },
        }
        if self.groups == 0 {
            self.launching.get_or_insert((level, marker.time));
        }
    }

    /// Returns those that were launched in the range, with its start.
    fn popped(&mut self, level: i32, payload: &dyn Payload, all: &mut Communicators) -> Option<(Nanos, Vec<Request>)> {
        if self.creating.take_if(|own| *own == level).is_some() {
            all.created(payload);
        }
        let (_, start) = self.launching.take_if(|(own, _)| *own == level)?;
        all.launched(&self.waiting, self.launch.take());
        Some((start, std::mem::take(&mut self.waiting)))
    }
}
