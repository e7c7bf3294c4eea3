//! ncu's samples for each line, to hold ours against.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::rig::{self, Rig};
use crate::shell;

const LARGEST: usize = 3;
const MOST_POINTS_APART: f64 = 10.0;

/// The name of a file, and a line of it.
type Line = (String, u64);
/// By kernel.
pub type Samples = BTreeMap<String, BTreeMap<Line, f64>>;

pub fn of_planted(rig: &Rig, program: &str) -> Result<&'static Samples> {
    static KNOWN: OnceLock<Samples> = OnceLock::new();
    if let Some(known) = KNOWN.get() {
        return Ok(known);
    }
    let samples = measure(rig, "regex:scattered|conflicts|lopsided|contended", 0..16, &[program, "stream", "2"])?;
    Ok(KNOWN.get_or_init(|| samples))
}

pub fn measure(rig: &Rig, kernels: &str, launches: Range<u32>, program: &[&str]) -> Result<Samples> {
    let (report, mut profile) = (rig.folder()?.join("source.ncu-rep"), rig::ncu());
    profile
        .args(rig::NCU_SOURCE)
        .args(["-k", kernels, "-s", &launches.start.to_string(), "-c", &launches.len().to_string(), "-o"])
        .arg(&report);
    shell::output(profile.args(program))?;
    let page =
        shell::output(rig::ncu().arg("-i").arg(&report).args(["--page=source", "--csv", "--print-source=cuda,sass"]))?;
    std::fs::write(report.with_extension("csv"), &page)?;
    parse(&page)
}

/// ncu lists an instruction of an inlined header at its own line, and some of them at their caller's too. Each counts
/// once here, for the header, as it does in our `Samples`.
fn parse(page: &[u8]) -> Result<Samples> {
    let (mut file, mut kernel, mut line, mut column) = (String::new(), String::new(), 0, None);
    let mut instructions = BTreeMap::<(String, String), BTreeMap<Line, f64>>::new();
    for record in csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(page).records() {
        let record = record?;
        let cell = |at: usize| record.get(at).unwrap_or_default();
        match cell(0) {
            "File Path" => file = name_of(cell(1)),
            "Function Name" => kernel = cell(1).split('(').next().unwrap_or_default().to_owned(),
            "Line No" => column = record.iter().position(|own| own == "# Samples"),
            "" if cell(2).starts_with("0x") => {
                let samples: f64 = cell(column.context("ncu's page has no samples")?).parse().unwrap_or(0.0);
                let lines = instructions.entry((kernel.clone(), cell(2).to_owned())).or_default();
                *lines.entry((file.clone(), line)).or_default() += samples;
            }
            number => line = number.parse().unwrap_or(line),
        }
    }
    let mut all = Samples::new();
    for ((kernel, _), lines) in instructions {
        let Some((line, samples)) = lines.into_iter().max_by_key(|((file, _), _)| file.ends_with(".hpp")) else {
            continue;
        };
        *all.entry(kernel).or_default().entry(line).or_default() += samples;
    }
    Ok(all)
}

fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().to_owned()
}

/// In percent, the largest first.
fn shares(lines: &BTreeMap<Line, f64>) -> Vec<(&Line, f64)> {
    let all: f64 = lines.values().sum();
    let mut shares = Vec::from_iter(lines.iter().map(|(line, samples)| (line, 100.0 * samples / all)));
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

/// That the largest lines of each kernel in `rows`, which are those of `stalls:base`, are ncu's, and have its shares.
pub fn compare(rows: &[Value], theirs: &Samples, kernels: &[&str]) -> Result<String> {
    let (mut seen, mut agree) = (Vec::new(), true);
    for &kernel in kernels {
        let mut ours = BTreeMap::<Line, f64>::new();
        for row in rows.iter().filter(|row| row["Kernel"] == kernel) {
            let line = (name_of(row["File"].as_str().unwrap_or_default()), row["Line"].as_u64().unwrap_or(0));
            *ours.entry(line).or_default() += row["Samples"].as_f64().unwrap_or(0.0);
        }
        let (ours, theirs) =
            (shares(&ours), shares(theirs.get(kernel).with_context(|| format!("ncu has no {kernel}"))?));
        let is_theirs = |(line, share): &(&Line, f64)| {
            theirs.iter().take(LARGEST).any(|own| own.0 == *line && (own.1 - share).abs() <= MOST_POINTS_APART)
        };
        agree &= ours.len() >= LARGEST && ours.iter().take(LARGEST).all(is_theirs);
        let spelled = |all: &[(&Line, f64)]| {
            Vec::from_iter(all.iter().take(LARGEST + 1).map(|(line, share)| format!("{} {share:.1}%", line.1)))
                .join(", ")
        };
        seen.push(format!("{kernel}: {} (ncu: {})", spelled(&ours), spelled(&theirs)));
    }
    ensure!(agree, "the largest lines are not ncu's: {}", seen.join("; "));
    Ok(seen.join("; "))
}
