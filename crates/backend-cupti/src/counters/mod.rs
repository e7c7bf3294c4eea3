//! Hardware counters: of single launches through CUPTI's range profiler, and over time through its PM sampling.

mod catalogue;
mod failures;
mod gate;
mod in_process;
mod measuring;
mod sampling;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use catalogue::{NvidiaCatalogue, profiler_for, profiler_of};
pub use failures::suits_driver;
pub use in_process::{InProcess, Outcome};
pub use measuring::{Call, Kernel, Listener, Measured, Measuring, Watched};
pub use sampling::Sampling;

/// A panic elsewhere has been reported already, and is no reason for a second.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
