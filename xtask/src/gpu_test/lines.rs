//! The lines of Python programs: of their work, and of what was planted in them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gpu_prof_core::{BACKWARD, CallRole};

use super::traced::{Traced, Waiting, same, sum, trace};
use crate::rig::{Check, Rig};

pub const CHECKS: &[(&str, Check)] =
    &[("lines of a transformers model", users_share), ("lines beside Python's traceback", tracebacks)];
pub const TIMED_CHECKS: &[(&str, Check)] = &[
    ("lines and modules of the backward pass", modules),
    ("lines of five planted causes", |rig| planted(rig, &CAUSES)),
];
pub const FAULTING_CHECKS: &[(&str, Check)] =
    &[("the line of a bad index", |rig| planted(rig, &[("bad_index.py", "gpu_fault")]))];

const MODEL: &str = "language_model.py";
const CAUSES: [(&str, &str); 5] = [
    ("planted/dataset.py", "data_loading"),
    ("planted/item.py", "synchronization"),
    ("planted/garbage.py", "garbage_collection"),
    ("planted/gil.py", "gil_contention"),
    ("planted/recompile.py", "compilation"),
];

fn users_share(rig: &Rig) -> Result<String> {
    let script = rig.source(MODEL);
    let traced = trace(rig, &[], &["python3", &script])?.ended(0, &[])?;
    traced.says(&format!("{MODEL}:"))?;
    let (events, rows) = (&traced.events, traced.report(rig, "lines")?);
    let work = events.kernels.iter().map(|own| own.work).chain(events.copies.iter().map(|own| own.work));
    let whole: i64 = work.chain(events.memsets.iter().map(|own| own.work)).map(|own| own.span.duration()).sum();
    let share = sum(rows.iter().filter(|row| row["File"] == *script), "GPU Time (ns)") / whole as f64;
    let seen = format!(
        "{:.3}% of the GPU's time, in {} kernels, is on the script's lines",
        100.0 * share,
        events.kernels.len()
    );
    ensure!((0.99..=1.0).contains(&share), "{seen}");
    Ok(seen)
}

fn tracebacks(rig: &Rig) -> Result<String> {
    let kept = rig.folder()?.join("tracebacks.json").display().to_string();
    let Traced { run, events, .. } = trace(rig, &[], &["python3", &rig.source(MODEL), &kept])?.ended(0, &[])?;
    let theirs: Vec<Vec<String>> = serde_json::from_slice(&std::fs::read(kept)?)?;
    let ranges = BTreeMap::from_iter(events.ranges.iter().map(|range| ((range.thread, range.span.start), range)));
    let (mut compared, mut backward) = (0, 0);
    for call in events.calls.iter().filter(|call| call.role == CallRole::Launch) {
        let before = ranges.range(..(call.thread, call.span.start)).next_back().map(|own| own.1);
        let Some(range) = before.filter(|own| own.thread == call.thread && own.span.contains(call.span)) else {
            continue;
        };
        let stack = run.names.stack(call.stack);
        let frames = stack.frames().skip_while(|frame| frame.function != "__torch_dispatch__");
        let ours = Vec::from_iter(frames.filter(|&frame| frame != BACKWARD).map(|frame| frame.to_string()));
        same("a launch's stack", &ours, &theirs[run.names.get(range.name).parse::<usize>()?])?;
        (compared, backward) = (compared + 1, backward + usize::from(stack.is_backward()));
    }
    let seen = format!("{compared} launches have Python's own whole stack, {backward} of them in the backward pass");
    ensure!(compared >= 1000 && backward > 0, "{seen}");
    Ok(seen)
}

fn modules(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &["--trace=torch"], &["python3", &rig.source(MODEL)])?.ended(0, &[])?;
    let rows = traced.report(rig, "modules")?;
    let of = |module: &str| {
        let columns = ["GPU Time (ns)", "Backward GPU Time (ns)", "GPU Ops"];
        columns.map(|column| sum(rows.iter().filter(|row| row["Module"] == module), column))
    };
    let layers = [0, 1, 2, 3].map(|layer| of(&format!("GPT2LMHeadModel.transformer.h.{layer}.mlp.c_fc")));
    let unplaced = of("(no module)")[1] / of("GPT2LMHeadModel")[1];
    let seen = format!(
        "forward, backward and count of each c_fc: {layers:?}; backward in no module: {unplaced:.3} of the model's"
    );
    // A linear layer has two products in its backward pass for one in its forward pass.
    let is_whole =
        |&[forward, backward, count]: &[f64; 3]| (1.0..4.0).contains(&(backward / forward)) && count == layers[0][2];
    ensure!(layers.iter().all(is_whole) && unplaced < 0.1, "{seen}");
    Ok(seen)
}

/// Its number and its text.
pub fn planted_line(script: &str) -> Result<(usize, String)> {
    let text = std::fs::read_to_string(script)?;
    let (number, line) = (1..).zip(text.lines()).find(|own| own.1.ends_with("# planted")).context("no such comment")?;
    Ok((number, line.trim().to_owned()))
}

fn planted(rig: &Rig, causes: &[(&str, &str)]) -> Result<String> {
    let waiting = causes.iter().map(|(script, _)| Waiting::start(rig, script)).collect::<Result<Vec<_>>>()?;
    let runs = waiting.into_iter().map(Waiting::go).collect::<Result<Vec<_>>>()?;
    let mut seen = Vec::new();
    for (traced, &(script, kind)) in runs.iter().zip(causes) {
        let (path, explanation) = (rig.source(script), traced.explanation(rig)?);
        let (finding, (line, planted)) = (&explanation["findings"][0], planted_line(&path)?);
        let first = &finding["sources"][0];
        let is_right = finding["kind"] == kind && first["file"] == *path && first["line"] == line;
        ensure!(is_right && first["text"] == planted, "{script}: {finding:#}");
        traced.says(&format!("{}:{line}", script.trim_start_matches("planted/")))?;
        seen.push(format!("{kind} {:.0}%", 100.0 * first["share"].as_f64().context("no share")?));
    }
    Ok(format!("each is the first finding, and its line comes first with: {}", seen.join(", ")))
}
