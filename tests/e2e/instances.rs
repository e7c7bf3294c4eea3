//! Each finding's worst instance, held against the reports that list single events.

use serde_json::{Value, json};

use crate::sandbox::{Go, RECORDING, Sandbox, checkout};

/// A real recording, with its findings.
struct Case {
    sandbox: Sandbox,
    name: &'static str,
    findings: Value,
}

impl Case {
    fn of(name: &'static str) -> Case {
        let sandbox = Sandbox::new();
        let findings = sandbox.explain(checkout().join(format!("tests/{name}.gpuprof")), "")["findings"].take();
        Case { sandbox, name, findings }
    }

    fn finding(&self, kind: &str) -> &Value {
        self.findings.as_array().unwrap().iter().find(|own| own["kind"] == kind).unwrap()
    }

    fn instance(&self, kind: &str) -> &Value {
        &self.finding(kind)["instance"]
    }

    fn rows(&self, flags: &str) -> Vec<Value> {
        let mut stats = self.sandbox.gpu_prof(&format!("stats --format json {flags}"));
        serde_json::from_str(&stats.arg(checkout().join(format!("tests/{}.gpuprof", self.name))).go().exits(0).stdout)
            .unwrap()
    }
}

fn times(instance: &Value) -> [i64; 2] {
    ["start_ns", "ns"].map(|key| instance[key].as_i64().unwrap())
}

fn times_of_row(row: &Value) -> [i64; 2] {
    ["Start (ns)", "Duration (ns)"].map(|key| row[key].as_i64().unwrap())
}

#[test]
fn a_gap_is_idle_and_in_a_step_after_start_up() {
    for (name, kind) in [
        ("planted/garbage-stacks", "garbage_collection"),
        ("planted/garbage-stacks", "synchronization"),
        ("planted/loader", "launch_bound"),
        ("faults/malloc", "allocation"),
    ] {
        let case = Case::of(name);
        let (instance, [start, ns]) = (case.instance(kind), times(case.instance(kind)));
        assert!(instance["what"] == "gap" && ns > 0, "{name}: {instance}");
        let is_apart = |[from, length]: [i64; 2]| from + length <= start || from >= start + ns;
        assert!(case.rows("-r gpu_trace").iter().map(times_of_row).all(is_apart), "{name}: {instance}");
        assert_ne!(case.rows(&format!("-r steps --steps {}", instance["step"]))[0]["Phase"], "start-up");
        assert!(case.finding(kind)["gaps"].get(0).is_none_or(|longest| times(longest) == [start, ns]));
    }
}

#[test]
fn a_kernel_is_its_longest_launch_in_the_steady_state_on_its_own_device() {
    let sandbox = Sandbox::new();
    let step = |time: &str| format!("range step\nkernel gemm 5ms device=0\nkernel gemm {time} device=1\nsync\nend\n");
    let steps = ["900ms", "5ms", "5ms", "5ms", "5100us", "5ms", "5ms", "5ms"].map(step);
    sandbox.simulate(&steps.concat(), "").exits(0);
    let findings = sandbox.explain(RECORDING, "")["findings"].take();
    let instance =
        &findings.as_array().unwrap().iter().find(|own| own["kind"] == "dominant_kernel").unwrap()["instance"];
    assert_eq!(json!(["what", "ns", "step", "device"].map(|key| &instance[key])), json!(["work", 5_100_000, 4, 1]));
}

#[test]
fn work_is_a_row_of_the_gpu_trace() {
    for (name, kind, word) in [
        ("planted/frames", "pageable_copies", "memcpy"),
        ("faults/tiny", "tiny_kernels", ""),
        ("faults/one-block", "small_grid", ""),
        ("stalls/cases", "stall", ""),
    ] {
        let case = Case::of(name);
        let all = case.rows("-r gpu_trace");
        let row = all.iter().find(|row| times_of_row(row) == times(case.instance(kind))).expect(name);
        let subject = case.finding(kind)["subject"].as_str().filter(|_| word.is_empty()).unwrap_or(word);
        assert!(row["Name"].as_str().unwrap().contains(subject.split('(').next().unwrap()), "{name}: {row}");
    }
}

#[test]
fn slow_steps_lead_to_the_slowest() {
    let case = Case::of("planted/garbage-stacks");
    let steps = case.rows("-r steps");
    let slowest = steps.iter().filter(|own| own["Phase"] != "start-up").max_by_key(|own| times_of_row(own)[1]).unwrap();
    let instance = case.instance("slow_steps");
    assert_eq!((times(instance), &instance["step"]), (times_of_row(slowest), &slowest["Step"]));
}

#[test]
fn a_late_rank_leads_to_its_longest_delay_and_a_stuck_job_to_the_rank_that_is_missing() {
    let case = Case::of("planted/nccl-late");
    let (instance, collectives) = (case.instance("late_rank"), case.rows("-r collectives_trace"));
    let is_steady = |own: &&Value| own["Sequence"].as_u64() > Some(1) && own["Late Rank"] == 2;
    let longest = collectives.iter().filter(is_steady).max_by_key(|own| own["Late By (ns)"].as_i64()).unwrap();
    assert_eq!(
        ["ns", "rank", "pid"].map(|key| &instance[key]),
        ["Late By (ns)", "Late Rank", "Late PID"].map(|key| &longest[key])
    );

    // That rank sleeps before every third step.
    assert_eq!(Case::of("planted/eight-ranks").instance("late_rank")["step"], 9);

    let case = Case::of("planted/nccl-skip");
    assert_eq!(case.finding("hang")["subject"], format!("rank {}", case.instance("hang")["rank"]));
}

#[test]
fn a_fault_leads_to_a_launch() {
    let case = Case::of("planted/bad_index-stacks");
    let (calls, instance) = (case.rows("-r api_trace"), case.instance("gpu_fault"));
    let call = calls.iter().find(|row| times_of_row(row) == times(instance)).unwrap();
    assert_eq!([&instance["what"], &call["Name"]], ["call", "cudaLaunchKernel"]);
}
