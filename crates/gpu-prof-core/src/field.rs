//! The fields of events, each as one or more cells of 64 bits. Whatever treats all kinds alike goes by those.

use serde::{Deserialize, Serialize};

use crate::{NameId, Nanos, Span};

/// A column at a time is quicker to decode than a row at a time, so long as the rows stay in the first-level cache.
/// With a power of two, the cells of one row would all compete for the same few lines of that.
pub const BLOCK_ROWS: usize = 136;

/// Where on the GPUs a piece of work ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Queue {
    pub device: u32,
    pub context: u32,
    pub stream: u32,
    /// A part of the context with multiprocessors of its own, or 0.
    #[serde(default)]
    pub green_context: u32,
}

/// The correlation of what has no counterpart, such as a migration of managed memory.
pub const NO_CORRELATION: u64 = u64::MAX;

/// What kernels, copies and memsets have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GpuWork {
    pub span: Span,
    pub queue: Queue,
    /// That of the call that asked for the work. All the work of one graph launch shares it.
    pub correlation: u64,
    /// The graph that the work is a node of, or 0.
    pub graph: u32,
}

/// What a counter came to. It is always finite, and so has an equality.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MetricValue(f64);

impl Eq for MetricValue {}

impl std::hash::Hash for MetricValue {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        // The sum makes one of the two zeroes, which are equal.
        (self.0 + 0.0).to_bits().hash(state);
    }
}

impl MetricValue {
    /// `None` for what vendors give in place of a value: NaN, or an infinity.
    pub fn new(value: f64) -> Option<MetricValue> {
        value.is_finite().then_some(MetricValue(value))
    }

    /// See [`Type::Value`].
    pub fn from_cell(cell: i64) -> Option<MetricValue> {
        MetricValue::new(f64::from_bits(!cell as u64))
    }

    pub fn to_cell(value: Option<MetricValue>) -> i64 {
        value.map_or(0, |value| !value.0.to_bits() as i64)
    }

    pub fn get(self) -> f64 {
        self.0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    /// Its first cell in a row.
    pub column: usize,
    pub of_type: Type,
    pub docs: &'static [&'static str],
}

/// What a field's cells mean.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    Moment,
    /// A start and a duration.
    Span,
    /// A span, and then the cells of [`Type::WORK_PARTS`].
    Work,
    Number,
    /// A number of 64 bits.
    Size,
    /// 0 stands for none.
    OptionalId,
    /// A number that means nothing while the flag in that column is set.
    Unless {
        flag: usize,
    },
    /// One more than its value, so that 0 is a value that the trace does not tell.
    OptionalNumber,
    /// -1 stands for none.
    Correlation,
    Flag,
    /// With the label of each number, which is empty for one that the trace does not tell.
    Enum(fn(i64) -> &'static str),
    /// A [`crate::CopyKind`].
    Direction,
    /// A [`crate::MemoryKind`], at one end of a copy.
    Memory,
    /// The inverted bits of a double, so that 0 is a NaN: a value that was not measured.
    Value,
    /// Three lengths, which are 0 where the trace does not tell.
    Shape,
    /// The source and the destination.
    Devices,
    Name,
    /// The empty name stands for none.
    OptionalName,
    /// A kernel's name.
    Symbol,
    /// The name of a function in the vendor's API.
    Function,
    /// A counter's name.
    Counter,
    /// The text of a [`crate::Stack`]. The empty name stands for none.
    Stack,
    /// The text of a [`crate::CapturedIn`]. The empty name stands for none.
    CapturedIn,
}

impl Type {
    /// In the order of their cells, from the third on.
    pub const WORK_PARTS: [&str; 6] = ["device", "context", "stream", "correlation", "graph", "green_context"];

    pub const fn cells(self) -> usize {
        match self {
            Type::Work => 2 + Type::WORK_PARTS.len(),
            Type::Shape => 3,
            Type::Span | Type::Devices => 2,
            _ => 1,
        }
    }

    pub fn is_name(self) -> bool {
        use Type::*;
        matches!(self, Name | OptionalName | Symbol | Function | Counter | Stack | CapturedIn)
    }
}

/// A Rust type that a field can have. Its cells are numbered from 0.
pub(crate) trait Stored: Copy {
    const TYPE: Type;

    fn to_cells(self, put: impl FnMut(usize, i64));

    fn from_cells(cell: impl Fn(usize) -> i64) -> Self;

    /// Sets this field of each event from its row of `cells`, if `columns` has a bit for any of its cells.
    #[inline(always)]
    fn set_all<E>(events: &mut [E], field: impl Fn(&mut E) -> &mut Self, cells: &[[i64; BLOCK_ROWS]], columns: u32) {
        if columns & ((1 << Self::TYPE.cells()) - 1) != 0 {
            let rows = events.iter_mut().zip(0..BLOCK_ROWS);
            rows.for_each(|(event, row)| *field(event) = Self::from_cells(|column| cells[column][row]));
        }
    }

    /// Only times have one.
    fn span(self) -> Span {
        Span::IMPOSSIBLE
    }

    fn retime(&mut self, _to: &impl Fn(Span) -> Span) {}

    fn rename(&mut self, _rename: &mut impl FnMut(NameId) -> NameId) {}
}

impl Stored for Span {
    const TYPE: Type = Type::Span;

    fn to_cells(self, mut put: impl FnMut(usize, i64)) {
        put(0, self.start);
        put(1, self.duration());
    }

    #[inline]
    fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
        Span::new(cell(0), cell(0).wrapping_add(cell(1)))
    }

    #[inline]
    fn span(self) -> Span {
        self
    }

    fn retime(&mut self, to: &impl Fn(Span) -> Span) {
        *self = if self.is_possible() { to(*self) } else { Span::IMPOSSIBLE };
    }
}

impl Stored for Nanos {
    const TYPE: Type = Type::Moment;

    fn to_cells(self, mut put: impl FnMut(usize, i64)) {
        put(0, self);
    }

    #[inline]
    fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
        cell(0)
    }

    #[inline]
    fn span(self) -> Span {
        Span::new(self, self)
    }

    fn retime(&mut self, to: &impl Fn(Span) -> Span) {
        let mut span = self.span();
        span.retime(to);
        *self = span.start;
    }
}

impl Stored for GpuWork {
    const TYPE: Type = Type::Work;

    fn to_cells(self, mut put: impl FnMut(usize, i64)) {
        let GpuWork { span, queue: Queue { device, context, stream, green_context }, correlation, graph } = self;
        span.to_cells(&mut put);
        let parts =
            [device.into(), context.into(), stream.into(), correlation as i64, graph.into(), green_context.into()];
        (2..).zip(parts).for_each(|(column, cell)| put(column, cell));
    }

    #[inline]
    fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
        let id = |column| cell(column) as u32;
        let queue = Queue { device: id(2), context: id(3), stream: id(4), green_context: id(7) };
        GpuWork { span: Span::from_cells(&cell), queue, correlation: cell(5) as u64, graph: id(6) }
    }

    #[inline(always)]
    fn set_all<E>(events: &mut [E], field: impl Fn(&mut E) -> &mut Self, cells: &[[i64; BLOCK_ROWS]], columns: u32) {
        Span::set_all(events, |own| &mut field(own).span, cells, columns);
        u32::set_all(events, |own| &mut field(own).queue.device, &cells[2..], columns >> 2);
        u32::set_all(events, |own| &mut field(own).queue.context, &cells[3..], columns >> 3);
        u32::set_all(events, |own| &mut field(own).queue.stream, &cells[4..], columns >> 4);
        u64::set_all(events, |own| &mut field(own).correlation, &cells[5..], columns >> 5);
        u32::set_all(events, |own| &mut field(own).graph, &cells[6..], columns >> 6);
        u32::set_all(events, |own| &mut field(own).queue.green_context, &cells[7..], columns >> 7);
    }

    #[inline]
    fn span(self) -> Span {
        self.span
    }

    fn retime(&mut self, to: &impl Fn(Span) -> Span) {
        self.span.retime(to);
    }
}

impl Stored for NameId {
    const TYPE: Type = Type::Name;

    fn to_cells(self, mut put: impl FnMut(usize, i64)) {
        put(0, self.0.into());
    }

    #[inline]
    fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
        NameId(cell(0) as u32)
    }

    fn rename(&mut self, rename: &mut impl FnMut(NameId) -> NameId) {
        *self = rename(*self);
    }
}

impl<const LENGTH: usize> Stored for [u32; LENGTH] {
    const TYPE: Type = if LENGTH == 3 { Type::Shape } else { Type::Devices };

    fn to_cells(self, mut put: impl FnMut(usize, i64)) {
        self.into_iter().enumerate().for_each(|(column, number)| put(column, number.into()));
    }

    #[inline]
    fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
        std::array::from_fn(|column| cell(column) as u32)
    }
}

macro_rules! in_one_cell {
    ($($rust:ty as $of_type:ident: |$value:ident| $to_cell:expr, |$cell:ident| $from_cell:expr;)*) => {$(
        impl Stored for $rust {
            const TYPE: Type = Type::$of_type;

            fn to_cells(self, mut put: impl FnMut(usize, i64)) {
                let $value = self;
                put(0, $to_cell);
            }

            #[inline]
            fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
                let $cell = cell(0);
                $from_cell
            }
        }
    )*};
}

in_one_cell! {
    u32 as Number: |value| value.into(), |cell| cell as u32;
    u64 as Correlation: |value| value as i64, |cell| cell as u64;
    bool as Flag: |value| value.into(), |cell| cell != 0;
    Option<u32> as OptionalNumber:
        |value| value.map_or(0, |value| i64::from(value) + 1),
        |cell| u32::try_from((cell as u64).wrapping_sub(1)).ok();
    Option<u64> as OptionalNumber:
        |value| value.map_or(0, |value| value.saturating_add(1) as i64),
        |cell| (cell as u64).checked_sub(1);
    Option<MetricValue> as Value: |value| MetricValue::to_cell(value), |cell| MetricValue::from_cell(cell);
}
