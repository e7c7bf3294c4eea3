//! A trace's health, as warnings.

use gpu_prof_core::{Concern, Counts, Health, Run, SIMULATED_NOTICE};
use gpu_prof_strings::text::counted;
use gpu_prof_strings::units;

/// A job's hundred workers may all have the same to say.
const MOST_OF_A_KIND: usize = 3;

pub fn line(run: &Run, concern: &Concern) -> String {
    let process = concern.process.filter(|_| run.processes.len() > 1).map(|id| &run.processes[id.0]);
    let who = process.map(|process| match process.rank {
        Some(rank) => format!("process {} (rank {rank}): ", process.pid),
        None => format!("process {}: ", process.pid),
    });
    format!("warning: {}{}", who.unwrap_or_default(), concern.problem)
}

/// For reports on time, after that many launches were measured.
pub fn left_out(measured: u64) -> Option<String> {
    let launches = counted(measured, "measured launch");
    (measured > 0).then(|| format!("Times leave out {launches}, and the calls and ranges that measuring held up."))
}

/// For output that does not itself say that it is simulated.
pub fn notice(run: &Run) -> Option<String> {
    run.is_simulated().then(|| SIMULATED_NOTICE.to_owned())
}

pub fn with_notice(run: &Run, health: &Health) -> impl Iterator<Item = String> {
    notice(run).into_iter().chain(brief(run, health))
}

/// How far the times of a job's ranks can be compared.
pub fn clocks(run: &Run) -> Option<String> {
    let clocks =
        Some(Vec::from_iter(run.processes.iter().filter_map(|process| process.clock))).filter(|all| !all.is_empty())?;
    let linked = Vec::from_iter(
        clocks
            .iter()
            .filter(|own| own.collectives > 0)
            .filter_map(|own| Some((own.largest_shift(), own.uncertainty_ns?))),
    );
    let most =
        |times: &mut dyn Iterator<Item = i64>| units::duration(times.map(i64::unsigned_abs).max().unwrap_or(0) as f64);
    let mut sentences = vec!["Clocks:".to_owned()];
    if !linked.is_empty() {
        let (shift, uncertainty) =
            (most(&mut linked.iter().map(|own| own.0)), most(&mut linked.iter().map(|own| own.1)));
        let moved = if linked.iter().any(|own| own.0 != 0) {
            format!("moved by up to {shift}")
        } else {
            "not moved".to_owned()
        };
        sentences.push(format!("{moved}, and by their collectives within {uncertainty} of the first rank's."));
    }
    let unlinked = clocks.iter().filter(|own| own.uncertainty_ns.is_none()).count() as u64;
    sentences.extend((unlinked > 0).then(|| {
        format!("{} placed by wall clocks alone, whose error the trace does not tell.", counted(unlinked, "process"))
    }));
    Some(sentences.join(" "))
}

/// The first few of each kind, and a word on the clocks.
pub fn brief(run: &Run, health: &Health) -> Vec<String> {
    let mut lines = Vec::new();
    for alike in health.concerns.chunk_by(|a, b| a.problem.kind == b.problem.kind) {
        let shown = if alike.len() > MOST_OF_A_KIND { 1 } else { alike.len() };
        lines.extend(alike[..shown].iter().map(|concern| line(run, concern)));
        if shown < alike.len() {
            lines.push(format!("warning: {} more like that; `gpu-prof info` lists them.", alike.len() - shown));
        }
    }
    lines.extend(clocks(run));
    lines
}

/// As in "3 kernels, 1 copy, ...".
pub fn events(Counts { kernels, copies, memsets, calls, ranges, marks, measurements, samples }: Counts) -> String {
    let counts = [
        (kernels, "kernel"),
        (copies, "copy"),
        (memsets, "memset"),
        (calls, "call"),
        (ranges, "range"),
        (marks, "mark"),
    ];
    let of_counters =
        [(measurements, "counter value"), (samples, "sample")].into_iter().filter(|&(count, _)| count > 0);
    counts.into_iter().chain(of_counters).map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(", ")
}
