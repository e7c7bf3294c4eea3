//! The two bounded ways to the writer: a queue for the backend's batches, and the journal for markers.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use gpu_prof_core::{Batch, Ending, InFlight, Names, Nanos, Problem};
use gpu_prof_loops::Sign;
use gpu_prof_recording::{Entry, Journal, Meta, Room};

const QUEUE_LENGTH: usize = 64;
/// They go round in turn, so that a long run uses the memory of a short one and leaves no holes in the heap.
const SPARE_BATCHES: usize = 4;
/// How long the program may be held up by a disk that has stalled. After that, events are dropped and counted.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub enum Message {
    Events(Batch),
    Meta(Meta),
    InFlight(InFlight),
    /// What steps are told by, each with its time and whether a window was open.
    Signs(Vec<(Sign, Nanos, bool)>),
    Alarm(Option<(Nanos, Problem)>),
    /// Write what is waiting, without flushing the backend.
    Drain,
    /// Write everything, then serve the requests up to `ticket`.
    Commit {
        ending: Ending,
        ticket: u64,
    },
}

pub struct Queue {
    pub journal: Journal,
    /// Those that the backend and the sources hold ids of. Each segment is given the ones that it uses.
    pub names: Mutex<Names>,
    pub dropped: AtomicU64,
    pub dropped_unknown: AtomicBool,
    /// Nothing more will be written.
    pub closed: AtomicBool,
    sender: Sender<Message>,
    spare_batches: (Sender<Batch>, Receiver<Batch>),
    /// A wait has run out, and nothing has got through since.
    queue_stalled: AtomicBool,
    journal_stalled: AtomicBool,
}

impl Queue {
    pub fn new(journal: Journal) -> (Queue, Receiver<Message>) {
        let (sender, messages) = crossbeam_channel::bounded(QUEUE_LENGTH);
        let spare_batches = crossbeam_channel::bounded(SPARE_BATCHES);
        while spare_batches.0.try_send(Batch::default()).is_ok() {}
        let (names, dropped, dropped_unknown, closed, queue_stalled, journal_stalled) = Default::default();
        (
            Queue {
                journal,
                names,
                dropped,
                dropped_unknown,
                closed,
                sender,
                spare_batches,
                queue_stalled,
                journal_stalled,
            },
            messages,
        )
    }

    pub fn spare_batch(&self) -> Batch {
        self.spare_batches.1.try_recv().unwrap_or_default()
    }

    pub fn recycle(&self, mut batch: Batch) {
        batch.clear();
        let _ = self.spare_batches.0.try_send(batch);
    }

    pub fn send(&self, message: Message) {
        let wait = if self.queue_stalled.load(Relaxed) { Duration::ZERO } else { LONGEST_WAIT };
        let refused = self.sender.send_timeout(message, wait).err().map(|error| error.into_inner());
        self.queue_stalled.store(refused.is_some(), Relaxed);
        let lost = match refused {
            Some(Message::Events(batch)) => batch.len() as u64,
            Some(Message::Meta(_)) => 1,
            _ => return,
        };
        self.dropped.fetch_add(lost, Relaxed);
    }

    /// Returns whether the entry went in.
    #[inline]
    pub fn append(&self, entry: Entry<'_>) -> bool {
        if self.closed.load(Relaxed) {
            return false;
        }
        match self.journal.append(entry) {
            Room::Plenty => true,
            Room::Shrinking => {
                let _ = self.sender.try_send(Message::Drain);
                true
            }
            Room::None => self.append_when_drained(entry),
        }
    }

    #[cold]
    fn append_when_drained(&self, entry: Entry<'_>) -> bool {
        let began = Instant::now();
        while !self.journal_stalled.load(Relaxed) && !self.closed.load(Relaxed) {
            if self.sender.is_empty() {
                let _ = self.sender.try_send(Message::Drain);
            }
            std::thread::sleep(Duration::from_micros(50));
            if self.journal.append(entry) != Room::None {
                return true;
            }
            self.journal_stalled.fetch_or(began.elapsed() > LONGEST_WAIT, Relaxed);
        }
        self.dropped.fetch_add(1, Relaxed);
        false
    }

    pub fn release_journal(&self, position: u64) {
        self.journal.release(position);
        self.journal_stalled.store(false, Relaxed);
    }
}
