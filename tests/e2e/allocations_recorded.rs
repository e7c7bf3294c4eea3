//! What the agent hears of memory, from a real Python on the fake driver and a stand-in for PyTorch's allocator.

use crate::fakes::Fakes;
use crate::sandbox::{Go, Ran, Sandbox};

const LINES: [&str; 6] = ["Line", "Pool", "Library", "Live At Peak (bytes)", "Live At End (bytes)", "Allocations"];

/// `body` begins at line 10.
fn record(sandbox: &Sandbox, flags: &str, allocator: &str, body: &str) -> Option<Ran> {
    let script = format!(
        "import os, sys, threading
from ctypes import *
cuda, torch = CDLL('libcuda.so.1'), CDLL('{allocator}.so')
torch.allocate.restype, torch.allocate.argtypes, torch.release.argtypes = c_size_t, [c_size_t], [c_size_t]
allocate, release, address = torch.allocate, torch.release, c_size_t()
START, STOP = 2, 3
cuda.cuInit(0)
cuda.cuLaunchKernel(b'k', 1, 1, 1, 1)

{body}"
    );
    sandbox.write("script.py", script);
    Some(sandbox.run(&format!("-f {flags} -- python3 script.py")).envs(Fakes::get()?.machine()).go())
}

const BOTH_LEVELS: &str = "weights = allocate(3000)
for _ in range(4): release(allocate(500))
cuda.cuMemAlloc_v2(byref(address), c_size_t(7000))
release(allocate(2 << 20))
cuda.cuMemFree_v2(address)
print(c_long.in_dll(CDLL('libc10.so'), 'reports').value)";

#[test]
fn blocks_and_direct_allocations_have_their_lines_and_nothing_counts_twice() {
    let sandbox = Sandbox::new();
    or_skip!(record(&sandbox, "", "libc10_cuda", BOTH_LEVELS))
        .exits(0)
        .prints("11\n")
        .says("Peak memory: 2.11 MB in use");
    let mut rows = sandbox.columns("out.gpuprof -r allocations", &LINES);
    let direct = rows.remove(1);
    assert!(direct.starts_with("12|device|libffi") && direct.ends_with("|7000|0|1"), "{direct}");
    assert_eq!(rows, ["13|PyTorch|PyTorch|2097152|0|1", "10|PyTorch|PyTorch|3000|3000|1", "11|PyTorch|PyTorch|0|0|4"]);
    let pools = sandbox.columns("out.gpuprof -r memory_use", &["Pool", "At Peak (bytes)", "At End (bytes)"]);
    assert_eq!(pools, ["PyTorch|2100152|3000", "reserved by PyTorch|3145728|3145728", "device|7000|0"]);
    assert_eq!(sandbox.info().health(), "");

    or_skip!(record(&sandbox, "--trace gpu,api,stacks", "libc10_cuda", BOTH_LEVELS)).exits(0).prints("11\n");
    assert_eq!(sandbox.columns("out.gpuprof -r allocations", &LINES), [""; 0]);
}

#[test]
fn an_allocator_that_tells_nothing_is_seen_as_the_driver_sees_it() {
    let sandbox = Sandbox::new();
    let ran = or_skip!(record(&sandbox, "", "libc10_cuda_silent", "allocate(3000)\nallocate(500)"));
    ran.exits(0).says("This PyTorch does not report its allocator's blocks");
    assert_eq!(
        sandbox.columns("out.gpuprof -r allocations", &LINES),
        ["10|device|libc10_cuda_silent.so|1048576|1048576|1"]
    );
}

#[test]
fn a_window_knows_what_was_live_when_it_opened() {
    let sandbox = Sandbox::new();
    let body = "early, gone = allocate(3000), allocate(100)
release(allocate(90000))
cuda.fake_happen(START); release(gone); cuda.cuLaunchKernel(b'k', 1, 1, 1, 1); cuda.fake_happen(STOP)
between = allocate(40)
cuda.fake_happen(START); late = allocate(500); cuda.fake_happen(STOP)
allocate(80000)";
    or_skip!(record(&sandbox, "--start profiler-api", "libc10_cuda", body)).exits(0);
    let rows = sandbox.columns("out.gpuprof -r allocations", &["Line", "Live At Peak (bytes)", "Allocations"]);
    assert_eq!(rows, ["10|3000|0", "14|500|1", "13|40|0"]);
}

#[test]
fn a_failure_survives_a_kill_even_outside_a_window() {
    let sandbox = Sandbox::new();
    for flags in ["--flush-interval 60s", "--start manual"] {
        let body = "held = allocate(900_000_000)\nif not allocate(1_100_000_000): os.kill(os.getpid(), 9)";
        let ran = or_skip!(record(&sandbox, flags, "libc10_cuda", body)).exits(137);
        ran.says("Top finding: Out of memory: script.py:11 asked for 1.10 GB, and live tensors held 900 MB.")
            .says("45% at script.py:10 in <module>");
    }
}

#[test]
fn a_first_request_that_pytorch_itself_refuses_has_met_a_limit() {
    let sandbox = Sandbox::new();
    let ran = or_skip!(record(&sandbox, "", "libc10_cuda", "torch.refuse(c_size_t(5000)); sys.exit(1)"));
    ran.exits(1).says("Top finding: Out of memory: script.py:10 asked for 5.00 kB, and met a limit");
}

#[test]
fn a_pytorch_that_is_loaded_after_the_gpu_was_opened_is_heard_too() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    sandbox.write(
        "script.py",
        "from ctypes import *\nCDLL('libcuda.so.1').cuInit(0)\nCDLL('libc10_cuda.so').allocate(c_size_t(700))",
    );
    sandbox.run("-- python3 script.py").envs(fakes.machine()).go().exits(0);
    assert_eq!(sandbox.columns("out.gpuprof -r allocations", &LINES), ["3|PyTorch|PyTorch|700|700|1"]);
}

#[test]
fn threads_a_fork_and_pythons_own_end_leave_the_count_exact() {
    let sandbox = Sandbox::new();
    let body = "def churn(): [release(allocate(8)) for _ in range(20000)]; allocate(5)
threads = [threading.Thread(target=churn) for _ in range(4)]
[own.start() for own in threads]; [own.join() for own in threads]
class Tensor: __del__ = lambda self, release=release, own=allocate(300): release(own)
kept, inherited = Tensor(), allocate(70)
if not os.fork(): release(inherited); os._exit(0)
os.wait()";
    or_skip!(record(&sandbox, "", "libc10_cuda", body)).exits(0);
    let rows = sandbox.columns("out.gpuprof -r allocations", &["Line", "Live At End (bytes)", "Allocations"]);
    let mut by_line = std::collections::BTreeMap::<_, [u64; 2]>::new();
    for row in rows.iter().map(|row| Vec::from_iter(row.split('|').map(|own| own.parse::<u64>().unwrap()))) {
        (0..2).for_each(|at| by_line.entry(row[0]).or_default()[at] += row[1 + at]);
    }
    assert_eq!(Vec::from_iter(by_line), [(10, [20, 80_004]), (13, [300, 1]), (14, [70, 1])]);
    assert_eq!(sandbox.info().processes().len(), 1);
}
