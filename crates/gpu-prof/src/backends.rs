//! The backends that this build has, and the choice among them.

use gpu_prof_backend_cupti::CuptiBackend;
use gpu_prof_backend_mock::MockBackend;
use gpu_prof_core::{Backend, Problem, ProblemKind};

use crate::Usage;
use crate::config::Backends;

pub const NAMES: [&str; 3] = [AUTO, gpu_prof_backend_cupti::NAME, gpu_prof_backend_mock::NAME];
pub const AUTO: &str = "auto";

pub fn all(options: &Backends) -> Vec<Box<dyn Backend>> {
    vec![
        Box::new(CuptiBackend { library: options.cupti.library.clone() }),
        Box::new(MockBackend { scenario: options.mock.scenario.clone() }),
    ]
}

pub struct Choice {
    /// `None` records markers only.
    pub backend: Option<Box<dyn Backend>>,
    /// Why no GPU work is to be expected.
    pub warning: Option<Problem>,
}

pub fn choose(name: &str, options: &Backends) -> Result<Choice, Usage> {
    let mut backends = all(options).into_iter();
    if name == AUTO {
        let backend = backends.find(|backend| !backend.capabilities().simulated && backend.detect().is_ok());
        let cause = "No GPU driver was found, so only markers are recorded";
        let warning = Problem::new(ProblemKind::GpuUnavailable, cause, "`gpu-prof doctor` tells what is missing");
        return Ok(Choice { warning: backend.is_none().then_some(warning), backend });
    }
    let backend =
        backends.find(|backend| backend.name() == name).ok_or_else(|| Usage(format!("unknown backend `{name}`")))?;
    backend.validate().map_err(|problem| Usage(problem.cause))?;
    // It is injected even so: the program may find a driver that we do not.
    Ok(Choice { warning: backend.detect().err(), backend: Some(backend) })
}
