//! Copies and memsets, whose kind Kineto puts in their names, and Cuspy in their arguments.

use gpu_prof_core::{CopyKind, GpuWork, Memcpy, MemoryKind, Memset};

use super::event::Event;
use super::spellings::{bracketed, direction_in, memory};

/// With some releases of ROCm, copies are filed among the kernels, under rocprofiler-sdk's or roctracer's name for them.
pub fn is_copy(kernel: &[u8]) -> bool {
    amd_direction(kernel).is_some()
}

pub fn is_memset(kernel: &[u8]) -> bool {
    kernel == b"FillBuffer"
}

pub fn copy(event: &Event, work: GpuWork) -> Memcpy {
    let (name, values) = (String::from_utf8_lossy(&event.name), &event.values);
    let [source, destination] = memories(event, &name);
    Memcpy {
        work,
        bytes: values.bytes,
        kind: values.direction.or_else(|| amd_direction(&event.name)).unwrap_or_else(|| direction_in(&name)),
        source,
        destination,
        devices: values.peers.map(|peer| peer.unwrap_or(work.queue.device)),
        ..Memcpy::default()
    }
}

pub fn memset(event: &Event, work: GpuWork) -> Memset {
    let [memory, _] = memories(event, &String::from_utf8_lossy(&event.name));
    Memset { work, bytes: event.values.bytes, value: event.values.value.unwrap_or(0), memory, ..Memset::default() }
}

fn memories(event: &Event, name: &str) -> [MemoryKind; 2] {
    let mut sides = bracketed(name).unwrap_or_default().split("->").map(|side| memory(side.trim().as_bytes()));
    event.values.memories.map(|told| told.or(sides.next().flatten()).unwrap_or(MemoryKind::Unrecorded))
}

fn amd_direction(name: &[u8]) -> Option<CopyKind> {
    Some(match name {
        b"MEMORY_COPY_HOST_TO_DEVICE" | b"CopyHostToDevice" => CopyKind::HostToDevice,
        b"MEMORY_COPY_DEVICE_TO_HOST" | b"CopyDeviceToHost" => CopyKind::DeviceToHost,
        b"MEMORY_COPY_DEVICE_TO_DEVICE" | b"CopyDeviceToDevice" => CopyKind::DeviceToDevice,
        b"MEMORY_COPY_HOST_TO_HOST" => CopyKind::HostToHost,
        b"MEMORY_COPY_NONE" => CopyKind::Unknown,
        _ => return None,
    })
}
