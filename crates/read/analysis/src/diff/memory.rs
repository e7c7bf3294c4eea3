//! The peak of the memory in use, on the device that has the highest.

use std::io;

use gpu_prof_trace::{Steps, Trace};

use super::change::{Change, ChangeKind, Verdict};
use super::noise::{share, verdict};
use crate::memory::DeviceMemory;

/// Which of two streams frees first moves a peak by a little.
const LEAST_NOISE: f64 = 0.001;

/// `None` unless every run has allocations.
pub fn compare(sides: [&[Trace]; 2]) -> io::Result<Option<Change>> {
    let mut peaks = [Vec::new(), Vec::new()];
    for (peaks, runs) in peaks.iter_mut().zip(sides) {
        for trace in runs {
            let all = DeviceMemory::of(trace, &Steps::default(), None)?;
            let Some(highest) = all.iter().find(|own| own.device.is_some()) else { return Ok(None) };
            peaks.push(highest.peak() as f64);
        }
        peaks.sort_by(f64::total_cmp);
    }
    let [before, after] = peaks.each_ref().map(|own| own[(own.len() - 1) / 2].midpoint(own[own.len() / 2]));
    let noise = peaks.iter().map(|own| (own[own.len() - 1] - own[0]) / 2.0).sum::<f64>().max(LEAST_NOISE * before);
    let [base_count, new_count] = peaks.map(|own| own.len() as u64);
    Ok(Some(Change {
        kind: ChangeKind::Memory,
        name: "peak memory in use".to_owned(),
        counter: None,
        verdict: verdict(after - before, noise, [Verdict::Higher, Verdict::Lower]),
        impact_ns: None,
        change: share(after - before, before),
        noise: share(noise, before),
        base: Some(before),
        new: Some(after),
        unit: "B".to_owned(),
        base_count,
        new_count,
    }))
}
