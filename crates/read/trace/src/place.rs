//! The order in which events are stored.

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Where an event is stored, which decides between those that are otherwise equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable)]
pub struct Place(u64);

impl Place {
    pub(crate) fn first_in_chunk(index: usize) -> Place {
        Place((index as u64) << 24)
    }

    /// Its index.
    pub fn chunk(self) -> usize {
        (self.0 >> 24) as usize
    }

    /// How many come before it there.
    pub fn in_chunk(self) -> usize {
        (self.0 % (1 << 24)) as usize
    }

    pub(crate) fn after(self, events: usize) -> Place {
        Place(self.0 + events as u64)
    }

    /// Itself, and those of the events that follow.
    pub fn onwards(self) -> impl Iterator<Item = Place> {
        (self.0..).map(Place)
    }
}
