//! Counters through rocprofiler-sdk. The real one reads zeroes on the null driver, so only a stand-in's values tell.

use serde_json::Value;

use crate::amd::Amd;
use crate::sandbox::{Go, Sandbox};

/// GRBM counts two things at once.
const TWO_PASSES: &str = "SQ_WAVES,GRBM_COUNT,GRBM_GUI_ACTIVE,GRBM_CP_BUSY";

#[test]
fn b19_a_set_of_two_passes_gives_each_dispatchs_values_once_summed_over_instances() {
    for machine in or_skip!(Amd::get()).with_each_sdk() {
        let sandbox = Sandbox::new();
        // Each pass reads SQ_WAVES, and the last formula needs both passes.
        let list = "a=SQ_WAVES+GRBM_COUNT+GRBM_GUI_ACTIVE,b=SQ_WAVES+GRBM_CP_BUSY,SQ_WAVES,kernel_time";
        let mut run = machine.run(&sandbox, &format!("--counters {list}"), "step");
        run.go().exits(0).says("4 counters in 2 passes on gfx90a").says("run 2 of 2");
        let each = u32::from(!machine.is_real);
        let wanted =
            [4, 8, 12].map(|n| format!("{n}x1x1|{}|{}|{}|{}", 1901 * n * each, 6 * n * each, n * each, 64_000 * n));
        assert_eq!(
            sandbox.report("counters_trace", &["Grid", "a", "b", "SQ_WAVES (count)", "kernel_time (ns)"]),
            wanted
        );
        assert_eq!(sandbox.info().health(), "");
    }
}

#[test]
fn one_formula_may_span_passes_and_launches_are_chosen_as_on_nvidia() {
    for machine in or_skip!(Amd::get()).with_each_sdk() {
        let sandbox = Sandbox::new();
        let flags = "--counters all3=GRBM_COUNT+GRBM_GUI_ACTIVE+GRBM_CP_BUSY --launches 1 --kernels scale";
        machine.run(&sandbox, flags, "kernel 2 kernel 2 sync").go().exits(0).says("in 2 runs of the program");
        assert_eq!(sandbox.counters(&["Launches", "Avg"]), [if machine.is_real { "1|0" } else { "1|3810" }]);
        assert_eq!(sandbox.durations(), [128.0]);
    }
}

#[test]
fn a_run_file_has_sets_and_short_names_for_both_vendors_or_a_list_for_amd() {
    let machine = or_skip!(Amd::get()).with_stand_in(10000);
    let overview = [
        "kernel_time|256000",
        "warps_launched|4",
        "achieved_occupancy|0.2",
        "l2_hit_rate|75",
        "dram_read_bytes|8192",
        "dram_write_bytes|4096",
        "ipc|",
    ];
    for (more, flags, wanted) in [
        ("", "", &overview[..]),
        ("[backends.rocm]\ncounters = ['SQ_WAVES']", "", &["SQ_WAVES|4"]),
        ("[backends.rocm]\ncounters = ['SQ_WAVES']", "--counters kernel_time", &["kernel_time|256000"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("run.toml", format!("[counters]\nnames = ['overview', 'ipc']\n{more}"));
        machine.run(&sandbox, &format!("-c run.toml {flags}"), "kernel 4 sync").go().exits(0);
        assert_eq!(sandbox.counters(&["Counter", "Avg"]), wanted);
    }
}

#[test]
fn counters_are_listed_and_planned() {
    for machine in or_skip!(Amd::get()).with_each_sdk() {
        let sandbox = Sandbox::new();
        let json = |arguments: &str| {
            let printed =
                machine.gpu_prof(&sandbox, &format!("counters {arguments} --format json")).go().exits(0).stdout;
            serde_json::from_str::<Value>(&printed).unwrap()
        };
        assert_eq!(
            [json("plan SQ_WAVES,GRBM_COUNT"), json(&format!("plan {TWO_PASSES} --chip gfx90a"))]
                .map(|plan| plan["passes"].clone()),
            [1, 2]
        );
        assert_eq!(json("list ^SQ_WAVES$")[0]["kind"], "native");
        let all = json("list");
        let lacking = all.as_array().unwrap().iter().filter(|own| own["available"] == false);
        assert_eq!(lacking.count() == 0, machine.is_real, "the real gfx90a has every short name");
        machine.gpu_prof(&sandbox, "counters list --chip gfx942").go().exits(1).says("and this has gfx90a");
    }
}

#[test]
fn what_cannot_be_done_is_refused_before_the_program_starts() {
    let (machine, sandbox) = (or_skip!(Amd::get()).with_stand_in(400), Sandbox::new());
    machine.run(&sandbox, "--counters SQ_WAVE", "step").go().exits(2).says("`SQ_WAVES`");
    machine
        .run(&sandbox, &format!("--counters {TWO_PASSES} --replay kernel"), "step")
        .go()
        .exits(2)
        .says("gfx90a cannot replay a kernel");
    assert!(!sandbox.path("out.gpuprof").exists());
}

#[test]
fn without_counters_the_trace_is_still_taken() {
    let amd = or_skip!(Amd::get());
    for (machine, flags, why) in [
        (amd.without_sdk(), "--counters overview", "they need rocprofiler-sdk"),
        (amd.with_stand_in(10000).not_reporting(), "--counters SQ_WAVES", "they need rocprofiler-sdk"),
        (amd.with_stand_in(10000), "--sample overview", "--sample is for NVIDIA GPUs"),
    ] {
        let sandbox = Sandbox::new();
        machine.run(&sandbox, flags, "step").go().exits(1).says(why);
        assert_eq!(sandbox.durations(), [256.0, 512.0, 768.0]);
    }
}

#[test]
fn a_sum_that_lacks_an_instance_is_no_value() {
    let (machine, sandbox) = (or_skip!(Amd::get()).with_stand_in(500), Sandbox::new());
    let mut run = machine.run(&sandbox, "--counters SQ_WAVES", "kernel 4 sync");
    run.env("FAKE_SDK_LOSES_VALUES", "1").go().exits(1).says("Not all counters came for 1 measured launch");
    assert_eq!(sandbox.counters(&["Counter", "Avg"]), ["SQ_WAVES|"]);
}
