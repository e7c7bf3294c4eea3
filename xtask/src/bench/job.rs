//! Simulated jobs of many events and of many parts, read on two cores with few file handles. It needs no GPU.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::measure::{Targets, median};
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

fn duckdb(rig: &Rig, dataset: &Path) -> Result<Command> {
    let (mut python, folder): (_, PathBuf) = (limited("python3"), rig.root.join("examples/sql"));
    python.arg(folder.join("summarise.py")).arg("duckdb").arg(dataset).env("PYTHONPATH", shell::readers()?);
    python.args(SUMMARIES.map(|name| folder.join(name).with_extension("sql")));
    Ok(python)
}
