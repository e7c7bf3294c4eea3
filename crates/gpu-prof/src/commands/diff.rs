//! `gpu-prof diff`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use gpu_prof_analysis::{Change, ChangeKind, Diff, Rows, concerns, write_csv};
use gpu_prof_config::Usage;
use gpu_prof_core::{Kinds, Run, SIMULATED_NOTICE};
use gpu_prof_export::page::Comparison;
use gpu_prof_export::with_a_name;
use gpu_prof_files::{refuse_to_replace, whole_file};
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::{DataOut, Screen};
use gpu_prof_trace::Trace;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::cli::{DiffArguments, InputArguments, Judged, StatsFormat};
use crate::input::Input;
use crate::show;

#[derive(Serialize)]
struct Json<'a> {
    base_gpu_ns: f64,
    notes: &'a [String],
    per: &'a Option<String>,
    regressions: &'a [String],
    #[serde(serialize_with = "one_at_a_time")]
    rows: &'a [Change],
    scale: f64,
    simulated: bool,
}

/// As values, which have their keys in order, and which for all rows at once would take ten times the memory.
fn one_at_a_time<S: Serializer>(rows: &[Change], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(|row| json!(row)))
}

pub fn run(arguments: &DiffArguments) -> Result<ExitCode> {
    arguments.output.iter().try_for_each(|page| check_page(page, arguments.force))?;
    let paths = [(&arguments.base, &arguments.base_runs), (&arguments.new, &arguments.new_runs)];
    let paths = paths.map(|(one, several)| Vec::from_iter(one.iter().chain(several)));
    let [base, new] = paths.each_ref().map(|side| side.iter().map(|path| read(arguments, path)));
    let (base, new) = (base.collect::<Result<Vec<_>>>()?, new.collect::<Result<Vec<_>>>()?);
    let diff = Diff::between([&base, &new], arguments.per.as_deref(), arguments.fail_over)?.map_err(Usage)?;
    let regressions = arguments.fail_over.map_or(Vec::new(), |limit| regressions(&diff, limit, &arguments.fail_on));
    let is_simulated = base.iter().chain(&new).any(|own| own.run().is_simulated());
    let mut notes = Vec::from_iter(is_simulated.then(|| SIMULATED_NOTICE.to_owned()));
    let written = match arguments.format {
        StatsFormat::Table => {
            let lines = show::diff::lines(&diff, arguments.fail_over, Screen::of(io::stdout()).columns);
            terminal::to_stdout(&Vec::from_iter(notes.drain(..).chain(lines)))
        }
        StatsFormat::Csv => {
            let (mut out, mut names) = (DataOut::open(), Run::default());
            write_csv(&Rows::Table(Change::table(&Vec::from_iter(&diff.rows), &mut names, false)), &mut out, &())
                .and_then(|_| out.flush())
        }
        StatsFormat::Json => {
            let (Diff { base_gpu_ns, notes, per, rows, scale, .. }, mut out) = (&diff, DataOut::open());
            let (base_gpu_ns, scale, regressions, simulated) = (*base_gpu_ns, *scale, &regressions, is_simulated);
            let json = Json { base_gpu_ns, notes, per, regressions, rows, scale, simulated };
            serde_json::to_writer_pretty(&mut out, &json)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out))
                .and_then(|()| out.flush())
        }
    };
    let mut warnings = diff.notes.clone();
    for ((which, runs), healths) in [("base", &base), ("new", &new)].into_iter().zip(&diff.health) {
        for ((trace, health), number) in runs.iter().zip(healths).zip(1..) {
            let which = if runs.len() > 1 { format!("{which} {number}") } else { which.to_owned() };
            warnings.extend(concerns::brief(trace.run(), health).into_iter().map(|line| format!("{which}: {line}")));
        }
    }
    notes.extend(warnings.iter().cloned());
    if let Some(page) = &arguments.output {
        let name = |path: &Path| with_a_name(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Two runs often have one name, in different folders.
        let is_ambiguous = paths[0].iter().any(|one| paths[1].iter().any(|other| name(one) == name(other)));
        let name = |path: &&PathBuf| if is_ambiguous { path.display().to_string() } else { name(path) };
        let comparison = Comparison {
            sides: [(&paths[0], &base), (&paths[1], &new)]
                .map(|(paths, runs)| paths.iter().map(name).zip(runs).collect()),
            per: arguments.per.as_deref(),
            conclusions: show::diff::conclusions(&diff, arguments.fail_over),
            regressions: &regressions,
            sections: show::diff::sections(&diff),
            warnings: &warnings,
        };
        whole_file::write(page, arguments.force, |out| comparison.write(out))?;
        notes.push(format!("Wrote {}", page.display()));
    }
    notes.extend(regressions.iter().map(|regression| format!("gpu-prof: regression: {regression}")));
    terminal::to_stderr(&notes);
    // A reader that leaves early, as `head` does, must not turn a failure into a pass.
    terminal::unless_reader_left(written)?;
    // A run that has lost its GPU work does not pass by its ranges, unless only those are asked for.
    let has_gpu_work = |own: &Trace| own.count(Kinds::GPU_WORK) > 0;
    let ranges_suffice = !base.iter().any(has_gpu_work) || arguments.fail_on == [Judged::Ranges];
    let wanted = |own: &Change| {
        own.new.is_some() && can_fail(own.kind, &arguments.fail_on) && (own.kind != ChangeKind::Range || ranges_suffice)
    };
    if arguments.fail_on.contains(&Judged::Memory) && !diff.rows.iter().any(|own| own.kind == ChangeKind::Memory) {
        bail!(
            "not every run has allocations, so --fail-on memory cannot pass. Record each with `memory` in --trace, as the default has it"
        );
    }
    // Two runs of one program need not both be at work at the chosen time.
    let may_be_empty = arguments.filters.from.is_some() || arguments.filters.to.is_some();
    if may_be_empty && new.iter().all(has_gpu_work) && !diff.rows.iter().any(wanted) {
        terminal::warning(
            &"The new run has nothing at the chosen times, so nothing was judged. --steps chooses like with like.",
        );
    } else if arguments.fail_over.is_some() && !diff.rows.iter().any(wanted) {
        bail!(
            "the new run has no times to compare, so --fail-over cannot pass it. `gpu-prof info` tells what it holds"
        );
    }
    Ok(ExitCode::from(u8::from(!regressions.is_empty())))
}

fn check_page(path: &Path, force: bool) -> Result<()> {
    if !path.extension().is_some_and(|own| own == "html" || own == "htm") {
        let remedy = "End its name in .html, or use --format and send stdout to the file";
        return Err(Usage(format!("-o writes a page, which {} is not. {remedy}", path.display())).into());
    }
    whole_file::check(path, force)
}

fn read(arguments: &DiffArguments, path: &Path) -> Result<Trace> {
    let input = InputArguments { inputs: vec![path.to_owned()], filters: arguments.filters.clone() };
    let Input { trace, files } = Input::for_durations(&input)?;
    arguments.output.iter().try_for_each(|page| refuse_to_replace(&files, page))?;
    Ok(trace.undistorted()?.0)
}

fn can_fail(kind: ChangeKind, judged: &[Judged]) -> bool {
    let is_judged = |own| judged.is_empty() || judged.contains(&own);
    match kind {
        ChangeKind::Kernel => is_judged(Judged::Kernels),
        ChangeKind::Copy => is_judged(Judged::Copies),
        ChangeKind::Range => is_judged(Judged::Ranges),
        ChangeKind::Step => is_judged(Judged::Steps),
        ChangeKind::Memory => judged.contains(&Judged::Memory),
        ChangeKind::Counter
        | ChangeKind::Operator
        | ChangeKind::Idle
        | ChangeKind::Gap
        | ChangeKind::Function
        | ChangeKind::Stall => false,
    }
}

/// Each in words.
fn regressions(diff: &Diff, limit: f64, judged: &[Judged]) -> Vec<String> {
    let counts = |kind| can_fail(kind, judged);
    let mut all = Vec::from_iter(diff.slower_by(limit).filter(|own| counts(own.kind)).map(show::diff::slower));
    let in_all = diff.gpu_slower_by(limit, |kind| kind.is_gpu_work() && counts(kind));
    all.extend(in_all.map(|change| format!("the GPU's work takes {:.1}% longer in all", 100.0 * change)));
    all.extend(diff.more_memory_by(limit).filter(|own| counts(own.kind)).map(show::diff::more_memory));
    all
}
