//! What takes most of the time, where no fault explains that.

use std::collections::BTreeMap;

use gpu_prof_core::{Kinds, NameId, Nanos, Span, WHOLE_GRAPH};
use gpu_prof_strings::text::counted;
use gpu_prof_strings::units;

use super::stalls::kernels_flag;
use super::{Candidate, Facts, Lines, percent, time};
use crate::explain::fault::Fault;
use crate::explain::stages::Stage;
use crate::explain::subject::Subject;
use crate::explain::{Cause, Finding, FindingKind, InstanceKind};

impl Facts<'_> {
    /// `found` are the faults of the device.
    pub fn largest(&self, found: &[Finding]) -> Option<Candidate> {
        let has = |kinds: &[FindingKind]| found.iter().any(|own| kinds.contains(&own.kind));
        let kernel = self.dominant_kernel().filter(|own| found.iter().all(|other| other.subject != own.subject));
        let copies = || self.copy_bound().filter(|_| !has(&[FindingKind::PageableCopies, FindingKind::SmallCopies]));
        let told = kernel.or_else(copies).or_else(|| self.communication_bound()).or_else(|| self.mostly_idle());
        // Nothing says that all of its time can be saved, so a fault that costs a good part of that goes first.
        let told = told.map(|own| Candidate { weight: own.saving / 4, ..own });
        told.or_else(|| found.is_empty().then(|| self.rare_waits().or_else(|| self.mostly_startup())).flatten())
    }

    fn is_most(&self, time: Nanos) -> bool {
        2 * time > self.steady.time
    }

    fn share(&self, time: Nanos) -> String {
        percent(time as f64 / self.steady.time.max(1) as f64)
    }

    fn dominant_kernel(&self) -> Option<Candidate> {
        let mut by_name = BTreeMap::<NameId, (Nanos, u64)>::new();
        for (kernel, own) in self.kernels() {
            let sum = by_name.entry(kernel.name).or_default();
            *sum = (sum.0 + own.alone, sum.1 + own.count);
        }
        let (name, (alone, count)) = by_name.into_iter().max_by_key(|&(_, (time, _))| time)?;
        let is_chosen = self.inventory.selection.chooses_kernels();
        let is_measured = self.rooflines.iter().any(|placed| placed.kernel == name);
        let (trace, flag) = (self.inventory.trace, kernels_flag(self.inventory.run.names.get(name)));
        let is_of_amd = self.gpu.device.architecture.starts_with("gfx");
        let of_lines = match trace.count(Kinds::STALLS) {
            0 if is_of_amd || trace.run().is_simulated() => String::new(),
            0 => format!(" `gpu-prof run --stalls {flag}` tells which of its lines stall, and why."),
            _ => format!(" `gpu-prof annotate {flag}` shows where its warps are."),
        };
        let remedy = match is_measured {
            _ if self.inventory.run.names.get(name) == WHOLE_GRAPH => {
                "`gpu-prof run` without `--graphs whole` shows the kernels in it, and their lines.".to_owned()
            }
            true => {
                format!(
                    "The roofline shows how near it is to the GPU's limit. `gpu-prof stats -r counters` has its counters.{of_lines}"
                )
            }
            false => format!("`gpu-prof run --counters overview {flag}` measures what limits it.{of_lines}"),
        };
        let evidence =
            format!("In {}, it has {} of the steady state to itself.", counted(count, "launch"), self.share(alone));
        let title = format!("One kernel takes most of the time: {}", self.short_name(name));
        let candidate = Candidate::new(FindingKind::DominantKernel, alone, title, evidence, remedy);
        let lines = self.work_where(|own| own.kernel_name() == Some(name));
        (self.is_most(alone) && !is_chosen).then(|| Candidate { subject: self.full_name(name), lines, ..candidate })
    }

    /// The time that such work has to itself, how often it runs, and its bytes.
    fn alone(&self, is_counted: fn(&Subject) -> bool) -> (Nanos, u64, f64) {
        let all = self.steady.uses.iter().map(|(&tag, own)| (self.inventory.subject(tag), own));
        all.filter(|(subject, _)| is_counted(subject)).fold((0, 0, 0.0), |sum, (subject, own)| {
            let bytes = subject.transfer().and_then(|copy| copy.bytes).unwrap_or(0) as f64 * own.count as f64;
            (sum.0 + own.alone, sum.1 + own.count, sum.2 + bytes)
        })
    }

    fn copy_bound(&self) -> Option<Candidate> {
        let (alone, count, bytes) = self.alone(|own| own.transfer().is_some());
        let evidence = format!(
            "{} moved {}, and for {} of the steady state nothing else ran.",
            counted(count, "copy"),
            units::bytes(bytes),
            self.share(alone),
        );
        let remedy = "`gpu-prof stats -r memory_time,memory_size` shows which way they go. Copy less, or copy on a stream of its own \
            while kernels run.";
        let title = "Copies take most of the time".to_owned();
        let candidate = Candidate::new(FindingKind::CopyBound, alone, title, evidence, remedy.to_owned());
        self.is_most(alone).then(|| Candidate { lines: self.work_where(|own| own.transfer().is_some()), ..candidate })
    }

    fn communication_bound(&self) -> Option<Candidate> {
        let is_communication = |own: &Subject| matches!(own, Subject::Communication(_));
        let (alone, count, _) = self.alone(is_communication);
        let evidence = format!(
            "For {} of the steady state, nothing ran but {}. Their time includes waiting for other ranks.",
            self.share(alone),
            counted(count, "communication kernel"),
        );
        let remedy = "With the traces of all ranks, `gpu-prof stats -r ranks,collectives` tells waiting from sending."
            .to_owned();
        let title = "Communication takes most of the time".to_owned();
        let candidate = Candidate::new(FindingKind::CommunicationBound, alone, title, evidence, remedy);
        self.is_most(alone).then(|| Candidate { lines: self.work_where(is_communication), ..candidate })
    }

    /// They are too few to be a habit.
    fn rare_waits(&self) -> Option<Candidate> {
        let blame = self.steady.blamed_on(Fault::HostWork);
        self.is_most(blame.idle.time).then(|| self.waiting_for_the_host(blame))
    }

    /// For the waits that the host has no known part in.
    fn mostly_idle(&self) -> Option<Candidate> {
        let (queued, unknown) = (self.steady.queued, self.steady.untraced);
        let (why, remedy) = match queued > unknown {
            true => (
                "Its work had been launched, and waited for an event, a host function or another process.",
                "The cause is unknown. `gpu-prof view` shows the waits, and `nvidia-smi` who else uses the GPU.",
            ),
            false => (
                "The trace lacks the calls that launched its work.",
                "The cause is unknown. `gpu-prof run` with no --trace records what the host calls.",
            ),
        };
        let idle = (queued + unknown).min(self.steady.time);
        let (title, evidence) = ("The GPU is mostly idle".to_owned(), format!("It was idle for {}. {why}", time(idle)));
        let candidate = Candidate::new(FindingKind::Idle, idle, title, evidence, remedy.to_owned());
        let lines = Lines::Stacks(self.accounts.by_stack[Stage::Steady as usize].idle().collect(), 0);
        let instance = self.steady.longest_unexplained.found.map(|own| self.gpu.instance(InstanceKind::Gap, own));
        self.is_most(idle).then_some(Candidate { lines, instance, ..candidate })
    }

    fn lines_of(&self, stage: Stage) -> Lines {
        let own = &self.accounts.by_stack[stage as usize];
        Lines::Stacks(own.idle().chain(own.work_of(|_| true)).collect(), 0)
    }

    pub fn mostly_after_the_steps(&self) -> Option<Candidate> {
        // That time may be a second run's, made for its counters and read together with the first.
        if self.accounts.idle[Cause::Measuring as usize].0.time > 0 {
            return None;
        }
        let (after, end) = (self.accounts.lengths[Stage::After as usize], self.found?.span().end);
        let title = "Most of the time comes after the last step".to_owned();
        let evidence = format!(
            "The steps take {}, and the other findings are only of those.",
            time(self.steady.time + self.slow.time)
        );
        let remedy = format!("`gpu-prof explain --from {end}ns` explains the rest.");
        let candidate = Candidate::new(FindingKind::AfterSteps, after, title, evidence, remedy);
        (after / 2 > self.steady.time + self.slow.time).then(|| Candidate {
            weight: after / 4,
            lines: self.lines_of(Stage::After),
            instance: self.during(InstanceKind::Interval, Span::new(end, self.accounts.scope.span.end)),
            ..candidate
        })
    }

    fn mostly_startup(&self) -> Option<Candidate> {
        let (startup, whole) = (self.accounts.lengths[Stage::Startup as usize], self.accounts.scope.span.duration());
        let evidence = format!(
            "{} of {} went into what a program does once, before its kernels first run.",
            time(startup),
            time(whole)
        );
        let remedy =
            "Record more of the work, so that there is a steady state. `gpu-prof view` shows the start-up.".to_owned();
        let candidate = Candidate::new(
            FindingKind::Startup,
            startup,
            "Start-up takes most of the time".to_owned(),
            evidence,
            remedy,
        );
        let start = self.accounts.scope.span.start;
        let instance = self.during(InstanceKind::Interval, Span::new(start, start + startup));
        (2 * startup > whole && self.found.is_none()).then(|| Candidate {
            lines: self.lines_of(Stage::Startup),
            instance,
            ..candidate
        })
    }
}
