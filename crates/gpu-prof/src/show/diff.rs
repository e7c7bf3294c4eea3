//! The difference between two runs, for a terminal.

use gpu_prof_analysis::{Change, ChangeKind, Diff, Verdict, terminal_lines};
use gpu_prof_core::Run;
use gpu_prof_strings::{symbol, text, units};

/// Of each table, every change is shown, and so many of the rows that did not change.
const MOST_UNCHANGED: usize = 8;

/// The tables that have rows, each with its title.
pub fn sections(diff: &Diff) -> Vec<(&'static str, Vec<&Change>)> {
    let is_by_step = diff.rows.iter().any(|row| row.kind == ChangeKind::Function && row.new_count > 1);
    let of_functions = if is_by_step { "Your functions, for one step" } else { "Your functions, for the whole run" };
    let sections: [(&str, &[ChangeKind]); _] = [
        ("Steps after start-up, with changes as shares of a step", &[ChangeKind::Step, ChangeKind::Idle]),
        (of_functions, &[ChangeKind::Function]),
        ("The gaps that changed most, for one step", &[ChangeKind::Gap]),
        ("GPU work, for one launch", &[ChangeKind::Kernel, ChangeKind::Copy]),
        ("Operators, in GPU time for one call", &[ChangeKind::Operator]),
        ("Ranges, in CPU time for one instance", &[ChangeKind::Range]),
        ("Counters, for one launch", &[ChangeKind::Counter]),
        ("Stall reasons, in time of one launch, with changes as shares of a launch", &[ChangeKind::Stall]),
        ("Memory, on the GPU that has most in use", &[ChangeKind::Memory]),
    ];
    let rows = |kinds: &[ChangeKind]| Vec::from_iter(diff.rows.iter().filter(|row| kinds.contains(&row.kind)));
    sections.into_iter().map(|(title, kinds)| (title, rows(kinds))).filter(|own| !own.1.is_empty()).collect()
}

/// `asked` is the change that matters, as a share.
pub fn lines(diff: &Diff, asked: Option<f64>, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (title, rows) in sections(diff) {
        let is_shown =
            |row: &&Change| row.verdict.is_change() || matches!(row.kind, ChangeKind::Step | ChangeKind::Idle);
        let (mut shown, unchanged): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_shown);
        shown.extend(unchanged.iter().take(MOST_UNCHANGED));
        lines.push(title.to_owned());
        lines.extend(terminal_lines(&Change::table(&shown, &mut Run::default(), true), columns));
        let rest = unchanged.len().saturating_sub(MOST_UNCHANGED);
        lines.extend((rest > 0).then(|| format!("({rest} more with no change; --format csv has them all)")));
        lines.push(String::new());
    }
    lines.extend(conclusions(diff, asked).iter().flat_map(|own| text::wrap(own, columns)));
    lines
}

pub fn conclusions(diff: &Diff, asked: Option<f64>) -> Vec<String> {
    of_steps(diff, asked).into_iter().chain([conclusion(diff)]).collect()
}

/// For the commonest kind.
fn of_steps(diff: &Diff, asked: Option<f64>) -> Option<String> {
    let row = diff.rows.first().filter(|own| own.kind == ChangeKind::Step)?;
    let [before, after] = [row.base?, row.new?].map(units::duration);
    let times = format!("A step took {before}, and now takes {after}: {:+.1}%.", 100.0 * row.change?);
    Some(match (row.verdict, row.noise.zip(asked)) {
        (Verdict::Unsure, Some((noise, asked))) => format!(
            "{times} Noise is {:.1}%, so these runs cannot tell a change of {:.1}% from none. Several runs on each side can: --base A B C --new D E F.",
            100.0 * noise,
            100.0 * asked,
        ),
        (Verdict::Unsure, None) => format!("{times} There are too few steps to tell that from noise."),
        _ => times,
    })
}

fn conclusion(diff: &Diff) -> String {
    let (by, scale) = (diff.per.as_ref().map(|range| text::fit(range, 40)), units::number(diff.scale));
    let length = match by {
        _ if diff.scale == 1.0 => String::new(),
        _ if diff.has_steps => format!(" The new side has {scale} times as many steps, which is allowed for."),
        Some(range) => {
            format!(" The new run has {scale} times as many instances of \"{range}\", which is allowed for.")
        }
        None => format!(" The new run has {scale} times as many launches, which is allowed for."),
    };
    let outcome = match diff.gpu_change(ChangeKind::is_gpu_work) {
        _ if diff.rows.is_empty() => "Neither run has GPU work or ranges.".to_owned(),
        _ if !diff.rows.iter().any(|row| row.verdict.is_change()) => {
            "Nothing changed by more than its noise.".to_owned()
        }
        None => "The base run has no timed GPU work.".to_owned(),
        Some(0.0) => "The GPU's work takes the same time.".to_owned(),
        Some(change) => {
            let (impact, way) =
                (units::duration(change.abs() * diff.base_gpu_ns), if change < 0.0 { "less" } else { "more" });
            format!("Beyond noise, the GPU's work takes {impact} {way}: {:+.1}%.", 100.0 * change)
        }
    };
    outcome + &length
}

pub fn more_memory(row: &Change) -> String {
    let [before, after] = [row.base, row.new].map(|bytes| units::bytes(bytes.unwrap_or(0.0)));
    format!("the peak memory in use rose from {before} to {after}: {:+.1}%", 100.0 * row.change.unwrap_or(0.0))
}

pub fn slower(row: &Change) -> String {
    let name = match row.kind {
        ChangeKind::Range => format!("the range \"{}\"", text::fit(&row.name, 60)),
        ChangeKind::Kernel => symbol::shorten(&row.name, 60),
        ChangeKind::Step => match row.name.rsplit_once(": ") {
            Some((step, "pauses")) => format!("with its pauses, the mean {}", text::fit(step, 60)),
            own => format!("the typical {}", text::fit(own.unwrap_or_default().0, 60)),
        },
        _ => row.name.clone(),
    };
    let [change, noise] = [row.change, row.noise].map(|share| 100.0 * share.unwrap_or(0.0));
    format!("{name} takes {change:.1}% longer, where noise is {noise:.1}%")
}
