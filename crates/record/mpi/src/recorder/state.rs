//! All that the threads of a rank share, and where they stand.

use std::sync::Mutex;

use gpu_prof_core::{CommOperation, Communicator, NameId, Names};
use gpu_prof_system::guest::lock;

use crate::abi::Handle;
use crate::callers::Callers;
use crate::operations::Operation;
use crate::progress::Progress;

/// Of those that threads are blocked on, since each has the text of a stack.
const MOST_LISTED: usize = 64;

pub struct State {
    pub progress: Progress,
    pub callers: Callers,
    /// There are as many as there have been calls at once. Each is used again, with its lists.
    pub calls: Vec<UnderWay>,
    idle: Vec<usize>,
    pub has_told_of_limit: bool,
}

#[derive(Default)]
pub struct UnderWay {
    is_blocking: bool,
    stack: NameId,
    /// Those that the call has begun.
    pub operations: Vec<Operation>,
    /// The handles that it was given, which the library overwrites.
    pub handles: Vec<Handle>,
}

impl State {
    pub fn new(progress: Progress, callers: Callers) -> State {
        State { progress, callers, calls: Vec::new(), idle: Vec::new(), has_told_of_limit: false }
    }

    #[inline]
    pub fn enter(&mut self, is_blocking: bool, stack: NameId) -> usize {
        let slot = self.idle.pop().unwrap_or_else(|| {
            self.calls.push(UnderWay::default());
            self.calls.len() - 1
        });
        (self.calls[slot].is_blocking, self.calls[slot].stack) = (is_blocking, stack);
        slot
    }

    #[inline]
    pub fn leave(&mut self, slot: usize) {
        self.calls[slot].operations.clear();
        self.calls[slot].handles.clear();
        self.idle.push(slot);
    }

    pub fn communicators(&mut self, names: &Mutex<Names>) -> Vec<Communicator> {
        let mut blocked = Vec::new();
        for call in self.calls.iter().filter(|own| own.is_blocking) {
            let awaited = call.handles.iter().filter_map(|&own| self.progress.active.only(own));
            let all = call.operations.iter().chain(awaited.flat_map(|own| own.operations()));
            blocked.extend(all.map(|&own| (own, call.stack)));
        }
        blocked.sort_by_key(|(own, _)| own.began);
        blocked.truncate(MOST_LISTED);
        let names = lock(names);
        let describe = |(own, stack): &(Operation, NameId)| CommOperation {
            operation: names.get(own.name).to_owned(),
            sequence: own.sequence.known(),
            bytes: own.bytes,
            peer: own.peer,
            direction: own.direction,
            stack: names.get(*stack).to_owned(),
        };
        let named = self.progress.communicators.living().filter(|(_, own)| !own.text.is_empty());
        Vec::from_iter(named.map(|(id, own)| Communicator {
            name: own.text.clone(),
            own_rank: own.own_rank,
            ranks: own.ranks,
            begun: own.begun,
            messages: own.messages,
            operations: blocked.iter().filter(|(own, _)| own.comm == id).map(describe).collect(),
            ..Communicator::default()
        }))
    }
}
