//! nvprof's SQLite file.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use gpu_prof_core::{
    AnyEvent, ApiCall, ApiLayer, CopyKind, EXPORT_APPLICATION_ID, GpuWork, Kernel, Kinds, LabelTarget, Memcpy, Memset,
    MetricValue, NameId, Nanos,
};
use gpu_prof_import::nvidia_formats::nvprof::{DEVICE, END, INSTANT, PROCESS, START, STREAM, THREAD};
use gpu_prof_sink_sqlite::database::{TemporaryDatabase, link, size};
use gpu_prof_trace::EventSorter;
use rusqlite::{Connection, Result, params};
use rustc_hash::FxHashMap;

use super::calls;
use super::profile::{Profile, is_between_peers};

/// `notes` are what the file must say of itself. It is built in the folder `scratch`.
pub fn export(profile: &Profile<'_>, notes: &[String], scratch: &Path, out: &mut dyn Write) -> io::Result<()> {
    let setup = format!("PRAGMA application_id = {EXPORT_APPLICATION_ID}; {}", include_str!("schema.sql"));
    let temporary = TemporaryDatabase::new(scratch, &setup)?;

    // A time of 0 would stand for none.
    let origin = profile.trace.run().wall_origin.max(1 - profile.outline.first_start.unwrap_or(0));
    let contexts = profile.outline.queues.keys().map(|&[device, context, _]| (context, device)).collect();
    let (strings, call_ids) = Default::default();
    let mut file = File { database: &temporary.database, profile, origin, contexts, strings, call_ids, kernels: 0 };
    profile.each(Kinds::GPU_WORK, |event| file.add(event))?;
    profile.each_by_start(Kinds::CALLS, |event| file.add(event))?;
    file.add_markers()?;
    file.finish(notes).and_then(|()| temporary.commit()).map_err(io::Error::other)?;
    temporary.copy_to(out)
}

struct File<'a> {
    database: &'a Connection,
    profile: &'a Profile<'a>,
    origin: Nanos,
    /// The device of each.
    contexts: BTreeMap<u32, u32>,
    strings: FxHashMap<String, i64>,
    call_ids: FxHashMap<(ApiLayer, NameId), Option<u32>>,
    kernels: i64,
}

/// Adds a row of `column = value`. After `..`, the columns that all GPU work has come from that work.
macro_rules! insert {
    ($file:ident, $table:expr, ..$work:expr, $($column:ident = $value:expr),+ $(,)?) => {{
        let GpuWork { span, queue, correlation, .. } = $work;
        insert!(
            $file, $table, start = $file.time(span.start), end = $file.time(span.end), deviceId = queue.device,
            contextId = queue.context, streamId = queue.stream, correlationId = link(correlation), $($column = $value),+
        )
    }};
    ($file:ident, $table:expr, $first:ident = $first_value:expr $(, $column:ident = $value:expr)* $(,)?) => {{
        let columns = concat!(stringify!($first), $(",", stringify!($column)),*);
        let places = concat!("?", $(insert!(@place $column)),*);
        let mut statement = $file.database.prepare_cached(&format!("INSERT INTO {} ({columns}) VALUES ({places})", $table))?;
        statement.execute(params![$first_value $(, $value)*])?;
    }};
    (@place $column:ident) => { ",?" };
}

fn object_id(ids: [u32; 3]) -> Vec<u8> {
    ids.map(u32::to_le_bytes).concat()
}

impl File<'_> {
    fn add(&mut self, event: &AnyEvent) -> io::Result<()> {
        match event {
            AnyEvent::Kernel(kernel) => self.add_kernel(kernel),
            AnyEvent::Memcpy(copy) => self.add_copy(copy),
            AnyEvent::Memset(memset) => self.add_memset(memset),
            AnyEvent::ApiCall(call) => self.add_call(call),
            _ => Ok(()),
        }
        .map_err(io::Error::other)
    }

    fn finish(&mut self, notes: &[String]) -> Result<()> {
        self.add_counters()?;
        self.add_devices()?;
        self.add_names()?;
        for note in notes {
            insert!(self, "GPU_PROF_NOTE", text = note);
        }
        for (text, id) in &self.strings {
            insert!(self, "StringTable", _id_ = id, value = text);
        }
        Ok(())
    }

    fn time(&self, time: Nanos) -> Nanos {
        self.origin.saturating_add(time)
    }

    fn string(&mut self, text: &str) -> i64 {
        let next = self.strings.len() as i64 + 1;
        self.strings.get(text).copied().unwrap_or_else(|| *self.strings.entry(text.to_owned()).or_insert(next))
    }

    fn name(&mut self, name: NameId) -> i64 {
        self.string(self.profile.names.get(name))
    }

    fn context_on(&self, device: u32) -> Option<u32> {
        self.contexts.iter().find(|&(_, &own)| own == device).map(|(&context, _)| context)
    }

    fn add_kernel(&mut self, kernel: &Kernel) -> Result<()> {
        self.kernels += 1;
        let ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]) = (kernel.grid, kernel.block);
        insert!(
            self,
            "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL",
            ..kernel.work,
            name = self.name(kernel.name),
            gridId = self.kernels,
            completed = self.time(kernel.work.span.end),
            gridX = grid_x,
            gridY = grid_y,
            gridZ = grid_z,
            blockX = block_x,
            blockY = block_y,
            blockZ = block_z,
            registersPerThread = kernel.registers_per_thread,
            localMemoryPerThread = kernel.local_bytes_per_thread,
            staticSharedMemory = kernel.static_shared_bytes,
            dynamicSharedMemory = kernel.dynamic_shared_bytes,
        );
        Ok(())
    }

    fn add_memset(&self, memset: &Memset) -> Result<()> {
        insert!(
            self,
            "CUPTI_ACTIVITY_KIND_MEMSET",
            ..memset.work,
            value = memset.value,
            bytes = size(memset.bytes),
            memoryKind = memset.memory as u8,
        );
        Ok(())
    }

    fn add_copy(&self, copy: &Memcpy) -> Result<()> {
        let Memcpy { work, kind, source, destination, devices: [from, to], .. } = *copy;
        let (bytes, [kind_code, source, destination]) =
            (size(copy.bytes), [kind as u8, source as u8, destination as u8]);
        let migration = match kind {
            CopyKind::UnifiedHostToDevice => Some(1),
            CopyKind::UnifiedDeviceToHost => Some(2),
            CopyKind::UnifiedDeviceToDevice => Some(8),
            _ => None,
        };
        if let Some(counter) = migration {
            insert!(
                self,
                "CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER",
                counterKind = counter,
                value = bytes,
                start = self.time(work.span.start),
                end = self.time(work.span.end),
                srcId = from,
                dstId = to,
                streamId = work.queue.stream,
                processId = self.profile.process.pid,
            );
        } else if is_between_peers(copy) {
            insert!(
                self,
                "CUPTI_ACTIVITY_KIND_MEMCPY2",
                ..work,
                copyKind = kind_code,
                srcKind = source,
                dstKind = destination,
                bytes = bytes,
                srcDeviceId = from,
                srcContextId = self.context_on(from),
                dstDeviceId = to,
                dstContextId = self.context_on(to),
            );
        } else {
            insert!(
                self,
                "CUPTI_ACTIVITY_KIND_MEMCPY",
                ..work,
                copyKind = kind_code,
                srcKind = source,
                dstKind = destination,
                bytes = bytes,
            );
        }
        Ok(())
    }

    /// nvprof knows a call only by CUPTI's number. One that has none is kept by name, and not passed off as another.
    fn add_call(&mut self, call: &ApiCall) -> Result<()> {
        let profile = self.profile;
        let id = || calls::id(call.layer, profile.names.get(call.name));
        let (start, end, pid) = (self.time(call.span.start), self.time(call.span.end), profile.process.pid);
        let (thread, correlation) = (call.thread.cast_signed(), link(call.correlation));
        if let Some(id) = *self.call_ids.entry((call.layer, call.name)).or_insert_with(id) {
            let is_runtime = call.layer == ApiLayer::Runtime;
            insert!(
                self,
                if is_runtime { "CUPTI_ACTIVITY_KIND_RUNTIME" } else { "CUPTI_ACTIVITY_KIND_DRIVER" },
                cbid = id,
                start = start,
                end = end,
                processId = pid,
                threadId = thread,
                correlationId = correlation,
                returnValue = call.result,
            );
        } else {
            insert!(
                self,
                "GPU_PROF_CALL",
                name = self.name(call.name),
                layer = call.layer as u8,
                start = start,
                end = end,
                processId = pid,
                threadId = thread,
                correlationId = correlation,
                returnValue = call.result,
            );
        }
        Ok(())
    }

    /// Ranges are numbered by their starts, and marks after them.
    fn add_markers(&mut self) -> io::Result<()> {
        let (profile, mut id) = (self.profile, 0);
        let mut edges = EventSorter::new(profile.trace.scratch());
        let mut add = |event: &AnyEvent| {
            id += 1;
            edges.push([event.span().start, id, 0], (id as u64) << 1, event)?;
            match event {
                AnyEvent::Range(range) if !range.open => {
                    edges.push([range.span.end, id, 1], (id as u64) << 1 | 1, event)
                }
                _ => Ok(()),
            }
        };
        profile.each_by_start(Kinds::RANGES, &mut add)?;
        profile.each(Kinds::MARKS, &mut add)?;
        edges.drain(|tag, event| self.add_edge((tag >> 1) as i64, tag & 1 == 1, event).map_err(io::Error::other))
    }

    fn add_edge(&mut self, id: i64, is_end: bool, event: &AnyEvent) -> Result<()> {
        let (time, flags, thread, domain, name) = match *event {
            AnyEvent::Range(own) if is_end => (own.span.end, END, own.end_thread, own.domain, None),
            AnyEvent::Range(own) => (own.span.start, START, own.thread, own.domain, Some(own.name)),
            AnyEvent::Mark(own) => (own.time, INSTANT, own.thread, own.domain, Some(own.name)),
            _ => return Ok(()),
        };
        insert!(
            self,
            "CUPTI_ACTIVITY_KIND_MARKER",
            flags = flags,
            timestamp = self.time(time),
            id = id,
            objectKind = THREAD,
            objectId = object_id([self.profile.process.pid, thread, 0]),
            name = name.map_or(0, |name| self.name(name)),
            domain = if domain == NameId::default() { 0 } else { self.name(domain) },
        );
        Ok(())
    }

    /// nvprof's own tables need the numbers of counters that today's GPUs do not have.
    fn add_counters(&mut self) -> Result<()> {
        for counter in self.profile.process.hardware_counters() {
            insert!(
                self,
                "GPU_PROF_COUNTER",
                name = counter.name,
                unit = counter.unit,
                description = counter.description,
                unavailable = counter.unavailable,
            );
        }
        for own in &self.profile.measured.measurements {
            let ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]) = (own.grid, own.block);
            insert!(
                self,
                "GPU_PROF_MEASUREMENT",
                ..own.work,
                name = self.name(own.kernel),
                gridX = grid_x,
                gridY = grid_y,
                gridZ = grid_z,
                blockX = block_x,
                blockY = block_y,
                blockZ = block_z,
                counter = self.name(own.counter),
                value = own.value.map(MetricValue::get),
            );
        }
        Ok(())
    }

    fn add_devices(&mut self) -> Result<()> {
        for device in &self.profile.process.devices {
            let capability = device.compute_capability();
            insert!(
                self,
                "CUPTI_ACTIVITY_KIND_DEVICE",
                id = device.id,
                name = self.string(&device.name),
                uuid = [0u8; 16],
                computeCapabilityMajor = capability.map(|both| both / 10),
                computeCapabilityMinor = capability.map(|both| both % 10),
                globalMemorySize = size(Some(device.memory_bytes)),
                globalMemoryBandwidth = size(Some(device.memory_bytes_per_second / 1000)),
                l2CacheSize = device.l2_cache_bytes,
                coreClockRate = device.clock_khz,
                numMultiprocessors = device.multiprocessors,
                numThreadsPerWarp = device.threads_per_warp,
                maxWarpsPerMultiprocessor = device.max_warps_per_multiprocessor,
                maxBlocksPerMultiprocessor = device.max_blocks_per_multiprocessor,
                maxRegistersPerMultiprocessor = device.registers_per_multiprocessor,
                maxSharedMemoryPerMultiprocessor = device.shared_bytes_per_multiprocessor,
                maxThreadsPerBlock = device.max_threads_per_block,
            );
        }
        for (context, device) in &self.contexts {
            insert!(self, "CUPTI_ACTIVITY_KIND_CONTEXT", contextId = context, deviceId = device, computeApiKind = 1);
        }
        Ok(())
    }

    fn add_names(&mut self) -> Result<()> {
        let (process, queues) = (&self.profile.process, &self.profile.outline.queues);
        let mut named = vec![(PROCESS, [process.pid, 0, 0], process.command.join(" "))];
        for label in &process.labels {
            let (kind, objects) = match label.target {
                LabelTarget::Thread(id) => (THREAD, vec![[process.pid, id, 0]]),
                LabelTarget::Device(id) => (DEVICE, vec![[id, 0, 0]]),
                LabelTarget::Stream(id) => (STREAM, queues.keys().copied().filter(|queue| queue[2] == id).collect()),
            };
            named.extend(objects.into_iter().map(|ids| (kind, ids, label.name.clone())));
        }
        for (kind, ids, name) in named {
            insert!(
                self,
                "CUPTI_ACTIVITY_KIND_NAME",
                objectKind = kind,
                objectId = object_id(ids),
                name = self.string(&name)
            );
        }
        Ok(())
    }
}
