//! What the collectives of two clocks tell of the offset between them, and of its drift.

use gpu_prof_core::{Nanos, Span};

use crate::offset::Offset;

/// NTP changes a clock's rate by half as much at most.
const MOST_DRIFT: f64 = 1e-3;
const MOST_SAMPLES: usize = 1024;
/// For a rate, and for each change of it.
const LEAST_SAMPLES: usize = 8;
const SAMPLES_FOR_A_CHANGE: usize = 32;
/// The scatter of ends would otherwise pass for changes of rate, and distort durations.
const LEAST_TIME_FOR_A_CHANGE: Nanos = 30_000_000_000;
const LEAST_DRIFT: Nanos = 2_000;
/// A rate is taken to hold for a month before the first collective and after the last.
const REACH: Nanos = 30 * 86_400 * 1_000_000_000;

/// The shifts of one clock under which its spans overlap another's.
#[derive(Clone, Copy)]
pub struct Bounds {
    least: Nanos,
    most: Nanos,
}

impl Default for Bounds {
    fn default() -> Bounds {
        Bounds::ANY
    }
}

impl Bounds {
    pub const ANY: Bounds = Bounds { least: Nanos::MIN, most: Nanos::MAX };

    pub fn and(self, fixed: Span, shifted: Span) -> Bounds {
        Bounds { least: self.least.max(fixed.start - shifted.end), most: self.most.min(fixed.end - shifted.start) }
    }

    /// What is left of them once the clocks have drifted for that long.
    pub fn after(self, time: Nanos) -> Bounds {
        let drift = (MOST_DRIFT / 5.0 * time.unsigned_abs() as f64) as Nanos;
        Bounds { least: self.least.saturating_sub(drift), most: self.most.saturating_add(drift) }
    }

    pub fn is_possible(self) -> bool {
        self.least <= self.most
    }
}

#[derive(Default)]
pub struct Link {
    pub count: u64,
    bounds: Bounds,
    /// Evenly thinned. Each has the collective's span on the first clock, and on the second.
    samples: Vec<(Span, Span)>,
    /// How often they have been halved.
    halvings: u32,
}

impl Link {
    pub fn add(&mut self, fixed: Span, shifted: Span) {
        self.bounds = self.bounds.and(fixed, shifted);
        if self.samples.len() == MOST_SAMPLES {
            self.samples = self.samples.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        self.samples.extend((self.count.trailing_zeros() >= self.halvings).then_some((fixed, shifted)));
        self.count += 1;
    }

    /// For the second clock, with its uncertainty. Ranks end a collective at times that differ a little, so where they may
    /// well be on one host, a clock is moved only if it cannot be right.
    pub fn fit(&self, may_be_shared: bool) -> (Offset, Nanos) {
        let mut ends = Vec::from_iter(self.samples.iter().map(|(fixed, own)| (own.end, fixed.end - own.end)));
        ends.sort_unstable();
        let may_be_right = (self.bounds.least..=self.bounds.most).contains(&0);
        if let Some(offset) = drifting(&ends).filter(|_| !(may_be_shared && may_be_right)) {
            let bounds = self.samples.iter().fold(Bounds::ANY, |all, &(fixed, own)| all.and(fixed, offset.span(own)));
            let errors = tenths(ends.iter().map(|&(time, difference)| difference - offset.at(time)));
            return (offset, uncertainty(within(bounds, &errors), 0));
        }
        let differences = tenths(ends.iter().map(|own| own.1));
        let is_right = may_be_right && (may_be_shared || (differences[1]..=differences[9]).contains(&0));
        let bounds = within(self.bounds, &differences);
        let shift = if is_right { 0 } else { differences[5].clamp(bounds.least, bounds.most) };
        (Offset::constant(shift), uncertainty(bounds, shift))
    }
}

/// Where no shift fits, the largest errors take the place of the bounds.
fn within(bounds: Bounds, errors: &[Nanos; 11]) -> Bounds {
    if bounds.is_possible() { bounds } else { Bounds { least: errors[0], most: errors[10] } }
}

fn uncertainty(Bounds { least, most }: Bounds, shift: Nanos) -> Nanos {
    most.saturating_sub(shift).max(shift.saturating_sub(least))
}

/// Of at least one value.
fn tenths(values: impl Iterator<Item = Nanos>) -> [Nanos; 11] {
    let mut all = Vec::from_iter(values);
    all.sort_unstable();
    std::array::from_fn(|tenths| all[((all.len() - 1) * tenths + 5) / 10])
}

/// `ends` are times, in order, each with the difference of the clocks. `None` unless that changes by more than it scatters.
fn drifting(ends: &[(Nanos, Nanos)]) -> Option<Offset> {
    let (&(first, _), &(last, _)) = ends.first().zip(ends.last()).filter(|_| ends.len() >= LEAST_SAMPLES)?;
    // The median of these is not misled by the few ranks that were held up as they ended.
    let pairs = ends.iter().zip(&ends[ends.len() / 2..]).filter(|(one, later)| later.0 > one.0);
    let mut rates =
        Vec::from_iter(pairs.map(|(one, later)| (later.1 as f64 - one.1 as f64) / (later.0 - one.0) as f64));
    rates.sort_by(f64::total_cmp);
    let rate = *rates.get(rates.len() / 2).filter(|rate| rate.abs() <= MOST_DRIFT)?;
    let along = |from: Nanos, to: Nanos| (rate * (to - from) as f64) as Nanos;

    let pieces = (ends.len() / SAMPLES_FOR_A_CHANGE).min(((last - first) / LEAST_TIME_FOR_A_CHANGE) as usize).max(1);
    let point = |own: &[(Nanos, Nanos)]| {
        let middle = own[own.len() / 2].0;
        (middle, tenths(own.iter().map(|&(time, difference)| difference + along(time, middle)))[5])
    };
    let mut points =
        Vec::from_iter((0..pieces).map(|at| point(&ends[ends.len() * at / pieces..ends.len() * (at + 1) / pieces])));
    points
        .dedup_by(|next, one| next.0 - one.0 < LEAST_TIME_FOR_A_CHANGE / 2 || rate_of(*one, *next).abs() > MOST_DRIFT);
    let outer = [(points[0], points.get(1), -REACH), (points[points.len() - 1], points.iter().nth_back(1), REACH)];
    let outer = outer.map(|(end, inner, reach)| {
        let rate = inner.map_or(rate, |&inner| rate_of(inner, end));
        (end.0 + reach, end.1 + (rate * reach as f64) as Nanos)
    });
    points.extend(outer);
    let offset = Offset::through(points);

    let (errors, offsets) =
        (tenths(ends.iter().map(|own| own.1 - offset.at(own.0))), tenths(ends.iter().map(|own| offset.at(own.0))));
    (offsets[10] - offsets[0] > (errors[9] - errors[1]).saturating_mul(2).max(LEAST_DRIFT)).then_some(offset)
}

fn rate_of(one: (Nanos, Nanos), other: (Nanos, Nanos)) -> f64 {
    (other.1 as f64 - one.1 as f64) / (other.0 - one.0) as f64
}
