//! A dataset that each host adds its own parts to, and the queries of `examples/sql` on it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;

use crate::fakes::fetched;
use crate::made_up::Rank;
use crate::readers::{Rows, lines};
use crate::sandbox::{Go, Ran, Sandbox, checkout};

/// Two hosts whose processes have the same ids.
fn write_job(sandbox: &Sandbox) {
    for (host, rank) in [("node-1", 0), ("node-1", 1), ("node1", 2), ("node2", 3)] {
        let (mut own, time) = (Rank::new(sandbox, "job", host, rank, 0), i64::from(rank));
        own.range("step", [5, 90 + time]).kernel("_Z3addPfi", 6, [10, 20 + time]).collective(
            "AllReduce",
            "all",
            0,
            [30, 80],
        );
        own.end();
    }
}

fn engine_gives_what_stats_does(engine: &str, packages: &Path) {
    let sandbox = Sandbox::new();
    write_job(&sandbox);
    std::os::unix::fs::symlink(checkout().join("tests/expected/train_step/trace.sqlite"), sandbox.path("real"))
        .unwrap();
    let start = |input| {
        sandbox.gpu_prof(&format!("export {input} -o all.parquet --append")).stderr(Stdio::piped()).spawn().unwrap()
    };
    for export in ["job --host node-1", "job --host node1", "job --host node2", "real"].map(start) {
        Ran::from(export.wait_with_output().unwrap()).exits(0);
    }

    let reports = [
        ("kernels", "Name", "Instances"),
        ("api", "Name", "Num Calls"),
        ("ranges", "Range", "Instances"),
        ("memory_time", "Operation", "Count"),
    ];
    let (folder, mut python) = (checkout().join("examples/sql"), sandbox.command("python3"));
    let files = reports.iter().map(|own| own.0).chain(["ranks"]).map(|name| folder.join(name).with_extension("sql"));
    python.arg(folder.join("summarise.py")).args([engine, "all.parquet"]).args(files);
    let printed = python.env("PYTHONPATH", packages).env("SPARK_LOCAL_IP", "127.0.0.1").go().exits(0).stdout;
    let answers = Vec::from_iter(printed.lines().map(|line| serde_json::from_str::<Rows>(line).unwrap()));
    for ((report, name, count), answer) in reports.into_iter().zip(&answers) {
        let ours = sandbox.gpu_prof(&format!("stats job real --format json -r {report}")).go().exits(0).stdout;
        let ours: Vec<Value> = serde_json::from_str(&ours).unwrap();
        assert!(!ours.is_empty() && ours.len() == answer.len(), "{report}");
        for row in &ours {
            let is_same = |own: &&Vec<Value>| {
                own[0] == row[name] || own[0] == gpu_prof_strings::symbol::call_name(row[name].as_str().unwrap())
            };
            let theirs = &answer.iter().find(is_same).unwrap()[1..];
            for (key, value) in
                [count, "Total Time (ns)", "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)"]
                    .iter()
                    .zip(theirs)
            {
                // `stats` gives one decimal.
                assert!(
                    (row[key].as_f64().unwrap() - value.as_f64().unwrap()).abs() < 0.051,
                    "{key} is {value} for {row}"
                );
            }
        }
    }
    assert_eq!(lines(&answers[4])[..4], ["0|node-1|2|60|50", "1|node-1|2|61|50", "2|node1|2|62|50", "3|node2|2|63|50"]);
}

/// `cargo xtask spark` puts Spark in the place of DuckDB.
fn engine() -> Option<(&'static str, PathBuf)> {
    match std::env::var_os("GPU_PROF_TEST_SPARK") {
        Some(packages) => Some(("spark", packages.into())),
        None => Some(("duckdb", fetched("GPU_PROF_TEST_READERS")?)),
    }
}

#[test]
fn the_engine_gives_what_stats_does() {
    let (engine, packages) = or_skip!(engine());
    engine_gives_what_stats_does(engine, &packages);
}

#[test]
fn the_engine_names_the_late_rank_of_a_real_job_and_has_its_steps_and_lines() {
    let ((engine, packages), sandbox) = (or_skip!(engine()), Sandbox::new());
    std::os::unix::fs::symlink(checkout().join("tests/planted/nccl-graph.gpuprof"), sandbox.path("job")).unwrap();
    sandbox.gpu_prof("export job -o whole.parquet").go().exits(0);
    for ranks in ["0,1", "2,3"] {
        sandbox.gpu_prof(&format!("export job --rank {ranks} -o halves.parquet --append")).go().exits(0);
    }
    let queries = [
        "SELECT count(*), count(DISTINCT process) FROM steps",
        "SELECT line FROM lines JOIN processes USING (process) WHERE rank = 2 ORDER BY gpu_idle_ns DESC LIMIT 1",
        "SELECT sum(wait_ns) FROM matched_collectives",
    ];
    let files = Vec::from_iter(queries.iter().zip(0..).map(|(query, at)| sandbox.write(&format!("{at}.sql"), query)));
    let saving = &sandbox.explain("job", "")["findings"][0]["at_stake_ns"];
    let waiting = sandbox.columns("job -r collectives", &["Waiting (ns)"]);
    // An export matches only the collectives whose ranks it has all of.
    for (dataset, waiting) in [("whole.parquet", &*waiting[0]), ("halves.parquet", "null")] {
        let (folder, mut python) = (checkout().join("examples/sql"), sandbox.command("python3"));
        python.arg(folder.join("summarise.py")).args([engine, dataset]).arg(folder.join("late_rank.sql")).args(&files);
        let printed = python.env("PYTHONPATH", &packages).env("SPARK_LOCAL_IP", "127.0.0.1").go().exits(0).stdout;
        let answers = Vec::from_iter(printed.lines().map(|line| lines(&serde_json::from_str::<Rows>(line).unwrap())));
        assert_eq!(answers, [[&*format!("2|host|39|{saving}")], ["160|4"], ["78"], [waiting]]);
    }
}

#[test]
fn no_process_gets_into_a_dataset_twice() {
    let sandbox = Sandbox::new();
    write_job(&sandbox);
    sandbox.gpu_prof("merge job -o merged").go().exits(0);
    sandbox.gpu_prof("export job --rank 1 -o all.parquet --append").go().exits(0);
    sandbox.gpu_prof("export merged -o all.parquet --append").go().exits(1).says("added before. Add --force");
    assert_eq!(sandbox.files_in("all.parquet/kernels").len(), 1);
    sandbox.gpu_prof("export merged -o all.parquet --append --force").go().exits(0);
    assert_eq!(["kernels", "processes"].map(|table| sandbox.files_in(&format!("all.parquet/{table}")).len()), [4, 4]);

    sandbox
        .gpu_prof("export job --host node3 -o all.parquet --append")
        .go()
        .exits(1)
        .says("no host node3. It has node");
    sandbox.gpu_prof("export job -o all.csv --append").go().exits(2).says("Only the parquet sink");
    sandbox.gpu_prof("export job -o whole.parquet").go().exits(0);
    sandbox.gpu_prof("export job -o whole.parquet --append -f").go().exits(1).says("written without --append");
}

#[test]
fn a_process_that_is_replaced_keeps_none_of_its_old_rows() {
    let sandbox = Sandbox::new();
    write_job(&sandbox);
    let parts = || {
        let folders = sandbox.files_in("all.parquet/ranges");
        folders.iter().map(|folder| sandbox.files_in(&format!("all.parquet/ranges/{folder}")).len()).sum::<usize>()
    };
    sandbox.gpu_prof("export job -o all.parquet --append").go().exits(0);
    assert_eq!(parts(), 4);
    // The first process always gets a file, so that the table has its columns.
    sandbox.gpu_prof("export job --rank 0,1,2 --from 1s -o all.parquet --append -f").go().exits(0);
    assert_eq!(parts(), 2);
}
