//! Each kind of event as a row of nsys's.

use gpu_prof_core::{Batch, GpuWork, GraphNode, MemoryKind, MetricValue, ProcessId, RangeStyle, Run};
use gpu_prof_import::nvidia_formats::nsys::{MARK, PUSH_POP, START_END};
use rusqlite::{Connection, Result};

use crate::database::{link, size};
use crate::ids::Ids;
use crate::insert::{Insert, known, unless_zero};

const WORK: &str = "start,end,deviceId,contextId,greenContextId,streamId,correlationId,globalPid,graphNodeId";
const LAUNCH: &str = "demangledName,shortName,mangledName,gridX,gridY,gridZ,blockX,blockY,blockZ";
pub const MARKERS: &str = "start,end,eventType,rangeId,globalTid,endGlobalTid,domainId,text";

pub fn add(database: &Connection, ids: &mut Ids, run: &Run, process: ProcessId, batch: &Batch) -> Result<()> {
    ids.stacks.extend(batch.stacks());
    let mut rows = Rows { database, ids, run, process };
    rows.add_gpu_work(batch)?;
    rows.add_calls(batch)?;
    rows.add_markers(batch)?;
    rows.add_counters(batch)
}

struct Rows<'a> {
    database: &'a Connection,
    ids: &'a mut Ids,
    run: &'a Run,
    process: ProcessId,
}

impl Rows<'_> {
    fn work(&mut self, GpuWork { span, queue, correlation, graph }: GpuWork, node: GraphNode) -> [Option<i64>; 9] {
        self.ids.note_stream(self.process, queue);
        let [device, context, green, stream] =
            [queue.device, queue.context, queue.green_context, queue.stream].map(known);
        let node = unless_zero(node.id_in(graph) as i64);
        [
            Some(span.start),
            Some(span.end),
            device,
            context,
            green,
            stream,
            link(correlation),
            self.ids.process(self.process),
            node,
        ]
    }

    fn add_gpu_work(&mut self, batch: &Batch) -> Result<()> {
        let resources = "registersPerThread,staticSharedMemory,dynamicSharedMemory,localMemoryPerThread";
        let mut kernels = Insert::new(self.database, "CUPTI_ACTIVITY_KIND_KERNEL", &[WORK, LAUNCH, resources])?;
        for own in &batch.kernels {
            let resources = [
                own.registers_per_thread,
                own.static_shared_bytes,
                own.dynamic_shared_bytes,
                own.local_bytes_per_thread,
            ];
            let ([grid, block], names) = (shapes([own.grid, own.block]), self.ids.kernel(&self.run.names, own.name));
            kernels.numbers(&[
                &self.work(own.work, own.graph_node()),
                &names,
                &grid,
                &block,
                &resources.map(|own| own.and_then(known)),
            ])?;
        }
        let what = "bytes,copyKind,srcKind,dstKind,srcDeviceId,dstDeviceId";
        let mut copies = Insert::new(self.database, "CUPTI_ACTIVITY_KIND_MEMCPY", &[WORK, what])?;
        for own in &batch.copies {
            let what = [size(own.bytes), Some(own.kind as i64), memory(own.source), memory(own.destination)];
            let peers = own.devices.map(|device| known(device).filter(|_| own.devices != [own.work.queue.device; 2]));
            copies.numbers(&[&self.work(own.work, own.graph_node()), &what, &peers])?;
        }
        let mut memsets = Insert::new(self.database, "CUPTI_ACTIVITY_KIND_MEMSET", &[WORK, "bytes,value,memKind"])?;
        batch.memsets.iter().try_for_each(|own| {
            memsets.numbers(&[
                &self.work(own.work, own.graph_node()),
                &[size(own.bytes), known(own.value), memory(own.memory)],
            ])
        })
    }

    fn add_calls(&mut self, batch: &Batch) -> Result<()> {
        let columns = "start,end,eventClass,globalTid,correlationId,nameId,returnValue,callchainId";
        let mut calls = Insert::new(self.database, "CUPTI_ACTIVITY_KIND_RUNTIME", &[columns])?;
        batch.calls.iter().try_for_each(|own| {
            let (thread, name) =
                (self.ids.thread(self.process, own.thread), self.ids.string(self.run.names.get(own.name)));
            let first = [own.span.start, own.span.end, own.layer as i64, thread].map(Some);
            calls.numbers(&[
                &first,
                &[link(own.correlation), name, own.result.and_then(known), unless_zero(own.stack.0)],
            ])
        })
    }

    fn add_markers(&mut self, batch: &Batch) -> Result<()> {
        let (mut markers, names) = (Insert::new(self.database, "NVTX_EVENTS", &[MARKERS])?, &self.run.names);
        for own in &batch.ranges {
            let [thread, end_thread] = [own.thread, own.end_thread].map(|id| self.ids.thread(self.process, id));
            let is_loose = own.style == RangeStyle::StartEnd;
            self.ids.range_count += i64::from(is_loose);
            let (kind, id) = if is_loose { (START_END, Some(self.ids.range_count)) } else { (PUSH_POP, None) };
            let (end_thread, domain) =
                ((thread != end_thread).then_some(end_thread), self.ids.domain(self.process, own.domain, thread));
            let numbers = [Some(own.span.start), Some(own.span.end), known(kind), id, Some(thread), end_thread, domain];
            markers.mixed(&numbers, &[&names.get(own.name)])?;
        }
        batch.marks.iter().try_for_each(|own| {
            let thread = self.ids.thread(self.process, own.thread);
            let domain = self.ids.domain(self.process, own.domain, thread);
            markers
                .mixed(&[Some(own.time), None, known(MARK), None, Some(thread), None, domain], &[&names.get(own.name)])
        })
    }

    fn add_counters(&mut self, batch: &Batch) -> Result<()> {
        let (names, process) = (&self.run.names, &self.run.processes[self.process.0]);
        let mut measured = Insert::new(self.database, "GPU_PROF_MEASUREMENTS", &[WORK, LAUNCH, "counter,unit,value"])?;
        for own in &batch.measurements {
            let ([grid, block], counter) = (shapes([own.grid, own.block]), names.get(own.counter));
            let numbers =
                [&self.work(own.work, GraphNode::default())[..], &self.ids.kernel(names, own.kernel), &grid, &block]
                    .concat();
            measured.mixed(&numbers, &[&counter, &process.unit_of(counter), &own.value.map(MetricValue::get)])?;
        }
        let mut samples = Insert::new(self.database, "GPU_METRICS", &["rawTimestamp,timestamp,typeId,metricId,value"])?;
        batch.samples.iter().try_for_each(|own| {
            let (time, metric) = (Some(own.span.end), self.ids.metric(self.process, own.device, own.counter));
            samples.mixed(&[time, time, known(own.device), metric], &[&own.value.map(MetricValue::get)])
        })
    }
}

fn shapes(shapes: [[u32; 3]; 2]) -> [[Option<i64>; 3]; 2] {
    shapes.map(|shape| shape.map(unless_zero))
}

/// nsys counts from pageable, and has "unknown" last.
pub fn memory(kind: MemoryKind) -> Option<i64> {
    match kind {
        MemoryKind::Unrecorded => None,
        MemoryKind::Unknown => Some(7),
        kind => Some(kind as i64 - 1),
    }
}
