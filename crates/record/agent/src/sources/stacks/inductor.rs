//! Leads from a line of the code that Inductor has written to the operators and the lines of the model.
//!
//! A comment before each call of a kernel lists its operators. Under `INDUCTOR_PROVENANCE`, a second one has a key to the
//! tracebacks that the compiled graph keeps.

use std::collections::BTreeMap;

use gpu_prof_core::{FUSED_LINES_PREFIX, FUSED_PREFIX, Frame, Stack};
use gpu_prof_system::read_source;
use rustc_hash::FxHashMap;

pub const TRACEBACKS_ATTRIBUTE: &str = "inductor_provenance_stack_traces_str";
const MOST_BYTES: usize = 16 << 20;
/// One of these is in each line that runs a kernel.
const CALLS: [&str; 4] = [".run(", "extern_kernels.", "torch.ops.", "aten."];

#[derive(Default)]
pub struct Fusions {
    /// By file and line, the frames that lie outside that one.
    files: FxHashMap<String, FxHashMap<u32, String>>,
    bytes: usize,
}

impl Fusions {
    /// `tracebacks` gives the compiled graph's JSON.
    pub fn frames_outside(&mut self, frame: Frame<'_>, tracebacks: impl FnOnce() -> Option<String>) -> Stack<'_> {
        if !self.files.contains_key(frame.file) {
            if self.bytes > MOST_BYTES {
                *self = Fusions::default();
            }
            let tracebacks = tracebacks().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
            let calls = calls_in(&read_source(frame.file).unwrap_or_default(), &tracebacks);
            self.bytes += frame.file.len() + calls.values().map(String::len).sum::<usize>();
            self.files.insert(frame.file.to_owned(), calls);
        }
        Stack(self.files[frame.file].get(&frame.line).map_or("", |text| text))
    }
}

fn calls_in(code: &str, tracebacks: &BTreeMap<String, Vec<String>>) -> FxHashMap<u32, String> {
    let (mut calls, mut operators, mut key) = (FxHashMap::default(), None, "");
    for (line, number) in code.lines().zip(1..) {
        match line.trim_start().strip_prefix('#') {
            // Those that are not indented are of a kernel's definition.
            Some(_) if !line.starts_with(' ') => {}
            Some(comment) => {
                if let Some((_, list)) = comment.split_once("Original ATen: [") {
                    (operators, key) = (Some(list.trim_end_matches(']')), "");
                }
                key = comment.strip_prefix(" [Provenance debug handles] ").unwrap_or(key);
            }
            None if CALLS.iter().any(|sign| line.contains(sign)) && !line.trim_start().starts_with("assert_") => {
                let own = tracebacks.get(key).map_or(&[][..], |own| own);
                calls.extend(operators.take().map(|list| (number, frames_of(list, own))));
            }
            None => {}
        }
    }
    calls
}

/// The kernel's time goes to its first traceback, which is that of the operator it was built around.
fn frames_of(operators: &str, tracebacks: &[String]) -> String {
    let stacks = tracebacks.iter().map(|own| Stack::text_of(own.lines().rev().filter_map(frame_of)));
    let stacks = Vec::from_iter(stacks.filter(|own| !own.is_empty()));
    let mut lines = Vec::from_iter(stacks.iter().filter_map(|own| Stack(own).user_frame()));
    lines.sort_unstable();
    lines.dedup_by_key(|own| (own.file, own.line));
    let lines = Vec::from_iter(lines.into_iter().map(Frame::short_place)).join(", ");
    let labels = [(FUSED_PREFIX, operators), (FUSED_LINES_PREFIX, &lines)].into_iter().filter(|own| !own.1.is_empty());
    let labels = Vec::from_iter(labels.map(|(prefix, list)| [prefix, list].concat()));
    Stack::text_of(labels.iter().map(|own| Frame::label(own))) + stacks.first().map_or("", |own| own)
}

/// Of a line such as `  File "/src/model.py", line 12, in forward`.
fn frame_of(line: &str) -> Option<Frame<'_>> {
    let (file, rest) = line.trim_start().strip_prefix("File \"")?.rsplit_once("\", line ")?;
    let (line, function) = rest.split_once(", in ")?;
    Some(Frame { file, line: line.parse().ok()?, function })
}
