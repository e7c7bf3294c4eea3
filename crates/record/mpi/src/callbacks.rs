//! The ways in: the program's `MPI_Init`, and the code that takes the place of the library's other functions.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

use gpu_prof_core::{NameId, Problem, ProblemKind, Span};
use gpu_prof_system::guest::guarded;
use gpu_prof_system::monotonic_now;

use crate::abi::SUCCESS;
use crate::ffi::{Arguments, Library, ReturnSlot, Statuses};
use crate::functions::{Function, Kind, MOST_ARGUMENTS};
use crate::host::Host;
use crate::recorder::{Call, Recorder};

/// More than there are functions.
const STUBS: usize = 256;
const STUB_BYTES: usize = 16;
/// What a call has returned if an error handler has thrown an exception through it.
const UNWOUND: c_int = -1;

static HEARD: OnceLock<Heard> = OnceLock::new();

thread_local! {
    static THREAD: Thread = const { Thread { id: Cell::new(0), is_in_call: Cell::new(false) } };
}

struct Heard {
    recorder: Recorder,
    /// In the order of their stubs, each with its name and the library's code for it.
    functions: Vec<(Function, NameId, usize)>,
}

struct Thread {
    id: Cell<u32>,
    is_in_call: Cell<bool>,
}

/// The thread's outermost call. What the library or another tool calls within it is a part of it.
struct Outermost(*const Thread);

impl Outermost {
    #[inline]
    fn enter() -> Option<(Outermost, u32)> {
        THREAD.with(|own| {
            if own.id.get() == 0 {
                own.id.set(rustix::thread::gettid().as_raw_nonzero().get() as u32);
            }
            (!own.is_in_call.replace(true)).then(|| (Outermost(own), own.id.get()))
        })
    }
}

impl Drop for Outermost {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it is this thread's variable, which has no destructor.
        unsafe { (*self.0).is_in_call.set(false) }
    }
}

/// `None` before `MPI_Init`, and in a forked child.
pub fn recorder() -> Option<&'static Recorder> {
    HEARD.get().map(|own| &own.recorder).filter(|own| own.host.is_own_process())
}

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
    let outermost = Outermost::enter().filter(|_| HEARD.get().is_none());
    let host = outermost.as_ref().and_then(|(_, thread)| Some((guarded(host)?, *thread)));
    let start = monotonic_now();
    // SAFETY: the program's own arguments go on unchanged.
    let result = unsafe { (init.next)(init.argc, init.argv, init.required, init.provided) };
    let span = Span::new(start, monotonic_now());
    guarded(|| {
        let (host, thread) = host.filter(|_| result == SUCCESS)?;
        let recorder = redirect(init.next as usize, host).map_err(|problem| host.report(problem)).ok()?;
        let name = if init.is_thread { "MPI_Init_thread" } else { "MPI_Init" };
        // SAFETY: the caller's promise.
        recorder.add_init(name, span, thread, unsafe { ReturnSlot::new(init.return_slot) });
        Some(())
    });
    result
}

fn redirect(init: usize, host: &'static dyn Host) -> Result<&'static Recorder, Problem> {
    let library = Library::behind(init)?;
    let cause = format!("MPI calls are not recorded, since those of {} cannot be redirected", library.path.display());
    let failed = Problem::new(ProblemKind::Other, cause, "");
    let found = |own: Function| library.symbol(&own.symbol()).map(|original| (host.intern(&own.name), own, original));
    let functions = Function::all().into_iter().filter_map(found).map(|(name, own, original)| (own, name, original));
    let functions = Vec::from_iter(functions.take(STUBS));
    let (recorder, first) = Recorder::new(library, host).zip(first_stub()).ok_or_else(|| failed.clone())?;
    let Heard { recorder, functions } = HEARD.get_or_init(|| Heard { recorder, functions });
    let mut replacements = Vec::new();
    for (index, (function, _, original)) in functions.iter().enumerate() {
        // A library may have been built with two copies of each, in place of weak symbols.
        let copy = recorder.library.symbol(&function.symbol()[1..]).filter(|copy| copy != original);
        replacements.extend([*original].into_iter().chain(copy).map(|own| (own, first + index * STUB_BYTES)));
    }
    // SAFETY: a stub passes on its function's arguments and result. Neither the agent nor the library is ever unloaded.
    unsafe { gpu_prof_interpose::replace_functions(&replacements) }.then_some(recorder).ok_or(failed)
}

/// Rust cannot name its return address or its caller's stack. So each stub passes the stack pointer and its own address
/// in the registers for floating point, which no MPI function uses, and jumps on without a frame.
#[cfg(target_arch = "x86_64")]
#[inline]
fn first_stub() -> Option<usize> {
    #[unsafe(naked)]
    extern "C" fn stubs() {
        std::arch::naked_asm!(
            ".balign {bytes}",
            ".rept {count}", "lea rax, [rip]", "jmp 2f", ".balign {bytes}", ".endr",
            "2:", "movq xmm0, rsp", "movq xmm1, rax", "jmp {enter}",
            bytes = const STUB_BYTES,
            count = const STUBS,
            enter = sym enter,
        )
    }
    Some((stubs as *const () as usize).next_multiple_of(STUB_BYTES))
}

#[cfg(not(target_arch = "x86_64"))]
fn first_stub() -> Option<usize> {
    None
}

/// Ends the call when it returns, and also when it is unwound.
struct Ending<'a> {
    recorder: &'a Recorder,
    call: Call,
    arguments: &'a Arguments<'a>,
    result: c_int,
}

impl Drop for Ending<'_> {
    #[inline]
    fn drop(&mut self) {
        guarded(|| {
            self.recorder.end(&self.call, self.arguments, self.result);
            Some(())
        });
    }
}

/// # Safety
/// Only a stub may jump here.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
#[allow(clippy::too_many_arguments)]
unsafe extern "C-unwind" fn enter(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    stack: f64,
    stub: f64,
) -> c_int {
    let (Some(Heard { recorder, functions }), Some(first)) = (HEARD.get(), first_stub()) else { return UNWOUND };
    let (function, name, original) = &functions[(stub.to_bits() as usize - first) / STUB_BYTES];
    let (stack, mut words) = (stack.to_bits() as *const usize, [0; MOST_ARGUMENTS]);
    words[..6].copy_from_slice(&[a, b, c, d, e, f]);
    for (index, word) in words.iter_mut().enumerate().take(function.arguments).skip(6) {
        // SAFETY: the arguments after the sixth lie above the return address.
        *word = unsafe { stack.add(index - 5).read_volatile() };
    }
    // SAFETY: these are the call's own arguments, and the stack pointer that it came with.
    let (mut arguments, caller) =
        unsafe { (Arguments::new(words, &recorder.library.abi, function), ReturnSlot::new(stack)) };
    let (mut statuses, is_own_process) = (Statuses::new(), recorder.host.is_own_process());
    let outermost = is_own_process.then(Outermost::enter).flatten();
    let call = guarded(|| match outermost {
        Some((_, thread)) => recorder.begin((function, *name), (thread, caller), &mut arguments, &mut statuses),
        None => None,
    });
    if call.is_none() && is_own_process && matches!(function.kind, Kind::FreeCommunicator) {
        guarded(|| arguments.handle_in(0, 0).map(|own| recorder.forget_communicator(own)));
    }
    let mut ending = call.map(|call| Ending { recorder, call, arguments: &arguments, result: UNWOUND });
    // SAFETY: it is the function that the program has called.
    let result = unsafe { arguments.pass_to(*original) };
    ending.iter_mut().for_each(|own| own.result = result);
    result
}
