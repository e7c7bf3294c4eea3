//! `explain` on made-up traces, whose answers can be worked out by hand.

use gpu_prof_core::{Batch, Device, GpuWork, Kernel, Label, LabelTarget, Process, Run, Span};
use serde_json::{Value, json};

use crate::sandbox::{Go, RECORDING, Sandbox, checkout};
use crate::traces::{each, faults};

fn explained(scenario: &str, flags: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.simulate(scenario, "").exits(0);
    sandbox.explain(RECORDING, flags)
}

fn figures(device: &Value, keys: &str) -> Vec<i64> {
    keys.split(' ').map(|key| device[format!("{key}_ns")].as_i64().unwrap() / 1000).collect()
}

#[test]
fn overlaps_count_once_and_idle_time_goes_to_what_the_host_was_doing() {
    // A call takes 4 us and a push 0.1 us, so the three start at 4, 8 and 12 us, and end at 104, 208 and 312 us.
    let scenario = "kernel a 100us stream=1\nkernel ncclKernel_AllReduce 200us stream=2\ncopy h2d 1MB 300us stream=3\n\
        sync\nrange load\ncpu 80us\nend\nkernel a 100us\nkernel a 50us device=1";
    let all = explained(scenario, "");
    let (device, idle) = (&all["devices"][0], &all["devices"][0]["idle"]);
    assert_eq!(
        figures(device, "compute exposed_communication exposed_copy busy idle span"),
        [200, 104, 104, 408, 88, 496]
    );
    assert_eq!([each(idle, "cause"), each(idle, "ns")], ["elsewhere launching synchronizing", "80100 4000 4000"]);
    assert_eq!(idle[0]["ranges"], json!([{"name": "load", "ns": 80_100}]));
    assert_eq!((figures(&all["devices"][1], "busy span"), &all["simulated"]), (vec![50, 50], &json!(true)));
}

#[test]
fn a_synchronize_is_blamed_only_for_the_time_that_the_host_could_have_got_ahead() {
    let at_stake = |kernel| {
        let all = explained(&format!("repeat 11\nkernel k {kernel}\nsync\ncpu 1ms\nend"), "");
        [each(&faults(&all), "kind"), each(&faults(&all), "at_stake_ns")]
    };
    assert_eq!(at_stake("2ms"), ["synchronization", "10080000"]);
    assert_eq!(at_stake("200us"), ["host_bound synchronization", "8000000 2040000"]);
}

#[test]
fn without_steps_waits_before_first_launches_are_start_up_wherever_they_come() {
    let all = explained(
        "kernel fill 10us\ncpu 2s\nkernel a 10us\ncpu 1s\nkernel b 4s\nkernel c 4s\nsync\ncpu 9s\nkernel late 1ms",
        "",
    );
    assert_eq!(
        (figures(&all["devices"][0], "startup")[0] / 1000, each(&all["findings"], "kind")),
        (12_000, "startup".into())
    );
    // A first phase that is busy is no start-up, however few its launches.
    let phases = explained("repeat 9\nkernel a 1ms\nsync\ncpu 1ms\nend\nrepeat 100\nkernel b 50us\nend", "");
    assert_eq!(each(&faults(&phases), "kind"), "synchronization");
}

#[test]
fn one_slow_launch_is_no_habit() {
    let found = |pauses| {
        let launch = |at| format!("{}kernel k{at} 1us\n", if at + pauses > 11 { "cpu 240us\n" } else { "" });
        each(&faults(&explained(&(String::from_iter((0..12).map(launch)) + "kernel last 2ms"), "")), "kind")
    };
    assert_eq!([found(1), found(3)], ["", "launch_bound"]);
}

#[test]
fn what_filters_and_windows_leave_out_is_not_taken_for_a_fault() {
    let scenario =
        "repeat 6\nprofile\nkernel a 1ms\nkernel b 1ms\nkernel a 1ms\nsync\nend\nkernel hidden 9ms\nsync\nend";
    let filtered = explained(scenario, "--kernels ^a");
    assert_eq!([each(&filtered["devices"][0]["idle"], "cause"), each(&filtered["findings"], "kind")], ["left_out", ""]);
    let sandbox = Sandbox::new();
    sandbox.simulate(scenario, "--start profiler-api").exits(0);
    let windowed = sandbox.explain(RECORDING, "");
    assert_eq!([each(&windowed["devices"][0]["idle"], "cause"), each(&faults(&windowed), "kind")], ["left_out", ""]);
}

#[test]
fn what_could_not_be_looked_for_is_said() {
    let sandbox = Sandbox::new();
    sandbox.simulate("repeat 9\nkernel k 1us\ncpu 1ms\nend", "--trace gpu").exits(0);
    let blind = sandbox.explain(RECORDING, "");
    assert_eq!(each(&blind["devices"][0]["idle"], "cause"), "unknown");
    assert!(blind["notes"][0].as_str().unwrap().contains("no API calls"));
    sandbox
        .simulate("kernel k 1ms dram__throughput.avg.pct_of_peak_sustained_elapsed=55", "-f --counters roofline")
        .exits(0);
    let unsure = sandbox.explain(RECORDING, "");
    assert_eq!([each(&unsure["rooflines"], "bound"), each(&unsure["findings"], "kind")], ["memory", ""]);
    assert!(unsure["notes"][0].as_str().unwrap().contains("Add sm_throughput"));
    sandbox.simulate("mark only", "-f").exits(0);
    let text = sandbox.gpu_prof("explain out.gpuprof").go().exits(0).stdout;
    assert!(text.starts_with("SIMULATED") && text.ends_with("There is no GPU work to explain.\n"), "{text}");
    sandbox.gpu_prof("explain missing").go().exits(1).says("missing");
}

#[test]
fn the_summary_leads_with_the_step_and_the_top_finding_and_names_stay_text() {
    let sandbox = Sandbox::new();
    let faulty = sandbox.simulate("repeat 9\nrange 'a\x1b[2Jb'\nkernel k 1us\ncpu 1ms\nend\nend", "").exits(0).stderr;
    let lead = "9 steps: 1.00 ms, GPU busy 0%.\nTop finding: Waiting for the host. Estimated saving: 7.99 ms";
    assert!(faulty.lines().skip(2).collect::<Vec<_>>().join("\n").starts_with(lead), "{faulty}");
    let text = sandbox.gpu_prof("explain out.gpuprof").go().exits(0).stdout;
    assert!(text.contains("a\\u{1b}[2Jb") && !text.contains('\x1b'), "{text}");
    let healthy = sandbox.simulate("repeat 9\nkernel k 1ms\nkernel l 1ms\nkernel m 1ms\nend", "-f").exits(0).stderr;
    assert!(!healthy.contains("Top finding"), "{healthy}");
}

/// One rank of a job on an A100, whose kernels are each a name, a start, a duration and their registers.
fn kineto(rank: usize, kernels: impl Iterator<Item = (&'static str, u64, u64, u32)>) -> String {
    let event = |(name, start, duration, registers)| {
        let args = json!({"device": rank, "stream": 7, "correlation": start, "grid": [4096, 1, 1], "block": [256, 1, 1],
            "registers per thread": registers, "shared memory": 0});
        json!({"ph": "X", "cat": "kernel", "name": name, "pid": rank, "tid": 7, "ts": start, "dur": duration, "args": args})
    };
    let device = json!({"id": rank, "name": "A100", "computeMajor": 8, "computeMinor": 0, "numSms": 108, "warpSize": 32,
        "maxThreadsPerMultiprocessor": 2048, "regsPerMultiprocessor": 65536, "sharedMemPerMultiprocessor": 167_936});
    let events = Vec::from_iter(kernels.map(event));
    json!({"schemaVersion": 1, "deviceProperties": [device], "distributedInfo": {"rank": rank}, "traceEvents": events})
        .to_string()
}

#[test]
fn registers_limit_occupancy_unless_the_kernel_is_a_tuned_one() {
    let sandbox = Sandbox::new();
    let kernels = [("greedy", 1000, 1000, 200), ("lean", 2000, 1000, 32), ("ampere_sgemm_128x64", 3000, 1000, 200)];
    let found = &sandbox.explain(sandbox.write("t.json", kineto(0, kernels.into_iter())), "")["findings"];
    assert_eq!([each(found, "kind"), each(found, "subject")], ["occupancy_registers", "greedy"]);
    assert!(found[0]["evidence"].as_str().unwrap().contains("200 registers a thread, a multiprocessor holds 1 block"));
}

#[test]
fn a_rank_that_is_always_late_is_named_and_ranks_that_take_turns_are_not() {
    let found = |late: fn(u64) -> usize| {
        let sandbox = Sandbox::new();
        for rank in 0..3 {
            let step = |step: u64| {
                // The hosts' clocks are far apart, which must not matter.
                let (start, work) =
                    (1000 * (step + 1) + 50_000 * rank as u64, if late(step) == rank { 900 } else { 600 });
                [("work", start, work, 32), ("ncclKernel_AllReduce", start + work, 1000 - work, 32)]
            };
            sandbox.write(&format!("job/{rank}.json"), kineto(rank, (0..12).flat_map(step)));
        }
        let found = &faults(&sandbox.explain("job", ""));
        ["kind", "subject", "at_stake_ns"].map(|key| each(found, key))
    };
    assert_eq!(found(|_| 1), ["late_rank", "rank 1", "3600000"]);
    assert_eq!(found(|step| step as usize % 3), ["", "", ""]);
}

/// The eleventh step pauses for 441 ms, at the place of `PAUSE`.
fn with_pause(step: &str, steps_after: u32) -> Sandbox {
    let (sandbox, step) = (Sandbox::new(), format!("range step\n{step}\nend\n"));
    let (usual, slow) = (step.replace("PAUSE\n", ""), step.replace("PAUSE", "cpu 441ms"));
    let after = usual.repeat(steps_after as usize);
    sandbox.simulate(&format!("repeat 10\n{usual}end\n{slow}{after}"), "").exits(0);
    sandbox
}

#[test]
fn a_chosen_step_has_its_pause_wherever_that_comes() {
    let steps = [
        "kernel a 1ms\nkernel b 1ms\nsync\nPAUSE\nmark done",
        "PAUSE\nkernel a 1ms\nkernel b 1ms\nsync",
        "kernel a 1ms\nsync\nPAUSE\nkernel b 1ms\nsync",
    ];
    for (step, steps_after) in steps.into_iter().flat_map(|step| [(step, 0), (step, 1)]) {
        let sandbox = with_pause(step, steps_after);
        for range in ["step/10", "step"] {
            let all = sandbox.explain(RECORDING, &format!("--range {range}"));
            let (device, idle) = (&all["devices"][0], &all["devices"][0]["idle"][0]);
            assert_eq!((&idle["cause"], figures(idle, "steady")[0] / 1000), (&json!("elsewhere"), 441), "{step}");
            assert_eq!((&idle["ranges"][0]["name"], &device["extent"]), (&json!("step"), &json!("range")));
        }
        let text = sandbox.gpu_prof("explain out.gpuprof --range step/10").go().exits(0).stdout;
        assert!(
            text.contains("443 ms over the range and its work") && text.contains("1. One slow step: 10."),
            "{text}"
        );
    }
}

#[test]
fn a_range_has_its_own_pauses_and_not_the_time_of_other_work() {
    let scenario = "repeat 5\nrange forward\nkernel a 1ms\nsync\ncpu 10ms\nend\nkernel b 3ms\nsync\ncpu 20ms\nend";
    let idle = &explained(scenario, "--range forward")["devices"][0]["idle"];
    let of = |at: usize| (idle[at]["cause"].as_str().unwrap(), idle[at]["ns"].as_i64().unwrap() / 1_000_000);
    assert_eq!([of(0), of(1)], [("left_out", 4 * 23), ("elsewhere", 5 * 10)]);
    // The host is ahead here, so the GPU spends the range on what was launched before it.
    let ahead = explained("kernel a 9ms\nrange step\nkernel a 1ms\nend", "--range step");
    assert_eq!(each(&ahead["devices"][0]["idle"], "cause"), "left_out");
}

#[test]
fn chosen_times_have_the_pause_at_their_edge() {
    let sandbox = with_pause("kernel a 2ms\nsync\nPAUSE\nmark done", 1);
    let start = sandbox.explain(RECORDING, "")["devices"][0]["start_ns"].as_i64().unwrap();
    let device = &sandbox.explain(RECORDING, &format!("--to {}ns", start + 100_000_000))["devices"][0];
    assert_eq!(
        (figures(device, "span compute"), &device["idle"][0]["cause"]),
        (vec![100_000, 22_000], &json!("elsewhere"))
    );
}

/// A process for each rank, all with one kernel on the same H100.
fn on_one_gpu(ranks: &[Option<u32>], label: Option<&str>) -> Sandbox {
    let (sandbox, mut run, mut batch) = (Sandbox::new(), Run::default(), Batch::default());
    let device = Device { name: "NVIDIA H100".into(), uuid: "GPU-0".into(), ..Device::default() };
    let labels = Vec::from_iter(label.map(|name| Label { target: LabelTarget::Device(0), name: name.into() }));
    let process = Process { devices: vec![device], labels, traces_gpu: true, ..Process::default() };
    run.processes.extend(ranks.iter().zip(70..).map(|(&rank, pid)| Process { rank, pid, ..process.clone() }));
    let work = GpuWork { span: Span::new(10, 20), ..GpuWork::default() };
    batch.kernels.push(Kernel { work, name: run.names.intern("k"), ..Kernel::default() });
    crate::totals::write_merged(&sandbox, RECORDING, &run, &vec![batch; ranks.len()]);
    sandbox
}

#[test]
fn the_time_between_two_runs_is_no_idle_time() {
    let (sandbox, names) = (Sandbox::new(), ["blur.gpuprof", "blur-counted.gpuprof"]);
    for name in names {
        sandbox.write(name, std::fs::read(checkout().join("tests/walkthroughs").join(name)).unwrap());
    }
    let (both, alone) = (sandbox.explain(names[1], names[0]), names.map(|name| sandbox.explain(name, "")));
    for field in ["span_ns", "idle_ns"] {
        assert_eq!([0, 1].map(|at| &both["devices"][at][field]), alone.each_ref().map(|own| &own["devices"][0][field]));
    }
    for field in ["devices", "joules_per_step"] {
        assert_eq!(both["energy"][field], alone[0]["energy"][field]);
    }
}

#[test]
fn a_device_that_the_program_named_keeps_its_model() {
    let name = "Xla:#global=0,local=0,process=0,partition=0#";
    let (sandbox, title) = (on_one_gpu(&[None], Some(name)), format!("GPU 0: NVIDIA H100 ({name})"));
    assert_eq!(each(&sandbox.explain(RECORDING, "")["devices"], "name"), title);
    for sink in ["json", "perfetto"] {
        assert!(sandbox.gpu_prof(&format!("export out.gpuprof --sink {sink}=-")).go().exits(0).stdout.contains(&title));
    }
}

#[test]
fn a_shared_device_is_titled_for_all_whose_work_it_has() {
    let title =
        |ranks: &[Option<u32>], flags| each(&on_one_gpu(ranks, None).explain(RECORDING, flags)["devices"], "name");
    assert_eq!(title(&[Some(1), Some(0)], ""), "GPU 0: NVIDIA H100 (ranks 0 and 1)");
    assert_eq!(title(&[Some(1), Some(0)], "--rank 1"), "GPU 0: NVIDIA H100 (rank 1)");
    assert_eq!(title(&[None, Some(0), None, Some(0)], ""), "GPU 0: NVIDIA H100 (rank 0; processes 70 and 72)");
}
