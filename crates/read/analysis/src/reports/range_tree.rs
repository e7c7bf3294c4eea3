//! `range_tree`: one row for each path of nested range names, with the GPU work that was launched while it was open.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::io;

use gpu_prof_core::{NameId, Nanos, ProcessId, Range};
use gpu_prof_trace::{Call, Captured, InRange, Item, Open, OpenRanges, Opening, Work};
use rustc_hash::FxHashMap;

use crate::context::{Context, Swept};
use crate::naming::{Name, Naming};
use crate::table::{Cell, Column, Table};

const TOP_KERNELS: u8 = 3;
/// The parent of the outermost ranges. It holds the work that lies in none.
const ROOT: usize = 0;

#[derive(Default)]
struct Node {
    name: Option<Name>,
    parent: usize,
    level: u32,
    calls: u64,
    cpu_time: u128,
    /// The number of the last launch that it has counted.
    last_launch: u64,
    gpu: Share,
    /// The part of `gpu` that other threads launched.
    from_others: Share,
    kernel_times: FxHashMap<NameId, u128>,
}

#[derive(Clone, Copy, Default)]
struct Share {
    operations: u64,
    time: u128,
}

struct Instance {
    node: usize,
    /// Less what an earlier instance on its thread has counted.
    cpu_time: Nanos,
    /// A range that the filters leave out stays if it launched work that they let through.
    is_shown: bool,
}

pub struct Tree {
    /// A parent comes before its children.
    nodes: Vec<Node>,
    children: FxHashMap<(usize, Name), usize>,
    open: OpenRanges<Instance>,
    captured: Captured,
    launches: u64,
    /// The nodes around a launch, each with whether that is another thread's.
    around: Vec<(usize, bool)>,
}

impl Default for Tree {
    fn default() -> Self {
        let (children, open, captured, launches, around) = Default::default();
        Tree { nodes: vec![Node::default()], children, open, captured, launches, around }
    }
}

fn columns() -> Vec<Column> {
    let mut columns = vec![
        Column::name("NameTree", "Range"),
        Column::hidden("Path"),
        Column::hidden("Lvl"),
        Column::number("Calls", "Calls"),
        Column::number("CPU Time (ns)", "CPU time"),
        Column::number("GPU Time (ns)", "GPU time"),
        Column::number("Other Threads GPU Time (ns)", "Other threads"),
        Column::number("GPU Ops", "GPU ops").spare(2),
        Column::hidden("Other Threads GPU Ops"),
    ];
    for (place, label) in (1..=TOP_KERNELS).zip(["Top kernel", "Second", "Third"]) {
        let spare = 2 * place - 1;
        columns.push(Column::name(format!("Kernel {place}"), label).spare(spare));
        columns.push(Column::number(format!("Kernel {place} Time (ns)"), "Its time").spare(spare));
    }
    columns
}

impl Swept for Tree {
    fn add(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        match *item {
            Item::Range(process, range) if context.selection().is_undistorted(process, range.span) => {
                self.add_range(context, process, range)?
            }
            Item::Call(call, work) if call.is_launch() => self.add_launch(context, call, work),
            Item::Orphan(work) => {
                self.around.clear();
                self.add_work(context, std::slice::from_ref(work));
            }
            _ => {}
        }
        Ok(())
    }

    fn end_process(&mut self, _: Context<'_>, _: ProcessId) {
        self.open.close_all(|open| close(&mut self.nodes, open));
    }

    fn merge(&mut self, later: Self) {
        if self.nodes.len() == 1 && self.nodes[ROOT].gpu.operations == 0 {
            return *self = later;
        }
        let mut places = Vec::with_capacity(later.nodes.len());
        for more in later.nodes {
            let place =
                more.name.map_or(ROOT, |name| child(&mut self.nodes, &mut self.children, places[more.parent], name));
            let node = &mut self.nodes[place];
            (node.calls, node.cpu_time) = (node.calls + more.calls, node.cpu_time + more.cpu_time);
            for (own, more) in [(&mut node.gpu, more.gpu), (&mut node.from_others, more.from_others)] {
                (own.operations, own.time) = (own.operations + more.operations, own.time + more.time);
            }
            more.kernel_times
                .into_iter()
                .for_each(|(kernel, time)| *node.kernel_times.entry(kernel).or_default() += time);
            places.push(place);
        }
    }

    fn table<'a>(&'a self, context: Context<'a>) -> Table<'a> {
        let (naming, nodes, order) = (context.naming, &self.nodes, self.depth_first(context.naming));
        Table::new(columns(), naming, order, move |&index, cells| {
            let node = &nodes[index];
            let lineage =
                std::iter::successors(Some(node), |node| Some(&nodes[node.parent])).map_while(|node| node.name);
            let mut path: Vec<_> = lineage.map(|name| naming.full(name)).collect();
            path.reverse();
            cells.extend(match node.name {
                Some(name) => [Cell::Branch(node.level, name), Cell::Text(path.join("/")), Cell::id(node.level)],
                None => [Cell::Word("(no range)"), Cell::Empty, Cell::Empty],
            });
            cells.extend(
                node.name.map(|_| [Cell::Count(node.calls), Cell::total_time(node.cpu_time)]).unwrap_or_default(),
            );
            cells.extend([node.gpu.time, node.from_others.time].map(Cell::total_time));
            cells.extend([node.gpu.operations, node.from_others.operations].map(Cell::Count));

            let mut kernels = Vec::from_iter(&node.kernel_times);
            kernels.sort_unstable_by_key(|&(&kernel, &time)| (Reverse(time), naming.run.names.get(kernel)));
            for place in 0..usize::from(TOP_KERNELS) {
                let top = kernels
                    .get(place)
                    .map(|&(&kernel, &time)| [Cell::Name(Name::Kernel(kernel, None)), Cell::total_time(time)]);
                cells.extend(top.unwrap_or_default());
            }
        })
    }
}

fn child(nodes: &mut Vec<Node>, children: &mut FxHashMap<(usize, Name), usize>, parent: usize, name: Name) -> usize {
    *children.entry((parent, name)).or_insert_with(|| {
        let level = if parent == ROOT { 0 } else { nodes[parent].level + 1 };
        nodes.push(Node { name: Some(name), parent, level, ..Node::default() });
        nodes.len() - 1
    })
}

fn close(nodes: &mut [Node], Open { value, .. }: Open<Instance>) {
    if value.is_shown {
        let node = &mut nodes[value.node];
        (node.calls, node.cpu_time) = (node.calls + 1, node.cpu_time + value.cpu_time as u128);
    }
}

impl Node {
    #[inline]
    fn add_work(&mut self, context: Context<'_>, work: &[Work], from_others: bool) {
        for work in work {
            let time = work.span.duration() as u128;
            for share in [Some(&mut self.gpu), from_others.then_some(&mut self.from_others)].into_iter().flatten() {
                (share.operations, share.time) = (share.operations + 1, share.time + time);
            }
            if let Some(kernel) = work.kernel() {
                *self.kernel_times.entry(context.kernels.first(context.naming, kernel)).or_default() += time;
            }
        }
    }
}

impl Tree {
    fn add_range(&mut self, context: Context<'_>, process: ProcessId, range: &Range) -> io::Result<()> {
        let (nodes, is_shown) =
            (RefCell::new(&mut self.nodes), context.selection().has_host_event(process, range.span));
        let instance = |Opening { others, parent, crosses }: Opening<'_, Instance>| {
            let parent = parent.map_or(ROOT, |at| others[at].value.node);
            let node = child(&mut nodes.borrow_mut(), &mut self.children, parent, Name::of_range(range));
            // Those that a start and an end mark can overlap.
            let alike = others.iter().take_while(|_| crosses).filter(|own| own.value.node == node);
            let start = alike.map(|own| own.range.span.end).fold(range.span.start, Nanos::max);
            Instance { node, cpu_time: (range.span.end - start).max(0), is_shown }
        };
        self.open.open(range, &context.naming.run.names, |open| close(&mut nodes.borrow_mut(), open), instance)
    }

    /// Instances on several threads can be open at once. Work counts once in a node, and as its own if it can.
    fn add_launch(&mut self, context: Context<'_>, call: &Call, work: &[Work]) {
        let Tree { nodes, open, around, .. } = self;
        around.clear();
        open.around(
            InRange::AnyThread,
            (call.thread, call.span),
            |open| close(nodes, open),
            |own| {
                own.value.is_shown = true;
                around.push((own.value.node, own.range.thread != call.thread));
            },
        );
        self.add_work(context, work);
    }

    /// To the nodes `around` its launch, and under the innermost of those to the ranges that it was captured in.
    fn add_work(&mut self, context: Context<'_>, work: &[Work]) {
        let Tree { nodes, children, captured, launches, around, .. } = self;
        let is_captured = captured.divide(&context.naming.run.names, work);
        if around.is_empty() {
            nodes[ROOT].add_work(context, if is_captured { &captured.rest } else { work }, false);
        }
        if is_captured {
            let (outer, mut places) =
                (around.iter().rfind(|own| !own.1).or(around.last()).map_or(ROOT, |own| own.0), Vec::new());
            for (at, own) in captured.instances.iter().enumerate() {
                let name = Name::Range { domain: own.range.detail, name: own.range.name };
                places.push(child(nodes, children, own.parent.map_or(outer, |at| places[at]), name));
                nodes[places[at]].calls += 1;
                captured.lineage(at).for_each(|(outer, _)| nodes[places[outer]].add_work(context, &own.own, false));
            }
        }
        *launches += 1;
        for &(node, from_others) in around.iter().filter(|own| !own.1).chain(around.iter().filter(|own| own.1)) {
            if std::mem::replace(&mut nodes[node].last_launch, *launches) != *launches {
                nodes[node].add_work(context, work, from_others);
            }
        }
    }

    /// Of siblings, the one with the most GPU time comes first. Work in no range comes last.
    fn depth_first(&self, naming: Naming<'_>) -> Vec<usize> {
        let mut siblings: Vec<usize> = (1..self.nodes.len()).filter(|&index| self.nodes[index].calls > 0).collect();
        siblings.sort_by_cached_key(|&index| {
            let node = &self.nodes[index];
            (node.parent, node.gpu.time, node.cpu_time, Reverse(node.name.map(|name| naming.full(name))))
        });
        let children_of = |parent: usize| {
            let first = siblings.partition_point(|&index| self.nodes[index].parent < parent);
            siblings[first..].iter().take_while(move |&&index| self.nodes[index].parent == parent)
        };
        let (mut order, mut waiting) = (Vec::new(), Vec::from_iter(children_of(ROOT)));
        while let Some(&index) = waiting.pop() {
            order.push(index);
            waiting.extend(children_of(index));
        }
        order.extend((!order.is_empty() && self.nodes[ROOT].gpu.operations > 0).then_some(ROOT));
        order
    }
}
