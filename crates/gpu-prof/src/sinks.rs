//! The sinks that this build has, and where each writes.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;
use gpu_prof_core::{TraceSink, TraceSource, replay, text};
use gpu_prof_sink_text::TextSink;

use crate::config::Sink;
use crate::whole_file;

pub const STDOUT: &str = "-";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Text,
}

impl Kind {
    pub const NAMES: [&str; 1] = ["text"];

    fn extension(self) -> &'static str {
        match self {
            Kind::Text => "txt",
        }
    }

    fn open(self, out: &mut dyn Write) -> impl TraceSink {
        match self {
            Kind::Text => TextSink::new(out),
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Kind, String> {
        match name {
            "text" => Ok(Kind::Text),
            _ => Err(text::unknown("sink", name, &Kind::NAMES)),
        }
    }
}

impl Sink {
    /// `None` is stdout.
    pub fn file(&self, recording: &Path) -> Option<PathBuf> {
        let beside = || {
            if recording.extension().is_some_and(|own| own == "gpuprof") {
                recording.with_extension(self.kind.0.extension())
            } else {
                recording.with_added_extension(self.kind.0.extension())
            }
        };
        Some(self.path.clone().unwrap_or_else(beside)).filter(|path| path != Path::new(STDOUT))
    }

    pub fn export(&self, source: &dyn TraceSource, recording: &Path, force: bool) -> Result<()> {
        let fill = |out: &mut dyn Write| replay(source, &mut self.kind.0.open(out)).map(drop);
        match self.file(recording) {
            Some(path) => whole_file::write(&path, force, fill),
            None => match fill(&mut BufWriter::new(io::stdout().lock())) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                written => Ok(written?),
            },
        }
    }
}
