//! Keeps refreshes to a small share of one core.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The pause after a refresh is so many times its CPU time.
const PAUSE_FACTOR: u32 = 20;

/// Runs `refresh`, and also returns how long to wait before the next one.
pub fn paced<T>(least: Duration, refresh: impl FnOnce() -> T) -> (T, Duration) {
    // Of the whole process, since a scan has threads of its own.
    let used = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let before = used();
    let made = refresh();
    (made, least.max(used().saturating_sub(before) * PAUSE_FACTOR))
}
