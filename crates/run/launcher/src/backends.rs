//! The backends that this build has, and the choice among them.

use std::path::Path;

use anyhow::Context;
use gpu_prof_backend_cupti::CuptiBackend;
use gpu_prof_backend_mock::MockBackend;
use gpu_prof_backend_rocm::RocmBackend;
use gpu_prof_config::{AUTO, Backends, Usage};
use gpu_prof_core::{Backend, Capabilities, Catalogue, CounterUsage, Injection, Problem, ProblemKind};

pub const NAMES: [&str; 4] =
    [AUTO, gpu_prof_backend_cupti::NAME, gpu_prof_backend_rocm::NAME, gpu_prof_backend_mock::NAME];

pub fn all(options: &Backends) -> Vec<Box<dyn Backend>> {
    vec![
        Box::new(CuptiBackend { library: options.cupti.library.clone(), may_be_late: false }),
        Box::new(RocmBackend::new(options.rocm.library.clone())),
        Box::new(MockBackend { scenario: options.mock.scenario.clone() }),
    ]
}

#[derive(Default)]
pub struct Choice {
    /// `None` records markers only.
    pub backend: Option<Box<dyn Backend>>,
    /// For another vendor's GPUs in the same machine. Each process is traced for those that it opens.
    pub others: Vec<Box<dyn Backend>>,
    /// Why no GPU work is to be expected.
    pub warning: Option<Problem>,
}

impl Choice {
    /// The counters of `chip`, or of the first GPU, and what can be done with them.
    pub fn catalogue(
        &self,
        chip: Option<&str>,
        usage: CounterUsage,
    ) -> anyhow::Result<(Box<dyn Catalogue>, Capabilities)> {
        let no_gpu = "there is no GPU here. Name a chip, as in `gpu-prof counters list --chip gh100`";
        let backend = self.backend.as_ref().context(no_gpu)?;
        Ok((backend.catalogue(chip, usage)?, backend.capabilities()))
    }

    /// Only the first backend may preload the agent: a CUDA program is not to pay for a desktop's built-in Radeon.
    pub fn injections(&self, agent: &Path) -> Vec<Injection> {
        let preloads = |injection: &Injection| matches!(injection, Injection::Append("LD_PRELOAD" | "ASAN_OPTIONS", _));
        let others = self.others.iter().flat_map(|backend| backend.injection(agent)).filter(|own| !preloads(own));
        self.backend.iter().flat_map(|backend| backend.injection(agent)).chain(others).collect()
    }
}

pub fn choose(name: &str, options: &Backends) -> Result<Choice, Usage> {
    let mut backends = all(options).into_iter();
    if name == AUTO {
        let installed = backends.filter(|backend| !backend.capabilities().simulated && backend.is_installed());
        let (mut usable, mut unusable) = (Vec::new(), None);
        for backend in installed {
            match backend.detect() {
                Ok(_) => usable.push(backend),
                Err(problem) => unusable = unusable.or(Some((backend, problem))),
            }
        }
        if !usable.is_empty() {
            return Ok(Choice { backend: Some(usable.remove(0)), others: usable, warning: None });
        }
        let cause = "No GPU driver was found, so only markers are recorded, and the calls of an MPI job";
        let none = Problem::new(ProblemKind::GpuUnavailable, cause, "`gpu-prof doctor` tells what is missing");
        let (backend, warning) = unusable.unzip();
        return Ok(Choice { backend, warning: warning.or(Some(none)), ..Choice::default() });
    }
    let backend =
        backends.find(|backend| backend.name() == name).ok_or_else(|| Usage(format!("unknown backend `{name}`")))?;
    backend.validate().map_err(|problem| Usage(problem.cause))?;
    // It is injected even so: the program may find a driver that we do not.
    Ok(Choice { warning: backend.detect().err(), backend: Some(backend), ..Choice::default() })
}
