//! The backend as gpu-prof and the agent see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_prof_core::{
    Backend, Capabilities, Catalogue, Check, Collection, CounterUsage, Host, Injection, Problem, ProblemKind, What,
};
use gpu_prof_strings::text;

use crate::{NAME, SCENARIO_VARIABLE, collection, counters, scenario};

const BUILT_IN: &str = include_str!("../../../../config/scenarios/training.scenario");

#[derive(Default)]
pub struct MockBackend {
    /// Without one, a few steps of training are played.
    pub scenario: Option<PathBuf>,
}

impl MockBackend {
    /// Inside the profiled process, as [`Backend::injection`] left it.
    pub fn from_environment() -> Self {
        MockBackend { scenario: std::env::var_os(SCENARIO_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from) }
    }

    fn load(&self) -> Result<Vec<scenario::Step>, Problem> {
        let wrong = |cause: String| Problem::new(ProblemKind::GpuUnavailable, cause, "");
        let Some(path) = &self.scenario else { return scenario::parse(BUILT_IN).map_err(|error| wrong(error.message)) };
        let source = gpu_prof_strings::saved_text::read(std::fs::File::open(path), path, "scenario").map_err(wrong)?;
        scenario::parse(&source).map_err(|error| wrong(format!("{}:{}: {}", path.display(), error.line, error.message)))
    }
}

impl Backend for MockBackend {
    fn name(&self) -> &'static str {
        NAME
    }

    fn vendor(&self) -> &'static str {
        counters::VENDOR
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { simulated: true, replays_kernels: true, samples: true, whole_graphs: false }
    }

    fn detect(&self) -> Result<(), Problem> {
        Ok(())
    }

    fn validate(&self) -> Result<(), Problem> {
        self.load().map(drop)
    }

    fn diagnose(&self) -> Vec<Check> {
        vec![Check { subject: "Simulated GPU", outcome: self.load().map(|_| "ready, with --backend mock".to_owned()) }]
    }

    fn injection(&self, agent: &Path) -> Vec<Injection> {
        let scenario = self.scenario.clone().unwrap_or_default();
        vec![
            Injection::Append("LD_PRELOAD", agent.into()),
            Injection::Set(SCENARIO_VARIABLE, scenario.into()),
            // A ROCm runtime would take the preloaded agent for a tool, and abort if it has no SDK to give it to.
            Injection::Set("ROCPROFILER_REGISTER_ENABLED", "0".into()),
        ]
    }

    fn attach(&self, host: Arc<dyn Host>, what: What) -> Result<Arc<dyn Collection>, Problem> {
        Ok(Arc::new(collection::Simulation::new(self.load()?, host, what)))
    }

    fn catalogue(&self, chip: Option<&str>, usage: CounterUsage) -> Result<Box<dyn Catalogue>, Problem> {
        match chip.filter(|chip| !chip.eq_ignore_ascii_case(counters::CHIP)) {
            Some(chip) => {
                Err(Problem::new(ProblemKind::CountersFailed, text::unknown("chip", chip, &[counters::CHIP]), ""))
            }
            None => Ok(Box::new(counters::MockCatalogue::new(usage))),
        }
    }

    /// The scenario has been played by the time any program runs.
    fn run_demo(&self) -> Result<(), Problem> {
        Ok(())
    }
}
