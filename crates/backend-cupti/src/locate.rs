//! Finds a CUPTI. One machine often has several: the toolkit's, PyTorch's, Triton's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Problem, ProblemKind};
use gpu_prof_interpose::search::{self, listed, matching, variable};

use crate::ffi::Cupti;
use crate::layout::Release;
use crate::problems;

const KNOWN_MAJORS: [u32; 2] = [13, 12];

/// The one that the user named, or else the first of [`candidates`] that suits the driver.
pub fn load_cupti(named: Option<&Path>, driver: Release) -> Result<Cupti, Problem> {
    load_first(named, candidates, driver)
}

/// One of the driver's own major release comes before even a loaded one, as an older one measures no kernel.
pub fn load_for_counters(named: Option<&Path>, driver: Release) -> Result<Cupti, Problem> {
    let own_first = |driver: Release| {
        let (mut paths, own) = (candidates(driver), format!("libcupti.so.{}", driver.major));
        paths.sort_by_key(|path| !path.ends_with(&own));
        paths
    };
    load_first(named, own_first, driver)
}

fn load_first(named: Option<&Path>, search: fn(Release) -> Vec<PathBuf>, driver: Release) -> Result<Cupti, Problem> {
    let mut refusals = Vec::new();
    for path in named.map_or_else(|| search(driver), |path| vec![path.to_owned()]) {
        match load_suitable(&path, driver) {
            Ok(cupti) => return Ok(cupti),
            // A bare name is a question to the loader, and a no is not worth telling.
            Err(_) if named.is_none() && path.is_relative() => {}
            Err(why) => refusals.push(format!("{} {why}", path.display())),
        }
    }
    let why = if refusals.is_empty() { "no CUPTI library was found".to_owned() } else { refusals.join("; ") };
    let cause = format!("The GPU cannot be traced: {why}. The driver is for CUDA {driver}");
    Err(Problem::new(ProblemKind::GpuUnavailable, cause, problems::install_cupti(driver)))
}

/// The error completes "PATH ...".
pub fn load_suitable(path: &Path, driver: Release) -> Result<Cupti, String> {
    let cupti = Cupti::load(path)?;
    match cupti.version.release().filter(|_| cupti.version.layout().is_some()) {
        None => Err(format!("is {}, and gpu-prof knows those of CUDA 12 and 13", cupti.version)),
        Some(release) if release.major > driver.major => Err(format!("is {}, too new for the driver", cupti.version)),
        Some(_) => Ok(cupti),
    }
}

/// Best first. One that is loaded wins, since a second copy in the process would compete with it. Then come those
/// of the program's own Python environment, which a library imported later would expect to get.
pub fn candidates(driver: Release) -> Vec<PathBuf> {
    let objects = gpu_prof_interpose::object_names();
    let objects: Vec<&Path> = objects.iter().map(|name| Path::new(OsStr::from_bytes(name.to_bytes()))).collect();
    let is_cupti = |path: &&Path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libcupti.so"));
    let mut paths: Vec<PathBuf> = objects.iter().copied().filter(is_cupti).map(Path::to_owned).collect();

    let folders = folders(&objects);
    let mut majors = KNOWN_MAJORS;
    majors.sort_by_key(|&major| major > driver.major);
    for name in majors.map(|major| format!("libcupti.so.{major}")) {
        paths.extend(folders.iter().map(|folder| folder.join(&name)).filter(|path| path.is_file()));
        paths.push(name.into());
    }
    search::distinct(paths)
}

fn folders(loaded: &[&Path]) -> Vec<PathBuf> {
    let sites = search::python_sites(loaded);
    let mut folders: Vec<_> =
        sites.iter().flat_map(|site| ["nvidia/cu13/lib", "nvidia/cuda_cupti/lib"].map(|at| site.join(at))).collect();

    folders.extend(listed("LD_LIBRARY_PATH"));
    folders.extend(search::python_prefixes().iter().map(|prefix| prefix.join("lib")));
    let toolkits =
        [variable("CUDA_HOME"), variable("CUDA_PATH"), Some("/usr/local/cuda".into()), Some("/opt/cuda".into())];
    let toolkits = toolkits.into_iter().flatten().chain(matching(Path::new("/usr/local"), "cuda-*").into_iter().rev());
    folders.extend(toolkits.flat_map(|toolkit| ["lib64", "extras/CUPTI/lib64"].map(|at| toolkit.join(at))));
    search::absolute(folders)
}
