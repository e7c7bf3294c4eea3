//! Sorts more records than memory holds: in runs that go to a nameless file, and are merged on the way back.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rustix::fs::FallocateFlags;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::blocks;

/// The same for every kind of record, so that one sorter can use the memory that another has given back.
const BYTES_IN_A_RUN: usize = 80 << 15;

pub trait Record: Copy + FromBytes + IntoBytes + Immutable {
    type Key: Ord + Copy;

    fn key(&self) -> Self::Key;
}

pub struct Sorter<R: Record> {
    scratch: PathBuf,
    run_length: usize,
    waiting: Vec<R>,
    file: Option<File>,
    /// The first key of each run, and its bytes in the file.
    runs: Vec<(R::Key, Range<u64>)>,
}

impl<R: Record> Sorter<R> {
    pub fn new(scratch: &Path) -> Self {
        Sorter {
            scratch: scratch.to_owned(),
            run_length: BYTES_IN_A_RUN / size_of::<R>(),
            waiting: Vec::new(),
            file: None,
            runs: Vec::new(),
        }
    }

    /// An empty one with the same folder, and with runs that are this many times shorter.
    pub fn another<Other: Record>(&self, shorter: usize) -> Sorter<Other> {
        let whole = Sorter::new(&self.scratch);
        Sorter { run_length: whole.run_length / shorter, ..whole }
    }

    #[inline]
    pub fn push(&mut self, record: R) -> io::Result<()> {
        self.waiting.reserve_exact(self.run_length - self.waiting.len());
        self.waiting.push(record);
        if self.waiting.len() < self.run_length { Ok(()) } else { self.spill() }
    }

    fn spill(&mut self) -> io::Result<()> {
        self.waiting.sort_by_key(R::key);
        let Some(first) = self.waiting.first() else { return Ok(()) };
        let no_room = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot sort the events in {}: {error}", self.scratch.display()))
        };
        let file = self.file.take().map_or_else(|| tempfile::tempfile_in(&self.scratch), Ok).map_err(no_room)?;
        let file = self.file.insert(file);
        blocks::encode(&self.waiting, |bytes| file.write_all(bytes)).map_err(no_room)?;
        let start = self.runs.last().map_or(0, |(_, places)| places.end);
        self.runs.push((first.key(), start..file.stream_position()?));
        self.waiting.clear();
        Ok(())
    }

    /// Hands the records over in order, and is then empty. Those with equal keys keep the order that they came in.
    pub fn drain(&mut self, mut each: impl FnMut(&R) -> io::Result<()>) -> io::Result<()> {
        if self.file.is_some() {
            self.spill()?;
        }
        let Some(file) = self.file.take() else {
            self.waiting.sort_by_key(R::key);
            return std::mem::take(&mut self.waiting).iter().try_for_each(each);
        };
        self.waiting = Vec::new();
        let runs = std::mem::take(&mut self.runs);
        // A trace is nearly in order, so few runs are under way at once, and only those are in the heap.
        let mut unbegun = Vec::from_iter(runs.iter().zip(0..).map(|((key, _), run)| Reverse((*key, run))));
        unbegun.sort_unstable();
        let mut cursors: Vec<_> = runs
            .into_iter()
            .map(|(_, unread)| Cursor { start: unread.start, unread, block: Vec::new(), at: 0 })
            .collect();
        let mut heads = BinaryHeap::new();
        loop {
            if let Some(next) = unbegun.pop_if(|next| heads.peek().is_none_or(|head| &*next > head)) {
                heads.push(next);
            }
            let Some(mut head) = heads.peek_mut() else { break };
            let cursor: &mut Cursor<R> = &mut cursors[head.0.1];
            cursor.current(&file)?.map(&mut each).transpose()?;
            cursor.at += 1;
            match cursor.current(&file)? {
                Some(next) => head.0.0 = next.key(),
                None => {
                    cursor.release(&file);
                    PeekMut::<Reverse<(_, usize)>>::pop(head);
                }
            }
        }
        Ok(())
    }
}

struct Cursor<R> {
    start: u64,
    unread: Range<u64>,
    block: Vec<R>,
    at: usize,
}

impl<R: Record> Cursor<R> {
    /// Gives its room back for the next sort, where the file system can.
    fn release(&self, file: &File) {
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let _ = rustix::fs::fallocate(file, hole, self.start, self.unread.end - self.start);
    }

    #[inline]
    fn current(&mut self, file: &File) -> io::Result<Option<&R>> {
        if self.at == self.block.len() {
            (self.block, self.at) = (blocks::read(file, &mut self.unread)?, 0);
        }
        Ok(self.block.get(self.at))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    impl Record for [u8; 8] {
        type Key = u8;

        fn key(&self) -> u8 {
            self[0]
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn it_is_a_stable_sort(mut records in prop::collection::vec(prop::array::uniform8(prop_oneof![9 => Just(0u8), 1 => any::<u8>()]), 0..3000), run_length in 1..1500usize) {
            let (mut sorter, mut sorted) = (Sorter { run_length, ..Sorter::new(&std::env::temp_dir()) }, Vec::new());
            records.iter().for_each(|&record| sorter.push(record).unwrap());
            sorter.drain(|&record| { sorted.push(record); Ok(()) }).unwrap();
            records.sort_by_key(Record::key);
            prop_assert_eq!(sorted, records);
        }
    }
}
