//! Hears what the driver prints. Its message is the only place where a failed device-side assert names its function.

use std::ffi::{c_char, c_int, c_void};

use gpu_prof_interpose::Redirect;

use super::active::with_tracing;
use crate::collection::Notice;
use crate::ffi::Driver;

/// On both processors a `va_list` argument is the address of a struct, which may be copied.
const VA_LIST_WORDS: usize = if cfg!(target_arch = "aarch64") { 4 } else { 3 };
type VaList = [usize; VA_LIST_WORDS];

unsafe extern "C" {
    static stderr: *mut c_void;
    fn vfprintf(stream: *mut c_void, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vsnprintf(text: *mut u8, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
}

pub fn listen(driver: &Driver) {
    let redirect = Redirect { symbol: c"vfprintf", only_from: None, to: prints as *const () as usize };
    // SAFETY: the replacement has its original's signature, and neither the agent nor the driver is ever unloaded.
    unsafe { gpu_prof_interpose::redirect_in(driver.0.cuInit as usize, &[redirect]) };
}

unsafe extern "C" fn prints(stream: *mut c_void, format: *const c_char, arguments: *mut VaList) -> c_int {
    // SAFETY: the caller's own arguments go on unchanged. Each other use takes a copy of the list, and fits its buffer.
    unsafe {
        let list = arguments.read();
        let length = vfprintf(stream, format, arguments);
        // A bad index fails in thousands of threads, and the first tells it all.
        with_tracing(|tracing| {
            if stream == stderr && length > 0 && !tracing.faults.has_asserted() {
                let mut text = vec![0; length as usize + 1];
                vsnprintf(text.as_mut_ptr(), text.len(), format, &mut { list });
                tracing.notice(Notice::DriverPrints(&text[..length as usize]));
            }
        });
        length
    }
}
