//! Notes a hash of each file that has one of the user's lines, so that a report never quotes a text which did not run.

use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use gpu_prof_core::Nanos;
use gpu_prof_recording::Meta;
use gpu_prof_strings::text::stable_hash;
use gpu_prof_system::limits::SOURCE_FILE_BYTES;
use gpu_prof_system::wall_now;
use rustix::time::{ClockId, clock_gettime};

use crate::queue::{Message, Queue};

/// The unit of the times in `/proc`, on every architecture.
const TICK: Nanos = 10_000_000;

pub fn describe(paths: Vec<String>, queue: &Queue) {
    let Some(started) = paths.first().and_then(|_| process_start()) else { return };
    for path in paths {
        if let Some(hash) = hash_of(&path, started) {
            queue.send(Message::Meta(Meta::SourceFile { path, hash }));
        }
    }
}

/// `None` for one that was written after that time, since Python may have read it before.
fn hash_of(path: &str, started: Nanos) -> Option<u64> {
    // A script may be a pipe, which must not be opened.
    std::fs::metadata(path).ok().filter(|own| own.is_file() && own.len() <= SOURCE_FILE_BYTES)?;
    let (mut file, mut bytes) =
        (std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?, Vec::new());
    file.read_to_end(&mut bytes).ok()?;
    let changed = file.metadata().map(|own| own.ctime() * 1_000_000_000 + own.ctime_nsec()).ok()?;
    (changed <= started).then(|| stable_hash(&String::from_utf8_lossy(&bytes)))
}

/// On the wall clock, and late rather than early.
fn process_start() -> Option<Nanos> {
    let stat = std::fs::read("/proc/self/stat").ok()?;
    let ticks: Nanos = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
    let since_boot = clock_gettime(ClockId::Boottime);
    Some(wall_now() - (since_boot.tv_sec * 1_000_000_000 + since_boot.tv_nsec) + (ticks + 1) * TICK)
}
