//! Interns stacks, within a budget: a program can have new ones without end, and a name is never freed.

use gpu_prof_core::{Frame, NameId, OUTER_FRAMES, Origin, Problem, ProblemKind, Stack};
use gpu_prof_recording::Meta;
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashSet;

use crate::queue::{Message, Queue};

const MOST_FILES: usize = 512;

/// Each has a budget of its own, so that samples cannot use up that of the calls.
#[derive(Clone, Copy)]
pub enum Purpose {
    Call,
    Sample,
}

/// For each purpose: the bytes up to which stacks are whole, and up to which they keep the user's line.
const BUDGETS: [[usize; 2]; 2] = [[48 << 20, 64 << 20], [8 << 20, 16 << 20]];
/// What a name takes beside its text, here and in the writer.
const NAME_BYTES: usize = 100;

#[derive(Default)]
pub struct Table {
    bytes: [usize; 2],
    has_warned: bool,
    files: FxHashSet<String>,
    new_files: Vec<String>,
}

impl Table {
    pub fn intern(&mut self, text: &str, purpose: Purpose, queue: &Queue) -> NameId {
        let known = lock(&queue.names).find(text);
        let (used, [whole, short]) = (self.bytes[purpose as usize], BUDGETS[purpose as usize]);
        if let Some(known) = known {
            return known;
        }
        let shortened = (used > whole).then(|| shorten(Stack(text)));
        let text = shortened.as_deref().unwrap_or(text);
        let mut names = lock(&queue.names);
        if let Some(known) = names.find(text) {
            return known;
        }
        if used > short {
            drop(names);
            self.warn(queue);
            return NameId(0);
        }
        let id = names.intern(text);
        drop(names);
        self.bytes[purpose as usize] += text.len() + NAME_BYTES;
        Stack(text).user_frame().into_iter().for_each(|frame| self.note_file(frame));
        id
    }

    pub fn take_new_files(&mut self) -> Vec<String> {
        std::mem::take(&mut self.new_files)
    }

    fn note_file(&mut self, Frame { file, line, .. }: Frame<'_>) {
        if line != 0 && file.starts_with('/') && self.files.len() < MOST_FILES && self.files.insert(file.to_owned()) {
            self.new_files.push(file.to_owned());
        }
    }

    #[cold]
    fn warn(&mut self, queue: &Queue) {
        if !std::mem::replace(&mut self.has_warned, true) {
            let cause = "The program has too many different lines to keep, so those that came last are not recorded";
            let problem = Problem::new(ProblemKind::Fallback, cause, "Record a part of it with --start or --duration");
            queue.send(Message::Meta(Meta::Problem(problem)));
        }
    }
}

/// The user's line, with what reports and findings go by.
fn shorten<'a>(stack: Stack<'a>) -> String {
    let mut line = stack.user_frame();
    let is_kept = |frame: &Frame<'a>| {
        line.take_if(|own| own == frame).is_some() || frame.origin() == Origin::Label || frame.tells_activity()
    };
    Stack::text_of(stack.frames().filter(|&frame| frame != OUTER_FRAMES).filter(is_kept).chain([OUTER_FRAMES]))
}
