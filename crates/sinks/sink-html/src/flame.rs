//! The figures of `export --sink folded`, as one tree of frames.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpu_prof_analysis::{Analysis, Times};
use gpu_prof_core::{Frame, Origin, Stack};
use gpu_prof_strings::symbol;
use gpu_prof_trace::Trace;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::budget::cut;
use crate::tables::KERNEL_NAME_ROOM;

const MOST_BYTES: usize = 2_000_000;
const BYTES_OF_A_NODE: usize = 40;
const LONGEST_TEXT: usize = 400;

/// The GPU's time, its idle time and the host's waits: of the whole run, and then after start-up. Last, the bytes at the peak.
type Weights = [i64; 7];

#[derive(Default)]
struct Tree {
    frames: Vec<Value>,
    /// Each is its parent, its frame and its own weights. The root is the first, and a parent comes before its children.
    nodes: Vec<(usize, usize, Weights)>,
    children: FxHashMap<(usize, usize), usize>,
    bytes: usize,
    is_cut: bool,
}

impl Tree {
    /// With no room left, the weights go to the innermost frame that is there already.
    fn add<'a>(
        &mut self,
        known: &mut FxHashMap<Frame<'a>, usize>,
        stack: Stack<'a>,
        work: Option<&'a str>,
        own: Weights,
    ) {
        let outermost = stack.0.is_empty().then_some(Frame::label("(no line)"));
        let frames = outermost.into_iter().chain(stack.frames().rev()).map(|frame| (frame, false));
        let mut at = 0;
        for (frame, is_work) in frames.chain(work.map(|name| (Frame::label(name), true))) {
            if let Some(&child) = known.get(&frame).and_then(|&number| self.children.get(&(at, number))) {
                at = child;
            } else if self.bytes < MOST_BYTES {
                let number = *known.entry(frame).or_insert_with(|| self.add_frame(frame, is_work));
                self.children.insert((at, number), self.nodes.len());
                self.nodes.push((at, number, Weights::default()));
                (at, self.bytes) = (self.nodes.len() - 1, self.bytes + BYTES_OF_A_NODE);
            } else {
                self.is_cut = true;
                break;
            }
        }
        self.nodes[at].2.iter_mut().zip(own).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }

    fn add_frame(&mut self, frame: Frame<'_>, is_work: bool) -> usize {
        let (kind, name) = match frame.origin() {
            _ if is_work && !frame.function.starts_with('[') => {
                ("work", symbol::shorten(frame.function, KERNEL_NAME_ROOM))
            }
            _ if is_work => ("work", frame.function.to_owned()),
            Origin::User => ("user", frame.function.to_owned()),
            Origin::Label => ("label", frame.function.to_owned()),
            Origin::Library | Origin::Generated => ("library", frame.function.to_owned()),
        };
        let described = json!([kind, cut(&name, LONGEST_TEXT), cut(frame.file, LONGEST_TEXT), frame.line]);
        self.bytes += described.to_string().len();
        self.frames.push(described);
        self.frames.len() - 1
    }
}

/// Null where nothing has a stack.
pub fn describe(trace: &Trace, analysis: &Analysis<'_>) -> Value {
    let mut stacks = BTreeMap::<_, Weights>::new();
    for (first, times) in [0, 3].into_iter().zip(analysis.stack_times()) {
        for (stack, work, Times { gpu, idle, wait, .. }) in times.each(trace) {
            let sums = &mut stacks.entry((stack.0, work)).or_default()[first..];
            sums.iter_mut().zip([gpu, idle, wait]).for_each(|(sum, more)| *sum += more);
        }
    }
    for (stack, bytes) in analysis.live_at_peak() {
        stacks.entry((stack.0, None)).or_default()[6] = bytes.try_into().unwrap_or(i64::MAX);
    }
    if stacks.keys().all(|(stack, _)| stack.is_empty()) {
        return Value::Null;
    }
    // What has most of any one weight gets its room first.
    let totals: [f64; 7] = std::array::from_fn(|at| stacks.values().map(|own| own[at] as f64).sum::<f64>().max(1.0));
    let weight = |own: &Weights| own.iter().zip(totals).map(|(&part, all)| (1e12 * part as f64 / all) as u64).max();
    let mut largest_first = Vec::from_iter(stacks.iter().filter(|own| *own.1 != Weights::default()));
    largest_first.sort_by_cached_key(|own| Reverse(weight(own.1)));

    let (mut tree, mut known) = (Tree { nodes: vec![Default::default()], ..Tree::default() }, FxHashMap::default());
    for ((stack, work), &own) in largest_first {
        tree.add(&mut known, Stack(stack), work.as_deref(), own);
    }
    let note = "The smallest stacks end early, to keep the page small. `gpu-prof export --sink folded` has them whole.";
    json!({ "frames": tree.frames, "nodes": tree.nodes, "note": tree.is_cut.then_some(note) })
}
