//! CUPTI's counter APIs. Each function takes one struct, which begins with its own size.

/// Calls `function` with a struct that has these fields and zeroes, and gives the struct back. `through` names its last
/// field. To be used in an `unsafe` block that vouches for the pointers.
macro_rules! call {
    ($profiler:expr, $function:ident($params:ident through $last:ident) { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut params: $params = std::mem::zeroed();
        params.structSize = std::mem::offset_of!($params, $last) + size_of_val(&params.$last);
        $(params.$field = $value;)*
        $profiler.cupti.check(($profiler.functions.$function)(&mut params)).map(|()| params)
    }};
}

mod host;
mod ranges;
mod sampler;

use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;

use cupti_sys::*;
pub use host::{HostObject, Properties};
pub use ranges::RangeProfiler;
pub use sampler::Sampler;

use super::{Cupti, Status};

/// A CUPTI that can read counters.
#[derive(Clone)]
pub struct Profiler {
    pub cupti: Arc<Cupti>,
    pub(crate) functions: Arc<CounterFunctions>,
}

impl Profiler {
    /// `None` before CUDA 12.6.
    pub fn of(cupti: &Arc<Cupti>) -> Option<Profiler> {
        let functions = cupti.counter_functions.clone()?;
        cupti.load_counter_libraries();
        Some(Profiler { cupti: cupti.clone(), functions })
    }

    /// The driver must have been initialised. This comes before all else that needs a GPU.
    pub fn chip_of(&self, device: u32) -> Result<String, Status> {
        // SAFETY: neither takes a pointer, and the name that comes back is a constant string.
        unsafe {
            call!(self, cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params through pPriv) {})?;
            let named = call!(self, cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params through pChipName) {
                deviceIndex: device as usize,
            })?;
            Ok(text(named.pChipName))
        }
    }

    /// The device's own account of its counters, from which CUPTI can work with a chip that is newer than itself.
    /// With a context it is for measuring launches, and without one for sampling.
    pub fn availability(&self, device: u32, context: Option<usize>) -> Result<Vec<u8>, Status> {
        // SAFETY: the context is the driver's, and the image is null or as long as it is said to be.
        let ask = |image: *mut u8, size: usize| unsafe {
            match context {
                Some(context) => call!(self, cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params through pCounterAvailabilityImage) {
                    ctx: context as CUcontext, counterAvailabilityImageSize: size, pCounterAvailabilityImage: image,
                })
                .map(|own| own.counterAvailabilityImageSize),
                None => call!(self, cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params through pCounterAvailabilityImage) {
                    deviceIndex: device as usize, counterAvailabilityImageSize: size, pCounterAvailabilityImage: image,
                })
                .map(|own| own.counterAvailabilityImageSize),
            }
        };
        let mut image = vec![0; ask(std::ptr::null_mut(), 0)?];
        ask(image.as_mut_ptr(), image.len()).map(|_| image)
    }

    pub fn chips(&self) -> Result<Vec<String>, Status> {
        // SAFETY: it gives that many constant strings.
        unsafe {
            call!(self, cuptiProfilerHostGetSupportedChips(CUpti_Profiler_Host_GetSupportedChips_Params through ppChipNames) {})
                .map(|listed| texts(listed.ppChipNames, listed.numChips))
        }
    }

    /// The ids that activity records have for a context's device, and for the context.
    #[inline]
    pub fn ids_of(&self, context: usize) -> Option<[u32; 2]> {
        let mut device = 0;
        // SAFETY: the handle is the program's own, which CUPTI checks, and it writes one integer.
        let code = unsafe { (self.functions.cuptiGetDeviceId)(context as CUcontext, &mut device) };
        Some([(code == CUPTI_SUCCESS).then_some(device)?, self.cupti.context_id(context)?])
    }
}

/// # Safety
/// It is null, or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

/// # Safety
/// There are that many C strings.
unsafe fn texts(first: *const *const c_char, count: usize) -> Vec<String> {
    // SAFETY: the caller's promise.
    (0..count).map(|index| unsafe { text(*first.add(index)) }).collect()
}

/// Names as CUPTI takes them.
pub struct MetricNames(Vec<CString>);

impl MetricNames {
    pub fn new(names: &[String]) -> MetricNames {
        MetricNames(names.iter().map(|name| c_string(name)).collect())
    }

    fn pointers(&self) -> Vec<*const c_char> {
        self.0.iter().map(|name| name.as_ptr()).collect()
    }
}

/// One with a NUL in it names nothing, and neither does the empty one.
fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}
