//! `gpu-prof query`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::made_up::Rank;
use crate::sandbox::{Go, RECORDING, Sandbox, checkout};

fn planted(name: &str) -> PathBuf {
    checkout().join("tests/planted").join(name).with_extension("gpuprof")
}

fn csv(sandbox: &Sandbox, trace: &Path, flags: &str, sql: &str) -> String {
    sandbox.gpu_prof(&format!("query --format csv {flags}")).arg(trace).arg(sql).go().exits(0).stdout
}

fn rows(sandbox: &Sandbox, words: &str, trace: &Path, sql: Option<&str>) -> Vec<Value> {
    serde_json::from_str(&sandbox.gpu_prof(words).arg("--format=json").arg(trace).args(sql).go().exits(0).stdout)
        .unwrap()
}

fn answer(sandbox: &Sandbox, trace: &Path, sql: &str) -> Vec<Value> {
    rows(sandbox, "query", trace, Some(sql))
}

/// The sum of one column for each value of another, less those that are 0.
fn sums(rows: &[Value], key: &str, value: &str) -> BTreeMap<String, i64> {
    let mut sums = BTreeMap::new();
    for row in rows.iter().filter(|row| row[value].as_i64() > Some(0) && !row[key].is_null() && row[key] != "") {
        *sums.entry(row[key].to_string()).or_default() += row[value].as_i64().unwrap();
    }
    assert!(!sums.is_empty(), "{key} and {value} of {rows:?}");
    sums
}

const WORK: &str = "(SELECT duration_ns, step, line, operator, ranges, rank FROM kernels \
    UNION ALL SELECT duration_ns, step, line, operator, ranges, rank FROM copies \
    UNION ALL SELECT duration_ns, step, line, operator, ranges, rank FROM memsets)";

fn has_the_five_summaries(trace: &Path) {
    let sandbox = Sandbox::new();
    let times = ["Total Time (ns)", "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)"];
    let sizes = ["Total (MB)", "Avg (MB)", "Med (MB)", "Min (MB)", "Max (MB)", "StdDev (MB)"];
    for (report, name, count, columns, unit, rounding) in [
        ("kernels", "Name", "Instances", times, "ns", 0.051),
        ("api", "Name", "Num Calls", times, "ns", 0.051),
        ("ranges", "Range", "Instances", times, "ns", 0.051),
        ("memory_time", "Operation", "Count", times, "ns", 0.051),
        ("memory_size", "Operation", "Count", sizes, "mb", 0.00051),
    ] {
        let sql = std::fs::read_to_string(checkout().join("examples/sql").join(report).with_extension("sql")).unwrap();
        let (ours, theirs) =
            (answer(&sandbox, trace, &sql), rows(&sandbox, &format!("stats -r {report}"), trace, None));
        assert!(!ours.is_empty() && ours.len() == theirs.len(), "{report} of {trace:?}");
        for row in &theirs {
            let names = [&row[name], &json!(gpu_prof_strings::symbol::call_name(row[name].as_str().unwrap()))]
                .map(Value::clone);
            let own = ours.iter().find(|own| names.contains(own.get("name").unwrap_or(&own["label"]))).unwrap();
            assert_eq!(own["instances"], row[count]);
            for (key, column) in ["total", "mean", "median", "min", "max", "deviation"].into_iter().zip(columns) {
                let apart = own[format!("{key}_{unit}")].as_f64().unwrap() - row[column].as_f64().unwrap();
                assert!(apart.abs() < rounding, "{own} is not {row}");
            }
        }
    }
}

#[test]
fn nsys_five_summaries_as_queries_equal_stats() {
    has_the_five_summaries(&checkout().join("tests/expected/train_step/trace.sqlite"));
    has_the_five_summaries(&planted("transformer-shapes"));
}

#[test]
fn work_has_the_line_step_operator_and_range_that_the_reports_give_it() {
    let sandbox = Sandbox::new();
    let nsys = checkout().join("tests/expected/train_step/trace.sqlite");
    for (trace, column, report, key, value) in [
        (planted("garbage-stacks"), "line", "lines", "Line", "GPU Time (ns)"),
        (planted("nccl-graph"), "line", "lines", "Line", "GPU Time (ns)"),
        (planted("transformer-shapes"), "operator", "operators", "Operator", "GPU Time (ns)"),
    ] {
        let ours = answer(&sandbox, &trace, &format!("SELECT {column}, sum(duration_ns) AS ns FROM {WORK} GROUP BY 1"));
        let theirs = rows(&sandbox, &format!("stats -r {report}"), &trace, None);
        assert_eq!(sums(&ours, column, "ns"), sums(&theirs, key, value), "{trace:?}");
    }
    let ours = answer(&sandbox, &nsys, &format!("SELECT step, count(*) AS n FROM {WORK} GROUP BY 1"));
    assert_eq!(sums(&ours, "step", "n"), sums(&rows(&sandbox, "stats -r steps", &nsys, None), "Step", "GPU Ops"));

    // Autograd's thread launches these, in no range of its own.
    let ours =
        answer(&sandbox, &nsys, &format!("SELECT sum(duration_ns) AS ns FROM {WORK} WHERE ranges = 'step/backward'"));
    let tree = rows(&sandbox, "stats -r tree", &nsys, None);
    let theirs = tree.iter().find(|row| row["Path"] == ":step/:backward").unwrap();
    assert!(
        ours[0]["ns"] == theirs["GPU Time (ns)"] && theirs["Other Threads GPU Ops"].as_u64() > Some(0),
        "{ours:?} {theirs}"
    );
}

#[test]
fn a_filter_leaves_each_row_as_it_was() {
    let (sandbox, trace) = (Sandbox::new(), planted("nccl-late"));
    for table in ["kernels", "calls"] {
        let some = csv(&sandbox, &trace, "--rank 2 --steps 7", &format!("SELECT * FROM {table} WHERE step = 7"));
        assert!(some.lines().count() > 2);
        assert_eq!(some, csv(&sandbox, &trace, "", &format!("SELECT * FROM {table} WHERE step = 7 AND rank = 2")));
    }
}

#[test]
fn every_table_has_the_rows_of_the_export() {
    let (sandbox, trace) = (Sandbox::new(), planted("nccl-late"));
    sandbox.gpu_prof("export --sink csv=tables").arg(&trace).go().exits(0);
    let joined = ["stack", "file", "line", "function", "operator", "shapes", "ranges"];
    for file in sandbox.files_in("tables") {
        let (table, text) = (file.trim_end_matches(".csv"), sandbox.read(&format!("tables/{file}")));
        let header = Vec::from_iter(text.lines().next().unwrap().split(','));
        let is_compared = |name: &str| !["kernels", "copies", "memsets"].contains(&table) || !joined.contains(&name);
        let of_row = |row: csv::Result<csv::StringRecord>| {
            let cells = header
                .iter()
                .zip(&row.unwrap())
                .filter(|own| is_compared(own.0))
                .map(|own| own.1.to_owned())
                .collect::<Vec<_>>();
            Vec::from_iter(cells.into_iter().map(|cell| cell.replace("true", "1").replace("false", "0")))
        };
        let [mut ours, mut theirs] = [&csv(&sandbox, &trace, "", &format!("SELECT * FROM {table}")), &text]
            .map(|text| Vec::from_iter(csv::Reader::from_reader(text.as_bytes()).records().map(of_row)));
        ours.sort();
        theirs.sort();
        assert!(ours == theirs, "{table}");
    }
}

/// A plus before a column keeps SQLite from handing it to the table.
#[test]
fn lookups_and_groups_give_what_sqlite_finds_by_itself() {
    let (sandbox, trace) = (Sandbox::new(), planted("nccl-late"));
    for sql in [
        "SELECT rank, name, graph, count(*), sum(duration_ns) FROM kernels GROUP BY @rank, @name, @graph",
        "SELECT line, count(*) FROM calls WHERE @role = 'launch' AND @rank IN (0, 2) GROUP BY @line",
        "SELECT name, count(*) FROM calls WHERE @rank = 1.0 GROUP BY @name",
        "SELECT count(*) FROM calls WHERE @role = 'LAUNCH' COLLATE NOCASE",
        "SELECT count(*) FROM calls WHERE @role = 'wait' OR @step = 3",
        "SELECT c.name, count(*) FROM kernels AS k JOIN calls AS c ON @c.process = k.process AND @c.correlation = k.correlation \
         WHERE k.step < 2 GROUP BY 1",
        "SELECT step, (SELECT count(*) FROM kernels AS k WHERE @k.step = s.step) FROM steps AS s WHERE rank = 0",
    ] {
        let [ours, theirs] = ["", "+"].map(|sign| {
            let mut lines =
                Vec::from_iter(csv(&sandbox, &trace, "", &sql.replace('@', sign)).lines().skip(1).map(str::to_owned));
            lines.sort();
            lines
        });
        assert!(ours == theirs && !ours.is_empty() && ours != ["0"], "{sql}: {ours:?}");
    }
    let of_rank = |rank| csv(&sandbox, &trace, "", &format!("SELECT count(*) FROM kernels WHERE rank = {rank}"));
    assert!(of_rank("'1'") == of_rank("1") && of_rank("1") != of_rank("NULL"));
    let ordered = csv(&sandbox, &trace, "", "SELECT role FROM calls GROUP BY role ORDER BY role");
    assert!(ordered.lines().count() > 3 && ordered.lines().skip(1).is_sorted(), "{ordered}");
}

#[test]
fn each_example_of_the_schema_has_an_answer_and_the_waits_take_under_five_lines() {
    let sandbox = Sandbox::new();
    let schema = sandbox.gpu_prof("query --schema").go().exits(0).stdout;
    let examples = Vec::from_iter(schema.split_once("EXAMPLES\n\n").unwrap().1.split("\n\n"));
    for sql in &examples {
        assert!(!answer(&sandbox, &planted("garbage-stacks"), sql).is_empty(), "{sql}");
    }
    let waits = examples.iter().find(|own| own.starts_with("-- Waits by line in each step")).unwrap();
    let last = answer(&sandbox, &planted("garbage-stacks"), waits).pop().unwrap();
    assert!(waits.lines().count() < 5 && last["step"].as_u64() > Some(10) && last["line"].is_u64(), "{last}");
}

#[test]
fn a_query_only_reads_and_its_mistakes_are_named() {
    let sandbox = Sandbox::new();
    sandbox.run("--backend mock -- true").go().exits(0);
    let before = sandbox.files_in("");
    let ask = |sql: &str| sandbox.gpu_prof(&format!("query {RECORDING}")).arg(sql).go();
    for sql in [
        "ATTACH 'made.db' AS other",
        "SELECT 1; ATTACH 'made.db' AS other",
        "VACUUM INTO 'made.db'",
        "CREATE TEMP TABLE copy AS SELECT * FROM kernels",
        "DELETE FROM kernels",
        "PRAGMA temp_store_directory = '.'",
        "SELECT load_extension('./absent.so')",
    ] {
        ask(sql).exits(2).says("can only read").prints("");
    }
    ask("-- nothing\n").exits(2).says("empty");
    ask("SELECT 1; SELECT 2").exits(2).says("one query at a time");
    ask("SELECT writefile('made', 'text')").exits(2).says("no such function");
    ask("SELECT \"nme\" FROM kernels").exits(2).says("no such column");
    ask("SELECT k.duration FROM kernels AS k").exits(2).says("Did you mean duration_ns?");
    ask("SELECT * FROM kernel").exits(2).says("Did you mean kernels?");
    ask("SELECT percentile(duration_ns, 101) FROM kernels").exits(1).says("from 0 to 100").prints("");
    sandbox.gpu_prof(&format!("query {RECORDING} {RECORDING}")).go().exits(2).says("then the query");
    ask("SELECT 1").exits(0).says(gpu_prof_core::SIMULATED_NOTICE);
    assert_eq!(sandbox.files_in(""), before);
}

#[test]
fn names_stay_text_in_each_format_and_a_saved_query_is_read_as_windows_saves_it() {
    let (sandbox, name) = (Sandbox::new(), "=1,\"2\"\u{1b}[2J");
    let mut rank = Rank::new(&sandbox, "job", "node", 0, 0);
    rank.range(name, [5, 90]).kernel("_ZN2ns3addIfEEvPT_", 6, [10, 20]);
    rank.end();
    let sql = "-- Größe\r\nSELECT range, base_name(name) AS kernel,\r\n  graph, duration_ns / 4.0 AS quarter FROM kernels;\r\n";
    sandbox.write(
        "saved.sql",
        Vec::from_iter("\u{feff}".encode_utf16().chain(sql.encode_utf16()).flat_map(u16::to_le_bytes)),
    );
    let ask = |format| sandbox.shell(&format!("$G query job - --format {format} < saved.sql")).go().exits(0).stdout;
    assert_eq!(ask("csv"), "range,kernel,graph,quarter\n\"'=1,\"\"2\"\"\u{1b}[2J\",add,,2.5\n");
    let parsed: Value = serde_json::from_str(&ask("json")).unwrap();
    assert_eq!(parsed, json!([{"range": name, "kernel": "add", "graph": null, "quarter": 2.5}]));
    let table = ask("table");
    assert!(!table.contains('\u{1b}') && table.ends_with("[2J  add              2.500\n"), "{table}");
}
