//! What a process did in the newest interval that was traced.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use gpu_prof_analysis::{StackTimes, Times};
use gpu_prof_core::{Frame, Nanos, ProcessId, Span, TraceSource};
use gpu_prof_trace::{Clocks, Filter, Loop, Query, Step, Trace};

use crate::tail::Tail;

/// How long the interval is, unless a step takes longer or there is less.
const INTERVAL: Nanos = 5_000_000_000;
/// Of lines, and of kernels.
const MOST_ROWS: usize = 20;
const ONLY: ProcessId = ProcessId(0);

#[derive(Clone, Debug)]
pub struct Traced {
    /// On the wall clock.
    pub span: Span,
    /// For each device, the share of the interval in which it had work of this process running.
    pub busy: BTreeMap<u32, f64>,
    /// Those with most of the GPU's timeline first.
    pub lines: Vec<Line>,
    /// Copies and memsets too, the longest first.
    pub kernels: Vec<Kernel>,
    pub(crate) step_time: Option<Nanos>,
    /// Known only while all of the run's work is read.
    pub(crate) steps_of_run: Option<u64>,
}

/// With its demangled name.
pub type Kernel = (String, Times);

#[derive(Clone, Debug)]
pub struct Line {
    file: String,
    number: u32,
    function: String,
    pub times: Times,
}

impl Line {
    pub fn frame(&self) -> Frame<'_> {
        Frame { file: &self.file, line: self.number, function: &self.function }
    }
}

impl Traced {
    /// `has_start` says that the tail is of a source which begins with the process.
    pub(crate) fn of(tail: Tail, has_start: bool) -> io::Result<Traced> {
        let is_whole = has_start && !tail.is_cut && tail.run().processes[ONLY.0].window_rule.is_none();
        let (available, tail) = (tail.span, Arc::new(tail));
        let since = |start: Nanos| {
            let span = Span::new(start.max(available.start), available.end);
            let filter = Filter { from: Some(span.start), to: Some(span.end), ..Filter::default() };
            Trace::new(tail.clone(), filter, Clocks::AsRecorded).map(|trace| (trace, span))
        };
        let (mut trace, mut span) = since(available.end - INTERVAL)?;
        let steps = trace.steps()?;
        let step_time = steps.of(ONLY).and_then(|found| step_time(found, span));
        // A part of a step would show other lines and kernels each time.
        if let Some(longer) = step_time.filter(|&time| time > INTERVAL) {
            (trace, span) = since(available.end - longer)?;
        }
        let (lines, kernels) = largest(&trace)?;
        Ok(Traced {
            span: span.shifted(trace.run().wall_origin),
            busy: busy(&trace, span)?,
            lines,
            kernels,
            step_time,
            steps_of_run: steps.of(ONLY).filter(|_| is_whole).map(Loop::count),
        })
    }

    pub fn share(&self, time: Nanos) -> f64 {
        time as f64 / self.span.duration().max(1) as f64
    }
}

/// The median of the commonest kind, within `span` or else of the last few.
fn step_time(found: &Loop, span: Span) -> Option<Nanos> {
    // The tail may begin within the first, and the last may not be over.
    let whole = if let [_, inner @ .., _] = &found.steps[..]
        && !inner.is_empty()
    {
        inner
    } else {
        &found.steps
    };
    let timed = whole.iter().rev().filter(|step| step.kind == 0 && step.phase.is_timed()).enumerate();
    let recent = timed.take_while(|(count, step)| *count < 3 || step.span.end > span.start).map(|(_, step)| step);
    let mut times = Vec::from_iter(recent.map(Step::duration));
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

/// Overlaps count once.
fn busy(trace: &Trace, span: Span) -> io::Result<BTreeMap<u32, f64>> {
    let mut devices = BTreeMap::<u32, [Nanos; 2]>::new();
    trace.work_by_start(&[ONLY], Query::NOTHING.work, span.end, |work| {
        let [time, until] = devices.entry(work.device).or_insert([0, span.start]);
        let end = work.span.end.min(span.end).max(*until);
        *time += (end - work.span.start.max(*until)).max(0);
        *until = end;
    })?;
    Ok(devices.into_iter().map(|(device, [time, _])| (device, time as f64 / span.duration().max(1) as f64)).collect())
}

fn largest(trace: &Trace) -> io::Result<(Vec<Line>, Vec<Kernel>)> {
    let (mut lines, mut kernels) = (BTreeMap::<_, Times>::new(), BTreeMap::<_, Times>::new());
    for same in StackTimes::of(trace)?.0.each(trace).chunk_by(|one, next| one.0 == next.0) {
        let frame = same[0].0.user_frame();
        for (_, work, times) in same {
            frame.into_iter().for_each(|frame| lines.entry(frame).or_default().add(*times));
            work.iter().for_each(|name| kernels.entry(name.clone()).or_default().add(*times));
        }
    }
    let line = |(Frame { file, line, function }, times)| Line {
        file: file.to_owned(),
        number: line,
        function: function.to_owned(),
        times,
    };
    Ok((first(lines).map(line).collect(), first(kernels).map(|(name, times)| (name.into_owned(), times)).collect()))
}

fn first<Key>(sums: BTreeMap<Key, Times>) -> impl Iterator<Item = (Key, Times)> {
    let mut rows = Vec::from_iter(sums.into_iter().filter(|own| own.1.of_device() > 0));
    rows.sort_by_key(|own| -own.1.of_device());
    rows.into_iter().take(MOST_ROWS)
}
