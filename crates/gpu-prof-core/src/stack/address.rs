//! A native frame as the agent records it, before its function and line are looked up.

use std::fmt::Write;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use super::{Frame, Stack};

const BEFORE_BUILD: &str = " of build ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address<'a> {
    /// The path of a program or a shared library.
    pub binary: &'a str,
    /// Tells that file from any other that has had its path.
    pub build: &'a str,
    /// Within the call instruction, and as the binary's own symbols count.
    pub offset: u64,
}

impl Address<'_> {
    pub fn build_of_id(build_id: &[u8]) -> String {
        build_id.iter().fold(String::new(), |mut text, byte| {
            let _ = write!(text, "{byte:02x}");
            text
        })
    }

    /// For a binary that has no build id.
    pub fn build_of_file(file: &Metadata) -> String {
        format!("{}@{}.{:09}", file.len(), file.mtime(), file.mtime_nsec())
    }

    pub fn append_to(self, stack: &mut String) {
        let function = format!("{:#x}{BEFORE_BUILD}{}", self.offset, self.build);
        Frame { file: self.binary, line: 0, function: &function }.append_to(stack);
    }
}

impl<'a> Frame<'a> {
    pub fn address(self) -> Option<Address<'a>> {
        let (offset, build) = self.function.strip_prefix("0x")?.split_once(BEFORE_BUILD)?;
        Some(Address { binary: self.file, build, offset: u64::from_str_radix(offset, 16).ok()? })
    }
}

impl Stack<'_> {
    /// It is quick, and may be asked of any name.
    pub fn has_addresses(self) -> bool {
        Stack::is_one(self.0) && self.0.contains(BEFORE_BUILD)
    }
}
