//! `--keep` and `--every`: what is kept reads as a whole recording, and what goes wrong is saved.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::fakes::Fakes;
use crate::sandbox::{Go, RECORDING, Sandbox, checkout};

const SETUP: &str = "memory 10GB\nat model.py:3 build\nalloc weights 2GB pool=torch\n";
const STEP: &str = "at train.py:10 main\ncopy h2d 1MB 1ms\nat train.py:11 main\nalloc x 1MB pool=torch\nkernel forward 6ms jitter=100us
graph\nkernel node_a 4ms\nkernel node_b 8ms\nend\nfree x\nat train.py:12 main\nsync\n";

fn steps(count: u32) -> String {
    format!("repeat {count}\n{STEP}end\n")
}

fn pause(time: &str) -> String {
    format!("at train.py:20 main\ncpu {time}\n")
}

pub fn saves(sandbox: &Sandbox) -> Vec<String> {
    let folder = format!("{RECORDING}/saved");
    if sandbox.path(&folder).exists() { sandbox.files_in(&folder) } else { Vec::new() }
}

pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came to be that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn seconds_of(span: &serde_json::Value) -> f64 {
    (span["end"].as_f64().unwrap() - span["start"].as_f64().unwrap()) / 1e9
}

#[test]
fn what_is_kept_has_its_lines_nodes_and_memory_and_the_whole_runs_steps_and_totals() {
    let sandbox = Sandbox::new();
    sandbox.simulate(&[SETUP, &steps(50_000)].concat(), "--keep 60s").exits(0).says("The whole run has 49,999 steps");
    let info = sandbox.info();
    assert_eq!((info.health(), saves(&sandbox)), (String::new(), vec![]));
    let kept = seconds_of(&info.processes()[0]["span"]);
    assert!((60.0..120.0).contains(&kept), "{kept} s of 950");

    let lines = sandbox.columns("out.gpuprof -r lines", &["File", "Line"]);
    assert!(lines.contains(&"train.py|11".to_owned()), "{lines:?}");
    assert_eq!(sandbox.columns("out.gpuprof -r graphs", &["Name"]), ["node_a", "node_b"]);
    let held = sandbox.columns("out.gpuprof -r allocations", &["File", "Live At Peak (bytes)", "Live At End (bytes)"]);
    assert_eq!(held, ["model.py|2000000000|2000000000", "train.py|1000000|0"]);
    let totals = sandbox.columns("out.gpuprof -r totals", &["Name", "Count"]);
    assert_eq!(totals, ["node_b|50000", "forward|50000", "node_a|50000", "[copies]|50000"]);
    let history = sandbox.columns("out.gpuprof -r history", &["Steps"]);
    assert!(history.len() <= 256 && history.iter().map(|own| own.parse::<u64>().unwrap()).sum::<u64>() == 49_999);
    let explained = sandbox.explain(RECORDING, "");
    assert_eq!((&explained["steps"][0]["slow"], &explained["devices"][0]["slow_steps_ns"]), (&0.into(), &0.into()));

    sandbox.gpu_prof("merge out.gpuprof -o one.gpuprof").go().exits(0);
    assert_eq!(sandbox.columns("one.gpuprof -r totals", &["Name", "Count"]), totals);
    assert_eq!(sandbox.info_of("one.gpuprof").health(), "");
}

#[test]
fn one_slow_step_among_thousands_is_saved_with_its_line_also_if_it_outlasts_what_is_kept() {
    for time in ["300ms", "10m"] {
        let sandbox = Sandbox::new();
        let scenario = [SETUP, &steps(20_000), &pause(time), &steps(20_000)].concat();
        let ran = sandbox.simulate(&scenario, "--keep 60s").exits(0).says("Saving the trace around a step of");
        ran.says("Saved: gpu-prof explain out.gpuprof/saved/1-slow-step.gpuprof");
        assert_eq!(saves(&sandbox), ["1-slow-step.gpuprof"]);
        let save = "out.gpuprof/saved/1-slow-step.gpuprof";
        let finding = &sandbox.explain(save, "")["findings"][0];
        assert_eq!(
            (&finding["kind"], &finding["sources"][0]["line"]),
            (&"slow_steps".into(), &20.into()),
            "{finding:#}"
        );
        assert_eq!([sandbox.info_of(save).health(), sandbox.info().health()], ["", ""]);
        assert!(sandbox.info_of(save).count("kernels") > 3 * 3000, "it lacks what led up to it");
        assert_eq!(sandbox.explain(RECORDING, "")["steps"][0]["slow"], 0);

        sandbox.simulate(&steps(10), "--force").exits(0);
        assert!(!sandbox.path("out.gpuprof/saved").exists());
    }
}

#[test]
fn saves_are_limited_in_rate_and_a_pause_that_keeps_coming_is_saved_twice() {
    let sandbox = Sandbox::new();
    let close_together = ["300ms", "1s", "3s"].map(|time| pause(time) + &steps(100)).concat();
    let checkpoints = (steps(8000) + &pause("9s")).repeat(5);
    sandbox.simulate(&[steps(2000), close_together, checkpoints, steps(100)].concat(), "--keep 60s").exits(0);
    assert_eq!(saves(&sandbox), ["1-slow-step.gpuprof", "2-slow-step.gpuprof", "3-slow-step.gpuprof"]);
    let slow = sandbox.columns("out.gpuprof -r history", &["Slow Steps"]);
    assert_eq!(slow.iter().map(|own| own.parse::<u64>().unwrap()).sum::<u64>(), 8);
}

#[test]
fn a_failed_allocation_a_fault_and_each_kind_of_death_are_saved_and_a_clean_end_is_not() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let scenario =
        [SETUP, &steps(9000), "at train.py:30 main\nalloc big 9GB pool=torch failure=caught\n", &steps(9000)];
    sandbox.simulate(&scenario.concat(), "--keep 10s").exits(0);
    let findings = sandbox.explain("out.gpuprof/saved/1-out-of-memory.gpuprof", "")["findings"].clone();
    let finding = findings.as_array().unwrap().iter().find(|own| own["kind"] == "out_of_memory").unwrap();
    assert_eq!(finding["memory"]["request"]["line"], 30);

    for (words, saved, health) in [
        ("exit 0", None, ""),
        ("exit 3", Some("1-death.gpuprof"), ""),
        ("abort", Some("1-death.gpuprof"), "incomplete"),
        ("sleep 300 signal 9", Some("1-death.gpuprof"), "incomplete"),
        ("fault exit 1", Some("1-gpu-fault.gpuprof"), "gpu_fault"),
    ] {
        let sandbox = Sandbox::new();
        fakes.puppet(&sandbox, "--keep 10s", &format!("init launch 5 {words}")).go();
        assert_eq!(saves(&sandbox), Vec::from_iter(saved), "{words}");
        for info in saved.map(|name| sandbox.info_of(&format!("out.gpuprof/saved/{name}"))).iter() {
            assert!(
                info.count("kernels") == 5 && info.health().split(", ").next() == Some(health),
                "{words}: {}",
                info.health()
            );
        }
    }
}

/// It launches a kernel for each line that it is given, and then goes on with `rest`.
fn rank(fakes: &Fakes, sandbox: &Sandbox, rank: u32, rest: &str) -> Child {
    let mut run = fakes.puppet(sandbox, "-q --keep 10s", &format!("init serve {rest}"));
    run.envs([("SLURM_JOB_ID", "7"), ("SLURM_STEP_ID", "0"), ("SLURM_NTASKS", "3")])
        .env("SLURM_PROCID", rank.to_string());
    let mut child = run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "work_of_{rank}").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn the_death_of_one_rank_is_saved_on_all_and_dump_saves_a_running_job() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let mut ranks = [(0, ""), (1, "signal 9"), (2, "")].map(|(number, rest)| rank(fakes, &sandbox, number, rest));
    until("all have written", || sandbox.info().count("kernels") == 3);
    for number in [1, 2] {
        let name = format!("out-dump-{number}.gpuprof");
        sandbox.gpu_prof("dump out.gpuprof").go().exits(0).says(&format!("Wrote {name}, of 3 processes"));
        assert_eq!((sandbox.info_of(&name).health(), sandbox.info_of(&name).ranks()), (String::new(), vec![0, 1, 2]));
    }
    sandbox.gpu_prof("dump out.gpuprof -o out-dump-1.gpuprof").go().exits(1).says("--force");
    sandbox.gpu_prof("dump out-dump-1.gpuprof").go().exits(2).says("Name the folder that a job records in");

    ranks[1].wait().unwrap();
    let save = "out.gpuprof/saved/1-death.gpuprof";
    until("all are in the save", || sandbox.info_of(save).count("kernels") == 3);
    assert_eq!((sandbox.info_of(save).ranks(), sandbox.info_of(save).health()), (vec![0, 1, 2], "incomplete".into()));
    ranks.iter_mut().for_each(|own| _ = own.wait());
    assert_eq!(saves(&sandbox), ["1-death.gpuprof"]);
}

#[test]
fn windows_come_by_the_clock_and_steps_are_counted_between_them() {
    let sandbox = Sandbox::new();
    let scenario = [SETUP, &steps(8000), &pause("2s"), &steps(8000)]
        .concat()
        .replace("end\nfree x", "end\nsync\nkernel update 1ms\nfree x");
    sandbox.simulate(&scenario, "--every 60s --duration 1s --keep 1h").exits(0);
    let info = sandbox.info();
    let windows = info.processes()[0]["windows"].as_array().unwrap();
    let starts = Vec::from_iter(windows.iter().map(|own| (own["start"].as_f64().unwrap() / 1e9).round()));
    assert_eq!((starts, info.health()), (vec![0.0, 60.0, 120.0, 180.0, 240.0, 300.0], String::new()));
    assert!(windows.iter().all(|own| (seconds_of(own) - 1.0).abs() < 0.02), "{windows:?}");
    let explained = sandbox.explain(RECORDING, "");
    assert!((15_990..16_000).contains(&explained["whole_run"]["steps"].as_u64().unwrap()), "{explained:#}");
    assert!(explained["whole_run"]["longest_ns"].as_f64() > Some(2e9) && explained["steps"][0]["slow"] == 0);
    assert_eq!(explained["steps"].as_array().unwrap().len(), 1, "a step that was cut short is a kind: {explained:#}");
    let [span, idle] = ["span_ns", "idle_ns"].map(|key| explained["devices"][0][key].as_f64().unwrap());
    assert!((5.9e9..6.2e9).contains(&span) && idle < 0.01 * span, "{explained:#}");
    assert!(explained["devices"][0]["steady_ns"].as_f64() > Some(0.95 * span), "{explained:#}");
    // The trace has nothing of that step.
    assert_eq!(saves(&sandbox), [""; 0]);

    for (flags, words) in [
        ("--every 60s", "needs a `duration` that is shorter"),
        ("--every 1s --duration 1s", "needs a `duration` that is shorter"),
        ("--every 9s --duration 1s --start manual", "leave out `start`"),
        ("--max-size 1MB", "the least is 10MB"),
    ] {
        sandbox.simulate("", &format!("-f {flags}")).exits(2).says(words);
    }
}

#[test]
fn periodic_windows_put_no_callback_on_the_runtimes_calls_and_lose_no_launch() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = format!("init {}", "kernel a 1 kernel b 1 kernel c 1 sleep 2 ".repeat(300));
    let mut run = fakes.puppet(&sandbox, "--every 50ms --duration 10ms", &words);
    run.env("FAKE_CUPTI_ALLOWS_NO_RUNTIME_CALLBACK", "1").go().exits(0);
    let info = sandbox.info();
    assert!((1..900).contains(&info.count("kernels")) && info.health().is_empty(), "{}", info.0);
    assert!(info.processes()[0]["progress"]["steps"].as_u64() >= Some(298), "{}", info.0);
}

#[test]
fn the_example_configs_keep_a_recording() {
    for name in ["slurm", "systemd", "kubernetes"] {
        let (sandbox, config) = (Sandbox::new(), checkout().join(format!("config/left-on/{name}.toml")));
        let mut run = sandbox.run("--backend mock --prometheus out.prom -c");
        run.arg(config).args(["--", "true"]).go().exits(0);
        assert!(sandbox.info().processes()[0]["history"]["totals"].is_array(), "{name}");
    }
}
