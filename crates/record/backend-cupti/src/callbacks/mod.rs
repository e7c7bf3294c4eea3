//! Where CUPTI calls us. No panic gets out of here.
#![allow(unsafe_code)]

mod active;
mod calls;
mod client;
mod graphs;
mod memory;
mod printing;
mod stalls;

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use active::{set_active, with_tracing};
use calls::on_call;
use cupti_sys::*;
use gpu_prof_core::{MemoryCall, Problem};

use crate::collection::{Notice, Tracing};
use crate::counters::{self, Listener, Measuring};
use crate::ffi::memory::{BUFFER_BYTES, text};
use crate::ffi::subscriber::{SUBSCRIBER, set_flag};
use crate::ffi::{Cupti, Status};

/// Has CUPTI report to `tracing`, which lives on from here whatever the result.
pub fn connect(tracing: &Arc<Tracing>) -> Result<(), Problem> {
    tracing.prepare(subscribe(tracing, &tracing.profiler_calls()).and_then(|()| register(&tracing.cupti)))?;
    graphs::watch(tracing);
    memory::watch(tracing);
    tracing.stalls.iter().for_each(|stalls| stalls.watch());
    client::intercept(&tracing.cupti);
    printing::listen(&tracing.driver);
    Ok(())
}

/// Makes us CUPTI's one subscriber.
fn subscribe(tracing: &Arc<Tracing>, profiler_calls: &[u32]) -> Result<(), Status> {
    set_active(tracing);
    let (cupti, mut subscriber) = (&tracing.cupti, null_mut());
    // SAFETY: the callback has the declared type, and the agent is never unloaded.
    cupti.check(unsafe { (cupti.functions.cuptiSubscribe)(&mut subscriber, Some(on_callback), null_mut()) })?;
    SUBSCRIBER.store(subscriber.cast(), Ordering::Release);
    // SAFETY: the subscriber is the one just made.
    let enable = |domain, id| unsafe { (cupti.functions.cuptiEnableCallback)(1, subscriber, domain, id) };
    profiler_calls.iter().try_for_each(|&id| cupti.check(enable(CUPTI_CB_DOMAIN_DRIVER_API, id)))?;
    if tracing.counts() {
        counters::ffi::enable(cupti, subscriber, tracing.measuring().into_iter().flat_map(Measuring::calls))?;
    }
    // Tracing does without these: the first starts the canary, and early releases of CUDA 12 lack the other two.
    enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    enable(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    enable(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_ERROR);
    Ok(())
}

/// Has CUPTI use our buffers, our clock and the kernel's thread ids.
fn register(cupti: &Cupti) -> Result<(), Status> {
    let functions = &cupti.functions;
    // Should this fail, CUPTI merely zeroes each buffer again.
    set_flag(cupti, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, true);
    // It is the default from CUDA 13.0 on. There a flush can free a thread's buffer as that adds a record, which crashes it.
    set_flag(cupti, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, false);
    // SAFETY: the callbacks have the declared types, and are never unloaded.
    unsafe {
        cupti.check((functions.cuptiSetThreadIdType)(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM))?;
        cupti.check((functions.cuptiActivityRegisterTimestampCallback)(Some(timestamp)))?;
        cupti.check((functions.cuptiActivityRegisterCallbacks)(Some(buffer_requested), Some(buffer_completed)))
    }
}

extern "C" fn timestamp() -> u64 {
    gpu_prof_system::monotonic_now() as u64
}

unsafe extern "C" fn buffer_requested(buffer: *mut *mut u8, size: *mut usize, max_records: *mut usize) {
    let address = with_tracing(Tracing::buffer_requested).flatten();
    // SAFETY: CUPTI passes three places to write to. Given no buffer, it drops records and counts them.
    unsafe {
        (*buffer, *size, *max_records) = address.map_or((null_mut(), 0, 0), |at| (at as *mut u8, BUFFER_BYTES, 0))
    }
}

extern "C" fn buffer_completed(_: CUcontext, _stream: u32, buffer: *mut u8, _size: usize, used: usize) {
    if !buffer.is_null() {
        with_tracing(|tracing| tracing.buffer_completed(buffer as usize, used));
    }
}

unsafe extern "C" fn on_callback(
    _: *mut c_void,
    domain: CUpti_CallbackDomain,
    id: CUpti_CallbackId,
    data: *const c_void,
) {
    // SAFETY: these are the callback's own arguments.
    with_tracing(|tracing| unsafe {
        if let Some(own) = &tracing.stalls {
            stalls::on_callback(own, domain, id, data);
        }
        match domain {
            CUPTI_CB_DOMAIN_DRIVER_API | CUPTI_CB_DOMAIN_RUNTIME_API => on_call(tracing, domain, id, data),
            _ => {
                on_event(tracing, domain, id, data);
                if let Some(callback) = tracing.sharing.subscriber.callback_for(domain, id) {
                    callback.call(domain, id, data);
                }
            }
        }
    });
}

/// # Safety
/// The arguments are those of a callback that is under way.
unsafe fn on_event(tracing: &Tracing, domain: CUpti_CallbackDomain, id: CUpti_CallbackId, data: *const c_void) {
    match (domain, id) {
        (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) => tracing.notice(Notice::DriverReady),
        // SAFETY: the caller's promise.
        (CUPTI_CB_DOMAIN_RESOURCE, _) if graphs::is_watched(id) => unsafe { graphs::on_graph(tracing, id, data) },
        (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED) => crate::stacks::module_loaded(),
        // SAFETY: the caller's promise, and that is the type of the data in this domain.
        (CUPTI_CB_DOMAIN_RESOURCE, _) => unsafe {
            if id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING {
                let context = (*data.cast::<CUpti_ResourceData>()).context as u64;
                tracing.notice(Notice::Memory(MemoryCall::EndContext { context }));
            }
            counters::ffi::deliver(tracing, domain, id, data)
        },
        (CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR | CUPTI_CBID_STATE_ERROR) => {
            // SAFETY: in this domain, that is the type of the data, and its union has the one member.
            let notification = unsafe { (*data.cast::<CUpti_StateData>()).__bindgen_anon_1.notification };
            if let Err(status) = tracing.cupti.check(notification.result) {
                let message = String::from_utf8_lossy(&text(notification.message as usize)).into_owned();
                tracing.notice(Notice::Error { status, message, fatal: id == CUPTI_CBID_STATE_FATAL_ERROR });
            }
        }
        _ => {}
    }
}
