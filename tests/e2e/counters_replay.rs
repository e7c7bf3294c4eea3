//! Application replay, on the simulated GPU, whose chip reads four counters in a pass.

use crate::sandbox::{Go, Ran, Sandbox};

const READ: &str = "dram__bytes_read.sum";
const WRITTEN: &str = "dram__bytes_write.sum";
/// Each takes a pass to itself, and each has the bytes read in it.
const THREE_PASSES: &str = "--counters a=dram_read_bytes+0*(ipc+issued_ipc+sm_active),\
    b=dram_read_bytes+0*(l1_hit_rate+l2_hit_rate+dram_busy),c=dram_read_bytes/dram_write_bytes+0*(inst_issued+inst_executed),\
    dram_read_bytes --replay application";

fn replay(sandbox: &Sandbox, script: &str) -> Ran {
    sandbox.write("test.scenario", "kernel k 1us");
    sandbox.run(&format!("--backend mock --scenario test.scenario {THREE_PASSES} -- sh -c")).arg(script).go()
}

#[test]
fn both_ways_to_replay_give_the_same_values_and_one_trace() {
    let [by_kernel, by_application] = ["kernel", "application"].map(|replay| {
        let sandbox = Sandbox::new();
        sandbox
            .run(&format!("--backend mock --counters memory,stalls,roofline --replay {replay} -- true"))
            .go()
            .exits(0);
        assert_eq!(sandbox.files_in("out.gpuprof").len(), 2);
        (sandbox.counters(&["Name", "Grid", "Counter", "Launches", "Avg", "Note"]), sandbox.tally("kernels"))
    });
    assert!(by_kernel.0.len() > 100 && by_kernel.0.iter().all(|row| row.ends_with('|')));
    assert_eq!(by_kernel, by_application);
}

#[test]
fn b19_a_counter_in_every_pass_counts_once_and_a_ratios_inputs_share_a_pass() {
    let sandbox = Sandbox::new();
    let varying = (1..=3).map(|run| format!("run {run}\nkernel varies 1us {READ}={run}00 {WRITTEN}={run}00\nend\n"));
    let scenario = format!("kernel steady 1us {READ}=512 {WRITTEN}=256\n{}", varying.collect::<String>());
    sandbox.simulate(&scenario, THREE_PASSES).exits(0).says("in 3 passes").says("run 3 of 3");
    let rows = sandbox.columns("out.gpuprof -r counters_trace", &["Name", "a", "b", "c", "dram_read_bytes (B)"]);
    assert_eq!(rows, ["steady|512|512|2|512", "varies|100|200|1|100"]);
}

#[test]
fn b19_kernels_are_paired_by_identity_and_the_rest_are_reported() {
    let sandbox = Sandbox::new();
    let [one, two, three] = [1, 2, 3].map(|size| format!("kernel k{size} 1us {READ}={size}\n"));
    let scenario = format!("run 1\n{one}{two}{three}end\nrun 2\n{three}{one}end\nrun 3\n{two}{three}{one}end");
    sandbox
        .simulate(&scenario, THREE_PASSES)
        .exits(0)
        .says("1 launch that not every run of the program made (1 of k2)");
    assert_eq!(sandbox.columns("out.gpuprof -r counters_trace", &["Name", "a", "b"]), ["k2|2|", "k3|3|3", "k1|1|1"]);
    assert_eq!(sandbox.info().health(), "not_measured");
}

#[test]
fn b19_the_plan_is_the_same_each_time() {
    let plan = || Sandbox::new().gpu_prof("counters plan all --replay application --backend mock").go().exits(0).stdout;
    assert!(plan().matches("Read in").count() > 10);
    assert_eq!(plan(), plan());
}

#[test]
fn a_run_that_fails_or_is_interrupted_is_the_last_and_is_kept() {
    for (second_run, status, why) in [
        ("exit 7", 7, "as the program exited with status 7"),
        ("kill -9 $$", 137, "SIGKILL"),
        ("trap 'exit 0' TERM; kill $PPID; for i in $(seq 500); do sleep 0.02; done", 1, "as it was interrupted"),
    ] {
        let sandbox = Sandbox::new();
        let ran = replay(&sandbox, &format!("echo run; if [ -e ran ]; then {second_run}; fi; : >ran")).exits(status);
        ran.prints("run\nrun\n").says("replay ended with run 2 of 3").says(why);
        assert_eq!(sandbox.counters(&["Counter", "Note"]), ["a|", "b|", "c|no value", "dram_read_bytes|"]);
    }
}

#[test]
fn each_run_reads_the_same_input_file() {
    let sandbox = Sandbox::new();
    let input = std::fs::File::open(sandbox.write("input", "words\n")).unwrap();
    sandbox
        .run(&format!("--backend mock {THREE_PASSES} -- cat"))
        .stdin(input)
        .go()
        .exits(0)
        .prints(&"words\n".repeat(3));
}

#[test]
fn a_program_with_nothing_to_measure_runs_once() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!("--backend mock {THREE_PASSES} --kernels nothing -- echo run")).go();
    ran.exits(1).prints("run\n").says("a match for --kernels");
}

#[test]
fn a_program_that_something_else_launches_cannot_be_run_again() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("--backend mock {THREE_PASSES} -- true"))
        .env("GPU_PROF_JOB", "1")
        .go()
        .exits(2)
        .says("Put the launcher after");
    sandbox.gpu_prof(&format!("env --backend mock {THREE_PASSES}")).go().exits(2).says("use --replay kernel");
}
