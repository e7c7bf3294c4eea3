//! `gpu-prof nvprof` with a program to run: its tables, its files and its refusals.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::fakes::Fakes;
use crate::sandbox::{GPU_PROF, Go, Ran, Sandbox};
use crate::traces::query;

const STEP: &str = "range step\n copy h2d 1MB 30us\n kernel _Z3addPfi 2500ns grid=4 block=256 registers=16 shared=2048\n\
    end\n profile\n kernel inside 1ms\n kernel inside 500us\n end\n sync";

/// On the mock backend. The program is among the arguments.
pub fn simulated(sandbox: &Sandbox, scenario: &str, arguments: &str) -> Command {
    let mut command = sandbox.gpu_prof(&format!("nvprof {arguments}"));
    command.env("GPU_PROF_BACKEND", "mock").env("GPU_PROF_SCENARIO", sandbox.write("test.scenario", scenario));
    command
}

pub fn on_fake_cupti(fakes: &Fakes, sandbox: &Sandbox, flags: &str, words: &str) -> Command {
    let mut command = sandbox.gpu_prof(&format!("nvprof {flags}"));
    command.arg(fakes.path("puppet")).args(words.split_whitespace()).envs(fakes.machine());
    command
}

/// The lines of the tables, with single spaces.
pub fn rows(text: &str) -> Vec<String> {
    let lines =
        text.lines().filter(|line| !line.is_empty() && !line.starts_with("==") && !line.starts_with("gpu-prof:"));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn pids(ran: &Ran) -> Vec<&str> {
    ran.stderr.lines().filter_map(|line| line.split_once("NVPROF is profiling process ")?.1.split(',').next()).collect()
}

#[test]
fn the_summary_goes_to_stderr_and_nothing_is_left_behind() {
    let sandbox = Sandbox::new();
    let ran = simulated(&sandbox, STEP, "--openmp-profiling off echo hello")
        .go()
        .exits(0)
        .prints("hello\n")
        .says("SIMULATED");
    let pid = pids(&ran)[0].to_owned();
    ran.says(&format!(
        "=={pid}== Profiling application: echo hello
=={pid}== Profiling result:
            Type  Time(%)      Time     Calls       Avg       Min       Max  Name
 GPU activities:   97.88%  1.5000ms         2  750.00us  500.00us  1.0000ms  inside
                    1.96%  30.000us         1  30.000us  30.000us  30.000us  [CUDA memcpy HtoD]
                    0.16%  2.5000us         1  2.5000us  2.5000us  2.5000us  add(float*, int)
      API calls:"
    ))
    .says(&format!("=={pid}==       Range \"step\""));
    assert!(sandbox.files_in("").iter().all(|name| !name.contains("gpuprof")));
}

#[test]
fn b5_s1_arguments_arrive_byte_for_byte_and_the_status_comes_back_under_a_link_too() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(GPU_PROF, sandbox.path("nvprof")).unwrap();
    let arguments = [&b"2 2 1"[..], b"", b"*", b"--help", b"--", b"-o", b"\xff\xfe"];
    for mut command in
        [sandbox.gpu_prof("nvprof --csv"), sandbox.command(sandbox.path("nvprof")), sandbox.gpu_prof("nvprof --")]
    {
        command.args(["sh", "-c", r#"printf '%s\0' "$@"; exit 7"#, "sh"]).args(arguments.map(OsStr::from_bytes));
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), output.stdout), (Some(7), [arguments.join(&0), vec![0]].concat()));
    }
    sandbox.gpu_prof("nvprof sh -c").arg("kill -TERM $$").go().exits(143).says("No kernels were profiled.");
}

#[test]
fn profile_from_start_off_exports_only_the_window_and_replaces_nothing_unasked() {
    let sandbox = Sandbox::new();
    let flags = "--profile-from-start off --export-profile a.db echo ran";
    let ran = simulated(&sandbox, STEP, flags).go().exits(0).says("Generated result file: ");
    assert_eq!(rows(&ran.stderr), [""; 0]);
    let kernels = "SELECT value FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL JOIN StringTable ON name = StringTable._id_";
    assert_eq!(query(&sandbox.path("a.db"), kernels), ["inside", "inside"]);
    simulated(&sandbox, STEP, flags).go().exits(2).says("a.db exists. Add -f").prints("");
    simulated(&sandbox, STEP, "-f --output-profile a.db true").go().exits(0);
    assert_eq!(query(&sandbox.path("a.db"), kernels).len(), 3);
    sandbox.gpu_prof("nvprof -f -i a.db --log-file a.db").go().exits(2).says("is one of the inputs");
}

#[test]
fn an_export_reads_back_whole_with_calls_that_cupti_has_no_number_for() {
    let sandbox = Sandbox::new();
    let scenario = format!("{STEP}\n mark \"it's'); DROP TABLE Version; --\"\n memset 1kB 1us device=1 stream=9");
    let tables = "--print-gpu-trace --print-api-trace --csv";
    let live = simulated(&sandbox, &scenario, &format!("{tables} --stream-name s%i -o a.db true")).go().exits(0);
    let again = sandbox.gpu_prof(&format!("nvprof {tables} -i a.db")).go().exits(0).says("SIMULATED");
    assert_eq!(rows(&live.stderr), rows(&again.stderr));
    again.says("\"mockLaunchKernel\"").says("DROP TABLE").says("\"Simulated GPU (1)\",\"2\",\"s9\"");
}

#[test]
fn a_log_file_is_named_by_pid_host_and_variable_and_is_labelled() {
    let sandbox = Sandbox::new();
    let mut run = simulated(&sandbox, STEP, "--log-file logs/%q{WHO}.%h.%%.%p -u ms --demangling off sh -c");
    let ran = run.arg("echo $$").env("WHO", "rank 3").go().exits(0);
    let host = sandbox.command("uname").arg("-n").go().stdout;
    let log = sandbox.read(&format!("logs/rank 3.{}.%.{}", host.trim(), ran.stdout.trim()));
    assert!(log.contains("== SIMULATED") && !ran.stderr.contains("Profiling result"), "{log}");
    assert_eq!(rows(&log)[4], "0.16 2.50e-03 1 2.50e-03 2.50e-03 2.50e-03 _Z3addPfi");

    let ran = simulated(&sandbox, STEP, "--log-file %1 --print-gpu-summary true").go().exits(0);
    assert!(ran.stdout.contains("GPU activities") && !ran.stdout.contains("API calls"), "{}", ran.stdout);
    let ran = simulated(&sandbox, STEP, "--quiet true").go().exits(0);
    assert!(ran.stderr.lines().all(|line| line.contains("SIMULATED")), "{}", ran.stderr);
}

#[test]
fn users_text_stays_text() {
    let (sandbox, scenario) = (Sandbox::new(), "kernel '=1+1,\"x\"' 1us\n range 'a\x1b[2Jb'\n cpu 1us\n end");
    let ran = simulated(&sandbox, scenario, "--csv true").go().exits(0).says(r#","'=1+1,""x""""#);
    assert!(!ran.says(r#"Range "a\u{1b}[2Jb""#).stderr.contains('\x1b'));
}

#[test]
fn children_are_reported_on_when_asked_for_or_when_they_are_all_there_is() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let family = "fork init launch 2 exit 0 parent init launch 3 wait";
    let ran = on_fake_cupti(fakes, &sandbox, "", family).go().exits(0).says("leaves out 1 child process");
    assert_eq!(pids(&ran).len(), 1);

    let ran = on_fake_cupti(fakes, &sandbox, "--profile-child-processes --process-name job-%p -o each/%p.db", family)
        .go()
        .exits(0);
    let launches = |pid: &&str| {
        let count = "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, StringTable WHERE value =";
        query(&sandbox.path(format!("each/{pid}.db")), &format!("{count} 'job-{pid}'")).concat()
    };
    assert_eq!(crate::readers::sorted(pids(&ran).iter().map(launches).collect()), ["2", "3"]);

    let only_children = "fork init launch 1 exit 0 parent fork init launch 1 exit 0 parent wait";
    on_fake_cupti(fakes, &sandbox, "-o lone/a.db", only_children).go().exits(0);
    assert_eq!(sandbox.files_in("lone"), ["a.db", "a.db.2"]);
}

#[test]
fn calls_are_chosen_by_layer_and_the_users_preload_and_stream_names_work() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = "init get-version launch 1";
    let seen = |flags: &str| {
        let ran = on_fake_cupti(fakes, &sandbox, flags, words).go().exits(0);
        ["GPU activities", " cudaLaunchKernel\n", " cuDriverGetVersion\n"].map(|words| ran.stderr.contains(words))
    };
    assert_eq!(seen("--profile-api-trace all"), [true, true, true]);
    assert_eq!(seen("--profile-api-trace runtime"), [true, true, false]);
    assert_eq!(seen("--profile-api-trace driver"), [true, false, true]);
    assert_eq!(seen("--profile-api-trace none"), [true, false, false]);
    assert_eq!(seen("--trace api"), [false, true, true]);

    let mut run = on_fake_cupti(fakes, &sandbox, "--print-gpu-trace", "init name-stream uploads launch 1 say hi");
    run.env("LD_PRELOAD", fakes.path("preload.so")).go().says("  uploads  ").prints("preloaded hi\n");
}

#[test]
fn bad_input_is_named_before_the_program_starts() {
    let sandbox = Sandbox::new();
    for (flags, words) in [
        ("--print-gpu-trac", "Did you mean --print-gpu-trace?"),
        ("--openmp-profiling on", "--openmp-profiling on is not supported"),
        ("--timeout 5", "Use `gpu-prof run --duration"),
        ("-u minutes", "-u: unknown value `minutes`"),
        ("--csv=yes", "--csv takes no value"),
        ("--print-gpu-trace -s", "cannot stand beside"),
        ("--log-file a.%z", "Write %%"),
        ("-o %q{NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE is not set"),
        ("-o a --log-file ./a", "the same file"),
        ("-o user/.. ", "folder"),
        ("--profile-child-processes -o a.db", "Put %p in the name"),
        ("-i a.db", "in place of running a program"),
        ("-m ipcc", "`ipc`"),
        ("-e ,", "--events names nothing"),
        ("--kernels ( -m ipc", "not a regular expression"),
        ("--kernels 1:7:k:1 -m ipc", "stream is not known"),
        ("--devices first -m ipc", "give numbers"),
        ("--replay-mode disabled -m all", "allows one"),
        ("--query-events", "a command of their own"),
    ] {
        sandbox.write("user/file", "");
        simulated(&sandbox, STEP, &format!("{flags} echo ran")).go().exits(2).says(words).prints("");
    }
    sandbox.gpu_prof("nvprof").go().exits(2).says("no program to run");
    sandbox.gpu_prof("nvprof --log-file").go().exits(2).says("--log-file needs a value");
    sandbox.gpu_prof("nvprof -i a.db --kernels k").go().exits(2).says("--kernels is about a run");
    sandbox.gpu_prof("nvprof -i missing.db").go().exits(1).says("missing.db");
}
