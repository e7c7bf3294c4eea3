//! This process's session: begun at the first use of NVTX or the GPU, and begun anew after a fork.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, OnceLock};

use gpu_prof_core::{AgentSettings, RECORDING_VARIABLE, SETTINGS_VARIABLE};
use gpu_prof_system::guest::guarded;

use super::{endings, slot, threads};
use crate::problems::{say, write_failed};
use crate::session::{Session, Setup};
use crate::stack::{self, Stack};
use crate::{collector, sources, writer};

static FORKS: AtomicU8 = AtomicU8::new(0);

/// `None` where gpu-prof did not ask for a recording. The first call also makes ready for forks and for the end.
pub fn settings() -> Option<&'static (AgentSettings, PathBuf)> {
    static SETTINGS: OnceLock<Option<(AgentSettings, PathBuf)>> = OnceLock::new();
    let read = || {
        let (json, recording) = (std::env::var(SETTINGS_VARIABLE).ok()?, std::env::var_os(RECORDING_VARIABLE)?);
        let unreadable = |error: &_| {
            say(&format_args!("Not recording: {SETTINGS_VARIABLE} is not as `gpu-prof env` printed it: {error}"))
        };
        let settings = serde_json::from_str(&json).inspect_err(unreadable).ok()?;
        std::panic::set_hook(Box::new(|panic| {
            static SAID: AtomicBool = AtomicBool::new(false);
            if !SAID.swap(true, Relaxed) {
                say(&format_args!("The trace may be incomplete, through a bug in gpu-prof: {panic}"));
            }
        }));
        // SAFETY: the handler only stores to atomics and to a thread-local without a destructor.
        unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
        endings::watch_exit();
        Some((settings, recording.into()))
    };
    SETTINGS.get_or_init(read).as_ref()
}

extern "C" fn after_fork() {
    slot::abandon();
    FORKS.fetch_add(1, Relaxed);
    stack::forget_thread_id();
}

#[inline]
pub fn session() -> Option<&'static Arc<Session>> {
    slot::get().and_then(OnceLock::get).map_or_else(|| start(false), Option::as_ref)
}

#[cold]
pub fn start(simulated: bool) -> Option<&'static Arc<Session>> {
    let (settings, recording) = settings()?;
    let start = || {
        let generation = FORKS.load(Relaxed) % u8::MAX + 1;
        let setup = Setup {
            generation,
            simulated,
            sources: sources::chosen,
            stop_gpu_at_exit: endings::stop_gpu_at_exit,
            hear_allocator,
        };
        let (session, part, messages) = Session::new(settings, recording, setup)?;
        let (for_writer, for_collector) = (session.clone(), session.clone());
        threads::spawn("gpu-prof write", move || writer::run(part, messages, &for_writer, settings))?;
        let collector = threads::spawn("gpu-prof flush", move || collector::run(&for_collector))?;
        let _ = session.requests.collector.set(collector);
        for (at, name) in session.sources.iter().enumerate().filter_map(|(at, own)| Some((at, own.thread_name()?))) {
            let own = session.clone();
            threads::spawn(name, move || {
                while !own.queue.closed.load(Relaxed) {
                    own.sources[at].work(&|| own.output());
                }
            })?;
        }
        io::Result::Ok(session)
    };
    slot::get_or_create()?
        .get_or_init(|| start().inspect_err(|error| say(&write_failed(recording, error))).ok())
        .as_ref()
}

/// A forked child cannot use the GPU, but may free what it has inherited. That must not begin a session.
fn hear_allocator(address: usize) -> bool {
    gpu_prof_python::hear_allocator(address, |event, device| {
        guarded(|| slot::get()?.get()?.as_ref().map(|session| session.allocator_event(event, device)));
    })
}

/// For a marker's call: gives `action` the session, and the thread's ranges and id.
#[inline]
pub fn in_session<T>(action: impl FnOnce(&Session, &mut Stack, u32) -> T) -> Option<T> {
    guarded(|| stack::with(|stack, thread| Some(action(session()?, stack, thread))).flatten())
}
