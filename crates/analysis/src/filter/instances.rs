//! Finds the instances of the range that `--range` names, and the calls that were made in them.

use std::io;

use gpu_prof_core::{GpuWork, Kinds, NO_CORRELATION, NameId, Names, Problem, ProblemKind, Span, TraceSource, text};
use rustc_hash::FxHashMap;

/// Those of one process.
#[derive(Clone, Default)]
pub struct Instances {
    /// Sorted and apart.
    spans: Vec<Span>,
    /// By correlation, whether a call was made in one of them.
    is_inside: FxHashMap<u64, bool>,
}

impl Instances {
    pub fn new(mut spans: Vec<Span>, index: Option<usize>) -> Instances {
        spans.sort_by_key(|span| (span.start, -span.end));
        if let Some(index) = index {
            spans = Vec::from_iter(spans.get(index).copied());
        }
        spans.dedup_by(|next, last| (next.start <= last.end).then(|| *last = last.union(*next)).is_some());
        Instances { spans, ..Instances::default() }
    }

    /// Those that can touch `span`.
    fn near(&self, span: Span) -> impl Iterator<Item = &Span> {
        self.spans[self.spans.partition_point(|own| own.end < span.start)..].iter().take(2)
    }

    pub fn overlap(&self, span: Span) -> bool {
        self.near(span).any(|own| own.overlaps(span))
    }

    /// By any thread. Work whose call is not in the trace goes by when it ran.
    pub fn launched(&self, work: &GpuWork) -> bool {
        self.is_inside.get(&work.correlation).copied().unwrap_or_else(|| self.overlap(work.span))
    }
}

pub fn find(source: &dyn TraceSource, wanted: &str, problems: &mut Vec<Problem>) -> io::Result<Vec<Instances>> {
    let run = source.run();
    // A name may itself end in a slash and a number, so it is tried whole as well.
    let indexed = wanted.rsplit_once('/').and_then(|(name, index)| Some((name, index.parse::<usize>().ok()?)));
    let readings = [Some(wanted), indexed.map(|(name, _)| name)];
    let mut matches = FxHashMap::<(NameId, NameId), [bool; 2]>::default();
    let mut spans = [(); 2].map(|()| vec![Vec::new(); run.processes.len()]);
    source.read(Kinds::RANGES, &mut |process, batch| {
        for range in batch.ranges.iter().filter(|range| range.span.is_possible()) {
            let key = (range.domain, range.name);
            let read = || readings.map(|reading| reading.is_some_and(|text| is_named(&run.names, key, text)));
            let matched =
                spans.iter_mut().zip(*matches.entry(key).or_insert_with(read)).filter(|&(_, matches)| matches);
            matched.for_each(|(spans, _)| spans[process.0].push(range.span));
        }
        Ok(())
    })?;

    let [whole, by_index] = spans;
    let is_whole = whole.iter().any(|spans| !spans.is_empty());
    let (spans, index) = if is_whole { (whole, None) } else { (by_index, indexed.map(|(_, index)| index)) };
    let most = spans.iter().map(Vec::len).max().unwrap_or(0);
    if most <= index.unwrap_or(0) {
        let names: Vec<_> = matches.keys().map(|&(_, name)| run.names.get(name)).collect();
        problems.push(no_match(wanted, most, text::nearest(readings[1].unwrap_or(wanted), &names)));
    }

    let mut all: Vec<_> = spans.into_iter().map(|spans| Instances::new(spans, index)).collect();
    source.read(Kinds::CALLS, &mut |process, batch| {
        let instances = &mut all[process.0];
        for call in batch.calls.iter().filter(|call| call.correlation != NO_CORRELATION && call.span.is_possible()) {
            let is_inside = instances.near(call.span).any(|own| own.contains(call.span));
            *instances.is_inside.entry(call.correlation).or_default() |= is_inside;
        }
        Ok(())
    })?;
    Ok(all)
}

fn is_named(names: &Names, (domain, name): (NameId, NameId), text: &str) -> bool {
    let (domain, name) = (names.get(domain), names.get(name));
    text == name || text == format!("{name}@{domain}") || text == format!("{domain}:{name}")
}

fn no_match(wanted: &str, instances: usize, nearest: Option<&str>) -> Problem {
    let remedy = match nearest {
        _ if instances > 0 => format!("Its instances are numbered from 0 to {}", instances - 1),
        Some(name) => format!("The nearest name is \"{}\"", text::fit(name, 60)),
        None => "`gpu-prof stats -r ranges` lists them".to_owned(),
    };
    Problem::new(ProblemKind::NoMatch, format!("The trace has no range \"{wanted}\""), remedy)
}
