//! The nodes of graphs, on the fake CUPTI.

use crate::fakes::Fakes;
use crate::sandbox::{Go, Sandbox};
use crate::torch::{python, sorted};

/// Slot 0 holds `first` and `second`, and slot 1 `other` and `second`.
const CAPTURES: &str = "init push set-up graph capture 0 push one kernel first 1 pop push two kernel second 1 pop graph end 0 \
    graph capture 1 push three kernel other 1 kernel second 1 pop graph end 1 pop";

#[test]
fn a_node_keeps_its_ranges_through_clones_updates_and_the_end_of_its_graph() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = format!(
        "{CAPTURES} graph clone 20 graph destroy 0 graph instantiate 32 graph destroy 2 graph replay 3 sleep 300 start \
         push step graph replay 3 graph replay 3 graph update 31 graph replay 3 graph destroy 3 pop"
    );
    fakes.puppet(&sandbox, "--start profiler-api", &words).go().exits(0);
    let nodes = sorted(&sandbox, "graphs", &["Graph", "Node", "Name", "Ranges", "Replays", "GPU Time (ns)"]);
    assert_eq!(
        nodes,
        ["1|0|first|one|2|2000", "1|0|other|three|1|1000", "1|1|second|three|1|1000", "1|1|second|two|2|2000"]
    );
    assert_eq!(sandbox.info().health(), "");
    assert_eq!(sorted(&sandbox, "kernels --range three", &["Name", "Instances"]), ["other|1", "second|1"]);
    assert_eq!(sorted(&sandbox, "kernels --range step", &["Name", "Instances"]), ["first|2", "other|1", "second|3"]);
    let tree = sorted(&sandbox, "tree", &["Path", "GPU Ops"]);
    assert_eq!(tree, [":step/:one|2", ":step/:three|2", ":step/:two|2", ":step|6"]);
}

#[test]
fn a_whole_graph_is_one_event_in_a_window_and_none_outside() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words = format!(
        "{CAPTURES} graph instantiate 20 graph replay 2 start graph replay 2 graph replay 2 kernel plain 1 stop graph replay 2"
    );
    sandbox.write("whole.toml", "[trace]\ngraphs = \"whole\"\n");
    for flags in ["--graphs whole", "--config whole.toml"] {
        fakes.puppet(&sandbox, &format!("-f --start profiler-api {flags}"), &words).go().exits(0);
        let kernels = sorted(&sandbox, "kernels", &["Name", "Instances", "Total Time (ns)"]);
        assert_eq!(kernels, ["[CUDA graph]|2|4000", "plain|1|1000"]);
    }
}

#[test]
fn the_programs_own_profiler_gets_the_nodes_of_graphs_that_were_whole() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let words =
        format!("{CAPTURES} graph instantiate 20 graph replay 2 client xla-start graph replay 2 client xla-stop");
    let ran = fakes.run(&sandbox, "--graphs whole", "with-client", &words).go().exits(0);
    assert!(ran.stdout.starts_with("2 kernels of 1000 ns"), "{}", ran.stdout);
    assert_eq!([sandbox.tally("kernels"), sandbox.info().health()], ["[CUDA graph] 1, first 1, second 1", "fallback"]);
}

#[test]
fn a_million_graphs_leave_nothing_behind() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let ran = fakes.puppet(&sandbox, "", "init churn 200000 peak churn 800000 peak").go().exits(0);
    let peaks = Vec::from_iter(ran.stdout.lines().map(|line| line.parse::<u32>().unwrap()));
    assert!(peaks[1] <= peaks[0] + 8, "{peaks:?} MB");
    assert_eq!(sorted(&sandbox, "kernels --range captured", &["Name", "Instances"]), ["node|10000"]);
}

const SERVER: &str = "import nvtx, torch
from torch.nn.modules.module import Module
class Layer(Module):
    def forward(self): torch.mm(2)
class Net(Module):
    def forward(self):
        self.first(), self.second(), self.second()
        torch.mm(3)
model, graph = Net(first=Layer(), second=Layer()), torch._driver.fake_graph
def set_up():
    model()
    graph(b'capture', 0, 0), model(), graph(b'end', 0, 0), graph(b'instantiate', 1, 0)
def serve():
    graph(b'replay', 1, 0)
set_up()
with nvtx.annotate('serving'):
    serve()
    for _ in range(4): serve()";

#[test]
fn a_node_has_the_line_operator_shapes_and_module_of_a_capture_before_the_window() {
    let sandbox = Sandbox::new();
    or_skip!(python(&sandbox, "torch-shapes --start range:serving --count 1", SERVER)).go().exits(0);
    let nodes = sorted(&sandbox, "graphs", &["Node", "Replays", "Operator", "Shapes", "Module", "Line"]);
    let wanted =
        [(2, "Net.first", 4), (2, "Net.second", 4), (2, "Net.second", 4), (3, "Net", 8)].into_iter().enumerate();
    let wanted = wanted.map(|(at, (n, module, line))| format!("{at}|5|aten::mm|[[{n}, {n}], []]|{module}|{line}"));
    assert_eq!(nodes, Vec::from_iter(wanted));
    assert_eq!(sorted(&sandbox, "operators", &["Operator", "Calls", "GPU Ops"]), ["aten::mm|20|20"]);
    assert_eq!(sorted(&sandbox, "modules", &["Module", "GPU Ops"]), ["Net.first|5", "Net.second|10", "Net|20"]);

    or_skip!(python(&sandbox, "stacks,markers --start range:serving --count 1", SERVER)).go().exits(0);
    let lines = sorted(&sandbox, "lines", &["Line", "GPU Ops"]);
    assert_eq!(Vec::from_iter(lines.iter().filter(|row| !row.ends_with("|0"))), ["4|15", "8|5"]);
    sandbox.gpu_prof("export out.gpuprof --sink folded -o out.folded").go().exits(0);
    let folded = sandbox.read("out.folded");
    let has_both = |stack: &str| ["serve", "(graph replay)", "forward"].map(|own| stack.find(own).unwrap()).is_sorted();
    assert!(folded.lines().count() == 4 && folded.lines().all(has_both) && !folded.contains("set_up"), "{folded}");
}

#[test]
fn node_ids_are_read_from_the_files_of_nsys_and_kineto() {
    let sandbox = Sandbox::new();
    sandbox.write("t.sqlite", std::fs::read(crate::traces::zoo()).unwrap());
    let first = "rowid = (SELECT min(rowid) FROM CUPTI_ACTIVITY_KIND_KERNEL)";
    let mark = "SET graphNodeId = NULL";
    sandbox.sql("t.sqlite", &format!("UPDATE CUPTI_ACTIVITY_KIND_KERNEL {mark}"));
    sandbox
        .sql("t.sqlite", &format!("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET graphNodeId = (9 << 32) + 5 WHERE {first}"));
    assert_eq!(sandbox.columns("t.sqlite -r graphs", &["Graph", "Node", "Name"]), ["9|5|warm"]);
    let ids = format!(r#""graph id": 9, "graph node id": {}, "registers"#, (9u64 << 32) + 5);
    sandbox.write("t.json", crate::traces::kineto(0).replace(r#""registers"#, &ids));
    assert_eq!(sandbox.columns("t.json -r graphs", &["Graph", "Node", "Replays"]), ["9|5|1"]);
}
