//! What `top` finds in a recording, and what it reads for that.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use gpu_prof_core::{
    Allocation, Batch, Device, GpuWork, InFlight, Kernel, MemoryPool, MetricValue, NameId, Nanos, Sample, Span,
    Unfinished, WorkKind,
};
use gpu_prof_live::{JobState, Watcher};
use gpu_prof_recording::{Checkpoint, Header, Meta, NameTable, PartWriter, WindowEdge, folder};

use crate::fakes::Fakes;
use crate::sandbox::{Go, RECORDING, Ran, Sandbox};

const MS: Nanos = 1_000_000;
const SECOND: Nanos = 1000 * MS;

/// Asks again and again for a text, until that is as wanted.
#[track_caller]
pub fn eventually(mut text: impl FnMut() -> String, is_wanted: impl Fn(&str) -> bool) -> String {
    let began = Instant::now();
    loop {
        let text = text();
        if is_wanted(&text) {
            return text;
        }
        assert!(began.elapsed() < Duration::from_secs(120), "it stayed:\n{text}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A run whose program goes on until it is ended.
pub struct Job(Child);

impl Job {
    pub fn start(command: &mut std::process::Command) -> Job {
        Job(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn end(self) -> Ran {
        self.0.wait_with_output().unwrap().into()
    }
}

/// The part of a process that began 100 seconds ago and still runs. Times count from its start.
pub struct Running {
    part: PartWriter,
    names: NameTable,
    events: Batch,
    started: Nanos,
    launches: u64,
}

impl Running {
    pub fn new(sandbox: &Sandbox, job: &str, rank: u32) -> Running {
        let (now, environment) = (Header::for_this_process(job), [("RANK".into(), rank.to_string())].into());
        let (started, started_wall) = (1000 * SECOND, now.started_wall - 100 * SECOND);
        let header = Header { started, started_wall, pid: 100 + rank, environment, traces_gpu: true, ..now };
        let header = Header { window_rule: Some("now and then".to_owned()), ..header };
        std::fs::create_dir_all(sandbox.path(RECORDING)).unwrap();
        let mut part = PartWriter::create(&sandbox.path(RECORDING), header).unwrap();
        part.add_meta(&[device()]);
        Running { part, names: NameTable::default(), events: Batch::default(), started, launches: 0 }
    }

    pub fn window(&mut self, time: Nanos, open: bool) -> &mut Running {
        self.part.add_meta(&[Meta::Window(WindowEdge { time: self.started + time, open })]);
        self.flush()
    }

    /// `count` of them, each as long as half of `period`.
    pub fn kernels(&mut self, name: &str, from: Nanos, period: Nanos, count: Nanos) -> &mut Running {
        let name = self.names.intern(name.as_bytes());
        for start in (0..count).map(|at| self.started + from + at * period) {
            self.launches += 1;
            let span = Span::new(start, start + period / 2);
            let work = GpuWork { span, correlation: self.launches, ..GpuWork::default() };
            self.events.kernels.push(Kernel { work, name, ..Kernel::default() });
        }
        self.flush()
    }

    pub fn samples(&mut self, time: Nanos, values: [f64; 6]) -> &mut Running {
        let names = ["utilization", "memory_used", "power", "temperature", "sm_clock", "memory_clock"];
        for (name, value) in names.into_iter().zip(values) {
            let (counter, end) = (self.names.intern(format!("gpu_{name}").as_bytes()), self.started + time);
            let (span, value) = (Span::new(end - SECOND, end), MetricValue::new(value));
            self.events.samples.push(Sample { span, value, device: 0, counter });
        }
        self.flush()
    }

    pub fn pool(&mut self, time: Nanos, pool: MemoryPool, total: u64) -> &mut Running {
        self.events.allocations.push(Allocation { time: self.started + time, pool, total, ..Allocation::default() });
        self.flush()
    }

    fn flush(&mut self) -> &mut Running {
        self.part.add_names(self.names.take_new());
        self.part.add_events(&std::mem::take(&mut self.events));
        self.part.flush().unwrap();
        self
    }

    fn next_segment(&mut self) -> &mut Running {
        let mut next = self.part.next_segment(vec![device()], 0, None).unwrap();
        next.flush().unwrap();
        std::mem::replace(&mut self.part, next).close_continued().unwrap();
        self.names = NameTable::default();
        self
    }

    fn segment(&self, number: u32) -> PathBuf {
        self.part.path().with_extension(if number == 0 { "part".to_owned() } else { format!("{number}.part") })
    }
}

fn device() -> Meta {
    Meta::Device(Device { memory_bytes: 80_000_000_000, ..Device::default() })
}

/// With single spaces.
fn top(sandbox: &Sandbox, flags: &str) -> String {
    let printed = sandbox.gpu_prof(&format!("top {RECORDING} {flags}")).env("COLUMNS", "200").go().stdout;
    printed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

#[test]
fn it_has_the_figures_of_the_last_seconds_and_not_those_of_the_whole_run() {
    let sandbox = Sandbox::new();
    let scenario = "alloc weights 2GB pool=torch\nalloc buffers 1GB\n\
        repeat 30\nrange step\nat old.py:1 early\nkernel early 1s\nsync\nend\nend\n\
        repeat 100\nrange step\nat train.py:7 step\nkernel gemm 60ms\nat train.py:8 step\nkernel norm 15ms\nsync\n\
        at data.py:3 load\ncpu 25ms\nkernel early 1us\nsync\nend\nend";
    sandbox.simulate(scenario, "").exits(0);
    let shown = top(&sandbox, "");
    assert_has(&shown, &["the job has ended. It exited with status 0.", "SIMULATED", "exit 0 130 100 ms 75% "]);
    assert_has(&shown, &["5.00 s traced", "GPU 0: 75% busy, 3.00 GB allocated, 2.00 GB reserved"]);
    assert_has(&shown, &["Line\n60.0% 0.0% train.py:7 in step\n0.0% 25.0% data.py:3 in load\n15.0% 0.0% train.py:8"]);
    assert_has(&shown, &["Kernel\n60.0% 60.0 ms gemm\n15.0% 15.0 ms norm\n"]);
    assert!(!shown.contains("old.py") && !shown.contains("Power"), "{shown}");
}

#[test]
fn a_step_that_is_longer_than_the_interval_is_shown_whole() {
    let sandbox = Sandbox::new();
    sandbox.simulate("repeat 20\nrange step\nkernel forward 4s\nkernel backward 8s\nsync\nend\nend", "").exits(0);
    assert_has(
        &top(&sandbox, ""),
        &["exit 0 12.0 s 100% ", "12.0 s traced", "66.7% 8.00 s backward\n33.3% 4.00 s for"],
    );
}

#[test]
fn it_says_when_a_job_has_not_begun_when_it_was_killed_and_what_is_no_recording() {
    let sandbox = Sandbox::new();
    sandbox.gpu_prof("top nowhere").go().exits(1).says("Name the folder that the job records in");
    sandbox.gpu_prof("top no-driver").go().exits(1).says("is not a recording");
    sandbox.gpu_prof("top no-driver/libcuda.so.1").go().exits(1).says("is a file");
    sandbox.gpu_prof("env -o ready.gpuprof").go().exits(0);
    sandbox.gpu_prof("top ready.gpuprof").go().exits(0).prints("ready.gpuprof: no program has started yet.\n");

    let job = Job::start(&mut sandbox.run("-- cat"));
    eventually(|| top(&sandbox, ""), |own| own.contains("the job is running, and has not begun to use a GPU"));
    job.end().exits(0);
    assert_has(&top(&sandbox, ""), &["the job has ended, and used no GPU"]);

    or_skip!(Fakes::get()).puppet(&sandbox, "-f", "init launch 2 sleep 400 signal 9").go().exits(137);
    // As when the kill comes between making a segment and writing to it.
    let part = folder::parts(&sandbox.path(RECORDING)).unwrap().pop().unwrap();
    std::fs::write(part.with_extension("1.part"), "").unwrap();
    assert_has(&top(&sandbox, ""), &["It was killed by SIGKILL", " SIGKILL "]);
    sandbox.gpu_prof("top out.gpuprof --rank 3").go().exits(1).says("no process of rank 3");
}

#[test]
fn between_windows_it_has_the_last_window_with_its_age_and_the_newest_samples() {
    let sandbox = Sandbox::new();
    let (mut rank, mut fresh) = (Running::new(&sandbox, "job", 0), Running::new(&sandbox, "job", 1));
    rank.window(SECOND, true).kernels("first", SECOND, 10 * MS, 100).window(2 * SECOND, false);
    rank.window(3 * SECOND, true).kernels("second", 3 * SECOND, 10 * MS, 100).window(4 * SECOND, false);
    rank.next_segment().samples(50 * SECOND, [1.0; 6]).next_segment();
    rank.samples(99 * SECOND, [97.0, 61e9, 612.0, f64::NAN, 1980.0, 2619.0]);
    fresh.samples(99 * SECOND, [5.0, 1e9, 70.0, 30.0, 345.0, 2619.0]);
    let shown = top(&sandbox, "");
    assert_has(&shown, &["2 ranks running", "995 ms traced", "Kernel\n50.3% 5.00 ms second\n\n"]);
    assert_has(&shown, &["GPU 0: 50% busy, 61.0 GB of 80.0 GB in use, 97% utilization, 612 W, 1 C, SM clock 1980 MHz"]);
    assert_has(&shown, &["\n1 101 running 1.00 GB 5% 70 W 30 C 345 MHz 2619 MHz\n", "no GPU work has been traced yet"]);
    let age = regex::Regex::new(r"\n0 100 running .*50% (9[6-9] s|1\d\d s|\d min) ").unwrap();
    assert!(age.is_match(&shown) && !shown.contains("SIMULATED"), "{shown}");
    assert!(!top(&sandbox, "--rank 1").contains("second"));
}

#[test]
fn a_gpu_is_called_idle_only_while_it_is_traced_and_has_nothing_in_flight() {
    let sandbox = Sandbox::new();
    let mut rank = Running::new(&sandbox, "job", 0);
    rank.window(0, true).kernels("gemm", SECOND, 10 * MS, 100);
    assert_has(&top(&sandbox, ""), &[" idle ", "GPU 0: 0% busy", "gemm"]);
    let oldest = vec![Unfinished::new(WorkKind::Kernel, NameId(0), None, 1000)];
    let in_flight = InFlight { oldest, ..InFlight::default() };
    rank.part.add_meta(&[Meta::Checkpoint(Checkpoint { in_flight, ..Checkpoint::default() })]);
    rank.flush();
    assert_has(&top(&sandbox, ""), &["100 running ", "GPU 0: 50% busy"]);
}

#[test]
fn old_segments_are_not_opened_and_old_chunks_are_not_decoded() {
    let sandbox = Sandbox::new();
    let mut rank = Running::new(&sandbox, "job", 0);
    rank.kernels("old", 0, MS, 10).next_segment();
    // 200,000 a second for two seconds, of which a refresh takes the last 100,000.
    (0..40).for_each(|at| _ = rank.kernels("new", 90 * SECOND + at * 50 * MS, 5000, 10_000));
    // A reader that opened this would refuse it.
    std::fs::write(rank.segment(0), b"\x89GPUPROF\x63\0\0\0").unwrap();
    assert_has(&top(&sandbox, ""), &["500 ms traced", "GPU 0: 50% busy"]);
    std::fs::write(rank.segment(2), b"\x89GPUPROF\x63\0\0\0").unwrap();
    assert_has(&sandbox.gpu_prof("top out.gpuprof").go().exits(1).stdout, &["cannot be read", "version 99"]);
}

#[test]
fn what_was_seen_outlives_its_segment() {
    let (sandbox, giga) = (Sandbox::new(), 1_000_000_000);
    let (mut rank, mut watcher) = (Running::new(&sandbox, "job", 0), Watcher::new(&sandbox.path(RECORDING)));
    rank.kernels("gemm", SECOND, MS, 10).pool(SECOND, MemoryPool::Device, giga).pool(SECOND, MemoryPool::Blocks, 1);
    assert_eq!(watcher.snapshot().ranks[0].gauges.allocated(0), Some(giga + 1));
    rank.next_segment().pool(2 * SECOND, MemoryPool::Blocks, 2 * giga);
    std::fs::remove_file(rank.segment(0)).unwrap();
    let seen = watcher.snapshot().ranks.remove(0);
    assert_eq!((seen.gauges.allocated(0), &*seen.traced.unwrap().kernels[0].0), (Some(3 * giga), "gemm"));
}

#[test]
fn segments_that_come_and_go_never_make_a_running_process_look_ended_or_empty() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let shrink = r#"GPU_PROF_AGENT_SETTINGS=$(printf %s "$GPU_PROF_AGENT_SETTINGS" | sed 's/"segment_bytes":[0-9]*/"segment_bytes":1/') exec "$@""#;
    let words = format!("init {} serve", "push step launch 3 pop sleep 6 ".repeat(400));
    let mut run = sandbox.run("--flush-interval 5ms -- sh -c");
    let job =
        Job::start(run.args([shrink, "sh"]).arg(fakes.path("puppet")).args(words.split(' ')).envs(fakes.machine()));
    eventually(|| top(&sandbox, ""), |own| own.contains("traced, until"));

    let (recording, mut watcher) = (sandbox.path(RECORDING), Watcher::new(&sandbox.path(RECORDING)));
    let number = |path: &PathBuf| path.with_extension("").extension()?.to_str()?.parse::<u32>().ok();
    watcher.snapshot();
    std::thread::scope(|scope| {
        let deleter = scope.spawn(|| {
            let delete = || {
                let mut old = folder::parts(&recording).unwrap();
                let newest = old.iter().filter_map(number).max().unwrap_or(0);
                old.retain(|own| own.to_string_lossy().contains("-process-") && number(own).unwrap_or(0) + 2 < newest);
                folder::remove(&old).unwrap();
                newest.to_string()
            };
            eventually(delete, |newest| newest.parse::<u32>().unwrap() > 15)
        });
        while !deleter.is_finished() {
            let snapshot = watcher.snapshot();
            let is_sound = snapshot.job == JobState::Running && snapshot.error.is_none();
            assert!(is_sound && !snapshot.ranks[0].has_ended() && snapshot.ranks[0].traced.is_some(), "{snapshot:?}");
        }
    });
    job.end().exits(0);
    assert!(watcher.snapshot().ranks[0].has_ended());
}

#[test]
fn a_rank_that_was_started_again_has_one_row() {
    let sandbox = Sandbox::new();
    for scenario in ["kernel before 1ms", "cpu 1s\nkernel after 1ms"] {
        sandbox.write("test.scenario", scenario);
        let mut run = sandbox.run("--backend mock --scenario test.scenario -- true");
        run.envs([("GPU_PROF_JOB", "job"), ("RANK", "0")]).go().exits(0);
    }
    let shown = top(&sandbox, "");
    assert!(shown.contains("after") && !shown.contains("before"), "{shown}");
}
