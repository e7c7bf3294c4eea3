//! The Python package `gpu_prof`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use gpu_prof_sink_tables::Table;
use serde_json::{Value, json};

use crate::fakes::{Fakes, fetched};
use crate::sandbox::{GPU_PROF, Go, Sandbox, checkout};

/// With the package and the command where it finds them.
fn finding_both(mut command: Command) -> Option<Command> {
    let packages = [checkout().join("python"), fetched("GPU_PROF_TEST_READERS")?];
    let path = format!("{}:{}", Path::new(GPU_PROF).parent()?.display(), std::env::var("PATH").unwrap());
    command.env("PYTHONPATH", std::env::join_paths(packages).unwrap()).env("PATH", path);
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    Some(command)
}

#[test]
fn pandas_polars_and_duckdb_have_the_kernel_totals_of_stats_and_findings_are_those_of_explain() {
    let (sandbox, trace) = (Sandbox::new(), checkout().join("tests/planted/garbage-stacks.gpuprof"));
    let parsed =
        |command: &mut Command| serde_json::from_str::<Value>(&command.arg(&trace).go().exits(0).stdout).unwrap();
    let seen =
        parsed(or_skip!(finding_both(sandbox.command("python3"))).arg(checkout().join("tests/readers/package.py")));

    let rows = parsed(&mut sandbox.gpu_prof("stats -r kernels --format json"));
    let totals = rows.as_array().unwrap().iter().map(|row| (row["Name"].as_str().unwrap(), &row["Total Time (ns)"]));
    let totals = BTreeMap::from_iter(totals);
    assert!(totals.len() > 1);
    assert_eq!(seen["totals"], json!([totals, totals, totals]));

    let mut findings = parsed(&mut sandbox.gpu_prof("explain --format json"))["findings"].take();
    findings.as_array_mut().unwrap().iter_mut().for_each(|own| own["details"] = json!({}));
    assert_eq!((&seen["findings"], &seen["findings"][0]["kind"]), (&findings, &json!("garbage_collection")));
    let mut tables = Table::all().map(Table::name);
    tables.sort_unstable();
    assert_eq!((&seen["steps"], &seen["tables"]), (&json!([5, 6]), &json!(tables[..])));
}

#[test]
fn each_block_has_its_own_kernels_and_lines_though_cuda_had_started() {
    let (sandbox, script) = (Sandbox::new(), checkout().join("tests/workloads/blocks_on_fake.py"));
    let mut python = or_skip!(finding_both(sandbox.command("python3")));
    python.arg(script).envs(or_skip!(Fakes::get()).machine()).env("FAKE_CUPTI_DEVICES", "1");
    let ran = python.env("TMPDIR", sandbox.path("")).go().exits(0).says("To read it: gpu-prof explain '");
    assert!(!ran.stderr.to_lowercase().contains("warning"), "{}", ran.stderr);
    ran.prints(
        "Another gpu_prof.profile() block is open. It records all threads, so one is enough.\n\
         {'name': ['first', 'of_a_thread'], 'function': ['launch', 'launch'], 'n': [3, 1]}\n\
         {'name': ['second'], 'function': ['launch'], 'n': [1]}\n\
         ['Fake GPU'] 0\n\
         False True\n",
    );
    assert!(sandbox.path("first %p.gpuprof").is_file());
    assert!(!sandbox.files_in("").iter().any(|name| name.starts_with("gpu-prof-")), "the agent's folder is left");
}

#[test]
fn blocks_are_the_windows_of_a_program_that_gpu_prof_runs() {
    let sandbox = Sandbox::new();
    let mut run = or_skip!(finding_both(sandbox.run("--start profiler-api -- python3")));
    let ran = run.arg(checkout().join("tests/workloads/blocks_on_fake.py")).envs(or_skip!(Fakes::get()).machine()).go();
    let stdout = ran.exits(0).stdout;
    assert!(stdout.contains("{'name': ['second'], 'function': ['launch'], 'n': [1]}"), "{stdout}");
    assert_eq!(sandbox.info().count("kernels"), 5);
}

#[test]
fn mistakes_are_told_with_their_remedy_and_simulated_data_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.run("--backend mock -- true").go().exits(0);
    let script = "import gpu_prof, sys\n\
        run = gpu_prof.load(sys.argv[1])\n\
        run.explain()\n\
        for wrong in [lambda: gpu_prof.load('absent'), lambda: run.query('SELECT nme FROM kernels'), gpu_prof.profile]:\n\
        \x20 try: wrong()\n\
        \x20 except (OSError, gpu_prof.GpuProfError) as error: print(error, file=sys.stderr)";
    let mut python = or_skip!(finding_both(sandbox.command("python3")));
    let ran = python.args(["-c", script, crate::sandbox::RECORDING]).go().exits(0);
    ran.says("No such file").says("Did you mean name?").says("No NVIDIA driver");
}
