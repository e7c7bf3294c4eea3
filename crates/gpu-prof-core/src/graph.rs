//! What the work of a graph keeps of its capture. Each piece has that itself, so no segment needs an earlier one for it.

use std::fmt::Write;

use crate::{Batch, CollectiveValues, GpuWork, Kernel, Memcpy, Memset, NameId, Names};

/// The name of the kernel that stands for a replay which was timed as a whole.
pub const WHOLE_GRAPH: &str = "[CUDA graph]";

const BEGINS: &str = "begins";
const GOES_ON: &str = "goes on";
const COLLECTIVE: &str = "collective\t";

/// Where the program made a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capture {
    pub stack: NameId,
    pub captured_in: NameId,
}

/// The fields that kernels, copies and memsets have for their graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GraphNode {
    pub number: Option<u32>,
    pub capture: Capture,
}

impl GraphNode {
    pub const FIELDS: &[&str] = &["node", "stack", "captured_in"];

    /// CUPTI's id of a node has that of its graph in the upper half, and is 0 outside graphs.
    #[inline]
    pub fn of_id(id: u64) -> GraphNode {
        GraphNode { number: (id != 0).then_some(id as u32), capture: Capture::default() }
    }

    pub fn id_in(self, graph: u32) -> u64 {
        u64::from(graph) << 32 | u64::from(self.number.unwrap_or(0))
    }
}

macro_rules! nodes {
    ($($kind:ident)*) => {$(
        impl $kind {
            #[inline]
            pub fn graph_node(&self) -> GraphNode {
                GraphNode { number: self.node, capture: Capture { stack: self.stack, captured_in: self.captured_in } }
            }

            #[inline]
            pub fn as_node(self, GraphNode { number, capture }: GraphNode) -> Self {
                $kind { node: number, stack: capture.stack, captured_in: capture.captured_in, ..self }
            }
        }
    )*};
}

nodes!(Kernel Memcpy Memset);

impl Batch {
    /// In the order of [`Batch::gpu_work`], whether or not that is in a graph.
    pub fn graph_nodes(&self) -> impl Iterator<Item = (&GpuWork, GraphNode)> {
        let kernels = self.kernels.iter().map(|own| (&own.work, own.graph_node()));
        let copies = self.copies.iter().map(|own| (&own.work, own.graph_node()));
        kernels.chain(copies).chain(self.memsets.iter().map(|own| (&own.work, own.graph_node())))
    }
}

/// A range or an operator that was open as a node was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Enclosing<Text> {
    pub is_operator: bool,
    pub name: Text,
    /// A range's domain, or an operator's shapes.
    pub detail: Text,
    /// No earlier node was made in this instance of it.
    pub begins: bool,
}

impl Enclosing<&str> {
    /// Appends it as the innermost so far.
    pub fn append_to(self, text: &mut String) {
        let [name, detail] = [self.name, self.detail].map(|own| own.replace(['\t', '\n', '\0'], "\u{fffd}"));
        let kind = if self.is_operator { "operator" } else { "range" };
        let _ = writeln!(text, "{kind}\t{name}\t{detail}\t{}", if self.begins { BEGINS } else { GOES_ON });
    }
}

/// What NCCL was asked to do by the call that made a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapturedCollective<'a> {
    pub operation: &'a str,
    pub values: CollectiveValues,
}

impl CapturedCollective<'_> {
    pub fn append_to(self, text: &mut String) {
        let values = self.values.0.map(|value| value.map(|own| own.to_string()).unwrap_or_default()).join(",");
        let _ = writeln!(text, "{COLLECTIVE}{}\t{values}\t{BEGINS}", self.operation.replace(['\t', '\n', '\0'], ""));
    }
}

/// One line for each [`Enclosing`], the outermost first, and then one for each [`CapturedCollective`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CapturedIn<'a>(pub &'a str);

impl<'a> CapturedIn<'a> {
    /// Tells it from the other names of a table.
    pub fn is_one(name: &str) -> bool {
        let last = name.strip_suffix('\n').and_then(|rest| rest.rsplit_once('\t'));
        last.is_some_and(|(_, word)| word == BEGINS || word == GOES_ON)
    }

    pub fn all(self) -> impl DoubleEndedIterator<Item = Enclosing<&'a str>> {
        self.0.split_terminator('\n').filter(|line| !line.starts_with(COLLECTIVE)).map(|line| {
            let mut fields = line.split('\t');
            let mut next = || fields.next().unwrap_or_default();
            Enclosing { is_operator: next() == "operator", name: next(), detail: next(), begins: next() == BEGINS }
        })
    }

    pub fn collectives(self) -> impl Iterator<Item = CapturedCollective<'a>> {
        self.0.split_terminator('\n').filter_map(|line| {
            let mut fields = line.strip_prefix(COLLECTIVE)?.split('\t');
            let (operation, mut values) = (fields.next()?, fields.next()?.split(','));
            let values = CollectiveValues(std::array::from_fn(|_| values.next()?.parse().ok()));
            Some(CapturedCollective { operation, values })
        })
    }

    /// The innermost.
    pub fn operator(self) -> Option<Enclosing<&'a str>> {
        self.all().rfind(|own| own.is_operator)
    }

    /// As in "forward/attention".
    pub fn range_path(self) -> String {
        let written = |own: Enclosing<&str>| match own.detail {
            "" => own.name.to_owned(),
            domain => format!("{domain}:{}", own.name),
        };
        Vec::from_iter(self.all().filter(|own| !own.is_operator).map(written)).join("/")
    }
}

impl Names {
    pub fn captured_in(&self, id: NameId) -> CapturedIn<'_> {
        CapturedIn(self.get(id))
    }

    /// A range or a collective that was only ever in a capture has no event, and still needs an id.
    pub fn add_those_of_captures(&mut self) {
        let texts = self.iter().filter(|(_, text)| CapturedIn::is_one(text));
        let parts = texts.flat_map(|(_, text)| CapturedIn(text).all()).flat_map(|own| [own.name, own.detail]);
        let mut new = Vec::from_iter(parts.filter(|part| self.find(part).is_none()).map(str::to_owned));
        let captured =
            self.iter().filter(|own| CapturedIn::is_one(own.1)).flat_map(|own| CapturedIn(own.1).collectives());
        new.extend(captured.flat_map(|own| [own.operation.to_owned(), own.values.communicator()]));
        new.iter().for_each(|part| _ = self.intern(part));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stack;

    #[test]
    fn any_text_stays_in_its_own_field() {
        let mut text = String::new();
        Enclosing { is_operator: false, name: "a\tb\n", detail: "lib", begins: false }.append_to(&mut text);
        Enclosing { is_operator: true, name: "aten::mm", detail: "7", begins: true }.append_to(&mut text);
        assert!(CapturedIn::is_one(&text) && !Stack::is_one(&text) && !CapturedIn::is_one("f\ta.py\t3\n"));
        assert_eq!(CapturedIn(&text).range_path(), "lib:a\u{fffd}b\u{fffd}");
        assert_eq!(
            CapturedIn(&text).operator(),
            Some(Enclosing { is_operator: true, name: "aten::mm", detail: "7", begins: true })
        );
    }
}
