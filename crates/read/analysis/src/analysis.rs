//! Plans the scans that a set of reports needs, so that they share them: one fold, and one sweep of each process.

use std::io;

use gpu_prof_core::{Chunk, Fields, Health, Kinds, NameForm, Nanos, ProcessId, Stack};
use gpu_prof_trace::{Checked, Collected, Events, Fold, Item, Launch, Query, Selection, Step, Trace};

use crate::communication::{CommCalls, Communication};
use crate::context::{AnySwept, Build, Context, Needs, Shared};
use crate::coverage::Coverage;
use crate::distribution::Distribution;
use crate::explain::{self, Census, Details, Explanation};
use crate::graph_nodes::GraphNodes;
use crate::memory::{self, DeviceMemory};
use crate::naming::{Naming, Synonyms};
use crate::operator_sweep::{self, OperatorSweep};
use crate::operators::OperatorTimes;
use crate::overview::Overview;
use crate::reports;
use crate::reports::operators;
use crate::request::Request;
use crate::stack_times::StackTimes;
use crate::stalls::{KernelListing, Stalls};
use crate::steady_sums::SteadySums;
use crate::summaries::{self, Summaries};
use crate::table::{Rows, Table};

/// What is wanted besides reports.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub explanation: bool,
    /// The sums for [`Analysis::overview`], and a check of every kind of event but operators and allocations.
    pub overview: bool,
    /// Times by stack, even of a trace that has no stacks.
    pub stacks: bool,
    /// Findings and tables have the text of the user's lines. Not for anything that is meant to be passed on.
    pub quotes: bool,
    /// Tables are to be read, and not to be parsed.
    pub is_for_people: bool,
    /// The memory of each device has a history of about this many moments.
    pub moments: Option<usize>,
}

/// What going through the run tells of one step.
#[derive(Default)]
pub struct StepFacts {
    pub slow_because: Option<&'static str>,
    /// How long its process waited for other ranks, and how long they all waited for it, if anything was matched.
    pub waits: Option<[Nanos; 2]>,
}

pub struct Analysis<'a> {
    trace: &'a Trace,
    shared: Shared,
    reports: Vec<Planned>,
    checked: Checked,
    steady: Option<SteadySums>,
    quotes: bool,
    is_for_people: bool,
    /// Empty unless it was asked for.
    pub explanation: Explanation,
}

struct Planned {
    request: Request,
    kernels: Synonyms,
    swept: Option<Box<dyn AnySwept>>,
}

/// Tells the fold what the sweep will read, so that all of that is checked.
#[derive(Clone, Copy)]
struct ForSweep(Needs);

impl Fold for ForSweep {
    fn fields(&self) -> Fields {
        Fields::NONE
    }

    fn needs(&self, chunk: &Chunk, selection: &Selection) -> bool {
        chunk.is_of(self.0.unfiltered()) && selection.has_process(chunk.process)
    }

    fn precedes_sweep(&self) -> bool {
        self.0.launches || self.0.operators
    }

    fn empty(&self) -> Self {
        *self
    }

    fn add(&mut self, _: Events<'_>) {}

    fn merge(&mut self, _: Self) {}
}

impl<'a> Analysis<'a> {
    pub fn of(trace: &'a Trace, requests: &[Request], extras: Extras) -> io::Result<Self> {
        let (needs, run) = (Request::needs_of(requests), trace.run());
        // A report that takes an explanation has no use for its findings on memory.
        let (stacks, needs_memory) = (extras.stacks || needs.stacks, needs.memory || extras.explanation);
        let extras = Extras { explanation: extras.explanation || extras.stacks || needs.explanation(), ..extras };
        // The overview's fold needs the steps. Otherwise finding them shares this scan.
        let steps = if extras.explanation && extras.overview { Some(trace.steps()?) } else { trace.known_steps() };
        let (search, limits) =
            (extras.explanation && steps.is_none()).then(|| trace.begin_steps()).transpose()?.unzip();
        let steps = steps.filter(|_| extras.explanation).unwrap_or_default();
        // Kernels are read with their launches, so that one that is missing is noticed.
        let with_kernels = needs.kinds().includes(Kinds::KERNELS).then_some(Kinds::CALLS.and(Kinds::MEASUREMENTS));
        let more =
            [with_kernels, extras.overview.then_some(Kinds::ALL.without(Kinds::OPERATORS.and(Kinds::ALLOCATIONS)))];
        let checked = more.into_iter().flatten().fold(needs.kinds(), Kinds::and);
        let checked = checked.and(if extras.explanation { explain::KINDS } else { Kinds::NONE });

        let of_reports = (
            (
                Summaries::of(needs.summed),
                (needs.nodes.then(GraphNodes::default), needs.comm_calls.then(CommCalls::default)),
            ),
            (Collected::of(needs.held), ForSweep(needs)),
        );
        let census = extras.explanation.then(|| Census::of(trace));
        let steady = extras.overview.then(|| SteadySums::of(steps.clone(), run.processes.len()));
        let (folded, checked) = trace.fold((of_reports, (census, (steady, limits))), checked)?;
        let (((summaries, (nodes, comm_calls)), (held, _)), (census, (steady, limits))) = folded;
        let steps = search.zip(limits).map_or(Ok(steps), |(search, limits)| trace.finish_steps(search, limits))?;
        let shared = Shared {
            memory: if needs_memory { DeviceMemory::of(trace, &steps, extras.moments)? } else { Vec::new() },
            summaries,
            nodes: nodes.unwrap_or_default(),
            held: held.by_process(run.processes.len()),
            coverage: if needs.coverage { Coverage::of(trace)? } else { Coverage::default() },
            collectives: needs.collectives.then(|| trace.collectives()).transpose()?,
            communication: if needs.collectives { Communication::of(trace, &steps)? } else { Communication::default() },
            comm_calls: comm_calls.unwrap_or_default(),
            stalls: if needs.stalls || extras.explanation { Stalls::of(trace)? } else { Stalls::default() },
            steps,
            ..Shared::default()
        };
        let plan = |&request: &Request| Planned { request, kernels: Synonyms::of_kernels(), swept: None };
        let reports = requests.iter().map(plan).collect();
        let mut analysis = Analysis {
            trace,
            shared,
            reports,
            checked,
            steady,
            quotes: extras.quotes,
            is_for_people: extras.is_for_people,
            explanation: Explanation::default(),
        };
        analysis.sweep((needs.operators || extras.explanation) && operator_sweep::has_operators(trace))?;
        if let Some(census) = census {
            (analysis.explanation, analysis.shared.details) = explain::of(
                trace,
                census,
                (&analysis.shared.operators, &analysis.shared.memory, &analysis.shared.stalls),
                &analysis.health(),
                stacks,
            )?;
        }
        if extras.quotes {
            analysis.explanation.quote_sources(run);
        }
        Ok(analysis)
    }

    fn sweep(&mut self, has_operators: bool) -> io::Result<()> {
        let new = |planned: &Planned| if let Build::Swept(new) = planned.request.build() { Some(new()) } else { None };
        let swept = Vec::from_iter(self.reports.iter().filter(|own| new(own).is_some()));
        if swept.is_empty() && !has_operators {
            return Ok(());
        }
        let needs = swept.iter().map(|own| own.request.needs()).fold(Needs::NOTHING, Needs::and);
        let mut query = Query {
            launch: Some(Launch::Shortest),
            ..if has_operators { operator_sweep::QUERY } else { Query::NOTHING }
        };
        query.intervals = query.intervals.and(needs.unfiltered().common(Kinds::RANGES));

        let contexts = Vec::from_iter(swept.iter().map(|own| self.context(own)));
        let sweep = |trace: &Trace, &[process]: &[ProcessId; 1]| {
            let mut reports = Vec::from_iter(swept.iter().filter_map(|own| new(own)).zip(contexts.iter().copied()));
            let mut operators = has_operators.then(|| OperatorSweep::new(trace, process));
            trace.sweep(&[process], query, &mut |item: Item<'_>| {
                operators.iter_mut().for_each(|own| own.add(&item));
                reports.iter_mut().try_for_each(|(report, context)| report.add_item(*context, &item))
            })?;
            reports.iter_mut().for_each(|(report, context)| report.end(*context, process));
            Ok((reports, operators.map(OperatorSweep::finish)))
        };
        let (mut totals, mut operators) = (Vec::from_iter(self.reports.iter().map(new)), OperatorTimes::default());
        let processes = Vec::from_iter(self.trace.processes().into_iter().map(|own| [own]));
        self.trace.each_group("Joining the GPU's work to its launches", &processes, sweep, |_, (reports, own)| {
            totals.iter_mut().flatten().zip(reports).for_each(|(total, (report, _))| total.merge_any(report));
            own.into_iter().for_each(|own| operators.merge(own));
            Ok(())
        })?;
        self.reports.iter_mut().zip(totals).for_each(|(planned, total)| planned.swept = total);
        self.shared.operators = operators;
        Ok(())
    }

    fn context<'b>(&'b self, Planned { request, kernels, .. }: &'b Planned) -> Context<'b> {
        let (trace, &Request { form, names_ranges, by_shape, has_whole_stacks, is_after_startup, .. }) =
            (self.trace, request);
        Context {
            trace,
            shared: &self.shared,
            naming: Naming { run: trace.run(), form },
            kernels,
            names_ranges,
            by_shape,
            has_whole_stacks,
            is_after_startup,
            quotes: self.quotes,
            is_for_people: self.is_for_people,
        }
    }

    /// For a terminal, and like [`Analysis::rows`] only if it was made for that report.
    pub fn operators(&self, of_typical_steps: bool) -> Option<Table<'_>> {
        let planned = self.reports.iter().find(|own| own.request.name() == "operators")?;
        Some(operators::table_of(self.context(planned), of_typical_steps))
    }

    /// The line that stalls most in each of the longest kernels, if it was made for the report `stalls`.
    pub fn top_stalls(&self, most: usize) -> Option<Table<'_>> {
        let planned = self.reports.iter().find(|own| own.request.report.needs.stalls)?;
        Some(reports::stalls::first(self.context(planned), most)).filter(|table| !table.is_empty())
    }

    pub fn has_stalls_without_lines(&self) -> bool {
        self.shared.stalls.kernels.iter().any(|own| !own.has_lines())
    }

    /// Of each sampled kernel, the longest first, if it was made for that report or for an explanation. With
    /// `quotes`, they have the text of the user's lines.
    pub fn listings(&self, quotes: bool) -> impl Iterator<Item = KernelListing> {
        self.shared.stalls.listings(self.trace.run(), quotes)
    }

    /// `None` unless `request` is one of those that it was made for.
    pub fn rows(&self, request: &Request) -> Option<Rows<'_>> {
        let planned = self.reports.iter().find(|own| own.request.name() == request.name())?;
        Some(match request.build() {
            Build::FromShared(build) => Rows::Table(build(self.context(planned))),
            Build::Swept(_) => Rows::Table(planned.swept.as_ref()?.to_table(self.context(planned))),
            Build::Listed(build) => Rows::Listing(build(self.context(planned))),
        })
    }

    /// The same, for a report that does not list each event.
    pub fn table(&self, request: &Request) -> Option<Table<'_>> {
        if let Rows::Table(table) = self.rows(request)? { Some(table) } else { None }
    }

    /// `None` unless it was asked for. With an explanation, it is of the typical steps.
    pub fn overview(&self) -> Option<Overview<'_>> {
        Some(Overview::new(self.steady.as_ref()?, self.trace.run()))
    }

    /// The user's first lines, of the same steps as the overview. `None` if it has none.
    pub fn top_lines(&self, most: usize) -> Option<Table<'_>> {
        let (stacks, naming) = (&self.details().stacks, Naming { run: self.trace.run(), form: NameForm::default() });
        let times = if self.steady.as_ref()?.has_steps() { stacks.steady.clone() } else { stacks.whole() };
        Some(reports::lines::first(&times, naming, self.quotes, most)).filter(|table| !table.is_empty())
    }

    /// Of the whole run, and of its typical and slow steps, if it was made for a report on stacks.
    pub fn stack_times(&self) -> [StackTimes; 2] {
        [self.details().stacks.whole(), self.details().stacks.after_startup()]
    }

    /// Like the next two, it needs an explanation.
    pub fn memory(&self) -> &[DeviceMemory] {
        &self.shared.memory
    }

    pub fn live_at_peak(&self) -> Vec<(Stack<'a>, u64)> {
        memory::at_peak(&self.trace.run().names, self.memory())
    }

    pub fn step_facts(&self, process: ProcessId, step: &Step) -> StepFacts {
        let in_steps = &self.shared.communication.in_steps;
        StepFacts {
            slow_because: reports::steps::slow_because(self.details(), process, step),
            waits: (!in_steps.is_empty()).then(|| in_steps.get(&(process, step.number)).copied().unwrap_or_default()),
        }
    }

    pub(crate) fn details(&self) -> &Details {
        &self.shared.details
    }

    /// Of all that has been read so far.
    pub fn health(&self) -> Health {
        let mut health = self.checked.health(self.trace);
        self.shared.communication.warning.iter().for_each(|problem| health.add(problem.clone()));
        health
    }

    /// Whether a launch that its reports have read has the value of any counter, or a kernel has PC samples.
    pub fn has_measured_values(&self) -> bool {
        !self.shared.stalls.kernels.is_empty()
            || self.shared.held.iter().flat_map(|own| &own.measurements).any(|own| own.value.is_some())
    }

    /// For each row of the plain `kernels` report.
    pub fn kernel_durations(&self) -> Vec<Distribution> {
        let naming = Naming { run: self.trace.run(), form: NameForm::default() };
        let mut durations = self.shared.summaries.kernel_durations(naming);
        summaries::by_name(&durations, naming).iter().filter_map(|group| durations.remove(&group.name)).collect()
    }
}

impl StackTimes {
    /// Of all that passes the filters, with the health of what was read.
    pub fn of(trace: &Trace) -> io::Result<(StackTimes, Health)> {
        let analysis = Analysis::of(trace, &[], Extras { stacks: true, ..Extras::default() })?;
        Ok((analysis.details().stacks.whole(), analysis.health()))
    }
}
