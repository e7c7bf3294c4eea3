//! The command and the Python packages, for pip.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::stage::{Built, GLIBC, Stage, VERSION, tool};
use crate::shell;

/// The releases that have the counter API, and list its counters on a machine without a driver.
const CUPTIS: [(&str, &str); 2] =
    [("cu12", "nvidia-cuda-cupti-cu12>=12.6,<13"), ("cu13", "nvidia-cuda-cupti>=13,<13.2")];
/// It is no requirement, since its newer releases have no wheel for the oldest glibc that gpu-prof runs on.
const TABLES: (&str, &str) = ("tables", "pyarrow>=14");
const LIBRARY: &str = "gpu_prof_counters";

pub fn write(built: &Built, folder: &Path) -> Result<PathBuf> {
    let (name, scratch) = (format!("gpu_prof-{VERSION}"), tempfile::tempdir()?);
    let stage = Stage(scratch.path().to_owned());
    stage.copy(&built.command, &format!("{name}.data/scripts"))?;
    stage.copy(&built.agent, &format!("{name}.data/data/lib/gpu-prof"))?;
    stage.copy(&built.counters, LIBRARY)?;
    for (folder, package) in [("crates/gpu-prof-counters/python", LIBRARY), ("python", "gpu_prof")] {
        for file in shell::tracked_files(&format!("{folder}/{package}"))? {
            stage.copy(file, package)?;
        }
    }

    // A pip before 20.3 knows only the first name of this platform.
    let platforms = ["2014".to_owned(), format!("_{}", GLIBC.replace('.', "_"))]
        .map(|own| format!("manylinux{own}_{}", built.arch));
    let tags = String::from_iter(platforms.iter().map(|platform| format!("Tag: py3-none-{platform}\n")));
    let about = format!("Wheel-Version: 1.0\nGenerator: gpu-prof's xtask\nRoot-Is-Purelib: false\n{tags}");
    stage.write(&format!("{name}.dist-info/WHEEL"), about)?;
    stage.write(&format!("{name}.dist-info/METADATA"), metadata()?)?;
    stage.copy_licences(built, &format!("{name}.dist-info"))?;
    shell::output(tool("python3")?.args(["-m", "wheel", "pack"]).arg(&stage.0).arg("--dest-dir").arg(folder))?;
    Ok(folder.join(format!("{name}-py3-none-{}.whl", platforms.join("."))))
}

fn metadata() -> Result<String> {
    let extra = |(name, needed)| format!("Provides-Extra: {name}\nRequires-Dist: {needed}; extra == \"{name}\"\n");
    Ok(format!(
        "Metadata-Version: 2.1\nName: gpu-prof\nVersion: {VERSION}\nSummary: A profiler for NVIDIA and AMD GPUs\n\
         License: {}\nRequires-Python: >=3.9\n{}Description-Content-Type: text/markdown\n\n{}",
        env!("CARGO_PKG_LICENSE"),
        CUPTIS.map(extra).concat() + &extra(TABLES),
        std::fs::read_to_string(shell::root()?.join("README.md"))?
    ))
}
