//! Reads what a call has returned, and completes its operations or leaves them to its requests.

use gpu_prof_core::MessageDirection;

use super::state::UnderWay;
use crate::abi::{Handle, SUCCESS, Status};
use crate::ffi::{Arguments, Library};
use crate::functions::{Kind, Mode, Requests, Transfer};
use crate::operations::{Operation, Role};
use crate::progress::{Progress, Returned};
use crate::requests::Pending;
use crate::sequences::Sequence;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    /// It is an `MPI_Cancel` whose request is cancelled by now.
    Cancelled,
    /// It has failed only in that a message was longer than its buffer.
    Truncated,
    Failed,
}

impl Outcome {
    /// It may call the library.
    #[inline]
    pub fn of(kind: &Kind, arguments: &Arguments, result: i32, library: &Library) -> Outcome {
        let is_cancelled = || arguments.handle_in(0, 0).is_some_and(|own| library.is_cancelled(own));
        match (kind, result) {
            (Kind::Cancel, SUCCESS) if is_cancelled() => Outcome::Cancelled,
            (_, SUCCESS) => Outcome::Succeeded,
            (Kind::Transfer { what: Transfer::Messages { .. }, mode: Mode::Blocking, .. }, _)
                if library.is_truncation(result) =>
            {
                Outcome::Truncated
            }
            _ => Outcome::Failed,
        }
    }
}

/// For a poll that has succeeded.
#[inline]
pub fn has_found_nothing(kind: &Kind, arguments: &Arguments) -> bool {
    match *kind {
        Kind::Complete { flag: Some(at), .. } | Kind::Probe { flag: Some(at), .. } => {
            arguments.int_in(at, 0) == Some(0)
        }
        _ => arguments.int_in(2, 0) == Some(0),
    }
}

#[inline]
pub fn conclude(
    kind: &Kind,
    (arguments, outcome): (&Arguments, Outcome),
    progress: &mut Progress,
    UnderWay { operations, handles, .. }: &UnderWay,
    call: &mut Returned,
) {
    let (thread, start) = (call.event.thread, call.event.span.start);
    let pending = |operation, second| Pending { operation, second, thread, is_cancelling: false };
    let request = || arguments.handle_in(arguments.last(), 0).unwrap_or_default();
    match (kind, operations.first()) {
        (&Kind::Complete { requests, flag, .. }, _) => {
            complete_requests((requests, flag), (arguments, outcome), handles, progress, call)
        }
        _ if outcome == Outcome::Failed => fail(kind, operations, progress),
        (Kind::Transfer { mode: Mode::Persistent, .. }, Some(&own)) => {
            call.add(progress.communicators[own.comm].name, own.peer, None);
            progress.persistent.add(request(), own).unwrap_or_else(|other| progress.release(other.comm));
        }
        (Kind::Transfer { mode: Mode::Nonblocking, .. } | Kind::MatchedReceive { is_blocking: false }, Some(&own)) => {
            progress.add_request(request(), pending(own, operations.get(1).copied().map(Box::new)), call)
        }
        (&Kind::Probe { flag, message }, Some(&(mut own))) => {
            if flag.is_some() {
                progress.begin(&mut own);
            }
            probed(own, arguments.status(0), message.and_then(|at| arguments.handle_in(at, 0)), progress, call);
        }
        (&Kind::Start(requests), _) => {
            for (index, (&before, &own)) in handles.iter().zip(operations).enumerate() {
                // It was still active only if the call that completed it has failed.
                progress.active.take(before, thread, start).inspect(|old| let_go(old, progress, call));
                // Open MPI may put a new request in the place of one that it still needs.
                let now = arguments.handle_in(usize::from(requests == Requests::All), index).unwrap_or(before);
                if let Some(moved) = (now != before).then(|| progress.persistent.take(before)).flatten() {
                    progress.persistent.add(now, moved).unwrap_or_else(|other| progress.release(other.comm));
                }
                progress.add_request(now, pending(own, None), call);
            }
        }
        (Kind::Cancel, _) if outcome == Outcome::Cancelled => {
            let cancelled = handles.first().and_then(|&own| progress.active.take(own, thread, start));
            cancelled.iter().flat_map(Pending::operations).for_each(|own| progress.withdraw(own));
        }
        (Kind::Cancel, _) => {
            if let Some(pending) = handles.first().and_then(|&own| progress.active.newest(own)) {
                pending.is_cancelling = true;
            }
        }
        (Kind::FreeRequest, _) => {
            let active = handles.first().and_then(|&own| progress.active.take(own, thread, start));
            active.inspect(|own| let_go(own, progress, call));
        }
        _ => {
            for own in operations {
                let status = (own.direction == MessageDirection::Receive).then(|| arguments.status(0)).flatten();
                progress.complete(own, status, call);
            }
        }
    }
}

#[cold]
pub fn fail(kind: &Kind, operations: &[Operation], progress: &mut Progress) {
    match kind {
        // These two have not been begun.
        Kind::Probe { flag: Some(_), .. } => {}
        Kind::Transfer { mode: Mode::Persistent, .. } => operations.iter().for_each(|own| progress.release(own.comm)),
        _ => operations.iter().rev().for_each(|own| progress.withdraw(own)),
    }
}

/// It goes on, and the program will not see it end.
fn let_go(pending: &Pending, progress: &mut Progress, call: &mut Returned) {
    pending.operations().for_each(|own| progress.complete(own, None, call));
}

/// A probe that takes its `message` is where a rank waits for it, and so is the message's end. The call that receives it has
/// the bytes.
fn probed(
    own: Operation,
    status: Option<Status>,
    message: Option<Handle>,
    progress: &mut Progress,
    call: &mut Returned,
) {
    let (peer, bytes) = (status.and_then(|own| own.source), status.map(|own| own.bytes));
    if let Some(message) = message.filter(|_| peer.is_some()) {
        progress.communicators.retain(own.comm);
        let taken = Operation { role: Role::CallOnly, sequence: Sequence::None, peer, bytes, ..own };
        progress.probed.add(message, taken).unwrap_or_else(|other| progress.release(other.comm));
    }
    progress.complete(&own, status, call);
    (call.event.peer, call.event.bytes) = (peer, None);
}

#[inline]
fn complete_requests(
    (requests, flag): (Requests, Option<usize>),
    (arguments, outcome): (&Arguments, Outcome),
    handles: &[Handle],
    progress: &mut Progress,
    call: &mut Returned,
) {
    let number = |at, index| arguments.int_in(at, index).and_then(|own| usize::try_from(own).ok());
    let count = match requests {
        _ if outcome != Outcome::Failed && flag.is_some_and(|at| number(at, 0) == Some(0)) => 0,
        Requests::One | Requests::All => handles.len(),
        Requests::Any => 1,
        Requests::Some => number(2, 0).unwrap_or(0).min(handles.len()),
    };
    for place in 0..count {
        let index = match requests {
            Requests::One | Requests::All => Some(place),
            Requests::Any => number(2, 0),
            Requests::Some => number(3, place),
        };
        let Some((index, &handle)) = index.and_then(|index| Some((index, handles.get(index)?))) else { continue };
        // After an error, only a request that the library has freed is known to have ended.
        let is_freed = || arguments.handle_in(usize::from(requests != Requests::One), index) != Some(handle);
        if outcome == Outcome::Failed && !is_freed() {
            continue;
        }
        let Some(pending) = progress.active.take(handle, call.event.thread, call.event.span.start) else { continue };
        let is_needed = pending.is_cancelling || pending.operation.direction == MessageDirection::Receive;
        let status = is_needed.then(|| arguments.status(place)).flatten();
        if pending.is_cancelling && status.is_some_and(|own| own.is_cancelled) {
            pending.operations().for_each(|own| progress.withdraw(own));
        } else {
            progress.complete(&pending.operation, status, call);
            // MPICH leaves the status of an `MPI_Isendrecv` empty.
            pending.second.inspect(|own| progress.complete(own, None, call));
        }
    }
}
