//! A rank that the others of its communicator wait for.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{NameId, Nanos, Span};
use gpu_prof_strings::text::{counted, fit};
use gpu_prof_trace::{Collectives, Contribution, Phase};

use super::{Candidate, LEAST_OCCASIONS, Lines, NAME_COLUMNS, rank_lines, time};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind};

#[derive(Clone, Copy, Default)]
struct Late {
    times: u64,
    by: Nanos,
}

#[derive(Default)]
struct Communicator {
    matched: u64,
    /// Every member has one.
    parties: BTreeMap<usize, Late>,
}

pub fn late_ranks(inventory: &Inventory<'_>, collectives: &Collectives) -> io::Result<Vec<Finding>> {
    let (mut communicators, mut places) = (BTreeMap::<NameId, Communicator>::new(), BTreeMap::new());
    for joint in collectives.selected(inventory.run, inventory.selection) {
        // Ranks load and compile at their own pace.
        let is_startup = |own: &Contribution| {
            let found = inventory.steps.of(own.process);
            found
                .is_some_and(|found| found.step_at(own.work.span.start).is_none_or(|step| step.phase == Phase::Startup))
        };
        let Some(lateness) = joint.lateness().filter(|own| !is_startup(own.last)) else { continue };
        let own = communicators.entry(lateness.last.communicator).or_default();
        own.matched += 1;
        for contribution in joint.contributions {
            let (_, span): &mut (_, Span) =
                places.entry(contribution.party).or_insert((contribution, contribution.work.span));
            *span = span.union(contribution.work.span);
            let late = own.parties.entry(contribution.party).or_default();
            if contribution.party == lateness.last.party && lateness.by > 0 {
                *late = Late { times: late.times + 1, by: late.by.saturating_add(lateness.by) };
            }
        }
    }

    let mut blamed = BTreeMap::<usize, Vec<(NameId, Late)>>::new();
    for (&name, own) in &communicators {
        // Where the ranks take turns at being last, none is to blame.
        let mut sums = Vec::from_iter(own.parties.values().map(|late| late.by));
        sums.sort_unstable();
        let usual = sums[(sums.len() - 1) / 2];
        let late =
            own.parties.iter().filter(|(_, late)| late.times >= LEAST_OCCASIONS && late.by > usual.saturating_mul(3));
        late.for_each(|(&party, &late)| blamed.entry(party).or_default().push((name, late)));
    }
    let finding = |(party, all): (usize, Vec<(NameId, Late)>)| {
        let (who, (contribution, span)) =
            (collectives.parties.name(inventory.run, party, places.keys().copied()), places[&party]);
        let &(name, worst) = all.iter().max_by_key(|(_, late)| late.by)?;
        let on = Some(inventory.run.names.get(name)).filter(|name| !name.is_empty());
        let more = (all.len() > 1)
            .then(|| format!(" It is also late on {}.", counted(all.len() as u64 - 1, "other communicator")));
        let device = format!(
            "{} ({who})",
            inventory.run.processes[contribution.process.0].device_title(contribution.work.queue.device)
        );
        let saving = all.iter().fold(0, |sum: Nanos, (_, late)| sum.saturating_add(late.by));
        let evidence = format!(
            "It was the last to reach {} of {}{}, and behind the next-to-last rank by {} in all.{}",
            worst.times,
            counted(communicators[&name].matched, "collective"),
            on.map(|name| format!(" of the communicator {}", fit(name, NAME_COLUMNS))).unwrap_or_default(),
            time(worst.by),
            more.unwrap_or_default(),
        );
        let rank = inventory.run.processes[contribution.process.0].rank;
        let own = rank
            .map(|rank| format!("`gpu-prof explain --rank {rank}` shows where its time goes. "))
            .unwrap_or_default();
        let remedy = own + "`gpu-prof stats -r ranks` sets it beside the others.";
        let candidate =
            Candidate::new(FindingKind::LateRank, saving, format!("The other ranks wait for {who}"), evidence, remedy);
        // What delays it is a finding of its own with about the same time. This one goes first, since all ranks pay it.
        let candidate = Candidate { subject: Some(who), weight: saving.saturating_mul(2), ..candidate };
        let others = communicators[&name].parties.iter().filter(|(own, _)| **own != party);
        let earliest = others.min_by_key(|(_, late)| late.by).map(|(own, _)| places[own].0.process);
        candidate.matters_in(span.duration()).then(|| {
            let lines = Lines::Stacks(rank_lines::excess(inventory, contribution.process, earliest, span)?, 0);
            Ok(Candidate { lines, ..candidate }.finding(&inventory.run.names, &device, span.duration()))
        })
    };
    blamed.into_iter().filter_map(finding).collect()
}
