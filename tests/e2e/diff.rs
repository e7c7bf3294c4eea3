//! `diff`, on real runs and on made-up ones.

use serde_json::Value;

use crate::sandbox::{Go, Ran, Sandbox};
use crate::traces::{cells, each, recorded};

/// Of two scenarios, each run with `run_flags`.
fn diff(scenarios: [&str; 2], run_flags: &str, flags: &str) -> Ran {
    let sandbox = Sandbox::new();
    for (name, scenario) in ["base", "new"].into_iter().zip(scenarios) {
        sandbox.write("s", scenario);
        sandbox.gpu_prof(&format!("run -o {name} --backend mock --scenario s {run_flags} -- true")).go().exits(0);
    }
    sandbox.gpu_prof(&format!("diff base new {flags}")).go()
}

fn rows(ran: &Ran) -> Value {
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["rows"].take()
}

fn steps(count: u32, body: &str) -> String {
    format!("repeat 5\nkernel init 1ms\nend\nrepeat {count}\nrange step\n{body}\nend\nend")
}

#[test]
fn real_runs_of_one_program_pass_and_a_kernel_that_is_10_percent_slower_fails() {
    let sandbox = Sandbox::new();
    let gate = |base, new| sandbox.gpu_prof("diff --fail-over 5%").args([base, new].map(recorded)).go();
    for runs in [&["steady-1", "steady-2", "steady-3", "steady-4"][..], &["train-1", "train-2"]] {
        for (base, new) in runs.iter().flat_map(|base| runs.iter().map(move |new| (base, new))) {
            assert!(gate(base, new).exits(0).stdout.ends_with("Nothing changed by more than its noise.\n"));
        }
    }
    insta::assert_snapshot!(
        gate("steady-1", "steady-slower").exits(1).says("regression: middle takes 9.8% longer").stdout
    );
    gate("steady-slower", "steady-1").exits(0);
    // One long launch in the place of 128 short ones is no regression.
    gate("tiny", "tiny-fixed").exits(0);
    gate("tiny-fixed", "tiny").exits(1).says("work takes");
}

#[test]
fn changes_are_ordered_by_the_time_they_account_for() {
    let base = steps(10, "kernel a 100us\nkernel b 1ms\nkernel old 30us\ncopy h2d 1MB 50us");
    let new = steps(10, "kernel a 200us\nkernel b 800us\nkernel '=young' 20us\ncopy h2d 1MB 100us");
    let all = rows(&diff([&base, &new], "", "--format json").exits(0).says("SIMULATED"));
    assert_eq!(each(&all, "name"), "step: time step: GPU idle b a [memcpy Host-to-Device] old =young step");
    assert_eq!(each(&all, "verdict"), "faster same faster slower slower gone appeared same");
    assert_eq!(each(&all, "impact_ns"), "-600000.0 0.0 -2000000.0 1000000.0 500000.0 -300000.0 200000.0 0.0");
    let csv = cells(&diff([&base, &new], "", "--format csv").exits(0).stdout);
    assert_eq!(
        csv[0].join(","),
        "Verdict,Impact (ns),Change (%),Noise (%),Base,New,Unit,Base Count,New Count,Kind,Counter,Name"
    );
    assert_eq!(
        [csv[3].join(","), csv[7][11].clone()],
        ["faster,-2000000,-20.0,2.0,1000000,800000,ns,10,10,kernel,,b", "'=young"]
    );
    let copies_only = diff([&base, &new], "", "--fail-over 5% --fail-on copies").exits(1).stderr;
    assert_eq!(copies_only.matches("regression").count(), 1, "{copies_only}");
    diff([&base, &new], "", "--fail-over 101%").exits(0);
}

#[test]
fn the_same_shift_is_noise_where_launches_scatter_and_real_where_they_do_not() {
    let run = |time, jitter| steps(12, &format!("kernel k {time} jitter={jitter}"));
    diff([&run("1ms", "10us"), &run("1100us", "10us")], "", "--fail-over 5%").exits(1).says("k takes 9.9% longer");
    diff([&run("1ms", "1ms"), &run("1100us", "1ms")], "", "--fail-over 5%").exits(0);
    // Two sizes of one kernel are no scatter.
    let sizes = |time| steps(12, &format!("kernel k 10us grid=1\nkernel k {time} grid=100"));
    diff([&sizes("1ms"), &sizes("1100us")], "", "--fail-over 5%").exits(1);
}

#[test]
fn runs_of_different_lengths_compare_per_range_or_per_launch() {
    let body = "kernel a 1ms\nkernel b 2ms";
    let [short, long] = [10, 40].map(|count| steps(count, body));
    for (pair, flags) in [([&short, &long], ""), ([&long, &short], ""), ([&short, &long], "--trace gpu")] {
        let ran = diff(pair.map(String::as_str), flags, "--fail-over 1%").exits(0);
        assert!(ran.stdout.contains("Nothing changed") && ran.stdout.contains("times as many"), "{}", ran.stdout);
    }
    let twice = steps(40, "kernel a 1ms\nkernel a 1ms\nkernel b 2ms");
    diff([&short, &twice], "", "--fail-over 5% --per step").exits(1).says("a takes 100.0% longer");
    diff([&short, &long], "", "--per stp")
        .exits(2)
        .says("the base run has no range \"stp\". The nearest name is \"step\"");
}

#[test]
fn a_new_kernel_fails_by_what_it_adds_and_a_renamed_one_does_not() {
    let base = steps(20, "kernel a 1ms");
    diff([&base, &steps(20, "kernel b 1ms")], "", "--fail-over 5%").exits(0);
    let added = steps(20, "kernel a 1ms\nkernel b 250us");
    diff([&base, &added], "", "--fail-over 5% --fail-on kernels").exits(1).says("takes 25.0% longer in all");
}

#[test]
fn a_slower_range_fails_only_where_it_costs_that_share_of_the_run() {
    let base = steps(20, "kernel a 1ms");
    assert!(
        diff([&base, &steps(20, "kernel a 1ms\ncpu 20us")], "", "--fail-over 5%").exits(0).stdout.contains("slower")
    );
    diff([&base, &steps(20, "kernel a 1ms\ncpu 1ms")], "", "--fail-over 5%").exits(1).says("the range \"step\" takes");
}

#[test]
fn a_loop_whose_host_got_slower_fails_with_or_without_ranges() {
    for (open, close) in [("range step\n", "end\n"), ("range work\n", "end\n"), ("", "")] {
        let run = |host| {
            format!("kernel init 5ms\ncpu 1s\nrepeat 40\n{open}cpu {host}\nkernel a 200us\nkernel b 100us\n{close}end")
        };
        for (host, change) in [("2300us", "14.9"), ("10ms", "398.")] {
            let ran = diff([&run("2ms"), &run(host)], "", "--fail-over 5%")
                .exits(1)
                .says(&format!("the typical step takes {change}"));
            assert!(ran.stdout.contains("before a\n"), "{}", ran.stdout);
            diff([&run(host), &run("2ms")], "", "--fail-over 5%").exits(0);
            diff([&run("2ms"), &run(host)], "", "--fail-over 5% --fail-on kernels,copies").exits(0);
        }
    }
}

#[test]
fn start_up_and_one_pause_fail_nothing_and_pauses_that_recur_do() {
    let run = |startup, every: u32, pause| {
        let step = "kernel a 1ms\nkernel b 1ms\nsync\n";
        format!("kernel tune {startup}\nsync\nrepeat {}\nrepeat {every}\n{step}end\ncpu {pause}\nend", 200 / every)
    };
    let base = run("1ms", 20, "1us");
    diff([&base, &run("900ms", 20, "1us")], "", "--fail-over 5%").exits(0);
    diff([&base, &run("1ms", 100, "300ms")], "", "--fail-over 5%").exits(0);
    diff([&base, &run("1ms", 20, "30ms")], "", "--fail-over 5%").exits(1).says("with its pauses, the mean step takes");
}

#[test]
fn what_one_pair_cannot_tell_is_unsure_and_several_runs_tell_it() {
    let sandbox = Sandbox::new();
    for (name, host) in
        [("a", "2000us"), ("b", "2010us"), ("c", "1990us"), ("x", "2110us"), ("y", "2120us"), ("z", "2100us")]
    {
        sandbox.write("s", format!("repeat 40\ncpu {host}\nkernel a 20us\nkernel b 10us\nend"));
        sandbox.gpu_prof(&format!("run -o {name} --backend mock --scenario s -- true")).go().exits(0);
    }
    let verdict = |runs: &str, status| {
        rows(&sandbox.gpu_prof(&format!("diff {runs} --format json")).go().exits(status))[0]["verdict"].take()
    };
    assert_eq!([verdict("a x --fail-over 5%", 0), verdict("a x --fail-over 10%", 0)], ["unsure", "same"]);
    assert_eq!(verdict("--base a b c --new x y z --fail-over 5%", 1), "slower");
    assert_eq!(verdict("--base a b --new c a b --fail-over 5%", 0), "same");
    sandbox.gpu_prof("diff --base a b").go().exits(2).says("--new");
    sandbox.gpu_prof("diff a").go().exits(2).says("<NEW>");
}

#[test]
fn counters_are_compared_and_fail_nothing() {
    let run = |bytes| steps(6, &format!("kernel k 1ms dram__bytes_read.sum={bytes}"));
    let flags = "--kernels ^k --counters dram_read_bytes,warps_launched";
    let all = rows(&diff([&run(1000), &run(3000)], flags, "--format json --fail-over 5%").exits(0));
    let counters = Value::from_iter(all.as_array().unwrap().iter().filter(|row| row["kind"] == "counter").cloned());
    let seen = ["counter", "verdict", "change", "unit"].map(|key| each(&counters, key));
    assert_eq!(seen, ["dram_read_bytes warps_launched", "higher same", "2.0 0.0", "B warp"]);
}

#[test]
fn a_gate_never_passes_for_want_of_data_or_of_a_reader() {
    let base = steps(9, "kernel a 1ms");
    diff([&base, "range step\ncpu 1us\nend"], "", "--fail-over 5%").exits(1).says("has no times to compare");
    diff([&base, &base], "", "--fail-over 5% --kernels nothing").exits(1).says("has no times to compare");
    let (bare, only_copies) = ("repeat 9\nkernel a 1ms\nend", "repeat 9\ncopy h2d 1MB 1ms\nend");
    diff([&base, bare], "", "--fail-over 5% --fail-on ranges").exits(1).says("has no times to compare");
    diff([&base, only_copies], "", "--fail-over 5% --fail-on kernels").exits(1).says("has no times to compare");
    diff([&base, &base], "", "--fail-over 5% --fail-on ranges").exits(0);
    diff([&base, &format!("drop 7\n{base}")], "", "").exits(0).says("new: warning:");
    diff([&base, &base], "", "--fail-over 0.05").exits(2).says("write it as in 5%");
    let (sandbox, (reader, writer)) = (Sandbox::new(), std::io::pipe().unwrap());
    drop(reader);
    sandbox
        .gpu_prof("diff --fail-over 5%")
        .args(["steady-1", "steady-slower"].map(recorded))
        .stdout(writer)
        .go()
        .exits(1);
}
