//! The tables and their columns. People's queries depend on them: add to the end, and change nothing.

use std::sync::LazyLock;

use gpu_prof_core::{Field, KIND_COUNT, KINDS, Kind, Type as FieldType};

/// One for each kind of event, in the order of their ids, and then those that describe the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Integer,
    Real,
    Flag,
    Text,
}

struct Definition {
    name: &'static str,
    row_name: &'static str,
    /// A column holds integers unless its name has a type after it.
    columns: String,
    /// Of a kind of event, in the order of the columns.
    fields: Vec<Field>,
}

const EVENT: &str = "process pid start_ns duration_ns";

static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let of_process = "rank host:text program:text ending:text simulated:flag wall_origin_ns clock_shift_ns clock_uncertainty_ns clock_drift_ns";
    let matched = "device correlation thread call:text operation:text communicator:text sequence captured_as collective \
        direction:text bytes ranks is_all_with_all:flag wait_ns late_by_ns unmatched:text file:text line function:text";
    let of_run = [
        ("processes", "process", format!("{EVENT} {of_process}")),
        ("devices", "device", "process device name:text architecture:text multiprocessors memory_bytes".to_owned()),
        ("labels", "label", "process target:text id name:text".to_owned()),
        ("warnings", "warning", "process count text:text".to_owned()),
        ("stacks", "stack_frame", "process stack depth file:text line function:text is_users:flag".to_owned()),
        ("steps", "step", format!("{EVENT} step steps kind:text phase:text gpu_time_ns gpu_ops last_correlation")),
        ("lines", "line", "process file:text line function:text gpu_time_ns gpu_ops gpu_idle_ns wait_ns".to_owned()),
        ("matched_collectives", "matched_collective", format!("{EVENT} {matched}")),
    ];
    let of_run = of_run.map(|(name, row_name, columns)| Definition { name, row_name, columns, fields: Vec::new() });
    KINDS.iter().map(of_kind).chain(of_run).collect()
});

fn of_kind(kind: &Kind) -> Definition {
    let mut fields = kind.fields.to_vec();
    // They are as they are stored, but that a copy's direction comes before its size.
    fields.sort_by_key(|field| if matches!(field.of_type, FieldType::Direction) { 1 } else { field.column });
    let columns = Vec::from_iter(fields.iter().map(columns_of)).join(" ");
    Definition { name: kind.plural, row_name: kind.singular, columns, fields }
}

/// `events.rs` has their values.
fn columns_of(&Field { name, of_type, .. }: &Field) -> String {
    use FieldType::*;
    match of_type {
        Moment | Span => EVENT.to_owned(),
        Work => format!("{EVENT} device context stream correlation graph"),
        Number | Size | OptionalId | Unless { .. } | OptionalNumber | Correlation => name.to_owned(),
        Flag => format!("{name}:flag"),
        Value => format!("{name}:real"),
        Enum(_) | Memory | Name | OptionalName | Function => format!("{name}:text"),
        Stack => {
            let whose = name.trim_end_matches("stack");
            format!("{name} {whose}file:text {whose}line {whose}function:text")
        }
        CapturedIn => "operator:text shapes:text ranges:text".to_owned(),
        Direction => "direction:text".to_owned(),
        Shape => format!("{name}_x {name}_y {name}_z"),
        Devices => "source_device destination_device".to_owned(),
        Symbol => "name:text symbol:text".to_owned(),
        Counter => format!("{name}:text unit:text"),
    }
}

impl Table {
    pub const PROCESSES: Table = Table(KIND_COUNT);
    pub const DEVICES: Table = Table(KIND_COUNT + 1);
    pub const LABELS: Table = Table(KIND_COUNT + 2);
    pub const WARNINGS: Table = Table(KIND_COUNT + 3);
    pub const STACKS: Table = Table(KIND_COUNT + 4);
    /// This and the next two are worked out from the events, and only a Parquet dataset has them.
    pub const STEPS: Table = Table(KIND_COUNT + 5);
    pub const LINES: Table = Table(KIND_COUNT + 6);
    pub const MATCHED_COLLECTIVES: Table = Table(KIND_COUNT + 7);
    pub const COUNT: usize = KIND_COUNT + 8;

    /// Those that every format has.
    pub fn recorded() -> [Table; Table::STEPS.0] {
        std::array::from_fn(Table)
    }

    /// In the order of their indices.
    pub fn all() -> [Table; Table::COUNT] {
        std::array::from_fn(Table)
    }

    pub fn of(kind: &Kind) -> Table {
        Table(kind.id as usize)
    }

    pub fn index(self) -> usize {
        self.0
    }

    pub fn name(self) -> &'static str {
        DEFINITIONS[self.0].name
    }

    pub fn row_name(self) -> &'static str {
        DEFINITIONS[self.0].row_name
    }

    pub(crate) fn fields(self) -> &'static [Field] {
        &DEFINITIONS[self.0].fields
    }

    /// The first is always `process`.
    pub fn columns(self) -> impl Iterator<Item = (&'static str, Type)> {
        DEFINITIONS[self.0].columns.split(' ').map(|column| match column.split_once(':') {
            None => (column, Type::Integer),
            Some((name, "real")) => (name, Type::Real),
            Some((name, "flag")) => (name, Type::Flag),
            Some((name, _)) => (name, Type::Text),
        })
    }

    /// The field that a column of events comes from, and the column's place among that field's.
    pub fn field_of(self, column: usize) -> Option<(&'static Field, usize)> {
        let places = |field: &'static Field| (0..columns_of(field).split(' ').count()).map(move |at| (field, at));
        self.fields().iter().flat_map(places).nth(column)
    }

    /// Of its events, if it holds any.
    pub fn kind(self) -> Option<&'static Kind> {
        KINDS.get(self.0)
    }

    pub fn holds_events(self) -> bool {
        self.kind().is_some()
    }
}
