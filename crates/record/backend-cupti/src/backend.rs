//! The backend as gpu-prof and the agent see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_prof_core::{
    Backend, Capabilities, Catalogue, Check, Collection, CounterUsage, Host, Injection, Problem, What,
};
use gpu_prof_interpose::search;

use crate::counters::NvidiaCatalogue;
use crate::{NAME, VENDOR, collection, counters, demo, doctor, ffi, locate, stalls};

const LIBRARY_VARIABLE: &str = "GPU_PROF_AGENT_CUPTI";

#[derive(Default)]
pub struct CuptiBackend {
    /// The CUPTI to use, in place of the one that would be found.
    pub library: Option<PathBuf>,
    /// It is attached by the program, and not by the driver as that starts.
    pub may_be_late: bool,
}

impl CuptiBackend {
    /// Inside the profiled process, as [`Backend::injection`] left it.
    pub fn from_environment() -> Self {
        let library = std::env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        CuptiBackend { library, may_be_late: false }
    }
}

impl Backend for CuptiBackend {
    fn name(&self) -> &'static str {
        NAME
    }

    fn vendor(&self) -> &'static str {
        VENDOR
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { simulated: false, replays_kernels: true, samples: true, whole_graphs: true }
    }

    fn detect(&self) -> Result<(), Problem> {
        ffi::Driver::load().map(drop)
    }

    fn diagnose(&self) -> Vec<Check> {
        doctor::diagnose(self.library.as_deref())
    }

    fn injection(&self, agent: &Path) -> Vec<Injection> {
        let library = self.library.clone().unwrap_or_default();
        let installation = search::installation().map(|own| Injection::Set(search::INSTALLATION_VARIABLE, own.into()));
        [Injection::Set("CUDA_INJECTION64_PATH", agent.into()), Injection::Set(LIBRARY_VARIABLE, library.into())]
            .into_iter()
            .chain(installation)
            .collect()
    }

    fn attach(&self, host: Arc<dyn Host>, what: What) -> Result<Arc<dyn Collection>, Problem> {
        let driver = ffi::Driver::load()?;
        let (named, release) = (self.library.as_deref(), driver.version());
        let mut cupti = match host.counting() {
            Some(_) => locate::load_for_counters(named, release).map_err(|why| locate::cannot_trace(&why, release))?,
            None => locate::load_cupti(named, release)?,
        };
        cupti.is_late = self.may_be_late && driver.has_started();
        let tracing = collection::Tracing::new(cupti, driver, host, what)?;
        crate::callbacks::connect(&tracing)?;
        if tracing.cupti.is_late {
            tracing.cupti.describe_devices();
            tracing.notice(collection::Notice::DriverReady);
        }
        Ok(tracing)
    }

    fn catalogue(&self, chip: Option<&str>, usage: CounterUsage) -> Result<Box<dyn Catalogue>, Problem> {
        let (library, driver) = (self.library.as_deref(), ffi::Driver::load());
        if let Some(chip) = chip {
            let profiler = counters::profiler_for(library, driver.as_ref().ok())?;
            return Ok(Box::new(NvidiaCatalogue::of_chip(&profiler, chip, usage)?));
        }
        let driver = driver?;
        driver.device_names()?;
        Ok(Box::new(NvidiaCatalogue::of_device(&counters::profiler_for(library, Some(&driver))?, 0, usage)?))
    }

    fn check_pc_sampling(&self, asks_the_gpu: bool) -> Result<(), Problem> {
        stalls::check(self.library.as_deref(), asks_the_gpu)
    }

    fn run_demo(&self) -> Result<(), Problem> {
        demo::run()
    }
}
