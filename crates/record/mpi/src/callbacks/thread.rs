//! Each thread's outermost call. What the library or another tool calls within it is a part of it.

use std::cell::Cell;

use crate::ffi::ReturnSlot;
use crate::recorder::Call;

thread_local! {
    static THREAD: Thread = const { Thread { id: Cell::new(0), outermost: Cell::new(None), call: Cell::new(None) } };
}

pub struct Thread {
    id: Cell<u32>,
    /// With the return address that it held.
    outermost: Cell<Option<(ReturnSlot, usize)>>,
    /// The outermost, if it is recorded. One that is still here when the next begins has never returned.
    pub call: Cell<Option<Call>>,
}

impl Thread {
    #[inline]
    pub fn with<T>(action: impl FnOnce(&Thread) -> T) -> T {
        THREAD.with(action)
    }

    #[inline]
    pub fn id(&self) -> u32 {
        if self.id.get() == 0 {
            self.id.set(rustix::thread::gettid().as_raw_nonzero().get() as u32);
        }
        self.id.get()
    }

    /// Returns whether that call is the outermost. An error handler may have left an earlier one by an exception or by
    /// `longjmp`, so the stack tells whether that is still under way.
    #[inline]
    pub fn enter(&self, caller: ReturnSlot) -> bool {
        let is_inside = |(outer, address): (ReturnSlot, usize)| caller.is_below(outer) && outer.address() == address;
        let is_outermost = !self.outermost.get().is_some_and(is_inside);
        if is_outermost {
            self.outermost.set(Some((caller, caller.address())));
        }
        is_outermost
    }

    #[inline]
    pub fn is_outermost(&self, caller: ReturnSlot) -> bool {
        self.outermost.get().is_some_and(|(own, _)| own == caller)
    }

    #[inline]
    pub fn leave(&self) {
        self.outermost.set(None);
    }
}
