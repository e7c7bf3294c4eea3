//! A flight recorder that runs for long stays in its bounds, and can be read and killed at any moment. `cargo xtask soak` runs
//! these at full length.
#![allow(clippy::print_stdout)]

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use gpu_prof_core::{Batch, Health, ProblemKind, TraceSource};
use gpu_prof_recording::{Recording, folder};
use rustix::process::{Pid, Signal, kill_process};

use crate::flight::{saves, until};
use crate::sandbox::{RECORDING, Sandbox};

fn is_at_full_length() -> bool {
    std::env::var_os("GPU_PROF_TEST_SOAK").is_some()
}

/// Steps of 20 ms and 100 kernels, in `parts` of that many. A pause of another length follows each part.
fn simulation(sandbox: &Sandbox, (parts, steps): (u32, u32), flags: &str) -> Command {
    let layer =
        "at model.py:7 layer\nkernel gemm 250us jitter=50us\nat model.py:8 layer\nkernel relu 100us jitter=50us";
    let step = format!("range step\nalloc x 1MB pool=torch\nrepeat 50\n{layer}\nend\nfree x\nsync\nend");
    let part = |at: u32| format!("repeat {steps}\n{step}\nend\ncpu {}ms\n", 200 << (at % 12));
    sandbox.write("test.scenario", String::from_iter((0..parts).map(part)));
    let mut run = sandbox.run(&format!("-f -q --backend mock --scenario test.scenario {flags} -- true"));
    run.stderr(Stdio::null());
    run
}

fn pid_of_agent(sandbox: &Sandbox, launcher: &Child) -> u32 {
    let children = format!("/proc/{0}/task/{0}/children", launcher.id());
    let pid = || std::fs::read_to_string(&children).ok()?.trim().parse::<u32>().ok();
    let has_header = |pid| {
        let parts = folder::parts(&sandbox.path(RECORDING)).unwrap_or_default();
        let is_own = |part: &Path| folder::Writer::named(part).is_some_and(|own| own.pid == pid);
        parts.iter().any(|part| is_own(part) && part.metadata().is_ok_and(|own| own.len() > 0))
    };
    until("the program records", || pid().is_some_and(has_header));
    pid().unwrap()
}

/// Each link counts in full.
fn size_of(path: &Path) -> u64 {
    let entries = path.read_dir().map(|entries| entries.flatten().map(|own| size_of(&own.path())).sum());
    entries.unwrap_or_else(|_| path.metadata().map_or(0, |own| own.len()))
}

struct Nothing;

impl gpu_prof_core::TraceSink for Nothing {
    fn write(&mut self, _: &gpu_prof_core::Run, _: gpu_prof_core::ProcessId, _: &Batch) -> std::io::Result<()> {
        Ok(())
    }
}

/// Reads every event, and fails on any warning but those.
fn read(path: &Path, allowed: &[ProblemKind]) -> Health {
    let recording = Recording::open(&[path]).unwrap();
    assert_eq!(recording.run().processes.len(), 1);
    let health = gpu_prof_trace::replay(recording, &mut Nothing).unwrap();
    let is_early = health.total().gpu_work() == 0;
    let is_true = |kind| allowed.contains(&kind) || is_early && kind == ProblemKind::Empty;
    assert!(health.concerns.iter().all(|own| is_true(own.problem.kind)), "{:#?}", health.concerns);
    health
}

fn resident_kb(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok())
}

fn stays_in_bounds(length: (u32, u32), keep: &str, megabytes: u64) {
    let sandbox = Sandbox::new();
    let mut run = simulation(&sandbox, length, &format!("--keep {keep} --max-size {megabytes}MB")).spawn().unwrap();
    let (pid, path) = (pid_of_agent(&sandbox, &run), sandbox.path(RECORDING));
    let (mut sizes, mut memory) = (Vec::new(), Vec::new());
    let reads = std::thread::scope(|scope| {
        let read = || resident_kb(pid).map(|_| read(&path, &[ProblemKind::StillRunning]));
        let reader = scope.spawn(move || std::iter::from_fn(read).count());
        while let Some(kilobytes) = resident_kb(pid) {
            memory.push(kilobytes);
            sizes.push(size_of(&path));
            std::thread::sleep(Duration::from_millis(2));
        }
        reader.join().unwrap()
    });
    assert!(run.wait().unwrap().success());
    let (most, saves) = (sizes.into_iter().max().unwrap(), saves(&sandbox));
    let [early, late] =
        [1, 3].map(|quarter| *memory.chunks(memory.len().div_ceil(4)).nth(quarter).unwrap().iter().max().unwrap());
    println!(
        "simulated: at most {most} bytes; {early} kB in the second quarter, {late} in the last; {reads} reads; {saves:?}"
    );
    assert!(most <= megabytes * 1_000_000 && reads > 0 && saves.len() >= 2);
    // In a run of seconds, the queue to the writer may be full only late.
    let steps = u64::from(length.0 * length.1);
    assert!(late <= early + early / 20 + if steps < 1_000_000 { 30_000 } else { 0 });
    assert_eq!(sandbox.info().processes()[0]["progress"]["steps"], steps - 1);
    saves.iter().for_each(|save| _ = read(&path.join("saved").join(save), &[]));
}

#[test]
fn the_size_holds_where_it_is_the_limit_and_a_reader_never_sees_a_fault() {
    stays_in_bounds((8, 4000), "1m", 10);
}

#[test]
fn the_size_holds_where_the_time_is_the_limit() {
    stays_in_bounds(if is_at_full_length() { (24, 180_000) } else { (4, 4000) }, "60s", 200);
}

#[test]
fn ranks_share_the_size() {
    let sandbox = Sandbox::new();
    let mut run = simulation(&sandbox, (6, 4000), "--keep 1m --max-size 30MB");
    run.envs([("GPU_PROF_JOB", "job"), ("WORLD_SIZE", "3")]);
    let (mut ranks, mut most) = (["0", "1", "2"].map(|rank| run.env("RANK", rank).spawn().unwrap()), 0);
    while ranks.iter_mut().any(|rank| rank.try_wait().unwrap().is_none()) {
        most = most.max(size_of(&sandbox.path(RECORDING)));
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!((12_000_000..=30_000_000).contains(&most), "{most}");
    assert!(sandbox.info().processes().iter().all(|own| own["lacks_beginning"] == true));
}

#[test]
fn a_kill_at_any_moment_leaves_a_recording_with_no_false_warning() {
    let (sandbox, mut random) = (Sandbox::new(), 1_u64);
    let mut with_old_ones_gone = 0;
    for _ in 0..if is_at_full_length() { 200 } else { 12 } {
        let mut run = simulation(&sandbox, (1000, 2000), "--keep 5s --max-size 200MB").spawn().unwrap();
        let pid = pid_of_agent(&sandbox, &run);
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        std::thread::sleep(Duration::from_micros((random >> 33) % 500_000));
        kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(137));
        // It was killed in the middle of a step.
        let (path, true_ones) = (sandbox.path(RECORDING), [ProblemKind::Incomplete, ProblemKind::OpenRanges]);
        assert!(read(&path, &true_ones).concerns.iter().any(|own| own.problem.kind == ProblemKind::Incomplete));
        saves(&sandbox).iter().for_each(|save| _ = read(&path.join("saved").join(save), &true_ones));
        with_old_ones_gone += u32::from(Recording::open(&[path]).unwrap().run().processes[0].lacks_beginning);
    }
    println!("simulated: {with_old_ones_gone} kills came after the first segment had been deleted");
    assert!(with_old_ones_gone > 0);
}
