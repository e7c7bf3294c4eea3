//! Python's stacks on every version, from real interpreters that launch on the fake driver.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gpu_prof_core::{Batch, OUTER_FRAMES, ProcessId, Run, Stack, TraceSink, TraceSource};
use gpu_prof_recording::Recording;

use crate::fakes::{Fakes, fetched};
use crate::sandbox::{Go, RECORDING, Ran, Sandbox, checkout};
use crate::traces::each;

const VERSIONS: [&str; 6] = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"];

fn python(version: &str) -> Option<PathBuf> {
    Some(fetched("GPU_PROF_TEST_PYTHONS")?.join(version).join("bin/python"))
}

/// conda-forge's, and the system's.
pub fn pythons() -> Option<Vec<PathBuf>> {
    VERSIONS.into_iter().map(python).chain([Some("python3".into())]).collect()
}

fn record(sandbox: &Sandbox, python: &Path, script: &Path, words: &str) -> Option<Ran> {
    let mut command = sandbox.run("--force --");
    command.arg(python).arg("-B").arg(script).args(words.split_whitespace());
    Some(command.envs(Fakes::get()?.machine()).go().exits(0))
}

fn workload() -> PathBuf {
    checkout().join("tests/workloads/python_stacks.py")
}

#[derive(Default)]
struct Seen {
    /// A kernel's name and its launch's stack, until both have come.
    waiting: BTreeMap<(usize, u64), [Option<String>; 2]>,
    /// How often each such pair came.
    launches: BTreeMap<[String; 2], u64>,
    samples: BTreeSet<String>,
    processes: BTreeSet<usize>,
}

impl TraceSink for Seen {
    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        let kernels = batch.kernels.iter().map(|own| (own.work.correlation, 0, own.name));
        for (correlation, at, name) in kernels.chain(batch.calls.iter().map(|own| (own.correlation, 1, own.stack))) {
            let pair = self.waiting.entry((process.0, correlation)).or_default();
            pair[at] = Some(run.names.get(name).to_owned());
            if pair.iter().all(Option::is_some) {
                let pair = self.waiting.remove(&(process.0, correlation)).unwrap();
                *self.launches.entry(pair.map(Option::unwrap)).or_default() += 1;
                self.processes.insert(process.0);
            }
        }
        let sampled = batch.stack_samples.iter().flat_map(|own| [own.stack, own.holder_stack]);
        self.samples.extend(sampled.map(|stack| run.names.get(stack).to_owned()));
        Ok(())
    }
}

impl Seen {
    fn of(sandbox: &Sandbox) -> Seen {
        let (recording, mut seen) = (Recording::open(&[sandbox.path(RECORDING)]).unwrap(), Seen::default());
        assert_eq!(recording.run().problems, []);
        gpu_prof_trace::replay(recording, &mut seen).unwrap();
        assert!(seen.waiting.values().all(|[kernel, _]| kernel.is_none()), "a kernel has no launch");
        seen
    }

    /// Checks each launch against its kernel's name, and returns the functions that they were made in.
    #[track_caller]
    fn checked_functions(&self, python: &Path) -> BTreeSet<&str> {
        let mut functions = BTreeSet::new();
        for [kernel, stack] in self.launches.keys() {
            let frames = Stack(stack).frames().filter(|&frame| frame != OUTER_FRAMES);
            if kernel != "at shutdown" {
                assert_eq!(&String::from_iter(frames.clone().map(|frame| format!("{frame};"))), kernel, "{python:?}");
            }
            functions.extend(frames.take(1).map(|frame| frame.function));
        }
        functions
    }
}

#[test]
fn stacks_are_pythons_own_in_generators_coroutines_exec_recursion_threads_forks_and_at_shutdown() {
    let sandbox = Sandbox::new();
    for python in or_skip!(pythons()) {
        or_skip!(record(&sandbox, &python, &workload(), "cases"));
        let seen = Seen::of(&sandbox);
        let functions = seen.checked_functions(&python);
        let wanted = "inner_generator <genexpr> <lambda> ticks task <module> é descend __init__ value forked __del__";
        assert!(wanted.split(' ').all(|own| functions.contains(own)), "{python:?}: {functions:?}");
        let cut = seen.launches.keys().filter(|[_, stack]| Stack(stack).frames().any(|own| own == OUTER_FRAMES));
        assert_eq!((cut.count(), seen.processes.len()), (2, 2), "{python:?}");
    }
}

/// `cargo xtask stress` makes it last ten minutes.
#[test]
fn no_line_is_wrong_while_code_objects_are_made_and_freed() {
    let long = std::env::var("GPU_PROF_TEST_STRESS_SECONDS").ok();
    let (long, seconds) = (long.as_ref(), long.as_deref().unwrap_or("3"));
    let stress = |python: &Path| {
        let sandbox = Sandbox::new();
        or_skip!(record(&sandbox, python, &workload(), &format!("stress {seconds}")));
        let seen = Seen::of(&sandbox);
        let launched_in = seen.checked_functions(python).len();
        let frames = seen.samples.iter().flat_map(|stack| Stack(stack).frames());
        let sampled = Vec::from_iter(
            frames.filter(|frame| frame.function.starts_with("made_") && frame.file.starts_with("made_")),
        );
        for frame in &sampled {
            assert_eq!(format!("{}_{}", frame.file.trim_end_matches(".py"), frame.line), frame.function, "{python:?}");
        }
        let launches: u64 = seen.launches.values().sum();
        let seen =
            format!("{python:?}: {launches} launches in {launched_in} functions, {} sampled frames", sampled.len());
        assert!(launched_in > 20 && !sampled.is_empty(), "{seen}");
        long.inspect(|_| writeln!(io::stderr(), "{seen}").unwrap());
    };
    let pythons = or_skip!(pythons());
    std::thread::scope(|scope| pythons.iter().for_each(|python| _ = scope.spawn(|| stress(python))));
}

#[test]
fn a_free_threaded_python_gets_no_stacks_and_one_warning() {
    let sandbox = Sandbox::new();
    let ran = or_skip!(record(&sandbox, &or_skip!(python("3.14t")), &workload(), "cases"));
    ran.says("free-threaded");
    // One for each of its two processes.
    assert_eq!(sandbox.info().health(), "fallback, fallback");
    assert!(sandbox.info().count("kernels") > 200 && sandbox.columns("out.gpuprof -r lines", &["File"]).is_empty());
}

/// Each waits in every step, at the line that is marked.
const WAITS: [(&str, &str); 3] = [
    ("host_bound", "def wait():\n    time.sleep(0.03)  # planted"),
    ("garbage_collection", "heap = [[own] for own in range(600_000)]\ndef wait():\n    gc.collect()  # planted"),
    (
        "gil_contention",
        "sums = []
def hog():
    while True: sums.append(sum(range(300_000)))  # planted
threading.Thread(target=hog, daemon=True).start()
def wait():
    sums.clear()
    while not sums: time.sleep(0.0002)",
    ),
];

#[test]
fn a_gap_has_its_kind_and_its_line_on_every_version() {
    let sandbox = Sandbox::new();
    let main = "driver = ctypes.CDLL('libcuda.so.1')
driver.cuInit(0)
for _ in range(20):
    driver.cuLaunchKernel(b'step', 1, 1, 1, 1)
    wait()";
    for (kind, wait) in WAITS {
        let text = format!("import ctypes, gc, threading, time\n{wait}\n{main}\n");
        let line = text.lines().position(|line| line.ends_with("# planted")).unwrap() + 1;
        let script = sandbox.write("script.py", text);
        for python in or_skip!(pythons()) {
            or_skip!(record(&sandbox, &python, &script, ""));
            let findings = &sandbox.explain(RECORDING, "")["findings"];
            let finding = findings.as_array().unwrap().iter().find(|own| own["kind"] == kind);
            let lines = finding.map(|own| each(&own["sources"], "line")).unwrap_or_default();
            assert_eq!(lines.split(' ').next(), Some(&*line.to_string()), "{python:?} {kind}: {findings:#}");
        }
    }
}
