//! The page's timeline in Chromium and Firefox. The checks are in `tests/browser/checks/timeline*.js`, and run
//! gpu-prof themselves for the figures that the page must have.

use serde_json::json;

use crate::sandbox::{GPU_PROF, Go, RECORDING, Sandbox, checkout};
use crate::view::{browser_tests, check_in_browsers};

/// Real recordings, each with the name of its page.
const REAL: [(&str, &str); 4] = [
    ("train", "expected/train_step/trace.sqlite"),
    ("garbage", "planted/garbage-stacks.gpuprof"),
    ("late", "planted/nccl-late.gpuprof"),
    ("assert", "planted/bad_index-stacks.gpuprof"),
];

/// Three ranges and two kernels of one name start together, and a memset lies right before a long kernel.
const TIES: &str = "repeat 2
    range twin
        range twin
            range twin
                graph
                    kernel twin 1ms stream=1
                    kernel twin 1ms stream=2
                end
                sync
            end
        end
    end
end
cpu 20ms
graph
    memset 4kB 700ns
    kernel wide 175us
    memset 4kB 700ns
end
sync
cpu 20ms
sync";

/// Just over what a page draws singly. Step 400 is slow.
fn large() -> String {
    let step = |pause| {
        format!("range step\nrepeat 20\nrepeat 20\nkernel tiny 3us\nend\nkernel rare 4us\nend\n{pause}sync\nend\n")
    };
    format!("repeat 400\n{0}end\n{1}repeat 220\n{0}end", step(""), step("cpu 200ms\nkernel long 5ms\n"))
}

#[test]
fn the_timeline_works_in_browsers() {
    let (scripts, sandbox) = (or_skip!(browser_tests()), Sandbox::new());
    let mut inputs = json!({ "large": RECORDING });
    for (page, scenario, flags) in [
        ("ties", TIES, ""),
        ("sampled", "cpu 996us\nkernel k 2ms dram__bytes_read.sum=3000\nsync", "--sample dram_read_bytes"),
        ("large", &large(), "--quiet"),
    ] {
        sandbox.simulate(scenario, &format!("--force --sink html={page}.html {flags}")).exits(0);
    }
    for (page, input) in REAL {
        let input = checkout().join("tests").join(input);
        sandbox.gpu_prof(&format!("export -o {page}.html")).arg(&input).go().exits(0);
        inputs[page] = json!(input);
    }
    sandbox.write("inputs.json", json!({ "program": GPU_PROF, "inputs": inputs }).to_string());
    check_in_browsers(&sandbox, scripts, "ties sampled large train garbage late assert");
}
