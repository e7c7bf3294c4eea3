//! `allocations` and `memory_use`

use std::cmp::Reverse;

use gpu_prof_core::{Frame, MemoryPool, NameId, Run};
use rustc_hash::FxHashMap;

use super::lines::place;
use crate::context::Context;
use crate::memory::{DeviceMemory, Levels, Moment};
use crate::source_text::SourceText;
use crate::table::{Cell, Column, Table};

#[derive(Clone, Copy, Default)]
struct Sums {
    levels: Levels,
    allocations: u64,
    bytes: u64,
}

pub fn by_line(Context { shared, naming, quotes, .. }: Context<'_>) -> Table<'_> {
    let (run, mut texts, mut rows) = (naming.run, SourceText::of(naming.run), Vec::new());
    for memory in &shared.memory {
        let mut lines = FxHashMap::<(Option<Frame<'_>>, MemoryPool, &str), Sums>::default();
        for own in &memory.holdings {
            let key =
                (run.names.stack(own.holder.stack).user_frame(), own.holder.pool, run.names.get(own.holder.library));
            let Sums { levels, allocations, bytes } = lines.entry(key).or_default();
            (*levels, *allocations) = (levels.plus(own.levels), *allocations + own.allocations);
            *bytes = bytes.saturating_add(own.allocated_bytes);
        }
        let mut lines = Vec::from_iter(lines.into_iter().map(|(key, sums)| (live(sums.levels), key, sums)));
        lines.retain(|(live, _, sums)| *live != [0, 0] || sums.allocations > 0);
        lines.sort_by_key(|&(live, key, sums)| (Reverse((live, sums.bytes)), key));
        let mut text = |line: Option<Frame<'_>>| line.filter(|_| quotes).and_then(|own| texts.line(own.file, own.line));
        rows.extend(lines.into_iter().map(|(live, key, sums)| (memory, live, key, sums, text(key.0))));
    }
    let (has_texts, owners) = (rows.iter().any(|row| row.4.is_some()), Owners::of(&shared.memory));
    let mut columns = vec![
        Column::number("Live At Peak (bytes)", "At peak"),
        Column::number("Live At End (bytes)", "At end"),
        Column::number("Allocations", "Count").spare(2),
        Column::hidden("Allocated (bytes)"),
    ];
    columns.extend(owners.columns());
    columns.extend([Column::name("File", "Line"), Column::hidden("Line")]);
    columns.push(Column::name("Function", "Function").spare(if has_texts { 3 } else { 0 }));
    columns.extend([Column::hidden("Pool"), Column::name("Library", "Through").spare(1)]);
    columns.extend(has_texts.then(|| Column::name("Source", "Source")));
    Table::new(columns, naming, rows, move |(memory, live, (line, pool, library), sums, text), cells| {
        cells.extend(live.map(Cell::Size).into_iter().chain([Cell::Count(sums.allocations), Cell::Size(sums.bytes)]));
        cells.extend(Owners::cells(run, memory));
        let library = if *pool == MemoryPool::Blocks { Cell::Word("PyTorch") } else { Cell::text(library) };
        cells.extend(place(*line).into_iter().chain([Cell::Word(pool.label()), library]));
        cells.extend(has_texts.then(|| Cell::of(text.clone(), Cell::Text)));
    })
}

pub fn by_pool(Context { shared, naming, .. }: Context<'_>) -> Table<'_> {
    let (run, mut rows) = (naming.run, Vec::new());
    for memory in &shared.memory {
        let mut pools = Vec::from_iter(memory.pools.iter().filter(|own| own.most > 0));
        let order = |pool| [MemoryPool::Blocks, MemoryPool::Reserved].iter().position(|&own| own == pool).unwrap_or(2);
        pools.sort_by_key(|own| (order(own.pool), own.pool, Reverse(own.most), run.names.get(own.library)));
        rows.extend(pools.into_iter().map(|own| (memory, Some(own))));
        rows.extend(memory.size(run).map(|_| (memory, None)));
    }
    let owners = Owners::of(&shared.memory);
    let mut columns = vec![
        Column::number("At Peak (bytes)", "At peak"),
        Column::number("At End (bytes)", "At end"),
        Column::number("Max (bytes)", "Max"),
    ];
    columns.extend(owners.columns());
    columns.extend([Column::hidden("Pool"), Column::hidden("Library"), Column::name("Description", "Memory")]);
    Table::new(columns, naming, rows, move |&(memory, own), cells| {
        let size = memory.size(run).unwrap_or(0);
        let ([peak, end], most) = own.map_or(([size; 2], size), |own| (live(own.levels), own.most));
        cells.extend([peak, end, most].map(Cell::Size).into_iter().chain(Owners::cells(run, memory)));
        let library = run.names.get(own.map_or(NameId(0), |own| own.library));
        cells.extend([Cell::Word(own.map_or("size", |own| own.pool.label())), Cell::text(library)]);
        cells.push(Cell::Text(own.map_or("the size of the GPU".to_owned(), |own| description(own.pool, library))));
    })
}

fn live(levels: Levels) -> [u64; 2] {
    [Moment::Peak, Moment::End].map(|moment| levels.at(moment))
}

fn description(pool: MemoryPool, library: &str) -> String {
    let by = if library.is_empty() { String::new() } else { format!(" by {library}") };
    match pool {
        MemoryPool::Blocks => "allocated by PyTorch".to_owned(),
        MemoryPool::Reserved => "reserved by PyTorch, with the allocated".to_owned(),
        MemoryPool::Device => format!("allocated{by}"),
        MemoryPool::Pinned => format!("pinned on the host{by}"),
        MemoryPool::Managed => format!("managed memory{by}"),
        MemoryPool::Driver => "the driver's context, code and unused pools".to_owned(),
        MemoryPool::OtherProcesses => "held by other processes".to_owned(),
    }
}

/// Whose each row is. A terminal shows only what tells rows apart.
#[derive(Clone, Copy)]
struct Owners {
    has_processes: bool,
    has_devices: bool,
}

impl Owners {
    fn of(all: &[DeviceMemory]) -> Owners {
        Owners {
            has_processes: all.iter().any(|own| own.process != all[0].process),
            has_devices: all.iter().any(|own| own.device != all[0].device || own.device.is_none()),
        }
    }

    fn columns(self) -> [Column; 3] {
        let column = |is_shown, name| Column::number(name, name).shown_if(is_shown);
        [
            column(self.has_processes, "Rank"),
            column(self.has_processes, "Pid").spare(2),
            column(self.has_devices, "Device"),
        ]
    }

    fn cells(run: &Run, memory: &DeviceMemory) -> [Cell; 3] {
        let process = &run.processes[memory.process.0];
        [Cell::of(process.rank, Cell::id), Cell::id(process.pid), memory.device.map_or(Cell::Absent("host"), Cell::id)]
    }
}
