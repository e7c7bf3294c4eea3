//! Every call into ROCm's libraries.
#![allow(unsafe_code)]

mod current;
mod hip;
mod hsa;
mod library;
mod roctx;
mod sdk;
mod smi;
mod thread_trace;

use std::ffi::{CStr, c_char};

pub use current::{AGENT, Agent, Current, welcome};
use gpu_prof_system::guest::guarded;
pub use hip::Gpu;
pub use hsa::{KernelSymbol, Runtime, Signal, Ticks, Timed};
pub use library::reports_to_sdk;
pub use roctx::{tell_marker, watch_old_roctx};
pub use sdk::{Callbacks, Refusal, Sdk, Version};
pub use smi::Smi;
pub use thread_trace::Decoded;

/// # Safety
/// `address` must be 0, or that of a C string which outlives the result.
pub unsafe fn bytes_at<'a>(address: usize) -> &'a [u8] {
    // SAFETY: as the caller says.
    if address == 0 { b"" } else { unsafe { CStr::from_ptr(address as *const c_char) }.to_bytes() }
}

/// # Safety
/// As for [`bytes_at`].
unsafe fn text_at(address: usize) -> String {
    // SAFETY: as the caller says.
    String::from_utf8_lossy(unsafe { bytes_at(address) }).into_owned()
}
