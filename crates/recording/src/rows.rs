//! Events to chunks and back. The kinds' declarations give the columns.

use gpu_prof_core::{
    BLOCK_ROWS, Batch, Block, ChunkRead, EventList, KINDS, Kind, MAX_COLUMNS, NameId, Nanos, Span, Type,
};

use crate::chunk::{self, MAX_ROWS, Store, StoredChunk, kind};
use crate::columns;

const TIME_COLUMNS: u32 = 0b11;

/// What stored times count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    /// The host's boot, so that a time of 0 is one that the vendor never measured.
    Boot,
    /// The start of the run, which an event may well come before.
    Run,
}

impl Axis {
    fn allows(self, span: Span) -> bool {
        if self == Axis::Boot { span.was_measured() } else { span.is_possible() }
    }
}

/// Takes a part's own clock and name ids to those of the whole run.
#[derive(Clone, Copy)]
pub struct Rebase<'a> {
    pub shift: Nanos,
    pub axis: Axis,
    pub names: &'a [NameId],
    /// For an id whose text was in a damaged chunk.
    pub lost_name: NameId,
}

impl Rebase<'_> {
    pub fn name(&self, id: i64) -> NameId {
        self.names.get(id as usize).copied().unwrap_or(self.lost_name)
    }

    pub fn span(&self, span: Span) -> Span {
        if self.axis.allows(span) { span.shifted(self.shift) } else { Span::IMPOSSIBLE }
    }

    /// The cells of times, and of the columns that have a bit in `names`, in the first rows of `block`.
    fn apply(&self, kind: &Kind, wanted: u32, names: u32, block: &mut Block, rows: usize) {
        let mut names = names & wanted;
        while let Some(cells) = block.get_mut(names.trailing_zeros() as usize) {
            cells[..rows].iter_mut().for_each(|cell| *cell = self.name(*cell).0.into());
            names &= names - 1;
        }
        let [starts, durations, ..] = block;
        if wanted & 1 == 0 {
            return;
        }
        if matches!(kind.fields[0].of_type, Type::Moment) {
            return starts[..rows].iter_mut().for_each(|time| *time = self.span(Span::new(*time, *time)).start);
        }
        // Nearly always, all are far from the limits. That takes no branch to find, and then they only have to move.
        let least = if self.axis == Axis::Boot { 1 } else { -1 << 58 };
        let bits =
            starts[..rows].iter().zip(&*durations).fold(0, |bits, (start, own)| bits | start.wrapping_sub(least) | own);
        if bits as u64 >> 59 == 0 && self.shift.unsigned_abs() >> 62 == 0 {
            return starts[..rows].iter_mut().for_each(|start| *start += self.shift);
        }
        for (start, duration) in starts[..rows].iter_mut().zip(durations) {
            let span = self.span(Span::new(*start, start.wrapping_add(*duration)));
            (*start, *duration) = (span.start, span.duration());
        }
    }
}

/// Keeps its columns between batches: to give them back to the system each time would stall the program's threads.
pub struct Encoder {
    axis: Axis,
    /// Whether it may use the encodings that version 1 lacks.
    pub codes_times: bool,
    columns: Vec<Vec<i64>>,
}

impl Encoder {
    pub fn new(axis: Axis) -> Self {
        Encoder { axis, codes_times: axis == Axis::Boot, columns: vec![Vec::new(); MAX_COLUMNS] }
    }

    /// `process` is 0 in a part, which has only the one.
    pub fn append(&mut self, batch: &Batch, process: usize, out: &mut Vec<u8>) {
        batch.lists().into_iter().for_each(|list| self.append_list(list, process, out));
    }

    fn append_list(&mut self, list: &dyn EventList, process: usize, out: &mut Vec<u8>) {
        let noisy = if self.codes_times { TIME_COLUMNS } else { 0 };
        for first in (0..list.count()).step_by(MAX_ROWS) {
            let (events, columns) =
                (first..list.count().min(first + MAX_ROWS), &mut self.columns[..list.kind().columns()]);
            columns.iter_mut().for_each(Vec::clear);
            list.to_columns(events.clone(), columns);
            let spans = events.clone().map(|index| list.span_at(index));
            let span = spans.filter(|&span| self.axis.allows(span)).reduce(Span::union);
            let kind = chunk::kind_of_process(kind::FIRST_EVENT + list.kind().id, process);
            chunk::append(out, kind, events.len(), span.unwrap_or_default(), &columns::encode(columns, noisy));
        }
    }
}

/// `None` for a chunk that holds no events.
pub fn kind_in(chunk: &StoredChunk) -> Option<&'static Kind> {
    KINDS.get(chunk.kind.checked_sub(kind::FIRST_EVENT)? as usize)
}

/// Keeps its buffers between chunks.
pub struct Decoder {
    block: Box<Block>,
    /// A bit for each column of the block that may not be all zeroes.
    used: u32,
    buffers: [Vec<u8>; 2],
}

impl Default for Decoder {
    fn default() -> Self {
        Decoder { block: Box::new([[0; BLOCK_ROWS]; MAX_COLUMNS]), used: 0, buffers: Default::default() }
    }
}

impl Decoder {
    /// Hands the events of `chunk` to `each` in `batch`, which keeps the last of them. `None` if the chunk is damaged.
    pub fn decode(
        &mut self,
        chunk: &StoredChunk,
        store: &dyn Store,
        rebase: &Rebase<'_>,
        ChunkRead { fields, at_once, .. }: ChunkRead,
        batch: &mut Batch,
        each: &mut dyn FnMut(&mut Batch),
    ) -> Option<()> {
        batch.clear();
        let (kind, payload) = (kind_in(chunk)?, chunk.read_payload(store, &mut self.buffers)?);
        let wanted = fields.columns_of(kind) & (u32::MAX >> (MAX_COLUMNS - kind.columns()));
        let stale = std::mem::replace(&mut self.used, wanted) & !wanted;
        (0..MAX_COLUMNS).filter(|column| stale >> column & 1 == 1).for_each(|column| self.block[column].fill(0));
        let names =
            kind.fields.iter().filter(|field| field.of_type.is_name()).map(|field| 1 << field.column).sum::<u32>();
        let mut held = 0;
        let decoded = columns::decode(
            payload,
            chunk.rows,
            [wanted, names | TIME_COLUMNS],
            &mut self.block,
            |block, rows, varying| {
                rebase.apply(kind, wanted, names, block, rows);
                if held >= at_once {
                    each(batch);
                    batch.clear();
                    held = 0;
                }
                batch.lists_mut()[kind.id as usize].push_block(block, rows, varying | wanted & TIME_COLUMNS);
                held += rows;
            },
        );
        decoded.map(|()| each(batch)).or_else(|| {
            batch.clear();
            None
        })
    }
}
