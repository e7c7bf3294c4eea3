//! PyTorch's traces, as they are really found.

use crate::sandbox::{GPU_PROF, Go, Sandbox};
use crate::traces::{gzipped, kineto};

fn trace_of(sandbox: &Sandbox, content: impl AsRef<[u8]>) -> (Vec<String>, String) {
    sandbox.write("trace", content);
    let rows = sandbox.columns("trace -r gpu_trace:nvtx-name:base", &["Start (ns)", "Duration (ns)", "Name"]);
    (rows, sandbox.info_of("trace").health())
}

const CLEAN: [&str; 3] = ["4999|4000|[CUDA memcpy Host-to-Device]", "64216|15777|step/gemm", "80999|1|naïve"];

#[test]
fn nanoseconds_at_the_scale_of_the_epoch_are_exact() {
    let sandbox = Sandbox::new();
    assert_eq!(trace_of(&sandbox, kineto(0)), (CLEAN.map(str::to_owned).to_vec(), String::new()));
    assert_eq!(sandbox.info_of("trace").0["wall_origin_ns"], 1_712_195_495_533_100_001u64);
    let headers = ["GrdX", "Reg/Trd", "StcSMem (MB)", "Bytes (MB)", "SrcMemKd", "Device", "Strm"];
    let rows = sandbox.columns("trace -r gpu_trace", &headers);
    assert_eq!(rows, ["|||0.008|Pinned|Tesla V100 (0)|7", "32|72||||Tesla V100 (0)|7", "|||||Tesla V100 (0)|7"]);
}

#[test]
fn a_trace_reads_alike_however_it_was_saved() {
    let (sandbox, clean) = (Sandbox::new(), kineto(0));
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let events = &clean[clean.find("[\n").unwrap()..=clean.rfind(']').unwrap()];
    let saved: [Vec<u8>; 9] = [
        gzipped(clean.as_bytes()),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        utf16,
        events.into(),
        clean.replace("\n],", ",\n],").into(),
        clean.replace("\"bytes\": 8000", "\"bandwidth\": inf, \"bytes\": \"8000\", \"queued\": ").into(),
        clean.replace("aten::mm", "say \"hi\" in C:\\users\t").into(),
        clean
            .replace("\"kernel\"", "\"Kernel\"")
            .replace("gpu_memcpy", "Memcpy")
            .replace("cuda_runtime", "Runtime")
            .into(),
        clean
            .replace("\"tid\": 7,", "\"tid\": \"stream 7\",")
            .replace("\"tid\": 77", "\"tid\": 140737353971520")
            .into(),
    ];
    for (index, content) in saved.iter().enumerate() {
        assert_eq!(trace_of(&sandbox, content), (CLEAN.map(str::to_owned).to_vec(), String::new()), "{index}");
    }
    let latin1: Vec<u8> = clean.chars().map(|c| c as u8).collect();
    assert_eq!(trace_of(&sandbox, latin1).0[2], "80999|1|na\u{fffd}ve");
}

#[test]
fn the_base_time_counts_though_it_follows_the_events() {
    let sandbox = Sandbox::new();
    let relative = kineto(0)
        .replace("17121954955", "")
        .replace("\"traceName\"", "\"baseTimeNanoseconds\": 1700000000000000001, \"traceName\"");
    assert_eq!(trace_of(&sandbox, relative).0, CLEAN);
    assert_eq!(sandbox.info_of("trace").0["wall_origin_ns"], 1_700_000_000_033_100_002u64);
}

#[test]
fn a_trace_that_was_never_closed_keeps_its_whole_events() {
    let (sandbox, clean) = (Sandbox::new(), kineto(0));
    let (rows, health) = trace_of(&sandbox, &clean[..clean.find("\n],").unwrap()]);
    assert_eq!((rows, health), (CLEAN.map(str::to_owned).to_vec(), "damaged".to_owned()));
    assert_eq!(trace_of(&sandbox, &clean[..clean.find("\"correlation\": 3}}\n").unwrap()]).0, CLEAN[..2]);
    sandbox.gpu_prof("stats trace").go().exits(0).says("trace is damaged: it was never closed");

    let packed = gzipped(clean.as_bytes());
    assert_eq!(
        trace_of(&sandbox, &packed[..packed.len() - 6]),
        (CLEAN.map(str::to_owned).to_vec(), "damaged".to_owned())
    );
    sandbox.write("trace", &clean[..clean.find("traceEvents").unwrap()]);
    sandbox.gpu_prof("stats trace").go().exits(1).says("trace is damaged, and nothing of it could be read");
}

#[test]
fn a_garbled_event_costs_only_itself() {
    let sandbox = Sandbox::new();
    assert_eq!(trace_of(&sandbox, kineto(0).replace("\"dur\": 4,", "\0\0\0")).0, CLEAN[1..]);
    sandbox.gpu_prof("stats trace").go().says("not JSON in 1 place, from byte");
}

#[test]
fn a_time_of_zero_is_impossible_only_where_the_clock_has_long_been_running() {
    let sandbox = Sandbox::new();
    let (rows, health) = trace_of(&sandbox, kineto(0).replace("1712195495533181", "0"));
    assert_eq!((rows, health), (CLEAN.map(str::to_owned)[..2].to_vec(), "impossible_timestamps 1".to_owned()));
    let kernel = |time| format!(r#"{{"ph": "X", "cat": "kernel", "name": "k", "ts": {time}, "dur": 1}}"#);
    assert_eq!(trace_of(&sandbox, format!("[{}, {}]", kernel(0), kernel(5))).0, ["0|1000|k", "5000|1000|k"]);
}

#[test]
fn a_slow_pipe_is_read_with_a_progress_bar_on_a_terminal_and_none_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.gz", gzipped(kineto(0).as_bytes()));
    // The pipe stays open until the bar has been drawn, however slow the machine.
    // The brackets keep the pattern from finding itself: `screen` starts with this command line.
    let feed = "(for _ in $(seq 600); do grep -qs '[R]eading' screen && break; sleep 0.1; done; cat trace.gz)";
    let screen = sandbox.on_terminal(&format!("{feed} | $G stats /dev/stdin -r kernels"));
    assert!(screen.contains("Reading stdin") && screen.contains("at::gemm<float>"), "{screen}");
    let piped = "(sleep 1; cat trace.gz) | \"$0\" stats /dev/stdin -r kernels";
    assert_eq!(sandbox.command("sh").args(["-c", piped, GPU_PROF]).go().exits(0).stderr, "");
}

#[test]
fn a_ranks_file_that_is_empty_is_missed() {
    let sandbox = Sandbox::new();
    sandbox.write("job/rank0.pt.trace.json", kineto(0));
    ["job/rank1.pt.trace.json", "job/settings.json"].iter().for_each(|name| _ = sandbox.write(name, ""));
    let ran = sandbox.gpu_prof("stats job").go().exits(0).says("Left out: job/rank1.pt.trace.json");
    assert!(!ran.stderr.contains("settings"), "{}", ran.stderr);
}
