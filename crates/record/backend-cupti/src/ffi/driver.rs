//! The CUDA driver: its version, its devices and the state of a thread.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use cupti_sys::*;
use gpu_prof_core::{Problem, ProblemKind};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use super::memory;
use crate::layout::Release;

pub struct Driver(pub(crate) DriverFunctions);

impl Driver {
    pub fn load() -> Result<Driver, Problem> {
        let missing = |why: String| {
            let remedy = "Install NVIDIA's driver; in a container, pass the GPU in, as with `docker run --gpus all`";
            Problem::new(ProblemKind::GpuUnavailable, format!("No NVIDIA driver: {why}"), remedy)
        };
        // SAFETY: loading the driver does not initialise it.
        let library = unsafe { Library::open(Some("libcuda.so.1"), RTLD_LAZY | RTLD_LOCAL) }
            .map_err(|error| missing(gpu_prof_interpose::search::loader_message(&error)))?;
        // SAFETY: the library is never unloaded.
        let functions = unsafe { DriverFunctions::from(&library) };
        std::mem::forget(library);
        functions.map(Driver).map_err(|MissingSymbol(symbol)| missing(format!("libcuda.so.1 lacks {symbol}")))
    }

    /// The newest CUDA that it supports. This works before `cuInit`, and during it.
    pub fn version(&self) -> Release {
        let mut version = 0;
        // SAFETY: it writes one integer.
        unsafe { (self.0.cuDriverGetVersion)(&mut version) };
        Release { major: version as u32 / 1000, minor: version as u32 % 1000 / 10 }
    }

    /// Not to be asked during `cuInit`.
    pub fn has_started(&self) -> bool {
        let mut count = 0;
        // SAFETY: it writes one integer.
        unsafe { (self.0.cuDeviceGetCount)(&mut count) == 0 }
    }

    /// The calling thread's context, or 0.
    pub fn current_context(&self) -> usize {
        let mut context = null_mut();
        // SAFETY: it writes one handle.
        unsafe { (self.0.cuCtxGetCurrent)(&mut context) };
        context as usize
    }

    pub fn uuid(&self, ordinal: u32) -> Option<[u8; 16]> {
        let mut uuid = CUuuid { bytes: [0; 16] };
        // SAFETY: it writes those bytes. A device's handle is its ordinal.
        let code = unsafe { self.0.cuDeviceGetUuid_v2?(&mut uuid, ordinal as CUdevice) };
        (code == 0).then(|| uuid.bytes.map(|byte| byte as u8))
    }

    /// It is made if the device has none yet, and is kept.
    pub fn primary_context(&self, ordinal: u32) -> Result<usize, Problem> {
        let (mut device, mut context) = (0, null_mut());
        // SAFETY: each call writes one handle.
        unsafe {
            self.check("cuDeviceGet", (self.0.cuDeviceGet)(&mut device, ordinal as i32))?;
            self.check("cuDevicePrimaryCtxRetain", (self.0.cuDevicePrimaryCtxRetain)(&mut context, device))?;
        }
        Ok(context as usize)
    }

    /// For a process that has no other use for the device. The context is current meanwhile, and is given back.
    pub fn with_primary_context<T>(&self, ordinal: u32, work: impl FnOnce(usize) -> T) -> Result<T, Problem> {
        let context = self.primary_context(ordinal)?;
        // SAFETY: the context has just been retained. A device's handle is its ordinal.
        unsafe {
            (self.0.cuCtxSetCurrent)(context as CUcontext);
            let done = work(context);
            (self.0.cuCtxSetCurrent)(null_mut());
            self.0.cuDevicePrimaryCtxRelease_v2.map(|release| release(ordinal as CUdevice));
            Ok(done)
        }
    }

    /// Whether what is launched on the stream goes into a graph, or would spoil the capture of one.
    pub fn is_capturing(&self, stream: usize) -> bool {
        let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the handle is the program's own, which the driver checks, and it writes one integer.
        let code = self.0.cuStreamIsCapturing.map(|ask| unsafe { ask(stream as CUstream, &mut status) });
        code.is_some_and(|code| code != 0) || status != CU_STREAM_CAPTURE_STATUS_NONE
    }

    pub fn device_names(&self) -> Result<Vec<String>, Problem> {
        let mut count = 0;
        // SAFETY: each call writes only what it is pointed at, and the name's length is given.
        unsafe {
            self.check("cuInit", (self.0.cuInit)(0))?;
            self.check("cuDeviceGetCount", (self.0.cuDeviceGetCount)(&mut count))?;
            let name = |ordinal| {
                let (mut device, mut name) = (0, [0; 256]);
                self.check("cuDeviceGet", (self.0.cuDeviceGet)(&mut device, ordinal))?;
                self.check("cuDeviceGetName", (self.0.cuDeviceGetName)(name.as_mut_ptr(), 255, device))?;
                Ok(CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned())
            };
            (0..count).map(name).collect()
        }
    }

    pub(crate) fn check(&self, call: &str, code: CUresult) -> Result<(), Problem> {
        if code == 0 {
            return Ok(());
        }
        let mut name = null();
        // SAFETY: it writes one pointer.
        unsafe { (self.0.cuGetErrorName)(code, &mut name) };
        Err(Problem::new(
            ProblemKind::GpuUnavailable,
            format!("{call} failed with {} ({code})", String::from_utf8_lossy(&memory::text(name as usize))),
            "Check that `nvidia-smi` lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it",
        ))
    }
}
