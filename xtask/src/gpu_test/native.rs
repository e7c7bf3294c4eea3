//! The lines of a program that nvcc has built, with its stubs and its static runtime.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result};
use gpu_prof_core::{ApiCall, CallRole};
use gpu_prof_strings::symbol;

use super::traced::{same, trace};
use crate::rig::{Check, Rig};
use crate::shell;

pub const CHECKS: &[(&str, Check)] =
    &[("native stacks at -O0", |rig| lines(rig, "-O0")), ("native stacks at -O2", |rig| lines(rig, "-O2"))];

const SOURCE: &str = "native_lines.cu";

fn lines(rig: &Rig, level: &str) -> Result<String> {
    let (program, source) = (rig.program(&format!("native_lines{level}")), rig.source(SOURCE));
    shell::run(Command::new("nvcc").args(["-g", level, "-arch=native", "-o", &program, &source]))?;
    let traced = trace(rig, &["--trace", "native-stacks"], &[&program])?.ended(0, &[])?;
    let names = &traced.run.names;
    let marked = |call: &ApiCall| {
        let kernel = traced.events.kernels.iter().find(|kernel| kernel.work.correlation == call.correlation);
        let name = match call.role {
            CallRole::Launch => traced.base_name(kernel?),
            _ => symbol::call_name(names.get(call.name)).to_owned(),
        };
        Some((name, names.stack(call.stack).user_frame()?.short_place()))
    };
    let found = BTreeMap::from_iter(traced.events.calls.iter().filter_map(marked));
    let text = std::fs::read_to_string(&source)?;
    for name in ["plain", "scale", "hidden", "cudaMalloc", "cudaMemcpy", "cudaDeviceSynchronize"] {
        let line = text.lines().position(|line| line.ends_with(&format!("// {name}"))).context("no such comment")? + 1;
        same(name, found.get(name), Some(&format!("{SOURCE}:{line}")))?;
    }
    same("files that may be quoted", traced.run.processes[0].source_files.len(), 1)?;
    Ok("3 launches, an allocation, a copy and a wait have their lines".to_owned())
}
