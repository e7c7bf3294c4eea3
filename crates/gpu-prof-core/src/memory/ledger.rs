//! Knows what is live, so that the event of a free has the size and the stack of its allocation, and a reader needs no addresses.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{Allocation, MemoryAction, MemoryPool, NameId, Nanos};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Holder {
    pub device: u32,
    pub pool: MemoryPool,
    pub stack: NameId,
    pub library: NameId,
}

/// PyTorch's first block in a segment has the segment's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKey {
    OfDriver(u64),
    OfBlock(u64),
}

struct Live {
    holder: Holder,
    bytes: u64,
    context: u64,
    references: u32,
}

#[derive(Default)]
pub struct Ledger {
    /// The owner takes them away.
    pub events: Vec<Allocation>,
    live: FxHashMap<MemoryKey, Live>,
    /// By address, the handle that is mapped there.
    mapped: BTreeMap<u64, u64>,
    totals: FxHashMap<(u32, MemoryPool), u64>,
    /// While no events are made, what each holder had at the last one.
    before_pause: Option<BTreeMap<Holder, u64>>,
    /// Their memory is freed at the next allocation. So what a program leaves to its last reset is live at its end.
    ended_contexts: Vec<u64>,
}

impl Ledger {
    pub fn total(&self, device: u32, pool: MemoryPool) -> u64 {
        self.totals.get(&(device, pool)).copied().unwrap_or(0)
    }

    /// For a trace that tells it, and that began when some was live already.
    pub fn set_total(&mut self, device: u32, pool: MemoryPool, total: u64) {
        self.totals.insert((device, pool), total);
    }

    /// While it does not record, only failures become events. When it does again, the events say what has changed since.
    #[inline]
    pub fn record(&mut self, is_on: bool, time: Nanos) {
        if is_on == self.before_pause.is_some() {
            self.switch(time);
        }
    }

    #[cold]
    fn switch(&mut self, time: Nanos) {
        let mut now = BTreeMap::new();
        self.live.values().for_each(|own| *now.entry(own.holder).or_default() += own.bytes);
        let Some(before) = self.before_pause.take() else { return self.before_pause = Some(now) };
        before.keys().for_each(|&holder| _ = now.entry(holder).or_default());
        now.retain(|holder, bytes| before.get(holder) != Some(bytes));
        for (holder, bytes) in now {
            self.events.push(event(time, holder, MemoryAction::Hold, bytes, self.total(holder.device, holder.pool)));
        }
    }

    #[inline]
    pub fn allocate(&mut self, time: Nanos, key: MemoryKey, holder: Holder, bytes: u64, context: u64) {
        if !self.ended_contexts.is_empty() {
            self.free_ended(time);
        }
        // Its free went unheard.
        if let Some(old) = self.live.insert(key, Live { holder, bytes, context, references: 1 }) {
            self.change(time, old.holder, MemoryAction::Free, old.bytes);
        }
        self.change(time, holder, MemoryAction::Allocate, bytes);
    }

    /// Returns whether it was live.
    #[inline]
    pub fn free(&mut self, time: Nanos, key: MemoryKey) -> bool {
        let Some(own) = self.live.remove(&key) else { return false };
        match own.references - 1 {
            0 => self.change(time, own.holder, MemoryAction::Free, own.bytes),
            references => _ = self.live.insert(key, Live { references, ..own }),
        }
        true
    }

    /// For memory that has no address.
    #[inline]
    pub fn change(&mut self, time: Nanos, holder: Holder, action: MemoryAction, bytes: u64) {
        let total = self.totals.entry((holder.device, holder.pool)).or_default();
        *total = match action {
            MemoryAction::Allocate => total.saturating_add(bytes),
            MemoryAction::Free => total.saturating_sub(bytes),
            MemoryAction::Hold => bytes,
            MemoryAction::Fail => *total,
        };
        if self.before_pause.is_none() {
            self.events.push(event(time, holder, action, bytes, *total));
        }
    }

    /// It is recorded in any case, with what is live.
    pub fn fail(&mut self, time: Nanos, holder: Holder, bytes: u64) {
        self.record(true, time);
        self.change(time, holder, MemoryAction::Fail, bytes);
    }

    pub fn retain(&mut self, handle: u64) {
        self.live
            .entry(MemoryKey::OfDriver(handle))
            .and_modify(|own| own.references = own.references.saturating_add(1));
    }

    pub fn map(&mut self, handle: u64, address: u64) {
        self.mapped.insert(address, handle);
        self.retain(handle);
    }

    pub fn unmap(&mut self, time: Nanos, address: u64, bytes: u64) {
        let gone = Vec::from_iter(self.mapped.extract_if(address..address.saturating_add(bytes), |_, _| true));
        gone.into_iter().for_each(|(_, handle)| _ = self.free(time, MemoryKey::OfDriver(handle)));
    }

    pub fn end_context(&mut self, context: u64) {
        self.ended_contexts.retain(|&own| own != context);
        self.ended_contexts.extend((context != 0).then_some(context));
    }

    #[cold]
    fn free_ended(&mut self, time: Nanos) {
        let ended = std::mem::take(&mut self.ended_contexts);
        let gone = Vec::from_iter(self.live.extract_if(|_, own| ended.contains(&own.context)));
        gone.into_iter().for_each(|(_, own)| self.change(time, own.holder, MemoryAction::Free, own.bytes));
    }
}

#[inline]
fn event(time: Nanos, holder: Holder, action: MemoryAction, bytes: u64, total: u64) -> Allocation {
    let Holder { device, pool, stack, library } = holder;
    Allocation { time, bytes, total, device, pool, action, stack, library }
}

#[cfg(test)]
mod tests {
    use MemoryAction::*;
    use MemoryKey::OfDriver;

    use super::*;

    fn at(stack: u32) -> Holder {
        Holder { stack: NameId(stack), ..Holder::default() }
    }

    fn taken(ledger: &mut Ledger) -> Vec<(MemoryAction, u32, u64, u64)> {
        ledger.events.drain(..).map(|own| (own.action, own.stack.0, own.bytes, own.total)).collect()
    }

    #[test]
    fn after_a_pause_each_holder_that_has_changed_is_restated() {
        let mut ledger = Ledger::default();
        (1..=2).for_each(|own| ledger.allocate(0, OfDriver(own.into()), at(own), 10, 0));
        ledger.events.clear();
        ledger.record(false, 1);
        ledger.free(2, OfDriver(1));
        (3..=4).for_each(|address| ledger.allocate(3, OfDriver(address), at(3), 7, 0));
        assert_eq!(taken(&mut ledger), []);
        ledger.fail(4, at(9), 99);
        assert_eq!(taken(&mut ledger), [(Hold, 1, 0, 24), (Hold, 3, 14, 24), (Fail, 9, 99, 24)]);
    }

    #[test]
    fn physical_memory_outlasts_its_handle_while_it_is_mapped_and_a_contexts_goes_with_it() {
        let mut ledger = Ledger::default();
        ledger.allocate(0, OfDriver(1), at(1), 10, 0);
        ledger.allocate(0, OfDriver(2), at(2), 5, 77);
        ledger.events.clear();
        ledger.map(1, 0x1000);
        ledger.free(1, OfDriver(1));
        ledger.end_context(77);
        ledger.unmap(2, 0, 0x1000);
        assert_eq!(taken(&mut ledger), []);
        ledger.unmap(3, 0x1000, 10);
        ledger.allocate(4, OfDriver(3), at(3), 1, 77);
        assert_eq!(taken(&mut ledger), [(Free, 1, 10, 5), (Free, 2, 5, 0), (Allocate, 3, 1, 1)]);
    }
}
