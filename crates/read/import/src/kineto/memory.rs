//! The events of `profile_memory=True`, which are the blocks of PyTorch's caching allocator.

use gpu_prof_core::{Holder, Ledger, MemoryAction, MemoryKey, MemoryPool, NameId, Nanos, ProcessId};

use super::event::{Event, MemoryValues};
use crate::builder::Builder;

/// `c10::DeviceType`, for CUDA and for HIP.
const GPUS: [u32; 2] = [1, 6];

pub struct Block {
    pub time: Nanos,
    pub thread: u32,
    pub stack: NameId,
    pub device: u32,
    pub has_failed: bool,
    pub fields: MemoryValues,
}

impl Block {
    /// `None` for any other event, and for the host's memory.
    pub fn of(event: &Event) -> Option<Block> {
        let (values, has_failed) = (&event.values, event.name == b"[OutOfMemory]");
        let is_of_gpu = values.memory.device_type.is_some_and(|own| GPUS.contains(&own));
        let (time, device) =
            values.moment().zip(values.device).filter(|_| is_of_gpu && (has_failed || event.name == b"[memory]"))?;
        Some(Block { time, thread: 0, stack: NameId(0), device, has_failed, fields: values.memory })
    }
}

/// `blocks` are in the order of time. Those of 2021 have neither addresses nor totals.
pub fn add(blocks: &[Block], process: ProcessId, builder: &mut Builder) {
    let mut ledger = Ledger::default();
    for &Block { time, stack, device, has_failed, fields, .. } in blocks {
        let (change, holder) =
            (fields.change.unwrap_or(0), Holder { device, pool: MemoryPool::Blocks, ..Holder::default() });
        let (bytes, key) = (change.unsigned_abs(), fields.address.map(MemoryKey::OfBlock));
        if let Some(reserved) = fields.reserved.filter(|&own| own != ledger.total(device, MemoryPool::Reserved)) {
            ledger.change(time, Holder { pool: MemoryPool::Reserved, ..holder }, MemoryAction::Hold, reserved);
        }
        let before = fields
            .allocated
            .map(|after| if has_failed { after } else { after.saturating_add_signed(change.saturating_neg()) });
        before.into_iter().for_each(|total| ledger.set_total(device, MemoryPool::Blocks, total));
        match key {
            _ if has_failed => ledger.fail(time, Holder { stack, ..holder }, bytes),
            Some(key) if change > 0 => ledger.allocate(time, key, Holder { stack, ..holder }, bytes, 0),
            Some(key) if ledger.free(time, key) => {}
            _ => {
                ledger.change(time, holder, if change > 0 { MemoryAction::Allocate } else { MemoryAction::Free }, bytes)
            }
        }
        builder.events(process).allocations.append(&mut ledger.events);
    }
}
