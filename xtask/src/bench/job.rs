//! Simulated jobs of many events and of many parts, read on two cores with few file handles. It needs no GPU.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use gpu_prof_core::{Batch, Collective, Ending, NO_CORRELATION, NameId, Nanos, Span};
use gpu_prof_recording::{Checkpoint, Header, Meta, NameTable, PartWriter};

use super::training::Training;
use super::{Targets, median, seconds_and_peak_mb, size_of_folder, spread};
use crate::rig::Rig;
use crate::shell;

const RANKS_OF_A_HOST: u32 = 8;
/// Ranks, and repeats of the trace on each: ten million events, a hundred million, and many parts.
const JOBS: [(u32, u64); 3] = [(16, 50), (16, 500), (2048, 1)];
/// One launch in so many becomes an all-reduce.
const LAUNCHES_FOR_A_COLLECTIVE: usize = 40;
const BOOTED: Nanos = 1 << 40;
const SUMMARIES: [&str; 4] = ["kernels", "api", "ranges", "memory_time"];

/// With the seconds and the peak megabytes of each round.
#[derive(Default)]
struct Timed(Vec<f64>, Vec<f64>);

pub fn measure(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let (training, mut all) = (Training::read(rig)?, Vec::new());
    println!("on two cores and with 256 file handles: seconds, and peak MB");
    for (ranks, repeats) in JOBS {
        let (job, out) = (rig.folder()?, rig.folder()?);
        let events = (0..ranks).map(|rank| write_rank(&training, &job, rank, repeats)).sum::<Result<u64>>()?;
        let bytes_each = |folder: &Path| anyhow::Ok(size_of_folder(folder)? as f64 / events as f64);
        println!("{events} events in {ranks} parts, of {:.2} bytes each", bytes_each(&job)?);
        let info: serde_json::Value = serde_json::from_slice(&shell::output(
            limited(rig.pack.join("gpu-prof")).args(["info", "--format=json"]).arg(&job),
        )?)?;
        let read =
            info["counts"].as_object().into_iter().flatten().filter_map(|(_, count)| count.as_u64()).sum::<u64>();
        ensure!(
            read == events && info["health"] == serde_json::json!([]),
            "{read} events were read: {}",
            info["health"]
        );

        let ours = |words: &str, rounds| {
            time(words, limited(rig.pack.join("gpu-prof")).args(words.split(' ')).arg(&job).current_dir(&out), rounds)
        };
        let summary = ours("stats", rounds)?;
        ours("stats --to 1s", rounds)?;
        ours("stats -r ranks,collectives", rounds)?;
        let rounds = if repeats == 1 { 1 } else { rounds };
        let exports = [ours("export -fo job.parquet", rounds)?, ours("export --sink perfetto=/dev/null", rounds)?];
        let duckdb = time("DuckDB on the Parquet export", &mut duckdb(rig, &out.join("job.parquet"))?, rounds)?;
        println!("  Parquet has {:.2} bytes an event", bytes_each(&out)?);
        println!("  DuckDB's time over that of stats: {:.1}", median(&duckdb.0) / median(&summary.0));
        [job, out].iter().try_for_each(std::fs::remove_dir_all)?;
        all.push((summary, exports));
    }

    let ((short, short_exports), (long, exports)) = (&all[0], &all[1]);
    let most = |peaks: &[f64]| peaks.iter().copied().fold(0.0, f64::max);
    targets.at_most("seconds to summarise a hundred million events", median(&long.0), 10.0);
    targets.at_most("its peak MB", most(&long.1), 1000.0);
    targets.at_most("its time over that for a tenth", median(&long.0) / median(&short.0), 12.0);
    for ((name, export), short) in ["Parquet", "Perfetto"].into_iter().zip(exports).zip(short_exports) {
        targets.at_most(&format!("peak MB of the {name} export"), most(&export.1), 1000.0);
        targets.at_most("its time over that for a tenth", median(&export.0) / median(&short.0), 12.0);
    }
    Ok(())
}

fn limited(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 256 && exec taskset --cpu-list 0,1 "$0" "$@""#]).arg(program);
    command
}

fn duckdb(rig: &Rig, dataset: &Path) -> Result<Command> {
    let (mut python, folder): (_, PathBuf) = (limited("python3"), rig.root.join("examples/sql"));
    python.arg(folder.join("summarise.py")).arg("duckdb").arg(dataset).env("PYTHONPATH", shell::readers()?);
    python.args(SUMMARIES.map(|name| folder.join(name).with_extension("sql")));
    Ok(python)
}

fn time(what: &str, command: &mut Command, rounds: usize) -> Result<Timed> {
    let mut timed = Timed::default();
    for _ in 0..rounds {
        let (seconds, peak_mb) = seconds_and_peak_mb(command.stdout(Stdio::null()).stderr(Stdio::null()))?;
        timed.0.push(seconds);
        timed.1.push(peak_mb);
    }
    println!("  {what:<34} {}  {:.0}", spread(&timed.0), median(&timed.1));
    Ok(timed)
}

/// Returns how many events it has.
fn write_rank(training: &Training, job: &Path, rank: u32, repeats: u64) -> Result<u64> {
    let host = rank / RANKS_OF_A_HOST;
    let header = Header {
        host: format!("node{host}"),
        pid: 100 + rank % RANKS_OF_A_HOST,
        environment: [("RANK".to_owned(), rank.to_string())].into(),
        started: BOOTED,
        started_wall: (1 << 60) + 100_000 * Nanos::from(host % 7),
        traces_gpu: true,
        ..Header::default()
    };
    let (mut part, mut names) = (PartWriter::create(job, header)?, NameTable::default());
    let ids = Vec::from_iter(training.run.names.iter().map(|(_, name)| names.intern(name.as_bytes())));
    let collective = ["ncclDevKernel_AllReduce", "AllReduce", "all"].map(|name| names.intern(name.as_bytes()));
    part.add_names(names.take_new());

    let (mut events, mut noise) = (training.events.clone(), u64::from(rank));
    events.rebase(BOOTED, |name| ids[name.0 as usize]);
    add_collectives(&mut events, collective);
    for _ in 0..repeats {
        part.add_events(&with_noise(&events, &mut noise));
        part.add_meta(&[Meta::Checkpoint(Checkpoint::default())]);
        part.flush()?;
        training.advance(&mut events);
        let count = events.collectives.len() as u64;
        events.collectives.iter_mut().for_each(|own| own.sequence = own.sequence.map(|sequence| sequence + count));
    }
    part.add_meta(&[Meta::Checkpoint(Checkpoint { ending: Ending::Exited { status: 0 }, ..Checkpoint::default() })]);
    part.flush()?;
    part.close();
    Ok(repeats * events.counts().total())
}

fn add_collectives(events: &mut Batch, [name, operation, communicator]: [NameId; 3]) {
    for (kernel, sequence) in events.kernels.iter_mut().step_by(LAUNCHES_FOR_A_COLLECTIVE).zip(0..) {
        kernel.name = name;
        let launch = events.calls.iter().find(|call| call.correlation == kernel.work.correlation);
        let own = Collective {
            correlation: NO_CORRELATION,
            operation,
            communicator,
            sequence: Some(sequence),
            ..Collective::default()
        };
        events.collectives.extend(launch.map(|call| Collective { span: call.span, thread: call.thread, ..own }));
    }
}

/// Each kernel and call is up to a quarter shorter, since durations that repeat would be easier to sum up and to pack.
fn with_noise(events: &Batch, noise: &mut u64) -> Batch {
    let mut events = events.clone();
    let spans =
        events.kernels.iter_mut().map(|own| &mut own.work.span).chain(events.calls.iter_mut().map(|own| &mut own.span));
    for span in spans {
        *noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        *span = Span::new(span.start, span.end - (*noise >> 24) as Nanos % (span.duration() / 4 + 1));
    }
    events
}
