//! Sink plugins, each built outside the workspace as its author would.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::made_up::{Rank, US};
use crate::sandbox::{Go, Sandbox, checkout};
use crate::traces::zoo;

fn compile(sandbox: &Sandbox, source: &str, library: &str, flags: &str) {
    for file in [source, "crates/plugin/include/gpu_prof_plugin.h"].map(Path::new) {
        sandbox.write(
            &format!("c/{}", file.file_name().unwrap().display()),
            std::fs::read(checkout().join(file)).unwrap(),
        );
    }
    sandbox.write(library, "");
    let mut cc = sandbox.command("cc");
    cc.args("-std=c99 -pedantic -Wall -Wextra -shared -fPIC -fvisibility=hidden -I c -o".split(' ')).arg(library);
    cc.args(std::env::var_os("CI").map(|_| "-Werror")).args(flags.split_whitespace());
    cc.arg(Path::new("c").join(Path::new(source).file_name().unwrap())).go().exits(0);
}

/// Builds `tests/fakes/plugin.c`.
pub fn c_plugin(sandbox: &Sandbox, library: &str, flags: &str) {
    compile(sandbox, "tests/fakes/plugin.c", library, flags);
}

pub fn example_in_c(sandbox: &Sandbox, library: &str) {
    compile(sandbox, "examples/plugins/c/count_events.c", library, "");
}

/// Builds a copy of the Rust example, with its source edited. Its dependencies are kept from one run to the next.
fn rust_plugin(sandbox: &Sandbox, name: &str, edit: impl Fn(String) -> String) {
    let example = |file| std::fs::read_to_string(checkout().join("examples/plugins/rust").join(file)).unwrap();
    let manifest =
        example("Cargo.toml").replace("../../..", checkout().to_str().unwrap()).replace("count-events", name);
    sandbox.write("rust/Cargo.toml", manifest);
    sandbox.write("rust/src/lib.rs", edit(example("src/lib.rs")));
    std::fs::copy(checkout().join("Cargo.lock"), sandbox.path("rust/Cargo.lock")).unwrap();
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--target-dir"]).arg(&built).current_dir(sandbox.path("rust")).go().exits(0);
    let library = format!("lib{name}.so");
    std::fs::copy(built.join("debug").join(&library), sandbox.path(library)).unwrap();
}

fn counts_as_info_does(sandbox: &Sandbox, library: &str, threshold: &str) {
    sandbox.run(&format!("--backend mock --sink {library}=counts.txt -- true")).go().exits(0);
    assert!(sandbox.read("counts.txt").starts_with("# SIMULATED"));
    let corpus = if cfg!(has_corpus) { crate::corpus::traces(&["nsys", "nvprof", "kineto"]) } else { Vec::new() };
    for trace in [sandbox.path("out.gpuprof"), zoo()].iter().chain(&corpus).map(|trace| trace.to_str().unwrap()) {
        let printed = sandbox
            .gpu_prof(&format!("export {trace} --sink {library} --sink-option {threshold}"))
            .go()
            .exits(0)
            .stdout;
        let info = sandbox.info_of(trace);
        let kinds = ["kernels", "copies", "memsets", "calls", "ranges", "marks", "measurements", "samples"];
        let durations = sandbox.columns(&format!("{trace} -r gpu_trace --kernels ."), &["Duration (ns)"]);
        let slow = durations.iter().filter(|duration| duration.parse::<u64>().unwrap() > 5000).count();
        let counts = kinds.map(|kind| format!("{kind} {}\n", info.count(kind))).concat();
        assert!(printed.ends_with(&format!("{counts}slow_kernels {slow}\n")), "{trace}: {printed}");
        let warnings = printed.lines().filter(|line| line.starts_with('#') && !line.contains("SIMULATED")).count();
        assert_eq!(warnings, info.0["health"].as_array().unwrap().len(), "{trace}");
    }
    sandbox
        .run(&format!("-f --sink {library} --sink-option treshold=1 -- echo started"))
        .go()
        .exits(2)
        .says("threshold")
        .prints("");
}

#[test]
fn the_c_example_counts_the_events_that_info_does() {
    let sandbox = Sandbox::new();
    example_in_c(&sandbox, "libcount.so");
    counts_as_info_does(&sandbox, "./libcount.so", "threshold_ns=5000");
}

#[test]
fn the_rust_example_counts_the_events_that_info_does() {
    let sandbox = Sandbox::new();
    rust_plugin(&sandbox, "count", |source| source);
    counts_as_info_does(&sandbox, "./libcount.so", "threshold=5us");
}

#[test]
fn a_rust_plugin_is_given_every_field_and_its_panic_is_its_own() {
    let sandbox = Sandbox::new();
    let text_sink = std::fs::read_to_string(checkout().join("crates/sinks/sink-text/src/lib.rs")).unwrap();
    let export = "\ngpu_prof_plugin::export_sink!(|_| Ok(TextSink::new(io::stdout())));";
    rust_plugin(&sandbox, "text", |_| {
        text_sink.replace("gpu_prof_core", "gpu_prof_plugin").replace("gpu_prof_strings", "gpu_prof_plugin") + export
    });
    for trace in [zoo(), checkout().join("tests/recordings/version-1.gpuprof")] {
        let print = |sink: &str| {
            let printed = sandbox.gpu_prof("export -o - --sink").arg(sink).arg(&trace).go().exits(0).stdout;
            crate::readers::sorted(printed.lines().map(str::to_owned).collect())
        };
        assert_eq!(print("libtext.so"), print("text"));
    }

    rust_plugin(&sandbox, "panics", |source| {
        source.replace("self.counts += batch.counts();", "assert!(batch.is_empty(), \"oh no\");")
    });
    sandbox.simulate("kernel k 1us", "--sink libpanics.so=x --sink text").exits(1).says("failed: it panicked: oh no");
    assert!(sandbox.read("out.txt").contains("\tkernel\tk\t") && !sandbox.path("x").exists());
}

#[test]
fn plugins_and_sqlite_are_given_operators_and_collectives() {
    let sandbox = Sandbox::new();
    let mut rank = Rank::new(&sandbox, "job", "host", 0, 0);
    rank.operator("aten::mm", "[[8, 64]]", [10 * US, 30 * US]).collective("AllReduce", "world", 5, [40 * US, 50 * US]);
    rank.end();
    compile(&sandbox, "tests/fakes/operators_plugin.c", "libc_kinds.so", "");
    rust_plugin(&sandbox, "kinds", |source| {
        let print = r#"batch.collectives.iter().for_each(|own| println!("{} {} {}", name(own.operation), name(own.communicator), own.sequence.unwrap()));
            batch.operators.iter().for_each(|own| println!("{} {} {}", name(own.name), name(own.shapes), own.span.duration()));"#;
        let source = source.replace("fn write(&mut self, _: &Run", "fn write(&mut self, run: &Run");
        source.replace("self.counts += batch.counts();", &format!("let name = |id| run.names.get(id); {print}"))
    });
    for plugin in ["./libc_kinds.so", "./libkinds.so"] {
        let printed = sandbox.gpu_prof(&format!("export job --sink {plugin}")).go().exits(0).stdout;
        assert!(printed.contains("AllReduce world 5\n") && printed.contains("aten::mm [[8, 64]] 20000\n"), "{printed}");
    }
    let ran = sandbox.simulate("alloc a 5GB device=3\nalloc b 6GB device=3", "--sink ./libc_kinds.so").exits(0);
    ran.prints("5000000000 of 5000000000 on 3\n6000000000 of 11000000000 on 3\n");

    sandbox.gpu_prof("export job -o job.sqlite").go().exits(0);
    let database = rusqlite::Connection::open(sandbox.path("job.sqlite")).unwrap();
    let one = |sql: &str| database.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(
        [one("SELECT duration_ns FROM GPU_PROF_OPERATORS"), one("SELECT sequence FROM GPU_PROF_COLLECTIVES")],
        [20_000, 5]
    );
}

#[test]
fn the_rust_crate_exports_what_the_manual_lists() {
    let read = |path: &str| std::fs::read_to_string(checkout().join(path)).unwrap();
    let (source, manual) = (read("crates/plugin/src/lib.rs"), read("docs/sinks.md"));
    let lists = source.split("pub use ").skip(1).map(|rest| rest.split(['{', '}']).nth(1).unwrap());
    let exported =
        BTreeSet::from_iter(lists.flat_map(|list| list.split([',', ' ', '\n'])).filter(|name| !name.is_empty()));
    let table = manual.split_once("| The crate exports |").unwrap().1.split("\n\n").next().unwrap();
    let listed = BTreeSet::from_iter(
        table.split('`').skip(1).step_by(2).filter(|name| !["Options", "export_sink!"].contains(name)),
    );
    assert_eq!(exported, listed);
}

#[test]
fn a_plugin_that_cannot_be_used_is_refused_before_the_program_starts() {
    let sandbox = Sandbox::new();
    sandbox.simulate("kernel k 1us", "").exits(0);
    c_plugin(&sandbox, "libnewer.so", "-DABI=7");
    c_plugin(&sandbox, "libother.so", "-Dgpu_prof_plugin_entry=other");
    c_plugin(&sandbox, "libneedy.so", "-Draise=not_defined_anywhere");
    sandbox.write("libtext.so", "not a library, but long enough to be looked at as one by the dynamic loader");
    for (plugin, words) in [
        ("./libnone.so", "libnone.so is missing"),
        ("none", "A plugin is named by its path, or put in"),
        ("./libnewer.so", "has ABI version 7, and this gpu-prof has version 1"),
        ("./libother.so", "does not define gpu_prof_plugin_entry"),
        ("./libneedy.so", "undefined symbol: not_defined_anywhere"),
        ("./libtext.so", "invalid ELF header"),
    ] {
        sandbox.run(&format!("--force --sink {plugin} -- echo started")).go().exits(2).says(words).prints("");
    }
    assert_eq!(sandbox.info().count("kernels"), 1);
}

#[test]
fn a_plugin_that_fails_or_crashes_costs_only_its_own_output() {
    let sandbox = Sandbox::new();
    c_plugin(&sandbox, "libbad.so", "");
    for (action, words) in [
        ("fail", "failed: the server said no"),
        ("crash", "was killed by SIGILL"),
        ("exit", "before it had finished"),
        ("crash-late", "as it was closed"),
    ] {
        let flags = format!("-f --sink text=a --sink libbad.so=bad --sink text=b --sink-option do={action}");
        sandbox.simulate("kernel k 1us", &flags).exits(1).says("the plugin libbad.so").says(words);
        assert!(sandbox.read("a").contains("\tkernel\tk\t") && sandbox.read("a") == sandbox.read("b"));
        assert!(!sandbox.path("bad").exists() && sandbox.info().count("kernels") == 1);
        sandbox.run(&format!("--backend mock {flags} -- sh -c")).arg("exit 3").go().exits(3);
    }
}

#[test]
fn a_plugin_is_found_by_name_or_beside_its_config_and_gets_its_options() {
    let sandbox = Sandbox::new();
    ["user/gpu-prof/plugins/libmine.so", "site/theirs.so", "project/libown.so"]
        .iter()
        .for_each(|path| c_plugin(&sandbox, path, ""));
    let options = "options = { text = '2ms', number = 3, list = [1, 'a'], table.on = true }";
    sandbox.write("project/run.toml", format!("[[sink]]\nkind = './libown.so'\n{options}\n"));
    let printed = "list=[1,\"a\"]\nnumber=4\ntable={\"on\":true}\ntext=2ms\n";
    sandbox.simulate("kernel k 1us", "-c project/run.toml --sink-option number=4").exits(0).prints(printed);

    sandbox.gpu_prof("export out.gpuprof --sink mine --sink-option a=b=c").go().exits(0).prints("a=b=c\n");
    sandbox.gpu_prof("export out.gpuprof --sink mnie").go().exits(2).says("did you mean `mine`");
    sandbox.gpu_prof("export out.gpuprof --sink theirs").go().exits(2);
    sandbox.gpu_prof("export out.gpuprof --sink theirs").env("GPU_PROF_PLUGIN_PATH", ":site").go().exits(0);
}

#[test]
fn a_plugin_is_never_in_the_profiled_program() {
    let sandbox = Sandbox::new();
    c_plugin(&sandbox, "libmine.so", "");
    let maps = sandbox.run("--backend mock --sink libmine.so -- cat /proc/self/maps").go().exits(0).stdout;
    assert!(maps.contains("libgpu_prof_agent") && !maps.contains("libmine"));
}
