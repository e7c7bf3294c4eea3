//! Passes `MPI_Init` on, and then redirects the library's other functions.

use std::ffi::{c_char, c_int};

use gpu_prof_core::{Problem, ProblemKind, Span};
use gpu_prof_system::guest::guarded;
use gpu_prof_system::monotonic_now;

use super::stubs::{HEARD, Heard, STUB_BYTES, STUBS, first_stub};
use super::thread::Thread;
use crate::abi::SUCCESS;
use crate::ffi::{Library, ReturnSlot};
use crate::functions::Function;
use crate::host::Host;
use crate::recorder::Recorder;

/// A call of `MPI_Init` or `MPI_Init_thread`, as the preloaded library hands it over.
#[repr(C)]
pub struct Init {
    /// The next definition of the function. `MPI_Init` does not see the last two arguments.
    next: unsafe extern "C-unwind" fn(*mut c_int, *mut *mut *mut c_char, c_int, *mut c_int) -> c_int,
    argc: *mut c_int,
    argv: *mut *mut *mut c_char,
    required: c_int,
    provided: *mut c_int,
    is_thread: bool,
    return_slot: *const usize,
}

/// Makes the call, and hears all later ones. `host` is asked only for the outermost.
///
/// # Safety
/// `init` is a call that is under way on this thread.
pub unsafe fn initialize(init: &Init, host: impl FnOnce() -> Option<&'static dyn Host>) -> c_int {
    // SAFETY: the caller's promise.
    let caller = unsafe { ReturnSlot::new(init.return_slot) };
    let is_outermost = Thread::with(|own| own.enter(caller));
    let host = (is_outermost && HEARD.get().is_none()).then(|| guarded(host)).flatten();
    let start = monotonic_now();
    // SAFETY: the program's own arguments go on unchanged.
    let result = unsafe { (init.next)(init.argc, init.argv, init.required, init.provided) };
    let span = Span::new(start, monotonic_now());
    guarded(|| {
        let host = host.filter(|_| result == SUCCESS)?;
        let recorder = redirect(init.next as usize, host).map_err(|problem| host.report(problem)).ok()?;
        let name = if init.is_thread { "MPI_Init_thread" } else { "MPI_Init" };
        recorder.add_init(name, span, Thread::with(Thread::id), caller);
        Some(())
    });
    if is_outermost {
        Thread::with(Thread::leave);
    }
    result
}

fn redirect(init: usize, host: &'static dyn Host) -> Result<&'static Recorder, Problem> {
    let library = Library::behind(init)?;
    let cause = format!("MPI calls are not recorded, since those of {} cannot be redirected", library.path.display());
    let failed = Problem::new(ProblemKind::Other, cause, "");
    let found = |own: Function| library.symbol(&own.symbol()).map(|original| (host.intern(&own.name), own, original));
    let functions = Function::all().into_iter().filter_map(found).map(|(name, own, original)| (own, name, original));
    let functions = Vec::from_iter(functions.take(STUBS));
    let recorder = Recorder::new(library, host).ok_or_else(|| failed.clone())?;
    let Heard { recorder, functions } = HEARD.get_or_init(|| Heard { recorder, functions });
    let mut replacements = Vec::new();
    for (index, (function, _, original)) in functions.iter().enumerate() {
        // A library may have been built with two copies of each, in place of weak symbols.
        let copy = recorder.library.symbol(&function.symbol()[1..]).filter(|copy| copy != original);
        replacements.extend([*original].into_iter().chain(copy).map(|own| (own, first_stub() + index * STUB_BYTES)));
    }
    // SAFETY: a stub passes on its function's arguments and result. Neither the agent nor the library is ever unloaded.
    unsafe { gpu_prof_interpose::replace_functions(&replacements) }.then_some(recorder).ok_or(failed)
}
