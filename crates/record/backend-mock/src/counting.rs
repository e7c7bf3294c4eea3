//! Measures or samples the kernels of a scenario, through the same planning as a real GPU's.

use std::collections::{BTreeMap, BTreeSet};

use gpu_prof_core::{Batch, CounterSet, Counting, Fact, GpuWork, Host, Kernel, NameId, Nanos, Problem, Span};
use gpu_prof_metrics::{Chooser, Launch, PlainSet, Resolved, Schedule, Ticket, Verdict};

use crate::counters::MockCatalogue;

/// What each pass costs the host, besides the kernel's own time.
const PASS_TIME: Nanos = 1_000_000;

#[derive(Default)]
pub enum Counters {
    #[default]
    Off,
    Launches(Box<(Chooser, Schedule<PlainSet>)>),
    Samples(Sampler),
}

pub struct Sampler {
    resolved: Resolved,
    natives: Vec<String>,
    interval: Nanos,
    /// By device, and by the number of the interval. Memory grows with the simulated time.
    sums: BTreeMap<u32, BTreeMap<i64, Vec<f64>>>,
    /// The intervals in which a kernel ran that was launched outside the windows. They get no sample.
    missed: BTreeSet<(u32, i64)>,
}

impl Counters {
    pub fn for_host(host: &dyn Host) -> Counters {
        let made = host.counting().map(|counting| Counters::new(counting, host)).transpose();
        made.inspect_err(|problem| host.report(Fact::Problem(problem.clone()))).ok().flatten().unwrap_or_default()
    }

    fn new(counting: &Counting, host: &dyn Host) -> Result<Counters, Problem> {
        let catalogue = MockCatalogue::new(counting.counters().map(|own| own.1).unwrap_or_default());
        match counting {
            Counting::Launches(own) => {
                let schedule = Schedule::new(own, &catalogue, |natives| Ok(catalogue.set(natives)))?;
                schedule.resolved.report(host);
                Ok(Counters::Launches(Box::new((Chooser::new(own)?, schedule))))
            }
            // `check_pc_sampling` has refused the run.
            Counting::Stalls(_) => Ok(Counters::default()),
            Counting::Samples(own) => {
                let resolved = gpu_prof_metrics::resolve_for_one_pass(&own.counters, &catalogue)?;
                resolved.report(host);
                Ok(Counters::Samples(Sampler {
                    natives: resolved.natives(),
                    resolved,
                    interval: own.interval,
                    sums: BTreeMap::new(),
                    missed: BTreeSet::new(),
                }))
            }
        }
    }

    /// With how long it holds the host up.
    pub fn choose(
        &mut self,
        name: &str,
        kernel: &Kernel,
        device: u32,
        duration: Nanos,
        host: &dyn Host,
    ) -> Option<(Ticket, Nanos)> {
        let Counters::Launches(own) = self else { return None };
        match own.0.choose(&Launch { kernel: name.as_bytes(), device, grid: kernel.grid, block: kernel.block }) {
            Verdict::Measure(ticket) => {
                Some((ticket, duration.saturating_add(PASS_TIME).saturating_mul(own.1.set().passes() as Nanos)))
            }
            Verdict::Note(problem) => {
                host.report(Fact::Problem(problem));
                None
            }
            Verdict::Pass => None,
        }
    }

    pub fn measure(&self, ticket: &Ticket, work: GpuWork, value_of: impl Fn(&str) -> f64, host: &dyn Host) {
        let Counters::Launches(own) = self else { return };
        let schedule = &own.1;
        schedule.submit(ticket, work, &schedule.set().read(&schedule.turn(ticket), |name| Some(value_of(name))), host);
    }

    pub fn note_graph(&self, host: &dyn Host) {
        if let Counters::Launches(_) = self {
            let cause = "Not measured: the kernels inside graphs";
            let remedy = "To measure them, have the scenario launch them one by one";
            host.report(Fact::Problem(Problem::new(gpu_prof_core::ProblemKind::NotMeasured, cause, remedy)));
        }
    }

    /// Spreads a kernel's counts evenly over its time.
    pub fn sample(&mut self, work: &GpuWork, is_recorded: bool, value_of: impl Fn(&str) -> f64, host: &dyn Host) {
        let Counters::Samples(Sampler { natives, interval, sums, missed, .. }) = self else { return };
        let (span, interval) = (work.span.shifted(-host.started()), *interval);
        for number in span.start / interval..=(span.end - 1) / interval {
            if !is_recorded {
                missed.insert((work.queue.device, number));
                continue;
            }
            let overlap = (span.end.min((number + 1) * interval) - span.start.max(number * interval)) as f64;
            let sums =
                sums.entry(work.queue.device).or_default().entry(number).or_insert_with(|| vec![0.0; natives.len()]);
            for (sum, name) in sums.iter_mut().zip(&*natives) {
                *sum += value_of(name) * overlap
                    / if name.ends_with(".sum") { span.duration().max(1) } else { interval } as f64;
            }
        }
    }

    pub fn finish(&self, host: &dyn Host) {
        let Counters::Samples(Sampler { resolved, natives, interval, sums, missed }) = self else { return };
        let names: Vec<NameId> = resolved.counters.iter().map(|counter| host.intern(counter.name.as_bytes())).collect();
        let (mut batch, idle) = (Batch::default(), vec![0.0; natives.len()]);
        for (&device, sums) in sums {
            let is_known = |number: &i64| sums.contains_key(number) || !missed.contains(&(device, *number));
            for number in (0..=sums.keys().last().copied().unwrap_or_default()).filter(is_known) {
                let counted: Vec<_> = sums.get(&number).unwrap_or(&idle).iter().copied().map(Some).collect();
                let span = Span::new(number * interval, (number + 1) * interval).shifted(host.started());
                batch.add_sampled(span, device, names.iter().copied().zip(resolved.values(natives, &counted)));
            }
        }
        host.submit(&mut batch);
    }
}
