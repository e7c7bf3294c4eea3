//! MPI calls, recorded from real ranks under Open MPI and MPICH.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::fakes::{Fakes, compile, fetched, skipped};
use crate::flight::until;
use crate::sandbox::{GPU_PROF, Go, RECORDING, Ran, Sandbox, checkout};

/// As Debian ends the names of their programs.
const LIBRARIES: [&str; 2] = ["openmpi", "mpich"];

pub struct Job {
    pub sandbox: Sandbox,
    library: &'static str,
}

impl Job {
    pub fn under(library: &'static str) -> Option<Job> {
        let sandbox = Sandbox::new();
        match sandbox.command(format!("mpifort.{library}")).arg("--version").output() {
            Ok(output) if output.status.success() => Some(Job { sandbox, library }),
            _ => skipped(&format!("it needs {library}, with its headers and gfortran")),
        }
    }

    pub fn under_each() -> impl Iterator<Item = Job> {
        LIBRARIES.into_iter().filter_map(Job::under)
    }

    /// From a source under `tests`.
    pub fn build(&self, output: &str, source: &str, flags: &str) -> &Job {
        let compiler = if source.ends_with(".c") { "mpicc" } else { "mpifort" };
        let mut command = self.sandbox.command(format!("{compiler}.{}", self.library));
        command.args(["-g", "-O1", "-pthread", "-o", output]).arg(checkout().join("tests").join(source));
        command.args(source.ends_with(".c").then_some(["-Wall", "-Wextra", "-Werror"]).into_iter().flatten());
        command.args(flags.split_whitespace()).go().exits(0);
        self
    }

    /// A launcher's words, for that many ranks. One that hangs is ended.
    fn launcher(&self, ranks: u32) -> String {
        let options = if self.library == "openmpi" { "--oversubscribe --allow-run-as-root --mca pml ob1" } else { "" };
        format!("timeout 120 mpirun.{} {options} -n {ranks}", self.library)
    }

    /// With gpu-prof around the launcher.
    pub fn run(&self, ranks: u32, flags: &str, program: &str) -> Command {
        self.sandbox.run(&format!("{flags} -- {} {program}", self.launcher(ranks)))
    }

    /// With a gpu-prof for each rank.
    pub fn launch(&self, ranks: u32, flags: &str, program: &str) -> Command {
        let mut command = self.sandbox.command("env");
        command.args(self.launcher(ranks).split_whitespace()).arg(GPU_PROF);
        command.args(format!("run -o {RECORDING} {flags} -- {program}").split_whitespace());
        command
    }

    /// Lets `python3` import mpi4py, whose build for MPICH knows that by its usual name and not by Debian's.
    pub fn for_mpi4py(&self) -> Option<[(&str, PathBuf); 3]> {
        let link = r#"ln -s "$(cc -print-file-name=libmpich.so.12)" no-driver/libmpi.so.12"#;
        self.sandbox.shell(link).go().exits(0);
        let packages = fetched("GPU_PROF_TEST_MPI4PY")?;
        Some([
            ("PYTHONPATH", packages),
            ("MPI4PY_MPIABI", self.library.into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
        ])
    }

    fn case(&self, flags: &str, case: &str) -> Command {
        self.build("cases", "workloads/mpi_cases.c", "").run(2, flags, &format!("./cases {case}"))
    }

    fn events(&self) -> Events {
        self.sandbox.gpu_prof("export out.gpuprof -f -o out.jsonl").go().exits(0);
        let (mut all, info) = (self.sandbox.json_lines("out.jsonl"), self.sandbox.info());
        for event in &mut all {
            let process = info.processes().iter().find(|own| own["pid"] == event["pid"]);
            event["rank"] = process.map_or(Value::Null, |own| own["rank"].clone());
        }
        let of_kind = |kind: &str| Vec::from_iter(all.iter().filter(|own| own["kind"] == kind).cloned());
        Events { calls: of_kind("comm_call"), operations: of_kind("collective"), samples: of_kind("stack_sample") }
    }

    /// The calls and their bytes are those that the program has counted, on each rank, and all ranks agree.
    #[track_caller]
    fn assert_as_counted(&self, ranks: u64) -> Events {
        let (events, mut recorded, mut counted) = (self.events(), BTreeMap::new(), BTreeMap::new());
        let add = |to: &mut BTreeMap<_, (u64, u64)>, rank: u64, name: &str, bytes: u64| {
            let sums = to.entry((rank, name.to_owned())).or_default();
            *sums = (sums.0 + 1, sums.1 + bytes);
        };
        for call in &events.calls {
            add(&mut recorded, number(call, "rank"), text(call, "name"), call["bytes"].as_u64().unwrap_or(0));
        }
        for rank in 0..ranks {
            for (name, bytes) in
                self.sandbox.read(&format!("counts.{rank}")).lines().filter_map(|own| own.split_once(' '))
            {
                add(&mut counted, rank, name, bytes.parse().unwrap());
            }
        }
        let differing = |key: &&(u64, String)| recorded.get(key) != counted.get(key);
        let differences = recorded.keys().chain(counted.keys()).filter(differing);
        let differences = BTreeMap::from_iter(differences.map(|key| (key, [recorded.get(key), counted.get(key)])));
        assert!(differences.is_empty(), "{}: recorded and counted: {differences:?}", self.library);
        events.assert_matched();
        events
    }
}

struct Events {
    calls: Vec<Value>,
    operations: Vec<Value>,
    samples: Vec<Value>,
}

fn text<'a>(event: &'a Value, key: &str) -> &'a str {
    event[key].as_str().unwrap_or_default()
}

#[track_caller]
fn number(event: &Value, key: &str) -> u64 {
    event[key].as_u64().unwrap_or_else(|| panic!("no {key} in {event}"))
}

/// The text of the workload's line that it is at.
fn source_line(event: &Value) -> String {
    let source = std::fs::read_to_string(text(event, "file")).unwrap_or_else(|_| panic!("{event}"));
    source.lines().nth(number(event, "line") as usize - 1).unwrap().trim().to_owned()
}

impl Events {
    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Value> {
        self.calls.iter().filter(move |own| own["name"] == name)
    }

    fn numbered(&self) -> impl Iterator<Item = &Value> {
        self.operations.iter().filter(|own| !own["sequence"].is_null())
    }

    /// Each message has two ends of one size under its key, and each collective is on all the ranks of its communicator.
    #[track_caller]
    fn assert_matched(&self) {
        let (mut messages, mut collectives) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for own in self.numbered() {
            let (place, rank) = ((text(own, "communicator"), number(own, "sequence")), number(own, "own_rank"));
            let mut add = |ranks| messages.entry((place, ranks, number(own, "tag"))).or_default().push(own);
            match text(own, "direction") {
                "send" => add([rank, number(own, "peer")]),
                "receive" => add([number(own, "peer"), rank]),
                _ => collectives.entry(place).or_default().push(own),
            }
        }
        assert!(!messages.is_empty() && !collectives.is_empty());
        for ends in messages.values() {
            let is_pair = matches!(ends[..], [one, other] if one["direction"] != other["direction"] && one["bytes"] == other["bytes"]);
            assert!(is_pair, "{ends:#?}");
        }
        for all in collectives.values() {
            let mut ranks = Vec::from_iter(all.iter().map(|own| number(own, "own_rank")));
            ranks.sort_unstable();
            assert_eq!(ranks, Vec::from_iter(0..number(all[0], "ranks")), "{all:#?}");
            assert!(all.iter().all(|own| ["operation", "peer"].iter().all(|key| own[key] == all[0][key])), "{all:#?}");
        }
    }

    /// Each call is at a line that names it.
    #[track_caller]
    fn assert_lines(&self) {
        // gfortran gives that one the line of `program`.
        for call in self.calls.iter().filter(|own| own["name"] != "MPI_Finalize") {
            assert!(source_line(call).contains(text(call, "name")), "{call}");
        }
    }
}

fn check_every_kind_of_call(library: &'static str) {
    let job = or_skip!(Job::under(library));
    job.build("calls", "workloads/mpi_calls.c", "").launch(4, "", "./calls").go().exits(0);
    // The lines are kept, since a program is often rebuilt before its recording is read.
    std::fs::remove_file(job.sandbox.path("calls")).unwrap();
    let events = job.assert_as_counted(4);
    events.assert_lines();
    assert_eq!(job.sandbox.info().ranks(), [0, 1, 2, 3], "a forked child is no rank");

    let unnumbered = events.operations.iter().filter(|own| own["sequence"].is_null());
    let is_of_two_groups = |own: &&Value| text(own, "communicator").starts_with("intercomm") && own["ranks"] == 2;
    let names = BTreeSet::from_iter(unnumbered.filter(|own| !is_of_two_groups(own)).map(|own| text(own, "operation")));
    assert!(names.is_subset(&["MPI_Allreduce_init", "MPI_Neighbor_allgather"].into()), "{names:?}");

    // The program gives each communicator that it makes an all-reduce of another size.
    let made = events.numbered().filter(|own| own["operation"] == "MPI_Allreduce" && number(own, "bytes") >= 160);
    let pairs = BTreeSet::from_iter(made.map(|own| (text(own, "communicator"), number(own, "bytes") / 4)));
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(pairs.iter().map(|own| own.1))), Vec::from_iter(40..=50));
    assert_eq!((pairs.len(), BTreeMap::from_iter(pairs).len()), (11, 11));

    let posted = events.named("MPI_Iallreduce").find(|own| own["rank"] == 2).unwrap();
    let done = events.numbered().find(|own| own["operation"] == "MPI_Iallreduce" && own["rank"] == 2).unwrap();
    assert_eq!(number(done, "start_ns") - number(done, "posted_before_ns"), number(posted, "start_ns"));
    assert!(
        events
            .named("MPI_Wait")
            .any(|own| ["start_ns", "duration_ns", "thread", "stack"].iter().all(|key| own[key] == done[key]))
    );
}

#[test]
fn every_kind_of_call_is_as_the_program_counted_under_open_mpi() {
    check_every_kind_of_call("openmpi");
}

#[test]
fn every_kind_of_call_is_as_the_program_counted_under_mpich() {
    check_every_kind_of_call("mpich");
}

#[test]
fn fortran_calls_count_once_and_have_their_lines_through_each_interface() {
    for job in Job::under_each() {
        for interface in ["-DHEADER", "-DMODULE", "-DF08"] {
            job.build("calls", "workloads/mpi_calls.F90", interface).run(2, "-f", "./calls").go().exits(0);
            let events = job.assert_as_counted(2);
            events.assert_lines();
            for call in events.named("MPI_Allreduce") {
                assert!(source_line(call).contains(&format!(", {}, ", number(call, "bytes") / 4)), "{call}");
            }
        }
    }
}

#[test]
fn mpi4py_calls_have_their_python_lines_and_are_not_sampled_too() {
    for job in Job::under_each() {
        let mut run = job.run(2, "", "python3");
        run.arg(checkout().join("tests/workloads/mpi_calls.py")).envs(or_skip!(job.for_mpi4py())).go().exits(0);
        let events = job.assert_as_counted(2);
        let probe = events.named("MPI_Mprobe").next().unwrap();
        assert_eq!(source_line(probe), "assert world.recv() == message");
        let sampled =
            BTreeSet::from_iter(events.samples.iter().filter(|own| own["function"] == "pass_object").map(source_line));
        assert!(sampled.contains("time.sleep(0.2)"), "{sampled:?}");
        let middle = number(probe, "start_ns") + number(probe, "duration_ns") / 2;
        let covers = |own: &Value| {
            middle.checked_sub(number(own, "start_ns")).is_some_and(|after| after < number(own, "duration_ns"))
        };
        assert!(!events.samples.iter().any(|own| own["rank"] == 1 && covers(own)));
    }
}

#[test]
fn threads_that_call_at_once_keep_their_messages_apart() {
    for job in Job::under_each() {
        job.case("", "threads").go().exits(0);
        let events = job.events();
        events.assert_matched();
        let threads = BTreeSet::from_iter(
            events.numbered().filter_map(|own| Some((number(own, "thread"), own["tag"].as_u64()?))),
        );
        assert_eq!((threads.len(), events.numbered().count()), (2 * 3, 2 * (3 * 200 * 2 + 2)));
    }
}

#[test]
fn a_message_that_is_cut_short_keeps_its_place() {
    for job in Job::under_each() {
        job.case("", "truncate").go().exits(0);
        let events = job.events();
        let received = events.numbered().filter(|own| own["direction"] == "receive" && own["rank"] == 1);
        let received = BTreeMap::from_iter(received.map(|own| (number(own, "sequence"), text(own, "operation"))));
        assert_eq!(received, [(0, "MPI_Recv"), (1, "MPI_Irecv")].into());
    }
}

#[test]
fn calls_are_still_heard_after_an_error_handler_has_jumped_out_of_one() {
    for job in Job::under_each() {
        job.case("", "jump").go().exits(0);
        let events = job.events();
        events.assert_matched();
        assert_eq!(Vec::from_iter(events.numbered().filter(|own| own["tag"] == 0).map(|own| &own["sequence"])), [0; 4]);
    }
}

#[test]
fn receives_that_complete_in_reverse_are_numbered_as_they_were_posted() {
    for job in Job::under_each() {
        job.case("", "many").go().exits(0);
        let events = job.events();
        let is_in_place = |own: &&Value| own["tag"] == 0 && own["sequence"] == own["bytes"];
        assert_eq!(events.numbered().filter(is_in_place).count(), 2 * 2 * 200);
    }
}

#[test]
fn ranks_whose_windows_differ_agree_on_the_sequences() {
    let (job, fakes) = (or_skip!(Job::under("mpich")), or_skip!(Fakes::get()));
    job.case("--start profiler-api", "window").envs(fakes.machine()).go().exits(0);
    let events = job.events();
    for (rank, first) in [(0, 1), (1, 2)] {
        let messages = events.numbered().filter(|own| own["rank"] == rank && !own["tag"].is_null());
        let found = BTreeSet::from_iter(messages.map(|own| (number(own, "sequence"), number(own, "bytes"))));
        assert_eq!(found, BTreeSet::from_iter((first..4).map(|round| (round, round))));
        let barriers = events.numbered().filter(|own| own["rank"] == rank && own["tag"].is_null());
        assert_eq!(barriers.map(|own| number(own, "sequence")).min(), Some(first));
    }
}

#[test]
fn calls_are_recorded_before_the_gpu_is_opened_and_beside_the_mock() {
    let (job, fakes) = (or_skip!(Job::under("mpich")), or_skip!(Fakes::get()));
    job.case("", "gpu").envs(fakes.machine()).go().exits(0);
    assert_eq!(job.events().named("MPI_Barrier").count(), 4);
    job.launch(2, "-f --backend mock", "./cases plain").go().exits(0);
    assert_eq!((job.events().named("MPI_Barrier").count(), job.sandbox.info().count("kernels")), (4, 2 * 420));
}

#[test]
fn a_library_that_is_loaded_later_is_heard() {
    for job in Job::under_each() {
        job.build("plugin.so", "workloads/mpi_cases.c", "-shared -fPIC").case("", "plugin ./plugin.so").go().exits(0);
        assert_eq!(job.events().named("MPI_Barrier").count(), 6);
    }
}

#[test]
fn another_tool_and_address_sanitizer_keep_working() {
    let saw = |ran: Ran| assert_eq!(ran.exits(0).stdout.matches("the tool saw 1 init and 2 barriers").count(), 2);
    for job in Job::under_each() {
        job.build("libtool.so", "fakes/mpi_tool.c", "-shared -fPIC").build("cases", "workloads/mpi_cases.c", "");
        saw(job.launch(2, "", "./cases plain").env("LD_PRELOAD", job.sandbox.path("libtool.so")).go());
        assert_eq!(job.events().named("MPI_Barrier").count(), 4);

        job.build("cases", "workloads/mpi_cases.c", "-fsanitize=address ./libtool.so");
        saw(job.run(2, "-f", "./cases plain").env("ASAN_OPTIONS", "detect_leaks=0").go());
        let events = job.events();
        assert_eq!(["MPI_Init_thread", "MPI_Barrier"].map(|name| events.named(name).count()), [2, 4]);
    }
}

#[test]
fn a_library_with_another_abi_is_left_alone_with_a_note() {
    let sandbox = Sandbox::new();
    compile(&sandbox.path(""), "libother.so", "fakes/mpi_tool.c", "-shared -DLIBRARY");
    compile(&sandbox.path(""), "program", "fakes/mpi_tool.c", "-DPROGRAM ./libother.so");
    let ran = sandbox.run("--trace mpi -- ./program").go().exits(0).prints("own world\n");
    ran.says("MPI calls are not recorded, since the ABI of").says("libother.so");
}

#[test]
fn only_an_mpi_job_is_given_a_preloaded_library_and_only_its_ranks_record() {
    let sandbox = Sandbox::new();
    let preloaded = |flags: &str, rank: Option<&str>| {
        let mut run = sandbox.run(&format!("-f {flags} -- sh -c"));
        run.arg("echo $LD_PRELOAD").env_remove("LD_PRELOAD").envs(rank.map(|rank| ("PMI_RANK", OsStr::new(rank))));
        run.go().exits(0).stdout.ends_with("libgpu_prof_mpi.so\n")
    };
    assert_eq!(
        [preloaded("", None), preloaded("--trace markers", Some("0")), preloaded("", Some("0"))],
        [false, false, true]
    );
    assert!(sandbox.info().processes().is_empty());
}

#[test]
fn a_rank_that_a_script_has_launched_says_how_to_record_its_calls() {
    let (job, fakes) = (or_skip!(Job::under("mpich")), or_skip!(Fakes::get()));
    job.build("cases", "workloads/mpi_cases.c", "").sandbox.write("job.sh", job.launcher(2) + " ./cases gpu");
    job.sandbox.run("-- sh job.sh").envs(fakes.machine()).go().exits(0).says("Name mpi in --trace");
    job.sandbox.run("-f --trace gpu,mpi -- sh job.sh").envs(fakes.machine()).go().exits(0);
    assert_eq!(job.events().named("MPI_Barrier").count(), 4);
}

#[test]
fn a_rank_that_aborts_the_job_has_written_its_calls() {
    for job in Job::under_each() {
        job.case("--flush-interval 1h", "abort").go().exits(7);
        assert_eq!(job.events().named("MPI_Barrier").filter(|own| own["rank"] == 1).count(), 1);
    }
}

#[test]
fn tags_without_end_are_counted_only_so_far() {
    let job = or_skip!(Job::under("mpich"));
    job.case("--start manual", "tags").go().exits(0).says("too many MPI tags");
}

#[test]
fn a_hanging_rank_tells_what_it_is_blocked_on() {
    let job = or_skip!(Job::under("openmpi"));
    let mut run = job.case("", "hang").stderr(Stdio::null()).spawn().unwrap();
    let states = || {
        let info = job.sandbox.gpu_prof("info --format json out.gpuprof").go().stdout;
        let info = serde_json::from_str::<Value>(&info).unwrap_or_default();
        let of_world = |own: &Value| {
            let world =
                own["comm_state"]["communicators"].as_array()?.iter().find(|own| own["name"] == "MPI_COMM_WORLD")?;
            let blocked = world["operations"].get(0)?;
            let counts =
                [&world["own_rank"], &world["begun"], &world["messages"], &blocked["sequence"], &blocked["bytes"]];
            Some(format!("{} {}", text(blocked, "operation"), counts.map(Value::to_string).join(" ")))
        };
        BTreeSet::from_iter(info["processes"].as_array().into_iter().flatten().filter_map(of_world))
    };
    until("both ranks are blocked", || states().len() == 2);
    let found = states();
    rustix::process::kill_process(rustix::process::Pid::from_child(&run), rustix::process::Signal::TERM).unwrap();
    run.wait().unwrap();
    assert_eq!(Vec::from_iter(found), ["MPI_Allreduce 0 2 2 1 4", "MPI_Irecv 1 1 3 1 4"]);
}
