//! Finds the instances of the range that `--range` names.

use std::io;

use gpu_prof_core::{
    CapturedIn, Enclosing, Fields, Kinds, NameId, Names, Problem, ProblemKind, Span, TraceSource, names_range,
};
use gpu_prof_strings::text;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::numbers::Numbers;
use crate::chunks::visit;

/// One way to read what the user wrote.
struct Reading<'a> {
    name: &'a str,
    pattern: Option<Regex>,
    numbers: Option<Numbers>,
}

impl Reading<'_> {
    /// A name may itself hold a star, or end in a slash and a number. So the first of these that has a match counts.
    fn all(wanted: &str) -> Vec<Reading<'_>> {
        let numbered = wanted.rsplit_once('/').and_then(|(name, numbers)| Some((name, Some(numbers.parse().ok()?))));
        let plain = || [(wanted, None)].into_iter().chain(numbered);
        let patterns =
            plain().rev().filter(|(name, _)| name.contains(['*', '?'])).take(1).filter_map(|(name, numbers)| {
                let pattern = format!("(?s)^{}$", regex::escape(name).replace(r"\*", ".*").replace(r"\?", "."));
                Some(Reading { name, pattern: Some(Regex::new(&pattern).ok()?), numbers })
            });
        plain().map(|(name, numbers)| Reading { name, pattern: None, numbers }).chain(patterns).collect()
    }

    fn matches(&self, domain: &str, name: &str) -> bool {
        let Some(pattern) = &self.pattern else { return names_range(self.name, domain.as_bytes(), name.as_bytes()) };
        let in_domain =
            || [format!("{name}@{domain}"), format!("{domain}:{name}")].iter().any(|own| pattern.is_match(own));
        pattern.is_match(name) || self.name.contains(['@', ':']) && in_domain()
    }
}

/// The texts of the captures that were in it. They have no instances to count.
pub fn captures(names: &Names, wanted: &str) -> FxHashSet<NameId> {
    let readings = Vec::from_iter(Reading::all(wanted).into_iter().filter(|own| own.numbers.is_none()));
    let is_wanted =
        |own: Enclosing<&str>| !own.is_operator && readings.iter().any(|reading| reading.matches(own.detail, own.name));
    let texts = names.iter().filter(|(_, text)| CapturedIn::is_one(text) && CapturedIn(text).all().any(is_wanted));
    texts.map(|(id, _)| id).collect()
}

/// For each process, in the order of their starts.
pub fn spans(source: &dyn TraceSource, wanted: &str, problems: &mut Vec<Problem>) -> io::Result<Vec<Vec<Span>>> {
    let (run, readings) = (source.run(), Reading::all(wanted));
    let mut matches = FxHashMap::<(NameId, NameId), Option<usize>>::default();
    let mut spans = vec![vec![Vec::new(); run.processes.len()]; readings.len()];
    visit(
        source,
        Fields::named(Kinds::RANGES, &["domain", "name"]),
        |_| true,
        |process, batch| {
            for range in batch.ranges.iter().filter(|range| range.span.is_possible()) {
                let read = || {
                    readings.iter().position(|own| own.matches(run.names.get(range.domain), run.names.get(range.name)))
                };
                matches
                    .entry((range.domain, range.name))
                    .or_insert_with(read)
                    .inspect(|&at| spans[at][process.0].push(range.span));
            }
        },
    )?;

    let chosen = matches.values().flatten().min().copied().unwrap_or(readings.len() - 1);
    let (mut spans, Reading { name, numbers, .. }) = (spans.swap_remove(chosen), &readings[chosen]);
    let Numbers { first, last } = numbers.unwrap_or(Numbers { first: 0, last: u64::MAX });
    let most = spans.iter().map(Vec::len).max().unwrap_or(0) as u64;
    if most <= first {
        let names: Vec<_> = matches.keys().map(|&(_, name)| run.names.get(name)).collect();
        let numbered = most.checked_sub(1).map(|last| format!("Its instances are numbered from 0 to {last}"));
        let remedy = numbered.unwrap_or_else(|| hint(name, &names));
        problems.push(Problem::new(ProblemKind::NoMatch, format!("The trace has no range \"{wanted}\""), remedy));
    }
    for own in &mut spans {
        own.sort_by_key(|span| (span.start, -span.end));
        own.truncate(last.saturating_add(1) as usize);
        own.drain(..own.len().min(first as usize));
    }
    Ok(spans)
}

/// The remedy for a name that is none of a trace's `ranges`.
pub fn hint(wanted: &str, ranges: &[&str]) -> String {
    match text::nearest(wanted, ranges) {
        Some(name) => format!("The nearest name is \"{}\"", text::fit(name, 60)),
        None => "`gpu-prof stats -r ranges` lists them".to_owned(),
    }
}
