//! The SDK at work in the profiled process.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use gpu_prof_core::{Batch, CallRole, Counting, Fact, Host, Problem, Tracer, Unfinished, Urgency, What, WorkKind};
use gpu_prof_system::monotonic_now;
use rocprofiler_sys::{CodeObjectData, DispatchInfo, SymbolData};
use rustc_hash::FxHashMap;

use super::decode::{Decoded, Decoder, Origin};
use super::measuring::Measuring;
use super::memory::Memory;
use super::services::Services;
use crate::clock::Clock;
use crate::collection::Records;
use crate::ffi::{self, Refusal, Sdk};
use crate::kernels::{self, Symbol, Symbols};
use crate::thread_trace::Saver;
use crate::topology::Devices;
use crate::{NAME, lock, problems};

thread_local! {
    static ORIGIN: Cell<Origin> = const { Cell::new(Origin { call: 0, stream: 0 }) };
    /// Since this thread's call began. HIP loads a program's kernels in the first call that needs them.
    static HAS_LOADED_CODE: Cell<bool> = const { Cell::new(false) };
}

/// The external correlation id for work that this thread submits now.
pub fn origin() -> u64 {
    ORIGIN.get().packed()
}

pub fn set_stream(stream: u32) {
    ORIGIN.set(Origin { stream, ..ORIGIN.get() });
}

pub struct Recorder {
    sdk: &'static Sdk,
    services: &'static Services,
    host: Arc<dyn Host>,
    traces_gpu: bool,
    memory: Memory,
    state: Mutex<State>,
    /// Whether the SDK may still be called, and whether the context runs. Held while it is called.
    calling: Mutex<Option<bool>>,
    has_hsa: AtomicBool,
}

struct State {
    decoder: Decoder,
    measuring: Option<Measuring>,
    /// By dispatch, so oldest first.
    unfinished: BTreeMap<u64, Unfinished>,
    /// By HIP's handle.
    streams: FxHashMap<usize, u32>,
    dropped: u64,
    has_ended: bool,
}

impl Recorder {
    pub fn start(sdk: &'static Sdk, host: Arc<dyn Host>, what: What) -> Result<&'static Recorder, Problem> {
        static SERVICES: OnceLock<Result<Services, Refusal>> = OnceLock::new();
        let counting = match host.counting() {
            Some(Counting::Launches(counting)) => Some(counting.clone()),
            Some(Counting::Samples(_)) => {
                host.report(Fact::Problem(problems::no_sampling()));
                None
            }
            // That run is for the NVIDIA GPUs of the same machine.
            Some(Counting::Stalls(_)) | None => None,
        };
        let services = SERVICES.get_or_init(|| Services::set_up(sdk, what, counting.is_some(), host.takes_stacks()));
        let services = services.as_ref().map_err(|refusal| problems::cannot_trace(&refusal.0))?;
        if let Err(refusal) = &services.thread_trace {
            host.report(Fact::Problem(problems::no_thread_trace(&refusal.0)));
        }
        let measuring = counting.map(|counting| {
            services.counting.as_ref().map_err(|refusal| problems::counters_failed(&refusal.0, ""))?;
            Measuring::new(sdk, counting)
        });
        let measuring = measuring.and_then(|own| own.map_err(|problem| host.report(Fact::Problem(problem))).ok());

        let named = |(kind, operation, name): &(u32, u32, String)| {
            ((*kind, *operation), (host.intern(name.as_bytes()), CallRole::of_call(name)))
        };
        let mut decoder = Decoder {
            version: sdk.version,
            clock: Clock::default(),
            devices: Devices::of(sdk.gpus().map_err(|refusal| problems::cannot_trace(&refusal.0))?),
            symbols: Symbols::new(|name| host.intern(name)),
            calls: services.calls.iter().map(named).collect(),
            results: FxHashMap::default(),
        };
        decoder.clock.follow(|| sdk.now());
        let (unfinished, streams) = Default::default();
        let state = Mutex::new(State { decoder, measuring, unfinished, streams, dropped: 0, has_ended: false });
        // A parent may have left it running.
        let _ = sdk.switch(services.context, false);
        let (calling, has_hsa) = (Mutex::new(Some(false)), AtomicBool::new(false));
        let memory = Memory { operations: &services.of_memory, host: host.clone() };
        Ok(SDK_RECORDER.set(Recorder { sdk, services, host, traces_gpu: what.gpu, memory, state, calling, has_hsa }))
    }

    /// The runtime has handed its functions to the SDK, so the GPU's work will come.
    pub fn hsa_started(&self) {
        if !self.has_hsa.swap(true, Relaxed) {
            let (library, path) = (self.sdk.version.to_string(), self.sdk.path.display().to_string());
            self.host.report(Fact::Tracer(Tracer { backend: NAME.to_owned(), library, path, driver: String::new() }));
            lock(&self.state).decoder.devices.report(&*self.host);
            self.host.stop_first_at_exit();
        }
    }

    /// The SDK is shutting down, and has stopped the context itself.
    pub fn finalize(&self) {
        lock(&self.calling).iter_mut().for_each(|runs| *runs = false);
        self.finish();
    }

    pub fn has_hsa(&self) -> bool {
        self.has_hsa.load(Relaxed)
    }

    pub fn add_symbol(&self, name: &[u8], data: &SymbolData) {
        let registers = data.vector_registers.checked_add(data.accumulation_registers).filter(|&count| count > 0);
        let symbol = Symbol::new(name, registers, Some(data.group_bytes), |name| self.host.intern(name));
        lock(&self.state).decoder.symbols.insert(data.kernel, symbol);
    }

    pub fn add_stream(&self, handle: usize, id: u32) {
        lock(&self.state).streams.insert(handle, id);
    }

    /// For a callback that is there for memory's sake. The window's context may tell of the same call.
    pub fn memory(&self, context: u64, operation: u32) -> Option<&Memory> {
        Some(&self.memory).filter(|own| context == self.services.standing && own.hears(operation))
    }

    pub fn hip_call_begins(&self, operation: u32, call: u64) {
        if Some(operation) == self.services.profiler_api[1] {
            self.host.profiler_api(false, monotonic_now());
        } else if ORIGIN.get().call == 0 {
            ORIGIN.set(Origin { call, ..ORIGIN.get() });
            if self.services.with_stack.contains(&operation) {
                HAS_LOADED_CODE.set(false);
                self.host.call_begins(call);
            }
        }
    }

    pub fn hip_call_ends(&self, operation: u32, call: u64, result: Option<u32>) {
        if ORIGIN.get().call == call {
            ORIGIN.set(Origin { call: 0, ..ORIGIN.get() });
            if self.services.with_stack.contains(&operation) {
                self.host.call_ends(HAS_LOADED_CODE.get());
            }
        }
        match self.services.profiler_api.iter().position(|&own| own == Some(operation)) {
            Some(0) => self.host.profiler_api(true, monotonic_now()),
            None if self.services.making_work.contains(&operation) => {
                lock(&self.state).decoder.results.extend(result.map(|result| (call, result)))
            }
            _ => {}
        }
    }

    pub fn enqueued(&self, correlation: u64, external: u64, info: &DispatchInfo) {
        let State { decoder, unfinished, .. } = &mut *lock(&self.state);
        let (work, symbol) = (decoder.placed(correlation, external, Some(info)), decoder.symbols.get(info.kernel));
        self.host.launching(work.correlation, &symbol.text);
        self.host.submitted(gpu_prof_core::Submitted::Kernel(&symbol.text), None);
        unfinished
            .insert(info.dispatch, Unfinished::new(WorkKind::Kernel, symbol.name, Some(work.queue), work.correlation));
    }

    /// The counters that the SDK is to read for a dispatch.
    pub fn configuration_for(&self, info: &DispatchInfo) -> Option<u64> {
        let State { decoder, measuring, .. } = &mut *lock(&self.state);
        measuring.as_mut()?.choose(info, decoder, &*self.host)
    }

    fn saver(&self) -> Option<&Saver> {
        self.services.thread_trace.as_ref().ok()?.as_ref()
    }

    pub fn traces_threads(&self, dispatch: u64, kernel: u64) -> bool {
        self.saver().is_some_and(|saver| saver.wants(dispatch, &lock(&self.state).decoder.symbols.get(kernel).text))
    }

    pub fn add_thread_trace(&self, agent: u64, engine: i64, dispatch: u64, bytes: &[u8]) -> Option<()> {
        self.saver()?
            .save_trace(agent, engine, dispatch, bytes)
            .map_err(|problem| self.host.report(Fact::Problem(problem)))
            .ok()
    }

    pub fn add_code_object(&self, data: &CodeObjectData, uri: &[u8], in_memory: Option<&[u8]>) -> Option<()> {
        HAS_LOADED_CODE.set(true);
        let (saver, chip) = (self.saver()?, lock(&self.state).decoder.devices.get(data.agent)?.architecture.clone());
        saver.save_code(&chip, data, uri, in_memory).map_err(|problem| self.host.report(Fact::Problem(problem))).ok()
    }

    /// `dropped` is the SDK's count since it began.
    pub fn take<'a>(&self, records: impl Iterator<Item = (u32, u32, &'a [u8])>, dropped: u64) {
        let (mut state, mut batch, host) = (lock(&self.state), Batch::default(), &*self.host);
        let State { decoder, measuring, unfinished, has_ended: false, .. } = &mut *state else { return };
        for record in records.filter_map(|(category, kind, bytes)| decoder.decode(category, kind, bytes)) {
            match (record, &mut *measuring) {
                // A forked child finds its parent's calls in the buffer.
                (Decoded::Call(call), _) if call.span.is_possible() && call.span.end < host.started() => {}
                (Decoded::Call(call), _) => batch.calls.push(call),
                (Decoded::Copy(copy), _) => batch.copies.push(copy),
                (Decoded::Kernel { dispatch, kernel }, measuring) => {
                    unfinished.remove(&dispatch);
                    let is_measured = measuring.as_mut().is_some_and(|own| own.ran(dispatch, kernel.work));
                    batch.kernels.extend((self.traces_gpu && !is_measured).then_some(kernel));
                }
                (Decoded::Counted { dispatch, values }, Some(measuring)) => measuring.expect(dispatch, values),
                (Decoded::Value(value), Some(measuring)) => measuring.add(&value),
                (Decoded::Counted { .. } | Decoded::Value(_), None) => {}
            }
        }
        measuring.iter_mut().for_each(|measuring| measuring.submit_whole(host));
        let newly_dropped = dropped.saturating_sub(std::mem::replace(&mut state.dropped, dropped));
        drop(state);
        host.report(Fact::Dropped(newly_dropped));
        host.submit(&mut batch);
    }

    fn report(&self, outcome: Result<(), Refusal>) {
        if let Err(refusal) = outcome {
            self.host.report(Fact::Problem(problems::reported(&refusal.0)));
        }
    }
}

impl Records for Recorder {
    fn switch(&self, on: bool) {
        if let Some(runs) = lock(&self.calling).as_mut().filter(|runs| **runs != on) {
            *runs = on;
            self.report(self.sdk.switch(self.services.context, on));
        }
    }

    fn collect(&self, urgency: Urgency) -> usize {
        let calling = lock(&self.calling);
        // A child that is forked during a flush finds the buffer locked for good, and until HSA starts it may need it.
        if calling.is_none() || urgency == Urgency::Routine && !self.has_hsa() {
            return 0;
        }
        lock(&self.state).decoder.clock.follow(|| self.sdk.now());
        self.report(self.sdk.flush(self.services.buffer));
        let state = lock(&self.state);
        let in_flight = kernels::in_flight(state.unfinished.values().copied());
        let left = state.unfinished.len() + state.measuring.as_ref().map_or(0, Measuring::waiting);
        drop(state);
        self.host.report(Fact::InFlight(in_flight));
        left
    }

    fn end(&self) {
        *lock(&self.calling) = None;
        let mut state = lock(&self.state);
        state.has_ended = true;
        state.measuring.iter_mut().for_each(|measuring| measuring.give_up(&*self.host));
    }

    fn stream_id(&self, handle: usize) -> Option<u32> {
        lock(&self.state).streams.get(&handle).copied()
    }
}

pub static SDK_RECORDER: ffi::Current<Recorder> = ffi::Current::none();
