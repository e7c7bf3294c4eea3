//! The project's own tasks: `cargo xtask --help`.
#![allow(clippy::print_stdout)]

mod bench;
#[cfg(feature = "bindgen")]
mod bindings;
mod gpu_test;
mod rig;
mod shell;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run every test that needs no GPU, with what they need fetched by pip and micromamba
    Test {
        /// Accept new snapshots, and rewrite config/schema.json
        #[arg(long)]
        bless: bool,
        /// Only tests whose name holds this
        filter: Option<String>,
    },
    /// Run the checks that need an NVIDIA GPU, or with --amd an AMD one
    GpuTest(gpu_test::Arguments),
    /// Measure the cost of tracing and of reports, beside CUPTI's own and nsys's
    Bench(bench::Arguments),
    /// Put gpu-prof, the counter library, this program and older CUPTIs in a folder, for a GPU machine without Rust or a network
    Pack { folder: PathBuf },
    /// Write the CUPTI and HSA bindings anew from the vendors' headers
    Bindgen {
        /// Only check that they are current
        #[arg(long)]
        check: bool,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test { bless, filter } => test(bless, filter),
        Task::GpuTest(arguments) => gpu_test::run(&arguments),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Pack { folder } => rig::pack(&folder),
        #[cfg(feature = "bindgen")]
        Task::Bindgen { check } => bindings::generate(check),
        #[cfg(not(feature = "bindgen"))]
        Task::Bindgen { check } => {
            let again = ["run", "--quiet", "--package", "xtask", "--features", "bindgen", "--", "bindgen"];
            shell::run(shell::cargo(&again)?.args(check.then_some("--check")))
        }
    }
}

fn test(bless: bool, filter: Option<String>) -> Result<()> {
    let mut cargo = shell::cargo(&["test", "--workspace", "--no-fail-fast"])?;
    cargo.env("GPU_PROF_TEST_CUDA", shell::cuda_13()?).env("GPU_PROF_TEST_PYTHONPATH", shell::python_nvtx()?);
    cargo
        .env("GPU_PROF_TEST_READERS", shell::readers()?)
        .envs(shell::rocm()?.map(|folder| ("GPU_PROF_TEST_ROCM", folder)));
    shell::run(cargo.envs(bless.then_some(("INSTA_UPDATE", "always"))).args(filter))
}
