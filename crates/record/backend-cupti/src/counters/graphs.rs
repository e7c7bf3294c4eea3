//! Measures the kernels of graphs, which CUPTI's range profiler cannot: around the launch of one, it measures only a part, or
//! keeps the graph from running.
//!
//! So a replay with a kernel that is to be measured runs as plain launches, from a copy of the graph, and the program's own call
//! is given an empty graph. Each node still runs once, with the data that it would have had.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};

use gpu_prof_core::{Problem, ProblemKind, call_verb};
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashMap;

use crate::ffi::{Executable, Graph, GraphApi, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GraphCall {
    Instantiate,
    Update,
    /// One node of an executable graph is changed, or switched on or off.
    Change,
    Destroy,
    Launch {
        per_thread: bool,
    },
}

impl GraphCall {
    pub fn named(call: &str) -> Option<GraphCall> {
        match call_verb(call) {
            "GraphLaunch" => Some(GraphCall::Launch { per_thread: call.ends_with("_ptsz") }),
            "GraphExecUpdate" => Some(GraphCall::Update),
            "GraphExecDestroy" => Some(GraphCall::Destroy),
            "GraphNodeSetEnabled" => Some(GraphCall::Change),
            verb if verb.starts_with("GraphInstantiate") => Some(GraphCall::Instantiate),
            verb => (verb.starts_with("GraphExec") && verb.contains("NodeSet")).then_some(GraphCall::Change),
        }
    }
}

/// How much a kernel still needs to be measured.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    None,
    More,
    First,
}

#[derive(Clone, Default)]
struct Known {
    /// `None` for a graph that cannot be copied.
    copy: Option<Arc<Graph>>,
    /// The copy is no longer what the program would run.
    is_changed: bool,
    /// Nothing more is to be done or said.
    is_done: bool,
}

thread_local! {
    /// The id of the graph whose nodes this thread is launching, or 0.
    static UNDER_WAY: Cell<u32> = const { Cell::new(0) };
    /// What the launch of a graph is given while this thread is in one whose nodes it runs itself.
    static STAND_IN: RefCell<Option<Executable>> = const { RefCell::new(None) };
}

pub fn graph_under_way() -> u32 {
    UNDER_WAY.get()
}

pub struct Replay {
    pub executable: usize,
    pub id: u32,
    pub context: usize,
    pub stream: usize,
}

pub struct Graphs {
    api: Option<GraphApi>,
    /// By the handle of the executable graph.
    known: Mutex<FxHashMap<usize, Known>>,
}

impl Graphs {
    pub fn new() -> Graphs {
        Graphs { api: GraphApi::load(), known: Mutex::default() }
    }

    /// For a call that has succeeded. `source` is the graph that it has taken.
    pub fn follow(&self, call: GraphCall, executable: usize, source: impl FnOnce() -> usize) {
        if UNDER_WAY.get() != 0 {
            return;
        }
        let copy = matches!(call, GraphCall::Instantiate | GraphCall::Update).then(|| self.api?.copy_of(source()));
        let (copy, mut known) = (copy.flatten().map(Arc::new), lock(&self.known));
        let before = known.remove(&executable).unwrap_or_default();
        let now = match call {
            GraphCall::Instantiate => Some(Known { copy, ..Known::default() }),
            // A node that was switched off stays so.
            GraphCall::Update => Some(Known { copy, is_changed: before.is_changed, is_done: false }),
            GraphCall::Change => Some(Known { is_changed: true, ..before.clone() }),
            GraphCall::Destroy | GraphCall::Launch { .. } => None,
        };
        known.extend(now.map(|own| (executable, own)));
        // To destroy a copy makes callbacks.
        drop(known);
    }

    /// Its copies may have ended with it.
    pub fn context_ends(&self) {
        lock(&self.known).values_mut().for_each(|own| std::mem::forget(own.copy.take()));
    }

    /// The handle that the call is to go on with, if that is another.
    pub fn stand_in(&self) -> Option<usize> {
        STAND_IN.with_borrow(|own| own.as_ref().map(|own| own.1))
    }

    /// Runs the nodes if a kernel among them is needed, and then has a [`Self::stand_in`].
    pub fn launch_begins(&self, replay: Replay, need: impl Fn(&Node<'_>) -> Need) -> Result<(), Problem> {
        let known = lock(&self.known).entry(replay.executable).or_default().clone();
        if known.is_done {
            return Ok(());
        }
        let nodes = known.copy.as_ref().and_then(|copy| copy.nodes(replay.context));
        let outcome = match (nodes.as_ref().map(|all| all.iter().map(&need).max().unwrap_or(Need::None)), nodes) {
            (Some(Need::None), _) => Ok(()),
            (Some(Need::More), _) if known.is_changed => Ok(()),
            (_, Some(_)) if known.is_changed => Err("whose nodes were changed after it was instantiated"),
            (_, Some(nodes)) => match self.run(&nodes, &replay) {
                Ok(()) => return Ok(()),
                Err(why) => Err(why),
            },
            (_, None) => {
                Err("that has more than kernels, copies and memsets of one GPU, or was made before measuring began")
            }
        };
        lock(&self.known).entry(replay.executable).and_modify(|own| own.is_done = true);
        let remedy = "To measure them, have the program launch them one by one";
        outcome.map_err(|why| {
            Problem::new(ProblemKind::NotMeasured, format!("Not measured: the kernels of a graph {why}"), remedy)
        })
    }

    pub fn launch_ends(&self) {
        if UNDER_WAY.get() == 0 {
            // To destroy it is a call with callbacks, so the slot is let go first.
            drop(STAND_IN.take());
        }
    }

    fn run(&self, nodes: &[Node<'_>], &Replay { id, stream, .. }: &Replay) -> Result<(), &'static str> {
        UNDER_WAY.set(id.max(1));
        STAND_IN.set(self.api.and_then(GraphApi::empty));
        // NVIDIA does not promise that a callback can change a call's arguments, so that is tried each time.
        let can_stand_in = self.stand_in().is_some() && self.api.is_some_and(|api| api.launch_none(stream));
        let launched =
            if can_stand_in { nodes.iter().take_while(|node| node.launch(stream).is_ok()).count() } else { 0 };
        let outcome = match launched {
            _ if launched == nodes.len() => Ok(()),
            0 => {
                drop(STAND_IN.take());
                Err("whose nodes this driver does not launch one by one")
            }
            // The graph cannot run again, and the program must not take it for done. With no graph, its call fails.
            _ => {
                drop(STAND_IN.replace(self.api.map(GraphApi::none)));
                Err("after one of its nodes failed, and the program's launch with it")
            }
        };
        UNDER_WAY.set(0);
        outcome
    }
}
