//! AMD SMI, for what a device's sensors read.

use std::ffi::c_void;
use std::ops::RangeInclusive;
use std::path::Path;

use gpu_prof_core::{GpuMetric, Sensors, ThrottleReason};

use super::library;

type Handle = *mut c_void;

const INIT_GPUS: u64 = 2;
const MEMORY_VRAM: u32 = 0;
/// The first number of the library's version, from ROCm 6.0 to 7. In these, [`Metrics`] has only grown at its end.
const KNOWN_VERSIONS: RangeInclusive<u32> = 23..=26;

/// Room for `amdsmi_gpu_metrics_t`, which has 4,544 bytes in ROCm 7.0. A field that the GPU lacks has all its bits set.
#[repr(C, align(8))]
struct Metrics([u8; 1 << 14]);

/// Offsets in that.
mod field {
    pub const TEMPERATURE_EDGE: usize = 4;
    pub const TEMPERATURE_HOTSPOT: usize = 6;
    pub const AVERAGE_GFX_ACTIVITY: usize = 16;
    pub const AVERAGE_SOCKET_POWER: usize = 22;
    pub const CURRENT_GFXCLK: usize = 54;
    pub const CURRENT_UCLK: usize = 58;
    pub const CURRENT_SOCKET_POWER: usize = 120;
    // From ROCm 6.3 on, these count the time spent throttled.
    pub const PROCHOT_RESIDENCY: usize = 432;
    pub const PPT_RESIDENCY: usize = 440;
    pub const SOCKET_THERMAL_RESIDENCY: usize = 448;
    pub const VR_THERMAL_RESIDENCY: usize = 456;
    pub const HBM_THERMAL_RESIDENCY: usize = 464;
}

const RESIDENCIES: [(usize, ThrottleReason); 5] = [
    (field::PPT_RESIDENCY, ThrottleReason::PowerLimit),
    (field::PROCHOT_RESIDENCY, ThrottleReason::Temperature),
    (field::SOCKET_THERMAL_RESIDENCY, ThrottleReason::Temperature),
    (field::VR_THERMAL_RESIDENCY, ThrottleReason::Temperature),
    (field::HBM_THERMAL_RESIDENCY, ThrottleReason::Temperature),
];

impl Metrics {
    fn bytes<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.0[offset..].first_chunk().copied().filter(|own| *own != [u8::MAX; N])
    }

    fn short(&self, offset: usize) -> Option<f64> {
        self.bytes(offset).map(|own| u16::from_ne_bytes(own).into())
    }
}

#[derive(Clone, Copy)]
pub struct Smi {
    by_address: unsafe extern "C" fn(u64, *mut Handle) -> u32,
    memory: unsafe extern "C" fn(Handle, u32, *mut u64) -> u32,
    energy: unsafe extern "C" fn(Handle, *mut u64, *mut f32, *mut u64) -> u32,
    /// Only in a known version.
    metrics: Option<unsafe extern "C" fn(Handle, *mut Metrics) -> u32>,
}

impl Smi {
    pub fn load(path: &Path) -> Option<Smi> {
        let (library, mut version) = (library::open(path).ok()?, [0u64; 8]);
        // SAFETY: these are their signatures in amdsmi.h. The version has 24 bytes, and begins with a number of 32 bits.
        unsafe {
            let init = library.get::<unsafe extern "C" fn(u64) -> u32>("amdsmi_init").ok()?;
            let get_version = library.get::<unsafe extern "C" fn(*mut u64) -> u32>("amdsmi_get_lib_version").ok()?;
            (init(INIT_GPUS) == 0 && get_version(version.as_mut_ptr()) == 0).then_some(())?;
            let is_known = KNOWN_VERSIONS.contains(&(version[0] as u32));
            Some(Smi {
                by_address: *library.get("amdsmi_get_processor_handle_from_bdf").ok()?,
                memory: *library.get("amdsmi_get_gpu_memory_usage").ok()?,
                energy: *library.get("amdsmi_get_energy_count").ok()?,
                metrics: library.get("amdsmi_get_gpu_metrics_info").ok().filter(|_| is_known).map(|own| *own),
            })
        }
    }

    /// `address` is as in [`crate::topology::pci_address`].
    pub fn sensors(self, address: u64) -> Option<Box<dyn Sensors>> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: `amdsmi_bdf_t` is a union of 64 bits, with the same fields. The call writes only the handle.
        let status = unsafe { (self.by_address)(address, &mut handle) };
        (status == 0).then(|| Box::new(Gpu { smi: self, handle, residencies: Default::default() }) as _)
    }
}

struct Gpu {
    smi: Smi,
    handle: Handle,
    /// At the last reading.
    residencies: [Option<u64>; RESIDENCIES.len()],
}

impl Sensors for Gpu {
    fn read(&mut self) -> Vec<(GpuMetric, f64)> {
        let (mut metrics, mut used) = (Metrics([u8::MAX; _]), 0);
        // SAFETY: the handle is the library's, and each call writes only its answer.
        let (has_metrics, has_memory) = unsafe {
            let has_metrics = self.smi.metrics.is_some_and(|get| get(self.handle, &mut metrics) == 0);
            (has_metrics, (self.smi.memory)(self.handle, MEMORY_VRAM, &mut used) == 0)
        };
        if !has_metrics {
            metrics.0.fill(u8::MAX);
        }
        let either = |one, other| metrics.short(one).filter(|&own| own > 0.0).or(metrics.short(other));
        let values = [
            (GpuMetric::Power, either(field::CURRENT_SOCKET_POWER, field::AVERAGE_SOCKET_POWER)),
            (GpuMetric::SmClock, metrics.short(field::CURRENT_GFXCLK)),
            (GpuMetric::MemoryClock, metrics.short(field::CURRENT_UCLK)),
            (GpuMetric::Temperature, either(field::TEMPERATURE_HOTSPOT, field::TEMPERATURE_EDGE)),
            (GpuMetric::MemoryUsed, has_memory.then_some(used as f64)),
            (GpuMetric::Utilization, metrics.short(field::AVERAGE_GFX_ACTIVITY)),
        ];
        let mut all = Vec::from_iter(values.into_iter().filter_map(|(metric, value)| Some((metric, value?))));
        for ((offset, reason), last) in RESIDENCIES.into_iter().zip(&mut self.residencies) {
            let now = metrics.bytes(offset).map(u64::from_ne_bytes);
            let has_grown = std::mem::replace(last, now).zip(now).is_some_and(|(before, now)| now > before);
            all.extend(has_grown.then_some((GpuMetric::Throttled(reason), 1.0)));
        }
        all.dedup();
        all
    }

    fn total_energy(&self) -> Option<f64> {
        let (mut count, mut microjoules_each, mut time) = (0, 0.0, 0);
        // SAFETY: the same.
        let status = unsafe { (self.smi.energy)(self.handle, &mut count, &mut microjoules_each, &mut time) };
        (status == 0 && count != u64::MAX).then(|| count as f64 * f64::from(microjoules_each) / 1e6)
    }
}
