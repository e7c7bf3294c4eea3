//! A device's time in one stage of the run, by the stack behind it.

use gpu_prof_core::{NameId, Nanos};
use rustc_hash::FxHashMap;

use crate::recent::RecentMap;
use crate::stack_times::Times;

#[derive(Default)]
pub struct ByStack {
    /// With the tag of the work.
    pub work: FxHashMap<(NameId, u32), Times>,
    /// Waits and idle time.
    pub host: RecentMap<NameId, Times>,
}

impl ByStack {
    #[inline]
    pub fn add_work(&mut self, stack: NameId, tag: u32, time: Nanos) {
        self.work.entry((stack, tag)).or_default().add(Times { gpu: time, operations: 1, ..Times::default() });
    }

    #[inline]
    pub fn of_host(&mut self, stack: NameId) -> &mut Times {
        self.host.get_or(stack, Times::default)
    }

    pub fn idle(&self) -> impl Iterator<Item = (NameId, Nanos)> {
        self.host.entries().iter().map(|&(stack, own)| (stack, own.idle))
    }

    pub fn work_of(&self, is_counted: impl Fn(u32) -> bool) -> impl Iterator<Item = (NameId, Nanos)> {
        self.work.iter().filter(move |((_, tag), _)| is_counted(*tag)).map(|(&(stack, _), own)| (stack, own.gpu))
    }
}
