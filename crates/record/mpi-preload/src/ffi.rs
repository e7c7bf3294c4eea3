//! The four exports, and the way on from each.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use gpu_prof_interpose::search::{AGENT_VARIABLE, variable};
use gpu_prof_interpose::{file_holding, loaded};

/// `MPI_ERR_OTHER` in MPICH, and an error in any library.
const NO_LIBRARY: c_int = 15;

type Next = unsafe extern "C-unwind" fn(*mut c_int, *mut *mut *mut c_char, c_int, *mut c_int) -> c_int;

/// As `gpu_prof_mpi::Init`.
#[repr(C)]
struct Init {
    next: Next,
    argc: *mut c_int,
    argv: *mut *mut *mut c_char,
    required: c_int,
    provided: *mut c_int,
    is_thread: bool,
    return_slot: *const usize,
}

/// Each adds the place of its return address and its own name, in the registers of a fifth and a sixth argument.
macro_rules! export {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "mov r8, rsp", "lea r9, [rip + 2f]", "jmp {init}",
                "2:", concat!(".asciz \"", stringify!($name), "\""),
                init = sym init,
            );
            // Here the return address is in a register, so it takes a frame to give it a place.
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-16]!", ".cfi_def_cfa_offset 16", ".cfi_offset x29, -16", ".cfi_offset x30, -8",
                "mov x29, sp", "add x4, sp, #8", "adr x5, 2f", "bl {init}",
                "ldp x29, x30, [sp], #16", ".cfi_def_cfa_offset 0", ".cfi_restore x29", ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                "2:", concat!(".asciz \"", stringify!($name), "\""), ".balign 4",
                init = sym init,
            );
        }
    )*};
}

export!(MPI_Init, MPI_Init_thread, PMPI_Init, PMPI_Init_thread);

/// # Safety
/// Only an export may jump here.
unsafe extern "C-unwind" fn init(
    argc: *mut c_int,
    argv: *mut *mut *mut c_char,
    required: c_int,
    provided: *mut c_int,
    return_slot: *const usize,
    name: *const c_char,
) -> c_int {
    // SAFETY: the export has passed these.
    let (name, caller) = unsafe { (CStr::from_ptr(name), *return_slot) };
    let next = next_definition(name, caller);
    let agent = variable(AGENT_VARIABLE).and_then(|path| symbol_in(path, 0, c"GpuProfInitializeMpi"));
    // SAFETY: the two have these types, and the program's own arguments go on unchanged. The first call only clears the
    // error that a failed look-up has left.
    unsafe {
        libc::dlerror();
        let Some(next) = next.map(|own| std::mem::transmute::<*mut c_void, Next>(own)) else { return NO_LIBRARY };
        let Some(agent) = agent else { return next(argc, argv, required, provided) };
        let agent = std::mem::transmute::<*mut c_void, unsafe extern "C-unwind" fn(&Init) -> c_int>(agent);
        let is_thread = name.to_bytes().ends_with(b"thread");
        agent(&Init { next, argc, argv, required, provided, is_thread, return_slot })
    }
}

/// The one that the caller would have got. A library that was opened with `RTLD_LOCAL` is seen only by what needs it.
fn next_definition(name: &CStr, caller: usize) -> Option<*mut c_void> {
    let own = file_holding(next_definition as *const () as usize);
    let local = || {
        let found = file_holding(caller).into_iter().chain(loaded());
        found.filter_map(|path| symbol_in(path, libc::RTLD_NOLOAD, name)).find(|&at| file_holding(at as usize) != own)
    };
    // SAFETY: a plain look-up.
    Some(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }).filter(|found| !found.is_null()).or_else(local)
}

/// A library that has it stays open.
fn symbol_in(path: PathBuf, flags: c_int, name: &CStr) -> Option<*mut c_void> {
    let path = CString::new(path.into_os_string().into_vec()).ok()?;
    // SAFETY: the only library that this loads is the agent. The others are open already, and stay so.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags).as_mut()?;
        let found = libc::dlsym(handle, name.as_ptr());
        if found.is_null() {
            libc::dlclose(handle);
        }
        (!found.is_null()).then_some(found)
    }
}
