//! The CUPTI backend, on a library that misbehaves in the ways that real ones have.

use crate::fakes::Fakes;
use crate::sandbox::{Go, Sandbox};

#[test]
fn windows_close_between_the_calls_of_other_threads() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = format!("init start stop copier copier {}", "start sleep 4 launch 2 stop launch 1 sleep 4 ".repeat(5));
    fakes.puppet(&sandbox, "--start profiler-api", words.trim()).go().exits(0);
    assert_eq!([sandbox.tally("kernels"), sandbox.info().health()], ["quick() 10", ""]);
}

#[test]
fn b11_impossible_timestamps_are_counted_and_left_out() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let ran = fakes.puppet(&sandbox, "--sink text=-", "init launch 3 bad-times launch 3").go().exits(0);
    assert_eq!(sandbox.info().health(), "impossible_timestamps 4");
    let starts = ran.stdout.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').next().unwrap());
    assert_eq!(starts.filter(|start| (0..600_000_000_000).contains(&start.parse::<i64>().unwrap())).count(), 16);
    let csv = sandbox
        .gpu_prof("stats out.gpuprof -r kernels --format csv")
        .go()
        .says("impossible timestamps: 4 events")
        .stdout;
    assert_eq!(csv.lines().nth(1), Some("100.0,6000,6,1000.0,1000.0,1000,1000,0.0,quick()"));
}

#[test]
fn b12_drops_are_shown_and_a_failed_query_is_not_zero() {
    let fakes = or_skip!(Fakes::get());
    for (variable, message) in
        [("FAKE_CUPTI_DROPS", "1,234 records"), ("FAKE_CUPTI_DROP_QUERY_ERROR", "dropped records is unknown")]
    {
        fakes.puppet(&Sandbox::new(), "", "init launch 1").env(variable, "1234").go().exits(0).says(message);
    }
}

#[test]
fn b12_five_million_records_meet_no_cap_and_are_not_kept_in_memory() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let ran = fakes.puppet(&sandbox, "", "init launch 2500000 peak").go().exits(0).says("2,500,000 kernels");
    assert_eq!((sandbox.info().count("calls"), sandbox.info().health()), (2_500_000, String::new()));
    // The records come to 640 MB, and their events to 300.
    assert!(ran.stdout.trim().parse::<u32>().unwrap() < 100, "{} MB", ran.stdout);
}

#[test]
fn b14_an_unsuitable_cupti_is_named_with_versions_and_a_remedy() {
    let fakes = or_skip!(Fakes::get());
    for (library, variable, words) in [
        ("crippled/libcupti.so.13", ("", ""), ["lacks the function cuptiSetThreadIdType", "CUDA 13.0", "pip install"]),
        ("missing/libcupti.so.13", ("", ""), ["cannot be loaded", "CUDA 13.0", "nvidia-cuda-cupti==13.0.*"]),
        (
            "cupti/libcupti.so.13",
            ("FAKE_DRIVER_VERSION", "12040"),
            ["CUPTI 13.0, too new", "CUDA 12.4", "cupti-cu12==12.4.*"],
        ),
        ("cupti/libcupti.so.13", ("FAKE_CUPTI_VERSION", "140000"), ["CUPTI 14.0", "CUDA 12 and 13", "pip install"]),
        ("11.8/libcupti.so", ("FAKE_CUPTI_VERSION", "18"), ["is CUPTI 11.8", "CUDA 12 and 13", "pip install"]),
        (
            "cupti/libcupti.so.13",
            ("FAKE_CUPTI_INIT_ERROR", "15"),
            ["NOT_INITIALIZED (15)", "CUDA 13.0", "gpu-prof doctor"],
        ),
        (
            "cupti/libcupti.so.13",
            ("FAKE_CUPTI_NO_KERNELS", "1"),
            ["Launches but no kernels", "CUPTI 13.0", "gpu-prof doctor"],
        ),
    ] {
        let sandbox = Sandbox::new();
        let mut run = fakes.puppet(&sandbox, "", "init push kept launch 5 pop say done");
        run.env("GPU_PROF_CUPTI_LIBRARY", fakes.path(library))
            .envs(Some(variable).filter(|(name, _)| !name.is_empty()));
        words.into_iter().fold(run.go().exits(0).prints("done\n").says(library), |ran, words| ran.says(words));
        assert_eq!(sandbox.tally("ranges"), ":kept 1");
    }
}

#[test]
fn before_12_6_whole_kinds_are_traced_and_filtered() {
    let fakes = or_skip!(Fakes::get());
    for (trace, calls) in
        [("gpu,api", "cudaLaunchKernel 3"), ("gpu,api-all", "cuDriverGetVersion 1, cudaLaunchKernel 3"), ("gpu", "")]
    {
        let sandbox = Sandbox::new();
        let mut run = fakes.puppet(&sandbox, &format!("--trace {trace}"), "init get-version launch 3");
        run.env("GPU_PROF_CUPTI_LIBRARY", fakes.path("old/libcupti.so.12"))
            .env("FAKE_CUPTI_VERSION", "18")
            .go()
            .exits(0);
        assert_eq!([sandbox.tally("api"), sandbox.tally("kernels")], [calls, "quick() 3"]);
        assert_eq!(sandbox.info().processes()[0]["tracer"]["library"], "CUPTI 12.0");
    }
}

#[test]
fn the_cupti_that_is_loaded_wins_and_else_that_of_the_python_environment() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let installed = "venv/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13";
    sandbox.write(installed, std::fs::read(fakes.path("cupti/libcupti.so.13")).unwrap());
    for (program, expected) in [("puppet", installed), ("with-client", "cupti/libcupti.so.13")] {
        let mut run = fakes.run(&sandbox, "--force", program, "init launch 1");
        run.env_remove("GPU_PROF_CUPTI_LIBRARY")
            .env_remove("PYTHONPATH")
            .env("VIRTUAL_ENV", sandbox.path("venv"))
            .go()
            .exits(0);
        assert!(sandbox.info().processes()[0]["tracer"]["path"].as_str().unwrap().ends_with(expected));
    }
}

#[test]
fn a_peer_copy_has_both_devices_and_a_stream_its_name() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let text = fakes.puppet(&sandbox, "--sink text=-", "init name-stream lane peer-copy").go().exits(0).stdout;
    assert!(text.contains("bytes=4096 from=device to=device from_device=2 to_device=5"), "{text}");
    assert!(text.contains("names stream 7: lane"), "{text}");
    assert_eq!(sandbox.tally("memory_time"), "[CUDA memcpy Peer-to-Peer] 1");
}

#[test]
fn an_empty_trace_is_always_explained() {
    let fakes = or_skip!(Fakes::get());
    for (flags, words, why) in [
        ("", "say nothing", "no traced process opened the GPU"),
        ("", "init", "opened the GPU but gave it no work"),
        ("--start profiler-api", "init launch 5", "no window opened"),
        ("--start range:step --skip 3", "init push step launch 5 pop", "at instance 4 of the range \"step\""),
        ("--start profiler-api", "init start stop launch 5", "no work while a window was open"),
    ] {
        fakes.puppet(&Sandbox::new(), flags, words).go().exits(0).says(why);
    }
    Sandbox::new()
        .run("--backend cupti -- echo ran")
        .go()
        .exits(0)
        .prints("ran\n")
        .says("No NVIDIA driver")
        .says("--gpus all");
}

#[test]
fn cupti_is_kept_from_the_buffers_for_each_thread_that_a_flush_can_free() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    fakes.puppet(&sandbox, "", "init launch 3").env("FAKE_CUPTI_FLUSH_RACES", "1").go().exits(0);
    assert_eq!(sandbox.tally("kernels"), "quick() 3");
}

#[test]
fn buffers_that_come_back_only_between_flushes_are_no_sign_of_another_client() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = format!("init {}", "launch 4500 sleep 20 ".repeat(40));
    fakes.puppet(&sandbox, "", &words).env("FAKE_CUPTI_KEEPS_BUFFER", "1").go().exits(0);
    assert_eq!([sandbox.tally("kernels"), sandbox.info().health()], ["quick() 180000", ""]);
}
