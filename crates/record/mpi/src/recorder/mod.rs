//! What is done around each call. One lock guards it all, and is never held while the library communicates.

mod after;
mod before;
mod state;

use std::sync::Mutex;

use gpu_prof_core::{Batch, CommCall, Communicator, NameId, Names, Nanos, Problem, ProblemKind, Span};
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use state::State;

use crate::abi::{Handle, SUCCESS};
use crate::callers::Callers;
use crate::communicators::Communicators;
use crate::ffi::{Arguments, Library, ReturnSlot, Statuses};
use crate::functions::{Creators, Function, Kind};
use crate::host::Host;
use crate::progress::{Progress, Returned};

/// With this many, they go to the writer before the next flush.
const MOST_EVENTS: usize = 4000;

pub struct Recorder {
    pub(crate) library: Library,
    pub(crate) host: &'static dyn Host,
    state: Mutex<State>,
}

/// A call that is under way.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    kind: &'static Kind,
    start: Nanos,
    thread: u32,
    name: NameId,
    stack: NameId,
    is_recorded: bool,
    has_told_host: bool,
    /// An index into the state's calls.
    slot: usize,
}

impl Recorder {
    pub(crate) fn new(library: Library, host: &'static dyn Host) -> Option<Recorder> {
        let world = library.members(library.abi.comm_world, 0)?;
        let progress = Progress::new(Communicators::new(&library.abi, &world, host));
        let state = Mutex::new(State::new(progress, Callers::new(library.path.clone())));
        Some(Recorder { library, host, state })
    }

    /// For the one call that comes before there is a recorder.
    pub(crate) fn add_init(&self, name: &str, span: Span, thread: u32, caller: ReturnSlot) {
        let mut state = lock(&self.state);
        let stack = self.stack(span.end, state.callers.frame(caller, self.host).unwrap_or_default());
        self.host.call_ends(span.end);
        let event = CommCall { span, thread, name: self.host.intern(name), stack, ..CommCall::default() };
        state.progress.events.comm_calls.extend(self.host.is_in_window().then_some(event));
    }

    /// Python's where there is one, and otherwise the caller's frame.
    #[inline]
    fn stack(&self, time: Nanos, frame: NameId) -> NameId {
        Some(self.host.call_begins(time)).filter(|&own| own != NameId(0)).unwrap_or(frame)
    }

    /// `None` for a call of the library's own. Otherwise [`Self::end`] has to follow.
    #[inline]
    pub(crate) fn begin(
        &self,
        (function, name): (&'static Function, NameId),
        (thread, caller): (u32, ReturnSlot),
        arguments: &mut Arguments,
        statuses: &mut Statuses,
    ) -> Option<Call> {
        let (kind, start, is_recorded) = (&function.kind, monotonic_now(), self.host.is_in_window());
        if matches!(kind, Kind::Abort) {
            self.host.flush();
            return None;
        }
        let state = &mut *lock(&self.state);
        let frame = state.callers.frame(caller, self.host)?;
        // Outside a window, a stack is of use only to name a hang.
        let has_told_host = kind.is_blocking() || is_recorded && !kind.is_poll();
        let stack = if has_told_host { self.stack(start, frame) } else { frame };
        let slot = state.enter(kind.is_blocking(), stack);
        before::prepare(
            kind,
            (name, start),
            (arguments, statuses),
            &self.library,
            &mut state.progress,
            &mut state.calls[slot],
        );
        Some(Call { kind, start, thread, name, stack, is_recorded, has_told_host, slot })
    }

    #[inline]
    pub(crate) fn end(&self, call: &Call, arguments: &Arguments, result: i32) {
        let Call { kind, start, thread, name, mut stack, is_recorded, has_told_host, slot } = *call;
        if kind.is_poll() && result == SUCCESS && after::has_found_nothing(kind, arguments) {
            return lock(&self.state).leave(slot);
        }
        let span = Span::new(start, monotonic_now());
        if kind.is_poll() && is_recorded {
            stack = self.stack(start, stack);
        }
        if has_told_host || is_recorded {
            self.host.call_ends(span.end);
        }
        let outcome = after::Outcome::of(kind, arguments, result, &self.library);
        let event = CommCall { span, thread, name, stack, ..CommCall::default() };
        let (mut call, mut guard) = (Returned::new(event, is_recorded), lock(&self.state));
        match *kind {
            Kind::Create { new, by } if result == SUCCESS => {
                drop(guard);
                self.create(by, arguments.handle(0), arguments.handle_in(new, 0));
                guard = lock(&self.state);
            }
            Kind::Finalize => guard.progress.finish(),
            _ => {}
        }
        let state = &mut *guard;
        after::conclude(kind, (arguments, outcome), &mut state.progress, &state.calls[slot], &mut call);
        state.leave(slot);
        let events = &mut state.progress.events;
        events.comm_calls.extend(is_recorded.then_some(call.event));
        let is_full = events.comm_calls.len() + events.collectives.len() >= MOST_EVENTS;
        drop(guard);
        if is_full {
            self.flush();
        }
    }

    /// For one that never returned, and so has failed.
    #[cold]
    pub(crate) fn abandon(&self, call: &Call) {
        let state = &mut *lock(&self.state);
        after::fail(call.kind, &state.calls[call.slot].operations, &mut state.progress);
        state.leave(call.slot);
    }

    #[cold]
    fn create(&self, by: Creators, parent: Handle, new: Option<Handle>) {
        let new = new.filter(|&own| own != self.library.abi.comm_null).and_then(|own| {
            let members = match by {
                Creators::AllForCopy => None,
                Creators::All => Some(self.library.members(own, 1)?),
                Creators::Members | Creators::TwoGroups => Some(self.library.members(own, usize::MAX)?),
            };
            Some((own, members))
        });
        let communicators = &mut lock(&self.state).progress.communicators;
        communicators.create(communicators.find(parent), by, new, self.host);
    }

    /// For one that is freed inside another call, as by the destructor of an attribute.
    pub(crate) fn forget_communicator(&self, handle: Handle) {
        let progress = &mut lock(&self.state).progress;
        progress.communicators.remove(handle).into_iter().for_each(|own| progress.release(own));
    }

    /// Submits the events so far.
    pub fn flush(&self) {
        let mut state = lock(&self.state);
        let is_news = state.progress.has_reached_limit() && !std::mem::replace(&mut state.has_told_of_limit, true);
        let events = &mut state.progress.events;
        let events: Option<Batch> = (!events.is_empty()).then(|| std::mem::replace(events, self.host.spare_batch()));
        drop(state);
        events.into_iter().for_each(|own| self.host.submit(own));
        if is_news {
            let cause = "The program has too many MPI tags, requests or communicators to follow them all, \
                so some of its messages and collectives are not matched";
            self.host.report(Problem::new(ProblemKind::UnmatchedCollectives, cause, ""));
        }
    }

    /// Those that have a name, with what threads are blocked on.
    pub fn communicators(&self, names: &Mutex<Names>) -> Vec<Communicator> {
        lock(&self.state).communicators(names)
    }
}
