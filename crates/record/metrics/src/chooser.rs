//! Which launches are measured.

use gpu_prof_core::{Batch, Counter, GpuWork, Host, LaunchCounting, Measurement, MetricValue, Problem, ProblemKind};
use gpu_prof_strings::symbol;
use regex::Regex;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub kernel: &'a [u8],
    pub device: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

/// A launch that is to be measured. The same launch has the same ticket in every run of the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub kernel: String,
    pub device: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// How many like it came before.
    pub occurrence: u64,
}

impl Ticket {
    /// The launch's values as events.
    pub fn measurements(
        &self,
        work: GpuWork,
        counters: &[Counter],
        values: Vec<Option<f64>>,
        host: &dyn Host,
    ) -> Batch {
        let (kernel, mut batch) = (host.intern(self.kernel.as_bytes()), Batch::default());
        let measurement = |(counter, value): (&Counter, Option<f64>)| {
            let (counter, value) = (host.intern(counter.name.as_bytes()), value.and_then(MetricValue::new));
            Measurement { work, kernel, grid: self.grid, block: self.block, counter, value }
        };
        batch.measurements.extend(counters.iter().zip(values).map(measurement));
        batch
    }
}

pub enum Verdict {
    Measure(Ticket),
    Pass,
    /// It is passed over, and is the first of its name, so the user is told.
    Note(Problem),
}

/// The launches that may be measured at all.
pub struct LaunchFilter {
    pattern: Option<Regex>,
    devices: Vec<u32>,
    dispatches: std::ops::Range<u64>,
}

impl LaunchFilter {
    pub fn new(counting: &LaunchCounting) -> Result<LaunchFilter, Problem> {
        let wrong = |error| Problem::new(ProblemKind::CountersFailed, format!("No counters are read: {error}"), "");
        Ok(LaunchFilter {
            pattern: counting.kernels.as_deref().map(Regex::new).transpose().map_err(wrong)?,
            devices: counting.devices.clone(),
            dispatches: counting.dispatches.clone().unwrap_or(0..u64::MAX),
        })
    }

    /// `number` counts the launches of a process, from 0.
    #[inline]
    pub fn has_place(&self, number: u64, device: u32) -> bool {
        self.dispatches.contains(&number) && (self.devices.is_empty() || self.devices.contains(&device))
    }

    pub fn has_kernel(&self, name: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| symbol::in_any_form(name, |form| pattern.is_match(form)))
    }
}

/// Grows with the number of distinct kernels.
pub struct Chooser {
    filter: LaunchFilter,
    launches_seen: u64,
    limit: u64,
    communication: bool,
    /// By name. `None` for a kernel that is never measured.
    kernels: FxHashMap<Box<[u8]>, Option<Shapes>>,
}

/// How many launches have been measured, by device, grid and block.
type Shapes = FxHashMap<(u32, [u32; 3], [u32; 3]), u64>;

impl Chooser {
    pub fn new(counting: &LaunchCounting) -> Result<Chooser, Problem> {
        Ok(Chooser {
            filter: LaunchFilter::new(counting)?,
            launches_seen: 0,
            limit: counting.launches.unwrap_or(u64::MAX),
            communication: counting.communication,
            kernels: FxHashMap::default(),
        })
    }

    #[inline]
    pub fn choose(&mut self, launch: &Launch<'_>) -> Verdict {
        self.launches_seen += 1;
        if self.filter.has_place(self.launches_seen - 1, launch.device) {
            self.choose_by_kernel(launch)
        } else {
            Verdict::Pass
        }
    }

    /// How many like it have been measured, if one more would be. It does not count as a launch.
    pub fn would_measure(&self, &Launch { kernel, device, grid, block }: &Launch<'_>) -> Option<u64> {
        let count = match self.kernels.get(kernel) {
            Some(shapes) => shapes.as_ref()?.get(&(device, grid, block)).copied().unwrap_or(0),
            None => self.filter.has_kernel(&String::from_utf8_lossy(kernel)).then_some(0)?,
        };
        let next = self.launches_seen.max(self.filter.dispatches.start);
        (count < self.limit && self.filter.has_place(next, device)).then_some(count)
    }

    #[inline]
    fn choose_by_kernel(&mut self, launch: &Launch<'_>) -> Verdict {
        let Launch { kernel, device, grid, block } = *launch;
        let Some(shapes) = self.kernels.get_mut(kernel) else {
            return self.meet(kernel).map_or_else(|| self.choose_by_kernel(launch), Verdict::Note);
        };
        match shapes.as_mut().map(|shapes| shapes.entry((device, grid, block)).or_default()) {
            Some(count) if *count < self.limit => {
                let (kernel, occurrence) = (String::from_utf8_lossy(kernel).into_owned(), *count);
                *count += 1;
                Verdict::Measure(Ticket { kernel, device, grid, block, occurrence })
            }
            _ => Verdict::Pass,
        }
    }

    #[cold]
    fn meet(&mut self, kernel: &[u8]) -> Option<Problem> {
        let name = String::from_utf8_lossy(kernel);
        let is_wanted = self.filter.has_kernel(&name);
        // Its peer is not there when it is replayed.
        let waits = !self.communication && symbol::is_communication(&name);
        self.kernels.insert(kernel.into(), (is_wanted && !waits).then(Shapes::default));
        (is_wanted && waits).then(|| {
            let cause = format!(
                "Not measured: {}, a communication kernel, which would hang if replayed",
                symbol::shorten(&name, 60)
            );
            Problem::new(ProblemKind::NotMeasured, cause, "--communication-kernels measures it all the same")
        })
    }
}
