//! A million launches, and ten million.

use std::time::Instant;

use anyhow::Result;

use super::Targets;
use super::contenders::{Contender, Contenders};
use crate::rig::figure;

struct Measured {
    /// From the workload's last line to the tool's own exit, so CUDA's shutdown is in it.
    wait_seconds: f64,
    bytes_per_launch: f64,
    /// Of the workload's process, with whatever is injected into it.
    peak_mb: f64,
}

pub fn measure(contenders: &Contenders, targets: &mut Targets) -> Result<()> {
    println!("launch_storm: seconds from its last line to the end, bytes a launch, its peak memory in MB");
    let storm = |contender, launches: u32| -> Result<Measured> {
        let mut running =
            contenders.start(contender, &[&contenders.rig.program("launch_storm"), &launches.to_string()])?;
        let peak_mb = figure(&running.line_with("peak_kb")?, "peak_kb")? * 1024.0 / 1e6;
        let ended = Instant::now();
        let bytes_per_launch = running.finish()? as f64 / f64::from(launches);
        let wait_seconds = ended.elapsed().as_secs_f64();
        println!(
            "  {launches:>8} {:<8} {wait_seconds:>7.3} {bytes_per_launch:>6.2} {peak_mb:>7.1}",
            format!("{contender:?}")
        );
        Ok(Measured { wait_seconds, bytes_per_launch, peak_mb })
    };
    let (bare, nsys) = (storm(Contender::Bare, 1_000_000)?, storm(Contender::Nsys, 1_000_000)?);
    let (ours, longer) = (storm(Contender::GpuProf, 1_000_000)?, storm(Contender::GpuProf, 10_000_000)?);
    println!(
        "  nsys over gpu-prof: wait {:.1}, size {:.1}",
        nsys.wait_seconds / ours.wait_seconds,
        nsys.bytes_per_launch / ours.bytes_per_launch
    );
    targets.at_most("seconds to the summary", ours.wait_seconds, 0.5);
    targets.at_most("bytes a launch", ours.bytes_per_launch, 12.0);
    targets.at_most("MB over bare at ten million launches", longer.peak_mb - bare.peak_mb, ours.peak_mb - bare.peak_mb);
    Ok(())
}
