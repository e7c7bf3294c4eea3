//! The file of `--prometheus`, as the real promtool judges it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use gpu_prof_core::MemoryPool;

use crate::fakes::skipped;
use crate::sandbox::{Go, Sandbox, checkout};
use crate::top::{Job, Running, assert_has, eventually};

const FILE: &str = "metrics/job.prom";

fn read(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path(FILE)).unwrap_or_default()
}

/// Of the series of that metric which have that label.
fn values(text: &str, metric: &str, label: &str) -> Vec<f64> {
    let series = text.lines().filter(|own| own.starts_with(&format!("gpu_prof_{metric}{{")) && own.contains(label));
    series.map(|own| own.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

fn check(sandbox: &Sandbox, text: &str) -> Option<()> {
    // promtool does not look for this, and the collector refuses it.
    let series = Vec::from_iter(text.lines().filter_map(|own| Some(own.rsplit_once("} ")?.0)));
    assert_eq!(BTreeSet::from_iter(&series).len(), series.len(), "{text}");
    let mut promtool = sandbox.command(std::env::var_os("PROMTOOL").unwrap_or("promtool".into()));
    promtool.args(["check", "metrics"]).stdin(File::open(sandbox.write("checked", text)).unwrap());
    let output = promtool.output().ok().or_else(|| skipped("it needs promtool, on the PATH or in PROMTOOL"))?;
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}\n{text}");
    Some(())
}

fn rank(sandbox: &Sandbox, folder: &str, rank: u32) -> Command {
    let mut run = sandbox.gpu_prof(&format!("run -q --backend mock -o {folder} --prometheus {FILE} -- cat"));
    run.env("GPU_PROF_JOB", "job").env("RANK", rank.to_string());
    run
}

#[test]
fn it_follows_the_job_has_every_documented_metric_and_claims_nothing_after_the_end() {
    let sandbox = Sandbox::new();
    let job = Job::start(&mut rank(&sandbox, "out.gpuprof", 0));
    eventually(|| read(&sandbox), |own| own.contains("gemm"));
    let mut other = Running::new(&sandbox, "job", 1);
    other.kernels("add", 99_000_000_000, 10_000_000, 50).pool(1, MemoryPool::Blocks, 7).pool(
        1,
        MemoryPool::Reserved,
        9,
    );
    other.samples(99_000_000_000, [97.0, 61e9, 612.0, 64.0, 1980.0, 2619.0]);
    let live = eventually(|| read(&sandbox), |own| own.contains("watts"));
    for (metric, value) in [
        ("gpu_utilization_ratio", 0.97),
        ("gpu_memory_used_bytes", 61e9),
        ("gpu_memory_size_bytes", 80e9),
        ("gpu_power_watts", 612.0),
        ("gpu_temperature_celsius", 64.0),
        ("gpu_sm_clock_hertz", 1.98e9),
        ("gpu_memory_clock_hertz", 2.619e9),
        ("memory_allocated_bytes", 7.0),
        ("memory_reserved_bytes", 9.0),
        ("step_duration_seconds", 0.01),
        ("traced_duration_seconds", 0.495),
    ] {
        assert_eq!(values(&live, metric, r#"rank="1""#), [value], "{metric}:\n{live}");
    }
    assert_eq!(values(&live, "gpu_power_watts", "").len(), 1, "what is not known is left out");
    assert_eq!((values(&live, "job_running", ""), values(&live, "steps_total", "")), (vec![1.0], vec![20.0]));
    assert_has(&live, &["# SIMULATED", r#"simulated="true""#, r#"file="model.py",function="forward",line="44"} 0.45"#]);
    // The launcher still has the lock on its part.
    assert_eq!(sandbox.info().0["programs"][0]["ending"]["how"], "running");

    drop(other);
    job.end().exits(0);
    let ended = read(&sandbox);
    assert_eq!(
        [values(&ended, "process_running", r#"rank="0""#), values(&ended, "process_exit_status", "")],
        [[0.0]; 2]
    );
    assert!(values(&ended, "gpu_busy_ratio", r#"rank="0""#).is_empty(), "{ended}");
    assert_eq!(sandbox.files_in("metrics"), [".job.prom.lock", "job.prom"]);

    let (pattern, manual) = (regex::Regex::new(r"gpu_prof_\w+").unwrap(), checkout().join("docs/flight-recorder.md"));
    let names = |text: &str| BTreeSet::from_iter(pattern.find_iter(text).map(|own| own.as_str().to_owned()));
    assert_eq!(names(&format!("{live}{ended}")), names(&fs::read_to_string(manual).unwrap()));
    or_skip!(check(&sandbox, &live).and(check(&sandbox, &ended)));
}

#[test]
fn labels_are_escaped_bounded_and_free_of_secrets_and_others_can_read_the_file() {
    let (sandbox, long) = (Sandbox::new(), "x".repeat(5000));
    let many = String::from_iter((0..50).map(|at| format!("at many.py:{at} f\nkernel small{at} 1us\n")));
    let scenario = format!(
        "at '{long}/a\"b\\c.py:3' 'f\x1b[2J'\nkernel 'q\"}} 1\\' 9ms\nkernel {long}1 8ms\nkernel {long}2 8ms\n{many}sync"
    );
    sandbox.write("test.scenario", scenario);
    sandbox.write("metrics/.keep", "");
    let run = format!(
        "umask 077; $G run --backend mock --scenario test.scenario --prometheus {FILE} -- sh -c 'read x; exit 3'"
    );
    let job = Job::start(&mut sandbox.shell(&format!("{run} --password=hunter2")));
    let text = eventually(|| read(&sandbox), |own| own.contains("kernel="));
    assert_has(&text, &[r#"kernel="q\"} 1\\""#, r#"x/a\"b\\c.py",function="f\\u{1b}[2J""#]);
    assert!(text.lines().all(|own| own.len() < 500) && !text.contains("hunter2"), "{text}");
    assert_eq!(["kernel", "line"].map(|own| values(&text, &format!("{own}_gpu_busy_ratio"), "").len()), [4, 5]);
    job.end().exits(3);
    let ended = read(&sandbox);
    assert_eq!([values(&ended, "job_running", ""), values(&ended, "process_exit_status", "")], [[0.0], [3.0]]);
    assert_eq!(sandbox.path(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o644);
    or_skip!(check(&sandbox, &text));
}

#[test]
fn the_runs_of_a_job_share_the_file_and_one_at_a_time_writes_it() {
    for folder in ["out.gpuprof", "out-%r.gpuprof"] {
        let sandbox = Sandbox::new();
        let running = |wanted: [f64; 3]| {
            let of_rank = |text: &str, at| values(text, "process_running", &format!("rank=\"{at}\""));
            eventually(|| read(&sandbox), |text| (0..3).all(|at| of_rank(text, at) == [wanted[at]]))
        };
        let first = Job::start(&mut rank(&sandbox, folder, 0));
        eventually(|| read(&sandbox), |own| !own.is_empty());
        let [second, third] = [1, 2].map(|at| Job::start(&mut rank(&sandbox, folder, at)));
        check(&sandbox, &running([1.0; 3]));
        let lock = File::open(sandbox.path("metrics/.job.prom.lock")).unwrap();
        assert!(lock.try_lock().is_err());
        first.end().exits(0);
        // While another has the lock, the rest write nothing, not even as they end.
        lock.lock().unwrap();
        let before = read(&sandbox);
        second.end().exits(0);
        assert_eq!(read(&sandbox), before);
        drop(lock);
        running([0.0, 0.0, 1.0]);
        third.end().exits(0);
        assert_eq!(values(&read(&sandbox), "process_running", ""), [0.0; 3]);
        assert!(values(&read(&sandbox), "job_running", "").iter().all(|&own| own == 0.0));
    }
}

#[test]
fn what_cannot_be_written_is_refused_before_the_program_starts() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| sandbox.gpu_prof(&format!("run -q --backend mock --prometheus {flags} -- touch ran")).go();
    sandbox.write(FILE, "theirs 1\n");
    run(FILE).exits(1).says("exists. Add --force");
    run("metrics").exits(1).says("is a folder");
    run("metrics/job.prom/below.prom").exits(1).says("cannot write");
    run("/dev/stdout").exits(1).says("a pipe or a device");
    let job = Job::start(&mut sandbox.gpu_prof("run --prometheus busy.prom -- cat"));
    eventually(|| sandbox.path("busy.prom").exists().to_string(), |own| own == "true");
    run("busy.prom").exits(1).says("in use by another job");
    job.end().exits(0);
    assert!(!sandbox.path("ran").exists() && !sandbox.path("touch.gpuprof").exists() && read(&sandbox) == "theirs 1\n");

    run(&format!("{FILE} --force")).exits(0);
    run(FILE).exits(0);
    assert_eq!(values(&read(&sandbox), "job_running", "touch-2.gpuprof"), values(&read(&sandbox), "job_running", ""));
    run("job.txt").exits(0).says("only files that end in .prom");
}

#[test]
fn a_later_failure_is_told_once_and_does_not_harm_the_job() {
    let sandbox = Sandbox::new();
    let script = "until mv metrics gone && : > metrics; do :; done; sleep 3; echo done";
    let ran = sandbox.run(&format!("--prometheus {FILE} -- sh -c")).arg(script).go().exits(0).prints("done\n");
    assert_eq!(ran.stderr.matches("The file of --prometheus is out of date").count(), 1, "{}", ran.stderr);
}

#[test]
fn env_says_that_it_passes_the_file_by() {
    let sandbox = Sandbox::new();
    sandbox.write("run.toml", "prometheus = 'job.prom'");
    sandbox.gpu_prof("env -c run.toml -o out.gpuprof").go().exits(0).says("`prometheus` is passed by");
    assert!(!sandbox.path("job.prom").exists());
}
