//! A column in memory. Each value is one integer, its cell, and equal values have equal cells.

use std::ops::RangeInclusive;
use std::sync::Arc;

use gpu_prof_sink_tables::{Type, Value};
use rustc_hash::FxHashMap;

use crate::packed::{NULL, Packed};

const BLOCK_ROWS: usize = 1 << 10;
/// Names, steps and lines mostly lie this close together, and are then sorted by counting.
const MOST_COUNTED: i64 = 1 << 18;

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
    /// It holds 0, and every cell but [`NULL`].
    cells: RangeInclusive<i64>,
}

impl Column {
    pub fn new(kind: Type, texts: Texts) -> Column {
        Column { kind, texts, blocks: Vec::new(), rest: Vec::new(), cells: 0..=0 }
    }

    #[inline]
    pub fn push(&mut self, cell: i64) {
        if cell != NULL && !self.cells.contains(&cell) {
            self.cells = cell.min(*self.cells.start())..=cell.max(*self.cells.end());
        }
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
        if column.cells.end().saturating_sub(*column.cells.start()) < MOST_COUNTED {
            counting_sort(rows, column);
        } else {
            let mut keyed = Vec::from_iter(rows.iter().map(|&row| (column.cell(row), row)));
            keyed.sort_by_key(|&(cell, _)| cell);
            rows.iter_mut().zip(keyed).for_each(|(row, (_, sorted))| *row = sorted);
        }
    }
}

fn counting_sort(rows: &mut [u32], column: &Column) {
    let bucket = |cell: i64| if cell == NULL { 0 } else { cell.abs_diff(*column.cells.start()) as usize + 1 };
    let spread = column.cells.end() - column.cells.start();
    let mut starts = vec![0u32; spread as usize + 3];
    rows.iter().for_each(|&row| starts[bucket(column.cell(row)) + 1] += 1);
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    for row in Vec::from(&*rows) {
        let next = &mut starts[bucket(column.cell(row))];
        rows[*next as usize] = row;
        *next += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_sorted_alike_whatever_the_spread_of_their_cells() {
        for most in [5, MOST_COUNTED - 2, MOST_COUNTED - 1, i64::MAX] {
            let (mut column, mut rows) = (Column::new(Type::Integer, Texts::default()), Vec::from_iter(0..6));
            [most, NULL, -1, most, 0, NULL].into_iter().for_each(|cell| column.push(cell));
            sort_rows(&mut rows, &[column.into()]);
            assert_eq!(rows, [1, 5, 2, 4, 0, 3], "up to {most}");
        }
    }
}
