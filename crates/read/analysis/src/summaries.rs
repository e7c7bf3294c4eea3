//! Adds events up by name, as they stream by.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::convert::Infallible;

use gpu_prof_core::{CopyKind, Fields, Kinds, NameId, RangeStyle};
use gpu_prof_strings::kernel_class::KernelClass;
use gpu_prof_system::parallel;
use gpu_prof_trace::{Events, Fold};
use rustc_hash::FxHashMap;

use crate::by_name::ByName;
use crate::distribution::{Distribution, Statistics};
use crate::naming::{Name, Naming, Synonyms};

type By<Key> = FxHashMap<Key, Distribution>;

#[derive(Default)]
pub struct Summaries {
    kinds: Kinds,
    kernels: ByName<(), Distribution>,
    calls: ByName<(), Distribution>,
    /// With the domain and the style.
    ranges: ByName<(NameId, RangeStyle), Distribution>,
    /// The memsets and then each kind of copy, with their times and their sizes.
    transfers: Vec<(Option<CopyKind>, [Distribution; 2])>,
}

/// One row of a summary.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub name: Name,
    pub style: Option<RangeStyle>,
    pub statistics: Statistics,
}

impl Fold for Summaries {
    fn fields(&self) -> Fields {
        Fields::named(self.kinds, &["name", "domain", "style", "kind", "bytes"])
    }

    fn kinds(&self) -> Kinds {
        self.kinds
    }

    fn empty(&self) -> Self {
        Summaries::of(self.kinds)
    }

    fn add(&mut self, Events { selected: batch, .. }: Events<'_>) {
        for kernel in &batch.kernels {
            self.kernels.of(kernel.name, ()).add_duration(kernel.work.span);
        }
        for call in &batch.calls {
            self.calls.of(call.name, ()).add_duration(call.span);
        }
        for range in &batch.ranges {
            self.ranges.of(range.name, (range.domain, range.style)).add_duration(range.span);
        }
        let copies = batch.copies.iter().map(|copy| (Some(copy.kind), copy.work.span, copy.bytes));
        let memsets = batch.memsets.iter().map(|set| (None, set.work.span, set.bytes));
        for (kind, span, bytes) in copies.chain(memsets) {
            let [times, sizes] = self.transfers_of(kind);
            times.add_duration(span);
            bytes.inspect(|&bytes| sizes.add(bytes));
        }
    }

    fn merge(&mut self, other: Self) {
        let merge = |own: &mut Distribution, other: Distribution| own.merge(&other);
        self.kernels.merge(other.kernels, merge);
        self.calls.merge(other.calls, merge);
        self.ranges.merge(other.ranges, merge);
        for (kind, more) in other.transfers.into_iter().filter(|(_, [times, _])| !times.is_empty()) {
            self.transfers_of(kind).iter_mut().zip(more).for_each(|(own, more)| merge(own, more));
        }
    }
}

impl Summaries {
    pub const KINDS: Kinds = Kinds::GPU_WORK.and(Kinds::CALLS).and(Kinds::RANGES);

    pub fn of(kinds: Kinds) -> Summaries {
        Summaries { kinds, ..Summaries::default() }
    }

    #[inline(always)]
    fn transfers_of(&mut self, kind: Option<CopyKind>) -> &mut [Distribution; 2] {
        let at = kind.map_or(0, |kind| 1 + kind as usize);
        if at >= self.transfers.len() {
            self.transfers.resize_with(at + 1, Default::default);
        }
        self.transfers[at].0 = kind;
        &mut self.transfers[at].1
    }

    pub(crate) fn kernels(&self, naming: Naming<'_>) -> Vec<Group> {
        by_name(&self.kernel_durations(naming), naming)
    }

    pub(crate) fn kernel_durations(&self, naming: Naming<'_>) -> By<Name> {
        let (synonyms, mut merged) = (Synonyms::of_kernels(), By::default());
        let mut kernels = Vec::from_iter(&self.kernels.groups);
        kernels.sort_unstable_by_key(|&&(kernel, ..)| naming.run.names.get(kernel));
        for &(kernel, (), ref durations) in kernels {
            merged.entry(Name::Kernel(synonyms.first(naming, kernel), None)).or_default().merge(durations);
        }
        merged
    }

    pub(crate) fn calls(&self, naming: Naming<'_>) -> Vec<Group> {
        let mut calls = Vec::from_iter(&self.calls.groups);
        // Versions of a call read the same, and may tie.
        calls.sort_unstable_by_key(|&&(call, ..)| call);
        ranked(calls.into_iter().map(|(call, (), durations)| (Name::Call(*call), None, durations)), naming)
    }

    pub(crate) fn ranges(&self, naming: Naming<'_>) -> Vec<Group> {
        let groups = self.ranges.groups.iter();
        ranked(groups.map(|&(name, (domain, style), ref all)| (Name::Range { domain, name }, Some(style), all)), naming)
    }

    pub(crate) fn transfer_times(&self, naming: Naming<'_>) -> Vec<Group> {
        ranked(self.transfers.iter().map(|(kind, [times, _])| (Name::Transfer(*kind), None, times)), naming)
    }

    pub(crate) fn transfer_sizes(&self, naming: Naming<'_>) -> Vec<Group> {
        ranked(self.transfers.iter().map(|(kind, [_, sizes])| (Name::Transfer(*kind), None, sizes)), naming)
    }
}

pub(crate) fn by_name(groups: &By<Name>, naming: Naming<'_>) -> Vec<Group> {
    ranked(groups.iter().map(|(&name, values)| (name, None, values)), naming)
}

fn ranked<'a>(
    groups: impl Iterator<Item = (Name, Option<RangeStyle>, &'a Distribution)>,
    naming: Naming<'_>,
) -> Vec<Group> {
    let group =
        |(name, style, values): (_, _, &Distribution)| Some(Group { name, style, statistics: values.statistics()? });
    let all = Vec::from_iter(groups);
    // The more distinct values one has, the more its statistics cost.
    let worth = all.iter().map(|own| own.2.size()).sum::<usize>() >> 15;
    let mut groups = Vec::with_capacity(all.len());
    let some = Vec::from_iter(all.chunks(all.len().div_ceil(64).max(1)));
    let of_some = |some: &&[_], (): &mut ()| Vec::from_iter(some.iter().copied().filter_map(group));
    let Ok(()) = parallel::in_order(
        &some,
        worth,
        || (),
        of_some,
        |_, own| {
            groups.extend(own);
            Ok::<_, Infallible>(())
        },
    );
    rank(&mut groups, naming);
    groups
}

/// Largest total first; then fewest instances, then by name.
pub(crate) fn rank(groups: &mut [Group], naming: Naming<'_>) {
    groups.sort_by_cached_key(|Group { name, style, statistics }| {
        (Reverse(statistics.total), statistics.count, naming.full(*name), *style)
    });
}

pub(crate) fn total(groups: &[Group]) -> u128 {
    groups.iter().map(|group| group.statistics.total).sum()
}

/// The time and the count of each class of the GPU's work, the longest first.
pub(crate) fn by_class(work: &[Group], naming: Naming<'_>) -> Vec<(KernelClass, u128, u64)> {
    let mut sums = BTreeMap::<KernelClass, (u128, u64)>::new();
    for Group { name, statistics, .. } in work {
        let class = if let Name::Kernel(kernel, _) = *name {
            KernelClass::of(naming.run.names.get(kernel))
        } else {
            KernelClass::Copies
        };
        let sum = sums.entry(class).or_default();
        *sum = (sum.0 + statistics.total, sum.1 + statistics.count);
    }
    let mut all = Vec::from_iter(sums.into_iter().map(|(class, (time, count))| (class, time, count)));
    all.sort_by_key(|&(_, time, _)| Reverse(time));
    all
}
