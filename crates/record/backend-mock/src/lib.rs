//! A simulated GPU, for trying gpu-prof and for testing it where there is none.
//!
//! The agent is preloaded into the program, and plays a scenario before the program's `main`. The events take the
//! same way as a real GPU's, and are the same on every run. `docs/contributing.md` describes scenario files.

mod backend;
mod collection;
mod counters;
mod counting;
mod lines;
mod memory;
mod scenario;

pub use backend::MockBackend;

pub const NAME: &str = "mock";
/// The process that finds this plays the scenario, and hides it from its children.
pub const SCENARIO_VARIABLE: &str = "GPU_PROF_AGENT_SCENARIO";
