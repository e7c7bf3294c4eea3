//! Config files, variables and flags.

use std::fmt::Write;

use crate::sandbox::{Go, Sandbox, checkout};

#[test]
fn each_layer_overrides_the_one_below() {
    let sandbox = Sandbox::new();
    let run = || sandbox.gpu_prof("run -q -c run.toml");
    sandbox.write("run.toml", "command = ['true']");
    sandbox.write("system.toml", "output = 'by-system'");
    run().go().exits(0);
    sandbox.write("user/gpu-prof/config.toml", "output = '../../by-user'");
    run().go().exits(0);
    sandbox.write("run.toml", "command = ['true']\noutput = 'by-file'");
    run().go().exits(0);
    run().env("GPU_PROF_OUTPUT", "by-variable").go().exits(0);
    run().env("GPU_PROF_OUTPUT", "by-variable").args(["-o", "by-flag"]).go().exits(0);
    let made: Vec<_> = sandbox.files_in("").into_iter().filter(|name| name.starts_with("by-")).collect();
    assert_eq!(made, ["by-file", "by-flag", "by-system", "by-user", "by-variable"]);
}

#[test]
fn the_backend_is_swapped_with_no_change_to_the_run_file() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "run.toml",
        "command = ['true']\nbackend = 'auto'\nforce = true\n[backends.rocm]\ncounters = ['SQ_WAVES']",
    );
    let is_simulated = |flags: &str, variable: &str| {
        sandbox.run(&format!("-c run.toml {flags}")).env("GPU_PROF_BACKEND", variable).go().exits(0);
        sandbox.info().0["simulated"] == true
    };
    assert_eq!(
        [is_simulated("", ""), is_simulated("--backend mock", ""), is_simulated("", "mock")],
        [false, true, true]
    );
    sandbox.write("system.toml", "backend = 'mock'");
    assert_eq!([is_simulated("", ""), is_simulated("--backend auto", "")], [true, false]);
}

#[test]
fn no_config_is_taken_from_the_current_folder_unasked() {
    let sandbox = Sandbox::new();
    ["gpu-prof.toml", "config.toml", "gpu-prof/config.toml"]
        .iter()
        .for_each(|name| drop(sandbox.write(name, "not = toml")));
    sandbox.run("-- true").env("XDG_CONFIG_HOME", ".").go().exits(0);
}

#[test]
fn a_run_file_reads_alike_from_windows_and_its_paths_are_relative_to_it() {
    let source = "command = ['sh', 'job.sh']\noutput = 'runs/a.gpuprof'\nbackend = 'mock'\n\n[env]\nWHO = 'wörld'\n\n\
        [trace]\nwhat = ['gpu']\nstart = 'range:step'\nskip = 1\ncount = 2\n\n\
        [backends.mock]\nscenario = 'steps.scenario'\n\n[[sink]]\nkind = 'text'\npath = 'a.txt'\n";
    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    for saved in [
        source.as_bytes().to_vec(),
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("project/run.toml", saved);
        sandbox.write("project/job.sh", "echo $WHO");
        sandbox.write("project/steps.scenario", "\u{feff}repeat 5\r\nrange step\r\nkernel k 1us\r\nend\r\nend\r\n");
        sandbox.gpu_prof("run -c project/run.toml").go().exits(0).prints("wörld\n");
        let info = sandbox.info_of("project/runs/a.gpuprof");
        assert_eq!(
            (info.count("kernels"), info.count("calls"), sandbox.read("project/a.txt").matches("\tkernel\t").count()),
            (2, 0, 2)
        );
        // A start from a higher layer leaves the file's skip and count behind.
        sandbox.run("-c project/run.toml --start launch --force").go().exits(0);
        assert_eq!(sandbox.info().count("kernels"), 5);
    }
}

#[test]
fn a_wrong_config_gets_its_line_and_a_suggestion_before_anything_starts() {
    let (sandbox, mut shown) = (Sandbox::new(), String::new());
    for wrong in [
        "ouptut = 'a'",
        "[trace]\nskp = 1",
        "[trace]\noutput = 'a'",
        "[trase]\nskip = 1",
        "skip = 3",
        "backend = 'cupit'",
        "[trace]\nwhat = [\n  'gpu',\n  'marker',\n]",
        "[trace]\nwhat = 'gpu'",
        "[trace]\nwhat = []",
        "[trace]\nstart = 'profiler_api'",
        "[trace]\nskip = 'ten'",
        "[trace]\nskip = -1",
        "[trace]\ncount = 0",
        "[trace]\n\nskip = 2",
        "[trace]\ndelay = 10",
        "[trace]\ndelay = '10 parsecs'",
        "[trace]\ndelay = 10s",
        "[trace]\nflush_interval = '0ms'",
        "[env]\nTHREADS = 4",
        "command = 'python train.py'",
        "command = ['sleep', 5]",
        "command = []",
        "[backends.cupti]\nlibary = 'a'",
        "[[sink]]\nkind = 'txt'",
        "[[sink]]\npath = 'a'",
        "[sink]\nkind = 'text'",
        "[counters]\nnames = 'ipc'",
        "[counters]\nname = ['ipc']",
        "[counters]\nlaunches = 0",
        "[counters]\nderived.rate = 'ipc *'",
        "output = “a”",
        "output = \"C:\\Users\\me\"",
        "output = 'a'\noutput = 'b'",
        "\"\\u001b[2J\" = 1",
    ] {
        sandbox.write("run.toml", format!("# A run.\n{wrong}\n"));
        writeln!(shown, "{}", sandbox.run("-c run.toml -- touch ran").go().exits(2).stderr).unwrap();
    }
    assert_eq!(sandbox.files_in(""), ["no-driver", "run.toml"]);
    insta::assert_snapshot!(shown.replace(sandbox.path("").to_str().unwrap(), ""));
}

#[test]
fn wrong_flags_variables_and_scenarios_are_refused_alike() {
    let sandbox = Sandbox::new();
    sandbox.run("--start rnage:x -- true").go().exits(2).says("did you mean `range:NAME`");
    sandbox.run("--skip 2 -- true").go().exits(2).says("needs --start range:NAME");
    sandbox.run("-c missing.toml -- true").go().exits(2).says("cannot read the config missing.toml");
    sandbox
        .run("-- true")
        .env("GPU_PROF_DELAY", "5")
        .go()
        .exits(2)
        .says("GPU_PROF_DELAY=5")
        .says("a number and a unit");
    sandbox
        .simulate("sync\nkernal k 1us", "")
        .exits(2)
        .says("test.scenario:2: unknown step `kernal`; did you mean `kernel`");
}

#[test]
fn the_examples_are_valid() {
    let examples = std::fs::read_dir(checkout().join("config")).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> =
        examples.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect();
    assert!(examples.len() >= 3);
    examples.iter().for_each(|path| drop(Sandbox::new().gpu_prof("doctor -c").arg(path).go().exits(0)));
    Sandbox::new()
        .run("-c")
        .arg(checkout().join("config/simulated.toml"))
        .go()
        .exits(0)
        .says("all_reduce was launched at train.py:35 but never finished");
}
