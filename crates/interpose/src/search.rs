//! The places where a vendor's libraries may be, as the environment tells them.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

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

/// Folders of Python packages. Those that the `loaded` libraries lie in come first.
pub fn python_sites(loaded: &[&Path]) -> Vec<PathBuf> {
    let is_site = |folder: &&Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    let mut sites: Vec<_> =
        loaded.iter().filter_map(|path| path.ancestors().find(is_site)).map(Path::to_owned).collect();
    sites.dedup();
    sites.extend(listed("PYTHONPATH"));
    sites.extend(python_prefixes().iter().flat_map(|prefix| matching(prefix, "lib/python3*/*-packages")));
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
