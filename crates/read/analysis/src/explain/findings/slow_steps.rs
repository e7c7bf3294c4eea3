//! Findings on the steps that are not typical.

use gpu_prof_core::Nanos;
use gpu_prof_strings::text::{self, counted};
use gpu_prof_trace::{Loop, Numbers, Phase, Step};

use super::{Candidate, Facts, Lines, NAME_COLUMNS, percent, time};
use crate::explain::fault::Fault;
use crate::explain::sources::Parts;
use crate::explain::stages::{self, Stage, Use, Uses};
use crate::explain::subject::Subject;
use crate::explain::tally::Tally;
use crate::explain::{FindingKind, InstanceKind};

const MOST_LISTED: usize = 6;
pub const RETRIED: &str = "PyTorch's allocator found the GPU full, freed its cache and retried";
pub const AGAINST_RETRIES: &str = "Use less memory, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True. \
    `gpu-prof stats -r allocations` shows what holds it.";

impl Facts<'_> {
    /// One for the pauses and one for drift.
    pub fn slow_steps(&self) -> impl Iterator<Item = Candidate> {
        [Phase::Pause, Phase::Drift].into_iter().filter_map(|phase| self.slow_steps_in(self.found?, phase))
    }

    fn slow_steps_in(&self, found: &Loop, phase: Phase) -> Option<Candidate> {
        let (mut steps, mut excess) = (Vec::new(), Uses::default());
        for (step, own) in self.slow_steps.iter().filter(|(step, _)| step.phase == phase) {
            steps.push(*step);
            excess.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        let (worst, saving) =
            (*steps.iter().max_by_key(|step| step.excess)?, steps.iter().map(|step| step.excess).sum());
        let kind = &found.kinds[worst.kind];
        let (title, mut evidence) = match kind.drift.filter(|_| phase == Phase::Drift) {
            Some(drift) => {
                let how = if drift.is_gradual { "Steps grow steadily slower" } else { "Steps are slower" };
                let (before, after) = (time(kind.typical), time(drift.to));
                (
                    format!("{how} from step {} on", drift.from),
                    format!("A step took {before} before that, and takes {after} at the end."),
                )
            }
            None => pauses(found, &steps, worst, saving),
        };
        let (chief, part) = stages::chief(&excess);
        let share = percent((part as f64 / saving.max(1) as f64).min(1.0));
        evidence.extend((part > 0).then(|| format!(" {share} of the extra time is {}.", self.what_is(chief))));
        evidence.extend(self.new_work(chief));
        let has_retry = |step: &&&Step| self.retries.binary_search(&step.number).is_ok();
        let retried = Vec::from_iter(steps.iter().filter(has_retry).copied());
        let is_for_retries = 2 * retried.iter().map(|step| step.excess).sum::<Nanos>() > saving;
        evidence.extend((!retried.is_empty()).then(|| format!(" In {}, {RETRIED}.", self::listed(&retried))));
        let own_gaps = |fault| {
            let all = self.slow.blamed_on(fault).longest.iter();
            self.gaps(all.filter(|gap| found.step_at(gap.span.start).is_some_and(|step| step.phase == phase)))
        };
        let listed = |report| format!("`gpu-prof stats -r {report} --steps {}`", worst.number);
        let (gaps, remedy) = match chief {
            Use::Idle(fault) if is_for_retries && !fault.is_activity() => (own_gaps(fault), AGAINST_RETRIES.to_owned()),
            Use::Idle(fault @ (Fault::Launches | Fault::SmallCopy | Fault::PageableCopy)) => {
                (own_gaps(fault), format!("The cause is unknown. {} lists the calls of the slowest.", listed("api")))
            }
            Use::Idle(fault) => (own_gaps(fault), self.remedy_for(fault, &[self.slow.blamed_on(fault)])),
            Use::Compute => (Vec::new(), format!("{} lists the kernels of the slowest.", listed("kernels"))),
            Use::Communication => (Vec::new(), format!("{} shows which rank the others waited for.", listed("ranks"))),
            Use::Copies => (Vec::new(), format!("{} lists the copies of the slowest.", listed("memory_size"))),
            Use::Throttling => (Vec::new(), self.against_throttling()),
            Use::Waiting => (
                Vec::new(),
                format!("The cause is unknown. `gpu-prof view --steps {}` shows the slowest.", worst.number),
            ),
        };
        // The finding that names the cause goes first.
        let is_named = matches!(chief, Use::Idle(fault) if fault.is_activity());
        evidence.extend(is_named.then(|| format!(" The finding on {} has the same time.", chief.label())));
        let candidate = Candidate::new(FindingKind::SlowSteps, saving, title, evidence, remedy);
        Some(Candidate {
            gaps: if is_named { Vec::new() } else { gaps },
            lines: self.gained_by(chief),
            instance: self.during(InstanceKind::Step, worst.span),
            weight: if is_named { part.min(saving) / 2 } else { saving },
            ..candidate
        })
    }

    fn what_is(&self, chief: Use) -> String {
        let Use::Idle(fault) = chief else {
            return match chief {
                Use::Compute => "in kernels".to_owned(),
                Use::Throttling => self.while_throttled(),
                Use::Waiting => "idle time for which the host is not known to be the reason".to_owned(),
                _ => format!("in {}", chief.label()),
            };
        };
        let blame = self.slow.blamed_on(fault);
        let what = match fault {
            Fault::HostWork => "idle, with the host outside any GPU call".to_owned(),
            Fault::Gil => format!("idle, {}", chief.label()),
            _ if fault.is_activity() => format!("idle, waiting for {}", chief.label()),
            _ => format!("idle, mostly for the host's calls of {}", self.chief_call(blame)),
        };
        let range = self
            .chief_range(blame)
            .filter(|(name, _)| !self.is_a_step(name))
            .map(|(name, _)| format!(" and mostly in the range \"{}\"", text::fit(&name, NAME_COLUMNS)));
        what + &range.unwrap_or_default()
    }

    /// The work that has gained most on a typical step's, if that is why. Otherwise the kernels that no typical step has.
    fn new_work(&self, chief: Use) -> Option<String> {
        let (typical, slow) = self.step_counts;
        let usual =
            |tag| self.steady.uses.get(tag).map_or(0.0, |own| own.time as f64 * slow as f64 / typical.max(1) as f64);
        if matches!(chief, Use::Compute | Use::Communication | Use::Copies) {
            let gains = self.slow.uses.iter().map(|(tag, own)| (own.time - usual(tag) as Nanos, *tag));
            let (gain, tag) = gains.max().filter(|own| own.0 > 0)?;
            return Some(format!(" The most, {}, is in {}.", time(gain), self.short_name_of(tag)));
        }
        let name = |&tag: &u32| self.inventory.subject(tag).kernel_name();
        let known = rustc_hash::FxHashSet::from_iter(self.steady.uses.keys().filter_map(name));
        let mut new = Vec::from_iter(self.slow.uses.keys().filter_map(name).filter(|own| !known.contains(own)));
        new.sort_unstable();
        new.dedup();
        let to_host = |&tag: &u32| matches!(self.inventory.subject(tag), Subject::Copy(copy) if copy.is_to_host());
        let fetched = self.slow.uses.iter().filter(|(tag, _)| to_host(tag) && !self.steady.uses.contains_key(tag));
        let fetched = fetched.map(|(_, own)| own.count).sum::<u64>();
        let more = [(new.len() as u64, "other kernel", ""), (fetched, "copy", " to the host")]
            .into_iter()
            .filter(|own| own.0 > 0);
        let more = Vec::from_iter(more.map(|(count, noun, rest)| counted(count, noun) + rest));
        (typical > 0 && !more.is_empty()).then(|| format!(" Unlike a typical step, they have {}.", more.join(" and ")))
    }

    /// What the slow steps have more of than as many typical ones, by stack.
    fn gained_by(&self, chief: Use) -> Lines {
        let of = |stage: Stage, tally: &Tally| -> Parts {
            let own = &self.accounts.by_stack[stage as usize];
            match chief {
                Use::Idle(fault) => tally.blamed_on(fault).by_stack.entries().to_vec(),
                Use::Waiting => own.idle().collect(),
                _ => own.work_of(|tag| Use::of(self.inventory.subject(tag)) == chief).collect(),
            }
        };
        let ratio = self.step_counts.1 as f64 / self.step_counts.0.max(1) as f64;
        let usual =
            of(Stage::Steady, self.steady).into_iter().map(|(stack, time)| (stack, (-time as f64 * ratio) as Nanos));
        Lines::Stacks(usual.chain(of(Stage::Slow, self.slow)).collect(), 0)
    }
}

/// The title and the evidence.
fn pauses(found: &Loop, steps: &[&Step], worst: &Step, saving: Nanos) -> (String, String) {
    let (typical, count) = (time(found.kinds[worst.kind].typical), steps.iter().map(|step| step.count).sum::<u64>());
    let (longest, number) = (time(worst.duration()), worst.number);
    if count == 1 {
        return (
            format!("One slow step: {number}"),
            format!("It took {longest}, where a typical step takes {typical}."),
        );
    }
    let shortest = time(steps.iter().map(|step| step.duration()).min().unwrap_or(0));
    let mut evidence = format!(
        "{} of {} took {shortest} to {longest}, where a typical one takes {typical}: {}.",
        text::grouped(count),
        counted(found.count(), "step"),
        listed(steps),
    );
    evidence.extend(
        (2 * worst.excess > saving)
            .then(|| format!(" Step {number} alone has {} of the extra time.", time(worst.excess))),
    );
    (rhythm(steps).map_or("Slow steps".to_owned(), |period| format!("Slow steps, one in every {period}")), evidence)
}

/// The first and the last number of each run of neighbours.
fn runs(steps: &[&Step]) -> Vec<(u64, u64)> {
    let runs = steps.chunk_by(|one, next| one.last_number() + 1 == next.number);
    runs.map(|run| (run[0].number, run[run.len() - 1].last_number())).collect()
}

/// As in "steps 5, 15-17 and 3 more".
pub fn listed(steps: &[&Step]) -> String {
    let runs = runs(steps);
    let word = |&(first, last): &(u64, u64)| Numbers { first, last }.to_string();
    let mut words = Vec::from_iter(runs.iter().take(MOST_LISTED).map(word));
    let rest = runs.iter().skip(MOST_LISTED).map(|(first, last)| last + 1 - first).sum::<u64>();
    words.extend((rest > 0).then(|| format!("{} more", text::grouped(rest))));
    match (words.pop().unwrap_or_default(), &runs[..]) {
        (only, &[(first, last)]) => format!("{} {only}", if first == last { "step" } else { "steps" }),
        (last, _) => format!("steps {} and {last}", words.join(", ")),
    }
}

/// The distance at which those with most of the extra time follow each other.
fn rhythm(steps: &[&Step]) -> Option<u64> {
    let mut excesses = Vec::from_iter(steps.iter().map(|step| step.excess));
    excesses.sort_unstable();
    let third_largest = excesses[excesses.len().checked_sub(3)?];
    let large = Vec::from_iter(steps.iter().copied().filter(|step| 4 * step.excess >= third_largest));
    let mut distances = Vec::from_iter(runs(&large).windows(2).map(|pair| pair[1].0 - pair[0].0));
    distances.sort_unstable();
    let commonest = distances.chunk_by(u64::eq).max_by_key(|same| same.len())?;
    (commonest.len() >= 2 && 10 * commonest.len() >= 7 * distances.len()).then_some(commonest[0])
}
