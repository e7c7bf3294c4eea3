//! `gpu-prof query`

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use gpu_prof_analysis::concerns;
use gpu_prof_config::Usage;
use gpu_prof_files::whole_file;
use gpu_prof_query::{Database, Store, columns_of, table_named};
use gpu_prof_sink_tables::parquet::TableFile;
use gpu_prof_strings::saved_text;
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::{DataOut, Screen};
use gpu_prof_trace::Trace;

use crate::cli::{InputArguments, QueryArguments, TableArguments};
use crate::input::Input;
use crate::show::answer;

pub fn run(QueryArguments { mut words, schema, format, filters }: QueryArguments) -> Result<ExitCode> {
    let width = Screen::of(io::stdout()).columns;
    if schema {
        terminal::to_stdout(&gpu_prof_query::about(width))?;
        return Ok(ExitCode::SUCCESS);
    }
    let sql = match words.pop().filter(|last| !words.is_empty() && !last.exists()) {
        Some(last) if last == Path::new("-") => {
            saved_text::read(Ok(io::stdin()), Path::new("on stdin"), "query").map_err(Usage)?
        }
        Some(last) => last.to_string_lossy().into_owned(),
        None => return Err(Usage(NO_QUERY.to_owned()).into()),
    };
    let trace = Input::whole(&InputArguments { inputs: words, filters })?.trace;
    let store = Arc::new(Store::new(trace.clone()));
    let database = Database::of(&store)?;
    let answer = database.ask(&sql).map_err(|error| Usage(error.to_string()))?;
    let mut out = DataOut::open();
    let written = answer::write(answer, format, width, &mut out).and_then(|()| out.flush());
    tell_concerns(&trace, &store)?;
    Ok(written.map(|()| ExitCode::SUCCESS)?)
}

const NO_QUERY: &str = "give the inputs and then the query, as in gpu-prof query train.gpuprof \"SELECT count(*) FROM kernels\". \
    For a query in a file, give - in its place and the file on stdin";

/// Parquet keeps the types of its columns, which is how `gpu_prof.load` gets a table.
pub fn write_table(TableArguments { table, output, input }: TableArguments) -> Result<ExitCode> {
    let (table, trace) = (table_named(&table).map_err(Usage)?, Input::whole(&input)?.trace);
    whole_file::check(&output, false)?;
    let (store, out) = (Store::new(trace.clone()), Box::new(std::fs::File::create_new(&output)?));
    let mut file = TableFile::new(out, table.name(), columns_of(table).into_iter(), trace.run().is_simulated())?;
    store.each_row(table, |values| file.add(values))?;
    file.close()?;
    tell_concerns(&trace, &store).map(|()| ExitCode::SUCCESS)
}

fn tell_concerns(trace: &Trace, store: &Store) -> Result<()> {
    let mut notes = Vec::from_iter(concerns::notice(trace.run()));
    for line in store.healths()?.iter().flat_map(|health| concerns::brief(trace.run(), health)) {
        notes.extend(Some(line).filter(|line| !notes.contains(line)));
    }
    terminal::to_stderr(&notes);
    Ok(())
}
