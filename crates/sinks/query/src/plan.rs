//! How one use of a table is read. SQLite makes no index of a virtual table, and would sort whole texts to group its rows,
//! so both are done here on the cells.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gpu_prof_sink_tables::{Table, Type, Value};

use crate::column::{Column, sort_rows};
use crate::store::Store;

/// Each list has the numbers of columns.
pub struct Plan {
    pub used: Vec<usize>,
    /// Those that are to equal a value.
    pub keys: Vec<usize>,
    /// Rows in which these are equal have to come together.
    pub groups: Vec<usize>,
}

pub struct Index {
    /// By their numbers.
    columns: Vec<Option<Arc<Column>>>,
    keys: Vec<Arc<Column>>,
    groups: Vec<Arc<Column>>,
    count: usize,
    /// All rows in the order of the keys and then of the groups.
    by_keys: Vec<u32>,
    by_groups: OnceLock<Vec<u32>>,
}

impl Index {
    pub fn new(store: &Store, table: Table, plan: &Plan) -> io::Result<Index> {
        // The first column tells how many rows there are.
        let used = if plan.used.is_empty() { &[0][..] } else { &plan.used };
        let (read, mut columns) = (store.columns(table, used)?, vec![None; u64::BITS as usize]);
        let count = read[0].rows();
        used.iter().zip(read).for_each(|(&at, column)| columns[at] = Some(column));
        let (keys, groups) = (store.columns(table, &plan.keys)?, store.columns(table, &plan.groups)?);
        let by_keys = sorted(count, &[&keys[..], &groups].concat());
        Ok(Index { columns, keys, groups, count, by_keys, by_groups: OnceLock::new() })
    }

    /// The part of `by_keys` that has those values. `None` if one is not of its column's type.
    fn find<'a>(&self, values: impl Iterator<Item = Option<Value<'a>>>) -> Option<Range<usize>> {
        let mut found = 0..self.count;
        for (column, value) in self.keys.iter().zip(values) {
            let cell = match (column.kind, value?) {
                (_, Value::Missing) => None,
                (Type::Text, Value::Text(text)) => column.texts.find(text),
                (Type::Integer | Type::Flag, Value::Integer(number)) => Some(number),
                _ => return None,
            };
            let Some(cell) = cell else { return Some(0..0) };
            let (first, rows) = (found.start, &self.by_keys[found]);
            found = first + rows.partition_point(|&row| column.cell(row) < cell)
                ..first + rows.partition_point(|&row| column.cell(row) <= cell);
        }
        Some(found)
    }
}

/// Empty where they stay as they are stored.
fn sorted(count: usize, by: &[Arc<Column>]) -> Vec<u32> {
    let mut rows = Vec::from_iter(0..if by.is_empty() { 0 } else { count as u32 });
    sort_rows(&mut rows, by);
    rows
}

/// Goes through the rows that may have some keys. SQLite tests each itself, by its own rules for mixed types.
pub struct Scan {
    index: Arc<Index>,
    ignores_keys: bool,
    left: Range<usize>,
    row: Option<u32>,
}

impl Scan {
    pub fn new<'a>(index: Arc<Index>, keys: impl Iterator<Item = Option<Value<'a>>>) -> Scan {
        let found = index.find(keys);
        let mut scan = Scan { ignores_keys: found.is_none(), left: found.unwrap_or(0..index.count), index, row: None };
        scan.advance();
        scan
    }

    #[inline]
    pub fn advance(&mut self) {
        let Index { groups, count, by_keys, by_groups, .. } = &*self.index;
        let order = if self.ignores_keys { by_groups.get_or_init(|| sorted(*count, groups)) } else { by_keys };
        self.row = self.left.next().map(|at| order.get(at).copied().unwrap_or(at as u32));
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.row.is_none()
    }

    pub fn row(&self) -> u32 {
        self.row.unwrap_or_default()
    }

    #[inline]
    pub fn value(&self, column: usize) -> Value<'_> {
        self.index.columns[column].as_ref().zip(self.row).map_or(Value::Missing, |(own, row)| own.value(row))
    }
}
