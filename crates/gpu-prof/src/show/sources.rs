//! The user's lines behind a finding, for a terminal.

use std::path::Path;

use gpu_prof_analysis::Source;
use gpu_prof_core::Frame;
use gpu_prof_strings::text;

const MOST_SHOWN: usize = 3;
const LEAST_SHARE: f64 = 0.05;
const INDENT: &str = "         ";

/// An editor or a terminal can open it from here.
pub fn from_here(path: &str) -> &str {
    std::env::current_dir().ok().and_then(|here| Path::new(path).strip_prefix(here).ok()?.to_str()).unwrap_or(path)
}

/// As in "src/train.py:12 in step".
fn place(source: &Source) -> String {
    let frame = Frame { file: from_here(&source.file), line: source.line, function: &source.function };
    text::printable(&frame.to_string()).into_owned()
}

pub fn lines(sources: &[Source], columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (at, source) in sources.iter().enumerate().take(MOST_SHOWN) {
        if at == 0 || source.share >= LEAST_SHARE {
            lines.push(format!("   {:3.0}%  {}", 100.0 * source.share, place(source)));
            let more = [source.text.clone(), source.via.as_ref().map(|via| format!("via {via}"))];
            lines.extend(more.into_iter().flatten().map(|own| text::fit(&format!("{INDENT}  {own}"), columns)));
        }
    }
    lines
}

/// On one line, for the summary.
pub fn brief(source: &Source, columns: usize) -> String {
    let share = if source.share < 0.995 { format!("{:.0}% at", 100.0 * source.share) } else { "At".to_owned() };
    let place = format!("  {share} {}", place(source));
    match source.text.as_ref().zip(columns.checked_sub(text::width(&place) + 2).filter(|&room| room >= 12)) {
        Some((own, room)) => format!("{place}: {}", text::fit(own, room)),
        None => place,
    }
}
