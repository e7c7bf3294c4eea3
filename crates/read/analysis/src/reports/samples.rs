//! `samples`: the sampled counters during each kernel and range that is long enough to hold a whole sample.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range as Indices;

use gpu_prof_core::{Fields, Kinds, NameId, Nanos, ProcessId, Sample, Span};
use gpu_prof_trace::{Captured, InRange, Item, Open, OpenRanges, Trace, Work};

use crate::context::{Context, Swept};
use crate::naming::Name;
use crate::table::{Cell, Column, Table};

/// One counter of one device.
#[derive(Default)]
struct Series {
    spans: Vec<Span>,
    /// For each sample, the time and the amount of all those up to it. A share or a rate counts by its time.
    totals: Vec<(Nanos, f64)>,
}

impl Series {
    fn within(&self, span: Span) -> Indices<usize> {
        let first = self.spans.partition_point(|own| own.start < span.start);
        first..self.spans.partition_point(|own| own.end <= span.end).max(first)
    }

    /// The time and the amount of those samples.
    fn sum(&self, Indices { start, end }: Indices<usize>) -> (Nanos, f64) {
        let [before, after] = [start, end].map(|at| at.checked_sub(1).map_or((0, 0.0), |last| self.totals[last]));
        (after.0 - before.0, after.1 - before.1)
    }
}

#[derive(Default)]
struct Tally {
    instances: u64,
    /// For each counter, the time and the amount.
    sums: Vec<(Nanos, f64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Device(ProcessId, u32),
    Named(Name),
}

type Devices = BTreeMap<u32, Vec<Series>>;

/// By device, from the first start to the last end of what any thread launched in a range.
type Projection = BTreeMap<u32, Span>;

#[derive(Default)]
pub struct Samples {
    /// With the unit of a sample, and whether that adds up.
    counters: Vec<(NameId, String, bool)>,
    tallies: BTreeMap<Subject, Tally>,
    /// The rest is for one process. This is `None` until its first item.
    devices: Option<Devices>,
    /// The samples of each instance, by subject, device and counter.
    held: BTreeMap<(Subject, u32, usize), Vec<Indices<usize>>>,
    captured: Captured,
    open: OpenRanges<Projection>,
}

impl Swept for Samples {
    fn add(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        let (process, work) = match *item {
            Item::Range(process, _) => (process, &[][..]),
            Item::Call(call, work) if call.is_launch() => (call.process(), work),
            Item::Orphan(work) => (work.process(), std::slice::from_ref(work)),
            _ => return Ok(()),
        };
        if self.devices(context, process).is_empty() {
            return Ok(());
        }
        for (work, kernel) in work.iter().filter_map(|work| Some((work, work.kernel()?))) {
            let name = Name::Kernel(context.kernels.first(context.naming, kernel), None);
            self.count(Subject::Named(name), [(work.device, work.span)]);
        }
        let mut captured = std::mem::take(&mut self.captured);
        let is_captured = captured.divide(&context.naming.run.names, work);
        for own in captured.instances.iter().filter(|_| is_captured) {
            let name = Name::Range { domain: own.range.detail, name: own.range.name };
            self.count(Subject::Named(name), [(work[0].device, own.span)]);
        }
        self.captured = captured;
        let mut open = std::mem::take(&mut self.open);
        match *item {
            Item::Range(_, range) => {
                open.open(range, &context.naming.run.names, |own| self.close(own), |_| Projection::new())?
            }
            Item::Call(call, _) => open.around(
                InRange::AnyThread,
                (call.thread, call.span),
                |own| self.close(own),
                |own| {
                    for &Work { device, span, .. } in work {
                        own.value.entry(device).and_modify(|known| *known = known.union(span)).or_insert(span);
                    }
                },
            ),
            _ => {}
        }
        self.open = open;
        Ok(())
    }

    fn end_process(&mut self, context: Context<'_>, process: ProcessId) {
        for device in Vec::from_iter(self.devices(context, process).keys().copied()) {
            self.count(Subject::Device(process, device), [(device, Span::ALWAYS)]);
        }
        std::mem::take(&mut self.open).close_all(|own| self.close(own));
    }

    /// Instances can nest or overlap, and a sample counts once.
    fn merge(&mut self, Samples { counters, tallies, devices, held, .. }: Self) {
        let place = |counter: (NameId, String, bool)| {
            self.counters.iter().position(|own| own.0 == counter.0).unwrap_or_else(|| {
                self.counters.push(counter);
                self.counters.len() - 1
            })
        };
        let (places, devices) = (Vec::from_iter(counters.into_iter().map(place)), devices.unwrap_or_default());
        tallies
            .into_iter()
            .for_each(|(subject, own)| self.tallies.entry(subject).or_default().instances += own.instances);
        for ((subject, device, own_place), mut all) in held {
            all.sort_unstable_by_key(|own| own.start);
            all.dedup_by(|next, last| (next.start < last.end).then(|| last.end = last.end.max(next.end)).is_some());
            let (sums, at) = (&mut self.tallies.entry(subject).or_default().sums, places[own_place]);
            sums.resize(sums.len().max(at + 1), (0, 0.0));
            for (time, sum) in all.into_iter().map(|samples| devices[&device][own_place].sum(samples)) {
                sums[at] = (sums[at].0.saturating_add(time), sums[at].1 + sum);
            }
        }
    }

    fn table<'a>(&'a self, context: Context<'a>) -> Table<'a> {
        let Samples { counters, tallies, .. } = self;
        let mut columns = vec![Column::number("Kind", "Kind"), Column::number("Instances", "Count").spare(2)];
        columns.push(Column::number("Sampled Time (ns)", "Sampled").spare(1));
        for &(name, ref unit, adds_up) in counters {
            let name = context.naming.run.names.get(name);
            let column = Column::of_counter(name, &format!("{unit}{}", if adds_up { "/s" } else { "" }));
            // On a terminal, each bandwidth has its own unit.
            columns.push(if unit == "B" { Column { label: Some(name.to_owned().into()), ..column } } else { column });
        }
        columns.push(Column::name("Name", "Name"));
        let time = |tally: &Tally| tally.sums.iter().map(|&(time, _)| time).max().unwrap_or(0);
        let names = &context.naming.run.names;
        let is_alone =
            context.shared.held.iter().filter(|own| own.hardware_samples(names).next().is_some()).count() == 1;
        let mut rows = Vec::from_iter(tallies);
        rows.sort_by_key(|&(subject, tally)| (kind(*subject), Reverse(time(tally))));
        Table::new(columns, context.naming, rows, move |&(subject, tally), cells| {
            cells.extend([Cell::Word(kind(*subject)), Cell::Count(tally.instances), Cell::Duration(time(tally))]);
            for (at, &(_, ref unit, adds_up)) in counters.iter().enumerate() {
                let mean = tally.sums.get(at).filter(|(time, _)| *time > 0).map(|&(time, sum)| sum / time as f64);
                cells.push(match mean {
                    Some(mean) if adds_up && unit == "B" => Cell::Bandwidth(mean * 1e9),
                    Some(mean) => Cell::Metric(if adds_up { mean * 1e9 } else { mean }),
                    None => Cell::Absent("no value"),
                });
            }
            cells.push(match *subject {
                Subject::Device(_, device) if is_alone => Cell::Text(format!("GPU {device}")),
                Subject::Device(id, device) => {
                    Cell::Text(format!("GPU {device} of {}", context.naming.run.processes[id.0].title()))
                }
                Subject::Named(name) => Cell::Name(name),
            });
        })
    }
}

/// Whether hardware counters were sampled, and not just the GPUs' state.
pub fn has_counters(trace: &Trace) -> bool {
    let (run, fields) = (trace.run(), Fields::named(Kinds::SAMPLES, &["counter"]).without_times());
    let mut asked = run.processes.iter().enumerate().filter(|(_, own)| own.hardware_counters().next().is_some());
    asked.any(|(index, _)| {
        let mut is_found = false;
        // The report itself tells of a trace that cannot be read.
        let read = trace
            .as_stored(ProcessId(index), fields, |own| is_found |= own.hardware_samples(&run.names).next().is_some());
        is_found || read.is_err()
    })
}

fn kind(subject: Subject) -> &'static str {
    match subject {
        Subject::Device(..) => "device",
        Subject::Named(Name::Kernel(..)) => "kernel",
        Subject::Named(_) => "range",
    }
}

impl Samples {
    fn devices(&mut self, context: Context<'_>, process: ProcessId) -> &Devices {
        let devices = self.devices.take().unwrap_or_else(|| self.series_of(context, process));
        self.devices.insert(devices)
    }

    fn series_of(&mut self, context: Context<'_>, process: ProcessId) -> Devices {
        let samples = context.shared.held[process.0].hardware_samples(&context.naming.run.names);
        let (mut samples, mut devices) = (Vec::from_iter(samples), Devices::new());
        samples.sort_by_key(|sample| sample.span.start);
        for &Sample { span, device, counter, value } in samples {
            let at = self.counters.iter().position(|own| own.0 == counter).unwrap_or_else(|| {
                let described = context.naming.run.processes[process.0].counter(context.naming.run.names.get(counter));
                self.counters.push(
                    described.map_or((counter, String::new(), false), |own| (counter, own.unit.clone(), own.adds_up())),
                );
                self.counters.len() - 1
            });
            let all = devices.entry(device).or_default();
            all.resize_with(all.len().max(at + 1), Series::default);
            if let Some(value) = value {
                let amount = value.get() * if self.counters[at].2 { 1.0 } else { span.duration() as f64 };
                let (time, sum) = all[at].totals.last().copied().unwrap_or_default();
                all[at].spans.push(span);
                all[at].totals.push((time.saturating_add(span.duration()), sum + amount));
            }
        }
        devices
    }

    fn close(&mut self, open: Open<Projection>) {
        self.count(Subject::Named(Name::of_range(&open.range)), open.value);
    }

    fn count(&mut self, subject: Subject, spans: impl IntoIterator<Item = (u32, Span)>) {
        let mut is_counted = false;
        for (device, span) in spans {
            for (at, series) in self.devices.as_ref().and_then(|all| all.get(&device)).into_iter().flatten().enumerate()
            {
                let samples = series.within(span);
                if series.sum(samples.clone()).0 > 0 {
                    is_counted = true;
                    self.held.entry((subject, device, at)).or_default().push(samples);
                }
            }
        }
        if is_counted {
            self.tallies.entry(subject).or_default().instances += 1;
        }
    }
}
