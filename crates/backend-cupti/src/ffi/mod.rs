//! Every call into NVIDIA's libraries, and every call out of them, behind safe functions.
#![allow(unsafe_code)]

pub mod callbacks;
mod cupti;
mod driver;
mod launches;
pub mod memory;
mod profiler;

pub use cupti::{Cupti, Status};
pub use driver::{Driver, Gpu};
pub use launches::Subscription;
pub use profiler::{HostObject, MetricNames, Profiler, Properties, RangeProfiler, Sampler};

/// libloading's own message says only "dlopen failed".
fn loader_message(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
