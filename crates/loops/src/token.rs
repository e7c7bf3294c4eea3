//! What is compared of two launches.

use gpu_prof_core::{CopyKind, NameId};

/// What a piece of work is, as far as repetition goes: a kernel's name, a kind of copy, a memset, or a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(u32);

impl Token {
    pub const MEMSET: Token = Token(u32::MAX - 64);
    pub const GRAPH: Token = Token(u32::MAX - 63);

    #[inline]
    pub fn of_kernel(name: NameId) -> Token {
        Token(name.0)
    }

    pub const fn of_copy(kind: CopyKind) -> Token {
        Token(u32::MAX - kind as u32)
    }

    #[inline]
    pub fn kernel(self) -> Option<NameId> {
        (self.0 < Token::MEMSET.0).then_some(NameId(self.0))
    }
}
