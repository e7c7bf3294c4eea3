//! Tells the agent while a thread is in a call of the driver's that may wait for the GPU. Between the windows of `--every`, that
//! is all there is to show a hang.

use std::cell::Cell;

use gpu_prof_core::{ApiLayer, CallRole, Host};

use crate::ffi::{Call, Cupti, subscriber};

thread_local! {
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

/// For each id of the driver's calls, whether it is one.
pub struct Waits(Vec<bool>);

impl Waits {
    pub fn new(cupti: &Cupti) -> Waits {
        let mut calls = Vec::new();
        for (id, _) in cupti.calls_of(ApiLayer::Driver).filter(|own| CallRole::of_call(&own.1) != CallRole::Other) {
            calls.resize(calls.len().max(id as usize + 1), false);
            calls[id as usize] = true;
        }
        Waits(calls)
    }

    pub fn watch(&self, cupti: &Cupti) {
        subscriber::watch(cupti, (0..).zip(&self.0).filter(|own| *own.1).map(|own| (ApiLayer::Driver, own.0)));
    }

    #[inline]
    pub fn notice(&self, (layer, id): Call, returning: bool, host: &dyn Host) {
        if layer == ApiLayer::Driver && self.0.get(id as usize) == Some(&true) {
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
