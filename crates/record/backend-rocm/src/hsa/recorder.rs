//! The HSA tool at work in the profiled process.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use gpu_prof_core::{
    ApiCall, ApiLayer, Batch, CallRole, Fact, GpuWork, Host, NameId, Queue, Span, Tracer, Urgency, What,
};
use gpu_prof_system::guest::guarded;
use gpu_prof_system::monotonic_now;

use super::calls;
use super::dispatches::{Pending, PendingDispatches};
use crate::collection::Records;
use crate::ffi::{self, Runtime, Signal, Ticks, Timed};
use crate::kernels::{self, Shape, Symbol, Symbols};
use crate::topology::Devices;
use crate::{NAME, WANTED_VARIABLE, WITH_SDK, lock, problems};

/// With this many, events do not wait for the next flush.
const MOST_HELD: usize = 16_384;

pub struct Recorder {
    pub runtime: &'static Runtime,
    host: Arc<dyn Host>,
    what: What,
    devices: Devices,
    /// By slot of the runtime's table.
    calls: Vec<(NameId, CallRole)>,
    is_on: AtomicBool,
    last_queue: AtomicU32,
    state: Mutex<State>,
}

struct State {
    symbols: Symbols,
    dispatches: PendingDispatches,
    batch: Batch,
    has_ended: bool,
}

/// An asynchronous copy that the program asks for. Each end is an agent, or `None` for the host.
pub struct Copy {
    pub source: Option<u64>,
    pub destination: Option<u64>,
    pub bytes: u64,
    pub completion: Signal,
}

impl Recorder {
    pub fn start(runtime: &'static Runtime, host: Arc<dyn Host>, what: What) -> &'static Recorder {
        let library = format!("HSA {}'s tools interface, with no HIP calls or counters", runtime.version());
        host.report(Fact::Tracer(Tracer {
            backend: NAME.to_owned(),
            library,
            path: runtime.path.clone(),
            driver: String::new(),
        }));
        if std::env::var_os(WANTED_VARIABLE).is_some_and(|way| way == WITH_SDK) {
            calls::keep_clear_of_sdk();
            host.report(Fact::Problem(problems::runtime_does_not_report()));
        }
        host.counting().inspect(|_| host.report(Fact::Problem(problems::counters_need_sdk())));
        let devices = Devices::of(runtime.gpus());
        devices.report(&*host);

        let named = |name: &str| match calls::is_wanted(name, what) {
            true => (host.intern(name.as_bytes()), CallRole::of_call(name)),
            false => (NameId::default(), CallRole::Other),
        };
        let (symbols, dispatches) = (Symbols::new(|name| host.intern(name)), PendingDispatches::new(runtime));
        HSA_RECORDER.set(Recorder {
            calls: runtime.call_names.iter().map(|name| named(name)).collect(),
            is_on: AtomicBool::new(false),
            last_queue: AtomicU32::new(0),
            state: Mutex::new(State { symbols, dispatches, batch: Batch::default(), has_ended: false }),
            runtime,
            host,
            what,
            devices,
        })
    }

    pub fn what(&self) -> What {
        self.what
    }

    /// Makes the program's call to the function in `slot`.
    pub fn call<T>(&self, slot: usize, call: impl FnOnce() -> T) -> T {
        if !self.is_on.load(Relaxed) {
            return call();
        }
        let (start, (name, role)) = (monotonic_now(), self.calls[slot]);
        let (result, current) = self.inside(role != CallRole::Other, false, call);
        let role = current.role.unwrap_or(role);
        if role == CallRole::Other && !calls::traces_all(self.what) {
            return result;
        }
        let correlation = current.correlation.unwrap_or_else(calls::new_id);
        let (span, thread) =
            (Span::new(start, monotonic_now()), rustix::thread::gettid().as_raw_nonzero().get() as u32);
        let call = ApiCall { span, thread, correlation, name, layer: ApiLayer::Driver, role, ..ApiCall::default() };
        guarded(|| {
            self.add(|state| state.batch.calls.push(call));
            Some(())
        });
        result
    }

    /// Makes the program's call that puts loaded code on the GPU.
    pub fn load_code<T>(&self, call: impl FnOnce() -> T) -> T {
        self.inside(self.is_on.load(Relaxed), true, call).0
    }

    /// The runtime's own exceptions have to pass through here, so only what is ours has a guard.
    fn inside<T>(&self, needs_stack: bool, loads_code: bool, call: impl FnOnce() -> T) -> (T, calls::Current) {
        let (result, current) = calls::inside(|| {
            guarded(|| needs_stack.then(|| calls::take_stack(&*self.host)));
            call()
        });
        guarded(|| current.has_stack.then(|| self.host.call_ends(loads_code)));
        (result, current)
    }

    /// A queue stands for a stream, and copies have the number 0. `None` for one that is not a GPU's.
    pub fn new_queue(&self, agent: u64) -> Option<Queue> {
        let device = self.devices.id(agent).filter(|_| self.what.gpu)?;
        Some(Queue { device, stream: self.last_queue.fetch_add(1, Relaxed) + 1, ..Queue::default() })
    }

    pub fn add_symbols(&self, symbols: Vec<ffi::KernelSymbol>) {
        for own in symbols {
            let chip = self.devices.get(own.agent).map_or("", |device| &device.architecture);
            let registers = own.descriptor.map(|descriptor| vector_registers(&descriptor, chip));
            let symbol = Symbol::new(&own.name, registers, Some(own.group_bytes), |name| self.host.intern(name));
            lock(&self.state).symbols.insert(own.object, symbol);
        }
    }

    /// The signal that the kernel is to complete in place of its own, if it is recorded.
    pub fn dispatch(
        &self,
        agent: u64,
        queue: Queue,
        object: u64,
        shape: Shape,
        completion: Option<Signal>,
    ) -> Option<Signal> {
        if !self.is_on.load(Relaxed) {
            completion.inspect(|&signal| self.pass(signal));
            return None;
        }
        calls::take_stack(&*self.host);
        self.add(|State { symbols, dispatches, batch, .. }| {
            let Some(signal) = dispatches.signal_for_kernel(queue.stream, batch) else {
                completion.inspect(|&signal| dispatches.reuse(signal));
                self.host.report(Fact::Dropped(1));
                return None;
            };
            let work = GpuWork { queue, correlation: calls::correlate(CallRole::Launch), ..GpuWork::default() };
            self.host.launching(work.correlation, &symbols.get(object).text);
            self.host.submitted(gpu_prof_core::Submitted::Kernel(&symbols.get(object).text), None);
            let work = shape.kernel(symbols.get(object), work);
            dispatches.add_kernel(Pending { work, timed: Timed::Kernel { agent, signal }, displaced: completion });
            Some(signal)
        })
    }

    /// Something that is not recorded completes this signal.
    pub fn pass(&self, signal: Signal) {
        lock(&self.state).dispatches.reuse(signal);
    }

    pub fn records_copies(&self) -> bool {
        self.what.gpu && self.is_on.load(Relaxed)
    }

    /// The copy completes `signal` in place of its own. `None` says that no signal could be had.
    pub fn copy_begins(&self, copy: &Copy, signal: Option<Signal>) {
        let Some(signal) = signal else { return self.host.report(Fact::Dropped(1)) };
        let [source, destination] = [copy.source, copy.destination].map(|agent| self.devices.id(agent?));
        let work = GpuWork { correlation: calls::correlate(CallRole::Copy), ..GpuWork::default() };
        let work = kernels::copy(work, source, destination, copy.bytes);
        lock(&self.state).dispatches.add_copy(Pending {
            work,
            timed: Timed::Copy(signal),
            displaced: Some(copy.completion),
        });
    }

    /// `None` if it is not recorded.
    pub fn copy_ends(&self, signal: Signal, has_run: bool) -> Option<()> {
        self.add(|State { dispatches, batch, .. }| {
            dispatches.finish_copy(signal).filter(|_| has_run).map(|copy| batch.copies.push(copy))
        })
    }

    pub fn times_for(&self, signal: Signal) -> Option<Ticks> {
        lock(&self.state).dispatches.times_for(signal)
    }

    fn add<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let result = change(&mut state);
        if state.batch.len() >= MOST_HELD && !state.has_ended {
            self.host.submit(&mut state.batch);
        }
        result
    }
}

/// From a kernel's descriptor, which counts them in groups whose size depends on the chip and the width of a wave.
fn vector_registers(descriptor: &[u8; 64], chip: &str) -> u32 {
    let (groups, has_narrow_waves) = (u32::from(descriptor[48] & 0x3f) + 1, descriptor[57] & 0x04 != 0);
    groups
        * if has_narrow_waves || ["gfx90a", "gfx94", "gfx95"].iter().any(|own| chip.starts_with(own)) { 8 } else { 4 }
}

impl Records for Recorder {
    fn switch(&self, on: bool) {
        self.is_on.store(on && !lock(&self.state).has_ended, Relaxed);
    }

    fn collect(&self, _: Urgency) -> usize {
        let State { dispatches, batch, has_ended: false, .. } = &mut *lock(&self.state) else { return 0 };
        dispatches.clock.follow(|| self.runtime.now());
        dispatches.finish_kernels(batch);
        self.host.submit(batch);
        self.host.report(Fact::InFlight(kernels::in_flight(dispatches.unfinished())));
        dispatches.unfinished().count()
    }

    fn end(&self) {
        lock(&self.state).has_ended = true;
    }
}

pub static HSA_RECORDER: ffi::Current<Recorder> = ffi::Current::none();
