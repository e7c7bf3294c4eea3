//! What a terminal and the page both say of an explanation.

use gpu_prof_strings::units;

use crate::explain::{DeviceTime, Explanation, Finding, FindingKind};

impl Finding {
    /// A sentence on its time, if it is about time.
    pub fn stake(&self) -> Option<String> {
        let (lead, whole) = match self.kind {
            kind if !kind.is_about_time() => return None,
            FindingKind::Startup => ("That is", "the whole"),
            FindingKind::Stall => ("That is", "the kernels' time"),
            kind if kind.has_a_saving() => ("Estimated saving:", "the time after start-up"),
            _ => ("That is", "the time after start-up"),
        };
        Some(format!("{lead} {}, {:.0}% of {whole}.", units::duration(self.at_stake_ns as f64), 100.0 * self.share))
    }

    /// What comes before its remedy, which may only be the next thing to look at.
    pub fn remedy_label(&self) -> &'static str {
        let is_remedy = (self.kind.has_a_saving() || self.memory.is_some() || self.stall.is_some())
            && !self.remedy.starts_with('`')
            && !self.remedy.contains("is unknown");
        if is_remedy { "Remedy:" } else { "Next:" }
    }
}

impl Explanation {
    /// What follows the findings, or stands in for them.
    pub fn remark(&self) -> Option<&'static str> {
        let Explanation { devices, findings, .. } = self;
        let is_busy = |own: &DeviceTime| {
            own.classes.iter().map(|class| class.ns as f64).sum::<f64>() > 0.8 * own.steady_ns as f64
        };
        if !findings.is_empty() || devices.is_empty() {
            let savings = findings.iter().filter(|own| own.kind.is_about_time()).count();
            (savings > 1).then_some("The savings can overlap, so they do not add up.")
        } else if devices.iter().all(|own| own.startup_ns > 0 && own.startup_ns == own.span_ns) {
            Some("No findings: all of this is start-up, which they leave out.")
        } else if devices.iter().all(is_busy) {
            Some(
                "No findings: the GPU is kept busy, and no one kernel takes half of the time. `gpu-prof stats -r kernels` lists them.",
            )
        } else {
            Some("No findings: no known fault costs 5% of the steady state.")
        }
    }
}
