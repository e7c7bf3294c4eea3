//! The examples with which each command's `--help` ends.

use clap::Command;

/// What it is for, and the words after `gpu-prof`.
type Example = (&'static str, &'static str);

const EXAMPLES: &[(&str, &[Example])] = &[
    (
        "run",
        &[
            ("Profile a program", "run -- python train.py"),
            ("Add PyTorch's operators and modules", "run --trace torch -- python train.py"),
            (
                "Record only the 11th to 15th NVTX range named step",
                "run --start range:step --skip 10 --count 5 -- ./app",
            ),
            ("Profile all ranks of a job", "run -o job.gpuprof -- torchrun --nproc-per-node 8 train.py"),
            ("Keep only the last minute of a long job", "run --keep 60s -- python train.py"),
        ],
    ),
    (
        "stats",
        &[
            ("GPU time, idle time and waits by source line", "stats train.gpuprof -r lines"),
            ("The kernels of three steps, as CSV", "stats train.gpuprof -r kernels --steps 3-5 --format csv"),
            ("All of nsys's reports, one file each", "stats train.gpuprof -o reports"),
        ],
    ),
    (
        "explain",
        &[
            ("Find the bottlenecks of a run", "explain train.gpuprof"),
            ("Look at one step", "explain train.gpuprof --steps 5"),
            ("Read another profiler's trace, and print JSON", "explain report.sqlite --format json"),
        ],
    ),
    (
        "annotate",
        &[
            ("Show the five longest kernels of a `run --stalls`", "annotate app.gpuprof"),
            ("Choose kernels by name", "annotate app.gpuprof --kernels 'gemm|softmax'"),
        ],
    ),
    (
        "diff",
        &[
            ("See what a change did", "diff train.gpuprof train-2.gpuprof"),
            ("Fail a CI job on a slowdown of over 5%", "diff train.gpuprof train-2.gpuprof --fail-over 5%"),
        ],
    ),
    (
        "view",
        &[
            ("Write train.html and open it", "view train.gpuprof"),
            (
                "Write a page of one step, to copy to another machine",
                "view train.gpuprof --steps 5 --no-open -o step.html",
            ),
        ],
    ),
    (
        "query",
        &[
            ("List the tables and their columns", "query --schema"),
            ("GPU time by step", "query train.gpuprof 'SELECT step, sum(duration_ns) FROM kernels GROUP BY step'"),
            ("Print JSON", "query train.gpuprof --format json 'SELECT DISTINCT name FROM kernels'"),
        ],
    ),
    (
        "export",
        &[
            ("Write a trace for ui.perfetto.dev", "export train.gpuprof -o train.pftrace"),
            ("Write stacks for a flame graph", "export train.gpuprof --sink folded"),
            ("Write tables for pandas, DuckDB or Spark", "export train.gpuprof --sink parquet -o tables"),
        ],
    ),
    (
        "merge",
        &[
            ("Pack one step into a small file", "merge train.gpuprof --steps 5 -o step.gpuprof"),
            ("Convert an nsys report once, for faster reading", "merge report.nsys-rep -o report.gpuprof"),
        ],
    ),
    (
        "info",
        &[
            ("See what was recorded, with all warnings", "info train.gpuprof"),
            ("Print the same as JSON", "info train.gpuprof --format json"),
        ],
    ),
    ("top", &[("Watch a running job", "top train.gpuprof"), ("Print one snapshot", "top train.gpuprof --once")]),
    ("dump", &[("Save what a running job holds now", "dump train.gpuprof -o now.gpuprof")]),
    (
        "start",
        &[
            ("Record until `gpu-prof stop`", "start server.gpuprof"),
            ("Record for five seconds", "start server.gpuprof --duration 5s"),
        ],
    ),
    ("stop", &[("Stop recording, and leave the job running", "stop server.gpuprof")]),
    (
        "counters list",
        &[
            ("List the counters of this machine's GPU", "counters list"),
            ("Search those of an H100, with no GPU", "counters list 'dram|flop' --chip gh100"),
        ],
    ),
    ("counters plan", &[("Count the passes that a list needs", "counters plan roofline,ipc --chip gh100")]),
    ("doctor", &[("Check this machine", "doctor"), ("Check what a run file would use", "doctor -c config/train.toml")]),
    ("demo", &[("Try gpu-prof", "demo"), ("Also write the HTML page", "demo -o tried.gpuprof --sink html")]),
    (
        "env",
        &[
            ("Print exports for a shell to `eval`", "env -o service.gpuprof"),
            ("Print NAME=VALUE lines for systemd or Docker", "env -o unit.gpuprof --format plain"),
        ],
    ),
    ("completions", &[("Print the script for ~/.bashrc to `eval`", "completions bash")]),
];

pub fn add_to(root: Command) -> Command {
    root.mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        with_examples(command, &name)
    })
}

/// A command with subcommands has theirs.
fn with_examples(command: Command, name: &str) -> Command {
    let own = EXAMPLES.iter().filter(|(of, _)| *of == name || of.split(' ').next() == Some(name));
    let lines =
        own.flat_map(|(_, examples)| *examples).map(|(about, words)| format!("\n  # {about}\n  gpu-prof {words}"));
    let lines = String::from_iter(lines);
    if lines.is_empty() {
        return command;
    }
    let before = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
    command.after_help(format!("{before}Examples:{lines}")).mut_subcommands(|inner| {
        let name = format!("{name} {}", inner.get_name());
        with_examples(inner, &name)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn each_example_parses_as_its_command() {
        for (name, examples) in EXAMPLES {
            for (_, words) in *examples {
                let parsed = Cli::command().try_get_matches_from(shlex::split(&format!("gpu-prof {words}")).unwrap());
                assert!(words.starts_with(name) && parsed.is_ok(), "{words}: {parsed:?}");
            }
        }
    }
}
