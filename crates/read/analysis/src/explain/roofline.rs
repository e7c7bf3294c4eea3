//! Places each measured kernel under the roofs of its device's memory and arithmetic.

use std::collections::BTreeMap;

use gpu_prof_core::{Batch, Measurement, NameForm, NameId, Nanos};

use super::architectures::Architecture;
use super::inventory::{Gpu, Inventory};
use super::tally::Tally;
use super::{Bound, Roofline};

pub struct Placed {
    pub kernel: NameId,
    pub roofline: Roofline,
    /// The mean of a launch.
    pub duration: Nanos,
    /// That of its measured launches, which the timeline lacks.
    pub untimed: Nanos,
    /// Nothing tells how busy the units of plain arithmetic were, so it may be nearer to a roof than it seems.
    pub lacks_a_roof: bool,
}

/// Of some launches. The shares are weighted by time.
#[derive(Clone, Copy, Default)]
struct Totals {
    launches: f64,
    seconds: f64,
    /// How long memory, and arithmetic, would have taken at their peaks.
    memory_seconds: f64,
    compute_seconds: f64,
    bytes: f64,
    flop: f64,
    /// The part of `compute_seconds` that the operations explain, where the peaks are known.
    flop_seconds: f64,
    lacks_a_roof: bool,
}

pub fn of(inventory: &Inventory<'_>, gpu: &Gpu, steady: &Tally) -> Vec<Placed> {
    let mut timed = BTreeMap::<NameId, (u64, Nanos)>::new();
    for (&subject, own) in &steady.uses {
        let (count, time) =
            timed.entry(inventory.subjects[subject as usize].kernel_name().unwrap_or_default()).or_default();
        (*count, *time) = (*count + own.count, *time + own.time);
    }
    let (mut kernels, measured) =
        (BTreeMap::<NameId, Totals>::new(), Batch { measurements: gpu.measurements.clone(), ..Batch::default() });
    for values in measured.measured_launches() {
        let (kernel, mut totals) = (values[0].kernel, kernels.get(&values[0].kernel).copied().unwrap_or_default());
        let usual = timed.get(&kernel).map(|&(count, time)| time as f64 / count as f64);
        kernels.extend(totals.add(inventory, gpu, values, usual).map(|()| (kernel, totals)));
    }
    let place = |(kernel, totals): (NameId, Totals)| {
        let Totals { launches, seconds, memory_seconds, compute_seconds, bytes, flop, flop_seconds, lacks_a_roof } =
            totals;
        let rate = |amount: f64, per: f64| (amount > 0.0 && per > 0.0).then(|| amount / per);
        let untimed = (seconds * 1e9) as Nanos;
        let roofline = Roofline {
            kernel: inventory.run.names.kernel(kernel, NameForm::Demangled).into_owned(),
            device: gpu.name.clone(),
            bound: if memory_seconds >= compute_seconds { Bound::Memory } else { Bound::Compute },
            share: memory_seconds.max(compute_seconds) / seconds,
            total_ns: untimed.saturating_add(timed.get(&kernel).map_or(0, |&(_, time)| time)),
            flop_per_byte: rate(flop, bytes),
            flop_per_second: rate(flop, seconds),
            roof_flop_per_second: rate(flop, flop_seconds),
            roof_bytes_per_second: rate(bytes, memory_seconds),
        };
        Placed { kernel, roofline, duration: (seconds * 1e9 / launches) as Nanos, untimed, lacks_a_roof }
    };
    let mut placed = Vec::from_iter(kernels.into_iter().map(place));
    placed.sort_by_key(|own| -own.roofline.total_ns);
    placed
}

impl Totals {
    /// `None` if the counters do not tell of both memory and arithmetic. `usual` is the kernel's traced duration.
    fn add(&mut self, inventory: &Inventory<'_>, gpu: &Gpu, values: &[Measurement], usual: Option<f64>) -> Option<()> {
        let value = |name| Some(values.iter().find(|own| inventory.run.names.get(own.counter) == name)?.value?.get());
        let seconds = value("kernel_time").or(usual).filter(|&nanos| nanos > 0.0)? / 1e9;
        let busy = |name| value(name).map(|percent| seconds * percent / 100.0);

        let bytes = value("dram_bytes").or_else(|| Some(value("dram_read_bytes")? + value("dram_write_bytes")?));
        let architecture = Architecture::of(&gpu.device);
        let bandwidth = architecture.memory_bytes_per_second(&gpu.device);
        let memory_seconds = busy("dram_busy").or_else(|| Some(bytes? / bandwidth?))?;

        let flops = ["flop_count_hp", "flop_count_sp", "flop_count_dp"].map(value);
        let peaks = architecture.flop_per_second(&gpu.device);
        // Double precision has units of its own, as the tensor cores have.
        let plain = || {
            let seconds =
                |at: usize| flops[at].filter(|&flop| flop > 0.0).map_or(Some(0.0), |flop| Some(flop / peaks[at]?));
            Some((seconds(0)? + seconds(1)?).max(seconds(2)?))
        };
        let plain = plain().filter(|_| flops.iter().any(Option::is_some) && peaks.iter().any(Option::is_some));
        let flop_seconds = plain.map(|plain| plain.max(busy("tensor_active").unwrap_or(0.0)));
        let overall = busy("sm_throughput").or(busy("valu_busy"));
        let compute_seconds = [plain, overall, busy("tensor_active")].into_iter().flatten().reduce(f64::max)?;

        self.lacks_a_roof |= plain.or(overall).is_none();
        self.launches += 1.0;
        self.seconds += seconds;
        self.memory_seconds += memory_seconds;
        self.compute_seconds += compute_seconds;
        self.bytes += bytes.unwrap_or(0.0);
        self.flop += flops.into_iter().chain([value("flop_count_tensor")]).flatten().sum::<f64>();
        self.flop_seconds += flop_seconds.unwrap_or(0.0);
        Some(())
    }
}
