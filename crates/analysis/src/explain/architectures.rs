//! What a device's own description does not tell, by its architecture.

use gpu_prof_core::Device;

#[derive(Clone, Copy)]
pub struct Architecture {
    /// Fused multiply-adds of one multiprocessor in a cycle, in half, single and double precision.
    lanes: Option<[u32; 3]>,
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
        let (lanes, link_bytes_per_second, reserved_shared_bytes) = match device.architecture.split(':').next() {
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
        Architecture { lanes, link_bytes_per_second, reserved_shared_bytes }
    }

    /// In half, single and double precision, without tensor cores.
    pub fn flop_per_second(self, device: &Device) -> Option<[f64; 3]> {
        let cycles = f64::from(device.multiprocessors) * f64::from(device.clock_khz) * 1e3;
        self.lanes.filter(|_| cycles > 0.0).map(|lanes| lanes.map(|lanes| 2.0 * f64::from(lanes) * cycles))
    }
}
