//! The program's own ranges and marks, from NVTX or ROCTx.

use gpu_prof_core::{Marker, RangeStyle};
use gpu_prof_recording::Entry;

use crate::source::{Claim, Output, Payload, Source};

pub struct Markers;

impl Source for Markers {
    fn claim_range<'a>(&self, id: u64, style: RangeStyle, marker: Marker<'a>, _: &dyn Payload) -> Option<Claim<'a>> {
        Some(Claim::Recorded(Entry::Begin { id, style, marker }))
    }

    fn marked(&self, out: Output<'_>, marker: Marker<'_>) {
        if out.is_in_window {
            out.queue.append(Entry::Mark(marker));
        }
    }
}
