//! A rank that the others of its communicator, or the other stages of its pipeline, wait for.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{NameId, Nanos};
use gpu_prof_strings::text::{counted, fit};
use gpu_prof_trace::Collectives;

use super::causes::Causes;
use super::waits::{Late, Waits};
use crate::explain::findings::{Candidate, LEAST_OCCASIONS, Lines, NAME_COLUMNS, percent, time};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind};

/// Each takes two sweeps, and in a large job many are late for one reason.
const MOST_FINDINGS: usize = 3;
const MOST_STAGES_TOLD: usize = 4;

struct Blamed {
    party: usize,
    /// One that waits for it, to set it beside.
    other: usize,
    saving: Nanos,
    is_stage: bool,
    evidence: String,
}

struct Job<'a> {
    inventory: &'a Inventory<'a>,
    collectives: &'a Collectives,
    waits: Waits,
}

pub fn late_ranks(inventory: &Inventory<'_>, collectives: &Collectives, mut waits: Waits) -> io::Result<Vec<Finding>> {
    let (pipelines, job) = (waits.pipelines(), Job { inventory, collectives, waits });
    let mut all = job.late_for_collectives();
    all.extend(pipelines.into_iter().filter_map(|stages| job.slow_stage(stages)));
    all.sort_by_key(|own| (own.party, -own.saving));
    all.dedup_by_key(|own| own.party);
    all.retain(|own| Candidate::saves_enough(own.saving, job.waits.parties[&own.party].span.duration()));
    all.sort_by_key(|own| -own.saving);
    let more = Vec::from_iter(all.drain(MOST_FINDINGS.min(all.len())..).map(|own| own.party));
    if let Some(last) = all.last_mut().filter(|_| !more.is_empty()) {
        last.evidence += &format!(" Others also wait for {}.", collectives.parties.names(inventory.run, &more));
    }
    all.into_iter().map(|own| job.finding(own)).collect()
}

impl Job<'_> {
    fn name(&self, party: usize) -> String {
        self.collectives.parties.name(self.inventory.run, party, self.waits.parties.keys().copied())
    }

    fn late_for_collectives(&self) -> Vec<Blamed> {
        let mut blamed = BTreeMap::<usize, Vec<(NameId, Late)>>::new();
        for (&name, own) in &self.waits.communicators {
            let [mut sums, mut waiting] = [(); 2].map(|()| Vec::new());
            sums.extend(own.parties.values().map(|late| late.by));
            waiting.extend(own.parties.keys().map(|&party| self.waits.waiting(party)));
            [&mut sums, &mut waiting].into_iter().for_each(|all| all.sort_unstable());
            for (&party, &late) in &own.parties {
                // Where the ranks take turns at being last, none is to blame. Nor is one that was kept waiting elsewhere.
                let stands_out =
                    late.times >= LEAST_OCCASIONS && late.by > sums[(sums.len() - 1) / 2].saturating_mul(3);
                if stands_out && self.waits.waiting(party).saturating_add(late.by / 2) <= waiting[waiting.len() / 2] {
                    blamed.entry(party).or_default().push((name, late));
                }
            }
        }
        let blame = |(party, all): (usize, Vec<(NameId, Late)>)| {
            let &(name, worst) = all.iter().max_by_key(|(_, late)| late.by)?;
            let communicator = &self.waits.communicators[&name];
            let on = Some(self.inventory.run.names.get(name)).filter(|name| !name.is_empty());
            let others = all.iter().filter(|(_, late)| late.by >= worst.by / 20).count() as u64 - 1;
            let more = (others > 0).then(|| counted(others, "other communicator"));
            let evidence = format!(
                "It was the last to reach {} of {}{}, and behind the next-to-last rank by {} in all.{}",
                worst.times,
                counted(communicator.matched, "collective"),
                on.map(|name| format!(" of the communicator {}", fit(name, NAME_COLUMNS))).unwrap_or_default(),
                time(worst.by),
                more.map(|more| format!(" It is also late on {more}.")).unwrap_or_default(),
            );
            let (&other, _) = communicator.parties.iter().filter(|own| *own.0 != party).min_by_key(|own| own.1.by)?;
            let saving = all.iter().fold(0, |sum: Nanos, (_, late)| sum.saturating_add(late.by));
            Some(Blamed { party, other, saving, is_stage: false, evidence })
        };
        blamed.into_iter().filter_map(blame).collect()
    }

    /// Each stage waits for its neighbours, which pass a delay on. So the slow one is that which waits least.
    fn slow_stage(&self, mut stages: Vec<usize>) -> Option<Blamed> {
        stages.sort_by_key(|&party| self.waits.waiting(party));
        let &[party, other, ..] = &stages[..] else { return None };
        let [own, next] = [party, other].map(|party| self.waits.waiting(party));
        if self.waits.parties[&party].for_messages.times < LEAST_OCCASIONS || next - own <= own / 4 {
            return None;
        }
        let span = self.waits.parties[&party].span.union(self.waits.parties[&other].span);
        let share = |party| percent((self.waits.waiting(party) as f64 / span.duration() as f64).min(1.0));
        let others = match &stages[1..] {
            [.., most] if stages.len() > MOST_STAGES_TOLD => {
                format!("the {} others for {} to {}", stages.len() - 1, share(other), share(*most))
            }
            all => {
                Vec::from_iter(all.iter().map(|&own| format!("{} for {}", self.name(own), share(own)))).join(", and ")
            }
        };
        let evidence = format!(
            "Of the ranks that exchange messages with it, it has the fewest bubbles: it waits for {} of the time, and {others}.",
            share(party)
        );
        Some(Blamed { party, other, saving: next - own, is_stage: true, evidence })
    }

    fn finding(&self, Blamed { party, other, saving, is_stage, mut evidence }: Blamed) -> io::Result<Finding> {
        let (inventory, who, own) = (self.inventory, self.name(party), &self.waits.parties[&party]);
        let process = &inventory.run.processes[own.process.0];
        let causes = Causes::of(inventory, [own.process, self.waits.parties[&other].process], own.span, saving)?;
        evidence += &causes.in_words(&self.name(other), [party, other].map(|own| self.waits.waiting(own)));
        let look = process.rank.map(|rank| format!("`gpu-prof explain --rank {rank}` shows where its time goes. "));
        let remedy = format!(
            "{}{}`gpu-prof stats -r ranks` sets it beside the others.",
            causes.remedy(is_stage),
            look.unwrap_or_default()
        );
        let lines = causes.lines().unwrap_or_else(|| {
            let has_stack = own.late_at.keys().any(|&stack| stack != NameId::default());
            evidence.extend(has_stack.then_some(" The line is that of the call for which it is late."));
            own.late_at.iter().map(|(&stack, &time)| (stack, time)).collect()
        });
        let number = own.device.or_else(|| Some(inventory.gpu_of(own.process)?.1));
        let (what, (span, id)) = match own.longest_delay.found {
            Some(delay) => (InstanceKind::Delay, delay),
            None => (InstanceKind::Interval, (own.span, own.process)),
        };
        let device = match number {
            Some(device) => format!("{} ({who})", process.device_title(device)),
            None => who.clone(),
        };
        let title = if is_stage {
            format!("The other stages wait for {who}")
        } else {
            format!("The other ranks wait for {who}")
        };
        let candidate = Candidate {
            subject: Some(who),
            // What delays it is a finding of its own with about the same time. This one goes first, since all ranks pay it.
            weight: saving.saturating_mul(2),
            lines: Lines::Stacks(lines, 0),
            instance: Some(Instance::new(what, span, id, number)),
            ..Candidate::new(FindingKind::LateRank, saving, title, evidence, remedy)
        };
        Ok(candidate.finding(&inventory.run.names, &device, own.span.duration()))
    }
}
