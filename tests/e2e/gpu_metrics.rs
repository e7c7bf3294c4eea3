//! Energy and throttling, in made-up recordings.

use gpu_prof_core::{Device, GpuMetric, Nanos, ThrottleReason};
use serde_json::{Value, json};

use crate::made_up::Rank;
use crate::sandbox::{Go, Sandbox};

const MS: Nanos = 1_000_000;
const HOT: GpuMetric = GpuMetric::Throttled(ThrottleReason::Temperature);

fn rank(sandbox: &Sandbox, number: u32, uuid: &str) -> Rank {
    let mut rank = Rank::new(sandbox, "job", "host", number, 0);
    rank.device(Device { uuid: uuid.to_owned(), clock_khz: 2_000_000, ..Device::default() });
    rank
}

/// Each has one kernel, of so many milliseconds. The first begins at 1 s. Returns their times.
fn steps(rank: &mut Rank, lengths: impl IntoIterator<Item = Nanos>) -> Vec<[Nanos; 2]> {
    let mut now = 1000 * MS;
    let step = |length: Nanos| {
        let times = [now, now + length * MS];
        rank.range("step", times).kernel("k", now + 1, [now + 2, times[1]]);
        now = times[1];
        times
    };
    lengths.into_iter().map(step).collect()
}

fn rounded(value: &Value) -> f64 {
    (value.as_f64().unwrap() * 100.0).round() / 100.0
}

fn finding(sandbox: &Sandbox, kind: &str) -> Option<Value> {
    sandbox.explain("job", "")["findings"].as_array().unwrap().iter().find(|own| own["kind"] == kind).cloned()
}

fn stdout(sandbox: &Sandbox, command: &str) -> String {
    Vec::from_iter(sandbox.gpu_prof(command).go().exits(0).stdout.split_whitespace()).join(" ")
}

/// Each step is its milliseconds, its clock and whether that is for `reason`.
fn clocked(reason: GpuMetric, all: &[(Nanos, f64, bool)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut rank = rank(&sandbox, 0, "a");
    for (times, &(_, megahertz, is_throttled)) in steps(&mut rank, all.iter().map(|own| own.0)).into_iter().zip(all) {
        rank.state(GpuMetric::SmClock, megahertz, times).state(reason, f64::from(u8::from(is_throttled)), times);
    }
    rank.end();
    sandbox
}

#[test]
fn the_counter_is_shared_among_the_steps_as_the_power_went() {
    let sandbox = Sandbox::new();
    let mut rank = rank(&sandbox, 0, "a");
    steps(&mut rank, [500; 8]);
    let time = |start: Nanos, end: Nanos| [start * MS, end * MS];
    rank.state(GpuMetric::Energy, 400.0, time(1000, 2000)).state(GpuMetric::Energy, 100.0, time(2000, 3000));
    rank.state(GpuMetric::Power, 50.0, time(1000, 1500)).state(GpuMetric::Power, 150.0, time(1500, 2000));
    rank.state(GpuMetric::Power, 80.0, time(3000, 3700));
    rank.end();
    let joules = sandbox.columns("job -r steps", &["Energy (J)"]);
    let joules = Vec::from_iter(joules.iter().map(|own| own.parse().ok().map(f64::round)));
    assert_eq!(joules, [Some(100.0), Some(300.0), Some(50.0), Some(50.0), Some(40.0), None, None, None]);
    assert!(stdout(&sandbox, "stats job -r steps").contains("Energy (J)"));
    assert!(stdout(&sandbox, "explain job").contains("Energy: 556 J, at 206 W, and 108 J for a typical step."));
    assert!(
        stdout(&sandbox, "explain job --steps 1").contains("Energy: 300 J, at 600 W, and 300 J for a typical step.")
    );

    let without = clocked(HOT, &[(100, 2000.0, false); 5]);
    assert!(!(stdout(&without, "stats job -r steps") + &stdout(&without, "explain job")).contains("Energy"));
}

#[test]
fn a_gpu_that_ranks_share_counts_once() {
    let sandbox = Sandbox::new();
    for (number, uuid, [from, to]) in [(0, "a", [1000, 2300]), (1, "a", [1700, 3000]), (2, "b", [500, 3500])] {
        let mut rank = rank(&sandbox, number, uuid);
        steps(&mut rank, [100; 20]);
        rank.state(GpuMetric::Energy, 0.3 * (to - from) as f64, [from * MS, to * MS]);
        rank.end();
    }
    let energy = &sandbox.explain("job", "")["energy"];
    assert_eq!(
        ["joules", "watts", "joules_per_step", "devices"].map(|key| rounded(&energy[key])),
        [1200.0, 600.0, 60.0, 2.0]
    );
    assert!(stdout(&sandbox, "explain job").contains("Energy: 1.20 kJ on 2 GPUs, at 600 W"));
}

#[test]
fn a_gpu_that_is_always_throttled_has_an_upper_bound_against_its_rated_clock() {
    let sandbox = clocked(GpuMetric::Throttled(ThrottleReason::PowerLimit), &[(100, 1500.0, true); 20]);
    let found = finding(&sandbox, "throttling").unwrap();
    assert_eq!((&found["title"], rounded(&found["share"])), (&json!("The GPU is throttled by its power limit"), 0.25));
    let told = stdout(&sandbox, "explain job");
    for words in [
        "For 100% of the time that it ran kernels, its clock was held at 1,500 MHz on average, against the 2,000 MHz that it is rated at.",
        "The saving is an upper bound",
        "Remedy: If `nvidia-smi -q -d POWER`",
    ] {
        assert!(told.contains(words), "{told}");
    }
}

#[test]
fn steps_at_the_full_clock_tell_what_it_really_cost_and_a_slow_step_names_it() {
    let run = |slow: Nanos| {
        clocked(
            HOT,
            &Vec::from_iter((0..40).map(|at| if at % 10 == 5 { (slow, 900.0, true) } else { (100, 1800.0, false) })),
        )
    };
    let sandbox = run(180);
    let found = finding(&sandbox, "throttling").unwrap();
    assert_eq!((found["at_stake_ns"].as_f64().unwrap() / MS as f64).round(), 320.0);
    let evidence = "For 17% of the time that it ran kernels, its clock was held at 900 MHz on average, against 1,800 MHz \
        unthrottled. The saving is measured against the steps at the full clock.";
    assert_eq!([&found["title"], &found["evidence"]], ["The GPU is throttled because it is too hot", evidence]);
    assert_eq!(sandbox.columns("job -r steps --steps 4-5", &["Slow Because"]), ["", "throttling"]);
    let slow = finding(&sandbox, "slow_steps").unwrap();
    let words = "100% of the extra time is in kernels, while the GPU was throttled because it is too hot.";
    assert!(slow["evidence"].as_str().unwrap().ends_with(words) && slow["remedy"] == found["remedy"], "{slow}");

    // Its kernels wait for memory.
    assert_eq!(finding(&run(101), "throttling"), None);
}

#[test]
fn throttling_that_all_steps_have_sets_none_apart() {
    let sandbox = clocked(HOT, &Vec::from_iter((0..20).map(|at| (if at == 9 { 200 } else { 100 }, 900.0, true))));
    assert_eq!(sandbox.columns("job -r steps --steps 9", &["Slow Because"]), ["more kernel time"]);
}

#[test]
fn a_low_clock_with_no_reason_a_reason_with_no_low_clock_and_an_idle_gpu_are_healthy() {
    for step in [(100, 1200.0, false), (100, 1980.0, true)] {
        assert_eq!(finding(&clocked(HOT, &[step; 20]), "throttling"), None);
    }
    let sandbox = Sandbox::new();
    let mut rank = rank(&sandbox, 0, "a");
    for start in (1..20).map(|second| second * 1000 * MS) {
        let (busy, idle) = ([start, start + 100 * MS], [start + 100 * MS, start + 1000 * MS]);
        rank.kernel("k", start - 1, busy).state(GpuMetric::SmClock, 2000.0, busy);
        rank.state(GpuMetric::SmClock, 300.0, idle).state(HOT, 1.0, idle);
    }
    rank.end();
    assert_eq!(finding(&sandbox, "throttling"), None);
}
