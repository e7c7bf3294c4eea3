//! Turns what was counted into findings, and keeps those that matter.

mod activities;
mod crash;
mod hang;
mod idle;
mod kernels;
mod largest;
mod memory_growth;
mod noticed;
mod order;
mod out_of_memory;
mod ranks;
mod remedies;
mod slow_operators;
mod slow_steps;
mod stall_causes;
mod stalls;
mod throttling;

use std::collections::BTreeSet;

use gpu_prof_core::{Names, Nanos, Span};
use gpu_prof_strings::{text, units};
use gpu_prof_trace::{Loop, Step};
pub use order::in_order;
pub use ranks::{OfJob, of_job};
use rustc_hash::FxHashSet;
pub use slow_operators::below_their_roofs;
pub use stalls::add_stalls;

use super::device::Accounts;
use super::inventory::{Gpu, Inventory};
use super::roofline::Placed;
use super::sources::{self, Parts};
use super::stages::{Stage, Uses};
use super::subject::Subject;
use super::tally::{Blame, Runs, Tally};
use super::{Finding, FindingKind, Gap, Instance, InstanceKind};
use crate::memory::DeviceMemory;
use crate::worst::Worst;

/// Less than this is not worth a user's time, and every program has some of each fault.
const LEAST_SHARE: f64 = 0.05;
const LEAST_SAVING: Nanos = 100_000;
/// What happens less often is no habit of the program's loop.
const LEAST_OCCASIONS: u64 = 4;
/// Of a name in a sentence.
const NAME_COLUMNS: usize = 60;

/// A finding, before it is weighed.
struct Candidate {
    kind: FindingKind,
    saving: Nanos,
    /// What it is ranked by.
    weight: Nanos,
    title: String,
    subject: Option<String>,
    evidence: String,
    lines: Lines,
    gaps: Vec<Gap>,
    /// A device's finding that has none gets its longest gap, or the longest work of its lines.
    instance: Option<Instance>,
    remedy: String,
}

/// Where its lines come from. They are looked up only for the few candidates that matter.
enum Lines {
    /// With what they are parts of, where that is more than their sum.
    Stacks(Parts, Nanos),
    /// The launches, in the steady state, of the work with these tags.
    Work(Vec<u32>),
}

impl Lines {
    fn of(blames: &[&Blame]) -> Lines {
        let parts = blames.iter().flat_map(|own| own.by_stack.entries()).copied();
        Lines::Stacks(parts.collect(), blames.iter().map(|own| own.idle.time).sum())
    }
}

impl Candidate {
    fn new(kind: FindingKind, saving: Nanos, title: String, evidence: String, remedy: String) -> Candidate {
        let lines = Lines::Stacks(Vec::new(), 0);
        Candidate {
            kind,
            saving,
            weight: saving,
            title,
            subject: None,
            evidence,
            lines,
            gaps: Vec::new(),
            instance: None,
            remedy,
        }
    }

    fn matters_in(&self, whole: Nanos) -> bool {
        Candidate::saves_enough(self.saving, whole)
    }

    fn saves_enough(saving: Nanos, whole: Nanos) -> bool {
        saving.min(whole) >= LEAST_SAVING && saving as f64 >= LEAST_SHARE * whole as f64
    }

    fn finding(self, names: &Names, device: &str, whole: Nanos) -> Finding {
        let Candidate { kind, saving, weight, title, subject, evidence, lines, gaps, instance, remedy } = self;
        let sources =
            if let Lines::Stacks(parts, whole) = lines { sources::of(names, parts, whole) } else { Vec::new() };
        // The delays of collectives that run at once can add up to more.
        let at_stake_ns = saving.min(whole);
        let (share, device) = (at_stake_ns as f64 / whole.max(1) as f64, device.to_owned());
        Finding {
            kind,
            at_stake_ns,
            share,
            weight,
            title,
            subject,
            operator: None,
            device,
            evidence,
            sources,
            gaps,
            instance,
            remedy,
            memory: None,
            stall: None,
            threads: Vec::new(),
            is_over: false,
        }
    }
}

struct Facts<'a> {
    inventory: &'a Inventory<'a>,
    gpu: &'a Gpu,
    accounts: &'a Accounts,
    steady: &'a Tally,
    slow: &'a Tally,
    found: Option<&'a Loop>,
    /// Each with what it has beyond a typical one.
    slow_steps: Vec<(&'a Step, Uses)>,
    /// How many typical and slow ones pass the filters.
    step_counts: (u64, u64),
    rooflines: &'a [Placed],
    /// The steps in which PyTorch's allocator had to give its cache back.
    retries: &'a [u64],
    /// What happens once in the one step that was asked for is a habit of that step.
    least_occasions: u64,
}

impl Facts<'_> {
    fn finding(&self, mut own: Candidate, whole: Nanos) -> Finding {
        let gap = |own: &Gap| (Span::new(own.start_ns, own.start_ns + own.ns), own.process);
        own.instance = own.instance.or_else(|| Some(self.gpu.instance(InstanceKind::Gap, gap(own.gaps.first()?))));
        own.instance = own.instance.or_else(|| self.worst_work(&own.lines, |runs| runs.longest));
        if let Lines::Work(tags) = &own.lines {
            let tags = FxHashSet::from_iter(tags);
            let parts = self.accounts.by_stack[Stage::Steady as usize].work_of(|tag| tags.contains(&tag)).collect();
            own.lines = Lines::Stacks(parts, 0);
        }
        own.finding(&self.inventory.run.names, &self.gpu.name, whole)
    }

    fn worst_work(&self, lines: &Lines, by: fn(&Runs) -> Worst) -> Option<Instance> {
        let Lines::Work(tags) = lines else { return None };
        let worst = tags.iter().map(|tag| by(&self.steady.uses[tag])).fold(Worst::default(), Worst::or);
        Some(self.gpu.instance(InstanceKind::Work, worst.found?))
    }

    /// In the process whose steps count.
    fn during(&self, what: InstanceKind, span: Span) -> Option<Instance> {
        let process = self.inventory.loop_of(self.gpu).map(|own| own.0).or(self.gpu.users.keys().next().copied())?;
        Some(self.gpu.instance(what, (span, process)))
    }

    fn work_where(&self, holds: impl Fn(&Subject) -> bool) -> Lines {
        Lines::Work(self.steady.uses.keys().copied().filter(|&tag| holds(self.inventory.subject(tag))).collect())
    }
}

pub fn of_device(
    inventory: &Inventory<'_>,
    gpu: &Gpu,
    accounts: &Accounts,
    rooflines: &[Placed],
    memory: &[DeviceMemory],
) -> Vec<Finding> {
    let (Accounts { steady, slow, scope, typical_steps, .. }, found) =
        (accounts, inventory.loop_of(gpu).map(|own| own.1));
    let slow_steps =
        Vec::from_iter(accounts.slow_steps.iter().filter_map(|&(index, own)| Some((&found?.steps[index], own))));
    let step_counts = (*typical_steps, slow_steps.iter().map(|(step, _)| step.count).sum());
    let repeats = [scope.instances.map(|count| count as u64), Some(*typical_steps).filter(|&count| count > 0)];
    let least_occasions = repeats.into_iter().flatten().fold(LEAST_OCCASIONS, u64::min).max(1);
    let process = inventory.loop_of(gpu).map(|own| own.0);
    let is_own =
        |own: &&DeviceMemory| Some(own.process) == process && own.device == gpu.users.get(&own.process).copied();
    let retries = memory.iter().find(is_own).map_or(&[][..], |own| &own.retries);
    let facts = Facts {
        inventory,
        gpu,
        accounts,
        steady,
        slow,
        found,
        slow_steps,
        step_counts,
        rooflines,
        retries,
        least_occasions,
    };

    // A counter's time can be any number.
    let typical = rooflines.iter().map(|placed| placed.untimed).fold(steady.time, Nanos::saturating_add);
    let whole = typical.saturating_add(slow.time);
    // What a typical step does, the slow ones do too.
    let of_all_steps = |own: Candidate| {
        let more = |time: Nanos| {
            time.saturating_add((time as f64 * step_counts.1 as f64 / step_counts.0.max(1) as f64) as Nanos)
        };
        let is_more = 50 * step_counts.1 > step_counts.0;
        let evidence = own.evidence + if is_more { " The headline also counts the slow steps." } else { "" };
        facts.finding(Candidate { saving: more(own.saving), weight: more(own.weight), evidence, ..own }, whole)
    };
    let (tiny, launches) = (facts.tiny_kernels(), facts.launch_bound());
    // Where tiny kernels explain all the waiting for launches, that is said once.
    let launches = launches.filter(|own| tiny.as_ref().is_none_or(|tiny| tiny.saving < own.saving));
    let of_host = [launches, tiny, facts.host_bound(), facts.synchronization(), facts.allocation()];
    let habits = of_host
        .into_iter()
        .chain([facts.pageable_copies(), facts.small_copies(), facts.host_communication()])
        .flatten();
    let habits = habits.chain(facts.shapes()).chain(facts.below_roofs()).filter(|own| own.matters_in(typical));
    let noticed = process.and_then(|id| noticed::within(&inventory.run.processes[id.0], scope.span));
    let weigh = |own: Candidate| match noticed.as_ref().filter(|_| own.kind == FindingKind::SlowSteps) {
        Some(noticed) => Some(Candidate {
            weight: if noticed.is_saved { whole } else { own.weight },
            evidence: own.evidence + noticed.number.as_deref().unwrap_or_default(),
            ..own
        }),
        None => own.matters_in(whole).then_some(own),
    };
    let others = facts.activities().chain(facts.slow_steps()).filter_map(weigh).map(|own| facts.finding(own, whole));
    let mut all = Vec::from_iter(habits.map(of_all_steps).chain(others));
    all.extend(facts.largest(&all).filter(|own| own.saving >= LEAST_SAVING).map(|own| match own.kind {
        FindingKind::Startup => facts.finding(own, scope.span.duration()),
        _ => of_all_steps(own),
    }));
    all.extend(facts.throttling().filter(|own| own.matters_in(whole)).map(|own| facts.finding(own, whole)));
    let after = facts.mostly_after_the_steps().filter(|own| own.saving >= LEAST_SAVING).map(|own| (own.saving, own));
    all.extend(after.map(|(time, own)| facts.finding(own, whole.saturating_add(time))));
    all
}

/// The ranks of a job mostly have the same faults, so the worst device speaks for the rest.
pub fn ranked(mut all: Vec<Finding>) -> Vec<Finding> {
    if all.iter().any(|own| own.kind == FindingKind::LateRank && own.share > 0.25) {
        all.retain(|own| own.kind != FindingKind::CommunicationBound);
    }
    all.sort_by(|a, b| (b.weight, &a.title).cmp(&(a.weight, &b.title)));
    let mut kept = Vec::<(Finding, BTreeSet<String>)>::new();
    for finding in all {
        // A title has a kernel's name cut short, and two can read alike.
        let is_cut = finding.title.contains('…');
        let is_same = |known: &Finding| {
            let are_slow_steps = [known.kind, finding.kind] == [FindingKind::SlowSteps; 2];
            are_slow_steps || known.title == finding.title && (!is_cut || known.subject == finding.subject)
        };
        let lacks =
            |known: &Finding, others: &BTreeSet<_>| known.device != finding.device && !others.contains(&finding.device);
        match kept.iter_mut().find(|(known, others)| is_same(known) && lacks(known, others)) {
            Some((_, others)) => _ = others.insert(finding.device),
            None => kept.push((finding, BTreeSet::new())),
        }
    }
    let with_others = |(mut finding, others): (Finding, BTreeSet<String>)| {
        finding.evidence.extend(also_on(others.len()));
        finding
    };
    kept.into_iter().map(with_others).collect()
}

fn also_on(other_devices: usize) -> Option<String> {
    (other_devices > 0)
        .then(|| format!(" It is also found on {}.", text::counted(other_devices as u64, "other device")))
}

fn time(nanos: Nanos) -> String {
    units::duration(nanos as f64)
}

fn size(bytes: u64) -> String {
    units::bytes(bytes as f64)
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}
