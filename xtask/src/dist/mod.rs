//! The packages of a release: a wheel and a tarball, for any Linux with glibc 2.17 or later.

mod notices;
mod tarball;
pub mod trial;
mod wheel;

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// That of CentOS 7, and the oldest that Rust supports.
const GLIBC: &str = "2.17";
const TOOLS: [&str; 4] = ["cargo-zigbuild==0.24.1", "ziglang==0.17.1", "wheel==0.48.0", "packaging==25.0"];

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
        shell::run(pip.arg(folder))
    }
}

/// What both packages hold.
pub struct Built {
    pub command: PathBuf,
    agent: PathBuf,
    pub counters: PathBuf,
    /// Of the crates that are linked in.
    notices: String,
}

/// Into `target/dist`.
pub fn make() -> Result<Packages> {
    let (built, folder) = (build()?, shell::root()?.join("target/dist"));
    std::fs::create_dir_all(&folder)?;
    Ok(Packages { wheel: wheel::write(&built, &folder)?, tarball: tarball::write(&built, &folder)?, built })
}

/// Zig links against the symbols of an old glibc, so no old machine or container is needed.
fn build() -> Result<Built> {
    let (root, triple) = (shell::root()?, format!("{ARCH}-unknown-linux-gnu"));
    let folder = root.join("target/old-glibc");
    // Panics name their source file, and a package is not to tell where it was built.
    let home = shell::variable("CARGO_HOME").or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let mut flags = Vec::new();
    for registry in home.context("no home folder")?.join("registry/src").read_dir()? {
        flags.push(format!("--remap-path-prefix={}=crates.io", registry?.path().display()));
    }
    let mut zigbuild = tool(tools()?.join("bin/cargo-zigbuild"))?;
    zigbuild.args(["zigbuild", "--locked", "--release", "-pgpu-prof", "-pgpu-prof-counters", "--target-dir"]);
    zigbuild.arg(&folder).arg(format!("--target={triple}.{GLIBC}")).current_dir(root);
    shell::run(zigbuild.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")))?;

    let folder = folder.join(&triple);
    Ok(Built {
        command: folder.join("release/gpu-prof"),
        agent: folder.join("embedded-agent").join(triple).join("agent/libgpu_prof_agent.so"),
        counters: folder.join("release/libgpu_prof_counters.so"),
        notices: notices::gather()?,
    })
}

fn tools() -> Result<PathBuf> {
    shell::wheels("dist", &TOOLS)
}

/// A program that finds [`TOOLS`].
fn tool(program: impl AsRef<Path>) -> Result<Command> {
    let mut command = Command::new(program.as_ref());
    command.env("PYTHONPATH", tools()?);
    Ok(command)
}

/// A folder in which a package is laid out.
struct Stage(PathBuf);

impl Stage {
    fn place(&self, path: &str) -> Result<PathBuf> {
        let path = self.0.join(path);
        std::fs::create_dir_all(path.parent().context("no folder")?)?;
        Ok(path)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(std::fs::write(self.place(path)?, content)?)
    }

    /// A relative `file` is of the checkout.
    fn copy(&self, file: impl AsRef<Path>, folder: &str) -> Result<()> {
        let file = shell::root()?.join(file);
        let name = file.file_name().context("no name")?;
        std::fs::copy(&file, self.place(&format!("{folder}/{}", name.display()))?)
            .with_context(|| format!("cannot copy {}", file.display()))?;
        Ok(())
    }

    fn copy_licences(&self, built: &Built, folder: &str) -> Result<()> {
        self.copy("LICENSE", folder)?;
        self.write(&format!("{folder}/THIRD-PARTY.txt"), &built.notices)
    }
}
