//! What a code object says of itself: its file, its name and its lines.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::ffi::deallocation::generation;
use crate::ffi::memory::{Memory, Own, Snapshot};
use crate::layout::OBJECT_TYPE;
use crate::lines::Lines;
use crate::{Frames, Interpreter, RawFrame, objects};

/// A program may make code without end.
const MOST_BYTES: usize = 8 << 20;

pub struct Code {
    pub file: String,
    pub name: String,
    generation: u32,
    lines: Lines,
}

impl Code {
    /// 0 for an instruction that has none.
    pub fn line_of(&self, frame: &RawFrame) -> u32 {
        self.lines.at(frame.position)
    }

    /// From 3.13, the interpreter puts a frame of this around a call of a class, and hides it from tracebacks.
    pub fn is_hidden(&self) -> bool {
        self.file == "__init__" && self.name == "__init__"
    }
}

/// Those that have been read, by their addresses.
#[derive(Default)]
pub struct Codes {
    known: FxHashMap<usize, Code>,
    bytes: usize,
}

impl Codes {
    /// That of one of `frames`. `None` if it has been freed since they were read.
    pub fn of(&mut self, python: &Interpreter, frames: &Frames, frame: &RawFrame) -> Option<&Code> {
        if self.bytes > MOST_BYTES {
            *self = Codes::default();
        }
        match self.known.entry(frame.code) {
            Entry::Occupied(known) if known.get().generation == frame.generation => Some(known.into_mut()),
            entry => {
                let code = match frames.are_own {
                    true => read(python, &Own, frame)?,
                    false => read(python, &Snapshot::default(), frame)
                        .filter(|_| generation(frame.code) == frame.generation)?,
                };
                self.bytes += size_of::<Code>() + code.file.len() + code.name.len() + code.lines.bytes();
                Some(entry.insert_entry(code).into_mut())
            }
        }
    }
}

fn read(python: &Interpreter, memory: &impl Memory, frame: &RawFrame) -> Option<Code> {
    let layout = &python.layout;
    let field = |offset| memory.word(frame.code, offset);
    field(OBJECT_TYPE).filter(|&own| own == python.symbols.code_type)?;
    let table = objects::bytes(memory, field(layout.code_line_table)?)?;
    Some(Code {
        file: objects::text(memory, layout, field(layout.code_file)?)?,
        name: objects::text(memory, layout, field(layout.code_name)?)?,
        generation: frame.generation,
        lines: Lines::decode(layout.minor, memory.int(frame.code, layout.code_first_line)?, &table),
    })
}
