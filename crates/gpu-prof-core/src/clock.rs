//! The two clocks.

use rustix::time::{ClockId, clock_gettime};

use crate::Nanos;

/// The clock of every time that an agent records. Unlike the wall clock, it never steps back.
#[inline]
pub fn monotonic_now() -> Nanos {
    read(ClockId::Monotonic)
}

/// Since 1970.
pub fn wall_now() -> Nanos {
    read(ClockId::Realtime)
}

#[inline]
fn read(clock: ClockId) -> Nanos {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
