//! Gives PyTorch's backward pass a line. It runs on autograd's threads, which have no frames of the user's.
//!
//! By default it gets the stack of the thread that waits in `backward()`. Where operators are heard, a node gets that of the
//! forward operator which made it, since the two have the same sequence number.

use std::sync::Arc;

use gpu_prof_core::NameId;
use gpu_prof_python::{Frames, Interpreter, Thread, Torch};
use gpu_prof_system::guest::lock;

use super::forward::Forward;
use super::known::{Pair, PythonStack};
use super::process::Process;
use super::threads::Shared;
use crate::queue::Queue;

/// The operator around each node. It has no number itself, but the node's own operator follows.
const EVALUATE: &[u8] = b"autograd::engine::evaluate_function";

/// Of one thread.
pub struct Backward {
    shared: Arc<Shared>,
    /// Looked for by each thread, since autograd's are started only once PyTorch is there.
    torch: Option<Torch>,
    /// The last pass, with the thread that waits for it and its stack.
    caller: Option<(u32, Option<Thread>, NameId)>,
    /// The pass of the node that is being evaluated, and the stack of its forward operator.
    node: Option<(u32, NameId)>,
    awaits_node: bool,
    /// The last two stacks that were made one, and that one.
    joined: ([NameId; 2], NameId),
    /// Those that this thread ran within a pass, for a checkpoint.
    recomputed: Forward,
}

impl Backward {
    pub fn new(shared: Arc<Shared>, torch: Option<Torch>) -> Backward {
        Backward {
            shared,
            torch,
            caller: None,
            node: None,
            awaits_node: false,
            joined: Default::default(),
            recomputed: Forward::default(),
        }
    }

    /// `own`, and outside it what the thread works for, if it is in a backward pass.
    #[inline]
    pub fn with_backward(&mut self, process: &Process, own: &PythonStack, queue: &Queue) -> NameId {
        let Some(pass) = self.torch.and_then(|torch| torch.backward_pass()) else { return own.id };
        let (inner, outer) = match self.node.filter(|node| node.0 == pass) {
            Some((_, forward)) => (if own.is_rooted { NameId(0) } else { own.id }, forward),
            None if own.is_rooted => return own.id,
            None => (own.id, self.caller_of(pass, process, queue).1),
        };
        self.shared.set_borrowed(outer);
        if outer == NameId(0) {
            return inner;
        }
        if self.joined.0 != [inner, outer] {
            self.joined = ([inner, outer], process.interner.of_pair(Pair::Backward, [inner, outer], queue));
        }
        self.joined.1
    }

    /// Returns whether that range is a node's.
    pub fn range_begins(&mut self, range: &[u8]) -> bool {
        let is_evaluation = range.starts_with(EVALUATE);
        if is_evaluation {
            self.node = None;
        }
        std::mem::replace(&mut self.awaits_node, is_evaluation) || is_evaluation
    }

    pub fn operator_begins(
        &mut self,
        process: &Process,
        own: &PythonStack,
        (sequence, is_node): (u64, bool),
        queue: &Queue,
    ) {
        match self.torch.and_then(|torch| torch.backward_pass()) {
            None => lock(&process.forward).add(sequence, own.id, &self.shared),
            Some(pass) if is_node => {
                let this_thread = self.shared.python();
                let forward = match (own.is_rooted, own.has_called_backward) {
                    (true, _) => lock(&process.forward).find(sequence, this_thread),
                    (false, true) => self.recomputed.find(sequence, this_thread),
                    (false, false) => {
                        let (caller, _) = self.caller_of(pass, process, queue);
                        lock(&process.forward).find(sequence, caller)
                    }
                };
                self.node = forward.filter(|&own| own != NameId(0)).map(|stack| (pass, stack));
            }
            Some(_) => {
                let stack = self.with_backward(process, own, queue);
                self.recomputed.add(sequence, stack, &self.shared);
            }
        }
    }

    #[inline]
    fn caller_of(&mut self, pass: u32, process: &Process, queue: &Queue) -> (Option<Thread>, NameId) {
        self.caller.take_if(|own| own.0 != pass);
        let &mut (_, thread, stack) = self.caller.get_or_insert_with(|| {
            let found =
                process.python.as_ref().and_then(|python| find_caller(python, self.shared.python(), process, queue));
            (pass, found.map(|own| own.0), found.map_or(NameId(0), |own| own.1))
        });
        (thread, stack)
    }
}

/// `None` if several threads wait in `backward()` at different lines, since nothing tells whose pass it is.
#[cold]
fn find_caller(
    python: &Interpreter,
    own: Option<Thread>,
    process: &Process,
    queue: &Queue,
) -> Option<(Thread, NameId)> {
    let mut frames = Frames::default();
    let mut waiting = |thread: Thread| {
        python.frames_of(thread, &mut frames);
        let stack = process.interner.python_stack(python, (&frames, frames.hash()), queue);
        (stack.is_rooted && stack.has_called_backward).then_some((thread, stack.id))
    };
    let callers = process.threads.living().into_iter().filter_map(|thread| thread.python());
    let mut found = Vec::from_iter(callers.filter(|&thread| Some(thread) != own).filter_map(&mut waiting));
    // As in a window that opened after the forward pass.
    if found.is_empty() {
        found.extend(python.threads_beside(own?).filter_map(waiting));
    }
    found.first().copied().filter(|first| found.iter().all(|other| other.1 == first.1))
}
