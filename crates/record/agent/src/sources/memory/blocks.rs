//! The blocks of PyTorch's allocator, as they are heard. A step has thousands, so the program's threads only note each, and
//! another thread enters them in the ledger.

use std::cell::Cell;

use gpu_prof_core::{Holder, Ledger, MemoryKey, MemoryPool, NameId, Nanos};

thread_local! {
    /// That of the segment which this thread has just asked the driver for.
    pub static SEGMENTS_DEVICE: Cell<Option<u32>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub struct Block {
    pub time: Nanos,
    pub address: u64,
    /// It is 0 for a free.
    pub bytes: u64,
    pub stack: NameId,
    pub device: u16,
    pub is_in_window: bool,
}

impl Block {
    pub fn enter_in(self, ledger: &mut Ledger) {
        let (Block { time, bytes, stack, .. }, key) = (self, MemoryKey::OfBlock(self.address));
        ledger.record(self.is_in_window, time);
        match bytes {
            0 => _ = ledger.free(time, key),
            _ => ledger.allocate(time, key, holder(self.device.into(), stack), bytes, 0),
        }
    }
}

pub fn holder(device: u32, stack: NameId) -> Holder {
    Holder { device, pool: MemoryPool::Blocks, stack, library: NameId(0) }
}

/// Few enough to stay in the cache of the core that writes them. The longer list was last read by another, and a store to it
/// would stall the unlocking that follows.
const MOST_RECENT: usize = 32;
const MOST_WAITING: usize = 1 << 15;

#[derive(Default)]
pub struct Blocks {
    recent: Vec<Block>,
    waiting: Vec<Block>,
    /// PyTorch's number for each, and ours.
    devices: Vec<(u32, u32)>,
}

impl Blocks {
    /// Returns whether they are now to be taken.
    #[inline]
    pub fn push(&mut self, block: Block) -> bool {
        self.recent.push(block);
        if self.recent.len() < MOST_RECENT {
            return false;
        }
        self.waiting.append(&mut self.recent);
        self.waiting.len() >= MOST_WAITING
    }

    /// `into` is empty.
    pub fn take(&mut self, into: &mut Vec<Block>) {
        self.waiting.append(&mut self.recent);
        std::mem::swap(&mut self.waiting, into);
    }

    #[inline]
    pub fn device(&self, number: u32) -> Option<u32> {
        self.devices.iter().find(|own| own.0 == number).map(|own| own.1)
    }

    /// The first block of a device follows its first segment.
    #[cold]
    pub fn add_device(&mut self, number: u32) -> u32 {
        let device = SEGMENTS_DEVICE.take().unwrap_or(number);
        self.devices.push((number, device));
        device
    }
}
