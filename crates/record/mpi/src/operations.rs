//! What a call asks for: a collective, or one end of a message.

use gpu_prof_core::{MessageDirection, NameId, Nanos};

use crate::abi::ANY_TAG;
use crate::communicators::{Comm, CommId};
use crate::ffi::{Arguments, Library};
use crate::functions::{Amount, Message, Share};
use crate::sequences::{Channel, Sequence};

#[derive(Clone, Copy, Default)]
pub struct Operation {
    pub name: NameId,
    pub comm: CommId,
    pub role: Role,
    pub direction: MessageDirection,
    /// For a receive, `None` is a wildcard.
    pub peer: Option<u32>,
    pub tag: Option<u32>,
    /// For a receive, the room that it has.
    pub bytes: Option<u64>,
    pub sequence: Sequence,
    pub began: Nanos,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// It has its place in a sequence, where its communicator has any.
    Numbered,
    /// The ranks need not begin it in the same order.
    Unnumbered,
    /// It is no event of its own, such as a probe or a message to `MPI_PROC_NULL`.
    #[default]
    CallOnly,
}

impl Operation {
    #[inline]
    pub fn channel(&self) -> Option<Channel> {
        Channel::of(self.direction, self.peer, self.tag)
    }

    /// From the peer at that position, and the tag after it.
    #[inline]
    pub fn with_envelope(self, direction: MessageDirection, at: usize, from: &Arguments, library: &Library) -> Self {
        let (peer, tag) = (from.int(at), from.int(at + 1));
        let is_receive = direction == MessageDirection::Receive;
        let has_peer = peer >= 0 || is_receive && peer == library.abi.any_source;
        let has_tag = tag >= 0 || is_receive && tag == ANY_TAG;
        let role = if has_peer && has_tag { Role::Numbered } else { Role::CallOnly };
        Operation { role, direction, peer: peer.try_into().ok(), tag: tag.try_into().ok(), ..self }
    }

    #[inline]
    pub fn with_message(self, direction: MessageDirection, at: Message, from: &Arguments, library: &Library) -> Self {
        let own = self.with_envelope(direction, at.peer, from, library);
        let count = if own.role == Role::Numbered { from.count(at.count) } else { 0 };
        Operation { bytes: library.bytes(count, from.handle(at.count + 1)), ..own }
    }
}

/// It reads only the arguments that mean something on this rank, since the others may hold anything.
#[inline]
pub fn share_bytes(share: Share, root: Option<u32>, comm: &Comm, from: &Arguments, library: &Library) -> Option<u64> {
    let amount = match share {
        Share::Nothing => return Some(0),
        Share::Unknown => return None,
        Share::Always(amount) => amount,
        Share::Unless(amount, buffer, _) if !from.is_in_place(buffer) => amount,
        Share::Unless(_, _, amount) => root.is_none_or(|root| Some(root) == comm.own_rank).then_some(amount)?,
    };
    let (own_rank, ranks) = (comm.own_rank? as usize, comm.ranks.filter(|_| !comm.is_inter)? as usize);
    match amount {
        Amount::Once(count, datatype) => library.bytes(from.count(count), from.handle(datatype)),
        Amount::ForEachRank(count, datatype) => {
            library.bytes(from.count(count), from.handle(datatype))?.checked_mul(ranks as u64)
        }
        Amount::OwnOfArray(counts, datatype) => library.bytes(from.count_in(counts, own_rank)?, from.handle(datatype)),
        Amount::SumOfArray(counts, datatype) => {
            let count = (0..ranks).try_fold(0i64, |sum, rank| sum.checked_add(from.count_in(counts, rank)?))?;
            library.bytes(count, from.handle(datatype))
        }
        Amount::SumOfArrays(counts, datatypes) => (0..ranks).try_fold(0u64, |sum, rank| {
            sum.checked_add(library.bytes(from.count_in(counts, rank)?, from.handle_in(datatypes, rank)?)?)
        }),
    }
}
