//! Runs a program under gpu-prof, and reads back what was recorded.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use gpu_prof_core::{Batch, CallRole, Health, Kernel, ProblemKind, Run, TraceSource};
use gpu_prof_recording::Packed;
use gpu_prof_strings::symbol;
use gpu_prof_trace::replay;
use serde_json::Value;

use crate::rig::Rig;
use crate::shell;

pub struct Traced {
    pub folder: PathBuf,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub run: Run,
    pub events: Batch,
    pub health: Health,
}

pub fn trace(rig: &Rig, flags: &[&str], program: &[&str]) -> Result<Traced> {
    let folder = rig.folder()?;
    Traced::by(rig.limited_gpu_prof().arg("run").arg("-o").arg(&folder).args(flags).arg("--").args(program), &folder)
}

/// A script that has been started, and waits before it opens the GPU. Several can then import PyTorch side by side,
/// which takes longest, and use the GPU one at a time.
pub struct Waiting(Child, PathBuf);

impl Waiting {
    pub fn start(rig: &Rig, script: &str) -> Result<Waiting> {
        Waiting::with(rig, &[], script, &["wait"])
    }

    pub fn with(rig: &Rig, flags: &[&str], script: &str, arguments: &[&str]) -> Result<Waiting> {
        let (folder, mut run) = (rig.folder()?, rig.gpu_prof_within(420));
        run.arg("run").arg("-o").arg(&folder).args(flags).args(["--", "python3", &rig.source(script)]).args(arguments);
        Ok(Waiting(run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?, folder))
    }

    /// For a script that prints a line when it begins to wait.
    pub fn until_ready(&mut self) -> Result<()> {
        BufReader::new(self.0.stdout.as_mut().context("no pipe")?).read_line(&mut String::new())?;
        Ok(())
    }

    pub fn go(mut self) -> Result<Traced> {
        self.0.stdin.take().context("no pipe")?.write_all(b"\n")?;
        Traced::of(&self.0.wait_with_output()?, &self.1)
    }
}

/// The flag that picks one of the pack's CUPTIs.
pub fn with_cupti(rig: &Rig, release: &str) -> String {
    format!("--cupti-library={}/libcupti-{release}.so", rig.pack.display())
}

pub fn sum<'a>(rows: impl IntoIterator<Item = &'a Value>, column: &str) -> f64 {
    rows.into_iter().filter_map(|row| row[column].as_f64()).sum()
}

pub fn same<T: PartialEq<U> + Debug, U: Debug>(what: &str, got: T, wanted: U) -> Result<()> {
    ensure!(got == wanted, "{what}: got {got:?}, wanted {wanted:?}");
    Ok(())
}

fn read(source: impl TraceSource + 'static) -> Result<(Run, Batch, Health)> {
    let (run, mut events) = (source.run().clone(), Batch::default());
    let health = replay(source, &mut events)?;
    Ok((run, events, health))
}

impl Traced {
    pub fn by(command: &mut Command, folder: &Path) -> Result<Traced> {
        Traced::of(&command.output()?, folder)
    }

    pub fn of(output: &Output, folder: &Path) -> Result<Traced> {
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let (run, events, health) = match folder.is_file() {
            true => read(Packed::open(folder)?),
            false => read(gpu_prof_symbols::open(&[folder]).map_err(|error| anyhow::anyhow!("{error}\n{stderr}"))?),
        }?;
        Ok(Traced { folder: folder.to_owned(), status: output.status.code(), stdout, stderr, run, events, health })
    }

    /// Passes if gpu-prof exited with `status`, and its warnings are of just these kinds.
    pub fn ended(self, status: i32, warnings: &[ProblemKind]) -> Result<Traced> {
        let mut kinds: Vec<_> = self.health.concerns.iter().map(|concern| concern.problem.kind).collect();
        kinds.dedup();
        ensure!(
            self.status == Some(status) && kinds == warnings,
            "status {:?}, warnings {kinds:?}\n{}",
            self.status,
            self.stderr
        );
        Ok(self)
    }

    pub fn report(&self, rig: &Rig, name: &str) -> Result<Vec<Value>> {
        self.report_with(rig, name, &[])
    }

    pub fn report_with(&self, rig: &Rig, name: &str, flags: &[&str]) -> Result<Vec<Value>> {
        let json =
            shell::output(rig.gpu_prof().args(["stats", "--format=json", "-r", name]).args(flags).arg(&self.folder))?;
        Ok(serde_json::from_slice(&json)?)
    }

    pub fn explanation(&self, rig: &Rig) -> Result<Value> {
        let json = shell::output(rig.gpu_prof().args(["explain", "--format=json"]).arg(&self.folder))?;
        Ok(serde_json::from_slice(&json)?)
    }

    pub fn base_name(&self, kernel: &Kernel) -> String {
        symbol::base_name(self.run.names.get(kernel.name))
    }

    /// How many kernels there are of each base name.
    pub fn kernels(&self) -> BTreeMap<String, u64> {
        let (mut by_symbol, mut by_name) = (BTreeMap::new(), BTreeMap::new());
        self.events.kernels.iter().for_each(|kernel| by_symbol.entry(kernel.name).or_insert((kernel, 0)).1 += 1);
        by_symbol
            .into_values()
            .for_each(|(kernel, count)| *by_name.entry(self.base_name(kernel)).or_default() += count);
        by_name
    }

    /// As in "inside 2, outside 1".
    pub fn tally(&self) -> String {
        self.kernels().iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
    }

    pub fn calls(&self, role: CallRole) -> usize {
        self.events.calls.iter().filter(|call| call.role == role).count()
    }

    pub fn says(&self, words: &str) -> Result<()> {
        ensure!(self.stderr.contains(words), "`{words}` is not in:\n{}", self.stderr);
        Ok(())
    }

    /// For one process.
    pub fn every_kernel_has_its_launch(&self) -> Result<()> {
        let launches =
            self.events.calls.iter().filter(|call| matches!(call.role, CallRole::Launch | CallRole::GraphLaunch));
        let launches: BTreeMap<_, _> = launches.map(|call| (call.correlation, call.span.start)).collect();
        // CUPTI fits the GPU's clock to the host's, which leaves an error of some microseconds.
        let follows = |kernel: &Kernel| {
            launches.get(&kernel.work.correlation).is_some_and(|&at| at < kernel.work.span.start + 1_000_000)
        };
        same("kernels without a launch", self.events.kernels.iter().filter(|kernel| !follows(kernel)).count(), 0)
    }
}
