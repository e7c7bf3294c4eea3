//! Allocations and frees: the driver's, and the blocks of PyTorch's caching allocator within those.

mod blocks;
mod untraced;
mod usage;

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use blocks::{Block, Blocks, SEGMENTS_DEVICE};
use gpu_prof_core::{
    Batch, Device, Holder, Ledger, MemoryAction, MemoryCall, MemoryKey, MemoryPool, MemoryRequest, NameId, Nanos,
    Problem, ProblemKind, Urgency,
};
use gpu_prof_python::AllocatorEvent;
use gpu_prof_recording::Meta;
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use untraced::Untraced;
use usage::Usage;

use crate::queue::{Message, Queue};
use crate::source::{Output, Source};

const MOST_WAITING: usize = 1 << 15;
const ALLOCATOR_LIBRARIES: [&str; 2] = ["libc10_cuda", "libc10_hip"];
/// For a failure to be written.
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Memory {
    /// Its lock is taken after that of the state.
    blocks: Mutex<Blocks>,
    state: Mutex<State>,
    hears_allocator: OnceLock<bool>,
    finalizing_test: OnceLock<Option<extern "C" fn() -> c_int>>,
    written: AtomicU64,
    /// Only under `--every`.
    untraced: Option<Untraced>,
}

#[derive(Default)]
struct State {
    ledger: Ledger,
    usage: Usage,
    /// Empty between changes. It takes turns with the list that is being filled.
    blocks: Vec<Block>,
    sent: u64,
}

impl State {
    /// Under the lock, so that the events keep their order.
    fn send(&mut self, queue: &Queue) {
        if !self.ledger.events.is_empty() {
            let mut batch = queue.spare_batch();
            self.sent += self.ledger.events.len() as u64;
            std::mem::swap(&mut batch.allocations, &mut self.ledger.events);
            queue.send(Message::Events(batch));
        }
    }
}

impl Memory {
    pub fn new(is_periodic: bool) -> Memory {
        Memory { untraced: is_periodic.then(Untraced::default), ..Memory::default() }
    }

    /// It comes after all the blocks that have been heard.
    fn change(&self, out: Output<'_>, change: impl FnOnce(&mut State, Nanos)) {
        let state = &mut *lock(&self.state);
        let mut blocks = lock(&self.blocks);
        blocks.take(&mut state.blocks);
        let time = monotonic_now();
        drop(blocks);
        if out.queue.closed.load(Relaxed) {
            return state.blocks.clear();
        }
        state.blocks.drain(..).for_each(|own| own.enter_in(&mut state.ledger));
        state.ledger.record(out.is_in_window, time);
        change(state, time);
        if state.ledger.events.len() >= MOST_WAITING {
            state.send(out.queue);
        }
    }

    /// Python frees all its objects as it ends, which would hide what the program held at its end.
    #[inline]
    fn is_ending(&self) -> bool {
        self.finalizing_test.get_or_init(gpu_prof_python::finalizing_test).is_some_and(|test| test() != 0)
    }

    /// Also tells whether it is a segment of PyTorch's allocator.
    fn holder_of(&self, out: Output<'_>, request: MemoryRequest, stack: NameId) -> Holder {
        let (mut library, mut in_allocator) = (None, None);
        gpu_prof_native::each_caller(|name, address| {
            library.get_or_insert_with(|| lock(&out.queue.names).intern(name));
            in_allocator =
                in_allocator.or(ALLOCATOR_LIBRARIES.iter().any(|own| name.starts_with(own)).then_some(address));
        });
        // With the backend cudaMallocAsync, each tensor is one of the driver's.
        let in_allocator = in_allocator.filter(|_| request.pool == MemoryPool::Device && !request.is_stream_ordered);
        let is_segment = in_allocator.is_some_and(|own| *self.hears_allocator.get_or_init(|| hear_allocator(out, own)));
        SEGMENTS_DEVICE.set(is_segment.then_some(request.device));
        let pool = if is_segment { MemoryPool::Reserved } else { request.pool };
        Holder { device: request.device, pool, stack, library: library.unwrap_or_default() }
    }

    /// The program may die of it at once, so this waits until it is written. PyTorch tries again after the driver has refused it.
    #[cold]
    fn fail(&self, out: Output<'_>, holder: Holder, bytes: u64) {
        let may_die = holder.pool != MemoryPool::Reserved;
        if may_die && holder.pool != MemoryPool::Pinned {
            self.measure(Output { is_in_window: true, ..out }, &[holder.device]);
        }
        let mut sent = 0;
        self.change(out, |state, time| {
            state.ledger.fail(time, holder, bytes);
            state.send(out.queue);
            sent = state.sent;
        });
        if may_die {
            out.queue.send(Message::Drain);
            let (began, is_lost) =
                (Instant::now(), || out.queue.closed.load(Relaxed) || out.queue.dropped.load(Relaxed) > 0);
            while self.written.load(Relaxed) < sent && !is_lost() && began.elapsed() < TIMEOUT {
                std::thread::sleep(Duration::from_micros(50));
            }
        }
    }

    fn measure(&self, out: Output<'_>, devices: &[u32]) {
        let Some(meter) = out.memory_meter.get() else { return };
        let own = |state: &State, device| {
            [MemoryPool::Device, MemoryPool::Reserved].map(|pool| state.ledger.total(device, pool))
        };
        for &device in devices {
            let before = own(&lock(&self.state), device);
            // The vendor's library has locks, which a child would inherit.
            let Some(reading) = (gpu_prof_native::NoFork::begin(), meter(device)).1 else { continue };
            self.change(out, |state, time| {
                if own(state, device) == before {
                    for (pool, bytes) in usage::beside(before.iter().sum(), reading) {
                        if usage::has_changed(state.ledger.total(device, pool), bytes) {
                            state.ledger.change(
                                time,
                                Holder { device, pool, ..Holder::default() },
                                MemoryAction::Hold,
                                bytes,
                            );
                        }
                    }
                }
            });
        }
    }
}

fn hear_allocator(out: Output<'_>, address: usize) -> bool {
    // It has no blocks then.
    if std::env::var_os("PYTORCH_NO_CUDA_MEMORY_CACHING").is_some_and(|value| value != "0") {
        return false;
    }
    let is_heard = (out.hear_allocator)(address);
    if !is_heard {
        let cause =
            "This PyTorch does not report its allocator's blocks, so its memory is recorded only as the driver sees it";
        out.queue.send(Message::Meta(Meta::Problem(Problem::new(ProblemKind::Fallback, cause, ""))));
    }
    is_heard
}

impl Source for Memory {
    /// A request can fail before the allocator has asked for a segment. A PyTorch that is loaded later is heard from its first one.
    fn gpu_opened(&self, out: Output<'_>) {
        self.finalizing_test.get_or_init(gpu_prof_python::finalizing_test);
        ALLOCATOR_LIBRARIES.into_iter().find_map(gpu_prof_interpose::address_in).map(out.hear_allocator);
    }

    fn device_described(&self, device: &Device) {
        self.untraced.iter().for_each(|own| own.add_device(device));
    }

    fn memory_call(&self, out: Output<'_>, call: MemoryCall, stack: &dyn Fn() -> NameId) {
        match call {
            MemoryCall::Allocate { request, address } => {
                let holder = self.holder_of(out, request, stack());
                let Some(address) = address else { return self.fail(out, holder, request.bytes) };
                self.change(out, |State { ledger, usage, .. }, time| {
                    ledger.allocate(time, MemoryKey::OfDriver(address), holder, request.bytes, request.context);
                    usage.note(holder);
                    let held = [MemoryPool::Device, MemoryPool::Reserved].map(|pool| ledger.total(holder.device, pool));
                    self.untraced.iter().for_each(|own| own.note_growth(holder.device, held.iter().sum()));
                });
            }
            _ if self.is_ending() => {}
            _ => self.change(out, |State { ledger, .. }, time| match call {
                MemoryCall::Free { address } => _ = ledger.free(time, MemoryKey::OfDriver(address)),
                MemoryCall::Retain { handle } => ledger.retain(handle),
                MemoryCall::Map { handle, address } => ledger.map(handle, address),
                MemoryCall::Unmap { address, bytes } => ledger.unmap(time, address, bytes),
                MemoryCall::EndContext { context } => ledger.end_context(context),
                MemoryCall::Allocate { .. } => {}
            }),
        }
    }

    #[inline]
    fn allocator_event(&self, out: Output<'_>, event: AllocatorEvent, number: u32, stack: &dyn Fn() -> NameId) {
        let (address, bytes, stack) = match event {
            AllocatorEvent::Allocate { address, bytes } => {
                let takes_stack = out.matters() || self.untraced.as_ref().is_none_or(Untraced::takes_stack);
                (address, bytes, if takes_stack { stack() } else { NameId(0) })
            }
            AllocatorEvent::Free { .. } if self.is_ending() => return,
            AllocatorEvent::Free { address } => (address, 0, NameId(0)),
            AllocatorEvent::Fail { bytes } => {
                let device = lock(&self.blocks).device(number).unwrap_or(number);
                return self.fail(out, blocks::holder(device, stack()), bytes);
            }
        };
        let mut blocks = lock(&self.blocks);
        let device =
            if bytes == 0 { 0 } else { blocks.device(number).unwrap_or_else(|| blocks.add_device(number)) as u16 };
        // Outside a window it makes no event.
        let (time, is_in_window) = (if out.is_in_window { monotonic_now() } else { 0 }, out.is_in_window);
        if blocks.push(Block { time, address, bytes, stack, device, is_in_window }) {
            drop(blocks);
            self.change(out, |_, _| ());
        }
    }

    fn hears_allocator(&self) -> bool {
        true
    }

    fn window_opened(&self, out: Output<'_>) {
        self.change(out, |_, _| ());
    }

    fn flush(&self, out: Output<'_>, urgency: Urgency) {
        if out.is_in_window {
            let devices = lock(&self.state).usage.take_due(urgency);
            self.measure(out, &devices);
        }
        self.change(out, |state, _| state.send(out.queue));
    }

    fn written(&self, events: &Batch) {
        self.written.fetch_add(events.allocations.len() as u64, Relaxed);
    }
}
