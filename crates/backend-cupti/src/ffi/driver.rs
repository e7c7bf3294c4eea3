//! The CUDA driver: its version and devices, and enough to run the demo.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cupti_sys::*;
use gpu_prof_core::{Problem, ProblemKind};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use super::memory;
use crate::layout::Release;

pub struct Driver(DriverFunctions);

impl Driver {
    pub fn load() -> Result<Driver, Problem> {
        let missing = |why: String| {
            let remedy = "Install NVIDIA's driver; in a container, pass the GPU in, as with `docker run --gpus all`";
            Problem::new(ProblemKind::GpuUnavailable, format!("No NVIDIA driver: {why}"), remedy)
        };
        // SAFETY: loading the driver does not initialise it.
        let library = unsafe { Library::open(Some("libcuda.so.1"), RTLD_LAZY | RTLD_LOCAL) }
            .map_err(|error| missing(super::loader_message(&error)))?;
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

    /// The calling thread's context, or 0.
    pub fn current_context(&self) -> usize {
        let mut context = null_mut();
        // SAFETY: it writes one handle.
        unsafe { (self.0.cuCtxGetCurrent)(&mut context) };
        context as usize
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

    /// Loads `ptx` on the first GPU, with an array of `length` floats for its kernels to work on.
    pub fn open(self, ptx: &CStr, length: usize) -> Result<Gpu, Problem> {
        let (mut device, mut context, mut module, mut array) = (0, null_mut(), null_mut(), 0);
        // SAFETY: each call writes only the handle that it is pointed at, and `ptx` ends in a NUL.
        unsafe {
            self.check("cuInit", (self.0.cuInit)(0))?;
            self.check("cuDeviceGet", (self.0.cuDeviceGet)(&mut device, 0))?;
            self.check("cuDevicePrimaryCtxRetain", (self.0.cuDevicePrimaryCtxRetain)(&mut context, device))?;
            self.check("cuCtxSetCurrent", (self.0.cuCtxSetCurrent)(context))?;
            self.check("cuModuleLoadData", (self.0.cuModuleLoadData)(&mut module, ptx.as_ptr().cast()))?;
            self.check("cuMemAlloc", (self.0.cuMemAlloc_v2)(&mut array, length * size_of::<f32>()))?;
        }
        Ok(Gpu { driver: self, module, array, length })
    }

    fn check(&self, call: &str, code: CUresult) -> Result<(), Problem> {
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

/// One array on a GPU, and kernels that take it as their only parameter.
pub struct Gpu {
    driver: Driver,
    module: CUmodule,
    array: CUdeviceptr,
    length: usize,
}

impl Gpu {
    pub fn clear(&self) -> Result<(), Problem> {
        // SAFETY: that is the array's size.
        self.driver.check("cuMemsetD8", unsafe {
            (self.driver.0.cuMemsetD8_v2)(self.array, 0, self.length * size_of::<f32>())
        })
    }

    pub fn upload(&self, values: &[f32]) -> Result<(), Problem> {
        assert!(values.len() <= self.length);
        // SAFETY: both sides hold that many bytes.
        let code = unsafe { (self.driver.0.cuMemcpyHtoD_v2)(self.array, values.as_ptr().cast(), size_of_val(values)) };
        self.driver.check("cuMemcpyHtoD", code)
    }

    pub fn download(&self, values: &mut [f32]) -> Result<(), Problem> {
        assert!(values.len() <= self.length);
        // SAFETY: both sides hold that many bytes.
        let code =
            unsafe { (self.driver.0.cuMemcpyDtoH_v2)(values.as_mut_ptr().cast(), self.array, size_of_val(values)) };
        self.driver.check("cuMemcpyDtoH", code)
    }

    /// With one thread for each element.
    pub fn launch(&self, kernel: &CStr) -> Result<(), Problem> {
        const BLOCK: u32 = 256;
        let (Driver(functions), mut function, mut array) = (&self.driver, null_mut(), self.array);
        let mut parameters = [(&raw mut array).cast::<c_void>()];
        let blocks = self.length as u32 / BLOCK;
        // SAFETY: the kernel takes one pointer, which the driver copies before it returns.
        unsafe {
            self.driver.check(
                "cuModuleGetFunction",
                (functions.cuModuleGetFunction)(&mut function, self.module, kernel.as_ptr()),
            )?;
            let code = (functions.cuLaunchKernel)(
                function,
                blocks,
                1,
                1,
                BLOCK,
                1,
                1,
                0,
                null_mut(),
                parameters.as_mut_ptr(),
                null_mut(),
            );
            self.driver.check("cuLaunchKernel", code)
        }
    }

    pub fn wait(&self) -> Result<(), Problem> {
        // SAFETY: null is the default stream.
        self.driver.check("cuStreamSynchronize", unsafe { (self.driver.0.cuStreamSynchronize)(null_mut()) })
    }
}
