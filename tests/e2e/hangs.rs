//! A hang is told while it lasts, from a real Python on the fake driver.

use std::process::{Child, Stdio};

use serde_json::Value;

use crate::fakes::Fakes;
use crate::flight::{saves, until};
use crate::sandbox::{Go, RECORDING, Ran, Sandbox, checkout};

/// `body` begins at line 10. The program ends when its input does.
fn start(sandbox: &Sandbox, flags: &str, body: &str) -> Option<Child> {
    let events = std::fs::read_to_string(checkout().join("tests/fakes/fake.h")).unwrap();
    let events = events.split_once("enum FakeEvent {").unwrap().1.split_once('}').unwrap().0.replace('\n', "");
    let script = format!(
        "import os, signal, sys, threading, time
from ctypes import *
cuda = CDLL('libcuda.so.1')
{events} *_ = range(99)
for number in signal.valid_signals() - {{signal.SIGKILL, signal.SIGSTOP}}: signal.signal(number, lambda *_: os._exit(77))
def loader(): time.sleep(600)
threading.Thread(target=loader, daemon=True).start()
cuda.cuInit(0)
cuda.cuLaunchKernel(b'before', 1, 1, 1, 1)
{body}",
        events = events.trim().trim_end_matches(',').to_owned() + ","
    );
    sandbox.write("script.py", script);
    let mut run = sandbox.run(&format!("{flags} -- python3 script.py"));
    Some(
        run.env("GPU_PROF_HANG_AFTER", "500ms")
            .envs(Fakes::get()?.machine())
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    )
}

fn has_hung(sandbox: &Sandbox) -> bool {
    sandbox.gpu_prof("info --format json out.gpuprof").go().stdout.contains(r#""kind": "hang""#)
}

fn user_lines(finding: &Value) -> Vec<String> {
    let line = |own: &Value| own["frames"][own["user_frame"].as_u64().unwrap() as usize].as_str().unwrap().to_owned();
    finding["threads"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .map(|own| own.rsplit('/').next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_kernel_its_line_and_each_threads_stack_are_named_while_it_hangs() {
    let sandbox = Sandbox::new();
    let body =
        "cuda.fake_happen(LAUNCH_ENDLESS)\ncuda.fake_happen(LAUNCH_BEHIND_ENDLESS)\nsys.stdin.read()\nos._exit(0)";
    let run = or_skip!(start(&sandbox, "--keep 200ms", body));
    until("it is told", || has_hung(&sandbox));
    let save = "out.gpuprof/saved/1-hang.gpuprof";
    until("it is saved", || sandbox.gpu_prof("info").arg(save).go().status == Some(0));
    for recording in [RECORDING, save] {
        let finding = &sandbox.explain(recording, "")["findings"][0];
        assert_eq!((&finding["kind"], &finding["sources"][0]["line"]), (&"hang".into(), &10.into()), "{finding:#}");
        assert!(
            finding["title"].as_str().unwrap().ends_with("it is in kernel endless, launched at script.py:10"),
            "{finding:#}"
        );
        assert_eq!(user_lines(finding), ["script.py:12 in <module>", "script.py:6 in loader"]);
    }
    assert_eq!((sandbox.info_of(save).health(), sandbox.info_of(save).count("kernels")), ("hang".into(), 1));
    assert!(sandbox.gpu_prof("top --once out.gpuprof").go().exits(0).stdout.contains("HUNG"));

    let ran = Ran::from(run.wait_with_output().unwrap()).exits(0);
    ran.says("is at script.py:6 in loader").says("Top finding: The GPU has finished nothing for");
    assert_eq!(saves(&sandbox), ["1-hang.gpuprof"]);
    // The save came a second after it was noticed.
    assert!(sandbox.info().processes()[0]["hangs"][0]["duration"].as_f64() > Some(1.4e9));
}

#[test]
fn between_windows_a_thread_that_stays_in_a_call_is_the_sign_and_its_return_ends_the_hang() {
    let sandbox = Sandbox::new();
    let body = "cuda.fake_happen(WAIT_FOR_INPUT)\nos._exit(0)";
    let run = or_skip!(start(&sandbox, "--every 1000h --duration 1ms", body));
    until("it is told", || has_hung(&sandbox));
    let finding = &sandbox.explain(RECORDING, "")["findings"][0];
    assert!(finding["title"].as_str().unwrap().ends_with("of which the last was kernel before"), "{finding:#}");
    assert_eq!(finding["sources"][0]["line"], 10, "{finding:#}");

    Ran::from(run.wait_with_output().unwrap()).exits(0).says("It has gone on.");
    assert_eq!(
        (&sandbox.explain(RECORDING, "")["findings"][0]["is_over"], sandbox.info().health()),
        (&true.into(), "no_window".into())
    );
}

#[test]
fn an_idle_program_a_kernel_that_stays_beside_other_work_and_a_fault_are_no_hang() {
    for (flags, body) in [
        ("", "time.sleep(1.5)"),
        ("--every 1000h --duration 1ms", "time.sleep(1.5)"),
        (
            "--hang-after 1s",
            "cuda.fake_happen(LAUNCH_ENDLESS)\nfor _ in range(250): cuda.fake_happen(LAUNCH); time.sleep(0.01)\nos.kill(os.getpid(), 9)",
        ),
        ("", "cuda.fake_happen(FAULT); time.sleep(1.5)"),
    ] {
        let sandbox = Sandbox::new();
        or_skip!(start(&sandbox, flags, body)).wait_with_output().unwrap();
        assert!(sandbox.info().processes()[0]["hangs"].is_null(), "{body}");
    }
}
