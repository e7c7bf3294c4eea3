//! Bytes that are held, and what they were at a few moments. A snapshot costs nothing until a gauge next changes.

#[derive(Clone, Copy)]
pub enum Moment {
    Peak,
    End,
    /// The last allocation that failed.
    Failure,
}

/// How many of each have been taken.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Snapshots([u64; 3]);

impl Snapshots {
    /// Of all gauges at once. It replaces the one before.
    #[inline]
    pub fn take(&mut self, moment: Moment) {
        self.0[moment as usize] += 1;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Gauge {
    pub now: u64,
    saved: [u64; 3],
    /// As of its last change.
    seen: Snapshots,
}

impl Gauge {
    #[inline]
    pub fn set(&mut self, bytes: u64, snapshots: Snapshots) {
        *self = Gauge { now: bytes, saved: self.levels(snapshots).0, seen: snapshots };
    }

    /// For the first reading of something that was there before it was measured.
    pub fn all_along(bytes: u64) -> Gauge {
        Gauge { now: bytes, ..Gauge::default() }
    }

    #[inline]
    pub fn levels(&self, snapshots: Snapshots) -> Levels {
        Levels([0, 1, 2].map(|at| if self.seen.0[at] == snapshots.0[at] { self.saved[at] } else { self.now }))
    }
}

/// The bytes at each moment.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Levels([u64; 3]);

impl Levels {
    pub fn at(self, moment: Moment) -> u64 {
        self.0[moment as usize]
    }

    pub fn plus(self, other: Levels) -> Levels {
        Levels([0, 1, 2].map(|at| self.0[at].saturating_add(other.0[at])))
    }

    pub fn less(self, other: Levels) -> Levels {
        Levels([0, 1, 2].map(|at| self.0[at].saturating_sub(other.0[at])))
    }
}
