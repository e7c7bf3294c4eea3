//! Findings on a job as a whole: the rank that the others wait for, now and then or for good.

mod causes;
mod late;
mod stuck;
mod waits;

use std::io;

use gpu_prof_core::Problem;
use gpu_prof_trace::Unmatched;
use stuck::AGAINST_DIFFERING;
use waits::Waits;

use super::{Candidate, Lines};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind};

#[derive(Default)]
pub struct OfJob {
    pub late: Vec<Finding>,
    pub stuck: Option<Finding>,
    pub mismatch: Option<Finding>,
    pub unmatched: Option<Problem>,
}

pub fn of_job(inventory: &Inventory<'_>) -> io::Result<OfJob> {
    let Some(collectives) = (inventory.run.processes.len() > 1).then(|| inventory.trace.collectives()).transpose()?
    else {
        return Ok(OfJob::default());
    };
    let (mut waits, mut unmatched) = (Waits::default(), Unmatched::default());
    collectives.each(inventory.run, inventory.selection, |joint| {
        unmatched.add(inventory.run, &collectives.parties, joint);
        waits.add(inventory.steps, joint);
        Ok(())
    })?;
    let mismatch = unmatched.disagreement.take().map(|(sentence, odd)| {
        let evidence = format!("{sentence}. From there on, their results can be wrong, and the job can hang.");
        let title = "The ranks called different collectives".to_owned();
        let candidate =
            Candidate::new(FindingKind::CollectiveMismatch, 0, title, evidence, AGAINST_DIFFERING.to_owned());
        let lines = Lines::Stacks(odd.iter().map(|own| (own.stack, 1)).collect(), 0);
        let instance = odd.first().map(|own| match own.is_on_host() {
            true => Instance::new(InstanceKind::Call, own.span, own.process(), None),
            false => Instance::new(InstanceKind::Work, own.span, own.process(), Some(own.lane)),
        });
        Candidate { lines, instance, ..candidate }.finding(&inventory.run.names, "", 0)
    });
    Ok(OfJob {
        late: late::late_ranks(inventory, &collectives, waits)?,
        stuck: stuck::stuck_ranks(inventory, &collectives)?,
        mismatch,
        unmatched: unmatched.warning().filter(|_| collectives.parties.all.len() > 1),
    })
}
