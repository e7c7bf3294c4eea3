//! `gpu-prof nvprof` with events and metrics.

use crate::amd::Amd;
use crate::fakes::Fakes;
use crate::nvprof::{on_fake_cupti, rows, simulated};
use crate::sandbox::{Go, Sandbox};
use crate::traces::cells;

const LAUNCHES: &str = "
    kernel _Z3addPfi 1us smsp__warps_launched.sum=10 sm__inst_executed.avg.per_cycle_active=0.5
    kernel _Z3addPfi 1us smsp__warps_launched.sum=20 sm__inst_executed.avg.per_cycle_active=1.5
    kernel _Z3addPfi 1us smsp__warps_launched.sum=30 sm__inst_executed.avg.per_cycle_active=1
    kernel _Z3addPfi 1us smsp__warps_launched.sum=40 sm__inst_executed.avg.per_cycle_active=1
    kernel scale 1us device=1 smsp__warps_launched.sum=7 sm__inst_executed.avg.per_cycle_active=2";

/// Each row's cells at those places, for the rows of that width.
fn picked(flags: &str, width: usize, places: &[usize]) -> Vec<String> {
    let ran = simulated(&Sandbox::new(), LAUNCHES, &format!("--csv {flags} true")).go().exits(0);
    let rows = rows(&ran.stderr).into_iter().flat_map(|row| cells(&row));
    let rows = rows.filter(|row| row.len() == width && row[0] != "Device");
    rows.map(|row| places.iter().map(|&at| &*row[at]).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn events_come_before_metrics_and_every_launch_is_measured() {
    let flags =
        "--kernels add --metrics ipc,gld_efficiency,dram_utilization --events warps_launched,gst_inst_32bit true";
    let ran = simulated(&Sandbox::new(), LAUNCHES, flags).go().exits(0).says("gst_inst_32bit is unavailable").says(
        "== Event result:
Invocations                                Event Name         Min         Max         Avg       Total
Device \"Simulated GPU (0)\"
    Kernel: add(float*, int)
          4                            warps_launched          10          40          25         100
          4                            gst_inst_32bit   <INVALID>   <INVALID>   <INVALID>   <INVALID>
",
    );
    let rows = rows(&ran.stderr);
    assert_eq!((rows.len(), &*rows[5]), (11, "Invocations Metric Name Metric Description Min Max Avg"), "{rows:?}");
    for (row, end) in rows[8..].iter().zip(["0.500000 1.500000 1.000000", "50.00% 50.00%", "Mid (5) Mid (5)"]) {
        assert!(row.ends_with(end), "{row}");
    }
}

#[test]
fn kernels_and_devices_scope_the_lists_that_follow_them() {
    let summary = |flags| picked(flags, 8, &[1, 2, 3, 7]);
    assert_eq!(summary("--kernels ::add:2 -e warps_launched"), ["add(float*, int) 1 warps_launched 20"]);
    assert_eq!(summary("--kernels :::[34] -e warps_launched"), ["add(float*, int) 2 warps_launched 70"]);
    assert_eq!(summary("--devices 1 -e warps_launched"), ["scale 1 warps_launched 7"]);
    assert_eq!(
        summary("--replay-mode application --kernels scale -e warps_launched --kernels add -m ipc"),
        ["scale 1 warps_launched 7", "add(float*, int) 4 ipc 1.000000"]
    );
    assert_eq!(picked("--print-gpu-trace -e warps_launched", 6, &[5]), ["10", "20", "30", "40", "7"]);

    let sandbox = Sandbox::new();
    simulated(&sandbox, LAUNCHES, "-m ipc --kernels add true")
        .go()
        .exits(0)
        .says("--kernels has no effect")
        .says("scale");
    simulated(&sandbox, LAUNCHES, "--kernels ::add:9 -m ipc true").go().exits(1).says("no launch is within");
    simulated(&sandbox, LAUNCHES, "--kernels nothing -m ipc true").go().exits(1).says("no counters were read");
}

#[test]
fn all_measures_what_the_query_of_its_kind_lists() {
    for (kind, has, lacks) in [("events", "warps_launched", "ipc"), ("metrics", "ipc", "warps_launched")] {
        let listed = simulated(&Sandbox::new(), "", &format!("--query-{kind}")).go().exits(0).stdout;
        assert!(listed.starts_with("SIMULATED") && !listed.contains(&format!(" {lacks}:")), "{listed}");
        let measured = picked(&format!("--kernels scale --{kind} all"), 8, &[3]);
        assert!(measured.len() > 20 && measured.iter().any(|name| name == has), "{measured:?}");
        measured.iter().for_each(|name| assert!(listed.contains(&format!("{name}:  ")), "{name}"));
    }
}

#[test]
fn analysis_metrics_come_back_from_the_file() {
    let sandbox = Sandbox::new();
    let live = simulated(&sandbox, LAUNCHES, "--analysis-metrics -s -o a.nvvp true").go().exits(0);
    let again = sandbox.gpu_prof("nvprof -i a.nvvp").go().exits(0).says("Metric result:").says("SIMULATED");
    assert_eq!(rows(&live.stderr), rows(&again.stderr));
    again.says("achieved_occupancy").says("stall_sync").says("0.500000    1.500000    1.000000");
    assert_eq!(sandbox.info_of("a.nvvp").health(), "");

    sandbox.sql("a.nvvp", "CREATE TABLE CUPTI_ACTIVITY_KIND_METRIC AS SELECT 1 AS id");
    sandbox.gpu_prof("nvprof -i a.nvvp").go().exits(0).says("under nvprof's own numbers");
}

#[test]
fn counters_come_through_cupti_and_its_export() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let flags = "--replay-mode disabled --events warps_launched -s -o a.db";
    let live = on_fake_cupti(fakes, &sandbox, flags, "init kernel k 100 kernel k 50 exit 3").go().exits(3);
    assert_eq!(rows(&live.stderr)[2..], ["Kernel: k", "2 warps_launched 50 100 75 150"]);
    assert_eq!(rows(&live.stderr), rows(&sandbox.gpu_prof("nvprof -i a.db").go().exits(0).stderr));

    let mut denied = on_fake_cupti(fakes, &sandbox, "-m ipc", "init kernel k 1");
    denied.env("FAKE_CUPTI_COUNTER_ERROR", "35").go().exits(1).says("denied to this user").says("GPU activities");
}

#[test]
fn on_amd_native_counters_are_events_and_hips_calls_keep_their_names() {
    let (amd, sandbox) = (or_skip!(Amd::get()), Sandbox::new());
    let run = |flags: &str| {
        let mut command = amd.with_stand_in(10000).gpu_prof(&sandbox, &format!("nvprof {flags}"));
        command.arg(amd.path("hip_steps")).arg("load").arg(amd.path("scale.co")).arg("step").go().exits(0)
    };
    let measured = run("--kernels scale -e SQ_WAVES,GRBM_COUNT,GRBM_GUI_ACTIVE,GRBM_CP_BUSY").says("Event result:");
    assert_eq!(rows(&measured.stderr)[3], "3 SQ_WAVES 4 12 8 24");
    run("-o a.db");
    sandbox.gpu_prof("nvprof -i a.db").go().exits(0).says("1.5360ms         3").says(" hipModuleLaunchKernel\n");
}

#[test]
fn the_configs_counters_are_not_nvprofs() {
    let sandbox = Sandbox::new();
    let mut nvprof = sandbox.gpu_prof("nvprof true");
    let ran = nvprof.envs([("GPU_PROF_BACKEND", "mock"), ("GPU_PROF_COUNTERS", "ipc")]).go().exits(0);
    assert!(ran.stderr.contains("GPU activities:") && !ran.stderr.contains("ipc"), "{}", ran.stderr);
}
