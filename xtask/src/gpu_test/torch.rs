//! PyTorch's operators beside its own profiler's, and windows in a server that goes on.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use gpu_prof_core::{Batch, NameForm, Span, TraceSource};
use gpu_prof_recording::Recording;
use gpu_prof_strings::symbol;
use gpu_prof_trace::replay;

use super::traced::{Traced, same, trace};
use crate::rig::{self, Check, Rig};
use crate::shell;

pub const CHECKS: &[(&str, Check)] =
    &[("operators beside torch.profiler", operators), ("three windows in a compiled server", server)];

fn operators(rig: &Rig) -> Result<String> {
    let (script, kept) = (rig.source("train_step.py"), rig.folder()?.join("operators.json"));
    shell::output(rig::limited("python3").args([&script, "--steps=20", "--under=torch", "--keep"]).arg(&kept))?;
    let theirs: BTreeMap<String, BTreeMap<String, f64>> = serde_json::from_slice(&std::fs::read(kept)?)?;
    let flags = ["--trace=torch", "--start=range:step", "--skip=5"];
    let traced = trace(rig, &flags, &["python3", &script, "--steps=20"])?.ended(0, &[])?;
    let (rows, kernels) = (traced.report(rig, "operators")?, kernels_by_operator(&traced));

    let mut largest = Vec::from_iter(theirs.iter().map(|(name, own)| (1e3 * own.values().sum::<f64>(), name)));
    largest.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = Vec::new();
    for &(nanos, name) in largest.get(..10).context("torch.profiler has fewer than ten")? {
        let wanted = theirs[name].keys().filter(|own| !own.starts_with("Memcpy") && !own.starts_with("Memset"));
        let wanted = BTreeSet::from_iter(wanted.map(|own| symbol::base_name(own)));
        same(&format!("the kernels of {name}"), kernels.get(&**name).cloned().unwrap_or_default(), wanted)?;
        let ours = rows.iter().find(|row| row["Operator"] == **name).and_then(|row| row["GPU Time (ns)"].as_f64());
        seen.push((name, ours.unwrap_or(0.0) / nanos));
    }
    ensure!(seen.iter().all(|(_, ratio)| (ratio - 1.0).abs() <= 0.05), "our time over PyTorch's: {seen:.3?}");
    Ok(format!("the same kernels, and our time over PyTorch's: {seen:.3?}"))
}

/// The report has only each one's top three.
fn kernels_by_operator(traced: &Traced) -> BTreeMap<&str, BTreeSet<String>> {
    let (Traced { run, events, .. }, mut kernels) = (traced, BTreeMap::<_, BTreeSet<_>>::new());
    let calls = BTreeMap::from_iter(events.calls.iter().map(|call| (call.correlation, call)));
    for (kernel, call) in events.kernels.iter().filter_map(|own| Some((own, calls.get(&own.work.correlation)?))) {
        let around = events.operators.iter().filter(|own| own.thread == call.thread && own.span.contains(call.span));
        let operator = around.min_by_key(|own| own.span.duration()).map_or("", |own| run.names.get(own.name));
        kernels.entry(operator).or_default().insert(run.names.kernel(kernel.name, NameForm::Base).into_owned());
    }
    kernels
}

fn server(rig: &Rig) -> Result<String> {
    let (folder, mut run) = (rig.folder()?, rig.limited_gpu_prof());
    run.args(["run", "-q", "--start=manual", "-o"]).arg(&folder).args(["--", "python3", &rig.source("server.py")]);
    let mut server = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut requests, mut answers) =
        (server.stdin.take().context("no pipe")?, BufReader::new(server.stdout.take().context("no pipe")?).lines());
    let mut serve = |times: usize| {
        writeln!(requests, "{times}")?;
        answers.find(|line| line.as_ref().is_ok_and(|line| line == "served")).map(drop).context("the server has ended")
    };
    let switch = |word| shell::output(rig.gpu_prof().arg(word).arg(&folder));
    for times in [1, 2, 3] {
        // The first of these compiles the model and captures its graphs.
        serve(7)?;
        switch("start")?;
        serve(times)?;
        switch("stop")?;
    }
    serve(7)?;
    drop(requests);
    ensure!(server.wait()?.success(), "the server failed");

    let (recording, mut events) = (Recording::open(&[&folder])?, Batch::default());
    let run = recording.run().clone();
    let health = replay(recording, &mut events)?;
    same("warnings", &health.concerns[..], &[][..])?;
    let mut processes = run.processes.iter().zip(&health.counts);
    let windows = &processes.find(|(_, counts)| counts.kernels > 0).context("no kernel was recorded")?.0.windows;
    let within = |window| events.kernels.iter().filter(|own| Span::contains(window, own.work.span)).count();
    let (counts, of_graphs) = (
        Vec::from_iter(windows.iter().copied().map(within)),
        events.kernels.iter().filter(|own| own.work.graph != 0).count(),
    );
    let each = events.kernels.len() / 6;
    same("kernels by window", &counts[..], &[each, 2 * each, 3 * each][..])?;
    ensure!(
        of_graphs > 0 && of_graphs % 6 == 0 && events.kernels.len() == 6 * each,
        "{of_graphs} kernels of graphs, in {counts:?}"
    );
    Ok(format!("{counts:?} kernels for 1, 2 and 3 runs, of which {of_graphs} are of graphs"))
}
