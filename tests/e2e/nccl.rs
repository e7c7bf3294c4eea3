//! What NCCL tells NVTX, through NVIDIA's own headers, with its kernels on the fake GPU.

use crate::fakes::Fakes;
use crate::sandbox::{Go, Sandbox};

/// Each collective that a kernel was found for.
fn collectives(sandbox: &Sandbox) -> Vec<String> {
    let headers = ["Communicator", "Operation", "Size (MB)", "Sequence", "Unmatched"];
    let rows = sandbox.columns("out.gpuprof -r collectives_trace", &headers);
    rows.iter().map(|row| row.replace("0x000000000000000", "")).collect()
}

#[test]
fn each_kernel_gets_the_collectives_that_it_was_launched_for() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = "ncclCommInitRankConfig 1 2 ncclCommSplit 2 9 ncclAllReduce 1 1000000 ncclAllGather 2 2000000 \
        capture ncclAllReduce 1 5 ( ncclBroadcast 1 1000000 ( ncclBroadcast 1 2000000 ) ) ncclSend 1 4000000 \
        ncclAllReduce 1 5000000 ( ncclAllReduce 1 1000000 ncclAllReduce 2 1000000 ) ncclAllReduce 0 6000000";
    fakes.run(&sandbox, "", "nccl", words).go().exits(0);
    assert_eq!(sandbox.info().health(), "", "a communicator's range ends with a payload");
    assert_eq!(
        collectives(&sandbox),
        [
            "1|AllReduce|1.000|0|not all its ranks were traced",
            "2|AllGather|2.000|0|no other rank",
            "1|Broadcast|3.000|2|not all its ranks were traced",
            "1|Send|4.000||point to point",
            "1|AllReduce|5.000|4|not all its ranks were traced",
            "2|AllReduce|2.000|1|launched with another communicator's",
            "|AllReduce|6.000||no other rank",
        ]
    );
}

#[test]
fn a_rank_whose_window_opens_later_still_agrees_on_the_sequence() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let call = "ncclAllReduce 1 1000000";
    for (rank, words) in [("0", format!("start {call} {call}")), ("1", format!("{call} start {call}"))] {
        let mut run = fakes.run(&sandbox, "--start profiler-api", "nccl", &format!("ncclCommInitRank 1 2 {words}"));
        run.envs([("GPU_PROF_JOB", "job"), ("RANK", rank)]).go().exits(0);
    }
    assert_eq!(collectives(&sandbox), ["1|AllReduce|1.000|0|missing on some ranks", "1|AllReduce|1.000|1|"]);
}

#[test]
fn collectives_outlive_a_kill_and_reach_the_tables() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = "ncclCommInitRank 255 8 ncclAllReduce 255 4096 kill";
    fakes.run(&sandbox, "--flush-interval 1h --sink jsonl", "nccl", words).go().exits(137);
    let rows = Vec::from_iter(sandbox.json_lines("out.jsonl").into_iter().filter(|row| row["kind"] == "collective"));
    let each = ["operation", "communicator", "sequence", "bytes", "ranks"]
        .map(|key| crate::traces::each(&rows[..].into(), key));
    assert_eq!(each, ["AllReduce", "0x00000000000000ff", "0", "4096", "8"]);
}

#[test]
fn a_range_can_have_its_name_in_a_payload() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    fakes.run(&sandbox, "--trace markers", "nccl", "payloads").go().exits(0);
    assert_eq!(sandbox.tally("ranges"), "library:embedded 1, library:its schema's name 1, library:pointed to 1");
    assert_eq!(sandbox.info().health(), "");
}

#[test]
fn the_calls_of_two_ranks_in_one_process_get_no_sequence() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = "ncclCommInitRank 1 4 ncclCommInitRank 1 4 ncclAllReduce 1 8 ncclAllReduce 1 8";
    fakes.run(&sandbox, "--sink text", "nccl", words).go().exits(0);
    let text = sandbox.read("out.txt");
    assert_eq!(text.matches("communicator=0x0000000000000001 bytes=8 ranks=4\n").count(), 2, "{text}");
}
