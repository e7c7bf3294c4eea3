//! Who takes part in a job: a process, or a rank whose steps another profiler wrote to a file each.

use std::collections::BTreeMap;

use gpu_prof_core::{Exchange, Process, ProcessId, Run};
use gpu_prof_strings::text::{counted, listed};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Parties {
    /// By rank, whatever the order of the inputs.
    pub all: Vec<Party>,
    /// The job had ranks that are not in the trace.
    pub lacks_ranks: bool,
    of_process: Vec<usize>,
}

pub struct Party {
    pub first: ProcessId,
    pub rank: Option<u32>,
}

impl Parties {
    pub fn of(run: &Run) -> Parties {
        let mut order = Vec::from_iter(run.processes.iter().enumerate());
        order.sort_by_key(|&(_, own)| (own.rank.is_none(), own.rank, &own.host, own.span.start, own.pid));
        let (mut parties, mut imported) = (
            Parties { all: Vec::new(), lacks_ranks: lacks_ranks(run), of_process: vec![0; order.len()] },
            FxHashMap::default(),
        );
        for (index, process) in order {
            let (new, shared) = (parties.all.len(), process.rank.filter(|_| process.imported_from.is_some()));
            let party = shared.map_or(new, |rank| *imported.entry(rank).or_insert(new));
            parties.all.extend((party == new).then_some(Party { first: ProcessId(index), rank: process.rank }));
            parties.of_process[index] = party;
        }
        parties
    }

    pub fn of_process(&self, process: ProcessId) -> usize {
        self.of_process[process.0]
    }

    /// As in "rank 3". Workers that a rank spawns inherit its number, so `among` them it takes the pid to tell one.
    pub fn name(&self, run: &Run, party: usize, among: impl IntoIterator<Item = usize>) -> String {
        let Party { first, rank } = self.all[party];
        match rank.filter(|_| among.into_iter().all(|other| other == party || self.all[other].rank != rank)) {
            Some(rank) => format!("rank {rank}"),
            None => format!("process {}", run.processes[first.0].pid),
        }
    }

    /// As in "ranks 0, 1 and 3".
    pub fn names(&self, run: &Run, parties: &[usize]) -> String {
        match parties.iter().map(|&party| self.all[party].rank).collect::<Option<Vec<_>>>() {
            Some(ranks) => listed(["rank", "ranks"], ranks),
            None => {
                listed(["process", "processes"], parties.iter().map(|&own| run.processes[self.all[own].first.0].pid))
            }
        }
        .unwrap_or_default()
    }

    /// As in "rank 2 called Broadcast, and ranks 0 and 1 called AllReduce", with the odd ones first. `None` if all agree.
    /// Each call has its party, its operation and its size. Also returns the parties that are named first.
    pub fn who_called_what<'a>(
        &self,
        run: &Run,
        calls: impl Iterator<Item = (usize, &'a str, Option<u64>)>,
    ) -> Option<(String, Vec<usize>)> {
        const MOST_TOLD: usize = 4;
        let mut alike = BTreeMap::<_, Vec<usize>>::new();
        for (party, operation, bytes) in calls {
            alike.entry((operation, bytes.filter(|_| Exchange::has_equal_sizes(operation)))).or_default().push(party);
        }
        let mut alike = Some(Vec::from_iter(alike)).filter(|all| all.len() > 1)?;
        let are_same_call = alike.windows(2).any(|pair| pair[0].0.0 == pair[1].0.0);
        alike.sort_by_key(|(_, parties)| (parties.len(), parties[0]));
        alike.drain(MOST_TOLD.min(alike.len()) - 1..alike.len() - 1);
        let tell = |((operation, bytes), parties): &((&str, Option<u64>), Vec<usize>)| {
            let size = bytes.filter(|_| are_same_call).map(|bytes| format!(" on {}", counted(bytes, "byte")));
            format!("{} called {operation}{}", self.names(run, parties), size.unwrap_or_default())
        };
        Some((Vec::from_iter(alike.iter().map(tell)).join(", and "), alike[0].1.clone()))
    }
}

/// Ranks count from 0, so even without the job's size, a hole among them tells.
fn lacks_ranks(run: &Run) -> bool {
    let ranks = FxHashSet::from_iter(run.processes.iter().filter_map(|process| process.rank));
    let least_size =
        |process: &Process| Some(process.job_size().map_or(0, u64::from).max(u64::from(process.rank?) + 1));
    run.processes.iter().filter_map(least_size).any(|size| size > ranks.len() as u64)
}
