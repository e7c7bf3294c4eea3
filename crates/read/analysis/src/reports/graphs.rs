//! `graphs`

use std::cmp::Reverse;

use gpu_prof_core::{Capture, NameId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lines::place;
use crate::context::Context;
use crate::graph_nodes::Node;
use crate::number::Number;
use crate::table::{Cell, Column, Table};

/// The graph that took longest comes first, and its nodes are in their own order.
pub fn table(context: Context<'_>) -> Table<'_> {
    let (naming, nodes, mut totals) = (context.naming, &context.shared.nodes.0, FxHashMap::<_, u128>::default());
    let (run, names) = (naming.run, &naming.run.names);
    nodes.iter().for_each(|(node, own)| *totals.entry((node.process, node.graph)).or_default() += own.1);
    // A node that is replayed from several places has the stack of the one with most of its time.
    let mut merged = FxHashMap::<_, (&Node, (u64, u128))>::default();
    for (node, &(count, time)) in nodes.iter().sorted_by_key(|(node, own)| (Reverse(own.1), node.capture.stack)) {
        let key = Node { capture: Capture { stack: NameId(0), ..node.capture }, ..*node };
        let (_, sum) = merged.entry(key).or_insert((node, (0, 0)));
        *sum = (sum.0 + count, sum.1 + time);
    }
    let mut rows = Vec::from_iter(merged.into_values());
    rows.sort_by_key(|&(&Node { process, graph, number, name, capture }, own)| {
        (Reverse(totals[&(process, graph)]), process, graph, number, Reverse(own.1), name, capture.captured_in)
    });
    let has_operators = nodes.keys().any(|own| names.captured_in(own.capture.captured_in).operator().is_some());
    let has_lines = nodes.keys().any(|own| !names.get(own.capture.stack).is_empty());
    let columns = vec![
        Column::number("PID", "PID").shown_if(totals.keys().any(|own| own.0 != rows[0].0.process)),
        Column::number("Graph", "Graph"),
        Column::number("Node", "Node"),
        Column::number("Replays", "Replays").spare(1),
        Column::number("GPU Time (ns)", "GPU time"),
        Column::number("Avg (ns)", "Avg").spare(2),
        Column::name("Name", "GPU work"),
        Column::name("Operator", "Operator").shown_if(has_operators),
        Column::hidden("Shapes"),
        Column::hidden("Module"),
        Column::hidden("Ranges"),
        Column::name("File", "Line").shown_if(has_lines),
        Column::hidden("Line"),
        Column::hidden("Function"),
    ];
    Table::new(columns, naming, rows, move |&(node, (count, time)), cells| {
        let (stack, captured_in) = (names.stack(node.capture.stack), names.captured_in(node.capture.captured_in));
        cells.extend([
            Cell::id(run.processes[node.process.0].pid),
            Cell::id(node.graph),
            Cell::of(node.number, Cell::id),
        ]);
        cells.extend([
            Cell::Count(count),
            Cell::total_time(time),
            Cell::Time(Number::ratio(time, count), 1),
            Cell::Name(node.name),
        ]);
        let [operator, shapes] = captured_in.operator().map_or(["", ""], |own| [own.name, own.detail]);
        cells.extend(
            [operator, shapes, stack.modules().next().unwrap_or_default(), &captured_in.range_path()].map(Cell::text),
        );
        cells.extend(place(stack.user_frame()));
    })
}
