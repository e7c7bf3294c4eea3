//! The energy of the steps is what NVML counts, and the tracks of the GPU's state are plausible.

use anyhow::{Context, Result, ensure};
use gpu_prof_core::MetricValue;

use super::traced::{Traced, same, sum, trace};
use crate::rig::{Check, Rig, value_after};

/// Any other work on the GPU would have its share of the energy.
pub const TIMED_CHECKS: &[(&str, Check)] = &[("energy and the GPU's state", energy)];

/// Each with what its highest value lies between.
const TRACKS: [(&str, f64, f64); 7] = [
    ("gpu_power", 50.0, 1500.0),
    ("gpu_energy", 50.0, 5000.0),
    ("gpu_sm_clock", 500.0, 4000.0),
    ("gpu_memory_clock", 500.0, 20_000.0),
    ("gpu_temperature", 15.0, 105.0),
    ("gpu_memory_used", 1e8, 3e11),
    ("gpu_utilization", 90.0, 100.0),
];

fn values(traced: &Traced, track: &str) -> Vec<f64> {
    let own = traced.events.samples.iter().filter(|own| traced.run.names.get(own.counter) == track);
    own.filter_map(|own| own.value.map(MetricValue::get)).collect()
}

fn energy(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &[], &[&rig.program("energy")])?.ended(0, &[])?;
    let (heavy, light) = (value_after(&traced.stdout, "heavy")?, value_after(&traced.stdout, "light")?);
    let steps = traced.report(rig, "steps")?;
    same("steps", steps.len(), 120)?;
    let [first, second] = [&steps[..60], &steps[60..]].map(|half| sum(half, "Energy (J)"));
    let error = (first + second) / (heavy + light) - 1.0;
    let mut seen =
        format!("{first:.0} + {second:.0} J, against NVML's {heavy:.0} + {light:.0} J: {:+.1}%", 100.0 * error);

    let mut are_plausible = true;
    for (track, least, most) in TRACKS {
        let all = values(&traced, track);
        let highest = all.iter().copied().fold(f64::NAN, f64::max);
        seen += &format!("; {track} up to {highest} in {}", all.len());
        are_plausible &= (least..=most).contains(&highest);
    }
    let explanation = traced.explanation(rig)?;
    let findings = explanation["findings"].as_array().context("no findings")?;
    seen.extend(
        findings
            .iter()
            .filter(|own| own["kind"] == "throttling")
            .map(|own| format!("; {} {}", own["title"], own["evidence"])),
    );
    let is_complete = steps.iter().all(|step| step["Energy (J)"].is_number());
    ensure!(is_complete && error.abs() <= 0.05 && first > second && are_plausible, "{seen}");
    Ok(seen)
}
