//! The user's lines in reports, findings, diffs and exports, and in the traces of other profilers.

use std::collections::BTreeMap;

use crate::fakes::Fakes;
use crate::readers::{self, Readers, runs};
use crate::sandbox::{Go, RECORDING, Sandbox};
use crate::traces::{Export, each};

const TIMES: [&str; 6] = ["File", "Line", "GPU Time (ns)", "GPU Ops", "GPU Idle Time (ns)", "Wait Time (ns)"];

/// Twenty steps, in each of which the host does `between` while the GPU is idle.
fn training(sandbox: &Sandbox, between: &str, flags: &str) {
    let scenario = format!(
        "repeat 20
           range step
             at train.py:10 main
             module net
               module net.mlp
                 call model.py:4 forward
                   call /env/site-packages/torch/nn/linear.py:99 forward
                     kernel gemm 2ms
                   end
                   backward
                     kernel gemm_backward 3ms
                   end
                 end
               end
               call model.py:9 forward
                 kernel relu 1ms
               end
             end
             at train.py:11 main
             sync
             at train.py:12 main
             {between}
           end
         end"
    );
    sandbox.simulate(&scenario, &format!("--force {flags}")).exits(0);
}

#[test]
fn work_waits_and_gaps_each_go_to_the_users_innermost_line_and_to_their_modules() {
    let sandbox = Sandbox::new();
    training(&sandbox, "cpu 4ms", "");
    let rows = sandbox.columns("out.gpuprof -r lines", &TIMES[..4]);
    assert_eq!(rows, ["model.py|4|100000000|40", "train.py|12|0|0", "model.py|9|20000000|20", "train.py|11|0|0"]);
    let others = sandbox.columns("out.gpuprof -r lines", &TIMES[4..]);
    let millis = |row: &String| Vec::from_iter(row.split('|').map(|own| (own.parse::<f64>().unwrap() / 1e6).round()));
    assert_eq!(Vec::from_iter(others.iter().map(millis)), [[0.0, 0.0], [76.0, 0.0], [0.0, 0.0], [0.0, 120.0]]);
    let modules = sandbox.columns("out.gpuprof -r modules", &["Module", "GPU Time (ns)", "Backward GPU Time (ns)"]);
    assert_eq!(modules, ["net|60000000|60000000", "net.mlp|40000000|60000000"]);
    let whole = sandbox.columns("out.gpuprof -r lines:all", &["Stack", "Function", "Yours"]);
    let second = ["2|(backward)|0", "2|forward|1", "2|nn.Module: net.mlp|0", "2|nn.Module: net|0", "2|main|1"];
    assert_eq!(whole[1..6], second);
}

#[test]
fn each_cause_of_a_gap_is_its_own_kind_of_finding_with_its_line() {
    let sandbox = Sandbox::new();
    let within = |file: &str| format!("call /env/site-packages/{file}\n cpu 30ms\n end");
    for (between, kind, line) in [
        ("cpu 30ms".to_owned(), "host_bound", "train.py 12"),
        ("gc 30ms".to_owned(), "garbage_collection", "train.py 12"),
        ("gil 30ms score.py:3 score".to_owned(), "gil_contention", "score.py 3"),
        (within("torch/utils/data/dataloader.py:1 _get_data"), "data_loading", "train.py 12"),
        (within("torch/_dynamo/convert_frame.py:1 _compile"), "compilation", "train.py 12"),
        (within("triton/compiler/compiler.py:1 compile"), "compilation", "train.py 12"),
        (within("jax/_src/compiler.py:1 backend_compile"), "compilation", "train.py 12"),
        ("load 30ms\n kernel late 1us".to_owned(), "compilation", "train.py 12"),
    ] {
        training(&sandbox, &between, "");
        let findings = &sandbox.explain(RECORDING, "")["findings"];
        let first = |key| each(&findings[0]["sources"], key).split(' ').next().unwrap().to_owned();
        assert_eq!(
            (findings[0]["kind"].as_str().unwrap(), &*format!("{} {}", first("file"), first("line"))),
            (kind, line)
        );
        assert!(findings.as_array().unwrap().iter().all(|own| own["sources"][0].is_object()), "{findings:#}");
    }
}

#[test]
fn a_finding_names_the_deepest_place_in_a_package_that_has_much_of_a_line() {
    let sandbox = Sandbox::new();
    let between = "call /site-packages/trainer/loop.py:5 train
        call /site-packages/trainer/log.py:7 log
          call /site-packages/torch/utils/a.py:1 f
            cpu 30ms
          end
        end
        cpu 10ms
      end";
    training(&sandbox, between, "");
    let source = &sandbox.explain(RECORDING, "")["findings"][0]["sources"][0];
    assert!(
        source["line"] == 12 && source["via"].as_str().unwrap().starts_with("trainer/log.py:7 in log, for "),
        "{source}"
    );
}

#[test]
fn a_hang_names_the_line_of_its_launch() {
    let sandbox = Sandbox::new();
    let scenario = "at a.py:1 main\n kernel fine 1ms\n at a.py:2 main\n kernel stuck forever\n at a.py:3 main\n kernel next 1ms\n cpu 3s\n mark end";
    sandbox.write("test.scenario", scenario);
    sandbox.run("--backend mock --scenario test.scenario -- sh -c").arg("exit 130").go().says("a.py:2");
    let finding = &sandbox.explain(RECORDING, "")["findings"][0];
    assert_eq!((&finding["kind"], &finding["sources"][0]["line"]), (&"hang".into(), &2.into()), "{finding:#}");
}

#[test]
fn a_line_is_quoted_only_from_the_file_that_ran_and_is_never_stored() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let script = "import ctypes, time
driver = ctypes.CDLL('libcuda.so.1')
driver.cuInit(0)
for _ in range(20):
    driver.cuLaunchKernel(b'step', 1, 1, 1, 1)
    time.sleep(0.02)  # a telling remark \x1b[2J
";
    sandbox.write("script.py", script);
    std::thread::sleep(std::time::Duration::from_millis(50));
    let ran = sandbox.run("-- python3 script.py").envs(fakes.machine()).go().exits(0);
    assert!(!ran.says("script.py:6 in <module>: time.sleep(0.02)").stderr.contains('\x1b'));
    let quotes = || {
        let texts = ["explain", "stats -r lines"].map(|own| sandbox.gpu_prof(own).arg(RECORDING).go().exits(0).stdout);
        assert!(texts.iter().all(|own| own.contains("script.py:6")), "{texts:?}");
        texts.map(|own| own.contains("time.sleep("))
    };
    assert_eq!(quotes(), [true; 2]);
    let exports = "$G export out.gpuprof --sink json --sink text --sink sqlite --sink folded --sink perfetto";
    sandbox.shell(&format!("{exports} && ! grep -r 'telling remark' out.*")).go().exits(0);
    sandbox.write("script.py", format!("\n{script}"));
    assert_eq!(quotes(), [false; 2]);
}

#[test]
fn a_kill_names_the_line_of_the_launch_that_never_finished() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let script = "import ctypes, os
driver = ctypes.CDLL('libcuda.so.1')
driver.cuInit(0)
driver.cuLaunchKernel(b'last', 1, 1, 1, 1)
os.kill(os.getpid(), 9)";
    sandbox.write("script.py", script);
    sandbox.run("--flush-interval 1h -- python3 script.py").envs(fakes.machine()).go().exits(137).says("script.py:4");
}

#[test]
fn diff_names_the_function_that_changed_though_its_lines_have_moved() {
    let sandbox = Sandbox::new();
    training(&sandbox, "call data.py:5 load\n cpu 1ms\n end", "");
    std::fs::rename(sandbox.path(RECORDING), sandbox.path("base.gpuprof")).unwrap();
    training(&sandbox, "call data.py:77 load\n cpu 3ms\n end", "");
    let csv = sandbox.gpu_prof("diff base.gpuprof out.gpuprof --format csv").go().exits(0).stdout;
    let rows = crate::traces::cells(&csv).into_iter().filter(|row| row.contains(&"function".to_owned()));
    let verdicts = Vec::from_iter(rows.map(|row| format!("{} {}", row[0], row[row.len() - 1])));
    assert_eq!(verdicts, ["slower load (data.py): GPU idle", "same forward (model.py): GPU time"]);
}

/// By the place, as in "train.py:12".
fn column_of_lines(sandbox: &Sandbox, column: &str) -> BTreeMap<String, i64> {
    let rows = sandbox.columns("out.gpuprof -r lines", &["File", "Line", column]);
    let pair = |row: &String| row.rsplit_once('|').map(|own| (own.0.replace('|', ":"), own.1.parse().unwrap()));
    rows.iter().filter_map(pair).filter(|own| own.1 > 0).collect()
}

#[test]
fn pprof_and_folded_stacks_have_the_totals_of_the_report() {
    or_skip!(runs("go", "it needs Go on the PATH"));
    let sandbox = Sandbox::new();
    training(&sandbox, "cpu 4ms", "");
    for (weight, column) in [("gpu", TIMES[2]), ("idle", TIMES[4]), ("wait", TIMES[5])] {
        let sinks = format!("export -f out.gpuprof --sink pprof --sink folded --sink-option weight={weight}");
        sandbox.gpu_prof(&sinks).go().exits(0);
        let (wanted, mut folded) = (column_of_lines(&sandbox, column), BTreeMap::new());
        let top = sandbox.shell("go tool pprof -top -lines -unit=ns -nodefraction=0 out.pprof").go().exits(0).stdout;
        assert!(top.contains(&format!(" of {}ns total", wanted.values().sum::<i64>())), "{top}");
        for (place, time) in &wanted {
            let row = top.lines().find(|row| row.ends_with(place)).unwrap();
            assert_eq!(row.split_whitespace().nth(3), Some(&*format!("{time}ns")), "{top}");
        }
        for (frames, time) in sandbox.read("out.folded").lines().map(|line| line.rsplit_once(' ').unwrap()) {
            let places = frames.rsplit(';').filter_map(|frame| frame.strip_suffix(')')?.split_once(" ("));
            let place = places.map(|own| own.1).find(|own| !own.starts_with("linear.py")).unwrap();
            *folded.entry(place.to_owned()).or_default() += time.parse::<i64>().unwrap();
        }
        assert_eq!(folded, wanted);
    }
    let wrong = sandbox.gpu_prof("export -f out.gpuprof --sink pprof --sink-option weight=idel").go();
    wrong.exits(2).says("idle");
}

#[test]
fn perfetto_and_the_tables_have_each_calls_line_and_stack() {
    let (readers, sandbox) = (or_skip!(Readers::get()), Sandbox::new());
    training(&sandbox, "gil 2ms score.py:3 score", "--sink perfetto=t.pftrace --sink parquet=t");
    let [launches] = readers.perfetto(
        &sandbox,
        "t.pftrace",
        ["SELECT extract_arg(arg_set_id, 'debug.line') AS line, count(*) FROM slice
          WHERE extract_arg(arg_set_id, 'debug.stack') LIKE '%linear.py:99%' GROUP BY line"],
    );
    assert_eq!(readers::lines(&launches), ["4|20"]);
    let [joined, held] = readers.duckdb(
        &sandbox,
        "t",
        [
            "SELECT c.file, c.line, count(*) FROM 'calls/*/*.parquet' c JOIN 'stacks/*.parquet' s USING (process, stack)
             WHERE s.line = 99 AND NOT s.is_users GROUP BY ALL",
            "SELECT DISTINCT line, holder_file, holder_line FROM 'stack_samples/*/*.parquet'",
        ],
    );
    assert_eq!([joined, held].map(|own| readers::lines(&own)), [["model.py|4|20"], ["12|score.py|3"]]);
}

#[test]
fn our_own_exports_and_a_merged_file_read_back_with_their_lines() {
    let sandbox = Sandbox::new();
    training(&sandbox, "", "--sink json=t.json --sink sqlite=t.sqlite");
    sandbox.gpu_prof("merge out.gpuprof -o t.gpuprof").go().exits(0);
    let wanted = sandbox.columns("out.gpuprof -r lines", &TIMES);
    for file in ["t.json", "t.sqlite", "t.gpuprof"] {
        assert_eq!(sandbox.columns(&format!("{file} -r lines"), &TIMES), wanted, "{file}");
    }
}

#[test]
fn pytorchs_stacks_give_lines_modules_and_the_caller_of_the_backward_pass() {
    let python = |name: &str, start: u32, length: u32| {
        format!(r#""cat": "python_function", "name": "{name}", "pid": 7, "tid": 7, "ts": {start}, "dur": {length}"#)
    };
    let launch = |id: u32, thread: u32, start: u32| {
        let args = format!(r#""ts": {start}, "dur": 5, "args": {{"device": 0, "stream": 7, "correlation": {id}}}"#);
        [("cuda_runtime", "cudaLaunchKernel", 7, thread), ("kernel", "gemm", 0, 7)].map(|(kind, name, pid, tid)| {
            format!(r#""cat": "{kind}", "name": "{name}", "pid": {pid}, "tid": {tid}, {args}"#)
        })
    };
    let frames = [
        python("train.py(20): main", 1000, 9000),
        python("nn.Module: Net_0", 1010, 100),
        python("model.py(3): forward", 1020, 80),
        python("torch/nn/modules/linear.py(124): forward", 1030, 60),
        python("data.py(8): load", 1200, 4790),
        python("torch/_tensor.py(566): backward", 6000, 200),
        python("<built-in method run_backward of torch._C._EngineBase object at 0x7f00>", 6010, 180),
    ];
    let events = frames.into_iter().chain([launch(1, 7, 1040), launch(2, 8, 6050), launch(3, 7, 6300)].concat());
    let (sandbox, events) = (Sandbox::new(), Vec::from_iter(events.map(|own| format!(r#"{{"ph": "X", {own}}}"#))));
    sandbox.write("t.json", format!(r#"{{"schemaVersion": 1, "traceEvents": [{}]}}"#, events.join(",")));
    let rows = sandbox.columns("t.json -r lines", &TIMES[..4]);
    assert_eq!(rows, ["data.py|8|0|0", "train.py|20|10000|2", "model.py|3|5000|1"]);
    let modules = sandbox.columns("t.json -r modules", &["Module", "GPU Time (ns)", "Backward GPU Time (ns)"]);
    assert_eq!(modules, ["Net_0|5000|0", "(no module)|5000|5000"]);
}

#[test]
fn the_backtraces_of_nsys_give_functions() {
    let sandbox = Sandbox::new();
    Export::new(&sandbox).launch("1.1", [10, 20], [30, 70], "scale(float *)").sql(
        "ALTER TABLE CUPTI_ACTIVITY_KIND_RUNTIME ADD callchainId DEFAULT 5;
         CREATE TABLE CUDA_CALLCHAINS (id, symbol, module, unresolved, originalIP, stackDepth);
         INSERT INTO StringIds VALUES (90, '0x7f00'), (91, '/usr/lib/libcuda.so.1'), (92, 'step'), (93, '/src/app'), (94, 'main'),
           (95, 'cudaLaunchKernel'), (96, 'scale(float*)');
         INSERT INTO CUDA_CALLCHAINS VALUES (5, 94, 93, NULL, 0, 4), (5, 90, 91, 1, 0, 0), (5, 95, 93, NULL, 0, 1),
           (5, 96, 93, NULL, 0, 2), (5, 92, 93, NULL, 0, 3)",
    );
    let rows = sandbox.columns("t.sqlite -r lines:all", &["File", "Function", "GPU Time (ns)"]);
    assert_eq!(rows, ["/src/app|step|40", "/src/app|main|"]);
}
