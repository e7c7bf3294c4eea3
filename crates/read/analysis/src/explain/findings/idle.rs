//! Findings on what keeps a device waiting for its host in a typical step. They give sums and the longest cases, since
//! an average would hide that a few cases are most of a sum.

use gpu_prof_core::{NameForm, Nanos};
use gpu_prof_strings::text::{self, counted};
use gpu_prof_strings::{symbol, units};

use super::slow_steps::{AGAINST_RETRIES, RETRIED};
use super::{Candidate, Facts, LEAST_OCCASIONS, Lines, NAME_COLUMNS, percent, time};
use crate::explain::architectures::Architecture;
use crate::explain::fault::Fault;
use crate::explain::idle::LONGEST_DISPATCH;
use crate::explain::subject::Subject;
use crate::explain::tally::{Blame, LongGap, MOST_GAPS};
use crate::explain::{FindingKind, Gap, InstanceKind};
use crate::naming::Naming;

/// The copies that have one fault.
#[derive(Default)]
struct Copies {
    count: u64,
    bytes: f64,
    time: Nanos,
    alone: Nanos,
}

impl Facts<'_> {
    pub fn launch_bound(&self) -> Option<Candidate> {
        let blame = self.habit(Fault::Launches)?;
        let (count, busy) = self.steady.uses.values().fold((0, 0), |sum, own| (sum.0 + own.count, sum.1 + own.time));
        let evidence = format!(
            "The GPU waited {} for the host to launch {}, which then ran for {} in all.",
            time(blame.idle.time),
            counted(count, "operation"),
            time(busy),
        );
        let candidate = self.blaming(Fault::Launches, FindingKind::LaunchBound, "Bound by launches", evidence);
        // One slow launch, such as that which loads a kernel, makes no program bound by them.
        (2 * self.steady.slowest_launch < candidate.saving).then_some(candidate)
    }

    pub fn host_bound(&self) -> Option<Candidate> {
        self.habit(Fault::HostWork).map(|blame| self.waiting_for_the_host(blame))
    }

    pub fn waiting_for_the_host(&self, blame: &Blame) -> Candidate {
        let evidence = format!(
            "The GPU had nothing to do {} while the host was outside any GPU call, for {} in all.",
            counted(blame.occasions, "time"),
            time(blame.idle.time),
        );
        self.blaming(Fault::HostWork, FindingKind::HostBound, "Waiting for the host", evidence)
    }

    pub fn synchronization(&self) -> Option<Candidate> {
        let blame = self.habit(Fault::Synchronization)?;
        let evidence = format!(
            "The host waited for the GPU {}, mostly in {}. The GPU then ran dry, for {} in all.",
            counted(blame.occasions, "time"),
            self.chief_call(blame),
            time(blame.idle.time),
        );
        Some(self.blaming(Fault::Synchronization, FindingKind::Synchronization, "Needless synchronization", evidence))
    }

    pub fn host_communication(&self) -> Option<Candidate> {
        let blame = self.habit(Fault::Communication)?;
        let evidence = format!(
            "{} of the host's, mostly {}, left the GPU idle for {} in all.",
            counted(blame.occasions, "call"),
            self.chief_call(blame),
            time(blame.idle.time),
        );
        Some(self.blaming(Fault::Communication, FindingKind::CommunicationBound, "Waiting for communication", evidence))
    }

    pub fn allocation(&self) -> Option<Candidate> {
        let blame = self.habit(Fault::Allocation)?;
        let mut evidence = format!(
            "{} after start-up, mostly {}, left the GPU idle for {} in all.",
            counted(blame.occasions, "call"),
            self.chief_call(blame),
            time(blame.idle.time),
        );
        let retries = self.retries.len() as u64;
        evidence.extend((retries > 0).then(|| format!(" In {}, {RETRIED}.", counted(retries, "step"))));
        let candidate = self.blaming(Fault::Allocation, FindingKind::Allocation, "Allocation in the loop", evidence);
        Some(if retries >= self.least_occasions {
            Candidate { remedy: AGAINST_RETRIES.to_owned(), ..candidate }
        } else {
            candidate
        })
    }

    pub fn pageable_copies(&self) -> Option<Candidate> {
        let evidence = |copies: &Copies, link: f64| {
            format!(
                "{} moved {} of pageable memory at {}/s, and held the host up meanwhile. Pinned memory should reach about {}/s.",
                counted(copies.count, "copy"),
                units::bytes(copies.bytes),
                units::bytes(copies.bytes * 1e9 / copies.time.max(1) as f64),
                units::bytes(link),
            )
        };
        self.copies(Fault::PageableCopy, FindingKind::PageableCopies, "Copies of pageable memory", evidence)
    }

    pub fn small_copies(&self) -> Option<Candidate> {
        let evidence = |copies: &Copies, _| {
            let (count, size) = (counted(copies.count, "copy"), units::bytes(copies.bytes));
            format!("{count} moved only {size} in all, so nearly all of their time is a fixed cost.")
        };
        self.copies(Fault::SmallCopy, FindingKind::SmallCopies, "Many small copies", evidence)
    }

    /// The saving is what they took beyond the time of their bytes on the link, where no other work hid that.
    fn copies(
        &self,
        fault: Fault,
        kind: FindingKind,
        title: &str,
        evidence: impl Fn(&Copies, f64) -> String,
    ) -> Option<Candidate> {
        let mut copies = Copies::default();
        for (&subject, own) in &self.steady.uses {
            if let Subject::Copy(copy) = self.inventory.subjects[subject as usize]
                && Fault::of_copy(copy) == Some(fault)
            {
                copies.count += own.count;
                copies.bytes += copy.bytes.unwrap_or(0) as f64 * own.count as f64;
                (copies.time, copies.alone) = (copies.time + own.time, copies.alone + own.alone);
            }
        }
        let link = Architecture::of(&self.gpu.device).link_bytes_per_second;
        let needed = (copies.bytes / link * 1e9 / copies.time.max(1) as f64).min(1.0);
        let candidate = self.blaming(fault, kind, title, evidence(&copies, link));
        let saving = candidate.saving + (copies.alone as f64 * (1.0 - needed)) as Nanos;
        let lines = self.work_where(|own| own.transfer().and_then(Fault::of_copy) == Some(fault));
        let instance = self.worst_work(&lines, |runs| runs.longest);
        (copies.count >= LEAST_OCCASIONS).then_some(Candidate { saving, weight: saving, lines, instance, ..candidate })
    }

    fn habit(&self, fault: Fault) -> Option<&Blame> {
        Some(self.steady.blamed_on(fault)).filter(|blame| blame.occasions >= self.least_occasions)
    }

    pub fn chief_call(&self, blame: &Blame) -> String {
        let longest = blame.time_by_call.entries().iter().max_by_key(|&(name, time)| (time, name));
        let name = longest.map_or("", |&(name, _)| self.inventory.run.names.get(name));
        text::fit(symbol::call_name(name), NAME_COLUMNS)
    }

    /// The range that most of the waiting was in, with its share.
    pub fn chief_range(&self, blame: &Blame) -> Option<(String, f64)> {
        let ((domain, name), time) =
            blame.idle.ranges().into_iter().next().filter(|&(_, time)| 4 * time > blame.idle.time)?;
        Some((
            self.inventory.run.names.marker(domain, name).into_owned(),
            (time as f64 / blame.idle.time as f64).min(1.0),
        ))
    }

    /// To say that something was in a step says nothing.
    pub fn is_a_step(&self, range: &str) -> bool {
        let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        self.found.and_then(|found| found.found_by.range()).is_some_and(|step| letters(step) == letters(range))
    }

    /// Unless a few gaps are most of the time.
    pub fn of_a_step(&self, blame: &Blame) -> Option<String> {
        let (steps, longest) =
            (self.step_counts.0 as Nanos, blame.longest.iter().map(|gap| gap.span.duration()).sum::<Nanos>());
        let is_even = 2 * longest < blame.idle.time && steps > 1 && !self.inventory.selection.chooses_kernels();
        is_even.then(|| format!(" That is {} in a typical step.", time(blame.idle.time / steps)))
    }

    /// The longest few.
    pub fn gaps<'a>(&self, all: impl Iterator<Item = &'a LongGap>) -> Vec<Gap> {
        let (mut all, names) = (Vec::from_iter(all), &self.inventory.run.names);
        all.sort_by_key(|gap| (-gap.span.duration(), gap.span.start));
        let gap = |own: &LongGap| Gap {
            start_ns: own.span.start,
            ns: own.span.duration(),
            process: own.process,
            step: self.found.and_then(|found| found.step_at(own.span.start)).map(|step| step.number),
            range: own
                .range
                .map(|(domain, name)| names.marker(domain, name).into_owned())
                .filter(|own| !self.is_a_step(own)),
            operator: own.operator.map(|name| names.get(name).to_owned()),
            next: own.next.map(|tag| self.inventory.subject(tag).full_name(self.inventory.run)),
        };
        all.into_iter().take(MOST_GAPS).map(gap).collect()
    }

    pub fn short_name_of(&self, tag: u32) -> String {
        Naming { run: self.inventory.run, form: NameForm::Demangled }
            .short(self.inventory.subject(tag).name(), NAME_COLUMNS)
    }

    fn blaming(&self, fault: Fault, kind: FindingKind, title: &str, mut evidence: String) -> Candidate {
        let blame = self.steady.blamed_on(fault);
        let is_all_idle = !matches!(fault, Fault::PageableCopy | Fault::SmallCopy);
        evidence.extend(self.of_a_step(blame).filter(|_| is_all_idle));
        let subject = self.chief_range(blame).map(|(range, share)| {
            evidence.extend((!self.is_a_step(&range)).then(|| {
                format!(" {} of the wait was in the range \"{}\".", percent(share), text::fit(&range, NAME_COLUMNS))
            }));
            range
        });
        // Where the fault lies in many short waits, the longest would only distract.
        let is_telling = |gap: &&LongGap| {
            fault == Fault::HostWork || gap.span.duration() > LONGEST_DISPATCH.max(blame.idle.time / 20)
        };
        let gaps = self.gaps(blame.longest.iter().filter(is_telling));
        Candidate {
            subject,
            instance: blame
                .worst
                .found
                .filter(|_| gaps.is_empty())
                .map(|own| self.gpu.instance(InstanceKind::Gap, own)),
            gaps,
            lines: Lines::of(&[blame]),
            ..Candidate::new(kind, blame.idle.time, title.to_owned(), evidence, self.remedy_for(fault, &[blame]))
        }
    }
}
