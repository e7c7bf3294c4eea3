//! `gpu-prof stats`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use gpu_prof_analysis::{Report, Summaries, Table, terminal_lines, write_csv, write_json};
use gpu_prof_core::{SIMULATED_NOTICE, TraceSource, replay};
use gpu_prof_recording::Recording;

use crate::cli::{StatsArguments, StatsFormat};
use crate::show::{self, Screen};
use crate::whole_file;

pub fn run(arguments: &StatsArguments) -> Result<ExitCode> {
    let format =
        arguments.format.unwrap_or(if arguments.output.is_some() { StatsFormat::Csv } else { StatsFormat::Table });
    let mut reports: Vec<Report> = Vec::new();
    for report in if arguments.report.is_empty() { &Report::ALL[..] } else { &arguments.report } {
        if reports.iter().all(|known| known.name != report.name) {
            reports.push(*report);
        }
    }
    let recording = Recording::open(&arguments.inputs)?;
    let extension = match format {
        StatsFormat::Table => "txt",
        StatsFormat::Csv => "csv",
        StatsFormat::Json => "json",
    };
    let files = arguments
        .output
        .iter()
        .flat_map(|folder| reports.iter().map(|report| folder.join(report.name).with_extension(extension)));
    let files: Vec<_> = files.collect();
    files.iter().try_for_each(|path| whole_file::check(path, arguments.force))?;

    let (run, mut summaries) = (recording.run(), Summaries::for_reports(&reports));
    let health = replay(&recording, &mut summaries)?;
    let tables: Vec<_> = reports.iter().map(|report| (report, report.table(&summaries, &run.names))).collect();
    let style = Style { format, simulated: run.is_simulated(), width: Screen::of(io::stdout()).columns };

    let written = if files.is_empty() {
        let mut data = Vec::new();
        style.write(&tables, &mut data).and_then(|()| show::data_to_stdout(&data)).map_err(anyhow::Error::from)
    } else {
        files
            .iter()
            .zip(tables.chunks(1))
            .try_for_each(|(path, table)| whole_file::write(path, arguments.force, |out| style.write(table, out)))
    };

    let labelled = format == StatsFormat::Table && files.is_empty();
    let mut notes = Vec::from_iter((style.simulated && !labelled).then(|| SIMULATED_NOTICE.to_owned()));
    let empty = tables.iter().filter(|(_, table)| table.rows.is_empty());
    notes.extend(empty.map(|(report, _)| format!("{} has no rows: the trace has no {}.", report.name, report.subject)));
    notes.extend(show::concerns::brief(run, &health));
    show::to_stderr(&notes);
    written.map(|()| ExitCode::SUCCESS)
}

struct Style {
    format: StatsFormat,
    simulated: bool,
    width: usize,
}

impl Style {
    /// One report stands alone. Several are named: in JSON by their keys, and in CSV by a line before each.
    fn write(&self, tables: &[(&Report, Table)], out: &mut dyn Write) -> io::Result<()> {
        let several = tables.len() > 1;
        if self.simulated && self.format == StatsFormat::Table {
            writeln!(out, "{SIMULATED_NOTICE}\n")?;
        }
        for (index, (report, table)) in tables.iter().enumerate() {
            let gap = if index == 0 { "" } else { "\n" };
            match self.format {
                StatsFormat::Table => writeln!(
                    out,
                    "{gap}{} ({})\n{}",
                    report.title,
                    report.name,
                    terminal_lines(table, self.width).join("\n")
                )?,
                StatsFormat::Csv if several => {
                    writeln!(out, "{gap}# {}", report.name).and_then(|()| write_csv(table, out))?
                }
                StatsFormat::Csv => write_csv(table, out)?,
                StatsFormat::Json if several => {
                    write!(out, "{}\n\"{}\": ", if index == 0 { "{" } else { "," }, report.name)
                        .and_then(|()| write_json(table, out))?;
                }
                StatsFormat::Json => write_json(table, out)?,
            }
        }
        if self.format == StatsFormat::Json { writeln!(out, "{}", if several { "\n}" } else { "" }) } else { Ok(()) }
    }
}
