//! The five reports that add one kind of event up by name.

use std::io;

use gpu_prof_trace::Item;
use rustc_hash::FxHashMap;

use super::innermost::Innermost;
use crate::context::{Context, Swept};
use crate::distribution::Distribution;
use crate::naming::Name;
use crate::number::Number;
use crate::summaries::{self, Group};
use crate::table::{Cell, Column, Table};

pub fn ranges(context: Context<'_>) -> Table<'_> {
    let names = [Column::number("Style", "Style").spare(3), Column::name("Range", "Range")];
    by_time(context, context.shared.summaries.ranges(context.naming), "Instances", &names)
}

pub fn calls(context: Context<'_>) -> Table<'_> {
    by_time(context, context.shared.summaries.calls(context.naming), "Num Calls", &[Column::name("Name", "Name")])
}

pub fn kernels(context: Context<'_>) -> Table<'_> {
    by_time(context, context.shared.summaries.kernels(context.naming), "Instances", &[Column::name("Name", "Name")])
}

#[derive(Default)]
pub struct KernelsByRange {
    innermost: Innermost,
    groups: FxHashMap<Name, Distribution>,
}

impl Swept for KernelsByRange {
    fn add(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        let (work, range) = match *item {
            Item::Call(call, work) if call.is_launch() => (work, self.innermost.around(call)),
            Item::Orphan(work) => (std::slice::from_ref(work), None),
            _ => return self.innermost.follow(context, item),
        };
        for (work, kernel) in work.iter().filter_map(|work| Some((work, work.kernel()?))) {
            let name =
                Name::Kernel(context.kernels.first(context.naming, kernel), self.innermost.of(context, work, range));
            self.groups.entry(name).or_default().add_duration(work.span);
        }
        Ok(())
    }

    fn merge(&mut self, later: Self) {
        later.groups.into_iter().for_each(|(name, durations)| self.groups.entry(name).or_default().merge(&durations));
    }

    fn table<'a>(&'a self, context: Context<'a>) -> Table<'a> {
        by_time(context, summaries::by_name(&self.groups, context.naming), "Instances", &[Column::name("Name", "Name")])
    }
}

pub fn transfer_times(context: Context<'_>) -> Table<'_> {
    by_time(
        context,
        context.shared.summaries.transfer_times(context.naming),
        "Count",
        &[Column::name("Operation", "Operation")],
    )
}

pub fn transfer_sizes(context: Context<'_>) -> Table<'_> {
    let mut columns = vec![Column::number("Total (MB)", "Total"), Column::number("Count", "Count")];
    columns.extend(Column::spread("", "MB"));
    columns.push(Column::name("Operation", "Operation"));
    let groups = context.shared.summaries.transfer_sizes(context.naming);
    Table::new(columns, context.naming, groups, |Group { name, statistics, .. }, cells| {
        cells.extend([Cell::Bytes(Number::whole(statistics.total)), Cell::Count(statistics.count)]);
        cells.extend(Cell::spread(statistics, |bytes, _| Cell::Bytes(bytes)));
        cells.push(Cell::Name(*name));
    })
}

fn by_time<'a>(context: Context<'a>, groups: Vec<Group>, count_header: &str, names: &[Column]) -> Table<'a> {
    let mut columns = vec![
        Column::number("Time (%)", "Share"),
        Column::number("Total Time (ns)", "Total"),
        Column::number(count_header, "Count"),
    ];
    columns.extend(Column::spread("", "ns"));
    columns.extend_from_slice(names);
    let whole = summaries::total(&groups);
    Table::new(columns, context.naming, groups, move |Group { name, style, statistics }, cells| {
        let share = Number::ratio(100 * statistics.total, whole);
        cells.extend([Cell::Percent(share), Cell::total_time(statistics.total), Cell::Count(statistics.count)]);
        cells.extend(Cell::spread(statistics, Cell::Time));
        cells.extend(style.map(|style| Cell::Word(style.label())));
        cells.push(Cell::Name(*name));
    })
}
