//! `--from`, `--to`, `--range`, `--kernels`, `--device` and `--rank`.

use crate::sandbox::{Go, Sandbox};
use crate::traces::{Export, kineto};

/// Two steps. The kernels of each run only after it has ended.
fn steps() -> Sandbox {
    let sandbox = Sandbox::new();
    Export::new(&sandbox)
        .range("1.1", [0, 100], "step")
        .range("1.1", [100, 200], "step")
        .range("1.1", [300, 400], "a/1")
        .launch("1.1", [10, 20], [150, 160], "void ns::first<int>(int)")
        .launch("1.2", [110, 120], [250, 260], "second")
        .launch("1.1", [310, 320], [350, 360], "third")
        .copy([180, 190], 8)
        .sql("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 1 WHERE start = 250");
    sandbox
}

fn work(sandbox: &Sandbox, filters: &str) -> String {
    let names = sandbox.columns(&format!("t.sqlite -r gpu_trace:base {filters}"), &["Name"]);
    names.join(" ").replace("[CUDA memcpy Host-to-Device]", "copy").replace("void ns::first<int>(int)", "first")
}

#[test]
fn times_keep_whatever_overlaps_them() {
    let sandbox = steps();
    assert_eq!(work(&sandbox, "--from 155ns --to 255ns"), "first copy second");
    assert_eq!(work(&sandbox, "--from 260ns"), "third");
    assert_eq!(sandbox.columns("t.sqlite -r api_trace --to 115ns", &["Start (ns)"]), ["10", "110"]);
    sandbox.gpu_prof("stats t.sqlite --from 2s --to 1s").go().exits(2).says("--from is later than --to");
    sandbox.gpu_prof("stats t.sqlite --from 2").go().exits(2).says("a number and a unit");
}

#[test]
fn a_kernel_keeps_its_launch_and_range_though_they_lie_outside_the_times() {
    let rows =
        steps().columns("t.sqlite -r range_kernels --from 140ns --to 170ns", &["NVTX Range", "TID", "Kern Inst"]);
    assert_eq!(rows, [":step|1|1"]);
}

#[test]
fn a_range_takes_spans_and_patterns() {
    let sandbox = steps();
    for (range, kept) in [
        ("step/0-1", "first copy second"),
        ("step/1-", "copy second"),
        ("st*/0", "first"),
        ("?/1", ""),
        ("a*", "third"),
    ] {
        assert_eq!(work(&sandbox, &format!("--range {range}")), kept, "{range}");
    }
    sandbox.gpu_prof("stats t.sqlite --range step/2-5").go().exits(0).says("numbered from 0 to 1");
}

#[test]
fn a_range_keeps_what_any_thread_launched_in_it() {
    let sandbox = steps();
    assert_eq!(work(&sandbox, "--range step"), "first copy second");
    assert_eq!(work(&sandbox, "--range step/0"), "first");
    assert_eq!(work(&sandbox, "--range :step/1"), "copy second");
    assert_eq!(work(&sandbox, "--range a/1"), "third");
    assert_eq!(sandbox.columns("t.sqlite -r ranges --range step/1", &["Instances", "Range"]), ["1|:step"]);
}

#[test]
fn kernels_and_devices_choose_among_the_gpus_work() {
    let sandbox = steps();
    assert_eq!(work(&sandbox, "--kernels ir"), "first third");
    assert_eq!(work(&sandbox, "--device 1"), "second");
    assert_eq!(work(&sandbox, "--device 1-3"), "second");
    assert_eq!(work(&sandbox, "--device 0,1 --kernels d$ --to 300ns"), "second");
    assert_eq!(sandbox.columns("t.sqlite -r tree --kernels third", &["Path", "GPU Time (ns)"]), [":a/1|10", ":step|0"]);
    sandbox.gpu_prof("stats t.sqlite --kernels (").go().exits(2).says("unclosed group");
}

#[test]
fn ranks_choose_processes_for_every_command() {
    let sandbox = Sandbox::new();
    (0..3).for_each(|rank| drop(sandbox.write(&format!("job/worker{}.json", 2 - rank), kineto(rank))));
    assert_eq!(sandbox.columns("job -r kernels --rank 0,2", &["Instances"]), ["2", "2"]);
    for (ranks, instances) in [("0-1", "2"), ("1-", "2"), ("0,1-2", "3"), ("2-7", "1")] {
        assert_eq!(sandbox.columns(&format!("job -r kernels --rank {ranks}"), &["Instances"]), [instances; 2]);
    }
    sandbox.gpu_prof("stats job --rank first").go().exits(2).says("a span such as 10-20");
    assert!(sandbox.gpu_prof("info job --rank 1").go().exits(0).stdout.contains("Events    2 kernels"));
    sandbox.gpu_prof("merge job --rank 1 -o one.gpuprof").go().exits(0);
    assert_eq!(sandbox.info_of("one.gpuprof").count_by_process("kernels"), [0, 0, 2]);
}

#[test]
fn a_filter_that_matches_nothing_says_what_there_is() {
    let sandbox = steps();
    sandbox.write("rank.json", kineto(3));
    for (arguments, words) in [
        ("stats t.sqlite --range stpe", "no range \"stpe\". The nearest name is \"step\""),
        ("stats t.sqlite --range step/2", "numbered from 0 to 1"),
        ("stats t.sqlite --rank 0", "It names no rank at all"),
        ("stats rank.json --rank 0", "no rank 0. It has 3"),
        ("stats rank.json --rank 2-3,4-7", "no rank 4-7. It has 3"),
        ("stats rank.json --device 4", "no device 4. It has 0"),
        ("stats t.sqlite --kernels nothing", "what passed the filters has no kernels"),
        ("merge t.sqlite --from 1s -o none.gpuprof", "No GPU work passed the filters"),
    ] {
        sandbox.gpu_prof(arguments).go().exits(0).says(words);
    }
}

#[test]
fn every_flag_takes_a_ranges_name_in_each_of_its_spellings() {
    let script = "import nvtx\nfor _ in range(3):\n    with nvtx.annotate('step', domain='train'): pass";
    for name in ["step", "step@train", "train:step"] {
        let sandbox = Sandbox::new();
        or_skip!(crate::fakes::python(&sandbox, &format!("--start range:{name} --skip 1"), script)).go().exits(0);
        assert_eq!(sandbox.columns(&format!("out.gpuprof -r ranges --range {name}"), &["Instances"]), ["2"]);
        sandbox.gpu_prof(&format!("diff out.gpuprof out.gpuprof --per {name}")).go().exits(0);
    }
}
