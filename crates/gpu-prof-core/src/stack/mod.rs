//! A call stack is a name: its frames as text, the innermost first. So it is interned, stored and merged as names are.

mod activity;
mod address;
mod origin;

use std::fmt::{self, Write};

pub use activity::Activity;
pub use address::Address;
pub use origin::{DEVICE_STUB, Origin, is_installed};

use crate::{Batch, NameId, Names};

/// Stands in for the outer frames of a stack that is too deep to keep.
pub const OUTER_FRAMES: Frame<'static> = Frame::label("(outer frames left out)");
/// The frames inside this one are the backward pass of the work that those outside it did, or asked for.
pub const BACKWARD: Frame<'static> = Frame::label("(backward)");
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
        self.function.strip_prefix(MODULE_PREFIX).filter(|_| self.is_label())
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

    fn parse(text: &'a str) -> Frame<'a> {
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

/// One line for each frame: its function, its file and its line, with tabs between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stack<'a>(pub &'a str);

impl<'a> Stack<'a> {
    pub fn text_of<'b>(frames: impl IntoIterator<Item = Frame<'b>>) -> String {
        let mut text = String::new();
        frames.into_iter().for_each(|frame| frame.append_to(&mut text));
        text
    }

    /// Tells it from the other names of a table.
    pub fn is_one(name: &str) -> bool {
        name.strip_suffix('\n').is_some_and(|rest| rest.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('\t'))
    }

    /// The innermost first.
    pub fn frames(self) -> impl DoubleEndedIterator<Item = Frame<'a>> + Clone {
        self.0.split_terminator('\n').map(Frame::parse)
    }

    /// The user's line: the innermost frame outside the standard library and installed packages, or else the innermost.
    pub fn user_frame(self) -> Option<Frame<'a>> {
        let first = |origin| self.frames().find(|frame| frame.origin() == origin);
        first(Origin::User).or_else(|| first(Origin::Library)).or_else(|| first(Origin::Generated))
    }

    /// The paths of the `nn.Module`s that it is in, the innermost first.
    pub fn modules(self) -> impl Iterator<Item = &'a str> {
        self.frames().filter_map(Frame::module)
    }

    pub fn is_backward(self) -> bool {
        self.frames().any(|frame| frame == BACKWARD)
    }
}

impl Names {
    pub fn stack(&self, id: NameId) -> Stack<'_> {
        Stack(self.get(id))
    }
}

impl Batch {
    /// That of each event which has one.
    pub fn stacks(&self) -> impl Iterator<Item = NameId> {
        let sampled = self.stack_samples.iter().flat_map(|own| [own.stack, own.holder_stack]);
        self.calls.iter().map(|call| call.stack).chain(sampled).filter(|&stack| stack != NameId::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn text(frames: &[(&str, &str)]) -> String {
        Stack::text_of(frames.iter().zip(1..).map(|(&(file, function), line)| Frame { file, line, function }))
    }

    #[test]
    fn any_text_stays_in_its_own_field() {
        let text = text(&[("a\tb\n.py", "f\n"), ("c.py", "g")]);
        let frames = Vec::from_iter(Stack(&text).frames().map(|frame| frame.to_string()));
        assert_eq!(frames, ["a\u{fffd}b\u{fffd}.py:1 in f\u{fffd}", "c.py:2 in g"]);
        assert!(Stack::is_one(&text) && !Stack::is_one("step 7\n"));
    }

    #[test]
    fn the_users_line_is_the_innermost_outside_libraries_or_else_the_innermost() {
        let (torch, generated) =
            (("/v/lib/python3.12/site-packages/torch/a.py", "f"), ("<eval_with_key>.7", "forward"));
        let line = |frames: &[_]| Stack(&text(frames)).user_frame().map(|frame| frame.line);
        assert_eq!(line(&[torch, generated, ("/src/model.py", "f"), torch, ("/src/train.py", "f")]), Some(3));
        assert_eq!(line(&[("", "(backward)"), generated, torch, ("/v/bin/vllm", "<module>")]), Some(3));
        assert_eq!(line(&[]), None);
    }
}
