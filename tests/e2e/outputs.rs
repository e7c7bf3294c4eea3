//! What users see, on the mock backend.

use std::process::Stdio;

use serde_json::Value;

use crate::sandbox::{Go, RECORDING, Ran, Sandbox, checkout};

/// Masks what differs from run to run.
fn snapshot(name: &str, text: &str) {
    let filters = vec![
        (r"after [\d.]+ .?s", "after [TIME]"),
        (r"(Recorded|Size +) [\d.]+ k?B", "$1 [SIZE]"),
        (r"Process \d+ on \S+", "Process [PID] on [HOST]"),
        (r"(process |thread=)\d+", "$1[PID]"),
        (r"(?m)^(\d+\t\d+\t)\d+", "$1[PID]"),
        (r"\S+/libgpu_prof_agent.so", "[AGENT]"),
        (r"No NVIDIA driver: .*", "No NVIDIA driver: [THE LOADER'S WORDS]"),
    ];
    insta::with_settings!({ filters => filters, omit_expression => true }, { insta::assert_snapshot!(name, text) });
}

fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("--backend mock -- true").go().exits(0);
    sandbox
}

#[test]
fn the_demo_says_that_it_is_simulated() {
    snapshot("demo", &Sandbox::new().gpu_prof("demo").go().exits(0).prints("").stderr);
}

#[test]
fn the_summary_fits_one_screen_whatever_the_trace() {
    let long = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIfEESt5arrayIPcLm1EEEEviT0_T1_";
    let many: String = (1..200).map(|n| format!("range r{n}\nkernel k{n} {n}us\nsync\nend\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.write("test.scenario", format!("kernel {long} 9ms\n{many}drop 12\nkernel stuck forever\nkernel next 1us"));
    let summary =
        sandbox.run("--backend mock --scenario test.scenario -- true").env("COLUMNS", "80").go().exits(0).stderr;
    assert!(summary.lines().map(|line| line.chars().count().div_ceil(80).max(1)).sum::<usize>() < 24, "{summary}");
    snapshot("summary", &summary);
}

#[test]
fn stats_info_and_doctor() {
    let sandbox = trained();
    let print = |arguments| sandbox.gpu_prof(arguments).go().exits(0).stdout;
    snapshot("stats", &print("stats out.gpuprof"));
    snapshot("stats_csv", &print("stats out.gpuprof --format csv"));
    snapshot("stats_narrow", &sandbox.gpu_prof("stats out.gpuprof -r ranges").env("COLUMNS", "66").go().stdout);
    snapshot("info", &print("info out.gpuprof"));
    snapshot("doctor", &print("doctor"));
}

#[test]
fn the_text_sink_has_a_line_for_each_event() {
    let sandbox = Sandbox::new();
    let scenario = "range load\ncopy h2d 4MB 100us\nmemset 1kB 2us stream=3\nend\nmark ready\n\
        graph\nkernel _ZN3zoo5scaleIfEEvPT_S1_ 50us grid=8x2 block=256 registers=16 shared=2048\nend\nsync\ndrop 2";
    sandbox.simulate(scenario, "--sink text").exits(0);
    snapshot("text_sink", &sandbox.read("out.txt"));
}

#[test]
fn csv_has_the_columns_of_nsys_and_stands_alone_on_stdout() {
    let sandbox = trained();
    for report in ["cuda_gpu_kern_sum", "cuda_gpu_mem_size_sum", "cuda_gpu_mem_time_sum", "cuda_api_sum", "nvtx_sum"] {
        let theirs =
            std::fs::read_to_string(checkout().join(format!("tests/expected/timeline_zoo/{report}.csv"))).unwrap();
        let ours = sandbox
            .gpu_prof(&format!("stats {RECORDING} --format csv -r {report}"))
            .go()
            .exits(0)
            .says("SIMULATED")
            .stdout;
        assert_eq!(ours.lines().next(), theirs.lines().next());
    }
}

#[test]
fn a_report_without_data_is_a_header_and_a_reason() {
    let sandbox = Sandbox::new();
    sandbox.simulate("kernel k 1us", "").exits(0);
    let ran =
        sandbox.gpu_prof("stats out.gpuprof --format csv -r ranges").go().exits(0).says("the trace has no ranges");
    assert_eq!(ran.stdout.lines().count(), 1);
    sandbox.gpu_prof("stats out.gpuprof -r kernals").go().exits(2).says("did you mean `kernels`");
}

#[test]
fn files_of_reports_are_not_replaced_unasked() {
    let sandbox = trained();
    sandbox.gpu_prof("stats out.gpuprof -o reports").go().exits(0).prints("");
    assert_eq!(sandbox.files_in("reports").len(), 11);
    sandbox.write("reports/nvtx_sum.csv", "mine");
    sandbox.gpu_prof("stats out.gpuprof -o reports").go().exits(1).says("--force");
    assert_eq!(sandbox.read("reports/nvtx_sum.csv"), "mine");
    sandbox.gpu_prof("stats out.gpuprof -o reports --force").go().exits(0);
    assert!(sandbox.read("reports/nvtx_sum.csv").contains("PushPop,:step"));
}

#[test]
fn odd_names_stay_text_in_every_output() {
    let sandbox = Sandbox::new();
    let (odd, huge) = ("a,\"b\"\t\\ \x1b[2J 測", "x".repeat(64 << 10));
    let ran =
        sandbox.simulate(&format!("kernel '{odd}' 3us\nkernel =1+1 2us\nkernel {huge} 1us"), "--sink text=-").exits(0);
    let table = sandbox.gpu_prof("stats out.gpuprof").go().stdout;
    assert!(
        [&ran.stderr, &ran.stdout, &table].iter().all(|text| !text.contains('\x1b') && text.contains("\\u{1b}[2J"))
    );
    assert!(table.lines().all(|line| line.chars().count() <= 100));
    assert!(ran.stdout.lines().filter(|line| !line.starts_with('#')).all(|line| line.split('\t').count() == 6));

    let csv = sandbox.gpu_prof("stats out.gpuprof -r kernels --format csv").go().stdout;
    let names: Vec<_> =
        csv::Reader::from_reader(csv.as_bytes()).records().map(|row| row.unwrap()[8].to_owned()).collect();
    assert_eq!(names, [odd, "'=1+1", &huge]);
    let json: Value = serde_json::from_str(&sandbox.gpu_prof("stats out.gpuprof --format json").go().stdout).unwrap();
    assert_eq!([0, 1, 2].map(|row| json["cuda_gpu_kern_sum"][row]["Name"].as_str().unwrap()), [odd, "=1+1", &huge]);
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let sandbox = trained();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let child = sandbox.gpu_prof("stats out.gpuprof").stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).stderr, "");
}

#[test]
fn a_recording_is_read_while_it_grows() {
    let sandbox = Sandbox::new();
    let script = "\"$0\" info --format json out.gpuprof; true";
    let ran = sandbox.run("--backend mock -- sh -c").args([script, crate::sandbox::GPU_PROF]).go().exits(0);
    let meanwhile = crate::sandbox::Info(serde_json::from_str(&ran.stdout).unwrap());
    assert_eq!((meanwhile.count("kernels"), meanwhile.health()), (420, "still_running".to_owned()));
}
