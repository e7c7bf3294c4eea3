//! A value over time, with gaps.

use gpu_prof_core::{Nanos, Span};

/// Its pieces are sorted and apart.
#[derive(Clone, Default)]
pub struct Series(Vec<(Span, f64)>);

impl Series {
    /// Of those that overlap, the earlier counts.
    pub fn new(mut pieces: Vec<(Span, f64)>) -> Series {
        pieces.sort_by_key(|own| own.0.start);
        let mut end = Nanos::MIN;
        pieces.retain_mut(|(span, _)| {
            span.start = span.start.max(end);
            end = end.max(span.end);
            span.start < span.end
        });
        Series(pieces)
    }

    pub fn pieces(&self) -> &[(Span, f64)] {
        &self.0
    }

    /// The parts of its pieces that lie in `span`.
    pub fn within(&self, span: Span) -> impl Iterator<Item = (Span, f64)> {
        let later = &self.0[self.0.partition_point(|own| own.0.end <= span.start)..];
        let cut = move |&(own, value): &(Span, _)| (Span::new(own.start.max(span.start), own.end.min(span.end)), value);
        later.iter().map(cut).take_while(|own| own.0.start < own.0.end)
    }

    /// How much of `span` it covers, and the sum of its values times their nanoseconds.
    pub fn integral(&self, span: Span) -> (Nanos, f64) {
        let add = |(time, sum), (own, value): (Span, f64)| (time + own.duration(), sum + value * own.duration() as f64);
        self.within(span).fold((0, 0.0), add)
    }

    /// `None` unless it covers nearly all of `span`.
    pub fn mean(&self, span: Span) -> Option<f64> {
        let (time, sum) = self.integral(span);
        (time > 0 && time as f64 >= 0.9 * span.duration() as f64).then(|| sum / time as f64)
    }

    /// Takes from `other` only the times that it lacks.
    pub fn fill_from(&mut self, other: &Series) {
        let (mut from, mut more) = (Nanos::MIN, Vec::new());
        for span in self.0.iter().map(|own| own.0).chain([Span::new(Nanos::MAX, Nanos::MAX)]) {
            more.extend(other.within(Span::new(from, span.start)));
            from = span.end;
        }
        self.0.append(&mut more);
        self.0.sort_by_key(|own| own.0.start);
    }
}
