//! Counters through the CUPTI backend, on a library that refuses, hangs and mixes kernels up as the real one does.

use crate::fakes::Fakes;
use crate::sandbox::{Go, Sandbox};

#[test]
fn a_measured_launch_has_its_values_and_no_duration() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let mut run = fakes.puppet(
        &sandbox,
        "--counters warps_launched,fake__lost.sum --launches 1",
        "init kernel k 100 kernel k 50 kernel k 50 graph capture 0 kernel node 1 graph end 0 graph instantiate 10 graph replay 1",
    );
    run.go().exits(0).says("2 counters in 1 pass on FAKE").says("the kernels of a graph that");
    assert_eq!(
        sandbox.counters(&["Block", "Avg", "Note"]),
        ["100x1x1|100|", "100x1x1||no value", "50x1x1|50|", "50x1x1||no value"]
    );
    assert_eq!([sandbox.tally("kernels"), sandbox.info().health()], ["k 1, node 1", "not_measured"]);
}

#[test]
fn another_threads_kernel_is_never_taken_for_the_measured_one() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    fakes.puppet(&sandbox, "--counters warps_launched --launches 30", "init crowd").go().exits(0);
    let rows = crate::readers::sorted(sandbox.counters(&["Block", "Launches", "Min", "Max"]));
    assert_eq!(rows, [1, 2, 3, 4].map(|size| format!("{size}x1x1|30|{size}|{size}")));
    assert_eq!([sandbox.tally("kernels"), sandbox.info().health()], ["crowded 80", ""]);
}

#[test]
fn b18_each_refusal_has_its_own_remedy_and_the_trace_is_taken() {
    let fakes = or_skip!(Fakes::get());
    for (code, cause, remedy) in [
        ("35", "denied to this user", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("26", "Counters are busy", "dcgmi profile --pause"),
        ("27", "not supported on this GPU", "vGPU, MIG"),
    ] {
        for flags in ["--counters ipc", "--sample dram_read_bytes", "--counters flop_count_sp,ipc --replay application"]
        {
            let sandbox = Sandbox::new();
            let mut run = fakes.puppet(&sandbox, flags, "init kernel k 1 kernel k 1 say ran");
            run.env("FAKE_CUPTI_COUNTER_ERROR", code).go().exits(1).says(cause).says(remedy).prints("ran\n");
            let info = sandbox.info();
            assert_eq!([sandbox.tally("kernels"), info.health()], ["k 2", "counters_failed"], "{flags}");
            assert_eq!(info.count("measurements") + info.count("samples"), 0);
        }
    }
}

#[test]
fn sampling_goes_on_after_an_overflow_and_leaves_out_a_sample_with_a_wrong_start() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let flags = "--sample fake__threads.sum --sample-interval 1ms --flush-interval 20ms";
    fakes.puppet(&sandbox, flags, "init kernel k 1 sleep 1000").env("FAKE_CUPTI_SAMPLES", "1").go().exits(0);
    let info = sandbox.info();
    assert_eq!((info.count("samples"), &*info.health()), (19, "dropped_records 1, dropped_records"));

    let mut old = fakes.puppet(&sandbox, &format!("-f {flags}"), "init kernel k 1 sleep 1000");
    old.envs([("FAKE_CUPTI_SAMPLES", "1"), ("FAKE_CUPTI_VERSION", "24"), ("FAKE_DRIVER_VERSION", "12060")]);
    old.go().exits(1).says("CUPTI 12.6 does not recover. Use a longer --sample-interval");
    assert_eq!(sandbox.info().count("samples"), 10);
}

#[test]
fn a_cupti_older_than_12_6_traces_but_reads_no_counters() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let mut run = fakes.puppet(&sandbox, "--counters ipc", "init launch 4");
    run.env("GPU_PROF_CUPTI_LIBRARY", fakes.path("old/libcupti.so.12")).env("FAKE_CUPTI_VERSION", "22");
    run.go().exits(1).says("Counters need CUPTI 12.6 or later").says("pip install");
    assert_eq!(sandbox.info().count("kernels"), 4);
}

#[test]
fn b20_a_launch_that_hangs_under_replay_is_named_while_it_hangs() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let flags = "--counters ipc --communication-kernels --replay-timeout 700ms --flush-interval 5ms";
    let mut run = fakes.puppet(&sandbox, flags, "init kernel before 8 kernel nccl_waits 1");
    run.go().exits(137).says("Measuring nccl_waits has taken over 700 ms");
    assert_eq!(sandbox.counters(&["Name", "Avg"]), ["before|8"]);
    assert!(sandbox.info().health().contains("counters_failed"));
}

#[test]
fn a_cupti_that_is_behind_the_driver_and_measures_nothing_is_named() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let mut run = fakes.puppet(&sandbox, "-f --counters ipc", "init kernel k 1");
    run.env("FAKE_CUPTI_SEES_NO_KERNEL", "1").go().exits(1).says("CUPTI saw no kernel").says("no launch gave a value");
    run.env("FAKE_DRIVER_VERSION", "14000").go().exits(1).says("measures no kernel under the driver of CUDA 14.0");
    assert_eq!(sandbox.counters(&["Avg", "Note"]), ["|no value"]);
    let doctor = sandbox.gpu_prof("doctor").envs(fakes.machine()).go().exits(0).stdout;
    assert!(doctor.contains("CUPTI 13.0 knows those of FAKE"), "{doctor}");
}

#[test]
fn the_counters_are_given_back_once_no_new_kernel_comes_and_taken_again_for_one() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = format!("init crowd say held {} say free kernel late 9", "crowd ".repeat(6));
    let mut run = fakes.puppet(&sandbox, "--counters warps_launched", &words);
    run.env("FAKE_CUPTI_TELLS_RELEASE", "1").go().exits(0).prints("held\nreleased\nfree\n");
    assert_eq!(sandbox.counters(&["Name", "Avg"]).last().unwrap(), "late|9");
}

#[test]
fn a_cupti_that_has_counters_goes_before_one_that_has_none() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    for (folder, library) in [("old", "old/libcupti.so.12"), ("new", "cupti/libcupti.so.13")] {
        sandbox.write(&format!("{folder}/libcupti.so.13"), std::fs::read(fakes.path(library)).unwrap());
    }
    let folders = std::env::join_paths([fakes.path("driver"), sandbox.path("old"), sandbox.path("new")]).unwrap();
    let mut run = fakes.puppet(&sandbox, "--counters ipc", "init kernel k 4");
    run.env_remove("GPU_PROF_CUPTI_LIBRARY")
        .env("PATH", "")
        .env("HOME", sandbox.path(""))
        .env("LD_LIBRARY_PATH", folders);
    run.go().exits(0);
    assert_eq!(sandbox.info().count("measurements"), 1);
}

#[test]
fn the_cupti_beside_an_installed_gpu_prof_is_found_by_it_and_by_its_agent() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let library = "env/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13";
    sandbox.write(library, std::fs::read(fakes.path("cupti/libcupti.so.13")).unwrap());
    sandbox.write("env/bin/.keep", "");
    sandbox.command("cp").args([crate::sandbox::GPU_PROF, "env/bin"]).go().exits(0);
    let mut run = sandbox.command(sandbox.path("env/bin/gpu-prof"));
    run.args(["run", "-o", "out.gpuprof", "--counters", "ipc"])
        .arg(fakes.path("puppet"))
        .args(["init", "kernel", "k", "4"]);
    run.env("PATH", "").env("HOME", sandbox.path("")).env("LD_LIBRARY_PATH", fakes.path("driver"));
    run.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX").env_remove("PYTHONPATH").go().exits(0);
    assert!(sandbox.info().processes()[0]["tracer"]["path"].as_str().unwrap().ends_with(library));
}
