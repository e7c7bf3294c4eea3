//! The trace outlives the program.

use std::os::unix::process::CommandExt;

use crate::fakes::{Fakes, python};
use crate::sandbox::{Go, RECORDING, Sandbox};

#[test]
fn b1_a_killed_program_keeps_its_kernels_and_the_signal_shows() {
    let fakes = or_skip!(Fakes::get());
    for (signal, name) in [(9, "SIGKILL"), (11, "SIGSEGV"), (15, "SIGTERM")] {
        let sandbox = Sandbox::new();
        let mut run =
            fakes.puppet(&sandbox, "--flush-interval 20ms", &format!("init launch 1000 sleep 1000 signal {signal}"));
        run.go().exits(128 + signal).says(&format!("was killed by {name}")).says("The trace is incomplete");
        assert_eq!(sandbox.tally("kernels"), "quick() 1000");
    }
}

#[test]
fn b1_abort_and_exit_without_handlers_lose_nothing_even_between_flushes() {
    let fakes = or_skip!(Fakes::get());
    for (ending, status, health) in [("abort", 134, "incomplete"), ("_exit 3", 3, ""), ("exit 4", 4, "")] {
        let sandbox = Sandbox::new();
        fakes.puppet(&sandbox, "--flush-interval 1h", &format!("init launch 1000 {ending}")).go().exits(status);
        assert_eq!((sandbox.info().count("kernels"), sandbox.info().health().as_str()), (1000, health));
    }
}

#[test]
fn b1_the_trace_outlives_gpu_prof_too() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let mut run = fakes.puppet(&sandbox, "--flush-interval 20ms", "init launch 1000 sleep 1000 kill-group");
    assert_eq!(run.process_group(0).go().status, None);
    let info = sandbox.info();
    assert_eq!((info.count("kernels"), info.health().as_str()), (1000, "incomplete, incomplete"));
    assert_eq!(info.processes()[0]["ending"]["how"], "vanished");
}

#[test]
fn work_held_back_behind_an_endless_kernel_is_kept_once_and_that_kernel_is_named() {
    let fakes = or_skip!(Fakes::get());
    for (ending, status) in [("sleep 1000 signal 9", 137), ("sleep 200 launch 0", 0)] {
        let sandbox = Sandbox::new();
        let mut run =
            fakes.puppet(&sandbox, "--flush-interval 20ms", &format!("init launch 500 endless launch 500 {ending}"));
        run.go().exits(status).says("Kernel endless was launched but never finished").says("stream 13");
        assert_eq!([sandbox.tally("kernels"), sandbox.tally("api")], ["quick() 1000", "cudaLaunchKernel 1001"]);
    }
}

#[test]
fn python_keeps_every_range_up_to_the_instant_of_sigkill() {
    let script = "import os, nvtx\n\
        with nvtx.annotate('outer'):\n\
        \x20   for _ in range(20_000):\n\
        \x20       with nvtx.annotate('inner', domain='app', payload=1): pass\n\
        \x20   nvtx.mark('last words')\n\
        \x20   os.kill(os.getpid(), 9)\n";
    let sandbox = Sandbox::new();
    or_skip!(python(&sandbox, "", script)).go().exits(137).says("only markers are recorded").says("range \"outer\"");
    assert_eq!((sandbox.tally("ranges").as_str(), sandbox.info().count("marks")), (":outer 1, app:inner 20000", 1));
}

#[test]
fn b1_a_cut_part_is_read_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.simulate("repeat 40000\nkernel k 1us jitter=1us\nend", "").exits(0);
    let part = sandbox.files_in(RECORDING).into_iter().find(|name| name.contains("-process-")).unwrap();
    let whole = std::fs::read(sandbox.path(RECORDING).join(&part)).unwrap();
    for length in [0, 5, 100, whole.len() / 2, whole.len() - 1] {
        sandbox.write(&format!("{RECORDING}/{part}"), &whole[..length]);
        sandbox.gpu_prof(&format!("stats {RECORDING}")).go().exits(0).says(&format!("warning: The part {part}"));
        let kernels = sandbox.info().count("kernels");
        assert_eq!(
            (kernels > 0, kernels == 40_000),
            (length > 100, length == whole.len() - 1),
            "{kernels} in {length} bytes"
        );
    }
}
