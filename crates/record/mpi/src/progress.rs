//! Follows each operation from the call that begins it to the one that completes it, and makes its event.

use gpu_prof_core::{Batch, Collective, CommCall, MessageDirection, NO_CORRELATION, NameId};

use crate::abi::{Handle, Status};
use crate::communicators::{CommId, Communicators};
use crate::operations::{Operation, Role};
use crate::requests::{Active, Pending, Prepared};
use crate::sequences::{Budget, Channel, Sequence};

/// They take 13 MB at most.
const MOST_CHANNELS: usize = 1 << 18;

pub struct Progress {
    pub communicators: Communicators,
    pub active: Active,
    pub persistent: Prepared,
    pub probed: Prepared,
    pub events: Batch,
    budget: Budget,
    has_dropped_request: bool,
}

/// A call that has returned. Its event gathers what its operations have in common.
pub struct Returned {
    pub event: CommCall,
    pub is_recorded: bool,
    operations: usize,
}

impl Returned {
    #[inline]
    pub fn new(event: CommCall, is_recorded: bool) -> Returned {
        Returned { event, is_recorded, operations: 0 }
    }

    #[inline]
    pub fn add(&mut self, communicator: NameId, peer: Option<u32>, bytes: Option<u64>) {
        let event = &mut self.event;
        if self.operations == 0 {
            (event.communicator, event.peer) = (communicator, peer);
        } else if event.communicator != communicator {
            (event.communicator, event.peer) = (NameId(0), None);
        } else if event.peer != peer {
            event.peer = None;
        }
        event.bytes = bytes.map(|own| own.saturating_add(event.bytes.unwrap_or(0))).or(event.bytes);
        self.operations += 1;
    }
}

impl Progress {
    pub fn new(communicators: Communicators) -> Progress {
        let (active, persistent, probed, events) = Default::default();
        let budget = Budget { channels: MOST_CHANNELS, is_spent: false };
        Progress { communicators, active, persistent, probed, events, budget, has_dropped_request: false }
    }

    /// Whether a limit on memory has left something without its sequence.
    #[inline]
    pub fn has_reached_limit(&self) -> bool {
        self.budget.is_spent || self.has_dropped_request || self.persistent.is_full() || self.communicators.is_full()
    }

    /// [`Self::complete`] or [`Self::withdraw`] has to follow.
    #[inline]
    pub fn begin(&mut self, operation: &mut Operation) {
        self.communicators.retain(operation.comm);
        let comm = &mut self.communicators[operation.comm];
        comm.messages += u64::from(operation.role == Role::Numbered && operation.direction != MessageDirection::None);
        operation.sequence = match operation.direction {
            _ if operation.role != Role::Numbered => Sequence::None,
            MessageDirection::None => {
                comm.begun += 1;
                if comm.is_matched() { Sequence::Known(comm.begun - 1) } else { Sequence::None }
            }
            _ if !comm.is_matched() => Sequence::None,
            MessageDirection::Send => {
                let number = operation.channel().and_then(|own| comm.sequences.next(own, &mut self.budget));
                number.map_or(Sequence::None, Sequence::Known)
            }
            MessageDirection::Receive => comm.sequences.post_receive(operation.peer, operation.tag, &mut self.budget),
        };
    }

    #[inline]
    pub fn release(&mut self, comm: CommId) {
        self.budget.channels += self.communicators.release(comm);
    }

    /// Tells `call` of one that it has begun and left to another.
    #[inline]
    pub fn add_begun(&self, operation: &Operation, call: &mut Returned) {
        let bytes = operation.bytes.filter(|_| operation.direction != MessageDirection::Receive);
        call.add(self.communicators[operation.comm].name, operation.peer, bytes);
    }

    #[inline]
    pub fn add_request(&mut self, handle: Handle, pending: Pending, call: &mut Returned) {
        pending.operations().for_each(|own| self.add_begun(own, call));
        if !self.active.is_full() {
            return self.active.add(handle, pending);
        }
        self.has_dropped_request = true;
        pending.operations().for_each(|own| self.complete(own, None, &mut Returned { ..*call }));
    }

    /// Without a status, a receive's size is not known, and nor is what a wildcard took.
    #[inline]
    pub fn complete(&mut self, operation: &Operation, status: Option<Status>, call: &mut Returned) {
        let Operation { direction, mut peer, mut tag, mut bytes, .. } = *operation;
        let is_receive = direction == MessageDirection::Receive;
        if is_receive && operation.role != Role::CallOnly {
            let status = status.filter(|own| own.source.is_some());
            (peer, tag) = (peer.or(status.and_then(|own| own.source)), tag.or(status.and_then(|own| own.tag)));
            bytes = status.map(|own| own.bytes);
        }
        let (comm, span) = (&mut self.communicators[operation.comm], call.event.span);
        call.add(comm.name, peer, bytes.filter(|_| is_receive || operation.began == span.start));
        let event = (call.is_recorded && operation.role != Role::CallOnly).then(|| Collective {
            span,
            thread: call.event.thread,
            correlation: NO_CORRELATION,
            operation: operation.name,
            communicator: comm.name,
            sequence: operation.sequence.known(),
            bytes,
            ranks: comm.ranks,
            own_rank: comm.own_rank,
            peer,
            tag,
            direction,
            call: call.event.name,
            posted_before_ns: (span.start - operation.began).max(0) as u64,
            stack: call.event.stack,
        });
        let out = &mut self.events.collectives;
        match (operation.sequence, Channel::of(direction, peer, tag)) {
            (Sequence::Open(place), Some(channel)) if comm.sequences.close_first(place) => {
                let sequence = comm.sequences.next(channel, &mut self.budget);
                out.extend(event.map(|own| Collective { sequence, ..own }));
            }
            (Sequence::Open(place), Some(channel)) => {
                comm.sequences.close(place, Some((channel, event)), &mut self.budget, out)
            }
            (Sequence::Open(place), None) => {
                comm.sequences.lose_receives();
                comm.sequences.close(place, None, &mut self.budget, out);
                out.extend(event);
            }
            _ => out.extend(event),
        }
        self.release(operation.comm);
    }

    /// It has failed or was cancelled, so the other ranks know nothing of it.
    #[cold]
    pub fn withdraw(&mut self, operation: &Operation) {
        let comm = &mut self.communicators[operation.comm];
        match (operation.sequence, operation.channel()) {
            (Sequence::Open(place), _) => {
                comm.sequences.close(place, None, &mut self.budget, &mut self.events.collectives)
            }
            (Sequence::Known(number), Some(channel)) if comm.sequences.withdraw(channel, number) => {
                let same = |own: &&mut Operation| own.comm == operation.comm && own.channel() == Some(channel);
                for other in self.active.operations().filter(same) {
                    if let Some(later) = other.sequence.known().filter(|&own| own > number) {
                        other.sequence = Sequence::Known(later - 1);
                    }
                }
            }
            _ if operation.role == Role::Numbered && operation.direction == MessageDirection::None => comm.begun -= 1,
            _ => {}
        }
        self.release(operation.comm);
    }

    /// Writes the receives that are held for wildcards which the program has never completed.
    pub fn finish(&mut self) {
        for (_, comm) in self.communicators.living() {
            comm.sequences.release_all(&mut self.budget, &mut self.events.collectives);
        }
    }
}
