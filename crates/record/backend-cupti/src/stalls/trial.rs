//! Tries PC sampling in gpu-prof's own process, so that a run which cannot have it is refused before its program starts.

use std::path::Path;
use std::sync::Arc;

use gpu_prof_core::Problem;

use super::problems;
use crate::counters::suits_driver;
use crate::ffi::{Driver, PcSampler, PcSampling};
use crate::locate;

/// No kernel runs, so any will do.
const EXPONENT: u32 = 20;

/// As [`gpu_prof_core::Backend::check_pc_sampling`]. Unless one is named, the program may have a CUPTI that gpu-prof lacks.
pub fn check(library: Option<&Path>, asks_the_gpu: bool) -> Result<(), Problem> {
    let driver = Driver::load()?;
    let Ok(cupti) = locate::load_for_counters(library, driver.version()).map(Arc::new) else { return Ok(()) };
    let api = PcSampling::of(&cupti).ok_or_else(|| problems::lacks_the_api(&cupti));
    let api = match suits_driver(&cupti, driver.version()).and(api) {
        Err(problem) if library.is_some() => return Err(problem),
        Ok(api) if asks_the_gpu => api,
        _ => return Ok(()),
    };
    driver.device_names()?;
    // Whether it is allowed shows only on a context. A GPU that has no room for one may be free when the program starts.
    let sample = |context| PcSampler::start(&api, context, EXPONENT).map(|sampler| _ = sampler.stop(&mut |_| {}));
    match driver.with_primary_context(0, sample) {
        Ok(Err(status)) if problems::is_lasting(&status) => {
            Err(problems::cannot_sample(&cupti, "trying device 0", &status))
        }
        _ => Ok(()),
    }
}
