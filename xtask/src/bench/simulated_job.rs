//! A job whose ranks each repeat a real trace, and the timing of commands on such jobs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use gpu_prof_core::{ApiCall, Batch, CallRole, Collective, Ending, NO_CORRELATION, NameId, Nanos, Operator, Span};
use gpu_prof_recording::{Checkpoint, Header, Meta, NameTable, PartWriter};
use serde_json::{Value, json};

use super::measure::{median, seconds_and_peak_mb, size_of_folder, spread};
use super::training::Training;
use crate::rig::Rig;
use crate::shell;

const RANKS_OF_A_HOST: u32 = 8;
/// One launch in so many becomes an all-reduce.
const LAUNCHES_FOR_A_COLLECTIVE: usize = 40;
/// Of a late rank, in each collective.
const DELAY: Nanos = 200_000;
const BOOTED: Nanos = 1 << 40;

#[derive(Clone, Copy)]
pub struct Shape {
    pub ranks: u32,
    /// Of the trace, on each rank.
    pub repeats: u64,
    /// One around each launch.
    pub has_operators: bool,
    /// It has only the encodings of format version 1.
    pub is_for_release: bool,
    /// The others then wait for it in each collective.
    pub late_rank: Option<u32>,
}

impl Shape {
    pub const TEN_MILLION: Shape =
        Shape { ranks: 16, repeats: 50, has_operators: false, is_for_release: false, late_rank: None };
    pub const HUNDRED_MILLION: Shape = Shape { repeats: 500, ..Shape::TEN_MILLION };
}

pub struct Job {
    pub recording: PathBuf,
    /// The folder that commands run in.
    pub out: PathBuf,
    pub events: u64,
}

/// With a value for each round.
#[derive(Default)]
pub struct Timed {
    pub seconds: Vec<f64>,
    pub peak_mb: Vec<f64>,
}

impl Timed {
    pub fn highest_peak(&self) -> f64 {
        self.peak_mb.iter().copied().fold(0.0, f64::max)
    }
}

impl Job {
    pub fn write(rig: &Rig, training: &Training, shape: Shape) -> Result<Job> {
        let (recording, out) = (rig.folder()?, rig.folder()?);
        let events = (0..shape.ranks).map(|rank| write_rank(training, &recording, rank, shape)).sum::<Result<u64>>()?;
        let job = Job { recording, out, events };
        job.check(&rig.pack.join("gpu-prof"))?;
        println!("{events} events in {} parts, of {:.2} bytes each", shape.ranks, job.bytes_each(&job.recording)?);
        Ok(job)
    }

    /// That `gpu_prof` reads every event, and finds nothing wrong.
    pub fn check(&self, gpu_prof: &Path) -> Result<()> {
        let info: Value = serde_json::from_slice(&shell::output(&mut self.command(gpu_prof, "info --format=json"))?)?;
        let read =
            info["counts"].as_object().into_iter().flatten().filter_map(|(_, count)| count.as_u64()).sum::<u64>();
        ensure!(read == self.events && info["health"] == json!([]), "{read} events were read: {}", info["health"]);
        Ok(())
    }

    pub fn command(&self, gpu_prof: &Path, words: &str) -> Command {
        let mut command = limited(gpu_prof);
        command.args(words.split(' ')).arg(&self.recording).current_dir(&self.out);
        command
    }

    pub fn bytes_each(&self, folder: &Path) -> Result<f64> {
        Ok(size_of_folder(folder)? as f64 / self.events as f64)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        [&self.recording, &self.out].into_iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
    }
}

/// On two cores, and with few file handles.
pub fn limited(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 256 && exec taskset --cpu-list 0,1 "$0" "$@""#]).arg(program);
    command
}

/// The jobs take turns, since a machine's speed drifts by more than the margin that growth is allowed.
pub fn time(what: &str, jobs: &[Job], rounds: usize, command: impl Fn(&Job) -> Result<Command>) -> Result<Vec<Timed>> {
    let mut all = Vec::from_iter(jobs.iter().map(|_| Timed::default()));
    for _ in 0..rounds {
        for (job, timed) in jobs.iter().zip(&mut all) {
            let (seconds, peak_mb) = seconds_and_peak_mb(command(job)?.stdout(Stdio::null()).stderr(Stdio::null()))?;
            timed.seconds.push(seconds);
            timed.peak_mb.push(peak_mb);
        }
    }
    let cells =
        Vec::from_iter(all.iter().map(|timed| format!("{}, {:.0}", spread(&timed.seconds), median(&timed.peak_mb))));
    println!("  {what}\n    {}\n    the second over the first: {}", cells.join("   "), spread(&growth(&all)));
    Ok(all)
}

/// In each round, the time for a hundred million events over that for ten.
pub fn growth(all: &[Timed]) -> Vec<f64> {
    Vec::from_iter(all[1].seconds.iter().zip(&all[0].seconds).map(|(long, short)| long / short))
}

/// Returns how many events it has.
fn write_rank(training: &Training, job: &Path, rank: u32, shape: Shape) -> Result<u64> {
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
    shape.is_for_release.then(|| part.keep_to_first_encodings());
    let ids = Vec::from_iter(training.run.names.iter().map(|(_, name)| names.intern(name.as_bytes())));
    let collective = ["ncclDevKernel_AllReduce", "AllReduce", "all"].map(|name| names.intern(name.as_bytes()));
    let operator = names.intern(b"aten::mm");
    part.add_names(names.take_new());

    let (mut events, mut noise) = (training.events.clone(), u64::from(rank));
    events.rebase(BOOTED, |name| ids[name.0 as usize]);
    add_collectives(&mut events, collective);
    let launches = events.calls.iter().filter(|call| shape.has_operators && call.role == CallRole::Launch);
    let around =
        |call: &ApiCall| Operator { span: call.span, thread: call.thread, name: operator, ..Operator::default() };
    events.operators.extend(launches.map(around));
    for _ in 0..shape.repeats {
        let mut own = with_noise(&events, &mut noise);
        for kernel in own.kernels.iter_mut().step_by(LAUNCHES_FOR_A_COLLECTIVE).filter(|_| shape.late_rank.is_some()) {
            let Span { start, end } = kernel.work.span;
            kernel.work.span = Span::new(start + if shape.late_rank == Some(rank) { DELAY } else { 0 }, end + DELAY);
        }
        part.add_events(&own);
        part.add_meta(&[Meta::Checkpoint(Checkpoint::default())]);
        part.flush()?;
        training.advance(&mut events);
        let count = events.collectives.len() as u64;
        events.collectives.iter_mut().for_each(|own| own.sequence = own.sequence.map(|sequence| sequence + count));
    }
    part.add_meta(&[Meta::Checkpoint(Checkpoint { ending: Ending::Exited { status: 0 }, ..Checkpoint::default() })]);
    part.flush()?;
    part.close();
    Ok(shape.repeats * events.counts().total())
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
