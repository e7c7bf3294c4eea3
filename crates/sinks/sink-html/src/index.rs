//! Where each name occurs, so that a search also finds the events that are drawn as summaries.
//!
//! The events of one name on one row are a row themselves. So a rare name keeps each of its events, and only the
//! commonest are merged, among themselves.

use gpu_prof_timeline::Category;
use rustc_hash::FxHashMap;

use crate::block::{Block, NO_INTERVAL};
use crate::row::{self, Row};

const MOST_BLOCKS: usize = 750_000;
const MOST_LISTS: usize = 100_000;

#[derive(Default)]
pub struct Index {
    name_numbers: FxHashMap<String, u32>,
    /// For each descriptor.
    names: Vec<u32>,
    /// For each name.
    counts: Vec<u64>,
    /// By row and name.
    list_numbers: FxHashMap<(u32, u32), u32>,
    lists: Vec<Row>,
    pub blocks: usize,
}

/// A projection only repeats its range.
fn is_sought(block: &Block) -> bool {
    !matches!(block.category, Category::Sample | Category::Projection)
}

impl Index {
    pub fn add_descriptor(&mut self, name: &str) {
        let next = self.counts.len() as u32;
        let number = self.name_numbers.get(name).copied().unwrap_or(next);
        if number == next {
            self.name_numbers.insert(name.to_owned(), next);
            self.counts.push(0);
        }
        self.names.push(number);
    }

    #[inline]
    pub fn count(&mut self, block: &Block) {
        if is_sought(block) {
            self.counts[self.names[block.descriptor as usize] as usize] += 1;
        }
    }

    pub fn count_of(&self, name: &str) -> u64 {
        self.name_numbers.get(name).map_or(0, |&number| self.counts[number as usize])
    }

    /// The events of a row come in the order of time.
    #[inline]
    pub fn add(&mut self, row: usize, block: &Block) {
        if !is_sought(block) {
            return;
        }
        let key = (row as u32, self.names[block.descriptor as usize]);
        let Some(list) = self.list_numbers.get(&key).copied().or_else(|| self.add_list(key)) else { return };
        self.blocks +=
            usize::from(self.lists[list as usize].add(Block { arrows: 0, interval: NO_INTERVAL, ..*block }, 0));
        if self.blocks > MOST_BLOCKS {
            self.shrink();
        }
    }

    #[cold]
    fn add_list(&mut self, key: (u32, u32)) -> Option<u32> {
        let number = Some(self.lists.len()).filter(|&count| count < MOST_LISTS)? as u32;
        self.lists.push(Row::default());
        self.list_numbers.insert(key, number);
        Some(number)
    }

    pub fn shrink(&mut self) {
        (self.blocks, _) = row::shrink_fullest(&mut self.lists, 0);
    }

    /// For each of that many rows, its lists in the order of their first events.
    pub fn by_row(&self, rows: usize) -> Vec<Vec<&Row>> {
        let (mut all, mut by_row) = (Vec::from_iter(&self.list_numbers), vec![Vec::new(); rows]);
        all.sort_unstable_by_key(|own| own.1);
        all.into_iter().for_each(|(&(row, _), &list)| by_row[row as usize].push(&self.lists[list as usize]));
        by_row
    }
}
