//! What a thread keeps for taking its own stack.

use std::cell::RefCell;
use std::sync::Arc;

use gpu_prof_core::NameId;
use gpu_prof_python::{Frames, Module, Torch};

use super::Stacks;
use super::backward::Backward;
use super::known::PythonStack;
use super::threads::Shared;
use crate::queue::Queue;

thread_local! {
    static CALLER: RefCell<Option<Caller>> = const { RefCell::new(None) };
}

pub struct Caller {
    /// The address of the source that it belongs to. A forked child has another.
    owner: usize,
    pub shared: Arc<Shared>,
    /// Looked for by each thread, since autograd's are started only once PyTorch is there.
    pub torch: Option<Torch>,
    pub backward: Backward,
    frames: Frames,
    /// Those of its last stack, the outermost first.
    modules: Vec<Module>,
    addresses: Vec<usize>,
}

impl Caller {
    /// `None` in a signal handler that has interrupted another such call.
    #[inline]
    pub fn with<T>(stacks: &Stacks, action: impl Fn(&mut Caller) -> T) -> Option<T> {
        let owner = std::ptr::from_ref(stacks) as usize;
        let act = |slot: &RefCell<Option<Caller>>| {
            let mut slot = slot.try_borrow_mut().ok()?;
            slot.take_if(|own| own.owner != owner);
            Some(action(slot.get_or_insert_with(|| Caller::new(stacks, owner))))
        };
        // A thread's variables are gone by the time of its `atexit` handlers and static destructors.
        CALLER.try_with(act).unwrap_or_else(|_| Some(action(&mut Caller::new(stacks, owner))))
    }

    #[cold]
    fn new(stacks: &Stacks, owner: usize) -> Caller {
        let (backward, frames, modules, addresses) = Default::default();
        let torch = stacks.python.as_ref().and_then(|_| Torch::find());
        Caller { owner, shared: stacks.threads.add_this_one(), torch, backward, frames, modules, addresses }
    }

    #[inline]
    pub fn stack_of_call(&mut self, stacks: &Stacks, queue: &Queue) -> NameId {
        let own = self.own_stack(stacks, queue);
        let python = self.with_backward(stacks, &own, queue);
        if !stacks.has_native {
            return python;
        }
        gpu_prof_native::walk(&mut self.addresses);
        stacks.with_native(&self.addresses, python, queue)
    }

    /// Of this thread's Python frames alone.
    #[inline]
    pub fn own_stack(&mut self, stacks: &Stacks, queue: &Queue) -> PythonStack {
        let Some(python) = &stacks.python else { return PythonStack::default() };
        self.shared.set_python(python.own_frames(&mut self.frames));
        let mut stack = stacks.python_stack(python, &self.frames, queue);
        let last_model = self.modules.first().copied();
        self.modules.clear();
        if let Some(indices) = &stack.module_frames {
            self.modules.extend(indices.iter().rev().filter_map(|&index| python.module_at(&self.frames, index)));
            if self.modules.len() == indices.len() {
                let modules = (&self.modules[..], last_model != Some(self.modules[0]));
                stack.id = stacks.with_modules((python, &self.frames, stack.id), modules, queue);
            }
        }
        stack
    }
}
