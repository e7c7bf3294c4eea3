//! The user's lines behind a finding.

use gpu_prof_core::{Frame, NameId, Names, Nanos, Run};
use rustc_hash::FxHashMap;

use super::{Explanation, Finding, MemoryFacts, Source};
use crate::source_text::SourceText;
use crate::stack_times::callees;

const MOST_SOURCES: usize = 5;
const LEAST_SHARE: f64 = 0.01;

/// Stacks, each with its part of something. A stack may come several times, and with a part to take away.
pub type Parts = Vec<(NameId, Nanos)>;

#[derive(Default)]
struct Line<'a> {
    sum: Nanos,
    /// By each frame of a package that it has called, with how many such frames lie between.
    by_callee: FxHashMap<(usize, Frame<'a>), Nanos>,
}

impl Line<'_> {
    /// The deepest place that has a third of it.
    fn via(&self) -> Option<String> {
        let large = self.by_callee.iter().filter(|own| 3 * own.1 > self.sum);
        let (&(_, frame), part) = large.max_by_key(|&(&(depth, frame), part)| (depth, part, frame))?;
        let (place, share) =
            (Frame { file: frame.path_in_packages()?, ..frame }, 100.0 * *part as f64 / self.sum as f64);
        Some(if share < 90.0 { format!("{place}, for {share:.0}% of it") } else { place.to_string() })
    }
}

/// The largest first. Their shares are of the sum of all the lines that gain, or of `whole` if that is more.
pub fn of(names: &Names, mut parts: Parts, whole: Nanos) -> Vec<Source> {
    parts.sort_by_key(|own| own.0);
    let mut lines = FxHashMap::<Option<Frame<'_>>, Line<'_>>::default();
    for same in parts.chunk_by(|one, next| one.0 == next.0) {
        let (stack, part) = (names.stack(same[0].0), same.iter().map(|own| own.1).sum::<Nanos>());
        let line = lines.entry(stack.user_frame()).or_default();
        line.sum += part;
        callees(stack).into_iter().rev().enumerate().for_each(|own| *line.by_callee.entry(own).or_default() += part);
    }
    let whole = lines.values().map(|own| own.sum.max(0)).sum::<Nanos>().max(whole).max(1) as f64;
    let mut lines = Vec::from_iter(lines.into_iter().filter_map(|(frame, line)| Some((frame?, line))));
    lines.sort_by_key(|(frame, line)| (-line.sum, *frame));
    let mut sources = Vec::new();
    for (Frame { file, line, function }, own) in lines.into_iter().take(MOST_SOURCES) {
        let (file, function, share) = (file.to_owned(), function.to_owned(), own.sum as f64 / whole);
        if own.sum > 0 && (sources.is_empty() || share >= LEAST_SHARE) {
            sources.push(Source { file, line, function, share, via: own.via(), text: None });
        }
    }
    sources
}

impl Explanation {
    pub(crate) fn quote_sources(&mut self, run: &Run) {
        let mut texts = SourceText::of(run);
        for Finding { sources, memory, .. } in &mut self.findings {
            let request = if let Some(MemoryFacts::Failure { request, .. }) = memory { request.as_mut() } else { None };
            sources.iter_mut().chain(request).for_each(|own| own.text = texts.line(&own.file, own.line));
        }
    }
}
