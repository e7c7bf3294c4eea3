//! The chunks of all of a run's processes under one index, wherever they lie.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Mutex;

use gpu_prof_core::{Batch, Chunk, ChunkReader, NameId, Nanos, ProcessId, Span};
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashSet;

use crate::chunk::{Store, StoredChunk};
use crate::rows::{self, Axis, Decoder, Rebase};

pub enum Place {
    /// It is open only while a thread reads it, so any number of parts take a few descriptors.
    File(PathBuf),
    /// It is held open, since its writer may delete it at any moment.
    Held(PathBuf, File),
    Memory(Vec<u8>),
}

/// Chunks that share a clock and a table of names.
pub struct Container {
    pub place: Place,
    pub shift: Nanos,
    pub axis: Axis,
    pub names: Vec<NameId>,
    pub lost_name: NameId,
    /// Events that are in no chunk, already on the run's axis.
    pub loose: Batch,
}

impl Container {
    pub fn rebase(&self) -> Rebase<'_> {
        Rebase { shift: self.shift, axis: self.axis, names: &self.names, lost_name: self.lost_name }
    }
}

#[derive(Default)]
pub struct StoredEvents {
    pub containers: Vec<Container>,
    pub chunks: Vec<Chunk>,
    /// For each chunk its container, and its bytes unless its events are loose.
    places: Vec<(usize, Option<StoredChunk>)>,
    damaged: Mutex<FxHashSet<usize>>,
}

impl StoredEvents {
    /// They lie in the last container. Processes are added in order.
    pub fn add_chunks(&mut self, process: ProcessId, chunks: &[StoredChunk]) {
        let Some(container) = self.containers.last() else { return };
        let place = self.containers.len() - 1;
        for (chunk, kind) in chunks.iter().filter_map(|chunk| Some((chunk, rows::kind_in(chunk)?))) {
            // Events with no times may be of any time.
            let span = Some(container.rebase().span(chunk.span));
            let span = span.filter(|span| span.is_possible() && chunk.span != Span::default());
            self.chunks.push(Chunk { process, kind, span: span.unwrap_or(Span::ALWAYS), events: chunk.rows as u64 });
            self.places.push((place, Some(*chunk)));
        }
    }

    /// They go with the last container.
    pub fn add_loose(&mut self, process: ProcessId, loose: Batch) {
        self.containers.last_mut().into_iter().zip([loose]).for_each(|(container, loose)| container.loose = loose);
        for list in self.containers.last().into_iter().flat_map(|own| own.loose.lists()).filter(|own| own.count() > 0) {
            let spans = (0..list.count()).map(|index| list.span_at(index));
            let span = spans.map(|own| if own.is_possible() { own } else { Span::ALWAYS }).reduce(Span::union);
            let (kind, events) = (list.kind(), list.count() as u64);
            self.chunks.push(Chunk { process, kind, span: span.unwrap_or_default(), events });
            self.places.push((self.containers.len() - 1, None));
        }
    }

    pub fn reader(&self) -> ChunkReader<'_> {
        let (mut decoder, mut open) = (Decoder::default(), None::<(usize, File)>);
        Box::new(move |read, batch, each| {
            let index = read.index;
            let (place, chunk) = &self.places[index];
            let container = &self.containers[*place];
            batch.clear();
            let Some(chunk) = chunk else {
                batch.extend_with(&container.loose, self.chunks[index].kind.as_set());
                return each(batch);
            };
            let store: Option<&dyn Store> = match &container.place {
                Place::Memory(memory) => Some(memory),
                Place::Held(_, file) => Some(file),
                Place::File(path) => {
                    open = open.take().filter(|(of, _)| of == place).or_else(|| Some((*place, File::open(path).ok()?)));
                    open.as_ref().map(|(_, file)| file as _)
                }
            };
            if store.and_then(|store| decoder.decode(chunk, store, &container.rebase(), read, batch, each)).is_none() {
                lock(&self.damaged).insert(index);
            }
        })
    }

    /// For each container, the events of the chunks that were found damaged.
    pub fn lost_events(&self) -> Vec<u64> {
        let mut lost = vec![0; self.containers.len()];
        lock(&self.damaged).iter().for_each(|&index| lost[self.places[index].0] += self.chunks[index].events);
        lost
    }
}
