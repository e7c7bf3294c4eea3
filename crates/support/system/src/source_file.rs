//! Reads a source file.

use std::fs;

use crate::limits::SOURCE_FILE_BYTES;

/// `None` for one that is too large to be quoted, and for a pipe, which would wait for ever.
pub fn read_source(path: &str) -> Option<String> {
    fs::metadata(path).ok().filter(|own| own.is_file() && own.len() <= SOURCE_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}
