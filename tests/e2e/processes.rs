//! Children are followed through fork, exec and multiprocessing.

use std::process::Stdio;

use crate::fakes::{Fakes, python};
use crate::sandbox::{Go, Ran, Sandbox};

#[test]
fn b2_children_forked_during_flushes_neither_crash_nor_repeat_the_parent() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    // Each child closes the range that it inherited, and has one of its own.
    let children =
        ["exit 0", "signal 15"].map(|ending| format!("launch 20000 fork pop push child pop {ending} parent wait "));
    let words = format!("init push parent {} pop", children.concat().repeat(2));
    fakes.puppet(&sandbox, "--flush-interval 1ms", &words).go().exits(0).prints(&"status 0\nsignal 15\n".repeat(2));
    assert_eq!(sandbox.info().count_by_process("kernels"), [0, 0, 0, 0, 80_000]);
    assert_eq!([sandbox.tally("ranges"), sandbox.info().health()], [":child 4, :parent 1", "incomplete, incomplete"]);
}

#[test]
fn b3_a_lingering_child_is_noted_and_not_waited_for() {
    let sandbox = Sandbox::new();
    // The child ignores signals and keeps stdout. It ends when the test closes its input, after gpu-prof has.
    let mut run = sandbox.run("--backend mock -- sh -c");
    run.arg("exec 3<&0; (trap '' TERM INT HUP; read line <&3) & exit 5").stdin(Stdio::piped());
    let mut gpu_prof = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let input = gpu_prof.stdin.take();
    gpu_prof.wait().unwrap();
    drop(input);
    Ran::from(gpu_prof.wait_with_output().unwrap()).exits(5).says("child process").says("still running").says("gemm");
}

#[test]
fn b6_every_worker_has_a_part_and_exec_keeps_both_halves() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = "fork init launch 10 _exit 0 parent  fork init launch 20 failed-exec launch 1 exit 0 parent \
                 fork init launch 30 execl 35 parent  wait  init launch 40 exec init launch 50";
    let ran = fakes.puppet(&sandbox, "--flush-interval 1h", words).go().exits(0).says("186 kernels, from 6 processes");
    assert!(ran.stdout.contains("arguments") && ran.stdout.contains("intact"), "{ran:?}");
    let info = sandbox.info();
    assert_eq!((info.count_by_process("kernels"), info.health()), (vec![10, 21, 30, 35, 40, 50], String::new()));
    let by_kernels =
        |count: u64| info.processes().iter().find(|process| process["counts"]["kernels"] == count).unwrap();
    assert_eq!((&by_kernels(40)["pid"], &by_kernels(40)["ending"]["how"]), (&by_kernels(50)["pid"], &"exec".into()));
}

#[test]
fn multiprocessing_workers_keep_their_ranges_however_they_start_and_end() {
    let script = "import multiprocessing, sys, nvtx\n\
        def work(_):\n\
        \x20   with nvtx.annotate('work', domain='pool'): pass\n\
        if __name__ == '__main__':\n\
        \x20   work(0)\n\
        \x20   for method in ['fork', 'spawn', 'forkserver']:\n\
        \x20       context = multiprocessing.get_context(method)\n\
        \x20       child = context.Process(target=work, args=[0]); child.start(); child.join()\n\
        \x20       with context.Pool(2) as pool: pool.map(work, range(10))\n";
    let sandbox = Sandbox::new();
    or_skip!(python(&sandbox, "--flush-interval 1h", script)).go().exits(0);
    assert_eq!(sandbox.tally("ranges"), "pool:work 34");
    assert!(sandbox.info().processes().len() >= 7);
}

#[test]
fn the_users_own_preload_keeps_working() {
    let fakes = or_skip!(Fakes::get());
    for backend in ["cupti", "mock"] {
        let sandbox = Sandbox::new();
        let words = if backend == "mock" { "say hello _exit 3" } else { "init launch 420 say hello _exit 3" };
        let mut run = fakes.puppet(&sandbox, &format!("--backend {backend}"), words);
        run.env("LD_PRELOAD", fakes.path("preload.so")).go().exits(4).prints("preloaded hello\n");
        assert_eq!(sandbox.info().count("kernels"), 420);
    }
}

#[test]
fn a_program_that_reuses_our_descriptor_keeps_its_file_and_its_trace() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    fakes.puppet(&sandbox, "--flush-interval 1h", "init launch 5 reuse-descriptors own.txt launch 5").go().exits(0);
    assert_eq!((sandbox.read("own.txt").as_str(), sandbox.info().count("kernels")), ("", 10));
}
