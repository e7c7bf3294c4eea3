//! Gives PyTorch's backward pass a line. It runs on autograd's threads, which have no frames of the user's.
//!
//! By default it gets the stack of the thread that waits in `backward()`. Where operators are heard, a node gets that of the
//! forward operator which made it, since the two have the same sequence number.

use std::sync::{Arc, Weak};

use gpu_prof_core::NameId;
use gpu_prof_python::{Frames, Interpreter, Thread};
use gpu_prof_strings::operator_name;
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashMap;

use super::Stacks;
use super::caller::Caller;
use super::known::PythonStack;
use super::threads::Shared;
use crate::queue::Queue;

/// The operator around each node. It has no number itself, but the node's own operator follows.
const EVALUATE: &[u8] = b"autograd::engine::evaluate_function";
/// So many operators later, a number is forgotten.
const SEQUENCES: u64 = 1 << 17;

struct Operator {
    sequence: u64,
    stack: NameId,
    thread: Weak<Shared>,
}

/// Operators that make no node have the number of the next one, so the last with a number is the one that made its node.
#[derive(Default)]
pub struct Forward(FxHashMap<u64, Operator>);

impl Forward {
    fn add(&mut self, sequence: u64, stack: NameId, thread: &Arc<Shared>) {
        self.0.insert(sequence % SEQUENCES, Operator { sequence, stack, thread: Arc::downgrade(thread) });
    }

    /// Each thread counts for itself. So an operator counts only if it is of the thread that called `backward()`, or of one that
    /// has ended, as DataParallel's have.
    fn find(&self, sequence: u64, caller: Option<Thread>) -> Option<NameId> {
        let own = self.0.get(&(sequence % SEQUENCES)).filter(|own| own.sequence == sequence)?;
        own.thread.upgrade().is_none_or(|thread| thread.python() == caller).then_some(own.stack)
    }
}

#[derive(Default)]
pub struct Backward {
    /// The last pass, with the thread that waits for it and its stack.
    caller: Option<(u32, Option<Thread>, NameId)>,
    /// The pass of the node that is being evaluated, and the stack of its forward operator.
    node: Option<(u32, NameId)>,
    awaits_node: bool,
    /// Those that this thread ran within a pass, for a checkpoint.
    recomputed: Forward,
}

impl Caller {
    /// `own`, and outside it what the thread works for, if it is in a backward pass.
    #[inline]
    pub fn with_backward(&mut self, stacks: &Stacks, own: &PythonStack, queue: &Queue) -> NameId {
        let Some(pass) = self.torch.and_then(|torch| torch.backward_pass()) else { return own.id };
        let (inner, outer) = match self.backward.node.filter(|node| node.0 == pass) {
            Some((_, forward)) => (if own.is_rooted { NameId(0) } else { own.id }, forward),
            None if own.is_rooted => return own.id,
            None => (own.id, self.caller_of(pass, stacks, queue).1),
        };
        self.shared.set_borrowed(outer);
        if outer == NameId(0) { inner } else { stacks.backward_stack(inner, outer, queue) }
    }

    pub fn operator_begins(&mut self, stacks: &Stacks, queue: &Queue, range: &[u8]) {
        let is_evaluation = range.starts_with(EVALUATE);
        if is_evaluation {
            self.backward.node = None;
        }
        let is_node = std::mem::replace(&mut self.backward.awaits_node, is_evaluation) || is_evaluation;
        let Some(sequence) = operator_name::sequence(range) else { return };
        let (own, pass) = (self.own_stack(stacks, queue), self.torch.and_then(|torch| torch.backward_pass()));
        match pass {
            None => lock(&stacks.forward).add(sequence, own.id, &self.shared),
            Some(pass) if is_node => {
                let this_thread = self.shared.python();
                let forward = match (own.is_rooted, own.has_called_backward) {
                    (true, _) => lock(&stacks.forward).find(sequence, this_thread),
                    (false, true) => self.backward.recomputed.find(sequence, this_thread),
                    (false, false) => {
                        let (caller, _) = self.caller_of(pass, stacks, queue);
                        lock(&stacks.forward).find(sequence, caller)
                    }
                };
                self.backward.node = forward.filter(|&own| own != NameId(0)).map(|stack| (pass, stack));
            }
            Some(_) => {
                let stack = self.with_backward(stacks, &own, queue);
                self.backward.recomputed.add(sequence, stack, &self.shared);
            }
        }
    }

    #[inline]
    fn caller_of(&mut self, pass: u32, stacks: &Stacks, queue: &Queue) -> (Option<Thread>, NameId) {
        self.backward.caller.take_if(|own| own.0 != pass);
        let &mut (_, thread, stack) = self.backward.caller.get_or_insert_with(|| {
            let found =
                stacks.python.as_ref().and_then(|python| find_caller(python, self.shared.python(), stacks, queue));
            (pass, found.map(|own| own.0), found.map_or(NameId(0), |own| own.1))
        });
        (thread, stack)
    }
}

/// `None` if several threads wait in `backward()` at different lines, since nothing tells whose pass it is.
#[cold]
fn find_caller(python: &Interpreter, own: Option<Thread>, stacks: &Stacks, queue: &Queue) -> Option<(Thread, NameId)> {
    let mut frames = Frames::default();
    let mut waiting = |thread: Thread| {
        python.frames_of(thread, &mut frames);
        let stack = stacks.python_stack(python, &frames, queue);
        (stack.is_rooted && stack.has_called_backward).then_some((thread, stack.id))
    };
    let callers = stacks.threads.living().into_iter().filter_map(|thread| thread.python());
    let mut found = Vec::from_iter(callers.filter(|&thread| Some(thread) != own).filter_map(&mut waiting));
    // As in a window that opened after the forward pass.
    if found.is_empty() {
        found.extend(python.threads_beside(own?).filter_map(waiting));
    }
    found.first().copied().filter(|first| found.iter().all(|other| other.1 == first.1))
}
