//! The screen that follows a run.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use gpu_prof_analysis::{Analysis, Extras, FindingKind, Overview, Report, Request, concerns, terminal_lines};
use gpu_prof_core::{Ending, Health, Run};
use gpu_prof_recording::Save;
use gpu_prof_strings::text::{self, counted, quoted};
use gpu_prof_strings::units;
use gpu_prof_terminal::Screen;
use gpu_prof_trace::Trace;

use super::{explanation, sources, steps};

/// On a taller screen, more rows would only bury the answer.
const MOST_ROWS: usize = 40;
const MOST_OPERATORS: usize = 6;
const MOST_LINES: usize = 6;
const MOST_STALLS: usize = 5;
const MOST_SAVES: usize = 4;
const MOST_HOLDERS: usize = 3;
/// A blank line, a header and three rows, which the GPU's work gets on any screen.
const LEAST_TABLE: usize = 5;

pub struct Summary<'a> {
    pub trace: &'a Trace,
    measured: u64,
    analysis: Analysis<'a>,
    pub health: Health,
}

impl<'a> Summary<'a> {
    /// `trace` and `measured` are what [`Trace::undistorted`] has given.
    pub fn of(trace: &'a Trace, measured: u64) -> io::Result<Self> {
        let reports = Report::on_operators_of(trace)
            .into_iter()
            .chain(Report::on_counters_of(trace, false))
            .chain(Report::on_stalls_of(trace));
        let extras = Extras { explanation: true, overview: true, quotes: true, ..Extras::default() };
        let analysis = Analysis::of(trace, &Vec::from_iter(reports.map(Request::plain)), extras)?;
        Ok(Summary { trace, measured, health: analysis.health(), analysis })
    }

    /// Whether any counter has one.
    pub fn has_values(&self) -> bool {
        self.analysis.has_measured_values()
    }

    pub fn lines(&self, path: &Path, screen: Screen) -> Vec<String> {
        let (run, health, explained) = (self.trace.run(), &self.health, &self.analysis.explanation);
        let overview = self.analysis.overview().expect("it was asked for");
        let saves = saves(path);
        let path = quoted(&[path.to_string_lossy()]);
        let mut head: Vec<_> = outcome(run, screen.columns).into_iter().collect();
        head.extend(concerns::notice(run));
        let mut lead = steps::sentences(explained, false);
        if let Some(top) = explained.findings.first() {
            let line = format!("Top finding: {} More: gpu-prof explain {path}", explanation::headline(top));
            let shown = if top.kind == FindingKind::OutOfMemory { MOST_HOLDERS } else { 1 };
            let source = top.sources.iter().take(shown).map(|own| sources::brief(own, screen.columns));
            // A crash comes before all else.
            let at = if top.is_fatal() { 0 } else { lead.len() };
            lead.splice(at..at, [line].into_iter().chain(source));
        }
        head.extend(lead);
        head.extend(explanation::peak_memory(explained));
        head.extend(gpu_total(run, health, &overview));
        let classes = steps::classes(&overview.classes());
        head.extend(match overview.is_steady {
            true => Some(format!(
                "The tables are of the typical steps{}.",
                classes.map(|own| format!(": {own}")).unwrap_or_default()
            )),
            false => classes.map(|own| format!("That is {own}.")),
        });

        let mut foot = self.operators(screen, overview.is_steady);
        foot.extend(self.counters(screen));
        foot.extend(self.stalls(screen, &path));
        foot.push(String::new());
        foot.extend(concerns::left_out(self.measured).into_iter().chain(concerns::brief(run, health)));
        foot.extend(saves);
        let size = units::bytes(self.trace.source().bytes() as f64);
        foot.push(format!("Recorded {size}. For every row: gpu-prof stats {path}"));

        let taken: usize = head.iter().chain(&foot).map(|line| text::width(line).div_ceil(screen.columns).max(1)).sum();
        // One row is left for the shell's prompt.
        let room = (screen.rows.min(MOST_ROWS) - 1).saturating_sub(taken);
        let of_lines = self.analysis.top_lines((room.saturating_sub(LEAST_TABLE + 2) / 2).clamp(2, MOST_LINES));
        let room = room.saturating_sub(of_lines.as_ref().map_or(0, |own| own.len() + 2));
        let tables = Vec::from_iter(of_lines.into_iter().chain(overview.tables(room)));
        let body =
            tables.iter().flat_map(|table| [String::new()].into_iter().chain(terminal_lines(table, screen.columns)));
        head.into_iter().chain(body).chain(foot).collect()
    }

    fn operators(&self, screen: Screen, is_steady: bool) -> Vec<String> {
        let Some(table) = self.analysis.operators(is_steady) else { return Vec::new() };
        let more = table.len().checked_sub(MOST_OPERATORS).filter(|&more| more > 0);
        let more = more.map(|more| format!("({more} more in `gpu-prof stats -r operators`)"));
        [String::new()]
            .into_iter()
            .chain(terminal_lines(&table, screen.columns).take(1 + MOST_OPERATORS))
            .chain(more)
            .collect()
    }

    fn stalls(&self, screen: Screen, path: &str) -> Vec<String> {
        let Some(table) = self.analysis.top_stalls(MOST_STALLS) else { return Vec::new() };
        let more = format!("That is the largest stall of each kernel. For its source: gpu-prof annotate {path}");
        [String::new()].into_iter().chain(terminal_lines(&table, screen.columns)).chain([more]).collect()
    }

    /// They are what such a run was for, so they may go past the screen's height.
    fn counters(&self, screen: Screen) -> Vec<String> {
        let (mut lines, reports) = (Vec::new(), Report::on_counters_of(self.trace, false));
        for table in reports.filter_map(|report| self.analysis.table(&Request::plain(report))) {
            lines.push(String::new());
            lines.extend(terminal_lines(&table, screen.columns).take(1 + MOST_ROWS));
            lines.extend((table.len() > MOST_ROWS).then(|| format!("({} more)", table.len() - MOST_ROWS)));
        }
        lines
    }
}

/// The newest few.
pub fn saves(recording: &Path) -> Vec<String> {
    let all = Save::all_in(recording);
    let line = |save: &Save| format!("Saved: gpu-prof explain {}", quoted(&[save.path.to_string_lossy()]));
    let earlier = all.len().saturating_sub(MOST_SAVES);
    let more = (earlier > 0).then(|| format!("Saved: {} beside these", counted(earlier as u64, "earlier save")));
    more.into_iter().chain(all[earlier..].iter().map(line)).collect()
}

/// How the program ended. Of several ranks, one that failed speaks for the job.
fn outcome(run: &Run, columns: usize) -> Option<String> {
    let failed = run.programs.iter().find(|program| program.ending != Ending::Exited { status: 0 });
    let program = failed.or(run.programs.first())?;
    let which = match (run.programs.len(), program.rank.filter(|_| failed.is_some())) {
        (1, _) => String::new(),
        (runs, Some(rank)) => format!(" (rank {rank} of {runs})"),
        (runs, None) => format!(" ({runs} runs)"),
    };
    let time = Some(program.span.duration())
        .filter(|&time| time > 0)
        .map(|time| format!(" after {}", units::duration(time as f64)));
    let mut command = program.command.clone();
    command.iter_mut().take(1).for_each(|path| *path = path.rsplit('/').next().unwrap_or_default().to_owned());
    let rest = format!("{which} {}{}", program.ending, time.unwrap_or_default());
    Some(format!("gpu-prof: {}{rest}", text::fit(&quoted(&command), columns.saturating_sub(10 + rest.len()).max(20))))
}

fn gpu_total(run: &Run, health: &Health, overview: &Overview<'_>) -> Option<String> {
    let total = Some(health.total()).filter(|total| total.gpu_work() > 0)?;
    let counts = [(total.kernels, "kernel"), (total.copies, "copy"), (total.memsets, "memset")];
    let counts: Vec<_> =
        counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)).collect();
    let devices: BTreeSet<_> =
        run.processes.iter().flat_map(|process| &process.devices).map(|device| device.name.as_str()).collect();
    let devices = if devices.is_empty() { "GPU".to_owned() } else { Vec::from_iter(devices).join(", ") };
    let working = health.counts.iter().filter(|counts| counts.gpu_work() > 0).count();
    let processes = if working > 1 { format!(", from {working} processes") } else { String::new() };
    Some(format!("{devices}: {} in {}{processes}", units::duration(overview.gpu_time as f64), counts.join(", ")))
}
