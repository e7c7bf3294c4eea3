//! `cuda_kern_exec_sum`

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::io;

use gpu_prof_core::{NameId, ProcessId, Span};
use gpu_prof_trace::{Call, Item, Work};
use rustc_hash::FxHashMap;

use super::innermost::Innermost;
use crate::by_name::ByName;
use crate::context::{Context, Swept};
use crate::distribution::{Distribution, Statistics};
use crate::naming::{Name, Synonyms};
use crate::number::Number;
use crate::table::{Cell, Column, Table};

/// Each with nsys's letter for it, and the label of its mean.
const STAGES: [(&str, &str); 4] = [("T", "Whole"), ("A", "Call"), ("Q", "Queued"), ("K", "Kernel")];
const WHOLE: usize = 0;
const QUEUED: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    process: ProcessId,
    thread: u32,
    device: u32,
    call: NameId,
    kernel: NameId,
    range: Option<NameId>,
}

fn columns() -> Vec<Column> {
    let mut columns = vec![
        Column::number("PID", "PID").spare(3),
        Column::number("TID", "TID").spare(1),
        Column::number("DevId", "Device").spare(4),
        Column::number("Count", "Count"),
        Column::hidden("QCount"),
    ];
    for (letter, label) in STAGES {
        let [mean, rest @ ..] = Column::spread(letter, "ns");
        columns.push(Column::number(mean.header, label));
        columns.extend(rest.map(|column| Column::hidden(column.header)));
    }
    columns.extend([Column::name("API Name", "Launched by").spare(2), Column::name("Kernel Name", "Name")]);
    columns
}

#[derive(Default)]
pub struct LaunchTimes {
    innermost: Innermost,
    /// By the name of the call as it is stored.
    groups: ByName<Key, [Distribution; 4]>,
    rows: Vec<(Key, [Option<Statistics>; 4])>,
}

impl LaunchTimes {
    /// A call that repeats another's correlation counts too, as it does for nsys.
    fn add_call(&mut self, context: Context<'_>, call: &Call, work: &[Work]) {
        let (process, range) = (call.process(), self.innermost.around(call));
        for (work, name) in work.iter().filter_map(|work| Some((work, work.kernel()?))) {
            let (kernel, range) =
                (context.kernels.first(context.naming, name), self.innermost.of(context, work, range));
            let key = Key { process, thread: call.thread, device: work.device, call: call.name, kernel, range };
            let (call, kernel) = (call.span, work.span);
            let stages =
                [Span::new(call.start, call.end.max(kernel.end)), call, Span::new(call.end, kernel.start), kernel];
            for (durations, span) in self.groups.of(key.kernel, key).iter_mut().zip(stages) {
                if span.duration() >= 0 {
                    durations.add_duration(span);
                }
            }
        }
    }
}

impl Swept for LaunchTimes {
    fn add(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        if let Item::Call(call, work) = *item
            && context.selection().is_undistorted(call.process(), call.span)
        {
            self.add_call(context, call, work);
        }
        self.innermost.follow(context, item)
    }

    fn end_process(&mut self, context: Context<'_>, _: ProcessId) {
        let (calls, mut merged) = (Synonyms::of_calls(), FxHashMap::<Key, [Distribution; 4]>::default());
        for (_, key, stages) in std::mem::take(&mut self.groups).groups {
            match merged.entry(Key { call: calls.first(context.naming, key.call), ..key }) {
                Entry::Vacant(place) => _ = place.insert(stages),
                Entry::Occupied(known) => {
                    known.into_mut().iter_mut().zip(&stages).for_each(|(own, more)| own.merge(more))
                }
            }
        }
        self.rows.extend(merged.into_iter().map(|(key, stages)| (key, stages.map(|stage| stage.statistics()))));
    }

    fn merge(&mut self, mut later: Self) {
        self.rows.append(&mut later.rows);
    }

    fn table<'a>(&'a self, context: Context<'a>) -> Table<'a> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_cached_key(|(key, stages)| {
            let names =
                [Name::Kernel(key.kernel, key.range), Name::Call(key.call)].map(|name| context.naming.full(name));
            (Reverse(stages[WHOLE].map(|whole| whole.mean.rounded(1, 6))), key.process, key.thread, key.device, names)
        });
        Table::new(columns(), context.naming, rows, move |(key, stages), cells| {
            let count = |stage: Option<Statistics>| Cell::Count(stage.map_or(0, |statistics| statistics.count));
            cells.extend([context.naming.run.processes[key.process.0].pid, key.thread, key.device].map(Cell::id));
            cells.extend([count(stages[WHOLE]), count(stages[QUEUED])]);
            for stage in stages {
                let never = || [Cell::Empty, Cell::Empty, Cell::Empty, Cell::Empty, Cell::Time(Number::whole(0u8), 1)];
                cells.extend(stage.map_or_else(never, |statistics| Cell::spread(&statistics, Cell::Time)));
            }
            cells.extend([Cell::Name(Name::Call(key.call)), Cell::Name(Name::Kernel(key.kernel, key.range))]);
        })
    }
}
