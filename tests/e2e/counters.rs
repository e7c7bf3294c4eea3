//! Which launches are measured and sampled, and the reports of that, on the simulated GPU.

use crate::sandbox::{Go, Sandbox};

const FADD: &str = "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum";

impl Sandbox {
    pub fn counters(&self, headers: &[&str]) -> Vec<String> {
        self.columns("out.gpuprof -r counters", headers)
    }
}

#[test]
fn a_few_launches_of_each_kernel_grid_and_block_are_measured() {
    let scenario =
        "repeat 5\nkernel gemm 1us grid=2 block=64\nkernel gemm 1us grid=4 block=64\nkernel relu 9us block=32\nend";
    for (flags, wanted) in [
        ("", &["relu|1x1x1|3|1", "gemm|2x1x1|3|4", "gemm|4x1x1|3|8"][..]),
        ("--launches all", &["gemm|2x1x1|5|4", "gemm|4x1x1|5|8", "relu|1x1x1|5|1"]),
        ("--launches 1 --kernels ^re", &["relu|1x1x1|1|1"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .simulate(scenario, &format!("--counters warps_launched {flags}"))
            .exits(0)
            .says("1 counter in 1 pass on mock");
        assert_eq!(sandbox.counters(&["Name", "Grid", "Launches", "Avg"]), wanted);
    }
}

#[test]
fn nvprofs_names_and_formulas_are_worked_out_for_each_launch() {
    let sandbox = Sandbox::new();
    let kernel = |adds: u32, read: u32| {
        let others = ["fmul_pred_on.sum=1", "ffma_pred_on.sum=10"]
            .map(|end| format!("smsp__sass_thread_inst_executed_op_{end}"));
        format!("kernel k 1us {FADD}={adds} {} dram__bytes_read.sum={read}\n", others.join(" "))
    };
    sandbox.write("run.toml", "[counters]\nnames = ['flop_count_sp', 'intensity', 'twice=2*intensity']\nderived.intensity = 'flop_count_sp / dram_read_bytes'");
    sandbox.simulate(&[kernel(79, 50), kernel(279, 0), kernel(479, 100)].concat(), "-c run.toml").exits(0);
    assert_eq!(
        sandbox.counters(&["Counter", "Unit", "Min", "Max", "Avg", "Note"]),
        [
            "flop_count_sp|flop|100|500|300|",
            "intensity||2|5|3.5|no value for 1 launch",
            "twice||4|10|7|no value for 1 launch"
        ]
    );
    assert_eq!(
        sandbox.columns("out.gpuprof -r counters_trace", &["flop_count_sp (flop)", "intensity"]),
        ["100|2", "300|", "500|5"]
    );
}

#[test]
fn what_measuring_held_up_stays_out_of_the_times() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.simulate("repeat 10\nrange step\nkernel k 10us\nsync\nend\ncpu 1us\nend", "--counters memory").exits(0);
    ran.says("Times leave out 3 measured launches").says("dram_read_bytes");
    assert_eq!(sandbox.info().health(), "");
    sandbox.gpu_prof("merge out.gpuprof -o merged.gpuprof").go().exits(0);
    for trace in ["out.gpuprof", "merged.gpuprof"] {
        let report = |name: &str, headers: &[&str]| sandbox.columns(&format!("{trace} -r {name}"), headers);
        assert_eq!(report("kernels", &["Instances", "Max (ns)"]), ["7|10000"]);
        assert_eq!(report("ranges", &["Instances", "StdDev (ns)"]), ["7|0.0"]);
        assert_eq!([report("range_gpu", &["Range Instances"]), report("launches", &["Count"])], [["7"]; 2]);
        assert_eq!(report("counters_trace", &["Name"]), ["k"; 3]);
    }
    let all = sandbox.gpu_prof("stats out.gpuprof").go().exits(0).says("Times leave out 3");
    assert!(all.stdout.contains("(counters)") && !all.stdout.contains("(samples)"));
}

#[test]
fn only_launches_in_the_window_are_measured() {
    let sandbox = Sandbox::new();
    let scenario = "repeat 4\nkernel warm 1us\nend\nprofile\nkernel hot 1us\nend\nkernel cold 1us";
    sandbox.simulate(scenario, "--counters ipc --start profiler-api").exits(0);
    assert_eq!(sandbox.counters(&["Name"]), ["hot"]);
}

#[test]
fn b20_communication_kernels_and_graphs_are_passed_over_with_a_note() {
    let scenario = "kernel ncclDevKernel_AllReduce 1us\nkernel k 1us\ngraph\nkernel inside 1us\nend";
    let sandbox = Sandbox::new();
    let ran = sandbox.simulate(scenario, "--counters ipc").exits(0);
    ran.says("ncclDevKernel_AllReduce, a communication kernel").says("the kernels inside graphs");
    assert_eq!(sandbox.counters(&["Name"]), ["k"]);
    assert_eq!(sandbox.tally("kernels"), "inside 1, ncclDevKernel_AllReduce 1");
    sandbox.simulate(scenario, "-f --counters ipc --communication-kernels").exits(0);
    assert_eq!(sandbox.counters(&["Name"]), ["ncclDevKernel_AllReduce", "k"]);
}

#[test]
fn a_name_with_no_equivalent_is_unavailable_and_the_rest_are_measured() {
    let sandbox = Sandbox::new();
    let ran = sandbox.simulate("kernel k 1us block=64", "--counters gst_inst_32bit,warps_launched").exits(0);
    ran.says("gst_inst_32bit is unavailable").says("The closest is global_store");
    assert_eq!(sandbox.counters(&["Counter", "Avg", "Note"]), ["gst_inst_32bit||unavailable", "warps_launched|2|"]);
    sandbox.simulate("kernel k 1us", "-f --counters gst_inst_32bit").exits(2).says("The closest is global_store");
}

#[test]
fn a_wrong_request_is_refused_before_anything_starts() {
    let sandbox = Sandbox::new();
    for (flags, words) in [
        ("--backend mock --counters achieved_ocupancy", "the nearest name is `achieved_occupancy`"),
        ("--counters flop_count_s", "`flop_count_sp`"),
        ("--backend mock --counters dram__bytes_reed.sum", "`dram__bytes_read.sum`"),
        ("--backend mock --counters x=ipc*ipcc", "unknown counter `ipcc`"),
        ("--backend mock --counters x=x+1", "defined through itself"),
        ("--counters x=(ipc", "the formula is wrong"),
        ("--counters ,", "no counter is named"),
        ("--counters ipc --kernels (", "unclosed group"),
        ("--counters ipc --launches 0", "from 1 up, or `all`"),
        ("--counters ipc --replay app", "application"),
        ("--kernels gemm", "needs --counters"),
        ("--counters ipc --sample overview", "a run each"),
        ("--backend mock --sample overview,ipc,inst_executed", "sampling has only one"),
        ("--sample overview --sample-interval 1us", "from 50us to 1s"),
    ] {
        sandbox.run(&format!("{flags} -- touch ran")).go().exits(2).says(words);
    }
    assert_eq!(sandbox.files_in(""), ["cache", "no-driver"]);
}

#[test]
fn a_run_that_reads_no_counters_fails_and_keeps_its_trace() {
    let sandbox = Sandbox::new();
    sandbox.simulate("kernel k 1us", "--counters ipc --kernels gemm").exits(1).says("a match for --kernels");
    assert_eq!(sandbox.tally("kernels"), "k 1");
    sandbox.simulate("mark m", "-f --sample overview").exits(1).says("did not use the GPU");
    sandbox.run("-f --counters ipc -- echo ran").go().exits(1).says("as there is no GPU").prints("ran\n");
    sandbox.run("-f --counters ipc -- sh -c").arg("exit 7").go().exits(7);
}

#[test]
fn samples_are_put_down_to_the_kernels_and_ranges_that_hold_them() {
    let sandbox = Sandbox::new();
    let scenario = "range step\nkernel reads 10ms dram__bytes_read.sum=2e10\nkernel idles 10ms dram__bytes_read.sum=0\nsync\nend\n\
        kernel brief 10us dram__bytes_read.sum=0";
    sandbox.simulate(scenario, "--sample dram_read_bytes,sm_active").exits(0).says("Sampling 2 counters every 1.00 ms");
    let rows = sandbox.columns(
        "out.gpuprof -r samples",
        &["Kind", "Name", "Sampled Time (ns)", "dram_read_bytes (B/s)", "sm_active (%)"],
    );
    assert_eq!(rows[1..3], ["kernel|reads|9000000|2000000000000|50", "kernel|idles|9000000|0|50"]);
    assert!(
        rows.len() == 4 && rows[0].starts_with("device|GPU 0|") && rows[3].starts_with("range|:step|19000000|"),
        "{rows:?}"
    );
    assert_eq!(sandbox.tally("kernels"), "brief 1, idles 1, reads 1");
}

#[test]
fn samples_keep_to_their_window_their_range_and_their_rank() {
    let scenario = "repeat 3\nrange step\nkernel k 10ms\nend\nsync\nend";
    let sampled = |sandbox: &Sandbox, filter: &str| {
        let rows = sandbox.columns(&format!("out.gpuprof -r samples {filter}"), &["Name", "Sampled Time (ns)"]);
        Vec::from_iter(rows.into_iter().filter(|row| row.starts_with("GPU")))
    };
    for (flags, filter, millis) in
        [("--trace markers", "", 31), ("--start range:step --skip 2", "", 11), ("", "--range step/1", 11)]
    {
        let sandbox = Sandbox::new();
        sandbox.simulate(scenario, &format!("--sample sm_active {flags}")).exits(0);
        assert_eq!(sampled(&sandbox, filter), [format!("GPU 0|{millis}000000")], "{flags}{filter}");
    }

    let sandbox = Sandbox::new();
    for rank in ["0", "1"] {
        let mut run = sandbox.run("--backend mock --sample sm_active --scenario");
        run.arg(sandbox.write("s", scenario)).arg("true").envs([("GPU_PROF_JOB", "job"), ("RANK", rank)]).go().exits(0);
    }
    assert_eq!(sampled(&sandbox, ""), ["GPU 0 of rank 0|31000000", "GPU 0 of rank 1|31000000"]);
    sandbox.gpu_prof("export out.gpuprof -o t.sqlite").go().exits(0);
    let names = crate::traces::query(&sandbox.path("t.sqlite"), "SELECT metricName FROM TARGET_INFO_GPU_METRICS");
    assert_eq!(names, ["sm_active of rank 0 [%]", "sm_active of rank 1 [%]"]);
    sandbox.gpu_prof("stats t.sqlite").go().exits(0).says("holds hardware counters, and those are left out");
}
