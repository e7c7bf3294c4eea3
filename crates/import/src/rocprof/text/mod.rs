//! The tools' text files, which are read a line at a time, so that a garbled line costs only itself.

mod keyed;
pub mod number;
pub mod raw;
mod table;

use std::io::{BufRead, BufReader, Read};

use gpu_prof_core::text::counted;

use super::Format;
use super::listing::{Listing, Source};
use super::row::Garbled;

/// How many lines of a title, of comments or of damage may come before the first that tells the format.
const LEADING_LINES: usize = 16;
/// The most lines that one name may run over.
const LONGEST_RECORD: usize = 64;
const LONGEST_LINE: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Table,
    Raw,
    Keyed,
}

#[derive(Clone, Copy)]
pub struct Layout {
    syntax: Syntax,
    line_end: u8,
}

impl Layout {
    pub fn source(self) -> Source {
        if self.syntax == Syntax::Table { Source::Table } else { Source::Lines }
    }
}

trait Records {
    /// Adds nothing unless all of the record makes sense.
    fn add(&mut self, record: &str, listing: &mut Listing<'_>) -> Result<(), Garbled>;

    /// For a last line with no line break after it.
    fn is_cut(&self, _line: &str) -> bool {
        false
    }
}

pub fn recognise(head: &str) -> Option<Format> {
    let line_end = if head.contains('\r') && !head.contains('\n') { b'\r' } else { b'\n' };
    let lines = || head.split(char::from(line_end)).map(str::trim).filter(|line| !line.is_empty());
    let of = |syntax| Some(Format::Text(Layout { syntax, line_end }));
    for line in lines().take(LEADING_LINES) {
        if raw::recognises(line) {
            return of(Syntax::Raw);
        } else if table::recognises(line) {
            return of(Syntax::Table);
        } else if table::is_summary(line) {
            return Some(Format::Companion("it is rocprof's summary of the trace beside it"));
        }
    }
    if let Some(column) = lines().next().and_then(table::missing_column) {
        return Some(Format::Lacking(column));
    }
    if lines().all(raw::is_preamble) && lines().next().is_some() {
        return Some(Format::Companion("it only describes the run whose events are in the files beside it"));
    }
    // rocprofv2 also prints these lines among the program's own.
    lines().any(keyed::recognises).then(|| of(Syntax::Keyed))?
}

pub fn read(layout: Layout, stream: impl Read, listing: &mut Listing<'_>) {
    let mut records: Box<dyn Records> = match layout.syntax {
        Syntax::Table => Box::new(table::Table::default()),
        Syntax::Raw => Box::new(raw::Raw::default()),
        Syntax::Keyed => Box::new(keyed::Keyed::default()),
    };
    let (mut stream, mut bytes, mut faults) = (BufReader::with_capacity(1 << 16, stream), Vec::new(), Vec::new());
    let mut rejected = Rejected::default();
    for number in 1u64.. {
        bytes.clear();
        match stream.by_ref().take(LONGEST_LINE).read_until(layout.line_end, &mut bytes) {
            Ok(0) => break,
            Ok(_) => {}
            Err(error) => {
                faults.push(format!("it cannot be read to its end ({error})"));
                break;
            }
        }
        let text = String::from_utf8_lossy(&bytes);
        // Files that were joined have their byte order marks in the middle.
        let line = text.trim_end_matches(['\n', '\r', '\u{1a}']).trim_start_matches('\u{feff}');
        if line.trim_start().is_empty() || line.starts_with('#') {
            rejected.hold(line, false);
        } else if bytes.last() != Some(&layout.line_end) && records.is_cut(line) {
            rejected.count(number);
        } else if records.add(line, listing).is_ok() {
            rejected.release();
        } else {
            rejected.hold(line, line.contains('"'));
            rejected.count(number);
            if rejected.held.len() > 1 && records.add(&rejected.held.join("\n"), listing).is_ok() {
                rejected.lines -= rejected.counted_of_held;
                rejected.release();
            }
        }
    }
    if let Rejected { lines: lines @ 1.., first, .. } = rejected {
        let which = if lines == 1 { "" } else { "the first is " };
        faults.insert(0, format!("{} could not be understood ({which}line {first})", counted(lines, "line")));
    }
    listing.fault = (!faults.is_empty()).then(|| faults.join(", and "));
}

/// The lines that made no sense. The last few are held, since they may be one record with line breaks in a name.
#[derive(Default)]
struct Rejected {
    lines: u64,
    first: u64,
    held: Vec<String>,
    counted_of_held: u64,
}

impl Rejected {
    fn count(&mut self, number: u64) {
        if self.lines == 0 {
            self.first = number;
        }
        self.lines += 1;
        self.counted_of_held += u64::from(!self.held.is_empty());
    }

    fn hold(&mut self, line: &str, may_begin: bool) {
        if self.held.len() == LONGEST_RECORD {
            self.release();
        }
        if may_begin || !self.held.is_empty() {
            self.held.push(line.to_owned());
        }
    }

    fn release(&mut self) {
        self.held.clear();
        self.counted_of_held = 0;
    }
}
