//! Notes each launch as it is made, so that a process which dies between two flushes still names its last ones.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use gpu_prof_core::{Batch, NameId};
use gpu_prof_recording::{Entry, PendingLaunches};
use gpu_prof_system::guest::lock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stacks;
use crate::source::{Output, Source};

pub struct Launches {
    part: PathBuf,
    /// Made at the first launch. `None` on a file system where it would not outlive the process.
    pending: OnceLock<Option<PendingLaunches>>,
    /// Those that the journal has been given.
    names: Mutex<Journalled>,
}

#[derive(Default)]
struct Journalled {
    kernels: FxHashMap<Box<[u8]>, NameId>,
    stacks: FxHashSet<NameId>,
}

impl Launches {
    pub fn beside(part: &Path) -> Self {
        Launches { part: part.to_owned(), pending: OnceLock::new(), names: Mutex::default() }
    }

    fn pending(&self) -> Option<&PendingLaunches> {
        self.pending.get()?.as_ref()
    }
}

impl Source for Launches {
    fn launching(&self, Output { queue, .. }: Output<'_>, correlation: u64, name: &[u8]) {
        if queue.closed.load(Relaxed) {
            return;
        }
        let Some(pending) = self.pending.get_or_init(|| PendingLaunches::beside(&self.part).ok()) else { return };
        let (stack, mut names) = (stacks::of_this_call(), lock(&self.names));
        let (known, is_new_stack) =
            (names.kernels.get(name).copied(), stack != NameId(0) && names.stacks.insert(stack));
        drop(names);
        if is_new_stack {
            let text = lock(&queue.names).get(stack).to_owned();
            queue.append(Entry::Name { id: stack, text: text.as_bytes() });
        }
        let id = known.unwrap_or_else(|| {
            let id = lock(&queue.names).intern_bytes(name);
            queue.append(Entry::Name { id, text: name });
            lock(&self.names).kernels.insert(name.into(), id);
            id
        });
        pending.insert(correlation, id, stack);
    }

    fn launch_cancelled(&self, correlation: u64) {
        self.pending().inspect(|pending| pending.remove(correlation));
    }

    fn written(&self, events: &Batch) {
        let Some(pending) = self.pending() else { return };
        let measured = events.measurements.iter().map(|measurement| &measurement.work);
        events.gpu_work().chain(measured).for_each(|work| pending.remove(work.correlation));
    }

    fn finished(&self) {
        self.pending().inspect(|pending| pending.discard());
    }
}
