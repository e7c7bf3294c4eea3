//! What each command prints as JSON is what `docs/schemas` says.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gpu_prof_analysis::Report;
use gpu_prof_core::Collective;
use serde_json::{Value, json};

use crate::fakes::fetched;
use crate::made_up::{Rank, US};
use crate::sandbox::{Go, Sandbox, checkout};

/// In `tests`: real recordings of each sort, other profilers' traces, and the released formats.
const TRACES: [&str; 21] = [
    "cases/counter-mode-ranges.json",
    "cases/device-assert.gpuprof",
    "cases/expert-exchange.json",
    "expected/timeline_zoo/trace.sqlite",
    "expected/train_step/kineto.json.gz",
    "faults/known-counts-roofline.gpuprof",
    "planted/bad_index-stacks.gpuprof",
    "planted/garbage-stacks.gpuprof",
    "planted/nccl-graph.gpuprof",
    "planted/nccl-pipeline.gpuprof",
    "planted/nccl-skip.gpuprof",
    "planted/recompile-torch.gpuprof",
    "planted/transformer-shapes.gpuprof",
    "recordings/version-1-samples.gpuprof",
    "recordings/version-1.gpuprof",
    "stalls/cases-counted.gpuprof",
    "stalls/compiled.gpuprof",
    "stalls/graphs.gpuprof",
    "walkthroughs/blur.gpuprof",
    "walkthroughs/evaluate.gpuprof",
    "walkthroughs/job.gpuprof",
];
/// Of each report. The validator is slow.
const ROWS: usize = 12;

struct Outputs {
    sandbox: Sandbox,
    packages: PathBuf,
    /// Each with the command that printed it.
    files: Vec<(String, String)>,
}

impl Outputs {
    fn new() -> Option<Outputs> {
        let (sandbox, packages) = (Sandbox::new(), fetched("GPU_PROF_TEST_JSONSCHEMA")?);
        std::os::unix::fs::symlink(checkout().join("tests"), sandbox.path("tests")).unwrap();
        Some(Outputs { sandbox, packages, files: Vec::new() })
    }

    fn print(&self, words: &str) -> Value {
        let printed = self.sandbox.shell(&format!("\"$G\" {words} --format json")).go().exits(0).stdout;
        serde_json::from_str(&printed).unwrap()
    }

    fn keep(&mut self, schema: &str, words: &str, output: &Value) {
        let name = format!("{schema}.{}.json", self.files.len());
        self.sandbox.write(&name, output.to_string());
        self.files.push((name, words.to_owned()));
    }

    fn add(&mut self, schema: &str, words: &str) {
        self.keep(schema, words, &self.print(words));
    }

    /// Returns the reports that had rows.
    fn add_reports(&mut self, trace: &str) -> Vec<String> {
        let names = Vec::from_iter(Report::ALL.iter().map(|report| report.name)).join(",");
        let words = format!("stats {trace} -r {names},lines:all,operators:shapes,kernels:base");
        let mut reports = self.print(&words);
        for rows in reports.as_object_mut().unwrap().values_mut().filter_map(Value::as_array_mut) {
            *rows = rows.iter().step_by(rows.len() / ROWS + 1).cloned().collect();
        }
        self.keep("stats", &words, &reports);
        let filled = reports.as_object().unwrap().iter().filter(|(_, rows)| **rows != json!([]));
        filled.map(|(name, _)| name.clone()).collect()
    }

    fn faults(&self) -> Vec<String> {
        let mut validate = self.sandbox.command("python3");
        validate
            .arg("tests/readers/validate.py")
            .arg(checkout().join("docs/schemas"))
            .env("PYTHONPATH", &self.packages);
        let printed = validate.args(self.files.iter().map(|(name, _)| name)).go().exits(0).stdout;
        let with_command = |line: &str| {
            let (_, words) = self.files.iter().find(|(name, _)| line.starts_with(name)).unwrap();
            format!("{line}, from {words}")
        };
        printed.lines().map(with_command).collect()
    }
}

#[test]
fn the_json_of_every_command_follows_its_schema() {
    let mut outputs = or_skip!(Outputs::new());
    // What no committed recording has: a flight recorder's history, and calls of MPI.
    let mut rank = Rank::new(&outputs.sandbox, "mpi.gpuprof", "a", 0, 0);
    rank.kernel("gemm", US, [2 * US, 9 * US]).mpi("MPI_Barrier", Collective::default(), [10 * US, 20 * US]);
    rank.end();
    let simulated = "repeat 40\nrange step\nkernel gemm 2ms\nsync\nend\nend\nkernel stuck forever";
    outputs.sandbox.simulate(simulated, "--keep 60s").exits(0);
    let (mut filled, made_here) = (BTreeSet::new(), ["out.gpuprof", "mpi.gpuprof"].map(String::from));
    for trace in TRACES.map(|name| format!("tests/{name}")).into_iter().chain(made_here) {
        outputs.add("explain", &format!("explain {trace}"));
        outputs.add("info", &format!("info {trace}"));
        filled.extend(outputs.add_reports(&trace));
    }
    let empty = Vec::from_iter(Report::ALL.iter().map(|report| report.name).filter(|name| !filled.contains(*name)));
    assert!(empty.is_empty(), "no trace has rows for {empty:?}");
    for (schema, words) in [
        ("annotate", "annotate tests/stalls/cases.gpuprof"),
        ("annotate", "annotate tests/stalls/compiled.gpuprof"),
        ("counters-list", "counters list --backend mock"),
        ("counters-plan", "counters plan overview --backend mock"),
        ("diff", "diff tests/planted/loader-torch.gpuprof tests/planted/dataset-stacks.gpuprof"),
        ("diff", "diff tests/stalls/cases.gpuprof tests/stalls/cases.gpuprof"),
        ("diff", "diff tests/faults/shared-memory-overview.gpuprof tests/faults/shared-memory-overview.gpuprof"),
        ("env", "env --backend mock -o env.gpuprof"),
        ("query", "query tests/planted/nccl-skip.gpuprof 'SELECT *, 0.5 FROM kernels LIMIT 20'"),
        ("stats", "stats tests/stalls/cases.gpuprof -r kernels"),
    ] {
        outputs.add(schema, words);
    }
    let faults = outputs.faults();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_key_or_a_value_that_a_schema_lacks_breaks_it() {
    let (mut outputs, trace) = (or_skip!(Outputs::new()), "tests/planted/nccl-skip.gpuprof");
    let changes = [
        ("explain", "", "/findings/0/sources/0", "colour", json!(1)),
        ("explain", "", "/findings/0", "kind", json!("new")),
        ("info", "", "/processes/1/devices/0", "colour", json!(1)),
        ("stats", "-r lines", "/0", "Colour", json!(1)),
        ("stats", "-r lines,steps", "/steps/0", "Step", json!("one")),
    ];
    for (command, flags, place, key, value) in changes.clone() {
        let mut output = outputs.print(&format!("{command} {trace} {flags}"));
        output.pointer_mut(place).unwrap()[key] = value;
        outputs.keep(command, place, &output);
    }
    assert_eq!(outputs.faults().len(), changes.len());
}

#[test]
fn every_command_that_prints_json_has_a_schema() {
    let page = std::fs::read_to_string(checkout().join("docs/commands.md")).unwrap();
    let with_format = page.split("\n## ").filter(|section| section.contains("`--format"));
    let wanted = with_format.map(|section| format!("{}.json", section.lines().next().unwrap().replace(' ', "-")));
    let published = checkout().join("docs/schemas").read_dir().unwrap();
    let published = published.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(BTreeSet::from_iter(wanted), BTreeSet::from_iter(published));
}
