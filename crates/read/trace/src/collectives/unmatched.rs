//! The warning on what could not be matched.

use std::collections::BTreeMap;

use gpu_prof_core::{Problem, ProblemKind, Run};
use gpu_prof_strings::text::{counted, fit};

use super::contribution::{Contribution, MatchedBy, Mismatch};
use super::{Joint, Parties};

const NAME_COLUMNS: usize = 60;

#[derive(Default)]
pub struct Unmatched {
    counts: BTreeMap<Mismatch, u64>,
    has_messages: bool,
    /// Of the first on which the ranks differ. The later ones mostly follow from it. It has the odd calls.
    pub disagreement: Option<(String, Vec<Contribution>)>,
}

impl Unmatched {
    pub fn add(&mut self, run: &Run, parties: &Parties, joint: Joint<'_>) {
        let is_own_affair = joint.contributions[0].ranks() == Some(1) && joint.contributions[0].is_on_host();
        // Where a trace does not tell a message's two ends, nothing has gone wrong.
        let Some(mismatch) = joint.mismatch().filter(|&own| own != Mismatch::PeerUnknown && !is_own_affair) else {
            return;
        };
        *self.counts.entry(mismatch).or_default() += 1;
        self.has_messages |= joint.is_message();
        let first = joint.first();
        // Where only their order pairs them, that is more likely to be wrong than the program.
        if mismatch == Mismatch::Disagree && first.series.by() == MatchedBy::Sequence && !joint.is_message() {
            let calls = joint.contributions.iter().map(|own| (own.party(), run.names.get(own.operation), own.bytes()));
            let describe = || {
                let ((calls, odd), name) =
                    (parties.who_called_what(run, calls)?, fit(run.names.get(first.communicator), NAME_COLUMNS));
                let odd = joint.contributions.iter().filter(|own| odd.contains(&own.party())).copied().collect();
                Some((format!("As no. {} of {name}, {calls}", first.sequence()?), odd))
            };
            self.disagreement = self.disagreement.take().or_else(describe);
        }
    }

    pub fn warning(&self) -> Option<Problem> {
        let reasons = Vec::from_iter(self.counts.iter().map(|(own, count)| format!("{} ({count})", own.label())));
        let count = Some(self.counts.values().sum()).filter(|&sum| sum > 0)?;
        let count = match (self.has_messages, count) {
            (false, _) => counted(count, "collective"),
            (true, 1) => counted(count, "message"),
            (true, _) => format!("{} or messages", counted(count, "collective")),
        };
        let (reasons, more) =
            (reasons.join(", "), self.disagreement.as_ref().map(|own| format!(". {}", own.0)).unwrap_or_default());
        let cause = format!("Not matched across ranks, so not counted in any waiting: {count}: {reasons}{more}");
        Some(Problem::new(ProblemKind::UnmatchedCollectives, cause, "`gpu-prof stats -r collectives_trace` lists them"))
    }
}
