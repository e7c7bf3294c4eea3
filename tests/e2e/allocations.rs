//! Reports, findings, diffs and exports on memory, from simulated runs.

use serde_json::{Value, json};

use crate::sandbox::{Go, RECORDING, Ran, Sandbox};

const LINES: [&str; 4] = ["Line", "Live At Peak (bytes)", "Live At End (bytes)", "Allocations"];

/// Forty steps on a GPU of 10 GB, after `before`. Each does `within` while its activations are live.
fn training(before: &str, activations: &str, within: &str) -> String {
    format!(
        "memory 10GB
         {before}
         at train.py:1 main
         alloc weights 2GB pool=torch
         repeat 40
           range step
             at train.py:2 main
             alloc activations {activations} pool=torch
             kernel forward 2ms
             backward
               alloc gradient 1MB pool=torch
               kernel backward 3ms
               free gradient
             end
             at train.py:3 main
             {within}
             free activations
             sync
           end
         end"
    )
}

fn run(sandbox: &Sandbox, scenario: &str, status: i32) -> Ran {
    sandbox.write("test.scenario", scenario);
    sandbox.run("-f --backend mock --scenario test.scenario -- sh -c").arg(format!("exit {status}")).go().exits(status)
}

fn findings(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.explain(RECORDING, "")["findings"].as_array().unwrap().clone()
}

fn on_memory(sandbox: &Sandbox) -> Vec<Value> {
    findings(sandbox).into_iter().filter(|own| own["memory"].is_object()).collect()
}

#[test]
fn the_report_has_what_was_live_at_the_peak_of_the_chosen_times() {
    let sandbox = Sandbox::new();
    let before = "memory 10GB others=1GB\n at setup.py:7 main\n alloc probe 6GB library=libcudnn.so\n free probe
        at setup.py:8 main\n alloc ring 500MB library=libnccl.so.2\n alloc staging 3GB pool=pinned library=libtorch_cuda.so";
    run(&sandbox, &training(before, "1GB", ""), 0).says("Peak memory: 6.00 GB in use of 10.0 GB.");
    let rows = sandbox.columns("out.gpuprof -r allocations", &LINES);
    assert_eq!(
        rows,
        ["7|6000000000|0|1", "1|0|2000000000|1", "8|0|500000000|1", "2|0|0|80", "8|3000000000|3000000000|1"]
    );
    let rows = sandbox.columns("out.gpuprof -r allocations --steps 10-12", &LINES);
    assert_eq!(rows[..3], ["1|2000000000|2000000000|0", "2|1001000000|0|6", "8|500000000|500000000|0"]);
    let pools = sandbox.columns("out.gpuprof -r memory_use --steps 10", &["Pool", "Library", "At Peak (bytes)"]);
    let wanted = ["PyTorch||3001000000", "reserved by PyTorch||3001000000", "device|libnccl.so.2|500000000"];
    assert_eq!(pools[..3], wanted);
    assert_eq!(pools[3..], ["other processes||1000000000", "size||10000000000", "pinned|libtorch_cuda.so|3000000000"]);
    let screen = sandbox.gpu_prof("stats -r allocations out.gpuprof").go().exits(0).stdout;
    assert!(screen.contains("train.py:2") && screen.contains("allocated by libnccl.so.2"), "{screen}");
    assert_eq!(on_memory(&sandbox), [Value::Null; 0]);
}

#[test]
fn a_merged_file_has_the_same_report_and_a_cut_one_keeps_the_total() {
    let sandbox = Sandbox::new();
    run(&sandbox, &training("", "1GB", "repeat 3000\n alloc a 1kB pool=torch\n end\n repeat 3000\n free a\n end"), 0);
    sandbox.gpu_prof("merge out.gpuprof -o whole.gpuprof").go().exits(0);
    let rows = sandbox.columns("whole.gpuprof -r allocations", &LINES);
    assert_eq!(rows, ["1|2000000000|2000000000|1", "2|1000000000|0|80", "3|3000000|0|120000"]);
    assert_eq!(rows, sandbox.columns("out.gpuprof -r allocations", &LINES));
    sandbox.gpu_prof("merge out.gpuprof --steps 10-19 -o cut.gpuprof").go().exits(0);
    assert_eq!(sandbox.columns("cut.gpuprof -r allocations", &LINES)[0], "|2000000000|2000000000|0");
}

#[test]
fn each_cause_of_running_out_is_told_first_with_its_request_and_its_holders() {
    let sandbox = Sandbox::new();
    let scattered =
        "at cache.py:5 fill\n repeat 7\n alloc big 1GB pool=torch\n free big\n alloc part 600MB pool=torch\n end";
    for (before, activations, cause, first, words) in [
        ("", "9GB", "live", "train.py:2", "and live tensors held 2.00 GB"),
        ("", "11GB", "request", "train.py:2", "which is more than the GPU has"),
        (scattered, "1500MB", "fragmentation", "cache.py:5", "and 2.80 GB was lost to fragmentation"),
        ("memory 10GB others=7GB", "1500MB", "other_process", "train.py:1", "and another process held 7.00 GB"),
        ("memory 10GB limit=3GB", "1500MB", "limit", "train.py:1", "and met a limit"),
    ] {
        run(&sandbox, &training(before, activations, ""), 1)
            .says("Top finding: Out of memory: train.py:2 asked for")
            .says(words)
            .says(first);
        let all = findings(&sandbox);
        let (memory, source) = (&all[0]["memory"], &all[0]["sources"][0]);
        assert_eq!(
            [&memory["cause"], &memory["request"]["line"], &memory["was_caught"]],
            [&json!(cause), &json!(2), &json!(false)]
        );
        assert_eq!(format!("{}:{}", source["file"].as_str().unwrap(), source["line"]), first);
        assert!(all.iter().all(|own| own["kind"] != "crash"));
    }
}

#[test]
fn a_leak_that_meets_a_limit_is_to_be_stopped_and_not_given_more_room() {
    let sandbox = Sandbox::new();
    run(&sandbox, &training("memory 10GB limit=5GB", "100MB", "alloc kept 100MB pool=torch"), 1);
    let first = &findings(&sandbox)[0];
    assert_eq!(first["memory"]["cause"], "limit");
    assert!(first["remedy"].as_str().unwrap().starts_with("Stop the growth"), "{first}");
}

#[test]
fn a_failure_that_the_program_got_past_does_not_explain_a_later_crash() {
    let sandbox = Sandbox::new();
    for status in [0, 1] {
        run(&sandbox, &training("at tune.py:4 main\n alloc trial 12GB pool=torch failure=caught", "1GB", ""), status);
        let all = findings(&sandbox);
        let last = all.last().unwrap();
        assert!(
            last["title"].as_str().unwrap().starts_with("Out of memory, which the program got past: tune.py:4"),
            "{last}"
        );
        assert_eq!(all[0]["kind"] == "crash", status == 1);
    }
}

#[test]
fn growth_has_its_line_its_rate_and_the_step_at_which_it_does_run_out() {
    let sandbox = Sandbox::new();
    for pool in ["torch", "device"] {
        let leaking = training("", "999MB", &format!("alloc loss 100MB pool={pool}"));
        run(&sandbox, &leaking, 0)
            .says("Top finding: Memory grows by 100 MB a step, and will run out at about step 70");
        let found = &findings(&sandbox)[0];
        assert_eq!(found["memory"], json!({"bytes_per_step": 1e8, "runs_out_at_step": 70}));
        assert_eq!([&found["sources"][0]["line"], &found["sources"][0]["share"]], [&json!(3), &json!(1.0)]);
        run(&sandbox, &leaking.replace("repeat 40", "repeat 100"), 1);
        let all = findings(&sandbox);
        assert_eq!([&all[0]["kind"], &all[1]["kind"]], ["out_of_memory", "memory_growth"]);
        assert!(all[0]["evidence"].as_str().unwrap().contains("in step 70."), "{}", all[0]);
        assert_eq!(all[0]["sources"][0]["line"], 3);
    }
    run(&sandbox, &training("", "1GB", "alloc loss 512B pool=torch\n sync\n cpu 20ms"), 0);
    let kinds = Vec::from_iter(findings(&sandbox).iter().map(|own| own["kind"].as_str().unwrap().to_owned()));
    assert_eq!(kinds, ["host_bound", "synchronization", "memory_growth"]);
}

#[test]
fn what_rises_only_at_first_or_is_given_back_or_is_a_generators_is_no_growth() {
    let sandbox = Sandbox::new();
    let steps = |count, within| format!("repeat {count}\n range step\n {within}\n kernel k 1ms\n sync\n end\n end\n");
    let keeping = "alloc a 50MB pool=torch";
    for scenario in [
        steps(20, keeping) + &steps(40, ""),
        format!("repeat 12\n {} repeat 5\n free a\n end\n end", steps(5, keeping)),
        steps(60, "alloc token 512B pool=torch"),
        format!("repeat 60\n {keeping}\n end\n {}", steps(60, "free a\n at move.py:2 f\n alloc b 50MB pool=torch"))
            .replace("b 50MB pool=torch", "b 50MB"),
    ] {
        run(&sandbox, &format!("memory 10GB\n at loop.py:1 main\n {scenario}"), 0);
        assert_eq!(on_memory(&sandbox), [Value::Null; 0], "{scenario}");
    }
    run(&sandbox, &format!("memory 10GB\n {}", steps(60, keeping)), 0);
    assert_eq!(on_memory(&sandbox).len(), 1);
}

#[test]
fn retries_of_the_allocator_are_named_in_the_steps_that_they_slow() {
    let sandbox = Sandbox::new();
    let step = |within: String| format!("range step\n {within}\n kernel k 300us\n sync\n end\n");
    let buffer = |at| if at % 10 == 5 { format!("alloc a {}MB pool=torch\n free a", 6000 + at) } else { String::new() };
    run(&sandbox, &format!("memory 10GB\n{}", String::from_iter((0..40).map(buffer).map(step))), 0);
    let slow = findings(&sandbox).into_iter().find(|own| own["kind"] == "slow_steps").unwrap();
    assert!(
        slow["evidence"].as_str().unwrap().contains("In steps 15, 25 and 35, PyTorch's allocator found the GPU full"),
        "{slow}"
    );
    assert!(slow["remedy"].as_str().unwrap().contains("expandable_segments"), "{slow}");
    assert_eq!(on_memory(&sandbox), [Value::Null; 0]);
}

#[test]
fn the_gate_fails_on_a_higher_peak_only_when_asked_to() {
    let sandbox = Sandbox::new();
    for (name, activations, flags) in
        [("base", "1GB", ""), ("new", "1300MB", ""), ("blind", "1GB", "--trace gpu,api,markers")]
    {
        sandbox.simulate(&training("", activations, ""), flags).exits(0);
        std::fs::rename(sandbox.path(RECORDING), sandbox.path(name)).unwrap();
    }
    let diff = |words: &str| sandbox.gpu_prof(&format!("diff {words}")).go();
    let screen = diff("base new --fail-over 5%").exits(0).stdout;
    assert!(
        screen.lines().any(|row| ["higher", "+10.0%", "3.00 GB", "3.30 GB"].iter().all(|own| row.contains(own))),
        "{screen}"
    );
    diff("base new --fail-over 5% --fail-on memory")
        .exits(1)
        .says("the peak memory in use rose from 3.00 GB to 3.30 GB");
    diff("base new --fail-over 11% --fail-on memory").exits(0);
    diff("new base --fail-over 5% --fail-on memory").exits(0);
    assert_ne!(
        diff("base blind --fail-over 5% --fail-on memory,steps").says("not every run has allocations").status,
        Some(0)
    );
}

#[test]
fn exports_have_a_track_and_a_flame_graph_of_memory() {
    let sandbox = Sandbox::new();
    run(&sandbox, &training("", "1GB", ""), 0);
    sandbox.gpu_prof("export out.gpuprof -o peak.folded --sink-option weight=memory").go().exits(0);
    let wanted = "SIMULATED;main (train.py:1) 2000000000\nSIMULATED;main (train.py:2) 1000000000\nSIMULATED;main (train.py:2);(backward) 1000000\n";
    assert_eq!(sandbox.read("peak.folded"), wanted);
    sandbox.gpu_prof("export out.gpuprof -o trace.json").go().exits(0);
    let trace: Value = serde_json::from_str(&sandbox.read("trace.json")).unwrap();
    let track =
        trace["traceEvents"].as_array().unwrap().iter().filter(|own| own["name"] == "memory allocated by PyTorch (B)");
    let values =
        Vec::from_iter(track.map(|own| own["args"].as_object().unwrap().values().next().unwrap().as_f64().unwrap()));
    assert_eq!((values[0], values.iter().copied().fold(0.0, f64::max), values[values.len() - 1]), (2e9, 3.001e9, 2e9));
    let last_of = |name: &str| {
        trace["traceEvents"].as_array().unwrap().iter().rfind(|own| own["name"] == name).unwrap()["ts"].as_f64()
    };
    assert!(last_of("memory reserved by PyTorch (B)") > last_of("backward"));
}

#[test]
fn pytorchs_own_memory_events_are_read_in_any_order_with_what_was_there_before() {
    let sandbox = Sandbox::new();
    let block = |name: &str, time: u32, kind: u32, address: u32, bytes: i64, total: i64| {
        let args = json!({"Total Reserved": 9000, "Total Allocated": total, "Bytes": bytes, "Addr": address, "Device Id": 0, "Device Type": kind});
        json!({"ph": "i", "cat": "cpu_instant_event", "s": "t", "name": name, "pid": 5, "tid": 5, "ts": time, "args": args})
    };
    let call = |name: &str, time: u32| json!({"ph": "X", "cat": "python_function", "name": name, "pid": 5, "tid": 5, "ts": time, "dur": 8});
    let events = [
        call("train.py(4): forward", 10),
        call("train.py(9): evaluate", 30),
        block("[memory]", 21, 1, 7, -200, 1000),
        block("[memory]", 11, 1, 1, 700, 1700),
        block("[memory]", 12, 0, 2, 50_000, 50_000),
        block("[memory]", 13, 1, 3, 200, 1900),
        block("[memory]", 20, 1, 1, -700, 1200),
        block("[OutOfMemory]", 31, 1, 0, 12_000, 1000),
    ];
    sandbox.write("trace.json", json!({"deviceProperties": [], "traceEvents": events}).to_string());
    assert_eq!(sandbox.columns("trace.json -r allocations", &LINES), ["|1000|800|0", "4|900|200|2"]);
    let screen = sandbox.gpu_prof("explain trace.json").go().exits(0).stdout;
    assert!(
        screen.starts_with("1. Out of memory: train.py:9 asked for 12.0 kB, and live tensors held 1.00 kB."),
        "{screen}"
    );
}

#[test]
fn nsyss_memory_events_are_read() {
    let sandbox = Sandbox::new();
    let script = "CREATE TABLE StringIds (id, value);
        CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (start, globalPid, deviceId, address, bytes, memKind, memoryOperationType);
        INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES (30, 16777216, 1, 64, 5000000000, 2, 1), (10, 16777216, 1, 64, 5000000000, 2, 0),
            (20, 16777216, 1, 128, 70, 3, 0), (21, 16777216, 1, 256, 9, 1, 0), (22, 16777216, 1, 512, 4000, 5, 0);";
    sandbox.sql("trace.sqlite", script);
    let rows = sandbox.columns("trace.sqlite -r memory_use", &["Device", "Pool", "At Peak (bytes)", "At End (bytes)"]);
    assert_eq!(rows, ["1|device|5000000070|70", "|pinned|9|9"]);
}
