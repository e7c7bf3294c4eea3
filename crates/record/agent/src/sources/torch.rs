//! PyTorch's operators, which come as ranges.
//!
//! PyTorch puts a serial number in each one's name, and they outnumber a program's own ranges by far. So the name is
//! taken apart here, and operators are a kind of their own, which nsys's reports do not see.
//!
//! To name them costs a third of a step. So a thread that names one outside a window is muted, until it next shows itself in one
//! or in a capture.

use std::cell::Cell;
use std::sync::OnceLock;

use gpu_prof_core::{Marker, RangeStyle};
use gpu_prof_recording::Entry;
use gpu_prof_strings::operator_name;

use crate::source::{Claim, Output, Payload, Source};

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub struct Torch {
    /// Looked for at the first operator, by when PyTorch has been loaded.
    functions: OnceLock<Option<gpu_prof_python::Torch>>,
}

impl Torch {
    fn functions(&self) -> Option<gpu_prof_python::Torch> {
        *self.functions.get_or_init(gpu_prof_python::Torch::find)
    }

    #[inline]
    fn unmute(&self) {
        if IS_MUTED.take() {
            self.functions().inspect(|own| own.unmute_operators());
        }
    }
}

impl Source for Torch {
    fn range_begins(&self, out: Output<'_>, marker: Marker<'_>) {
        if out.matters() {
            self.unmute();
        } else if marker.domain.is_empty() && operator_name::parse(marker.name).is_some() {
            IS_MUTED.set(self.functions().is_some_and(|own| own.mute_operators()));
        }
    }

    fn window_opened(&self, _: Output<'_>) {
        self.unmute();
    }

    fn capture_begins(&self, _: Output<'_>) {
        // Autograd's thread takes the state of the one that it works for, so it may be muted without knowing.
        IS_MUTED.set(self.functions.get().is_some());
        self.unmute();
    }

    fn hears_calls(&self) -> bool {
        true
    }

    fn call_begins(&self, _: Output<'_>, _: u64) {
        self.unmute();
    }

    fn claim_range<'a>(&self, id: u64, _: RangeStyle, marker: Marker<'a>, _: &dyn Payload) -> Option<Claim<'a>> {
        let [name, shapes] = operator_name::parse(marker.name).filter(|_| marker.domain.is_empty())?;
        Some(Claim::Recorded(Entry::Operator { id, marker: Marker { name, domain: shapes, ..marker } }))
    }
}
