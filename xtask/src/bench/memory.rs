//! What it costs to record allocations, and to report on very many.

use std::process::Stdio;

use anyhow::{Result, ensure};

use super::contenders::Contender::{Bare, GpuProf, TorchHistory, WithoutMemory};
use super::contenders::Contenders;
use super::measure::{Targets, seconds_and_peak_mb};
use super::overhead::every_round;
use super::stacks::compared;
use crate::rig::Rig;
use crate::shell;

/// In each round.
const COPIES: usize = 6;
const TURNS: usize = 16;
const LIVE_AT_ONCE: u64 = 1000;

pub fn recording(contenders: &Contenders, rounds: usize, targets: &mut Targets) -> Result<()> {
    let (with, without) =
        (("the default", GpuProf), [("without memory", WithoutMemory), ("without memory again", WithoutMemory)]);
    let peers = [("bare", Bare), ("PyTorch's history", TorchHistory)];
    let members = [peers.repeat(2), [without[0], with, without[1], with].repeat(COPIES)].concat();
    let all: [_; 4 + 4 * COPIES] = std::array::from_fn(|at| members[at].1);
    let script = contenders.rig.source("train_step.py");
    let results =
        every_round(contenders, all, &["python3", &script, "--steps", "3", "--turns"], "ms_per_step", TURNS, rounds)?;
    let ratio = compared(&members, &results);
    let [one, other] = without.map(|own| ratio(own.0, with.0));
    targets.at_most("the default over the same without memory", 2.0 / (one + other), 1.02);

    let [with, without] =
        [GpuProf, WithoutMemory].map(|own| contenders.start(own, &["python3", &script, "--steps=300"]));
    let [with, without] = [with?.finish()?, without?.finish()?];
    println!("  300 steps take {with} bytes with memory, and {without} without");
    targets.at_most("the same, in bytes on disk", with as f64 / without as f64, 2.0);
    Ok(())
}

/// It needs no GPU.
pub fn reporting(rig: &Rig, targets: &mut Targets) -> Result<()> {
    println!("simulated allocations, with {LIVE_AT_ONCE} live at once: seconds and peak MB of `stats -r allocations`");
    let mut peaks = Vec::new();
    for count in [1_000_000, 100_000_000] {
        let folder = rig.folder()?;
        let [scenario, recording, report] = ["scenario", "run.gpuprof", "report.csv"].map(|name| folder.join(name));
        let taken = String::from_iter(
            (0..LIVE_AT_ONCE).map(|at| format!("at model.py:{} f\nalloc a {}kB pool=torch\n", 1 + at % 100, 1 + at)),
        );
        let steps = count / LIVE_AT_ONCE;
        let first = "alloc a 1GB pool=torch\nfree a";
        std::fs::write(
            &scenario,
            format!("{first}\nrepeat {steps}\n{taken}kernel k 1ms\nrepeat {LIVE_AT_ONCE}\nfree a\nend\nend\nsync\n"),
        )?;
        let mut record = rig.gpu_prof();
        shell::run(
            record
                .args(["run", "-q", "--backend=mock", "--scenario"])
                .arg(&scenario)
                .arg("-o")
                .arg(&recording)
                .args(["--", "true"]),
        )?;
        let mut stats = rig.gpu_prof();
        stats.args(["stats", "-r", "allocations", "--format=csv"]).arg(&recording).stderr(Stdio::null());
        let (seconds, peak_mb) = seconds_and_peak_mb(stats.stdout(std::fs::File::create(&report)?))?;
        let rows = std::fs::read_to_string(&report)?;
        let counted: u64 = rows.lines().filter_map(|row| row.split(',').nth(2)?.parse::<u64>().ok()).sum();
        ensure!(counted == count + 1, "the report has {counted} of {count} allocations");
        println!("  {count:>11} {seconds:>6.2} {peak_mb:>5.0}");
        peaks.push(peak_mb);
    }
    targets.at_most("the memory for a hundred times as many", peaks[1] / peaks[0], 2.0);
    Ok(())
}
