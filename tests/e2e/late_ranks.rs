//! A rank that is late for collectives or for messages, and why.

use gpu_prof_core::MessageDirection::{Receive, Send};
use gpu_prof_core::{Collective, GpuMetric, MessageDirection, Nanos, ThrottleReason};
use serde_json::Value;

use crate::fakes::Fakes;
use crate::made_up::{Rank, US};
use crate::mpi_recorded::Job;
use crate::sandbox::{Go, Sandbox, checkout};
use crate::traces::each;

const MS: Nanos = 1000 * US;

fn late_ranks(explanation: &Value) -> Value {
    explanation["findings"].as_array().unwrap().iter().filter(|own| own["kind"] == "late_rank").cloned().collect()
}

fn message(direction: MessageDirection, [own, peer]: [u32; 2], sequence: i64) -> Collective {
    let (own_rank, peer, sequence) = (Some(own), Some(peer), Some(sequence as u64));
    Collective { direction, own_rank, peer, sequence, bytes: Some(1000), ..Collective::default() }
}

/// A batch goes through the stages, which each work for that many ms, and then back to the first.
fn pipeline(sandbox: &Sandbox, stages: &[Nanos]) {
    let (count, round) = (stages.len() as u32, stages.iter().sum::<Nanos>() * MS);
    for (rank, &work) in (0..).zip(stages) {
        let (mut own, before) =
            (Rank::new(sandbox, "job", "a", rank, 0), stages[..rank as usize].iter().sum::<Nanos>() * MS);
        for step in 0..20 {
            let (start, end) = (step * round + before, step * round + before + work * MS);
            own.kernel("layers", start + 2 * US, [start + 3 * US, end - US]);
            own.mpi("MPI_Send", message(Send, [rank, (rank + 1) % count], step), [end, end + US / 2]);
            let next = step + i64::from(rank > 0);
            if next < 20 {
                own.mpi(
                    "MPI_Recv",
                    message(Receive, [rank, (rank + count - 1) % count], next),
                    [end + US, start + round + US],
                );
            }
        }
        if rank > 0 {
            own.mpi("MPI_Recv", message(Receive, [rank, rank - 1], 0), [0, before + US]);
        }
        own.end();
    }
}

#[test]
fn the_slow_stage_is_named_and_not_those_that_pass_its_delay_on() {
    let sandbox = Sandbox::new();
    pipeline(&sandbox, &[1, 6, 1]);
    let late = late_ranks(&sandbox.explain("job", ""));
    assert_eq!(each(&late, "title"), "The other stages wait for rank 1");
    assert!(each(&late, "evidence").contains("more in the kernel layers"), "{late:#}");
    let rows = sandbox.columns("job -r ranks", &["Rank", "Bubbles (ns)", "Unmatched"]);
    assert_eq!(rows, ["0|139980000|0", "1|38981000|0", "2|139981000|0"]);
    let rows = sandbox.columns("job -r mpi", &["Name", "Calls", "Bytes", "Wait Time (ns)"]);
    assert_eq!(rows, ["MPI_Recv|60|60000|318942000", "MPI_Send|60|60000|0"]);

    let sandbox = Sandbox::new();
    pipeline(&sandbox, &[2, 2, 2]);
    assert_eq!(each(&late_ranks(&sandbox.explain("job", "")), "title"), "");
}

#[test]
fn mpi_is_a_cause_of_the_gpus_idle_time_and_is_on_the_timeline() {
    let sandbox = Sandbox::new();
    pipeline(&sandbox, &[1, 6]);
    let explanation = sandbox.explain("job", "--rank 0");
    let idle = &explanation["devices"][0]["idle"][0];
    assert_eq!((&idle["cause"], &idle["ns"]), (&"communicating".into(), &(19 * (6 * MS + US / 2)).into()));
    sandbox.gpu_prof("export job -o t.json").go().exits(0);
    assert_eq!(sandbox.read("t.json").matches(r#""cat":"comm_call""#).count(), 80);
}

/// Rank 3 is kept waiting by rank 2, whose kernel is slower, and so is late for rank 1.
#[test]
fn a_rank_that_only_waited_elsewhere_is_not_blamed_and_a_throttled_gpu_is() {
    let sandbox = Sandbox::new();
    for rank in 1..4 {
        let mut own = Rank::new(&sandbox, "job", "a", rank, 0);
        for step in 0..20 {
            let (at, work) = (|time: Nanos| (100 * step + time) * MS / 10, if rank == 2 { 70 } else { 30 });
            own.kernel("gemm", at(1), [at(2), at(work)]);
            if rank > 1 {
                own.collective("AllReduce", "pair", step as u64, [at(work), at(75)]);
            }
            if rank != 2 {
                own.collective("AllReduce", "across", step as u64, [at(if rank == 3 { 76 } else { work }), at(80)]);
            }
        }
        own.state(GpuMetric::SmClock, if rank == 2 { 800.0 } else { 1900.0 }, [0, 200 * MS]);
        own.state(GpuMetric::Throttled(ThrottleReason::Temperature), f64::from(u8::from(rank == 2)), [0, 200 * MS]);
        own.events.collectives.iter_mut().for_each(|own| own.ranks = Some(2));
        own.end();
    }
    let late = late_ranks(&sandbox.explain("job", ""));
    assert_eq!(each(&late, "subject"), "rank 2");
    for words in ["more in the kernel gemm", "throttled because it is too hot, and runs at 800 MHz against 1,900"] {
        assert!(each(&late, "evidence").contains(words), "{late:#}");
    }
}

#[test]
fn waiting_during_start_up_makes_no_rank_late() {
    let sandbox = Sandbox::new();
    for rank in 0..2 {
        let mut own = Rank::new(&sandbox, "job", "a", rank, 0);
        for (sequence, at) in (0..30).map(|step| (step, step * MS)) {
            // Rank 1 loads its data while the others wait in five broadcasts.
            let end = if sequence < 5 { (sequence + 1) * 1000 * MS } else { 5000 * MS + at };
            let waits = if sequence < 5 && rank == 0 { 900 * MS } else { 100 * US };
            if sequence >= 5 {
                own.range("step", [end - 900 * US, end + US]).kernel(
                    "gemm",
                    end - 800 * US,
                    [end - 700 * US, end - 200 * US],
                );
            }
            own.collective(
                if sequence < 5 { "Broadcast" } else { "AllReduce" },
                "all",
                sequence as u64,
                [end - waits, end],
            );
        }
        own.end();
    }
    assert_eq!(sandbox.columns("job -r ranks", &["Times Last"]), ["0", "5"]);
    assert_eq!(each(&late_ranks(&sandbox.explain("job", "")), "title"), "");
}

#[test]
fn bandwidths_are_those_of_nccl_tests_and_leave_the_waiting_out() {
    let sandbox = Sandbox::new();
    let operations = ["AllReduce", "AllGather", "ReduceScatter", "AlltoAll", "Broadcast"];
    for rank in 0..4 {
        let mut own = Rank::new(&sandbox, "job", "a", rank, 0);
        for (operation, sequence) in operations.into_iter().zip(0..) {
            let end = (sequence + 1) * 10 * MS;
            own.collective(operation, "all", sequence as u64, [end - (4 - i64::from(rank)) * MS, end]);
        }
        own.events.collectives.iter_mut().for_each(|own| own.bytes = Some(1_000_000));
        own.end();
    }
    let rows = sandbox.columns("job -r collectives_trace", &["Algorithm Bandwidth (B/s)", "Bus Bandwidth (B/s)"]);
    let giga = |row: &String| Vec::from_iter(row.split('|').map(|cell| cell.parse::<f64>().unwrap() / 1e9));
    assert_eq!(Vec::from_iter(rows.iter().map(giga)), [[1.0, 1.5], [4.0, 3.0], [4.0, 3.0], [4.0, 3.0], [1.0, 1.0]]);
}

#[test]
fn where_waiting_cannot_be_measured_its_cell_is_empty() {
    let sandbox = Sandbox::new();
    for rank in 0..2 {
        let mut own = Rank::new(&sandbox, "job", "a", rank, 0);
        own.kernel("gemm", 5, [10, 20]).mpi("MPI_Send", message(Send, [rank, 7], 0), [30, 40]);
        own.end();
    }
    assert_eq!(sandbox.columns("job -r ranks", &["Waiting (ns)", "Late By (ns)", "Unmatched"]), ["||1"; 2]);
    assert_eq!(sandbox.columns("job -r collectives", &["Total Time (ns)", "Waiting (ns)"]), ["20|"]);
    assert_eq!(sandbox.columns("job -r mpi", &["Total Time (ns)", "Wait Time (ns)"]), ["20|"]);
}

#[test]
fn real_ranks_of_each_mpi_name_the_line_of_the_late_one() {
    let script = "import ctypes, time\nfrom mpi4py import MPI\ndriver = ctypes.CDLL('libcuda.so.1')\ndriver.cuInit(0)\n\
        for _ in range(8):\n    driver.cuLaunchKernel(b'work', 1, 1, 1, 1)\n    if MPI.COMM_WORLD.rank == 2:\n\
        \x20       time.sleep(0.4)\n    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.INT])\n";
    for job in Job::under_each() {
        job.sandbox.write("job.py", script);
        let mut run = job.run(4, "", "python3 job.py");
        let machine = or_skip!(Fakes::get()).machine();
        let libraries = machine.iter().find(|own| own.0 == "LD_LIBRARY_PATH").map(|own| own.1.clone()).unwrap();
        let mut libraries = std::ffi::OsString::from(libraries);
        libraries.push(format!(":{}", job.sandbox.path("no-driver").display()));
        run.envs(or_skip!(job.for_mpi4py())).envs(machine).env("LD_LIBRARY_PATH", libraries).go().exits(0);
        let late = late_ranks(&job.sandbox.explain("out.gpuprof", ""));
        assert_eq!([each(&late, "subject"), late[0]["sources"][0]["line"].to_string()], ["rank 2", "8"], "{late:#}");
    }
}

/// Of `job.py`, on an H200.
#[test]
fn real_jobs_name_their_late_rank_with_its_line_and_its_delay() {
    let sandbox = Sandbox::new();
    let explain = |name: &str| sandbox.explain(checkout().join(format!("tests/planted/{name}.gpuprof")), "");
    for (name, subject) in [("nccl-late", "rank 2"), ("nccl-graph", "rank 2"), ("nccl-pipeline", "rank 1")] {
        let first = &explain(name)["findings"][0];
        assert_eq!((&first["subject"], &first["sources"][0]["line"]), (&subject.into(), &78.into()), "{name}");
        assert!((first["at_stake_ns"].as_f64().unwrap() / (39.0 * 50e6) - 1.0).abs() < 0.2, "{first:#}");
    }
    assert_eq!(each(&late_ranks(&explain("nccl-balanced")), "title"), "");
}

/// The others' kernels begin before a step of the first rank does, and last through it.
#[test]
fn slow_steps_of_ranks_that_share_a_gpu_are_put_down_to_their_collectives() {
    let explained = Sandbox::new().explain(checkout().join("tests/planted/eight-ranks.gpuprof"), "");
    let slow = &explained["findings"][1];
    assert!(slow["evidence"].as_str().unwrap().contains("% of the extra time is in communication."), "{slow:#}");
    assert!(slow["remedy"].as_str().unwrap().contains("-r ranks"), "{slow:#}");
}
