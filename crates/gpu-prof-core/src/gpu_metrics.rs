//! A GPU's own state. It is stored as samples, which only their names tell from those of hardware counters.

use crate::{Batch, Counter, Names, Process, Run, Sample};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GpuMetric {
    Power,
    Energy,
    SmClock,
    MemoryClock,
    Temperature,
    MemoryUsed,
    Utilization,
    /// It is 1 while that holds the clocks down. It has no samples otherwise, but for one of 0 after each time.
    Throttled(ThrottleReason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThrottleReason {
    ClockSetting,
    PowerLimit,
    Temperature,
    PowerBrake,
    /// Where the GPU does not say whether for heat or for power.
    Hardware,
}

impl ThrottleReason {
    pub const ALL: [ThrottleReason; 5] =
        [Self::ClockSetting, Self::PowerLimit, Self::Temperature, Self::PowerBrake, Self::Hardware];
}

impl GpuMetric {
    pub fn named(name: &str) -> Option<GpuMetric> {
        use GpuMetric::*;
        let plain = [Power, Energy, SmClock, MemoryClock, Temperature, MemoryUsed, Utilization];
        plain.into_iter().chain(ThrottleReason::ALL.map(Throttled)).find(|own| own.words()[0] == name)
    }

    pub fn counter(self) -> Counter {
        let [name, unit, description] = self.words().map(str::to_owned);
        Counter { name, unit, description, unavailable: false }
    }

    fn words(self) -> [&'static str; 3] {
        match self {
            GpuMetric::Power => ["gpu_power", "W", "What the board draws"],
            GpuMetric::Energy => ["gpu_energy", "J", "What the board has used during the sample"],
            GpuMetric::SmClock => ["gpu_sm_clock", "MHz", "The clock of the multiprocessors"],
            GpuMetric::MemoryClock => ["gpu_memory_clock", "MHz", "The clock of the memory"],
            GpuMetric::Temperature => ["gpu_temperature", "°C", "The temperature of the chip"],
            GpuMetric::MemoryUsed => ["gpu_memory_used", "B", "The memory that all processes hold"],
            GpuMetric::Utilization => ["gpu_utilization", "%", "Time in which a kernel of any process ran"],
            GpuMetric::Throttled(reason) => match reason {
                ThrottleReason::ClockSetting => ["gpu_throttled_by_clock_setting", "", "The clocks are set to a limit"],
                ThrottleReason::PowerLimit => ["gpu_throttled_by_power_limit", "", "The board is at its power limit"],
                ThrottleReason::Temperature => ["gpu_throttled_by_temperature", "", "The GPU or its memory is too hot"],
                ThrottleReason::PowerBrake => ["gpu_throttled_by_power_brake", "", "The power supply asks for less"],
                ThrottleReason::Hardware => ["gpu_throttled_by_hardware", "", "The board protects itself"],
            },
        }
    }
}

/// Those of one device, through its vendor's management library. What cannot be read is left out.
pub trait Sensors {
    /// All but the energy.
    fn read(&mut self) -> Vec<(GpuMetric, f64)>;

    /// The joules since some moment. It can take milliseconds.
    fn total_energy(&self) -> Option<f64>;
}

impl Process {
    /// Those that the user asked for.
    pub fn hardware_counters(&self) -> impl Iterator<Item = &Counter> {
        self.counters.iter().filter(|own| GpuMetric::named(&own.name).is_none())
    }
}

impl Run {
    pub fn has_hardware_counters(&self) -> bool {
        self.processes.iter().any(|process| process.hardware_counters().next().is_some())
    }
}

impl Batch {
    pub fn hardware_samples(&self, names: &Names) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(|own| GpuMetric::named(names.get(own.counter)).is_none())
    }
}
