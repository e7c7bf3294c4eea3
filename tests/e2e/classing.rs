//! Which kernels are communication, and what is made of a job that lacks a rank.

use serde_json::json;

use crate::corpus::corpus;
use crate::sandbox::{Go, Sandbox, checkout};
use crate::traces::each;

fn with_case(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::copy(checkout().join("tests/cases").join(name), sandbox.path("t.json")).unwrap();
    sandbox
}

fn split(sandbox: &Sandbox, trace: &str, flags: &str) -> [String; 2] {
    ["compute_ns", "exposed_communication_ns"].map(|key| each(&sandbox.explain(trace, flags)["devices"], key))
}

#[test]
fn an_exchange_between_experts_is_communication() {
    assert_eq!(split(&with_case("expert-exchange.json"), "t.json", ""), ["200000", "800000"]);
}

#[test]
fn a_send_or_receive_is_point_to_point_and_no_cause_for_a_warning() {
    let sandbox = with_case("send-recv-warning.json");
    assert_eq!(sandbox.columns("t.json -r collectives_trace", &["Unmatched"]), ["point to point"]);
    let said = sandbox.gpu_prof("stats t.json -r collectives_trace").go().exits(0).stderr;
    assert!(!said.contains("Not matched"), "{said}");
}

#[test]
fn the_stages_of_a_pipeline_send_and_receive_at_their_own_times() {
    let sandbox = Sandbox::new();
    for (rank, count) in [(0, 1), (1, 2), (2, 1)] {
        let kernel =
            |at| json!({"ph": "X", "cat": "kernel", "name": "ncclDevKernel_SendRecv", "ts": 100 * at, "dur": 9});
        let trace = json!({"distributedInfo": {"rank": rank}, "traceEvents": Vec::from_iter((1..=count).map(kernel))});
        sandbox.write(&format!("job/{rank}.json"), trace.to_string());
    }
    assert_eq!(sandbox.columns("job -r collectives_trace", &["Unmatched"]), ["point to point"; 4]);
    assert!(!sandbox.explain("job", "")["notes"].to_string().contains("Not matched"));
}

#[test]
fn each_config_adds_communication_kernels_for_the_commands_that_read() {
    let sandbox = Sandbox::new();
    sandbox.simulate("kernel work 1ms\nkernel Halo_swap 2ms\nkernel _ZN4ring4passEv 4ms", "").exits(0);
    assert_eq!(split(&sandbox, "out.gpuprof", ""), ["7000000", "0"]);
    sandbox.write("user/gpu-prof/config.toml", "[communication]\nkernels = ['halo_']");
    assert_eq!(split(&sandbox, "out.gpuprof", ""), ["5000000", "2000000"]);
    sandbox.write("run.toml", "communication.kernels = ['ring::pass']");
    assert_eq!(split(&sandbox, "out.gpuprof", "-c run.toml"), ["1000000", "6000000"]);
    assert_eq!(sandbox.columns("out.gpuprof -r ranks -c run.toml", &["Communication (ns)"]), ["6000000"]);
    sandbox.write("run.toml", "communication.kernels = ['']");
    sandbox
        .gpu_prof("stats out.gpuprof -c run.toml")
        .go()
        .exits(2)
        .says("run.toml:1: write a part of the kernel's name");
}

#[test]
fn a_kernel_that_a_config_calls_communication_is_not_replayed() {
    let sandbox = Sandbox::new();
    sandbox.write("run.toml", "communication.kernels = ['halo']");
    let ran = sandbox.simulate("kernel work 1ms\nkernel halo_swap 2ms", "-c run.toml --counters warps_launched");
    ran.exits(0).says("halo_swap, a communication kernel");
    assert_eq!(sandbox.info().count("measurements"), 1);
}

#[test]
fn with_a_rank_absent_only_a_communicator_that_is_known_to_be_whole_is_matched() {
    let sandbox = Sandbox::new();
    let scenario = "repeat 9\nrank 0\ncollective AllReduce 1MB 5ms\nend\nrank 1\ncollective AllReduce 1MB 4ms\nend\n\
        collective AllGather 1MB 1ms communicator=pair ranks=2\nend";
    sandbox.write("s", scenario);
    let job = |size: &str| {
        for rank in ["0", "1"] {
            let mut run = sandbox.gpu_prof(&format!("run -q --backend mock --scenario s -o {size}/{rank} -- true"));
            run.envs([("RANK", rank), ("WORLD_SIZE", size)]).go().exits(0);
        }
        let inputs = format!("{size}/0 {size}/1");
        let rows = sandbox.columns(&format!("{inputs} -r collectives"), &["Operation", "Matched", "Late Rank"]);
        (rows, each(&crate::traces::faults(&sandbox.explain(format!("{size}/0"), &format!("{size}/1"))), "subject"))
    };
    assert_eq!(job("2"), (vec!["AllReduce|9|1".to_owned(), "AllGather|9|".to_owned()], "rank 1".to_owned()));
    assert_eq!(job("3"), (vec!["AllReduce|0|".to_owned(), "AllGather|9|".to_owned()], String::new()));
}

#[test]
#[cfg_attr(not(has_corpus), ignore = "GPU_PROF_CORPUS is not set")]
fn a_real_job_without_one_of_its_ranks_blames_none_of_the_others() {
    let folder = corpus().join("kineto/v100-dlrm-8rank-nccl");
    for absent in ["worker3", "worker7"] {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("job")).unwrap();
        for file in folder.read_dir().unwrap().map(Result::unwrap) {
            if !file.file_name().to_string_lossy().starts_with(absent) {
                std::fs::copy(file.path(), sandbox.path("job").join(file.file_name())).unwrap();
            }
        }
        let rows = sandbox.columns("job -r collectives_trace", &["Ranks", "Late Rank", "Unmatched"]);
        assert_eq!(rows, ["7||not all its ranks were traced"; 8], "{absent}");
        let explained = sandbox.explain("job", "");
        assert!(explained["notes"].to_string().contains("8 collectives: not all its ranks were traced"));
        assert!(!each(&explained["findings"], "kind").contains("late_rank"));
    }
}
