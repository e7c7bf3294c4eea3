//! The places where a vendor's libraries may be, as the environment tells them.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

/// It hands [`installation`] on to the agent.
pub const INSTALLATION_VARIABLE: &str = "GPU_PROF_AGENT_PREFIX";
/// It tells the library that is preloaded in an MPI job where the agent is.
pub const AGENT_VARIABLE: &str = "GPU_PROF_AGENT_LIBRARY";
/// One of these is set in each process that an MPI launcher or Slurm starts.
const MPI_RANK_VARIABLES: [&str; 7] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"];

pub fn is_mpi_rank() -> bool {
    MPI_RANK_VARIABLES.iter().any(|name| variable(name).is_some())
}

pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from)
}

pub fn listed(name: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(name).unwrap_or_default()).collect()
}

pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}

/// Those of the Python environments in use.
pub fn python_prefixes() -> Vec<PathBuf> {
    let python = listed("PATH").into_iter().find(|folder| folder.join("python3").exists());
    let prefixes =
        [variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"), python.and_then(|bin| Some(bin.parent()?.to_owned()))];
    let prefixes = prefixes.into_iter().flatten().chain(variable("HOME").map(|home| home.join(".local")));
    prefixes.chain(["/usr/local".into()]).collect()
}

/// The folder that has gpu-prof in its `bin`. That of a wheel need not be an environment in use, as with pipx.
pub fn installation() -> Option<PathBuf> {
    let own = || Some(env::current_exe().ok().filter(|own| own.ends_with("bin/gpu-prof"))?.ancestors().nth(2)?.into());
    own().or_else(|| variable(INSTALLATION_VARIABLE))
}

/// Folders of Python packages. Those that the `loaded` libraries lie in come first, and gpu-prof's own last.
pub fn python_sites(loaded: &[PathBuf]) -> Vec<PathBuf> {
    let is_site = |folder: &&Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    let mut sites: Vec<_> =
        loaded.iter().filter_map(|path| path.ancestors().find(is_site)).map(Path::to_owned).collect();
    sites.dedup();
    sites.extend(listed("PYTHONPATH"));
    let prefixes = python_prefixes().into_iter().chain(installation());
    sites.extend(prefixes.flat_map(|prefix| matching(&prefix, "lib*/python3*/*-packages")));
    // `pip install --target` puts packages beside `bin`.
    sites.extend(installation());
    sites
}

/// An empty entry of a search path means the current folder, and no code is loaded from there unasked.
pub fn absolute(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    folders.retain(|folder| folder.is_absolute());
    folders
}

/// The first path to each file.
pub fn distinct(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    paths
}

pub fn is_named(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// The library that the user named, or else the first candidate that loads. `load`'s error completes "PATH ...", and so
/// does each of those returned.
pub fn first_that_loads<Library>(
    named: Option<&Path>,
    candidates: impl FnOnce() -> Vec<PathBuf>,
    load: impl Fn(&Path) -> Result<Library, String>,
) -> Result<Library, Vec<String>> {
    let mut refusals = Vec::new();
    for path in named.map_or_else(candidates, |path| vec![path.to_owned()]) {
        match load(&path) {
            Ok(library) => return Ok(library),
            // A bare name is a question to the loader, and a no is not worth telling.
            Err(_) if named.is_none() && path.is_relative() => {}
            Err(why) => refusals.push(format!("{} {why}", path.display())),
        }
    }
    Err(refusals)
}

/// libloading's own message says only "dlopen failed".
pub fn loader_message(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}
