//! Follows each node of a graph from its capture, through clones and updates, to the id that its records have.
//!
//! Nodes are known by their handles. Instantiating moves those of child graphs and conditional bodies into one graph, and
//! gives them new ids without a callback. So an id is asked for only once the executable graph is complete. It also replaces
//! some copies and memsets by new nodes, whose records have the ids of the old ones.

use std::cell::Cell;
use std::sync::Mutex;

use gpu_prof_core::{Capture, NO_CORRELATION};
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Only work that never ends lets so many pile up.
const MOST_RETIRED: usize = 1 << 20;

thread_local! {
    /// While this thread completes an executable graph, the node that it has made last, or 0.
    static COMPLETING: Cell<Option<usize>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Graphs(Mutex<State>);

#[derive(Default)]
struct State {
    /// By handle, and with its id if it is of an executable graph.
    nodes: FxHashMap<usize, (Capture, Option<u64>)>,
    /// The thread that made each clone, until that has finished an executable graph.
    clones: FxHashMap<usize, usize>,
    executable: FxHashMap<u64, Capture>,
    /// What a node was before an update or its end, up to the launch with that correlation. Records come later than that.
    retired: FxHashMap<u64, SmallVec<[(u32, Capture); 1]>>,
    retired_count: usize,
    /// The last launch of a graph whose records may be still to come.
    last_launch: Option<u32>,
    /// The same as of the last flush.
    flushed_launch: Option<u32>,
}

/// Correlation ids have 32 bits, and wrap.
fn is_up_to(id: u32, last: u32) -> bool {
    last.wrapping_sub(id) as i32 >= 0
}

fn this_thread() -> usize {
    COMPLETING.with(|place| std::ptr::from_ref(place) as usize)
}

impl Graphs {
    pub fn node_created(&self, node: usize, capture: impl FnOnce() -> Capture) {
        COMPLETING.set(COMPLETING.get().map(|_| node));
        let capture = COMPLETING.get().map_or_else(capture, |_| Capture::default());
        let mut state = lock(&self.0);
        state.remove(node);
        state.nodes.extend((capture != Capture::default()).then_some((node, (capture, None))));
    }

    pub fn node_cloned(&self, node: usize, original: usize) {
        let mut state = lock(&self.0);
        state.remove(node);
        if let Some(&(capture, _)) = state.nodes.get(&original) {
            state.nodes.insert(node, (capture, None));
            state.clones.insert(node, this_thread());
        }
    }

    /// Its nodes have been cloned by now.
    pub fn instantiating(&self) {
        COMPLETING.set(Some(0));
    }

    /// `id_of` is given only nodes that are alive, since the end of one waits for this.
    pub fn instantiated(&self, id_of: impl Fn(usize) -> Option<u64>) {
        let (state, thread) = (&mut *lock(&self.0), this_thread());
        COMPLETING.set(None);
        for (node, _) in state.clones.extract_if(|_, own| *own == thread) {
            if let Some(((capture, known), id)) = state.nodes.get_mut(&node).zip(id_of(node)) {
                let id = *known.insert(known.filter(|old| old >> 32 == id >> 32).unwrap_or(id));
                state.executable.insert(id, *capture);
            }
        }
        // Or one large graph would slow every later search.
        state.clones.shrink_to(1024);
    }

    /// The executable node with that handle and id now does what `source` does.
    pub fn node_updated(&self, node: usize, id: u64, source: usize) {
        let mut state = lock(&self.0);
        let (id, capture) = (state.nodes.get(&node).and_then(|own| own.1).unwrap_or(id), state.capture_at(source));
        state.nodes.insert(node, (capture, Some(id)));
        state.update(id, capture);
    }

    /// For a CUPTI that does not tell of each node. `sources` has the nodes of the new graph with their numbers, if those are
    /// the executable graph's too. Otherwise its captures are forgotten, and those of all if it has no known `id`.
    pub fn graph_updated(&self, id: Option<u32>, sources: Option<Vec<(usize, u32)>>) {
        let mut state = lock(&self.0);
        let changes = match id.zip(sources) {
            Some((id, sources)) => Vec::from_iter(
                sources
                    .into_iter()
                    .map(|(node, number)| (u64::from(id) << 32 | u64::from(number), state.capture_at(node))),
            ),
            None => {
                let own = state.executable.keys().filter(|&node| id.is_none_or(|id| node >> 32 == id.into()));
                Vec::from_iter(own.map(|&node| (node, Capture::default())))
            }
        };
        for (node, capture) in changes {
            if state.executable.contains_key(&node) {
                state.update(node, capture);
            }
        }
    }

    pub fn node_destroyed(&self, node: usize, id_of: impl Fn(usize) -> Option<u64>) {
        let mut state = lock(&self.0);
        if let Some(successor) = COMPLETING.get().filter(|&own| own != 0 && state.clones.contains_key(&node)) {
            COMPLETING.set(Some(0));
            let capture = state.capture_at(node);
            state.nodes.insert(successor, (capture, id_of(node)));
            state.clones.insert(successor, this_thread());
        }
        state.remove(node);
    }

    pub fn launched(&self, correlation: u32) {
        let mut state = lock(&self.0);
        state.last_launch = state.last_launch.filter(|&last| is_up_to(correlation, last)).or(Some(correlation));
    }

    #[inline]
    pub fn capture_of(&self, id: u64, correlation: u64) -> Capture {
        let state = lock(&self.0);
        let (now, before) = (state.executable.get(&id), state.retired.get(&id).map_or(&[][..], |own| own));
        let then = match correlation {
            NO_CORRELATION => before.last().filter(|_| now.is_none()),
            _ => before.iter().find(|own| is_up_to(correlation as u32, own.0)),
        };
        then.map(|own| &own.1).or(now).copied().unwrap_or_default()
    }

    /// By now, each launch before the last flush has had its records read, or is among the `unfinished`.
    pub fn flushed(&self, mut unfinished: impl Iterator<Item = u64>) {
        let state = &mut *lock(&self.0);
        let Some(done) = state.flushed_launch else { return state.flushed_launch = state.last_launch };
        if unfinished.any(|own| own == NO_CORRELATION || is_up_to(own as u32, done)) {
            return;
        }
        state.retired.values_mut().for_each(|own| own.retain(|own| !is_up_to(own.0, done)));
        state.retired.retain(|_, own| !own.is_empty());
        state.retired_count = state.retired.values().map(SmallVec::len).sum();
        state.last_launch.take_if(|last| *last == done);
        state.flushed_launch = state.last_launch;
    }
}

impl State {
    fn capture_at(&self, node: usize) -> Capture {
        self.nodes.get(&node).map(|own| own.0).unwrap_or_default()
    }

    fn update(&mut self, id: u64, capture: Capture) {
        let before = self.executable.insert(id, capture).unwrap_or_default();
        if before != capture {
            self.retire(id, before);
        }
    }

    fn remove(&mut self, node: usize) {
        self.clones.remove(&node);
        if let Some((_, Some(id))) = self.nodes.remove(&node)
            && let Some(capture) = self.executable.remove(&id)
        {
            self.retire(id, capture);
        }
    }

    fn retire(&mut self, id: u64, capture: Capture) {
        if let Some(last) = self.last_launch.filter(|_| self.retired_count < MOST_RETIRED) {
            self.retired.entry(id).or_default().push((last, capture));
            self.retired_count += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use gpu_prof_core::NameId;

    use super::*;

    fn at(stack: u32) -> Capture {
        Capture { stack: NameId(stack), ..Capture::default() }
    }

    #[test]
    fn a_record_has_what_its_node_was_at_its_launch_until_no_such_record_can_come() {
        let graphs = Graphs::default();
        graphs.node_created(1, || at(7));
        graphs.node_created(2, || at(99));
        graphs.node_cloned(2, 1);
        graphs.instantiated(|node| Some(100 + node as u64));
        graphs.launched(u32::MAX);
        graphs.node_created(3, || at(8));
        graphs.node_updated(2, 102, 3);
        graphs.launched(5);
        (1..=3).for_each(|node| graphs.node_destroyed(node, |_| None));
        let seen = || [u32::MAX.into(), 5, NO_CORRELATION].map(|launch| graphs.capture_of(102, launch));
        for unfinished in [None, Some(5), Some(5)] {
            graphs.flushed(unfinished.into_iter());
            assert_eq!(seen(), [at(7), at(8), at(8)]);
        }
        graphs.flushed([6].into_iter());
        assert_eq!(seen(), [Capture::default(); 3]);
        let state = lock(&graphs.0);
        assert_eq!([state.nodes.len(), state.clones.len(), state.executable.len(), state.retired.len()], [0; 4]);
    }

    #[test]
    fn a_node_that_instantiating_replaces_hands_its_capture_and_its_id_on() {
        let (graphs, id_of) = (Graphs::default(), |node| Some(5 << 32 | node as u64));
        graphs.node_created(1, || at(7));
        graphs.node_cloned(2, 1);
        graphs.instantiating();
        graphs.node_created(3, || at(99));
        graphs.node_destroyed(2, id_of);
        graphs.instantiated(id_of);
        let seen = || graphs.capture_of(5 << 32 | 2, 0);
        assert_eq!(seen(), at(7));
        graphs.node_created(4, || at(8));
        graphs.graph_updated(Some(5), Some(vec![(4, 2)]));
        graphs.graph_updated(Some(6), None);
        assert_eq!(seen(), at(8));
        graphs.graph_updated(Some(5), None);
        assert_eq!(seen(), Capture::default());
        graphs.node_destroyed(3, id_of);
        assert!(lock(&graphs.0).executable.is_empty());
    }
}
