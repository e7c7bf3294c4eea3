//! Adds events up by name.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::io;

use gpu_prof_core::{Batch, CopyKind, Kinds, NameId, Names, ProcessId, RangeStyle, Run, Span, TraceSink};
use rustc_hash::FxHashMap;

use crate::Report;
use crate::distribution::{Distribution, Statistics};
use crate::table::Name;

type By<Key> = FxHashMap<Key, Distribution>;

#[derive(Default)]
pub struct Summaries {
    /// `None` is all of them.
    kinds: Option<Kinds>,
    kernels: By<NameId>,
    calls: By<NameId>,
    ranges: By<(NameId, NameId, RangeStyle)>,
    /// `None` is a memset.
    transfer_times: By<Option<CopyKind>>,
    transfer_sizes: By<Option<CopyKind>>,
}

/// One row of a summary.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub name: Name,
    pub style: Option<RangeStyle>,
    pub statistics: Statistics,
}

impl TraceSink for Summaries {
    fn wants(&self) -> Kinds {
        self.kinds.unwrap_or(Kinds::ALL)
    }

    fn write(&mut self, _: &Run, _: ProcessId, batch: &Batch) -> io::Result<()> {
        fn add<Key: Hash + Eq>(groups: &mut By<Key>, key: Key, span: Span) {
            groups.entry(key).or_default().add(span.duration() as u64);
        }
        batch.kernels.iter().for_each(|kernel| add(&mut self.kernels, kernel.name, kernel.work.span));
        batch.calls.iter().for_each(|call| add(&mut self.calls, call.name, call.span));
        batch
            .ranges
            .iter()
            .for_each(|range| add(&mut self.ranges, (range.domain, range.name, range.style), range.span));
        let copies = batch.copies.iter().map(|copy| (Some(copy.kind), copy.work.span, copy.bytes));
        for (kind, span, bytes) in
            copies.chain(batch.memsets.iter().map(|memset| (None, memset.work.span, memset.bytes)))
        {
            add(&mut self.transfer_times, kind, span);
            self.transfer_sizes.entry(kind).or_default().add(bytes.unwrap_or(0));
        }
        Ok(())
    }
}

impl Summaries {
    /// Reads only what `reports` need.
    pub fn for_reports(reports: &[Report]) -> Summaries {
        Summaries { kinds: reports.iter().map(|report| report.needs).reduce(Kinds::and), ..Summaries::default() }
    }

    /// Two symbols that read the same once demangled make one row, as in nsys.
    pub(crate) fn kernels(&self, names: &Names) -> Vec<Group> {
        let mut merged: BTreeMap<String, (Name, Distribution)> = BTreeMap::new();
        for (&id, durations) in &self.kernels {
            let name = Name::Kernel(names.get(id).to_owned());
            merged.entry(name.full()).or_insert((name, Distribution::default())).1.merge(durations);
        }
        ranked(merged.values().map(|(name, durations)| (name.clone(), None, durations)))
    }

    pub(crate) fn calls(&self, names: &Names) -> Vec<Group> {
        ranked(self.calls.iter().map(|(&id, durations)| (Name::Call(names.get(id).to_owned()), None, durations)))
    }

    pub(crate) fn ranges(&self, names: &Names) -> Vec<Group> {
        ranked(self.ranges.iter().map(|(&(domain, name, style), durations)| {
            (
                Name::Range { domain: names.get(domain).to_owned(), name: names.get(name).to_owned() },
                Some(style),
                durations,
            )
        }))
    }

    pub(crate) fn transfer_times(&self) -> Vec<Group> {
        transfers(&self.transfer_times)
    }

    pub(crate) fn transfer_sizes(&self) -> Vec<Group> {
        transfers(&self.transfer_sizes)
    }
}

fn transfers(groups: &By<Option<CopyKind>>) -> Vec<Group> {
    ranked(groups.iter().map(|(kind, values)| (Name::Transfer(kind.map(CopyKind::label)), None, values)))
}

fn ranked<'a>(groups: impl Iterator<Item = (Name, Option<RangeStyle>, &'a Distribution)>) -> Vec<Group> {
    let mut groups: Vec<_> = groups
        .filter_map(|(name, style, values)| Some(Group { name, style, statistics: values.statistics()? }))
        .collect();
    rank(&mut groups);
    groups
}

/// Largest total first; then fewest instances, then by name.
pub(crate) fn rank(groups: &mut [Group]) {
    groups.sort_by_cached_key(|group| {
        (std::cmp::Reverse(group.statistics.total), group.statistics.count, group.name.full(), group.style)
    });
}

pub(crate) fn total(groups: &[Group]) -> u128 {
    groups.iter().map(|group| group.statistics.total).sum()
}
