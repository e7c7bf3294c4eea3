//! What is recorded on an AMD machine, through HSA's tools interface and through each SDK.

use gpu_prof_core::{ApiCall, Batch, CallRole, TraceSource};
use gpu_prof_recording::Recording;
use serde_json::json;

use crate::amd::Amd;
use crate::sandbox::{Go, RECORDING, Sandbox, checkout};

const STEP: [f64; 3] = [256.0, 512.0, 768.0];

#[test]
fn the_run_file_for_nvidia_gives_three_exact_kernels_in_their_range_also_after_a_kill() {
    for machine in or_skip!(Amd::get()).each_way() {
        for (ending, status, health) in [("", 0, ""), ("sleep 1000 kill", 137, "incomplete")] {
            let sandbox = Sandbox::new();
            // It passes over ten steps.
            sandbox.write("config/train.toml", std::fs::read(checkout().join("config/train.toml")).unwrap());
            machine
                .run(&sandbox, "-c config/train.toml", &format!("{} {ending}", "step ".repeat(11)))
                .go()
                .exits(status);
            assert_eq!(sandbox.durations(), STEP);
            assert_eq!((sandbox.tally("ranges").as_str(), sandbox.info().health().as_str()), (":step 1", health));
            assert_eq!(
                sandbox.report("range_kernels", &["NVTX Range", "Kern Inst", "Total Time (ns)"]),
                [":step|3|1536000"]
            );
            assert_eq!(sandbox.report("launches", &["API Name", "Count"]), [format!("{}|3", machine.launch())]);
            assert!(sandbox.path("train.gpuprof/trace.pftrace").exists());
        }
    }
}

#[test]
fn kernels_have_their_blocks_and_resources_and_copies_their_direction() {
    for machine in or_skip!(Amd::get()).each_way() {
        let sandbox = Sandbox::new();
        machine.run(&sandbox, "--sink jsonl=events.jsonl", "step").go().exits(0).says("Null GPU");
        let kernels = sandbox.report("gpu_trace --kernels scale", &["Name", "GrdX", "BlkX", "Reg/Trd"]);
        assert_eq!(kernels, [4, 8, 12].map(|blocks| format!("scale(float*)|{blocks}|64|8")));
        let events = sandbox.json_lines("events.jsonl");
        let kernel = events.iter().find(|event| event.get("static_shared_bytes").is_some()).unwrap();
        assert_eq!([&kernel["static_shared_bytes"], &kernel["dynamic_shared_bytes"]], [256, 128]);
        let mut copies = sandbox.report("memory_size", &["Operation", "Total (MB)"]);
        copies.sort();
        assert_eq!(copies, ["Device-to-Host", "Host-to-Device"].map(|way| format!("[CUDA memcpy {way}]|1.049")));
        let device = sandbox.info().processes()[0]["devices"][0].clone();
        let described = ["id", "architecture", "multiprocessors", "threads_per_warp"].map(|key| &device[key]);
        assert_eq!(json!(described), json!([0, "gfx90a", 104, 64]));
    }
}

#[test]
fn with_every_hsa_call_traced_a_kernel_still_has_its_own_launch() {
    for machine in or_skip!(Amd::get()).each_way() {
        let sandbox = Sandbox::new();
        machine.run(&sandbox, "--trace gpu,api-all,hsa", "step").go().exits(0);
        assert_eq!(sandbox.report("launches", &["API Name", "Count"]), [format!("{}|3", machine.launch())]);
        let calls = sandbox.tally("api");
        let idle = if machine.sdk.is_some() { "hipModuleGetFunction 1" } else { "hsa_agent_get_info" };
        assert!(calls.contains("hsa_signal_store_screlease") && calls.contains(idle), "{calls}");
        assert_eq!((sandbox.info().health().as_str(), sandbox.info().count("ranges")), ("", 0));
    }
}

#[test]
fn only_what_is_asked_for_is_recorded() {
    for machine in or_skip!(Amd::get()).each_way() {
        for (what, wanted) in
            [("gpu", [true, false, false]), ("api", [false, true, false]), ("markers", [false, false, true])]
        {
            let sandbox = Sandbox::new();
            machine.run(&sandbox, &format!("--trace {what}"), "step").go().exits(0);
            let info = sandbox.info();
            assert_eq!(
                (["kernels", "calls", "ranges"].map(|kind| info.count(kind) > 0), info.health()),
                (wanted, String::new())
            );
        }
    }
}

#[test]
fn roctx_is_heard_from_before_the_gpu_is_opened() {
    for machine in or_skip!(Amd::get()).each_way() {
        let sandbox = Sandbox::new();
        machine.run(&sandbox, "", "thread trainer push all start load mark a:b,c step stop pop pop").go().exits(0);
        let info = sandbox.info();
        assert_eq!((sandbox.tally("ranges").as_str(), info.count("marks")), (":all 1, :load 1, :step 1", 1));
        assert_eq!(
            (info.health().as_str(), &info.processes()[0]["labels"][0]["name"]),
            ("unmatched_ends 1", &json!("trainer"))
        );
    }
}

#[test]
fn the_old_roctx_library_is_heard_through_its_own_handle() {
    let amd = or_skip!(Amd::get());
    for machine in amd.each_way().into_iter().filter(|machine| !machine.is_real) {
        let sandbox = Sandbox::new();
        std::fs::copy(amd.path("libroctx64.so.4"), sandbox.path("libroctx64.so.4")).unwrap();
        machine.run(&sandbox, "", "roctx ./libroctx64.so.4 init start load step stop mark m").go().exits(0);
        let info = sandbox.info();
        assert_eq!(
            (sandbox.tally("ranges").as_str(), info.count("marks"), info.health().as_str()),
            (":load 1, :step 1", 1, "")
        );
    }
}

#[test]
fn pause_and_resume_hold_under_every_way_to_start() {
    for machine in or_skip!(Amd::get()).each_way() {
        for (start, wanted) in [("launch", &[64.0, 192.0][..]), ("profiler-api", &[192.0])] {
            let (sandbox, words) = (Sandbox::new(), "kernel 1 pause kernel 2 resume kernel 3 pause kernel 4 sync");
            machine.run(&sandbox, &format!("--start {start}"), words).go().exits(0);
            assert_eq!((sandbox.durations().as_slice(), sandbox.info().health().as_str()), (wanted, ""));
        }
    }
}

#[test]
fn streams_are_told_apart_and_named_where_the_sdk_knows_them() {
    for machine in or_skip!(Amd::get()).each_way().into_iter().filter(|own| own.has_streams || own.sdk.is_none()) {
        let sandbox = Sandbox::new();
        machine.run(&sandbox, "", "kernel 1 sync stream side kernel 2 sync").go().exits(0);
        let streams = sandbox.report("gpu_trace --kernels scale", &["Strm"]);
        assert!(streams.len() == 2 && streams[0] != streams[1], "{streams:?}");
        let named = json!([{ "stream": streams[1].parse::<u32>().unwrap(), "name": "side" }]);
        assert_eq!(sandbox.info().processes()[0]["labels"], if machine.has_streams { named } else { json!([]) });
    }
}

#[test]
fn nothing_is_lost_between_flushes_by_an_exit_or_to_a_full_queue() {
    for machine in or_skip!(Amd::get()).each_way() {
        // HIP's queue has room for 16,384 packets.
        let launches = if machine.sdk.is_some() { 500 } else { 20_000 };
        for ending in ["", "_exit"] {
            let sandbox = Sandbox::new();
            machine
                .run(&sandbox, "--flush-interval 1h", &format!("refused storm {launches} sync kernel 9 {ending}"))
                .go()
                .exits(0);
            assert_eq!(
                (sandbox.tally("kernels"), sandbox.info().health()),
                (format!("scale(float*) {}", launches + 1), String::new())
            );
        }
    }
}

#[test]
fn a_kernel_that_never_ends_is_named() {
    for machine in or_skip!(Amd::get()).each_way() {
        let sandbox = Sandbox::new();
        machine
            .run(&sandbox, "", "kernel 1 sync hang hang sleep 1000 kill")
            .go()
            .exits(137)
            .says("Kernel scale was launched but never finished");
        assert_eq!(
            (sandbox.durations(), sandbox.info().health().as_str()),
            (vec![64.0], "unfinished_work 1, unfinished_work 1, incomplete")
        );
    }
}

#[test]
fn a_child_that_is_forked_before_the_gpu_is_opened_is_traced() {
    for machine in or_skip!(Amd::get()).each_way() {
        let sandbox = Sandbox::new();
        machine.run(&sandbox, "", "mark parent fork step").go().exits(0);
        let info = sandbox.info();
        assert_eq!(
            (info.count_by_process("kernels"), info.count("marks"), info.health()),
            (vec![0, 3], 1, String::new())
        );
    }
}

#[test]
fn through_hsa_the_program_still_times_its_own_kernel_and_may_start_the_runtime_again() {
    let (machine, sandbox) = (or_skip!(Amd::get()).without_sdk(), Sandbox::new());
    machine.run(&sandbox, "", "reopen timed 5 timed 6").go().exits(0).prints("0.320 ms\n0.384 ms\n");
    assert_eq!((sandbox.durations(), sandbox.info().health()), (vec![320.0, 384.0], String::new()));
    assert_eq!(sandbox.info().processes()[0]["devices"].as_array().unwrap().len(), 1);
}

#[test]
fn records_that_the_sdk_drops_are_counted_once() {
    let (machine, sandbox) = (or_skip!(Amd::get()).with_stand_in(10000), Sandbox::new());
    machine.run(&sandbox, "", "step").env("FAKE_SDK_DROPS", "1").go().exits(0);
    assert_eq!(sandbox.info().health(), "dropped_records 7");
}

#[test]
fn a_launch_a_copy_an_allocation_and_a_wait_have_their_python_lines() {
    const SCRIPT: &str = "from ctypes import *
import sys
CDLL(sys.argv[1], RTLD_GLOBAL)
hip, device, module, function, size = CDLL(None), c_void_p(), c_void_p(), c_void_p(), c_size_t(1 << 20)
assert not hip.hipMalloc(byref(device), size)
assert not hip.hipModuleLoadData(byref(module), open(sys.argv[2], 'rb').read())
assert not hip.hipModuleGetFunction(byref(function), module, b'_Z5scalePf')
assert not hip.hipMemcpy(device, create_string_buffer(size.value), size, 1)
assert not hip.hipModuleLaunchKernel(function, 4000, 1, 1, 64, 1, 1, 0, None, pointer(pointer(device)), None)
assert not hip.hipDeviceSynchronize()
assert not hip.hipFree(device)
";
    let amd = or_skip!(Amd::get());
    for machine in amd.each_way() {
        let sandbox = Sandbox::new();
        sandbox.write("script.py", SCRIPT);
        let mut run = machine.gpu_prof(&sandbox, &format!("run -o {RECORDING} -- python3 script.py"));
        run.args([amd.path("rocm/lib/libamdhip64.so"), amd.path("scale.co")]).go().exits(0);
        let (recording, mut events) = (Recording::open(&[sandbox.path(RECORDING)]).unwrap(), Batch::default());
        let names = recording.run().names.clone();
        gpu_prof_trace::replay(recording, &mut events).unwrap();
        let lines = |is_wanted: &dyn Fn(&ApiCall) -> bool| {
            let calls = events.calls.iter().filter(|call| is_wanted(call));
            Vec::from_iter(calls.filter_map(|call| Some(names.stack(call.stack).user_frame()?.line)))
        };
        let kernel = events.kernels.iter().find(|own| names.get(own.name).contains("scale")).unwrap();
        assert_eq!(lines(&|call| call.correlation == kernel.work.correlation), [9]);
        assert_eq!(lines(&|call| call.correlation == events.copies.last().unwrap().work.correlation), [8]);
        assert!(lines(&|call| call.role == CallRole::Allocate).contains(&5));
        assert!(lines(&|call| call.role == CallRole::Wait).contains(&10));
        let is_of_sdk = events.calls.iter().any(|call| names.get(call.name) == "hipMalloc");
        let told = |own: &gpu_prof_core::Allocation| (names.stack(own.stack).user_frame().unwrap().line, own.total);
        assert_eq!(
            Vec::from_iter(events.allocations.iter().map(told)),
            [(5, 1 << 20), (5, 0)][..2 * usize::from(is_of_sdk)]
        );
    }
}
