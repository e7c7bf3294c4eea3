//! Flushes when the process ends, or becomes another program. Python's `multiprocessing` ends its workers with
//! `_exit`, which runs no handler, so such calls are redirected through here.
//!
//! Their entries in the global offset tables are rewritten. `LD_PRELOAD` would load the agent into every shell of a job,
//! and get in AddressSanitizer's way.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use gpu_prof_interpose::Redirect;

use super::slot;
use crate::requests::Request;

static EXIT_STATUS: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// A failed `assert` is among them because its call of `abort` stays inside the C library, out of a redirect's reach.
mod originals {
    pub use libc::{_exit, abort, execv, execve, execvp, execvpe, fexecve};

    use super::{c_char, c_int, c_uint};

    unsafe extern "C" {
        pub fn __assert_fail(condition: *const c_char, file: *const c_char, line: c_uint, function: *const c_char)
        -> !;
        pub fn __assert_perror_fail(error: c_int, file: *const c_char, line: c_uint, function: *const c_char) -> !;
    }
}

fn ask(request: Request) {
    if let Some(session) = slot::existing() {
        session.requests.ask(request);
    }
}

pub fn watch_exit() {
    extern "C" fn note_status(status: c_int, _: *mut c_void) {
        EXIT_STATUS.store(status, Ordering::Relaxed);
        close_if_second();
    }
    // SAFETY: the agent is never unloaded.
    unsafe { on_exit(note_status, std::ptr::null_mut()) };
}

/// It runs after the program's exit handlers, so it sees the ranges that static destructors close.
#[used]
#[unsafe(link_section = ".fini_array")]
static ON_UNLOAD: extern "C" fn() = close_if_second;

/// A handler that was registered before `main` runs after the unloading, and only the handler is told the status.
extern "C" fn close_if_second() {
    static IS_SECOND: AtomicBool = AtomicBool::new(false);
    if IS_SECOND.swap(true, Ordering::Relaxed) {
        ask(Request::Exit(EXIT_STATUS.load(Ordering::Relaxed)));
    }
}

/// Handlers run in reverse order, so this one comes before those of the vendor's libraries.
pub fn stop_gpu_at_exit() {
    extern "C" fn stop() {
        ask(Request::StopGpu);
    }
    // SAFETY: the agent is never unloaded.
    unsafe { libc::atexit(stop) };
}

type Strings = *const *const c_char;

/// Defines a function for each that makes `request` and then calls the original, and lists their redirects.
macro_rules! ask_before {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty: $request:expr;)*) => {
        [$({
            unsafe extern "C" fn replacement($($argument: $type),*) -> $result {
                ask($request);
                // SAFETY: the caller's own arguments go on unchanged.
                unsafe { originals::$name($($argument),*) }
            }
            redirect(concat!(stringify!($name), "\0"), replacement as *const ())
        }),*]
    };
}

fn redirect(symbol: &'static str, to: *const ()) -> Redirect {
    let symbol = std::ffi::CStr::from_bytes_with_nul(symbol.as_bytes()).expect("the macros add the NUL");
    Redirect { symbol, only_from: None, to: to as usize }
}

/// Rust cannot define a variadic function, so these keep the argument registers and jump on to the original.
fn variadic_execs() -> [Redirect; 3] {
    extern "C" fn before_exec() {
        ask(Request::Exec);
    }
    macro_rules! trampolines {
        ($($name:ident),*) => {
            [$({
                #[unsafe(naked)]
                extern "C" fn replacement() {
                    // Seven pushes also align the stack for the call.
                    #[cfg(target_arch = "x86_64")]
                    std::arch::naked_asm!(
                        "push rax", "push rdi", "push rsi", "push rdx", "push rcx", "push r8", "push r9",
                        "call {before}",
                        "pop r9", "pop r8", "pop rcx", "pop rdx", "pop rsi", "pop rdi", "pop rax",
                        "jmp [rip + {original}@GOTPCREL]",
                        before = sym before_exec,
                        original = sym libc::$name,
                    );
                    #[cfg(target_arch = "aarch64")]
                    std::arch::naked_asm!(
                        "stp x29, x30, [sp, #-80]!", "mov x29, sp",
                        "stp x0, x1, [sp, #16]", "stp x2, x3, [sp, #32]", "stp x4, x5, [sp, #48]", "stp x6, x7, [sp, #64]",
                        "bl {before}",
                        "ldp x0, x1, [sp, #16]", "ldp x2, x3, [sp, #32]", "ldp x4, x5, [sp, #48]", "ldp x6, x7, [sp, #64]",
                        "ldp x29, x30, [sp], #80",
                        "b {original}",
                        before = sym before_exec,
                        original = sym libc::$name,
                    );
                }
                redirect(concat!(stringify!($name), "\0"), replacement as *const ())
            }),*]
        };
    }
    trampolines!(execl, execle, execlp)
}

/// Covers the libraries that are loaded now, so it is done again whenever one of them starts NVTX or the GPU.
pub fn watch_calls() {
    let fixed = ask_before! {
        _exit(status: c_int) -> !: Request::Exit(status);
        abort() -> !: Request::Abort;
        __assert_fail(condition: *const c_char, file: *const c_char, line: c_uint, function: *const c_char) -> !: Request::Abort;
        __assert_perror_fail(error: c_int, file: *const c_char, line: c_uint, function: *const c_char) -> !: Request::Abort;
        execv(path: *const c_char, arguments: Strings) -> c_int: Request::Exec;
        execvp(file: *const c_char, arguments: Strings) -> c_int: Request::Exec;
        execve(path: *const c_char, arguments: Strings, environment: Strings) -> c_int: Request::Exec;
        execvpe(file: *const c_char, arguments: Strings, environment: Strings) -> c_int: Request::Exec;
        fexecve(file: c_int, arguments: Strings, environment: Strings) -> c_int: Request::Exec;
    };
    let same_as_exit = redirect("_Exit\0", fixed[0].to as *const ());
    // SAFETY: each replacement has its original's signature, and the agent is never unloaded.
    unsafe { gpu_prof_interpose::redirect(&[&fixed[..], &[same_as_exit], &variadic_execs()].concat()) }
}
