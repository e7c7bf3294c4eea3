//! Adds up the GPU's work of one step after another, in bounded memory.

use gpu_prof_core::{NO_CORRELATION, NameId, Nanos, Span};
use gpu_prof_loops::Token;

use crate::records::Work;
use crate::step::{FoundBy, Step};

#[inline]
pub fn token_of(work: &Work) -> Token {
    work.kernel().map_or_else(|| work.copy().map_or(Token::MEMSET, Token::of_copy), Token::of_kernel)
}

/// Kernels are told apart by so many bits. The few that share one blur the kinds of step a little.
pub const BITS: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub step: Step,
    kernels: [u64; BITS / 64],
    /// An index into [`Tallied::labels`].
    pub label: usize,
}

impl Tally {
    pub fn has(&self, bit: usize) -> bool {
        self.kernels[bit / 64] >> (bit % 64) & 1 == 1
    }

    pub fn bits(&self) -> impl Iterator<Item = usize> {
        let rest = |word: &u64| Some(word & (word - 1)).filter(|&rest| rest != 0);
        let of_word = move |(&word, first): (&u64, usize)| {
            std::iter::successors((word != 0).then_some(word), rest)
                .map(move |own| first + own.trailing_zeros() as usize)
        };
        self.kernels.iter().zip((0..).step_by(64)).flat_map(of_word)
    }

    /// As a part of another step.
    pub fn uncounted(&self) -> Tally {
        Tally { step: Step { count: 0, ..self.step }, ..*self }
    }

    pub fn merge(&mut self, later: &Tally) {
        let (own, next) = (&mut self.step, &later.step);
        (own.count, own.operations) = (own.count + next.count, own.operations + next.operations);
        own.gpu_time = own.gpu_time.saturating_add(next.gpu_time);
        (own.span.end, own.range_end) = (own.span.end.max(next.span.end), own.range_end.max(next.range_end));
        own.last_correlation = own.last_correlation.max(next.last_correlation);
        self.kernels.iter_mut().zip(later.kernels).for_each(|(own, more)| *own |= more);
    }
}

/// No more than `most`, each of which stands for ever more steps.
pub struct Capped {
    pub all: Vec<Tally>,
    most: usize,
    pub each: u64,
}

impl Capped {
    pub fn new(most: usize) -> Capped {
        Capped { all: Vec::new(), most: most & !1, each: 1 }
    }

    #[inline]
    pub fn push(&mut self, tally: &Tally) {
        if let Some(last) = self.all.last_mut().filter(|last| last.step.count < self.each) {
            return last.merge(tally);
        }
        if self.all.len() == self.most {
            self.each *= 2;
            let each = self.each;
            self.all.dedup_by(|later, own| (own.step.count < each).then(|| own.merge(later)).is_some());
        }
        self.all.push(*tally);
    }
}

/// It is given all the work of a process, in the order of its starts.
pub struct Counter {
    pub busy_until: Nanos,
    pub gpu_time: Nanos,
    /// For each bit, its kernels' time and the last of them.
    pub kernels: Box<[(Nanos, NameId); BITS]>,
}

impl Counter {
    pub fn new() -> Counter {
        Counter { busy_until: Nanos::MIN, gpu_time: 0, kernels: Box::new([Default::default(); BITS]) }
    }

    #[inline]
    pub fn add(&mut self, tally: &mut Tally, Span { start, end }: Span, token: Token, correlation: u64) {
        let (step, busy) = (&mut tally.step, (end - start.max(self.busy_until)).max(0));
        (self.busy_until, self.gpu_time) = (self.busy_until.max(end), self.gpu_time + busy);
        (step.operations, step.gpu_time, step.span.end) =
            (step.operations + 1, step.gpu_time + busy, step.span.end.max(end));
        if correlation != NO_CORRELATION {
            step.last_correlation = step.last_correlation.max(correlation);
        }
        if let Some(name) = token.kernel() {
            let bit = name.0 as usize % BITS;
            tally.kernels[bit / 64] |= 1 << (bit % 64);
            self.kernels[bit] = (self.kernels[bit].0 + busy, name);
        }
    }
}

/// Steps whose kinds and phases are yet to be told.
pub struct Tallied {
    /// At least one. Only the first has its start.
    pub all: Vec<Tally>,
    pub counter: Counter,
    /// The kinds that their ranges name.
    pub labels: Vec<String>,
    pub found_by: FoundBy,
    pub first_correlation: u64,
}

impl Tallied {
    /// A window of `--every` closes in the middle of a step, whose beginning would pass for a step of another kind. So the last of
    /// each window is made one with what follows it. `end` is that of the process.
    pub fn join_across(&mut self, windows: &[Span], end: Nanos) {
        let window_of = |own: &Tally| windows.partition_point(|window| window.start <= own.step.span.end);
        let last_window = self.all.last().and_then(|last| windows.get(window_of(last).checked_sub(1)?));
        if self.all.len() > 1 && last_window.is_some_and(|own| own.end < end) {
            self.all.pop();
        }
        self.all.dedup_by(|later, own| {
            (window_of(later) > window_of(own)).then(|| own.merge(&Tally::uncounted(later))).is_some()
        });
    }
}

pub fn empty_tally(start: Nanos) -> Tally {
    Tally { step: Step { count: 1, span: Span::new(start, start), ..Step::default() }, ..Tally::default() }
}
