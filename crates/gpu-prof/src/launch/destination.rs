//! Chooses a recording's folder and makes it this job's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail};
use gpu_prof_recording::{Header, PartWriter, folder};

use super::job::Job;
use crate::config::Plan;
use crate::show;

/// Returns the folder and the launcher's part in it. `approve` sees the folder before anything is removed from it.
pub fn claim(
    plan: &Plan,
    job: &Job,
    header: Header,
    approve: impl Fn(&Path) -> Result<()>,
) -> Result<(PathBuf, PartWriter)> {
    let unwritable = |path: &Path, error: io::Error| {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "Free some space, or record elsewhere with --output"
            }
            _ => "Name a folder that you can write, with --output",
        };
        anyhow!("cannot record in {}: {error}. {remedy}", path.display())
    };
    let path = match &plan.output {
        Some(path) if path.is_file() => {
            bail!("{} is a file, and a recording is a folder. Name another with --output", path.display())
        }
        Some(path) => fs::create_dir_all(path).map(|()| path.clone()).map_err(|error| unwritable(path, error))?,
        None => default_in(Path::new(""), plan, job).or_else(|error| {
            let path = default_in(&std::env::temp_dir(), plan, job)
                .map_err(|_| unwritable(Path::new("this folder"), error))?;
            show::warning(&format_args!("This folder cannot be written, so the recording goes to {}.", path.display()));
            anyhow::Ok(path)
        })?,
    };

    // Our part comes first, so that of two jobs that start at once, at least one sees the other.
    let part = PartWriter::create(&path, header).map_err(|error| unwritable(&path, error))?;
    match approve(&path).and_then(|()| clear_other_jobs(&path, job, plan.force)) {
        Ok(()) => Ok((path, part)),
        Err(error) => {
            part.discard();
            Err(error)
        }
    }
}

fn clear_other_jobs(path: &Path, job: &Job, force: bool) -> Result<()> {
    let others = folder::files_of_other_jobs(path, &job.id)?;
    if !force && !others.is_empty() {
        bail!(
            "{} holds the recording of another run. Add --force to replace it, or name another with --output. \
             If both runs are of one job, as on the nodes of a torchrun, give them the same GPU_PROF_JOB",
            path.display()
        );
    }
    others.iter().try_for_each(|file| match fs::remove_file(file) {
        // Another run of this job was quicker.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", file.display())),
    })
}

/// `NAME.gpuprof`, or `NAME-2.gpuprof` and so on. The runs of a shared job must agree, so they go by its id.
fn default_in(parent: &Path, plan: &Plan, job: &Job) -> io::Result<PathBuf> {
    let named = |suffix: &str| parent.join(format!("{}{suffix}.gpuprof", name_of(&plan.command)));
    if job.is_shared || plan.force {
        let path = named(&if job.is_shared { format!("-{}", &folder::job_tag(&job.id)[8..]) } else { String::new() });
        return fs::create_dir_all(&path).map(|()| path);
    }
    let (mut path, mut number) = (named(""), 1);
    while let Err(error) = fs::create_dir(&path) {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        number += 1;
        path = named(&format!("-{number}"));
    }
    Ok(path)
}

/// That of the script, if the command runs one.
fn name_of(command: &[OsString]) -> String {
    let is_script =
        |path: &&Path| path.extension().is_some_and(|extension| ["py", "sh", "jl"].iter().any(|own| extension == *own));
    let paths = command.iter().map(Path::new);
    let stem = paths.clone().filter(is_script).find(|path| path.is_file() || !path.to_string_lossy().contains(' '));
    let name = match command {
        [_, subcommand, ..] if subcommand == crate::cli::DEMO_PROGRAM => Some("demo".as_ref()),
        _ => stem.and_then(Path::file_stem).or_else(|| paths.clone().next()?.file_name()),
    };
    let is_plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let name: String = name
        .unwrap_or_default()
        .to_string_lossy()
        .chars()
        .take(48)
        .map(|c| if is_plain(c) { c } else { '_' })
        .collect();
    Some(name.trim_start_matches(['.', '-'])).filter(|name| !name.is_empty()).unwrap_or("trace").to_owned()
}
