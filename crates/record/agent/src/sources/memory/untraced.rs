//! Which blocks get a stack between the windows of `--every`, where most of their cost is that. It is those that an
//! out-of-memory report is likely to need: while the allocator grows, and once the device is half full.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use gpu_prof_core::Device;
use gpu_prof_system::guest::lock;

/// Some steps of a small model, or one of a large one.
const BLOCKS_AFTER_GROWTH: u32 = 1 << 13;

#[derive(Default)]
pub struct Untraced {
    blocks_left: AtomicU32,
    is_tight: AtomicBool,
    /// The id and the size of each.
    devices: Mutex<Vec<(u32, u64)>>,
}

impl Untraced {
    pub fn add_device(&self, device: &Device) {
        lock(&self.devices).push((device.id, device.memory_bytes));
    }

    /// The process has asked the driver for more, and holds `bytes` of that device.
    pub fn note_growth(&self, device: u32, bytes: u64) {
        self.blocks_left.store(BLOCKS_AFTER_GROWTH, Relaxed);
        let is_tight = lock(&self.devices).iter().any(|&(id, size)| id == device && size > 0 && bytes >= size / 2);
        self.is_tight.fetch_or(is_tight, Relaxed);
    }

    #[inline]
    pub fn takes_stack(&self) -> bool {
        self.is_tight.load(Relaxed) || self.blocks_left.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }
}
