//! Takes measurements, and holds them against their targets.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::rig::value_after;

#[derive(Default)]
pub struct Targets {
    pub(crate) missed: usize,
}

impl Targets {
    pub(crate) fn at_most(&mut self, what: &str, value: f64, limit: f64) {
        self.note(value <= limit, &format!("{what}: {value:.3}, to be at most {limit:.3}"));
    }

    pub(crate) fn at_least(&mut self, what: &str, value: f64, limit: f64) {
        self.note(value >= limit, &format!("{what}: {value:.3}, to be at least {limit:.3}"));
    }

    fn note(&mut self, is_met: bool, figures: &str) {
        self.missed += usize::from(!is_met);
        println!("  {}  {figures}", if is_met { "met   " } else { "MISSED" });
    }
}

/// From a command's start to its end, with its output read through a pipe. The reader only reads, since it shares the cores.
pub fn seconds_into_pipe(command: &mut Command) -> Result<f64> {
    let began = Instant::now();
    through_pipe(command, |out| io::copy(out, &mut io::sink()))?;
    Ok(began.elapsed().as_secs_f64())
}

/// Blank ones are not counted.
pub fn lines_printed(command: &mut Command) -> Result<usize> {
    through_pipe(command, |out| out.split(b'\n').try_fold(0, |lines, line| Ok(lines + usize::from(!line?.is_empty()))))
}

fn through_pipe<T>(
    command: &mut Command,
    read: impl FnOnce(&mut BufReader<ChildStdout>) -> io::Result<T>,
) -> Result<T> {
    let log = tempfile::NamedTempFile::new()?;
    let mut child = command.stdout(Stdio::piped()).stderr(log.reopen()?).spawn()?;
    let read = read(&mut BufReader::with_capacity(1 << 16, child.stdout.take().context("no pipe")?))?;
    ensure!(child.wait()?.success(), "{command:?} failed:\n{}", std::fs::read_to_string(&log)?);
    Ok(read)
}

pub fn seconds_and_peak_mb(command: &mut Command) -> Result<(f64, f64)> {
    let (began, mut peak_kb) = (Instant::now(), 0.0);
    let mut child = command.spawn()?;
    while child.try_wait()?.is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        peak_kb = value_after(&status, "VmHWM:").unwrap_or(peak_kb);
        std::thread::sleep(Duration::from_millis(2));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok((began.elapsed().as_secs_f64(), peak_kb * 1024.0 / 1e6))
}

pub fn size_of_folder(folder: &Path) -> Result<u64> {
    let size = |path: PathBuf| if path.is_dir() { size_of_folder(&path) } else { Ok(path.metadata()?.len()) };
    std::fs::read_dir(folder)?.map(|entry| size(entry?.path())).sum()
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

/// The median, and the range in brackets.
pub fn spread(values: &[f64]) -> String {
    let [least, most] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(f64::NAN));
    format!("{:.3} ({least:.3}-{most:.3})", median(values))
}
