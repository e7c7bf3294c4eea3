//! Hardware counters: of single launches through CUPTI's range profiler, and over time through its PM sampling.

mod catalogue;
mod failures;
#[allow(unsafe_code)]
pub mod ffi;
mod graphs;
mod in_process;
mod measuring;
mod sampling;

pub use catalogue::{NvidiaCatalogue, profiler_for, profiler_of};
pub use failures::{explain, failed, suits_driver};
pub use in_process::{InProcess, Outcome};
pub use measuring::{Listener, Measured, Measuring};
pub use sampling::Sampling;
