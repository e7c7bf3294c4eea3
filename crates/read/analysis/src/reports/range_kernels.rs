//! `nvtx_kern_sum`

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io;

use gpu_prof_core::{NameId, ProcessId, RangeStyle};
use gpu_prof_trace::{Call, Captured, CapturedRange, InRange, Item, OpenRanges, Work};
use rustc_hash::FxHashMap;

use crate::context::{Context, Swept};
use crate::distribution::{Distribution, Statistics};
use crate::naming::{Name, Naming};
use crate::table::{Cell, Column, Table};

/// Where kernels were launched.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Place {
    range: Option<(Name, RangeStyle)>,
    /// `None` if the launch is not in the trace.
    pid_and_thread: Option<(u32, u32)>,
}

#[derive(Clone)]
struct Row {
    place: Place,
    kernel: NameId,
    instances: u64,
    statistics: Statistics,
}

#[derive(Default)]
struct Tally {
    durations: Distribution,
    instances: u64,
    /// The number of the last that was counted.
    last_instance: u64,
}

/// The kernels of one place.
#[derive(Default)]
struct Tallies {
    by_kernel: FxHashMap<NameId, Tally>,
    /// The number of the last that was counted.
    last_launch: u64,
}

struct Instance {
    /// Ranges and launches are numbered from 1, as they begin.
    number: u64,
    /// An index into the process's tallies, once it has launched work.
    place: Option<usize>,
}

#[derive(Default)]
pub struct RangeKernels {
    open: OpenRanges<Instance>,
    captured: Captured,
    begun: u64,
    places: FxHashMap<Place, usize>,
    tallies: Vec<Tallies>,
    orphans: Tallies,
    rows: Vec<Row>,
}

fn columns() -> Vec<Column> {
    let mut columns = vec![
        Column::name("NVTX Range", "Range"),
        Column::hidden("Style"),
        Column::number("PID", "PID").spare(2),
        Column::number("TID", "TID").spare(1),
        Column::number("NVTX Inst", "Ranges").spare(1),
        Column::number("Kern Inst", "Count"),
        Column::number("Total Time (ns)", "Total"),
    ];
    columns.extend(Column::spread("", "ns"));
    columns.push(Column::name("Kernel Name", "Kernel"));
    columns
}

impl Swept for RangeKernels {
    fn add(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        self.begun += 1;
        let number = self.begun;
        match *item {
            Item::Range(_, range) => {
                self.open.open(range, &context.naming.run.names, drop, |_| Instance { number, place: None })?
            }
            Item::Call(call, work) if call.is_launch() => self.add_launch(context, call, work),
            Item::Orphan(work) => self.orphans.add(context, std::slice::from_ref(work), 0, number),
            _ => {}
        }
        Ok(())
    }

    fn end_process(&mut self, _: Context<'_>, _: ProcessId) {
        let (mut places, mut tallies) =
            (Vec::from_iter(std::mem::take(&mut self.places)), std::mem::take(&mut self.tallies));
        places.sort_unstable();
        places.into_iter().for_each(|(place, at)| self.rows.extend(std::mem::take(&mut tallies[at]).rows(place)));
    }

    fn merge(&mut self, mut later: Self) {
        if self.rows.is_empty() {
            std::mem::swap(&mut self.rows, &mut later.rows);
        }
        self.rows.append(&mut later.rows);
        for (kernel, tally) in later.orphans.by_kernel {
            self.orphans.by_kernel.entry(kernel).or_default().durations.merge(&tally.durations);
        }
    }

    fn table<'a>(&'a self, context: Context<'a>) -> Table<'a> {
        let orphans = self.orphans.rows(Place { range: None, pid_and_thread: None }).map(Cow::Owned);
        let mut rows = Vec::from_iter(self.rows.iter().map(Cow::Borrowed).chain(orphans));
        let rank = alphabetical_ranks(rows.iter().filter_map(|row| Some(row.place.range?.0)), context.naming);
        let kernel_rank = alphabetical_ranks(rows.iter().map(|row| Name::Kernel(row.kernel, None)), context.naming);
        rows.sort_by_cached_key(|row| {
            let Row { place, kernel, ref statistics, .. } = **row;
            let range = place.range.map(|(name, _)| rank[&name]);
            (range, place.pid_and_thread, Reverse(statistics.total), kernel_rank[&Name::Kernel(kernel, None)])
        });
        Table::new(columns(), context.naming, rows, |row, cells| {
            let Row { place, kernel, instances, statistics } = &**row;
            cells.extend(
                place.range.map(|(name, style)| [Cell::Name(name), Cell::Word(style.label())]).unwrap_or_default(),
            );
            cells.extend(place.pid_and_thread.map(|(pid, thread)| [pid, thread].map(Cell::id)).unwrap_or_default());
            cells.extend([Cell::Count(*instances), Cell::Count(statistics.count), Cell::total_time(statistics.total)]);
            cells.extend(Cell::spread(statistics, Cell::Time));
            cells.push(Cell::Name(Name::Kernel(*kernel, None)));
        })
    }
}

/// So that many rows are sorted by a name that is spelled once.
fn alphabetical_ranks(names: impl Iterator<Item = Name>, naming: Naming<'_>) -> FxHashMap<Name, usize> {
    let mut names = Vec::from_iter(rustc_hash::FxHashSet::from_iter(names));
    names.sort_by_cached_key(|&name| naming.full(name));
    names.into_iter().zip(0..).collect()
}

impl RangeKernels {
    fn add_launch(&mut self, context: Context<'_>, call: &Call, work: &[Work]) {
        let RangeKernels { open, captured, begun, places, tallies, .. } = self;
        let pid_and_thread = Some((context.naming.run.processes[call.process().0].pid, call.thread));
        let mut add = |range, known: &mut Option<usize>, work: &[Work], (instance, launch)| {
            let at =
                *known.get_or_insert_with(|| *places.entry(Place { range, pid_and_thread }).or_insert(tallies.len()));
            tallies.resize_with(places.len(), Tallies::default);
            tallies[at].add(context, work, instance, launch);
        };
        let (is_captured, mut is_outside, mut replayed_in) =
            (captured.divide(&context.naming.run.names, work), true, Vec::new());
        open.around(InRange::Contained, (call.thread, call.span), drop, |own| {
            is_outside = false;
            replayed_in.extend(is_captured.then(|| Name::of_range(&own.range)));
            add(
                Some((Name::of_range(&own.range), own.range.style)),
                &mut own.value.place,
                work,
                (own.value.number, *begun),
            );
        });
        if is_outside {
            add(None, &mut None, if is_captured { &captured.rest } else { work }, (0, *begun));
        }
        let first = *begun + 1;
        for (at, own) in captured.instances.iter().enumerate().filter(|_| is_captured) {
            *begun += 1;
            for (outer, CapturedRange { range, .. }) in captured.lineage(at).collect::<Vec<_>>().into_iter().rev() {
                let name = Name::Range { domain: range.detail, name: range.name };
                // Under a range of that name around the replay, it has been counted.
                let launch = if replayed_in.contains(&name) { first - 1 } else { *begun };
                add(Some((name, RangeStyle::PushPop)), &mut None, &own.own, (first + outer as u64, launch));
            }
        }
    }
}

impl Tallies {
    /// Under nested ranges of one name a kernel counts once, where nsys adds its time for each. `instance` is 0 for none.
    #[inline]
    fn add(&mut self, context: Context<'_>, work: &[Work], instance: u64, launch: u64) {
        let is_new = std::mem::replace(&mut self.last_launch, launch) != launch;
        for (span, kernel) in work.iter().filter_map(|work| Some((work.span, work.kernel()?))) {
            let tally = self.by_kernel.entry(context.kernels.first(context.naming, kernel)).or_default();
            // Those that began before the last and are still open lay around it, and were counted with it.
            tally.instances += u64::from(instance > tally.last_instance);
            tally.last_instance = tally.last_instance.max(instance);
            if is_new {
                tally.durations.add_duration(span);
            }
        }
    }

    fn rows(&self, place: Place) -> impl Iterator<Item = Row> {
        self.by_kernel.iter().filter_map(move |(&kernel, tally)| {
            Some(Row { place, kernel, instances: tally.instances, statistics: tally.durations.statistics()? })
        })
    }
}
