//! The project's own tasks: `cargo xtask --help`.
#![allow(clippy::print_stdout)]
#![cfg_attr(not(feature = "recordings"), allow(dead_code, unused_imports))]

mod arm_test;
#[cfg(feature = "recordings")]
mod bench;
#[cfg(feature = "bindgen")]
mod bindings;
mod dist;
#[cfg(feature = "recordings")]
mod fixture;
mod fuzz;
#[cfg(feature = "recordings")]
mod gpu_test;
#[cfg(feature = "recordings")]
mod rig;
mod shell;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Build gpu-prof and the counter library, optimised
    Build(Clean),
    /// Build gpu-prof and put it in cargo's folder of programs
    Install {
        #[command(flatten)]
        clean: Clean,
        /// Install into FOLDER/bin instead
        #[arg(long, value_name = "FOLDER")]
        root: Option<PathBuf>,
    },
    /// Make a wheel and a tarball for old and new distributions, in target/dist
    Dist {
        /// The processor to make them for
        #[arg(long, default_value = std::env::consts::ARCH, value_parser = ["x86_64", "aarch64"])]
        arch: String,
    },
    /// Install the wheel, the tarball and the last commit outside the checkout, and use each
    DistTest,
    /// Run the agent's tests and the aarch64 packages on an emulated Arm machine
    ArmTest(arm_test::Arguments),
    /// Run the agent and a plugin under valgrind
    MemTest,
    /// Check the stacks of every Python for ten minutes, while code objects are made and freed
    Stress,
    /// Run the flight recorder for 24 simulated hours beside a reader, and kill it 200 times
    Soak,
    /// Run the queries of examples/sql on Spark, beside `gpu-prof stats`
    Spark,
    /// Run every test that needs no GPU, with what they need fetched by pip, npm and micromamba
    Test {
        #[command(flatten)]
        clean: Clean,
        /// Accept new snapshots, and rewrite config/schema.json and the generated pages of docs
        #[arg(long)]
        bless: bool,
        /// Only tests whose name holds this
        filter: Option<String>,
    },
    /// Only fetch what `test` needs
    Fetch,
    /// Fuzz the recording reader and the text parsers
    Fuzz(fuzz::Arguments),
    /// Run the checks that need an NVIDIA GPU, or with --amd an AMD one
    #[cfg(feature = "recordings")]
    GpuTest(gpu_test::Arguments),
    /// Run the checks that need an NVIDIA GPU, or with --amd an AMD one
    #[cfg(not(feature = "recordings"))]
    GpuTest(PassedOn),
    /// Measure the cost of tracing and of reports, beside CUPTI's own and nsys's
    #[cfg(feature = "recordings")]
    Bench(bench::Arguments),
    /// Measure the cost of tracing and of reports, beside CUPTI's own and nsys's
    #[cfg(not(feature = "recordings"))]
    Bench(PassedOn),
    /// Put the packaged binaries, the wheel, this program and other CUPTIs in a folder, for a GPU machine without Rust or a network
    Pack { folder: PathBuf },
    /// Pack a recording into one file for the tests, without its host, job, paths and GPU ids
    Fixture { recording: PathBuf, file: PathBuf },
    /// Write the CUPTI and HSA bindings anew from the vendors' headers
    Bindgen {
        /// Only check that they are current
        #[arg(long)]
        check: bool,
    },
}

#[cfg(not(feature = "recordings"))]
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct PassedOn {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

/// Runs the same task in a build that has that feature.
#[cfg(not(all(feature = "bindgen", feature = "recordings")))]
fn again_with(feature: &str) -> Result<()> {
    let mut cargo = shell::cargo(&["run", "--quiet", "--package", "xtask", "--features", feature, "--"])?;
    shell::run(cargo.args(std::env::args_os().skip(1)).current_dir("."))
}

#[derive(clap::Args)]
struct Clean {
    /// First remove what was built before, but for what pip and micromamba fetched
    #[arg(long)]
    clean: bool,
}

impl Clean {
    fn first(&self) -> Result<()> {
        let target = std::env::current_exe()?.ancestors().nth(2).context("no target folder")?.to_owned();
        for folder in
            ["debug", "release", "embedded-agent", "examples", "tmp", "old-glibc", "dist"].map(|name| target.join(name))
        {
            if self.clean && folder.exists() {
                std::fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))?;
            }
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Build(clean) => {
            clean.first()?;
            shell::run(&mut shell::cargo(&["build", "--release", "-pgpu-prof", "-pgpu-prof-counters"])?)
        }
        Task::Install { clean, root } => {
            clean.first()?;
            let mut install = shell::cargo(&["install", "--locked", "--force", "--path=crates/gpu-prof"])?;
            if let Some(root) = root {
                install.arg("--root").arg(std::path::absolute(root)?);
            }
            shell::run(&mut install)
        }
        Task::Test { clean, bless, filter } => {
            clean.first()?;
            shell::run(tests()?.envs(bless.then_some(("INSTA_UPDATE", "always"))).args(filter))
        }
        Task::Dist { arch } => {
            let packages = dist::make(&arch)?;
            println!("{}\n{}", packages.wheel.display(), packages.tarball.display());
            Ok(())
        }
        Task::DistTest => dist::trial::run(),
        Task::ArmTest(arguments) => arm_test::run(&arguments),
        Task::MemTest => shell::run(tests()?.env("CI", "true").arg("memory::")),
        Task::Stress => shell::run(
            tests()?
                .envs([("CI", "true"), ("GPU_PROF_TEST_STRESS_SECONDS", "600")])
                .arg("python_stacks::no_line_is_wrong"),
        ),
        Task::Soak => shell::run(tests()?.env("GPU_PROF_TEST_SOAK", "1").args(["flight_soak::", "--", "--nocapture"])),
        Task::Spark => {
            let spark = shell::wheels("spark", &["pyspark==4.3.0", "py4j==0.10.9.9"])?;
            shell::run(tests()?.env("GPU_PROF_TEST_SPARK", spark).arg("sql::"))
        }
        Task::Fetch => tests().map(drop),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        #[cfg(feature = "recordings")]
        Task::GpuTest(arguments) => gpu_test::run(&arguments),
        #[cfg(feature = "recordings")]
        Task::Bench(arguments) => bench::run(&arguments),
        #[cfg(feature = "recordings")]
        Task::Fixture { recording, file } => fixture::write(&recording, &file),
        #[cfg(feature = "recordings")]
        Task::Pack { folder } => rig::pack(&folder),
        #[cfg(feature = "bindgen")]
        Task::Bindgen { check } => bindings::generate(check),
        #[cfg(not(feature = "bindgen"))]
        Task::Bindgen { .. } => again_with("bindgen"),
        #[cfg(not(feature = "recordings"))]
        Task::GpuTest(_) | Task::Bench(_) | Task::Fixture { .. } | Task::Pack { .. } => again_with("recordings"),
    }
}

fn tests() -> Result<std::process::Command> {
    let mut cargo = shell::cargo(&["test", "--workspace", "--no-fail-fast"])?;
    cargo.env("GPU_PROF_TEST_CUDA", shell::cuda_13()?).env("GPU_PROF_TEST_PYTHONPATH", shell::python_nvtx()?);
    cargo
        .env("GPU_PROF_TEST_READERS", shell::readers()?)
        .envs(shell::rocm()?.map(|folder| ("GPU_PROF_TEST_ROCM", folder)));
    cargo.env("GPU_PROF_TEST_MPI4PY", shell::mpi4py()?).env("GPU_PROF_TEST_JSONSCHEMA", shell::jsonschema()?);
    cargo.envs(shell::pythons(std::env::consts::ARCH)?.map(|folder| ("GPU_PROF_TEST_PYTHONS", folder)));
    cargo.envs(shell::browser_tests()?.map(|folder| ("GPU_PROF_TEST_BROWSER", folder)));
    Ok(cargo)
}
