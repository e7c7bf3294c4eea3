//! NVIDIA's management library: who holds a device's memory, and what its sensors read.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use gpu_prof_core::{Device, GpuMetric, Sensors, ThrottleReason};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

type Handle = *mut c_void;
type Query<Answer> = Option<unsafe extern "C" fn(Handle, *mut Answer) -> c_int>;
type QueryOf<Answer> = Option<unsafe extern "C" fn(Handle, c_uint, *mut Answer) -> c_int>;

const MOST_PROCESSES: usize = 256;
const CLOCK_SM: c_uint = 1;
const CLOCK_MEMORY: c_uint = 2;
const TEMPERATURE_GPU: c_uint = 0;
const FIELD_POWER_INSTANT: c_uint = 186;
const TYPE_UNSIGNED_INT: c_uint = 1;

/// The bits of `nvmlClocksEventReasons`.
mod reason {
    pub const IDLE: u64 = 0x1;
    /// Application clocks, a sync boost group and the display's clock.
    pub const SETTINGS: u64 = 0x2 | 0x10 | 0x100;
    pub const POWER_CAP: u64 = 0x4;
    /// It is also set with the hardware's thermal slowdown, and with the brake.
    pub const HARDWARE: u64 = 0x8;
    pub const THERMAL: u64 = 0x20 | 0x40;
    pub const POWER_BRAKE: u64 = 0x80;
}

/// `nvmlMemory_v2_t`
#[derive(Default)]
#[repr(C)]
struct Memory {
    version: c_uint,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

/// `nvmlProcessInfo_t`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Process {
    pid: c_uint,
    used: u64,
    instances: [c_uint; 2],
}

/// `nvmlFieldValue_t`
#[derive(Default)]
#[repr(C)]
struct Field {
    id: c_uint,
    scope: c_uint,
    times: [i64; 2],
    of_type: c_uint,
    status: c_int,
    /// A union, which begins with its unsigned int.
    value: [c_uint; 2],
}

/// An older driver lacks some of them.
pub struct Nvml {
    by_uuid: unsafe extern "C" fn(*const c_char, *mut Handle) -> c_int,
    processes: Option<unsafe extern "C" fn(Handle, *mut c_uint, *mut Process) -> c_int>,
    memory: Query<Memory>,
    fields: QueryOf<Field>,
    power: Query<c_uint>,
    energy: Query<u64>,
    clock: QueryOf<c_uint>,
    temperature: QueryOf<c_uint>,
    /// Of the multiprocessors, and of the memory.
    utilization: Query<[c_uint; 2]>,
    reasons: Query<u64>,
}

impl Nvml {
    /// It comes with the driver, though a container may lack it.
    pub fn get() -> Option<&'static Nvml> {
        static NVML: OnceLock<Option<Nvml>> = OnceLock::new();
        NVML.get_or_init(Nvml::load).as_ref()
    }

    fn load() -> Option<Nvml> {
        // SAFETY: these are their signatures in nvml.h, and the library is never unloaded. It counts its initialisations, so
        // the program's own are not disturbed.
        unsafe {
            let library = Library::open(Some("libnvidia-ml.so.1"), RTLD_LAZY | RTLD_LOCAL).ok()?;
            let library = std::mem::ManuallyDrop::new(library);
            macro_rules! find {
                ($name:literal) => {
                    library.get($name).ok().map(|own| *own)
                };
            }
            let own = Nvml {
                by_uuid: find!("nvmlDeviceGetHandleByUUID")?,
                processes: find!("nvmlDeviceGetComputeRunningProcesses_v3"),
                memory: find!("nvmlDeviceGetMemoryInfo_v2"),
                fields: find!("nvmlDeviceGetFieldValues"),
                power: find!("nvmlDeviceGetPowerUsage"),
                energy: find!("nvmlDeviceGetTotalEnergyConsumption"),
                clock: find!("nvmlDeviceGetClockInfo"),
                temperature: find!("nvmlDeviceGetTemperature"),
                utilization: find!("nvmlDeviceGetUtilizationRates"),
                reasons: find!("nvmlDeviceGetCurrentClocksEventReasons")
                    .or_else(|| find!("nvmlDeviceGetCurrentClocksThrottleReasons")),
            };
            (library.get::<unsafe extern "C" fn() -> c_int>("nvmlInit_v2").ok()?() == 0).then_some(own)
        }
    }

    fn device(&'static self, uuid: &CStr) -> Option<Gpu> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: it writes only the handle.
        (unsafe { (self.by_uuid)(uuid.as_ptr(), &mut handle) } == 0).then_some(Gpu { nvml: self, handle })
    }

    /// As a [`gpu_prof_core::MemoryMeter`].
    pub fn usage(&'static self, uuid: &CStr) -> Option<(u64, Vec<(u32, u64)>)> {
        let (gpu, mut processes) = (self.device(uuid)?, [Process::default(); MOST_PROCESSES]);
        let (used, mut count) = (gpu.memory_used()?, MOST_PROCESSES as c_uint);
        // SAFETY: it is told how much room there is.
        let status = unsafe { self.processes?(gpu.handle, &mut count, processes.as_mut_ptr()) };
        (status == 0).then(|| (used, processes.iter().take(count as usize).map(|own| (own.pid, own.used)).collect()))
    }
}

/// `None` unless it is a GPU of NVIDIA's, and NVML knows it.
pub fn sensors(device: &Device) -> Option<Box<dyn Sensors>> {
    let uuid = device.compute_capability().and(CString::new(&*device.uuid).ok())?;
    Some(Box::new(Nvml::get()?.device(&uuid)?))
}

struct Gpu {
    nvml: &'static Nvml,
    handle: Handle,
}

impl Gpu {
    fn ask<Answer>(&self, query: Query<Answer>, mut answer: Answer) -> Option<Answer> {
        // SAFETY: the handle is the library's, and a query writes only its answer.
        (unsafe { query?(self.handle, &mut answer) } == 0).then_some(answer)
    }

    fn ask_of<Answer>(&self, query: QueryOf<Answer>, which: c_uint, mut answer: Answer) -> Option<Answer> {
        // SAFETY: the same.
        (unsafe { query?(self.handle, which, &mut answer) } == 0).then_some(answer)
    }

    fn memory_used(&self) -> Option<u64> {
        let version = size_of::<Memory>() as c_uint | 2 << 24;
        Some(self.ask(self.nvml.memory, Memory { version, ..Memory::default() })?.used)
    }

    /// From Ampere on, the plain query gives the mean of the last second, which blurs steps.
    fn milliwatts(&self) -> Option<c_uint> {
        let field = self.ask_of(self.nvml.fields, 1, Field { id: FIELD_POWER_INSTANT, ..Field::default() });
        let field = field.filter(|own| own.status == 0 && own.of_type == TYPE_UNSIGNED_INT && own.value[0] > 0);
        field.map(|own| own.value[0]).or_else(|| self.ask(self.nvml.power, 0))
    }
}

impl Sensors for Gpu {
    fn read(&mut self) -> Vec<(GpuMetric, f64)> {
        let nvml = self.nvml;
        let values = [
            (GpuMetric::Power, self.milliwatts().map(|own| (f64::from(own) / 1000.0).round())),
            (GpuMetric::SmClock, self.ask_of(nvml.clock, CLOCK_SM, 0).map(f64::from)),
            (GpuMetric::MemoryClock, self.ask_of(nvml.clock, CLOCK_MEMORY, 0).map(f64::from)),
            (GpuMetric::Temperature, self.ask_of(nvml.temperature, TEMPERATURE_GPU, 0).map(f64::from)),
            (GpuMetric::MemoryUsed, self.memory_used().map(|own| own as f64)),
            (GpuMetric::Utilization, self.ask(nvml.utilization, [0; 2]).map(|own| f64::from(own[0]))),
        ];
        let throttled = self.ask(nvml.reasons, 0).into_iter().flat_map(reasons);
        let known = values.into_iter().filter_map(|(metric, value)| Some((metric, value?)));
        known.chain(throttled.map(|own| (GpuMetric::Throttled(own), 1.0))).collect()
    }

    fn total_energy(&self) -> Option<f64> {
        self.ask(self.nvml.energy, 0).map(|millijoules| millijoules as f64 / 1000.0)
    }
}

/// An idle GPU lowers its clocks in any case, and nothing is lost by that.
fn reasons(bits: u64) -> impl Iterator<Item = ThrottleReason> {
    let has = |own: u64| bits & own != 0 && bits & reason::IDLE == 0;
    let all = [
        (ThrottleReason::ClockSetting, has(reason::SETTINGS)),
        (ThrottleReason::PowerLimit, has(reason::POWER_CAP)),
        (ThrottleReason::Temperature, has(reason::THERMAL)),
        (ThrottleReason::PowerBrake, has(reason::POWER_BRAKE)),
        (ThrottleReason::Hardware, has(reason::HARDWARE) && !has(reason::THERMAL | reason::POWER_BRAKE)),
    ];
    all.into_iter().filter(|own| own.1).map(|own| own.0)
}
