//! `--trace torch`, on a stand-in for PyTorch that names its operators as the real one does.

use std::path::Path;
use std::process::Command;

use crate::fakes::{Fakes, fetched};
use crate::sandbox::{Go, Sandbox, checkout};

pub fn python(sandbox: &Sandbox, trace: &str, script: &str) -> Option<Command> {
    under("python3".as_ref(), sandbox, trace, script)
}

fn under(python: &Path, sandbox: &Sandbox, trace: &str, script: &str) -> Option<Command> {
    let folders =
        [sandbox.path("site"), checkout().join("tests/fakes/site-packages"), fetched("GPU_PROF_TEST_PYTHONPATH")?];
    let mut command = sandbox.run(&format!("-f --trace {trace} --"));
    command
        .arg(python)
        .args(["-B", "-c", script])
        .envs(Fakes::get()?.machine())
        .env("PYTHONPATH", std::env::join_paths(folders).unwrap());
    Some(command)
}

fn operators(sandbox: &Sandbox) -> Vec<String> {
    let mut rows =
        sandbox.columns("out.gpuprof -r operators:shapes", &["Operator", "Shapes", "Calls", "GPU Ops", "Kernel 1"]);
    rows.sort();
    rows
}

#[test]
fn operators_are_labelled_in_threads_and_in_workers_of_both_kinds() {
    let sandbox = Sandbox::new();
    let script = "import multiprocessing, threading, nvtx, torch
for kind in 'fork', 'spawn':
    worker = multiprocessing.get_context(kind).Process(target=torch.mm, args=[2])
    worker.start(), worker.join()
thread = threading.Thread(target=torch.mm, args=[3])
thread.start(), thread.join()
with nvtx.annotate('step, of 2'):
    torch.mm(4)";
    or_skip!(python(&sandbox, "torch", script)).go().exits(0).says("aten::mm");
    assert_eq!(
        (operators(&sandbox), sandbox.tally("ranges")),
        (vec!["aten::mm||4|4|gemm".to_owned()], ":step, of 2 1".to_owned())
    );
    or_skip!(python(&sandbox, "torch-shapes", script)).go().exits(0);
    assert_eq!(
        operators(&sandbox),
        [(2, 2), (3, 1), (4, 1)].map(|(n, calls)| format!("aten::mm|[[{n}, {n}], []]|{calls}|{calls}|gemm"))
    );
}

#[test]
fn the_users_sitecustomize_runs_and_a_program_without_torch_sees_no_change() {
    let sandbox = Sandbox::new();
    let script =
        "import sys, sitecustomize; print(sorted(sys.modules), sys.path, getattr(sitecustomize, 'MINE', None))";
    sandbox.write("site/sitecustomize.py", "MINE = 1");
    let [plain, hooked] = ["gpu", "torch"].map(|trace| Some(python(&sandbox, trace, script)?.go().exits(0).stdout));
    assert!(or_skip!(hooked.as_ref()).ends_with(" 1\n") && plain == hooked, "{plain:?} {hooked:?}");
}

#[test]
fn a_pytorch_without_the_hook_says_so_and_the_program_goes_on() {
    let sandbox = Sandbox::new();
    let ran =
        or_skip!(python(&sandbox, "torch", "import torch; torch.mm(2); print('done')")).env("WITHOUT_CUDA", "").go();
    ran.exits(0).prints("done\n").says("PyTorch 0.0-fake cannot name its operators").says("No operator was recorded");
    assert_eq!(sandbox.tally("kernels"), "gemm 1");
}

#[test]
fn the_programs_own_profiler_has_its_turn() {
    let sandbox = Sandbox::new();
    let script = "import torch
profiler = torch.autograd.profiler
torch.compiled(2), profiler._run_on_profiler_start(), profiler._enable_profiler(('kineto', False), set()), torch.mm(2)
profiler._disable_profiler(), profiler._run_on_profiler_stop(), torch.compiled(2)";
    or_skip!(python(&sandbox, "torch", script)).go().exits(0);
    assert_eq!(operators(&sandbox), ["(no operator)|||1|gemm", "aten::mm||2|2|gemm"]);
}

#[test]
fn an_operator_that_a_kill_cuts_short_is_kept_and_is_no_open_range() {
    let sandbox = Sandbox::new();
    let script = "import nvtx, os; nvtx.push_range('aten::copy_, op_id = 1'); os.kill(os.getpid(), 9)";
    or_skip!(python(&sandbox, "torch", script)).go().exits(137);
    assert_eq!(
        (operators(&sandbox), sandbox.info().health().contains("open")),
        (vec!["aten::copy_||1|0|".to_owned()], false)
    );
}

const MODEL: &str = "import torch
from torch.nn.modules.module import Module
class Layer(Module):
    def forward(self): torch.mm(2)
class Net(Module):
    def forward(self):
        self.first(), self.second(), self.second()
        torch.mm(2)
model = Net(first=Layer(), second=Layer())
for _ in range(2):
    model()
    torch.autograd.backward()";

pub fn sorted(sandbox: &Sandbox, report: &str, columns: &[&str]) -> Vec<String> {
    let mut rows = sandbox.columns(&format!("out.gpuprof -r {report}"), columns);
    rows.sort();
    rows
}

#[test]
fn backward_work_has_the_line_that_asked_for_it_or_with_operators_its_forward_line_and_module() {
    let sandbox = Sandbox::new();
    let lines = || {
        let rows = sorted(&sandbox, "lines", &["Line", "GPU Ops"]);
        Vec::from_iter(rows.into_iter().filter(|row| !row.ends_with("|0")))
    };
    for python in or_skip!(crate::python_stacks::pythons()) {
        or_skip!(under(&python, &sandbox, "stacks", MODEL)).go().exits(0);
        assert_eq!(lines(), ["12|8", "4|6", "8|2"], "{python:?}");
        or_skip!(under(&python, &sandbox, "torch", MODEL)).go().exits(0);
        assert_eq!(lines(), ["4|12", "8|4"], "{python:?}");
        let modules = sorted(&sandbox, "modules", &["Module", "GPU Ops"]);
        assert_eq!(modules, ["Net.first|4", "Net.second|8", "Net|16"], "{python:?}");
    }
}

#[test]
fn the_summarys_operators_are_those_of_the_typical_steps() {
    let sandbox = Sandbox::new();
    let script = "import nvtx, time, torch
with nvtx.annotate('aten::fill_, op_id = 1'): [torch._open_gpu(), torch._driver.cuLaunchKernel(b'fill', 1, 1, 1, 1)]
for _ in range(20):
    with nvtx.annotate('step'): time.sleep(0.01), torch.mm(2), time.sleep(0.01)";
    let ran = or_skip!(python(&sandbox, "torch", script)).go().exits(0).says("typical steps").says("aten::mm");
    assert!(!ran.stderr.contains("aten::fill_") && operators(&sandbox).len() == 2, "{}", ran.stderr);
}

#[test]
fn outside_a_window_operators_are_not_named() {
    let sandbox = Sandbox::new();
    let script = "import nvtx, torch
for _ in range(100): torch.mm(2)
with nvtx.annotate('step'): torch.mm(2), torch.mm(2)
for _ in range(100): torch.mm(2)
print(torch.autograd.named)";
    let ran = or_skip!(python(&sandbox, "torch --start range:step --count 1", script)).go().exits(0);
    // The first one on each side of the window shows the agent that there are any.
    ran.prints("4\n");
    assert_eq!(operators(&sandbox), ["aten::mm||2|2|gemm"]);
}
