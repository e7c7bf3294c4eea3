//! The interpreter's functions that are safe without its GIL, and the addresses of its data.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::deallocation;
use crate::layout::TYPE_NAME;

/// A library that is loaded already, or the program with all that is global.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

impl Library {
    /// It is never closed, so that its addresses stay good.
    pub fn loaded(name: &CStr) -> Option<Library> {
        // SAFETY: with RTLD_NOLOAD, no code is run.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        // The program may ask for an error of its own later, and must not get ours.
        // SAFETY: it only clears this thread's message.
        unsafe { libc::dlerror() };
        (!handle.is_null()).then_some(Library(handle))
    }

    pub fn address(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is open, and the second call only clears this thread's message.
        let (address, _) = unsafe { (libc::dlsym(self.0, name.as_ptr()), libc::dlerror()) };
        (!address.is_null()).then_some(address as usize)
    }

    /// # Safety
    /// `F` is a pointer to a function with that symbol's signature.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        // SAFETY: the caller's promise.
        self.address(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }

    fn finalizing_test(self) -> Option<extern "C" fn() -> c_int> {
        // SAFETY: that is its signature under both names.
        unsafe { self.function(c"Py_IsFinalizing").or_else(|| self.function(c"_Py_IsFinalizing")) }
    }

    /// With its version as `sys.version` has it. A program that embeds Python may have loaded it for itself alone.
    pub fn of_python() -> Option<(Library, String)> {
        let is_python = |path: &PathBuf| gpu_prof_interpose::search::is_named(path, "libpython");
        let private = gpu_prof_interpose::loaded().into_iter().filter(is_python);
        let private = private.filter_map(|path| Library::loaded(&CString::new(path.into_os_string().into_vec()).ok()?));
        [Library(libc::RTLD_DEFAULT)].into_iter().chain(private).find_map(|library| {
            // SAFETY: that is its signature in every release, and it gives a static text, with or without the GIL.
            let version =
                unsafe { CStr::from_ptr(library.function::<extern "C" fn() -> *const c_char>(c"Py_GetVersion")?()) };
            Some((library, version.to_string_lossy().into_owned()))
        })
    }
}

/// The function that tells whether the process's Python is shutting down, of whatever release that is.
pub fn finalizing_test() -> Option<extern "C" fn() -> c_int> {
    Library::of_python()?.0.finalizing_test()
}

pub struct Symbols {
    pub this_thread: extern "C" fn() -> usize,
    /// Up to 3.11, the thread that holds the GIL.
    pub current_thread: Option<extern "C" fn() -> usize>,
    pub is_finalizing: extern "C" fn() -> c_int,
    /// `_PyRuntime`, in which the main interpreter's GIL lies.
    pub runtime: Range<usize>,
    pub code_type: usize,
    pub dictionary_type: usize,
}

impl Symbols {
    pub fn of(library: Library) -> Option<Symbols> {
        let runtime = library.address(c"_PyRuntime")?;
        // SAFETY: those are their signatures, with pointers as numbers.
        unsafe {
            Some(Symbols {
                this_thread: library.function(c"PyGILState_GetThisThreadState")?,
                current_thread: library.function(c"_PyThreadState_UncheckedGet"),
                is_finalizing: library.finalizing_test()?,
                runtime: runtime..runtime + size_of_symbol(runtime),
                code_type: library.address(c"PyCode_Type")?,
                dictionary_type: library.address(c"PyDict_Type")?,
            })
        }
    }

    /// Free-threaded builds, and those that trace references, have longer headers, so that a type's name lies elsewhere.
    pub fn has_usual_headers(&self) -> bool {
        // SAFETY: a type is far longer than that, and `dladdr` takes any number for an address.
        unsafe {
            let (name, mut found) = (*((self.code_type + TYPE_NAME) as *const *const c_char), std::mem::zeroed());
            libc::dladdr(name.cast(), &mut found) != 0 && CStr::from_ptr(name) == c"code"
        }
    }

    pub fn watch_deallocation(&self) {
        if self.has_usual_headers() {
            // SAFETY: that has just been checked.
            unsafe { deallocation::watch(self.code_type) }
        }
    }
}

fn size_of_symbol(address: usize) -> usize {
    const RTLD_DL_SYMENT: c_int = 1;
    // SAFETY: with that flag, the call gives a pointer to the symbol's entry, or leaves the null.
    unsafe {
        let (mut found, mut entry) = (std::mem::zeroed(), std::ptr::null_mut());
        libc::dladdr1(address as *const c_void, &mut found, &mut entry, RTLD_DL_SYMENT);
        entry.cast::<libc::Elf64_Sym>().as_ref().map_or(0, |entry| entry.st_size as usize)
    }
}

/// The calling thread as the C library and as the kernel know it.
pub fn own_ids() -> (usize, u32) {
    // SAFETY: neither takes an argument, or can fail.
    unsafe { (libc::pthread_self() as usize, libc::syscall(libc::SYS_gettid) as u32) }
}
