//! Finds the contributions of each collective: by communicator and sequence, or where a trace lacks those, by order.

use std::io;

use gpu_prof_core::{Exchange, Nanos, Process, Run, Span, TraceSource};
use rustc_hash::{FxHashMap, FxHashSet};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::contribution::{Contribution, MatchedBy, Mismatch, Series};
use super::link::Bounds;
use super::{Parties, gather};
use crate::sort::{Record, Scratch, Sorter, Spool};

/// Each process's contributions span all sequences, so all runs on disk are open at once. This keeps them few.
const SORTER_BYTES: usize = 48 << 20;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
struct BySequence(Contribution);

impl Record for BySequence {
    type Key = (Series, Option<u64>, u32);

    fn key(&self) -> Self::Key {
        (self.0.series, self.0.sequence(), self.0.party)
    }
}

/// What is known of a series of collectives.
#[derive(Default)]
struct Members {
    /// Each party, with how many it has.
    counts: Vec<(usize, u64)>,
    /// Otherwise the n-th of each is the same, even if some ended sooner.
    lacks_beginning: bool,
    doubt: Option<Mismatch>,
}

pub struct Matched {
    /// Those of a collective stand together.
    contributions: Spool<Contribution>,
    series: FxHashMap<Series, Members>,
    lacks_ranks: bool,
}

impl Matched {
    pub fn of(source: &dyn TraceSource, parties: &Parties, scratch: &Scratch) -> io::Result<Matched> {
        let (mut sorter, mut series) = (Sorter::with_bytes(scratch, SORTER_BYTES), FxHashMap::<_, Members>::default());
        let (run, mut on_gpus) = (source.run(), FxHashSet::default());
        gather::contributions(source, parties, |mut own| {
            let by = own.series.by();
            on_gpus.extend((!own.is_on_host()).then_some(own.party()));
            if by != MatchedBy::Nothing && !(by == MatchedBy::Sequence && own.series.is_of_messages()) {
                let members = series.entry(own.series).or_default();
                let count = members.counts.pop_if(|last| last.0 == own.party()).map_or(0, |last| last.1);
                members.counts.push((own.party(), count + 1));
                members.lacks_beginning |= !has_beginning(&run.processes[own.process().0]);
                if by != MatchedBy::Sequence {
                    own.set_sequence(Some(count));
                }
            }
            sorter.push(BySequence(own))
        })?;
        doubt_counts(run, parties, &on_gpus, &mut series);

        let (mut contributions, mut overlaps) = (Spool::new(scratch), Overlaps::default());
        sorter.drain(|BySequence(own)| {
            if matches!(own.series.by(), MatchedBy::Order | MatchedBy::KernelName) && !overlaps.bear_out(own) {
                series.entry(own.series).and_modify(|members| _ = members.doubt.get_or_insert(Mismatch::NotTogether));
            }
            contributions.push(*own)
        })?;
        Ok(Matched { contributions, series, lacks_ranks: parties.lacks_ranks })
    }

    /// Gives the contributions of each collective and each message, with their mismatch set.
    pub fn each(&self, mut each: impl FnMut(&mut [Contribution]) -> io::Result<()>) -> io::Result<()> {
        let are_together = |one: &Contribution, next: &Contribution| {
            one.series.by() != MatchedBy::Nothing && (one.series, one.sequence()) == (next.series, next.sequence())
        };
        self.contributions.each_run(are_together, |joint| {
            let members = self.series.get(&joint[0].series);
            if let Some(doubt) = members.and_then(|own| own.doubt) {
                return joint.chunks_mut(1).try_for_each(|own| {
                    // Such kernels are an all-to-all only if all ranks ran them together.
                    own[0].mismatch =
                        if own[0].may_be_point_to_point != 0 { Mismatch::PeerUnknown } else { doubt } as u8;
                    own[0].set_sequence(None);
                    each(own)
                });
            }
            let doubt = match joint[0].mismatch() {
                None if joint[0].series.is_of_messages() => doubt_of_message(joint),
                None => doubt_of(joint, members.map_or(0, |own| own.counts.len()), self.lacks_ranks),
                known => known,
            };
            joint.iter_mut().for_each(|own| own.mismatch = doubt.map_or(0, |own| own as u8));
            each(joint)
        })
    }
}

fn has_beginning(process: &Process) -> bool {
    let is_whole = process.window_rule.is_none() && process.windows.len() <= 1 && !process.lacks_beginning;
    is_whole && process.imported_from.is_none() && process.losses.dropped == 0
}

/// The n-th of one rank is the n-th of another only if both have as many, or all from the first.
fn doubt_counts(run: &Run, parties: &Parties, on_gpus: &FxHashSet<usize>, series: &mut FxHashMap<Series, Members>) {
    let ranks = FxHashSet::from_iter(on_gpus.iter().map(|&party| run.processes[parties.all[party].first.0].rank));
    // Nothing else tells that those processes are of one job.
    let is_job = ranks.len() == on_gpus.len() && !ranks.contains(&None) && ranks.len() > 1;
    for (series, members) in series {
        let differ = members.counts.windows(2).any(|pair| pair[0].1 != pair[1].1);
        members.doubt = match series.by() {
            MatchedBy::KernelName if !is_job => Some(Mismatch::Alone),
            MatchedBy::KernelName if differ || members.counts.len() < on_gpus.len() => Some(Mismatch::CountsDiffer),
            MatchedBy::Order if differ && members.lacks_beginning => Some(Mismatch::CountsDiffer),
            _ => None,
        };
    }
}

/// Whether one shift of each rank's clock, but for its drift, makes all its kernels of a series overlap the first rank's.
#[derive(Default)]
struct Overlaps {
    series: Series,
    /// The first party of the series, and its last contribution.
    first: Option<(usize, Option<u64>, Span)>,
    /// With the time that they hold for.
    by_party: FxHashMap<usize, (Bounds, Nanos)>,
}

impl Overlaps {
    fn bear_out(&mut self, own: &Contribution) -> bool {
        if std::mem::replace(&mut self.series, own.series) != own.series {
            self.first = None;
            self.by_party.clear();
        }
        let Some((_, sequence, fixed)) = self.first.filter(|first| first.0 != own.party()) else {
            self.first = Some((own.party(), own.sequence(), own.span));
            return true;
        };
        let must_overlap = own.series.by() == MatchedBy::KernelName || own.exchange() == Exchange::AllWithAll;
        if sequence != own.sequence() || !must_overlap {
            return true;
        }
        let (bounds, time) = self.by_party.entry(own.party()).or_insert((Bounds::ANY, own.span.start));
        *bounds = bounds.after(own.span.start - std::mem::replace(time, own.span.start)).and(fixed, own.span);
        bounds.is_possible()
    }
}

fn doubt_of_message(joint: &[Contribution]) -> Option<Mismatch> {
    match joint {
        [_] => Some(Mismatch::MissingOnSome),
        [one, other] if one.direction != other.direction => None,
        _ => Some(Mismatch::Disagree),
    }
}

fn doubt_of(joint: &[Contribution], members: usize, lacks_ranks: bool) -> Option<Mismatch> {
    let devices = joint.iter().map(|own| u64::from(own.devices)).sum::<u64>();
    let mut sizes = joint.iter().filter(|own| own.has_equal_sizes != 0).filter_map(Contribution::bytes);
    let first_size = sizes.next();
    let differs = |own: &Contribution| (own.operation, own.exchange) != (joint[0].operation, joint[0].exchange);
    // A communicator of unknown size may take in the ranks that are absent, and one of those may have been the last.
    let size = joint.iter().filter_map(Contribution::ranks).max();
    let has_one_twice = joint.windows(2).any(|pair| pair[0].party == pair[1].party);
    if joint.iter().any(differs) || sizes.any(|own| Some(own) != first_size) || has_one_twice {
        Some(Mismatch::Disagree)
    } else if joint.len() < members {
        Some(Mismatch::MissingOnSome)
    } else if size.map_or(lacks_ranks, |size| devices < size.into()) {
        Some(Mismatch::RanksUntraced)
    } else {
        (members < 2).then_some(Mismatch::Alone)
    }
}
