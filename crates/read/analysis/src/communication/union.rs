//! The length of spans that come only roughly in order, with overlaps counted once.

use std::collections::VecDeque;

use gpu_prof_core::{Nanos, Span};

/// Spans that overlap come close together, so only these last few are compared.
const MOST_RECENT: usize = 32;

#[derive(Default)]
pub struct RecentUnion {
    pub length: Nanos,
    /// None overlaps another.
    recent: VecDeque<Span>,
    end: Option<Nanos>,
}

impl RecentUnion {
    /// Returns how much of it is new.
    pub fn add(&mut self, span: Span) -> Nanos {
        if span.duration() <= 0 {
            return 0;
        }
        let (mut whole, mut known) = (span, 0);
        if self.end.is_some_and(|end| span.start < end) {
            self.recent.retain(|&own| {
                if own.overlaps(span) {
                    (whole, known) = (whole.union(own), known + own.duration());
                }
                !own.overlaps(span)
            });
        }
        self.recent.drain(..self.recent.len().saturating_sub(MOST_RECENT - 1));
        self.recent.push_back(whole);
        self.end = self.end.max(Some(span.end));
        self.length = self.length.saturating_add(whole.duration() - known);
        whole.duration() - known
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_overlaps_counts_once_in_any_order() {
        let mut union = RecentUnion::default();
        let added =
            [(50, 60), (10, 20), (10, 15), (18, 55), (70, 70)].map(|(start, end)| union.add(Span::new(start, end)));
        assert_eq!((added, union.length), ([10, 10, 0, 30, 0], 50));
    }
}
