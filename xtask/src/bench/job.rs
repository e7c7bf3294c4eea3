//! Simulated jobs of many events and of many parts, read on two cores with few file handles. It needs no GPU.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::measure::{Targets, median, seconds_and_peak_mb};
use super::simulated_job::{Job, Shape, growth, limited, time};
use super::training::Training;
use crate::rig::Rig;
use crate::shell;

const JOBS: [Shape; 3] =
    [Shape::TEN_MILLION, Shape::HUNDRED_MILLION, Shape { ranks: 2048, repeats: 1, ..Shape::TEN_MILLION }];
const SUMMARIES: [&str; 4] = ["kernels", "api", "ranges", "memory_time"];

pub fn measure(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let training = Training::read(rig)?;
    let jobs = JOBS.iter().map(|&size| Job::write(rig, &training, size)).collect::<Result<Vec<_>>>()?;
    println!("on two cores and with 256 file handles, for each job: seconds, and peak MB");
    let ours = |words: &str| time(words, &jobs, rounds, |job| Ok(job.command(&rig.pack.join("gpu-prof"), words)));
    let summary = ours("stats")?;
    ours("stats --to 1s")?;
    ours("stats -r ranks,collectives")?;
    let exports = [ours("export -fo job.parquet")?, ours("export --sink perfetto=/dev/null")?];
    time("DuckDB on the Parquet export", &jobs, rounds, |job| duckdb(rig, &job.out.join("job.parquet")))?;
    for job in &jobs {
        println!("Parquet has {:.2} bytes for each of {} events", job.bytes_each(&job.out)?, job.events);
    }

    targets.at_most("seconds to summarise a hundred million events", median(&summary[1].seconds), 10.0);
    let names = ["summary", "Parquet export", "Perfetto export"];
    for (name, timed) in names.into_iter().zip([&summary].into_iter().chain(&exports)) {
        targets.at_most(&format!("peak MB of the {name}"), timed[1].highest_peak(), 1000.0);
        targets.at_most("its time over that for a tenth", median(&growth(timed)), 12.0);
    }
    Ok(())
}

/// The commands take turns.
pub fn query(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let job = Job::write(rig, &Training::read(rig)?, Shape::TEN_MILLION)?;
    let time = |words, sql: Option<&str>| {
        let mut command = job.command(&rig.pack.join("gpu-prof"), words);
        seconds_and_peak_mb(command.args(sql).stdout(Stdio::null()).stderr(Stdio::null()))
    };
    for sql in [
        "SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY name",
        "SELECT name, count(*), sum(duration_ns) FROM calls GROUP BY name",
        "SELECT rank, step, range, file, line, sum(duration_ns) FROM kernels GROUP BY rank, step, range, file, line",
        "SELECT step, file, line, sum(duration_ns) FROM calls WHERE role = 'wait' GROUP BY step, file, line",
    ] {
        let (mut ratios, mut peak) = (Vec::new(), 0f64);
        for _ in 0..rounds {
            let ((theirs, _), (ours, peak_mb)) = (time("explain", None)?, time("query", Some(sql))?);
            println!("{ours:.2} s and explain {theirs:.2} s, on {} events: {sql}", job.events);
            ratios.push(ours / theirs);
            peak = peak.max(peak_mb);
        }
        targets.at_most("its time over that of explain", median(&ratios), 2.0);
        targets.at_most("its peak MB", peak, 1000.0);
    }
    Ok(())
}

pub fn late_rank(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let training = Training::read(rig)?.steady()?;
    let repeats = 100_000_000u64.div_ceil(1024 * training.events.counts().total());
    let shape = Shape { ranks: 1024, repeats, late_rank: Some(777), ..Shape::TEN_MILLION };
    let (jobs, gpu_prof) = ([Job::write(rig, &training, shape)?], rig.pack.join("gpu-prof"));
    let explain = || jobs[0].command(&gpu_prof, "explain --format=json");
    let explanation: Value = serde_json::from_slice(&shell::output(&mut explain())?)?;
    let late = Vec::from_iter(
        explanation["findings"].as_array().into_iter().flatten().filter(|own| own["kind"] == "late_rank"),
    );
    ensure!(jobs[0].events >= 100_000_000 && late.len() == 1 && late[0]["subject"] == "rank 777", "{late:#?}");
    println!("{}: {}", late[0]["title"], late[0]["evidence"]);
    let mut peak = 0f64;
    for _ in 0..rounds {
        let (seconds, peak_mb) = seconds_and_peak_mb(explain().stdout(Stdio::null()).stderr(Stdio::null()))?;
        println!("explain on two cores: {seconds:.1} s, {peak_mb:.0} MB");
        peak = peak.max(peak_mb);
    }
    targets.at_most("peak MB to name the late one of 1,024 simulated ranks", peak, 1000.0);
    Ok(())
}

fn duckdb(rig: &Rig, dataset: &Path) -> Result<Command> {
    let (mut python, folder): (_, PathBuf) = (limited("python3"), rig.root.join("examples/sql"));
    python.arg(folder.join("summarise.py")).arg("duckdb").arg(dataset).env("PYTHONPATH", shell::readers()?);
    python.args(SUMMARIES.map(|name| folder.join(name).with_extension("sql")));
    Ok(python)
}
