//! Calls into the unwinder and the dynamic loader.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use libc::{Elf64_Phdr, dl_phdr_info};

// Rust's own panics use this unwinder, so it is linked already.
unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
}

/// Adds to `out` until that has `most`.
pub fn return_addresses(out: &mut Vec<usize>, most: usize) {
    const GO_ON: c_int = 0;
    const END_OF_STACK: c_int = 5;
    unsafe extern "C" fn step(context: *mut c_void, data: *mut c_void) -> c_int {
        // SAFETY: the context is the unwinder's own, and `data` is the pair below.
        let (address, (out, most)) = unsafe { (_Unwind_GetIP(context), &mut *data.cast::<(&mut Vec<usize>, usize)>()) };
        out.extend((address != 0).then_some(address));
        if address != 0 && out.len() < *most { GO_ON } else { END_OF_STACK }
    }
    let mut data = (out, most);
    // SAFETY: the pair outlives the call, which only reads the stack.
    unsafe { _Unwind_Backtrace(step, (&raw mut data).cast()) };
}

/// Until `visit` returns true. Unlike `dladdr`, this does not wait for the constructors of a library that another thread
/// loads, which may themselves wait for the driver.
fn find_object(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `visit` is the closure passed below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*info).into() }
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

pub fn unloaded_libraries() -> usize {
    let mut count = 0;
    find_object(&mut |info| {
        count = info.dlpi_subs as usize;
        true
    });
    count
}

pub struct Loaded {
    pub name: String,
    pub base: usize,
    /// The segment that was asked for.
    pub code: Range<usize>,
    /// The bytes of each segment of notes.
    pub notes: Vec<Vec<u8>>,
}

pub fn loaded_at(address: usize) -> Option<Loaded> {
    let mut found = None;
    find_object(&mut |info| {
        // SAFETY: the loader gives this many program headers.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let base = info.dlpi_addr as usize;
        let segments = |kind, flags| {
            let range = move |own: &Elf64_Phdr| {
                let start = base.wrapping_add(own.p_vaddr as usize);
                start..start.saturating_add(own.p_memsz as usize)
            };
            headers.iter().filter(move |own| own.p_type == kind && own.p_flags & flags == flags).map(range)
        };
        let Some(code) = segments(libc::PT_LOAD, 0).find(|own| own.contains(&address)) else { return false };
        // Tools that patch a binary can leave a header of notes that points at nothing.
        let is_readable = |notes: &Range<usize>| {
            segments(libc::PT_LOAD, libc::PF_R).any(|own| own.contains(&notes.start) && notes.end <= own.end)
        };
        // SAFETY: they lie in a readable segment, of an object that the loader keeps for this call.
        let read = |notes: Range<usize>| unsafe { std::slice::from_raw_parts(notes.start as *const u8, notes.len()) };
        let notes = segments(libc::PT_NOTE, 0).filter(is_readable).map(|own| read(own).to_vec()).collect();
        // SAFETY: every object has a name, if only an empty one.
        let name = unsafe { CStr::from_ptr(info.dlpi_name) }.to_string_lossy().into_owned();
        found = Some(Loaded { name, base, code, notes });
        true
    });
    found
}

/// Runs `action` at `exit`, before the handlers and destructors that were registered up to now. A forked child does not.
pub fn at_exit<Action: FnOnce() + Send + 'static>(action: Action) {
    unsafe extern "C" {
        fn on_exit(handler: unsafe extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    unsafe extern "C" fn run<Action: FnOnce()>(_: c_int, argument: *mut c_void) {
        // SAFETY: it is the box below, and a handler runs once.
        let (pid, action) = unsafe { *Box::from_raw(argument.cast::<(u32, ManuallyDrop<Action>)>()) };
        if pid == std::process::id() {
            _ = catch_unwind(AssertUnwindSafe(ManuallyDrop::into_inner(action)));
        }
    }
    let argument = Box::new((std::process::id(), ManuallyDrop::new(action)));
    // SAFETY: the agent is never unloaded.
    unsafe { on_exit(run::<Action>, Box::into_raw(argument).cast()) };
}

/// Holds `fork` back. A child that was forked while we had the loader's or the unwinder's lock would find it taken for
/// good, and hang in its first `dlopen` or exception.
pub struct NoFork;

static WALKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

impl NoFork {
    pub fn begin() -> NoFork {
        static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
        if !IS_REGISTERED.load(SeqCst) && !IS_REGISTERED.swap(true, SeqCst) {
            // SAFETY: the handlers only count, and the agent is never unloaded.
            unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        }
        let enter = || {
            WALKING.fetch_add(1, SeqCst);
            let is_free = FORKING.load(SeqCst) == 0;
            if !is_free {
                WALKING.fetch_sub(1, SeqCst);
            }
            is_free
        };
        if !wait_until(enter) {
            WALKING.fetch_add(1, SeqCst);
        }
        NoFork
    }
}

impl Drop for NoFork {
    fn drop(&mut self) {
        WALKING.fetch_sub(1, SeqCst);
    }
}

extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    wait_until(|| WALKING.load(SeqCst) == 0);
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKING.store(0, SeqCst);
    WALKING.store(0, SeqCst);
}

/// It gives up in the end, since either side may hold a lock that the other needs.
fn wait_until(is_done: impl Fn() -> bool) -> bool {
    const TIMEOUT: Duration = Duration::from_secs(1);
    let mut began = None;
    while !is_done() {
        if began.get_or_insert_with(Instant::now).elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep(Duration::from_micros(50));
    }
    true
}
