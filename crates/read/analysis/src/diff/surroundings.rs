//! What a comparison needs to know of a run besides what the filters choose.

use gpu_prof_core::{CallRole, Chunk, Fields, Kinds};
use gpu_prof_trace::{Events, Fold, Selection};

use crate::by_name::ByName;
use crate::distribution::Distribution;

#[derive(Default)]
pub struct Surroundings {
    /// The calls that launch a kernel do the same in any program, so they tell how fast the host was.
    pub launches: ByName<(), Distribution>,
    pub gpu_time: u128,
}

impl Fold for Surroundings {
    fn fields(&self) -> Fields {
        Fields::named(Kinds::CALLS, &["name", "role"]).and(Fields::named(Kinds::GPU_WORK, &[]))
    }

    fn needs(&self, chunk: &Chunk, selection: &Selection) -> bool {
        selection.has_process(chunk.process)
    }

    fn empty(&self) -> Self {
        Surroundings::default()
    }

    fn add(&mut self, Events { all, selected, .. }: Events<'_>) {
        let launches = selected.calls.iter().filter(|call| call.role == CallRole::Launch);
        launches.for_each(|call| self.launches.of(call.name, ()).add_duration(call.span));
        self.gpu_time += all.gpu_work().map(|work| work.span.duration() as u128).sum::<u128>();
    }

    fn merge(&mut self, other: Self) {
        self.launches.merge(other.launches, |own, other| own.merge(&other));
        self.gpu_time += other.gpu_time;
    }
}
