//! `%h`, `%p`, `%r` and `%q{VARIABLE}` in paths.

use crate::made_up::Rank;
use crate::sandbox::{Go, Sandbox};

#[test]
fn a_recording_takes_those_of_its_run_and_any_other_percent_sign_stays() {
    let (sandbox, host) = (Sandbox::new(), gpu_prof_recording::Header::for_this_process("").host);
    let mut run = sandbox.gpu_prof("run -q --backend mock -o runs/%h-%r-%q{TAG}-%p-100%-%%h -- true");
    let mut child = run.envs([("RANK", "3"), ("TAG", "a b")]).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(sandbox.files_in("runs"), [format!("{host}-3-a b-{}-100%-%h", child.id())]);
    sandbox.gpu_prof("merge runs -o all-%q{TAG}").env("TAG", "x").go().exits(0).says("Wrote all-x");

    sandbox.write("in 5%h/run.toml", "output = 'out-%r'\n[[sink]]\nkind = 'text'\npath = 'out-%r.txt'");
    sandbox.gpu_prof("run --backend mock -c").args(["in 5%h/run.toml", "true"]).env("RANK", "1").go().exits(0);
    assert_eq!(sandbox.files_in("in 5%h"), ["out-1", "out-1.txt", "run.toml"]);
}

#[test]
fn what_cannot_be_filled_in_is_refused_before_the_program_starts() {
    let sandbox = Sandbox::new();
    for (flag, why) in [
        ("-o %r", "needs a rank"),
        ("-o %q{RANK}", "RANK is not set"),
        ("--sink text=%q{NONE}", "NONE is not set"),
        ("-o %q{", "close"),
    ] {
        sandbox.gpu_prof(&format!("run {flag} -- touch ran")).go().exits(2).says(why);
    }
    assert_eq!(sandbox.files_in(""), ["no-driver"]);
}

#[test]
fn of_a_recording_for_each_rank_only_the_first_prints_its_summary() {
    let sandbox = Sandbox::new();
    let said = ["1", "0", "2"].map(|rank| {
        let mut run = sandbox.gpu_prof("run --backend mock -o job/%r --sink text -- true");
        run.envs([("GPU_PROF_JOB", "job"), ("WORLD_SIZE", "3"), ("RANK", rank)])
            .go()
            .exits(0)
            .stderr
            .contains("For every row")
    });
    assert_eq!((said, sandbox.files_in("job").join(" ")), ([false, true, false], "0 0.txt 1 1.txt 2 2.txt".to_owned()));
}

#[test]
fn a_sink_writes_once_for_each_rank_or_host_and_a_hosts_name_stays_in_the_folder() {
    let sandbox = Sandbox::new();
    for (host, rank) in [("a", 0), ("a", 1), ("../b", 2)] {
        let mut own = Rank::new(&sandbox, "job", host, rank, 0);
        own.kernel(&format!("of {rank}"), 5, [10, 20]);
        own.end();
    }
    let names = |file: &str| {
        let kernels = sandbox.json_lines(file).into_iter().filter(|row| row["kind"] == "kernel");
        crate::traces::each(&kernels.collect(), "name")
    };
    sandbox.gpu_prof("export job -o hosts/%h.jsonl").go().exits(0);
    assert_eq!([names("hosts/a.jsonl"), names("hosts/.._b.jsonl")], ["of 0 of 1", "of 2"]);
    sandbox.gpu_prof("export job -o ranks/%r/t.jsonl --rank 1,2").go().exits(0);
    assert_eq!([sandbox.files_in("ranks").join(" "), names("ranks/1/t.jsonl")], ["1 2", "of 1"]);
    sandbox.gpu_prof("export job -o ranks/%r/t.jsonl").go().exits(1).says("--force").says("Wrote ranks/0/t.jsonl");
}
