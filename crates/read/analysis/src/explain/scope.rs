//! The time of a device that is explained. A step that pauses before its first launch or after its last has that pause.

use gpu_prof_core::{Nanos, Span};
use gpu_prof_trace::join_touching;

use super::census::hull;
use super::explanation::Extent;
use super::inventory::{Gpu, Inventory};

pub struct Scope {
    pub extent: Extent,
    /// It covers `asked`, and all the work that passed the filters.
    pub span: Span,
    /// The times that the filters name, sorted and apart.
    pub asked: Vec<Span>,
    /// How many instances of a range those are, in the process that has most.
    pub instances: Option<usize>,
}

pub fn common(one: Span, other: Span) -> Option<Span> {
    Some(Span::new(one.start.max(other.start), one.end.min(other.end))).filter(|own| own.start < own.end)
}

impl Scope {
    pub fn of(inventory: &Inventory<'_>, gpu: &Gpu) -> Scope {
        let (selection, mut asked, mut instances) = (inventory.selection, Vec::new(), None);
        let (window, selected) = (selection.window(), gpu.used.selected);
        for &user in gpu.users.keys() {
            let Some((spans, count)) = selection.range_in(user) else { continue };
            // A range can outlast the recording, and nothing is known of the GPU then.
            let process = &inventory.run.processes[user.0];
            let recorded = process.window_rule.as_ref().and(process.windows.iter().copied().reduce(Span::union));
            asked.extend(spans.iter().filter_map(|&own| common(common(own, window)?, recorded.unwrap_or(own))));
            instances = instances.max(Some(count));
        }
        let extent = match instances {
            // The time between chosen kernels is mostly that of the others.
            _ if selection.chooses_kernels() || selected.is_none() => Extent::Work,
            Some(_) if selection.filter().range.is_none() => Extent::Steps,
            Some(_) => Extent::Range,
            None if window == Span::new(Nanos::MIN, Nanos::MAX) => Extent::Work,
            None => Extent::Times,
        };
        match extent {
            Extent::Work | Extent::Windows => asked.clear(),
            Extent::Range | Extent::Steps => asked.sort_unstable_by_key(|own| own.start),
            Extent::Times => {
                let working = hull(selected, gpu.used.left_out);
                asked.extend(working.and_then(|working| common(working, window)));
            }
        }
        join_touching(&mut asked);
        let span = asked.iter().copied().chain(selected).reduce(Span::union).unwrap_or_default();
        Scope { extent, span, asked, instances }
    }

    /// The parts of `span` that the filters name.
    pub fn asked_in(&self, span: Span) -> impl Iterator<Item = Span> {
        let first = self.asked.partition_point(|own| own.end <= span.start);
        self.asked[first..].iter().map_while(move |&own| common(own, span))
    }
}
