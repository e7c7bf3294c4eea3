//! What a trace may hold, well above real use. `docs/troubleshooting.md` says what happens past each.

/// Of one name in another profiler's trace.
pub const NAME_BYTES: usize = 1 << 20;

/// Of the ranges that are open on one thread, for the reports that visit each launch once for every range around it.
pub const RANGE_DEPTH: usize = 10_000;

/// What the durations in an explanation may add up to, so that with the idle time they fit in 63 bits of nanoseconds.
pub const EXPLAINED_YEARS: u64 = 100;

/// That one process of an imported trace describes.
pub const DEVICES: usize = 4096;

/// Of a config, a counter file or a scenario.
pub const SETTINGS_MIB: u64 = 16;

/// What that many bytes of gzip may unpack to. Traces pack to a tenth or a thirtieth, and gzip can reach a thousandth.
pub fn unpacked_bytes(packed_bytes: u64) -> u64 {
    packed_bytes.saturating_mul(200).saturating_add(64 << 20)
}

/// What the names and descriptions in a file of that size may unpack to, since all of them are held in memory.
pub fn described_bytes(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(32).saturating_add(128 << 20)
}
/// A larger source file is not hashed or quoted.
pub const SOURCE_FILE_BYTES: u64 = 4 << 20;
