//! The buffers that CUPTI has of us. Lending happens on the program's threads, so it only takes one off a shelf.

use std::sync::{Mutex, MutexGuard};

use crate::ffi::memory::Buffer;

/// With this many out, CUPTI is given none, and counts the records that it drops.
const MOST_LENT: usize = 1024;
const MOST_SPARE: usize = 8;

pub struct Buffers(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    spare: Vec<Buffer>,
    /// Each with the round in which it was lent.
    lent: Vec<(Buffer, u64)>,
    round: u64,
}

impl Buffers {
    /// The spare ones get their pages now, so that no launch waits for them and memory does not creep up later.
    pub fn stocked() -> Buffers {
        let spare = std::iter::from_fn(Buffer::allocate).take(MOST_SPARE).map(Buffer::with_pages).collect();
        Buffers(Mutex::new(Shelves { spare, ..Shelves::default() }))
    }

    pub fn lend(&self) -> Option<usize> {
        let mut shelves = self.shelves();
        if shelves.lent.len() >= MOST_LENT {
            return None;
        }
        let buffer = shelves.spare.pop().or_else(Buffer::allocate)?;
        let (address, round) = (buffer.address(), shelves.round);
        shelves.lent.push((buffer, round));
        Some(address)
    }

    /// `None` if the buffer is somebody else's.
    pub fn take_back(&self, address: usize) -> Option<Buffer> {
        let mut shelves = self.shelves();
        let index = shelves.lent.iter().position(|(buffer, _)| buffer.address() == address)?;
        Some(shelves.lent.remove(index).0)
    }

    /// Zeroes the buffer here, so that the next launch neither does that nor takes page faults.
    pub fn recycle(&self, mut buffer: Buffer, used: usize) {
        buffer.returned_bytes()[..used].fill(0);
        let mut shelves = self.shelves();
        if shelves.spare.len() < MOST_SPARE {
            shelves.spare.push(buffer);
        } else {
            drop(shelves);
            buffer.free();
        }
    }

    /// Ends a round, and returns the buffers that were lent before it began, or, if `all`, every one that is out.
    pub fn end_round(&self, all: bool) -> Vec<usize> {
        let mut shelves = self.shelves();
        shelves.round += 1;
        let held = shelves.lent.iter().filter(|&&(_, lent_in)| all || lent_in + 1 < shelves.round);
        held.map(|(buffer, _)| buffer.address()).collect()
    }

    fn shelves(&self) -> MutexGuard<'_, Shelves> {
        gpu_prof_core::guest::lock(&self.0)
    }
}
