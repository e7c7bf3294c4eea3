//! The page's views beside the timeline, and the page of `diff`, in Chromium and Firefox. The checks are in
//! `tests/browser/checks`, and run gpu-prof themselves for the figures that the page must have.

use std::io::Read;

use base64::Engine;
use serde_json::{Value, json};

use crate::fakes::Fakes;
use crate::sandbox::{GPU_PROF, Go, RECORDING, Sandbox, checkout};
use crate::stalls::Sampled;
use crate::view::{SMALL, browser_tests, check_in_browsers};

/// Real recordings, each with the name of its page.
const REAL: [(&str, &str); 8] = [
    ("model", "planted/transformer-shapes.gpuprof"),
    ("job", "planted/eight-ranks.gpuprof"),
    ("paused", "planted/garbage-stacks.gpuprof"),
    ("faulted", "planted/bad_index-stacks.gpuprof"),
    ("exhausted", "walkthroughs/evaluate.gpuprof"),
    ("hung", "planted/nccl-skip.gpuprof"),
    ("stalled", "stalls/cases.gpuprof"),
    ("roofs", "faults/known-counts-roofline.gpuprof"),
];

const MEASURED: &str = "range disturbed
    kernel stream 1ms dram__bytes_read.sum=2e9 smsp__sass_thread_inst_executed_op_fadd_pred_on.sum=5e8 \
        dram__throughput.avg.pct_of_peak_sustained_elapsed=90
    kernel gemm 2ms dram__bytes_read.sum=1e8 smsp__sass_thread_inst_executed_op_ffma_pred_on.sum=2e10 \
        dram__throughput.avg.pct_of_peak_sustained_elapsed=2
end
cpu 1ms
range undisturbed
    kernel gemm 2ms
    sync
end";

const OUT_OF_MEMORY: &str = "memory 10GB others=1GB
at train.py:3 main
alloc weights 2GB pool=torch
repeat 100
    at train.py:9 main
    call /lib/site-packages/trainer/loop.py:5 step
        alloc loss 100MB pool=torch
    end
    kernel step 2ms
    sync
end";

const SCRIPT: &str = "from ctypes import CDLL
cuda = CDLL('libcuda.so.1')
cuda.cuInit(0)
launch = cuda.cuLaunchKernel
# <b>Before</b>
launch(b'quoted_kernel', 1, 1, 1, 1)
pass";

fn record_script(sandbox: &Sandbox, flags: &str) -> Option<()> {
    sandbox.write("script.py", SCRIPT);
    sandbox.run(&format!("-f {flags} -- python3 script.py")).envs(Fakes::get()?.machine()).go().exits(0);
    Some(())
}

/// All that a page holds beside its timeline.
fn description(page: &str) -> Value {
    let packed = page.split("id=\"description\">").nth(1).unwrap().split('<').next().unwrap();
    let (bytes, mut text) = (base64::engine::general_purpose::STANDARD.decode(packed).unwrap(), String::new());
    flate2::read::ZlibDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn slower_training() -> [String; 2] {
    ["1", "slower"].map(|name| format!("{}/tests/planted/train-{name}.gpuprof", checkout().display()))
}

#[test]
fn the_views_work_in_browsers() {
    let (scripts, sandbox) = (or_skip!(browser_tests()), or_skip!(Sampled::get()).planted("lines"));
    let view = |page: &str, flags: &str| sandbox.gpu_prof(&format!("view --no-open -o {page}.html {flags}"));
    view("quoted", "--source").arg(RECORDING).go().exits(0);

    let kernels = String::from_iter((0..250).map(|at| format!("kernel k{at} {}us\n", 300 - at)));
    for (page, scenario, flags) in [
        ("small", SMALL, ""),
        ("measured", MEASURED, "--counters roofline,sm_throughput --launches 1"),
        ("markers", "range alone\ncpu 2ms\nend", ""),
        ("empty", "cpu 1ms", ""),
        ("long", &format!("{kernels}sync"), ""),
    ] {
        sandbox.simulate(scenario, &format!("--force --sink html={page}.html {flags}")).exits(0);
    }
    sandbox.write("full.scenario", OUT_OF_MEMORY);
    sandbox.run("-f --backend mock --scenario full.scenario --sink html=full.html -- false").go().exits(1);
    std::fs::rename(sandbox.path(RECORDING), sandbox.path("full.gpuprof")).unwrap();
    or_skip!(record_script(&sandbox, ""));
    view("source", "--source").arg(RECORDING).go().exits(0);
    let training = checkout().join("tests/expected/train_step/trace.sqlite");
    view("step", "--range step/6").arg(training).go().exits(0);
    sandbox.gpu_prof("diff --fail-over 5% -o changes.html").args(slower_training()).go().exits(1);

    let mut inputs = json!({ "full": "full.gpuprof", "source": RECORDING, "changes": slower_training() });
    for (page, input) in REAL {
        let input = checkout().join("tests").join(input);
        view(page, "").arg(&input).go().exits(0);
        inputs[page] = json!(input);
    }
    sandbox.write("inputs.json", json!({ "program": GPU_PROF, "inputs": inputs }).to_string());
    let real = REAL.map(|own| own.0).join(" ");
    check_in_browsers(
        &sandbox,
        scripts,
        &format!("{real} quoted small measured markers empty long full source step changes"),
    );
}

#[test]
fn a_page_has_source_text_only_when_asked() {
    let sandbox = Sandbox::new();
    or_skip!(record_script(&sandbox, "--sink html=of-run.html"));
    let has_text = |page: &str| description(page).to_string().contains("launch(b'quoted_kernel'");
    let exported = |flags: &str| sandbox.gpu_prof(&format!("export --sink html=- {flags}")).arg(RECORDING).go();
    assert!(has_text(&exported("--sink-option source=true").exits(0).stdout));
    assert!(!has_text(&exported("").exits(0).stdout) && !has_text(&sandbox.read("of-run.html")));
    exported("--sink-option source=yes").exits(2).says("true or false");

    sandbox.write("script.py", format!("\n{SCRIPT}"));
    let changed = exported("--sink-option source=true").exits(0).stdout;
    assert!(!has_text(&changed) && description(&changed)["lines"]["notes"].to_string().contains("has changed"));
}

#[test]
fn a_long_run_keeps_its_slow_step_and_its_peak() {
    let step = |more| format!("range step\nalloc x 1MB pool=torch\nkernel k 100us\n{more}sync\nfree x\nend\n");
    let odd = step("cpu 50ms\nat train.py:7 main\nalloc spike 900MB pool=torch\nfree spike\n");
    let sandbox = Sandbox::new();
    let scenario = format!("at train.py:3 main\nrepeat 6001\n{0}end\n{odd}repeat 3000\n{0}end", step(""));
    sandbox.simulate(&scenario, "--quiet --sink html=long.html").exits(0);
    let page = description(&sandbox.read("long.html"));
    let said = |command: &str| -> Value {
        serde_json::from_str(&sandbox.gpu_prof(command).args(["--format", "json", RECORDING]).go().exits(0).stdout)
            .unwrap()
    };

    let (steps, listed) = (page["steps"]["loops"][0]["steps"].as_array().unwrap(), said("stats -r steps"));
    let slow = listed.as_array().unwrap().iter().find(|own| own["Phase"] == "pause").unwrap();
    assert!(steps.len() <= 4000 && steps.iter().any(|own| own[0] == slow["Step"] && own[3] == slow["Duration (ns)"]));
    assert!(page["steps"]["notes"][0].as_str().unwrap().starts_with("Of every 3 steps"));
    let moments = page["memory"]["devices"][0]["moments"].as_array().unwrap();
    assert!(moments.len() <= 2001, "{}", moments.len());
    assert_eq!(moments.iter().filter_map(|own| own[1].as_u64()).max(), said("explain")["memory"][0]["bytes"].as_u64());
}

#[test]
fn of_many_devices_those_with_the_highest_peaks_have_their_memory_drawn() {
    let sandbox = Sandbox::new();
    let scenario = String::from_iter((0..70).map(|at| format!("alloc x {}MB device={at}\n", at + 1)));
    sandbox.simulate(&format!("{scenario}kernel k 1ms\nsync"), "--quiet --sink html=many.html").exits(0);
    let memory = &description(&sandbox.read("many.html"))["memory"];
    let devices = memory["devices"].as_array().unwrap().iter().map(|own| own["device"].as_u64().unwrap());
    assert!(devices.eq((6..70).rev()) && memory["note"].as_str().unwrap().contains("64 of 70"), "{memory}");
}

#[test]
fn diff_writes_its_page_beside_its_usual_output_and_replaces_nothing_unasked() {
    let sandbox = Sandbox::new();
    let diff = |flags: &str| sandbox.gpu_prof(&format!("diff {flags}")).args(slower_training()).go();
    diff("-o changes.html").exits(0).says("Wrote changes.html").prints(&diff("").exits(0).stdout);
    assert_eq!(description(&sandbox.read("changes.html"))["title"], "train-1.gpuprof → train-slower.gpuprof");
    diff("-o changes.html").exits(1).says("--force").prints("");
    diff("--format csv -o changes.csv").exits(2).says("End its name in .html");

    sandbox.simulate("kernel k 1ms\nsync", "").exits(0);
    sandbox.gpu_prof("merge out.gpuprof -o run.html").go().exits(0);
    sandbox.gpu_prof("diff out.gpuprof run.html -f -o run.html").go().exits(1).says("is one of the inputs");
    sandbox.gpu_prof("diff out.gpuprof out.gpuprof -f -o changes.html").go().exits(0);
    assert!(sandbox.read("changes.html").contains("<p id=\"simulated\">SIMULATED"));
}
