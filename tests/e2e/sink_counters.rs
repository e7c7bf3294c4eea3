//! Counters of launches and samples reach every sink.

use rusqlite::Connection;

use crate::readers::{Readers, lines};
use crate::sandbox::{Go, Sandbox};

const SINKS: &str = "--sink perfetto=t.pftrace --sink json=t.json --sink jsonl=t.jsonl --sink text=t.txt --sink csv=csv \
    --sink parquet=parquet --sink sqlite=t.sqlite";

/// Runs one kernel, and checks that each sink that has tables has these values of the one counter, in rising order.
fn exported(readers: &Readers, flags: &str, kind: &str, sql: &str, wanted: &[f64]) -> Sandbox {
    let sandbox = Sandbox::new();
    let scenario = "cpu 996us\nkernel k 2ms dram__bytes_read.sum=3000\nsync";
    sandbox.simulate(scenario, &format!("{flags} {SINKS}")).exits(0);
    let sorted = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values
    };
    let rows = sandbox.json_lines("t.jsonl").into_iter().filter(|row| row["kind"] == kind);
    assert_eq!(sorted(rows.filter_map(|row| row["value"].as_f64()).collect()), wanted);
    let text = sandbox.read("t.txt");
    assert_eq!(sorted(text.lines().filter_map(|line| line.split_once("value=")?.1.parse().ok()).collect()), wanted);
    let from =
        |file: String| format!("select value::double from '{file}' where value is not null and unit = 'B' order by 1");
    let queries = [from(format!("csv/{kind}s.csv")), from(format!("parquet/{kind}s/*/*.parquet"))];
    for rows in readers.duckdb(&sandbox, ".", [&queries[0], &queries[1]]) {
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row[0].as_f64().unwrap())), wanted);
    }
    let database = Connection::open(sandbox.path("t.sqlite")).unwrap();
    let values = database.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    assert_eq!(sorted(values), wanted);

    crate::plugins::example_in_c(&sandbox, "libcount.so");
    let counted = sandbox.gpu_prof("export out.gpuprof --sink ./libcount.so").go().exits(0).stdout;
    assert!(counted.contains(&format!("{kind}s {}\n", sandbox.info().count(&format!("{kind}s")))), "{counted}");
    sandbox
}

#[test]
fn a_measured_launch_has_its_values_and_none_for_what_is_unavailable() {
    let (readers, sql) = (or_skip!(Readers::get()), "SELECT value FROM GPU_PROF_MEASUREMENTS WHERE value IS NOT NULL");
    let sandbox = exported(&readers, "--counters dram_read_bytes,gst_inst_32bit", "measurement", sql, &[3000.0]);
    let arguments = "select name, substr(key, instr(key, '.') + 1), cast(coalesce(real_value, int_value) as int) from slice
        join args using (arg_set_id) where (key like '%dram%' or key like '%gst%') and coalesce(real_value, int_value) is not null";
    for file in ["t.pftrace", "t.json"] {
        let [found, arrows] = readers.perfetto(&sandbox, file, [arguments, "select count(*) from flow"]);
        assert_eq!([lines(&found), lines(&arrows)], [["k|dram_read_bytes|3000"], ["1"]], "{file}");
    }
}

#[test]
fn samples_are_counter_tracks() {
    let readers = or_skip!(Readers::get());
    let sandbox = exported(
        &readers,
        "--sample dram_read_bytes",
        "sample",
        "SELECT value FROM GPU_METRICS",
        &[0.0, 1500.0, 1500.0],
    );
    let values = "select name like '%dram_read_bytes%', cast(value as int) from counter join counter_track track on track_id = track.id order by ts";
    for file in ["t.pftrace", "t.json"] {
        let [found] = readers.perfetto(&sandbox, file, [values]);
        assert_eq!(lines(&found), ["1|0", "1|1500", "1|1500"], "{file}");
    }
}
