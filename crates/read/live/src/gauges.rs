//! What keeps its value until the next event: the bytes in each pool of memory, and the readings of each GPU.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{Batch, Chunk, Fields, GpuMetric, Kinds, MemoryPool, NameId, Nanos, TraceSource};
use gpu_prof_trace::visit;

/// Those that a snapshot has.
const SENSORS: [GpuMetric; 6] = [
    GpuMetric::Utilization,
    GpuMetric::MemoryUsed,
    GpuMetric::Power,
    GpuMetric::Temperature,
    GpuMetric::SmClock,
    GpuMetric::MemoryClock,
];

/// Each by its device.
#[derive(Clone, Debug, Default)]
pub struct Gauges {
    pub sizes: BTreeMap<u32, u64>,
    pools: BTreeMap<(u32, MemoryPool), u64>,
    sensors: BTreeMap<(u32, GpuMetric), (Nanos, f64)>,
    /// Of allocations and of samples, the end of the last chunk that was read.
    read_until: [Option<Nanos>; 2],
}

impl Gauges {
    pub fn sensor(&self, device: u32, sensor: GpuMetric) -> Option<f64> {
        self.sensors.get(&(device, sensor)).map(|&(_, value)| value)
    }

    /// What the process has allocated, without what PyTorch only keeps in its cache.
    pub fn allocated(&self, device: u32) -> Option<u64> {
        let held = [MemoryPool::Blocks, MemoryPool::Device, MemoryPool::Managed];
        held.into_iter().filter_map(|pool| self.pools.get(&(device, pool)).copied()).reduce(u64::saturating_add)
    }

    /// By PyTorch.
    pub fn reserved(&self, device: u32) -> Option<u64> {
        self.pools.get(&(device, MemoryPool::Reserved)).copied()
    }

    pub(crate) fn devices(&self) -> impl Iterator<Item = u32> {
        self.pools.keys().map(|own| own.0).chain(self.sensors.keys().map(|own| own.0))
    }

    /// Reads the chunks of one process that are new since the last call.
    pub(crate) fn update(&mut self, source: &dyn TraceSource) -> io::Result<()> {
        let run = source.run();
        let devices = run.processes.iter().flat_map(|own| &own.devices).filter(|own| own.memory_bytes > 0);
        self.sizes.extend(devices.map(|own| (own.id, own.memory_bytes)));
        let sensors = SENSORS.map(|sensor| (sensor, run.names.find(&sensor.counter().name)));
        for (at, kinds) in [Kinds::ALLOCATIONS, Kinds::SAMPLES].into_iter().enumerate() {
            // Each event of a pool has its whole total, so the last one is all that counts.
            let fields = Fields::named(kinds, &["device", "pool", "total", "counter", "value"]);
            let is_timed = |chunk: &Chunk| chunk.is_of(kinds) && chunk.span.is_possible();
            let known = self.read_until[at];
            let is_new = |chunk: &Chunk| is_timed(chunk) && known.is_none_or(|time| chunk.span.end >= time);
            visit(source, fields, is_new, |_, batch| self.add(batch, &sensors))?;
            let last = source.chunks().iter().rfind(|own| is_timed(own));
            self.read_until[at] = last.map(|own| own.span.end).or(known);
        }
        Ok(())
    }

    fn add(&mut self, batch: &Batch, sensors: &[(GpuMetric, Option<NameId>)]) {
        let runs = batch.allocations.chunk_by(|one, next| (one.device, one.pool) == (next.device, next.pool));
        for last in runs.filter_map(<[_]>::last) {
            self.pools.extend(last.place().map(|device| ((device, last.pool), last.total)));
        }
        for sample in &batch.samples {
            let sensor = sensors.iter().find(|own| own.1 == Some(sample.counter));
            let Some((&(sensor, _), value)) = sensor.zip(sample.value) else { continue };
            let reading = (sample.span.end, value.get());
            let known = self.sensors.entry((sample.device, sensor)).or_insert(reading);
            if known.0 <= reading.0 {
                *known = reading;
            }
        }
    }
}
