//! The collectives and messages of a job, matched across its ranks. `docs/clusters.md` has the rules and their reasons.
//!
//! They are sorted twice, on disk if they are many: by sequence to match them, and then by time.

mod clocks;
mod contribution;
mod describe;
mod gather;
mod joint;
mod link;
mod matching;
mod parties;
mod splits;
mod unmatched;

use std::io;

use clocks::Links;
pub use contribution::Contribution;
use gpu_prof_core::{Clock, Run, TraceSource};
pub use joint::{Bandwidth, Joint};
use matching::Matched;
pub use parties::Parties;
pub use unmatched::Unmatched;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::filter::Selection;
use crate::offset::Offset;
use crate::rearranged::Rearranged;
use crate::sort::{Record, Scratch, Sorter, Spool};

pub struct Collectives {
    pub parties: Parties,
    /// Of collectives and messages, before any filter.
    pub count: u64,
    /// In the order of their joints' starts.
    contributions: Spool<Contribution>,
    clocks: Option<Vec<(Clock, Offset)>>,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
struct ByJoint(Contribution);

impl Record for ByJoint {
    type Key = [i64; 2];

    fn key(&self) -> Self::Key {
        self.0.joint
    }
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
struct ByProcess(Contribution);

impl Record for ByProcess {
    type Key = u32;

    fn key(&self) -> Self::Key {
        self.0.process
    }
}

impl Collectives {
    /// Of the whole trace, since a filter would upset their order. Their times are those of the lined-up clocks.
    pub(crate) fn of(source: &dyn TraceSource, scratch: &Scratch) -> io::Result<Collectives> {
        let (run, parties) = (source.run(), Parties::of(source.run()));
        let (matched, mut links) = (Matched::of(source, &parties, scratch)?, Links::new(run, &parties));
        if !links.is_one_clock() {
            matched.each(|joint| {
                links.add(joint);
                Ok(())
            })?;
        }
        let clocks = links.fit(run, &parties);
        let offsets = clocks.as_ref().map(|clocks| Rearranged::offsets(run, clocks).0);

        let (mut sorter, mut count, mut arrivals) = (Sorter::new(scratch), 0, Vec::new());
        matched.each(|joint| {
            for own in joint.iter_mut() {
                let offset = offsets.as_ref().map(|all| &all[own.process().0]);
                if let Some(offset) = offset.filter(|offset| offset.span(own.span).is_possible()) {
                    (own.span, own.posted) = (offset.span(own.span), offset.moved(own.posted));
                }
            }
            joint::measure(joint, &mut arrivals);
            let start = joint.iter().map(|own| own.span.start).min().unwrap_or_default();
            // Of those that start together, that of the lowest rank comes first.
            let number = (joint[0].party() as i64) << contribution::JOINT_BITS | count as i64;
            count += 1;
            joint.iter().try_for_each(|own| sorter.push(ByJoint(Contribution { joint: [start, number], ..*own })))
        })?;
        drop(matched);
        let mut contributions = Spool::new(scratch);
        sorter.drain(|own| contributions.push(own.0))?;
        Ok(Collectives { parties, count, contributions, clocks })
    }

    /// Whether it has processes that are not known to share a clock.
    pub fn may_move(run: &Run) -> bool {
        !Links::new(run, &Parties::of(run)).is_one_clock()
    }

    /// One for each process, if the run has several clocks.
    pub(crate) fn clocks(&self) -> Option<&[(Clock, Offset)]> {
        self.clocks.as_deref()
    }

    /// The contributions that pass the filters, a process at a time.
    pub fn by_process(
        &self,
        run: &Run,
        selection: &Selection,
        scratch: &Scratch,
        mut each: impl FnMut(&Contribution) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut sorter = Sorter::new(scratch);
        self.each(run, selection, |joint| {
            let mut chosen = joint.contributions.iter().filter(|own| own.is_selected(run, selection));
            chosen.try_for_each(|&own| sorter.push(ByProcess(own)))
        })?;
        sorter.drain(|own| each(&own.0))
    }

    /// In the order of their starts, those of which some rank's contribution passes the filters.
    pub fn each(
        &self,
        run: &Run,
        selection: &Selection,
        mut each: impl FnMut(Joint<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.contributions.each_run(
            |one, next| one.joint == next.joint,
            |contributions| match contributions.iter().any(|own| own.is_selected(run, selection)) {
                true => each(Joint { contributions }),
                false => Ok(()),
            },
        )
    }
}
