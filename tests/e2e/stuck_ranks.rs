//! A job that hangs, or whose ranks call different collectives.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::flight::until;
use crate::made_up::{Rank, US};
use crate::mpi_recorded::Job;
use crate::sandbox::{Go, Sandbox, checkout};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The first finding while three real ranks hang in `script`, and once they have been killed.
fn hang_of(library: &'static str, script: &str) -> Option<[Value; 2]> {
    let job = Job::under(library)?;
    job.sandbox.write(
        "job.py",
        format!("import time; from mpi4py import MPI; world = MPI.COMM_WORLD; world.Barrier()\n{script}"),
    );
    let mut run = job.run(3, "", "python3 job.py");
    let mut run = run.envs(job.for_mpi4py()?).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let first = || {
        let explanation = job.sandbox.gpu_prof("explain --format json out.gpuprof").go().stdout;
        serde_json::from_str::<Value>(&explanation).unwrap_or_default()["findings"][0].clone()
    };
    let has_stood_still = |own: &Value| own["comm_state"].is_object();
    until("it hangs", || first()["kind"] == "hang" && job.sandbox.info().processes().iter().all(has_stood_still));
    let live = first();
    for process in job.sandbox.info().processes() {
        _ = kill_process(Pid::from_raw(process["pid"].as_i64().unwrap() as i32).unwrap(), Signal::KILL);
    }
    run.wait().unwrap();
    Some([live, first()])
}

#[test]
fn a_rank_that_skips_a_collective_is_named_where_it_stands_while_the_job_hangs_and_after_a_kill() {
    let [live, killed] = or_skip!(hang_of("openmpi", "if world.rank != 1:\n    world.Barrier()\ntime.sleep(100)\n"));
    assert_eq!([&live["title"], &killed["title"]].map(text), ["The job hangs on rank 1", "The job hung on rank 1"]);
    let evidence = text(&live["evidence"]);
    assert!(evidence.starts_with("Ranks 0 and 2 have waited "), "{evidence}");
    assert!(
        evidence.ends_with(
            "in MPI_Barrier no. 1 on MPI_COMM_WORLD, called at job.py:3. Rank 1 is at job.py:4 in <module>."
        ),
        "{evidence}"
    );
    assert_eq!([&live, &killed].map(|own| own["sources"][0]["line"].as_u64()), [Some(4); 2]);
}

#[test]
fn of_a_chain_of_receives_the_rank_at_its_end_is_named() {
    let script = "if world.rank < 2:\n    world.Recv(bytearray(1), world.rank + 1)\ntime.sleep(100)\n";
    let [_, killed] = or_skip!(hang_of("mpich", script));
    assert_eq!(text(&killed["title"]), "The job hung on rank 2");
    assert!(text(&killed["evidence"]).contains("in MPI_Recv from rank 2 of MPI_COMM_WORLD"), "{killed:#}");
}

#[test]
fn ranks_that_hang_in_different_collectives_are_named() {
    let script = "if world.rank == 2:\n    world.Bcast(bytearray(1))\nworld.Barrier()\n";
    let [live, _] = or_skip!(hang_of("openmpi", script));
    assert!(
        text(&live["evidence"]).ends_with("rank 2 called MPI_Bcast, and ranks 0 and 1 called MPI_Barrier."),
        "{live:#}"
    );
    assert_eq!(live["sources"][0]["line"], 3);
}

#[test]
fn ranks_that_give_a_collective_different_sizes_are_named() {
    let sandbox = Sandbox::new();
    for rank in 0..3 {
        let mut own = Rank::new(&sandbox, "job", "a", rank, 0);
        own.collective("AllReduce", "all", 0, [US, 2 * US]).events.collectives[0].bytes =
            Some(if rank == 1 { 8 } else { 4096 });
        own.end();
    }
    let first = &sandbox.explain("job", "")["findings"][0];
    assert_eq!(first["kind"], "collective_mismatch");
    let told =
        "As no. 0 of all, rank 1 called AllReduce on 8 bytes, and ranks 0 and 2 called AllReduce on 4,096 bytes.";
    assert!(text(&first["evidence"]).starts_with(told), "{first:#}");
}

/// Of `job.py` on an H200, whose ranks were killed.
#[test]
fn real_nccl_jobs_name_the_rank_that_skipped_or_differed() {
    let sandbox = Sandbox::new();
    let first = |name: &str| {
        sandbox.explain(checkout().join(format!("tests/planted/{name}.gpuprof")), "")["findings"][0].clone()
    };
    let [skip, differ] = ["nccl-skip", "nccl-differ"].map(first);
    assert_eq!((text(&skip["title"]), &skip["sources"][0]["line"]), ("The job hung on rank 2", &81.into()));
    assert!(
        text(&differ["evidence"]).contains("rank 2 called Broadcast, and ranks 0, 1 and 3 called AllReduce"),
        "{differ:#}"
    );
}
