//! The operations behind the requests and the messages that the program holds.

use std::collections::VecDeque;

use gpu_prof_core::Nanos;
use rustc_hash::FxHashMap;

use crate::abi::Handle;
use crate::operations::Operation;

/// Of each kind. A program may leak them.
const MOST_HANDLES: usize = 1 << 16;
/// Libraries use their handles again, so the empty lists of this many are kept.
const MOST_KEPT: usize = 1024;
const LONGEST_KEPT: usize = 64;

pub struct Pending {
    pub operation: Operation,
    /// The receive of an `MPI_Isendrecv`.
    pub second: Option<Box<Operation>>,
    pub thread: u32,
    /// Only then does a status tell whether it was cancelled: libraries do not always set that for a send.
    pub is_cancelling: bool,
}

impl Pending {
    #[inline]
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        [&self.operation].into_iter().chain(self.second.as_deref())
    }
}

/// A handle may stand for several: both families give the same one to all sends that are complete at once, and a thread
/// may be given one whose last use another thread has yet to finish with.
#[derive(Default)]
pub struct Active {
    lists: FxHashMap<Handle, VecDeque<Pending>>,
    count: usize,
}

impl Active {
    #[inline]
    pub fn is_full(&self) -> bool {
        self.count >= MOST_HANDLES
    }

    #[inline]
    pub fn add(&mut self, handle: Handle, pending: Pending) {
        self.count += 1;
        self.lists.entry(handle).or_insert_with(|| VecDeque::with_capacity(1)).push_back(pending);
    }

    /// The one that is meant by a call which that thread began at that time.
    #[inline]
    pub fn take(&mut self, handle: Handle, thread: u32, time: Nanos) -> Option<Pending> {
        let is_kept = self.lists.len() <= MOST_KEPT;
        let list = self.lists.get_mut(&handle)?;
        let own = list.iter().position(|own| own.thread == thread);
        let at = own.or_else(|| list.iter().rposition(|own| own.operation.began <= time))?;
        let pending = if at == 0 { list.pop_front() } else { list.remove(at) };
        if list.is_empty() && !is_kept {
            self.lists.remove(&handle);
        } else if list.is_empty() && list.capacity() > LONGEST_KEPT {
            *list = VecDeque::new();
        }
        self.count -= 1;
        pending
    }

    pub fn newest(&mut self, handle: Handle) -> Option<&mut Pending> {
        self.lists.get_mut(&handle)?.back_mut()
    }

    /// Unless several have that handle, which then are complete.
    pub fn only(&self, handle: Handle) -> Option<&Pending> {
        self.lists.get(&handle).filter(|list| list.len() == 1)?.front()
    }

    pub fn operations(&mut self) -> impl Iterator<Item = &mut Operation> {
        self.lists
            .values_mut()
            .flatten()
            .flat_map(|own| [&mut own.operation].into_iter().chain(own.second.as_deref_mut()))
    }
}

/// What persistent requests do when they are started, or what probes have taken.
#[derive(Default)]
pub struct Prepared(FxHashMap<Handle, Operation>);

impl Prepared {
    /// The error is the one that is not kept: an earlier one of that handle, or this if there is no room.
    pub fn add(&mut self, handle: Handle, operation: Operation) -> Result<(), Operation> {
        if self.is_full() { Err(operation) } else { self.0.insert(handle, operation).map_or(Ok(()), Err) }
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST_HANDLES
    }

    #[inline]
    pub fn get(&self, handle: Handle) -> Option<Operation> {
        self.0.get(&handle).copied()
    }

    pub fn take(&mut self, handle: Handle) -> Option<Operation> {
        self.0.remove(&handle)
    }
}
