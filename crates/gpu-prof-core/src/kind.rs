//! Kinds of event: what a declaration turns into, and sets of kinds and of their fields.

use std::ops::Range as Indices;

use crate::field::{BLOCK_ROWS, Field, Type};
use crate::{KIND_COUNT, KINDS, Span};

/// No kind of event has more cells.
pub const MAX_COLUMNS: usize = 32;
pub type Row = [i64; MAX_COLUMNS];

/// By column, and then by row.
pub type Block = [[i64; BLOCK_ROWS]; MAX_COLUMNS];

#[derive(Debug)]
pub struct Kind {
    /// Its place in [`KINDS`]. Recordings and plugins number the kinds by it.
    pub id: u32,
    pub singular: &'static str,
    pub plural: &'static str,
    pub docs: &'static [&'static str],
    /// The first holds the times.
    pub fields: &'static [Field],
}

impl Kind {
    pub fn as_set(&self) -> Kinds {
        Kinds(1 << self.id)
    }

    pub fn columns(&self) -> usize {
        self.fields.iter().map(|field| field.column + field.of_type.cells()).max().unwrap_or(0)
    }

    /// A bit for each column of the field, or of the part of GPU work, that has this name.
    fn columns_named(&self, name: &str) -> u32 {
        let of_field = |field: &Field| match Type::WORK_PARTS.iter().position(|&part| part == name) {
            Some(part) if matches!(field.of_type, Type::Work) => 1 << (2 + part),
            _ if field.name == name => ((1 << field.of_type.cells()) - 1) << field.column,
            _ => 0,
        };
        self.fields.iter().map(of_field).sum()
    }

    fn time_columns(&self) -> u32 {
        if matches!(self.fields[0].of_type, Type::Moment) { 1 } else { 0b11 }
    }
}

/// A set of kinds of event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(pub(crate) u32);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const ALL: Kinds = Kinds(u32::MAX >> (32 - KIND_COUNT));
    pub const TRANSFERS: Kinds = Kinds::COPIES.and(Kinds::MEMSETS);
    pub const GPU_WORK: Kinds = Kinds::KERNELS.and(Kinds::TRANSFERS);
    pub const MARKERS: Kinds = Kinds::RANGES.and(Kinds::MARKS);

    /// Bit N stands for the kind with the id N.
    pub fn from_bits(bits: u32) -> Kinds {
        Kinds(bits).common(Kinds::ALL)
    }

    pub fn bits(self) -> u32 {
        self.0
    }

    pub fn iter(self) -> impl Iterator<Item = &'static Kind> {
        KINDS.iter().filter(move |kind| self.includes(kind.as_set()))
    }

    pub const fn and(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    pub fn common(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }

    /// `events`, which are of `kind`, if that is one of these.
    pub fn pick<Event>(self, kind: Kinds, events: &[Event]) -> &[Event] {
        if self.includes(kind) { events } else { &[] }
    }

    pub fn includes(self, other: Kinds) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn includes_any(self, other: Kinds) -> bool {
        self.0 & other.0 != 0
    }
}

/// The kinds that are to be read, and the fields of each. A field that is left out may read as its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields([u32; KIND_COUNT]);

impl Fields {
    pub const NONE: Fields = Fields([0; KIND_COUNT]);

    pub fn all(kinds: Kinds) -> Fields {
        Fields(KINDS.each_ref().map(|kind| if kinds.includes(kind.as_set()) { u32::MAX } else { 0 }))
    }

    /// The times, and those of `names` that each kind has.
    pub fn named(kinds: Kinds, names: &[&str]) -> Fields {
        debug_assert!(names.iter().all(|name| KINDS.iter().any(|kind| kind.columns_named(name) != 0)), "{names:?}");
        let columns = |kind: &Kind| names.iter().fold(kind.time_columns(), |all, name| all | kind.columns_named(name));
        Fields(KINDS.each_ref().map(|kind| if kinds.includes(kind.as_set()) { columns(kind) } else { 0 }))
    }

    pub fn without_times(self) -> Fields {
        Fields(std::array::from_fn(|id| self.0[id] & !KINDS[id].time_columns()))
    }

    pub fn and(self, other: Fields) -> Fields {
        Fields(std::array::from_fn(|id| self.0[id] | other.0[id]))
    }

    pub fn kinds(self) -> Kinds {
        Kinds(self.0.iter().zip(0..).map(|(&columns, id)| u32::from(columns != 0) << id).sum())
    }

    /// A bit for each.
    pub fn columns_of(self, kind: &Kind) -> u32 {
        self.0[kind.id as usize]
    }
}

pub trait Event: Copy + Send {
    const ID: usize;

    fn span(&self) -> Span;

    fn to_cells(&self, put: impl FnMut(usize, i64));

    fn from_cells(cell: impl Fn(usize) -> i64) -> Self;

    /// Sets the fields that have a bit in `columns`, from a row of `block` for each event.
    fn set_fields(events: &mut [Self], block: &Block, columns: u32);
}

/// The events of one kind in a batch, for code that treats all kinds alike.
pub trait EventList {
    fn kind(&self) -> &'static Kind;

    fn count(&self) -> usize;

    fn span_at(&self, index: usize) -> Span;

    fn row_at(&self, index: usize) -> Row;

    /// Appends the cells of those events to `columns`.
    fn to_columns(&self, events: Indices<usize>, columns: &mut [Vec<i64>]);

    fn push_row(&mut self, row: &Row);

    /// `varying` has a bit for each column whose cells may differ from its first.
    fn push_block(&mut self, block: &Block, rows: usize, varying: u32);

    /// Returns how many were taken out.
    fn retain_possible(&mut self) -> usize;

    fn retain_spans(&mut self, keeps: &dyn Fn(Span) -> bool);
}

impl<E: Event> EventList for Vec<E> {
    fn kind(&self) -> &'static Kind {
        &KINDS[E::ID]
    }

    fn count(&self) -> usize {
        self.len()
    }

    fn span_at(&self, index: usize) -> Span {
        self[index].span()
    }

    fn row_at(&self, index: usize) -> Row {
        let mut row = Row::default();
        self[index].to_cells(|column, cell| row[column] = cell);
        row
    }

    fn to_columns(&self, events: Indices<usize>, columns: &mut [Vec<i64>]) {
        self[events].iter().for_each(|event| event.to_cells(|column, cell| columns[column].push(cell)));
    }

    fn push_row(&mut self, row: &Row) {
        self.push(E::from_cells(|column| row[column]));
    }

    fn push_block(&mut self, block: &Block, rows: usize, varying: u32) {
        if 2 * varying.count_ones() as usize > self.kind().columns() {
            return self.extend((0..rows.min(BLOCK_ROWS)).map(|row| E::from_cells(|column| block[column][row])));
        }
        // To copy the other fields is quicker than to convert them.
        let first = self.len();
        self.resize(first + rows, E::from_cells(|column| block[column][0]));
        E::set_fields(&mut self[first..], block, varying);
    }

    fn retain_possible(&mut self) -> usize {
        let before = self.len();
        if !self.iter().fold(true, |are_all, event| are_all & event.span().is_possible()) {
            self.retain(|event| event.span().is_possible());
        }
        before - self.len()
    }

    fn retain_spans(&mut self, keeps: &dyn Fn(Span) -> bool) {
        self.retain(|event| keeps(event.span()));
    }
}

macro_rules! declare_kinds {
    (@type $rust:ty) => { <$rust as Stored>::TYPE };
    (@type $rust:ty, $of_type:expr) => { $of_type };
    (@times $event:expr, $first:ident $($rest:ident)*) => { Stored::span($event.$first) };
    ($(
        $(#[doc = $doc:literal])*
        $id:literal => $name:ident in $list:ident, $constant:ident, $singular:literal {
            $($(#[doc = $field_doc:literal])* $column:literal => $field:ident: $rust:ty $(as $of_type:expr)?,)*
        }
    )*) => {
        $(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name {
                $($(#[doc = $field_doc])* pub $field: $rust,)*
            }

            impl crate::Event for $name {
                const ID: usize = $id;

                #[inline]
                fn span(&self) -> Span {
                    declare_kinds!(@times self, $($field)*)
                }

                #[inline]
                fn to_cells(&self, mut put: impl FnMut(usize, i64)) {
                    $(self.$field.to_cells(|column, cell| put($column + column, cell));)*
                }

                #[inline]
                fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
                    $name { $($field: Stored::from_cells(|column| cell($column + column)),)* }
                }

                #[inline]
                fn set_fields(events: &mut [Self], block: &crate::Block, columns: u32) {
                    $(Stored::set_all(events, |event| &mut event.$field, &block[$column..], columns >> $column);)*
                }
            }
        )*

        pub const KIND_COUNT: usize = [$($id),*].len();

        /// In the order of their ids.
        pub static KINDS: [crate::Kind; KIND_COUNT] = [$(crate::Kind {
            id: $id,
            singular: $singular,
            plural: stringify!($list),
            docs: &[$($doc),*],
            fields: &[$(crate::Field {
                name: stringify!($field),
                column: $column,
                of_type: declare_kinds!(@type $rust $(, $of_type)?),
                docs: &[$($field_doc),*],
            },)*],
        },)*];

        impl crate::Kinds {
            $(pub const $constant: crate::Kinds = crate::Kinds(1 << $id);)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum AnyEvent {
            $($name($name),)*
        }

        impl AnyEvent {
            /// `None` if no kind has that id.
            pub fn from_row(id: u32, row: &crate::Row) -> Option<AnyEvent> {
                match id {
                    $($id => Some(AnyEvent::$name(crate::Event::from_cells(|column| row[column]))),)*
                    _ => None,
                }
            }

            /// With the id of its kind.
            pub fn to_row(&self) -> (u32, crate::Row) {
                let mut row = crate::Row::default();
                match self {
                    $(AnyEvent::$name(event) => {
                        crate::Event::to_cells(event, |column, cell| row[column] = cell);
                        ($id, row)
                    })*
                }
            }

            pub fn span(&self) -> Span {
                match self {
                    $(AnyEvent::$name(event) => crate::Event::span(event),)*
                }
            }
        }

        /// Events of one process, by kind. They are in no particular order.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Batch {
            $(pub $list: Vec<$name>,)*
        }

        impl Batch {
            /// In the order of their ids.
            pub fn lists(&self) -> [&dyn crate::EventList; KIND_COUNT] {
                [$(&self.$list),*]
            }

            pub fn lists_mut(&mut self) -> [&mut dyn crate::EventList; KIND_COUNT] {
                [$(&mut self.$list),*]
            }

            pub fn events(&self) -> impl Iterator<Item = AnyEvent> {
                std::iter::empty()$(.chain(self.$list.iter().copied().map(AnyEvent::$name)))*
            }

            pub fn len(&self) -> usize {
                [$(self.$list.len()),*].into_iter().sum()
            }

            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Empties the batch and keeps its memory.
            pub fn clear(&mut self) {
                $(self.$list.clear();)*
            }

            pub fn extend_with(&mut self, other: &Batch, kinds: crate::Kinds) {
                $(self.$list.extend_from_slice(kinds.pick(crate::Kinds::$constant, &other.$list));)*
            }

            /// Moves the events to another table of names, and leaves their times as they are.
            pub fn rename(&mut self, mut rename: impl FnMut(NameId) -> NameId) {
                $(for event in &mut self.$list {
                    $(event.$field.rename(&mut rename);)*
                })*
            }

            pub fn retime(&mut self, to: impl Fn(Span) -> Span) {
                $(for event in &mut self.$list {
                    $(event.$field.retime(&to);)*
                })*
            }

            /// Moves the events to another run's time axis and table of names.
            pub fn rebase(&mut self, shift: Nanos, mut rename: impl FnMut(NameId) -> NameId) {
                $(for event in &mut self.$list {
                    $(event.$field.retime(&|span| span.shifted(shift));)*
                    $(event.$field.rename(&mut rename);)*
                })*
            }
        }
    };
}
pub(crate) use declare_kinds;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Batch;

    #[test]
    fn every_kind_has_its_id_its_times_first_and_one_field_for_each_column() {
        for (kind, id) in KINDS.iter().zip(0..) {
            assert_eq!(kind.id, id);
            assert!(matches!(kind.fields[0], Field { column: 0, of_type: Type::Moment | Type::Span | Type::Work, .. }));
            let columns = kind.fields.iter().flat_map(|field| field.column..field.column + field.of_type.cells());
            let mut columns = Vec::from_iter(columns);
            columns.sort_unstable();
            assert_eq!(columns, Vec::from_iter(0..kind.columns()), "{}", kind.plural);
        }
    }

    #[test]
    fn an_event_of_any_kind_gives_back_the_cells_that_it_was_made_of() {
        for list in Batch::default().lists_mut() {
            let mut row = Row::default();
            row[..list.kind().columns()].fill(1);
            list.kind()
                .fields
                .iter()
                .filter(|own| matches!(own.of_type, Type::Value))
                .for_each(|own| row[own.column] = -9);
            list.push_row(&row);
            assert_eq!(list.row_at(0), row, "{}", list.kind().plural);
        }
    }

    #[test]
    fn a_block_gives_the_same_events_as_its_rows_whichever_column_varies() {
        for (id, column) in KINDS.iter().flat_map(|kind| (0..kind.columns()).map(|column| (kind.id as usize, column))) {
            let mut block: Block = [[2; BLOCK_ROWS]; MAX_COLUMNS];
            let [mut by_block, mut by_row]: [Batch; 2] = Default::default();
            block[column][..3].copy_from_slice(&[1, 0, -9]);
            by_block.lists_mut()[id].push_block(&block, 3, 1 << column);
            (0..3).for_each(|row| by_row.lists_mut()[id].push_row(&block.each_ref().map(|cells| cells[row])));
            assert_eq!(by_block, by_row, "column {column}");
        }
    }

    #[test]
    fn a_field_is_named_for_the_kinds_that_have_it() {
        let fields = Fields::named(Kinds::KERNELS.and(Kinds::MARKS), &["correlation", "grid"]);
        assert_eq!([0, 3, 5].map(|id| fields.columns_of(&KINDS[id])), [0b1110_0010_0011, 0, 1]);
    }
}
