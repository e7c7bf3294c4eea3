//! Switches the callbacks of CUPTI's one subscriber.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use cupti_sys::*;

use super::cupti::{Call, Cupti, domain_of};

pub static SUBSCRIBER: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// After [`subscribe`]. CUPTI refuses some calls that it has a name for.
pub fn watch(cupti: &Cupti, calls: impl Iterator<Item = Call>) {
    for (layer, id) in calls {
        // SAFETY: the subscriber is ours, and is never given up.
        unsafe { (cupti.functions.cuptiEnableCallback)(1, own_subscriber(), domain_of(layer), id) };
    }
}

pub fn watch_resource(cupti: &Cupti, id: CUpti_CallbackIdResource) {
    // SAFETY: the subscriber is ours, and is never given up.
    unsafe { (cupti.functions.cuptiEnableCallback)(1, own_subscriber(), CUPTI_CB_DOMAIN_RESOURCE, id) };
}

pub(crate) fn own_subscriber() -> CUpti_SubscriberHandle {
    SUBSCRIBER.load(Ordering::Acquire).cast()
}

/// Returns whether CUPTI has agreed.
pub fn set_flag(cupti: &Cupti, attribute: CUpti_ActivityAttribute, on: bool) -> bool {
    let (mut on, mut size) = (u8::from(on), 1);
    // SAFETY: CUPTI is told that the value is one byte.
    unsafe { (cupti.functions.cuptiActivitySetAttribute)(attribute, &mut size, (&raw mut on).cast()) == CUPTI_SUCCESS }
}
