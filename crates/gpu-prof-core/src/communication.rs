//! How the ranks of a job wait for each other, and how far each has come.

use serde::{Deserialize, Serialize};

use crate::{Collective, MessageDirection, NO_CORRELATION, NameId, Nanos, ThreadStack};

/// Where a process stood once it had stopped communicating. Those of all ranks together tell who a job hangs on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommState {
    /// Nothing has begun or ended on its communicators since.
    pub since: Nanos,
    pub communicators: Vec<Communicator>,
    /// Python's, the main one first.
    pub threads: Vec<ThreadStack>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Communicator {
    /// As in [`crate::Collective::communicator`].
    pub name: String,
    pub own_rank: Option<u32>,
    pub ranks: Option<u32>,
    /// The collectives that this rank has begun on it.
    pub begun: u64,
    /// The sends and receives that it has begun on it.
    pub messages: u64,
    /// Kernels do its work.
    pub is_on_gpu: bool,
    /// Those that a thread is blocked on, or the first few that the GPU has not finished. The oldest comes first.
    pub operations: Vec<CommOperation>,
}

/// Its fields are those of a [`crate::Collective`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommOperation {
    pub operation: String,
    pub sequence: Option<u64>,
    pub bytes: Option<u64>,
    pub peer: Option<u32>,
    pub direction: MessageDirection,
    pub stack: String,
}

impl CommOperation {
    /// As in "MPI_Recv from rank 1 of MPI_COMM_WORLD".
    pub fn title(&self, communicator: &str) -> String {
        match (self.direction, self.peer) {
            (MessageDirection::Send, Some(peer)) => format!("{} to rank {peer} of {communicator}", self.operation),
            (MessageDirection::Receive, Some(peer)) => format!("{} from rank {peer} of {communicator}", self.operation),
            _ => format!("{} on {communicator}", self.operation),
        }
    }
}

/// What NCCL tells of a call: its communicator's id, sequence, bytes, ranks, own rank and peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CollectiveValues(pub [Option<u64>; 6]);

impl CollectiveValues {
    /// Its name, which is empty if NCCL did not tell.
    pub fn communicator(self) -> String {
        self.0[0].map(|id| format!("{id:#018x}")).unwrap_or_default()
    }

    /// Without its span and its thread.
    pub fn collective(self, operation: &str, mut name: impl FnMut(&str) -> NameId) -> Collective {
        let [_, sequence, bytes, ranks, own_rank, peer] = self.0;
        let [ranks, own_rank, peer] = [ranks, own_rank, peer].map(|own| own?.try_into().ok());
        Collective {
            correlation: NO_CORRELATION,
            operation: name(operation),
            communicator: name(&self.communicator()),
            direction: MessageDirection::of(operation),
            sequence,
            bytes,
            ranks,
            own_rank,
            peer,
            ..Collective::default()
        }
    }
}

impl MessageDirection {
    /// From NCCL's name for the operation, or PyTorch's.
    pub fn of(operation: &str) -> MessageDirection {
        match operation {
            "Send" | "send" => MessageDirection::Send,
            "Recv" | "recv" => MessageDirection::Receive,
            _ => MessageDirection::None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exchange {
    /// Each rank needs something of every other, so none ends before the last has begun.
    AllWithAll,
    /// All take part, and some may end before others begin, as in a broadcast.
    Rooted,
    /// The other ranks know nothing of it, so it has no place in the communicator's sequence.
    PointToPoint,
}

impl Exchange {
    /// From NCCL's name for the operation, or PyTorch's, or that of vLLM's kernel.
    pub fn of(operation: &str) -> Exchange {
        let name = bare(operation);
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has(&["allreduce", "allgather", "reducescatter", "alltoall", "barrier", "crossdevicereduce"]) {
            Exchange::AllWithAll
        } else if has(&["broadcast", "bcast", "reduce", "gather", "scatter", "scan"]) {
            Exchange::Rooted
        } else {
            Exchange::PointToPoint
        }
    }

    /// Whether all ranks have to give it the same size.
    pub fn has_equal_sizes(operation: &str) -> bool {
        let name = bare(operation);
        ["reduce", "bcast", "broadcast", "allgather", "barrier"].iter().any(|word| name.ends_with(word))
    }

    /// As nccl-tests defines them: how many of one rank's shares its size is, and its bus bandwidth over its algorithm's.
    pub fn bandwidth_factors(operation: &str, ranks: f64) -> (f64, f64) {
        let (name, others) = (bare(operation), (ranks - 1.0) / ranks);
        match name {
            _ if name.contains("allreduce") => (1.0, 2.0 * others),
            // NCCL tells what goes to each rank, and the others what goes to all.
            _ if operation == "AlltoAll" => (ranks, others),
            _ if name.contains("alltoall") => (1.0, others),
            _ if name.contains("gather") || name.contains("scatter") => (ranks, others),
            _ => (1.0, 1.0),
        }
    }

    /// Whether a kernel of that bare name sends to one peer or waits for one. NCCL's also runs its all-to-all.
    pub fn may_be_point_to_point(kernel: &str) -> bool {
        let name = kernel.to_lowercase();
        ["send", "recv", "signal", "wait_until", "proxy"].iter().any(|word| name.contains(word))
    }
}

fn bare(operation: &str) -> String {
    operation.to_lowercase().replace('_', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reduce_is_rooted_unless_all_get_its_result() {
        let all = ["Reduce", "AllReduce", "vllm::cross_device_reduce_1stage", "Send"].map(Exchange::of);
        assert_eq!(all, [Exchange::Rooted, Exchange::AllWithAll, Exchange::AllWithAll, Exchange::PointToPoint]);
    }
}
