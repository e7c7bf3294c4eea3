//! Hosts whose clocks differ, on one time axis.

use gpu_prof_core::Nanos;

use crate::made_up::{Rank, US};
use crate::sandbox::{Go, Sandbox};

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

#[test]
fn drift_is_not_corrected_and_shows_in_the_uncertainty() {
    let sandbox = Sandbox::new();
    host(&sandbox, "a", 0, |_| 0, &["first"]);
    host(&sandbox, "b", 1, |step| 100 * step * US, &["first"]);
    assert_eq!(clocks(&sandbox, "job"), ["a|0|0", "b|-400000|500000"]);
    assert_eq!(sandbox.columns("job -r collectives", &["Late Rank", "Late By (ns)"]), ["1|1800000"]);
}
