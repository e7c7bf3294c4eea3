//! `explain` on real GPUs' traces, whose faults are known.

use serde_json::Value;

use crate::corpus::traces;
use crate::sandbox::{Go, Sandbox, checkout};
use crate::traces::{cells, each, faults, recorded};

fn nanos(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_planted_fault_ranks_first_with_about_the_time_that_fixing_it_saves() {
    let sandbox = Sandbox::new();
    for (fault, kind, subject) in [
        ("synchronize", "synchronization", "step"),
        ("pageable", "pageable_copies", "step"),
        ("tiny", "tiny_kernels", "work(float*, int, int)"),
        ("malloc", "allocation", "step"),
        ("one-block", "small_grid", "work(float*, int, int)"),
        ("small-copies", "small_copies", "null"),
        ("shared-memory", "occupancy_shared_memory", "work(float*, int, int)"),
        ("host", "host_bound", "prepare"),
    ] {
        let [faulty, fixed] = ["", "-fixed"].map(|state| sandbox.explain(recorded(&format!("{fault}{state}")), ""));
        assert_eq!([each(&faults(&faulty), "kind"), each(&faults(&faulty), "subject")], [kind, subject]);
        assert_eq!(faulty["findings"][0]["kind"], kind);
        assert_eq!(each(&faults(&fixed), "kind"), "", "{fault}");
        let saved = nanos(&faulty["devices"][0]["span_ns"]) - nanos(&fixed["devices"][0]["span_ns"]);
        let ratio = nanos(&faulty["findings"][0]["at_stake_ns"]) / saved;
        assert!((0.5..=2.0).contains(&ratio), "{fault}: {ratio}");
    }
}

#[test]
fn a_small_training_step_is_bound_by_launches_whoever_traced_it_and_a_wide_one_is_not() {
    let (sandbox, expected) = (Sandbox::new(), checkout().join("tests/expected/train_step"));
    for trace in [recorded("train-1"), expected.join("trace.sqlite"), expected.join("kineto.json.gz")] {
        assert_eq!(sandbox.explain(&trace, "")["findings"][0]["kind"], "launch_bound", "{trace:?}");
    }
    let wide = sandbox.explain(recorded("train-wide"), "");
    assert_eq!(each(&wide["findings"], "kind"), "");
    // It waited seconds for imports and for kernels to load, and none of that is a finding.
    assert!(nanos(&wide["devices"][0]["startup_ns"]) > 5e9 && nanos(&wide["devices"][0]["idle_ns"]) > 4e9);
    insta::assert_snapshot!(sandbox.gpu_prof("explain").arg(recorded("train-1")).go().exits(0).stdout);
}

#[test]
fn counters_tell_what_binds_each_kernel_and_measuring_is_not_blamed_on_the_program() {
    let sandbox = Sandbox::new();
    let known = sandbox.explain(recorded("known-counts-roofline"), "");
    assert_eq!([each(&known["rooflines"], "bound"), each(&known["findings"], "kind")], ["memory compute memory", ""]);
    assert_eq!(known["devices"][0]["idle"][0]["cause"], "measuring");
    let [saxpy, horner] = [0, 1].map(|at| &known["rooflines"][at]);
    // Two operations for twelve bytes, and the H100's 3.35 TB/s and 33.5 TFLOP/s in double precision.
    for (value, wanted) in [
        (&saxpy["flop_per_byte"], 2.0 / 12.0),
        (&saxpy["roof_bytes_per_second"], 3.35e12),
        (&horner["roof_flop_per_second"], 33.5e12),
    ] {
        assert!((nanos(value) / wanted - 1.0).abs() < 0.05, "{value} for {wanted}");
    }
    let starved = sandbox.explain(recorded("shared-memory-overview"), "");
    assert_eq!(each(&starved["findings"], "kind"), "occupancy_shared_memory compute_bound");
    let remedy = |at: usize| starved["findings"][at]["remedy"].as_str().unwrap();
    assert!(remedy(0).starts_with("Use smaller tiles") && remedy(1).starts_with("Use tensor cores"));
    assert!(starved["findings"][1]["evidence"].as_str().unwrap().contains("reaches 45%"));
}

#[test]
#[cfg_attr(not(has_corpus), ignore = "GPU_PROF_CORPUS is not set")]
fn the_time_split_is_that_of_tracelens() {
    let (sandbox, mut compared) = (Sandbox::new(), 0);
    for folder in traces(&["kineto"]) {
        let Ok(csv) = std::fs::read_to_string(folder.join("gpu_timeline.csv")) else { continue };
        let (rows, explanation) = (cells(&csv), sandbox.explain(&folder, ""));
        let theirs = |name| rows.iter().find(|row| row[0] == name).unwrap()[1].parse::<f64>().unwrap() * 1e6;
        for (ours, name) in [
            ("busy_ns", "busy_time"),
            ("span_ns", "total_time"),
            ("compute_ns", "computation_time"),
            ("exposed_copy_ns", "exposed_memcpy_time"),
        ] {
            let ours = nanos(&explanation["devices"][0][ours]);
            assert!((ours - theirs(name)).abs() <= 0.001 * theirs(name), "{folder:?}: {name} is {ours}");
        }
        compared += 1;
    }
    assert_eq!(compared, 3);
}

#[test]
#[cfg_attr(not(has_corpus), ignore = "GPU_PROF_CORPUS is not set")]
fn the_parts_add_up_in_every_real_trace() {
    let sandbox = Sandbox::new();
    for folder in traces(&["kineto", "nsys", "nvprof"]) {
        for device in sandbox.explain(&folder, "")["devices"].as_array().unwrap() {
            let sum = |keys: &[&str]| keys.iter().map(|&key| device[key].as_i64().unwrap()).sum::<i64>();
            let idle = device["idle"].as_array().unwrap().iter().map(|own| own["ns"].as_i64().unwrap()).sum::<i64>();
            let busy = sum(&["compute_ns", "exposed_communication_ns", "exposed_copy_ns"]);
            assert_eq!(
                [busy, idle, busy + idle],
                [sum(&["busy_ns"]), sum(&["idle_ns"]), sum(&["span_ns"])],
                "{folder:?}"
            );
        }
    }
}
