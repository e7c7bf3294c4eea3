//! `nvtx_gpu_proj_sum`

use std::cmp::Reverse;
use std::io;

use gpu_prof_core::{NameId, ProcessId, Range, RangeStyle, Span};
use gpu_prof_trace::{Captured, InRange, Item, Open, OpenRanges};

use crate::by_name::ByName;
use crate::context::{Context, Swept};
use crate::distribution::Distribution;
use crate::naming::Name;
use crate::number::Number;
use crate::table::{Cell, Column, Table};

/// Sums over the instances that launched some work.
#[derive(Default)]
struct Tally {
    projections: Distribution,
    cpu_time: u128,
    launches: u64,
    levels: u64,
    children: u64,
}

type Tallies = ByName<(NameId, RangeStyle), Tally>;

/// The name, the domain and the style of a range.
type Key = (NameId, (NameId, RangeStyle));

struct Instance {
    parent: Option<Key>,
    /// Of the work that was launched in it.
    span: Option<Span>,
    launches: u64,
}

#[derive(Default)]
pub struct Projections {
    open: OpenRanges<Instance>,
    captured: Captured,
    tallies: Tallies,
}

fn columns() -> Vec<Column> {
    let mut columns = vec![
        Column::name("Range", "Range"),
        Column::number("Style", "Style").spare(3),
        Column::number("Total Proj Time (ns)", "GPU span"),
        Column::number("Total Range Time (ns)", "CPU time"),
        Column::number("Range Instances", "Count"),
    ];
    columns.extend(Column::spread("Proj ", "ns"));
    columns.push(Column::number("Total GPU Ops", "Launches").spare(1));
    columns.extend(["Avg GPU Ops", "Avg Range Lvl", "Avg Num Child"].map(Column::hidden));
    columns
}

fn key(range: &Range) -> Key {
    (range.name, (range.domain, range.style))
}

/// Only a range that launched work counts, also as a child. Then so has every range around it.
#[inline]
fn close(tallies: &mut Tallies, (range, level, value): (Range, u32, Instance)) {
    let (Some(span), (name, rest)) = (value.span, key(&range)) else { return };
    let tally = tallies.of(name, rest);
    tally.projections.add_duration(span);
    tally.cpu_time += range.span.duration() as u128;
    tally.launches += value.launches;
    tally.levels += u64::from(level);
    value.parent.inspect(|&(name, rest)| tallies.of(name, rest).children += 1);
}

impl Projections {
    /// They take no time on the host. `around` is the range of the replay, with the level of those in it.
    fn add_captured(&mut self, around: Option<(Key, u32)>) {
        let key_of = |at: usize| {
            let own = self.captured.instances[at].range;
            (own.name, (own.detail, RangeStyle::PushPop))
        };
        for (at, own) in self.captured.instances.iter().enumerate() {
            let (name, (domain, style)) = key_of(at);
            let level = around.map_or(0, |own| own.1) + self.captured.lineage(at).count() as u32 - 1;
            let value = Instance {
                parent: own.parent.map(key_of).or(around.map(|own| own.0)),
                span: Some(own.span),
                launches: 1,
            };
            close(&mut self.tallies, (Range { name, domain, style, ..Range::default() }, level, value));
        }
    }
}

impl Swept for Projections {
    fn add(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        let closed = |own: Open<_>| close(&mut self.tallies, (own.range, own.level, own.value));
        match *item {
            Item::Range(process, range)
                if range.thread == range.end_thread && context.selection().is_undistorted(process, range.span) =>
            {
                self.open.open(range, &context.naming.run.names, closed, |own| Instance {
                    parent: own.parent.map(|at| key(&own.others[at].range)),
                    span: None,
                    launches: 0,
                })?;
            }
            Item::Call(call, work) if call.is_launch() => {
                let span = work.iter().map(|own| own.span).reduce(Span::union).unwrap_or_default();
                let mut around = None;
                self.open.around(
                    InRange::Contained,
                    (call.thread, call.span),
                    closed,
                    |Open { value, range, level, .. }| {
                        around = Some((key(range), *level + 1));
                        value.span = Some(value.span.map_or(span, |known| known.union(span)));
                        value.launches += 1;
                    },
                );
                if self.captured.divide(&context.naming.run.names, work) {
                    self.add_captured(around);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn end_process(&mut self, _: Context<'_>, _: ProcessId) {
        self.open.close_all(|own| close(&mut self.tallies, (own.range, own.level, own.value)));
    }

    fn merge(&mut self, later: Self) {
        self.tallies.merge(later.tallies, |own, more| {
            own.projections.merge(&more.projections);
            (own.cpu_time, own.launches) = (own.cpu_time + more.cpu_time, own.launches + more.launches);
            (own.levels, own.children) = (own.levels + more.levels, own.children + more.children);
        });
    }

    fn table<'a>(&'a self, context: Context<'a>) -> Table<'a> {
        let row = |&(name, (domain, style), ref tally): &'a (_, _, Tally)| {
            Some(((Name::Range { domain, name }, style), tally.projections.statistics()?, tally))
        };
        let mut rows = Vec::from_iter(self.tallies.groups.iter().filter_map(row));
        rows.sort_by_cached_key(|&((name, style), spans, _)| (Reverse(spans.total), context.naming.full(name), style));
        Table::new(columns(), context.naming, rows, |((name, style), spans, tally), cells| {
            cells.extend([Cell::Name(*name), Cell::Word(style.label())]);
            cells.extend([Cell::total_time(spans.total), Cell::total_time(tally.cpu_time), Cell::Count(spans.count)]);
            cells.extend(Cell::spread(spans, Cell::Time));
            cells.push(Cell::Count(tally.launches));
            cells.extend(
                [tally.launches, tally.levels, tally.children].map(|sum| Cell::Mean(Number::ratio(sum, spans.count))),
            );
        })
    }
}
