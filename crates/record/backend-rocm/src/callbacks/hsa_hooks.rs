//! The functions that take the place of the runtime's own. Their arguments are the program's, and are as valid as
//! the runtime requires. Whatever fails here, the program's work is submitted and its signal completes.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use gpu_prof_core::Queue;
use gpu_prof_system::guest::guarded;
use hsa_sys::*;

use super::hsa_calls;
use crate::backend::{Entry, RocmBackend};
use crate::collection::Records;
use crate::ffi::{Agent, Runtime, Signal, Ticks, welcome};
use crate::hsa::{self, Copy, HSA_RECORDER, Recorder};
use crate::kernels::Shape;
use crate::problems;
use crate::sdk::SDK_RECORDER;

/// Unlike the recorder, it stays in a forked child, as the hooks do.
static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());

fn original() -> &'static Functions {
    // SAFETY: it is a leaked box from before any hook was installed.
    unsafe { &(*RUNTIME.load(Acquire)).functions }
}

/// The answer to `OnLoad`. It declines where the SDK has the runtime already.
///
/// # Safety
/// `table` must be the one that the runtime passed to `OnLoad`.
pub unsafe fn load_hsa_tool(agent: Agent, table: *mut c_void) -> bool {
    let load = || {
        let agent = welcome(agent).filter(|_| !SDK_RECORDER.get().is_some_and(|sdk| sdk.has_hsa()))?;
        let refuse = |why: String| (agent.report)(problems::unknown_runtime(&why));
        // SAFETY: as the caller says. The runtime is still starting, so no other thread calls it.
        unsafe {
            let slots = table.cast::<ApiTable>().as_ref()?.slots();
            let slots =
                slots.map_err(|majors| refuse(format!("has tables of the unknown versions {majors:?}"))).ok()?;
            let runtime: &'static Runtime = Box::leak(Box::new(Runtime::new(&slots).map_err(refuse).ok()?));
            (agent.attach)(&RocmBackend::entered(Entry::Hsa(runtime)));
            let what = HSA_RECORDER.get().filter(|recorder| std::ptr::eq(recorder.runtime, runtime))?.what();
            RUNTIME.store(std::ptr::from_ref(runtime).cast_mut(), Release);
            if what.gpu {
                (runtime.functions.hsa_amd_profiling_async_copy_enable)(true);
                hooks(runtime.functions).write(&slots);
            }
            hsa_calls::trace(&slots, |name| hsa::is_wanted(name, what));
        }
        Some(())
    };
    guarded(load).is_some()
}

/// For `OnUnload`, after which the runtime shuts down and puts its table back.
pub fn unload_hsa_tool() {
    guarded(|| HSA_RECORDER.get().map(Records::finish));
}

fn hooks(functions: Functions) -> Functions {
    Functions {
        hsa_queue_create: create_queue,
        hsa_executable_freeze: freeze,
        hsa_amd_memory_async_copy: copy,
        hsa_amd_memory_async_copy_on_engine: copy_on_engine,
        hsa_amd_memory_async_copy_rect: copy_rectangle,
        hsa_amd_profiling_get_dispatch_time: dispatch_time,
        hsa_amd_profiling_get_async_copy_time: copy_time,
        ..functions
    }
}

unsafe extern "C" fn freeze(executable: hsa_executable_t, options: *const c_char) -> hsa_status_t {
    // SAFETY: see the top of this file.
    let next = || unsafe { (original().hsa_executable_freeze)(executable, options) };
    let status = HSA_RECORDER.get().map_or_else(next, |recorder| recorder.load_code(next));
    let recorder = HSA_RECORDER.get().filter(|_| status == HSA_STATUS_SUCCESS);
    guarded(|| recorder.map(|recorder| recorder.add_symbols(recorder.runtime.kernels_of(executable))));
    status
}

struct Watched {
    agent: u64,
    queue: Queue,
}

unsafe extern "C" fn create_queue(
    agent: hsa_agent_t,
    size: u32,
    kind: u32,
    on_error: Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>,
    data: *mut c_void,
    private_bytes: u32,
    group_bytes: u32,
    made: *mut *mut hsa_queue_t,
) -> hsa_status_t {
    let (functions, queue) = (original(), HSA_RECORDER.get().and_then(|recorder| recorder.new_queue(agent.handle)));
    let create = if queue.is_some() { functions.hsa_amd_queue_intercept_create } else { functions.hsa_queue_create };
    // SAFETY: see the top of this file. What the handler is given is never freed.
    unsafe {
        let status = create(agent, size, kind, on_error, data, private_bytes, group_bytes, made);
        if let Some(queue) = queue.filter(|_| status == HSA_STATUS_SUCCESS) {
            let watched = Box::into_raw(Box::new(Watched { agent: agent.handle, queue }));
            (functions.hsa_amd_profiling_set_profiler_enabled)(*made, 1);
            (functions.hsa_amd_queue_intercept_register)(*made, Some(on_packets), watched.cast());
        }
        status
    }
}

/// Every kind of packet is 64 bytes that begin with its type and end with its completion signal.
type Packet = hsa_kernel_dispatch_packet_t;

unsafe extern "C" fn on_packets(
    packets: *const c_void,
    count: u64,
    _: u64,
    watched: *mut c_void,
    write: hsa_amd_queue_intercept_packet_writer,
) {
    let Some(write) = write else { return };
    // SAFETY: the runtime passes this many packets, and what `create_queue` registered.
    let (given, watched) =
        unsafe { (std::slice::from_raw_parts(packets.cast::<Packet>(), count as usize), &*watched.cast::<Watched>()) };
    // The runtime can put off only one write of a call, for lack of room in the queue.
    let mut rewritten = Vec::with_capacity(2 * given.len());
    for packet in given {
        let Some(signal) = guarded(|| signal_for(packet, watched)) else {
            rewritten.push(*packet);
            continue;
        };
        rewritten.push(Packet { completion_signal: signal.raw(), ..*packet });
        rewritten.extend(Signal::of(packet.completion_signal).map(barrier));
    }
    // SAFETY: the writer copies them.
    unsafe { write(rewritten.as_ptr().cast(), rewritten.len() as u64) }
}

fn signal_for(packet: &Packet, watched: &Watched) -> Option<Signal> {
    let (recorder, completion) = (HSA_RECORDER.get()?, Signal::of(packet.completion_signal));
    if u32::from(packet.header & 0xff) != HSA_PACKET_TYPE_KERNEL_DISPATCH {
        recorder.pass(completion?);
        return None;
    }
    let shape = Shape {
        grid: [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z],
        workgroup: [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z].map(u32::from),
        group_bytes: packet.group_segment_size,
        private_bytes: packet.private_segment_size,
    };
    recorder.dispatch(watched.agent, watched.queue, packet.kernel_object, shape, completion)
}

/// Completes the signal once all before it in the queue has.
fn barrier(signal: Signal) -> Packet {
    let header = (HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER) as u16;
    // SAFETY: zeroes are a barrier's body with nothing else to wait for.
    Packet { header, completion_signal: signal.raw(), ..unsafe { std::mem::zeroed() } }
}

struct Relay {
    recorder: &'static Recorder,
    ours: Signal,
    theirs: Signal,
}

/// Has `submit` start the copy with a signal of ours, whose handler completes the program's.
fn submit_copy(
    ends: [Option<hsa_agent_t>; 2],
    bytes: u64,
    completion: hsa_signal_t,
    submit: impl FnOnce(hsa_signal_t) -> hsa_status_t,
) -> hsa_status_t {
    let relay = guarded(|| {
        let (recorder, theirs) = (HSA_RECORDER.get()?, Signal::of(completion)?);
        recorder.pass(theirs);
        let [source, destination] = ends.map(|agent| agent.map(|agent| agent.handle));
        let ours = recorder.records_copies().then(|| recorder.runtime.waking_signal())?;
        recorder.copy_begins(&Copy { source, destination, bytes, completion: theirs }, ours);
        Some(Relay { recorder, ours: ours?, theirs })
    });
    let Some(relay) = relay else { return submit(completion) };
    let (status, ours, functions) = (submit(relay.ours.raw()), relay.ours.raw(), original());
    if status != HSA_STATUS_SUCCESS {
        guarded(|| relay.recorder.copy_ends(relay.ours, false));
        // SAFETY: nothing else has the signal.
        unsafe { (functions.hsa_signal_destroy)(ours) };
        return status;
    }
    let relay = Box::into_raw(Box::new(relay)).cast();
    // SAFETY: the handler is called once, also for a signal that has fired already, and frees the relay.
    unsafe {
        if (functions.hsa_amd_signal_async_handler)(ours, HSA_SIGNAL_CONDITION_LT, 1, Some(on_copied), relay)
            != HSA_STATUS_SUCCESS
        {
            while (functions.hsa_signal_load_scacquire)(ours) >= 1 {
                std::thread::yield_now();
            }
            on_copied(0, relay);
        }
    }
    status
}

unsafe extern "C" fn on_copied(_: hsa_signal_value_t, relay: *mut c_void) -> bool {
    // SAFETY: `submit_copy` gave up the box. The program keeps its signal until that completes.
    unsafe {
        let Relay { recorder, ours, theirs } = *Box::from_raw(relay.cast::<Relay>());
        guarded(|| recorder.copy_ends(ours, true));
        (original().hsa_signal_subtract_screlease)(theirs.raw(), 1);
        (original().hsa_signal_destroy)(ours.raw());
    }
    false
}

unsafe extern "C" fn copy(
    to: *mut c_void,
    to_agent: hsa_agent_t,
    from: *const c_void,
    from_agent: hsa_agent_t,
    bytes: usize,
    count: u32,
    after: *const hsa_signal_t,
    completion: hsa_signal_t,
) -> hsa_status_t {
    // SAFETY: see the top of this file.
    let submit = |signal| unsafe {
        (original().hsa_amd_memory_async_copy)(to, to_agent, from, from_agent, bytes, count, after, signal)
    };
    submit_copy([Some(from_agent), Some(to_agent)], bytes as u64, completion, submit)
}

unsafe extern "C" fn copy_on_engine(
    to: *mut c_void,
    to_agent: hsa_agent_t,
    from: *const c_void,
    from_agent: hsa_agent_t,
    bytes: usize,
    count: u32,
    after: *const hsa_signal_t,
    completion: hsa_signal_t,
    engine: hsa_amd_sdma_engine_id_t,
    forced: bool,
) -> hsa_status_t {
    let next = original().hsa_amd_memory_async_copy_on_engine;
    // SAFETY: see the top of this file.
    let submit = |signal| unsafe { next(to, to_agent, from, from_agent, bytes, count, after, signal, engine, forced) };
    submit_copy([Some(from_agent), Some(to_agent)], bytes as u64, completion, submit)
}

unsafe extern "C" fn copy_rectangle(
    to: *const hsa_pitched_ptr_t,
    to_offset: *const hsa_dim3_t,
    from: *const hsa_pitched_ptr_t,
    from_offset: *const hsa_dim3_t,
    extent: *const hsa_dim3_t,
    agent: hsa_agent_t,
    direction: hsa_amd_copy_direction_t,
    count: u32,
    after: *const hsa_signal_t,
    completion: hsa_signal_t,
) -> hsa_status_t {
    let next = original().hsa_amd_memory_async_copy_rect;
    // SAFETY: see the top of this file.
    let (bytes, submit) = unsafe {
        let bytes = extent.as_ref().map_or(0, |own| (u64::from(own.x) * u64::from(own.y)).saturating_mul(own.z.into()));
        (bytes, |signal| next(to, to_offset, from, from_offset, extent, agent, direction, count, after, signal))
    };
    let ends = [hsaDeviceToHost, hsaHostToDevice]
        .map(|own| (direction == own || direction == hsaDeviceToDevice).then_some(agent));
    submit_copy(ends, bytes, completion, submit)
}

/// Answers for a signal that ours has displaced. `None` leaves it to the runtime.
///
/// # Safety
/// `times` must be null, or have room for a start and an end.
unsafe fn displaced_times(signal: hsa_signal_t, times: *mut Ticks) -> Option<hsa_status_t> {
    // SAFETY: as the caller says.
    *unsafe { times.as_mut() }? = guarded(|| HSA_RECORDER.get()?.times_for(Signal::of(signal)?))?;
    Some(HSA_STATUS_SUCCESS)
}

unsafe extern "C" fn dispatch_time(
    agent: hsa_agent_t,
    signal: hsa_signal_t,
    times: *mut hsa_amd_profiling_dispatch_time_t,
) -> hsa_status_t {
    // SAFETY: see the top of this file.
    unsafe {
        displaced_times(signal, times.cast())
            .unwrap_or_else(|| (original().hsa_amd_profiling_get_dispatch_time)(agent, signal, times))
    }
}

unsafe extern "C" fn copy_time(signal: hsa_signal_t, times: *mut hsa_amd_profiling_async_copy_time_t) -> hsa_status_t {
    // SAFETY: see the top of this file.
    unsafe {
        displaced_times(signal, times.cast())
            .unwrap_or_else(|| (original().hsa_amd_profiling_get_async_copy_time)(signal, times))
    }
}
