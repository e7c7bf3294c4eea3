//! What reports are made from, and how one says what it needs.

use std::any::Any;
use std::io;

use gpu_prof_core::{Batch, Kinds, ProcessId};
use gpu_prof_trace::{Collectives, Item, Selection, Steps, Trace};

use crate::communication::{CommCalls, Communication};
use crate::coverage::Coverage;
use crate::explain::Details;
use crate::graph_nodes::GraphNodes;
use crate::memory::DeviceMemory;
use crate::naming::{Naming, Synonyms};
use crate::operators::OperatorTimes;
use crate::stalls::Stalls;
use crate::summaries::Summaries;
use crate::table::{Listing, Table};

#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// Added up by name.
    pub summed: Kinds,
    /// Held in memory, which only counters are few enough for.
    pub held: Kinds,
    /// Read anew each time that the report is written.
    pub listed: Kinds,
    /// Read only for the health.
    pub checked: Kinds,
    /// Its sweep has the GPU's work, joined to its calls.
    pub launches: bool,
    /// Its sweep has ranges.
    pub ranges: bool,
    pub coverage: bool,
    pub collectives: bool,
    /// Those of MPI and gloo, added up.
    pub comm_calls: bool,
    pub operators: bool,
    /// Those of graphs, added up.
    pub nodes: bool,
    /// With why each is slow, which takes an explanation.
    pub steps: bool,
    /// Times by stack, which take one too.
    pub stacks: bool,
    pub memory: bool,
    /// PC samples, added up.
    pub stalls: bool,
}

impl Needs {
    pub const NOTHING: Needs = Needs {
        summed: Kinds::NONE,
        held: Kinds::NONE,
        listed: Kinds::NONE,
        checked: Kinds::NONE,
        launches: false,
        ranges: false,
        coverage: false,
        collectives: false,
        comm_calls: false,
        operators: false,
        nodes: false,
        steps: false,
        stacks: false,
        memory: false,
        stalls: false,
    };
    pub const LAUNCHES_AND_RANGES: Needs = Needs { launches: true, ranges: true, ..Needs::NOTHING };
    pub const COLLECTIVES: Needs = Needs { collectives: true, ..Needs::NOTHING };

    pub fn and(self, other: Needs) -> Needs {
        Needs {
            summed: self.summed.and(other.summed),
            held: self.held.and(other.held),
            listed: self.listed.and(other.listed),
            checked: self.checked.and(other.checked),
            launches: self.launches || other.launches,
            ranges: self.ranges || other.ranges,
            coverage: self.coverage || other.coverage,
            collectives: self.collectives || other.collectives,
            comm_calls: self.comm_calls || other.comm_calls,
            operators: self.operators || other.operators,
            nodes: self.nodes || other.nodes,
            steps: self.steps || other.steps,
            stacks: self.stacks || other.stacks,
            memory: self.memory || other.memory,
            stalls: self.stalls || other.stalls,
        }
    }

    pub fn explanation(self) -> bool {
        self.steps || self.stacks
    }

    /// Those that are read whatever the filters, since what passes may have its launch or its children outside them.
    pub fn unfiltered(self) -> Kinds {
        let kinds = [(self.launches, Kinds::CALLS), (self.ranges, Kinds::RANGES)];
        kinds.into_iter().filter(|own| own.0).fold(Kinds::NONE, |all, own| all.and(own.1))
    }

    /// All but operators.
    pub fn kinds(self) -> Kinds {
        let joins = self.launches || self.coverage || self.collectives || self.operators || self.nodes;
        let joined = if joins { Kinds::GPU_WORK.and(Kinds::CALLS) } else { Kinds::NONE };
        self.summed.and(self.held).and(self.listed).and(self.checked).and(self.unfiltered()).and(joined)
    }
}

/// What the scans that all reports share have found.
#[derive(Default)]
pub struct Shared {
    pub summaries: Summaries,
    /// For each process.
    pub held: Vec<Batch>,
    pub nodes: GraphNodes,
    pub coverage: Coverage,
    pub collectives: Option<std::sync::Arc<Collectives>>,
    pub communication: Communication,
    pub comm_calls: CommCalls,
    pub operators: OperatorTimes,
    pub steps: std::sync::Arc<Steps>,
    pub details: Details,
    pub memory: Vec<DeviceMemory>,
    pub stalls: Stalls,
}

/// What one report is made from.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub trace: &'a Trace,
    pub shared: &'a Shared,
    pub naming: Naming<'a>,
    pub kernels: &'a Synonyms,
    /// Kernels are named with the range that they were launched in.
    pub names_ranges: bool,
    pub by_shape: bool,
    pub has_whole_stacks: bool,
    /// Only the typical and the slow steps count.
    pub is_after_startup: bool,
    /// The user's files may be read, for the text of their lines.
    pub quotes: bool,
    /// Small rows may be added up in one.
    pub is_for_people: bool,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn selection(self) -> &'a Selection {
        self.trace.selection()
    }

    pub fn collectives(self) -> &'a Collectives {
        self.shared.collectives.as_ref().expect("the reports that ask for them say so in their needs")
    }
}

/// How a report comes by its rows.
#[derive(Clone, Copy, Debug)]
pub enum Build {
    FromShared(for<'a> fn(Context<'a>) -> Table<'a>),
    /// It takes part in the sweep of each process.
    Swept(fn() -> Box<dyn AnySwept>),
    Listed(for<'a> fn(Context<'a>) -> Listing<'a>),
}

/// Each process is swept into one of its own, and those are merged in order.
pub trait Swept: Default + Send + Sync + 'static {
    /// It is also given the items that only other reports need.
    fn add(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()>;

    fn end_process(&mut self, _context: Context<'_>, _process: ProcessId) {}

    fn merge(&mut self, later: Self);

    fn table<'a>(&'a self, context: Context<'a>) -> Table<'a>;

    fn boxed() -> Box<dyn AnySwept> {
        Box::new(Self::default())
    }
}

/// The same, for a list of different reports.
pub trait AnySwept: Any + Send + Sync {
    fn add_item(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()>;

    fn end(&mut self, context: Context<'_>, process: ProcessId);

    /// `later` is of the same report.
    fn merge_any(&mut self, later: Box<dyn Any>);

    fn to_table<'a>(&'a self, context: Context<'a>) -> Table<'a>;
}

impl<S: Swept> AnySwept for S {
    fn add_item(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        self.add(context, item)
    }

    fn end(&mut self, context: Context<'_>, process: ProcessId) {
        self.end_process(context, process);
    }

    fn merge_any(&mut self, later: Box<dyn Any>) {
        self.merge(*later.downcast().expect("it is of the same report"));
    }

    fn to_table<'a>(&'a self, context: Context<'a>) -> Table<'a> {
        self.table(context)
    }
}
