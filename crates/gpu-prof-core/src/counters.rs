//! The seam for hardware counters.

use serde::{Deserialize, Serialize};

use crate::Problem;

/// Named counters, resolved for one device.
pub trait CounterSet: Send + Sync {
    /// In the order they were asked for.
    fn counters(&self) -> &[Counter];

    /// How many times a kernel must run for all of them to be read.
    fn passes(&self) -> usize;

    /// One value for each counter, from the vendor's raw result of each pass. `None` was not measured: it is not 0.
    fn evaluate(&self, raw_passes: &[&[u8]]) -> Result<Vec<Option<f64>>, Problem>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counter {
    pub name: String,
    pub unit: String,
    pub description: String,
}
