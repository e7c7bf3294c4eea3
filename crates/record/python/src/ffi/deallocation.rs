//! Tells when the address of a code object may have become another's.
//!
//! A loop of `exec` makes code objects whose every field has the address that the last one's had, so nothing in them tells.
//! Instead, the type's deallocator is wrapped, and counts.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use crate::layout::TYPE_DEALLOC;

const BUCKET_BITS: u32 = 12;

static FREED: [AtomicU32; 1 << BUCKET_BITS] = [const { AtomicU32::new(0) }; 1 << BUCKET_BITS];
static ORIGINAL: AtomicUsize = AtomicUsize::new(0);

#[inline]
fn bucket(code: usize) -> &'static AtomicU32 {
    &FREED[code.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - BUCKET_BITS)]
}

/// It changes whenever a code object at that address is freed.
#[inline]
pub fn generation(code: usize) -> u32 {
    bucket(code).load(Acquire)
}

/// Python ends a daemon thread by unwinding it, and may do so from a weak reference's callback in here.
unsafe extern "C-unwind" fn deallocate(code: usize) {
    bucket(code).fetch_add(1, Release);
    // SAFETY: it is the type's own deallocator, which was stored before this function was put in its place.
    unsafe { std::mem::transmute::<usize, unsafe extern "C-unwind" fn(usize)>(ORIGINAL.load(Acquire))(code) }
}

/// # Safety
/// `code_type` is `PyCode_Type`, with the usual header.
pub unsafe fn watch(code_type: usize) {
    // SAFETY: the slot is an aligned word of a static type, and the agent is never unloaded.
    let slot = unsafe { AtomicUsize::from_ptr((code_type + TYPE_DEALLOC) as *mut usize) };
    // A forked child has it already.
    if ORIGINAL.compare_exchange(0, slot.load(Relaxed), Release, Relaxed).is_ok() {
        slot.store(deallocate as *const () as usize, Release);
    }
}
