//! A rank that the others wait for. A collective ends on all ranks together, so it is shortest on the rank that came
//! last, and no two clocks have to agree.

use std::collections::BTreeMap;

use gpu_prof_core::text::counted;
use gpu_prof_core::{NameId, Nanos, Span};

use super::{Draft, LEAST_OCCASIONS, time};
use crate::explain::gather::{Gpu, Subject, Trace};
use crate::explain::{Finding, FindingKind};

struct Rank<'a> {
    gpu: &'a Gpu,
    span: Span,
    /// For each kernel, in the order of their starts.
    durations: BTreeMap<NameId, Vec<Nanos>>,
}

pub fn late_ranks(trace: &Trace<'_>) -> Vec<Finding> {
    let mut ranks = BTreeMap::new();
    for (gpu, work) in trace.gpus.iter().flat_map(|gpu| gpu.work.iter().map(move |work| (gpu, work))) {
        if let (Subject::Communication(name), Some(rank)) =
            (*trace.subject(work), trace.run.processes[work.process as usize].rank)
        {
            let own = ranks.entry(rank).or_insert(Rank { gpu, span: work.span, durations: BTreeMap::new() });
            own.span = own.span.union(work.span);
            own.durations.entry(name).or_default().push(work.span.duration());
        }
    }
    let ranks = Vec::from_iter(ranks);
    // For each rank: how often it was last, and by how much in all.
    let (mut lateness, mut matched) = (vec![(0, 0); ranks.len()], 0);
    for (name, first) in ranks.iter().take(1).flat_map(|(_, rank)| &rank.durations).filter(|_| ranks.len() > 1) {
        let all = ranks.iter().map(|(_, rank)| rank.durations.get(name).filter(|own| own.len() == first.len()));
        let Some(all) = all.collect::<Option<Vec<_>>>() else { continue };
        for at in 0..first.len() {
            let mut durations = Vec::from_iter(all.iter().map(|own| own[at]).zip(0..));
            durations.sort_unstable();
            let (times, by): &mut (u64, Nanos) = &mut lateness[durations[0].1];
            (*times, *by, matched) = (*times + 1, *by + durations[1].0 - durations[0].0, matched + 1);
        }
    }
    // Where the ranks take turns at being last, none is to blame.
    let mut sums = Vec::from_iter(lateness.iter().map(|&(_, by)| by));
    sums.sort_unstable();
    let usual = sums.get(sums.len().saturating_sub(1) / 2).copied().unwrap_or(0);
    let late = ranks.iter().zip(lateness).filter(|&(_, (times, by))| times >= LEAST_OCCASIONS && by > 3 * usual);
    let finding = |((number, rank), (times, by)): (&(u32, Rank<'_>), (u64, Nanos))| {
        let draft = Draft {
            kind: FindingKind::LateRank,
            at_stake: by,
            title: format!("The other ranks wait for rank {number}"),
            subject: Some(format!("rank {number}")),
            evidence: format!(
                "It was the last to reach {times} of {}, and behind the next-to-last rank by {} in all.",
                counted(matched, "collective"),
                time(by),
            ),
            remedy: "Compare its time split with another rank's. Look for a larger share of the data, work that only it \
                does, such as logging, or a slower GPU or host.",
        };
        draft.weighed(rank.gpu, rank.span.duration())
    };
    late.filter_map(finding).collect()
}
