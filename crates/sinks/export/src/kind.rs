//! The sinks that this build has.

use std::io::{self, Write};
use std::path::Path;

use gpu_prof_config::{Sink, SinkKind};
use gpu_prof_core::{Health, TraceSink};
use gpu_prof_files::Folder;
use gpu_prof_sink_stacks::{Weight, folded, pprof};
use gpu_prof_trace::{Scratch, Trace};

type Boxed<'a> = Box<dyn TraceSink + 'a>;

type WriteFolder = fn(&Trace, &mut dyn Folder) -> io::Result<Health>;

/// For a sink that can add to what other exports have written.
pub struct Appending {
    pub write: WriteFolder,
    /// A file that only an export without `--append` makes.
    pub sign_of_whole: &'static str,
    pub process_of: fn(&str) -> Option<&str>,
}

pub struct BuiltIn {
    pub name: &'static str,
    /// The first is the one that it is given by default.
    pub extensions: &'static [&'static str],
    pub output: Output,
}

pub enum Output {
    /// `open` is also given a folder for temporary files.
    File { is_text: bool, open: for<'a> fn(&'a mut dyn Write, &Path) -> io::Result<Boxed<'a>> },
    /// `entries` are the names that it makes in the folder.
    Folder { entries: fn() -> Vec<String>, write: WriteFolder, appending: Option<Appending> },
    /// A file with findings and reports in it, which read the trace for themselves.
    Page,
    /// Times by stack, which are worked out as a report's are.
    Stacks { is_text: bool, write: fn(&Trace, Weight, &mut dyn Write) -> io::Result<Health> },
}

pub static BUILT_IN: [BuiltIn; 10] = [
    BuiltIn {
        name: "perfetto",
        extensions: &["pftrace", "perfetto-trace", "perfetto"],
        output: Output::File {
            is_text: false,
            open: |out, scratch| Ok(Box::new(gpu_prof_sink_perfetto::sink(out, &Scratch::beside_output(scratch)))),
        },
    },
    BuiltIn {
        name: "json",
        extensions: &["json"],
        output: Output::File {
            is_text: true,
            open: |out, scratch| Ok(Box::new(gpu_prof_sink_json::sink(out, &Scratch::beside_output(scratch)))),
        },
    },
    BuiltIn {
        name: "jsonl",
        extensions: &["jsonl", "ndjson"],
        output: Output::File { is_text: true, open: |out, _| Ok(Box::new(gpu_prof_sink_tables::jsonl::sink(out))) },
    },
    BuiltIn {
        name: "text",
        extensions: &["txt"],
        output: Output::File { is_text: true, open: |out, _| Ok(Box::new(gpu_prof_sink_text::TextSink::new(out))) },
    },
    BuiltIn {
        name: "csv",
        extensions: &["csv"],
        output: Output::Folder {
            entries: gpu_prof_sink_tables::csv::entries,
            write: |trace, folder| trace.replay(&mut gpu_prof_sink_tables::csv::sink(folder)),
            appending: None,
        },
    },
    BuiltIn {
        name: "sqlite",
        extensions: &["sqlite", "db"],
        output: Output::File {
            is_text: false,
            open: |out, scratch| Ok(Box::new(gpu_prof_sink_sqlite::SqliteSink::new(out, scratch)?)),
        },
    },
    BuiltIn {
        name: "parquet",
        extensions: &["parquet"],
        output: Output::Folder {
            entries: gpu_prof_sink_tables::parquet::entries,
            write: gpu_prof_sink_tables::parquet::write,
            appending: Some(Appending {
                write: gpu_prof_sink_tables::parquet::append,
                sign_of_whole: gpu_prof_sink_tables::parquet::SIGN_OF_WHOLE,
                process_of: gpu_prof_sink_tables::parquet::process_of,
            }),
        },
    },
    BuiltIn { name: "html", extensions: &["html", "htm"], output: Output::Page },
    BuiltIn {
        name: "pprof",
        extensions: &["pprof", "pb"],
        output: Output::Stacks { is_text: false, write: pprof::write },
    },
    BuiltIn {
        name: "folded",
        extensions: &["folded", "collapsed"],
        output: Output::Stacks { is_text: true, write: folded::write },
    },
];

const WEIGHT: &str = "weight";
/// Of the page.
pub const SOURCE: &str = "source";

pub fn takes_option(kind: &SinkKind, key: &str) -> bool {
    built_in(kind)
        .is_none_or(|own| matches!((&own.output, key), (Output::Stacks { .. }, WEIGHT) | (Output::Page, SOURCE)))
}

pub fn quotes_source(sink: &Sink) -> Result<bool, String> {
    let parse = |value: &String| {
        value.parse().map_err(|_| format!("the option `{SOURCE}` is true or false, and not `{value}`"))
    };
    sink.options.get(SOURCE).map_or(Ok(false), parse)
}

pub fn weight_of(sink: &Sink) -> Result<Weight, String> {
    sink.options.get(WEIGHT).map_or(Ok(Weight::default()), |name| name.parse())
}

pub const NAMES: [&str; BUILT_IN.len()] = {
    let (mut names, mut at) = ([""; BUILT_IN.len()], 0);
    while at < names.len() {
        names[at] = BUILT_IN[at].name;
        at += 1;
    }
    names
};

/// `None` for a plugin.
pub fn built_in(kind: &SinkKind) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|own| matches!(kind, SinkKind::BuiltIn(name) if name == own.name))
}

/// The built-in that a file's name asks for.
pub fn kind_for_file(path: &Path) -> Option<SinkKind> {
    let plain = if is_gzipped(path) { Path::new(path.file_stem()?) } else { path };
    let extension = plain.extension()?.to_str()?.to_lowercase();
    Some(SinkKind::BuiltIn(BUILT_IN.iter().find(|sink| sink.extensions.contains(&&*extension))?.name.to_owned()))
}

pub fn is_gzipped(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}
