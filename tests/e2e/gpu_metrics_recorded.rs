//! What the agent records of a GPU's state, from stand-ins for NVML and AMD SMI.

use std::collections::BTreeMap;
use std::process::Command;

use crate::amd::Amd;
use crate::fakes::Fakes;
use crate::sandbox::{Go, Ran, Sandbox};

const HEALTHY: &str = "gpu_memory_clock 2619 MHz, gpu_memory_used 5000000000 B, gpu_power 300 W, gpu_sm_clock 1980 MHz, \
    gpu_temperature 61 °C, gpu_utilization 97 %";

/// On a machine with two GPUs, of which it uses the first. `sampled(N)` waits for N more readings.
fn script(sandbox: &Sandbox, flags: &str, body: &str) -> Option<Command> {
    let script = format!(
        "import os, time
from ctypes import *
cuda = CDLL('libcuda.so.1')
START, STOP = 2, 3
def launch(): cuda.cuLaunchKernel(b'k', 1, 1, 1, 1)
def nvml(name): return c_long.in_dll(CDLL('libnvidia-ml.so.1'), name)
def sampled(count, each=lambda: None):
    wanted, limit = nvml('fake_readings').value + count, time.time() + 60
    while nvml('fake_readings').value < wanted: each(); time.sleep(0.01); assert time.time() < limit
cuda.cuInit(0)
{body}"
    );
    sandbox.write("script.py", script);
    let (fakes, mut command) = (Fakes::get()?, sandbox.run(&format!("-f {flags} -- python3 script.py")));
    let libraries = std::env::join_paths([sandbox.path("first"), fakes.path("driver"), fakes.path("nvml")]).unwrap();
    command.envs(fakes.machine()).env("LD_LIBRARY_PATH", libraries).env("FAKE_CUPTI_DEVICES", "2");
    Some(command)
}

/// By name: the unit, and the values in their order.
fn tracks(sandbox: &Sandbox) -> BTreeMap<String, (String, Vec<f64>)> {
    sandbox.gpu_prof("export out.gpuprof -f --sink jsonl -o events.jsonl").go().exits(0);
    let mut all = BTreeMap::<_, (String, Vec<f64>)>::new();
    for own in sandbox.json_lines("events.jsonl").into_iter().filter(|own| own["kind"] == "sample") {
        assert_eq!(own["device"], 0);
        let unit = own["unit"].as_str().unwrap_or_default().to_owned();
        let track = all.entry(own["counter"].as_str().unwrap().to_owned()).or_insert((unit, Vec::new()));
        track.1.push(own["value"].as_f64().unwrap());
    }
    all
}

/// All but the energy, each with the values that it goes through.
fn levels(sandbox: &Sandbox) -> String {
    let told = |(name, (unit, mut values)): (String, (String, Vec<f64>))| {
        values.dedup();
        format!("{name} {} {unit}", Vec::from_iter(values.iter().map(f64::to_string)).join(">")).trim_end().to_owned()
    };
    Vec::from_iter(tracks(sandbox).into_iter().filter(|own| own.0 != "gpu_energy").map(told)).join(", ")
}

fn counted_joules(ran: &Ran) -> f64 {
    ran.stdout.trim().strip_prefix("millijoules ").unwrap().parse::<f64>().unwrap() / 1000.0
}

#[test]
fn the_used_gpu_has_its_tracks_and_the_energy_adds_up_to_the_counters() {
    let sandbox = Sandbox::new();
    let body = "launch(); sampled(1)\nsampled(24, launch)\nif not os.fork(): CDLL(None).close(1); CDLL(None).exit(0)\nos.wait()";
    let ran = or_skip!(script(&sandbox, "", body)).go().exits(0);
    assert_eq!(levels(&sandbox), HEALTHY);
    let all = tracks(&sandbox);
    let (unit, energy) = &all["gpu_energy"];
    assert!(
        unit == "J" && energy.len() >= 3 && (energy.iter().sum::<f64>() - counted_joules(&ran)).abs() < 1e-6,
        "{energy:?}"
    );
    assert_eq!(all["gpu_power"].1.len(), energy.len(), "equal readings are one sample until they are written");

    let joules = sandbox.columns("out.gpuprof -r steps", &["Energy (J)"]);
    assert!(joules.last().unwrap().parse::<f64>().unwrap() > 0.0, "{joules:?}");
    let explanation = sandbox.explain("out.gpuprof", "");
    assert!(explanation["energy"]["joules"].as_f64().unwrap() <= counted_joules(&ran));
    assert!(!explanation.to_string().contains("throttl"));
    sandbox.gpu_prof("export out.gpuprof --sink json -o t.json").go().exits(0);
    assert!(sandbox.read("t.json").contains("gpu_temperature"));
}

#[test]
fn they_are_not_taken_for_hardware_counters() {
    let sandbox = Sandbox::new();
    let ran = or_skip!(script(&sandbox, "", "launch(); sampled(3); launch()")).go().exits(0);
    assert_eq!(
        (levels(&sandbox), sandbox.info().count("samples"), sandbox.info().health()),
        (HEALTHY.into(), 0, "".into())
    );
    let of = |command: &str| sandbox.gpu_prof(command).go().exits(0);
    let commands = ["stats out.gpuprof", "info out.gpuprof", "diff out.gpuprof out.gpuprof", "nvprof -i out.gpuprof"];
    for Ran { stdout, stderr, .. } in commands.map(of).into_iter().chain([ran]) {
        let all = stdout + &stderr;
        assert!(!all.contains("gpu_power") && !all.contains("samples"), "{all}");
    }
    assert_eq!(of("stats out.gpuprof -r samples --format json").stdout.trim(), "[]");

    or_skip!(script(&sandbox, "--counters inst_executed", "launch(); sampled(3)")).go().exits(0);
    let reports = of("stats out.gpuprof").stdout;
    assert!(
        reports.contains("inst_executed") && !reports.contains("(samples)") && !reports.contains("gpu_power"),
        "{reports}"
    );

    let only_allocates = "cuda.cuMemAlloc_v2(byref(c_size_t()), c_size_t(8)); sampled(3)";
    or_skip!(script(&sandbox, "", only_allocates)).go().exits(0).says("opened the GPU but gave it no work");
    assert_eq!(levels(&sandbox), HEALTHY);
}

#[test]
fn each_reason_for_throttling_has_a_track_unless_the_gpu_is_idle() {
    let sandbox = Sandbox::new();
    let body = "launch()\nfor bits in [0, 0x1 | 0x2, 0x4, 0x4 | 0x8 | 0x40, 0x8, 0x8 | 0x80, 0]: nvml('fake_reasons').value = bits; sampled(2)";
    or_skip!(script(&sandbox, "", body)).go().exits(0);
    let throttled =
        ["hardware", "power_brake", "power_limit", "temperature"].map(|own| format!("gpu_throttled_by_{own} 1>0, "));
    assert_eq!(levels(&sandbox), HEALTHY.replace("gpu_utilization", &(throttled.concat() + "gpu_utilization")));
}

#[test]
fn a_query_that_fails_costs_only_its_track() {
    let sandbox = Sandbox::new();
    let cases = [
        (
            "instant energy clock utilization reasons",
            "gpu_memory_used 5000000000 B, gpu_power 250 W, gpu_temperature 61 °C",
        ),
        ("counting clock utilization memory temperature", "gpu_power 300 W"),
        ("instant power energy clock utilization reasons memory temperature", ""),
    ];
    for (failing, left) in cases {
        let body = "launch(); sampled(2); sampled(2, launch)";
        or_skip!(script(&sandbox, "", body)).env("FAKE_NVML_FAILS", failing).go().exits(0);
        assert_eq!((levels(&sandbox), sandbox.info().health()), (left.to_owned(), String::new()));
        assert!(!tracks(&sandbox).contains_key("gpu_energy"));
        // The power then stands in for the counter.
        let watts =
            sandbox.explain("out.gpuprof", "")["energy"]["watts"].as_f64().map(|own| format!("gpu_power {own:.0} W"));
        assert!(watts.map_or(left.is_empty(), |own| left.contains(&own)));
    }
}

#[test]
fn a_library_that_is_missing_or_refuses_costs_only_the_tracks() {
    let sandbox = Sandbox::new();
    for failing in ["init", "handle", "missing"] {
        if failing == "missing" {
            sandbox.write("first/libnvidia-ml.so.1", "");
        }
        or_skip!(script(&sandbox, "", "launch(); time.sleep(0.5); launch()"))
            .env("FAKE_NVML_FAILS", failing)
            .go()
            .exits(0);
        assert_eq!(
            (levels(&sandbox), sandbox.info().health(), sandbox.info().count("kernels")),
            ("".into(), "".into(), 2)
        );
    }
}

/// The fake prints at its end if it was initialised.
#[test]
fn the_library_is_left_alone_where_there_is_nothing_to_sample() {
    let sandbox = Sandbox::new();
    sandbox.write("test.scenario", "kernel k 1ms");
    for (flags, body) in [
        ("", ""),
        ("--trace gpu,api", "launch()"),
        ("--start manual", "cuda.cuMemAlloc_v2(byref(c_size_t()), c_size_t(8))"),
        ("--backend mock --scenario test.scenario", ""),
    ] {
        or_skip!(script(&sandbox, flags, &format!("{body}\ntime.sleep(0.4)"))).go().exits(0).prints("");
    }
}

#[test]
fn sampling_stops_with_a_window_unless_windows_are_periodic() {
    let sandbox = Sandbox::new();
    let body = "for bits in [0x4, 0x20]:
    nvml('fake_reasons').value = bits
    cuda.fake_happen(START); launch(); sampled(3); cuda.fake_happen(STOP)
    for _ in range(100):
        before = nvml('fake_readings').value; time.sleep(0.5)
        if before == nvml('fake_readings').value: break
    else: raise SystemExit('it goes on')";
    or_skip!(script(&sandbox, "--start profiler-api", body)).go().exits(0);
    assert!(levels(&sandbox).contains("gpu_throttled_by_power_limit 1, gpu_throttled_by_temperature 1,"));

    let body = "cuda.cuMemAlloc_v2(byref(c_size_t()), c_size_t(8)); sampled(30, launch)";
    or_skip!(script(&sandbox, "--every 2s --duration 500ms", body)).go().exits(0);
    assert_eq!(levels(&sandbox), HEALTHY);
    let power = sandbox.json_lines("events.jsonl").into_iter().filter(|own| own["counter"] == "gpu_power");
    let times = Vec::from_iter(power.map(|own| ["start_ns", "duration_ns"].map(|key| own[key].as_i64().unwrap())));
    assert!(times.len() > 2 && times.windows(2).all(|pair| pair[0][0] + pair[0][1] == pair[1][0]), "{times:?}");
}

#[test]
fn amd_smi_is_read_as_far_as_its_version_is_known() {
    let (amd, sandbox) = (or_skip!(Amd::get()), Sandbox::new());
    let memory = "gpu_memory_clock 1600 MHz, gpu_memory_used 7000000000 B";
    let later = "gpu_power 740 W, gpu_sm_clock 1700 MHz, gpu_temperature 72 °C, gpu_throttled_by_power_limit 1";
    for (version, wanted) in [
        (23, format!("{memory}, gpu_power 410 W, gpu_sm_clock 1700 MHz, gpu_temperature 55 °C, gpu_utilization 88 %")),
        (26, format!("{memory}, {later}, gpu_utilization 88 %")),
        (27, "gpu_memory_used 7000000000 B".to_owned()),
    ] {
        let _ = std::fs::remove_file(sandbox.path("sampled"));
        let mut command = amd.with_stand_in(10000).run(&sandbox, "-f", "kernel 4 sync await sampled");
        command.env("LD_LIBRARY_PATH", amd.path("smi")).env("FAKE_SMI_VERSION", version.to_string()).go().exits(0);
        assert_eq!((levels(&sandbox), tracks(&sandbox)["gpu_energy"].1[0]), (wanted, 30.5));
    }
}
