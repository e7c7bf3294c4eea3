//! The README and the walk-throughs, followed line by line as a reader would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::transcript::{self, Action};
use crate::rig::{Check, Rig};
use crate::shell;

/// One of them fills the GPU's memory, so they run alone.
pub const CHECKS: &[(&str, Check)] = &[
    ("manual: the README", |rig| follow(rig, "README.md")),
    ("manual: a slow step", |rig| follow(rig, "docs/slow-step.md")),
    ("manual: out of memory", |rig| follow(rig, "docs/out-of-memory.md")),
    ("manual: a hung job", |rig| follow(rig, "docs/hung-job.md")),
    ("manual: a slow kernel", |rig| follow(rig, "docs/slow-kernel.md")),
];

/// The README's `./app` is any CUDA program.
const SET_UP: &str = r#"cp "$1"/examples/walkthroughs/* . && mkdir bin && ln -s "$2" bin/gpu-prof &&
    printf '#!/bin/sh\nexec python3 "$@"\n' > bin/python &&
    printf '#!/bin/sh\nexec python3 -m torch.distributed.run "$@"\n' > bin/torchrun &&
    chmod +x bin/python bin/torchrun && nvcc -O2 -lineinfo -arch=native -o app blur.cu"#;

struct Reader(PathBuf);

impl Reader {
    fn types(&self, line: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("PATH=$PWD/bin:$PATH; exec timeout --kill-after=5 180 {line}")]);
        shell.current_dir(&self.0).envs([("BROWSER", "true"), ("COLUMNS", "110")]).stdin(Stdio::null());
        shell
    }

    /// A line says in its comment if its program hangs or fails.
    fn runs(&self, line: &str) -> Result<()> {
        if line.ends_with("hangs") {
            return self.ends_once_it_hangs(self.types(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        }
        let output = self.types(line).output()?;
        let is_as_told = output.status.success() != line.ends_with("fails");
        ensure!(is_as_told, "`{line}`: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    fn ends_once_it_hangs(&self, mut job: Child) -> Result<()> {
        let is_told =
            || shell::text(&mut self.types("gpu-prof explain job.gpuprof")).is_ok_and(|own| own.contains("hangs"));
        while !is_told() {
            ensure!(job.try_wait()?.is_none(), "the job ended, and no hang was told");
            std::thread::sleep(Duration::from_millis(500));
        }
        shell::run(Command::new("kill").arg(job.id().to_string()))?;
        Ok(job.wait().map(drop)?)
    }
}

/// As in "train.py:15". Times differ from run to run, and the line to blame must not.
fn first_place(output: &str) -> Option<&str> {
    let is_place = |word: &&str| {
        word.split_once(':')
            .is_some_and(|(file, line)| Path::new(file).extension().is_some() && line.parse::<u32>().is_ok())
    };
    output.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ':'])).find(is_place)
}

fn follow(rig: &Rig, page: &str) -> Result<String> {
    let (reader, mut commands, mut places) = (Reader(rig.folder()?), 0, Vec::new());
    let mut set_up = Command::new("sh");
    shell::run(set_up.args(["-c", SET_UP, "sh"]).arg(&rig.root).arg(rig.pack.join("gpu-prof")).current_dir(&reader.0))?;
    for action in transcript::actions(&fs::read_to_string(rig.root.join(page))?) {
        match action {
            // `cargo xtask dist-test` and CI run those.
            Action::Run(line) if line.starts_with("cargo ") => continue,
            Action::Edit(edit) => {
                edit.apply(&reader.0)?;
                continue;
            }
            Action::Run(line) => reader.runs(&line)?,
            Action::Show { command, output } => {
                let (printed, place) = (shell::text(&mut reader.types(&command))?, first_place(&output));
                ensure!(
                    place.is_none_or(|own| printed.contains(own)),
                    "`{command}` does not name {place:?}:\n{printed}"
                );
                places.extend(place.map(str::to_owned));
            }
        }
        commands += 1;
    }
    ensure!(!places.is_empty(), "the page names no line");
    Ok(format!("{commands} commands ran, and named {}", places.join(", ")))
}
