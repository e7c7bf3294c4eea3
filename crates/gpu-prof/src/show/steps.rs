//! Steps and classes of work, in words.

use gpu_prof_analysis::{ClassTime, Explanation, FlopUtilization, StepTime};
use gpu_prof_strings::text::{counted, fit, grouped};
use gpu_prof_strings::units;

/// One for each kind of step. `in_full` also tells how they were found.
pub fn sentences(
    Explanation { steps: all, flop_utilization, whole_run, .. }: &Explanation,
    in_full: bool,
) -> Vec<String> {
    let time = |nanos: i64| units::duration(nanos as f64);
    let sentence = |own: &StepTime| {
        let noun = match &*own.kind {
            "step" => counted(own.count, "step"),
            kind if kind.len() == 1 || kind.ends_with("step") => {
                format!("{} of the kind {}", counted(own.count, "step"), fit(kind, 30))
            }
            kind => counted(own.count, &format!("{} step", fit(kind, 30))),
        };
        let mut words = if own.processes > 1 { format!("{noun} in each of {} processes", own.processes) } else { noun };
        match own.median_ns.zip(own.p95_ns) {
            Some((median, tail)) if median == tail => words += &format!(": {}", time(median)),
            Some((median, tail)) => words += &format!(": median {}, 95th percentile {}", time(median), time(tail)),
            None => words += ", none of which is timed",
        }
        words.extend(own.gpu_busy.map(|share| format!(", GPU busy {:.0}%", 100.0 * share)));
        let others = [(own.startup, "start-up"), (own.slow, "slow")].into_iter().filter(|own| own.0 > 0);
        let others = Vec::from_iter(others.map(|(count, what)| format!("{} {what}", grouped(count))));
        if others.is_empty() { words + "." } else { format!("{words} ({}).", others.join(", ")) }
    };
    let found_by = all.first().filter(|_| in_full).map(|own| match &own.range {
        Some(range) => {
            format!("Steps are the ranges like \"{}\". `gpu-prof stats -r steps` lists them.", fit(range, 34))
        }
        None => "Steps were found from what repeats. `gpu-prof stats -r steps` lists them.".to_owned(),
    });
    let whole_run = whole_run.as_ref().map(|own| {
        let (steps, mean) = (counted(own.steps, "step"), time(own.ns / own.steps.max(1) as i64));
        let words =
            format!("The whole run has {steps} in {}: mean {mean}, longest {}.", time(own.ns), time(own.longest_ns));
        if in_full { words + " `gpu-prof stats -r history` shows their course." } else { words }
    });
    all.iter()
        .map(sentence)
        .chain(whole_run)
        .chain(flop_utilization.as_ref().map(utilization))
        .chain(found_by)
        .collect()
}

fn utilization(own: &FlopUtilization) -> String {
    let least = if own.is_complete { "" } else { "at least " };
    let rates = format!("{} a step, at {}/s", units::flop(own.flop_per_step), units::flop(own.flop_per_second));
    match own.share {
        Some(share) => format!("Model FLOP utilization: {least}{:.1}% ({rates}).", 100.0 * share),
        None => format!("The model does {least}{rates}."),
    }
}

/// As in "62% matrix products, 38% elementwise", unless no class is known.
pub fn classes(all: &[ClassTime]) -> Option<String> {
    let whole = all.iter().map(|own| own.ns as f64).sum::<f64>();
    let shares =
        all.iter().map(|own| (100.0 * own.ns as f64 / whole, own.class)).filter(|&(percent, _)| percent >= 0.5);
    let shares = Vec::from_iter(shares);
    let words = shares.iter().map(|(percent, class)| format!("{percent:.0}% {class}"));
    shares.iter().any(|&(_, class)| class != "other").then(|| Vec::from_iter(words).join(", "))
}
