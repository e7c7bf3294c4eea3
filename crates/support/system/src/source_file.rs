//! Reads a source file.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path};

use rustix::time::{ClockId, clock_gettime};

use crate::clock::wall_now;
use crate::limits::SOURCE_FILE_BYTES;

/// The unit of the times in `/proc`, on every architecture.
const TICK_NS: i64 = 10_000_000;

/// `None` for one that is too large to be quoted, and for a pipe, which would wait for ever.
pub fn read_source(path: &str) -> Option<String> {
    fs::metadata(path).ok().filter(|own| own.is_file() && own.len() <= SOURCE_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// `None` also for one that was written after this process began, since Python may have read it before.
pub fn read_source_from_before_start(path: &str) -> Option<String> {
    // A script may be a pipe, which must not be opened.
    fs::metadata(path).ok().filter(|own| own.is_file() && own.len() <= SOURCE_FILE_BYTES)?;
    let (mut file, mut bytes) =
        (fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?, Vec::new());
    file.read_to_end(&mut bytes).ok()?;
    let changed = file.metadata().map(|own| own.ctime() * 1_000_000_000 + own.ctime_nsec()).ok()?;
    (changed <= process_start()?).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// On the wall clock, and late rather than early.
fn process_start() -> Option<i64> {
    let stat = fs::read("/proc/self/stat").ok()?;
    let ticks: i64 = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
    let since_boot = clock_gettime(ClockId::Boottime);
    Some(wall_now() - (since_boot.tv_sec * 1_000_000_000 + since_boot.tv_nsec) + (ticks + 1) * TICK_NS)
}

/// Compilers write paths such as `build/../src/a.cu` and `/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++`.
pub fn without_detours(file: &str) -> String {
    let path = Path::new(file);
    let has_detour = path.is_absolute() && path.components().any(|own| own == Component::ParentDir);
    let direct = has_detour.then(|| path.canonicalize().ok()).flatten();
    direct.unwrap_or_else(|| path.components().collect()).to_string_lossy().into_owned()
}
