//! Opening ROCm's libraries. None is ever closed: they leave threads and exit handlers behind.

use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::bytes_at;

/// The error is the loader's.
pub fn open(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: this runs the constructors of a library that the user named or installed.
    match unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)),
    }
}

/// The file of the loaded library that `address` lies in.
pub fn owner(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: zeroes are a valid description, and the loader fills in a name that lasts while the library is loaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0).then(|| OsStr::from_bytes(bytes_at(info.dli_fname as usize)).into())
    }
}

/// Whether that HSA runtime was built to hand itself to the SDK. `None` if it cannot be loaded.
pub fn reports_to_sdk(runtime: &Path) -> Option<bool> {
    // SAFETY: the symbol is only looked for, in the library and in those that it needs.
    Some(unsafe { open(runtime).ok()?.get::<*const c_void>("rocprofiler_register_library_api_table") }.is_ok())
}
