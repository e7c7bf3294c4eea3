//! The counter library through its C header and from Python, on the fake GPU, where each counter is a kernel's threads.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::fakes::{Fakes, fetched};
use crate::sandbox::{Go, Ran, Sandbox, checkout};

/// It is a dependency of these tests, so cargo builds it beside them.
static LIBRARY: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_exe().unwrap().with_file_name("libgpu_prof_counters.so"));

const PRELUDE: &str = "import ctypes\nfrom gpu_prof_counters import *\n\
    def launch(name, threads, blocks=1): ctypes.CDLL('libcuda.so.1').cuLaunchKernel(name.encode(), blocks, 1, 1, threads)\n\
    def fails(action):\n  try: action()\n  except CountersError as error: print(error)\n";

fn python(script: &str, environment: &[(&str, &str)]) -> Option<Ran> {
    let (fakes, sandbox) = (Fakes::get()?, Sandbox::new());
    let mut python = sandbox.command("python3");
    python
        .arg("-Bc")
        .arg(format!("{PRELUDE}{script}"))
        .envs(fakes.machine())
        .env("GPU_PROF_COUNTERS_LIBRARY", &*LIBRARY);
    python.env("PYTHONPATH", checkout().join("crates/gpu-prof-counters/python")).envs(environment.iter().copied());
    Some(python.go().exits(0))
}

#[test]
fn the_c_example_runs_and_gets_an_error_where_counters_are_denied() {
    let (fakes, sandbox, cuda) = (or_skip!(Fakes::get()), Sandbox::new(), or_skip!(fetched("GPU_PROF_TEST_CUDA")));
    let mut cc = sandbox.command("cc");
    cc.args(["-std=c99", "-o", "add", "-I"])
        .arg(cuda.join("include"))
        .arg("-I")
        .arg(checkout().join("crates/gpu-prof-counters/include"));
    cc.args([&checkout().join("examples/counters/c/add.c"), &*LIBRARY, &fakes.path("driver/libcuda.so.1")])
        .go()
        .exits(0);
    let mut add = sandbox.command(sandbox.path("add"));
    // An addition, a multiplication, and twice a fused one.
    add.envs(fakes.machine())
        .go()
        .exits(0)
        .prints("add with 100 threads: flop_count_sp 400\nadd with 50 threads: flop_count_sp 200\n");
    add.env("FAKE_CUPTI_COUNTER_ERROR", "35").go().exits(1).says("denied to this user").prints("");
}

#[test]
fn s3_only_launches_between_start_and_stop_count_and_shapes_stay_apart() {
    let script = "counters = Counters(name for name in ['warps_launched', 'five=flop_count_sp + ipc', 'gst_inst_32bit'])
launch('before', 1)
for _ in range(2):
  with counters:
    launch('_Z1kv', 8); launch('_Z1kv', 8, 2); launch('_Z1kv', 8); launch('nccl\\x1b', 1)
  launch('after', 1)
print(counters.passes, [(k.name, k.symbol, k.grid, len(k.launches)) for k in counters.kernels], counters.kernels[0].launches[1])
print(counters)
with Counters('ipc', kernels='^b', launches=1) as few:
  launch('a', 1); launch('b', 2); launch('b', 2)
print(few)
print(sorted({counter.kind for counter in available()}))";
    insta::assert_snapshot!(or_skip!(python(script, &[])).stdout);
}

#[test]
fn s3_errors_go_to_the_caller() {
    let script =
        "for arguments in [('ipcc',), ([],), ('ipc', 1), ('ipc', -1), ('x=(',), ('a\\0',), ('gst_inst_32bit',)]:
  fails(lambda: Counters(*arguments))
fails(lambda: Counters('ipc', kernels='('))
first, second = Counters('ipc'), Counters('ipc')
fails(first.stop)
with first:
  fails(first.start)
  fails(second.start)
  launch('k', 3)
with second: pass
print(first, second, sep='\\n')";
    let (printed, fakes) = (or_skip!(python(script, &[])).stdout, or_skip!(Fakes::get()));
    insta::assert_snapshot!(printed.replace(fakes.path("").to_str().unwrap(), ""));
    for (variable, words) in [("GPU_PROF_COUNTERS_LIBRARY", "Put the path of"), ("LD_LIBRARY_PATH", "No NVIDIA driver")]
    {
        let hidden = Sandbox::new();
        let ran = or_skip!(python("fails(available)", &[(variable, hidden.path("no-driver").to_str().unwrap())]));
        assert!(ran.stdout.contains(words), "{ran:?}");
    }
}
