//! The source of kernels with their stalls, for a terminal.

use std::collections::BTreeMap;

use gpu_prof_analysis::{KernelListing, ListedFile, ListedLine, note_on_addresses};
use gpu_prof_strings::text::{self, counted};
use gpu_prof_strings::{symbol, units};

/// A line with less has only its share, and a reason with less is not named.
const LEAST_SHARE: f64 = 0.01;
const MOST_REASONS: usize = 4;
/// Shares of fewer samples are off by several points.
const FEW_SAMPLES: u64 = 500;

pub fn lines(all: &[KernelListing], most: usize, columns: usize) -> Vec<String> {
    let shown = &all[..most.min(all.len())];
    let mut blocks = Vec::from_iter(shown.iter().map(|own| kernel(own, columns)));
    let named =
        shown.iter().flat_map(|own| &own.files).flat_map(|file| &file.lines).filter(|own| own.share >= LEAST_SHARE);
    let named = Vec::from_iter(named.filter_map(|own| own.reason.as_ref()));
    let reasons = shown.iter().flat_map(|own| &own.reasons).filter(|own| named.contains(&&own.name));
    let meanings = BTreeMap::from_iter(reasons.filter_map(|own| Some((&own.name, own.meaning?))));
    blocks.push(meanings.iter().map(|(name, meaning)| text::fit(&format!("{name:>20}: {meaning}"), columns)).collect());

    let files = || shown.iter().flat_map(|own| &own.files);
    let lacks_text = files().any(|file| file.path.is_some() && file.lines.iter().all(|own| own.text.is_none()));
    let notes = [
        files().any(|file| file.path.is_none()).then(note_on_addresses),
        lacks_text.then(|| {
            "A file has no text if it is a library's, is not on this machine, or has changed since it was compiled."
                .to_owned()
        }),
        (all.len() > most).then(|| {
            format!("{} left out. --kernels chooses which.", counted((all.len() - most) as u64, "shorter kernel"))
        }),
    ];
    blocks.push(notes.iter().flatten().flat_map(|note| text::wrap(note, columns)).collect());
    blocks.retain(|block| !block.is_empty());
    blocks.join(&String::new())
}

fn kernel(own: &KernelListing, columns: usize) -> Vec<String> {
    let time = match own.launches {
        0 => String::new(),
        launches => format!("{} in {}, ", units::duration(own.gpu_ns as f64), counted(launches, "launch")),
    };
    let rough = if own.samples < FEW_SAMPLES { ", which are few: run it for longer" } else { "" };
    let figures = format!(": {time}{}{rough}", counted(own.samples, "sample"));
    let mut lines = vec![symbol::shorten(&own.kernel, columns.saturating_sub(figures.len()).max(20)) + &figures];
    let reasons = own.reasons.iter().take(MOST_REASONS).filter(|own| own.share >= LEAST_SHARE);
    let reasons = Vec::from_iter(reasons.map(|own| format!("{:.0}% {}", 100.0 * own.share, own.name)));
    lines.extend(text::wrap(&reasons.join(", "), columns));
    lines.extend(own.files.iter().flat_map(|own| file(own, columns)));
    lines
}

fn file(own: &ListedFile, columns: usize) -> Vec<String> {
    let number =
        |line: &ListedLine| if own.path.is_some() { line.number.to_string() } else { format!("{:#06x}", line.number) };
    let stall =
        |line: &ListedLine| line.reason.as_deref().filter(|_| line.share >= LEAST_SHARE).unwrap_or_default().to_owned();
    let widest = |spell: &dyn Fn(&ListedLine) -> String| {
        own.lines.iter().map(|line| text::width(&spell(line))).max().unwrap_or(0)
    };
    let (numbers, stalls) = (widest(&number), widest(&stall));
    let mut lines = Vec::from_iter(own.path.iter().map(|path| format!("  {}", super::sources::from_here(path))));
    for (at, line) in own.lines.iter().enumerate() {
        if at > 0 && line.text.is_some() && own.lines[at - 1].number + 1 < line.number {
            lines.push(format!("{:>1$}", "…", 11 + stalls + numbers));
        }
        let share = if line.share >= 0.0005 { format!("{:.1}%", 100.0 * line.share) } else { String::new() };
        let head = format!("{share:>7}  {:stalls$}  {:>numbers$}  ", stall(line), number(line));
        let inlined =
            (line.inlined_share >= LEAST_SHARE).then(|| format!("{:.1}% in inlined code", 100.0 * line.inlined_share));
        // Beside its text, the instruction is worth a row only if it is of another line.
        let cause =
            line.cause.clone().filter(|own| line.share >= LEAST_SHARE && (line.text.is_none() || own.contains(" at ")));
        let remark = Vec::from_iter(cause.map(|own| format!("waits for: {own}")).into_iter().chain(inlined)).join("; ");
        lines.push(text::fit(format!("{head}{}", line.text.as_ref().unwrap_or(&remark)).trim_end(), columns));
        if let Some(source) = line.text.as_ref().filter(|_| !remark.is_empty()) {
            let indent = text::width(&head) + source.len() - source.trim_start().len();
            lines.push(text::fit(&format!("{:indent$}^ {remark}", ""), columns));
        }
    }
    lines
}
