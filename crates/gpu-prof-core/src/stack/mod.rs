//! A call stack is a name: its frames as text, the innermost first. So it is interned, stored and merged as names are.

mod activity;
mod address;
mod frame;
mod origin;

pub use activity::Activity;
pub use address::Address;
pub use frame::*;
pub use origin::{DEVICE_STUB, Origin, is_by_inductor, is_installed};

use crate::{Batch, NameId, Names};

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
        // Text that was passed to `exec`, as for a dataclass, has no file to open. Under `python -c` it is all that there is.
        let first = |origin, or_text: bool| {
            let mut frames = self.frames().filter(|own| own.origin() == origin && (or_text || own.file != "<string>"));
            let mut first = frames.next()?;
            // A comprehension or a lambda is a function to Python, and to its reader a part of the line that it is on.
            while first.function.starts_with('<')
                && let Some(outer) = frames.next().filter(|own| (own.file, own.line) == (first.file, first.line))
            {
                first = outer;
            }
            Some(first)
        };
        let choices = [(Origin::User, false), (Origin::User, true), (Origin::Library, true), (Origin::Generated, true)];
        choices.into_iter().find_map(|(origin, or_text)| first(origin, or_text))
    }

    /// The paths of the `nn.Module`s or named scopes that it is in, the innermost first.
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
        let captured = self.graph_nodes().map(|(_, node)| node.capture.stack);
        self.calls
            .iter()
            .map(|call| call.stack)
            .chain(sampled)
            .chain(captured)
            .chain(self.comm_calls.iter().map(|own| own.stack))
            .chain(self.collectives.iter().map(|own| own.stack))
            .chain(self.stalls.iter().flat_map(|own| [own.stack, own.cause_stack]))
            .chain(self.allocations.iter().map(|own| own.stack))
            .filter(|&stack| stack != NameId::default())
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
        assert_eq!(line(&[("<string>", "__init__"), torch, ("/src/train.py", "f")]), Some(3));
        assert_eq!(line(&[]), None);
        let function = |stack| Stack(stack).user_frame().unwrap().function;
        assert_eq!(function("<genexpr>\ta.py\t3\nscore\ta.py\t3\nmain\ta.py\t3\n"), "score");
        assert_eq!(function("<lambda>\ta.py\t3\nscore\ta.py\t4\n"), "<lambda>");
    }
}
