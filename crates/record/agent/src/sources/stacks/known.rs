//! Turns frames into stacks. Nearly every call has the frames of an earlier one, so each is a look-up.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use gpu_prof_core::{BACKWARD, Frame, MODULE_PREFIX, NameId, OUTER_FRAMES, REPLAY, Stack, is_by_inductor};
use gpu_prof_python::{Code, Codes, Frames, Interpreter, Module, ModulePaths};
use gpu_prof_system::guest::lock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::captures::inner_frames;
use super::inductor::{Fusions, TRACEBACKS_ATTRIBUTE};
use super::table::{Purpose, Table};
use crate::queue::Queue;

/// Of each map. Entries for freed code are never looked up again, and go when it is full.
pub const MOST_ENTRIES: usize = 1 << 16;
/// The functions with which the main thread and those of `threading` begin.
const ROOTS: [&str; 3] = ["<module>", "_run_module_as_main", "_bootstrap"];
const CALLS_AUTOGRAD: [&str; 2] = ["torch/autograd/graph.py", "torch/autograd/__init__.py"];

#[derive(Clone, Default)]
pub struct PythonStack {
    pub id: NameId,
    /// Its thread was started by Python, and not by a library that then called into Python.
    pub is_rooted: bool,
    /// Its thread is in `backward()` or `grad()`.
    pub has_called_backward: bool,
    /// The indices of the frames that call a module, where modules are wanted.
    pub module_frames: Option<Arc<[usize]>>,
}

/// A way to make one stack of two.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pair {
    /// The first is the backward pass of the second.
    Backward,
    /// The first was captured, and the second replays it.
    Replay,
    /// The first, without the outer frames that the second has too.
    Inside,
}

#[derive(Default)]
struct Known {
    codes: Codes,
    fusions: Fusions,
    python: FxHashMap<u64, PythonStack>,
    paths: ModulePaths,
    with_modules: FxHashMap<(NameId, u64), NameId>,
    pairs: FxHashMap<(Pair, [NameId; 2]), NameId>,
    /// By the address of the inner frames, which are never freed.
    with_inner: FxHashMap<(usize, NameId), NameId>,
    native: FxHashMap<(NameId, Box<[usize]>), NameId>,
}

/// Gives `each` the frames with their indices, the innermost first. `None` if one has been freed meanwhile.
pub fn each_frame(
    (python, codes): (&Interpreter, &mut Codes),
    frames: &Frames,
    mut each: impl FnMut(usize, Frame<'_>, bool),
) -> Option<()> {
    for (index, raw) in frames.list.iter().enumerate() {
        let code = codes.of(python, frames, raw)?;
        if !code.is_hidden() {
            // An empty path would make it a label.
            let file = if code.file.is_empty() { "<unknown>" } else { &code.file };
            each(index, Frame { file, line: code.line_of(raw), function: &code.name }, code.calls_a_module());
        }
    }
    frames.is_cut.then(|| each(frames.list.len(), OUTER_FRAMES, false));
    Some(())
}

/// The same, with the model's frames outside each call of a kernel that Inductor has written.
fn each_frame_of_model(
    (python, codes, fusions): (&Interpreter, &mut Codes, &mut Fusions),
    frames: &Frames,
    mut each: impl FnMut(usize, Frame<'_>, bool),
) -> Option<()> {
    let runs_a_graph = |code: &Code| code.name == "__call__" && code.file.ends_with("torch/_inductor/output_code.py");
    let graph = frames.list.iter().position(|raw| codes.of(python, frames, raw).is_some_and(runs_a_graph));
    each_frame((python, codes), frames, |index, frame, calls_a_module| {
        each(index, frame, calls_a_module);
        // Outside a graph's call, such a file only loads its kernels or times them.
        if let Some(graph) = graph.filter(|&own| own > index && is_by_inductor(frame.file)) {
            let tracebacks = || python.text_attribute(frames, graph, TRACEBACKS_ATTRIBUTE);
            fusions.frames_outside(frame, tracebacks).frames().for_each(|outer| each(index, outer, false));
        }
    })
}

pub fn is_rooted(stack: Stack<'_>) -> bool {
    stack.frames().next_back().is_some_and(|frame| frame == OUTER_FRAMES || ROOTS.contains(&frame.function))
}

pub fn backward_text(inner: &str, outer: &str) -> String {
    [inner, &Stack::text_of([BACKWARD]), outer].concat()
}

pub fn remember<K: std::hash::Hash + Eq, V: Clone>(map: &mut FxHashMap<K, V>, key: K, value: V) -> V {
    if map.len() >= MOST_ENTRIES {
        map.clear();
    }
    map.insert(key, value.clone());
    value
}

pub struct Interner {
    /// Stacks then name their modules.
    pub has_operators: bool,
    pub table: Mutex<Table>,
    known: Mutex<Known>,
}

impl Interner {
    pub fn new(has_operators: bool) -> Interner {
        Interner { has_operators, table: Mutex::default(), known: Mutex::default() }
    }

    fn intern(&self, text: &str, queue: &Queue) -> NameId {
        lock(&self.table).intern(text, Purpose::Call, queue)
    }

    #[inline]
    pub fn python_stack(&self, python: &Interpreter, (frames, hash): (&Frames, u64), queue: &Queue) -> PythonStack {
        if frames.list.is_empty() {
            return PythonStack::default();
        }
        let mut known = lock(&self.known);
        match known.python.get(&hash) {
            Some(stack) => stack.clone(),
            None => self.read_stack(&mut known, python, frames, queue).unwrap_or_default(),
        }
    }

    #[cold]
    fn read_stack(
        &self,
        known: &mut Known,
        python: &Interpreter,
        frames: &Frames,
        queue: &Queue,
    ) -> Option<PythonStack> {
        let (mut text, mut module_frames, mut has_called_backward) = (String::new(), Vec::new(), false);
        each_frame_of_model((python, &mut known.codes, &mut known.fusions), frames, |index, frame, calls_a_module| {
            frame.append_to(&mut text);
            module_frames.extend((calls_a_module && self.has_operators).then_some(index));
            has_called_backward |= CALLS_AUTOGRAD.iter().any(|end| frame.file.ends_with(end))
                && matches!(frame.function, "backward" | "grad" | "_engine_run_backward");
        })?;
        let (id, is_rooted) = (self.intern(&text, queue), is_rooted(Stack(&text)));
        let module_frames = (!module_frames.is_empty()).then(|| module_frames.into());
        Some(remember(
            &mut known.python,
            frames.hash(),
            PythonStack { id, is_rooted, has_called_backward, module_frames },
        ))
    }

    /// A label follows each frame that calls one of `modules`, which has the outermost first. `is_new_pass` says that the thread
    /// was not in that one a moment ago, so that it may be another at the same address.
    pub fn with_modules(
        &self,
        (python, frames, stack): (&Interpreter, &Frames, NameId),
        (modules, is_new_pass): (&[Module], bool),
        queue: &Queue,
    ) -> NameId {
        let (key, known) = ((stack, FxBuildHasher.hash_one(modules)), &mut *lock(&self.known));
        if is_new_pass && known.paths.forget_if_changed(python, modules[0]) {
            known.with_modules.clear();
        }
        if let Some(&id) = known.with_modules.get(&key) {
            return id;
        }
        let (mut text, mut paths) = (String::new(), known.paths.of(python, modules));
        each_frame_of_model((python, &mut known.codes, &mut known.fusions), frames, |_, frame, calls_a_module| {
            frame.append_to(&mut text);
            if let Some(path) = paths.pop_if(|_| calls_a_module).filter(|path| !path.is_empty()) {
                Frame::label(&format!("{MODULE_PREFIX}{path}")).append_to(&mut text);
            }
        });
        remember(&mut known.with_modules, key, self.intern(&text, queue))
    }

    #[inline]
    pub fn of_pair(&self, pair: Pair, stacks: [NameId; 2], queue: &Queue) -> NameId {
        let mut known = lock(&self.known);
        known.pairs.get(&(pair, stacks)).copied().unwrap_or_else(|| {
            let names = lock(&queue.names);
            let [first, second] = stacks.map(|own| names.get(own));
            let text = match pair {
                Pair::Backward => backward_text(first, second),
                Pair::Replay => [first, &Stack::text_of([REPLAY]), second].concat(),
                Pair::Inside => inner_frames(first, second).to_owned(),
            };
            drop(names);
            remember(&mut known.pairs, (pair, stacks), self.intern(&text, queue))
        })
    }

    pub fn with_inner(&self, frames: &'static str, outer: NameId, queue: &Queue) -> NameId {
        let (key, mut known) = ((frames.as_ptr() as usize, outer), lock(&self.known));
        known.with_inner.get(&key).copied().unwrap_or_else(|| {
            let text = [frames, lock(&queue.names).get(outer)].concat();
            remember(&mut known.with_inner, key, self.intern(&text, queue))
        })
    }

    pub fn with_native(&self, addresses: &[usize], python: NameId, queue: &Queue) -> NameId {
        let key = (python, addresses.into());
        let known = lock(&self.known).native.get(&key).copied();
        known.unwrap_or_else(|| {
            let mut text = String::new();
            gpu_prof_native::append_frames(addresses, python != NameId(0), &mut text);
            text += lock(&queue.names).get(python);
            let id = self.intern(&text, queue);
            remember(&mut lock(&self.known).native, key, id)
        })
    }
}
