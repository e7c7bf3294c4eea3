//! The memory of the simulated devices, and a caching allocator like PyTorch's.

use std::collections::BTreeMap;

use gpu_prof_core::{Holder, Ledger, MemoryAction, MemoryKey, MemoryPool, NameId, Nanos};

/// Of each device. What is `None` has no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capacity {
    pub size: Option<u64>,
    pub others: u64,
    /// Of what the caching allocator may reserve.
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub name: String,
    pub bytes: u64,
    pub device: u32,
    pub pool: MemoryPool,
    pub library: String,
    /// The program goes on if it fails.
    pub is_caught: bool,
}

struct Segment {
    device: u32,
    bytes: u64,
    used: u64,
}

struct Live {
    key: MemoryKey,
    bytes: u64,
    segment: Option<u64>,
}

#[derive(Default)]
pub struct Memory {
    pub ledger: Ledger,
    pub capacity: Capacity,
    /// By name, the newest last.
    live: BTreeMap<String, Vec<Live>>,
    /// By address.
    segments: BTreeMap<u64, Segment>,
    last_address: u64,
}

impl Memory {
    /// A cached segment that has room for it.
    pub fn segment_for(&self, request: &Request) -> Option<u64> {
        let has_room = |own: &Segment| own.device == request.device && own.bytes - own.used >= request.bytes;
        self.segments.iter().find(|own| request.pool == MemoryPool::Blocks && has_room(own.1)).map(|own| *own.0)
    }

    pub fn is_over_limit(&self, request: &Request) -> bool {
        let reserved = self.ledger.total(request.device, MemoryPool::Reserved).saturating_add(request.bytes);
        request.pool == MemoryPool::Blocks && self.capacity.limit.is_some_and(|limit| reserved > limit)
    }

    /// Asks the driver, for a segment if the request is for a block. Returns the address.
    pub fn take(&mut self, time: Nanos, request: &Request, mut holder: Holder) -> Option<u64> {
        let &Request { bytes, device, pool, .. } = request;
        let others = Holder { device, pool: MemoryPool::OtherProcesses, ..Holder::default() };
        if self.ledger.total(device, others.pool) != self.capacity.others {
            self.ledger.change(time, others, MemoryAction::Hold, self.capacity.others);
        }
        holder.pool = if pool == MemoryPool::Blocks { MemoryPool::Reserved } else { pool };
        let taken = [MemoryPool::Device, MemoryPool::Reserved, others.pool].map(|pool| self.ledger.total(device, pool));
        let is_bounded = !matches!(pool, MemoryPool::Pinned | MemoryPool::Managed);
        if is_bounded
            && self.capacity.size.is_some_and(|size| taken.into_iter().fold(bytes, u64::saturating_add) > size)
        {
            self.ledger.fail(time, holder, bytes);
            return None;
        }
        self.last_address += 1;
        self.ledger.allocate(time, MemoryKey::OfDriver(self.last_address), holder, bytes, 0);
        self.segments
            .extend((pool == MemoryPool::Blocks).then_some((self.last_address, Segment { device, bytes, used: 0 })));
        Some(self.last_address)
    }

    /// `address` is what [`Self::segment_for`] or [`Self::take`] has given.
    pub fn keep(&mut self, time: Nanos, request: &Request, holder: Holder, address: u64) {
        let mut own = Live { key: MemoryKey::OfDriver(address), bytes: request.bytes, segment: None };
        if let Some(segment) = self.segments.get_mut(&address) {
            (segment.used, self.last_address) = (segment.used + own.bytes, self.last_address + 1);
            (own.key, own.segment) = (MemoryKey::OfBlock(self.last_address), Some(address));
            self.ledger.allocate(time, own.key, Holder { library: NameId(0), ..holder }, own.bytes, 0);
        }
        self.live.entry(request.name.clone()).or_default().push(own);
    }

    /// Frees the newest of that name, and returns whether it went back to the driver.
    pub fn free(&mut self, time: Nanos, name: &str) -> bool {
        let Some(own) = self.live.get_mut(name).and_then(Vec::pop) else { return false };
        self.ledger.free(time, own.key);
        own.segment.and_then(|at| self.segments.get_mut(&at)).map(|segment| segment.used -= own.bytes).is_none()
    }

    /// Returns how many segments went back to the driver.
    pub fn empty_cache(&mut self, time: Nanos, device: u32) -> usize {
        let unused = self.segments.extract_if(.., |_, own| own.device == device && own.used == 0);
        unused.map(|(address, _)| self.ledger.free(time, MemoryKey::OfDriver(address))).count()
    }
}
