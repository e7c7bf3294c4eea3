//! The collectives of `torch.distributed` under gloo. The program's thread queues each, and a thread of gloo's runs it.

use std::cell::Cell;
use std::sync::Mutex;

use gpu_prof_core::{
    Batch, Collective, CommCall, CommOperation, Communicator, NO_CORRELATION, NameId, Nanos, Span, Urgency,
};
use gpu_prof_python::{GlooEvent, GlooGroup};
use gpu_prof_strings::text::stable_hash;
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use rustc_hash::FxHashMap;

use crate::queue::{Message, Queue};
use crate::source::{Output, Source};

const MOST_QUEUED: usize = 1 << 12;
const MOST_WAITING: usize = 4096;
/// A group of more that are not in a row is named by their hash.
const MOST_RANKS_NAMED: usize = 8;

thread_local! {
    /// The work that this thread of gloo's is running.
    static RUNNING: Cell<usize> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Gloo(Mutex<State>);

/// Groups and work go by their addresses.
#[derive(Default)]
struct State {
    groups: FxHashMap<usize, Communicator>,
    /// How many groups have had the same members.
    names: FxHashMap<String, u32>,
    work: FxHashMap<usize, Work>,
    events: Batch,
}

#[derive(Default)]
struct Work {
    group: usize,
    sequence: u64,
    stack: NameId,
    /// With its bytes and its start.
    under_way: Option<(&'static str, Option<u64>, Nanos)>,
    /// As by a timeout. It stays under way, since it shows what the rank was waiting for.
    has_failed: bool,
    /// Some of PyTorch's collectives are several of gloo's, and the first does the waiting.
    is_recorded: bool,
}

impl Source for Gloo {
    fn gloo_event(&self, out: Output<'_>, event: GlooEvent<'_>, stack: &dyn Fn() -> NameId) {
        match event {
            GlooEvent::Queued { group, work, sequence, describe } => {
                let (stack, mut state) = (stack(), lock(&self.0));
                // The program has got over them.
                state.work.retain(|_, own| !own.has_failed);
                // A new group may have the address of an old one.
                if state.groups.get(&group).is_none_or(|own| sequence < own.begun) {
                    let Some(own) = describe().map(|own| state.communicator(&own)) else { return };
                    state.groups.insert(group, own);
                }
                state.groups.entry(group).and_modify(|own| own.begun = sequence + 1);
                if state.work.len() < MOST_QUEUED {
                    state.work.insert(work, Work { group, sequence, stack, ..Work::default() });
                }
            }
            GlooEvent::Runs { work } => RUNNING.set(work),
            GlooEvent::Begins { operation, bytes } => {
                let under_way = Some((operation, bytes, monotonic_now()));
                lock(&self.0).work.entry(RUNNING.get()).and_modify(|own| own.under_way = under_way);
            }
            GlooEvent::Ends => _ = lock(&self.0).end(out, monotonic_now()),
            GlooEvent::HasRun => {
                let (work, mut state) = (RUNNING.take(), lock(&self.0));
                match state.work.get_mut(&work) {
                    Some(own) if own.under_way.is_some() => own.has_failed = true,
                    _ => _ = state.work.remove(&work),
                }
            }
        }
    }

    fn communicators(&self, queue: &Queue) -> Vec<Communicator> {
        let state = lock(&self.0);
        let operation = |own: &Work| {
            let ((operation, bytes, _), stack) = (own.under_way?, lock(&queue.names).get(own.stack).to_owned());
            let (operation, sequence) = (operation.to_owned(), Some(own.sequence));
            Some(CommOperation { operation, sequence, bytes, stack, ..CommOperation::default() })
        };
        let describe = |(&group, own): (&usize, &Communicator)| {
            let mut operations =
                Vec::from_iter(state.work.values().filter(|own| own.group == group).filter_map(operation));
            operations.sort_by_key(|own| own.sequence);
            Communicator { operations, ..own.clone() }
        };
        state.groups.iter().map(describe).collect()
    }

    fn flush(&self, out: Output<'_>, _: Urgency) {
        lock(&self.0).send(out.queue);
    }
}

impl State {
    /// Groups with the same members are told apart by the order of their first use, which is the same on all their ranks.
    fn communicator(&mut self, group: &GlooGroup) -> Communicator {
        let members = format!("gloo {}", in_short(&group.members));
        let count = self.names.entry(members.clone()).and_modify(|count| *count += 1).or_insert(1);
        let name = if *count == 1 { members } else { format!("{members} #{count}") };
        let (own_rank, ranks) = (Some(group.own_rank), Some(group.members.len() as u32));
        Communicator { name, own_rank, ranks, ..Communicator::default() }
    }

    fn end(&mut self, out: Output<'_>, end: Nanos) -> Option<()> {
        let work = self.work.get_mut(&RUNNING.get())?;
        let ((operation, bytes, start), group) = (work.under_way.take()?, self.groups.get(&work.group)?);
        let (is_first, stack) = (!std::mem::replace(&mut work.is_recorded, true), work.stack);
        let thread = crate::stack::with(|_, thread| thread).filter(|_| out.is_in_window)?;
        let [name, communicator] = [operation, &group.name].map(|text| lock(&out.queue.names).intern(text));
        let span = Span::new(start, end);
        self.events.comm_calls.push(CommCall { span, thread, name, communicator, peer: None, bytes, stack });
        self.events.collectives.extend(is_first.then_some(Collective {
            span,
            thread,
            correlation: NO_CORRELATION,
            operation: name,
            communicator,
            sequence: Some(work.sequence),
            bytes,
            ranks: group.ranks,
            own_rank: group.own_rank,
            call: name,
            stack,
            ..Collective::default()
        }));
        if self.events.len() >= MOST_WAITING {
            self.send(out.queue);
        }
        Some(())
    }

    fn send(&mut self, queue: &Queue) {
        if !self.events.is_empty() {
            queue.send(Message::Events(std::mem::take(&mut self.events)));
        }
    }
}

/// As in "0-7" or "0,2".
fn in_short(members: &[u64]) -> String {
    let listed = Vec::from_iter(members.iter().map(u64::to_string)).join(",");
    match members {
        [first, .., last] if members.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) => {
            format!("{first}-{last}")
        }
        _ if members.len() <= MOST_RANKS_NAMED => listed,
        _ => format!("{:#018x}", stable_hash(&listed)),
    }
}
