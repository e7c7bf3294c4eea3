//! For code that runs inside the profiled program, which it must neither crash nor hold up.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A panic elsewhere has been reported already, and is no reason for a second.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Wraps whatever the program or its runtime calls. The agent's panic hook has said what happened.
#[inline]
pub fn guarded<T>(action: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(action)).ok().flatten()
}

/// At the end, work in flight is waited for while some of it keeps finishing, but only so long.
pub struct Patience<Left> {
    began: Instant,
    left: Left,
    changed: Instant,
}

impl<Left: Default + PartialEq> Patience<Left> {
    const WITH_NO_PROGRESS: Duration = Duration::from_millis(250);
    const IN_ALL: Duration = Duration::from_secs(2);

    pub fn from_now() -> Self {
        Patience { began: Instant::now(), left: Left::default(), changed: Instant::now() }
    }

    /// `left` is what is still in flight, and its default is nothing.
    pub fn is_over(&mut self, left: Left) -> bool {
        if left != self.left {
            (self.left, self.changed) = (left, Instant::now());
        }
        self.left == Left::default()
            || self.changed.elapsed() > Self::WITH_NO_PROGRESS
            || self.began.elapsed() > Self::IN_ALL
    }
}
