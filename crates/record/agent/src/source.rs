//! What the agent hears besides its backend. A source is told of the program's calls, and appends what it makes of them.

use std::sync::OnceLock;

use gpu_prof_core::{
    Batch, Capture, Communicator, Device, Hang, InFlight, Marker, MemoryCall, MemoryMeter, NameId, Nanos, RangeStyle,
    Submitted, ThreadStack, Urgency,
};
use gpu_prof_python::{AllocatorEvent, GlooEvent};
use gpu_prof_recording::Entry;

use crate::queue::Queue;

pub const XLA_DOMAINS: [&[u8]; 2] = [b"TSL", b"XLA"];

/// Those up to `launch_cancelled` are called on the program's threads, and so have to be quick.
#[allow(unused_variables)]
pub trait Source: Send + Sync {
    /// Any range begins, in a window or not.
    fn range_begins(&self, out: Output<'_>, marker: Marker<'_>) {}

    /// What becomes of a range, if it is this source's. The first source to answer has it.
    fn claim_range<'a>(
        &self,
        id: u64,
        style: RangeStyle,
        marker: Marker<'a>,
        payload: &dyn Payload,
    ) -> Option<Claim<'a>> {
        None
    }

    /// Only while a graph is being captured, and whether or not the entry is recorded.
    fn captured_range_begins(&self, entry: Entry<'_>) {}

    /// Any range ends, perhaps on another thread than it began on.
    fn range_ends(&self, id: u64) {}

    fn marked(&self, out: Output<'_>, marker: Marker<'_>) {}

    /// Only for a range in a domain of its own, which is where libraries put theirs.
    fn pushed(&self, marker: Marker<'_>, level: i32, payload: &dyn Payload) {}

    fn popped(&self, out: Output<'_>, pop: Pop<'_>, payload: &dyn Payload) {}

    /// On the thread that opened it.
    fn window_opened(&self, out: Output<'_>) {}

    /// As [`gpu_prof_core::Host::capture_begins`].
    fn capture_begins(&self, out: Output<'_>) {}

    fn capture_ends(&self) {}

    /// On the thread that opens it, before the program has given it any work.
    fn gpu_opened(&self, out: Output<'_>) {}

    /// The backend has told of it. The program need not use it.
    fn device_described(&self, device: &Device) {}

    /// Fills in what it knows of the node that this thread is making.
    fn node_created(&self, out: Output<'_>, capture: &mut Capture) {}

    /// That of this thread, if this source takes stacks.
    fn stack_here(&self, queue: &Queue) -> Option<NameId> {
        None
    }

    /// As [`gpu_prof_core::Host::memory_call`].
    fn memory_call(&self, out: Output<'_>, call: MemoryCall, stack: &dyn Fn() -> NameId) {}

    /// Whether it is the one source that has a use for the next.
    fn hears_allocator(&self) -> bool {
        false
    }

    /// `device` is PyTorch's number for it.
    fn allocator_event(&self, out: Output<'_>, event: AllocatorEvent, device: u32, stack: &dyn Fn() -> NameId) {}

    fn gloo_event(&self, out: Output<'_>, event: GlooEvent<'_>, stack: &dyn Fn() -> NameId) {}

    /// Whether it has a use for the next four.
    fn hears_calls(&self) -> bool {
        false
    }

    /// As [`gpu_prof_core::Host::call_begins`].
    fn call_begins(&self, out: Output<'_>, correlation: u64) {}

    fn call_ends(&self, out: Output<'_>, has_loaded_module: bool) {}

    /// This thread begins a call of MPI, in a window or not. Returns its stack, if this source takes stacks.
    fn comm_call_begins(&self, queue: &Queue, time: Nanos) -> NameId {
        NameId(0)
    }

    fn comm_call_ends(&self, time: Nanos) {}

    /// As [`gpu_prof_core::Host::launching`].
    fn launching(&self, out: Output<'_>, correlation: u64, name: &[u8]) {}

    /// Whether it is the one source that has a use for the next.
    fn hears_submissions(&self) -> bool {
        false
    }

    /// As [`gpu_prof_core::Host::submitted`].
    fn submitted(&self, out: Output<'_>, work: Submitted<'_>, time: Option<Nanos>) {}

    fn launch_cancelled(&self, correlation: u64) {}

    /// Adds what it knows to the backend's events, before they are written.
    fn complete_events(&self, queue: &Queue, events: &mut Batch) {}

    fn complete_in_flight(&self, queue: &Queue, in_flight: &mut InFlight) {}

    fn complete_hang(&self, queue: &Queue, hang: &mut Hang) {}

    /// Where each thread of the program is, if this source can tell.
    fn thread_stacks(&self) -> Vec<ThreadStack> {
        Vec::new()
    }

    /// Those of the library that it hears, in a window or not. It is asked about once a second, on the agent's thread.
    fn communicators(&self, queue: &Queue) -> Vec<Communicator> {
        Vec::new()
    }

    /// The name of its thread, if it needs one.
    fn thread_name(&self) -> Option<&'static str> {
        None
    }

    /// One turn of that thread, which may sleep in it.
    fn work<'a>(&self, out: &dyn Fn() -> Output<'a>) {}

    /// A commit follows.
    fn flush(&self, out: Output<'_>, urgency: Urgency) {}

    /// These events are now in the part.
    fn written(&self, events: &Batch) {}

    /// The part is complete.
    fn finished(&self) {}
}

pub enum Claim<'a> {
    Recorded(Entry<'a>),
    LeftOut,
}

#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub queue: &'a Queue,
    pub is_in_window: bool,
    /// Some thread is capturing a graph, which a later window may replay.
    pub is_capturing: bool,
    /// See [`gpu_prof_core::Collection::hears_between_windows`].
    pub hears_between_windows: bool,
    pub memory_meter: &'a OnceLock<MemoryMeter>,
    /// Asks for [`Source::allocator_event`], given an address in the allocator's library. Returns whether those will come.
    pub hear_allocator: fn(usize) -> bool,
}

impl Output<'_> {
    /// What the program does now may come to be in the recording.
    #[inline]
    pub fn matters(self) -> bool {
        self.is_in_window || self.is_capturing
    }
}

#[derive(Clone, Copy)]
pub struct Pop<'a> {
    pub time: Nanos,
    pub thread: u32,
    pub domain: &'a [u8],
    pub level: i32,
}

/// The arguments that a library has attached to a range.
pub trait Payload {
    /// The integer field of that name.
    fn number(&self, _field: &str) -> Option<u64> {
        None
    }

    /// The registered string of that name.
    fn text(&self, _field: &str) -> Option<&'static [u8]> {
        None
    }
}

impl Payload for () {}
