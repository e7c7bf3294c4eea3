//! What a thread keeps for taking its own stack.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::NameId;
use gpu_prof_python::{Frames, Module, Torch};
use gpu_prof_strings::operator_name;

use super::backward::Backward;
use super::known::PythonStack;
use super::process::Process;
use super::threads::Shared;
use crate::queue::Queue;

thread_local! {
    static CALLER: RefCell<Option<Caller>> = const { RefCell::new(None) };
}

pub struct Caller {
    /// The address of the source that it belongs to. A forked child has another.
    owner: usize,
    pub shared: Arc<Shared>,
    backward: Backward,
    frames: Frames,
    /// With the hash of its frames. A launch mostly has the stack of the allocation before it.
    last: (u64, PythonStack),
    /// Those of its last stack, the outermost first.
    modules: Vec<Module>,
    addresses: Vec<usize>,
}

impl Caller {
    /// `None` in a signal handler that has interrupted another such call.
    #[inline]
    pub fn with<T>(process: &Process, action: impl Fn(&mut Caller) -> T) -> Option<T> {
        let owner = std::ptr::from_ref(process) as usize;
        let act = |slot: &RefCell<Option<Caller>>| {
            let mut slot = slot.try_borrow_mut().ok()?;
            slot.take_if(|own| own.owner != owner);
            Some(action(slot.get_or_insert_with(|| Caller::new(process, owner))))
        };
        // A thread's variables are gone by the time of its `atexit` handlers and static destructors.
        CALLER.try_with(act).unwrap_or_else(|_| Some(action(&mut Caller::new(process, owner))))
    }

    #[cold]
    fn new(process: &Process, owner: usize) -> Caller {
        let (frames, last, modules, addresses) = Default::default();
        let torch = process.python.as_ref().and_then(|_| Torch::find());
        let shared = process.threads.add_this_one();
        Caller { owner, backward: Backward::new(shared.clone(), torch), shared, frames, last, modules, addresses }
    }

    #[inline]
    pub fn stack_of_call(&mut self, process: &Process, queue: &Queue) -> NameId {
        let own = self.own_stack(process, queue);
        let python = self.backward.with_backward(process, &own, queue);
        if !process.has_native {
            return python;
        }
        gpu_prof_native::walk(&mut self.addresses);
        process.interner.with_native(&self.addresses, python, queue)
    }

    pub fn range_begins(&mut self, process: &Process, queue: &Queue, range: &[u8]) {
        let is_node = self.backward.range_begins(range);
        if let Some(sequence) = operator_name::sequence(range) {
            let own = self.own_stack(process, queue);
            self.backward.operator_begins(process, &own, (sequence, is_node), queue);
        }
    }

    /// Of this thread's Python frames alone.
    #[inline]
    fn own_stack(&mut self, process: &Process, queue: &Queue) -> PythonStack {
        let Some(python) = &process.python else { return PythonStack::default() };
        self.shared.set_python(python.own_frames(&mut self.frames));
        let hash = self.frames.hash();
        if hash != self.last.0 || self.last.1.id == NameId(0) {
            self.last = (hash, process.interner.python_stack(python, (&self.frames, hash), queue));
        }
        let mut stack = self.last.1.clone();
        self.shared.is_rooted.store(stack.is_rooted, Relaxed);
        let last_model = self.modules.first().copied();
        self.modules.clear();
        if let Some(indices) = &stack.module_frames {
            self.modules.extend(indices.iter().rev().filter_map(|&index| python.module_at(&self.frames, index)));
            if self.modules.len() == indices.len() {
                let modules = (&self.modules[..], last_model != Some(self.modules[0]));
                stack.id = process.interner.with_modules((python, &self.frames, stack.id), modules, queue);
            }
        }
        stack
    }
}
