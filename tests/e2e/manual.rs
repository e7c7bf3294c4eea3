//! The README and `docs/`: what is generated is current, links lead somewhere, commands run as they are written,
//! and the output that is shown is what they print.

#[path = "../../xtask/src/gpu_test/transcript.rs"]
mod transcript;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use self::transcript::Action;
use crate::amd::Amd;
use crate::fakes::fetched;
use crate::sandbox::{GPU_PROF, Go, Sandbox, checkout};
use crate::stalls::Sampled;
use crate::traces::{kineto, zoo};

/// These build, install or benchmark, which takes too long here.
const NOT_RUN: [&str; 9] = [
    "cargo ",
    "rustup ",
    "pip ",
    "tar ",
    "micromamba ",
    "nvcc ",
    "NSYS=",
    "pack/",
    "python3 examples/sql/summarise.py spark",
];
/// Stand-ins for a user's programs, and for launchers, which pass over their own options.
const PROGRAMS: [(&str, &str); 4] = [
    ("app solver start-service bin/torchrun", "exit 0"),
    ("bin/python", r#"[ "$1" != serve.py ] || until [ -e served ]; do sleep 0.05; done"#),
    ("bin/mpirun bin/srun", r#"until [ "$1" = gpu-prof ]; do shift; done; GPU_PROF_JOB=job RANK=0 exec "$@""#),
    ("bin/nsys", r#"until [ "$1" = -o ] || [ "$1" = --output ]; do shift; done; cp report.sqlite "$2""#),
];

#[test]
fn what_is_generated_is_current() {
    let files = [
        ("config/schema.json", "config-schema"),
        ("docs/commands.md", "reference commands"),
        ("docs/config-keys.md", "reference keys"),
    ];
    for (file, command) in files {
        let (path, generated) = (checkout().join(file), Sandbox::new().gpu_prof(command).go().exits(0).stdout);
        if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
            fs::write(&path, &generated).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == generated, "{file} is stale: run `cargo xtask test --bless`");
        assert!(!generated.contains("` |  |\n") || file.ends_with("keys.md"), "an argument has no help");
    }
}

#[test]
fn completions_and_man_pages_have_the_stand_ins_and_nothing_hidden() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.gpu_prof("completions bash").go().exits(0).stdout);
    let script = r#". ./completions; COMP_WORDS=(gpu-prof "$@"); COMP_CWORD=$#
        $(complete -p gpu-prof | grep -o '_gpu[a-z_-]*') gpu-prof "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo " ${COMPREPLY[*]} ""#;
    let offer = |typed: &[&str]| sandbox.command("bash").args(["-c", script, "bash"]).args(typed).go().exits(0).stdout;
    let offered = offer(&[""]);
    assert!(offered.contains(" explain ") && offered.contains(" nvprof ") && !offered.contains("plugin"), "{offered}");
    assert_eq!(offer(&["run", "--flu"]).trim(), "--flush-interval");
    assert_eq!(offer(&["counters", "plan", "--ch"]).trim(), "--chip");
    sandbox.write("man/.keep", "");
    sandbox.gpu_prof("reference man man").go().exits(0);
    assert!(sandbox.read("man/gpu-prof-counters-plan.1").contains(r"\-\-chip"));
    assert!(sandbox.files_in("man").iter().all(|page| !page.contains("reference")));
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = checkout().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.is_file()).chain([checkout().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_the_readme_lists_every_page() {
    let anchor = |heading: &str| {
        let is_kept = |c: char| c.is_alphanumeric() || " -_".contains(c);
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(|c| !is_kept(c), "").replace(' ', "-")
    };
    let readme = fs::read_to_string(checkout().join("README.md")).unwrap();
    for (path, text) in pages() {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("(docs/{name})")), "the README lacks {name}");
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0))
            .filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|own| own.starts_with('#') && anchor(own) == heading);
            assert!(
                target.exists() && (heading.is_empty() || has_heading(fs::read_to_string(target).unwrap())),
                "{name}: {link}"
            );
        }
    }
}

/// A folder with all that the pages speak of.
fn prepare(sandbox: &Sandbox, app: Option<String>) {
    let program = |name: &str, script: &str| {
        fs::set_permissions(sandbox.write(name, format!("#!/bin/sh\n{script}\n")), PermissionsExt::from_mode(0o755))
            .unwrap()
    };
    PROGRAMS.iter().for_each(|(names, script)| names.split(' ').for_each(|name| program(name, script)));
    symlink(GPU_PROF, sandbox.path("bin/gpu-prof")).unwrap();
    ["crates", "examples"].iter().for_each(|folder| symlink(checkout().join(folder), sandbox.path(folder)).unwrap());
    // A copy, since its run files write beside it.
    sandbox.command("cp").arg("-r").arg(checkout().join("config")).arg(".").go().exits(0);
    sandbox.write("tests/workloads/train_step.py", "");
    symlink(checkout().join("tests/planted"), sandbox.path("tests/planted")).unwrap();
    [".local/bin/.keep", "train.py"].iter().for_each(|name| _ = sandbox.write(name, ""));
    fs::copy(zoo(), sandbox.path("report.sqlite")).unwrap();
    sandbox.write("report.nsys-rep", "NVIDIA Tegra Profiler Report 1.\n");
    sandbox.write("att.txt", "att: TARGET_CU=1\n");
    sandbox.write("traces/rank0.pt.trace.json", kineto(0));
    sandbox.gpu_prof("rocprofv2 --kernel-trace -d out true").env("GPU_PROF_BACKEND", "mock").go().exits(0);
    if let Some(script) = app {
        program("app", &script);
        program("blur", &format!("{script} kernel blur 1"));
    }
}

/// As one script, in which a server goes on beside the lines after it.
fn script(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0));
    let lines = blocks.flat_map(str::lines).filter(|line| !NOT_RUN.iter().any(|start| line.starts_with(start)));
    let as_run = |line: &str| match line {
        _ if line.contains("--start manual") => {
            format!("{{ {line}\n}} & until ls server.gpuprof/*process*; do sleep 0.05; done\n")
        }
        _ if line.contains("--chip") => format!("GPU_PROF_BACKEND= {line}\n"),
        _ => format!("{line}\n"),
    };
    lines.map(as_run).collect()
}

fn samples_stalls(page: &str) -> bool {
    script(page).contains("run --stalls")
}

fn run_page(name: &Path, text: &str, cuda: &Path, readers: &Path, amd: &Amd) {
    let (sandbox, script, machine) = (Sandbox::new(), script(text), amd.with_stand_in(10000));
    let mut shell = sandbox.command("bash");
    let is_amd = name.ends_with("amd.md") || name.ends_with("rocprofv2.md");
    let app = machine
        .add_program(&mut sandbox.command("true"), "step")
        .get_args()
        .map(|own| format!(" {own:?}"))
        .collect::<String>();
    let sampled = samples_stalls(text).then(Sampled::get).flatten();
    prepare(&sandbox, is_amd.then(|| format!("exec{app}")).or(sampled.map(Sampled::program)));
    if let Some(sampled) = sampled {
        shell.envs(sampled.machine("lines"));
    } else if is_amd {
        machine.set_up(&mut shell).env("FAKE_SDK_THREAD_TRACE", sandbox.write("simulated.att", [0; 64]));
    } else {
        shell.env("GPU_PROF_BACKEND", "mock").env("GPU_PROF_CUPTI_LIBRARY", cuda.join("lib/libcupti.so.13"));
    }
    // Those that the page takes as given.
    for given in ["demo.gpuprof", "train.gpuprof"] {
        let is_made_first = script.split_once(given).is_none_or(|(before, _)| before.contains("train.py"));
        if !is_made_first {
            sandbox.gpu_prof(&format!("run --backend mock -o {given} -- true")).go().exits(0);
        }
    }
    let path = format!("{0}/bin:{0}/.local/bin:{1}", sandbox.path("").display(), std::env::var("PATH").unwrap());
    // The Python of a version manager needs the real home folder.
    let python = sandbox.command("python3").args(["-c", "import sys; print(sys.executable, end='')"]).go().stdout;
    symlink(python, sandbox.path("bin/python3")).unwrap();
    shell.envs([("PATH", &*path), ("BROWSER", "true")]).env("HOME", sandbox.path("")).env("PYTHONPATH", readers);
    let ran = shell.args(["-exc", &format!("trap 'touch served; wait' EXIT\n{script}")]).go();
    assert_eq!(ran.status, Some(0), "{}:\n{}", name.display(), ran.stderr);
}

/// Of those that need no running job, samples of stalls, or raw files of rocprof. A unit test parses the first two.
fn examples_in_help() -> String {
    let (sandbox, page) = (Sandbox::new(), fs::read_to_string(checkout().join("docs/commands.md")).unwrap());
    let mut script = String::new();
    for command in page.lines().filter_map(|line| line.strip_prefix("## ")) {
        let help = sandbox.gpu_prof(&format!("{command} --help")).go().exits(0).stdout;
        let examples = help.split_once("\nExamples:\n").unwrap_or_else(|| panic!("{command} has no examples")).1;
        let is_example = |line: &str| line.starts_with("  # ") || line.starts_with(&format!("  gpu-prof {command}"));
        assert!(examples.lines().count() >= 2 && examples.lines().all(is_example), "{help}");
        if !["start", "stop", "annotate", "merge-traces"].contains(&command) {
            script.extend(examples.lines().map(|line| format!("{}\n", line.trim_start())));
        }
    }
    script
}

#[test]
fn every_command_runs_as_it_is_written() {
    let (cuda, readers) = (or_skip!(fetched("GPU_PROF_TEST_CUDA")), or_skip!(fetched("GPU_PROF_TEST_READERS")));
    // Stalls are sampled on the fake CUPTI, and the counters before them on the mock backend.
    let split = |(name, text): (PathBuf, String)| {
        Vec::from_iter(text.split("\n## Warp stalls\n").map(|part| (name.clone(), part.to_owned())))
    };
    let (amd, mut pages) = (or_skip!(Amd::get()), Vec::from_iter(pages().into_iter().flat_map(split)));
    pages.push(("--help".into(), format!("```sh\n{}```", examples_in_help())));
    pages.retain(|(_, text)| !script(text).is_empty() && (!samples_stalls(text) || Sampled::get().is_some()));
    assert!(pages.len() > 12);
    std::thread::scope(|scope| {
        pages.iter().for_each(|(name, text)| _ = scope.spawn(|| run_page(name, text, &cuda, &readers, amd)));
    });
}

/// A line of `...` stands for any lines.
fn is_excerpt(shown: &str, printed: &str) -> bool {
    let line = |own: &str| if own == "..." { r"(?:.*\n)*".to_owned() } else { regex::escape(own) + r" *\n" };
    regex::Regex::new(&format!("^{}$", String::from_iter(shown.lines().map(line)))).unwrap().is_match(printed)
}

/// What the page's `run` lines would record is in `tests/walkthroughs`, from a real GPU.
fn compare_output(name: &Path, text: &str) -> usize {
    let (sandbox, mut compared) = (Sandbox::new(), 0);
    let set_up = r#"cp "$0"/examples/walkthroughs/* . && mkdir bin && ln -s "$G" bin && ln -s "$0"/tests "$0"/tests/walkthroughs/* ."#;
    sandbox.shell(set_up).arg(checkout()).go().exits(0);
    for action in transcript::actions(text) {
        match action {
            Action::Run(_) => {}
            Action::Edit(edit) => edit.apply(&sandbox.path("")).unwrap(),
            Action::Show { command, output } => {
                let script = format!("PATH=$PWD/bin:$PATH; {{ {command}\n}} 2>&1");
                let printed = sandbox.shell(&script).env("COLUMNS", "110").go().stdout;
                assert!(is_excerpt(&output, &printed), "{}: `{command}` now prints:\n{printed}", name.display());
                compared += 1;
            }
        }
    }
    compared
}

#[test]
fn the_output_that_is_shown_is_what_the_commands_print() {
    assert!(is_excerpt("...\nb\n", "a\nb\n") && !is_excerpt("b\n", "a\nb\n") && !is_excerpt("a\n", "a\nb\n"));
    for (name, text) in pages().iter().filter(|(_, text)| text.contains("```console\n")) {
        assert!(compare_output(name, text) > 0, "{}", name.display());
    }
}
