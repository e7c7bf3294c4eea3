//! Tracing and counters through rocprofiler-sdk.

mod catalogue;
pub mod decode;
mod measuring;
mod memory;
mod recorder;
mod services;

pub use catalogue::AmdCatalogue;
pub use recorder::{Recorder, SDK_RECORDER, origin, set_stream};
