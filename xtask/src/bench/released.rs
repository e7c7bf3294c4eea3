//! This build beside the last release: on the same simulated jobs, and in the time to build it. It needs no GPU.

use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::measure::{Targets, median, seconds_and_peak_mb, seconds_into_pipe, spread};
use super::simulated_job::{Job, Shape};
use super::training::Training;
use crate::rig::Rig;
use crate::shell;

const RELEASE: &str = "b27d4e4";
/// Each with how many times as fast this build is to be.
const COMMANDS: [(&str, Shape, f64); 3] = [
    ("stats", Shape::HUNDRED_MILLION, 3.0),
    ("explain", Shape::TEN_MILLION, 2.0),
    ("view --no-open -fo job.html", Shape::TEN_MILLION, 2.0),
];

pub fn compare(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let (builds, training) = ([released(rig)?, rig.pack.join("gpu-prof")], Training::read(rig)?);
    for (words, shape, times) in COMMANDS {
        let jobs =
            [Job::write(rig, &training, Shape { is_for_release: true, ..shape })?, Job::write(rig, &training, shape)?];
        label_as_version_1(&jobs[0])?;
        jobs[0].check(&builds[0])?;
        let (mut seconds, mut peaks) = ([Vec::new(), Vec::new()], [0.0; 2]);
        for _ in 0..rounds {
            for (at, build) in builds.iter().enumerate() {
                let (took, peak) =
                    seconds_and_peak_mb(jobs[at].command(build, words).stdout(Stdio::null()).stderr(Stdio::null()))?;
                seconds[at].push(took);
                peaks[at] = peak.max(peaks[at]);
            }
        }
        let ratios = Vec::from_iter(seconds[0].iter().zip(&seconds[1]).map(|(released, ours)| released / ours));
        for (at, name) in [RELEASE, "this build"].into_iter().enumerate() {
            println!("  {name:<10}  {} s, {:.0} MB", spread(&seconds[at]), peaks[at]);
        }
        println!("  ratio       {}", spread(&ratios));
        targets.at_least(&format!("times as fast at `{words}`"), median(&ratios), times);
    }
    Ok(())
}

/// `cargo install` of each from this repository, with nothing built before. It takes the last commit.
pub fn install(rig: &Rig, targets: &mut Targets) -> Result<()> {
    let url = format!("file://{}", rig.root.display());
    let seconds = |revision: &[&str]| {
        // The build is not in the temporary folder, which may be in memory.
        let (folder, target) = (rig.folder()?, rig.root.join("target/install"));
        std::fs::remove_dir_all(&target).ok();
        let mut install = shell::cargo(&["install", "--locked", "--git", &url, "gpu-prof"])?;
        install.args(revision).arg("--root").arg(&folder).arg("--target-dir").arg(&target).current_dir(&folder);
        seconds_into_pipe(&mut install)
    };
    let (released, ours) = (seconds(&["--rev", RELEASE])?, seconds(&[])?);
    println!("cargo install: {RELEASE} {released:.0} s, the last commit {ours:.0} s");
    targets.at_most("time of `cargo install` over that of the release", ours / released, 1.5);
    Ok(())
}

/// Built from the history into `target/released`, unless `GPU_PROF_RELEASED` names its binary.
pub fn released(rig: &Rig) -> Result<PathBuf> {
    if let Some(binary) = shell::variable("GPU_PROF_RELEASED") {
        return Ok(binary);
    }
    let (folder, archive) = (rig.root.join("target/released"), rig.scratch.path().join("released.tar"));
    shell::run(Command::new("git").args(["archive", RELEASE, "-o"]).arg(&archive).current_dir(&rig.root))
        .context("fetch the whole history, or put the path of the released gpu-prof in GPU_PROF_RELEASED")?;
    std::fs::create_dir_all(&folder)?;
    shell::run(Command::new("tar").arg("-xf").arg(&archive).current_dir(&folder))?;
    shell::run(shell::cargo(&["build", "--release", "-pgpu-prof", "--target-dir=target"])?.current_dir(&folder))?;
    Ok(folder.join("target/release/gpu-prof"))
}

/// A part of one segment, without the later encodings, differs from version 1 only in that number.
fn label_as_version_1(job: &Job) -> Result<()> {
    for part in std::fs::read_dir(&job.recording)? {
        let path = part?.path();
        if path.extension().is_some_and(|own| own == "part") {
            std::fs::File::options().write(true).open(path)?.write_all_at(&1u32.to_le_bytes(), 8)?;
        }
    }
    Ok(())
}
