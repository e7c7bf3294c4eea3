//! The size of the page of a long trace, and how soon a browser has it ready.

use std::process::Command;

use anyhow::{Context, Result};

use super::export::export_into;
use super::measure::{Targets, median, spread};
use super::training::repeated_training;
use crate::rig::{Rig, value_after};
use crate::shell;

/// The most that is drawn in full, and then 1.5, 10 and 100 million events.
const REPEATS: [u64; 4] = [39, 120, 800, 8000];

/// It needs no GPU.
pub fn measure(rig: &Rig, rounds: usize, targets: &mut Targets) -> Result<()> {
    let script = shell::browser_tests()?.context("this needs Node and npm")?.join("timing.js");
    for repeats in REPEATS {
        let ((trace, events), folder) = (repeated_training(rig, repeats)?, rig.folder()?);
        let page = export_into(&folder, rig, &trace, "html")?;
        let (mut usable, mut slowest_zoom, mut search) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..rounds {
            let printed = shell::output(Command::new("node").arg(&script).arg(folder.join("export.html")))?;
            let printed = String::from_utf8(printed)?;
            usable.push(value_after(&printed, "usable_s")?);
            slowest_zoom.push(value_after(&printed, "slowest_zoom_s")?);
            search.push(value_after(&printed, "search_s")?);
        }
        println!("{events} events: written in {:.1} s, with a peak of {:.0} MB", page.seconds, page.peak_mb);
        println!("  seconds until usable {}, and for the slowest zoom {}", spread(&usable), spread(&slowest_zoom));
        println!("  seconds for a search that matches nearly all {}", spread(&search));
        targets.at_most("size in MB", page.bytes as f64 / 1e6, 20.0);
        targets.at_most("seconds until usable", median(&usable), 2.0);
    }
    Ok(())
}
