//! The databases of nsys and nvprof, as they are really found.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::time::Duration;

use crate::sandbox::{Go, Sandbox};
use crate::traces::{Export, gzipped, zoo};

const PAGE: usize = 4096;

fn with_zoo(statements: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("t.sqlite", fs::read(zoo()).unwrap());
    sandbox.sql("t.sqlite", statements);
    sandbox
}

#[test]
fn missing_tables_new_columns_and_bad_text_are_ordinary() {
    let sandbox = with_zoo(
        "DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY; DROP TABLE NVTX_EVENTS; DROP TABLE TARGET_INFO_GPU; DROP TABLE PROCESSES;
         ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN greenContextId;
         ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD COLUMN fromTheFuture;
         CREATE TABLE \"some \"\"tool\"\"\" (x);
         UPDATE StringIds SET value = CAST(x'77ff726d' AS TEXT) WHERE value = 'warm'",
    );
    assert_eq!(sandbox.columns("t.sqlite -r gpu_trace", &["Device", "Name"])[0], " (0)|w\u{fffd}rm");
    let info = sandbox.info_of("t.sqlite");
    assert_eq!((info.count("kernels"), info.count("copies"), info.health()), (32, 0, String::new()));
    sandbox.gpu_prof("stats t.sqlite -o all").go().exits(0).says("nvtx_sum has no rows");
}

#[test]
fn nothing_of_the_environment_or_of_other_processes_is_taken() {
    let sandbox = with_zoo(
        "CREATE TABLE META_DATA_CAPTURE (name, value);
         INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'TOKEN=\"secret\"'),
             ('PROCESS_0:ENVIRONMENT_VARIABLE', 'RANK=\"3\"'), ('PROCESS_0:WORKING_DIR', '/home/secret');
         INSERT INTO StringIds VALUES (9001, 'PASSWORD=secret'), (9002, 'secret-daemon');
         INSERT INTO ThreadNames VALUES (9002, 20, 281474993487873);
         UPDATE PROCESSES SET name = '/home/secret/bin/zoo'",
    );
    sandbox.write("rank.json", crate::traces::kineto(4));
    sandbox.gpu_prof("merge t.sqlite rank.json -o all.gpuprof").go().exits(0);
    let merged = gpu_prof_recording::Packed::open(&sandbox.path("all.gpuprof")).unwrap();
    let run = gpu_prof_core::TraceSource::run(&merged);
    assert!(!format!("{run:?}").contains("secret"), "{run:?}");
    assert_eq!((run.processes[0].rank, &run.processes[0].command), (Some(3), &vec!["zoo".to_owned()]));
}

#[test]
fn what_nsys_leaves_out_in_silence_is_warned_of() {
    let sandbox = with_zoo(
        "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end); INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (0, 2000);
         CREATE TABLE DIAGNOSTIC_EVENT (text); INSERT INTO DIAGNOSTIC_EVENT VALUES ('Not all CUDA events might have been collected.')",
    );
    let ran = sandbox.gpu_prof("stats t.sqlite -r kernels").go().exits(0);
    ran.says("1 graph launch, of 2.00 us in all").says("--cuda-graph-trace=node").says("may be incomplete");
}

#[test]
fn a_range_never_closed_ends_at_the_latest_marker() {
    let sandbox = Sandbox::new();
    Export::new(&sandbox)
        .range("1.1", [5, 6], "open")
        .range("1.2", [7, 40], "closed")
        .sql("UPDATE NVTX_EVENTS SET end = NULL WHERE start = 5");
    assert_eq!(sandbox.columns("t.sqlite -r ranges", &["Total Time (ns)", "Range"]), ["35|:open", "33|:closed"]);
    assert_eq!(sandbox.info_of("t.sqlite").health(), "empty, open_ranges 1");
}

#[test]
fn a_cut_or_damaged_database_keeps_the_rows_that_are_left() {
    let sandbox = Sandbox::new();
    Export::new(&sandbox).launch("1.1", [1, 2], [3, 4], "k").sql(
        "WITH RECURSIVE later (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM later WHERE n < 4999)
         INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT start + n, end + n, globalPid, 1, demangledName, 0
         FROM CUPTI_ACTIVITY_KIND_KERNEL, later",
    );
    let whole = fs::read(sandbox.path("t.sqlite")).unwrap();
    let kernels_in = |bytes: &[u8], words: &str| {
        sandbox.write("broken.sqlite", bytes);
        sandbox.gpu_prof("stats broken.sqlite").go().exits(0).says("broken.sqlite is damaged").says(words);
        let mut starts = sandbox.columns("broken.sqlite -r gpu_trace", &["Start (ns)"]);
        let count = starts.len();
        starts.dedup();
        assert_eq!(starts.len(), count, "a kernel counts twice");
        count
    };
    assert!((2000..4000).contains(&kernels_in(&whole[..whole.len() * 2 / 3 + 100], "cut short")));
    let mut holed = whole.clone();
    holed[whole.len() / 2 / PAGE * PAGE..][..PAGE].fill(0xff);
    assert!((4700..5000).contains(&kernels_in(&holed, "rows of its table CUPTI_ACTIVITY_KIND_KERNEL are lost")));
    let packed = gzipped(&whole);
    assert!((1..5000).contains(&kernels_in(&packed[..packed.len() / 2], "cannot be unpacked to its end")));

    sandbox.write("broken.sqlite", &whole[..200]);
    sandbox
        .gpu_prof("stats broken.sqlite")
        .go()
        .exits(1)
        .says("broken.sqlite is damaged, and nothing of it could be read");
}

#[test]
fn a_garbled_column_name_is_ordinary_and_a_garbled_table_is_reported() {
    let sandbox = Sandbox::new();
    let garble = |text: &str| {
        let mut bytes = fs::read(zoo()).unwrap();
        let at = bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
        bytes[at] = 0xff;
        sandbox.write("t.sqlite", bytes);
        let info = sandbox.info_of("t.sqlite");
        (info.count("memsets"), info.health())
    };
    assert_eq!(garble("sharedMemoryLimitConfig"), (1, String::new()));
    assert_eq!(garble("TABLE CUPTI_ACTIVITY_KIND_MEMSET"), (0, "damaged".to_owned()));
}

#[test]
fn a_database_is_known_by_its_content_and_left_as_it_was() {
    let (sandbox, bytes) = (Sandbox::new(), fs::read(zoo()).unwrap());
    for (name, content) in [("in/file:odd?mode=rwc#%41", bytes.clone()), ("in/export.json", gzipped(&bytes))] {
        sandbox.write(name, &content);
        assert_eq!(sandbox.info_of(name).count("kernels"), 32);
        assert_eq!(fs::read(sandbox.path(name)).unwrap(), content);
    }
    assert_eq!(sandbox.files_in("in").len(), 2);
}

#[test]
fn an_nsys_report_goes_through_nsys_or_gets_the_command() {
    let sandbox = Sandbox::new();
    sandbox.write("my run.nsys-rep", "NVIDIA Tegra Profiler Report 1.\n");
    let stats = || {
        let mut command = sandbox.gpu_prof("stats -r kernels");
        command.arg("my run.nsys-rep").env("PATH", sandbox.path("bin")).env("TMPDIR", sandbox.path("bin")).go()
    };
    let install = |script: &str| {
        fs::set_permissions(sandbox.write("bin/nsys", format!("#!/bin/sh\n{script}")), PermissionsExt::from_mode(0o755))
            .unwrap()
    };
    fs::create_dir(sandbox.path("bin")).unwrap();
    stats()
        .exits(1)
        .says("nsys is not on the PATH")
        .says("nsys export --type sqlite -o 'my run.sqlite' 'my run.nsys-rep'");
    install("echo 'Report is too new.' >&2; exit 1");
    stats().exits(1).says("Report is too new");
    install(&format!(
        "[ \"$1 $2 $3 $4\" = 'export --type sqlite -o' ] && [ -s \"$6\" ] && /bin/cp '{}' \"$5\"",
        zoo().display()
    ));
    assert!(stats().exits(0).stdout.contains("in_graph"));
    assert_eq!(sandbox.files_in("bin"), ["nsys"]);
}

#[test]
fn no_copy_of_a_report_outlasts_an_interrupt_or_a_kill() {
    for signal in ["INT", "KILL"] {
        let sandbox = Sandbox::new();
        sandbox.write("t.nsys-rep.gz", gzipped(b"NVIDIA Tegra Profiler Report 1.\n"));
        // As a terminal does, to the whole group.
        let nsys = format!("#!/bin/sh\n: >\"$5\"; echo tmp/.tmp*/* >seen; kill -s {signal} 0");
        fs::set_permissions(sandbox.write("bin/nsys", nsys), PermissionsExt::from_mode(0o755)).unwrap();
        fs::create_dir(sandbox.path("tmp")).unwrap();
        let mut stats = sandbox.gpu_prof("stats t.nsys-rep.gz");
        stats.env("PATH", sandbox.path("bin")).env("TMPDIR", sandbox.path("tmp")).process_group(0);
        assert!(!stats.output().unwrap().status.success());
        assert!(["/copy", "/trace.sqlite"].iter().all(|file| sandbox.read("seen").contains(file)));
        let is_swept = |_| {
            std::thread::sleep(Duration::from_millis(20));
            sandbox.files_in("tmp").is_empty()
        };
        assert!((0..1000).any(is_swept), "{signal} left {:?}", sandbox.files_in("tmp"));
    }
}

#[test]
fn nvprof_has_its_own_numbers_tables_and_markers() {
    let sandbox = Sandbox::new();
    let thread = "x'2a00000040f7dcea00000000'";
    let tables = format!(
        "CREATE TABLE Version AS SELECT 11 AS version;
         CREATE TABLE StringTable (_id_, value);
         INSERT INTO StringTable VALUES (0, '-- null --'), (1, '_Z3addPfi'), (2, 'step'), (3, 'never closed');
         CREATE TABLE @KERNEL (start, end, correlationId, name); INSERT INTO @KERNEL VALUES (T + 50, T + 57, 2, 1), (0, 0, 9, 1);
         CREATE TABLE @MEMCPY (start, end, correlationId, runtimeCorrelationId, copyKind, srcKind, bytes);
         INSERT INTO @MEMCPY VALUES (T + 20, T + 23, 8, 1, 1, 1, 4000);
         CREATE TABLE @UNIFIED_MEMORY_COUNTER (start, end, counterKind, value);
         INSERT INTO @UNIFIED_MEMORY_COUNTER VALUES (T + 60, T + 61, 2, 65536), (T + 62, T + 63, 3, 1);
         CREATE TABLE @RUNTIME (start, end, cbid, processId, threadId, correlationId);
         INSERT INTO @RUNTIME VALUES (T + 10, T + 25, 31, 42, -354617536, 1), (T + 30, T + 35, 211, 42, -354617536, 2),
             (T + 70, T + 71, 60000, 42, -354617536, 3);
         CREATE TABLE @MARKER (flags, timestamp, id, objectId, name, domain);
         INSERT INTO @MARKER VALUES (4, T + 40, 1, {thread}, 0, 0), (2, T, 1, {thread}, 2, 0), (2, T + 65, 2, {thread}, 3, 0);"
    );
    sandbox.sql(
        "p.nvvp",
        &tables
            .replace('@', "CUPTI_ACTIVITY_KIND_")
            .replace("T + ", "1583978810961776401 + ")
            .replace(" T,", " 1583978810961776401,"),
    );
    assert_eq!(
        sandbox.columns("p.nvvp -r gpu_trace:nvtx-name", &["Start (ns)", "CorrId", "SrcMemKd", "Name"]),
        [
            "20|1|Pageable|[CUDA memcpy Host-to-Device]",
            "50|2||step/add(float*, int)",
            "60||Managed|[CUDA memcpy Unified Device-to-Host]"
        ]
    );
    assert_eq!(
        sandbox.columns("p.nvvp -r api_trace", &["Name", "Pid", "Tid"]),
        ["cudaMemcpy|42|3940349760", "cudaLaunchKernel|42|3940349760", "runtime call 60000|42|3940349760"]
    );
    assert_eq!(sandbox.columns("p.nvvp -r ranges", &["Total Time (ns)", "Range"]), ["40|:step", "6|:never closed"]);
    assert_eq!(sandbox.info_of("p.nvvp").health(), "impossible_timestamps 1, open_ranges 1");
}
