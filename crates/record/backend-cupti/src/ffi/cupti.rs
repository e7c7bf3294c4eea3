//! A loaded CUPTI.

use std::ffi::CStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cupti_sys::*;
use gpu_prof_core::ApiLayer;
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use super::memory;
use crate::layout::Version;

/// Well above any callback id so far.
const CALL_IDS: std::ops::Range<u32> = 1..2048;

pub fn domain_of(layer: ApiLayer) -> CUpti_CallbackDomain {
    if layer == ApiLayer::Runtime { CUPTI_CB_DOMAIN_RUNTIME_API } else { CUPTI_CB_DOMAIN_DRIVER_API }
}

pub struct Cupti {
    pub(crate) functions: CuptiFunctions,
    pub(crate) client_functions: ClientFunctions,
    pub(crate) counter_functions: Option<Arc<CounterFunctions>>,
    pub(crate) pc_sampling_functions: Option<Arc<PcSamplingFunctions>>,
    pub version: Version,
    pub path: PathBuf,
    /// From 13.2 on, it has a second set of activity calls, for several subscribers.
    pub(crate) has_calls_by_subscriber: bool,
    /// gpu-prof's agent has put its own functions in this library's place.
    pub is_intercepted: bool,
    /// CUDA had started before it was loaded.
    pub is_late: bool,
}

/// A result other than success.
#[derive(Clone, Debug)]
pub struct Status {
    pub code: CUptiResult,
    name: String,
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({})", self.name, self.code)
    }
}

/// It gives the version and the functions of 12.0, and only its soname tells it apart.
fn is_of_11_8(function: usize) -> bool {
    gpu_prof_interpose::is_in_library(function, c"libcupti.so.11.8")
}

impl Cupti {
    /// The error completes "PATH ...".
    pub fn load(path: &Path, has_driver: bool) -> Result<Cupti, String> {
        // SAFETY: the file is a CUPTI by its name or by the user's word, and those are made to be loaded at any time.
        let library = unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL) }
            .map_err(|error| format!("cannot be loaded: {}", gpu_prof_interpose::search::loader_message(&error)))?;
        // Even one that we turn down stays loaded: its constructors may have left hooks in the driver.
        let library = std::mem::ManuallyDrop::new(library);
        // With no driver, 13.2 crashes when it is asked for its version, so it is known by a function that it added.
        // SAFETY: the symbol is only looked for.
        if !has_driver && unsafe { library.get::<*const ()>("cuptiActivityGetStructSize") }.is_ok() {
            return Err("is of CUDA 13.2 or later, and those do not start without a driver".to_owned());
        }
        // SAFETY: the library is never unloaded.
        let functions = unsafe { CuptiFunctions::from(&library) }
            .map_err(|MissingSymbol(symbol)| format!("lacks the function {symbol}"))?;
        let mut version = 0;
        // SAFETY: it writes one integer.
        let code = unsafe { (functions.cuptiGetVersion)(&mut version) };
        if code != CUPTI_SUCCESS {
            return Err(format!("fails to start (status {code}), as a CUPTI newer than the driver may"));
        }
        if Version(version) == Version::FIRST_OF_12 && is_of_11_8(functions.cuptiGetVersion as usize) {
            return Err("is CUPTI 11.8, and gpu-prof knows those of CUDA 12 and 13".to_owned());
        }
        let [file, of_subscribe] = [functions.cuptiGetVersion as usize, functions.cuptiSubscribe as usize]
            .map(gpu_prof_interpose::file_holding);
        let (is_intercepted, path) = (file != of_subscribe, file.unwrap_or_else(|| path.to_owned()));
        // SAFETY: the library is never unloaded.
        let client_functions = unsafe { ClientFunctions::from(&library) }
            .map_err(|MissingSymbol(symbol)| format!("lacks the function {symbol}"))?;
        // SAFETY: the symbol is only looked for.
        let has_calls_by_subscriber = unsafe { library.get::<*const ()>("cuptiActivityEnable_v2") }.is_ok();
        // SAFETY: the library is never unloaded.
        let counter_functions = unsafe { CounterFunctions::from(&library) }.ok().map(Arc::new);
        // SAFETY: the library is never unloaded.
        let pc_sampling_functions = unsafe { PcSamplingFunctions::from(&library) }.ok().map(Arc::new);
        let version = Version(version);
        Ok(Cupti {
            functions,
            client_functions,
            counter_functions,
            pc_sampling_functions,
            version,
            path,
            has_calls_by_subscriber,
            is_intercepted,
            is_late: false,
        })
    }

    /// CUPTI asks the loader for these by their bare names, which finds nothing in a Python package.
    pub(crate) fn load_counter_libraries(&self) {
        for name in ["libnvperf_host.so", "libnvperf_target.so"] {
            // SAFETY: they are the libraries that CUPTI itself would load, and they are never unloaded.
            let _ = unsafe { Library::open(Some(self.path.with_file_name(name)), RTLD_LAZY | RTLD_LOCAL) }
                .map(std::mem::forget);
        }
    }

    pub fn check(&self, code: CUptiResult) -> Result<(), Status> {
        if code == CUPTI_SUCCESS {
            return Ok(());
        }
        let mut name = null();
        // SAFETY: it writes one pointer.
        unsafe { (self.functions.cuptiGetResultString)(code, &mut name) };
        Err(Status { code, name: String::from_utf8_lossy(&memory::text(name as usize)).into_owned() })
    }

    pub fn set_kind(&self, kind: CUpti_ActivityKind, on: bool) -> Result<(), Status> {
        let set = if on { self.functions.cuptiActivityEnable } else { self.functions.cuptiActivityDisable };
        // SAFETY: it takes no pointer.
        self.check(unsafe { set(kind) })
    }

    /// CUPTI makes their records by itself only as the driver starts.
    pub fn describe_devices(&self) {
        // SAFETY: it takes no pointer.
        self.client_functions.cuptiActivityEnableAndDump.map(|dump| unsafe { dump(CUPTI_ACTIVITY_KIND_DEVICE) });
    }

    /// One that is late takes the choice, and then records none of those calls.
    pub fn can_choose_calls(&self) -> bool {
        let CuptiFunctions { cuptiActivityEnableRuntimeApi: runtime, cuptiActivityEnableDriverApi: driver, .. } =
            self.functions;
        runtime.is_some() && driver.is_some() && !self.is_late
    }

    /// CUPTI refuses some calls that it has a name for, and the rest are traced all the same.
    pub fn set_call(&self, layer: ApiLayer, id: u32, on: bool) {
        let set = match layer {
            ApiLayer::Runtime => self.functions.cuptiActivityEnableRuntimeApi,
            ApiLayer::Driver => self.functions.cuptiActivityEnableDriverApi,
        };
        // SAFETY: it takes no pointer.
        set.map(|set| unsafe { set(id, on.into()) });
    }

    pub fn call_name(&self, layer: ApiLayer, id: u32) -> Option<String> {
        let mut name = null();
        // SAFETY: it writes one pointer, which on success is to a constant string.
        unsafe {
            let found = (self.functions.cuptiGetCallbackName)(domain_of(layer), id, &mut name) == CUPTI_SUCCESS
                && !name.is_null();
            found.then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }

    /// Each with its id.
    pub fn calls_of(&self, layer: ApiLayer) -> impl Iterator<Item = (u32, String)> {
        CALL_IDS.filter_map(move |id| Some((id, self.call_name(layer, id)?)))
    }

    /// Records grow from release to release, so the library is asked: it steps over a made-up record of that kind.
    pub fn record_size(&self, kind: CUpti_ActivityKind) -> Option<usize> {
        let mut buffer = [u64::from(kind); 256];
        let (start, mut record) = (buffer.as_mut_ptr().cast::<u8>(), null_mut());
        for _ in 0..2 {
            // SAFETY: the buffer is aligned and this long, and only the kinds in it are read.
            if unsafe { (self.functions.cuptiActivityGetNextRecord)(start, size_of_val(&buffer), &mut record) } != 0 {
                return None;
            }
        }
        (record as usize).checked_sub(start as usize).filter(|&size| size > 0)
    }

    /// Returns the buffers in which everything has finished, or, if `forced`, all of them as they are.
    pub fn flush(&self, forced: bool) -> Result<(), Status> {
        // SAFETY: it takes no pointer.
        self.check(unsafe {
            (self.functions.cuptiActivityFlushAll)(if forced { CUPTI_ACTIVITY_FLAG_FLUSH_FORCED } else { 0 })
        })
    }

    /// Since it was last asked.
    pub fn dropped_records(&self) -> Result<u64, Status> {
        let mut dropped = 0;
        // SAFETY: it writes one integer. No context means the global queue.
        self.check(unsafe { (self.functions.cuptiActivityGetNumDroppedRecords)(null_mut(), 0, &mut dropped) })?;
        Ok(dropped as u64)
    }

    pub fn context_id(&self, context: usize) -> Option<u32> {
        let mut id = 0;
        // SAFETY: the handle is the program's own, which CUPTI checks, and it writes one integer.
        (unsafe { (self.functions.cuptiGetContextId)(context as CUcontext, &mut id) } == CUPTI_SUCCESS).then_some(id)
    }

    pub fn device_id(&self, context: usize) -> Option<u32> {
        let mut id = 0;
        // SAFETY: the handle is the program's own, which CUPTI checks, and it writes one integer.
        (unsafe { (self.functions.cuptiGetDeviceId)(context as CUcontext, &mut id) } == CUPTI_SUCCESS).then_some(id)
    }

    pub fn stream_id(&self, context: usize, stream: usize) -> Option<u32> {
        let mut id = 0;
        // SAFETY: the handles are the program's own, which CUPTI checks, and it writes one integer.
        let code = unsafe { (self.functions.cuptiGetStreamIdEx)(context as CUcontext, stream as CUstream, 0, &mut id) };
        (code == CUPTI_SUCCESS).then_some(id)
    }
}

pub type Call = (ApiLayer, u32);
