//! Keeps other threads' calls out for a while: CUPTI would take their kernels for a measured one, or trip over them as
//! it is switched.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gpu_prof_system::guest::lock;

/// A thread can sit in a launch for as long as the device's queue is full. The measurement is then given up.
const LONGEST_WAIT_FOR_OTHERS: Duration = Duration::from_secs(2);

/// It also guards `Shared`, so that a launch takes one lock on its way in, and one on its way out.
pub struct Gate<Shared> {
    state: Mutex<State<Shared>>,
    changed: Condvar,
}

pub struct State<Shared> {
    pub shared: Shared,
    /// Calls that are under way, and are not measured.
    pub passing: usize,
    is_shut: bool,
}

pub type Entered<'a, Shared> = MutexGuard<'a, State<Shared>>;

impl<Shared> Gate<Shared> {
    pub fn new(shared: Shared) -> Self {
        Gate { state: Mutex::new(State { shared, passing: 0, is_shut: false }), changed: Condvar::new() }
    }

    pub fn peek(&self) -> Entered<'_, Shared> {
        lock(&self.state)
    }

    pub fn is_shut(&self) -> bool {
        self.peek().is_shut
    }

    /// Waits for it to open, but no longer than `limit`. To be followed by [`Self::pass`] or [`Self::shut`].
    #[inline]
    pub fn arrive(&self, limit: Duration) -> Entered<'_, Shared> {
        let state = self.peek();
        if state.is_shut { self.wait(state, limit, |state| state.is_shut) } else { state }
    }

    #[inline]
    pub fn pass(&self, mut state: Entered<'_, Shared>) {
        state.passing += 1;
    }

    #[inline]
    pub fn passed(&self) -> Entered<'_, Shared> {
        let mut state = self.peek();
        state.passing = state.passing.saturating_sub(1);
        if state.is_shut {
            self.changed.notify_all();
        }
        state
    }

    /// Returns whether the caller is now alone. If not, it is counted as passing.
    pub fn shut(&self, mut state: Entered<'_, Shared>) -> bool {
        if std::mem::replace(&mut state.is_shut, true) {
            self.pass(state);
            return false;
        }
        let state = self.wait(state, LONGEST_WAIT_FOR_OTHERS, |state| state.passing > 0);
        let is_alone = state.passing == 0;
        drop(state);
        if !is_alone {
            self.open_and_pass();
        }
        is_alone
    }

    /// Runs `action` once the calls under way have ended, or after `limit` with them. For one caller at a time.
    pub fn hold<T>(&self, limit: Duration, action: impl FnOnce() -> T) -> T {
        let mut state = self.peek();
        state.is_shut = true;
        drop(self.wait(state, limit, |state| state.passing > 0));
        let result = action();
        drop(self.open());
        result
    }

    pub fn open(&self) -> Entered<'_, Shared> {
        let mut state = self.peek();
        state.is_shut = false;
        self.changed.notify_all();
        state
    }

    pub fn open_and_pass(&self) {
        self.pass(self.open());
    }

    fn wait<'a>(
        &self,
        state: Entered<'a, Shared>,
        limit: Duration,
        blocked: impl FnMut(&mut State<Shared>) -> bool,
    ) -> Entered<'a, Shared> {
        self.changed.wait_timeout_while(state, limit, blocked).unwrap_or_else(PoisonError::into_inner).0
    }
}
