//! An event has the number of its stack and the user's line. The frames are in a table of their own, once.

use std::io;

use gpu_prof_core::{Batch, Frame, NameId, Names, Origin, ProcessId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Table;
use crate::value::{Rows, Value, unless_default};

/// The user's line of each stack so far, as a stack of that one frame.
#[derive(Default)]
pub struct UserLines(FxHashMap<NameId, String>);

impl UserLines {
    pub fn note(&mut self, names: &Names, stack: NameId) {
        self.0.entry(stack).or_insert_with(|| gpu_prof_core::Stack::text_of(names.stack(stack).user_frame()));
    }

    /// For one that has been noted.
    pub fn of(&self, stack: NameId) -> Option<Frame<'_>> {
        gpu_prof_core::Stack(self.0.get(&stack)?).frames().next()
    }
}

pub fn values(Frame { file, line, function }: Frame<'_>) -> [Value<'_>; 3] {
    [unless_default(file), unless_default(line), unless_default(function)]
}

/// The stacks whose frames have their rows.
#[derive(Default)]
pub struct Written(FxHashSet<(ProcessId, NameId)>);

impl Written {
    pub fn add_new(
        &mut self,
        names: &Names,
        process: ProcessId,
        batch: &Batch,
        rows: &mut impl Rows,
    ) -> io::Result<()> {
        for stack in batch.stacks().filter(|&stack| self.0.insert((process, stack))) {
            for (frame, depth) in names.stack(stack).frames().zip(0u32..) {
                let ([file, line, function], is_users) = (values(frame), Value::Flag(frame.origin() == Origin::User));
                rows.add(
                    Table::STACKS,
                    &[(process.0 as u64).into(), stack.0.into(), depth.into(), file, line, function, is_users],
                )?;
            }
        }
        Ok(())
    }
}
