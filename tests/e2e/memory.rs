//! The agent and the plugin boundary under valgrind.

use crate::amd::Amd;
use crate::fakes::Fakes;
use crate::plugins::example_in_c;
use crate::sandbox::{GPU_PROF, Go, Sandbox};
use crate::traces::zoo;

/// The agent keeps much for the life of the process on purpose, so leaks are not looked for.
const VALGRIND: &str = "valgrind --quiet --error-exitcode=99 --trace-children=yes";

fn has_valgrind() -> Option<()> {
    crate::readers::runs("valgrind", "it needs valgrind on the PATH")
}

#[test]
fn a_use_after_free_is_caught() {
    or_skip!(has_valgrind());
    let sandbox = Sandbox::new();
    sandbox.write(
        "bad.c",
        "#include <stdlib.h>\nint main(void) { volatile char* p = malloc(1); free((void*)p); *p = 1; }",
    );
    sandbox.command("cc").args(["-w", "bad.c"]).go().exits(0);
    sandbox.run(&format!("-- {VALGRIND} ./a.out")).go().exits(99).says("Invalid write");
}

#[test]
fn the_agent_on_cupti_and_nvtx() {
    or_skip!(has_valgrind());
    let fakes = or_skip!(Fakes::get());
    for (flags, program, words, kind) in
        [("--counters ipc", "puppet", "init launch 1000 kernel k 9", "measurements"), ("", "markers", "", "ranges")]
    {
        let sandbox = Sandbox::new();
        let mut run = sandbox.run(&format!("{flags} -- {VALGRIND}"));
        run.arg(fakes.path(program)).args(words.split_whitespace()).envs(fakes.machine()).go().exits(0);
        assert!(sandbox.info().count(kind) > 0);
    }
}

#[test]
fn the_agent_on_roctx() {
    or_skip!(has_valgrind());
    let (amd, sandbox) = (or_skip!(Amd::get()), Sandbox::new());
    let mut run = amd.with_stand_in(10000).gpu_prof(&sandbox, &format!("run -o out.gpuprof -- {VALGRIND}"));
    run.arg(amd.path("hip_steps")).args("push a start b mark c stop pop".split(' ')).go().exits(0);
    assert_eq!(sandbox.tally("ranges"), ":a 1, :b 1");
}

#[test]
fn a_plugin_and_its_host() {
    or_skip!(has_valgrind());
    let sandbox = Sandbox::new();
    example_in_c(&sandbox, "libcount.so");
    let mut export = sandbox.command("env");
    export.args(VALGRIND.split(' ')).args([GPU_PROF, "export", "--sink", "./libcount.so"]).arg(zoo());
    assert!(export.go().exits(0).stdout.contains("kernels"));
}
