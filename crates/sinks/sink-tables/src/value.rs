//! The cells of a row, and what takes rows.

use std::io;

use gpu_prof_core::Run;

use crate::schema::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// The trace does not tell, or it does not apply.
    Missing,
    Integer(i64),
    Real(f64),
    Flag(bool),
    Text(&'a str),
}

impl Value<'_> {
    #[inline]
    pub fn push_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        match self {
            Value::Missing => serde_json::to_writer(out, &()),
            Value::Integer(number) => serde_json::to_writer(out, number),
            Value::Real(real) => serde_json::to_writer(out, real),
            Value::Flag(flag) => serde_json::to_writer(out, flag),
            Value::Text(text) => serde_json::to_writer(out, text),
        }
    }
}

impl From<u32> for Value<'_> {
    fn from(number: u32) -> Self {
        Value::Integer(number.into())
    }
}

impl From<u64> for Value<'_> {
    /// Signed, because Spark reads an unsigned column as decimals.
    fn from(number: u64) -> Self {
        Value::Integer(number as i64)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Value::Text(text)
    }
}

impl<'a, Known: Into<Value<'a>>> From<Option<Known>> for Value<'a> {
    fn from(value: Option<Known>) -> Self {
        value.map_or(Value::Missing, Into::into)
    }
}

/// For a field whose default stands for "none".
pub(crate) fn unless_default<'a, Field: Default + PartialEq + Into<Value<'a>>>(field: Field) -> Value<'a> {
    (field != Field::default()).then_some(field).into()
}

/// What a format has to be able to write.
pub trait Rows {
    fn open(&mut self, _run: &Run) -> io::Result<()> {
        Ok(())
    }

    /// One value for each of the table's columns, of that column's type or missing.
    fn add(&mut self, table: Table, values: &[Value<'_>]) -> io::Result<()>;

    fn close(&mut self) -> io::Result<()>;
}
