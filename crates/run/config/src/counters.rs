//! The `[counters]` table, and what it asks of a run.

use std::collections::BTreeMap;

use gpu_prof_core::{CounterNames, Counting, LaunchCounting, Nanos, SampleCounting, StallSampling};
use schemars::JsonSchema;
use serde::Deserialize;

use super::counter_file::{CounterFile, Filters};
use super::values::{
    CounterName, FormulaName, FormulaText, Interval, Launches, Pattern, ReplayMode, SampleInterval, StallPeriod,
};
use crate::usage::{Usage, Warn};

const DEFAULT_LAUNCHES: u64 = 3;
const DEFAULT_TIMEOUT: Nanos = 60_000_000_000;
const DEFAULT_SAMPLE_INTERVAL: Nanos = 1_000_000;
/// Each takes kilobytes while it waits, so flushes come at least this often.
const MOST_SAMPLES_IN_A_FLUSH: Nanos = 2000;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Counters {
    /// What to measure for each kernel, as in `names = ["ipc", "dram_read_bytes"]`, or a set such as "overview".
    #[schemars(extend("x-flag" = "counters"))]
    pub names: Option<Vec<CounterName>>,
    /// Only kernels whose name has a match, as in `kernels = "gemm|conv"`.
    #[schemars(extend("x-flag" = "kernels"))]
    pub kernels: Option<Pattern>,
    /// How many launches of each distinct kernel to measure, as in `launches = 3`, or "all".
    #[schemars(extend("x-flag" = "launches"))]
    pub launches: Option<Launches>,
    /// What is run again for each pass, as in `replay = "kernel"`, or "application".
    #[schemars(extend("x-flag" = "replay"))]
    pub replay: Option<ReplayMode>,
    /// Whether to measure kernels that wait for a peer, though they may hang, as in `communication = true`.
    #[schemars(extend("x-flag" = "communication-kernels"))]
    pub communication: Option<bool>,
    /// How long one launch may take to measure before it is reported, as in `timeout = "60s"`.
    #[schemars(extend("x-flag" = "replay-timeout"))]
    pub timeout: Option<Interval>,
    /// Formulas that `names` and `sample` can name, as in `derived.intensity = "flop_count_sp / dram_read_bytes"`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub derived: BTreeMap<FormulaName, FormulaText>,
    /// What to sample over time, with no replay, as in `sample = ["overview"]`.
    #[schemars(extend("x-flag" = "sample"))]
    pub sample: Option<Vec<CounterName>>,
    /// The time that one sample covers, as in `sample_interval = "1ms"`.
    #[schemars(extend("x-flag" = "sample-interval"))]
    pub sample_interval: Option<SampleInterval>,
    /// Whether to sample the kernels' program counters, for the lines that stall, as in `stalls = true`.
    #[schemars(extend("x-flag" = "stalls"))]
    pub stalls: Option<bool>,
    /// The cycles between two of those samples, as in `stall_period = 131072`.
    #[schemars(extend("x-flag" = "stall-period"))]
    pub stall_period: Option<StallPeriod>,
}

impl Counters {
    /// Takes from `lower` whatever this does not set.
    pub fn over(self, mut lower: Counters) -> Counters {
        lower.derived.extend(self.derived);
        // A run does one of the three, so a layer that asks for any has the say.
        let (names, sample, stalls) = if self.names.is_some() || self.sample.is_some() || self.stalls == Some(true) {
            (self.names, self.sample, self.stalls)
        } else {
            (lower.names, lower.sample, self.stalls.or(lower.stalls))
        };
        Counters {
            names,
            sample,
            stalls,
            stall_period: self.stall_period.or(lower.stall_period),
            kernels: self.kernels.or(lower.kernels),
            launches: self.launches.or(lower.launches),
            replay: self.replay.or(lower.replay),
            communication: self.communication.or(lower.communication),
            timeout: self.timeout.or(lower.timeout),
            derived: lower.derived,
            sample_interval: self.sample_interval.or(lower.sample_interval),
        }
    }

    pub fn formulas(&self) -> BTreeMap<String, String> {
        self.derived.iter().map(|(name, formula)| (name.0.clone(), formula.0.clone())).collect()
    }

    /// As rocprof does, it measures every launch that a counter file lets through.
    pub fn for_launches(&self, names: &[CounterName], warn: Warn) -> Result<Counting, Usage> {
        let (counters, filters) = read_counter_names(names, &self.formulas(), warn)?;
        let mut counting = LaunchCounting {
            counters,
            kernels: self.kernels.clone().map(|pattern| pattern.0),
            launches: self.launches.map_or(filters.is_none().then_some(DEFAULT_LAUNCHES), |launches| launches.0),
            communication: self.communication.unwrap_or(false),
            timeout: self.timeout.as_ref().map_or(DEFAULT_TIMEOUT, |timeout| timeout.0),
            ..LaunchCounting::default()
        };
        filters.inspect(|filters| filters.apply(&mut counting));
        Ok(Counting::Launches(counting))
    }

    /// Sampling may shorten `flush_interval`.
    pub fn counting(&self, flush_interval: &mut Nanos, warn: Warn) -> Result<Option<Counting>, Usage> {
        let named = |names: &Option<Vec<CounterName>>| {
            Some(counter_names(names.as_deref()?, &self.formulas())).filter(|counters| !counters.names.is_empty())
        };
        Ok(match (named(&self.names), named(&self.sample)) {
            (None, None) if self.stalls == Some(true) => Some(Counting::Stalls(StallSampling {
                kernels: self.kernels.clone().map(|pattern| pattern.0),
                period: self.stall_period.map(|period| period.0),
            })),
            (names, _) if self.stalls == Some(true) => {
                let other = if names.is_some() { "--counters" } else { "--sample" };
                return Err(Usage(format!(
                    "--stalls and {other} each need the GPU's counters to themselves. Give each a run, and then name both \
                     recordings to `gpu-prof explain`"
                )));
            }
            (None, None) => None,
            (Some(_), None) => Some(self.for_launches(self.names.as_deref().unwrap_or_default(), warn)?),
            (None, Some(counters)) => {
                let interval = self.sample_interval.as_ref().map_or(DEFAULT_SAMPLE_INTERVAL, |interval| interval.0);
                *flush_interval = (*flush_interval).min(interval * MOST_SAMPLES_IN_A_FLUSH);
                // A flush can be late, on a busy machine.
                let most_at_once = (4 * *flush_interval / interval).max(1024) as u32;
                Some(Counting::Samples(SampleCounting { counters, interval, most_at_once }))
            }
            (Some(_), Some(_)) => {
                let clash = "counters cannot be both measured for each kernel and sampled, since each needs the hardware to itself";
                return Err(Usage(format!("{clash}. Give --counters and --sample a run each")));
            }
        })
    }
}

/// With the counters of each `@FILE` in its place, and the filters of the last.
pub fn read_counter_names(
    entries: &[CounterName],
    formulas: &BTreeMap<String, String>,
    warn: Warn,
) -> Result<(CounterNames, Option<Filters>), Usage> {
    let (mut counters, mut filters) = (counter_names(entries, formulas), None);
    for name in std::mem::take(&mut counters.names) {
        let Some(path) = name.strip_prefix('@') else {
            counters.names.push(name);
            continue;
        };
        let file = CounterFile::read(path.as_ref(), warn)?;
        if file.lines.iter().all(|line| line.names.is_empty()) {
            return Err(Usage(format!("{path} names no counter. A run without --counters gives the kernels' times")));
        }
        counters.names.extend(file.lines.into_iter().flat_map(|line| line.names));
        filters = Some(file.filters);
    }
    Ok((counters, filters))
}

/// An entry can also be `NAME=FORMULA`, or in a config several names with commas between them.
pub fn counter_names(entries: &[CounterName], formulas: &BTreeMap<String, String>) -> CounterNames {
    let mut counters = CounterNames { names: Vec::new(), formulas: formulas.clone() };
    for (name, formula) in entries.iter().flat_map(|entry| &entry.0) {
        counters.names.push(name.clone());
        counters.formulas.extend(formula.clone().map(|formula| (name.clone(), formula)));
    }
    counters
}
