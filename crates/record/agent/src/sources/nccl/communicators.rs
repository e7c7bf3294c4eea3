//! NCCL's communicators in this process. They are kept up outside windows too, so that ranks whose windows differ still agree.

use std::collections::VecDeque;
use std::sync::Arc;

use gpu_prof_core::{CollectiveValues, CommOperation, Communicator, Exchange, MessageDirection, NameId};
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashMap;

use crate::queue::Queue;
use crate::source::Payload;

/// The driver lets a host run about a thousand launches ahead of its GPU.
const MOST_RECENT: usize = 2048;
const MOST_DESCRIBED: usize = 4;

/// A collective, a send or a receive.
#[derive(Clone)]
pub struct Request {
    pub operation: Arc<str>,
    pub values: CollectiveValues,
}

#[derive(Clone, Copy)]
pub struct Launch {
    pub correlation: u64,
    pub stack: NameId,
}

#[derive(Default)]
pub struct Communicators {
    by_id: FxHashMap<u64, Counts>,
    recent: VecDeque<(Request, Option<Launch>)>,
    pub oldest_in_flight: Option<u64>,
    /// An abort ends the kernels that were stuck, so from then on the last description stands.
    pub has_aborted: bool,
    described: Vec<Communicator>,
}

#[derive(Default)]
struct Counts {
    begun: u64,
    messages: FxHashMap<(MessageDirection, u64), u64>,
    ranks: Option<u64>,
    own_rank: Option<u64>,
    /// How many of its ranks this process has. The calls of several cannot be told apart, and so are not numbered.
    joined: u32,
}

/// NCCL names it from 2.25 on, and writes 0 for one that is not ready.
fn id_in(payload: &dyn Payload) -> Option<u64> {
    payload.number("NCCL communicator ID").filter(|&id| id != 0)
}

impl Communicators {
    pub fn created(&mut self, payload: &dyn Payload) {
        let Some(id) = id_in(payload) else { return };
        let own = self.by_id.entry(id).or_default();
        (own.ranks, own.own_rank) = (payload.number("No. of ranks"), payload.number("Rank"));
        own.joined = own.joined.saturating_add(1);
    }

    /// `None` for a call that does not communicate.
    pub fn begin(&mut self, operation: &str, payload: &dyn Payload) -> Option<Request> {
        // Before 2.25, some of its calls use the shorter name.
        let bytes = payload.number("Message size [bytes]").or_else(|| payload.number("Bytes"))?;
        let (id, peer) = (id_in(payload), payload.number("Peer rank").or_else(|| payload.number("Root")));
        let mut unknown = Counts { joined: u32::MAX, ..Counts::default() };
        let own = id.map_or(&mut unknown, |id| self.by_id.entry(id).or_default());
        let counter = match (MessageDirection::of(operation), peer) {
            _ if own.joined > 1 => None,
            (MessageDirection::None, _) => {
                (Exchange::of(operation) != Exchange::PointToPoint).then_some(&mut own.begun)
            }
            (direction, peer) => peer.map(|peer| own.messages.entry((direction, peer)).or_default()),
        };
        let sequence = counter.map(|count| std::mem::replace(count, *count + 1));
        let own_rank = own.own_rank.filter(|_| own.joined == 1);
        self.has_aborted = false;
        let values = CollectiveValues([id, sequence, Some(bytes), own.ranks, own_rank, peer]);
        Some(Request { operation: operation.into(), values })
    }

    pub fn launched(&mut self, requests: &[Request], launch: Option<Launch>) {
        self.recent.extend(requests.iter().map(|own| (own.clone(), launch)));
        self.recent.drain(..self.recent.len().saturating_sub(MOST_RECENT));
    }

    pub fn describe(&mut self, queue: &Queue) -> Vec<Communicator> {
        if !self.has_aborted {
            let numbered = self.by_id.iter().filter(|(_, own)| own.joined <= 1);
            self.described = numbered.map(|(&id, own)| self.describe_one(id, own, queue)).collect();
        }
        self.described.clone()
    }

    fn describe_one(&self, id: u64, counts: &Counts, queue: &Queue) -> Communicator {
        let own = self.recent.iter().filter(|(request, _)| request.values.0[0] == Some(id));
        let is_unfinished = |launch: Launch| self.oldest_in_flight.is_some_and(|oldest| launch.correlation >= oldest);
        let unfinished = match own.clone().next_back() {
            // Outside a window nothing tells what has ended. The last collective has not, if another rank never began it.
            Some(last @ (request, None)) if MessageDirection::of(&request.operation) == MessageDirection::None => {
                vec![last]
            }
            _ => own.filter(|(_, launch)| launch.is_some_and(is_unfinished)).take(MOST_DESCRIBED).collect(),
        };
        let operation = |(Request { operation, values }, launch): &(Request, Option<Launch>)| {
            let own = values.collective(operation, |_| NameId::default());
            CommOperation {
                operation: operation.to_string(),
                sequence: own.sequence,
                bytes: own.bytes,
                peer: own.peer,
                direction: own.direction,
                stack: launch.map(|own| lock(&queue.names).get(own.stack).to_owned()).unwrap_or_default(),
            }
        };
        Communicator {
            name: CollectiveValues([Some(id), None, None, None, None, None]).communicator(),
            own_rank: counts.own_rank.and_then(|own| own.try_into().ok()),
            ranks: counts.ranks.and_then(|own| own.try_into().ok()),
            begun: counts.begun,
            messages: counts.messages.values().sum(),
            is_on_gpu: true,
            operations: unfinished.into_iter().map(operation).collect(),
        }
    }
}
