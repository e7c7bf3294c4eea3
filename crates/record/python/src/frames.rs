//! Walks a thread's frames.

use std::sync::atomic::{Ordering, fence};

use crate::ffi::deallocation::generation;
use crate::ffi::memory::{Memory, Own, Snapshot};
use crate::layout::{FIRST_SHIM_OWNER, Position, REFERENCE_TAGS};
use crate::{Interpreter, Thread};

/// So that deep recursion costs a launch no more than a few microseconds.
const MOST_FRAMES: usize = 256;
/// How often a thread that keeps moving is read.
const MOST_WALKS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawFrame {
    pub(crate) address: usize,
    pub(crate) code: usize,
    pub(crate) generation: u32,
    /// In bytes of bytecode.
    pub(crate) position: i32,
}

#[derive(Clone, Default)]
pub struct Frames {
    /// The innermost first.
    pub list: Vec<RawFrame>,
    /// There are more outside these.
    pub is_cut: bool,
    /// They are the calling thread's, so their objects are alive.
    pub(crate) are_own: bool,
}

impl Frames {
    /// Equal stacks have equal hashes, for as long as their code objects live. It is 0 without frames.
    #[inline]
    pub fn hash(&self) -> u64 {
        let mix = |hash: u64, frame: &RawFrame| {
            let place = u64::from(frame.generation) << 32 | u64::from(frame.position as u32);
            let product = u128::from(hash ^ frame.code as u64 ^ 0x243f_6a88_85a3_08d3)
                * u128::from(place ^ 0x9e37_79b9_7f4a_7c15);
            (product >> 64) as u64 ^ product as u64
        };
        self.list.iter().fold(self.is_cut.into(), mix)
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.is_cut = false;
    }
}

impl Interpreter {
    /// Sets `frames` to those of the calling thread, and returns that, if Python knows it.
    #[inline]
    pub fn own_frames(&self, frames: &mut Frames) -> Option<Thread> {
        frames.clear();
        let thread = Some((self.symbols.this_thread)()).filter(|&state| state != 0).map(Thread)?;
        // An interpreter that shuts down frees the states of its daemon threads, though not their frames. So what was read
        // of the state counts only if that has not begun afterwards either.
        let mut top = Some(thread.0);
        for offset in [Some(self.layout.thread_frame), self.layout.cframe_frame].into_iter().flatten() {
            top = top.filter(|_| !self.is_finalizing()).and_then(|at| Own.word(at, offset));
            fence(Ordering::Acquire);
        }
        match top.filter(|_| !self.is_finalizing()) {
            Some(top) => {
                frames.are_own = true;
                self.walk(&Own, top, frames);
            }
            None if self.is_calling(thread) => self.frames_of(thread, frames),
            None => return None,
        }
        Some(thread)
    }

    /// Sets `frames` to those of another thread. Of one that is running, only those that two walks agree on are kept.
    pub fn frames_of(&self, thread: Thread, frames: &mut Frames) {
        let mut earlier = Frames::default();
        self.walk_once(thread, frames);
        for _ in 1..MOST_WALKS {
            std::mem::swap(frames, &mut earlier);
            self.walk_once(thread, frames);
            let pairs = frames.list.iter().rev().zip(earlier.list.iter().rev());
            let same = pairs.clone().take_while(|(now, before)| now == before).count();
            // A frame that has only moved on has been at both lines.
            let has_moved =
                |(now, before): (&RawFrame, &RawFrame)| *now == RawFrame { position: now.position, ..*before };
            let agreed = same + usize::from(pairs.clone().nth(same).is_some_and(has_moved));
            if agreed == frames.list.len() {
                return;
            }
            earlier.list.clear();
            earlier.list.extend(&frames.list[frames.list.len() - agreed..]);
        }
        frames.list = earlier.list;
    }

    /// A walk that breaks off was torn, and gives no frames.
    fn walk_once(&self, thread: Thread, frames: &mut Frames) {
        frames.clear();
        frames.are_own = false;
        let memory = Snapshot::default();
        if self.top_frame(&memory, thread).and_then(|top| self.walk(&memory, top, frames)).is_none() {
            frames.clear();
        }
    }

    fn top_frame(&self, memory: &impl Memory, thread: Thread) -> Option<usize> {
        let top = memory.word(thread.0, self.layout.thread_frame)?;
        self.layout.cframe_frame.map_or(Some(top), |offset| memory.word(top, offset))
    }

    #[inline]
    fn walk(&self, memory: &impl Memory, mut address: usize, frames: &mut Frames) -> Option<()> {
        // Shims count too, so that a torn list cannot go round for ever.
        for _ in 0..2 * MOST_FRAMES {
            if address == 0 || frames.list.len() == MOST_FRAMES {
                break;
            }
            frames.list.extend(self.frame_at(memory, address)?);
            address = memory.word(address, self.layout.frame_previous)?;
        }
        frames.is_cut = address != 0;
        Some(())
    }

    /// The inner `None` is a shim.
    #[inline]
    fn frame_at(&self, memory: &impl Memory, address: usize) -> Option<Option<RawFrame>> {
        let layout = &self.layout;
        if let Some(owner) = layout.frame_owner
            && memory.byte(address, owner)? >= FIRST_SHIM_OWNER
        {
            return Some(None);
        }
        let code = memory.word(address, layout.frame_code)? & !REFERENCE_TAGS;
        let position = match layout.position {
            Position::Index { unit } => memory.int(address, layout.frame_position)?.wrapping_mul(unit),
            Position::Pointer { bytecode } => {
                memory.word(address, layout.frame_position)?.wrapping_sub(code).wrapping_sub(bytecode) as i32
            }
        };
        Some(Some(RawFrame { address, code, generation: generation(code), position }))
    }
}
