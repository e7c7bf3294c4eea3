//! The ranks of a communicator that was split off another. NCCL does not tell a process its own, and a message needs it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use gpu_prof_core::{Fields, Kinds, NameId, TraceSource};
use rustc_hash::FxHashMap;

use super::Parties;
use crate::chunks::visit;

/// By communicator and party. They are taken to be in the order of the job's ranks, as those of PyTorch's groups are.
pub fn own_ranks(source: &dyn TraceSource, parties: &Parties) -> io::Result<FxHashMap<(NameId, usize), u32>> {
    let mut members = BTreeMap::<NameId, BTreeSet<usize>>::new();
    let fields = Fields::named(Kinds::COLLECTIVES, &["communicator", "own_rank", "call"]).without_times();
    visit(
        source,
        fields,
        |_| true,
        |process, batch| {
            let lacking =
                batch.collectives.iter().filter(|own| own.own_rank.is_none() && own.call == NameId::default());
            lacking
                .for_each(|own| _ = members.entry(own.communicator).or_default().insert(parties.of_process(process)));
        },
    )?;
    let of_several = members.into_iter().filter(|own| own.1.len() > 1);
    Ok(of_several
        .flat_map(|(name, all)| all.into_iter().zip(0..).map(move |(party, rank)| ((name, party), rank)))
        .collect())
}
