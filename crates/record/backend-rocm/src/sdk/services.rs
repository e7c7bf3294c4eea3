//! What the SDK is asked to report. That can be said only once, and a forked child inherits it.

use gpu_prof_core::{CallRole, Calls, What};
use rocprofiler_sys::{buffer, callback, kind, operation};
use rustc_hash::FxHashSet;

use super::memory::Operations;
use crate::ffi::{Refusal, Sdk};
use crate::thread_trace::Saver;

pub struct Services {
    /// Runs while a window is open.
    pub context: u64,
    /// Runs all the time.
    pub standing: u64,
    pub buffer: u64,
    /// The calls that come as records: kind, operation and name.
    pub calls: Vec<(u32, u32, String)>,
    /// HIP's operations that make work. Only they have a result.
    pub making_work: FxHashSet<u32>,
    /// HIP's operations that get a stack.
    pub with_stack: FxHashSet<u32>,
    /// The operations `hipProfilerStart` and `hipProfilerStop`.
    pub profiler_api: [Option<u32>; 2],
    pub of_memory: Operations,
    /// Why there will be no counters, if they were asked for.
    pub counting: Result<(), Refusal>,
    pub thread_trace: Result<Option<Saver>, Refusal>,
}

impl Services {
    pub fn set_up(sdk: &Sdk, what: What, counts: bool, takes_stacks: bool) -> Result<Services, Refusal> {
        let hip = sdk.operations(kind::HIP)?;
        let profiler_api = ["hipProfilerStart", "hipProfilerStop"]
            .map(|wanted| hip.iter().find(|(_, name)| name == wanted).map(|&(operation, _)| operation));
        let of_memory = if what.memory { Operations::among(&hip) } else { Operations::default() };
        let always = profiler_api.into_iter().flatten().chain(of_memory.all());
        let standing = set_up_standing(sdk, &Vec::from_iter(always))?;

        let context = sdk.create_context()?;
        let buffer = sdk.create_buffer(context)?;
        let mut calls = Vec::new();
        let mut record = |kind, operations: Vec<(u32, String)>| {
            let ids = Vec::from_iter(operations.iter().map(|&(operation, _)| operation));
            calls.extend(operations.into_iter().map(|(operation, name)| (kind, operation, name)));
            if ids.is_empty() { Ok(()) } else { sdk.record(context, kind, &ids, buffer) }
        };
        let (mut making_work, mut with_stack) = (FxHashSet::default(), FxHashSet::default());
        if what.calls != Calls::None {
            let with_role = |is_wanted: &dyn Fn(CallRole) -> bool| {
                Vec::from_iter(hip.iter().filter(|(_, name)| is_wanted(CallRole::of_call(name))).cloned())
            };
            for (operation, name) in &hip {
                let role = CallRole::of_call(name);
                let makes_work =
                    matches!(role, CallRole::Launch | CallRole::GraphLaunch | CallRole::Copy | CallRole::Memset);
                let may_take_long =
                    matches!(role, CallRole::Allocate | CallRole::Wait) || name.starts_with("hipModuleLoad");
                making_work.extend(makes_work.then_some(operation));
                with_stack.extend((takes_stacks && (makes_work || may_take_long)).then_some(operation));
            }
            sdk.listen(context, kind::HIP, &Vec::from_iter(making_work.union(&with_stack).copied()))?;
            record(kind::HIP, with_role(&|role| what.calls == Calls::All || role != CallRole::Other))?;
        }
        for kind in kind::HSA.into_iter().filter(|_| what.hsa) {
            record(kind, sdk.operations(kind)?)?;
        }
        if what.gpu || counts {
            sdk.record(context, buffer::KERNEL, &[], buffer)?;
            sdk.listen(context, callback::KERNEL, &[operation::ENQUEUE])?;
            sdk.ask_for_origins(context)?;
        }
        if what.gpu {
            sdk.record(context, buffer::COPY, &[], buffer)?;
        }
        let counting = if counts { sdk.count(context, buffer) } else { Ok(()) };
        let thread_trace = Saver::set_up(sdk, context);
        Ok(Services {
            context,
            standing,
            buffer,
            calls,
            making_work,
            with_stack,
            profiler_api,
            of_memory,
            counting,
            thread_trace,
        })
    }
}

/// What must be heard of between windows too.
fn set_up_standing(sdk: &Sdk, of_hip: &[u32]) -> Result<u64, Refusal> {
    let context = sdk.create_context()?;
    sdk.watch_for_hsa()?;
    sdk.listen(context, callback::CODE_OBJECT, &[operation::LOAD_CODE, operation::KERNEL_SYMBOL])?;
    for kind in [callback::MARKER, callback::MARKER_CONTROL, callback::MARKER_NAME] {
        sdk.listen(context, kind, &[])?;
    }
    if !of_hip.is_empty() {
        sdk.listen(context, kind::HIP, of_hip)?;
    }
    if sdk.version.has_streams() {
        sdk.listen(context, callback::HIP_STREAM, &[])?;
    }
    sdk.switch(context, true).map(|()| context)
}
