//! Output files that appear whole or not at all, and replace nothing unasked.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail};

/// Fails now if [`write`] would fail for the path's sake, so that no long run comes first.
pub fn check(path: &Path, force: bool) -> Result<()> {
    if path.is_dir() {
        bail!("{} is a folder. Name a file", path.display());
    }
    if is_stream(path) {
        return Ok(());
    }
    if !force && path.symlink_metadata().is_ok() {
        bail!("{} exists. Add --force to replace it, or name another file", path.display());
    }
    draft_beside(path).map(drop)
}

pub fn write(path: &Path, force: bool, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let failed = || format!("cannot write {}", path.display());
    let fill = |file: &std::fs::File| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush())
    };
    if is_stream(path) {
        return std::fs::OpenOptions::new().write(true).open(path).and_then(|file| fill(&file)).with_context(failed);
    }
    let draft = draft_beside(path)?;
    fill(draft.as_file()).with_context(failed)?;
    let kept = if force { draft.persist(path) } else { draft.persist_noclobber(path) };
    kept.map(drop).map_err(|error| error.error).with_context(failed)
}

/// A device or a pipe is written to. To rename over it would replace it.
fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

fn draft_beside(path: &Path) -> Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let create = |()| {
        tempfile::Builder::new().prefix(".gpu-prof-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
    };
    let draft = std::fs::create_dir_all(folder).and_then(create);
    draft.map_err(|error| {
        anyhow::anyhow!("cannot write {}: {}. Name a folder that you can write", path.display(), error.kind())
    })
}
