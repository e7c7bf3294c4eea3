//! The interpreter's threads: which there are, which holds the GIL and which waits for it, and whether garbage is collected.

use crate::Interpreter;
use crate::ffi::memory::{Memory, Own, Snapshot};
use crate::ffi::symbols::own_ids;
use crate::layout::{COLLECTOR, THREAD_INTERPRETER, THREAD_IS_ACTIVE, THREAD_NEXT, THREAD_PREVIOUS};

/// In each direction, so that a torn list cannot go round for ever.
const MOST_THREADS: usize = 1024;

/// The address of a thread's state. It may have been freed, and nothing that takes one relies on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread(pub usize);

impl Interpreter {
    /// The others of its interpreter.
    pub fn threads_beside(&self, thread: Thread) -> impl Iterator<Item = Thread> {
        [THREAD_NEXT, THREAD_PREVIOUS].into_iter().flat_map(move |link| {
            let next =
                move |own: &Thread| Snapshot::default().word(own.0, link).filter(|&state| state != 0).map(Thread);
            std::iter::successors(next(&thread), next).take(MOST_THREADS)
        })
    }

    pub(crate) fn is_calling(&self, thread: Thread) -> bool {
        Snapshot::default().word(thread.0, self.layout.thread_id) == Some(own_ids().0)
    }

    /// The kernel's id for it. `None` once it has ended.
    pub fn id_of(&self, thread: Thread) -> Option<u32> {
        let memory = Snapshot::default();
        let id = memory.int(memory.word(thread.0, self.layout.thread_id)?, self.kernel_id?)?;
        (id > 0).then_some(id as u32)
    }

    /// Of the interpreter that `thread` belongs to.
    pub fn gil_holder(&self, thread: Thread) -> Option<Thread> {
        let Some(status) = self.layout.thread_status else {
            return Some(self.symbols.current_thread?()).filter(|&state| state != 0).map(Thread);
        };
        let is_active = |own: &Thread| {
            Snapshot::default().int(own.0, status).is_some_and(|bits| bits as u32 & THREAD_IS_ACTIVE != 0)
        };
        [thread].into_iter().chain(self.threads_beside(thread)).find(is_active)
    }

    /// For the kernel's id of a thread. The GIL is the only thing in the runtime's state that a thread blocks on.
    pub fn waits_for_gil(&self, id: u32) -> bool {
        let call = std::fs::read_to_string(format!("/proc/self/task/{id}/syscall")).unwrap_or_default();
        let mut words = call.split(' ');
        let is_futex = words.next().and_then(|number| number.parse().ok()) == Some(libc::SYS_futex);
        let address = words.next().and_then(|word| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        is_futex && address.is_some_and(|address| self.symbols.runtime.contains(&address))
    }

    /// Whether the interpreter of `thread` is collecting garbage.
    pub fn is_collecting(&self, thread: Thread) -> bool {
        let (memory, [generations, first_generation, flag]) = (Snapshot::default(), COLLECTOR);
        let collecting = || {
            let state = memory.word(thread.0, THREAD_INTERPRETER)?;
            if let Some(offsets) = self.layout.debug_offsets() {
                let [collector, flag] = offsets.collecting.map(|at| Own.word(self.symbols.runtime.start, 8 * at));
                return memory.int(state, collector?.checked_add(flag?)?);
            }
            // It points into itself, which shows that it lies where we think.
            let collector = state.checked_add(self.layout.collector?)?;
            memory.word(collector, first_generation).filter(|&own| own == collector.wrapping_add(generations))?;
            memory.int(collector, flag)
        };
        collecting() == Some(1)
    }
}
