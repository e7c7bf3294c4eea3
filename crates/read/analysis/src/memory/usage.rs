//! What going through the allocations finds.

use gpu_prof_core::{Allocation, Holder, MemoryPool, NameId, ProcessId, Run};

use super::gauge::{Levels, Moment};
use super::history::MemoryHistory;

/// What one process held of one device, or pinned on its host. Its size grows with the distinct stacks only.
pub struct DeviceMemory {
    pub process: ProcessId,
    /// `None` for the host.
    pub device: Option<u32>,
    /// PyTorch's blocks, and what the driver gave to anything else. Its segments are not among them.
    pub holdings: Vec<Holding>,
    pub pools: Vec<PoolUse>,
    /// The sum of the holdings.
    pub in_use: Levels,
    pub failure: Option<Failure>,
    pub growth: Option<Growth>,
    /// The steps in which PyTorch's allocator had to give its cache back to get a segment.
    pub retries: Vec<u64>,
    /// Empty unless it was asked for.
    pub history: MemoryHistory,
}

pub struct Holding {
    pub holder: Holder,
    pub levels: Levels,
    pub allocations: u64,
    pub allocated_bytes: u64,
    /// What it gains in a step, if it does so steadily.
    pub bytes_per_step: Option<f64>,
    /// It gains blocks too, and not only larger ones.
    pub gains_blocks: bool,
}

/// What the driver gave out is told apart by the library that asked for it.
pub struct PoolUse {
    pub pool: MemoryPool,
    pub library: NameId,
    pub levels: Levels,
    pub most: u64,
}

/// The last one.
#[derive(Clone, Copy)]
pub struct Failure {
    pub request: Allocation,
    /// Otherwise PyTorch did not ask it.
    pub driver_refused: bool,
    /// With those before it.
    pub count: u64,
    pub later_allocations: u64,
}

pub struct Growth {
    pub first_step: u64,
    pub last_step: u64,
    /// The most that was in use in the last few steps.
    pub late_peak: u64,
}

impl DeviceMemory {
    pub fn peak(&self) -> u64 {
        self.in_use.at(Moment::Peak)
    }

    pub fn pool(&self, pool: MemoryPool) -> Levels {
        self.pools.iter().filter(|own| own.pool == pool).fold(Levels::default(), |sum, own| sum.plus(own.levels))
    }

    pub fn size(&self, run: &Run) -> Option<u64> {
        Some(run.processes[self.process.0].device(self.device?)?.memory_bytes).filter(|&bytes| bytes > 0)
    }

    /// As in "GPU 0: NVIDIA H100 (rank 3)".
    pub fn title(&self, run: &Run) -> String {
        let process = &run.processes[self.process.0];
        let place = self.device.map_or("the host".to_owned(), |id| process.device_title(id));
        if run.processes.len() > 1 { format!("{place} ({})", process.title()) } else { place }
    }
}
