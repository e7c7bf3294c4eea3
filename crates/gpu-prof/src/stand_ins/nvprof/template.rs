//! Names with `%p`, `%h` and `%q{VARIABLE}` in them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use gpu_prof_core::text::printable;

use crate::Usage;

pub struct Template(Vec<Piece>);

enum Piece {
    Text(OsString),
    Pid,
    Stream,
}

impl Template {
    /// All that is known before the program starts is filled in now, so a slip costs no run.
    pub fn parse(flag: &str, written: &OsStr) -> Result<Template, Usage> {
        let wrong = |why: &str| Usage(format!("{flag} `{}`: {why}", printable(&written.to_string_lossy())));
        if written.is_empty() {
            return Err(wrong("the name is empty. Give one"));
        }
        let text = |bytes: &[u8]| Piece::Text(OsStr::from_bytes(bytes).to_owned());
        let (mut pieces, mut rest) = (Vec::new(), written.as_bytes());
        while let Some(at) = rest.iter().position(|&byte| byte == b'%') {
            pieces.push(text(&rest[..at]));
            let (piece, after) = match &rest[at + 1..] {
                [b'%', after @ ..] => (text(b"%"), after),
                [b'p', after @ ..] => (Piece::Pid, after),
                [b'i', after @ ..] if flag == "--stream-name" => (Piece::Stream, after),
                [b'h', after @ ..] => (text(rustix::system::uname().nodename().to_bytes()), after),
                [b'q', b'{', after @ ..] => {
                    let end = after.iter().position(|&byte| byte == b'}').ok_or_else(|| wrong("close %q{ with a }"))?;
                    let name = OsStr::from_bytes(&after[..end]);
                    let unset =
                        || wrong(&format!("the variable {} is not set. Set it, or leave it out", name.display()));
                    (Piece::Text(std::env::var_os(name).ok_or_else(unset)?), &after[end + 1..])
                }
                _ => return Err(wrong("a % must begin %p, %h or %q{VARIABLE}. Write %% for a percent sign")),
            };
            pieces.push(piece);
            rest = after;
        }
        pieces.push(text(rest));
        Ok(Template(pieces))
    }

    pub fn has_pid(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Pid))
    }

    pub fn for_process(&self, pid: u32) -> OsString {
        self.for_stream(pid, 0)
    }

    pub fn for_stream(&self, pid: u32, stream: u32) -> OsString {
        let filled = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Pid => pid.to_string().into(),
            Piece::Stream => stream.to_string().into(),
        };
        self.0.iter().map(filled).collect()
    }
}
