//! How long a device's kernels ran throttled, and at what clock.

use gpu_prof_core::{Nanos, Span, ThrottleReason};
use gpu_prof_trace::{Loop, Phase, Step};

use super::inventory::Gpu;
use super::stages::{Use, Uses};
use crate::gpu_state::Series;

/// With less work at its own pace, a GPU may not have shown what it can do.
const LEAST_UNTHROTTLED: Nanos = 500_000_000;
/// A step within this of the unthrottled clock ran at full speed.
const FULL_SPEED: f64 = 0.98;
const LEAST_STEPS_AT_FULL_SPEED: usize = 3;

struct Piece {
    span: Span,
    megahertz: f64,
    is_throttled: bool,
    /// By kernels.
    busy: Nanos,
}

/// It has no pieces, and takes no time, for a GPU that was never throttled.
pub struct ThrottlingSweep {
    pieces: Vec<Piece>,
    next: usize,
    busy_until: Nanos,
}

pub struct Throttling {
    /// That for which it lasted longest.
    pub reason: ThrottleReason,
    /// Of the time in which kernels ran.
    pub share: f64,
    pub megahertz: f64,
    pub unthrottled_megahertz: f64,
    /// It was never seen at that clock.
    pub is_rated: bool,
    /// Had every kernel's time gone with the clock.
    pub most_lost: Nanos,
    /// The time between two samples in which most of that was lost.
    pub worst: Span,
    /// The share of the clock that was taken away, over time.
    slowdown: Series,
}

impl ThrottlingSweep {
    pub fn new(gpu: &Gpu) -> ThrottlingSweep {
        let (mut throttled, mut clock) = (Series::default(), Vec::new());
        gpu.state.throttled.values().for_each(|own| throttled.fill_from(own));
        throttled.pieces().iter().for_each(|own| clock.extend(gpu.state.megahertz.within(own.0)));
        let mut clock = Series::new(clock);
        if !clock.pieces().is_empty() {
            clock.fill_from(&gpu.state.megahertz);
        }
        let piece =
            |&(span, megahertz)| Piece { span, megahertz, is_throttled: throttled.integral(span).0 > 0, busy: 0 };
        ThrottlingSweep { pieces: clock.pieces().iter().map(piece).collect(), next: 0, busy_until: Nanos::MIN }
    }

    /// Kernels come in the order of their starts.
    #[inline]
    pub fn add(&mut self, kernel: Span) {
        while let Some(piece) = self.pieces.get_mut(self.next).filter(|own| own.span.start < kernel.end) {
            let start = kernel.start.max(self.busy_until).max(piece.span.start);
            piece.busy += (kernel.end.min(piece.span.end) - start).max(0);
            if kernel.end < piece.span.end {
                break;
            }
            self.next += 1;
        }
        self.busy_until = self.busy_until.max(kernel.end);
    }

    /// `None` unless a kernel ran throttled.
    pub fn finish(self, gpu: &Gpu) -> Option<Throttling> {
        let those = |is_throttled| self.pieces.iter().filter(move |own| own.is_throttled == is_throttled);
        let [free, throttled] = [false, true].map(|own| those(own).map(|own| own.busy).sum::<Nanos>());
        let while_throttled =
            |of: &dyn Fn(&Piece) -> f64| those(true).map(|own| of(own) * own.busy as f64).sum::<f64>();
        let seen = those(false).map(|own| own.megahertz).fold(0.0, f64::max);
        let full = if free < LEAST_UNTHROTTLED { seen.max(f64::from(gpu.device.clock_khz) / 1000.0) } else { seen };
        let slowdown = |own: &Piece| if own.is_throttled { (1.0 - own.megahertz / full).max(0.0) } else { 0.0 };
        let lasted =
            |series: &Series| while_throttled(&|own| series.integral(own.span).0 as f64 / own.span.duration() as f64);
        let (&reason, _) = gpu.state.throttled.iter().max_by_key(|(_, own)| lasted(own) as Nanos)?;
        (throttled > 0).then(|| Throttling {
            reason,
            share: throttled as f64 / (free + throttled) as f64,
            megahertz: while_throttled(&|own| own.megahertz) / throttled as f64,
            unthrottled_megahertz: full,
            is_rated: full > seen,
            most_lost: while_throttled(&slowdown) as Nanos,
            worst: those(true)
                .max_by_key(|own| (slowdown(own) * own.busy as f64) as Nanos)
                .map(|own| own.span)
                .unwrap_or_default(),
            slowdown: Series::new(self.pieces.iter().map(|own| (own.span, slowdown(own))).collect()),
        })
    }
}

impl Throttling {
    /// The share of [`Self::most_lost`] that the steps have really lost, if some at full speed are there to tell.
    pub fn share_lost(&self, gpu: &Gpu, found: &Loop) -> Option<f64> {
        let timed = || found.steps.iter().filter(|step| step.phase.is_timed());
        let is_fast =
            |step: &&Step| gpu.state.megahertz.mean(step.span) >= Some(FULL_SPEED * self.unthrottled_megahertz);
        let mut times = vec![Vec::new(); found.kinds.len()];
        timed().filter(is_fast).for_each(|step| times[step.kind].push(step.gpu_time / step.count as Nanos));
        times.iter_mut().for_each(|own| own.sort_unstable());
        let (mut lost, mut most) = (0.0, 0.0);
        for step in timed().filter(|step| times[step.kind].len() >= LEAST_STEPS_AT_FULL_SPEED) {
            let Some(slowdown) = self.slowdown.mean(step.span).filter(|&own| own > 0.0) else { continue };
            let usual = times[step.kind][times[step.kind].len() / 2];
            lost += step.gpu_time as f64 - usual as f64 * step.count as f64;
            most += step.gpu_time as f64 * slowdown;
        }
        (most > 0.0).then(|| (lost / most).clamp(0.0, 1.0))
    }

    /// Of the kernel time that each slow step has more, it takes what its lower clock explains.
    pub fn claim(&self, found: &Loop, slow_steps: &mut [(usize, Uses)]) {
        let mut typical = vec![(0, 0.0); found.kinds.len()];
        for step in found.steps.iter().filter(|step| step.phase == Phase::Typical) {
            let ((time, sum), all) = (self.slowdown.integral(step.span), &mut typical[step.kind]);
            *all = (all.0 + time, all.1 + sum);
        }
        for (index, excess) in slow_steps {
            let step = &found.steps[*index];
            let usual = typical[step.kind].1 / typical[step.kind].0.max(1) as f64;
            let more = self.slowdown.mean(step.span).map_or(0.0, |own| (own - usual) / (1.0 - usual));
            let explained = ((step.gpu_time as f64 * more) as Nanos).min(excess[Use::Compute.index()]).max(0);
            excess[Use::Compute.index()] -= explained;
            excess[Use::Throttling.index()] = explained;
        }
    }
}
