//! Turns the readings of one device into samples. Sensors tell of the recent past, so a reading stands for the time since the last.

use gpu_prof_core::{GpuMetric, Nanos, Span};

#[derive(Default)]
pub struct Log {
    waiting: Vec<(GpuMetric, Span, f64)>,
    last: Option<(Nanos, Vec<(GpuMetric, f64)>)>,
    /// The last reading of the energy counter that differed from the one before.
    energy: Option<(Nanos, f64)>,
}

impl Log {
    pub fn add(&mut self, time: Nanos, values: Vec<(GpuMetric, f64)>) {
        let Some((start, before)) = self.last.replace((time, values.clone())) else { return };
        // A track keeps its value until the next.
        let has_ended = |own: &(GpuMetric, f64)| matches!(own.0, GpuMetric::Throttled(_)) && !values.contains(own);
        let ended = before.into_iter().filter(has_ended).map(|(metric, _)| (metric, 0.0));
        for (metric, value) in values.iter().copied().chain(ended) {
            match self.waiting.iter_mut().rfind(|own| own.0 == metric) {
                Some((_, span, known)) if span.end == start && *known == value => span.end = time,
                _ => self.waiting.push((metric, Span::new(start, time), value)),
            }
        }
    }

    /// The samples are the counter's differences, so their sum is its own. One that stands still gives none.
    pub fn add_energy(&mut self, total: Option<f64>, time: Nanos) {
        let Some(total) = total.filter(|&own| self.energy.is_none_or(|last| last.1 != own)) else { return };
        // It goes back when the driver is reloaded.
        if let Some((start, before)) = self.energy.replace((time, total)).filter(|last| last.1 < total) {
            let joules = ((total - before) * 1000.0).round() / 1000.0;
            self.waiting.push((GpuMetric::Energy, Span::new(start, time), joules));
        }
    }

    /// Those of a metric come together, which packs better.
    pub fn take(&mut self) -> impl Iterator<Item = (GpuMetric, Span, f64)> {
        self.waiting.sort_by_key(|own| own.0);
        self.waiting.drain(..)
    }
}
