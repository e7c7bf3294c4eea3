//! Who waited for whom, after start-up.

use std::collections::BTreeMap;

use gpu_prof_core::{NameId, Nanos, ProcessId, Span};
use gpu_prof_trace::{Contribution, Joint, Phase, Steps};
use rustc_hash::FxHashMap;

use crate::communication::RecentUnion;
use crate::worst::Worst;

#[derive(Clone, Copy, Default)]
pub struct Late {
    pub times: u64,
    pub by: Nanos,
}

#[derive(Default)]
pub struct Communicator {
    pub matched: u64,
    /// Every member has one.
    pub parties: BTreeMap<usize, Late>,
}

pub struct Party {
    pub process: ProcessId,
    /// That of its first kernel that communicates.
    pub device: Option<u32>,
    pub span: Span,
    /// For collectives and messages alike.
    pub waiting: RecentUnion,
    pub for_messages: Late,
    /// How late it was, by the stack of its call.
    pub late_at: FxHashMap<NameId, Nanos>,
    pub longest_delay: Worst,
    /// It leads to the lowest party that it exchanges messages with, directly or not.
    linked_to: Option<usize>,
}

#[derive(Default)]
pub struct Waits {
    pub communicators: BTreeMap<NameId, Communicator>,
    pub parties: BTreeMap<usize, Party>,
}

impl Late {
    fn add(&mut self, own: &Contribution) {
        *self = Late { times: self.times + u64::from(own.late_by > 0), by: self.by.saturating_add(own.late_by) };
    }
}

impl Waits {
    pub fn add(&mut self, steps: &Steps, joint: Joint<'_>) {
        let last = joint.last().unwrap_or(joint.first());
        // Ranks load and compile at their own pace. A filter may have left the last one without steps.
        let in_steps =
            [last].into_iter().chain(joint.contributions).find_map(|own| Some((steps.of(own.process())?, own)));
        let is_startup = match in_steps {
            Some((found, own)) => found.step_at(own.span.start).is_none_or(|step| step.phase == Phase::Startup),
            None => joint.first().sequence() == Some(0) && !joint.is_message(),
        };
        if joint.mismatch().is_some() || is_startup {
            return;
        }
        for own in joint.contributions {
            let party = self.parties.entry(own.party()).or_insert_with(|| Party {
                process: own.process(),
                device: (!own.is_on_host()).then_some(own.lane),
                span: own.span,
                waiting: RecentUnion::default(),
                for_messages: Late::default(),
                late_at: FxHashMap::default(),
                longest_delay: Worst::default(),
                linked_to: None,
            });
            party.span = party.span.union(own.span);
            party.waiting.add(own.waiting().unwrap_or_default());
            if own.late_by > 0 {
                let time = party.late_at.entry(own.stack).or_default();
                *time = time.saturating_add(own.late_by);
                party.longest_delay.offer(own.late_by, own.lateness(), own.process());
            }
            if joint.is_message() {
                party.for_messages.add(own);
            }
        }
        if let ([one, other], true) = (joint.contributions, joint.is_message()) {
            let [one, other] = [one, other].map(|own| self.first_linked(own.party()));
            [one, other].iter().for_each(|&own| self.link(own, one.min(other)));
            return;
        }
        let communicator = self.communicators.entry(last.communicator).or_default();
        communicator.matched += 1;
        joint.contributions.iter().for_each(|own| communicator.parties.entry(own.party()).or_default().add(own));
    }

    fn link(&mut self, party: usize, to: usize) {
        self.parties.entry(party).and_modify(|own| own.linked_to = Some(to));
    }

    fn first_linked(&mut self, party: usize) -> usize {
        let next = |&party: &usize| self.parties[&party].linked_to.filter(|&next| next != party);
        let first = std::iter::successors(Some(party), next).last().unwrap_or(party);
        self.link(party, first);
        first
    }

    /// The sets of parties that exchange messages, as the stages of a pipeline do.
    pub fn pipelines(&mut self) -> Vec<Vec<usize>> {
        let linked = Vec::from_iter(self.parties.iter().filter(|own| own.1.linked_to.is_some()).map(|own| *own.0));
        let mut all = BTreeMap::<usize, Vec<usize>>::new();
        linked.into_iter().for_each(|party| all.entry(self.first_linked(party)).or_default().push(party));
        all.into_values().collect()
    }

    pub fn waiting(&self, party: usize) -> Nanos {
        self.parties[&party].waiting.length
    }
}
