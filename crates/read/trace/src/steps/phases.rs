//! Tells start-up, pauses and drift from the typical steps, for each kind by itself.

use gpu_prof_core::Nanos;

use crate::step::{Drift, Loop, Phase, Step};

/// A slow step takes so many times as long as a typical one, and so many deviations and nanoseconds longer.
const SLOW: (f64, f64, f64) = (1.5, 5.0, 50e3);
/// Steps drift once they end up this much slower. A busy host alone moves them by 15% within a run.
const DRIFT: f64 = 1.25;
const FEW_STEPS: usize = 15;
/// Graphs are captured and buckets rebuilt in the first few steps, even after one that was fast.
const WARM_UP_STEPS: usize = 3;

pub fn assign(Loop { steps, kinds, .. }: &mut Loop) {
    let mut chief = None::<(f64, f64)>;
    for (index, kind) in kinds.iter_mut().enumerate() {
        let is_own = |step: &&mut Step| step.kind == index && step.phase != Phase::Interrupted;
        let mut own = Vec::from_iter(steps.iter_mut().filter(is_own));
        let times = Vec::from_iter(own.iter().map(|step| step.duration() as f64));
        let Some(mut usual) = Usual::of(&times) else { continue };
        let each = |of: fn(&Step) -> f64| median(own.iter().map(|step| of(step) / step.count as f64));
        let (operations, gpu_time) = (each(|step| step.operations as f64), each(|step| step.gpu_time as f64));
        // A rare kind may be nothing but pauses, as when each new shape is compiled.
        let most =
            chief.map(|(time, chief_operations)| gpu_time + 3.0 * time * (operations / chief_operations).max(1.0));
        if let Some(most) = most.filter(|&most| times.len() < FEW_STEPS && usual.time > 3.0 * most) {
            usual = Usual { time: most / 3.0, deviation: 0.0 };
        }

        let early = WARM_UP_STEPS.min(times.len().div_ceil(4));
        let mut warm = times[..early].iter().rposition(|&time| usual.is_exceeded(time)).map_or(0, |last| last + 1);
        warm += times[warm..].iter().take_while(|&&time| usual.is_exceeded(time)).count();
        // A later kind loads its own kernels, and that is all.
        let warm = if index == 0 || own[0].number < early as u64 { warm } else { warm.min(1) };
        let warm = if warm == times.len() { usize::from(own[0].number == 0) } else { warm };
        let drift = drift(&times[warm..]);
        let drifts_from = drift.map_or(times.len(), |(from, ..)| warm + from);
        if let Some(before) = Usual::of(&times[warm..drifts_from]).filter(|own| !usual.is_exceeded(own.time)) {
            usual = before;
        }
        for (at, (step, &time)) in own.iter_mut().zip(&times).enumerate() {
            step.phase = match at {
                _ if at < warm => Phase::Startup,
                _ if at >= drifts_from => Phase::Drift,
                _ if usual.is_exceeded(time) => Phase::Pause,
                _ => Phase::Typical,
            };
            step.excess =
                if step.phase.is_slow() { ((time - usual.time).max(0.0) * step.count as f64) as Nanos } else { 0 };
        }
        kind.typical = usual.time as Nanos;
        kind.drift =
            drift.map(|(_, to, is_gradual)| Drift { from: own[drifts_from].number, to: to as Nanos, is_gradual });
        chief.get_or_insert((usual.time, operations));
    }
}

#[derive(Clone, Copy)]
struct Usual {
    time: f64,
    deviation: f64,
}

impl Usual {
    /// The deviation is that of the faster half, which no pause widens.
    fn of(times: &[f64]) -> Option<Usual> {
        let mut sorted = times.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let time = sorted[sorted.len().checked_sub(1)? / 2];
        Some(Usual { time, deviation: time - sorted[sorted.len() / 6] })
    }

    fn is_exceeded(self, time: f64) -> bool {
        time > SLOW.0 * self.time && time - self.time > (SLOW.1 * self.deviation).max(SLOW.2)
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut all = Vec::from_iter(values);
    let middle = (all.len() - 1) / 2;
    *all.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// The index from which the times stay higher, what they end at, and whether they get there by degrees.
fn drift(times: &[f64]) -> Option<(usize, f64, bool)> {
    let width = Some((times.len() / 10).max(5)).filter(|_| times.len() >= FEW_STEPS)?;
    let level = |from: usize| median(times[from.min(times.len() - width)..][..width].iter().copied());
    let (early, late) = (level(0), level(times.len()));
    let scatter = median(times.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    let noise = 6.0 * scatter / (width as f64).sqrt();
    if late < DRIFT * early + noise {
        return None;
    }
    let limit = early + (0.15 * early).max(noise / 2.0);
    let last_usual = (0..times.len()).step_by(width).rev().find(|&from| level(from) <= limit)?;
    let is_raised = |&from: &usize| times[from..].iter().take(3).all(|&time| time > limit);
    let from = (last_usual + width / 2..times.len()).find(is_raised)?;
    let next = median(times[from..].iter().take(width).copied());
    Some((from, late, next - early < 0.7 * (late - early)))
}

#[cfg(test)]
mod tests {
    use gpu_prof_core::Span;

    use super::*;
    use crate::step::{FoundBy, StepKind};

    /// The first letter of each step's phase.
    fn phases(millis: impl Iterator<Item = Nanos>) -> (String, Option<bool>) {
        let step = |(time, number)| Step {
            number,
            count: 1,
            operations: 1,
            span: Span::new(0, time * 1_000_000),
            ..Step::default()
        };
        let (steps, kinds) = (millis.zip(0..).map(step).collect(), vec![StepKind::default()]);
        let mut found = Loop { steps, kinds, found_by: FoundBy::Repetition, first_correlation: 0 };
        assign(&mut found);
        (
            found.steps.iter().map(|step| &step.phase.label()[..1]).collect(),
            found.kinds[0].drift.map(|own| own.is_gradual),
        )
    }

    #[test]
    fn start_up_pauses_and_drift_are_told_apart() {
        let paused = (0..20).map(|at| [900, 10, 50].get(at).copied().unwrap_or(if at == 12 { 80 } else { 10 }));
        assert_eq!(phases(paused), ("ssstttttttttpttttttt".to_owned(), None));
        let raised = (0..20).map(|at| if at < 8 { 10 } else { 14 });
        assert_eq!(phases(raised), ("ttttttttdddddddddddd".to_owned(), Some(false)));
        assert_eq!(phases((0..20).map(|at| 100 + 10 * at)), ("ttttdddddddddddddddd".to_owned(), Some(true)));
        assert_eq!([phases([7].into_iter()).0, phases([900, 7].into_iter()).0], ["t", "st"]);
    }

    #[test]
    fn steps_that_always_vary_are_all_typical() {
        assert_eq!(phases((0..40).map(|at| 10 + at * 7 % 20)), ("t".repeat(40), None));
    }
}
