//! Functions of PyTorch's that touch only the calling thread's own state.

use super::symbols::Library;

#[derive(Clone, Copy)]
pub struct Torch {
    graph_task: extern "C" fn() -> i32,
    enable_callbacks: extern "C" fn(bool),
    has_global_callbacks: extern "C" fn() -> bool,
}

impl Torch {
    /// `None` until the program has loaded a PyTorch 2.
    pub fn find() -> Option<Torch> {
        let library = Library::loaded(c"libtorch_cpu.so")?;
        // SAFETY: a mangled name holds the parameters, and the results have been the same since PyTorch 1.13.
        unsafe {
            Some(Torch {
                graph_task: library.function(c"_ZN5torch8autograd25get_current_graph_task_idEv")?,
                enable_callbacks: library.function(c"_ZN2at20enableRecordFunctionEb")?,
                has_global_callbacks: library.function(c"_ZN2at18hasGlobalCallbacksEv")?,
            })
        }
    }

    /// The number of the backward pass that this thread works for. No two passes have the same.
    #[inline]
    pub fn backward_pass(self) -> Option<u32> {
        (self.graph_task)().try_into().ok()
    }

    /// Stops this thread's operators from being named, unless something else observes them. Returns whether it did.
    pub fn mute_operators(self) -> bool {
        let may = !(self.has_global_callbacks)();
        if may {
            (self.enable_callbacks)(false);
        }
        may
    }

    pub fn unmute_operators(self) {
        (self.enable_callbacks)(true);
    }
}
