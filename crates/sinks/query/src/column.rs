//! A column in memory. Each value is one integer, its cell, and equal values have equal cells.

use std::sync::Arc;

use gpu_prof_sink_tables::{Type, Value};
use rustc_hash::FxHashMap;

use crate::packed::{NULL, Packed};

const BLOCK_ROWS: usize = 1 << 10;

/// The distinct texts of one column.
#[derive(Default)]
pub struct Texts {
    all: Vec<Arc<str>>,
    cells: FxHashMap<Arc<str>, i64>,
}

impl Texts {
    pub fn cell_of(&mut self, value: Value<'_>) -> i64 {
        let Value::Text(text) = value else { return cell_of_number(value) };
        self.find(text).unwrap_or_else(|| {
            let (text, cell) = (Arc::<str>::from(text), self.all.len() as i64);
            self.all.push(text.clone());
            self.cells.insert(text, cell);
            cell
        })
    }

    pub fn find(&self, text: &str) -> Option<i64> {
        self.cells.get(text).copied()
    }
}

#[inline]
pub fn cell_of_number(value: Value<'_>) -> i64 {
    match value {
        Value::Integer(number) => number,
        // Adding 0 turns -0, whose bits are those of NULL, into 0.
        Value::Real(real) => (real + 0.0).to_bits() as i64,
        Value::Flag(flag) => flag.into(),
        Value::Missing | Value::Text(_) => NULL,
    }
}

pub struct Column {
    pub kind: Type,
    pub texts: Texts,
    blocks: Vec<Packed>,
    /// The cells after the last whole block.
    rest: Vec<i64>,
}

impl Column {
    pub fn new(kind: Type, texts: Texts) -> Column {
        Column { kind, texts, blocks: Vec::new(), rest: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, cell: i64) {
        self.rest.push(cell);
        if self.rest.len() == BLOCK_ROWS {
            self.blocks.push(Packed::new(&self.rest));
            self.rest.clear();
        }
    }

    pub fn rows(&self) -> usize {
        self.blocks.len() * BLOCK_ROWS + self.rest.len()
    }

    #[inline]
    pub fn cell(&self, row: u32) -> i64 {
        let (block, at) = (row as usize / BLOCK_ROWS, row as usize % BLOCK_ROWS);
        self.blocks.get(block).map_or_else(|| self.rest[at], |block| block.get(at))
    }

    #[inline]
    pub fn value(&self, row: u32) -> Value<'_> {
        match (self.cell(row), self.kind) {
            (NULL, _) => Value::Missing,
            (cell, Type::Integer) => Value::Integer(cell),
            (cell, Type::Real) => Value::Real(f64::from_bits(cell as u64)),
            (cell, Type::Flag) => Value::Flag(cell != 0),
            (cell, Type::Text) => Value::Text(&self.texts.all[cell as usize]),
        }
    }
}

/// Puts rows with equal cells next to each other, in the order of their cells and otherwise as they were.
pub fn sort_rows(rows: &mut [u32], by: &[Arc<Column>]) {
    for column in by.iter().rev() {
        let mut keyed = Vec::from_iter(rows.iter().map(|&row| (column.cell(row), row)));
        keyed.sort_by_key(|&(cell, _)| cell);
        rows.iter_mut().zip(keyed).for_each(|(row, (_, sorted))| *row = sorted);
    }
}
