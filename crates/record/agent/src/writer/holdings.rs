//! What each line holds of the GPU's memory, for each new segment to say again.

use gpu_prof_core::{Allocation, Holder, MemoryAction, MemoryPool, Nanos};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Holdings {
    bytes: FxHashMap<Holder, u64>,
    totals: FxHashMap<(u32, MemoryPool), u64>,
    last: Nanos,
}

impl Holdings {
    pub fn add(&mut self, events: &[Allocation]) {
        for &Allocation { time, bytes, total, device, pool, action, stack, library } in events {
            let held = self.bytes.entry(Holder { device, pool, stack, library }).or_default();
            *held = match action {
                MemoryAction::Allocate => held.saturating_add(bytes),
                MemoryAction::Free => held.saturating_sub(bytes),
                MemoryAction::Hold => bytes,
                MemoryAction::Fail => *held,
            };
            self.totals.insert((device, pool), total);
            self.last = time;
        }
    }

    /// No event that is still to come is older than `time`.
    pub fn restated(&mut self, time: Nanos) -> Vec<Allocation> {
        self.bytes.retain(|_, bytes| *bytes > 0);
        let mut all = Vec::from_iter(&self.bytes);
        all.sort_unstable();
        let event = |(&Holder { device, pool, stack, library }, &bytes)| {
            let (time, total) = (time.max(self.last), self.totals[&(device, pool)]);
            Allocation { time, bytes, total, device, pool, action: MemoryAction::Hold, stack, library }
        };
        all.into_iter().map(event).collect()
    }
}
