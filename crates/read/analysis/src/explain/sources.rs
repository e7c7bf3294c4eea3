//! The user's lines behind a finding.

use gpu_prof_core::{Frame, NameId, Names, Nanos, Origin, Run, Stack};
use rustc_hash::FxHashMap;

use super::{Explanation, Source};
use crate::source_text::SourceText;

const MOST_SOURCES: usize = 5;
const LEAST_SHARE: f64 = 0.01;

/// Stacks, each with its part of something. A stack may come several times, and with a part to take away.
pub type Parts = Vec<(NameId, Nanos)>;

/// The largest first. Their shares are of the sum of all the lines that gain, or of `whole` if that is more.
pub fn of(names: &Names, mut parts: Parts, whole: Nanos) -> Vec<Source> {
    parts.sort_by_key(|own| own.0);
    let mut lines = FxHashMap::<Option<Frame<'_>>, (Nanos, FxHashMap<Option<Frame<'_>>, Nanos>)>::default();
    for same in parts.chunk_by(|one, next| one.0 == next.0) {
        let (stack, part) = (names.stack(same[0].0), same.iter().map(|own| own.1).sum::<Nanos>());
        let (sum, by_callee) = lines.entry(stack.user_frame()).or_default();
        *sum += part;
        *by_callee.entry(callee(stack)).or_default() += part;
    }
    let whole = lines.values().map(|own| own.0.max(0)).sum::<Nanos>().max(whole).max(1) as f64;
    let mut lines = Vec::from_iter(lines.into_iter().filter_map(|(line, own)| Some((line?, own))));
    lines.sort_by_key(|(line, (sum, _))| (-sum, *line));
    let source = |(Frame { file, line, function }, (sum, by_callee)): (
        Frame<'_>,
        (Nanos, FxHashMap<Option<Frame<'_>>, Nanos>),
    )| {
        let via = by_callee
            .into_iter()
            .filter(|own| 2 * own.1 > sum)
            .max_by_key(|&(frame, part)| (part, frame))
            .and_then(|own| own.0);
        let (file, function, via) = (
            file.to_owned(),
            function.to_owned(),
            via.map(|own| Frame { file: own.path_in_packages().unwrap_or(own.file), ..own }.to_string()),
        );
        Source { file, line, function, share: sum as f64 / whole, via, text: None }
    };
    let worthy = |at: usize, sum: Nanos| sum > 0 && (at == 0 || sum as f64 >= LEAST_SHARE * whole);
    lines
        .into_iter()
        .take(MOST_SOURCES)
        .enumerate()
        .filter(|(at, own)| worthy(*at, own.1.0))
        .map(|own| source(own.1))
        .collect()
}

/// The innermost frame of a package that the user's line has called. PyTorch's own only pass a call on.
fn callee(stack: Stack<'_>) -> Option<Frame<'_>> {
    let line = stack.user_frame()?;
    let mut inside =
        stack.frames().take_while(|&frame| frame != line).filter(|frame| frame.origin() == Origin::Library);
    inside.find(|frame| frame.line != 0 && frame.path_in_packages().is_some_and(|path| !path.starts_with("torch/")))
}

impl Explanation {
    pub(crate) fn quote_sources(&mut self, run: &Run) {
        let mut texts = SourceText::of(run);
        for source in self.findings.iter_mut().flat_map(|finding| &mut finding.sources) {
            source.text = texts.line(&source.file, source.line);
        }
    }
}
