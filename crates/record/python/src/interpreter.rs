//! Finds the interpreter, and makes sure that it is one we can read.

use std::fmt;

use crate::ffi::memory::{Memory, Own, Snapshot};
use crate::ffi::symbols::{Library, Symbols, own_ids};
use crate::layout::Layout;

/// The C library's record of a thread has the kernel's id for it within this many bytes.
const THREAD_RECORD_BYTES: usize = 1024;

pub struct Interpreter {
    pub(crate) layout: Layout,
    pub(crate) symbols: Symbols,
    /// The offset of the kernel's id from a `pthread_t`.
    pub(crate) kernel_id: Option<usize>,
}

/// Each has the interpreter's version.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    UnknownRelease(String),
    UnusualBuild(String),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unreadable::UnknownRelease(version) => write!(out, "the frames of Python {version} are not known"),
            Unreadable::UnusualBuild(version) => {
                write!(out, "this Python {version} is free-threaded or otherwise unusual, and cannot be read safely")
            }
        }
    }
}

impl Interpreter {
    /// `None` in a process without one.
    pub fn find() -> Option<Result<Interpreter, Unreadable>> {
        let (library, version) = Library::of_python()?;
        let version = version.split(' ').next().unwrap_or_default().to_owned();
        let minor = version.strip_prefix("3.").and_then(|rest| rest.split('.').next()?.parse().ok());
        // Layouts change up to the first release candidate.
        let Some(layout) = minor.filter(|_| !version.contains(['a', 'b'])).and_then(Layout::of) else {
            return Some(Err(Unreadable::UnknownRelease(version)));
        };
        let agrees = |symbols: &Symbols| {
            let mut checked = layout.debug_offsets().into_iter().flat_map(|own| own.checked);
            symbols.has_usual_headers()
                && checked.all(|(at, ours)| Own.word(symbols.runtime.start, 8 * at) == Some(ours))
        };
        let Some(symbols) = Symbols::of(library).filter(agrees) else {
            return Some(Err(Unreadable::UnusualBuild(version)));
        };
        symbols.watch_deallocation();
        let ((record, id), memory) = (own_ids(), Snapshot::default());
        let kernel_id = (0..THREAD_RECORD_BYTES).step_by(4).find(|&at| memory.int(record, at) == Some(id as i32));
        Some(Ok(Interpreter { layout, symbols, kernel_id }))
    }

    #[inline]
    pub(crate) fn is_finalizing(&self) -> bool {
        (self.symbols.is_finalizing)() != 0
    }
}
