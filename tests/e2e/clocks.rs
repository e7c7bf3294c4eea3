//! Hosts whose clocks differ, on one time axis.

use gpu_prof_core::Nanos;

use crate::made_up::{Rank, US};
use crate::sandbox::{Go, Sandbox};

const SECOND: Nanos = 1_000_000 * US;

/// In each step it works in a range named for its host, and then ends a collective with the others. Rank 1 is late.
fn host(sandbox: &Sandbox, name: &str, rank: u32, ahead: impl Fn(Nanos) -> Nanos, communicators: &[&str]) {
    let mut own = Rank::new(sandbox, "job", name, rank, ahead(0));
    for step in 0..10 {
        let at = |time: Nanos| (1000 * step + time) * US + ahead(step) - ahead(0);
        own.range(name, [at(10), at(20)]).kernel(&format!("work of {name}"), at(15), [at(30), at(200)]);
        for (communicator, end) in communicators.iter().map(|&own| (own, if own == "first" { 500 } else { 900 })) {
            own.collective(
                "AllReduce",
                communicator,
                step as u64,
                [at(end - if rank == 1 { 20 } else { 200 }), at(end)],
            );
        }
    }
    own.end();
}

fn clocks(sandbox: &Sandbox, input: &str) -> Vec<String> {
    sandbox.columns(&format!("{input} -r ranks"), &["Host", "Clock Shift (ns)", "Clock Uncertainty (ns)"])
}

#[test]
fn b23_hosts_with_the_same_ids_never_link_and_their_skew_is_corrected() {
    let sandbox = Sandbox::new();
    host(&sandbox, "a", 0, |_| 0, &["first"]);
    host(&sandbox, "b", 1, |_| 7350 * US, &["first"]);
    sandbox
        .gpu_prof("merge job -o merged")
        .go()
        .exits(0)
        .says("moved by up to 7.35 ms, and by their collectives within 200 us");
    sandbox.gpu_prof("merge job --host a -o a").go().exits(0);
    sandbox.gpu_prof("merge job --host b -o b").go().exits(0);
    for input in ["job", "merged", "b a"] {
        assert_eq!(clocks(&sandbox, input), ["a|0|0", "b|-7350000|200000"], "{input}");
        let mut starts = sandbox.columns(&format!("{input} -r gpu_trace --to 250us"), &["Start (ns)", "Name"]);
        starts.sort();
        assert_eq!(starts, ["30000|work of a", "30000|work of b"], "{input}");
        let mut links = sandbox
            .columns(&format!("{input} -r range_kernels --kernels work"), &["NVTX Range", "Kern Inst", "Kernel Name"]);
        links.sort();
        assert_eq!(links, [":a|10|work of a", ":b|10|work of b"], "{input}");
    }
    let info = sandbox.gpu_prof("info job").go().exits(0).stdout;
    assert!(info.contains("moved back by 7.35 ms, and right to within 200 us, by 10 collectives"), "{info}");
}

#[test]
fn a_host_is_reached_through_another_and_one_that_none_links_is_left_and_said_to_be() {
    let sandbox = Sandbox::new();
    host(&sandbox, "a", 0, |_| 0, &["first"]);
    host(&sandbox, "b", 1, |_| -40 * US, &["first", "second"]);
    host(&sandbox, "c", 2, |_| 900 * US, &["second"]);
    host(&sandbox, "d", 3, |_| 500 * US, &[]);
    assert_eq!(clocks(&sandbox, "job"), ["a|0|0", "b|40000|200000", "c|-900000|400000", "d|0|"]);
    sandbox.gpu_prof("export job -o t.jsonl").go().exits(0).says("1 process placed by wall clocks alone");
}

/// Two hosts work for an hour, with a collective each second whose ends scatter by 20 us. The clock of the second is
/// `ahead` of the true time. Returns how far apart the starts of their kernels come out at most.
fn error_of_an_hour(sandbox: &Sandbox, ahead: impl Fn(Nanos) -> Nanos) -> Nanos {
    for (name, rank) in [("a", 0), ("b", 1)] {
        let (mut own, mut noise) = (Rank::new(sandbox, "job", name, rank, 0), 7 + u64::from(rank));
        for step in 0..3600 {
            let at = |time: Nanos| step * SECOND + time + if rank == 1 { ahead(step * SECOND + time) } else { 0 };
            noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            // The range ends with its launch, a long time after it began.
            own.range(name, [at(US), at(SECOND / 2) + 1]).kernel(
                "work",
                at(SECOND / 2),
                [at(SECOND / 2 + 9 * US), at(SECOND / 2 + 99 * US)],
            );
            own.collective(
                "AllReduce",
                "all",
                step as u64,
                [at(SECOND - 300 * US), at(SECOND - (noise >> 33) as Nanos % (20 * US))],
            );
        }
        own.end();
    }
    let mut in_ranges = sandbox.columns("job -r range_kernels --to 4000s --kernels work", &["NVTX Range", "Kern Inst"]);
    in_ranges.sort();
    assert_eq!(in_ranges, [":a|3600", ":b|3600"]);
    let starts = sandbox.columns("job -r gpu_trace --kernels work", &["Start (ns)"]);
    assert_eq!(starts.len(), 7200);
    starts.chunks(2).map(|pair| pair[1].parse::<Nanos>().unwrap() - pair[0].parse::<Nanos>().unwrap()).max().unwrap()
}

#[test]
fn two_hosts_that_drift_by_50_ppm_for_an_hour_line_up_within_20_us() {
    let sandbox = Sandbox::new();
    let error = error_of_an_hour(&sandbox, |time| 3000 * US + time / 20_000);
    assert!(error <= 20 * US, "{error}");
    let drift = sandbox.columns("job -r ranks", &["Clock Drift (ns)"])[1].parse::<Nanos>().unwrap();
    assert!(drift.abs_diff(-180_000 * US) < 20_000, "{drift}");
    assert!(sandbox.gpu_prof("info job").go().exits(0).stdout.contains("with a drift of 180 ms corrected"));
}

#[test]
fn a_rate_that_wanders_is_followed() {
    let wander = |time: Nanos| (500e3 * (time as f64 / (600 * SECOND) as f64).sin()) as Nanos;
    let error = error_of_an_hour(&Sandbox::new(), |time| wander(time) - time / 100_000);
    assert!(error <= 20 * US, "{error}");
}
