//! Real jobs with a rank that is late, or that the job hangs on.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::traced::{Traced, same};
use crate::rig::{Check, Rig};
use crate::shell;

pub const CHECKS: &[(&str, Check)] = &[
    ("ranks that hang under NCCL", |rig| hang(rig, "nccl", "skip")),
    ("ranks that hang under gloo", |rig| hang(rig, "gloo", "skip")),
    ("ranks that hang under Open MPI", |rig| hang(rig, "openmpi", "skip")),
    ("ranks that hang under MPICH", |rig| hang(rig, "mpich", "skip")),
    ("ranks that hang in different collectives", |rig| hang(rig, "openmpi", "differ")),
];
pub const TIMED_CHECKS: &[(&str, Check)] = &[("ranks that are late, and ranks that are not", late)];

const LIBRARIES: [&str; 4] = ["nccl", "gloo", "openmpi", "mpich"];
/// In all steps but the first.
const PLANTED_NS: f64 = 39.0 * 50e6;

struct Job {
    child: Child,
    folder: PathBuf,
    gate: PathBuf,
    ranks: u32,
}

impl Job {
    /// MPI's launchers have Debian's names. The job waits once it has opened the GPU.
    fn start(rig: &Rig, library: &str, case: &str) -> Result<Job> {
        let (folder, gate, ranks) = (rig.folder()?, rig.folder()?.join("go"), if case == "pipeline" { 2 } else { 4 });
        let (launcher, is_mpi) = match library {
            "openmpi" => {
                (format!("mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n {ranks} python3"), true)
            }
            "mpich" => (format!("mpirun.mpich -n {ranks} python3"), true),
            _ => (
                format!(
                    "python3 -m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc-per-node={ranks}"
                ),
                false,
            ),
        };
        let mut run = rig.gpu_prof_within(300);
        run.args(["run", "-o"]).arg(&folder).arg("--").args(launcher.split(' '));
        run.arg(rig.source("job.py")).args([if is_mpi { "mpi" } else { library }, case]);
        run.env("JOB_GATE", &gate).env("MPI4PY_MPIABI", library).stdin(Stdio::null());
        Ok(Job { child: run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?, folder, gate, ranks })
    }

    fn until_ready(&mut self) -> Result<()> {
        let is_ready = |rank| self.gate.with_file_name(format!("go{rank}")).exists();
        while !(0..self.ranks).all(is_ready) && self.child.try_wait()?.is_none() {
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    fn go(&self) -> Result<()> {
        Ok(std::fs::write(&self.gate, "")?)
    }

    fn end(self) -> Result<Traced> {
        Traced::of(&self.child.wait_with_output()?, &self.folder)
    }
}

fn is_at_planted_line(rig: &Rig, finding: &Value, case: &str) -> Result<bool> {
    let text = std::fs::read_to_string(rig.source("job.py"))?;
    let line =
        text.lines().position(|line| line.ends_with(&format!("# planted: {case}"))).context("no such comment")?;
    Ok(finding["sources"][0]["line"] == line + 1)
}

/// They import PyTorch side by side, and run one at a time.
fn late(rig: &Rig) -> Result<String> {
    let mut cases = Vec::from_iter(LIBRARIES.iter().flat_map(|&library| [(library, "late"), (library, "balanced")]));
    cases.extend([("nccl", "graph"), ("nccl", "pipeline"), ("openmpi", "pipeline")]);
    let mut jobs = cases.iter().map(|(library, case)| Job::start(rig, library, case)).collect::<Result<Vec<_>>>()?;
    jobs.iter_mut().try_for_each(Job::until_ready)?;
    let (mut seen, mut is_right) = (Vec::new(), true);
    for ((library, case), job) in cases.into_iter().zip(jobs) {
        let result = job.go().and_then(|()| judge(rig, &job.end()?.ended(0, &[])?, case));
        is_right &= result.is_ok();
        seen.push(format!("{library}, {case}: {}", result.unwrap_or_else(|error| format!("WRONG: {error:#}"))));
    }
    ensure!(is_right, "{}", seen.join("\n"));
    Ok(seen.join("; "))
}

fn judge(rig: &Rig, traced: &Traced, case: &str) -> Result<String> {
    let (explanation, rows) = (traced.explanation(rig)?, traced.report_with(rig, "ranks", &["--steps=1-39"])?);
    let findings = explanation["findings"].as_array().context("no findings")?;
    ensure!(
        rows.len() > 1 && rows.iter().all(|row| row["Matched"].as_u64() >= Some(39) && row["Unmatched"] == 0),
        "{rows:?}"
    );
    if case == "balanced" {
        ensure!(findings.iter().all(|own| own["kind"] != "late_rank"), "{findings:#?}");
        return Ok("no late rank".to_owned());
    }
    let (late, first) = (if case == "pipeline" { 1 } else { 2 }, findings.first().context("no finding")?);
    let is_named = first["kind"] == "late_rank" && first["subject"] == format!("rank {late}");
    ensure!(is_named && is_at_planted_line(rig, first, "late")?, "{first:#}");
    // The stages of a pipeline also wait for each other's usual work.
    let waiting = |row: &Value| row["Waiting (ns)"].as_f64().unwrap_or(f64::NAN);
    let usual = rows.iter().find(|row| case == "pipeline" && row["Rank"] == late).map_or(0.0, waiting);
    let others = rows.iter().filter(|row| row["Rank"] != late).map(|row| waiting(row) - usual);
    let shares = Vec::from_iter(others.chain(first["at_stake_ns"].as_f64()).map(|time| time / PLANTED_NS));
    let seen = format!("the others' waiting and the saving are {shares:.2?} of what was planted");
    ensure!(shares.iter().all(|share| (0.8..=1.2).contains(share)), "{seen}");
    Ok(seen)
}

/// It is named while the job hangs, and again once its ranks have been killed.
fn hang(rig: &Rig, library: &str, case: &str) -> Result<String> {
    let mut job = Job::start(rig, library, case)?;
    job.go()?;
    let ask = |words: &[&str], job: &Job| {
        anyhow::Ok(serde_json::from_slice::<Value>(&shell::output(rig.gpu_prof().args(words).arg(&job.folder))?)?)
    };
    let mut told = None;
    while told.is_none() && job.child.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_millis(500));
        let first = ask(&["explain", "--format=json"], &job).ok().map(|own| own["findings"][0].clone());
        told = first
            .filter(|own| own["kind"] == "hang" && own["evidence"].as_str().is_some_and(|own| own.contains("no. 10")));
    }
    // A job that ended by itself says why below.
    let info = if told.is_some() { ask(&["info", "--format=json"], &job)? } else { Value::Null };
    let ranks = info["processes"].as_array().into_iter().flatten().filter(|own| !own["rank"].is_null());
    // A launcher may have ended the others once the first is gone.
    _ = std::process::Command::new("kill").arg("-KILL").args(ranks.map(|own| own["pid"].to_string())).output();
    let traced = job.end()?;
    let told = told.with_context(|| format!("it was not told while it lasted:\n{}", traced.stderr))?;
    let after = traced.explanation(rig)?["findings"][0].clone();
    let ending = if case == "skip" { " on rank 2" } else { ", since its ranks called different collectives" };
    same(
        "titles",
        [&told["title"], &after["title"]],
        ["hangs", "hung"].map(|verb| Value::from(format!("The job {verb}{ending}"))).each_ref(),
    )?;
    ensure!(is_at_planted_line(rig, &told, case)? && is_at_planted_line(rig, &after, case)?, "{told:#}\n{after:#}");
    Ok(told["evidence"].as_str().unwrap_or_default().to_owned())
}
