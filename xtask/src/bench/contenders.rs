//! The ways that a workload is run.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::measure::size_of_folder;
use crate::rig::{self, Rig};
use crate::shell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    Bare,
    /// CUPTI collects what gpu-prof's default does, and the records are thrown away.
    Floor,
    /// CUPTI has traced two short windows, and is then switched off. It has no callbacks.
    ClosedFloor,
    Nsys,
    /// With `--cuda-graph-trace=node`. By default it times a graph as a whole.
    NsysByNode,
    /// With `-t mpi`, for that `--mpi-impl`.
    NsysMpi(&'static str),
    GpuProf,
    /// With `--graphs whole`.
    WholeGraphs,
    /// The default, less `memory`.
    WithoutMemory,
    /// With `--every 60s --duration 1s`.
    Periodic,
    /// With `--keep 60s`.
    Keeping,
    /// With that and `--graphs whole`.
    KeepingWholeGraphs,
    /// The last release of gpu-prof.
    Released,
    /// gpu-prof, measuring the first launches of each kernel.
    Counting,
    /// gpu-prof with `--stalls`.
    Stalls,
    /// gpu-prof with `--trace torch`.
    Operators,
    /// gpu-prof with `--trace markers`.
    Markers,
    /// gpu-prof with `--trace mpi`.
    Mpi,
    /// With CPU and CUDA activities. This and the next four are only for `train_step.py`, which starts them itself.
    TorchProfiler,
    /// The same, with stacks.
    TorchStacks,
    /// PyTorch's profiler with CUDA activities only.
    Kineto,
    /// `torch.cuda.memory._record_memory_history`, with Python's stacks.
    TorchHistory,
    /// Triton's profiler.
    Proton,
    /// gpu-prof with `--start manual`, and no window yet.
    BeforeWindow,
    /// The same, once a window has been open for one turn.
    AfterWindow,
}

impl Contender {
    /// The workload's `--under`.
    fn in_workload(self) -> Option<&'static str> {
        match self {
            Contender::TorchProfiler => Some("torch"),
            Contender::TorchStacks => Some("stacks"),
            Contender::TorchHistory => Some("history"),
            Contender::Kineto => Some("kineto"),
            Contender::Proton => Some("proton"),
            _ => None,
        }
    }
}

pub struct Contenders<'a> {
    pub rig: &'a Rig,
    floor: String,
}

impl<'a> Contenders<'a> {
    /// All but the floor.
    pub fn without_gpu(rig: &'a Rig) -> Result<Self> {
        shell::run(rig::nsys().arg("--version")).context("put nsys on the PATH, or its path in NSYS")?;
        Ok(Contenders { rig, floor: String::new() })
    }

    pub fn new(rig: &'a Rig) -> Result<Self> {
        let toolkit = toolkit();
        let (floor, mut compile) = (rig.program("cupti_floor.so"), Command::new("c++"));
        compile.args(["-O2", "-shared", "-fPIC", "-o", &floor, &rig.source("cupti_floor.cpp"), "-lcupti"]);
        for folder in [toolkit.display().to_string(), toolkit.join("extras/CUPTI").display().to_string()] {
            compile.args([
                format!("-I{folder}/include"),
                format!("-L{folder}/lib64"),
                format!("-Wl,-rpath,{folder}/lib64"),
            ]);
        }
        shell::run(&mut compile).context("the floor needs the CUDA toolkit, at CUDA_HOME")?;
        shell::run(Command::new("nvidia-smi").args(["--query-gpu=name,driver_version", "--format=csv,noheader"]))?;
        Ok(Contenders { floor, ..Contenders::without_gpu(rig)? })
    }

    pub fn start(&self, contender: Contender, program: &[&str]) -> Result<Running> {
        let folder = self.rig.folder()?;
        let mut command = match contender {
            Contender::Bare | Contender::Floor | Contender::ClosedFloor => Command::new("env"),
            _ if contender.in_workload().is_some() => Command::new("env"),
            Contender::Nsys | Contender::NsysByNode => rig::nsys_profile(&folder),
            Contender::NsysMpi(_) => rig::nsys(),
            Contender::Released => Command::new(super::released::released(self.rig)?),
            _ => self.rig.gpu_prof(),
        };
        match contender {
            Contender::ClosedFloor => command.env("CUDA_INJECTION64_PATH", &self.floor).env("FLOOR_CLOSES", "1"),
            Contender::Markers => command.args(["run", "--trace=markers", "-o"]).arg(&folder).arg("--"),
            Contender::Mpi => command.args(["run", "--trace=mpi", "-o"]).arg(&folder).arg("--"),
            Contender::NsysMpi(library) => command
                .args(["profile", "-t", "mpi", "--mpi-impl", library, "-s", "none", "--cpuctxsw=none", "-o"])
                .arg(folder.join("trace")),
            Contender::NsysByNode => command.arg("--cuda-graph-trace=node"),
            Contender::WholeGraphs => command.args(["run", "--graphs=whole", "-o"]).arg(&folder).arg("--"),
            Contender::WithoutMemory => {
                command.args(["run", "--trace=gpu,api,markers,stacks,gpu-metrics,mpi", "-o"]).arg(&folder).arg("--")
            }
            Contender::Periodic => command.args(["run", "--every=60s", "--duration=1s", "-o"]).arg(&folder).arg("--"),
            Contender::Keeping => command.args(["run", "--keep=60s", "-o"]).arg(&folder).arg("--"),
            Contender::KeepingWholeGraphs => {
                command.args(["run", "--keep=60s", "--graphs=whole", "-o"]).arg(&folder).arg("--")
            }
            Contender::Floor => command.env("CUDA_INJECTION64_PATH", &self.floor),
            Contender::GpuProf | Contender::Released => command.arg("run").arg("-o").arg(&folder).arg("--"),
            Contender::Counting => command.args(["run", "--counters", rig::SEVEN_METRICS, "-o"]).arg(&folder).arg("--"),
            Contender::Stalls => command.args(["run", "--stalls", "-o"]).arg(&folder).arg("--"),
            Contender::Operators => command.args(["run", "--trace=torch", "-o"]).arg(&folder).arg("--"),
            Contender::BeforeWindow | Contender::AfterWindow => {
                command.args(["run", "--start=manual", "-o"]).arg(&folder).arg("--")
            }
            _ => &mut command,
        };
        command.args(program).args(contender.in_workload().map(|name| format!("--under={name}")));
        let log = tempfile::NamedTempFile::new_in(&self.rig.scratch)?;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen()?).spawn()?;
        Ok(Running { contender, out: BufReader::new(child.stdout.take().context("no pipe")?), child, folder, log })
    }
}

pub fn toolkit() -> PathBuf {
    shell::variable("CUDA_HOME").unwrap_or("/usr/local/cuda".into())
}

pub struct Running {
    contender: Contender,
    child: Child,
    out: BufReader<ChildStdout>,
    folder: PathBuf,
    log: tempfile::NamedTempFile,
}

impl Running {
    /// After its first turn.
    pub fn pass_a_window(&mut self, rig: &Rig, label: &str) -> Result<()> {
        if self.contender == Contender::AfterWindow {
            shell::output(rig.gpu_prof().arg("start").arg(&self.folder))?;
            self.give_turn()?;
            self.line_with(label)?;
            shell::output(rig.gpu_prof().arg("stop").arg(&self.folder))?;
        }
        Ok(())
    }

    pub fn give_turn(&mut self) -> Result<()> {
        Ok(self.child.stdin.as_mut().context("no pipe")?.write_all(b"\n")?)
    }

    /// The next line of the workload's that holds `label`.
    pub fn line_with(&mut self, label: &str) -> Result<String> {
        match (&mut self.out).lines().map_while(Result::ok).find(|line| line.contains(label)) {
            Some(line) if line.ends_with(" bytes 0") => bail!("{:?} wrote nothing", self.contender),
            Some(line) => Ok(line),
            None => bail!("{:?} printed no {label}:\n{}", self.contender, std::fs::read_to_string(&self.log)?),
        }
    }

    /// Lets it end, beside the others.
    pub fn end_turns(&mut self) {
        drop(self.child.stdin.take());
    }

    /// Waits for the end, makes sure that the tracer did its work, and returns the size of what it wrote.
    pub fn finish(mut self) -> Result<u64> {
        self.end_turns();
        std::io::copy(&mut self.out, &mut std::io::sink())?;
        let (status, log, bytes) =
            (self.child.wait()?, std::fs::read_to_string(&self.log)?, size_of_folder(&self.folder)?);
        let traced = match self.contender {
            own if own == Contender::Bare || own.in_workload().is_some() => true,
            Contender::Markers => log.contains("optimizer") && !log.contains("dropped"),
            // A call takes several bytes, and a turn has thousands.
            Contender::Mpi => bytes > 100_000 && !log.contains("dropped") && !log.contains("not recorded"),
            Contender::BeforeWindow => log.contains("no window opened"),
            Contender::Floor | Contender::ClosedFloor => rig::value_after(&log, "floor:")? > 0.0,
            Contender::Nsys | Contender::NsysByNode | Contender::NsysMpi(_) => {
                self.folder.join("trace.nsys-rep").exists()
            }
            _ => log.contains(" kernels") && !log.contains("warning:"),
        };
        ensure!(status.success() && traced, "{:?} did not trace the workload ({status}):\n{log}", self.contender);
        Ok(bytes)
    }
}
