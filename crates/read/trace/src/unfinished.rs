//! The warnings about GPU work that has no times, and about which of it a fault lies in.

use gpu_prof_core::{AfterFault, Ending, Names, Problem, ProblemKind, Process, Unfinished, WorkKind};
use gpu_prof_strings::text::counted;

/// How many names a warning lists.
const MOST_NAMES: usize = 4;
const SEE_INFO: &str = "`gpu-prof info` lists them";

/// Each with the number of operations that it stands for.
pub fn warnings(process: &Process, names: &Names) -> Vec<(u64, Problem)> {
    let in_flight = &process.losses.in_flight;
    if process.ending == Ending::Running || in_flight.count() == 0 {
        return Vec::new();
    }
    if process.has_faulted() {
        return after_fault(process, names);
    }
    let when = if process.losses.flushed_at_end { "" } else { ", as of the last flush" };
    let oldest = in_flight.oldest.iter().map(|work| format!("{}{when}{}", never_finished(work, names), work.place()));
    let mut warnings = Vec::from_iter(oldest.map(|cause| (1, warning(cause, ""))));
    if in_flight.behind > 0 {
        let operations = counted(in_flight.behind, "GPU operation");
        let mut cause = match in_flight.oldest[..] {
            [] => format!("There are no times for {operations}, launched just before the process ended"),
            _ => format!("There are no times for {operations} launched after it"),
        };
        let last = in_flight.later.last().filter(|work| in_flight.unnamed() == 0 || work.queue.is_none());
        cause.extend(last.map(|work| format!(". The last was {}{}", work.title(names), work.line(names))));
        warnings.push((in_flight.behind, warning(cause, if in_flight.later.len() > 1 { SEE_INFO } else { "" })));
    }
    warnings
}

fn after_fault(process: &Process, names: &Names) -> Vec<(u64, Problem)> {
    let in_flight = &process.losses.in_flight;
    let suspects = Vec::from_iter(in_flight.listed(names).into_iter().filter(|own| own.1).map(|own| own.0));
    let count = (suspects.len() as u64).saturating_add(in_flight.unnamed());
    let outside = process.window_rule.as_ref().map_or("", |_| ", unless it is in work outside the recorded windows");
    let has_lost_times = matches!(in_flight.after_fault, AfterFault::TimesLost | AfterFault::Unknown);
    let remedy = match has_lost_times {
        true => "To find out which, record it again with --trace faults",
        false => "To find out which, record it again with CUDA_LAUNCH_BLOCKING=1",
    };
    let is_alike = |first: &Unfinished| suspects.iter().all(|work| (work.kind, work.name) == (first.kind, first.name));
    let culprit = match &suspects[..] {
        // To name only some would point at those.
        _ if in_flight.unnamed() > 0 => {
            Some(warning(format!("The fault is in one of {count} GPU operations that have no times{outside}"), remedy))
        }
        [] => None,
        [work] => Some(warning(
            format!("{}{}, so the fault is in it{outside}", never_finished(work, names), work.place()),
            "",
        )),
        [first, ..] if first.kind == WorkKind::Kernel && is_alike(first) => {
            let launches = format!("in one of its {count} launches that have no times");
            Some(warning(format!("The fault is in {}, {launches}{outside}", first.title(names)), ""))
        }
        _ => Some(warning(
            format!("The fault is in one of {count} GPU operations{outside}: {}", tally(&suspects, names)),
            remedy,
        )),
    };
    let others = in_flight.count().saturating_sub(count);
    let why = if has_lost_times { "ran just before the fault or never started" } else { "never started" };
    let rest = format!("There are no times for {}, which {why}", counted(others, "other GPU operation"));
    let rest = (others > 0).then(|| (others, warning(rest, SEE_INFO)));
    culprit.map(|problem| (count, problem)).into_iter().chain(rest).collect()
}

/// As in "kernel a (3 launches), a copy and 9 more".
fn tally(work: &[Unfinished], names: &Names) -> String {
    let mut shown: Vec<(&Unfinished, u64)> = Vec::new();
    for own in work {
        match shown.iter().position(|(other, _)| (other.kind, other.name) == (own.kind, own.name)) {
            Some(at) => shown[at].1 += 1,
            None if shown.len() < MOST_NAMES => shown.push((own, 1)),
            None => {}
        }
    }
    let rest = work.len() as u64 - shown.iter().map(|own| own.1).sum::<u64>();
    let times = |count| if count > 1 { format!(" ({count} times)") } else { String::new() };
    let shown = shown.iter().map(|&(own, count)| own.title(names) + &times(count));
    Vec::from_iter(shown.chain((rest > 0).then(|| format!("and {rest} more, which `gpu-prof info` lists")))).join(", ")
}

fn warning(cause: String, remedy: &str) -> Problem {
    Problem::new(ProblemKind::UnfinishedWork, cause, remedy)
}

fn never_finished(work: &Unfinished, names: &Names) -> String {
    let mut title = work.title(names);
    title[..1].make_ascii_uppercase();
    format!("{title} was launched{} but never finished", work.line(names))
}
