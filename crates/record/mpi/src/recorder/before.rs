//! Reads a call's arguments before the library has them, and begins its operations.

use gpu_prof_core::{MessageDirection, NameId, Nanos};

use super::state::UnderWay;
use crate::ffi::{Arguments, Library, Statuses};
use crate::functions::{Kind, Mode, Requests, Transfer};
use crate::operations::{Operation, Role, share_bytes};
use crate::progress::Progress;

#[inline]
pub fn prepare(
    kind: &Kind,
    (name, began): (NameId, Nanos),
    (arguments, statuses): (&mut Arguments, &mut Statuses),
    library: &Library,
    progress: &mut Progress,
    UnderWay { operations, handles, .. }: &mut UnderWay,
) {
    let plain = Operation { name, began, ..Operation::default() };
    let on = |handle| Operation { comm: progress.communicators.find(handle), ..plain };
    match *kind {
        Kind::Transfer { what: Transfer::Messages { send, receive }, comm, mode } => {
            let on = on(arguments.handle(comm));
            operations.extend(send.map(|at| on.with_message(MessageDirection::Send, at, arguments, library)));
            operations.extend(receive.map(|at| on.with_message(MessageDirection::Receive, at, arguments, library)));
            if mode == Mode::Persistent {
                return operations.iter().for_each(|own| progress.communicators.retain(own.comm));
            }
            if mode == Mode::Blocking && receive.is_some() {
                arguments.ask_for_statuses(1, statuses);
            }
        }
        Kind::Transfer { what: Transfer::Collective { share, is_rooted, is_of_all }, comm, mode } => {
            let on = on(arguments.handle(comm));
            let peer = is_rooted.then(|| arguments.int(comm - 1).try_into().ok()).flatten();
            let bytes = share_bytes(share, peer, &progress.communicators[on.comm], arguments, library);
            let role = if is_of_all && mode != Mode::Persistent { Role::Numbered } else { Role::Unnumbered };
            operations.push(Operation { role, peer, bytes, ..on });
        }
        Kind::Probe { flag, message } => {
            let own = on(arguments.handle(2)).with_envelope(MessageDirection::Receive, 0, arguments, library);
            operations.push(Operation { role: if message.is_some() { own.role } else { Role::CallOnly }, ..own });
            arguments.ask_for_statuses(1, statuses);
            // A poll is begun only once it has found something.
            if flag.is_some() {
                return;
            }
        }
        Kind::MatchedReceive { .. } => {
            let probed = arguments.handle_in(3, 0).and_then(|own| progress.probed.take(own));
            return operations.extend(probed.map(|own| Operation { name, began, ..own }));
        }
        Kind::Start(requests) => {
            handles.extend(listed(requests, arguments));
            // One that is not known is nothing, and keeps the others in their places.
            let prepared = handles.iter().map(|&own| progress.persistent.get(own).unwrap_or_default());
            operations.extend(prepared.map(|own| Operation { began, ..own }));
        }
        Kind::Complete { requests, .. } => {
            handles.extend(listed(requests, arguments));
            let count = if requests == Requests::Any { 1 } else { handles.len() };
            arguments.ask_for_statuses(count, statuses);
        }
        Kind::Cancel => handles.extend(arguments.handle_in(0, 0)),
        // Another thread may be given one of these handles as soon as the library has it back.
        Kind::FreeRequest => {
            handles.extend(arguments.handle_in(0, 0));
            handles.first().and_then(|&own| progress.persistent.take(own)).inspect(|own| progress.release(own.comm));
        }
        Kind::FreeCommunicator => {
            let is_made = |own: &usize| ![library.abi.comm_world, library.abi.comm_self].contains(own);
            let freed = arguments.handle_in(0, 0).filter(is_made).and_then(|own| progress.communicators.remove(own));
            return operations.extend(freed.map(|comm| Operation { comm, ..plain }));
        }
        Kind::Create { .. } => operations.push(on(arguments.handle(0))),
        Kind::Finalize => operations.push(on(library.abi.comm_world)),
        Kind::Abort => {}
    }
    operations.iter_mut().for_each(|own| progress.begin(own));
}

#[inline]
fn listed(requests: Requests, arguments: &Arguments) -> impl Iterator<Item = usize> {
    let (at, count) = if requests == Requests::One { (0, 1) } else { (1, arguments.int(0).max(0) as usize) };
    (0..count).map_while(move |index| arguments.handle_in(at, index))
}
