//! The rows that nsys and nvprof both take from CUPTI, and store under much the same names.

use gpu_prof_core::{CopyKind, Device, GpuWork, Kernel, Memcpy, MemoryKind, Memset, NameId};

use crate::sqlite::Value;

pub const LAUNCH_COLUMNS: [&str; 10] = [
    "gridX",
    "gridY",
    "gridZ",
    "blockX",
    "blockY",
    "blockZ",
    "registersPerThread",
    "staticSharedMemory",
    "dynamicSharedMemory",
    "localMemoryPerThread",
];

#[inline]
pub fn kernel(work: GpuWork, name: NameId, launch: [Value<'_>; 10]) -> Kernel {
    let [grid_x, grid_y, grid_z, block_x, block_y, block_z, registers, fixed, dynamic, local] = launch;
    Kernel {
        work,
        name,
        grid: [grid_x, grid_y, grid_z].map(Value::number),
        block: [block_x, block_y, block_z].map(Value::number),
        registers_per_thread: registers.known(),
        static_shared_bytes: fixed.known(),
        dynamic_shared_bytes: dynamic.known(),
        local_bytes_per_thread: local.known(),
        ..Kernel::default()
    }
}

pub const COPY_COLUMNS: [&str; 6] = ["bytes", "copyKind", "srcKind", "dstKind", "srcDeviceId", "dstDeviceId"];

/// The two tools number the kinds of memory differently.
#[inline]
pub fn copy(work: GpuWork, row: [Value<'_>; 6], memory: fn(Value<'_>) -> MemoryKind) -> Memcpy {
    let [bytes, kind, source, destination, from, to] = row;
    Memcpy {
        work,
        bytes: bytes.size(),
        kind: CopyKind::from_code(kind.int().unwrap_or(0)),
        source: memory(source),
        destination: memory(destination),
        devices: [from, to].map(|device| device.known().unwrap_or(work.queue.device)),
        ..Memcpy::default()
    }
}

pub const MEMSET_COLUMNS: [&str; 3] = ["bytes", "value", "memKind|memoryKind"];

#[inline]
pub fn memset(work: GpuWork, [bytes, value, kind]: [Value<'_>; 3], memory: fn(Value<'_>) -> MemoryKind) -> Memset {
    Memset { work, bytes: bytes.size(), value: value.number(), memory: memory(kind), ..Memset::default() }
}

/// Later releases of nsys have the first of each pair. Where the second has another unit, both are columns.
pub const DEVICE_COLUMNS: [&str; 17] = [
    "name",
    "id|deviceId",
    "computeMajor|computeCapabilityMajor",
    "computeMinor|computeCapabilityMinor",
    "totalMemory|globalMemorySize",
    "memoryBandwidth",
    "globalMemoryBandwidth",
    "clockRate",
    "coreClockRate",
    "l2CacheSize",
    "smCount|numMultiprocessors",
    "threadsPerWarp|numThreadsPerWarp",
    "maxWarpsPerSm|maxWarpsPerMultiprocessor",
    "maxBlocksPerSm|maxBlocksPerMultiprocessor",
    "maxRegistersPerSm|maxRegistersPerMultiprocessor",
    "maxShmemPerSm|maxSharedMemoryPerMultiprocessor",
    "maxThreadsPerBlock",
];

pub fn device(name: String, row: [Value<'_>; 17]) -> Device {
    let [_, id, major, minor, memory, bytes_per_second, kilobytes_per_second, hertz, kilohertz, limits @ ..] = row;
    let [l2, multiprocessors, warp, warps, blocks, registers, shared, threads] = limits.map(Value::number);
    Device {
        id: id.number(),
        name,
        uuid: String::new(),
        architecture: major.known().map(|major| format!("sm_{major}{}", minor.number())).unwrap_or_default(),
        memory_bytes: memory.size().unwrap_or(0),
        memory_bytes_per_second: bytes_per_second.size().unwrap_or(u64::from(kilobytes_per_second.number()) * 1000),
        l2_cache_bytes: l2,
        clock_khz: hertz.size().map_or(kilohertz.number(), |hertz| (hertz / 1000) as u32),
        multiprocessors,
        threads_per_warp: warp,
        max_warps_per_multiprocessor: warps,
        max_blocks_per_multiprocessor: blocks,
        registers_per_multiprocessor: registers,
        shared_bytes_per_multiprocessor: shared,
        max_threads_per_block: threads,
    }
}
