//! Decodes chunks on other cores, and hands their events over in the order of the file.

use std::io;
use std::num::NonZero;
use std::sync::mpsc::{channel, sync_channel};

use gpu_prof_core::{Batch, Kinds};

use crate::chunk::{Chunk, Store};
use crate::rows::{self, Rebase};

/// More would only wait for the one thread that takes the events.
const MOST_THREADS: usize = 4;
/// With fewer, a thread costs more to start than it saves.
const LEAST_EVENTS_FOR_A_THREAD: usize = 1 << 17;

/// Visits the chunks of those kinds. Returns how many events were in damaged ones.
pub fn read(
    store: Option<&dyn Store>,
    chunks: &[Chunk],
    kinds: Kinds,
    rebase: &Rebase<'_>,
    mut visit: impl FnMut(&mut Batch) -> io::Result<()>,
) -> io::Result<u64> {
    let chunks: Vec<_> = rows::of_kinds(chunks, kinds).collect();
    let decode = |chunk: &Chunk, mut batch: Batch| {
        batch.clear();
        rows::decode_chunk(chunk, &chunk.payload(store?)?, rebase, &mut batch).map(|()| batch)
    };
    let worth = (chunks.iter().map(|chunk| chunk.rows).sum::<usize>() / LEAST_EVENTS_FOR_A_THREAD).min(MOST_THREADS);
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = if worth > 1 { worth.min(cores()) } else { 1 };

    std::thread::scope(|scope| {
        let start = |turn: usize| {
            let ((to_visit, decoded), (spent, to_reuse)) = (sync_channel(1), channel());
            let mut own = chunks.iter().skip(turn).step_by(threads);
            let work = move || {
                own.try_for_each(|chunk| to_visit.send(decode(chunk, to_reuse.try_recv().unwrap_or_default())).ok())
            };
            std::thread::Builder::new().spawn_scoped(scope, work).ok().map(|_| (decoded, spent))
        };
        // This thread takes the turn of any that the system would not start.
        let helpers: Vec<_> = (0..threads).map(|turn| if threads > 1 { start(turn) } else { None }).collect();
        let (mut own_batch, mut lost) = (Batch::default(), 0);
        for (chunk, helper) in chunks.iter().zip(helpers.iter().cycle()) {
            let decoded = match helper {
                Some((decoded, _)) => decoded.recv().ok().flatten(),
                None => decode(chunk, std::mem::take(&mut own_batch)),
            };
            let Some(mut batch) = decoded else {
                lost += chunk.rows as u64;
                continue;
            };
            visit(&mut batch)?;
            match helper {
                Some((_, spent)) => drop(spent.send(batch)),
                None => own_batch = batch,
            }
        }
        Ok(lost)
    })
}
