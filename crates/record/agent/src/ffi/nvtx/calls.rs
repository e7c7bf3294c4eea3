//! The NVTX calls. Their pointers are the program's, and are as valid as NVTX's headers require.

use std::ffi::{c_int, c_void};

use gpu_prof_core::{Fact, Host, Label, LabelTarget, Marker, RangeStyle, RangeToken, Start};
use gpu_prof_system::guest::guarded;
use gpu_prof_system::monotonic_now;

use super::payloads::Event;
use super::text::{Domain, Handle, Message, Payloads, Resource, Text, key};
use crate::ffi::current::{self, in_session};
use crate::ranges::own_token;
use crate::session::Session;
use crate::source::{Pop, XLA_DOMAINS};
use crate::stack::Stack;

/// What NVTX's push and pop return where there is no level to tell.
const NO_LEVEL: c_int = -2;

#[inline]
unsafe fn with_marker<T: Text, R>(
    domain: Domain,
    text: *const T,
    action: impl FnOnce(&Session, &mut Stack, Marker<'_>) -> R,
) -> Option<R> {
    in_session(|session, stack, thread| {
        // SAFETY: see the top of this file.
        let name = unsafe { T::read(text) };
        action(
            session,
            stack,
            Marker { time: monotonic_now(), thread, domain: domain.map_or(b"", |domain| &domain.text), name: &name },
        )
    })
}

pub unsafe extern "C" fn domain_mark<T: Text>(domain: Domain, text: *const T) {
    // SAFETY: see the top of this file.
    unsafe { with_marker(domain, text, |session, _, marker| session.mark(marker)) };
}

pub unsafe extern "C" fn domain_start<T: Text>(domain: Domain, text: *const T) -> u64 {
    // SAFETY: see the top of this file.
    unsafe { with_marker(domain, text, |session, _, marker| session.begin_range(marker, RangeStyle::StartEnd).0) }
        .unwrap_or(0)
}

pub extern "C" fn domain_end(_: Domain, id: u64) {
    in_session(|session, _, thread| session.end_range(own_token(id), monotonic_now(), thread));
}

pub unsafe extern "C" fn domain_push<T: Text>(domain: Domain, text: *const T) -> c_int {
    let push = |session: &Session, stack: &mut Stack, marker: Marker<'_>| {
        // SAFETY: see the top of this file.
        let payload = unsafe { Event::new(domain, T::payloads(text)) };
        let level = stack.push(key(domain), session.begin_range_with(marker, RangeStyle::PushPop, &payload));
        session.pushed(marker, level, &payload);
        level
    };
    // SAFETY: see the top of this file.
    unsafe { with_marker(domain, text, push) }.unwrap_or(NO_LEVEL)
}

pub extern "C" fn domain_pop(domain: Domain) -> c_int {
    // SAFETY: there is no payload to read.
    unsafe { pop_with(domain, Payloads::NONE) }
}

#[inline]
pub unsafe fn pop_with(domain: Domain, payloads: Payloads) -> c_int {
    let pop = |session: &Session, stack: &mut Stack, thread| {
        let (token, level) = stack.pop(key(domain)).unwrap_or((RangeToken::UNMATCHED, -1));
        let pop = Pop { time: monotonic_now(), thread, domain: domain.map_or(b"", |domain| &domain.text), level };
        // SAFETY: see the top of this file.
        session.popped(pop, &unsafe { Event::new(domain, payloads) });
        session.end_range(token, pop.time, thread);
        level
    };
    in_session(pop).unwrap_or(NO_LEVEL)
}

pub unsafe extern "C" fn mark<T: Text>(text: *const T) {
    // SAFETY: see the top of this file.
    unsafe { domain_mark(None, text) }
}

pub unsafe extern "C" fn start<T: Text>(text: *const T) -> u64 {
    // SAFETY: see the top of this file.
    unsafe { domain_start(None, text) }
}

pub extern "C" fn end(id: u64) {
    domain_end(None, id);
}

pub unsafe extern "C" fn push<T: Text>(text: *const T) -> c_int {
    // SAFETY: see the top of this file.
    unsafe { domain_push(None, text) }
}

pub extern "C" fn pop() -> c_int {
    domain_pop(None)
}

/// XLA gives the names of its operations to NVTX if it gets a domain, and only otherwise to JAX's own profiler. So it gets
/// none where its ranges are of no use.
pub unsafe extern "C" fn create_domain<T: Text>(name: *const T) -> Domain {
    let is_useless = || {
        current::settings().is_some_and(|(own, _)| !own.what.markers && !matches!(own.window.start, Start::Range(_)))
    };
    // SAFETY: see the top of this file.
    unsafe { register_string(None, name) }.filter(|domain| !(XLA_DOMAINS.contains(&&*domain.text) && is_useless()))
}

pub unsafe extern "C" fn register_string<T: Text>(_: Domain, text: *const T) -> Option<&'static Handle> {
    // SAFETY: see the top of this file.
    guarded(|| Some(Handle::leak(&unsafe { T::read(text) })))
}

unsafe fn label<T: Text>(name: *const T, target: impl FnOnce(&Session, u32) -> Option<LabelTarget>) {
    in_session(|session, _, thread| {
        // SAFETY: see the top of this file.
        let name = String::from_utf8_lossy(&unsafe { T::read(name) }).into_owned();
        target(session, thread).map(|target| session.report(Fact::Label(Label { target, name })))
    });
}

pub unsafe extern "C" fn name_thread<T: Text>(id: u32, name: *const T) {
    // SAFETY: see the top of this file. Many programs pass `pthread_self()` where the kernel's id is meant.
    unsafe { label(name, |_, own| Some(LabelTarget::Thread(if id == libc::pthread_self() as u32 { own } else { id }))) }
}

pub unsafe extern "C" fn name_device<T: Text>(ordinal: c_int, name: *const T) {
    // SAFETY: see the top of this file.
    unsafe { label(name, |_, _| u32::try_from(ordinal).ok().map(LabelTarget::Device)) }
}

pub unsafe extern "C" fn name_stream<T: Text>(stream: usize, name: *const T) {
    // SAFETY: see the top of this file.
    unsafe { label(name, |session, _| session.windows.collection()?.stream_id(stream).map(LabelTarget::Stream)) }
}

/// The handle that it returns is only ever given back to a no-op.
pub unsafe extern "C" fn name_resource(_: Domain, resource: Option<&Resource>) -> *mut c_void {
    if let Some(Resource { kind, identifier, message, .. }) = resource {
        // SAFETY: see the top of this file.
        unsafe {
            // A kind is a class (1 generic, 4 driver, 5 runtime) and a number within it.
            match (kind >> 16, kind & 0xffff) {
                (1, 3 | 4) => name_thread::<Message>(*identifier as u32, message),
                (4, 1) | (5, 0) => name_device::<Message>(*identifier as c_int, message),
                (4, 3) | (5, 1) => name_stream::<Message>(*identifier as usize, message),
                _ => {}
            }
        }
    }
    std::ptr::dangling_mut()
}
