//! The part of a trace that a command is to look at.

mod chosen_steps;
mod instances;
mod named_range;
mod numbers;

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, OnceLock};

use gpu_prof_core::{
    Batch, Chunk, Collective, Fields, GpuWork, Kinds, NO_CORRELATION, NameId, Nanos, Problem, ProblemKind, ProcessId,
    Run, Span, TraceSource,
};
use gpu_prof_strings::symbol;
use instances::Instances;
pub use instances::join_touching;
pub use named_range::hint as hint_for_range;
pub use numbers::Numbers;
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::chunks::visit;
use crate::step::{Phase, Step, Steps};

/// Each has rules of its own. All other kinds happen on the host, and go by their times.
const ON_DEVICES: Kinds =
    Kinds::GPU_WORK.and(Kinds::MEASUREMENTS).and(Kinds::SAMPLES).and(Kinds::COLLECTIVES).and(Kinds::STALLS);

/// An event must pass every filter that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub from: Option<Nanos>,
    pub to: Option<Nanos>,
    /// `NAME`, `NAME@DOMAIN` or `DOMAIN:NAME`, each of which may have `*` and `?` in it and `/NUMBERS` after it.
    pub range: Option<String>,
    pub steps: Vec<Numbers>,
    /// Sought in each form of a kernel's name. Copies and memsets do not pass.
    pub kernels: Option<Regex>,
    pub devices: Vec<Numbers>,
    pub ranks: Vec<Numbers>,
}

/// A filter, worked out for one trace.
#[derive(Clone)]
pub struct Selection {
    filter: Filter,
    window: Span,
    has_process: Vec<bool>,
    /// Before any filter.
    pub(crate) has_gpu_work: bool,
    /// For each process, if a range or steps were named.
    instances: Option<Vec<Instances>>,
    /// The captures that were in the named range. Their work passes wherever it is replayed, in the instances of the steps.
    captures: Arc<FxHashSet<NameId>>,
    of_steps: Option<Vec<Instances>>,
    /// For each process, the times at which launches were measured, if what they slowed is to be left out.
    measuring: Option<Vec<Instances>>,
    /// By name id, if there is a pattern.
    has_kernel: Arc<[OnceLock<bool>]>,
    /// The filters that name something which is not in the trace.
    pub problems: Vec<Problem>,
}

impl Filter {
    pub fn is_set(&self) -> bool {
        let Filter { from, to, range, steps, kernels, devices, ranks } = self;
        from.or(*to).is_some()
            || range.is_some()
            || !steps.is_empty()
            || kernels.is_some()
            || !devices.is_empty()
            || !ranks.is_empty()
    }

    /// The kinds of event that it takes to work the filter out.
    pub fn needs(&self) -> Kinds {
        let of_range = if self.range.is_some() { Kinds::RANGES.and(Kinds::CALLS) } else { Kinds::NONE };
        if self.steps.is_empty() { of_range } else { Steps::KINDS }
    }

    fn names_step(&self, step: &Step) -> bool {
        self.steps.is_empty() || self.steps.iter().any(|own| own.first <= step.last_number() && step.number <= own.last)
    }

    /// With no filter but that on ranks.
    pub(crate) fn select_ranks(&self, source: &dyn TraceSource) -> io::Result<Selection> {
        Filter { ranks: self.ranks.clone(), ..Filter::default() }.select(source, &Steps::default())
    }

    /// `steps` are needed only if it names some.
    pub(crate) fn select(self, source: &dyn TraceSource, steps: &Steps) -> io::Result<Selection> {
        let processes = &source.run().processes;
        let ranks = processes.iter().filter_map(|process| process.rank).collect();
        let devices: BTreeSet<_> =
            processes.iter().flat_map(|process| &process.devices).map(|device| device.id).collect();
        let mut problems = Vec::from_iter(absent("rank", &self.ranks, ranks));
        // A trace need not describe its devices.
        problems.extend(
            Some(devices).filter(|known| !known.is_empty()).and_then(|known| absent("device", &self.devices, known)),
        );
        let mut chosen = Vec::<Vec<Instances>>::new();
        let captures =
            self.range.as_ref().map(|range| named_range::captures(&source.run().names, range)).unwrap_or_default();
        if let Some(range) = &self.range {
            let mut missing = Vec::new();
            let all = named_range::spans(source, range, &mut missing)?.into_iter();
            problems.extend(missing.into_iter().filter(|_| captures.is_empty()));
            chosen.push(
                all.map(|spans| (spans.len(), spans)).map(|(count, spans)| Instances::new(spans, count)).collect(),
            );
        }
        if !self.steps.is_empty() {
            problems.extend(chosen_steps::missing(steps, &self.steps));
            chosen.push(chosen_steps::instances(source, steps, |step| self.names_step(step))?);
        }
        let of_steps = chosen
            .get(1)
            .filter(|_| !captures.is_empty())
            .map(|all| instances::with_calls(source, all.clone()))
            .transpose()?;
        let both =
            chosen.into_iter().reduce(|one, other| one.into_iter().zip(other).map(|(a, b)| a.within(&b)).collect());
        let instances = both.map(|all| instances::with_calls(source, all)).transpose()?;
        let has_rank = |rank: Option<u32>| {
            self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.iter().any(|own| own.contains(rank)))
        };
        Ok(Selection {
            window: Span::new(self.from.unwrap_or(Nanos::MIN), self.to.unwrap_or(Nanos::MAX)),
            has_process: processes.iter().map(|process| has_rank(process.rank)).collect(),
            has_gpu_work: source.count(Kinds::GPU_WORK) > 0,
            measuring: None,
            has_kernel: self.kernels.iter().flat_map(|_| source.run().names.iter()).map(|_| OnceLock::new()).collect(),
            filter: self,
            instances,
            captures: captures.into(),
            of_steps,
            problems,
        })
    }
}

fn absent(noun: &str, wanted: &[Numbers], known: BTreeSet<u32>) -> Option<Problem> {
    let missing = wanted.iter().find(|own| !known.iter().any(|&number| own.contains(number)))?;
    let remedy = match (known.first(), known.last()) {
        (Some(first), Some(last)) if known.len() > 8 => format!("It has {}, from {first} to {last}", known.len()),
        (Some(_), _) => format!("It has {}", known.iter().map(u32::to_string).collect::<Vec<_>>().join(", ")),
        (None, _) => format!("It names no {noun} at all: leave --{noun} out"),
    };
    Some(Problem::new(ProblemKind::NoMatch, format!("The trace has no {noun} {missing}"), remedy))
}

impl Selection {
    pub fn is_partial(&self) -> bool {
        self.filter.is_set() || self.instances.is_some()
    }

    /// Leaves start-up out, in the processes that have steps.
    pub(crate) fn leave_out_startup(&mut self, source: &dyn TraceSource, steps: &Steps) -> io::Result<()> {
        let mut all = chosen_steps::instances(source, steps, |step| step.phase != Phase::Startup)?;
        for (index, own) in all.iter_mut().enumerate() {
            let rest = steps.of(ProcessId(index)).and(own.spans().last()).map_or(Nanos::MIN, |last| last.end);
            *own = Instances::new([own.spans(), &[Span::new(rest, Nanos::MAX)]].concat(), usize::MAX);
        }
        let narrowed = |chosen: &Option<Vec<Instances>>| {
            let within =
                |chosen: &Vec<Instances>| chosen.iter().zip(&all).map(|(chosen, own)| chosen.within(own)).collect();
            instances::with_calls(source, chosen.as_ref().map_or_else(|| all.clone(), within))
        };
        self.instances = Some(narrowed(&self.instances)?);
        self.of_steps = (!self.captures.is_empty()).then(|| narrowed(&self.of_steps)).transpose()?;
        Ok(())
    }

    /// Leaves out the calls and ranges that were under way while a launch was measured. Returns how many launches were.
    pub(crate) fn leave_out_distorted(&mut self, source: &dyn TraceSource) -> io::Result<u64> {
        if source.count(Kinds::MEASUREMENTS) == 0 {
            return Ok(0);
        }
        let mut spans = vec![Vec::new(); source.run().processes.len()];
        visit(
            source,
            Fields::all(Kinds::MEASUREMENTS),
            |_| true,
            |process, batch| {
                // Another profiler's measurement has the kernel's own span, and its summary leaves nothing out.
                if source.run().processes[process.0].imported_from.is_none() {
                    let measured = batch.measured_launches().map(|values| values[0].work.span);
                    spans[process.0].extend(measured.filter(|span| span.is_possible()));
                }
            },
        )?;
        spans.iter_mut().for_each(Vec::dedup);
        let launches = spans.iter().map(Vec::len).sum::<usize>();
        self.measuring = Some(spans.into_iter().map(|spans| Instances::new(spans, 0)).collect());
        Ok(launches as u64)
    }

    #[inline]
    pub fn is_undistorted(&self, process: ProcessId, span: Span) -> bool {
        self.measuring.as_ref().is_none_or(|all| !all[process.0].overlap(span))
    }

    pub fn has_process(&self, process: ProcessId) -> bool {
        self.has_process[process.0]
    }

    /// That of `--from` and `--to`.
    pub fn window(&self) -> Span {
        self.window
    }

    /// When the host was in the named range and steps, and how many instances that is.
    pub fn range_in(&self, process: ProcessId) -> Option<(&[Span], usize)> {
        self.instances.as_ref().map(|all| (all[process.0].spans(), all[process.0].count))
    }

    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// Whether the filters on time let the step through. With a range, that has to be open as the step ends.
    pub fn has_step(&self, process: ProcessId, step: &Step) -> bool {
        let on_host = step.range_end.map_or(step.span, |end| Span::new(end - 1, end));
        self.has_process(process)
            && self.window.contains(step.span)
            && self.filter.names_step(step)
            && (self.filter.range.is_none() || self.spans(process, on_host))
    }

    pub fn chooses_kernels(&self) -> bool {
        self.filter.kernels.is_some()
    }

    /// For the same trace with only some of its processes.
    pub(crate) fn of_processes(&self, keeps: impl Fn(ProcessId) -> bool) -> Selection {
        let kept = || (0..self.has_process.len()).filter(|&index| keeps(ProcessId(index)));
        let pick =
            |all: &Option<Vec<Instances>>| all.as_ref().map(|all| kept().map(|index| all[index].clone()).collect());
        Selection {
            filter: self.filter.clone(),
            window: self.window,
            has_process: kept().map(|index| self.has_process[index]).collect(),
            has_gpu_work: self.has_gpu_work,
            instances: pick(&self.instances),
            captures: self.captures.clone(),
            of_steps: pick(&self.of_steps),
            measuring: pick(&self.measuring),
            has_kernel: self.has_kernel.clone(),
            problems: self.problems.clone(),
        }
    }

    /// Whether none of those events can pass.
    pub fn rules_out(&self, chunk @ &Chunk { process, span, .. }: &Chunk) -> bool {
        // A moment at its very edge counts.
        let span = Span::new(span.start.saturating_sub(1), span.end.saturating_add(1));
        let is_on_host = !chunk.is_of(ON_DEVICES);
        let is_outside = if is_on_host { !self.spans(process, span) } else { !self.window.overlaps(span) };
        !self.has_process(process) || is_outside
    }

    /// For a call, a range or a mark.
    #[inline]
    pub fn has_host_event(&self, process: ProcessId, span: Span) -> bool {
        self.spans(process, span) && self.is_undistorted(process, span)
    }

    /// Whether the filters on time let some of `span` through.
    #[inline]
    pub fn spans(&self, process: ProcessId, span: Span) -> bool {
        self.window.overlaps(span) && self.instances.as_ref().is_none_or(|all| all[process.0].overlap(span))
    }

    pub fn has_device(&self, device: u32) -> bool {
        self.filter.devices.is_empty() || self.filter.devices.iter().any(|own| own.contains(device))
    }

    fn has_work(&self, process: ProcessId, (work, captured_in): (&GpuWork, NameId)) -> bool {
        let instances = if captured_in != NameId(0) && self.captures.contains(&captured_in) {
            &self.of_steps
        } else {
            &self.instances
        };
        self.window.overlaps(work.span)
            && self.has_device(work.queue.device)
            && instances.as_ref().is_none_or(|all| all[process.0].launched(work))
    }

    fn has_kernel(&self, run: &Run, name: NameId) -> bool {
        let Some(pattern) = &self.filter.kernels else { return true };
        let search = || symbol::in_any_form(run.names.get(name), |form| pattern.is_match(form));
        *self.has_kernel[name.0 as usize].get_or_init(search)
    }

    /// `work` comes with what it was captured in.
    pub fn has_launch(&self, run: &Run, process: ProcessId, work: (&GpuWork, NameId), kernel: NameId) -> bool {
        self.has_work(process, work) && self.has_kernel(run, kernel)
    }

    pub fn has_transfer(&self, process: ProcessId, work: (&GpuWork, NameId)) -> bool {
        self.filter.kernels.is_none() && self.has_work(process, work)
    }

    /// Whether some events may not pass.
    pub(crate) fn takes_out(&self) -> bool {
        self.is_partial() || self.measuring.is_some()
    }

    /// What [`Self::retain`] looks at in those kinds.
    pub(crate) fn fields(&self, kinds: Kinds) -> Fields {
        Fields::named(
            kinds,
            if self.is_partial() { &["device", "pool", "correlation", "name", "kernel", "captured_in"] } else { &[] },
        )
    }

    pub(crate) fn retain(&self, run: &Run, process: ProcessId, batch: &mut Batch) {
        if !self.takes_out() {
            return;
        }
        if !self.has_process(process) {
            return batch.clear();
        }
        batch.kernels.retain(|kernel| self.has_launch(run, process, (&kernel.work, kernel.captured_in), kernel.name));
        batch.copies.retain(|copy| self.has_transfer(process, (&copy.work, copy.captured_in)));
        batch.memsets.retain(|memset| self.has_transfer(process, (&memset.work, memset.captured_in)));
        for list in batch.lists_mut().into_iter().filter(|list| !ON_DEVICES.includes(list.kind().as_set())) {
            list.retain_spans(&|span| self.has_host_event(process, span));
        }
        batch.allocations.retain(|own| own.place().is_none_or(|device| self.has_device(device)));
        batch.measurements.retain(|own| self.has_launch(run, process, (&own.work, NameId(0)), own.kernel));
        let has_sampled = |span, device| {
            let is_in_range = self.instances.as_ref().is_none_or(|all| all[process.0].overlap_with_work(span));
            self.window.overlaps(span) && self.has_device(device) && is_in_range
        };
        batch.samples.retain(|own| has_sampled(own.span, own.device));
        batch.stalls.retain(|own| has_sampled(own.span, own.device) && self.has_kernel(run, own.kernel));
        batch.collectives.retain(|&Collective { span, correlation, .. }| match &self.instances {
            Some(all) if correlation != NO_CORRELATION => {
                self.window.overlaps(span)
                    && all[process.0].launched(&GpuWork { span, correlation, ..GpuWork::default() })
            }
            _ => self.spans(process, span),
        });
    }
}
