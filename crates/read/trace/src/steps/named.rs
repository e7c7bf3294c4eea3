//! Steps that the program names with ranges. Each has what was launched until its range ended.

use std::io;
use std::sync::OnceLock;

use gpu_prof_core::{Fields, Kinds, NO_CORRELATION, NameId, Nanos, ProcessId, Run, Span, names_range};
use gpu_prof_loops::{Author, Role, role_of};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::tally::{Capped, Counter, Tallied, Tally, empty_tally, token_of};
use crate::records::{Timed, WorkQuery};
use crate::sort::Record;
use crate::step::FoundBy;
use crate::trace::Trace;

/// A range with one of these is a step of another kind, where it lies beside the usual one.
const KIND_WORDS: [&str; 7] = ["train", "eval", "val", "test", "predict", "prefill", "decode"];
const MOST_FAMILIES: usize = 8;

/// Tells which ranges are steps. All processes share it.
pub struct StepNames<'a> {
    run: &'a Run,
    wanted: Option<&'a str>,
    roles: Vec<OnceLock<Option<Box<Role>>>>,
    of_wanted: Role,
}

impl<'a> StepNames<'a> {
    pub fn new(run: &'a Run, wanted: Option<&'a str>) -> Self {
        let of_wanted = Role { author: Author::Authority, label: String::new() };
        StepNames { run, wanted, roles: run.names.iter().map(|_| OnceLock::new()).collect(), of_wanted }
    }

    #[inline]
    fn role(&self, domain: NameId, name: NameId) -> Option<&Role> {
        let text = |id| self.run.names.get(id);
        match self.wanted {
            Some(wanted) => {
                names_range(wanted, text(domain).as_bytes(), text(name).as_bytes()).then_some(&self.of_wanted)
            }
            None => self.roles[name.0 as usize].get_or_init(|| role_of(text(name)).map(Box::new)).as_deref(),
        }
    }
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Instance {
    span: Span,
    domain: NameId,
    name: NameId,
}

impl Record for Instance {
    type Key = (Nanos, std::cmp::Reverse<Nanos>);

    fn key(&self) -> Self::Key {
        (self.span.start, std::cmp::Reverse(self.span.end))
    }
}

impl Timed for Instance {
    fn time(&self) -> Nanos {
        self.span.start
    }
}

/// The ranges of one name but for its numbers, or all those of an engine.
struct Family<'a> {
    role: &'a Role,
    first: NameId,
    instances: Capped,
    time: Nanos,
}

impl Family<'_> {
    fn overlaps(&self, other: &Family<'_>) -> bool {
        let all = &self.instances.all;
        other.instances.all.iter().any(|Tally { step, .. }| {
            all.get(all.partition_point(|own| own.step.span.end <= step.span.start))
                .is_some_and(|own| own.step.span.start < step.span.end)
        })
    }
}

#[derive(Clone)]
pub struct Named {
    /// Each has the span of its range.
    all: Vec<Tally>,
    labels: Vec<String>,
    name: String,
}

impl Named {
    /// Without calls, nothing tells which work a range has launched.
    pub fn find(trace: &Trace, process: ProcessId, names: &StepNames<'_>, most: usize) -> io::Result<Option<Named>> {
        if trace.count_in(process, Kinds::CALLS) == 0 {
            return Ok(None);
        }
        let (mut families, mut labels) = (Vec::<Family<'_>>::new(), Vec::<String>::new());
        trace.ordered(
            &[process],
            Fields::named(Kinds::RANGES, &["domain", "name", "open"]),
            |_, _, batch, out| {
                let steps = batch.ranges.iter().filter(|own| !own.open && names.role(own.domain, own.name).is_some());
                out.extend(steps.map(|own| Instance { span: own.span, domain: own.domain, name: own.name }))
            },
            |&Instance { span, domain, name }| {
                let role = names.role(domain, name).expect("only steps are sorted");
                let is_own = |own: &Family<'_>| {
                    own.role.author == role.author && (role.author != Author::Program || own.role.label == role.label)
                };
                if !families.iter().any(is_own) && families.len() < MOST_FAMILIES {
                    families.push(Family { role, first: name, instances: Capped::new(most), time: 0 });
                }
                let is_apart = |own: &&mut Family<'_>| {
                    own.instances.all.last().is_none_or(|last| last.step.span.end <= span.start)
                };
                let Some(family) = families.iter_mut().find(|own| is_own(own)).filter(is_apart) else { return Ok(()) };
                if !labels.contains(&role.label) && labels.len() < 2 * MOST_FAMILIES {
                    labels.push(role.label.clone());
                }
                let mut tally = empty_tally(span.start);
                tally.label = labels.iter().position(|own| *own == role.label).unwrap_or(0);
                (tally.step.span, tally.step.range_end) = (span, Some(span.end));
                family.instances.push(&tally);
                family.time += span.duration();
                Ok(())
            },
        )?;

        let repeats = |own: &Family<'_>| own.instances.all.len() > 1;
        families.sort_by_key(|own| (own.role.author == Author::Authority, repeats(own), own.role.author, own.time));
        let Some(chief) = families.pop().filter(|own| repeats(own) || own.role.author != Author::Program) else {
            return Ok(None);
        };
        let (name, mut chosen) = (trace.run().names.get(chief.first).to_owned(), vec![chief]);
        while let Some(other) = families.pop() {
            let is_a_kind = KIND_WORDS.iter().any(|word| other.role.label.contains(word));
            if is_a_kind && !chosen.iter().any(|own| own.overlaps(&other)) {
                chosen.push(other);
            }
        }
        let mut all = Vec::from_iter(chosen.into_iter().flat_map(|own| own.instances.all));
        all.sort_by_key(|own| own.step.span.start);
        Ok(Some(Named { all, labels, name }))
    }

    /// The moment before the first begins, and then the end of each.
    pub fn ends(&self) -> Vec<Nanos> {
        [self.all[0].step.span.start - 1].into_iter().chain(self.all.iter().map(|own| own.step.span.end)).collect()
    }

    /// `limits` has an id for each of those times, below which are the calls that had begun by then. `None` if no step
    /// has launched anything.
    pub fn tally(mut self, trace: &Trace, process: ProcessId, limits: &[u64]) -> io::Result<Option<Tallied>> {
        let (range_start, ends) = (self.all[0].step.span.start, self.ends());
        let (mut counter, mut outside, mut at) = (Counter::new(), [empty_tally(range_start); 2], 0);
        let mut first_work = Nanos::MAX;
        trace.work_by_start(&[process], WorkQuery::default(), Nanos::MAX, |work| {
            if work.correlation == NO_CORRELATION {
                at = ends.partition_point(|&end| end < work.span.start);
            } else if limits.get(at).is_none_or(|&own| work.correlation >= own)
                || at > 0 && work.correlation < limits[at - 1]
            {
                at = limits.partition_point(|&own| own <= work.correlation);
            }
            first_work = if at == 1 { first_work.min(work.span.start) } else { first_work };
            let tally = if at == 0 { &mut outside[0] } else { self.all.get_mut(at - 1).unwrap_or(&mut outside[1]) };
            counter.add(tally, work.span, token_of(work), work.correlation);
        })?;
        self.all
            .iter_mut()
            .zip(&limits[1..])
            .for_each(|(own, limit)| own.step.last_correlation = limit.saturating_sub(1));
        // Until earlier work has ended, the first step only waits in the queue.
        // So does one that has launched all its work before any begins, though what it waits for is not in the trace.
        let first = &mut self.all[0].step.span;
        let queued_until = Some(first_work).filter(|start| (ends[1]..Nanos::MAX).contains(start));
        first.start = queued_until.unwrap_or(outside[0].step.span.end).min(first.end);
        // One that launches nothing, as when a DataLoader finds its end, is time before the next.
        let is_measured = trace.count_in(process, Kinds::MEASUREMENTS) > 0;
        self.all.retain(|own| own.step.operations > 0 || is_measured);
        let Named { all, labels, name } = self;
        let found_by = FoundBy::Range(name, range_start);
        Ok((!all.is_empty()).then(|| Tallied { all, counter, labels, found_by, first_correlation: limits[0] }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_known_by_their_names_and_their_parts_are_not() {
        let label = |name| role_of(name).map(|own| own.label);
        for (name, wanted) in [
            ("step", "step"),
            ("Iteration 12", "iteration"),
            ("target_step", "target step"),
            ("epoch 3, trainStep #7", "epoch trainstep"),
            ("ProfilerStep#551", "ProfilerStep"),
            ("execute_context_0(0)_generation_32(32)", "decode"),
            ("execute_32_context_2(sq9sk9)_generation_0(sq0sk0)", "prefill"),
            ("execute_context_1(500)_generation_10(10)", "mixed"),
            ("step[EXTEND bs=2 toks=64]", "prefill"),
            ("step[DECODE bs=2]", "decode"),
        ] {
            assert_eq!(label(name).as_deref(), Some(wanted));
        }
        for name in [
            "Optimizer.step#Adam.step",
            "load_batch",
            "get_batch",
            "## copy_batch_to_gpu ##",
            "aten::batch",
            "epoch",
            "",
        ] {
            assert_eq!(label(name), None, "{name}");
        }
    }
}
