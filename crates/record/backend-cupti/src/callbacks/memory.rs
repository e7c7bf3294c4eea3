//! The callbacks of the driver's calls that take or give back memory. They are on from the start, so that a window knows what is live.

use std::ffi::CString;
use std::sync::Arc;

use cupti_sys::*;
use gpu_prof_core::{ApiLayer, MemoryCall, MemoryFunction, MemoryRequest};
use gpu_prof_system::guest::lock;

use crate::collection::{Notice, Tracing};
use crate::decode::uuid_text;
use crate::ffi::{Nvml, subscriber};

pub(super) fn watch(tracing: &Arc<Tracing>) {
    if tracing.memory_calls.is_empty() {
        return;
    }
    subscriber::watch(&tracing.cupti, tracing.memory_calls.keys().map(|&id| (ApiLayer::Driver, id)));
    subscriber::watch_resource(&tracing.cupti, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    let own = tracing.clone();
    tracing.set_memory_meter(Box::new(move |device| {
        let uuid = (*lock(&own.uuids).get(&device)?)?;
        let uuid = CString::new(uuid_text(uuid)).ok()?;
        Nvml::get()?.usage(&uuid)
    }));
}

/// # Safety
/// `call` is that of a callback which is under way, and `function` is what that call is.
pub(super) unsafe fn on_memory(tracing: &Tracing, function: MemoryFunction, call: &CUpti_CallbackData) {
    if call.functionParams.is_null() {
        return;
    }
    let context = call.context as usize;
    // SAFETY: the caller's promise. Each parameter that is asked for fills a word, and the driver has used each address that is read.
    let decoded = unsafe {
        let status = (call.callbackSite == CUPTI_API_EXIT).then(|| call.functionReturnValue.cast::<CUresult>().read());
        let (argument, read) =
            (|at| call.functionParams.cast::<u64>().add(at).read(), |at| (at as *const u64).read_unaligned());
        function.decode(status, argument, read, || (tracing.cupti.device_id(context).unwrap_or(0), context as u64))
    };
    // The meter cannot ask for it: outside a callback, that call would be traced as the program's.
    if let Some(MemoryCall::Allocate { request: MemoryRequest { device, .. }, .. }) = decoded
        && !lock(&tracing.uuids).contains_key(&device)
    {
        let uuid = tracing.driver.uuid(device);
        lock(&tracing.uuids).insert(device, uuid);
    }
    decoded.into_iter().for_each(|own| tracing.notice(Notice::Memory(own)));
}
