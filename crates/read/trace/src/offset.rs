//! What is added to the times of one clock to give those of another. It changes with time where the two drift apart.
//!
//! Each moment is moved by itself, and none ever passes another. So a launch stays in its range, and a kernel after its launch.

use gpu_prof_core::{Nanos, Span};

/// Straight between its points, each a time and the offset then, and level before the first and after the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offset(Vec<(Nanos, Nanos)>);

impl Offset {
    pub fn constant(shift: Nanos) -> Offset {
        Offset(vec![(0, shift)])
    }

    /// There is at least one, and the offset changes more slowly than time passes.
    pub fn through(mut points: Vec<(Nanos, Nanos)>) -> Offset {
        points.sort_unstable();
        points.dedup_by_key(|point| point.0);
        Offset(points)
    }

    pub fn as_constant(&self) -> Option<Nanos> {
        self.0.iter().all(|point| point.1 == self.0[0].1).then_some(self.0[0].1)
    }

    #[inline]
    pub fn at(&self, time: Nanos) -> Nanos {
        let next = self.0.partition_point(|point| point.0 <= time);
        let (start, before) = self.0[next.saturating_sub(1)];
        let Some(&(end, after)) = self.0.get(next).filter(|_| next > 0) else { return before };
        let share = (time - start) as f64 / (end - start) as f64;
        before + (share * (after - before) as f64) as Nanos
    }

    #[inline]
    pub fn moved(&self, time: Nanos) -> Nanos {
        time.saturating_add(self.at(time))
    }

    #[inline]
    pub fn span(&self, span: Span) -> Span {
        Span::new(self.moved(span.start), self.moved(span.end))
    }

    pub fn inverse(&self) -> Offset {
        Offset(self.0.iter().map(|&(time, shift)| (time.saturating_add(shift), shift.saturating_neg())).collect())
    }

    /// This one first.
    pub fn then(&self, next: &Offset) -> Offset {
        let at = |time| (time, self.at(time).saturating_add(next.at(self.moved(time))));
        let back = self.inverse();
        let times = self.0.iter().map(|own| own.0).chain(next.0.iter().map(|own| back.moved(own.0)));
        let all = Offset::through(times.map(at).collect());
        all.as_constant().map_or(all, Offset::constant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_moment_passes_another_and_the_inverse_undoes_it() {
        let offset = Offset::through(vec![(1000, 0), (5000, -40), (9000, 300)]);
        assert_eq!([0, 3000, 7000, 20_000].map(|time| offset.at(time)), [0, -20, 130, 300]);
        assert!((0..10_000).all(|time| offset.moved(time) <= offset.moved(time + 1)));
        assert_eq!(offset.then(&offset.inverse()), Offset::constant(0));
    }
}
