//! How each backend comes to be attached.

use std::ffi::{CStr, c_char, c_int};

use gpu_prof_backend_cupti::CuptiBackend;
use gpu_prof_backend_mock::{MockBackend, SCENARIO_VARIABLE};

use super::{current, endings, guarded};

/// The CUDA driver calls this from `cuInit`, having loaded the library named in `CUDA_INJECTION64_PATH`.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    guarded(|| {
        if current::session()?.attach(&CuptiBackend::from_environment()) {
            endings::stop_gpu_at_exit();
        }
        endings::watch_calls();
        Some(())
    });
    1
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: unsafe extern "C" fn(c_int, *const *const c_char, *mut *const c_char) = play_scenario;

/// No driver calls the mock, so it is preloaded and starts here.
unsafe extern "C" fn play_scenario(_: c_int, _: *const *const c_char, environment: *mut *const c_char) {
    guarded(|| {
        std::env::var_os(SCENARIO_VARIABLE)?;
        let backend = MockBackend::from_environment();
        // SAFETY: glibc passes the environment, which ends in a null, and the program has no other thread yet.
        unsafe { hide_scenario(environment) };
        current::start(true)?.attach(&backend);
        endings::watch_calls();
        Some(())
    });
}

/// Not `unsetenv`: bash has its own, which does not work before its `main`.
unsafe fn hide_scenario(mut entry: *mut *const c_char) {
    // SAFETY: as the caller says.
    unsafe {
        while !(*entry).is_null() {
            if CStr::from_ptr(*entry).to_bytes().starts_with(SCENARIO_VARIABLE.as_bytes()) {
                *entry = c"GPU_PROF_AGENT_PLAYED=1".as_ptr();
            }
            entry = entry.add(1);
        }
    }
}
