//! What `gpu-prof` tells the agent, through the environment of the program.

use serde::{Deserialize, Serialize};

use crate::{Counting, Nanos, WindowPlan};

/// Holds [`AgentSettings`] as JSON. Without it the agent does nothing.
pub const SETTINGS_VARIABLE: &str = "GPU_PROF_AGENT_SETTINGS";
/// Holds the recording's folder, apart from the rest because a path need not be UTF-8.
pub const RECORDING_VARIABLE: &str = "GPU_PROF_AGENT_RECORDING";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentSettings {
    pub job: String,
    /// `None` records markers only.
    pub backend: Option<String>,
    pub what: What,
    pub window: WindowPlan,
    /// Without it, each process counts the delay from its own start.
    pub launched: Option<Launch>,
    pub flush_interval: Nanos,
    /// A part goes on in a new segment once it has written this much.
    #[serde(default = "default_segment_bytes")]
    pub segment_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep: Option<Keep>,
    #[serde(default = "default_hang_after")]
    pub hang_after: Nanos,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counting: Option<Counting>,
}

impl AgentSettings {
    /// The trace will cover only a part of the run, so the steps and totals of the whole are kept beside it.
    pub fn keeps_history(&self) -> bool {
        self.keep.is_some() || self.what.is_periodic
    }
}

pub const fn default_segment_bytes() -> u64 {
    64 << 20
}

pub const fn default_hang_after() -> Nanos {
    60_000_000_000
}

/// What a flight recorder holds on to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keep {
    /// Of the newest trace.
    pub time: Nanos,
    /// For the whole folder, if the user has said so.
    pub bytes: Option<u64>,
}

impl Keep {
    /// `ranks` is the size of the job.
    pub fn bytes_for(self, ranks: Option<u32>) -> u64 {
        self.bytes.unwrap_or(u64::from(ranks.unwrap_or(0)).max(10) * 100_000_000)
    }
}

/// When the program was launched, on the monotonic clock of one boot of one host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub boot_id: String,
    pub time: Nanos,
}

/// Which events to record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct What {
    pub gpu: bool,
    pub calls: Calls,
    pub markers: bool,
    /// Every call of AMD's HSA runtime.
    #[serde(default)]
    pub hsa: bool,
    #[serde(default)]
    pub operators: Operators,
    /// The GPU writes its times to the host's memory, where they outlive a fault. Kernels take a little longer for it.
    #[serde(default)]
    pub faults: bool,
    /// Python's, for each call and while there is none.
    #[serde(default)]
    pub stacks: bool,
    #[serde(default)]
    pub native_stacks: bool,
    /// Each replay of a graph is one event, and its nodes are none.
    #[serde(default)]
    pub whole_graphs: bool,
    /// Allocations and frees.
    #[serde(default)]
    pub memory: bool,
    /// The GPU's own state: power, clocks, temperature, memory and throttling.
    #[serde(default)]
    pub gpu_metrics: bool,
    #[serde(default)]
    pub mpi: bool,
    /// Windows come again and again, and steps and hangs are watched for between them.
    #[serde(default)]
    pub is_periodic: bool,
}

/// What is recorded of PyTorch's operators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operators {
    #[default]
    None,
    Names,
    WithShapes,
}

impl Default for What {
    fn default() -> Self {
        let (hsa, operators, faults, native_stacks, whole_graphs, is_periodic) = Default::default();
        What {
            gpu: true,
            calls: Calls::Working,
            markers: true,
            hsa,
            operators,
            faults,
            stacks: true,
            native_stacks,
            whole_graphs,
            memory: true,
            gpu_metrics: true,
            mpi: true,
            is_periodic,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Calls {
    None,
    /// Those that launch, copy, allocate or wait: every role but [`crate::CallRole::Other`].
    Working,
    All,
}
