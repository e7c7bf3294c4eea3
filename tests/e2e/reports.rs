//! The rules of the reports, each on a trace that is small enough to check by eye.

use serde_json::Value;

use crate::sandbox::{Go, Sandbox};
use crate::traces::{Export, cells, zoo};

const RANGE_KERNELS: [&str; 7] =
    ["NVTX Range", "PID", "TID", "NVTX Inst", "Kern Inst", "Total Time (ns)", "Kernel Name"];

#[test]
fn n1_throughput_is_not_truncated() {
    let sandbox = Sandbox::new();
    Export::new(&sandbox).copy([0, 600_000_000], 6_000_000_000).copy([1, 1_500_000_001], 6_000_000_000).copy([2, 2], 8);
    assert_eq!(sandbox.columns("t.sqlite -r gpu_trace", &["Throughput (MB/s)"]), ["10000.000", "4000.000", ""]);
}

#[test]
fn n2_a_kernel_in_nested_ranges_of_one_name_counts_once() {
    let sandbox = Sandbox::new();
    Export::new(&sandbox).range("1.1", [0, 90], "same").range("1.1", [5, 80], "same").launch(
        "1.1",
        [10, 20],
        [30, 130],
        "k",
    );
    assert_eq!(sandbox.columns("t.sqlite -r nvtx_kern_sum", &RANGE_KERNELS), [":same|1|1|2|1|100|k"]);
}

#[test]
fn a_kernel_belongs_to_the_ranges_that_hold_its_whole_launch_on_its_thread() {
    let sandbox = Sandbox::new();
    Export::new(&sandbox)
        .range("1.1", [0, 99], "outer")
        .range("1.1", [10, 20], "exact")
        .range("1.1", [5, 15], "ends mid-call")
        .range("1.1", [500, 700], "while it runs")
        .range("1.2", [0, 99], "another thread")
        .range("2.1", [0, 99], "another process")
        .range("1.1", [1, 98], "handed over")
        .sql(&format!(
            "UPDATE NVTX_EVENTS SET eventType = 60, endGlobalTid = {} WHERE start = 1",
            Export::global("1.2")
        ))
        .launch("1.1", [10, 20], [600, 607], "inside")
        .launch("1.1", [100, 110], [610, 615], "outside")
        .launch("1.1", [30, 40], [620, 623], "orphan")
        // The other process has a call with the orphan's id, which must not adopt it.
        .sql(&format!("UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET globalTid = {} WHERE start = 30", Export::global("2.1")));
    assert_eq!(
        sandbox.columns("t.sqlite -r nvtx_kern_sum", &RANGE_KERNELS),
        ["|||0|1|3|orphan", "|1|1|0|1|5|outside", ":exact|1|1|1|1|7|inside", ":outer|1|1|1|1|7|inside"]
    );
    assert_eq!(sandbox.columns("t.sqlite -r kernels:nvtx-name", &["Name"]), ["exact/inside", "outside", "orphan"]);
    assert_eq!(
        sandbox.columns("t.sqlite -r launches", &["Kernel Name", "QAvg (ns)"]),
        ["inside|580.0", "outside|500.0"]
    );
}

#[test]
fn the_tree_counts_another_threads_work_and_marks_it() {
    let sandbox = Sandbox::new();
    Export::new(&sandbox)
        .range("1.1", [0, 100], "step")
        .range("1.1", [10, 30], "forward")
        .range("1.1", [40, 90], "backward")
        .range("1.1", [200, 250], "step")
        .launch("1.1", [11, 12], [300, 301], "small")
        .launch("1.1", [13, 14], [310, 330], "gemm")
        .launch("1.2", [50, 51], [400, 700], "gradient")
        .launch("2.2", [50, 51], [400, 4400], "another process")
        .launch("1.1", [210, 211], [800, 820], "gemm");
    let headers = [
        "NameTree",
        "Path",
        "Calls",
        "CPU Time (ns)",
        "GPU Time (ns)",
        "Other Threads GPU Time (ns)",
        "Kernel 1",
        "Kernel 2",
    ];
    assert_eq!(
        sandbox.columns("t.sqlite -r range_tree", &headers),
        [
            ":step|:step|2|150|341|300|gradient|gemm",
            "--:backward|:step/:backward|1|50|300|300|gradient|",
            "--:forward|:step/:forward|1|20|21|0|gemm|small",
            "(no range)||||4000|0|another process|",
        ]
    );
}

#[test]
fn workers_in_ranges_of_one_name_each_count_their_work_once_and_as_their_own() {
    let sandbox = Sandbox::new();
    let mut export = Export::new(&sandbox);
    for thread in ["1.1", "1.2"] {
        export.range(thread, [0, 100], "work").launch(thread, [10, 20], [200, 205], "k");
    }
    assert_eq!(
        sandbox.columns("t.sqlite -r tree", &["Calls", "GPU Time (ns)", "Other Threads GPU Time (ns)"]),
        ["2|10|0"]
    );
}

#[test]
fn kernel_names_come_in_three_forms_from_any_input() {
    let sandbox = Sandbox::new();
    sandbox
        .simulate("range r\nkernel _ZN3zoo5scaleIfEEvPT_S1_ 2us\nend\nkernel _ZN3zoo5scaleIdEEvPT_S1_ 1us", "")
        .exits(0);
    let names = |report| sandbox.columns(&format!("out.gpuprof -r {report}"), &["Instances", "Name"]);
    assert_eq!(names("kernels:base"), ["2|scale"]);
    assert_eq!(names("kernels:mangled")[0], "1|_ZN3zoo5scaleIfEEvPT_S1_");
    assert_eq!(names("cuda_gpu_kern_sum:nvtx-name:base"), ["1|r/scale", "1|scale"]);

    std::fs::copy(zoo(), sandbox.path("t.sqlite")).unwrap();
    let first = |form| sandbox.columns(&format!("t.sqlite --kernels scale -r gpu_trace{form}"), &["Name"]).remove(0);
    assert_eq!(
        ["", ":base", ":mangled"].map(first),
        ["void zoo::scale<float>(T1 *, T1)", "scale", "_ZN3zoo5scaleIfEEvPT_S1_"]
    );

    sandbox.gpu_prof("stats t.sqlite -r kernels:bsae").go().exits(2).says("did you mean `base`");
    sandbox.gpu_prof("stats t.sqlite -r api:base").go().exits(2).says("takes no options");
    sandbox.gpu_prof("stats t.sqlite -r kernels,kernels:base -o reports").go().exits(0);
    assert_eq!(sandbox.files_in("reports"), ["cuda_gpu_kern_sum.csv", "cuda_gpu_kern_sum_base.csv"]);
}

#[test]
fn odd_range_names_stay_one_cell_and_no_formula() {
    let (sandbox, odd) = (Sandbox::new(), "a,\"b\"\r\n\x1b[2J");
    Export::new(&sandbox)
        .range("1.1", [0, 9], "x")
        .range("1.1", [1, 8], odd)
        .launch("1.1", [2, 3], [4, 5], " @SUM(1)")
        .sql(&format!("INSERT INTO NVTX_EVENTS VALUES (0, NULL, 75, '=cmd', {}, NULL, 0)", Export::global("1.1")));
    assert_eq!(
        sandbox.columns("t.sqlite -r range_trace", &["Name", "NameTree"]),
        ["'=cmd:x|'=cmd:x".to_owned(), format!("'=cmd:{odd}|--=cmd:{odd}")]
    );
    sandbox.gpu_prof("stats t.sqlite -o all").go().exits(0);
    sandbox.gpu_prof("stats t.sqlite -o all -r tree").go().exits(0);
    for file in sandbox.files_in("all") {
        let is_formula = |cell: &String| cell.trim_start().starts_with(['=', '@']);
        assert!(!cells(&sandbox.read(&format!("all/{file}"))).iter().flatten().any(is_formula), "{file}");
    }
    for format in ["csv", "table"] {
        let screen =
            sandbox.on_terminal(&format!("$G stats t.sqlite -r range_trace,tree,range_kernels --format {format}"));
        assert!(screen.contains("\\u{1b}[2J") && !screen.contains("\x1b[2J"), "{screen}");
    }
}

#[test]
fn json_has_the_cells_of_the_csv_with_numbers_as_numbers() {
    let sandbox = Sandbox::new();
    sandbox.gpu_prof("stats -o all").arg(zoo()).go().exits(0);
    sandbox.gpu_prof("stats -o all --format json").arg(zoo()).go().exits(0);
    let reports: Vec<_> =
        sandbox.files_in("all").iter().filter_map(|file| Some(file.strip_suffix(".csv")?.to_owned())).collect();
    assert_eq!(reports.len(), 11);
    for report in reports {
        let rows = cells(&sandbox.read(&format!("all/{report}.csv")));
        let objects: Vec<Value> = serde_json::from_str(&sandbox.read(&format!("all/{report}.json"))).unwrap();
        assert_eq!(objects.len(), rows.len() - 1);
        for (row, object) in rows[1..].iter().zip(objects) {
            for (header, cell) in rows[0].iter().zip(row) {
                assert_eq!(
                    object[header],
                    serde_json::from_str(cell).unwrap_or(Value::from(cell.as_str())),
                    "{report}"
                );
            }
        }
    }
}

#[test]
fn every_report_is_in_the_help_and_fits_a_terminal() {
    let sandbox = Sandbox::new();
    let help = sandbox.gpu_prof("stats --help").go().exits(0).stdout;
    let listed = help.split_once("under either name:\n").unwrap().1.lines().filter(|line| !line.starts_with("   "));
    let names: Vec<_> =
        listed.take_while(|line| !line.is_empty()).filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(names.len(), 31);
    let tables = sandbox.gpu_prof("stats -r").arg(names.join(",")).arg(zoo()).env("COLUMNS", "80").go().exits(0).stdout;
    assert!(tables.lines().all(|line| line.chars().count() <= 80), "{tables}");
    let heads: Vec<_> =
        tables.split("\n\n").map(|table| table.lines().take(6).collect::<Vec<_>>().join("\n")).collect();
    insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!("tables", heads.join("\n\n")) });
}

#[test]
fn reports_are_made_of_a_recording_that_still_grows() {
    let sandbox = Sandbox::new();
    let script = "\"$0\" stats out.gpuprof -o meanwhile; true";
    let ran = sandbox.run("-q --backend mock -- sh -c").args([script, crate::sandbox::GPU_PROF]).go().exits(0);
    ran.says("still running");
    sandbox.gpu_prof("stats out.gpuprof -o afterwards").go().exits(0);
    for file in sandbox.files_in("afterwards") {
        let [before, after] = ["meanwhile", "afterwards"].map(|folder| sandbox.read(&format!("{folder}/{file}")));
        assert!(before == after && before.lines().count() > 1, "{file}");
    }
}

#[test]
fn head_ends_a_long_report_quietly() {
    let sandbox = Sandbox::new();
    sandbox.simulate("repeat 30000\nkernel k 1us\nend", "").exits(0);
    for format in ["csv", "json", "table"] {
        let script = format!("set -o pipefail; \"$0\" stats out.gpuprof -r gpu_trace --format {format} | head -2");
        let ran = sandbox.command("bash").args(["-c", &script, crate::sandbox::GPU_PROF]).go().exits(0);
        assert!(
            ran.stderr.lines().all(|line| line.starts_with("SIMULATED")) && ran.stdout.lines().count() == 2,
            "{ran:?}"
        );
    }
}
