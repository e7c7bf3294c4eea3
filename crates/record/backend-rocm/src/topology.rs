//! The kernel's driver, and the GPUs that it describes. Both ways in number and describe devices from here.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use gpu_prof_core::{Device, Fact, Host, Problem};
use rustc_hash::FxHashMap;

use crate::problems;

const DRIVER: &str = "/dev/kfd";
const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

fn open() -> io::Result<()> {
    OpenOptions::new().read(true).write(true).open(DRIVER).map(drop)
}

pub fn has_driver() -> bool {
    !open().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

pub fn open_driver() -> Result<(), Problem> {
    open().map_err(|error| problems::no_driver(DRIVER, &error))
}

/// Those that this process may use, each with the driver's id for it. A container cannot read the others.
pub fn gpus() -> Vec<(u64, Device)> {
    gpu_nodes().zip(0..).map(|((_, (gpu_id, device)), id)| (gpu_id, Device { id, ..device })).collect()
}

/// Of one of those: its domain, and in the last 16 bits its bus, device and function.
pub fn pci_address(id: u32) -> Option<u64> {
    let own = properties(&gpu_nodes().nth(id as usize)?.0)?;
    Some(own("domain") << 16 | own("location_id"))
}

fn gpu_nodes() -> impl Iterator<Item = (PathBuf, (u64, Device))> {
    let names = fs::read_dir(NODES).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut nodes: Vec<u32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    nodes.sort_unstable();
    let folders = nodes.into_iter().map(|node| Path::new(NODES).join(node.to_string()));
    folders.filter_map(|folder| describe(&folder).map(|gpu| (folder, gpu)))
}

/// A GPU as a runtime tells of it.
pub struct Agent {
    pub handle: u64,
    pub gpu_id: u64,
    pub architecture: String,
    pub name: String,
}

/// By the runtime's handle.
pub struct Devices(FxHashMap<u64, Device>);

impl Devices {
    pub fn of(agents: Vec<Agent>) -> Devices {
        let gpus = gpus();
        let device = |(agent, spare_id): (Agent, u32)| {
            let known = gpus.iter().find(|(gpu_id, _)| *gpu_id == agent.gpu_id).map(|(_, device)| device.clone());
            let device = known.unwrap_or(Device { id: spare_id, ..Device::default() });
            let name = if agent.name.is_empty() { agent.architecture.clone() } else { agent.name };
            (agent.handle, Device { name, architecture: agent.architecture, ..device })
        };
        Devices(agents.into_iter().zip(gpus.len() as u32..).map(device).collect())
    }

    /// `None` for the host.
    pub fn get(&self, handle: u64) -> Option<&Device> {
        self.0.get(&handle)
    }

    pub fn id(&self, handle: u64) -> Option<u32> {
        self.get(handle).map(|device| device.id)
    }

    pub fn report(&self, host: &dyn Host) {
        let mut devices: Vec<_> = self.0.values().cloned().collect();
        devices.sort_by_key(|device| device.id);
        devices.into_iter().for_each(|device| host.report(Fact::Device(device)));
    }
}

fn properties(folder: &Path) -> Option<impl Fn(&str) -> u64 + use<>> {
    let text = fs::read_to_string(folder.join("properties")).ok()?;
    Some(move |key: &str| {
        text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok()).unwrap_or(0)
    })
}

fn describe(node: &Path) -> Option<(u64, Device)> {
    let gpu_id = fs::read_to_string(node.join("gpu_id")).ok()?.trim().parse().ok().filter(|&id| id != 0)?;
    let (own, bank) = (properties(node)?, properties(&node.join("mem_banks/0")));
    let (small, version) = (|key| own(key) as u32, own("gfx_target_version"));
    let architecture = format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
    let device = Device {
        name: architecture.clone(),
        architecture,
        uuid: Some(own("unique_id")).filter(|&id| id != 0).map(|id| format!("GPU-{id:016x}")).unwrap_or_default(),
        memory_bytes: bank.map_or(0, |bank| bank("size_in_bytes")),
        clock_khz: small("max_engine_clk_fcompute").saturating_mul(1000),
        multiprocessors: small("simd_count") / small("simd_per_cu").max(1),
        threads_per_warp: small("wave_front_size"),
        max_warps_per_multiprocessor: small("max_waves_per_simd").saturating_mul(small("simd_per_cu")),
        shared_bytes_per_multiprocessor: small("lds_size_in_kb").saturating_mul(1024),
        ..Device::default()
    };
    Some((gpu_id, device))
}
