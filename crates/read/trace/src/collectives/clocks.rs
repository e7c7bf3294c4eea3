//! Lines up the clocks of a job. A collective of all with all ends on every rank at about the same time, and never on
//! one before it has begun on another.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use gpu_prof_core::{Clock, Exchange, Nanos, ProcessId, Run, Span};
use rustc_hash::FxHashMap;

use super::contribution::{Contribution, Mismatch};
use super::link::Link;
use super::parties::{Parties, Party};
use crate::offset::Offset;

/// The processes that are known to share a clock. The first has the lowest rank.
pub struct Domains {
    pub count: usize,
    of_party: Vec<usize>,
    hosts: usize,
}

impl Domains {
    pub fn of(run: &Run, parties: &Parties) -> Domains {
        let (mut hosts, mut count) = (FxHashMap::default(), 0);
        let of_party = Vec::from_iter(parties.all.iter().map(|party| {
            // Each simulation keeps a time of its own.
            let process = &run.processes[party.first.0];
            let is_of_host = !process.host.is_empty() && !process.simulated;
            let domain = if is_of_host { *hosts.entry(&process.host).or_insert(count) } else { count };
            count = count.max(domain + 1);
            domain
        }));
        Domains { count, of_party, hosts: hosts.len() }
    }
}

pub struct Links {
    domains: Domains,
    all: BTreeMap<(usize, usize), Link>,
}

impl Links {
    pub fn new(run: &Run, parties: &Parties) -> Links {
        Links { domains: Domains::of(run, parties), all: BTreeMap::new() }
    }

    pub fn is_one_clock(&self) -> bool {
        self.domains.count < 2
    }

    /// Each collective links the first of its domains to the others.
    pub fn add(&mut self, joint: &[Contribution]) {
        // Those that lack a rank are still the same collective on the rest.
        let is_known = matches!(joint[0].mismatch(), None | Some(Mismatch::RanksUntraced | Mismatch::MissingOnSome));
        if !is_known || !joint.iter().all(holds_up_all) {
            return;
        }
        // The time that all of a domain's ranks were in it.
        let mut shared = BTreeMap::<usize, Span>::new();
        for contribution @ &Contribution { span, .. } in joint {
            let own = shared.entry(self.domains.of_party[contribution.party()]).or_insert(span);
            *own = Span::new(own.start.max(span.start), own.end.min(span.end));
        }
        let Some((first, fixed)) = shared.pop_first() else { return };
        shared.into_iter().for_each(|(other, span)| self.all.entry((first, other)).or_default().add(fixed, span));
    }

    /// One for each process. `None` if nothing tells that the run is one job on several clocks.
    pub fn fit(self, run: &Run, parties: &Parties) -> Option<Vec<(Clock, Offset)>> {
        let Links { domains, all: links } = self;
        let is_imported = |party: &&Party| run.processes[party.first.0].imported_from.is_some();
        let imported = Vec::from_iter(parties.all.iter().filter(is_imported));
        if links.is_empty() && domains.hosts < 2 && imported.iter().filter(|party| party.rank.is_some()).count() < 2 {
            return None;
        }
        let domain_of = |process| domains.of_party[parties.of_process(process)];
        let unplaced = BTreeSet::from_iter(imported.iter().map(|party| domain_of(party.first)));
        let first = links.keys().next().map_or(0, |&(first, _)| first);
        let mut neighbours = vec![Vec::new(); domains.count];
        for ((one, other), link) in links {
            let (offset, uncertainty) = link.fit(unplaced.contains(&one) || unplaced.contains(&other));
            neighbours[other].push((one, offset.inverse(), uncertainty, link.count));
            neighbours[one].push((other, offset, uncertainty, link.count));
        }

        // Each is reached by the chain of links that leaves it least uncertain.
        let mut clocks = vec![(Clock::default(), Offset::constant(0)); domains.count];
        let mut next = BinaryHeap::from([Reverse((0, first, None))]);
        while let Some(Reverse((uncertainty, domain, by))) = next.pop() {
            if clocks[domain].0.uncertainty_ns.is_some() {
                continue;
            }
            if let Some((from, at)) = by {
                let (_, offset, _, count): &(_, Offset, _, u64) = &neighbours[from as usize][at as usize];
                clocks[domain] =
                    (Clock { collectives: *count, ..Clock::default() }, offset.then(&clocks[from as usize].1));
            }
            clocks[domain].0.uncertainty_ns = Some(uncertainty);
            next.extend(neighbours[domain].iter().enumerate().map(|(at, &(other, _, own, _))| {
                Reverse((Nanos::saturating_add(uncertainty, own), other, Some((domain as u32, at as u32))))
            }));
        }
        let of_process = run.processes.iter().enumerate().map(|(index, process)| {
            let (clock, offset) = clocks[domain_of(ProcessId(index))].clone();
            let [shift_ns, at_end] = [process.span.start, process.span.end].map(|time| offset.at(time));
            (Clock { shift_ns, drift_ns: at_end.saturating_sub(shift_ns), ..clock }, offset)
        });
        Some(of_process.collect())
    }
}

/// A call of MPI's that does not block, or in which a rank needs nothing of another, ends when it likes.
fn holds_up_all(own: &Contribution) -> bool {
    let is_whole = !own.is_nonblocking() && own.has_equal_sizes != 0;
    own.exchange() == Exchange::AllWithAll && (is_whole || !own.is_on_host())
}
