//! The seam for hardware counters, and what is asked of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Nanos, Problem};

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
    /// The chip has nothing that stands for it, so it never has a value.
    pub unavailable: bool,
}

impl Counter {
    /// Whether it grows with time, as bytes do, and is not a share or a rate.
    pub fn adds_up(&self) -> bool {
        !self.unit.is_empty() && !self.unit.contains(['%', '/', ' '])
    }
}

/// The native counters of one chip, under their full names.
pub trait Catalogue: Send + Sync {
    fn chip(&self) -> &str;

    /// Whose short names apply, as in `config/counters/VENDOR.toml`.
    fn vendor(&self) -> &'static str;

    fn usage(&self) -> CounterUsage;

    /// Where a counter can be read in several ways, only the usual one is listed.
    fn list(&self) -> Vec<Counter>;

    fn describe(&self, name: &str) -> Option<Counter>;

    /// For reading them all.
    fn passes(&self, names: &[String]) -> Result<usize, Problem>;

    fn family(&self, _name: &str) -> CounterFamily {
        CounterFamily::Hardware
    }
}

/// Counters of different families share no pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterFamily {
    Hardware,
    /// Counted by code that is put into the kernel.
    Instrumented,
    /// Of the whole device's links. They cannot even be in one set with others.
    Link,
}

/// A chip offers other counters for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CounterUsage {
    #[default]
    Launches,
    Samples,
}

/// Counters as people name them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterNames {
    /// Native names, short ones, sets, and the names of formulas.
    pub names: Vec<String>,
    pub formulas: BTreeMap<String, String>,
}

/// What is to be counted in a process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counting {
    Launches(LaunchCounting),
    Samples(SampleCounting),
    Stalls(StallSampling),
}

impl Counting {
    /// `None` for PC sampling, which takes the same hardware and reads no counter.
    pub fn counters(&self) -> Option<(&CounterNames, CounterUsage)> {
        match self {
            Counting::Launches(own) => Some((&own.counters, CounterUsage::Launches)),
            Counting::Samples(own) => Some((&own.counters, CounterUsage::Samples)),
            Counting::Stalls(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StallSampling {
    /// A regular expression, for any form of a kernel's name.
    pub kernels: Option<String>,
    /// In cycles, and a power of two. `None` leaves it to the backend.
    pub period: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleCounting {
    pub counters: CounterNames,
    pub interval: Nanos,
    /// How many samples can wait for a flush.
    pub most_at_once: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchCounting {
    pub counters: CounterNames,
    /// A regular expression, for any form of a kernel's name.
    pub kernels: Option<String>,
    /// Empty is all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<u32>,
    /// By their place among all the launches of a process, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispatches: Option<std::ops::Range<u64>>,
    /// Of each distinct kernel. `None` is all.
    pub launches: Option<u64>,
    /// Kernels that wait for a peer are measured too, though they may hang.
    pub communication: bool,
    /// A launch that takes longer than this to measure is reported.
    pub timeout: Nanos,
    /// Without it, each kernel is replayed.
    pub rerun: Option<Rerun>,
}

/// One of the runs of a program that is run once for each pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rerun {
    /// They are read one after another, each in as many runs as it has passes.
    pub groups: Vec<PassGroup>,
    /// From 0.
    pub run: usize,
    /// Where each run leaves its raw results for the later ones.
    pub ledger: PathBuf,
    /// What tells this process from the others in every run. The agent fills it in.
    pub process: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassGroup {
    pub natives: Vec<String>,
    pub passes: usize,
}
