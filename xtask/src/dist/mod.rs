//! The packages of a release: a wheel and a tarball, for x86-64 or aarch64 and any Linux with glibc 2.17 or later.
//!
//! Both have the agent as a file of its own too, so that nothing has to be unpacked at run time.

mod notices;
mod stage;
mod tarball;
pub mod trial;
mod wheel;

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
pub use stage::Built;
use stage::{GLIBC, tool, tools};

use crate::shell;

const TARGET_FOLDER: &str = "target/old-glibc";

pub struct Packages {
    pub wheel: PathBuf,
    pub tarball: PathBuf,
    pub built: Built,
}

impl Packages {
    /// The wheel and what its extra `cu13` brings, for a machine with no network.
    pub fn save_wheels(&self, folder: &Path) -> Result<()> {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--quiet", &format!("{}[cu13]", self.wheel.display()), "--dest"]);
        shell::run(pip.arg(folder).args(shell::pip_platform(&self.built.arch)))
    }
}

/// For that processor, into `target/dist`.
pub fn make(arch: &str) -> Result<Packages> {
    let (built, folder) = (build(arch)?, shell::root()?.join("target/dist"));
    // The man pages and completions come from a command that runs here.
    let native = if arch == ARCH { built.command.clone() } else { build(ARCH)?.command };
    std::fs::create_dir_all(&folder)?;
    Ok(Packages { wheel: wheel::write(&built, &folder)?, tarball: tarball::write(&built, &native, &folder)?, built })
}

fn build(arch: &str) -> Result<Built> {
    shell::run(zigbuild("zigbuild", arch)?.args(["--release", "-pgpu-prof", "-pgpu-prof-counters"]))?;
    let folder = shell::root()?.join(TARGET_FOLDER).join(triple(arch));
    Ok(Built {
        arch: arch.to_owned(),
        command: folder.join("release/gpu-prof"),
        agent: folder.join("embedded-agent").join(triple(arch)).join("agent/libgpu_prof_agent.so"),
        counters: folder.join("release/libgpu_prof_counters.so"),
        notices: notices::gather(&triple(arch))?,
    })
}

fn triple(arch: &str) -> String {
    format!("{arch}-unknown-linux-gnu")
}

/// Zig links against the symbols of an old glibc, and for any processor, so no other machine or container is needed.
pub fn zigbuild(subcommand: &str, arch: &str) -> Result<Command> {
    let triple = triple(arch);
    let library = shell::text(Command::new("rustc").args(["--print=target-libdir", "--target", &triple]))?;
    let is_installed = Path::new(library.trim()).exists();
    ensure!(is_installed, "Rust's standard library for {arch} is missing. Run `rustup target add {triple}`");
    // Panics name their source file, and a package is not to tell where it was built.
    let home = shell::variable("CARGO_HOME").or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let mut flags = Vec::new();
    for registry in home.context("no home folder")?.join("registry/src").read_dir()? {
        flags.push(format!("--remap-path-prefix={}=crates.io", registry?.path().display()));
    }
    let mut zigbuild = tool(tools()?.join("bin/cargo-zigbuild"))?;
    zigbuild.args([subcommand, "--locked", "--target-dir", TARGET_FOLDER, &format!("--target={triple}.{GLIBC}")]);
    zigbuild.current_dir(shell::root()?).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    Ok(zigbuild)
}
