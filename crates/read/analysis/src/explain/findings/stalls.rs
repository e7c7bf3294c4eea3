//! Findings on what holds the warps of a kernel up.

use gpu_prof_core::{Frame, NameForm, NameId, Names, Nanos, Run};
use gpu_prof_strings::text::{grouped, quoted};
use gpu_prof_strings::{symbol, units};

use super::kernels::is_tuned;
use super::stall_causes::{BANK_CONFLICTS, READ_EFFICIENCY, WRITE_EFFICIENCY};
use super::{Candidate, NAME_COLUMNS, percent};
use crate::explain::inventory::Framework;
use crate::explain::{Finding, FindingKind, Source, StallCause, StallFacts};
use crate::stalls::{KernelStalls, NO_LINES_REMEDY, Site, Stalls, largest, lines_of, meaning};

const MOST_FINDINGS: usize = 6;
const MOST_SOURCES: usize = 5;
const LEAST_SAMPLES: u64 = 200;
/// Of a kernel's samples.
const LEAST_SHARE: f64 = 0.25;
/// Of the kernels' time. Whoever has built a kernel with lines wants to hear of it, even if it is small.
const LEAST_TIME_WITH_LINES: f64 = 0.005;
const LEAST_TIME: f64 = 0.1;
/// Of the samples at global loads or stores. On an H200, scattered loads had two thirds or more, and 64 coalesced ones in a
/// row a third. One scattered load for each thread has none.
const LEAST_THROTTLED: f64 = 0.5;
/// In percent, of the bytes moved.
const MOST_EFFICIENCY_IF_SCATTERED: f64 = 50.0;
/// Arbitration alone counts some.
const LEAST_BANK_CONFLICTS_IN_A_MICROSECOND: f64 = 1000.0;

/// Puts them among the findings on time. They stand in for a finding that only says that their kernel is large.
pub fn add_stalls(findings: &mut Vec<Finding>, stalls: &Stalls, run: &Run) {
    let mut found = Vec::from_iter(stalls.kernels.iter().filter_map(|own| of_kernel(&run.names, own, stalls.gpu_ns)));
    found.sort_by_key(|own| -own.at_stake_ns);
    for mut own in found.into_iter().take(MOST_FINDINGS) {
        let is_large = |other: &mut Finding| other.kind == FindingKind::DominantKernel && other.subject == own.subject;
        own.weight = findings.extract_if(.., is_large).fold(own.weight, |weight, other| weight.max(other.weight));
        let first = findings.iter().take_while(|other| !other.kind.is_about_time() && other.is_fatal()).count();
        let ahead = findings.iter().rposition(|other| other.kind.is_about_time() && other.weight >= own.weight);
        findings.insert(ahead.map_or(first, |at| at + 1), own);
    }
}

/// As in `--kernels 'gemm'`.
pub fn kernels_flag(kernel: &str) -> String {
    format!("--kernels {}", quoted(&[regex::escape(&symbol::base_name(kernel))]))
}

fn of_kernel(names: &Names, kernel: &KernelStalls, all_ns: Nanos) -> Option<Finding> {
    let (name, has_lines) = (names.get(kernel.name), kernel.has_lines());
    let least = if has_lines { LEAST_TIME_WITH_LINES } else { LEAST_TIME };
    // In a tuned kernel some warps wait by design, while others feed the tensor cores. NCCL's wait for their peers.
    let waits_by_design = symbol::is_communication(name) || !has_lines && is_tuned(name);
    if kernel.samples < LEAST_SAMPLES || (kernel.gpu_ns as f64) < least * all_ns as f64 || waits_by_design {
        return None;
    }
    let cause_of = |site: &Site| StallCause::of(names.get(site.reason), site.cause);
    let causes = largest(kernel.sites.iter().filter_map(|(site, samples)| Some((cause_of(site)?, *samples))));
    let (seen, samples) = causes.first().copied().filter(|own| kernel.share(own.1) >= LEAST_SHARE)?;
    let sites = Vec::from_iter(kernel.sites.iter().copied().filter(|(site, _)| cause_of(site) == Some(seen)));
    let reasons = largest(sites.iter().map(|&(site, samples)| (names.get(site.reason), samples)));
    let counter = |name: &str| kernel.counters.get(&names.find(name)?).copied();
    let cause = refined(seen, &reasons, kernel, counter);

    let [title, explanation, remedy] = cause.words();
    let (reason, share) = (reasons[0].0, kernel.share(samples));
    let mut evidence = format!(
        "That holds its warps up in {} of {} samples. The commonest reason is {reason}: {}. {explanation}",
        percent(share),
        grouped(kernel.samples),
        meaning(reason).unwrap_or("one that gpu-prof does not know"),
    );
    let counted = cause
        .counters()
        .iter()
        .filter_map(|&(name, before, after)| Some(format!("{before}{}{after}", units::number(counter(name)?.round()))));
    let counted = Vec::from_iter(counted);
    if !counted.is_empty() {
        evidence += &format!(" By its counters, {}.", counted.join(", and ").replace(", and a launch has", ", and"));
    }

    let flag = kernels_flag(name);
    let is_open = matches!(cause, StallCause::GlobalReads | StallCause::GlobalWrites | StallCause::BankConflicts);
    let mut remedy = match Framework::of_kernel(name) {
        Some(_) if has_lines => {
            "A compiler wrote this kernel. Give it contiguous inputs, or a smaller type.".to_owned()
        }
        Some(_) => {
            "This kernel is a library's. Give it contiguous inputs or a smaller type, or have a compiler fuse it."
                .to_owned()
        }
        None if has_lines => remedy.to_owned(),
        None => format!("{remedy} {NO_LINES_REMEDY}"),
    };
    if is_open && counted.is_empty() {
        remedy += &format!(" To be sure, record `--counters memory {flag}` too, and explain both recordings together.");
    }
    remedy.extend(has_lines.then(|| format!(" `gpu-prof annotate {flag}` shows each line.")));

    let time = (kernel.gpu_ns as f64 * share) as Nanos;
    let title = format!("{title}: {}", symbol::shorten(name, NAME_COLUMNS));
    let subject = Some(names.kernel(kernel.name, NameForm::Demangled).into_owned());
    // Nothing says that all of that can be saved.
    let candidate =
        Candidate { subject, weight: time / 2, ..Candidate::new(FindingKind::Stall, time, title, evidence, remedy) };
    let stall = StallFacts { cause, reason: reason.to_owned(), share, samples: kernel.samples };
    Some(Finding {
        sources: sources(names, &sites, samples),
        stall: Some(stall),
        ..candidate.finding(names, "", all_ns)
    })
}

/// Counters decide where there are some.
fn refined(
    seen: StallCause,
    reasons: &[(&str, u64)],
    kernel: &KernelStalls,
    counter: impl Fn(&str) -> Option<f64>,
) -> StallCause {
    let sum =
        |counts: fn(&str) -> bool| reasons.iter().filter(|own| counts(own.0)).map(|own| own.1 as f64).sum::<f64>();
    let is_throttled = sum(|reason| reason.ends_with("_throttle")) >= LEAST_THROTTLED * sum(|_| true);
    let is_scattered = |efficiency| counter(efficiency).map_or(is_throttled, |own| own <= MOST_EFFICIENCY_IF_SCATTERED);
    let microseconds = kernel.gpu_ns as f64 / kernel.launches.max(1) as f64 / 1e3;
    let conflicts = BANK_CONFLICTS.map(&counter).into_iter().sum::<Option<f64>>();
    match seen {
        StallCause::GlobalReads if is_scattered(READ_EFFICIENCY) => StallCause::ScatteredReads,
        StallCause::GlobalWrites if is_scattered(WRITE_EFFICIENCY) => StallCause::ScatteredWrites,
        StallCause::BankConflicts
            if conflicts.is_some_and(|own| own < LEAST_BANK_CONFLICTS_IN_A_MICROSECOND * microseconds) =>
        {
            StallCause::SharedMemory
        }
        _ => seen,
    }
}

/// The lines of the instructions that were waited for.
fn sources(names: &Names, sites: &[(Site, u64)], all: u64) -> Vec<Source> {
    let line_of = |site: &Site| {
        let stack = if site.cause_stack == NameId(0) { site.stack } else { site.cause_stack };
        let mut lines = lines_of(names, stack);
        Some((lines.next()?, lines.last()))
    };
    let lines = largest(sites.iter().filter_map(|(site, samples)| Some((line_of(site)?, *samples))));
    let source = |((frame, caller), samples): ((Frame<'_>, Option<Frame<'_>>), u64)| {
        let function = match caller {
            Some(caller) if frame.function.is_empty() => format!("code inlined at {}", caller.short_place()),
            Some(caller) => format!("{}, inlined at {}", frame.function, caller.short_place()),
            None => frame.function.to_owned(),
        };
        let share = samples as f64 / all as f64;
        Source { file: frame.file.to_owned(), line: frame.line, function, share, via: None, text: None }
    };
    lines.into_iter().take(MOST_SOURCES).map(source).filter(|own| own.share >= 0.01).collect()
}
