//! The modules that the program has loaded, by the checksum that samples have.

use gpu_prof_core::Nanos;
use gpu_prof_cubin::Cubin;
use rustc_hash::FxHashMap;

const MOST_BYTES: usize = 256 << 20;

struct Module {
    cubin: Cubin,
    bytes: usize,
    /// What samples have if CUPTI does not take our checksum. It is of a few dozen bytes, so modules of one size can share it.
    cupti_crc: Option<u64>,
    /// Each context loads it anew.
    loads: u32,
    /// When it was last loaded or unloaded.
    changed: Nanos,
}

#[derive(Default)]
pub struct Modules {
    by_checksum: FxHashMap<u64, Module>,
    bytes: usize,
}

impl Modules {
    /// Counts another load of a known one, and returns whether it is one.
    pub fn load_again(&mut self, checksum: u64, now: Nanos) -> bool {
        self.by_checksum.get_mut(&checksum).map(|own| (own.loads, own.changed) = (own.loads + 1, now)).is_some()
    }

    /// Returns whether there was room.
    pub fn add(&mut self, checksum: u64, cupti_crc: Option<u64>, cubin: Cubin, now: Nanos) -> bool {
        let bytes = cubin.bytes();
        if self.load_again(checksum, now) || self.bytes + bytes > MOST_BYTES {
            return self.by_checksum.contains_key(&checksum);
        }
        self.bytes += bytes;
        self.by_checksum.insert(checksum, Module { cubin, bytes, cupti_crc, loads: 1, changed: now });
        true
    }

    pub fn unload(&mut self, checksum: u64, now: Nanos) {
        self.by_checksum
            .entry(checksum)
            .and_modify(|own| (own.loads, own.changed) = (own.loads.saturating_sub(1), now));
    }

    pub fn forget_unloaded_before(&mut self, time: Nanos) {
        self.by_checksum.retain(|_, own| own.loads > 0 || own.changed >= time);
        self.bytes = self.by_checksum.values().map(|own| own.bytes).sum();
    }

    /// That of a sample.
    pub fn find(&mut self, crc: u64, function: &str) -> Option<&mut Cubin> {
        if self.by_checksum.contains_key(&crc) {
            return self.by_checksum.get_mut(&crc).map(|own| &mut own.cubin);
        }
        let alike = self.by_checksum.values_mut().filter(|own| own.cupti_crc == Some(crc) && own.cubin.has(function));
        alike.max_by_key(|own| (own.loads > 0, own.changed)).map(|own| &mut own.cubin)
    }
}
