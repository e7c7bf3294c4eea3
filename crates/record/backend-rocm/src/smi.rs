//! Finds a device in AMD SMI.

use std::sync::OnceLock;

use gpu_prof_core::{Device, Sensors};

use crate::ffi::Smi;
use crate::{locate, topology};

/// `None` unless it is a GPU of AMD's, and AMD SMI knows it.
pub fn sensors(device: &Device) -> Option<Box<dyn Sensors>> {
    static SMI: OnceLock<Option<Smi>> = OnceLock::new();
    let address = device.architecture.starts_with("gfx").then(|| topology::pci_address(device.id))??;
    SMI.get_or_init(|| locate::candidates("libamd_smi.so").iter().find_map(|path| Smi::load(path)))
        .as_ref()?
        .sensors(address)
}
