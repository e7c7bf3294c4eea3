//! The user's lines with the figures of `stats -r lines` and, only if it was asked for, their text.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpu_prof_analysis::{Analysis, SourceText, Times};
use gpu_prof_core::Frame;
use gpu_prof_trace::Trace;
use serde_json::{Value, json};

use crate::budget::{first_within, shortfall};

const MOST_BYTES: usize = 700_000;
/// Lines that are quoted on each side of one that has figures.
const CONTEXT: u32 = 3;

pub fn describe(trace: &Trace, analysis: &Analysis<'_>, quotes: bool) -> Value {
    let mut sums = BTreeMap::<Frame<'_>, ([Times; 2], u64)>::new();
    for (stage, times) in analysis.stack_times().iter().enumerate() {
        for (line, own) in times.by_line(&trace.run().names) {
            line.into_iter().for_each(|line| sums.entry(line).or_default().0[stage] = own);
        }
    }
    for (stack, bytes) in analysis.live_at_peak() {
        if let Some((_, sum)) = stack.user_frame().map(|line| sums.entry(line).or_default()) {
            *sum = sum.saturating_add(bytes);
        }
    }
    let mut all = Vec::from_iter(sums);
    all.sort_by_key(|(_, ([whole, _], bytes))| Reverse((whole.of_device(), whole.wait, *bytes)));

    let mut texts = quotes.then(|| SourceText::of(trace.run()));
    let described = all.iter().map(|&(Frame { file, line, function }, (times, bytes))| {
        let around = line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT);
        let quoted = around.filter_map(|number| Some((number, texts.as_mut()?.indented_line(file, number)?)));
        json!({
            "file": file,
            "line": line,
            "function": function,
            "times": times.map(|own| [own.gpu, own.idle, own.wait, own.operations as i64]),
            "bytes": bytes,
            "quoted": Vec::from_iter(quoted),
        })
    });
    let lines = first_within(MOST_BYTES, described);
    let is_unquoted = |own: &Value| own["quoted"] == json!([]);
    let notes = [
        shortfall(lines.len(), all.len(), "lines").map(|note| note + " `gpu-prof stats -r lines` has them all."),
        lines.iter().any(is_unquoted).then(|| match quotes {
            true => "A file that has changed since the run, or is not on this machine, is not quoted.".to_owned(),
            false => crate::listings::HOW_TO_QUOTE.to_owned(),
        }),
    ];
    json!({ "lines": lines, "notes": Vec::from_iter(notes.into_iter().flatten()) })
}
