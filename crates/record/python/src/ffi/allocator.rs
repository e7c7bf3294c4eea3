//! Hears PyTorch's caching allocator. It reports each block to `libc10.so`, whether or not a profiler runs.

use std::ffi::CStr;
use std::sync::OnceLock;

use gpu_prof_interpose::{Redirect, redirect_in};

use super::symbols::Library;

const USAGE: &CStr = c"_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
const FAILURE: &CStr = c"_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

/// `c10::Device`
#[derive(Clone, Copy)]
#[repr(C)]
struct Device {
    kind: i8,
    index: i8,
}

type OnUsage = extern "C-unwind" fn(usize, i64, usize, usize, Device);
type OnFailure = extern "C-unwind" fn(i64, usize, usize, Device);
type Listener = fn(AllocatorEvent, u32);

#[derive(Clone, Copy)]
pub enum AllocatorEvent {
    Allocate { address: u64, bytes: u64 },
    Free { address: u64 },
    Fail { bytes: u64 },
}

static ORIGINALS: OnceLock<(OnUsage, OnFailure, Listener)> = OnceLock::new();

/// `address` lies in the allocator's library. `listener` is also given PyTorch's number for the device, and must not panic.
/// Returns whether this PyTorch reports so.
pub fn hear_allocator(address: usize, listener: Listener) -> bool {
    let hear = || {
        let c10 = Library::loaded(c"libc10.so")?;
        let redirects = [(USAGE, on_usage as OnUsage as usize), (FAILURE, on_failure as OnFailure as usize)];
        // SAFETY: a mangled name holds the parameters, and ours have the same. Python never unloads PyTorch, nor anyone the agent.
        unsafe {
            let originals = (c10.function(USAGE)?, c10.function(FAILURE)?, listener);
            ORIGINALS.get_or_init(|| originals);
            let [usage, _] =
                redirects.map(|(symbol, to)| redirect_in(address, &[Redirect { symbol, only_from: None, to }]));
            Some(usage > 0)
        }
    };
    hear().unwrap_or(false)
}

extern "C-unwind" fn on_usage(address: usize, change: i64, allocated: usize, reserved: usize, device: Device) {
    let Some((original, _, listener)) = ORIGINALS.get() else { return };
    let event = match u64::try_from(change) {
        Ok(bytes) => AllocatorEvent::Allocate { address: address as u64, bytes },
        Err(_) => AllocatorEvent::Free { address: address as u64 },
    };
    listener(event, device.index as u32);
    original(address, change, allocated, reserved, device);
}

extern "C-unwind" fn on_failure(bytes: i64, allocated: usize, reserved: usize, device: Device) {
    let Some((_, original, listener)) = ORIGINALS.get() else { return };
    listener(AllocatorEvent::Fail { bytes: bytes as u64 }, device.index as u32);
    original(bytes, allocated, reserved, device);
}
