//! The nodes of graphs have what they were captured in, or are left out at no cost.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use gpu_prof_core::ProblemKind::{Fallback, NotMeasured};
use gpu_prof_core::{REPLAY, WHOLE_GRAPH};
use serde_json::Value;

use super::traced::{Traced, Waiting, same, sum, trace, with_cupti};
use crate::rig::{Check, Rig, value_after};

pub const CHECKS: &[(&str, Check)] = &[
    ("flushes that interrupt calls", interrupted),
    ("named scopes of JAX", scopes),
    ("clones, children, updates and loops", |rig| family(rig, &[])),
    ("clones, children, updates and loops, CUPTI 12.9", |rig| family(rig, &[&with_cupti(rig, "12.9")])),
    ("whole graphs in two windows", |rig| whole(rig, &[])),
    ("whole graphs in two windows, CUPTI 12.4", |rig| whole(rig, &[&with_cupti(rig, "12.4")])),
    ("whole graphs beside torch.profiler", shared),
];
pub const TIMED_CHECKS: &[(&str, Check)] = &[
    ("a million graphs", churn),
    ("a model eager, replayed and compiled", model),
    ("counters of clones, children and updates", counted_family),
];

const MODEL: &str = "graphed_model.py";
const FAMILY: &str = "first 9, looped 6, other 6, second 15";

fn family(rig: &Rig, flags: &[&str]) -> Result<String> {
    let traced = trace(rig, &[flags, &["--start=profiler-api"]].concat(), &[&rig.program("graph_kinds"), "family"])?;
    same("kernels", traced.tally(), FAMILY)?;
    for kernel in &traced.events.kernels {
        same("its range", traced.run.names.captured_in(kernel.captured_in).range_path(), traced.base_name(kernel))?;
    }
    let range = |id| traced.run.names.captured_in(id).range_path();
    let copies = traced.events.copies.iter().filter(|own| range(own.captured_in) == "copy");
    let memsets = traced.events.memsets.iter().filter(|own| range(own.captured_in) == "memset");
    same("copies and memsets in their ranges", [copies.count(), memsets.count()], [15; 2])?;
    traced.ended(0, &[]).map(|_| format!("{FAMILY}, each in its own range"))
}

/// The program fails unless each node has run once, and in order.
fn counted_family(rig: &Rig) -> Result<String> {
    let flags = ["--counters=warps_launched", "--launches=all"];
    let traced = trace(rig, &flags, &[&rig.program("graph_kinds"), "family"])?.ended(0, &[NotMeasured])?;
    let rows = traced.report(rig, "counters:base")?;
    let mut seen = Vec::from_iter(
        rows.iter().map(|row| format!("{} {} {} {}", row["Name"], row["Launches"], row["Max"], row["Method"])),
    );
    seen.sort();
    let wanted = [("first", 9), ("other", 6), ("second", 15)]
        .map(|(name, count)| format!("\"{name}\" {count} 1 \"node run alone\""));
    same("measured", &seen[..], &wanted[..])?;
    same("timed", traced.tally(), "looped 6").map(|()| "all but the loop, which is reported".to_owned())
}

/// Short flushes keep the batches of calls small, which otherwise take 3 MB as they come into use.
fn churn(rig: &Rig) -> Result<String> {
    let traced =
        trace(rig, &["--flush-interval=20ms"], &[&rig.program("graph_kinds"), "churn", "1000"])?.ended(0, &[])?;
    let is_joined = |id| traced.run.names.captured_in(id).range_path() == "first";
    same(
        "kernels in their range",
        traced.events.kernels.iter().filter(|own| is_joined(own.captured_in)).count(),
        10_000,
    )?;
    let peaks = traced.stdout.lines().map(|line| value_after(line, "peak_kb")).collect::<Result<Vec<_>>>()?;
    let seen = format!("peak kB after each 100,000: {peaks:?}");
    ensure!(peaks.len() == 10 && peaks[9] - peaks[1] <= 2048.0, "{seen}");
    Ok(seen)
}

/// On one core, a flush stops the program anywhere in a call. With a buffer for each thread, CUPTI 13.0 then soon crashes.
fn interrupted(rig: &Rig) -> Result<String> {
    let record = |core: usize| {
        let program = ["taskset", "-c", &core.to_string(), &rig.program("graph_kinds"), "churn", "250"];
        same("kernels", trace(rig, &["--flush-interval=10ms"], &program)?.ended(0, &[])?.tally(), "first 2500")
    };
    std::thread::scope(|scope| {
        let runs = [0, 1, 2, 3].map(|core| scope.spawn(move || record(core)));
        runs.into_iter().try_for_each(|run| run.join().unwrap_or_else(|_| bail!("a check panicked")))
    })?;
    Ok("four processes live through 750,000 calls each".to_owned())
}

fn whole(rig: &Rig, flags: &[&str]) -> Result<String> {
    let flags = [flags, &["--start=profiler-api", "--graphs=whole"]].concat();
    let traced = trace(rig, &flags, &[&rig.program("launches"), "graph"])?.ended(0, &[])?;
    let replays = traced.events.kernels.iter().filter(|own| traced.run.names.get(own.name) == WHOLE_GRAPH).count();
    same("replays, and all work", (replays, traced.health.total().gpu_work()), (10, 10))?;
    traced.every_kernel_has_its_launch().map(|()| "one event for each of the 10 replays in them".to_owned())
}

fn shared(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &["--graphs=whole"], &["python3", &rig.source("frameworks.py"), "profiled-graph"])?;
    let traced = traced.ended(0, &[Fallback])?;
    let nodes = traced.events.kernels.iter().filter(|own| own.node.is_some()).count();
    let replays = traced.events.kernels.iter().filter(|own| traced.run.names.get(own.name) == WHOLE_GRAPH).count();
    same(
        "their kernels, our whole replays and our nodes",
        (traced.stdout.trim(), replays, nodes),
        ("kernels 7", 1, 14),
    )?;
    Ok("it has its kernels, and we have nodes from then on".to_owned())
}

fn scopes(rig: &Rig) -> Result<String> {
    let script = rig.source("named_scopes.py");
    let traced = trace(rig, &[], &["env", "XLA_PYTHON_CLIENT_PREALLOCATE=false", "python3", &script])?.ended(0, &[])?;
    let rows = traced.report_with(rig, "operators", &["--steps=10-50"])?;
    let is_in = |row: &&Value| {
        row["Scope"].as_str().is_some_and(|own| ["layer", "loss", "update"].iter().any(|name| own.starts_with(name)))
    };
    let share = sum(rows.iter().filter(is_in), "GPU Time (ns)") / sum(&rows, "GPU Time (ns)");
    let of_compiler =
        traced.report(rig, "ranges")?.iter().filter(|row| row["Range"].to_string().contains(":Xla")).count();
    let lines = traced.report_with(rig, "lines", &["--steps=10-50"])?;
    let in_model =
        sum(lines.iter().filter(|row| row["File"] == *script && row["Function"] != "<module>"), "GPU Time (ns)");
    let seen = format!(
        "{:.1}% of the steady GPU time is in them, and {:.1}% on the model's lines; {of_compiler} row for the compiler",
        100.0 * share,
        100.0 * in_model / sum(&lines, "GPU Time (ns)")
    );
    ensure!(share >= 0.9 && of_compiler == 1, "{seen}");
    Ok(seen)
}

fn model(rig: &Rig) -> Result<String> {
    let (shapes, late) = (["--trace=torch-shapes"], ["--trace=torch-shapes", "--start=profiler-api"]);
    // At the usual width, the tenth and the eleventh operator take the same time.
    let wider = "--widening=5";
    let ways: [(&[&str], &[&str]); 8] = [
        (&shapes, &["eager", wider]),
        (&shapes, &["graph", wider]),
        (&late, &["graph", wider, "--late"]),
        (&shapes, &["compiled"]),
        (&late, &["reduce-overhead", "--late"]),
        (&[], &["eager"]),
        (&[], &["graph"]),
        (&[], &["reduce-overhead"]),
    ];
    let start =
        |(flags, arguments): (&[&str], &[&str])| Waiting::with(rig, flags, MODEL, &[arguments, &["--turns"]].concat());
    let mut waiting = ways.into_iter().map(start).collect::<Result<Vec<_>>>()?;
    waiting.iter_mut().try_for_each(Waiting::until_ready)?;
    let runs = waiting.into_iter().map(|own| own.go()?.ended(0, &[])).collect::<Result<Vec<_>>>()?;

    let (mut seen, mut is_right) = (Vec::new(), true);
    let pairs = [("graph", 0, 1), ("late window", 0, 2), ("reduce-overhead", 3, 4), ("no flags", 5, 6)];
    for ((what, plain, replayed), report) in
        pairs.into_iter().flat_map(|pair| ["operators", "lines"].map(|own| (pair, own)))
    {
        if plain == 5 && report == "operators" {
            continue;
        }
        let [plain, replayed] = [largest(rig, &runs[plain], report)?, largest(rig, &runs[replayed], report)?];
        let apart =
            plain.iter().map(|(name, time)| replayed.get(name).map_or(f64::INFINITY, |own| (own / time - 1.0).abs()));
        let apart = apart.reduce(f64::max).context("no rows")?;
        seen.push(format!("{what}: {} {report} within {:.1}%", plain.len(), 100.0 * apart));
        if apart > 0.1 {
            is_right = false;
            seen.push(format!("{plain:?} against {replayed:?}"));
        }
    }
    let shares = [1, 2, 4, 6, 7].map(|at| share_with_line(&runs[at], &rig.source(MODEL)));
    seen.push(format!("replayed time with its line {shares:.4?}"));
    let fused = runs[4].report(rig, "fusions")?;
    let is_of_gelu =
        |row: &&Value| row["Operators"].to_string().contains("gelu") && row["Name"].to_string().contains("triton");
    seen.push(format!("gelu is fused from {}", fused.iter().find(is_of_gelu).context("no fused gelu")?["Lines"]));
    ensure!(
        is_right && shares.iter().all(|&own| own >= 0.99) && fused.iter().all(|row| row["Lines"].is_string()),
        "{}",
        seen.join("; ")
    );
    Ok(seen.join("; "))
}

/// The GPU times of the first ten rows.
fn largest(rig: &Rig, traced: &Traced, report: &str) -> Result<BTreeMap<String, f64>> {
    let rows = traced.report_with(rig, report, &["--range=measured"])?;
    let name = |row: &Value| row[if report == "lines" { "Line" } else { "Operator" }].to_string();
    let mut rows =
        Vec::from_iter(rows.iter().map(|row| (name(row), sum([row], "GPU Time (ns)"))).filter(|own| own.1 > 0.0));
    rows.sort_by(|one, other| other.1.total_cmp(&one.1));
    Ok(rows.into_iter().take(10).collect())
}

fn share_with_line(traced: &Traced, script: &str) -> f64 {
    let mut times = [0.0; 2];
    for (work, node) in traced.events.graph_nodes().filter(|own| own.0.graph != 0) {
        let stack = traced.run.names.stack(node.capture.stack);
        let has_line =
            stack.frames().any(|own| own == REPLAY) && stack.user_frame().is_some_and(|own| own.file == script);
        times[usize::from(has_line)] += work.span.duration() as f64;
    }
    times[1] / (times[0] + times[1])
}
