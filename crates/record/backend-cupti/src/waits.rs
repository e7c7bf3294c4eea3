//! Tells the agent while a thread is in a call of the driver's that may wait for the GPU. Between the windows of `--every`, that
//! is all there is to show a hang.

use std::cell::Cell;

use gpu_prof_core::{ApiLayer, CallRole, Host};

use crate::by_call::ByCall;
use crate::ffi::{Call, Cupti, subscriber};

thread_local! {
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

pub struct Waits(ByCall<()>);

impl Waits {
    pub fn new(cupti: &Cupti) -> Waits {
        let calls = cupti.calls_of(ApiLayer::Driver).filter(|own| CallRole::of_call(&own.1) != CallRole::Other);
        Waits(calls.map(|own| (ApiLayer::Driver, own.0)).collect())
    }

    pub fn watch(&self, cupti: &Cupti) {
        subscriber::watch(cupti, self.0.calls());
    }

    #[inline]
    pub fn notice(&self, call: Call, returning: bool, host: &dyn Host) {
        if self.0.has(call) {
            // Any later call of the thread ends one whose end went unheard.
            if IS_IN_CALL.replace(!returning) {
                host.may_wait(false);
            }
            if !returning {
                host.may_wait(true);
            }
        }
    }
}
