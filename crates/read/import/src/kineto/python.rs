//! The stacks of a trace that was taken `with_stack=True`. It has an event for each Python call, and those nest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpu_prof_core::{
    ApiCall, BACKWARD, Frame, MODULE_PREFIX, NameId, Names, Nanos, OUTER_FRAMES, ProblemKind, ProcessId, Span,
    StackSample, ThreadState,
};
use rustc_hash::FxHashMap;

use super::memory::Block;
use super::python_paths;
use crate::builder::Builder;

const MOST_FRAMES: usize = 256;
/// Of the text of one process's stacks.
const MOST_BYTES: usize = 256 << 20;
/// Gaps between calls are sampled as the agent samples them, since most Python calls take microseconds.
const SHORTEST_PERIOD: Nanos = 250_000;
const SAMPLES_IN_A_GAP: Nanos = 256;
const RUNS_BACKWARD: &str = "<built-in method run_backward";
const COLLECTS_GARBAGE: &str = "<built-in function collect>";

/// Of one process.
#[derive(Default)]
pub struct Python {
    /// The events' own, which the run does not need.
    names: Names,
    threads: BTreeMap<u32, Thread>,
}

#[derive(Default)]
struct Thread {
    frames: Vec<(Span, NameId)>,
    calls: Vec<ApiCall>,
}

/// Each distinct stack is a node, whose number is its index. 0 is the empty one.
struct Tree<'a> {
    names: &'a Names,
    /// The parent and the name of each.
    nodes: Vec<(usize, NameId)>,
    numbers: FxHashMap<(usize, NameId), usize>,
    /// By a node, and whether it is for the backward pass.
    stacks: FxHashMap<(usize, bool), NameId>,
    bytes: usize,
}

/// Goes through the frames of a thread in the order of time.
struct Cursor<'a> {
    later: &'a [(Span, NameId)],
    /// The end and the node of each.
    open: Vec<(Nanos, usize)>,
}

impl Python {
    pub fn add(&mut self, thread: u32, span: Span, name: &[u8]) {
        // The address of an object would make each of its calls another name.
        let name = String::from_utf8_lossy(name);
        let name = self.names.intern(name.split(" at 0x").next().unwrap_or_default());
        self.threads.entry(thread).or_default().frames.push((span, name));
    }

    /// PyTorch writes Python's events first, so only a trace that has had one needs to keep its calls until the end.
    pub fn holds_back(&mut self, call: ApiCall) -> bool {
        let holds = !self.threads.is_empty() && call.span.is_possible() && call.span.start != 0;
        if holds {
            self.threads.entry(call.thread).or_default().calls.push(call);
        }
        holds
    }

    /// Also gives their stacks to `blocks`, which are in the order of time.
    pub fn finish(mut self, process: ProcessId, blocks: &mut [Block], builder: &mut Builder) {
        let (numbers, stacks, bytes) = Default::default();
        let mut tree = Tree { names: &self.names, nodes: vec![(0, NameId(0))], numbers, stacks, bytes };
        let mut passes = Vec::new();
        for thread in self.threads.values_mut() {
            thread.frames.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
            thread.calls.sort_by_key(|call| (call.span.start, Reverse(call.span.end)));
            let mut cursor = Cursor { later: &thread.frames, open: Vec::new() };
            let own = thread.frames.iter().filter(|(_, name)| self.names.get(*name).starts_with(RUNS_BACKWARD));
            passes.extend(own.map(|&(span, _)| (span, cursor.at(span.start, &mut tree))));
        }
        passes.sort_by_key(|(span, _)| span.start);
        for (&id, thread) in &self.threads {
            let (mut cursor, mut last_end) = (Cursor { later: &thread.frames, open: Vec::new() }, None::<Nanos>);
            for &(mut call) in &thread.calls {
                let gap = Span::new(last_end.unwrap_or(call.span.start), call.span.start);
                for (span, node) in cursor.samples(gap, &mut tree) {
                    let is_collecting = self.names.get(tree.nodes[node].1) == COLLECTS_GARBAGE;
                    let state = if is_collecting { ThreadState::CollectingGarbage } else { ThreadState::Running };
                    let stack = tree.stack(node, false, &mut builder.run.names);
                    builder.events(process).stack_samples.push(StackSample {
                        span,
                        thread: id,
                        state,
                        stack,
                        ..StackSample::default()
                    });
                }
                call.stack = cursor.stack(call.span, &passes, &mut tree, &mut builder.run.names);
                last_end = last_end.max(Some(call.span.end));
                builder.events(process).calls.push(call);
            }
        }
        let mut cursors = BTreeMap::new();
        for block in blocks {
            let later = self.threads.get(&block.thread).map_or(&[][..], |own| &own.frames);
            let cursor = cursors.entry(block.thread).or_insert(Cursor { later, open: Vec::new() });
            block.stack = cursor.stack(Span::new(block.time, block.time), &passes, &mut tree, &mut builder.run.names);
        }
        if tree.bytes > MOST_BYTES {
            builder.warn(
                ProblemKind::Import,
                "has too many different Python stacks, so some calls have no line",
                "Profile fewer steps",
            );
        }
    }
}

impl Cursor<'_> {
    /// The node at that time, which is no earlier than the last.
    fn at(&mut self, time: Nanos, tree: &mut Tree<'_>) -> usize {
        while let Some((&(span, name), later)) = self.later.split_first().filter(|(next, _)| next.0.start <= time) {
            self.later = later;
            if span.end > time {
                while self.open.pop_if(|last| last.0 <= time).is_some() {}
                let parent = self.open.last().map_or(0, |last| last.1);
                self.open.push((span.end, tree.child(parent, name)));
            }
        }
        while self.open.pop_if(|last| last.0 <= time).is_some() {}
        self.open.last().map_or(0, |last| last.1)
    }

    /// A thread with no Python under way works for the backward pass of that time. `passes` has the node of each one's caller.
    fn stack(&mut self, span: Span, passes: &[(Span, usize)], tree: &mut Tree<'_>, names: &mut Names) -> NameId {
        let pass = passes[..passes.partition_point(|own| own.0.start <= span.start)].last();
        match (self.at(span.start, tree), pass.filter(|own| own.0.contains(span))) {
            (0, Some(&(_, caller))) => tree.stack(caller, true, names),
            (node, _) => tree.stack(node, false, names),
        }
    }

    fn samples(&mut self, gap: Span, tree: &mut Tree<'_>) -> Vec<(Span, usize)> {
        let (count, mut samples) =
            ((gap.duration() / SHORTEST_PERIOD).min(SAMPLES_IN_A_GAP), Vec::<(Span, usize)>::new());
        for index in 0..count {
            let start = gap.start + gap.duration() / count * index;
            let span = Span::new(start, if index + 1 == count { gap.end } else { start + gap.duration() / count });
            let node = self.at(span.start.midpoint(span.end), tree);
            match samples.last_mut().filter(|last| last.1 == node) {
                Some(last) => last.0.end = span.end,
                None => samples.push((span, node)),
            }
        }
        samples.retain(|own| own.1 != 0);
        samples
    }
}

impl Tree<'_> {
    fn child(&mut self, parent: usize, name: NameId) -> usize {
        *self.numbers.entry((parent, name)).or_insert_with(|| {
            self.nodes.push((parent, name));
            self.nodes.len() - 1
        })
    }

    fn stack(&mut self, node: usize, is_backward: bool, of_run: &mut Names) -> NameId {
        if let Some(&known) = self.stacks.get(&(node, is_backward)) {
            return known;
        }
        if self.bytes > MOST_BYTES {
            return NameId(0);
        }
        let mut outwards =
            std::iter::successors(Some(node), |&own| Some(self.nodes[own].0)).take_while(|&own| own != 0);
        let names = Vec::from_iter(outwards.by_ref().take(MOST_FRAMES).map(|own| self.names.get(self.nodes[own].1)));
        let mut text = String::new();
        is_backward.then(|| BACKWARD.append_to(&mut text));
        for (at, name) in
            names.iter().enumerate().take_while(|(_, name)| name.len() < MOST_BYTES / MOST_FRAMES / MOST_FRAMES)
        {
            if name.starts_with(MODULE_PREFIX) {
                let path = Vec::from_iter(names[at..].iter().rev().filter_map(|own| own.strip_prefix(MODULE_PREFIX)));
                Frame::label(&format!("{MODULE_PREFIX}{}", path.join("."))).append_to(&mut text);
            } else if let Some((file, line, function)) = parse(name) {
                Frame { file: &python_paths::restored(file), line, function }.append_to(&mut text);
            }
        }
        outwards.next().inspect(|_| OUTER_FRAMES.append_to(&mut text));
        self.bytes += text.len();
        *self.stacks.entry((node, is_backward)).or_insert(of_run.intern(&text))
    }
}

/// As in "train.py(12): step". A built-in function has no such name.
fn parse(name: &str) -> Option<(&str, u32, &str)> {
    let (place, function) = name.rsplit_once("): ")?;
    let (file, line) = place.rsplit_once('(').filter(|(file, _)| !file.is_empty())?;
    Some((file, line.parse().unwrap_or(0), function))
}
