//! Turns the addresses of native stacks into functions, files and lines.
//!
//! `gpu-prof run` calls [`look_up`] as the program ends and keeps the answers in the recording, so that they outlive a
//! rebuild. [`open`] puts them into the stacks, and itself looks up only what has no answer yet.

mod binary;
mod debug_file;
mod launch;
mod problems;
mod table;

use std::path::Path;

use gpu_prof_core::{NameId, ProcessId, Stack, TraceSource};
use gpu_prof_recording::{OpenError, Recording, Symbols};
use rustc_hash::FxHashMap;

pub use crate::launch::tidied;
use crate::table::Table;

/// What the binaries on this machine say of the addresses in these parts.
pub fn look_up(parts: &[impl AsRef<Path>]) -> Result<Vec<Symbols>, OpenError> {
    let recording = Recording::open(parts)?;
    Ok(Table::of(Vec::new(), native_stacks(&recording).into_values()).into_symbols())
}

/// As [`Recording::open`], with no address left in its stacks.
pub fn open(inputs: &[impl AsRef<Path>]) -> Result<Recording, OpenError> {
    let mut recording = Recording::open(inputs)?;
    let kept = std::mem::take(&mut recording.symbols);
    let stacks = native_stacks(&recording);
    if stacks.is_empty() {
        return Ok(recording);
    }
    let table = Table::of(kept, stacks.values().copied());
    let resolved = FxHashMap::from_iter(stacks.iter().map(|(&id, &stack)| (id, table.resolve(stack))));
    let (mut source_files, mut lacking_lines) = (Vec::new(), Vec::new());
    for process in 0..recording.run().processes.len() {
        let own = Vec::from_iter(recording.names_of(ProcessId(process)).filter(|id| stacks.contains_key(id)));
        source_files.push(table.source_files(own.iter().map(|id| stacks[id])));
        if !own.iter().any(|id| problems::has_users_line(Stack(&resolved[id]))) {
            lacking_lines.extend(own.iter().filter_map(|id| table.users_binary_without_lines(stacks[id])));
        }
    }
    let problems = [problems::unread(table.unread()), problems::no_debug_information(lacking_lines)];

    recording.replace_names(&resolved);
    source_files.into_iter().enumerate().for_each(|(at, files)| recording.add_source_files(ProcessId(at), files));
    problems.into_iter().flatten().for_each(|problem| recording.add_problem(problem));
    Ok(recording)
}

fn native_stacks(recording: &Recording) -> FxHashMap<NameId, Stack<'_>> {
    let names = recording.run().names.iter();
    names.map(|(id, text)| (id, Stack(text))).filter(|(_, stack)| stack.has_addresses()).collect()
}
