//! `gpu-prof stats`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpu_prof_analysis::{
    Analysis, Extras, Report, Request, concerns, note_on_addresses, write_csv, write_json, write_terminal,
};
use gpu_prof_core::SIMULATED_NOTICE;
use gpu_prof_files::{refuse_to_replace, whole_file, whole_folder};
use gpu_prof_system::Progress;
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::{Bar, DataOut, Screen};

use crate::cli::{StatsArguments, StatsFormat};
use crate::input::Input;

pub fn run(arguments: &StatsArguments) -> Result<ExitCode> {
    let (folder, mut requests) = (arguments.output.as_deref(), requests(arguments));
    let format = arguments.format.unwrap_or(if folder.is_some() { StatsFormat::Csv } else { StatsFormat::Table });
    let can_write = |requests: &[Request], inputs: &[PathBuf]| {
        let mut files = requests.iter().filter_map(|request| Some(folder?.join(file_name(request, format))));
        files.try_for_each(|file| {
            refuse_to_replace(inputs, &file).and_then(|()| whole_file::check(&file, arguments.force))
        })
    };
    can_write(&requests, &arguments.input.inputs)?;

    let Input { trace, files } = Input::for_reports(&arguments.input, &requests)?;
    if arguments.report.is_empty() {
        requests.extend(Report::on_counters_of(&trace, folder.is_some()).map(Request::plain));
        requests.extend(Report::on_stalls_of(&trace).map(Request::plain));
    }
    can_write(&requests, &files)?;
    let has_times = requests.iter().any(|request| request.report.is_about_time());
    let (trace, measured) = if has_times { trace.undistorted()? } else { (trace, 0) };
    let is_for_people = format == StatsFormat::Table;
    let extras = Extras { quotes: is_for_people && folder.is_none(), is_for_people, ..Extras::default() };
    let (run, analysis) = (trace.run(), Analysis::of(&trace, &requests, extras)?);

    let width = Screen::of(io::stdout()).columns;
    let mut printer = Printer { analysis: &analysis, format, simulated: run.is_simulated(), width, empty: Vec::new() };
    let written = match folder {
        None => printer.print(&requests).map_err(anyhow::Error::from),
        Some(folder) => {
            let names = Vec::from_iter(requests.iter().map(|request| file_name(request, format)));
            whole_folder::write(folder, &names, arguments.force, |files| {
                requests.chunks(1).zip(&names).try_for_each(|(one, name)| {
                    let mut out = BufWriter::new(files.create(name)?);
                    printer.write(one, &mut out, &Bar::new()).and_then(|()| out.flush())
                })
            })
        }
    };

    let labelled = format == StatsFormat::Table && folder.is_none();
    let mut notes = Vec::from_iter((run.is_simulated() && !labelled).then(|| SIMULATED_NOTICE.to_owned()));
    let part = if trace.selection().is_partial() { "what passed the filters" } else { "the trace" };
    notes.extend(
        printer
            .empty
            .iter()
            .map(|empty| format!("{} has no rows: {part} has no {}.", empty.name(), empty.report.subject)),
    );
    let has_addresses = requests.iter().any(|own| own.report.name == "stalls") && analysis.has_stalls_without_lines();
    notes.extend(has_addresses.then(note_on_addresses));
    notes.extend(concerns::left_out(measured).into_iter().chain(concerns::brief(run, &analysis.health())));
    terminal::to_stderr(&notes);
    written.map(|()| ExitCode::SUCCESS)
}

fn requests(arguments: &StatsArguments) -> Vec<Request> {
    let is_default = |report: &&Report| if arguments.output.is_some() { report.is_nsys() } else { report.is_summary() };
    if arguments.report.is_empty() {
        return Report::ALL.iter().filter(is_default).map(Request::plain).collect();
    }
    // People get the totals beside the lines. A program gets only what it asks for.
    let is_for_people = arguments.output.is_none() && arguments.format.is_none_or(|own| own == StatsFormat::Table);
    let has_lines = arguments.report.iter().any(|own| own.report.name == "allocations");
    let totals = Report::on_memory().filter(|_| is_for_people && has_lines).map(Request::plain);
    let mut seen = std::collections::BTreeSet::new();
    arguments.report.iter().copied().chain(totals).filter(|request| seen.insert(request.name())).collect()
}

/// Named as nsys names its files, less the trace's own name.
fn file_name(request: &Request, format: StatsFormat) -> String {
    let extension = match format {
        StatsFormat::Table => "txt",
        StatsFormat::Csv => "csv",
        StatsFormat::Json => "json",
    };
    format!("{}.{extension}", request.name().replace(':', "_"))
}

struct Printer<'a> {
    analysis: &'a Analysis<'a>,
    format: StatsFormat,
    simulated: bool,
    width: usize,
    /// Those that turned out to have no rows.
    empty: Vec<Request>,
}

impl Printer<'_> {
    fn print(&mut self, requests: &[Request]) -> io::Result<()> {
        // Rows on the screen show progress themselves, and a pager or `head` would have its screen drawn over.
        let mut out = DataOut::open();
        let is_file = rustix::fs::fstat(io::stdout())
            .is_ok_and(|stat| rustix::fs::FileType::from_raw_mode(stat.st_mode).is_file());
        if is_file { self.write(requests, &mut out, &Bar::new()) } else { self.write(requests, &mut out, &()) }?;
        out.flush()
    }

    /// One report stands alone. Several are named: in JSON by their keys, and in CSV by a line before each.
    fn write(&mut self, requests: &[Request], out: &mut dyn Write, progress: &dyn Progress) -> io::Result<()> {
        let several = requests.len() > 1;
        if self.simulated && self.format == StatsFormat::Table {
            writeln!(out, "{SIMULATED_NOTICE}\n")?;
        }
        for (index, request) in requests.iter().enumerate() {
            let (name, gap) = (request.name(), if index == 0 { "" } else { "\n" });
            progress.begin(&format!("Working out {name}"), 0);
            let rows = self.analysis.rows(request).expect("the analysis was made for it");
            progress.begin(&format!("Writing {name}"), rows.expected());
            match self.format {
                StatsFormat::Table => writeln!(out, "{gap}{} ({name})", request.report.title)?,
                StatsFormat::Csv if several => writeln!(out, "{gap}# {name}")?,
                StatsFormat::Json if several => write!(out, "{}\n\"{name}\": ", if index == 0 { "{" } else { "," })?,
                StatsFormat::Csv | StatsFormat::Json => {}
            }
            let count = match self.format {
                StatsFormat::Csv => write_csv(&rows, out, progress),
                StatsFormat::Json => write_json(&rows, out, progress),
                StatsFormat::Table => write_terminal(&rows, self.width, out, progress),
            }?;
            self.empty.extend((count == 0).then_some(request));
        }
        if self.format == StatsFormat::Json { writeln!(out, "{}", if several { "\n}" } else { "" }) } else { Ok(()) }
    }
}
