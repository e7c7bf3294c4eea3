//! Runs the targets of `tests/fuzz` under libFuzzer. Stable Rust can build it, as no sanitizer is asked for.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell;

const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
const LIMITS: [&str; 4] = ["-max_len=16384", "-timeout=10", "-rss_limit_mb=1024", "-close_fd_mask=2"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of tests/fuzz/seeds [default: all]
    targets: Vec<String>,
    /// For each
    #[arg(long, default_value_t = 600)]
    seconds: u32,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let root = shell::root()?;
    let names = fs::read_dir(root.join("tests/fuzz/seeds"))?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut all = names.collect::<Result<Vec<_>>>()?;
    all.sort();
    ensure!(arguments.targets.iter().all(|own| all.contains(own)), "the targets are {}", all.join(", "));
    all.retain(|own| arguments.targets.is_empty() || arguments.targets.contains(own));

    let (folder, mut failed) = (root.join("target/fuzzing"), Vec::new());
    let program = build(&folder)?;
    for target in all {
        let (inputs, log) = (folder.join("inputs").join(&target), folder.join(format!("{target}.log")));
        fs::create_dir_all(&inputs)?;
        let mut fuzz = Command::new(&program);
        fuzz.arg(&inputs).args(LIMITS).arg(format!("-max_total_time={}", arguments.seconds));
        fuzz.arg(format!("-artifact_prefix={}-", folder.join(&target).display())).stderr(fs::File::create(&log)?);
        let is_sound =
            fuzz.env("GPU_PROF_FUZZ_TARGET", &target).env("GPU_PROF_FUZZ_INPUTS", &inputs).status()?.success();
        let said = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        let outcome = said.lines().rfind(|line| line.starts_with("Done ") || line.contains("Test unit written"));
        println!("{}  {target}: {}", if is_sound { "ok    " } else { "FAILED" }, outcome.unwrap_or_default());
        failed.extend((!is_sound).then_some(target));
    }
    ensure!(failed.is_empty(), "to see why: GPU_PROF_FUZZ_TARGET={} {} FILE", failed[0], program.display());
    Ok(())
}

fn build(folder: &Path) -> Result<PathBuf> {
    // With a target named, build scripts go without the flags.
    let host = String::from_utf8(shell::output(Command::new("rustc").args(["--print", "host-tuple"]))?)?;
    let features = "--features=libfuzzer-sys,libfuzzer-sys/link_libfuzzer";
    let mut cargo =
        shell::cargo(&["build", "--package=gpu-prof-fuzz", "--profile=fuzz", features, "--target", host.trim()])?;
    shell::run(cargo.arg("--target-dir").arg(folder).env("RUSTFLAGS", COVERAGE))
        .context("this needs a C++ compiler")?;
    Ok(folder.join(host.trim()).join("fuzz/gpu-prof-fuzz"))
}
