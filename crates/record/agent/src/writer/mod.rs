//! The thread that encodes and writes.

mod clock;
mod facts;
mod flight;
mod history;
mod holdings;
mod in_flight;
mod names;
mod saving;
mod threads;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clock::Clock;
use crossbeam_channel::Receiver;
use facts::Facts;
use flight::Flight;
use gpu_prof_core::{AgentSettings, Batch, Ending, NameId, Nanos, Problem};
use gpu_prof_recording::{Checkpoint, Entry, Meta, PartWriter, RangeTracker, Save};
use gpu_prof_system::monotonic_now;
use history::HistoryLog;
use holdings::Holdings;
use in_flight::InFlightLog;
use names::SegmentNames;
use threads::Threads;

use crate::problems::{say, write_failed};
use crate::queue::{Message, Queue};
use crate::session::Session;
use crate::source::Source;

/// With this much waiting, it is written before the next commit. It is less than a vendor's full buffer holds, so the
/// first of those is the most that ever has to be encoded at once.
const MOST_EVENTS: usize = 1 << 12;
const MOST_META: usize = 1024;
/// While a range is open or a call waits for other ranks, a checkpoint this often tells a reader how long a killed process lived.
const HEARTBEAT: Nanos = 1_000_000_000;
/// So that a checkpoint fits in a chunk.
const MOST_RESTATED_RANGES: usize = 1 << 14;
/// A reader goes through all of a segment's, and one that follows a job does so again and again.
const MOST_CHECKPOINTS: usize = 3000;

pub fn run(part: PartWriter, messages: Receiver<Message>, session: &Session, settings: &AgentSettings) {
    let (Session { queue, sources, requests, .. }, segment_bytes) = (session, settings.segment_bytes);
    let (events, meta, names, launch_names, facts, in_flight, ranges, threads, entries, last) = Default::default();
    let mut writer = Writer {
        clock: Clock::new(part.header().started, part.header().simulated),
        flight: settings.keep.map(|keep| Flight::new(&part, keep)),
        history: settings.keeps_history().then(HistoryLog::default),
        holdings: Holdings::default(),
        checkpoints: 0,
        part,
        queue,
        sources,
        segment_bytes,
        full_at: None,
        events,
        meta,
        names,
        launch_names,
        facts,
        in_flight,
        ranges,
        threads,
        entries,
        last,
        ending: Ending::Running,
        alarm: None,
    };
    while let Some(message) = writer.next(&messages) {
        let ticket = if let Message::Commit { ticket, .. } = message { ticket } else { 0 };
        if !queue.closed.load(Relaxed)
            && let Err(error) = writer.handle(message)
        {
            queue.closed.store(true, Relaxed);
            let problem = write_failed(writer.part.path().parent().unwrap_or(Path::new("")), &error);
            queue.journal.record_failure(&problem);
            say(&problem);
        }
        requests.serve(ticket);
    }
}

struct Writer<'a> {
    part: PartWriter,
    queue: &'a Queue,
    sources: &'a [Box<dyn Source>],
    segment_bytes: u64,
    /// The size at which the next segment is begun, from the first commit on.
    full_at: Option<u64>,
    /// In this segment.
    checkpoints: usize,
    clock: Clock,
    flight: Option<Flight>,
    history: Option<HistoryLog>,
    /// Its names are the process's.
    holdings: Holdings,
    /// Their names are the segment's. Those in `in_flight`, `last` and `launch_names` are the process's.
    events: Batch,
    meta: Vec<Meta>,
    names: SegmentNames,
    /// Those that pending launches may have.
    launch_names: Vec<NameId>,
    facts: Facts,
    in_flight: InFlightLog,
    ranges: RangeTracker,
    threads: Threads,
    entries: Vec<u8>,
    last: Checkpoint,
    ending: Ending,
    alarm: Option<(Nanos, Problem)>,
}

impl Writer<'_> {
    /// An alarm that goes off is written at once, since the program is likely to be killed next.
    fn next(&mut self, messages: &Receiver<Message>) -> Option<Message> {
        let Some((time, _)) = self.alarm else { return messages.recv().ok() };
        messages.recv_timeout(Duration::from_nanos((time - monotonic_now()).max(0) as u64)).ok().or_else(|| {
            let (_, problem) = self.alarm.take()?;
            say(&problem);
            self.meta.push(Meta::Problem(problem));
            Some(Message::Drain)
        })
    }

    fn handle(&mut self, message: Message) -> io::Result<()> {
        match message {
            Message::Events(mut batch) => {
                if !self.events.is_empty() && self.events.len() + batch.len() > MOST_EVENTS {
                    self.commit()?;
                }
                self.in_flight.remove_finished(&batch);
                self.clock.follow(&batch);
                self.holdings.add(&batch.allocations);
                self.history.iter_mut().for_each(|history| history.add_events(&batch));
                batch.rename(|id| self.names.translate(id, &self.queue.names));
                self.events.extend(&batch);
                self.queue.recycle(batch);
            }
            Message::Meta(meta) => self.meta.push(meta),
            Message::InFlight(in_flight) => self.in_flight.replace(in_flight, monotonic_now()),
            Message::Signs(signs) => {
                for step in self.history.iter_mut().flat_map(|history| history.add_signs(&signs, &self.queue.names)) {
                    self.flight.iter_mut().for_each(|flight| flight.hear_of_step(step, self.clock.now()));
                }
            }
            Message::Alarm(alarm) => {
                self.alarm = alarm;
                // No flush may come for a long time.
                return if self.alarm.is_some() { self.commit() } else { Ok(()) };
            }
            Message::Drain => return self.commit(),
            Message::Commit { ending, .. } => {
                self.ending = ending;
                self.commit()?;
                if !matches!(ending, Ending::Running | Ending::Exec) {
                    self.queue.closed.store(true, Relaxed);
                    self.queue.journal.discard();
                    self.sources.iter().for_each(|source| source.finished());
                }
            }
        }
        if self.events.len() >= MOST_EVENTS || self.meta.len() >= MOST_META { self.commit() } else { Ok(()) }
    }

    /// Writes all that is waiting, then a checkpoint. An idle process writes nothing.
    fn commit(&mut self) -> io::Result<()> {
        let full_at = self.full_at.map_or_else(|| self.make_room(None), Ok)?;
        let journal_position = self.queue.journal.peek(&mut self.entries);
        let (mut entries, known_names) = (self.entries.as_slice(), self.launch_names.len());
        while let Some(entry) = Entry::take(&mut entries) {
            match entry {
                Entry::Name { id, .. } => self.launch_names.push(id),
                _ => self.ranges.apply(entry, |name| self.names.table.intern(name), &mut self.events),
            }
        }
        self.add_launch_names(known_names);
        self.meta.extend(self.flight.iter_mut().flat_map(|flight| flight.problems.drain(..)).map(Meta::Problem));
        self.meta.iter().for_each(|fact| self.facts.note(fact));
        let saves = self.take_due_saves();
        if self.ending != Ending::Running || !saves.is_empty() {
            self.add_history();
        }
        self.threads.describe_new(&self.events, &mut self.meta);

        let now = monotonic_now();
        let (in_flight, later_kept) = self.in_flight.take_changes(now, self.ending != Ending::Running);
        let mut checkpoint = Checkpoint {
            time: self.last.time,
            ending: self.ending,
            journal_position,
            in_flight,
            later_kept,
            dropped: self.queue.dropped.load(Relaxed),
            dropped_unknown: self.queue.dropped_unknown.load(Relaxed),
            unmatched_ends: self.ranges.unmatched_ends,
            progress: self.history.as_ref().and_then(|history| history.steps.progress()),
            ..Checkpoint::default()
        };
        let heartbeat_due =
            (self.ranges.any_open() || self.facts.waits_for_ranks()) && now - self.last.time >= HEARTBEAT;
        if checkpoint != self.last || heartbeat_due || !self.events.is_empty() || !self.meta.is_empty() {
            (checkpoint.time, self.checkpoints) = (now, self.checkpoints + 1);
            self.last = checkpoint.clone();
            (checkpoint.opened, checkpoint.closed) = self.ranges.take_changes();
            checkpoint.in_flight.rename(|id| self.names.translate(id, &self.queue.names));
            self.meta.push(Meta::Checkpoint(checkpoint));
        }
        self.write()?;
        self.sources.iter().for_each(|source| source.written(&self.events));
        self.events.clear();
        self.queue.release_journal(journal_position);

        let is_old = self.flight.as_ref().is_some_and(|flight| flight.is_segment_old(self.clock.now()));
        let is_full = self.part.written_bytes() >= full_at || self.checkpoints >= MOST_CHECKPOINTS || is_old;
        if self.ending != Ending::Running {
            self.flight.iter_mut().for_each(|flight| flight.save(&saves, &self.part.segment_path()));
        } else if is_full || !saves.is_empty() {
            return self.begin_segment(&saves);
        }
        if self.names.is_full() {
            let next = self.names.successor();
            self.renew_names(next);
        }
        Ok(())
    }

    /// A process that has no GPU has nothing to add to a save.
    fn take_due_saves(&mut self) -> Vec<Save> {
        let Some(flight) = self.flight.as_mut().filter(|_| self.facts.has_gpu()) else { return Vec::new() };
        flight.hear(&self.meta, &self.events, self.ending, self.clock.now());
        flight.take_due_saves(self.clock.now(), self.ending != Ending::Running)
    }

    fn add_history(&mut self) {
        let history = self.history.as_ref().filter(|_| self.facts.has_gpu());
        self.meta.extend(history.map(|own| Meta::History(own.history(&self.queue.names))));
    }

    /// `closed` is the segment before this one. Returns the size at which this one is full.
    fn make_room(&mut self, closed: Option<PathBuf>) -> io::Result<u64> {
        let room =
            self.flight.as_mut().map(|flight| flight.make_room(&self.part, closed, self.clock.now())).transpose()?;
        // However much is open, to repeat it is never more than a fifth of what is written, or half where room is short.
        let (most, repeated) = (self.segment_bytes.max(5 * self.part.written_bytes()), self.part.written_bytes());
        Ok(*self.full_at.insert(room.map_or(most, |room| room.max(2 * repeated).min(most))))
    }

    fn write(&mut self) -> io::Result<()> {
        self.part.add_names(self.names.table.take_new());
        self.part.add_events(&self.events);
        self.part.add_meta(&self.meta);
        self.meta.clear();
        self.part.flush()
    }

    fn add_launch_names(&mut self, from: usize) {
        let pair = |&id| (id, self.names.translate(id, &self.queue.names));
        let names = Vec::from_iter(self.launch_names[from..].iter().map(pair));
        self.meta.extend((!names.is_empty()).then_some(Meta::LaunchNames { names }));
    }

    fn renew_names(&mut self, next: SegmentNames) {
        let old = std::mem::replace(&mut self.names, next).table;
        self.ranges.rename(|id| self.names.table.intern(old.text(id)));
        self.names.kept_bytes = self.names.table.memory_bytes();
    }

    /// It follows a commit. The new segment is given all that a reader would otherwise need the earlier ones for.
    fn begin_segment(&mut self, saves: &[Save]) -> io::Result<()> {
        let (time, closed) = (self.clock.now().of_trace, self.part.segment_path());
        self.checkpoints = 0;
        // A program may have used up its descriptors, or given up its rights. The segment that is open will do then.
        let next = match self.part.next_segment(self.facts.restated(time), time, self.clock.last_correlation) {
            Ok(next) => next,
            // But it would pass --max-size.
            Err(error) if self.flight.is_some() && self.full_at <= Some(self.part.written_bytes()) => {
                return Err(error);
            }
            Err(_) if self.flight.is_some() => return Ok(()),
            Err(_) => {
                self.full_at = Some(self.part.written_bytes().saturating_add(self.segment_bytes));
                return Ok(());
            }
        };
        let mut full = std::mem::replace(&mut self.part, next);
        self.renew_names(SegmentNames::default());
        self.threads = Threads::default();
        self.add_launch_names(0);
        self.add_history();
        self.events.allocations = self.holdings.restated(self.clock.settled(self.part.header().flush_interval));
        self.events.rename(|id| self.names.translate(id, &self.queue.names));

        let mut state = Checkpoint { later_kept: 0, ..self.last.clone() };
        state.in_flight.later = self.in_flight.named();
        state.in_flight.rename(|id| self.names.translate(id, &self.queue.names));
        let mut open = Vec::from_iter(self.ranges.announced());
        loop {
            let opened = open.split_off(open.len().saturating_sub(MOST_RESTATED_RANGES));
            self.meta.push(Meta::Checkpoint(Checkpoint { opened, ..state.clone() }));
            self.write()?;
            self.events.clear();
            if open.is_empty() {
                break;
            }
        }
        if !saves.is_empty() {
            full.add_meta(&[Meta::Saved]);
        }
        full.close_continued()?;
        self.flight.iter_mut().for_each(|flight| flight.save(saves, &closed));
        self.make_room(Some(closed)).map(drop)
    }
}
