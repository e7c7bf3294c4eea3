//! How long the host's threads wait for the GPU.

use gpu_prof_core::{CallRole, Nanos, ProcessId};
use gpu_prof_trace::{Call, Work};

use super::inventory::Inventory;
use crate::recent::RecentMap;

/// How far the GPU's clock and the host's can be apart.
const CLOCK_ERROR: Nanos = 5_000;

/// When the last wait of each thread ends, so that a call within another counts once.
#[derive(Default)]
pub struct Waits(RecentMap<(ProcessId, u32), Nanos>);

impl Waits {
    /// The time that the call adds. Calls come in the order of their starts, each with the copies that it asked for.
    #[inline]
    pub fn add(&mut self, inventory: &Inventory<'_>, call: &Call, copies: &[Work]) -> Option<Nanos> {
        let blocks = |copy: &Work| {
            let is_pageable = inventory.subject(copy.tag).transfer().is_some_and(|own| own.is_pageable);
            is_pageable || copy.span.start < call.span.end && copy.span.end <= call.span.end + CLOCK_ERROR
        };
        let is_wait = call.role() == CallRole::Wait || call.role() == CallRole::Copy && copies.iter().any(blocks);
        if !is_wait || !inventory.selection.has_host_event(call.process(), call.span) {
            return None;
        }
        let until = self.0.get_or((call.process(), call.thread), || Nanos::MIN);
        let start = std::mem::replace(until, call.span.end.max(*until)).max(call.span.start);
        Some(call.span.end - start).filter(|&time| time > 0)
    }
}
