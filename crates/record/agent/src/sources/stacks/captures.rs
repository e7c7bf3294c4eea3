//! The stacks of the nodes of graphs.
//!
//! The frames that stood still all through a capture only set it up, as a server's constructor does. So a node keeps those inside
//! them, and the frames of each replay take their place.

use gpu_prof_core::NameId;

/// Those that are under way, the oldest first: each with its thread, and the stack that it began at.
#[derive(Default)]
pub struct Captures(Vec<(u32, NameId)>);

impl Captures {
    pub fn begin(&mut self, thread: u32, stack: NameId) {
        self.0.push((thread, stack));
    }

    /// Another thread may end one.
    pub fn end(&mut self, thread: u32) {
        if !self.0.is_empty() {
            self.0.remove(self.0.iter().rposition(|own| own.0 == thread).unwrap_or(0));
        }
    }

    /// A thread that has begun none works for one that has, as autograd's does.
    pub fn stack_for(&self, thread: u32) -> Option<NameId> {
        self.0.iter().find(|own| own.0 == thread).or(self.0.first()).map(|own| own.1)
    }
}

/// `stack` without the outer frames that `other` has too.
pub fn inner_frames<'a>(stack: &'a str, other: &str) -> &'a str {
    let pairs = stack.split_inclusive('\n').rev().zip(other.split_inclusive('\n').rev());
    &stack[..stack.len() - pairs.take_while(|pair| pair.0 == pair.1).map(|pair| pair.0.len()).sum::<usize>()]
}
