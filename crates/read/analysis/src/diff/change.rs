//! How one step, kernel, copy or range differs between two runs.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    /// For a counter or a stall, its kernel's.
    pub name: String,
    pub counter: Option<String>,
    pub verdict: Verdict,
    /// The time that it adds to the new run, which is negative where it saved some.
    pub impact_ns: Option<f64>,
    /// As shares of the base. The change takes in that of the count, where the runs' lengths do not explain it.
    pub change: Option<f64>,
    pub noise: Option<f64>,
    /// For one launch or instance, typically.
    pub base: Option<f64>,
    pub new: Option<f64>,
    pub unit: String,
    pub base_count: u64,
    pub new_count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Kernel,
    /// Or a memset.
    Copy,
    Range,
    Counter,
    /// It has the time of its kernels again, so it adds nothing to the GPU's.
    Operator,
    /// The time of a step, or what pauses add to it.
    Step,
    /// The part of a step in which the GPU is idle.
    Idle,
    /// The part of that which comes before one kernel or copy.
    Gap,
    /// The GPU's work, or its idle time, behind the lines of one of the user's functions. It has the time of other rows again.
    Function,
    /// Its peak, in bytes.
    Memory,
    /// The part of a launch for which its warps have one stall reason, which is in `counter`.
    Stall,
}

impl ChangeKind {
    pub fn is_gpu_work(self) -> bool {
        matches!(self, ChangeKind::Kernel | ChangeKind::Copy)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    Higher,
    Lower,
    Appeared,
    Gone,
    Same,
    /// Too few of its instances have a time, or its noise is more than the change that was asked about.
    Unsure,
}

impl Verdict {
    pub fn is_change(self) -> bool {
        !matches!(self, Verdict::Same | Verdict::Unsure)
    }
}
