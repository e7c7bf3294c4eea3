//! One frame of a stack, and its line of text.

use std::fmt::{self, Write};

/// Stands in for the outer frames of a stack that is too deep to keep.
pub const OUTER_FRAMES: Frame<'static> = Frame::label("(outer frames left out)");
/// The frames inside this one are the backward pass of the work that those outside it did, or asked for.
pub const BACKWARD: Frame<'static> = Frame::label("(backward)");
/// The frames inside this one ran once, to make a node of a graph. Those outside it replayed the graph.
pub const REPLAY: Frame<'static> = Frame::label("(graph replay)");
/// How the labels begin that list the operators, and the lines, which a compiler has made one kernel of.
pub const FUSED_PREFIX: &str = "fused: ";
pub const FUSED_LINES_PREFIX: &str = "fused lines: ";
/// As [`MODULE_PREFIX`], for one of JAX's named scopes.
pub const SCOPE_PREFIX: &str = "scope: ";
/// How the function of a frame begins that stands for a call of an `nn.Module`. Its whole path follows.
pub const MODULE_PREFIX: &str = "nn.Module: ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Frame<'a> {
    /// For native code without debug information, its library. It is empty in a frame that is only a label.
    pub file: &'a str,
    /// 0 where it is not known.
    pub line: u32,
    pub function: &'a str,
}

impl<'a> Frame<'a> {
    pub const fn label(function: &'a str) -> Frame<'a> {
        Frame { file: "", line: 0, function }
    }

    pub fn is_label(self) -> bool {
        self.file.is_empty()
    }

    pub fn module(self) -> Option<&'a str> {
        self.label_after(MODULE_PREFIX).or_else(|| self.label_after(SCOPE_PREFIX))
    }

    pub fn label_after(self, prefix: &str) -> Option<&'a str> {
        self.function.strip_prefix(prefix).filter(|_| self.is_label())
    }

    /// Appends it as the outermost so far.
    pub fn append_to(self, stack: &mut String) {
        for text in [self.function, self.file] {
            match text.contains(['\t', '\n', '\0']) {
                true => stack.push_str(&text.replace(['\t', '\n', '\0'], "\u{fffd}")),
                false => stack.push_str(text),
            }
            stack.push('\t');
        }
        let _ = writeln!(stack, "{}", self.line);
    }

    pub(super) fn parse(text: &'a str) -> Frame<'a> {
        let mut fields = text.split('\t');
        let mut next = || fields.next().unwrap_or_default();
        Frame { function: next(), file: next(), line: next().parse().unwrap_or(0) }
    }

    /// As in "train.py:12".
    pub fn short_place(self) -> String {
        let name = self.file.rsplit('/').next().unwrap_or_default();
        if self.line == 0 { name.to_owned() } else { format!("{name}:{}", self.line) }
    }
}

/// As in "/src/train.py:12 in step".
impl fmt::Display for Frame<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file, self.line) {
            ("", _) => write!(out, "{}", self.function),
            (file, 0) => write!(out, "{file} in {}", self.function),
            (file, line) => write!(out, "{file}:{line} in {}", self.function),
        }
    }
}
