//! What a GPU's sensors read over time. `docs/explain.md` has the rules.

mod series;

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{Fields, GpuMetric, Kinds, ProcessId, Span, ThrottleReason};
use gpu_prof_trace::Trace;
use rustc_hash::FxHashMap;
pub use series::Series;

#[derive(Default)]
pub struct GpuState {
    /// Scaled so that it adds up to the energy counter, where there is one.
    pub watts: Series,
    pub megahertz: Series,
    /// Each covers only the times that it held.
    pub throttled: BTreeMap<ThrottleReason, Series>,
}

impl GpuState {
    /// By device, as that process has seen them, and whatever the filters.
    pub fn of(trace: &Trace, process: ProcessId) -> io::Result<BTreeMap<u32, GpuState>> {
        let (mut metrics, mut devices) = (FxHashMap::default(), BTreeMap::<u32, Samples>::new());
        trace.as_stored(process, Fields::all(Kinds::SAMPLES), |batch| {
            for own in batch.samples.iter().filter(|own| own.span.is_possible()) {
                let metric =
                    metrics.entry(own.counter).or_insert_with(|| GpuMetric::named(trace.run().names.get(own.counter)));
                let value = own.value.map_or(-1.0, |value| value.get());
                let is_wanted = |metric: &GpuMetric| match metric {
                    GpuMetric::Power | GpuMetric::Energy => value >= 0.0,
                    GpuMetric::SmClock | GpuMetric::Throttled(_) => value > 0.0,
                    _ => false,
                };
                if let Some(metric) = metric.filter(is_wanted) {
                    devices.entry(own.device).or_default().entry(metric).or_default().push((own.span, value));
                }
            }
        })?;
        Ok(devices.into_iter().map(|(device, own)| (device, GpuState::from_samples(own))).collect())
    }

    fn from_samples(mut samples: Samples) -> GpuState {
        let mut take = |metric| samples.remove(&metric).map(Series::new);
        let [power, energy, megahertz] =
            [GpuMetric::Power, GpuMetric::Energy, GpuMetric::SmClock].map(|own| take(own).unwrap_or_default());
        let throttled = ThrottleReason::ALL.into_iter().filter_map(|own| Some((own, take(GpuMetric::Throttled(own))?)));
        let throttled = throttled.collect();
        GpuState { watts: scaled(&power, &energy), megahertz, throttled }
    }

    /// Processes that share a GPU each sample it, and every moment counts once.
    pub fn fill_from(&mut self, other: &GpuState) {
        self.watts.fill_from(&other.watts);
        self.megahertz.fill_from(&other.megahertz);
        other.throttled.iter().for_each(|(&reason, own)| self.throttled.entry(reason).or_default().fill_from(own));
    }

    pub fn joules(&self, span: Span) -> Option<f64> {
        Some(self.watts.mean(span)? * span.duration() as f64 / 1e9)
    }
}

type Samples = BTreeMap<GpuMetric, Vec<(Span, f64)>>;

/// The counter tells how much was used in each second, and the power only when in that second.
fn scaled(power: &Series, energy: &Series) -> Series {
    let mut pieces = Vec::new();
    for &(span, joules) in energy.pieces() {
        match power.integral(span) {
            (time, sum) if time == span.duration() && sum > 0.0 => {
                pieces.extend(power.within(span).map(|(own, watts)| (own, watts * (joules * 1e9 / sum))));
            }
            _ => pieces.push((span, joules * 1e9 / span.duration() as f64)),
        }
    }
    let mut watts = Series::new(pieces);
    watts.fill_from(power);
    watts
}
