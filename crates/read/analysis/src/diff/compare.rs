//! One kernel, kind of copy or range, in both runs.

use super::change::{Change, ChangeKind, Verdict};
use super::noise::{self, Drift, Sample, share, verdict};
use super::profile::{Key, Timings};
use crate::naming;

pub struct Compared {
    pub time: Change,
    /// What it would have taken in the base run, had that been as long as the new one.
    pub base_total: f64,
    pub counters: Vec<Change>,
}

/// The least and the most that the new side may launch of something, for each launch of the base, with no change.
pub type Expected = [f64; 2];

pub fn of(key: &Key, base: Option<&Timings>, new: Option<&Timings>, [least, most]: Expected, drift: Drift) -> Compared {
    let named = new.or(base).map_or(String::new(), |own| own.name.clone());
    let (kind, name) = match *key {
        Key::Kernel(_) => (ChangeKind::Kernel, named),
        Key::Range(_) => (ChangeKind::Range, named),
        Key::Operator(_) => (ChangeKind::Operator, named),
        Key::Transfer(kind) => (ChangeKind::Copy, naming::transfer(kind)),
    };
    let [base_count, new_count] = [base, new].map(|own| own.map_or(0, |own| own.count));
    let [before, after] = [base, new].map(|own| Some(Sample::of_durations(&own?.pooled())?.typical));
    let mut time = Change {
        kind,
        name,
        counter: None,
        verdict: Verdict::Unsure,
        impact_ns: None,
        change: None,
        noise: None,
        base: before,
        new: after,
        unit: "ns".to_owned(),
        base_count,
        new_count,
    };
    let expected = (new_count as f64).clamp(least * base_count as f64, most * base_count as f64);
    match (base, new) {
        (Some(base), Some(new)) => {
            typical_times(base, new, drift).into_iter().for_each(|own| judge(&mut time, own, expected))
        }
        (None, _) => (time.verdict, time.impact_ns) = (Verdict::Appeared, after.map(|each| each * new_count as f64)),
        (_, None) => (time.verdict, time.impact_ns) = (Verdict::Gone, before.map(|each| -each * expected)),
    }
    let counters = base.zip(new).map_or(Vec::new(), |(base, new)| counters(&time, base, new));
    Compared { base_total: time.base.unwrap_or(0.0) * expected, time, counters }
}

/// The base's, the new one's, and the noise. Where both runs have the same shapes, each is compared with itself.
fn typical_times(base: &Timings, new: &Timings, drift: Drift) -> Option<[f64; 3]> {
    let has_same_shapes = base.by_shape.iter().map(|own| own.0).eq(new.by_shape.iter().map(|own| own.0));
    let pooled = (!has_same_shapes).then(|| (base.pooled(), new.pooled()));
    let pairs = match &pooled {
        Some((base, new)) => vec![(base, new)],
        None => base.by_shape.iter().zip(&new.by_shape).map(|(base, new)| (&base.1, &new.1)).collect(),
    };
    let (mut sums, mut launches) = ([0.0; 3], 0.0);
    for (before, after) in pairs {
        let (before, after) = (Sample::of_durations(before)?, Sample::of_durations(after)?);
        let noise = noise::of_times(before, after, base.clock.max(new.clock), drift);
        // A shape that is too rare to judge, such as the copy of start-up, does not hide the rest.
        if noise.is_finite() {
            sums.iter_mut()
                .zip([before.typical, after.typical, noise])
                .for_each(|(sum, own)| *sum += own * after.count as f64);
            launches += after.count as f64;
        }
    }
    (launches > 0.0).then(|| sums.map(|sum| sum / launches))
}

fn judge(row: &mut Change, [before, after, noise]: [f64; 3], expected: f64) {
    let count = row.new_count as f64;
    // A count that varies at all, with the data or with timing, does so by about its root.
    let chance = if count == expected { 0.0 } else { expected.sqrt() * before };
    let (impact, noise, whole) = (count * after - expected * before, count * noise + chance, expected * before);
    row.verdict = verdict(impact, noise, [Verdict::Slower, Verdict::Faster]);
    (row.base, row.new, row.impact_ns) = (Some(before), Some(after), Some(impact));
    (row.change, row.noise) = (share(impact, whole), share(noise, whole));
}

fn counters(kernel: &Change, base: &Timings, new: &Timings) -> Vec<Change> {
    let compared = new.counters.iter().filter_map(|(counter, (unit, after))| {
        let (before, after) = (Sample::of_values(&base.counters.get(counter)?.1)?, Sample::of_values(after)?);
        let (difference, noise) = (after.typical - before.typical, noise::of_values(before, after));
        Some(Change {
            kind: ChangeKind::Counter,
            name: kernel.name.clone(),
            counter: Some(counter.clone()),
            verdict: verdict(difference, noise, [Verdict::Higher, Verdict::Lower]),
            impact_ns: None,
            change: share(difference, before.typical),
            noise: share(noise, before.typical),
            base: Some(before.typical),
            new: Some(after.typical),
            unit: unit.clone(),
            base_count: before.count,
            new_count: after.count,
        })
    });
    compared.collect()
}
