//! The work of graphs, added up by node.

use gpu_prof_core::{Capture, Fields, GraphNode, Kinds, ProcessId};
use gpu_prof_trace::{Events, Fold};
use rustc_hash::FxHashMap;

use crate::naming::Name;

/// An update can give a node other work.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub process: ProcessId,
    pub graph: u32,
    pub number: Option<u32>,
    pub name: Name,
    pub capture: Capture,
}

/// Each with how often it ran, and for how long.
#[derive(Default)]
pub struct GraphNodes(pub FxHashMap<Node, (u64, u128)>);

impl GraphNodes {
    fn add_runs(&mut self, node: Node, (count, time): (u64, u128)) {
        let own = self.0.entry(node).or_default();
        *own = (own.0 + count, own.1 + time);
    }
}

impl Fold for GraphNodes {
    fn fields(&self) -> Fields {
        Fields::named(Kinds::GPU_WORK, &[GraphNode::FIELDS, &["graph", "name", "kind"]].concat())
    }

    fn empty(&self) -> Self {
        GraphNodes::default()
    }

    fn add(&mut self, Events { chunk, selected, .. }: Events<'_>) {
        let kernels = selected.kernels.iter().map(|own| Name::Kernel(own.name, None));
        let copies = selected.copies.iter().map(|own| Name::Transfer(Some(own.kind)));
        let names = kernels.chain(copies).chain(selected.memsets.iter().map(|_| Name::Transfer(None)));
        for ((work, GraphNode { number, capture }), name) in
            selected.graph_nodes().zip(names).filter(|own| own.0.0.graph != 0)
        {
            let node = Node { process: chunk.process, graph: work.graph, number, name, capture };
            self.add_runs(node, (1, work.span.duration() as u128));
        }
    }

    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(node, runs)| self.add_runs(node, runs));
    }
}
