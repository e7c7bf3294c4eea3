//! The calls of MPI and gloo, added up by name.

use gpu_prof_core::{Fields, Kinds, NameId, Nanos};
use gpu_prof_trace::{Events, Fold};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Default)]
pub struct CallSum {
    pub calls: u64,
    pub time: u128,
    pub longest: Nanos,
    /// Of the messages and collectives that it began.
    pub bytes: Option<u128>,
}

#[derive(Default)]
pub struct CommCalls(pub FxHashMap<NameId, CallSum>);

impl CommCalls {
    fn add_sum(&mut self, name: NameId, CallSum { calls, time, longest, bytes }: CallSum) {
        let own = self.0.entry(name).or_default();
        let bytes = bytes.map(|bytes| bytes + own.bytes.unwrap_or(0)).or(own.bytes);
        *own = CallSum { calls: own.calls + calls, time: own.time + time, longest: own.longest.max(longest), bytes };
    }
}

impl Fold for CommCalls {
    fn fields(&self) -> Fields {
        Fields::named(Kinds::COMM_CALLS, &["name"])
            .and(Fields::named(Kinds::COLLECTIVES, &["operation", "call", "bytes"]))
    }

    fn empty(&self) -> Self {
        CommCalls::default()
    }

    fn add(&mut self, Events { selected, .. }: Events<'_>) {
        for own in &selected.comm_calls {
            let time = own.span.duration();
            self.add_sum(own.name, CallSum { calls: 1, time: time as u128, longest: time, bytes: None });
        }
        for own in selected.collectives.iter().filter(|own| own.call != NameId::default()) {
            self.add_sum(own.operation, CallSum { bytes: own.bytes.map(u128::from), ..CallSum::default() });
        }
    }

    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(name, sum)| self.add_sum(name, sum));
    }
}
