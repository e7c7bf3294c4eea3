//! What holds for every sink: odd names, overlaps, filters, and files that appear whole or not at all.

use std::process::Stdio;

use crate::plugins::c_plugin;
use crate::readers::{Readers, lines, sorted};
use crate::sandbox::{Go, Sandbox};
use crate::traces::{Export, cells, kineto, query, zoo};

const BUILT_IN: [&str; 7] = ["perfetto", "json", "jsonl", "text", "csv", "sqlite", "parquet"];

/// The kernels of `t.sqlite` as each sink's reader finds them: `duration|name`, sorted.
fn kernels_by_sink(readers: &Readers, sandbox: &Sandbox) -> Vec<(&'static str, Vec<String>)> {
    c_plugin(sandbox, "libnames.so", "-DLIST_KERNELS");
    let sinks = BUILT_IN.map(|kind| format!("--sink {kind}={kind}")).join(" ");
    sandbox.gpu_prof(&format!("export t.sqlite {sinks} --sink libnames.so=plugin")).go().exits(0);
    let timeline =
        |file| lines(&readers.perfetto(sandbox, file, ["select dur, name from slice where category = 'kernel'"])[0]);
    let rows = sandbox.json_lines("jsonl").into_iter().filter(|row| row["kind"] == "kernel");
    let text = sandbox.read("text");
    let fields =
        text.lines().map(|line| line.split('\t').collect::<Vec<_>>()).filter(|fields| fields.get(3) == Some(&"kernel"));
    // This release of Perfetto leaves some of JSON's escapes in a name, so the names come from a strict parser.
    let strict: serde_json::Value = serde_json::from_str(&sandbox.read("json")).unwrap();
    let kernels = strict["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "kernel");
    let chrome: Vec<_> = kernels
        .map(|own| format!("{}|{}", own["dur"].as_f64().unwrap() * 1e3, own["name"].as_str().unwrap()))
        .collect();
    assert_eq!(timeline("json").len(), chrome.len());
    let nsys = "select end - start, value from CUPTI_ACTIVITY_KIND_KERNEL join StringIds on id = demangledName";
    let found = [
        ("perfetto", timeline("perfetto")),
        ("json", chrome),
        ("jsonl", lines(&rows.map(|row| vec![row["duration_ns"].clone(), row["name"].clone()]).collect())),
        ("text", fields.map(|fields| format!("{}|{}", fields[1], fields[4])).collect()),
        (
            "csv",
            cells(&sandbox.read("csv/kernels.csv"))[1..].iter().map(|row| format!("{}|{}", row[3], row[9])).collect(),
        ),
        ("sqlite", query(&sandbox.path("sqlite"), nsys)),
        (
            "parquet",
            lines(&readers.duckdb(sandbox, "parquet", ["select duration_ns, name from 'kernels/*/*.parquet'"])[0]),
        ),
        ("plugin", sandbox.read("plugin").split_terminator('\x1e').map(str::to_owned).collect()),
    ];
    found.into_iter().map(|(sink, kernels)| (sink, sorted(kernels))).collect()
}

#[test]
fn b21_odd_names_come_back_from_every_sink() {
    let (readers, sandbox, huge) = (or_skip!(Readers::get()), Sandbox::new(), "x".repeat(64 << 10));
    let odd = [
        "a\"b'c",
        "back\\slash\\",
        "com,ma;",
        "new\nline\r\ttab",
        "\x1b[2J\x01\x7f",
        "=1+1",
        "測試\u{2028}😀",
        "{",
        &huge,
        "bad",
    ];
    let mut export = Export::new(&sandbox);
    for (time, name) in (0..).step_by(10).zip(odd) {
        export.launch("1.1", [time, time + 1], [time + 2, time + 9], name).range("1.1", [time, time + 5], name);
    }
    export.sql("UPDATE StringIds SET value = CAST(x'62ff64' AS TEXT) WHERE value = 'bad'");
    export.sql(
        "INSERT INTO NVTX_EVENTS SELECT 0, NULL, 39, text, globalTid, NULL, 0 FROM NVTX_EVENTS WHERE text LIKE 'new%'",
    );
    for (sink, found) in kernels_by_sink(&readers, &sandbox) {
        let spelled = odd.map(|name| match (sink, name) {
            (_, "bad") => "7|b\u{fffd}d".to_owned(),
            ("csv", "=1+1") => "7|'=1+1".to_owned(),
            ("text", _) => format!("7|{}", gpu_prof_strings::text::printable(name)),
            _ => format!("7|{name}"),
        });
        assert!(
            found == sorted(spelled.into()),
            "{sink}: {:?}",
            found.iter().map(|name| name.get(..20).unwrap_or(name)).collect::<Vec<_>>()
        );
    }
    assert_eq!(cells(&sandbox.read("csv/ranges.csv")).len(), 11);
}

#[test]
fn b22_overlapping_kernels_come_back_from_every_sink() {
    let (readers, sandbox) = (or_skip!(Readers::get()), Sandbox::new());
    Export::new(&sandbox).launch("1.1", [0, 0], [0, 100], "a").launch("1.1", [1, 2], [80, 180], "b");
    for (sink, found) in kernels_by_sink(&readers, &sandbox) {
        assert_eq!(found, ["100|a", "100|b"], "{sink}");
    }
    let busy = "select max(ts + dur) - min(ts), sum(dur) from slice where category = 'kernel'";
    ["perfetto", "json"]
        .iter()
        .for_each(|file| assert_eq!(lines(&readers.perfetto(&sandbox, file, [busy])[0]), ["180|200"]));
}

#[test]
fn run_and_its_config_reach_every_sink_and_each_says_that_it_is_simulated() {
    let sandbox = Sandbox::new();
    let files = ["out.csv", "out.json", "out.jsonl", "out.parquet", "out.pftrace", "out.sqlite", "out.txt"];
    sandbox
        .simulate("kernel k 1us\ndrop 5", &BUILT_IN.map(|kind| format!("--sink {kind}")).join(" "))
        .exits(0)
        .says("Wrote out.pftrace");
    for file in files
        .map(|file| file.replace(".csv", ".csv/warnings.csv").replace(".parquet", ".parquet/warnings/part-0.parquet"))
    {
        let bytes = String::from_utf8_lossy(&std::fs::read(sandbox.path(&file)).unwrap()).into_owned();
        assert!(bytes.contains("SIMULATED") && bytes.contains("Dropped"), "{file}");
    }
    sandbox
        .write("in/run.toml", BUILT_IN.map(|kind| format!("[[sink]]\nkind = '{kind}'\npath = 'to/{kind}'\n")).concat());
    sandbox.run("-f -c in/run.toml -- true").go().exits(0);
    assert_eq!(sandbox.files_in("in/to"), sorted(BUILT_IN.map(str::to_owned).into()));
    sandbox.gpu_prof("export out.gpuprof -c in/run.toml").go().exits(1).says("--force");
    sandbox.gpu_prof("export out.gpuprof -c in/run.toml -f").go().exits(0).says("Wrote");
}

#[test]
fn filters_pipes_and_gzip() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", kineto(0));
    let printed = sandbox.gpu_prof("export t.json --sink jsonl -o - --kernels gemm").go().exits(0).stdout;
    assert_eq!(printed.matches(r#"{"kind":"kernel""#).count(), 1);
    sandbox.gpu_prof("export t.json -o x.jsonl.gz --kernels gemm").go().exits(0).says("1 kernel,");
    sandbox.command("gunzip").args(["-c", "x.jsonl.gz"]).go().exits(0).prints(&printed);

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    sandbox.gpu_prof("export t.json --sink json -o -").stdout(writer).go().exits(0);
    assert!(sandbox.on_terminal("$G export t.json --sink perfetto -o - || true").contains("stdout is a terminal"));
}

#[test]
fn what_cannot_work_is_refused_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("traces/t.json", kineto(0));
    for (arguments, status, words) in [
        ("traces", 2, "say what to write"),
        ("traces --sink perfeto", 2, "did you mean `perfetto`"),
        ("traces --sink csv -o -", 2, "Name a folder"),
        ("traces --sink csv --sink json -o x", 2, "--output is for one sink"),
        ("traces --sink text=x --sink json=./x", 2, "would both write"),
        ("traces --sink json --sink-option a=b", 2, "is for plugins"),
        ("traces --sink csv -o traces/t.json -f", 1, "is a file"),
        ("traces --sink json -o traces", 1, "is a folder"),
        ("traces/t.json -o traces/t.json -f", 1, "is one of the inputs"),
        ("traces -o traces/t.json -f", 1, "is one of the inputs"),
    ] {
        sandbox.gpu_prof(&format!("export {arguments}")).go().exits(status).says(words);
    }
    sandbox.gpu_prof("merge traces -o traces/t.json -f").go().exits(1).says("is one of the inputs");
    assert_eq!(sandbox.read("traces/t.json"), kineto(0));
    sandbox.write("run.toml", "[[sink]]\nkind = 'json'\noptions = { a = 1 }");
    sandbox.run("-c run.toml -- echo started").go().exits(2).says("takes no options").prints("");
}

#[test]
fn force_replaces_only_what_an_export_wrote_in_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("to/notes.txt", "mine");
    (0..2).for_each(|rank| _ = sandbox.write(&format!("ranks/{rank}.json"), kineto(rank)));
    sandbox.gpu_prof("export ranks --sink parquet -o to").go().exits(0);
    assert_eq!(sandbox.files_in("to/kernels"), ["process=0", "process=1"]);
    sandbox.gpu_prof("export ranks/0.json --sink parquet -o to").go().exits(1).says("--force");
    sandbox.gpu_prof("export ranks/0.json --sink parquet -o to -f").go().exits(0);
    assert_eq!((sandbox.files_in("to/kernels"), sandbox.files_in("to").len()), (vec!["process=0".to_owned()], 23));
    sandbox.write("to/kernels/gemm.cu", "mine");
    sandbox.gpu_prof("export ranks --sink parquet -o to -f").go().exits(1).says("gemm.cu is in the way");
    assert_eq!([sandbox.read("to/notes.txt"), sandbox.read("to/kernels/gemm.cu")], ["mine"; 2]);
}

#[test]
fn hundreds_of_processes_need_no_more_descriptors_than_a_shell_gives() {
    let sandbox = Sandbox::new();
    (0..300).for_each(|rank| _ = sandbox.write(&format!("ranks/{rank}.json"), kineto(rank)));
    let script = "ulimit -n 300; \"$0\" export ranks -o t.parquet";
    sandbox.command("sh").args(["-c", script, crate::sandbox::GPU_PROF]).go().exits(0);
    assert_eq!(
        (sandbox.files_in("t.parquet/ranges").len(), sandbox.files_in("")),
        (300, sorted(["no-driver", "ranks", "t.parquet"].map(str::to_owned).into()))
    );
}

#[test]
fn b24_an_export_that_is_killed_or_runs_out_of_room_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.simulate("repeat 150000\nkernel a 5us jitter=3us\nend", "").exits(0);
    c_plugin(&sandbox, "libnames.so", "-DLIST_KERNELS");
    std::fs::create_dir(sandbox.path("to")).unwrap();
    for kind in BUILT_IN.into_iter().chain(["libnames.so"]) {
        let arguments = format!("export out.gpuprof --sink {kind} -o to/x");
        let mut child = sandbox.gpu_prof(&arguments).stderr(Stdio::null()).spawn().unwrap();
        let written = format!("/proc/{}/io", child.id());
        while std::fs::read_to_string(&written).unwrap().contains("wchar: 0\n") {
            assert_eq!(child.try_wait().unwrap(), None);
        }
        // SQLite's temporary file has a name for a moment, between its first write and its next.
        while !sandbox.files_in("to").is_empty() && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        assert_eq!((child.wait().unwrap().code(), sandbox.files_in("to")), (None, vec![]), "{kind}");

        let script = format!("ulimit -f 64; \"$0\" {arguments}");
        sandbox.command("sh").args(["-c", &script, crate::sandbox::GPU_PROF]).go().exits(1).says("cannot write to/x");
        assert_eq!(sandbox.files_in("to"), [""; 0], "{kind}");
    }
}

#[test]
fn an_empty_trace_gives_files_that_open() {
    let (readers, sandbox) = (or_skip!(Readers::get()), Sandbox::new());
    sandbox.gpu_prof("merge --to 0ns -o t.sqlite").arg(zoo()).go().exits(0);
    kernels_by_sink(&readers, &sandbox).into_iter().for_each(|(sink, found)| assert_eq!(found, [""; 0], "{sink}"));
}

#[test]
fn a_path_to_stdout_goes_on_where_the_program_left_off() {
    let (sandbox, script) =
        (Sandbox::new(), r#"{ "$0" run --backend mock --sink text=/dev/stdout -- echo first; echo last; } >log"#);
    sandbox.command("sh").args(["-c", script, crate::sandbox::GPU_PROF]).go().exits(0);
    let log = sandbox.read("log");
    assert!(log.starts_with("first\n# SIMULATED") && log.ends_with("\nlast\n"), "{log}");
}

#[test]
fn an_export_needs_no_rank_for_the_run_files_output_and_is_named_after_the_current_folder() {
    let sandbox = Sandbox::new();
    sandbox.run("--backend mock -- true").go().exits(0);
    sandbox.write("run.toml", "output = 'rank-%r'\ncounters.names = ['@missing']\n[[sink]]\nkind = 'jsonl'");
    sandbox.gpu_prof("export . -c ../run.toml").current_dir(sandbox.path("out.gpuprof")).go().exits(0);
    assert!(sandbox.path("out.jsonl").exists());
    sandbox.gpu_prof("doctor -c run.toml").go().exits(0);
}
