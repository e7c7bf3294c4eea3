//! What the real-GPU checks and the benchmarks share: a gpu-prof to try, and the workloads, compiled.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{dist, shell};

/// Releases other than the machine's own that are tried too: the file's name in a pack, its package, and its path there.
const OTHER_CUPTIS: [(&str, &str, &str); 2] = [
    ("libcupti-12.4.so", "nvidia-cuda-cupti-cu12==12.4.127", "nvidia/cuda_cupti/lib/libcupti.so.12"),
    ("libcupti-12.9.so", "nvidia-cuda-cupti-cu12==12.9.79", "nvidia/cuda_cupti/lib/libcupti.so.12"),
];

/// They take eight passes on Hopper.
pub const SEVEN_METRICS: &str = "smsp__inst_executed.sum,dram__bytes_read.sum,dram__bytes_write.sum,\
    sm__warps_active.avg.pct_of_peak_sustained_active,sm__throughput.avg.pct_of_peak_sustained_elapsed,\
    lts__t_sector_hit_rate.pct,l1tex__t_sector_hit_rate.pct";

/// For the samples of each line. It is what `--set source` was, which ncu 2025 no longer has.
pub const NCU_SOURCE: [&str; 3] = ["--clock-control=none", "--cache-control=none", "--section=SourceCounters"];

/// Within a pack.
pub const WHEELS: &str = "wheels";

/// With the binaries of the packages, so that what is checked is what users get.
pub fn pack(folder: &Path) -> Result<()> {
    let packages = dist::make(std::env::consts::ARCH)?;
    gather(folder, &["-pxtask", "--features=xtask/recordings"])?;
    for file in [&packages.built.command, &packages.built.counters, &release_folder()?.join("xtask")] {
        std::fs::copy(file, folder.join(file.file_name().context("no name")?))?;
    }
    packages.save_wheels(&folder.join(WHEELS))
}

/// This program is TARGET/PROFILE/xtask.
fn release_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("no target folder")?.join("release"))
}

/// Builds `packages`, and puts into `folder` what the checks need beside gpu-prof.
fn gather(folder: &Path, packages: &[&str]) -> Result<()> {
    shell::run(shell::cargo(&["build", "--release"])?.args(packages))?;
    let example =
        ["build", "--release", "--manifest-path=examples/counters/rust/Cargo.toml", "--target-dir=target/examples"];
    shell::run(&mut shell::cargo(&example)?)?;
    std::fs::create_dir_all(folder)?;
    std::fs::copy(shell::root()?.join("target/examples/release/add"), folder.join("add"))?;
    for (name, package, path) in OTHER_CUPTIS {
        std::fs::copy(shell::wheels(name, &[package])?.join(path), folder.join(name))?;
    }
    Ok(())
}

/// Whether this program runs from a pack, and not under cargo.
pub fn is_packed() -> bool {
    std::env::var_os("CARGO").is_none()
}

pub struct Rig {
    pub root: PathBuf,
    pub pack: PathBuf,
    pub scratch: TempDir,
}

impl Rig {
    /// Under cargo, everything is built afresh. Otherwise this program runs from a pack, and uses what is beside it.
    pub fn new(cuda_workloads: &[&str]) -> Result<Rig> {
        let (root, scratch) = (shell::root()?, TempDir::new()?);
        let mut folder = std::env::current_exe()?.parent().context("no folder")?.to_owned();
        if !is_packed() {
            folder = scratch.path().join("pack");
            gather(&folder, &["-pgpu-prof", "-pgpu-prof-counters"])?;
            for name in ["gpu-prof", "libgpu_prof_counters.so"] {
                std::fs::copy(release_folder()?.join(name), folder.join(name))?;
            }
        }
        let rig = Rig { root, pack: folder, scratch };
        let compile = |name: &&str| {
            let mut nvcc = Command::new("nvcc");
            nvcc.args(["-O2", "-arch=native", "-lcuda", "-o", &rig.program(name), &rig.source(&format!("{name}.cu"))]);
            nvcc.spawn().context("this needs an NVIDIA GPU, and the CUDA toolkit's nvcc on the PATH")
        };
        for mut nvcc in cuda_workloads.iter().map(compile).collect::<Result<Vec<_>>>()? {
            ensure!(nvcc.wait()?.success(), "a workload did not compile");
        }
        Ok(rig)
    }

    pub fn gpu_prof(&self) -> Command {
        Command::new(self.pack.join("gpu-prof"))
    }

    pub fn limited_gpu_prof(&self) -> Command {
        limited(self.pack.join("gpu-prof"))
    }

    pub fn gpu_prof_within(&self, seconds: u32) -> Command {
        within(seconds, self.pack.join("gpu-prof"))
    }

    pub fn source(&self, name: &str) -> String {
        self.root.join("tests/workloads").join(name).display().to_string()
    }

    pub fn program(&self, name: &str) -> String {
        self.scratch.path().join(name).display().to_string()
    }

    /// A CUDA workload with its line table, which is compiled when it is first asked for.
    pub fn with_lines(&self, name: &str) -> Result<String> {
        let (program, source) = (self.program(name), self.source(&format!("{name}.cu")));
        if !Path::new(&program).exists() {
            shell::run(Command::new("nvcc").args(["-O2", "-lineinfo", "-arch=native", "-o", &program, &source]))?;
        }
        Ok(program)
    }

    /// A new, empty folder.
    pub fn folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(&self.scratch)?.keep())
    }
}

/// It is ended after three minutes, so that one check that hangs does not hold up the rest.
pub fn limited(program: impl AsRef<Path>) -> Command {
    within(180, program)
}

fn within(seconds: u32, program: impl AsRef<Path>) -> Command {
    let mut timeout = Command::new("timeout");
    timeout.args(["--kill-after=5", &seconds.to_string()]).arg(program.as_ref());
    timeout
}

pub fn nsys() -> Command {
    Command::new(std::env::var_os("NSYS").unwrap_or("nsys".into()))
}

pub fn ncu() -> Command {
    Command::new(std::env::var_os("NCU").unwrap_or("ncu".into()))
}

/// Traces what gpu-prof's default does, into `folder/trace.nsys-rep`. The program is to be added.
pub fn nsys_profile(folder: &Path) -> Command {
    let mut command = nsys();
    command.args(["profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-o"]).arg(folder.join("trace"));
    command
}

/// The number after `label` in what a workload printed.
pub fn value_after(output: &str, label: &str) -> Result<f64> {
    let word = output.split_whitespace().skip_while(|word| *word != label).nth(1);
    word.and_then(|word| word.parse().ok()).with_context(|| format!("no `{label}` in: {output}"))
}

/// Returns what it saw.
pub type Check = fn(&Rig) -> Result<String>;
