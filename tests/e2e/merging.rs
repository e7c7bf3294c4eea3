//! Several inputs as one, and `gpu-prof merge`.

use std::fs;
use std::process::Stdio;

use crate::sandbox::{Go, Sandbox};
use crate::traces::{gzipped, kineto, zoo};

#[test]
fn a_merged_recording_says_all_that_its_folder_did() {
    let sandbox = Sandbox::new();
    sandbox.simulate("range r\nkernel k 1us\ncopy h2d 1MB 9us\nend\nmark m\ndrop 2\nkernel stuck forever", "").exits(0);
    sandbox.gpu_prof("merge out.gpuprof -o one.gpuprof").go().exits(0).prints("").says("SIMULATED").says("1 kernel");
    let [mut folder, mut file] = ["out.gpuprof", "one.gpuprof"].map(|input| sandbox.info_of(input).0);
    [&mut folder, &mut file].into_iter().for_each(|info| drop(info["bytes"].take()));
    assert_eq!(folder, file);
    let stats = |input| sandbox.gpu_prof("stats -r gpu_trace,api_trace,tree --format csv").arg(input).go().exits(0);
    let (before, after) = (stats("out.gpuprof"), stats("one.gpuprof"));
    assert_eq!((before.stdout, before.stderr), (after.stdout, after.stderr));
}

#[test]
fn kernels_that_a_filter_took_out_are_not_missed_later() {
    let sandbox = Sandbox::new();
    sandbox.gpu_prof("merge --kernels scale -o some.gpuprof").arg(zoo()).go().exits(0);
    let info = sandbox.info_of("some.gpuprof");
    assert_eq!((info.count("kernels"), info.count("calls"), info.health()), (12, 78, String::new()));
}

#[test]
fn b23_equal_ids_in_two_traces_do_not_meet_and_the_wall_clock_lines_them_up() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", kineto(0));
    sandbox.write("b.json", kineto(1).replace("17121954955331", "17121954955341").replace("\"step\"", "\"other\""));
    sandbox.gpu_prof("merge a.json b.json -o both.gpuprof").go().exits(0);
    for inputs in ["b.json a.json", "both.gpuprof"] {
        let rows =
            sandbox.columns(&format!("{inputs} -r gpu_trace:nvtx-name:base --kernels gemm"), &["Start (ns)", "Name"]);
        assert_eq!(rows, ["64216|step/gemm", "1064216|other/gemm"]);
    }
    assert_eq!(sandbox.columns("a.json ./a.json -r kernels", &["Instances"]), ["1", "1"]);
    sandbox.gpu_prof("stats a.json both.gpuprof").go().exits(0).says("Process 77 is in more than one of the inputs");
}

#[test]
fn a_folder_is_searched_and_what_cannot_be_read_in_it_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("job/node/rank0.json.gz", gzipped(kineto(0).as_bytes()));
    sandbox.write("job/rank1.json", &kineto(1)[..90]);
    sandbox.write("job/zoo.sqlite", fs::read(zoo()).unwrap());
    sandbox.write("job/zoo.nsys-rep", "NVIDIA Tegra Profiler Report");
    sandbox.write("job/config.json", "{\"lr\": 0.1}");
    sandbox.write("job/notes.txt", "hello");
    let info = sandbox.info_of("job");
    assert_eq!((info.count_by_process("kernels"), info.health()), (vec![2, 32], "damaged".to_owned()));
    sandbox.gpu_prof("stats job").go().exits(0).says("Left out: job/rank1.json is damaged");
}

#[test]
fn what_is_no_trace_is_named_with_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.sql("mail.db", "CREATE TABLE messages (body)");
    for (name, content, why) in [
        ("notes.txt", "hello", "no known format"),
        ("empty", "", "it is empty"),
        ("config.json", "{\"lr\": [0.1, {}]}", "none of the events"),
        ("traces.zip", "PK\x03\x04", "unpack it first"),
    ] {
        sandbox.write(name, content);
        sandbox.gpu_prof("stats").arg(name).go().exits(1).says(&format!("{name} is not a trace")).says(why);
    }
    sandbox.gpu_prof("stats mail.db").go().exits(1).says("none of a profiler's tables");
    sandbox.gpu_prof("info no-driver").go().exits(1).says("a folder with no trace in it");
    sandbox.gpu_prof("merge missing -o all.gpuprof").go().exits(1).says("cannot read missing: No such file");
    assert!(!sandbox.path("all.gpuprof").exists());
}

#[test]
fn merge_replaces_nothing_unasked_and_never_an_input() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", kineto(0));
    sandbox.write("mine.gpuprof", "mine");
    sandbox.gpu_prof("merge a.json -o mine.gpuprof").go().exits(1).says("--force");
    sandbox.gpu_prof("merge a.json -o ./a.json --force").go().exits(1).says("is one of the inputs");
    assert_eq!((sandbox.read("mine.gpuprof"), sandbox.read("a.json")), ("mine".to_owned(), kineto(0)));
    sandbox.gpu_prof("merge a.json -o mine.gpuprof --force").go().exits(0);
    assert_eq!(sandbox.info_of("mine.gpuprof").count("kernels"), 2);
}

#[test]
fn b24_an_export_that_is_killed_half_way_leaves_no_file() {
    let sandbox = Sandbox::new();
    sandbox.simulate("repeat 400000\nkernel k 1us\nend", "").exits(0);
    let mut child =
        sandbox.gpu_prof("stats out.gpuprof -r gpu_trace -o reports").stderr(Stdio::null()).spawn().unwrap();
    let written = || {
        let counters = fs::read_to_string(format!("/proc/{}/io", child.id())).unwrap();
        counters.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse::<u64>().unwrap()
    };
    while written() == 0 {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(sandbox.files_in("reports"), [""; 0]);
}
