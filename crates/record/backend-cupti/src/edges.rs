//! Lets CUPTI be switched at the edges of windows while other threads are at work. Left to itself, it crashes the
//! program in two ways:
//!
//! - A call that is switched off while a thread is in it never ends for CUPTI. That thread's correlation id stands still
//!   from then on, and repeats end in a crash. So each such call gets a callback, which keeps its end in CUPTI's sight.
//! - A copy or memset that is being submitted as its kind is switched off crashes a later flush. So those callbacks hold
//!   new work back for the moment of a switch.
//!
//! Those callbacks stay. To take one away is to switch its call off, and a thread that enters the call just then passes CUPTI
//! without reaching us, so no gate can rule that out.
//!
//! Only `cuptiFinalize` would end CUPTI's cost between windows, and it is never called. With other threads at work, that
//! of CUDA 13.0 corrupts the heap, fails graphs that are in flight and waits for running kernels, even from an API call's
//! exit, as NVIDIA advises. Before CUDA 12.6 it crashes programs that use graphs.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gpu_prof_core::ApiLayer;

use crate::by_call::ByCall;
use crate::ffi::Call;
use crate::gate::Gate;

/// A call that lasts longer is waiting for the GPU, and a switch has not been seen to harm one of those.
const LONGEST_WAIT_FOR_CALLS: Duration = Duration::from_millis(100);
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// For the calls that began before they had callbacks, and so were not counted.
const TIME_FOR_UNSEEN_CALLS: Duration = Duration::from_millis(20);

thread_local! {
    /// With its correlation. The runtime's calls make the driver's, and only the outermost passes the gate.
    static OUTERMOST: Cell<Option<(Call, u32)>> = const { Cell::new(None) };
    /// CUPTI's own calls on the thread that switches it must not wait at the gate.
    static IS_SWITCHING: Cell<bool> = const { Cell::new(false) };
}

pub struct Edges {
    submitting: ByCall<()>,
    gate: Gate<()>,
    has_callbacks: AtomicBool,
}

impl Edges {
    /// `submitting` are the calls that give the GPU work.
    pub fn new(submitting: &[Call]) -> Self {
        Edges { submitting: submitting.iter().copied().collect(), gate: Gate::new(()), has_callbacks: false.into() }
    }

    #[inline]
    pub fn notice(&self, call: Call, correlation: u32, returning: bool) {
        if !self.has_callbacks.load(Relaxed) || !self.submitting.has(call) || IS_SWITCHING.get() {
            return;
        }
        // The end of a call can go unheard, so the next that cannot lie in it ends it too. Otherwise its thread would never be
        // held back again, and every switch would wait for it.
        let has_ended = |(outer, id): (Call, u32)| call == outer || call.0 == ApiLayer::Runtime || id != correlation;
        if OUTERMOST.get().is_some_and(has_ended) {
            OUTERMOST.set(None);
            drop(self.gate.passed());
        }
        if !returning && OUTERMOST.get().is_none() {
            OUTERMOST.set(Some((call, correlation)));
            self.gate.pass(self.gate.arrive(LONGEST_HOLD));
        }
    }

    /// Switching on does no harm, so callbacks, which cost time, are not enabled until something is first switched off.
    pub fn cross<T>(&self, on: bool, enable_callbacks: impl FnOnce(), switch: impl FnOnce() -> T) -> T {
        let is_first_closing = !on && !self.has_callbacks.swap(true, Relaxed);
        if is_first_closing {
            enable_callbacks();
        }
        self.gate.hold(LONGEST_WAIT_FOR_CALLS, || {
            if is_first_closing {
                std::thread::sleep(TIME_FOR_UNSEEN_CALLS);
            }
            IS_SWITCHING.set(true);
            let result = switch();
            IS_SWITCHING.set(false);
            result
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_whose_end_goes_unheard_is_over_when_its_thread_makes_the_next() {
        let (outer, inner) = ((ApiLayer::Runtime, 1), (ApiLayer::Driver, 1));
        let edges = Edges::new(&[outer, inner]);
        edges.cross(false, || (), || ());
        let passing = |call, correlation, returning| {
            edges.notice(call, correlation, returning);
            edges.gate.peek().passing
        };
        assert_eq!([passing(outer, 7, false), passing(inner, 7, false), passing(inner, 7, true)], [1, 1, 1]);
        assert_eq!([passing(outer, 7, false), passing(inner, 7, false), passing(outer, 7, true)], [1, 1, 0]);
        assert_eq!([passing(outer, 8, false), passing(inner, 9, false), passing(inner, 9, true)], [1, 1, 0]);
    }
}
