//! The threads that have made GPU calls, as other threads see them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use gpu_prof_core::{NameId, Nanos};
use gpu_prof_python::Thread;
use gpu_prof_system::guest::lock;

/// Only its own thread writes it, and keeps it alive.
#[derive(Default)]
pub struct Shared {
    pub id: u32,
    state: AtomicUsize,
    /// Of its last call, or 0. It is in that call while the end is the earlier.
    began: AtomicI64,
    ended: AtomicI64,
    /// For one of autograd's threads, the stack that it last worked for.
    borrowed: AtomicU32,
    /// The stack of its last call began as those of Python's own threads do.
    pub is_rooted: AtomicBool,
}

impl Shared {
    #[inline]
    pub fn enter(&self, now: Nanos) {
        self.began.store(now, Relaxed);
    }

    /// Returns when the call began.
    #[inline]
    pub fn leave(&self, now: Nanos) -> Nanos {
        self.ended.store(now, Relaxed);
        self.began.load(Relaxed)
    }

    pub fn is_in_call(&self) -> bool {
        self.ended.load(Relaxed) < self.began.load(Relaxed)
    }

    /// When it last began or ended a call, or 0.
    pub fn last_call(&self) -> Nanos {
        self.ended.load(Relaxed).max(self.began.load(Relaxed))
    }

    pub fn python(&self) -> Option<Thread> {
        Some(self.state.load(Relaxed)).filter(|&state| state != 0).map(Thread)
    }

    #[inline]
    pub fn set_python(&self, thread: Option<Thread>) {
        self.state.store(thread.map_or(0, |own| own.0), Relaxed);
    }

    pub fn borrowed(&self) -> NameId {
        NameId(self.borrowed.load(Relaxed))
    }

    #[inline]
    pub fn set_borrowed(&self, stack: NameId) {
        self.borrowed.store(stack.0, Relaxed);
    }
}

#[derive(Default)]
pub struct Threads(Mutex<Vec<Weak<Shared>>>);

impl Threads {
    pub fn add_this_one(&self) -> Arc<Shared> {
        let own = Arc::new(Shared { id: rustix::thread::gettid().as_raw_nonzero().get() as u32, ..Shared::default() });
        let mut all = lock(&self.0);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&own));
        own
    }

    pub fn living(&self) -> Vec<Arc<Shared>> {
        lock(&self.0).iter().filter_map(Weak::upgrade).collect()
    }
}
