//! Cuts a process's work into steps, at the launches that `repetition` has found in its beginning.

use std::collections::{BTreeMap, VecDeque};
use std::io;

use gpu_prof_core::{Batch, Fields, Kinds, NO_CORRELATION, Nanos, ProcessId, Span};
use gpu_prof_loops::{DOWNLOAD, Marker, Token, markers};

use super::tally::{Capped, Counter, Tallied, Tally, empty_tally, token_of};
use crate::records::{Work, WorkQuery};
use crate::step::FoundBy;
use crate::trace::Trace;

/// How much work is looked at first, at least, and how much if that shows no loop that lasts.
const SAMPLES: [u64; 2] = [1 << 17, 1 << 21];
/// Fewer launches after the last step are not worth another scan.
const LEAST_TAIL: usize = 100;
/// Of the work that is held back until it is known whether a step begins with it.
const MOST_HELD: usize = 1 << 16;

pub fn by_repetition(trace: &Trace, process: ProcessId, most: usize) -> io::Result<Option<Tallied>> {
    let (all, names, mut found) = (trace.count_in(process, Kinds::GPU_WORK), &trace.run().names, None);
    let cut = |markers: &[Marker], device| {
        let mut cutter = Cutter::new(markers.to_vec(), device, most);
        trace.work_by_start(&[process], query(), Nanos::MAX, |work| cutter.add(work)).map(|()| cutter)
    };
    for size in [(all / 32).clamp(SAMPLES[0], SAMPLES[1]), SAMPLES[1]] {
        let (device, tokens) = sample(trace, process, 0, size)?;
        let mut chosen = markers(names, &tokens);
        if !chosen.is_empty() {
            let mut cutter = cut(&chosen, device)?;
            // Another loop may follow, of which the sample had nothing.
            let after = cutter.last_cut.map_or(0, |(at, period)| at + period);
            if after > tokens.len() && cutter.launches.1 > after + LEAST_TAIL {
                let later = markers(names, &sample(trace, process, after, all)?.1);
                chosen.extend(later.iter().map(|own| Marker { first: own.first + after, ..*own }));
                cutter = if later.is_empty() { cutter } else { cut(&chosen, device)? };
            }
            found = cutter.finish();
        }
        let in_steps = found.iter().flat_map(|own| &own.all).map(|own| own.step.operations).sum::<u64>();
        if size >= all.min(SAMPLES[1]) || 2 * in_steps >= all {
            break;
        }
    }
    Ok(found)
}

/// It tags the work of graphs with 1.
fn query() -> WorkQuery<'static> {
    fn tag(batch: &Batch, work: &mut [Work]) {
        work.iter_mut().zip(batch.gpu_work()).for_each(|(own, stored)| own.tag = u32::from(stored.graph != 0));
    }
    WorkQuery { with_left_out: false, tag: Some((&tag, Fields::named(Kinds::GPU_WORK, &["graph"]))) }
}

/// For the first piece of work of a launch.
#[inline]
fn launch_token(work: &Work) -> Token {
    if work.tag == 1 && work.correlation != NO_CORRELATION { Token::GRAPH } else { token_of(work) }
}

/// Tells the first piece of work of each launch. So a graph is one launch, whatever repeats within it.
struct Launches(u64);

impl Launches {
    #[inline]
    fn begins(&mut self, work: &Work) -> bool {
        std::mem::replace(&mut self.0, work.correlation) != work.correlation || work.correlation == NO_CORRELATION
    }
}

/// The device that has most of the first `size` pieces of work, and its launches among those but the first `skip`.
fn sample(trace: &Trace, process: ProcessId, skip: usize, size: u64) -> io::Result<(u32, Vec<Token>)> {
    let chunks = trace.chunks_of(process).filter(|(_, chunk)| chunk.is_of(Kinds::GPU_WORK));
    let (mut chunks, mut events) = (Vec::from_iter(chunks.map(|(_, chunk)| (chunk.span.start, chunk.events))), 0);
    chunks.sort_unstable();
    let beyond = chunks.into_iter().find(|&(_, count)| (events >= size, events += count).0);
    let (until, mut room) = (beyond.map_or(Nanos::MAX, |(start, _)| start), SAMPLES[1]);
    let mut devices = BTreeMap::<u32, (Launches, usize, Vec<Token>)>::new();
    trace.work_by_start(&[process], query(), until, |work| {
        let (launches, count, tokens) =
            devices.entry(work.device).or_insert_with(|| (Launches(NO_CORRELATION), 0, Vec::new()));
        if work.span.start < until && room > 0 && launches.begins(work) {
            *count += 1;
            tokens.extend((*count > skip).then(|| launch_token(work)));
            room -= u64::from(*count > skip);
        }
    })?;
    let busiest = devices.into_iter().rev().max_by_key(|&(_, (_, count, _))| count);
    Ok(busiest.map(|(device, (.., tokens))| (device, tokens)).unwrap_or_default())
}

#[derive(Clone, Copy)]
struct Held {
    /// How many launches have begun with it.
    launches: usize,
    span: Span,
    token: Token,
    correlation: u64,
}

struct Cutter {
    markers: Vec<Marker>,
    device: u32,
    lead: usize,
    launches: (Launches, usize),
    previous: Option<Token>,
    held: VecDeque<Held>,
    /// The launches at which steps begin, each with the period of its loop.
    cuts: VecDeque<(usize, usize)>,
    /// That of the step under way.
    last_cut: Option<(usize, usize)>,
    open: Tally,
    /// What has come after one period of it. After the last step, that is what the program does after its loop.
    surplus: Tally,
    /// Its period has ended with a copy to the host, and so with its result.
    has_result: bool,
    steps: Capped,
    counter: Counter,
    first_correlation: u64,
    first_start: Option<Nanos>,
}

impl Cutter {
    fn new(markers: Vec<Marker>, device: u32, most: usize) -> Cutter {
        Cutter {
            lead: markers.iter().map(|own| own.lead).max().unwrap_or(0),
            markers,
            device,
            launches: (Launches(NO_CORRELATION), 0),
            previous: None,
            held: VecDeque::new(),
            cuts: VecDeque::new(),
            last_cut: None,
            open: empty_tally(Nanos::MIN),
            surplus: empty_tally(Nanos::MIN),
            has_result: false,
            steps: Capped::new(most),
            counter: Counter::new(),
            first_correlation: 0,
            first_start: None,
        }
    }

    #[inline]
    fn add(&mut self, work: &Work) {
        if work.device == self.device && self.launches.0.begins(work) {
            let token = launch_token(work);
            let (at, previous) = (self.launches.1, self.previous.replace(token));
            let is_it = |own: &&Marker| {
                own.token == token && at >= own.first && own.after.is_none_or(|own| Some(own) == previous)
            };
            self.cuts.extend(self.markers.iter().find(is_it).map(|own| (at + 1 - own.lead, own.period)));
            self.launches.1 += 1;
        }
        let work =
            Held { launches: self.launches.1, span: work.span, token: token_of(work), correlation: work.correlation };
        if self.lead == 0 {
            return self.count(work);
        }
        self.held.push_back(work);
        while let Some(&oldest) =
            self.held.front().filter(|own| own.launches + self.lead <= work.launches || self.held.len() > MOST_HELD)
        {
            self.held.pop_front();
            self.count(oldest);
        }
    }

    #[inline]
    fn count(&mut self, work: Held) {
        self.first_start.get_or_insert(work.span.start);
        while let Some(&cut) = self.cuts.front().filter(|cut| cut.0 <= work.launches) {
            self.cuts.pop_front();
            // So few launches are no step: the marker has had another use.
            if self.last_cut.is_none_or(|(at, period)| 10 * cut.0.saturating_sub(at) >= period) {
                self.begin_step(cut, work);
            }
        }
        if self.last_cut.is_some_and(|(at, period)| work.launches >= at + period) {
            return self.counter.add(&mut self.surplus, work.span, work.token, work.correlation);
        }
        self.has_result = work.token == DOWNLOAD;
        self.counter.add(&mut self.open, work.span, work.token, work.correlation);
    }

    #[inline]
    fn begin_step(&mut self, cut: (usize, usize), first: Held) {
        let Some((_, period)) = self.last_cut.replace(cut) else {
            self.first_correlation = if first.correlation == NO_CORRELATION { 0 } else { first.correlation };
            return self.open = empty_tally(first.span.start);
        };
        // A long interlude after a finished step delays the next, as a pause there does.
        let extra = self.surplus.step.operations;
        let is_interlude =
            self.has_result && extra > (period as u64).max(self.open.step.operations / self.open.step.count);
        if extra > 0 && !is_interlude {
            self.take_surplus();
        }
        if self.open.step.count < self.steps.each {
            self.open.step.count += 1;
        } else {
            self.steps.push(&std::mem::replace(&mut self.open, empty_tally(first.span.start)));
        }
        if is_interlude {
            self.take_surplus();
        }
    }

    fn take_surplus(&mut self) {
        self.open.merge(&std::mem::replace(&mut self.surplus, empty_tally(Nanos::MIN)).uncounted());
    }

    fn finish(mut self) -> Option<Tallied> {
        std::mem::take(&mut self.held).into_iter().for_each(|work| self.count(work));
        let (at, period) = self.last_cut?;
        self.open.step.count -= u64::from(10 * (self.launches.1 + 1).saturating_sub(at) < period);
        if self.open.step.count > 0 {
            self.steps.push(&self.open);
        }
        let (all, whole, marker) =
            (self.steps.all, Span::new(self.first_start?, self.counter.busy_until), self.markers[0]);
        let (first, last) = (all.first()?.step.span, all.last()?.step.span);
        let mut sum = empty_tally(0);
        all.iter().for_each(|own| sum.merge(own));
        // Any program repeats a copy or a kernel somewhere, so such a loop has to be most of it.
        let is_slight =
            marker.period == 1 || marker.period == 2 && (marker.content.stands_alone || sum.step.count < 100);
        let is_minor = is_slight
            && sum.step.operations <= 4 * sum.step.count
            && sum.step.gpu_time < self.counter.gpu_time / 2
            && last.end - first.start < whole.duration() / 2;
        let loads_only = marker.token.kernel().is_none()
            && marker.token != Token::GRAPH
            && marker.period == 1
            && self.counter.kernels.iter().any(|own| own.0 > 0);
        let tallied = Tallied {
            all,
            counter: self.counter,
            labels: Vec::new(),
            found_by: FoundBy::Repetition,
            first_correlation: self.first_correlation,
        };
        (!is_minor && !loads_only).then_some(tallied)
    }
}
