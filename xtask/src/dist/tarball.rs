//! Everything, laid out as under `/usr/local`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::stage::{Built, Stage, VERSION};
use crate::shell;

/// Each shell, and where it looks.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/gpu-prof"),
    ("zsh", "share/zsh/site-functions/_gpu-prof"),
    ("fish", "share/fish/vendor_completions.d/gpu-prof.fish"),
];
const DOCS: &str = "share/doc/gpu-prof";

pub fn write(built: &Built, native: &Path, folder: &Path) -> Result<PathBuf> {
    let (name, scratch) = (format!("gpu-prof-{VERSION}-{}-linux", built.arch), tempfile::tempdir()?);
    let stage = Stage(scratch.path().join(&name));
    stage.copy(&built.command, "bin")?;
    stage.copy(&built.agent, "lib/gpu-prof")?;
    stage.copy(&built.counters, "lib")?;
    stage.copy("crates/gpu-prof-counters/include/gpu_prof_counters.h", "include")?;
    stage.copy("crates/plugin/include/gpu_prof_plugin.h", "include")?;
    for (shell, path) in COMPLETIONS {
        stage.write(path, shell::output(Command::new(native).args(["completions", shell]))?)?;
    }
    let man = stage.0.join("share/man/man1");
    std::fs::create_dir_all(&man)?;
    shell::run(Command::new(native).args(["reference", "man"]).arg(man))?;
    stage.copy_licences(built, DOCS)?;
    for part in ["README.md", "docs", "config", "examples"] {
        for file in shell::tracked_files(part)? {
            stage.copy(&file, &format!("{DOCS}/{}", file.parent().context("no folder")?.display()))?;
        }
    }

    let (path, mut tar) = (folder.join(format!("{name}.tar.gz")), Command::new("tar"));
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=u+w,go-w,a+rX", "-czf"]);
    shell::run(tar.arg(&path).arg("-C").arg(scratch.path()).arg(name))?;
    Ok(path)
}
