//! What both packages are made from, and with.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// That of CentOS 7, and the oldest that Rust supports.
pub const GLIBC: &str = "2.17";

const TOOLS: [&str; 4] = ["cargo-zigbuild==0.24.1", "ziglang==0.17.1", "wheel==0.48.0", "packaging==25.0"];

/// What both packages hold.
pub struct Built {
    pub arch: String,
    pub command: PathBuf,
    pub(crate) agent: PathBuf,
    pub counters: PathBuf,
    /// Of the crates that are linked in.
    pub notices: String,
}

pub fn tools() -> Result<PathBuf> {
    shell::wheels("dist", &TOOLS)
}

/// A program that finds [`TOOLS`].
pub fn tool(program: impl AsRef<Path>) -> Result<Command> {
    let mut command = Command::new(program.as_ref());
    command.env("PYTHONPATH", tools()?);
    Ok(command)
}

/// A folder in which a package is laid out.
pub struct Stage(pub PathBuf);

impl Stage {
    fn place(&self, path: &str) -> Result<PathBuf> {
        let path = self.0.join(path);
        std::fs::create_dir_all(path.parent().context("no folder")?)?;
        Ok(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(std::fs::write(self.place(path)?, content)?)
    }

    /// A relative `file` is of the checkout.
    pub(crate) fn copy(&self, file: impl AsRef<Path>, folder: &str) -> Result<()> {
        let file = shell::root()?.join(file);
        let name = file.file_name().context("no name")?;
        std::fs::copy(&file, self.place(&format!("{folder}/{}", name.display()))?)
            .with_context(|| format!("cannot copy {}", file.display()))?;
        Ok(())
    }

    pub(crate) fn copy_licences(&self, built: &Built, folder: &str) -> Result<()> {
        self.copy("LICENSE", folder)?;
        self.write(&format!("{folder}/THIRD-PARTY.txt"), &built.notices)
    }
}
