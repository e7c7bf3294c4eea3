//! Cuts a process's work into steps, at the launches that `repetition` has found in its beginning.

use std::collections::{BTreeMap, VecDeque};
use std::io;

use gpu_prof_core::{Kinds, NO_CORRELATION, Names, Nanos, ProcessId, Span};

use super::repetition::{self, Marker};
use super::tally::{Capped, Counter, Tallied, Tally, Token, empty_tally};
use crate::records::{Work, WorkQuery};
use crate::step::FoundBy;
use crate::trace::Trace;

/// How much work is looked at first, at least, and how much if that shows no loop that lasts.
const SAMPLES: [u64; 2] = [1 << 17, 1 << 21];
const MOST_LOOPS: usize = 3;
/// Of the work that is held back until it is known whether a step begins with it.
const MOST_HELD: usize = 1 << 16;
/// The layers of a single pass repeat too, but are over in less than this, and than this share of the whole.
const SHORTEST_LOOP: (Nanos, f64) = (50_000_000, 0.02);

pub fn by_repetition(trace: &Trace, process: ProcessId, most: usize) -> io::Result<Option<Tallied>> {
    let (all, mut found) = (trace.count_in(process, Kinds::GPU_WORK), None);
    for size in [(all / 16).clamp(SAMPLES[0], SAMPLES[1]), SAMPLES[1]] {
        let (device, tokens) = sample(trace, process, size)?;
        let markers = markers(&trace.run().names, &tokens);
        if !markers.is_empty() {
            let mut cutter = Cutter::new(markers, device, most);
            trace.work_by_start(&[process], WorkQuery::default(), Nanos::MAX, |work| cutter.add(work))?;
            found = cutter.finish();
        }
        let in_steps = found.iter().flat_map(|own| &own.all).map(|own| own.step.operations).sum::<u64>();
        if size >= all.min(SAMPLES[1]) || 2 * in_steps >= all {
            break;
        }
    }
    Ok(found)
}

/// Tells the first piece of work of each launch. So a graph is one launch, whatever repeats within it.
struct Launches(u64);

impl Launches {
    #[inline]
    fn begins(&mut self, work: &Work) -> bool {
        std::mem::replace(&mut self.0, work.correlation) != work.correlation || work.correlation == NO_CORRELATION
    }
}

/// The device that has most of the first `size` pieces of work, and its launches among those.
fn sample(trace: &Trace, process: ProcessId, size: u64) -> io::Result<(u32, Vec<Token>)> {
    let chunks = trace.chunks_of(process).filter(|(_, chunk)| chunk.is_of(Kinds::GPU_WORK));
    let (mut chunks, mut events) = (Vec::from_iter(chunks.map(|(_, chunk)| (chunk.span.start, chunk.events))), 0);
    chunks.sort_unstable();
    let beyond = chunks.into_iter().find(|&(_, count)| (events >= size, events += count).0);
    let (until, mut room) = (beyond.map_or(Nanos::MAX, |(start, _)| start), SAMPLES[1]);
    let mut devices = BTreeMap::<u32, (Launches, Vec<Token>)>::new();
    trace.work_by_start(&[process], WorkQuery::default(), until, |work| {
        let (launches, tokens) = devices.entry(work.device).or_insert_with(|| (Launches(NO_CORRELATION), Vec::new()));
        if work.span.start < until && room > 0 && launches.begins(work) {
            tokens.push(Token::of(work));
            room -= 1;
        }
    })?;
    let busiest = devices.into_iter().rev().max_by_key(|(_, (_, tokens))| tokens.len());
    Ok(busiest.map(|(device, (_, tokens))| (device, tokens)).unwrap_or_default())
}

/// That of the chief loop, and those of any that run before or after it, as generation does after training.
fn markers(names: &Names, tokens: &[Token]) -> Vec<Marker> {
    let mut all = Vec::<Marker>::new();
    while all.len() < MOST_LOOPS {
        let is_free = |at: usize| !all.iter().any(|own| (own.first - own.lead..own.last + own.period).contains(&at));
        let is_worth_it = 10 * (0..tokens.len()).filter(|&at| is_free(at)).count() >= tokens.len().min(100);
        let Some(next) = is_worth_it.then(|| repetition::marker(names, tokens, is_free)).flatten() else { break };
        // Loading weights and tuning repeat too, but only a few launches.
        let is_like = |own: &Marker| {
            let is_in_it = tokens[own.last..].iter().take(own.period).any(|&token| token == next.token);
            3 * next.support >= own.support && !is_in_it
        };
        if !all.iter().all(is_like) {
            break;
        }
        // As often one way as the other, and never again: those are the layers of one pass forward and back.
        if all.first().is_some_and(|own| own.count == next.count && own.support.min(next.support) > 2) {
            return Vec::new();
        }
        all.push(next);
    }
    all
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
    /// The same after one period. If it is the last step, the rest is what the program does after its loop.
    after_a_period: Option<Tally>,
    steps: Capped,
    counter: Counter,
    first_correlation: u64,
    /// Of all the work.
    whole: Tally,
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
            after_a_period: None,
            steps: Capped::new(most),
            counter: Counter::new(),
            first_correlation: 0,
            whole: empty_tally(Nanos::MIN),
        }
    }

    #[inline]
    fn add(&mut self, work: &Work) {
        let token = Token::of(work);
        if work.device == self.device && self.launches.0.begins(work) {
            let (at, previous) = (self.launches.1, self.previous.replace(token));
            let is_it = |own: &&Marker| {
                own.token == token && at >= own.first && own.after.is_none_or(|own| Some(own) == previous)
            };
            self.cuts.extend(self.markers.iter().find(is_it).map(|own| (at + 1 - own.lead, own.period)));
            self.launches.1 += 1;
        }
        let work = Held { launches: self.launches.1, span: work.span, token, correlation: work.correlation };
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
        if self.whole.step.span.start == Nanos::MIN {
            self.whole.step.span.start = work.span.start;
        }
        while let Some(&cut) = self.cuts.front().filter(|cut| cut.0 <= work.launches) {
            self.cuts.pop_front();
            // So few launches are no step: the marker has had another use.
            if self.last_cut.is_none_or(|(at, period)| 10 * cut.0.saturating_sub(at) >= period) {
                self.whole.merge(&self.open);
                match self.last_cut.replace(cut) {
                    Some(_) => self.steps.push(&self.open),
                    None => {
                        self.first_correlation = if work.correlation == NO_CORRELATION { 0 } else { work.correlation }
                    }
                }
                (self.open, self.after_a_period) = (empty_tally(work.span.start), None);
            }
        }
        if self.after_a_period.is_none() && self.last_cut.is_some_and(|(at, period)| work.launches >= at + period) {
            self.after_a_period = Some(self.open);
        }
        self.counter.add(&mut self.open, work.span, work.token, work.correlation);
    }

    fn finish(mut self) -> Option<Tallied> {
        std::mem::take(&mut self.held).into_iter().for_each(|work| self.count(work));
        self.whole.merge(&self.open);
        if self.last_cut.is_some_and(|(at, period)| 10 * (self.launches.1 + 1).saturating_sub(at) >= period) {
            self.steps.push(&self.after_a_period.unwrap_or(self.open));
        }
        let (all, whole, marker) = (self.steps.all, self.whole.step, self.markers[0]);
        let (first, last) = (all.first()?.step.span, all.last()?.step.span);
        let (gpu_time, warm) = (all.iter().map(|own| own.step.gpu_time).sum::<Nanos>(), last.end - first.end);
        let is_brief = warm < SHORTEST_LOOP.0 && (warm as f64) < SHORTEST_LOOP.1 * whole.span.duration() as f64;
        // Any program repeats a copy or a kernel somewhere, so such a loop has to be most of it.
        let is_minor = self.markers.iter().all(|own| own.support <= 2)
            && gpu_time < whole.gpu_time / 2
            && last.end - first.start < whole.span.duration() / 2;
        let loads_only =
            marker.token.kernel().is_none() && marker.period == 1 && self.counter.kernels.iter().any(|own| own.0 > 0);
        let found_by = FoundBy::Repetition(marker.token.kernel());
        let tallied = Tallied {
            all,
            counter: self.counter,
            labels: Vec::new(),
            found_by,
            first_correlation: self.first_correlation,
        };
        (!(is_brief && gpu_time < whole.gpu_time / 10 * 9) && !is_minor && !loads_only).then_some(tallied)
    }
}
