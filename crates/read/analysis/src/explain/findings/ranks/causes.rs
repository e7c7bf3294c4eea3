//! What one rank spends more time on than another. Ranks may share a GPU, so this goes by process.

use std::hash::Hash;
use std::io;

use gpu_prof_core::{Kinds, NameForm, NameId, Nanos, ProcessId, Span};
use gpu_prof_strings::{symbol, units};
use gpu_prof_trace::{Item, Launch, Query, Step};
use rustc_hash::FxHashMap;

use crate::explain::fault::Fault;
use crate::explain::findings::{NAME_COLUMNS, throttling, time};
use crate::explain::inventory::Inventory;
use crate::explain::samples::blamed_stack;
use crate::explain::sources::Parts;
use crate::explain::stages::Use;
use crate::naming::{Name, Naming};

const MOST_TOLD: usize = 3;
/// A GPU below this share of the other's clock is slower for it.
const SLOWER_CLOCK: f64 = 0.95;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Cause {
    Host(Fault),
    Kernel(NameId),
    /// For many, of which none stands out.
    Kernels,
    Copies,
}

pub struct Causes<'a> {
    inventory: &'a Inventory<'a>,
    span: Span,
    /// With the parts of those that lie partly in the span.
    steps: f64,
    /// The largest first, each with what the late rank has more of it.
    excess: Vec<(Cause, Nanos)>,
    lines: Parts,
    throttled: Option<String>,
}

impl<'a> Causes<'a> {
    /// Within `span`, and without start-up. The first process is the late one, by `delay` in all.
    pub fn of(inventory: &'a Inventory<'a>, processes: [ProcessId; 2], span: Span, delay: Nanos) -> io::Result<Self> {
        let mut differences = FxHashMap::<(Cause, NameId), Nanos>::default();
        for (process, sign) in processes.into_iter().zip([1, -1]) {
            each_time(inventory, process, span, |cause, stack, time| {
                add(&mut differences, (cause, stack), sign * time)
            })?;
        }
        let mut sums = FxHashMap::default();
        for (&(cause, _), &time) in &differences {
            // The other rank's host has time of its own, in the line where it waits.
            add(&mut sums, cause, if matches!(cause, Cause::Host(_)) { time.max(0) } else { time });
        }
        let small = sums.extract_if(|cause, time| matches!(cause, Cause::Kernel(_)) && *time < delay / 5);
        let rest = small.map(|own| own.1).fold(0, Nanos::saturating_add);
        let mut excess =
            Vec::from_iter(sums.into_iter().chain([(Cause::Kernels, rest)]).filter(|own| own.1 >= delay / 5));
        excess.sort_by_key(|&(cause, time)| (-time, cause));
        excess.truncate(MOST_TOLD);
        let steps = inventory.steps.of(processes[0]).into_iter().flat_map(|found| &found.steps);
        let part = |step: &Step| {
            let within = step.span.end.min(span.end) - step.span.start.max(span.start);
            step.count as f64 * within.max(0) as f64 / step.span.duration().max(1) as f64
        };
        Ok(Causes {
            inventory,
            span,
            steps: steps.filter(|step| step.phase.is_timed()).map(part).sum(),
            excess,
            lines: differences
                .into_iter()
                .filter(|own| own.0.1 != NameId(0))
                .map(|((_, stack), time)| (stack, time))
                .collect(),
            throttled: throttled(inventory, processes, span),
        })
    }

    /// `waiting` is that of the late rank, and of the other.
    pub fn in_words(&self, other: &str, waiting: [Nanos; 2]) -> String {
        let each = |nanos: Nanos| time((nanos.max(0) as f64 / self.steps.max(1.0)) as Nanos);
        let [own, others] = waiting.map(|waiting| each(self.span.duration() - waiting));
        let when = if self.steps > 1.0 { "In a step" } else { "In all" };
        let mut text = format!(" {when}, it works for {own} and {other} for {others}");
        let what = |&(cause, excess): &(Cause, Nanos)| {
            let naming = Naming { run: self.inventory.run, form: NameForm::Demangled };
            let what = match cause {
                Cause::Host(Fault::HostWork) => "on the host".to_owned(),
                Cause::Host(fault) => format!("in {}", Use::Idle(fault).label()),
                Cause::Kernel(name) => {
                    format!("in the kernel {}", naming.short(Name::Kernel(name, None), NAME_COLUMNS))
                }
                Cause::Kernels => "spread over many kernels".to_owned(),
                Cause::Copies => "in copies".to_owned(),
            };
            format!("{} more {what}", each(excess))
        };
        let all = Vec::from_iter(self.excess.iter().map(what)).join(", and ");
        text += &if all.is_empty() { ".".to_owned() } else { format!(": it has {all}.") };
        text + self.throttled.as_deref().unwrap_or_default()
    }

    /// It ends in a space, unless it is empty.
    pub fn remedy(&self, is_stage: bool) -> &'static str {
        match self.excess.first().map(|own| own.0) {
            _ if self.throttled.is_some() => "Have that GPU's cooling and power checked, or leave it out of the job. ",
            Some(Cause::Host(Fault::GarbageCollection)) => {
                "Turn automatic collection off, and call gc.collect() on all ranks in the same step. "
            }
            Some(Cause::Host(Fault::DataLoading)) => {
                "Check its share of the data, its storage, and the cores that its loader has. "
            }
            Some(Cause::Host(_)) => "Do that work less often, in the background, or in equal shares on all ranks. ",
            Some(_) if is_stage => "Move some of its work to another stage. ",
            Some(_) => "Give all ranks inputs of the same size. If they have those, its GPU is slower or shared. ",
            None => "",
        }
    }

    /// `None` where no stack has a cause's time.
    pub fn lines(&self) -> Option<Parts> {
        Some(self.lines.clone()).filter(|lines| !self.excess.is_empty() && lines.iter().any(|own| own.1 > 0))
    }
}

fn add<Key: Hash + Eq>(sums: &mut FxHashMap<Key, Nanos>, key: Key, time: Nanos) {
    let sum = sums.entry(key).or_default();
    *sum = sum.saturating_add(time);
}

fn throttled(inventory: &Inventory<'_>, processes: [ProcessId; 2], span: Span) -> Option<String> {
    let [late, other] = processes.map(|own| Some(&inventory.gpu_of(own)?.0.state));
    let (late, other) = (late?, other?);
    let (&reason, times) = late.throttled.iter().max_by_key(|(_, own)| own.integral(span).0)?;
    let clocks = [late.megahertz.mean(span)?, other.megahertz.mean(span)?];
    let [own, others] = clocks.map(|own| units::number(own.round()));
    (times.integral(span).0 > 0 && clocks[0] < SLOWER_CLOCK * clocks[1]).then(|| {
        format!(" Its GPU is throttled {}, and runs at {own} MHz against {others}.", throttling::cause(reason))
    })
}

/// The host's time between its calls, and the GPU's but for communication, which is where the others wait.
fn each_time(
    inventory: &Inventory<'_>,
    process: ProcessId,
    span: Span,
    mut each: impl FnMut(Cause, NameId, Nanos),
) -> io::Result<()> {
    let (found, mut waits_for_peers) = (inventory.steps.of(process), FxHashMap::default());
    let mut add = |cause, stack, own: Span| {
        if span.overlaps(own)
            && found.is_none_or(|found| found.step_at(own.start).is_some_and(|step| step.phase.is_timed()))
        {
            each(cause, stack, own.end.min(span.end) - own.start.max(span.start));
        }
    };
    let query = Query { intervals: Kinds::STACK_SAMPLES, launch: Some(Launch::Innermost), ..Query::NOTHING };
    inventory.trace.sweep(&[process], query, &mut |item| {
        match item {
            Item::Sample(_, own) => {
                let fault = Fault::of_sample(inventory.activity(own.stack), Some(own.state)).unwrap_or(Fault::HostWork);
                add(Cause::Host(fault), blamed_stack(own), own.span)
            }
            Item::Call(call, work) if call.is_launch() => {
                for own in work {
                    let is_communication = |name| symbol::is_communication(inventory.run.names.get(name));
                    if !own
                        .kernel()
                        .is_some_and(|name| *waits_for_peers.entry(name).or_insert_with(|| is_communication(name)))
                    {
                        add(own.kernel().map_or(Cause::Copies, Cause::Kernel), own.stack(call.stack), own.span);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    })
}
