//! The kernels of Inductor and XLA lead back to the model.

use crate::fakes::Fakes;
use crate::sandbox::{Go, Sandbox};
use crate::torch::{python, sorted};

const WRAPPER: &str = r#"import torch
class Kernel:
    exec("def launcher(*arguments): torch._driver.cuLaunchKernel(*arguments)")
    run = staticmethod(launcher)
# Topologically Sorted Source Nodes: [wide], Original ATen: [aten.of_a_definition]
fused = Kernel()
def call():
    # Topologically Sorted Source Nodes: [wide, x], Original ATen: [aten.gelu, aten.add]
    # [Provenance debug handles] triton_poi_fused_0:1
    stream = 0
    fused.run(b"triton_poi_fused_0", 1, 1, 1, 32)
    # Topologically Sorted Source Nodes: [loss], Original ATen: [aten.sum]
    fused.run(b"triton_red_fused_1", 1, 1, 1, 32)
"#;

#[test]
fn an_inductor_kernel_has_its_fused_operators_and_the_lines_that_inductor_tells() {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("cache/{}.py", "c".repeat(52)), WRAPPER);
    let graph = "class Graph:\n    def __call__(self): self.call()\n";
    sandbox.write("site-packages/torch/_inductor/output_code.py", graph);
    let script = r#"import json, runpy, torch
torch._open_gpu()
graph = runpy.run_path('site-packages/torch/_inductor/output_code.py')['Graph']()
graph.call = runpy.run_path(f'cache/{52 * "c"}.py')['call']
told = lambda line: f'  File "/src/m.py", line 30, in forward\n    x\n  File "/src/m.py", line {line}, in mlp\n    y\n'
vars(graph)['inductor_provenance_stack_traces_str'] = json.dumps({'triton_poi_fused_0:1': [told(12), told(11)]})
graph(), graph()"#;
    or_skip!(python(&sandbox, "stacks,markers", script)).go().exits(0);
    assert_eq!(
        sorted(&sandbox, "fusions", &["Name", "GPU Ops", "Operators", "Lines", "File", "Line"]),
        ["triton_poi_fused_0|2|gelu, add|m.py:11, m.py:12|/src/m.py|12", "triton_red_fused_1|2|sum||<string>|7"]
    );
}

#[test]
fn xlas_ranges_become_operators_in_scopes_and_its_compiler_has_one_row() {
    let sandbox = Sandbox::new();
    let script = "import nvtx, time, torch
torch._open_gpu()
def inside(title): return nvtx.annotate(title, domain='TSL')
def launch(*arguments): torch._driver.cuLaunchKernel(*arguments), time.sleep(0.001)
with inside('XlaCompile:#module=jit_train,program_id=3#'):
    for number in range(100):
        with inside(f'XlaPass:#name=pass{number},module=jit_train#'): pass
with inside('XlaModule:#hlo_module=gemm_fusion_dot.12,program_id=4#'):
    with inside('Thunk:#name=jit(train)/mlp/dot_general,hlo_op=gemm_fusion_dot.12#'): pass
for _ in range(3):
    with inside('XlaModule:#hlo_module=jit_train,program_id=3#'):
        with inside('Thunk:#name=jit(train)/jvp(layer0)/mlp/dot_general,hlo_op=custom-call.4#'): launch(b'gemm', 1, 1, 1, 1)
        with inside('Thunk:#name=jit(train)/update,hlo_op=loop_add_fusion.2#'): launch(b'add', 1, 1, 1, 1)";
    or_skip!(python(&sandbox, "stacks,markers", script)).go().exits(0);
    assert_eq!(
        sorted(&sandbox, "operators", &["XLA Module", "Scope", "Operation", "Calls", "Kernel 1"]),
        ["jit_train|layer0/mlp|dot_general|3|gemm", "jit_train|update|loop_add_fusion|3|add"]
    );
    assert_eq!(sandbox.tally("ranges"), "TSL:XlaCompile 2, TSL:jit_train 3");
}

#[test]
fn an_instruction_of_xla_has_the_operation_and_the_line_that_its_payload_tells() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    fakes.run(&sandbox, "--trace native-stacks", "nccl", "xla").go().exits(0);
    assert_eq!(sorted(&sandbox, "operators", &["Scope", "Operation", "GPU Ops"]), ["mlp|dot_general|1"]);
    assert!(sorted(&sandbox, "lines", &["File", "Line", "GPU Ops"]).contains(&"/src/model.py|21|1".to_owned()));
}
