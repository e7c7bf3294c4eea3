//! Traces, from their files to every report.

use std::io;
use std::path::Path;
use std::sync::Arc;

use gpu_prof_analysis::{Analysis, Diff, Extras, Report, Request, write_csv, write_terminal};
use gpu_prof_compat::merge_traces::{Merged, Sources};
use gpu_prof_core::{Kinds, TraceSource};
use gpu_prof_files::Folder;
use gpu_prof_import::Reading;
use gpu_prof_recording::PackWriter;
use gpu_prof_trace::{Clocks, Filter, Trace};

use crate::{in_folder, written};

/// An input is several files, each begun by a line `#file NAME`.
fn write_files(input: &[u8], folder: &Path) {
    let mut files = vec![("input".to_owned(), Vec::new())];
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        match (line.strip_prefix(b"#file "), files.last_mut()) {
            (Some(name), _) => {
                let plain = name
                    .iter()
                    .map(|&byte| char::from(byte))
                    .filter(|&c| c.is_ascii_alphanumeric() || "._".contains(c));
                files.push((String::from_iter(plain.skip_while(|&c| c == '.').take(60)), Vec::new()));
            }
            (None, last) => last.into_iter().for_each(|(_, bytes)| bytes.extend(line)),
        }
    }
    // Those would go to SQLite, to nsys and to the decompressors.
    let is_ours = |bytes: &[u8]| {
        !bytes.is_empty()
            && ![&b"SQLite"[..], b"NVIDIA", b"\x1f\x8b", b"\x28\xb5\x2f\xfd"].iter().any(|own| bytes.starts_with(own))
    };
    for (name, bytes) in files.iter().filter(|(name, bytes)| !name.is_empty() && is_ours(bytes)).take(8) {
        written(folder, name, bytes);
    }
}

pub fn import(input: &[u8]) -> bool {
    in_folder(|folder| {
        write_files(input, folder);
        is_read(folder)
    })
}

pub fn is_read(path: &Path) -> bool {
    let Ok((source, _)) =
        gpu_prof_import::open(&[path], Reading { kinds: Kinds::ALL, details: true, progress: &() }, &[])
    else {
        return false;
    };
    report(source.into()).is_ok()
}

fn report(source: Arc<dyn TraceSource>) -> io::Result<()> {
    let (trace, _) = Trace::new(source, Filter::default(), Clocks::LinedUp)?.undistorted()?;
    let requests = Vec::from_iter(Report::ALL.iter().map(Request::plain));
    let analysis = Analysis::of(&trace, &requests, Extras { explanation: true, overview: true, ..Extras::default() })?;
    analysis.health().notes(trace.run());
    for rows in requests.iter().filter_map(|request| analysis.rows(request)) {
        write_csv(&rows, &mut io::sink(), &())?;
        write_terminal(&rows, 80, &mut io::sink(), &())?;
    }
    _ = Diff::between([std::slice::from_ref(&trace); 2], None, None)?;
    trace.replay(&mut PackWriter::new(io::sink())).map(drop)
}

struct Nowhere;

impl Folder for Nowhere {
    fn create(&mut self, _: &str) -> io::Result<Box<dyn io::Write + Send>> {
        Ok(Box::new(io::sink()))
    }
}

pub fn merge(input: &[u8]) -> bool {
    in_folder(|folder| {
        write_files(input, folder);
        let merged =
            Sources::find(&[folder.into()], &folder.join("out")).and_then(|all| Merged::read(&all, folder, &()));
        merged.is_ok_and(|merged| merged.write(&mut Nowhere, &()).is_ok())
    })
}
