//! The few calls of NVIDIA's management library that tell who holds a device's memory.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

type Handle = *mut c_void;

const MOST_PROCESSES: usize = 256;

/// `nvmlMemory_v2_t`
#[derive(Default)]
#[repr(C)]
struct Memory {
    version: c_uint,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

/// `nvmlProcessInfo_t`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Process {
    pid: c_uint,
    used: u64,
    instances: [c_uint; 2],
}

pub struct Nvml {
    by_uuid: unsafe extern "C" fn(*const c_char, *mut Handle) -> c_int,
    memory: unsafe extern "C" fn(Handle, *mut Memory) -> c_int,
    processes: unsafe extern "C" fn(Handle, *mut c_uint, *mut Process) -> c_int,
}

impl Nvml {
    /// It comes with the driver, though a container may lack it.
    pub fn load() -> Option<Nvml> {
        // SAFETY: these are their signatures in nvml.h, and the library is never unloaded. It counts its initialisations, so
        // the program's own are not disturbed.
        unsafe {
            let library = Library::open(Some("libnvidia-ml.so.1"), RTLD_LAZY | RTLD_LOCAL).ok()?;
            let library = std::mem::ManuallyDrop::new(library);
            let own = Nvml {
                by_uuid: *library.get("nvmlDeviceGetHandleByUUID").ok()?,
                memory: *library.get("nvmlDeviceGetMemoryInfo_v2").ok()?,
                processes: *library.get("nvmlDeviceGetComputeRunningProcesses_v3").ok()?,
            };
            (library.get::<unsafe extern "C" fn() -> c_int>("nvmlInit_v2").ok()?() == 0).then_some(own)
        }
    }

    /// As a [`gpu_prof_core::MemoryMeter`].
    pub fn usage(&self, uuid: &CStr) -> Option<(u64, Vec<(u32, u64)>)> {
        let mut memory = Memory { version: size_of::<Memory>() as c_uint | 2 << 24, ..Memory::default() };
        let (mut device, mut processes, mut count) =
            (std::ptr::null_mut(), [Process::default(); MOST_PROCESSES], MOST_PROCESSES as c_uint);
        // SAFETY: each call writes only what it is pointed at, and is told how much room there is.
        let has_all = unsafe {
            (self.by_uuid)(uuid.as_ptr(), &mut device) == 0
                && (self.memory)(device, &mut memory) == 0
                && (self.processes)(device, &mut count, processes.as_mut_ptr()) == 0
        };
        has_all.then(|| (memory.used, processes.iter().take(count as usize).map(|own| (own.pid, own.used)).collect()))
    }
}
