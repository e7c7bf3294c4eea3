//! Finds, for each range of one thread or process, the interval of each device's time that the work launched in it takes.

use gpu_prof_core::{Nanos, Span};

use crate::record::Event;

/// Ranges and launches are given by start, and of those that start together the longest first.
#[derive(Default)]
pub struct Projector {
    open: Vec<Open>,
}

struct Open {
    range: Event,
    /// All that are under it on the stack contain it, so it can stand for them until it closes.
    is_innermost: bool,
    /// By the track that it is projected on, of which a device has one.
    work: Vec<(u32, Span)>,
}

impl Projector {
    pub fn add_range(&mut self, range: Event) {
        let mut is_innermost = true;
        for outer in self.open.iter().rev() {
            is_innermost &= outer.range.span().contains(range.span());
            if outer.is_innermost || !is_innermost {
                break;
            }
        }
        self.open.push(Open { range, is_innermost, work: Vec::new() });
    }

    #[inline]
    pub fn add_launch(&mut self, call: Span, track: u32, work: Span) {
        credit(&mut self.open, call, track, work);
    }

    /// Closes the ranges that ended before `time`, and gives each one's projections to `found`.
    #[inline]
    pub fn close_before(&mut self, time: Nanos, mut found: impl FnMut(&Event, u32, Span)) {
        for at in (0..self.open.len()).rev() {
            if self.open[at].range.end < time {
                let Open { range, work, is_innermost } = self.open.remove(at);
                for (track, span) in work {
                    if is_innermost {
                        credit(&mut self.open[..at], range.span(), track, span);
                    }
                    found(&range, track, span);
                }
            } else if self.open[at].is_innermost {
                break;
            }
        }
    }
}

fn credit(open: &mut [Open], inner: Span, track: u32, work: Span) {
    for outer in open.iter_mut().rev().filter(|outer| outer.range.span().contains(inner)) {
        match outer.work.iter_mut().find(|(own, _)| *own == track) {
            Some((_, known)) => *known = known.union(work),
            None => outer.work.push((track, work)),
        }
        if outer.is_innermost {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use zerocopy::FromZeros;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_range_covers_the_work_of_every_call_that_it_holds(
            mut seeds in prop::collection::vec((0..30i64, -15..1i64, prop::option::of(0..1000i64)), 0..40),
        ) {
            seeds.sort();
            let span = |&(start, length, _): &(i64, i64, _)| Span::new(start, start - length);
            let (mut projector, mut found) = (Projector::default(), vec![None; seeds.len()]);
            for (descriptor, seed) in (0..).zip(&seeds) {
                projector.close_before(seed.0, |range, _, work| found[range.descriptor as usize] = Some(work));
                match seed.2 {
                    Some(time) => projector.add_launch(span(seed), 0, Span::new(time, time + 5)),
                    None => projector.add_range(Event { start: seed.0, end: span(seed).end, descriptor, ..Event::new_zeroed() }),
                }
            }
            projector.close_before(Nanos::MAX, |range, _, work| found[range.descriptor as usize] = Some(work));
            for (range, found) in seeds.iter().zip(found).filter(|(seed, _)| seed.2.is_none()) {
                let inside = seeds.iter().filter(|call| span(range).contains(span(call))).filter_map(|call| call.2);
                prop_assert_eq!(found, inside.map(|time| Span::new(time, time + 5)).reduce(Span::union));
            }
        }
    }
}
