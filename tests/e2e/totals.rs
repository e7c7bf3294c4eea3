//! Random jobs, the same on every run: no total exceeds its whole and nothing counts twice, however things nest.
//!
//! `ranges`, `range_gpu` and `launches` add instances up as nsys does, so there each instance must count once.

use std::collections::{BTreeMap, BTreeSet};

use gpu_prof_core::{
    ApiCall, Batch, CallRole, Collective, GpuWork, Health, Kernel, Memcpy, Names, Nanos, Operator, Process, ProcessId,
    Range, RangeStyle, Run, Sample, Span, TraceSink,
};
use gpu_prof_recording::PackWriter;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::sandbox::{Go, Sandbox};

/// Times are few multiples of this, so that spans often touch, coincide or have no length.
const TICK: Nanos = 100_000;
const TICKS: Nanos = 40;

pub fn write_merged(sandbox: &Sandbox, name: &str, run: &Run, events: &[Batch]) {
    let mut writer = PackWriter::new(std::fs::File::create(sandbox.path(name)).unwrap());
    writer.begin(run).unwrap();
    events.iter().enumerate().for_each(|(at, batch)| writer.write(run, ProcessId(at), batch).unwrap());
    writer.finish(run, &Health::default()).unwrap();
}

/// A range or an operator: its thread, name, kind (a style, or shapes) and span.
type Marker = (u32, u8, u8, Span);
/// A call: its thread, the pause before it, its length, and its work, each with a name. With several, it is a graph's.
type Launch = (u32, Nanos, Nanos, Vec<(u8, Span)>);

#[derive(Clone, Debug)]
struct Rank {
    launches: Vec<Launch>,
    ranges: Vec<Marker>,
    operators: Vec<Marker>,
    /// How long it is in each of two collectives that end together.
    waits: [Nanos; 2],
}

fn span(longest: Nanos) -> impl Strategy<Value = Span> {
    (0..20i64, 0..longest).prop_map(|(start, length)| Span::new(start * TICK, (start + length) * TICK))
}

fn ranks() -> impl Strategy<Value = Vec<Rank>> {
    let markers = || prop::collection::vec((1..3u32, 0..2u8, 0..2u8, span(20)), 0..14);
    let launches =
        prop::collection::vec((1..3u32, 0..4i64, 0..2i64, prop::collection::vec((0..3u8, span(6)), 1..4)), 1..9);
    let rank = (launches, markers(), markers(), [1..TICKS, 1..TICKS]);
    let rank = rank.prop_map(|(launches, ranges, operators, waits)| Rank { launches, ranges, operators, waits });
    prop::collection::vec(rank, 1..3)
}

/// Without those that cross an earlier one of their thread, which a stack cannot give.
fn stacked(markers: impl Iterator<Item = Marker>) -> Vec<Marker> {
    markers.fold(Vec::new(), |mut kept, own @ (thread, _, _, span)| {
        let crosses = |other: Span| span.overlaps(other) && !span.contains(other) && !other.contains(span);
        kept.extend((!kept.iter().any(|other: &Marker| other.0 == thread && crosses(other.3))).then_some(own));
        kept
    })
}

impl Rank {
    fn events(&self, names: &mut Names) -> Batch {
        let (mut batch, mut clocks) = (Batch::default(), [0; 3]);
        for (&(thread, pause, length, ref work), correlation) in self.launches.iter().zip(1..) {
            let start = clocks[thread as usize] + pause * TICK;
            let (span, name) = (Span::new(start, start + length * TICK), names.intern("launch"));
            clocks[thread as usize] = span.end;
            let role = if work.len() > 1 { CallRole::GraphLaunch } else { CallRole::Launch };
            // The trace lacks some calls.
            let call = ApiCall { span, thread, correlation, name, role, ..ApiCall::default() };
            batch.calls.extend((correlation % 5 != 0).then_some(call));
            for &(name, span) in work {
                let work = GpuWork { span, correlation, ..GpuWork::default() };
                match name {
                    0 => batch.copies.push(Memcpy { work, bytes: Some(8), ..Memcpy::default() }),
                    _ => batch.kernels.push(Kernel {
                        work,
                        name: names.intern(&format!("k{name}")),
                        ..Kernel::default()
                    }),
                }
            }
        }
        for (wait, correlation) in self.waits.into_iter().zip(100..) {
            let span = Span::new((TICKS - wait) * TICK, TICKS * TICK);
            let [name, operation, communicator] =
                ["nccl", "AllReduce", &format!("c{correlation}")].map(|own| names.intern(own));
            let work = GpuWork { span, correlation, ..GpuWork::default() };
            batch.kernels.push(Kernel { work, name, ..Kernel::default() });
            batch.collectives.push(Collective {
                span,
                correlation,
                operation,
                communicator,
                sequence: Some(0),
                ..Collective::default()
            });
        }
        let of_kind = |kind| self.ranges.iter().copied().filter(move |own| own.2 == kind);
        for (thread, name, kind, span) in stacked(of_kind(0)).into_iter().chain(of_kind(1)) {
            let (name, style) = (names.intern(&format!("r{name}")), RangeStyle::from_code(kind.into()));
            batch.ranges.push(Range { span, thread, end_thread: thread, name, style, ..Range::default() });
        }
        for (thread, name, shapes, span) in stacked(self.operators.iter().copied()) {
            let [name, shapes] = [format!("aten::o{name}"), format!("[{shapes}]")].map(|own| names.intern(&own));
            batch.operators.push(Operator { span, thread, name, shapes });
        }
        let (counter, value) = (names.intern("busy"), gpu_prof_core::MetricValue::new(1.0));
        let sample = |tick| Sample { span: Span::new(tick * TICK, (tick + 1) * TICK), device: 0, counter, value };
        batch.samples.extend((0..TICKS).map(sample));
        batch
    }
}

/// The file `job`, and the naive way to its figures.
struct Job {
    sandbox: Sandbox,
    run: Run,
    events: Vec<Batch>,
}

fn number(row: &Value, key: &str) -> Nanos {
    row[key].as_i64().unwrap_or_else(|| panic!("{row} has no {key}"))
}

fn sum<'a>(rows: impl IntoIterator<Item = &'a Value>, key: &str) -> Nanos {
    rows.into_iter().map(|row| number(row, key)).sum()
}

fn time(spans: impl IntoIterator<Item = Span>) -> Nanos {
    spans.into_iter().map(Span::duration).sum()
}

/// With each moment of each thread counted once.
fn covered(spans: impl IntoIterator<Item = (u32, Span)>) -> Nanos {
    let ticks = |(thread, span): (u32, Span)| (span.start / TICK..span.end / TICK).map(move |tick| (thread, tick));
    BTreeSet::from_iter(spans.into_iter().flat_map(ticks)).len() as Nanos * TICK
}

/// Whether `work` was launched on that thread during `span`.
fn is_launched_in(events: &Batch, work: &GpuWork, thread: Option<u32>, span: Span) -> bool {
    let is_own = |call: &&ApiCall| call.correlation == work.correlation && thread.is_none_or(|own| own == call.thread);
    events.calls.iter().filter(is_own).any(|call| span.contains(call.span))
}

impl Job {
    fn of(ranks: &[Rank]) -> Job {
        let (sandbox, mut run) = (Sandbox::new(), Run::default());
        let events = Vec::from_iter(ranks.iter().map(|rank| rank.events(&mut run.names)));
        let process = |rank| Process {
            pid: 70 + rank,
            rank: Some(rank),
            host: "h".into(),
            traces_gpu: true,
            ..Process::default()
        };
        run.processes.extend((0..ranks.len() as u32).map(process));
        write_merged(&sandbox, "job", &run, &events);
        Job { sandbox, run, events }
    }

    fn json(&self, command: &str) -> Value {
        serde_json::from_str(&self.sandbox.gpu_prof(&format!("{command} job --format json")).go().exits(0).stdout)
            .unwrap()
    }

    fn rows(&self, report: &str) -> Vec<Value> {
        serde_json::from_value(self.json(&format!("stats -r {report}"))).unwrap()
    }

    fn total(&self, of_process: impl Fn(&Batch) -> Nanos) -> Nanos {
        self.events.iter().map(of_process).sum()
    }

    fn gpu_time(&self, counts: impl Fn(&Batch, &GpuWork) -> bool) -> Nanos {
        self.total(|own| time(own.gpu_work().filter(|work| counts(own, work)).map(|work| work.span)))
    }

    /// A range's is written with a colon before it.
    fn is_named(&self, name: gpu_prof_core::NameId, cell: &Value) -> bool {
        cell.as_str().unwrap().trim_start_matches(':') == self.run.names.get(name)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, max_shrink_iters: 200, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_summaries_have_each_event_once(ranks in ranks()) {
        let job = Job::of(&ranks);
        let all = job.json("stats -r kernels,kernels:nvtx-name,memory_time,launches,ranges,range_gpu,range_trace");
        let rows = |name: &str| all[name].as_array().unwrap();
        let [kernels, by_range, copies, ranges] = ["cuda_gpu_kern_sum", "cuda_gpu_kern_sum:nvtx-name", "cuda_gpu_mem_time_sum", "nvtx_sum"]
            .map(|name| sum(rows(name), "Total Time (ns)"));
        prop_assert_eq!([kernels + copies, by_range + copies], [job.gpu_time(|_, _| true); 2]);
        prop_assert_eq!(ranges, job.total(|own| time(own.ranges.iter().map(|range| range.span))));
        let ever = Span::new(0, Nanos::MAX);
        let launched = job.total(|own| own.kernels.iter().filter(|kernel| is_launched_in(own, &kernel.work, None, ever)).count() as Nanos);
        prop_assert_eq!(sum(rows("cuda_kern_exec_sum"), "Count"), launched);
        let launches = |own: &Batch, range: &Range| own.calls.iter().filter(|call| call.thread == range.thread && range.span.contains(call.span)).count();
        prop_assert_eq!(sum(rows("nvtx_gpu_proj_sum"), "Total GPU Ops"), job.total(|own| own.ranges.iter().map(|range| launches(own, range) as Nanos).sum()));
        for row in rows("nvtx_pushpop_trace") {
            prop_assert!(number(row, "DurChild (ns)") <= number(row, "Duration (ns)"), "{}", row);
        }
    }

    #[test]
    fn a_kernel_counts_once_under_the_ranges_of_one_name(ranks in ranks()) {
        let job = Job::of(&ranks);
        let rows = job.rows("range_kernels");
        let (outside, inside): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row["NVTX Range"] == "");
        let mut naive = [0, 0];
        for (events, kernel) in job.events.iter().flat_map(|own| own.kernels.iter().map(move |kernel| (own, kernel.work))) {
            let around = events.ranges.iter().filter(|own| is_launched_in(events, &kernel, Some(own.thread), own.span));
            let names = BTreeSet::from_iter(around.map(|own| (own.name, own.style))).len() as Nanos;
            naive[usize::from(names > 0)] += names.max(1) * kernel.span.duration();
        }
        prop_assert_eq!([outside, inside].map(|rows| sum(rows, "Total Time (ns)")), naive);
    }

    #[test]
    fn a_row_of_the_tree_has_no_more_than_its_parent(ranks in ranks()) {
        let job = Job::of(&ranks);
        let rows = job.rows("tree");
        let by_path = BTreeMap::from_iter(rows.iter().map(|row| (row["Path"].as_str().unwrap(), row)));
        for (path, row) in by_path.iter().filter(|(path, _)| !path.is_empty()) {
            let (parent, name) = path.rsplit_once('/').map_or((None, *path), |(parent, name)| (Some(by_path[parent]), name));
            let named = |own: &Batch| Vec::from_iter(own.ranges.iter().copied().filter(|range| job.is_named(range.name, &name.into())));
            let on_gpu = job.gpu_time(|own, work| named(own).iter().any(|range| is_launched_in(own, work, None, range.span)));
            let on_cpu = job.total(|own| covered(named(own).iter().map(|range| (range.thread, range.span))));
            for (key, whole) in [("GPU Time (ns)", on_gpu), ("CPU Time (ns)", on_cpu)] {
                prop_assert!(number(row, key) <= parent.map_or(whole, |parent| whole.min(number(parent, key))), "{} of {}", key, row);
            }
            prop_assert!(number(row, "Other Threads GPU Time (ns)") <= number(row, "GPU Time (ns)"));
        }
        let outside = job.gpu_time(|own, work| !own.ranges.iter().any(|range| is_launched_in(own, work, None, range.span)));
        prop_assert!(rows.is_empty() || sum(by_path.get("").copied(), "GPU Time (ns)") == outside);
    }

    #[test]
    fn an_operator_inside_itself_counts_once(ranks in ranks()) {
        let job = Job::of(&ranks);
        for report in ["operators", "operators:shapes"] {
            let rows = job.rows(report);
            prop_assert!(rows.is_empty() || sum(&rows, "GPU Time (ns)") == job.gpu_time(|_, _| true));
            for row in rows.iter().filter(|row| row["Operator"] != "(no operator)") {
                let is_own = |own: &Operator| job.is_named(own.name, &row["Operator"]) && row.get("Shapes").is_none_or(|cell| job.is_named(own.shapes, cell));
                let calls = |own: &Batch| Vec::from_iter(own.operators.iter().filter(|own| is_own(own)).map(|own| (own.thread, own.span)));
                let launched = job.gpu_time(|own, work| calls(own).iter().any(|&(thread, span)| is_launched_in(own, work, Some(thread), span)));
                prop_assert!((number(row, "GPU Time (ns)")..=launched).contains(&number(row, "Total GPU Time (ns)")), "{}", row);
                prop_assert_eq!(number(row, "CPU Time (ns)"), job.total(|own| covered(calls(own))), "{}", row);
            }
        }
    }

    #[test]
    fn a_sample_counts_once_in_a_row(ranks in ranks()) {
        let job = Job::of(&ranks);
        for row in job.rows("samples") {
            let of_kernel = |own: &Batch| covered(own.kernels.iter().filter(|own| job.is_named(own.name, &row["Name"])).map(|own| (0, own.work.span)));
            let sampled = number(&row, "Sampled Time (ns)");
            prop_assert!(sampled <= job.total(|_| TICKS * TICK) && (row["Kind"] != "kernel" || sampled == job.total(of_kernel)), "{}", row);
        }
    }

    #[test]
    fn a_rank_waits_no_longer_than_it_communicates(ranks in ranks()) {
        for row in Job::of(&ranks).rows("ranks") {
            let [span, compute, communication, overlap] =
                ["Span", "Compute", "Communication", "Overlap"].map(|key| number(&row, &format!("{key} (ns)")));
            prop_assert!(compute + communication - overlap <= span && overlap <= compute.min(communication), "{}", row);
            let measured = ["Waiting (ns)", "Late By (ns)"].map(|key| row[key].as_i64());
            prop_assert!(measured.iter().all(|own| own.is_none() == (row["Matched"] == 0)), "{}", row);
            prop_assert!(measured[0] <= Some(communication) && measured[1] <= Some(TICKS * TICK), "{}", row);
        }
    }

    #[test]
    fn the_parts_of_an_explanation_add_up_to_its_span(ranks in ranks(), from in 0..20i64) {
        let job = Job::of(&ranks);
        let times = format!("--from {}ns --to {}ns", from * TICK, (from + 9) * TICK);
        for filter in ["", "--range r0", "--range r1/1", "--kernels k1", &times, &format!("--range r0 {times}")] {
            let all = job.json(&format!("explain {filter}"));
            for (at, device) in all["devices"].as_array().unwrap().iter().enumerate() {
                let [span, busy, idle, startup, compute, communication, copies] =
                    ["span", "busy", "idle", "startup", "compute", "exposed_communication", "exposed_copy"].map(|key| number(device, &format!("{key}_ns")));
                let causes = device["idle"].as_array().unwrap();
                prop_assert_eq!([compute + communication + copies, sum(causes, "ns")], [busy, idle], "{} {}", filter, device);
                prop_assert!(busy + idle == span && startup + sum(causes, "steady_ns") <= span, "{} {}", filter, device);
                let stages = ["startup", "steady", "slow_steps", "after_steps"].map(|key| number(device, &format!("{key}_ns")));
                prop_assert!(stages.iter().sum::<Nanos>() == span && stages.iter().all(|&own| own >= 0), "{} {}", filter, device);
                prop_assert!(!filter.is_empty() || busy == covered(job.events[at].gpu_work().map(|own| (0, own.span))));
                for cause in causes {
                    prop_assert!(sum(cause["ranges"].as_array().unwrap(), "ns").max(number(cause, "steady_ns")) <= number(cause, "ns"));
                }
                for finding in all["findings"].as_array().unwrap().iter().filter(|own| own["device"] == device["name"] && own["kind"] != "startup") {
                    prop_assert!(number(finding, "at_stake_ns") <= span - startup, "{} {}", filter, finding);
                }
            }
        }
    }

    #[test]
    fn a_diff_counts_a_range_inside_itself_once(ranks in ranks()) {
        let job = Job::of(&ranks);
        let diff = job.json("diff job");
        let of_kind = |kind: &'static str| diff["rows"].as_array().unwrap().iter().filter(move |row| row["kind"] == kind);
        let outermost = |own: &Batch| {
            let lies_in = |inner: &Range, outer: &Range| {
                [inner.style, outer.style] == [RangeStyle::PushPop; 2] && (inner.thread, inner.name) == (outer.thread, outer.name) && outer.span.contains(inner.span)
            };
            let is_inner = |at: usize| {
                let inner = &own.ranges[at];
                own.ranges.iter().enumerate().any(|(other, outer)| lies_in(inner, outer) && (outer.span != inner.span || other < at))
            };
            (0..own.ranges.len()).filter(|&at| !is_inner(at)).count() as Nanos
        };
        let counts = [sum(of_kind("range"), "new_count"), sum(of_kind("kernel").chain(of_kind("copy")), "new_count")];
        let all = [job.total(outermost), job.total(|own| own.gpu_work().count() as Nanos)];
        // Where there are steps, start-up is left out.
        prop_assert!(counts == all || job.json("explain")["steps"][0].is_object() && counts[0] <= all[0] && counts[1] <= all[1]);
        prop_assert!(sum(of_kind("operator"), "new_count") <= job.total(|own| own.calls.len() as Nanos));
    }
}
