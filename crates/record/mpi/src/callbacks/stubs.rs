//! The code that takes the place of the library's functions.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use gpu_prof_core::NameId;
use gpu_prof_system::guest::guarded;

use super::thread::Thread;
use crate::ffi::{Arguments, ReturnSlot, Statuses};
use crate::functions::{Function, Kind};
use crate::recorder::Recorder;

/// More than there are functions.
pub const STUBS: usize = 256;
pub const STUB_BYTES: usize = 16;

pub static HEARD: OnceLock<Heard> = OnceLock::new();

pub struct Heard {
    pub recorder: Recorder,
    /// In the order of their stubs, each with its name and the library's code for it.
    pub functions: Vec<(Function, NameId, usize)>,
}

/// `None` before `MPI_Init`, and in a forked child.
pub fn recorder() -> Option<&'static Recorder> {
    HEARD.get().map(|own| &own.recorder).filter(|own| own.host.is_own_process())
}

/// Rust cannot name its return address or its caller's stack. So each stub passes the place of the return address, and its
/// own address, in the registers for floating point, which no MPI function uses.
#[inline]
pub fn first_stub() -> usize {
    #[unsafe(naked)]
    extern "C" fn stubs() {
        #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!(
            ".balign {bytes}",
            ".rept {count}", "lea rax, [rip]", "jmp 2f", ".balign {bytes}", ".endr",
            "2:", "movq xmm0, rsp", "movq xmm1, rax", "jmp {enter}",
            bytes = const STUB_BYTES,
            count = const STUBS,
            enter = sym enter,
        );
        // The frame makes the stack look as on x86-64: the return address, and then every argument after the sixth.
        #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".balign {bytes}",
            ".rept {count}", "adr x16, .", "b 2f", ".balign {bytes}", ".endr",
            "2:", "stp x29, x30, [sp, #-32]!", ".cfi_def_cfa_offset 32", ".cfi_offset x29, -32", ".cfi_offset x30, -24",
            "mov x29, sp", "stp x6, x7, [sp, #16]",
            "add x17, sp, #8", "fmov d0, x17", "fmov d1, x16", "bl {enter}",
            "ldp x29, x30, [sp], #32", ".cfi_def_cfa_offset 0", ".cfi_restore x29", ".cfi_restore x30",
            "ret",
            ".cfi_endproc",
            bytes = const STUB_BYTES,
            count = const STUBS,
            enter = sym enter,
        );
    }
    (stubs as *const () as usize).next_multiple_of(STUB_BYTES)
}

/// It has nothing to drop and catches no panic. So an exception from the program's error handler passes through it without
/// running any of the agent's code, whose unwinder may be another than the program's.
///
/// # Safety
/// Only a stub may jump here.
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
    let Some(Heard { recorder, functions }) = HEARD.get() else {
        unreachable!("a stub is reached only once these are known")
    };
    let (function, name, original) = &functions[(stub.to_bits() as usize - first_stub()) / STUB_BYTES];
    let (stack, mut statuses) = (stack.to_bits() as *const usize, ManuallyDrop::new(Statuses::new()));
    // SAFETY: these are the call's own arguments, the place of its return address, and the function that it was for.
    unsafe {
        let (mut arguments, caller) =
            (Arguments::new([a, b, c, d, e, f], &recorder.library.abi, function), ReturnSlot::new(stack));
        arguments.add_those_on_stack(stack.add(1));
        let is_outermost = begin(recorder, (function, *name), caller, &mut arguments, &mut statuses);
        let result = arguments.pass_to(*original);
        if is_outermost {
            end(recorder, caller, &arguments, &mut statuses, result);
        }
        result
    }
}

/// Returns whether [`end`] has to follow.
#[inline(never)]
fn begin(
    recorder: &Recorder,
    (function, name): (&'static Function, NameId),
    caller: ReturnSlot,
    arguments: &mut Arguments,
    statuses: &mut Statuses,
) -> bool {
    let begin = |thread: &Thread| {
        let is_outermost = thread.enter(caller);
        guarded(|| {
            if is_outermost {
                thread.call.take().inspect(|left| recorder.abandon(left));
                thread.call.set(recorder.begin((function, name), (thread.id(), caller), arguments, statuses));
            }
            let is_unrecorded = || !is_outermost || thread.call.get().is_none();
            let freed =
                (matches!(function.kind, Kind::FreeCommunicator) && is_unrecorded()).then(|| arguments.handle_in(0, 0));
            freed.flatten().map(|own| recorder.forget_communicator(own))
        });
        is_outermost
    };
    recorder.host.is_own_process() && Thread::with(begin)
}

#[inline(never)]
fn end(recorder: &Recorder, caller: ReturnSlot, arguments: &Arguments, statuses: &mut Statuses, result: c_int) {
    Thread::with(|thread| {
        // Otherwise the program has switched stacks within it, and a later call has taken its place.
        if thread.is_outermost(caller) {
            guarded(|| thread.call.take().map(|call| recorder.end(&call, arguments, result)));
            thread.leave();
        }
    });
    if statuses.spilled() {
        *statuses = Statuses::new();
    }
}
