//! The stack of every Python thread, read from outside them, so that none is signalled or stopped.

use gpu_prof_core::ThreadStack;
use gpu_prof_python::{Codes, Frames};

use super::known::each_frame;
use super::process::Process;

const MOST_THREADS: usize = 64;

/// The main thread's first.
pub fn stacks(process: &Process) -> Vec<ThreadStack> {
    let Some(python) = &process.python else { return Vec::new() };
    let callers = process.threads.living();
    let known = callers.iter().find_map(|own| own.python().filter(|&thread| python.id_of(thread) == Some(own.id)));
    let (mut frames, mut codes) = (Frames::default(), Codes::default());
    let read = |thread| {
        let (id, mut stack) = (python.id_of(thread)?, String::new());
        python.frames_of(thread, &mut frames);
        each_frame((python, &mut codes), &frames, |_, frame, _| frame.append_to(&mut stack))?;
        let name = std::fs::read_to_string(format!("/proc/self/task/{id}/comm")).unwrap_or_default();
        (!stack.is_empty()).then(|| ThreadStack { id, name: name.trim_end().to_owned(), stack })
    };
    let threads = known.into_iter().flat_map(|own| [own].into_iter().chain(python.threads_beside(own)));
    let mut all = Vec::from_iter(threads.filter_map(read));
    all.sort_by_key(|own| (own.id != std::process::id(), !callers.iter().any(|caller| caller.id == own.id), own.id));
    all.truncate(MOST_THREADS);
    all
}
