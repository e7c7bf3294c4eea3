//! A dispatch, as both ways in see it, as a kernel.

use gpu_prof_core::{CopyKind, GpuWork, InFlight, Kernel, Memcpy, MemoryKind, NameId, Unfinished};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Symbol {
    /// As the linker knows the function.
    pub text: Box<[u8]>,
    pub name: NameId,
    /// The vector registers, those for accumulation too.
    pub registers: Option<u32>,
    pub static_shared_bytes: Option<u32>,
}

/// By the SDK's id, or the address of the kernel's descriptor.
pub struct Symbols {
    known: FxHashMap<u64, Symbol>,
    unknown: Symbol,
}

impl Symbol {
    pub fn new(
        descriptor: &[u8],
        registers: Option<u32>,
        shared: Option<u32>,
        intern: impl Fn(&[u8]) -> NameId,
    ) -> Symbol {
        let text = descriptor.strip_suffix(b".kd").unwrap_or(descriptor);
        Symbol { text: text.into(), name: intern(text), registers, static_shared_bytes: shared }
    }
}

impl Symbols {
    pub fn new(intern: impl Fn(&[u8]) -> NameId) -> Symbols {
        Symbols { known: FxHashMap::default(), unknown: Symbol::new(b"(unnamed kernel)", None, None, intern) }
    }

    pub fn insert(&mut self, key: u64, symbol: Symbol) {
        self.known.insert(key, symbol);
    }

    pub fn get(&self, key: u64) -> &Symbol {
        self.known.get(&key).unwrap_or(&self.unknown)
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    /// In work-items, which need not fill the last workgroup.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Static and dynamic together.
    pub group_bytes: u32,
    pub private_bytes: u32,
}

impl Shape {
    pub fn blocks(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.workgroup[axis].max(1)))
    }

    pub fn kernel(&self, symbol: &Symbol, work: GpuWork) -> Kernel {
        Kernel {
            work,
            name: symbol.name,
            grid: self.blocks(),
            block: self.workgroup,
            registers_per_thread: symbol.registers,
            static_shared_bytes: symbol.static_shared_bytes,
            dynamic_shared_bytes: symbol.static_shared_bytes.map(|fixed| self.group_bytes.saturating_sub(fixed)),
            local_bytes_per_thread: Some(self.private_bytes),
            ..Kernel::default()
        }
    }
}

/// Each end is a device, or `None` for the host. Neither way in tells whether the host's memory is pinned.
pub fn copy(mut work: GpuWork, source: Option<u32>, destination: Option<u32>, bytes: u64) -> Memcpy {
    let kind = match (source, destination) {
        (None, None) => CopyKind::HostToHost,
        (None, Some(_)) => CopyKind::HostToDevice,
        (Some(_), None) => CopyKind::DeviceToHost,
        _ if source == destination => CopyKind::DeviceToDevice,
        _ => CopyKind::PeerToPeer,
    };
    work.queue.device = source.or(destination).unwrap_or(0);
    let devices = [source, destination].map(|end| end.unwrap_or(work.queue.device));
    let [source, destination] =
        [source, destination].map(|end| end.map_or(MemoryKind::Unrecorded, |_| MemoryKind::Device));
    Memcpy { work, bytes: Some(bytes), kind, source, destination, devices, ..Memcpy::default() }
}

/// From all that is unfinished, oldest first within each stream.
pub fn in_flight(unfinished: impl Iterator<Item = Unfinished>) -> InFlight {
    let (mut in_flight, mut streams) = (InFlight::default(), FxHashSet::default());
    for work in unfinished {
        if streams.insert(work.queue) { in_flight.oldest.push(work) } else { in_flight.push_later(work) }
    }
    in_flight.later.sort_by_key(|work| work.correlation);
    in_flight
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_workgroup_that_is_not_full_is_a_block() {
        assert_eq!(
            Shape { grid: [100, 8, 1], workgroup: [64, 4, 0], group_bytes: 0, private_bytes: 0 }.blocks(),
            [2, 2, 1]
        );
    }

    #[test]
    fn a_copy_belongs_to_its_device() {
        let placed = |source, destination| {
            let own = copy(GpuWork::default(), source, destination, 1);
            (own.kind, own.work.queue.device, own.devices)
        };
        assert_eq!(placed(None, Some(2)), (CopyKind::HostToDevice, 2, [2, 2]));
        assert_eq!(placed(Some(1), Some(1)), (CopyKind::DeviceToDevice, 1, [1, 1]));
        assert_eq!(placed(Some(1), Some(2)), (CopyKind::PeerToPeer, 1, [1, 2]));
    }
}
