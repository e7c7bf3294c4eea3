//! The tests of what depends on the processor, and the aarch64 packages, under emulation.

mod machine;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use machine::{Machine, PYTHON, quoted};
use serde_json::Value;

use crate::{dist, shell};

const ARCH: &str = "aarch64";
/// The crates that run inside the program. All of their own tests run.
const CRATES: &str = "agent backend-cupti core interpose loops mpi native python recording system";
/// The end-to-end tests in which the agent rewrites offset tables, walks stacks or passes calls on, and those that read
/// what x86-64 has recorded. The rest would take hours.
const END_TO_END: &str = "allocations_recorded:: compatibility:: cupti:: deaths:: markers:: mpi_recorded:: \
    native_stacks:: nccl:: processes:: python_stacks:: sharing:: torch::";
/// The machine has no Rust compiler.
const LEFT_OUT: &str = "native_stacks::rust_has";

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the tests whose name holds one of these. The check of the packages is called `packages`
    filters: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (machine, mut script) = (Machine::get()?, String::from("failed=0\n"));
    for (name, folder) in fetch()? {
        script += &format!("export {name}={}\n", quoted(folder)?);
    }
    let is_whole = arguments.filters.is_empty();
    let filters = arguments.filters.iter().map(quoted).collect::<Result<Vec<_>>>()?.join(" ");
    for Test { program, folder, is_end_to_end } in build_tests()? {
        let words = if is_end_to_end && is_whole { END_TO_END } else { &filters };
        let (folder, program) = (quoted(folder)?, quoted(program)?);
        script +=
            &format!("(cd {folder} && CARGO_MANIFEST_DIR=$PWD {program} {words} --skip {LEFT_OUT}) || failed=1\n");
    }
    if is_whole || arguments.filters.iter().any(|own| own == "packages") {
        let (packages, wheels) = (dist::make(ARCH)?, machine.folder.join("wheels"));
        std::fs::remove_dir_all(&wheels).ok();
        packages.save_wheels(&wheels)?;
        script += &format!("bash tests/arm/packages.sh {} {}\n", quoted(wheels)?, quoted(packages.tarball)?);
    }
    machine.run(&(script + "test $failed = 0"))
}

/// Each with the variable that tells the tests where it is.
fn fetch() -> Result<[(&'static str, PathBuf); 5]> {
    let wheel = |name: &str, package: &str| {
        let (platform, version) = (shell::pip_platform(ARCH), format!("--python-version={PYTHON}"));
        let words = Vec::from_iter(platform.iter().map(String::as_str).chain([&version, package]));
        shell::wheels(&format!("{ARCH}-{name}"), &words)
    };
    Ok([
        ("GPU_PROF_TEST_CUDA", shell::cuda_13()?),
        ("GPU_PROF_TEST_PYTHONPATH", wheel("nvtx", shell::NVTX)?),
        ("GPU_PROF_TEST_MPI4PY", wheel("mpi4py", shell::MPI4PY)?),
        ("GPU_PROF_TEST_PYTHONS", shell::pythons(ARCH)?.context("this needs micromamba")?),
        ("INSTA_WORKSPACE_ROOT", shell::root()?),
    ])
}

struct Test {
    program: PathBuf,
    /// Of its crate.
    folder: PathBuf,
    is_end_to_end: bool,
}

/// They are linked as the packages are, and have the same agent.
fn build_tests() -> Result<Vec<Test>> {
    let mut build = dist::zigbuild("test", ARCH)?;
    build.args(["--no-run", "--message-format=json-render-diagnostics", "--tests", "-pgpu-prof"]);
    build.args(CRATES.split(' ').map(|name| format!("-pgpu-prof-{name}")));
    let messages = shell::text(build.env("CARGO_PROFILE_DEV_DEBUG", "false").stderr(Stdio::inherit()))?;
    let test = |message: Value| {
        Some(Test {
            program: message["executable"].as_str().filter(|_| message["profile"]["test"] == true)?.into(),
            folder: Path::new(message["manifest_path"].as_str()?).parent()?.to_owned(),
            is_end_to_end: message["target"]["name"] == "e2e",
        })
    };
    Ok(messages.lines().filter_map(|line| test(serde_json::from_str(line).ok()?)).collect())
}
