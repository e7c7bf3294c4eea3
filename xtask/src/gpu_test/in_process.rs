//! `gpu_prof.profile()`, in a program that gpu-prof did not start.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::traced::{Traced, same, sum};
use crate::rig::{self, Check, Rig};
use crate::shell;

pub const CHECKS: &[(&str, Check)] = &[("blocks of a warm program", blocks)];

fn blocks(rig: &Rig) -> Result<String> {
    let (script, folder) = (rig.source("profiled_block.py"), rig.folder()?);
    let files = ["first", "second"].map(|name| folder.join(name).with_extension("gpuprof"));
    let mut ours = rig::limited("python3");
    let path = std::env::join_paths(
        [rig.pack.clone()].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())),
    )?;
    ours.args([&script, "ours"]).args(&files).env("PATH", path);
    let output = ours.env("PYTHONPATH", rig.root.join("python")).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (theirs, text) =
        (shell::text(rig::limited("python3").args([&script, "torch"]))?, std::fs::read_to_string(&script)?);
    let marked =
        Vec::from_iter((1u64..).zip(text.lines()).filter(|own| own.1.ends_with("# in a step")).map(|own| own.0));
    same("blocks under torch.profiler", theirs.lines().count(), files.len())?;
    let mut seen = Vec::new();
    for (file, theirs) in files.iter().zip(theirs.lines()) {
        let traced = Traced::of(&output, file)?.ended(0, &[])?;
        let mut counts = BTreeMap::<_, u64>::new();
        traced.events.kernels.iter().for_each(|own| *counts.entry(own.name).or_default() += 1);
        let mut counts = Vec::from_iter(counts.into_values());
        counts.sort_unstable();
        same("the launches of each kernel", counts, serde_json::from_str::<Vec<u64>>(theirs)?)?;
        let (rows, work) = (traced.report(rig, "lines")?, traced.events.counts().gpu_work());
        let on_lines = rows.iter().filter(|row| row["File"] == *script && marked.iter().any(|&own| row["Line"] == own));
        same("the work on the lines of a step", sum(on_lines, "GPU Ops"), work as f64)?;
        ensure!(traced.run.processes[0].devices.iter().any(|own| own.multiprocessors > 0), "the GPU is not described");
        seen.push(traced.events.kernels.len());
    }
    Ok(format!("{seen:?} kernels, as torch.profiler counts them, and each at a line of its step"))
}
