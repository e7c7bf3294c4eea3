//! Holds launches back while sampling is disabled. Left to itself, CUPTI deadlocks against a thread that launches just then.

use std::cell::Cell;
use std::time::{Duration, Instant};

use gpu_prof_core::{ApiLayer, CallRole};

use crate::by_call::ByCall;
use crate::ffi::{Call, Cupti};
use crate::gate::Gate;

const LONGEST_WAIT_FOR_CALLS: Duration = Duration::from_millis(500);
const LONGEST_WAIT_FOR_GPU: Duration = Duration::from_millis(1000);
const LONGEST_HOLD: Duration = Duration::from_secs(5);

thread_local! {
    /// It has passed the gate.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static IS_HOLDING: Cell<bool> = const { Cell::new(false) };
}

pub struct Quiet {
    /// The driver's calls that give the GPU work.
    submitting: ByCall<()>,
    gate: Gate<()>,
}

impl Quiet {
    pub fn new(cupti: &Cupti) -> Quiet {
        use CallRole::{Copy, GraphLaunch, Launch, Memset};
        let calls = cupti.calls_of(ApiLayer::Driver);
        let submitting = calls.filter(|own| matches!(CallRole::of_call(&own.1), Launch | GraphLaunch | Copy | Memset));
        Quiet { submitting: submitting.map(|own| (ApiLayer::Driver, own.0)).collect(), gate: Gate::new(()) }
    }

    /// Those that [`Self::notice`] must hear of.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.submitting.calls()
    }

    #[inline]
    pub fn notice(&self, id: u32, returning: bool) {
        if !self.submitting.has((ApiLayer::Driver, id)) || IS_HOLDING.get() {
            return;
        }
        // The end of a call can go unheard, so the next call ends it too.
        if IS_INSIDE.replace(!returning) {
            drop(self.gate.passed());
        }
        if !returning {
            self.gate.pass(self.gate.arrive(LONGEST_HOLD));
        }
    }

    /// Gives `action` whether no such call is under way and the GPU `is_idle`, after waiting for that for a while. For one
    /// caller at a time.
    pub fn hold<T>(&self, is_idle: &dyn Fn() -> bool, action: impl FnOnce(bool) -> T) -> T {
        self.gate.hold(LONGEST_WAIT_FOR_CALLS, || {
            IS_HOLDING.set(true);
            let (began, is_alone) = (Instant::now(), self.gate.peek().passing == 0);
            let mut is_quiet = is_alone && is_idle();
            while is_alone && !is_quiet && began.elapsed() < LONGEST_WAIT_FOR_GPU {
                std::thread::sleep(Duration::from_millis(5));
                is_quiet = is_idle();
            }
            let done = action(is_quiet);
            IS_HOLDING.set(false);
            done
        })
    }
}
