//! The files of rocprof and rocprofv2, as they are really found.

use crate::sandbox::{GPU_PROF, Go, Sandbox};
use crate::traces::gzipped;

const HIP: &str = "\
7000000001000:7000000001500 41:41 hipMemcpy(dst=0x10, src=0x20, sizeBytes=2000000, kind=1) :1
7000000002000:7000000002100 41:41 hipLaunchKernel(function_address=0x1, numBlocks={z=1, y=2, x=8}, \
dimBlocks={z=1, y=1, x=64}, args=0x2, sharedMemBytes=0, stream=0xa0) kernel=ns::CopyRows<1, 2>(float*, int) :3
7000000003000:7000000003100 41:42 hipMemsetAsync(dst=0x10, value=7, sizeBytes=1000000, stream=0xb0) :4
7000000004000:7000000009000 41:41 hipDeviceSynchronize() :5
";
const OPS: &str = "\
7000000001100:7000000001400 2:0 CopyHostToDevice:1:41
7000000002200:7000000005200 2:1 CopyRows:3:41
7000000005300:7000000005400 2:1 FillBuffer:4:41
7000000005400:7000000005410 2:1 Marker:5:41
7000000006000:7000000006500 2:3 lone::Marker(int, int):77:41
";
const ROCTX: &str = "\
7000000001900 41:41 1:0:\"step: \"one\", of 2\"
7000000001950 41:41 3:9:\"load\"
7000000002150 41:41 2:0:\"\"
7000000002500 41:41 0:0:\"two\nlines\"
7000000003200 41:42 4:9:\"\"
";
pub const RESULTS: &str = "\
dispatch[0], gpu-id(2), queue-id(1), queue-index(0), pid(41), tid(41), grd(1000), wgr(64), lds(0), scr(0), \
arch_vgpr(12), accum_vgpr(0), sgpr(16), wave_size(64), sig(0x0), obj(0x7f), \
kernel-name(\"ns::CopyRows<1, 2>(float*, int) [clone .kd]\"), time(7000000002050,7000000002203,7000000005202,7000000005250)
  SQ_WAVES (16)
  TCC_HIT[0] (10)
  TCC_HIT[1] (5)
  FETCH_SIZE (0.2500000000)
";
const RESULTS_CSV: &str = "\
Index,KernelName,gpu-id,queue-id,pid,tid,grd,wgr,arch_vgpr,sig,SQ_WAVES,TCC_HIT[0],TCC_HIT[1],FETCH_SIZE,\
DispatchNs,BeginNs,EndNs,CompleteNs,DurationNs
0,\"ns::CopyRows<1, 2>(float*, int) [clone .kd]\",2,1,41,41,1000,64,12,0x0,16,10,5,0.25,\
7000000002050,7000000002203,7000000005202,7000000005250,2999
";
const RESULTS_DB: &str = r#"
CREATE TABLE A ("Index", KernelName, "gpu-id", "queue-id", pid, tid, grd, wgr, vgpr, fbar, SQ_WAVES, "TCC_HIT[0]",
    "TCC_HIT[1]", FETCH_SIZE, BeginNs, EndNs);
INSERT INTO A VALUES (0, '"ns::CopyRows<1, 2>(float*, int) [clone .kd]"', 2, 1, 41, 41, 1000, 64, 12, 0, 16, 10, 5, 0.25,
    7000000002203, 7000000005202);"#;

const KERNEL: &str = "ns::CopyRows<1, 2>(float*, int)";
const COUNTED: [&str; 3] = ["SQ_WAVES|1|16", "TCC_HIT|1|15", "FETCH_SIZE|1|0.25"];

pub fn work(sandbox: &Sandbox, inputs: &str) -> Vec<String> {
    let headers = ["Start (ns)", "Duration (ns)", "GrdX", "Bytes (MB)", "Strm", "Name"];
    sandbox.columns(&format!("{inputs} -r gpu_trace"), &headers)
}

pub fn counters(sandbox: &Sandbox, inputs: &str) -> Vec<String> {
    sandbox.columns(&format!("{inputs} -r counters"), &["Counter", "Launches", "Avg"])
}

/// Each process's pid, and its kernels, copies and calls.
pub fn processes(sandbox: &Sandbox, input: &str) -> Vec<String> {
    let described = |process: &serde_json::Value| {
        let [kernels, copies, calls] = ["kernels", "copies", "calls"].map(|kind| &process["counts"][kind]);
        format!("{}: {kernels} {copies} {calls}", process["pid"])
    };
    sandbox.info_of(input).processes().iter().map(described).collect()
}

pub fn write_raw(sandbox: &Sandbox, folder: &str, pid: &str, edit: impl Fn(&str) -> String) {
    let preamble = [("begin_ts_file", "7000000000000\n"), ("hsa_handles", "0x55 agent cpu\n0x66 agent gpu\n")];
    let traces = [("hip_api_trace", HIP), ("hcc_ops_trace", OPS), ("roctx_trace", ROCTX), ("async_copy_trace", "")];
    for (kind, lines) in traces.into_iter().chain(preamble) {
        let lines = lines.replace(" 41:41 ", &format!(" {pid}:{pid} ")).replace(" 41:", &format!(" {pid}:"));
        sandbox.write(&format!("{folder}/{pid}_{kind}.txt"), edit(&lines.replace(":41\n", &format!(":{pid}\n"))));
    }
}

#[test]
fn raw_operations_take_name_shape_size_and_stream_from_their_calls() {
    let sandbox = Sandbox::new();
    write_raw(&sandbox, "lf", "41", str::to_owned);
    write_raw(&sandbox, "crlf", "41", |lines| format!("\u{feff}{}", lines.replace('\n', "\r\n")));
    for folder in ["lf", "crlf"] {
        let expected = [
            "100|300||2.000||[CUDA memcpy Host-to-Device]",
            &format!("1200|3000|8||1|{KERNEL}"),
            "4300|100||1.000|2|[CUDA memset]",
            "5000|500|||3|lone::Marker(int, int)",
        ];
        assert_eq!(work(&sandbox, folder), expected);
        let ranges = sandbox.columns(&format!("{folder} -r nvtx_sum"), &["Total Time (ns)", "Style", "Range"]);
        assert_eq!(ranges, ["1250|StartEnd|:load", "250|PushPop|:step: \"one\", of 2"]);
        let in_range = sandbox.columns(&format!("{folder} -r range_gpu"), &["Total Proj Time (ns)"]);
        assert_eq!(in_range, ["3000"]);
        let info = sandbox.info_of(folder);
        assert_eq!((info.count("marks"), info.health(), &info.0["wall_origin_ns"]), (1, String::new(), &0.into()));
    }
}

#[test]
fn a_pattern_may_name_files_that_only_go_with_the_trace() {
    let sandbox = Sandbox::new();
    write_raw(&sandbox, "run", "41", str::to_owned);
    sandbox.write("run/results.stats.csv", "\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\"\nk(a, b),1,5,5\n");
    let all: Vec<_> = sandbox.files_in("run").iter().map(|name| format!("run/{name}")).collect();
    assert_eq!(work(&sandbox, &all.join(" ")), work(&sandbox, "run"));
    sandbox.gpu_prof("stats run/results.stats.csv").go().exits(1).says("rocprof's summary").says("Name the folder");
    sandbox.gpu_prof("merge run -f -o run/41_roctx_trace.txt").go().exits(1).says("is one of the inputs");
}

#[test]
fn b23_processes_share_a_time_axis_and_no_ids() {
    let sandbox = Sandbox::new();
    write_raw(&sandbox, "job/a", "41", str::to_owned);
    write_raw(&sandbox, "job/b", "51", |lines| lines.replace("700000000", "700000001").replace("CopyRows", "other"));
    let kernels =
        |inputs: &str| sandbox.columns(&format!("{inputs} -r gpu_trace --kernels ns::"), &["Start (ns)", "Name"]);
    let expected = [format!("1200|{KERNEL}"), "11200|ns::other<1, 2>(float*, int)".to_owned()];
    assert_eq!(kernels("job"), expected);
    assert_eq!(kernels("job/b job/a"), expected);

    // As rocprof's own script joins them, with the originals still there.
    let joined = |kind| ["a/41", "b/51"].map(|own| sandbox.read(&format!("job/{own}_{kind}.txt"))).concat();
    for kind in ["hip_api_trace", "hcc_ops_trace", "roctx_trace"] {
        sandbox.write(&format!("job/merged/{kind}.txt"), joined(kind));
    }
    for input in ["job/merged", "job"] {
        assert_eq!(kernels(input), expected);
        assert_eq!(processes(&sandbox, input), ["41: 2 1 4", "51: 2 1 4"]);
        assert_eq!(sandbox.info_of(input).count_by_process("ranges"), [2, 2]);
    }
}

#[test]
fn calls_without_ids_are_numbered_in_each_process() {
    let sandbox = Sandbox::new();
    let launch = |pid, name| format!("100:200 {pid}:{pid} hipLaunchKernel(stream=0) kernel={name}(int)\n");
    sandbox.write("old/hip_api_trace.txt", [launch(7, "a"), launch(8, "b"), launch(7, "c")].concat());
    sandbox.write("old/hsa_api_trace.txt", "110:111 7:7 hsa_init() = 0\n112:113 7:7 hsa_queue_create(, 4) = 4104\n");
    sandbox.write("old/hcc_ops_trace.txt", "300:310 0:0 KernelExecution:2:7\n320:330 0:0 KernelExecution:1:8\n");
    assert_eq!(sandbox.columns("old -r gpu_trace", &["Name"]), ["c(int)", "b(int)"]);
    let calls = sandbox.columns("old -r api_trace", &["Name", "Result"]);
    assert_eq!(calls[3..], ["hsa_init|0", "hsa_queue_create|4104"]);
}

#[test]
fn unpaired_ranges_and_garbled_lines_are_counted_and_the_rest_is_read() {
    let sandbox = Sandbox::new();
    write_raw(&sandbox, "run", "41", str::to_owned);
    let clean = work(&sandbox, "run");
    sandbox.write("run/41_roctx_trace.txt", "7000000001000 41:41 2:0:\"\"\n7000000008000 41:41 1:0:\"open\"\n");
    sandbox.write("run/41_hcc_ops_trace.txt", OPS.replacen('\n', "\n70000\0\0\n\nrubbish \"\n", 1));
    assert_eq!(work(&sandbox, "run"), clean);
    assert_eq!(sandbox.info_of("run").health(), "damaged, open_ranges 1, unmatched_ends 1");
    assert_eq!(sandbox.columns("run -r nvtx_sum", &["Total Time (ns)"]), ["1000"]);
    let warning = "41_hcc_ops_trace.txt is damaged: 2 lines could not be understood (the first is line 2)";
    sandbox.gpu_prof("stats run").go().exits(0).says(warning);
}

#[test]
fn a_file_that_is_cut_anywhere_keeps_its_whole_lines() {
    let sandbox = Sandbox::new();
    for lost in 2..20 {
        sandbox.write("ops", &OPS[..OPS.len() - lost]);
        assert_eq!(processes(&sandbox, "ops"), ["41: 1 1 0"], "{lost}");
        assert_eq!(sandbox.info_of("ops").health(), "damaged", "{lost}");
    }
    let packed = gzipped(OPS.as_bytes());
    sandbox.write("ops.gz", &packed[..packed.len() - 6]);
    assert_eq!(processes(&sandbox, "ops.gz"), ["41: 2 1 0"]);
    sandbox.gpu_prof("stats ops.gz").go().exits(0).says("cannot be read to its end");
    sandbox.write("ops", OPS.trim_end());
    let piped = ["-c", "cat ops | \"$0\" stats /dev/stdin -r kernels --format csv", GPU_PROF];
    let ran = sandbox.command("sh").args(piped).go().exits(0);
    assert_eq!((ran.stdout.lines().count(), &*ran.stderr), (3, ""));
}

#[test]
fn results_read_alike_from_text_csv_and_sqlite_and_count_once_together() {
    let sandbox = Sandbox::new();
    sandbox.write("run/raw/41_results.txt", RESULTS);
    sandbox.write("run/out.csv", RESULTS_CSV);
    sandbox.write("unquoted.csv", RESULTS_CSV.replace('"', ""));
    sandbox.sql("run/out.db", RESULTS_DB);
    for input in ["run/raw", "run/out.csv", "unquoted.csv", "run/out.db", "run"] {
        assert_eq!(work(&sandbox, input), [format!("0|2999|16||1|{KERNEL}")], "{input}");
        assert_eq!(counters(&sandbox, input), COUNTED, "{input}");
        assert_eq!(sandbox.info_of(input).health(), "", "{input}");
    }
    // HIP's own record of the kernel is a few nanoseconds off, and HSA lists the copy again.
    write_raw(&sandbox, "run/raw", "41", str::to_owned);
    let copies = "7000000001101:7000000001401 async-copy:2:41\n7000000008000:7000000008100 async-copy:9:41\n";
    sandbox.write("run/raw/41_async_copy_trace.txt", copies);
    assert_eq!(processes(&sandbox, "run"), ["41: 2 2 4"]);
    assert_eq!(sandbox.columns("run -r counters_trace", &["CorrId", "Grid", "TCC_HIT"]), ["3|8x2x1|15"]);
}

#[test]
fn a_csv_that_a_spreadsheet_saved_again_reads_like_a_clean_one() {
    let sandbox = Sandbox::new();
    let german = RESULTS_CSV.replace(',', ";").replace("; ", ", ").replace("0.25", "0,25").replace('"', "");
    let utf16 = format!("\u{feff}{}", german.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 6] = [
        format!("\u{feff}{}", german.replace('\n', "\r\n")).into(),
        format!("sep=;\nMy run;;\n\n{};;;\n", german.replace(";1000;", ";1.000;")).into(),
        utf16,
        gzipped(RESULTS_CSV.as_bytes()),
        RESULTS_CSV.replace('\n', ",Notes\r").into(),
        RESULTS_CSV.replace("7000000002203", "7.000000002203e+12").replace(",64,", ",64.0,").into(),
    ];
    for (index, content) in saved.iter().enumerate() {
        sandbox.write("saved", content);
        assert_eq!(work(&sandbox, "saved"), [format!("0|2999|16||1|{KERNEL}")], "{index}");
        assert_eq!(counters(&sandbox, "saved"), COUNTED, "{index}");
        assert_eq!(sandbox.info_of("saved").health(), "", "{index}");
    }
    sandbox.write("grouped.csv", german.replace(";16;", ";16.384;"));
    assert_eq!(counters(&sandbox, "grouped.csv")[0], "SQ_WAVES|1|16384");
    sandbox.write("trimmed.csv", RESULTS_CSV.replace("gpu-id", "notes"));
    sandbox.gpu_prof("stats trimmed.csv").go().exits(1).says("has no column for the GPU's id");
}

#[test]
fn rounded_timestamps_are_named_and_never_taken_for_times() {
    let sandbox = Sandbox::new();
    let rounded = RESULTS_CSV.replace("7000000002203", "7.00001E+12").replace("7000000005202", "7.00001E+12");
    let message = "has timestamps that were rounded, such as 7.00001E+12, as a spreadsheet does";
    sandbox.write("duration.csv", &rounded);
    sandbox.gpu_prof("stats duration.csv").go().exits(0).says(message).says("only the duration is right");
    assert_eq!(sandbox.columns("duration.csv -r kernels", &["Total Time (ns)"]), ["2999"]);

    sandbox.write("counters.csv", rounded.replace(",DurationNs", "").replace(",2999", ""));
    sandbox.gpu_prof("stats counters.csv").go().exits(0).says(message).says("nothing but counters is kept");
    assert_eq!(sandbox.info_of("counters.csv").count("kernels"), 0);
    assert_eq!(counters(&sandbox, "counters.csv"), COUNTED);

    sandbox.write("times.csv", "Index;KernelName;gpu-id;BeginNs;EndNs\n0;k;0;1,62068E+14;1,62068E+14\n");
    sandbox.gpu_prof("stats times.csv").go().exits(1).says("rounded, such as 1,62068E+14").says("as rocprof wrote it");
    sandbox.write("none.csv", "Index,KernelName,gpu-id\n0,k,0\n");
    sandbox.gpu_prof("stats none.csv").go().exits(1).says("--timestamp on");
}

/// A launch in a range, and a copy that only its call tells from a barrier.
const V2_WORK: [&str; 2] = ["200|300||||scale(float*, int)", "700|50||||[CUDA memcpy Unknown]"];

#[test]
fn rocprofv2s_tables_belong_to_the_pid_in_their_names() {
    let sandbox = Sandbox::new();
    for pid in [61, 62] {
        let write = |kind: &str, table: &str| sandbox.write(&format!("out/{kind}_{pid}.csv"), table);
        write(
            "hip_api_trace",
            "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID\n\n\
             HIP_API_DOMAIN,\"hipLaunchKernel\",1100,1150,1\nHIP_API_DOMAIN,\"hipMemcpy\",1600,1800,2\n",
        );
        write(
            "hcc_ops_trace",
            "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID\n\n\
             HIP_OPS_DOMAIN,\"KernelExecution\",\"scale(float*, int)\",1200,1500,1\n\
             HIP_OPS_DOMAIN,\"Unknown command kind\",,1700,1750,2\n",
        );
        write(
            "roctx_trace",
            "Domain,ROCTX_ID,Message,Timestamp\n\nROCTX_DOMAIN,0,\"a, \"b\"\",1000\nROCTX_DOMAIN,5,\"long\",1010\n\
             ROCTX_DOMAIN,0,,1160\nROCTX_DOMAIN,5,,1900\n",
        );
    }
    assert_eq!(processes(&sandbox, "out"), ["61: 1 1 2", "62: 1 1 2"]);
    assert_eq!(sandbox.info_of("out").health(), "");
    let one = "out/hip_api_trace_61.csv out/hcc_ops_trace_61.csv out/roctx_trace_61.csv";
    assert_eq!(work(&sandbox, one), V2_WORK);
    let ranges = sandbox.columns(&format!("{one} -r range_gpu"), &["Range", "Style", "Total GPU Ops"]);
    assert_eq!(ranges, [":long|StartEnd|2", ":a, \"b\"|PushPop|1"]);

    sandbox.write("marks.csv", sandbox.read("out/roctx_trace_61.csv") + "ROCTX_DOMAIN,0,\"done\",1950\n");
    assert_eq!(sandbox.info_of("marks.csv").count("marks"), 1);
    sandbox.gpu_prof("stats marks.csv").go().exits(0).says("does not tell marks from pushes");
}

#[test]
fn rocprofv2s_lines_are_told_from_rocprofs_by_their_content() {
    let sandbox = Sandbox::new();
    let record = |domain: &str, [begin, end, id]: [u32; 3], rest: &str| {
        format!("Record [1], Domain({domain}_DOMAIN), Begin({begin}), End({end}), Correlation ID( {id}){rest}\n")
    };
    let launch = record("HIP_API", [1100, 1150, 1], ", Function(hipLaunchKernel), Kernel Name(scale(float*, int))");
    sandbox.write("5.5/x_61_hip_api_trace.txt", launch + &record("HIP_API", [1600, 1800, 2], ", Function(hipMemcpy)"));
    let operations = [[1200, 1500, 1], [1700, 1750, 2], [1810, 1820, 3]].map(|own| record("HIP_OPS", own, ""));
    sandbox.write("5.5/x_61_hcc_ops_trace.txt", operations.concat());
    let push = record("ROCTX", [1000, 0, 0], ", ROCTX ID(0), ROCTX Message(f(x), g(y))");
    sandbox.write("5.5/x_61_roctx_trace.txt", push + &record("ROCTX", [1160, 0, 0], ", ROCTX ID(0)"));
    assert_eq!(work(&sandbox, "5.5"), V2_WORK);
    assert_eq!(sandbox.columns("5.5 -r nvtx_sum", &["Total Time (ns)", "Range"]), ["160|:f(x), g(y)"]);
    assert_eq!(processes(&sandbox, "5.5"), ["61: 1 1 2"]);
    sandbox.gpu_prof("stats 5.5").go().says("1 GPU operation of which the trace does not tell the kind");

    let old = "dispatch[1], gpu_id(0), queue_id(1), pid(61), tid(61), grd(128), wgr(64), kernel-name(\"k(int)\"), \
               start_time(10), end_time(30)\n, SQ_WAVES (2.000000)\n, TCC_HIT[0] (4.000000)\n";
    let printed = "Dispatch_ID(1), GPU_ID(0), Queue_ID(1), Process_ID(61), Grid_Size(128), Workgroup_Size(64), \
                   Kernel_Name(\"k(int) (.kd)\"), Begin_Timestamp(10), End_Timestamp(30), SQ_WAVES(2.000000), TCC_HIT(4.000000)\n";
    let by_xcc = "Dispatch_ID,GPU_ID,Queue_ID,PID,Grid_Size,Workgroup_Size,Kernel_Name,Start_Timestamp,End_Timestamp,\
                  XCC_Index,SQ_WAVES,TCC_HIT\n\n1,0,1,61,128,64,\"k(int)\",10,30,0,1.0,3.0\n1,0,1,61,128,64,\"k(int)\",10,30,1,1.0,1.0\n";
    for results in [old, printed, &format!("[init] ok\n{printed}Checksum (5)\n"), by_xcc] {
        sandbox.write("results", results);
        assert_eq!(work(&sandbox, "results"), ["0|20|2||1|k(int)"], "{results}");
        assert_eq!(counters(&sandbox, "results"), ["SQ_WAVES|1|2", "TCC_HIT|1|4"], "{results}");
    }
}

#[test]
fn a_counter_that_is_cut_short_is_not_taken_for_its_value() {
    let (sandbox, start) = (Sandbox::new(), "Dispatch_ID,GPU_ID,Kernel_Name,SQ_WAVES\n0,0,a,4096.000000\n1,0,b,");
    for (last, values, is_damaged) in [("1048576.000000", 2, false), ("10", 1, true)] {
        sandbox.write("results_1.csv", format!("{start}{last}"));
        let info = sandbox.info_of("results_1.csv");
        assert_eq!((info.count("measurements"), info.health().contains("damaged")), (values, is_damaged));
    }
}
