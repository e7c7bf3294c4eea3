//! Each kind of event as a C struct, and back. A struct has its kind's fields in the order of their declaration.

use gpu_prof_core::{EventList, Kind, MetricValue, Row, Type};

use crate::abi::GPU_PROF_UNKNOWN;

/// How a cell crosses the ABI.
#[derive(Clone, Copy)]
enum Form {
    Unsigned,
    Signed,
    /// The end of a span, whose start is in the first cell and whose duration is in this one.
    End,
    /// The end of a moment, which no cell has.
    Start,
    Optional,
    Real,
}

impl Form {
    fn bytes(self) -> usize {
        if matches!(self, Form::Unsigned) { 4 } else { 8 }
    }
}

pub struct Layout {
    /// Each with its column and its offset.
    members: Vec<(Form, usize, usize)>,
    pub size: usize,
}

impl Layout {
    pub fn of(kind: &Kind) -> Layout {
        use Form::*;
        let mut layout = Layout { members: Vec::new(), size: 0 };
        for field in kind.fields {
            let members = match field.of_type {
                Type::Moment => vec![(Signed, 0), (Start, 0)],
                Type::Span => vec![(Signed, 0), (End, 1)],
                Type::Work => [(Signed, 0), (End, 1), (Signed, 5)]
                    .into_iter()
                    .chain([2, 3, 4, 7, 6].map(|at| (Unsigned, at)))
                    .collect(),
                Type::Correlation | Type::Size => vec![(Signed, 0)],
                Type::OptionalNumber => vec![(Optional, 0)],
                Type::Value => vec![(Real, 0)],
                other => (0..other.cells()).map(|at| (Unsigned, at)).collect(),
            };
            for (form, at) in members {
                let offset = layout.size.next_multiple_of(form.bytes());
                layout.members.push((form, field.column + at, offset));
                layout.size = offset + form.bytes();
            }
            // GPU work is a struct of its own, and so ends in padding.
            if matches!(field.of_type, Type::Work) {
                layout.size = layout.size.next_multiple_of(8);
            }
        }
        Layout { size: layout.size.next_multiple_of(8), ..layout }
    }

    /// `out` has room for exactly those events.
    pub fn write(&self, events: &dyn EventList, out: &mut [u8]) {
        for (index, raw) in out.chunks_exact_mut(self.size).enumerate() {
            let row = events.row_at(index);
            for &(form, column, offset) in &self.members {
                let (cell, place) = (row[column], &mut raw[offset..offset + form.bytes()]);
                match form {
                    Form::Unsigned => place.copy_from_slice(&(cell as u32).to_ne_bytes()),
                    Form::Signed | Form::Start => place.copy_from_slice(&cell.to_ne_bytes()),
                    Form::End => place.copy_from_slice(&row[0].wrapping_add(cell).to_ne_bytes()),
                    Form::Optional => {
                        place.copy_from_slice(&cell.wrapping_sub(1).max(GPU_PROF_UNKNOWN.into()).to_ne_bytes())
                    }
                    Form::Real => place.copy_from_slice(
                        &MetricValue::from_cell(cell).map_or(f64::NAN, MetricValue::get).to_ne_bytes(),
                    ),
                }
            }
        }
    }

    /// `raw` begins with one struct.
    pub fn read(&self, raw: &[u8]) -> Row {
        let mut row = Row::default();
        for &(form, column, offset) in &self.members {
            let wide = || i64::from_ne_bytes(std::array::from_fn(|at| raw[offset + at]));
            row[column] = match form {
                Form::Unsigned => u32::from_ne_bytes(std::array::from_fn(|at| raw[offset + at])).into(),
                Form::Signed | Form::Start => wide(),
                Form::End => wide().wrapping_sub(row[0]),
                Form::Optional => wide().max(GPU_PROF_UNKNOWN.into()).wrapping_add(1),
                Form::Real => MetricValue::to_cell(MetricValue::new(f64::from_bits(wide() as u64))),
            };
        }
        row
    }
}
