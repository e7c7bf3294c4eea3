//! What the ranks of a job spent on communicating and on waiting for each other, added up.

mod calls;
mod union;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

pub use calls::CommCalls;
use gpu_prof_core::{NameId, Nanos, Problem, ProcessId, Span};
use gpu_prof_trace::{Bandwidth, Contribution, Joint, Steps, Trace, Unmatched};
use rustc_hash::FxHashMap;
pub use union::RecentUnion;

#[derive(Default)]
pub struct Communication {
    /// By party.
    pub ranks: BTreeMap<usize, OfRank>,
    /// By operation and communicator.
    pub operations: BTreeMap<(NameId, NameId), OfOperation>,
    /// By the name of a call of MPI or gloo, if any was matched.
    pub waiting_in: FxHashMap<NameId, u128>,
    /// By the number of a step: how long the process waited for others, and how long they all waited for it.
    pub in_steps: FxHashMap<(ProcessId, u64), [Nanos; 2]>,
    pub warning: Option<Problem>,
}

#[derive(Default)]
pub struct OfRank {
    pub waiting: Lanes,
    /// The part of that which is for messages, if it has any that are matched.
    pub bubbles: Option<Lanes>,
    /// When all the others waited for it.
    pub late: Lanes,
    pub on_host: Option<Lanes>,
    pub matched: u64,
    pub unmatched: u64,
    pub times_last: u64,
}

#[derive(Default)]
pub struct OfOperation {
    pub parties: BTreeSet<usize>,
    pub matched: u64,
    pub unmatched: u64,
    pub bytes: Option<u128>,
    pub time: u128,
    pub waiting: u128,
    pub bandwidth: Bandwidth,
    /// By party: by how much in all, and how often.
    pub late: BTreeMap<usize, (RecentUnion, u64)>,
}

/// Collectives on several streams or threads can wait at once, and that counts once for each device and for the host.
#[derive(Default)]
pub struct Lanes(BTreeMap<Option<u32>, RecentUnion>);

impl Lanes {
    fn add(&mut self, of: &Contribution, span: Span) -> Nanos {
        self.0.entry((!of.is_on_host()).then_some(of.lane)).or_default().add(span)
    }

    pub fn length(&self) -> u128 {
        self.0.values().map(|own| own.length as u128).sum()
    }
}

impl Communication {
    pub fn of(trace: &Trace, steps: &Steps) -> io::Result<Communication> {
        let (collectives, mut all, mut unmatched) =
            (trace.collectives()?, Communication::default(), Unmatched::default());
        collectives.each(trace.run(), trace.selection(), |joint| {
            unmatched.add(trace.run(), &collectives.parties, joint);
            all.add(trace, steps, joint);
            Ok(())
        })?;
        Ok(Communication { warning: unmatched.warning(), ..all })
    }

    fn add(&mut self, trace: &Trace, steps: &Steps, joint: Joint<'_>) {
        let (run, first) = (trace.run(), joint.first());
        let sum = self.operations.entry((first.operation, first.communicator)).or_default();
        sum.parties.extend(joint.contributions.iter().map(Contribution::party));
        sum.bytes = first.bytes().map(|bytes| sum.bytes.unwrap_or(0) + u128::from(bytes)).or(sum.bytes);
        sum.bandwidth = sum.bandwidth.and(joint.bandwidth(&run.names).unwrap_or_default());
        *if joint.mismatch().is_none() { &mut sum.matched } else { &mut sum.unmatched } += 1;
        if let Some(last) = joint.last() {
            let (by, times) = sum.late.entry(last.party()).or_default();
            by.add(last.lateness());
            *times += 1;
        }
        for own in joint.contributions.iter().filter(|own| own.is_selected(run, trace.selection())) {
            let rank = self.ranks.entry(own.party()).or_default();
            let added = own.is_on_host().then(|| rank.on_host.get_or_insert_default().add(own, own.span));
            // One call may end many.
            sum.time += added.filter(|_| own.is_nonblocking() || joint.is_message()).unwrap_or(own.time()) as u128;
            let Some(waiting) = own.waiting() else {
                rank.unmatched += 1;
                continue;
            };
            let added = rank.waiting.add(own, waiting) as u128;
            // So may one kernel.
            sum.waiting += if joint.is_message() || own.is_nonblocking() { added } else { waiting.duration() as u128 };
            rank.matched += 1;
            if own.is_on_host() {
                *self.waiting_in.entry(own.call).or_default() += added;
            }
            if joint.is_message() {
                rank.bubbles.get_or_insert_default().add(own, waiting);
            }
            rank.times_last += u64::from(own.late_by > 0);
            let late = if own.late_by > 0 { rank.late.add(own, own.lateness()) } else { 0 };
            if let Some(step) = steps.of(own.process()).and_then(|found| found.step_at(own.span.start)) {
                let sums = self.in_steps.entry((own.process(), step.number)).or_default();
                *sums = [sums[0].saturating_add(added as Nanos), sums[1].saturating_add(late)];
            }
        }
    }
}
