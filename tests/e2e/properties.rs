//! Random jobs, the same on every run: their reports beside a naive reckoning, and merged in any order.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::made_up::Rank;
use crate::sandbox::{Go, Sandbox};

/// A name, a start and a length.
type Event = (u8, i64, i64);

#[derive(Clone, Debug)]
struct Process {
    kernels: Vec<Event>,
    ranges: Vec<Event>,
    /// How long before each collective's end it begins.
    waits: [i64; 3],
    ahead: i64,
}

const END: i64 = 400;

fn job() -> impl Strategy<Value = Vec<Process>> {
    let events = |least| prop::collection::vec((0..3u8, 10..300i64, 1..90i64), least..12);
    let process = (events(1), events(0), [1..60i64, 1..60i64, 1..60i64], -5000..5000i64);
    prop::collection::vec(
        process.prop_map(|(kernels, ranges, waits, ahead)| Process { kernels, ranges, waits, ahead }),
        2..5,
    )
}

impl Process {
    fn collectives(&self) -> impl Iterator<Item = [i64; 2]> {
        self.waits.iter().zip([100, 200, 300]).map(|(wait, end)| [end - wait, end])
    }
}

/// Each in a folder named for its rank. A kernel is launched 5 ns before it starts.
fn write(job: &[Process], sandbox: &Sandbox) {
    for (process, rank) in job.iter().zip(0..) {
        let mut own = Rank::new(sandbox, &format!("job/{rank}"), &format!("host{rank}"), rank, process.ahead);
        for &(name, start, length) in &process.kernels {
            own.kernel(&format!("k{name}"), start - 5, [start, start + length]).flush();
        }
        process
            .ranges
            .iter()
            .for_each(|&(name, start, length)| _ = own.range(&format!("r{name}"), [start, start + length]));
        process
            .collectives()
            .zip(0..)
            .for_each(|(times, sequence)| _ = own.collective("AllReduce", "all", sequence, times));
        own.end();
    }
}

fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

fn summary(events: impl Iterator<Item = Event>, prefix: &str) -> Vec<String> {
    let mut lengths = BTreeMap::<u8, Vec<i64>>::new();
    events.for_each(|(name, _, length)| lengths.entry(name).or_default().push(length));
    let row = |(name, mut all): (u8, Vec<i64>)| {
        all.sort_unstable();
        let (count, median) = (all.len(), (all[(all.len() - 1) / 2] + all[all.len() / 2]) as f64 / 2.0);
        format!("{prefix}{name}|{count}|{}|{median:.1}|{}|{}", all.iter().sum::<i64>(), all[0], all[count - 1])
    };
    lengths.into_iter().map(row).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reports_equal_a_naive_reckoning(job in job(), from in 0..200i64) {
        let sandbox = Sandbox::new();
        write(&job, &sandbox);
        let figures = |report: &str, name| {
            let headers = [name, "Instances", "Total Time (ns)", "Med (ns)", "Min (ns)", "Max (ns)"];
            sorted(sandbox.columns(&format!("job -r {report}"), &headers))
        };
        prop_assert_eq!(figures("kernels --kernels ^k", "Name"), summary(job.iter().flat_map(|own| own.kernels.clone()), "k"));
        prop_assert_eq!(figures("ranges", "Range"), summary(job.iter().flat_map(|own| own.ranges.clone()), ":r"));
        let late = job[0].kernels.iter().copied().filter(|&(_, start, length)| start + length > from);
        prop_assert_eq!(figures(&format!("kernels --kernels ^k --rank 0 --from {from}ns"), "Name"), summary(late, "k"));

        let row = |own: &Process| {
            let computes = |at: &i64| own.kernels.iter().any(|&(_, start, length)| (start..start + length).contains(at));
            let communicates = |at: &i64| own.collectives().any(|[start, end]| (start..end).contains(at));
            let least = |at: usize| job.iter().map(|other| other.waits[at]).min().unwrap();
            let [compute, both] = [(0..END).filter(computes).count(), (0..END).filter(computes).filter(communicates).count()];
            let waiting = (0..3).map(|at| own.waits[at] - least(at)).sum::<i64>();
            format!("{compute}|{}|{both}|{waiting}|{}", (0..END).filter(communicates).count(), job[0].ahead - own.ahead)
        };
        let headers = ["Compute (ns)", "Communication (ns)", "Overlap (ns)", "Waiting (ns)", "Clock Shift (ns)"];
        prop_assert_eq!(sandbox.columns("job -r ranks", &headers), Vec::from_iter(job.iter().map(row)));
    }

    #[test]
    fn the_order_of_merging_changes_no_report(
        (job, order) in job().prop_flat_map(|job| (Just(job.clone()), Just(Vec::from_iter(0..job.len())).prop_shuffle())),
    ) {
        let sandbox = Sandbox::new();
        write(&job, &sandbox);
        let mut merged = format!("job/{}", order[0]);
        for next in &order[1..] {
            sandbox.gpu_prof(&format!("merge job/{next} {merged} -o to-{next}")).go().exits(0);
            merged = format!("to-{next}");
        }
        let reports = |input: &str| {
            let all = sandbox.gpu_prof(&format!("stats {input} --format csv -r kernels,api,ranges,range_gpu,ranks,collectives_trace,gpu_trace"));
            sorted({ all }.go().exits(0).stdout.lines().map(str::to_owned).collect())
        };
        prop_assert_eq!(reports(&merged), reports("job"));
    }
}
