//! PC sampling. A GPU samples for one process at a time, so these run alone.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use gpu_prof_core::{ProblemKind, Stall, is_by_inductor};
use gpu_prof_strings::symbol;
use serde_json::Value;

use super::ncu_lines;
use super::traced::{Traced, same, sum, trace};
use crate::rig::{Check, Rig, value_after};

pub const TIMED_CHECKS: &[(&str, Check)] = &[
    ("stalls of planted lines", |rig| planted(rig, "stream")),
    ("stalls of planted lines in graphs", |rig| planted(rig, "graph")),
    ("stalls of eight threads in 200 windows", threads),
    ("stalls of spills, doubles and inlined code", causes),
    ("stalls of a window and of chosen kernels", window),
    ("stalls after a reset, and before a kill", endings),
    ("stalls after an overflow", overflow),
    ("stalls of threads that outlive main", leaving),
    ("stalls of Triton, CuPy and Inductor", compiled),
];

const PLANTED: [(&str, &str, &str); 4] = [
    ("scattered", "scattered_reads", "HOT: waits for global memory"),
    ("conflicts", "bank_conflicts", "HOT: 32-way"),
    ("lopsided", "barrier", "HOT: seven warps"),
    ("contended", "atomics", "HOT: every thread's"),
];
const CASES: &str = "stall_cases.cu";
const SCRIPT: &str = "stall_kernels.py";

fn sample(rig: &Rig, flags: &[&str], program: &[&str]) -> Result<Traced> {
    trace(rig, &[&["--stalls"], flags].concat(), program)
}

fn case(rig: &Rig, flags: &[&str], words: &[&str]) -> Result<Traced> {
    sample(rig, flags, &[&[&*rig.with_lines("stall_cases")?], words].concat())
}

fn marked(rig: &Rig, file: &str, mark: &str) -> Result<u64> {
    let text = std::fs::read_to_string(rig.source(file))?;
    Ok(text.lines().position(|line| line.contains(mark)).with_context(|| format!("no {mark} in {file}"))? as u64 + 1)
}

fn is_named(name: &Value, kernel: &str) -> bool {
    name.as_str().is_some_and(|name| name.split('(').next() == Some(kernel))
}

fn finding<'a>(explained: &'a Value, kernel: &str) -> Option<&'a Value> {
    explained["findings"].as_array()?.iter().find(|own| own["kind"] == "stall" && is_named(&own["subject"], kernel))
}

/// That `explain` gives the kernel that cause, at the line with that mark, and quotes the line.
fn names_cause(rig: &Rig, explained: &Value, file: &str, (kernel, cause, mark): (&str, &str, &str)) -> Result<String> {
    let found = finding(explained, kernel).with_context(|| format!("no finding on {kernel}"))?;
    let (source, line) = (&found["sources"][0], marked(rig, file, mark)?);
    same(kernel, (found["stall"]["cause"].as_str(), source["line"].as_u64()), (Some(cause), Some(line)))?;
    ensure!(source["text"].as_str().is_some_and(|text| text.contains(mark)), "{kernel}'s line is not quoted: {source}");
    Ok(format!("{kernel} {cause} at {line}"))
}

/// The kernels that the report has.
fn sampled(rig: &Rig, traced: &Traced) -> Result<String> {
    let rows = traced.report(rig, "stalls:base")?;
    Ok(Vec::from_iter(BTreeSet::from_iter(rows.iter().filter_map(|row| row["Kernel"].as_str()))).join(" "))
}

/// How many samples of inlined code the report has at the line with the mark CALLER.
fn inlined_at_caller(rig: &Rig, rows: &[Value], file: &str, kernel: &str) -> Result<f64> {
    let line = marked(rig, file, "CALLER")?;
    let is_caller =
        |row: &&Value| is_named(&row["Kernel"], kernel) && row["Line"] == line && row["File"] == rig.source(file);
    Ok(sum(rows.iter().filter(is_caller), "Inlined Samples"))
}

fn planted(rig: &Rig, way: &str) -> Result<String> {
    let program = rig.with_lines("stalls")?;
    let traced = sample(rig, &[], &[&program, way, "100"])?.ended(0, &[])?;
    let (explained, rows) = (traced.explanation(rig)?, traced.report(rig, "stalls:base")?);
    let named =
        PLANTED.map(|own| names_cause(rig, &explained, "stalls.cu", own)).into_iter().collect::<Result<Vec<_>>>()?;
    let overlap = value_after(&traced.stdout, "one")?;
    ensure!(overlap < 1.2, "two streams take {overlap} times as long as one");
    let theirs = ncu_lines::of_planted(rig, &program)?;
    let compared = ncu_lines::compare(&rows, theirs, &PLANTED.map(|own| own.0));
    Ok(format!("{}; {}", named.join(", "), compared.with_context(|| named.join(", "))?))
}

fn causes(rig: &Rig) -> Result<String> {
    let traced = case(rig, &[], &["causes"])?.ended(0, &[])?;
    let (explained, rows) = (traced.explanation(rig)?, traced.report(rig, "stalls")?);
    let planted = [
        ("inlined", "scattered_reads", "HOT: inlined"),
        ("spills", "spills", "HOT: spills"),
        ("doubles", "double_precision", "HOT: doubles"),
    ];
    let named = planted.map(|own| names_cause(rig, &explained, CASES, own)).into_iter().collect::<Result<Vec<_>>>()?;
    let called = finding(&explained, "calling").map(|own| &own["sources"][0]).context("no finding on calling")?;
    same(
        "the line of a function that is not inlined",
        called["line"].as_u64(),
        Some(marked(rig, CASES, "HOT: calling")?),
    )?;
    let all = sum(rows.iter().filter(|row| is_named(&row["Kernel"], "inlined")), "Samples");
    ensure!(inlined_at_caller(rig, &rows, CASES, "inlined")? > all / 2.0, "the caller lacks the inlined samples");
    for kernel in ["streaming", "unrolled"] {
        let cause = finding(&explained, kernel).and_then(|own| own["stall"]["cause"].as_str());
        ensure!(cause.is_none_or(|own| !own.starts_with("scattered")), "{kernel} is called scattered");
    }
    Ok(named.join(", "))
}

fn compiled(rig: &Rig) -> Result<String> {
    let script = rig.source(SCRIPT);
    let traced = sample(rig, &[], &["python3", &script, "triton", "cupy", "inductor"])?.ended(0, &[])?;
    let (explained, rows) = (traced.explanation(rig)?, traced.report(rig, "stalls:base")?);
    let named = names_cause(rig, &explained, SCRIPT, ("gather", "scattered_reads", "HOT: gather"))?;
    ensure!(inlined_at_caller(rig, &rows, SCRIPT, "row_sums")? > 0.0, "tl.sum is not shown at its caller");
    let first =
        |kernel: &str| rows.iter().find(|row| row["Kernel"].as_str().is_some_and(|own| own.starts_with(kernel)));
    same("CuPy's line", first("with_lines").and_then(|row| row["Line"].as_u64()), Some(3))?;
    ensure!(first("without_lines").is_some_and(|row| row["Address"] != ""), "no addresses without lines");
    let file = first("triton_").and_then(|row| row["File"].as_str());
    ensure!(file.is_some_and(is_by_inductor), "Inductor's kernel is at {file:?}");
    // ncu's own shares of the first two launches are 17 points apart.
    let theirs = ncu_lines::measure(rig, "gather", 10..20, &["python3", &script, "triton"])?;
    Ok(format!("{named}; {}", ncu_lines::compare(&rows, &theirs, &["gather"]).context(named.clone())?))
}

fn threads(rig: &Rig) -> Result<String> {
    let traced = case(rig, &["--start=profiler-api"], &["threads", "200"])?.ended(0, &[])?;
    same("windows", traced.run.processes[0].windows.len(), 200)?;
    same("sampled kernels", sampled(rig, &traced)?, "brief")?;
    let samples: u64 = traced.events.stalls.iter().map(|own| own.samples).sum();
    Ok(format!("{} kernels, {samples} samples", traced.events.kernels.len()))
}

fn window(rig: &Rig) -> Result<String> {
    let whole = case(rig, &["--start=profiler-api"], &["window"])?.ended(0, &[])?;
    same("traced in the window", whole.tally(), "inside 1, unwanted 1")?;
    same("sampled in the window", sampled(rig, &whole)?, "inside unwanted")?;
    let chosen = case(rig, &["--kernels=inside|after"], &["window"])?.ended(0, &[])?;
    let name = |own: &Stall| symbol::base_name(chosen.run.names.get(own.kernel));
    same("recorded", Vec::from_iter(BTreeSet::from_iter(chosen.events.stalls.iter().map(name))), ["after", "inside"])?;
    Ok("only those, also of work that outlasts its window".to_owned())
}

fn endings(rig: &Rig) -> Result<String> {
    same("sampled around a reset", sampled(rig, &case(rig, &[], &["reset"])?.ended(0, &[])?)?, "after before")?;
    let killed = case(rig, &[], &["kill"])?;
    same("sampled before a kill", (killed.status, &*sampled(rig, &killed)?), (Some(137), "before"))?;
    Ok("both contexts, and the killed process, have samples".to_owned())
}

fn overflow(rig: &Rig) -> Result<String> {
    let traced = case(rig, &["--stall-period=256"], &["threads", "200"])?.ended(0, &[ProblemKind::DroppedRecords])?;
    traced.says("Overflow 1 of the PC samples")?;
    let last = traced.events.stalls.iter().find(|own| symbol::base_name(traced.run.names.get(own.kernel)) == "after");
    Ok(format!("the last kernel was sampled every {} cycles", last.context("sampling did not go on")?.period))
}

fn leaving(rig: &Rig) -> Result<String> {
    let traced = case(rig, &[], &["threads", "50", "leaves"])?;
    same("the status and the sampled kernels", (traced.status, &*sampled(rig, &traced)?), (Some(0), "brief"))?;
    Ok("the program ends as it does alone".to_owned())
}
