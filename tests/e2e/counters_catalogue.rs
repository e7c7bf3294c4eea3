//! Names and passes for real chips, from NVIDIA's own CUPTI with no GPU.

use std::process::Command;

use serde_json::Value;

use crate::fakes::fetched;
use crate::sandbox::{Go, Sandbox};

const SEVEN_METRICS: &str = "smsp__inst_executed.sum,dram__bytes_read.sum,dram__bytes_write.sum,\
    sm__warps_active.avg.pct_of_peak_sustained_active,sm__throughput.avg.pct_of_peak_sustained_elapsed,\
    lts__t_sector_hit_rate.pct,l1tex__t_sector_hit_rate.pct";

fn counters(sandbox: &Sandbox, arguments: &str) -> Option<Command> {
    let mut command = sandbox.gpu_prof(&format!("counters {arguments}"));
    command.env("GPU_PROF_CUPTI_LIBRARY", fetched("GPU_PROF_TEST_CUDA")?.join("lib/libcupti.so.13"));
    Some(command)
}

fn json(arguments: &str) -> Option<Value> {
    let printed = counters(&Sandbox::new(), &format!("{arguments} --format json"))?.go().exits(0).stdout;
    Some(serde_json::from_str(&printed).unwrap())
}

#[test]
fn the_seven_metrics_take_eight_passes_on_gh100() {
    assert_eq!(or_skip!(json(&format!("plan {SEVEN_METRICS} --chip gh100")))["passes"], 8);
}

#[test]
fn every_short_name_resolves_or_is_listed_as_unavailable() {
    let mut unavailable = String::new();
    for chip in ["ga100", "gh100"] {
        let listed = or_skip!(json(&format!("list --chip {chip}")));
        let (natives, short): (Vec<_>, Vec<_>) =
            listed.as_array().unwrap().iter().partition(|own| own["kind"] == "native");
        assert!(natives.len() > 1000 && short.len() > 280 && short.iter().all(|own| own["description"] != ""));
        let (mut links, mut rest) = (Vec::new(), Vec::new());
        for own in short {
            match own["name"].as_str().unwrap() {
                _ if own["description"].as_str().unwrap().starts_with("No equivalent") => {}
                name if own["available"] == false => unavailable += &format!("{chip} {name}\n"),
                name if name.starts_with("pcie") || name.starts_with("nvlink") => links.push(name),
                name => rest.push(name),
            }
        }
        for names in [links.join(","), rest.join(","), "all".to_owned()] {
            let plan = or_skip!(json(&format!("plan {names} --chip {chip}")));
            assert!(plan["passes"].as_u64() > Some(0));
            assert!(plan["counters"].as_array().unwrap().iter().all(|own| own["available"] == true), "{chip}");
        }
        assert_eq!(or_skip!(json(&format!("plan all --sampled --chip {chip}")))["passes"], 1);
    }
    insta::assert_snapshot!(unavailable);
}

#[test]
fn a_links_counters_get_runs_of_their_own() {
    let plan = "plan pcie_total_data_received,ipc --chip gh100";
    or_skip!(counters(&Sandbox::new(), plan)).go().exits(1).says("or use --replay application");
    assert_eq!(or_skip!(json(&format!("{plan} --replay application")))["passes"], 2);
}

#[test]
fn wrong_chips_and_names_get_the_nearest() {
    let sandbox = Sandbox::new();
    or_skip!(counters(&sandbox, "list --chip gh1000")).go().exits(1).says("did you mean `gh100`");
    or_skip!(counters(&sandbox, "plan dram__bytes_read --chip gh100")).go().exits(2).says("`dram__bytes_read.sum`");
    or_skip!(counters(&sandbox, "list")).go().exits(1).says("Name a chip");
    let found = or_skip!(counters(&sandbox, "list flop_count_sp* --chip GH100")).go().exits(0).stdout;
    assert!(found.lines().count() > 4 && found.lines().skip(1).all(|line| line.contains("flop_count_sp")), "{found}");
}

#[test]
fn a_cupti_that_would_crash_without_a_driver_is_not_asked() {
    let sandbox = Sandbox::new();
    sandbox
        .write("new.c", "void cuptiActivityGetStructSize(void) {}\nvoid cuptiGetVersion(void) { __builtin_trap(); }");
    sandbox.command("cc").args(["-shared", "-o", "libcupti.so.13", "new.c"]).go().exits(0);
    let mut list = sandbox.gpu_prof("counters list --chip gh100 --cupti-library libcupti.so.13");
    list.go().exits(1).says("is of CUDA 13.2 or later, and those do not start without a driver");
}
