//! Which range lies in which.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use gpu_prof_core::{Names, Range, Span, limits, text};

#[derive(Clone, Copy)]
pub struct Nested<'a> {
    pub range: &'a Range,
    /// An index into the same list, before this one's own.
    pub parent: Option<u32>,
    pub level: u32,
}

/// A range that has begun and may yet hold another.
#[derive(Clone, Copy)]
struct Open {
    span: Span,
    index: u32,
    /// All that are under it on the stack contain it, so none of those is a tighter parent.
    is_innermost: bool,
}

/// The parent is the shortest range of the thread that contains the child, whatever its domain. Of two with the same
/// times, the first is the parent.
pub fn nest<'a>(ranges: impl Iterator<Item = &'a Range>) -> Vec<Nested<'a>> {
    let mut sorted: Vec<_> =
        ranges.map(|range| ((range.thread, range.span.start, Reverse(range.span.end)), range)).collect();
    sorted.sort_by_key(|&(key, _)| key);

    let (mut nested, mut stack) = (Vec::<Nested<'_>>::with_capacity(sorted.len()), Vec::<Open>::new());
    for of_thread in sorted.chunk_by(|a, b| a.0.0 == b.0.0) {
        stack.clear();
        for &((_, start, Reverse(end)), range) in of_thread {
            let (span, mut parent, mut is_innermost) = (Span::new(start, end), None::<Open>, true);
            for at in (0..stack.len()).rev() {
                let open = stack[at];
                if open.span.end < start {
                    stack.remove(at);
                } else if open.span.end < end {
                    is_innermost = false;
                } else {
                    let is_tighter =
                        |known: &Open| known.span.duration() < open.span.duration() || known.span == open.span;
                    parent = parent.filter(is_tighter).or(Some(open));
                    if open.is_innermost {
                        break;
                    }
                }
            }
            stack.push(Open { span, index: nested.len() as u32, is_innermost });
            let parent = parent.map(|parent| parent.index);
            nested.push(Nested { range, parent, level: parent.map_or(0, |parent| nested[parent as usize].level + 1) });
        }
    }
    nested
}

/// Past the limit, the reports that visit a launch once for each range around it would take hours.
pub fn check_depth(ranges: &[Range], names: &Names) -> io::Result<()> {
    if ranges.len() <= limits::RANGE_DEPTH {
        return Ok(());
    }
    let mut sorted = Vec::from_iter(ranges);
    sorted.sort_by_key(|range| range.span.start);
    let mut open = rustc_hash::FxHashMap::<u32, BinaryHeap<Reverse<i64>>>::default();
    for range in sorted {
        let ends = open.entry(range.thread).or_default();
        while ends.peek().is_some_and(|&Reverse(end)| end <= range.span.start) {
            ends.pop();
        }
        ends.push(Reverse(range.span.end));
        if ends.len() > limits::RANGE_DEPTH {
            return Err(io::Error::other(format!(
                "the range \"{}\" lies in {} on its thread, which is the limit for reports that join ranges to launches or to each other. \
                 The program may push ranges and never pop them. `-r ranges` and the other summaries have no such limit",
                text::fit(names.get(range.name), 60),
                text::counted(limits::RANGE_DEPTH as u64, "other"),
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_parent_is_the_shortest_that_contains(seeds in prop::collection::vec((0..2u32, 0..20i64, 0..12i64), 0..40)) {
            let range = |&(thread, start, length)| Range { thread, span: Span::new(start, start + length), ..Range::default() };
            let ranges: Vec<_> = seeds.iter().map(range).collect();
            let nested = nest(ranges.iter());
            for (index, child) in nested.iter().enumerate() {
                let around = nested[..index].iter().map(|other| other.range);
                let around = around.filter(|other| other.thread == child.range.thread && other.span.contains(child.range.span));
                let parent = child.parent.map(|parent| nested[parent as usize].range);
                prop_assert!(parent.is_none_or(|parent| around.clone().any(|other| other == parent)));
                prop_assert_eq!(parent.map(|range| range.span.duration()), around.map(|range| range.span.duration()).min());
            }
        }
    }
}
