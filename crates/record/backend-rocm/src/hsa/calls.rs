//! The HSA call that a thread is in, so that work can be joined to it.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use gpu_prof_core::{CallRole, Calls, Host, What};

/// These ring a queue's doorbell, and so launch its kernels. They also set any other signal.
const DOORBELLS: [&str; 2] = ["hsa_signal_store_relaxed", "hsa_signal_store_screlease"];
/// Above those that the SDK may have given to HIP's calls before HSA started.
const FIRST_ID_AFTER_SDK: u64 = 1 << 32;

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// What a call has turned out to be.
#[derive(Clone, Copy, Default)]
pub struct Current {
    pub correlation: Option<u64>,
    /// That of the work which it has submitted.
    pub role: Option<CallRole>,
    /// The host has been told that it began.
    pub has_stack: bool,
}

thread_local! {
    /// `None` outside a traced call.
    static CURRENT: Cell<Option<Current>> = const { Cell::new(None) };
}

pub fn traces_all(what: What) -> bool {
    what.hsa || what.calls == Calls::All
}

/// Whether a function's calls have to be seen.
pub fn is_wanted(name: &str, what: What) -> bool {
    traces_all(what)
        || what.calls == Calls::Working && (DOORBELLS.contains(&name) || CallRole::of_call(name) != CallRole::Other)
}

pub fn keep_clear_of_sdk() {
    NEXT_ID.fetch_max(FIRST_ID_AFTER_SDK, Ordering::Relaxed);
}

pub fn new_id() -> u64 {
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

pub fn inside<T>(call: impl FnOnce() -> T) -> (T, Current) {
    let outer = CURRENT.replace(Some(Current::default()));
    (call(), CURRENT.replace(outer).unwrap_or_default())
}

/// Once for the call that this thread is in. Most calls of a doorbell's function launch nothing, and never need one.
pub fn take_stack(host: &dyn Host) {
    if let Some(current) = CURRENT.get().filter(|current| !current.has_stack && host.takes_stacks()) {
        let correlation = current.correlation.unwrap_or_else(new_id);
        CURRENT.set(Some(Current { correlation: Some(correlation), has_stack: true, ..current }));
        host.call_begins(correlation);
    }
}

/// The correlation for work that this thread submits now. One doorbell may launch many kernels.
pub fn correlate(role: CallRole) -> u64 {
    let Some(current) = CURRENT.get() else { return new_id() };
    let correlation = current.correlation.unwrap_or_else(new_id);
    CURRENT.set(Some(Current { correlation: Some(correlation), role: current.role.or(Some(role)), ..current }));
    correlation
}
