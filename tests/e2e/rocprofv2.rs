//! rocprofv2's command line, on the simulated GPU and on a stand-in SDK.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::amd::Amd;
use crate::plugins::example_in_c;
use crate::sandbox::{GPU_PROF, Go, Sandbox};

const SCENARIO: &str = "range 'a, \"b\"'\ncopy h2d 1MB 9us\nkernel _Z4gemmPf 5us grid=4x2 block=64 registers=40 shared=512\n\
    kernel relu 2us grid=1 block=32\nkernel relu 3us grid=2 block=32 device=1\nmemset 1kB 1us\nsync\nend";

fn simulated(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.gpu_prof(arguments);
    command.env("GPU_PROF_BACKEND", "mock").env("GPU_PROF_SCENARIO", sandbox.write("test.scenario", SCENARIO));
    command
}

/// Those columns of each row, with `|` between them.
fn rows(sandbox: &Sandbox, file: &str, columns: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_path(sandbox.path(file)).unwrap();
    let header = reader.headers().unwrap().clone();
    let places = Vec::from_iter(columns.split(',').map(|column| header.iter().position(|own| own == column).unwrap()));
    reader
        .records()
        .map(Result::unwrap)
        .map(|row| Vec::from_iter(places.iter().map(|&at| &row[at])).join("|"))
        .collect()
}

#[test]
fn the_file_plugin_writes_tables_that_read_back_as_the_same_trace() {
    let sandbox = Sandbox::new();
    for name in ["--output-file", "--output-file-name"] {
        simulated(&sandbox, &format!("rocprofv2 --sys-trace --kernel-trace -fi 50 -d out {name} run true"))
            .go()
            .exits(0)
            .says("SIMULATED");
    }
    let kinds = ["async_copy_trace", "hcc_ops_trace", "hip_api_trace", "results", "roctx_trace"];
    assert_eq!(sandbox.files_in("out"), kinds.map(|kind| format!("{kind}_run.csv")));
    assert!(
        sandbox
            .read("out/roctx_trace_run.csv")
            .starts_with("Domain,ROCTX_ID,Message,Timestamp\n\nROCTX_DOMAIN,0,\"a, \"\"b\"\"\",")
    );
    let results = rows(&sandbox, "out/results_run.csv", "Dispatch_ID,GPU_ID,Grid_Size,Workgroup_Size,Kernel_Name");
    assert_eq!(results, ["0|0|512|64|gemm(float*)", "1|0|32|32|relu", "2|1|64|32|relu"]);
    assert_eq!(rows(&sandbox, "out/results_run.csv", "LDS_Per_Workgroup,Arch_VGPR,SGPR")[0], "512|40|");
    assert_eq!(sandbox.columns("out -r kernels", &["Name", "Total Time (ns)"]).len(), 2);
    let info = sandbox.info_of("out");
    assert_eq!(["kernels", "copies", "memsets", "ranges"].map(|kind| info.count(kind)), [3, 1, 1, 1]);
}

#[test]
fn each_flag_gives_its_own_tables_and_with_no_place_they_are_printed() {
    for (flag, wanted) in [
        ("--hip-api", &["hip_api_trace_x.csv"][..]),
        ("--hip-activity", &["hcc_ops_trace_x.csv", "hip_api_trace_x.csv"]),
        ("--hsa-activity", &["async_copy_trace_x.csv"]),
        ("--roctx-trace", &["roctx_trace_x.csv"]),
        ("--sys-trace --plugin perfetto", &["x_output.pftrace"]),
        ("--plugin ./libcount.so", &["x_output"]),
    ] {
        let sandbox = Sandbox::new();
        flag.contains(".so").then(|| example_in_c(&sandbox, "libcount.so"));
        simulated(&sandbox, &format!("rocprofv2 {flag} -d out -o x true")).go().exits(0).prints("");
        assert_eq!(sandbox.files_in("out"), wanted);
    }
    let printed = simulated(&Sandbox::new(), "rocprofv2 --basenames true").go().exits(0).stdout;
    assert!(
        printed.starts_with("Dispatch_ID(0), GPU_ID(0), ") && printed.contains("Kernel_Name(\"gemm\")"),
        "{printed}"
    );
    assert_eq!(printed.lines().count(), 3);
}

#[test]
fn b5_s1_arguments_and_the_status_pass_through_also_under_the_old_name() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(GPU_PROF, sandbox.path("rocprofv2")).unwrap();
    let mut run = sandbox.command(sandbox.path("rocprofv2"));
    run.args([
        "--roctx-trace",
        "sh",
        "-c",
        "printf '<%s>' \"$@\" >argv; exit 7",
        "sh",
        "2 2 1",
        "",
        "*",
        "--help",
        "--",
    ]);
    run.arg(OsStr::from_bytes(b"\xff")).go().exits(7);
    assert_eq!(std::fs::read(sandbox.path("argv")).unwrap(), b"<2 2 1><><*><--help><--><\xff>");
    assert!(simulated(&sandbox, "rocprofv2 --list-counters").go().exits(0).stdout.contains("warps_launched"));
}

#[test]
fn merge_traces_is_reached_through_it() {
    for flags in ["--merge-traces -o merged/all raw", "-o merged/all --merge-traces raw"] {
        let sandbox = Sandbox::new();
        sandbox.write("raw/7_hip_api_trace.txt", "100:250 7:7 hipFree(ptr=0x1) :1\n");
        sandbox.gpu_prof(&format!("rocprofv2 {flags}")).go().exits(0);
        assert_eq!(rows(&sandbox, "merged/all/results.hip_stats.csv", "Name,TotalDurationNs"), ["hipFree|150"]);
    }
}

#[test]
fn what_cannot_be_honoured_is_named_before_anything_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("names.txt", "pmc: ipc\n\npmc: warps_lanched");
    sandbox.write("keys.txt", "pmc: ipc\n# fine\nrnage: 1:2");
    sandbox.write("range.txt", "pmc: ipc\nrange: 4:2");
    for (flags, why) in [
        ("--amd-sys 7", "--amd-sys is a flag of rocprofv2 that gpu-prof does not have. To record a part"),
        ("-cb", "`cargo xtask build --clean`"),
        ("-acb", "`cargo xtask mem-test`"),
        ("--hip-trcae", "did you mean `--hip-trace`?"),
        ("-fi 0", "whole milliseconds from 1 up"),
        ("-fi 1.5", "whole milliseconds from 1 up"),
        ("-tp 1:2:3", "does not repeat"),
        ("--plugin ctf", "unknown sink `ctf`"),
        ("-k gemm", "needs --plugin att"),
        ("--plugin att auto --genasm x.s", "llvm-objdump"),
        ("--plugin att auto -i names.txt", "names.txt:1: a thread trace's file begins"),
        ("-i missing.txt", "cannot read the input file missing.txt"),
        ("-i names.txt", "names.txt:3: unknown counter `warps_lanched`"),
        ("-i keys.txt", "keys.txt:3: unknown kind of line `rnage`"),
        ("-i range.txt", "range.txt:2: `4:2` is no range"),
    ] {
        simulated(&sandbox, &format!("rocprofv2 {flags} touch ran")).go().exits(2).says(why);
        assert!(!sandbox.path("ran").exists() && !sandbox.path("pmc_1").exists(), "{flags}");
    }
}

#[test]
fn each_pmc_line_is_a_run_with_its_own_folder() {
    for machine in or_skip!(Amd::get()).with_each_sdk() {
        let sandbox = Sandbox::new();
        sandbox.write("in.txt", "\u{feff}# waves\r\npmc : SQ_WAVES, GRBM_COUNT\r\n\r\npmc: TCC_HIT[0] TCC_HIT[1] # L2\r\nrange: 1:3\r\ngpu:\r\n");
        let mut run = machine.gpu_prof(&sandbox, "rocprofv2 -i in.txt -d out -o r");
        machine.add_program(&mut run, "step").go().exits(0).says("in.txt:4: in place of single instances");
        assert_eq!(
            [1, 2].map(|pass| sandbox.read(&format!("out/pmc_{pass}/pmc.txt"))),
            ["pmc: SQ_WAVES GRBM_COUNT\n", "pmc: TCC_HIT\n"]
        );
        let each = u32::from(!machine.is_real);
        let first = [(1, 8), (2, 12)].map(|(id, n)| format!("{id}|{}.000000|{}.000000", n * each, 1000 * n * each));
        assert_eq!(rows(&sandbox, "out/pmc_1/results_r.csv", "Dispatch_ID,SQ_WAVES,GRBM_COUNT"), first);
        assert_eq!(
            rows(&sandbox, "out/pmc_2/results_r.csv", "TCC_HIT"),
            [8, 12].map(|n| format!("{}.000000", 96 * n * each))
        );
    }
}

#[test]
fn filters_choose_the_same_launches_with_counters_without_and_for_run() {
    for (filters, wanted) in [
        ("kernel: nothing gemm(", &["0"][..]),
        ("gpu: 1", &["2"]),
        ("range: 1", &["1", "2"]),
        ("range: 0:2\nkernel: relu", &["1"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("files/in put.txt", format!("pmc: warps_launched\npmc:\n{filters}"));
        simulated(&sandbox, "rocprofv2 -o r -i").args(["files/in put.txt", "true"]).go().exits(0);
        for pass in [1, 2] {
            assert_eq!(rows(&sandbox, &format!("pmc_{pass}/results_r.csv"), "Dispatch_ID"), wanted, "{filters}");
        }
        sandbox.write("files/run.toml", "counters.names = ['@in put.txt']");
        for flags in [["--counters", "@files/in put.txt"], ["-c", "files/run.toml"]] {
            simulated(&sandbox, "run -f -o out.gpuprof").args(flags).arg("true").go().exits(0);
            assert_eq!(sandbox.info().count("measurements") as usize, wanted.len(), "{filters}");
        }
    }
}

#[test]
fn a_thread_trace_is_of_the_chosen_kernel_alone_and_is_saved_whole_and_decoded() {
    let (machine, sandbox) = (or_skip!(Amd::get()).with_stand_in(10000), Sandbox::new());
    let real = std::env::var_os("GPU_PROF_CORPUS")
        .map(|corpus| std::path::Path::new(&corpus).join("rocprof/att/49424_1026_shader_engine_1_20.att"));
    let sample = real.unwrap_or_else(|| sandbox.write("simulated.att", Vec::from_iter(0..=255)));
    sandbox.write("decoder/librocprof-trace-decoder.so", "");
    sandbox.write("code.s", "\ts_load_dword s0, s[4:5], 0x0   // 000000001600: C0020002\n");
    let trace = |file: &str, flags: &str| {
        sandbox.write("att.txt", format!("att: TARGET_CU=1\nsimd_select = 0x3 // both\nBUFFER_SIZE=192\n{file}"));
        let _ = std::fs::remove_dir_all(sandbox.path("out"));
        let mut run = machine.gpu_prof(&sandbox, &format!("rocprofv2 -i att.txt -d out --plugin att {flags}"));
        machine.add_program(&mut run, "step").env("FAKE_SDK_THREAD_TRACE", &sample);
        run
    };
    let files = |ending: &str| {
        Vec::from_iter(
            sandbox.files_in("out").into_iter().filter(|name| name.ends_with(ending)).map(|name| format!("out/{name}")),
        )
    };

    let mut run = trace("DISPATCH=1", "code.s --target_cu 2");
    let ran = run.env("ROCPROF_ATT_LIBRARY_PATH", sandbox.path("decoder")).go().exits(0).says("the hardware lost data");
    ran.prints("0=2 1=1118481 3=3 2=201326592 4=0 ");
    let (raw, bytes) = (files(".att"), std::fs::read(&sample).unwrap());
    assert!(raw.len() == 1 && raw[0].ends_with("_7001_shader_engine_1_2.att"), "{raw:?}");
    assert_eq!(std::fs::read(sandbox.path(&raw[0])).unwrap(), bytes);
    assert_eq!(sandbox.read(&files("_gfx90a_code_object_id_5.out")[0]), "simulated code");
    let wanted =
        [format!("5|5632|SMEM|2|{}|6|s_load_dword s0, s[4:5], 0x0", 2 * bytes.len()), "5|5640|VALU|2|8|0|".to_owned()];
    assert_eq!(
        rows(&sandbox, &files(".stats.csv")[0], "CodeObj,Vaddr,Kind,Hitcount,Latency,Stall,Instruction"),
        wanted
    );

    trace("KERNEL=other", "auto -k out/scale_v0_kernel.txt").go().exits(0).says("saved, and not decoded");
    assert_eq!((files(".att").len(), files(".stats.csv").len()), (3, 0));
    trace("KERNEL=other", "auto").go().exits(1).says("no kernel was traced");
    assert_eq!(files(".att").len(), 0);
}

#[test]
fn a_thread_trace_is_refused_on_an_sdk_without_the_service() {
    let (machine, sandbox) = (or_skip!(Amd::get()).with_stand_in(500), Sandbox::new());
    sandbox.write("att.txt", "att: TARGET_CU=1");
    machine
        .gpu_prof(&sandbox, "rocprofv2 -i att.txt --plugin att auto touch ran")
        .go()
        .exits(1)
        .says("this is rocprofiler-sdk 0.5.0");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn each_pmc_line_has_its_own_recording_where_those_are_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", "pmc: ipc\npmc: warps_launched\n");
    simulated(&sandbox, "rocprofv2 -i in.txt -d out true").env("GPU_PROF_OUTPUT", "kept").go().exits(0);
    assert_eq!([1, 2].map(|pass| sandbox.info_of(&format!("kept/pmc_{pass}")).count("measurements")), [3, 3]);
}
