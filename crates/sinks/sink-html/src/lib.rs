//! Writes a trace as one web page that needs no network.
//!
//! The page holds its styles, its scripts, and the trace in two packed parts: a description in JSON, whose shape is in
//! `page/types.d.ts`, and the timeline's blocks. Each list in the description has a limit, and the blocks are merged
//! until they fit in what is left, so the size is bounded whatever the trace. The page says what was left out.

mod block;
mod budget;
mod comparison;
mod descriptors;
mod detail;
mod document;
mod flame;
mod histogram;
mod index;
mod landmarks;
mod lines;
mod listings;
mod memory;
mod overview;
mod page;
mod row;
mod steps;
mod tables;
mod tracks;

use std::io::{self, Write};

pub use comparison::Comparison;
use gpu_prof_analysis::{Analysis, Extras};
use gpu_prof_core::Health;
use gpu_prof_system::parallel;
use gpu_prof_timeline::Timeline;
use gpu_prof_trace::Trace;
use serde_json::{Value, json};

use crate::landmarks::Landmarks;

/// `table_notes` tells what a reader has to know of the tables, given how many launches were measured. With
/// `quotes`, findings, lines and the listings of kernels have the text of their source.
pub fn write(
    trace: &Trace,
    title: &str,
    quotes: bool,
    table_notes: impl Fn(u64) -> Vec<String> + Sync,
    out: &mut dyn Write,
) -> io::Result<Health> {
    // The timeline is drawn by one thread, so the figures are worked out meanwhile.
    let background = trace.in_background();
    parallel::beside(
        || describe(&background, title, quotes, &table_notes),
        |described| trace.replay(&mut Timeline::new(page::Page::new(out, described), trace.scratch())),
    )
}

/// The figures are those of `stats` and `explain`, while the timeline also shows what measuring held up.
fn describe(
    trace: &Trace,
    title: &str,
    quotes: bool,
    table_notes: impl Fn(u64) -> Vec<String>,
) -> io::Result<(Value, Landmarks)> {
    let ((trace, measured), requests) = (trace.undistorted()?, tables::requests(trace));
    let moments = Some(memory::moments(trace.run()));
    let extras = Extras { explanation: true, is_for_people: true, quotes, moments, ..Extras::default() };
    let analysis = Analysis::of(&trace, &requests, extras)?;
    let mut description =
        json!({ "title": title, "isPartial": trace.selection().is_partial(), "tableNotes": table_notes(measured) });
    budget::tame(&mut description);
    description["explanation"] = overview::explanation(&analysis.explanation);
    description["steps"] =
        steps::describe(&trace, &*trace.steps()?, |process, step| analysis.step_facts(process, step));
    description["flame"] = flame::describe(&trace, &analysis);
    description["lines"] = lines::describe(&trace, &analysis, quotes);
    description["memory"] = memory::describe(trace.run(), &analysis);
    description["tables"] = tables::describe(&analysis, &requests).into();
    description["listings"] = listings::describe(&analysis, quotes);
    Ok((description, Landmarks::of(&trace, &*trace.steps()?, &analysis.explanation.findings)))
}
