//! What a device's own description does not tell, by its architecture.

use gpu_prof_core::Device;

#[derive(Clone, Copy)]
pub struct Architecture {
    /// Fused multiply-adds of one multiprocessor in a cycle, in half, single and double precision.
    lanes: Option<[u32; 3]>,
    /// For a device that does not tell its own, as AMD's do not: that of the commonest model.
    usual_bandwidth: Option<f64>,
    /// What pinned copies reach over its generation of PCIe.
    pub link_bytes_per_second: f64,
    /// The system's part of each block's shared memory.
    pub reserved_shared_bytes: u32,
}

const PCIE_3: f64 = 12e9;
const PCIE_4: f64 = 24e9;
const PCIE_5: f64 = 50e9;

impl Architecture {
    pub fn of(device: &Device) -> Architecture {
        // AMD's have their features after a colon.
        let name = device.architecture.split(':').next();
        let usual_bandwidth = match name {
            Some("gfx90a") => Some(1.6e12),
            Some("gfx942") => Some(5.3e12),
            Some("gfx950") => Some(8e12),
            _ => None,
        };
        let (lanes, link_bytes_per_second, reserved_shared_bytes) = match name {
            Some("sm_60" | "sm_70") => (Some([128, 64, 32]), PCIE_3, 0),
            Some("sm_61") => (Some([2, 128, 4]), PCIE_3, 0),
            Some("sm_75") => (Some([128, 64, 2]), PCIE_3, 0),
            Some("sm_80") => (Some([256, 64, 32]), PCIE_4, 1024),
            Some("sm_86" | "sm_89") => (Some([128, 128, 2]), PCIE_4, 1024),
            Some("sm_90") => (Some([256, 128, 64]), PCIE_5, 1024),
            Some("sm_100") => (Some([128, 128, 64]), PCIE_5, 1024),
            Some("sm_120") => (Some([128, 128, 2]), PCIE_5, 1024),
            Some("gfx90a") => (Some([128, 64, 64]), PCIE_4, 0),
            Some("gfx942" | "gfx950") => (Some([128, 128, 64]), PCIE_5, 0),
            _ => (None, PCIE_4, 0),
        };
        Architecture { lanes, usual_bandwidth, link_bytes_per_second, reserved_shared_bytes }
    }

    pub fn memory_bytes_per_second(self, device: &Device) -> Option<f64> {
        Some(device.memory_bytes_per_second as f64).filter(|&own| own > 0.0).or(self.usual_bandwidth)
    }

    /// In half, single and double precision, without tensor cores.
    pub fn flop_per_second(self, device: &Device) -> Option<[f64; 3]> {
        let cycles = f64::from(device.multiprocessors) * f64::from(device.clock_khz) * 1e3;
        self.lanes.filter(|_| cycles > 0.0).map(|lanes| lanes.map(|lanes| 2.0 * f64::from(lanes) * cycles))
    }
}
