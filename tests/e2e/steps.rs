//! Steps, and the findings that are built on them, on simulated loops and on other people's traces.

use serde_json::Value;

use crate::corpus::traces;
use crate::made_up::{Rank, US};
use crate::sandbox::{Go, RECORDING, Sandbox};
use crate::traces::each;

const STEP: &str = "copy h2d 1MB 100us\nkernel sgemm 500us\nkernel relu_elementwise 200us\nkernel reduce 200us\nsync\n";

fn simulated(scenario: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.simulate(scenario, "").exits(0);
    sandbox
}

fn first_finding(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.explain(RECORDING, flags)["findings"][0].take()
}

fn says(finding: &Value, key: &str, words: &str) -> bool {
    finding[key].as_str().unwrap().contains(words)
}

#[test]
fn steps_are_listed_and_chosen_alike_with_and_without_ranges() {
    for step in [STEP.to_owned(), format!("range step\n{STEP}end\n")] {
        let sandbox =
            simulated(&format!("kernel init 1ms\ncpu 1s\nrepeat 12\n{step}end\ncpu 9ms\nrepeat 18\n{step}end"));
        let rows = |flags| {
            sandbox.columns(&format!("{RECORDING} -r steps {flags}"), &["Step", "GPU Time (ns)", "Slow Because"])
        };
        assert_eq!(rows("").len(), 30);
        assert_eq!(rows("--steps 11-12,29-"), ["11|1000000|", "12|1000000|host busy elsewhere", "29|1000000|"]);
        let kernels = sandbox.columns(&format!("{RECORDING} -r kernels --steps 10-20"), &["Instances", "Name"]);
        assert_eq!(kernels, ["11|sgemm", "11|reduce", "11|relu_elementwise"]);
        assert_eq!(first_finding(&sandbox, "--steps 12")["title"], "One slow step: 12");
        let startup = sandbox.gpu_prof("explain out.gpuprof --to 500ms").go().exits(0).stdout;
        assert!(startup.contains("No findings: all of this is start-up"), "{startup}");
        sandbox.gpu_prof("stats out.gpuprof --steps 30").go().exits(0).says("Its steps are numbered from 0 to 29");
        sandbox.gpu_prof("stats out.gpuprof --steps 9-3").go().exits(2).says("as in 3-9");
    }
}

#[test]
fn a_host_that_runs_ahead_has_the_steps_of_its_gpu() {
    for step in ["kernel a 2ms\nkernel b 1ms\n", "range iteration\nkernel a 2ms\nkernel b 1ms\nend\n"] {
        let sandbox = simulated(&format!("kernel weights 40ms\nrepeat 50\n{step}end"));
        let steps = &sandbox.explain(RECORDING, "")["steps"];
        assert_eq!(["count", "startup", "median_ns"].map(|key| each(steps, key)), ["50", "0", "3000000"]);
        assert_eq!(sandbox.columns("out.gpuprof -r kernels --steps 40-", &["Instances"]), ["10", "10"]);
    }
}

#[test]
fn the_steps_are_the_passes_of_a_network_whatever_is_around_them() {
    let kernels = |names: &str| String::from_iter(names.split(' ').map(|name| format!("kernel {name} 50us\n")));
    let repeat = |count: u32, body: &str| format!("repeat {count}\n{body}end\n");
    let layers = kernels("norm sgemm_a flash sgemm_b add norm sgemm_c gelu sgemm_d add").repeat(12);
    let forward =
        format!("copy h2d 1MB 50us\n{}{layers}{}", kernels("embed position"), kernels("norm sgemm_head softmax loss"));
    let backward =
        kernels("fill loss_backward") + &repeat(12, &kernels("sgemm_nt gelu_backward sgemm_tn flash_bwd sgemm_nt"));
    let (training, fetch) =
        (format!("{forward}{backward}{}", kernels("multi_tensor_apply")), "copy d2h 4B 2us\nsync\n");
    for (body, wanted) in [
        (repeat(3, &(repeat(10, &training) + &repeat(30, &format!("{forward}{fetch}")))), "evaluation training: 90 30"),
        (repeat(10, &(repeat(10, &training) + &kernels("argmax equal sum divide") + fetch)), "training: 100"),
        (repeat(8, &repeat(300, &kernels("clear candidate"))) + &repeat(30, &training), "training: 30"),
        (repeat(2, &forward) + &repeat(100, &format!("graph\n{layers}end\n")), "step: 100"),
        (forward.clone(), ": "),
        (training.clone(), ": "),
    ] {
        let steps = &simulated(&(repeat(150, "copy h2d 4MB 200us\n") + &body)).explain(RECORDING, "")["steps"];
        assert_eq!([each(steps, "kind"), each(steps, "count")].join(": "), wanted);
    }
}

#[test]
fn where_nothing_repeats_that_is_said() {
    let sandbox = simulated("kernel a 1ms\nkernel b 1ms\nkernel c 1ms\nkernel a 1ms");
    let all = sandbox.explain(RECORDING, "");
    assert!(all["steps"].as_array().unwrap().is_empty() && all["notes"][0].as_str().unwrap().starts_with("No steps"));
    sandbox.gpu_prof("stats out.gpuprof -r steps").go().exits(0).says("nothing in it repeats");
}

#[test]
fn slow_steps_are_told_with_their_rhythm_or_their_beginning_and_with_what_they_have() {
    let saving = simulated(&format!("repeat 6\nrepeat 10\n{STEP}end\nkernel checksum 8ms\nend\n{STEP}"));
    let finding = first_finding(&saving, "");
    assert_eq!(finding["title"], "Slow steps, one in every 10");
    assert!(says(&finding, "evidence", "steps 9, 19, 29") && says(&finding, "evidence", "is in checksum"), "{finding}");

    let later = first_finding(&simulated(&format!("repeat 30\n{STEP}end\nrepeat 40\ncpu 1ms\n{STEP}end")), "");
    assert_eq!(
        (&later["title"], later["at_stake_ns"].as_i64().unwrap() / 1_000_000),
        (&"Steps are slower from step 30 on".into(), 40)
    );

    let once = first_finding(
        &simulated(&format!("repeat 20\n{STEP}end\nrange save\ncpu 1200ms\nend\nrepeat 9\n{STEP}end")),
        "",
    );
    assert_eq!(
        ["step", "range", "next"].map(|key| each(&once["gaps"], key)),
        ["20", "save", "[memcpy Host-to-Device]"]
    );
    assert!(says(&once, "evidence", "It took 1.20 s") && says(&once, "remedy", "The cause is unknown"), "{once}");
}

#[test]
fn a_remedy_is_given_only_for_a_cause_that_the_trace_shows() {
    let waiting =
        |range| first_finding(&simulated(&format!("repeat 20\nrange '{range}'\ncpu 5ms\nend\n{STEP}end")), "");
    for (range, kind, remedy) in [
        ("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "data_loading", "num_workers"),
        ("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", "data_loading", "more of them"),
        ("_compile.compile_inner (dynamo_timed)", "compilation", "shapes"),
        ("XlaCompile:#module=jit_f#", "compilation", "shapes"),
        ("anything", "host_bound", "The cause is unknown"),
    ] {
        let finding = waiting(range);
        assert!(finding["kind"] == kind && says(&finding, "remedy", remedy), "{finding}");
        assert_eq!(says(&finding, "remedy", "DataLoader"), kind == "data_loading");
    }
}

#[test]
fn what_takes_most_of_the_time_is_said_with_the_next_command() {
    for (step, kind, command) in [
        ("kernel big 9ms\nkernel small 1ms", "dominant_kernel", "run --counters overview --kernels big"),
        ("copy d2d 1GB 9ms\nkernel small 1ms", "copy_bound", "stats -r memory_time"),
        ("kernel ncclKernel_AllReduce 9ms\nkernel small 1ms", "communication_bound", "stats -r ranks"),
    ] {
        let finding = first_finding(&simulated(&format!("repeat 9\n{step}\nend")), "");
        assert!(finding["kind"] == kind && says(&finding, "remedy", command), "{finding}");
    }
    let sandbox = simulated(&format!("repeat 9\n{STEP}end\nkernel solve 1s"));
    let after = first_finding(&sandbox, "");
    let flags = after["remedy"].as_str().unwrap().split('`').nth(1).unwrap().strip_prefix("gpu-prof explain").unwrap();
    assert_eq!([&after["kind"], &first_finding(&sandbox, flags)["subject"]], ["after_steps", "solve"]);
}

#[test]
fn a_crash_comes_before_all_else() {
    let sandbox = Sandbox::new();
    sandbox.write("s", "repeat 9\nkernel big 9ms\nend");
    let summary =
        sandbox.shell("$G run -o out.gpuprof --backend mock --scenario s -- sh -c 'kill -SEGV $$'").go().stderr;
    assert!(
        summary.lines().nth(2).unwrap().starts_with("Top finding: The program was killed by SIGSEGV."),
        "{summary}"
    );
    assert_eq!(first_finding(&sandbox, "")["kind"], "crash");
    let faulted = crate::sandbox::checkout().join("tests/cases/device-assert.gpuprof");
    assert_eq!(sandbox.explain(faulted, "")["findings"][0]["kind"], "gpu_fault");
}

#[test]
fn the_summary_s_tables_leave_start_up_out_and_sum_by_class() {
    let sandbox = Sandbox::new();
    let summary = sandbox.simulate(&format!("kernel autotune 3s\nsync\nrepeat 20\n{STEP}end"), "").exits(0).stderr;
    let classes = "typical steps: 50% matrix products, 20% elementwise, 20% reductions, 10% copies.";
    assert!(summary.contains(classes) && !summary.contains("autotune"), "{summary}");
    assert_eq!(
        sandbox.columns("out.gpuprof -r classes", &["Instances", "Class"])[..2],
        ["1|other", "20|matrix products"]
    );
}

#[test]
fn work_that_only_waited_in_the_queue_is_no_start_up() {
    let startup = |launched| {
        let sandbox = Sandbox::new();
        let mut rank = Rank::new(&sandbox, "job", "host", 0, 0);
        rank.kernel("a", US, [2 * US, 3 * US]).kernel("b", launched * US, [9003 * US, 9100 * US]);
        rank.kernel("c", 9002 * US, [9100 * US, 9200 * US]).kernel("d", 9003 * US, [9200 * US, 9300 * US]);
        rank.end();
        sandbox.explain("job", "")["devices"][0]["startup_ns"].as_i64().unwrap() / US
    };
    assert_eq!([startup(9000), startup(2)], [9001, 0]);
}

#[test]
fn more_steps_than_are_held_keep_their_count_and_their_time() {
    let steps = &simulated("repeat 40000\nkernel a 10us\nend").explain(RECORDING, "")["steps"];
    assert_eq!([each(steps, "count"), each(steps, "median_ns")], ["40000", "10000"]);
}

#[test]
#[cfg_attr(not(has_corpus), ignore = "GPU_PROF_CORPUS is not set")]
fn other_people_s_traces_get_their_steps() {
    let (sandbox, all) = (Sandbox::new(), traces(&["kineto", "nsys", "nvprof"]));
    let trace = |name| all.iter().find(|own| own.ends_with(name)).unwrap();
    for (name, wanted) in [
        ("amd-vllm-graph", "1 decode 1"),
        ("v100-dlrm-8rank-nccl", "1 training 8"),
        ("v100-resnet50-2021", "6 training 1"),
        // Five passes through twelve layers, and no range around a pass.
        ("transformer_2026.2", "5 step 1"),
        // Each is a single pass.
        ("mi210-gpu-only", "  "),
        ("pytorch_v12", "  "),
    ] {
        let steps = &sandbox.explain(trace(name), "")["steps"];
        assert_eq!(["count", "kind", "processes"].map(|key| each(steps, key)).join(" "), wanted, "{name}");
    }
    let ran = sandbox.gpu_prof("explain").arg(trace("v100-dlrm-8rank-nccl")).env("COLUMNS", "80").go().exits(0);
    let (text, table) = (ran.stdout + &ran.stderr, "Compute");
    assert!(text.lines().count() <= 40 && text.find("1. ") < text.find(table) && text.contains("ranks 2, 6"), "{text}");
}
