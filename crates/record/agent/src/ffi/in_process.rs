//! What `gpu_prof.profile()` calls, in a program that has loaded the agent itself.

use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_backend_cupti::CuptiBackend;
use gpu_prof_core::Host;
use gpu_prof_system::guest::guarded;
use gpu_prof_system::monotonic_now;

use super::{current, injection};
use crate::requests::Request;

/// CUDA may have started already.
#[unsafe(no_mangle)]
extern "C" fn gpu_prof_attach() {
    guarded(|| injection::attach(&CuptiBackend { may_be_late: true, ..CuptiBackend::from_environment() }));
}

/// As `cudaProfilerStart` and `cudaProfilerStop` do, but with no need for a context.
#[unsafe(no_mangle)]
extern "C" fn gpu_prof_switch_window(open: bool) {
    guarded(|| current::session().map(|session| session.profiler_api(open, monotonic_now())));
}

/// Returns once all that has finished is written, with how much of the GPU's work has not.
#[unsafe(no_mangle)]
extern "C" fn gpu_prof_flush() -> u32 {
    let flush = || {
        let session = current::session()?;
        session.requests.ask(Request::Flush);
        Some(session.in_flight.load(Relaxed))
    };
    guarded(flush).unwrap_or_default()
}
