//! Memory is counted as PyTorch and the driver count it, and a planted fault is found at its line.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use gpu_prof_core::{MemoryPool, Nanos};
use serde_json::Value;

use super::traced::{Traced, Waiting, same, trace, with_cupti};
use crate::rig::{Check, Rig};
use crate::shell;

pub const CHECKS: &[(&str, Check)] = &[("memory of each kind, and a leak in C++", native)];
/// They fill the GPU.
pub const TIMED_CHECKS: &[(&str, Check)] = &[("memory of PyTorch", pytorch), ("memory of another process", crowded)];

const SCRIPT: &str = "memory_cases.py";
const SOURCE: &str = "memory_calls.cu";

fn line_of(rig: &Rig, file: &str, comment: &str) -> Result<usize> {
    let is_marked = |line: &str| ["// ", "# "].iter().any(|sign| line.ends_with(&format!("{sign}{comment}")));
    Ok(std::fs::read_to_string(rig.source(file))?.lines().position(is_marked).context("no such comment")? + 1)
}

fn on_memory(rig: &Rig, traced: &Traced) -> Result<Vec<Value>> {
    let findings = traced.explanation(rig)?["findings"].as_array().cloned().unwrap_or_default();
    Ok(findings.into_iter().filter(|own| own["memory"].is_object()).collect())
}

/// Its one finding on memory is of that kind, and has the line with that comment first.
fn found_at(rig: &Rig, traced: &Traced, kind: &str, (file, comment): (&str, &str)) -> Result<Value> {
    let found = on_memory(rig, traced)?;
    let seen = Vec::from_iter(found.iter().map(|own| (own["kind"].as_str(), own["sources"][0]["line"].as_u64())));
    same(comment, seen, [(Some(kind), Some(line_of(rig, file, comment)? as u64))])
        .with_context(|| traced.stderr.clone())?;
    Ok(found[0].clone())
}

fn native(rig: &Rig) -> Result<String> {
    let program = rig.program("memory_calls_with_lines");
    shell::run(Command::new("nvcc").args([
        "-g",
        "-O2",
        "-arch=native",
        "-lcuda",
        "-o",
        &program,
        &rig.source(SOURCE),
    ]))?;
    for flags in [&["--trace=native-stacks"][..], &["--trace=native-stacks", &with_cupti(rig, "12.4")]] {
        let rows = trace(rig, flags, &[&program, "kinds"])?.ended(0, &[])?.report(rig, "allocations")?;
        let numbers = |row: &Value| {
            ["Line", "Live At Peak (bytes)", "Live At End (bytes)"].map(|key| row[key].as_u64().unwrap_or(0))
        };
        let sizes = [
            ("kept", 128),
            ("virtual", 64),
            ("pitched", 8),
            ("pooled", 4),
            ("plain", 2),
            ("registered", 32),
            ("pinned", 16),
        ];
        let wanted = sizes.map(|(comment, mib)| {
            [
                line_of(rig, SOURCE, comment).unwrap_or(0) as u64,
                mib << 20,
                if comment == "kept" { mib << 20 } else { 0 },
            ]
        });
        same("lines, and their bytes at the peak and at the end", Vec::from_iter(rows.iter().map(numbers)), wanted)?;
    }
    let traced = trace(rig, &["--trace=native-stacks"], &[&program, "leak"])?.ended(0, &[])?;
    let found = found_at(rig, &traced, "memory_growth", (SOURCE, "leaked"))?;
    same("bytes a step", found["memory"]["bytes_per_step"].as_f64(), Some((8 << 20).into()))?;
    Ok(format!("seven kinds are exact; {}", found["title"]))
}

fn crowded(rig: &Rig) -> Result<String> {
    let program = rig.program("memory_calls");
    let mut other = Command::new(&program).arg("hold").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    BufReader::new(other.stdout.as_mut().context("no pipe")?).read_line(&mut String::new())?;
    let traced = trace(rig, &[], &[&program, "ask"]);
    other.wait()?;
    let found = &traced?.explanation(rig)?["findings"][0];
    same("the cause", &found["memory"]["cause"], "other_process").with_context(|| found.to_string())?;
    Ok(found["title"].to_string())
}

/// Returns the largest difference from the driver's own count, as a share.
fn exact(rig: &Rig, traced: Traced) -> Result<String> {
    let traced = traced.ended(0, &[])?;
    let totals = |pool, until: Nanos| {
        traced.events.allocations.iter().filter(move |own| own.pool == pool && own.time <= until).map(|own| own.total)
    };
    let (mut worst, mut last) = (0f64, [0; 3]);
    for mark in &traced.events.marks {
        let theirs = traced.run.names.get(mark.name).split(' ').map(str::parse).collect::<Result<Vec<u64>, _>>()?;
        last = theirs.try_into().ok().context("a mark has three numbers")?;
        let ours = [totals(MemoryPool::Blocks, mark.time).next_back(), totals(MemoryPool::Blocks, mark.time).max()];
        same("allocated, and its peak", ours, [last[0], last[1]].map(Some))?;
        let of_driver =
            [MemoryPool::Device, MemoryPool::Reserved].map(|pool| totals(pool, mark.time).next_back().unwrap_or(0));
        worst = worst.max((of_driver.iter().sum::<u64>() as f64 / last[2] as f64 - 1.0).abs());
    }
    same("steps", traced.events.marks.len(), 20)?;
    same("the report's peak", &traced.report(rig, "memory_use")?[0]["Max (bytes)"], last[1])?;
    same("findings on memory", on_memory(rig, &traced)?, [Value::Null; 0])?;
    let seen =
        format!("exact in 20 steps, and within {:.2}% of the driver's {:.1} GB", 100.0 * worst, last[2] as f64 / 1e9);
    ensure!(worst <= 0.02, "{seen}");
    Ok(seen)
}

fn died(rig: &Rig, traced: &Traced, status: i32, cause: &str, comment: &str) -> Result<String> {
    let found = found_at(rig, traced, "out_of_memory", (SCRIPT, comment))?;
    same("status and cause", (traced.status, found["memory"]["cause"].as_str()), (Some(status), Some(cause)))?;
    traced.says("Top finding: Out of memory: memory_cases.py:").map(|()| found["title"].to_string())
}

fn retried(rig: &Rig, traced: &Traced) -> Result<String> {
    let caught = found_at(rig, traced, "out_of_memory", (SCRIPT, "take"))?;
    same("caught", &caught["memory"]["was_caught"], true)?;
    let findings = traced.explanation(rig)?["findings"].as_array().cloned().unwrap_or_default();
    let evidence = findings.iter().find(|own| own["kind"] == "slow_steps").map(|own| own["evidence"].to_string());
    let evidence = evidence.context("no slow steps")?;
    ensure!(evidence.contains("In steps 15, 25, 35, 45 and 55, PyTorch's allocator"), "{evidence}");
    Ok(caught["title"].to_string())
}

fn pytorch(rig: &Rig) -> Result<String> {
    let cases = ["default", "expandable", "graphs", "kept_losses", "large_batch", "fragmented", "limited", "retrying"];
    let mut waiting =
        cases.map(|case| Waiting::with(rig, &[], SCRIPT, &[case])).into_iter().collect::<Result<Vec<_>>>()?;
    waiting.iter_mut().try_for_each(Waiting::until_ready)?;
    let judge = |case, traced: Traced| match case {
        "kept_losses" => Ok(found_at(rig, &traced, "memory_growth", (SCRIPT, "loss"))?["title"].to_string()),
        "large_batch" => died(rig, &traced, 1, "live", "forward"),
        "fragmented" => died(rig, &traced, 137, "fragmentation", "take"),
        "limited" => died(rig, &traced, 1, "limit", "take"),
        "retrying" => retried(rig, &traced),
        _ => exact(rig, traced),
    };
    let outcomes = Vec::from_iter(
        cases.into_iter().zip(waiting).map(|(case, own)| (case, own.go().and_then(|traced| judge(case, traced)))),
    );
    let told = |(case, outcome): &(_, Result<String>)| {
        format!("\n      {case}: {}", outcome.as_ref().map_or_else(|error| format!("FAILED: {error:#}"), String::clone))
    };
    let seen = String::from_iter(outcomes.iter().map(told));
    ensure!(outcomes.iter().all(|own| own.1.is_ok()), "{seen}");
    Ok(seen)
}
