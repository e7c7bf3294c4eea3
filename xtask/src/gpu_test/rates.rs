//! The arithmetic that shapes give is what PyTorch's own counter finds.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::traced::{sum, trace};
use crate::rig::{Check, Rig, value_after};

pub const CHECKS: &[(&str, Check)] = &[
    ("FLOPs of a transformer", |rig| as_pytorch(rig, "transformer")),
    ("FLOPs of a ResNet", |rig| as_pytorch(rig, "resnet")),
];

fn as_pytorch(rig: &Rig, model: &str) -> Result<String> {
    let program = ["python3", &rig.source("counted_flops.py"), model];
    let traced = trace(rig, &["--trace=torch-shapes", "--start=profiler-api"], &program)?.ended(0, &[])?;
    let [steps, forward, whole] = ["steps", "forward", "whole"].map(|label| value_after(&traced.stdout, label));
    let (steps, forward, whole) = (steps?, forward?, whole?);
    // PyTorch counts nothing for the others.
    let is_counted =
        |row: &&Value| ["mm", "conv", "attention"].iter().any(|sign| row["Operator"].to_string().contains(sign));
    let ours =
        |flags| anyhow::Ok(sum(traced.report_with(rig, "operators", flags)?.iter().filter(is_counted), "FLOP") / steps);
    let (of_forward, of_all) = (ours(&["--range=forward"])?, ours(&[])?);
    let of_step = traced.explanation(rig)?["flop_utilization"]["flop_per_step"].as_f64().context("no utilization")?;
    let ratios = [of_forward / forward, (of_all - of_forward) / (whole - forward), of_step / whole];
    let seen = format!("ours over PyTorch's, forward, backward and for a typical step: {ratios:.5?}");
    ensure!(ratios.iter().all(|own| (own - 1.0).abs() <= 0.01), "{seen}");
    Ok(seen)
}
