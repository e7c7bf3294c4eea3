//! The return addresses on the calling thread's stack.

use std::ffi::{c_int, c_void};

use gpu_prof_native::NoFork;

/// How far above a slot may be read. Every thread's stack has more than this above its first frame.
const LARGEST_FRAME: usize = 1024;
const MOST_FRAMES: usize = 8;

// Rust's own panics use this unwinder, so it is linked already.
unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

/// Where a call on this thread keeps its return address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ReturnSlot(*const usize);

impl ReturnSlot {
    /// # Safety
    /// It is such a place, and is used only on this thread.
    #[inline]
    pub unsafe fn new(slot: *const usize) -> ReturnSlot {
        ReturnSlot(slot)
    }

    #[inline]
    pub fn address(self) -> usize {
        // SAFETY: it lies in this thread's stack.
        let address = unsafe { self.0.read() };
        #[cfg(target_arch = "aarch64")]
        let address = without_signature(address);
        address
    }

    #[inline]
    pub fn is_below(self, outer: ReturnSlot) -> bool {
        self.0 < outer.0
    }

    /// That of the caller, if its frame has that size. Otherwise it holds some other word of the stack.
    #[inline]
    pub fn above(self, frame_bytes: u16) -> ReturnSlot {
        ReturnSlot(self.0.wrapping_byte_add(usize::from(frame_bytes).min(LARGEST_FRAME)))
    }

    /// For [`Self::above`], if that reaches so far.
    pub fn bytes_below(self, outer: ReturnSlot) -> Option<u16> {
        (outer.0 as usize).checked_sub(self.0 as usize).filter(|&bytes| bytes <= LARGEST_FRAME).map(|own| own as u16)
    }

    /// It and those of the next callers, from the unwinder, which takes microseconds.
    pub fn unwind(self) -> Vec<ReturnSlot> {
        const GO_ON: c_int = 0;
        const END_OF_STACK: c_int = 5;
        /// The slots so far, and on aarch64 the frame pointer of the last frame.
        type Walk = (Vec<ReturnSlot>, usize);
        unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
            // SAFETY: the context is the unwinder's own, and `walk` is the pair below.
            let (frame, address, (slots, frame_pointer)) =
                unsafe { (_Unwind_GetCFA(context), _Unwind_GetIP(context), &mut *walk.cast::<Walk>()) };
            // x86-64 has it at the top of the callee's frame, and aarch64 beside the frame pointer that the callee saved.
            let slot = if cfg!(target_arch = "aarch64") {
                // SAFETY: the same, and the unwinder always knows x29.
                std::mem::replace(frame_pointer, unsafe { _Unwind_GetGR(context, 29) }).wrapping_add(8)
            } else {
                frame.wrapping_sub(8)
            };
            let (slot, top) = (ReturnSlot(slot as *const usize), ReturnSlot(frame as *const usize));
            let Some(&last) = slots.last().filter(|&&last| last.is_below(top) && last != slot) else { return GO_ON };
            // Code that keeps no frame pointer has something else there.
            if !(last.is_below(slot) && slot.is_below(top) && slot.0.is_aligned() && slot.address() == address) {
                return END_OF_STACK;
            }
            slots.push(slot);
            if slots.len() < MOST_FRAMES { GO_ON } else { END_OF_STACK }
        }
        let (_no_fork, mut walk): (_, Walk) = (NoFork::begin(), (Vec::with_capacity(MOST_FRAMES), 0));
        walk.0.push(self);
        // SAFETY: the pair outlives the call, which only reads the stack.
        unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
        walk.0
    }
}

/// With pointer authentication, a return address is signed before it is saved.
#[cfg(target_arch = "aarch64")]
#[inline]
fn without_signature(mut address: usize) -> usize {
    // SAFETY: this is XPACLRI, which changes only that register. An older processor skips it.
    unsafe { std::arch::asm!("hint #7", inout("x30") address, options(pure, nomem, nostack, preserves_flags)) };
    address
}
