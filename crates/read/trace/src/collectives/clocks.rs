//! Lines up the clocks of a job. A collective of all with all ends on every rank at about the same time, and never on
//! one before it has begun on another.
//!
//! A clock is moved as a whole. To correct its drift, each event would move by another amount, and a launch could leave
//! its range.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use gpu_prof_core::{Clock, Exchange, Nanos, ProcessId, Run, Span};
use rustc_hash::FxHashMap;

use super::contribution::Mismatch;
use super::joint::Joint;
use super::parties::Parties;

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

/// The shifts of one clock under which its spans overlap another's.
#[derive(Clone, Copy)]
pub struct Bounds {
    least: Nanos,
    most: Nanos,
}

impl Bounds {
    pub const ANY: Bounds = Bounds { least: Nanos::MIN, most: Nanos::MAX };

    pub fn and(self, fixed: Span, shifted: Span) -> Bounds {
        Bounds { least: self.least.max(fixed.start - shifted.end), most: self.most.min(fixed.end - shifted.start) }
    }

    pub fn is_possible(self) -> bool {
        self.least <= self.most
    }
}

/// What the collectives of two domains tell.
struct Link {
    bounds: Bounds,
    /// Of their ends.
    differences: Vec<Nanos>,
}

impl Link {
    /// For the second domain. Ranks end a collective at times that differ a little, so where they may well be on one
    /// host, a clock is moved only if it cannot be right.
    fn clock(mut self, may_be_shared: bool) -> Clock {
        self.differences.sort_unstable();
        let (Bounds { least, most }, count) = (self.bounds, self.differences.len());
        let [lowest, low, median, high, highest] =
            [0, 1, 5, 9, 10].map(|tenths| self.differences[((count - 1) * tenths + 5) / 10]);
        let is_right = (least..=most).contains(&0) && (may_be_shared || (low..=high).contains(&0));
        // Clocks that drift have no one shift that fits.
        let (least, most) = if self.bounds.is_possible() { (least, most) } else { (lowest, highest) };
        let shift_ns = if is_right { 0 } else { median.clamp(least, most) };
        let uncertainty = most.saturating_sub(shift_ns).max(shift_ns.saturating_sub(least));
        Clock { shift_ns, uncertainty_ns: Some(uncertainty), collectives: count as u64, ..Clock::default() }
    }
}

/// One for each process. `None` if nothing tells that the run is one job on several clocks.
pub fn fit<'a>(run: &Run, parties: &Parties, joints: impl Iterator<Item = Joint<'a>>) -> Option<Vec<Clock>> {
    let domains = Domains::of(run, parties);
    let links = links(joints, &domains);
    let is_imported = |party: &&super::parties::Party| run.processes[party.first.0].imported_from.is_some();
    let imported = Vec::from_iter(parties.all.iter().filter(is_imported));
    if links.is_empty() && domains.hosts < 2 && imported.iter().filter(|party| party.rank.is_some()).count() < 2 {
        return None;
    }
    let unplaced = BTreeSet::from_iter(imported.iter().map(|party| domains.of_party[parties.of_process(party.first)]));
    let first = links.keys().next().map_or(0, |&(first, _)| first);
    let mut neighbours = vec![Vec::new(); domains.count];
    for ((one, other), link) in links {
        let clock = link.clock(unplaced.contains(&one) || unplaced.contains(&other));
        neighbours[one].push((other, clock));
        neighbours[other].push((one, Clock { shift_ns: clock.shift_ns.saturating_neg(), ..clock }));
    }

    // Each is reached by the chain of links that leaves it least uncertain.
    let (mut clocks, mut next) = (vec![Clock::default(); domains.count], BinaryHeap::from([Reverse((0, first, 0, 0))]));
    while let Some(Reverse((uncertainty, domain, shift_ns, collectives))) = next.pop() {
        if clocks[domain].uncertainty_ns.is_none() {
            clocks[domain] = Clock { shift_ns, uncertainty_ns: Some(uncertainty), collectives, ..Clock::default() };
            next.extend(neighbours[domain].iter().map(|&(other, own): &(usize, Clock)| {
                let sum = uncertainty.saturating_add(own.uncertainty_ns.unwrap_or_default());
                Reverse((sum, other, shift_ns.saturating_add(own.shift_ns), own.collectives))
            }));
        }
    }
    Some((0..run.processes.len()).map(|index| clocks[domains.of_party[parties.of_process(ProcessId(index))]]).collect())
}

/// Each collective links the first of its domains to the others.
fn links<'a>(joints: impl Iterator<Item = Joint<'a>>, domains: &Domains) -> BTreeMap<(usize, usize), Link> {
    let mut links = BTreeMap::new();
    // Those that lack a rank are still the same collective on the rest.
    let known =
        joints.filter(|joint| matches!(joint.mismatch, None | Some(Mismatch::RanksUntraced | Mismatch::MissingOnSome)));
    for joint in known.filter(|joint| joint.contributions[0].exchange == Exchange::AllWithAll) {
        // The time that all of a domain's ranks were in it.
        let mut shared = BTreeMap::<usize, Span>::new();
        for contribution in joint.contributions {
            let own = shared.entry(domains.of_party[contribution.party]).or_insert(contribution.work.span);
            *own = Span::new(own.start.max(contribution.work.span.start), own.end.min(contribution.work.span.end));
        }
        let Some((first, fixed)) = shared.pop_first() else { continue };
        for (other, span) in shared {
            let link = links.entry((first, other)).or_insert(Link { bounds: Bounds::ANY, differences: Vec::new() });
            link.bounds = link.bounds.and(fixed, span);
            link.differences.push(fixed.end - span.end);
        }
    }
    links
}
