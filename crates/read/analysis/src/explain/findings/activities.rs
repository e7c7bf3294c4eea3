//! Findings on what the host is seen to do while its GPU is idle, in typical and in slow steps alike.

use gpu_prof_core::Activity;

use super::slow_steps::listed;
use super::{Candidate, Facts, Lines, time};
use crate::explain::FindingKind;
use crate::explain::fault::Fault;
use crate::explain::stages::{self, Use};
use crate::explain::tally::Blame;

pub fn is_mostly_loading_modules(blames: &[&Blame]) -> bool {
    blames.iter().map(|own| 2 * own.loading_modules - own.idle.time).sum::<i64>() > 0
}

impl Facts<'_> {
    pub fn activities(&self) -> impl Iterator<Item = Candidate> {
        let all = [
            (Fault::DataLoading, FindingKind::DataLoading, "Waiting for data"),
            (Fault::Compilation, FindingKind::Compilation, "Compiling after start-up"),
            (Fault::GarbageCollection, FindingKind::GarbageCollection, "Garbage collection"),
            (Fault::Gil, FindingKind::GilContention, "Another thread holds the GIL"),
        ];
        all.into_iter().filter_map(|(fault, kind, title)| self.activity(fault, kind, title))
    }

    /// That of the stack with most of the time.
    pub fn chief_activity(&self, blames: &[&Blame]) -> Option<Activity> {
        let stacks = blames.iter().flat_map(|own| own.by_stack.entries());
        self.inventory.run.names.stack(stacks.max_by_key(|(stack, time)| (time, stack))?.0).activity()
    }

    fn activity(&self, fault: Fault, kind: FindingKind, title: &str) -> Option<Candidate> {
        let blames @ [usual, slow] = [self.steady, self.slow].map(|tally| tally.blamed_on(fault));
        let saving = Some(usual.idle.time + slow.idle.time).filter(|&time| time > 0)?;
        let what = match (fault, self.chief_activity(&blames)) {
            (Fault::DataLoading, _) => "the host waited for a DataLoader",
            (Fault::GarbageCollection, _) => "Python collected garbage",
            (Fault::Gil, _) => "the thread that launches its work waited for the GIL",
            _ if is_mostly_loading_modules(&blames) => "the driver loaded kernels for their first launch",
            (_, Some(Activity::Dynamo)) => "torch.compile compiled",
            (_, Some(Activity::Triton)) => "Triton compiled",
            (_, Some(Activity::Xla)) => "JAX traced and XLA compiled",
            (_, Some(Activity::Nvrtc)) => "kernels were compiled from source",
            _ => "the host compiled",
        };
        let mut evidence = format!("The GPU was idle for {} while {what}.", time(saving));
        let own = self.slow_steps.iter().filter(|(_, excess)| stages::chief(excess).0 == Use::Idle(fault));
        let steps = Vec::from_iter(own.map(|&(step, _)| step));
        if slow.idle.time > usual.idle.time && !steps.is_empty() {
            evidence += &format!(" That was in {}.", listed(&steps));
        } else {
            evidence.extend(self.of_a_step(usual));
        }
        evidence.extend((fault == Fault::Gil).then_some(" The lines are those of the thread that held it."));
        let gaps = self.gaps(usual.longest.iter().chain(&slow.longest));
        let candidate = Candidate::new(kind, saving, title.to_owned(), evidence, self.remedy_for(fault, &blames));
        Some(Candidate { gaps, lines: Lines::of(&blames), ..candidate })
    }
}
