//! The callbacks at the entry and the exit of the runtime's and the driver's calls.

use std::cell::Cell;
use std::ffi::{CStr, c_void};

use cupti_sys::*;
use gpu_prof_core::ApiLayer;

use super::{graphs, memory};
use crate::collection::{Notice, Tracing};
use crate::counters;
use crate::faults::Scope;
use crate::launches::DriverCall;

/// # Safety
/// The arguments are those of a callback in one of the two APIs' domains.
#[inline]
pub(super) unsafe fn on_call(
    tracing: &Tracing,
    domain: CUpti_CallbackDomain,
    id: CUpti_CallbackId,
    data: *const c_void,
) {
    // SAFETY: in these domains, that is the type of the data.
    let call = unsafe { &*data.cast::<CUpti_CallbackData>() };
    let layer = if domain == CUPTI_CB_DOMAIN_DRIVER_API { ApiLayer::Driver } else { ApiLayer::Runtime };
    let returning = call.callbackSite == CUPTI_API_EXIT;
    tracing.notice(Notice::Call { call: (layer, id), correlation: call.correlationId, returning });
    // SAFETY: the caller's promise.
    unsafe {
        match tracing.launches.call((layer, id)) {
            Some(wait @ (DriverCall::StreamWait | DriverCall::ContextWait { .. })) => on_wait(tracing, wait, call),
            Some(DriverCall::BeginCapture) if returning && has_succeeded(call) => tracing.notice(Notice::CaptureBegins),
            Some(DriverCall::EndCapture) if returning => tracing.notice(Notice::CaptureEnds),
            Some(DriverCall::Update) if returning && has_succeeded(call) => graphs::on_update(tracing, call),
            Some(DriverCall::Copy(kind)) if !returning => tracing.notice(Notice::CopyBegins(kind)),
            Some(DriverCall::BeginCapture | DriverCall::EndCapture | DriverCall::Update | DriverCall::Copy(_)) => {}
            Some(launch) => on_launch(tracing, launch, call),
            None if layer == ApiLayer::Driver
                && let Some(&function) = tracing.memory_calls.get(&id) =>
            {
                memory::on_memory(tracing, function, call)
            }
            None => {}
        }
        counters::ffi::deliver(tracing, domain, id, data);
        if let Some(callback) = tracing.sharing.subscriber.callback_for_call(domain, id, call.correlationId, returning)
        {
            callback.call(domain, id, data);
        }
    }
}

/// # Safety
/// `call` is that of a driver's call which is returning.
unsafe fn has_succeeded(call: &CUpti_CallbackData) -> bool {
    // SAFETY: the caller's promise.
    unsafe { call.functionReturnValue.cast::<CUresult>().as_ref() }.is_none_or(|&result| result == 0)
}

/// # Safety
/// `call` is that of a callback which is under way, and `wait` is what that call is.
unsafe fn on_wait(tracing: &Tracing, wait: DriverCall, call: &CUpti_CallbackData) {
    if call.callbackSite != CUPTI_API_EXIT {
        return tracing.faults.wait_begins();
    }
    // SAFETY: a wait that names a stream or a context has that handle as its only parameter.
    let handle = || unsafe { call.functionParams.cast::<usize>().as_ref() }.copied();
    let (cupti, current) = (&tracing.cupti, call.context as usize);
    let scope = || match wait {
        DriverCall::StreamWait => {
            Some(Scope::Stream { context: cupti.context_id(current)?, stream: cupti.stream_id(current, handle()?)? })
        }
        DriverCall::ContextWait { has_context: true } if handle()? != 0 => {
            cupti.context_id(handle()?).map(Scope::Context)
        }
        _ => cupti.context_id(current).map(Scope::Context),
    };
    // SAFETY: it is returning.
    if let Some(scope) = unsafe { has_succeeded(call) }.then(scope).flatten() {
        tracing.faults.wait_succeeded(scope, call.correlationId);
    }
}

/// # Safety
/// `call` is that of a callback which is under way, and `launch` is what that call is.
#[inline]
unsafe fn on_launch(tracing: &Tracing, launch: DriverCall, call: &CUpti_CallbackData) {
    thread_local! {
        /// Callbacks may be enabled in the middle of a call.
        static HAS_ENTERED: Cell<bool> = const { Cell::new(false) };
    }
    // SAFETY: the caller's promise. A kernel's launch has its name, and a config has that many attributes.
    unsafe {
        if call.callbackSite == CUPTI_API_EXIT {
            let has_work = has_succeeded(call);
            if HAS_ENTERED.take() {
                tracing.faults.launch_ends(call.correlationId, has_work);
            }
            return tracing.notice(Notice::LaunchEnds { has_work });
        }
        if !HAS_ENTERED.replace(true) {
            tracing.faults.launch_begins();
        }
        let name = match launch {
            DriverCall::Graph => return tracing.notice(Notice::GraphLaunchBegins { correlation: call.correlationId }),
            _ if call.symbolName.is_null() => return,
            _ => CStr::from_ptr(call.symbolName).to_bytes(),
        };
        let params = call.functionParams.cast::<cuLaunchKernelEx_params>();
        if launch == (DriverCall::Kernel { has_config: true })
            && let Some(config) =
                params.as_ref().and_then(|params| params.config.as_ref()).filter(|own| !own.attrs.is_null())
        {
            // An attribute begins with its id, and has its value from the ninth byte.
            let attributes = (0..config.numAttrs as usize).map(|at| config.attrs.add(at).cast::<[u32; 3]>().read());
            let mut set = attributes.filter(|&[_, _, value]| value != 0).map(|[id, ..]| id);
            if set.any(|id| id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
                tracing.launches.note_overlapping(name);
            }
        }
        tracing.notice(Notice::LaunchBegins { correlation: call.correlationId, name });
    }
}
