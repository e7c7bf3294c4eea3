//! The frames of every address in a recording.

use std::collections::{BTreeMap, BTreeSet};

use gpu_prof_core::{Address, Frame, Stack, is_installed};
use gpu_prof_recording::Symbols;

use crate::binary::{self, Unread};
use crate::launch;
use crate::problems::is_python;

/// So that a record stays far below the size of a chunk.
const ADDRESSES_IN_A_RECORD: usize = 256;

/// Each key is a binary's path and its build.
#[derive(Default)]
pub struct Table {
    binaries: BTreeMap<String, BTreeMap<String, Symbols>>,
    unread: Vec<(String, Unread)>,
}

impl Table {
    /// Only binaries with an address that `kept` lacks are opened.
    pub fn of<'a>(kept: Vec<Symbols>, stacks: impl Iterator<Item = Stack<'a>>) -> Table {
        let (mut table, mut wanted) = (Table::default(), BTreeMap::<_, BTreeSet<u64>>::new());
        kept.into_iter().for_each(|symbols| table.add(symbols));
        for address in stacks.flat_map(Stack::frames).filter_map(Frame::address) {
            if table.frames_at(address).is_none() {
                wanted.entry((address.binary, address.build)).or_default().insert(address.offset);
            }
        }
        for ((path, build), offsets) in wanted {
            match binary::look_up(path, build, &offsets) {
                Ok(symbols) => table.add(symbols),
                Err(why) => table.unread.push((path.to_owned(), why)),
            }
        }
        table
    }

    fn add(&mut self, Symbols { binary, build, frames, source_files }: Symbols) {
        let builds = self.binaries.entry(binary.clone()).or_default();
        let known = builds.entry(build.clone()).or_insert_with(|| Symbols { binary, build, ..Symbols::default() });
        known.frames.extend(frames);
        known.source_files.extend(source_files);
    }

    pub fn into_symbols(self) -> Vec<Symbols> {
        let mut records = Vec::new();
        for mut symbols in self.binaries.into_values().flat_map(BTreeMap::into_values) {
            while symbols.frames.len() > ADDRESSES_IN_A_RECORD {
                let frames = (0..ADDRESSES_IN_A_RECORD).filter_map(|_| symbols.frames.pop_first()).collect();
                let (binary, build) = (symbols.binary.clone(), symbols.build.clone());
                records.push(Symbols { binary, build, frames, ..Symbols::default() });
            }
            records.push(symbols);
        }
        records
    }

    pub fn unread(&self) -> &[(String, Unread)] {
        &self.unread
    }

    fn symbols_for(&self, address: Address<'_>) -> Option<&Symbols> {
        self.binaries.get(address.binary)?.get(address.build)
    }

    fn frames_at(&self, address: Address<'_>) -> Option<Stack<'_>> {
        self.symbols_for(address)?.frames.get(&binary::offset_name(address.offset)).map(|text| Stack(text))
    }

    /// Frames that are no address, such as Python's, stay as they are.
    pub fn resolve(&self, stack: Stack<'_>) -> String {
        let mut text = String::new();
        for frame in stack.frames() {
            match frame.address().map(|address| self.frames_at(address).ok_or(address.offset)) {
                Some(Ok(frames)) => text.push_str(frames.0),
                Some(Err(offset)) => Frame { function: &binary::offset_name(offset), ..frame }.append_to(&mut text),
                None => frame.append_to(&mut text),
            }
        }
        launch::tidied(Stack(&text))
    }

    /// Those of the binaries that these stacks are in.
    pub fn source_files<'a>(&self, stacks: impl Iterator<Item = Stack<'a>>) -> BTreeMap<String, u64> {
        let addresses = stacks.flat_map(Stack::frames).filter_map(Frame::address);
        let binaries = BTreeMap::from_iter(addresses.map(|own| ((own.binary, own.build), own)));
        binaries
            .into_values()
            .filter_map(|own| self.symbols_for(own))
            .flat_map(|own| own.source_files.clone())
            .collect()
    }

    /// The outermost binary of a stack that is not installed, if that was read and has no line for it.
    pub fn users_binary_without_lines<'a>(&self, stack: Stack<'a>) -> Option<&'a str> {
        let mut addresses = stack.frames().rev().filter_map(Frame::address);
        let address = addresses.find(|own| !is_installed(own.binary) && !is_python(own.binary))?;
        self.frames_at(address)?.frames().all(|frame| frame.line == 0).then_some(address.binary)
    }
}
