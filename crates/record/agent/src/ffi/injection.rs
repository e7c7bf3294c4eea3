//! How each backend comes to be attached.

use std::ffi::{CStr, c_char, c_int, c_void};

use gpu_prof_backend_cupti::CuptiBackend;
use gpu_prof_backend_mock::{MockBackend, SCENARIO_VARIABLE};
use gpu_prof_backend_rocm as rocm;
use gpu_prof_core::{Backend, Fact, Host};
use gpu_prof_system::guest::guarded;

use super::{current, endings, gloo, roctx};

/// The CUDA driver calls this from `cuInit`, having loaded the library named in `CUDA_INJECTION64_PATH`.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    guarded(|| attach(&CuptiBackend::from_environment()));
    1
}

pub fn attach(backend: &dyn Backend) -> Option<()> {
    if current::session()?.attach(backend) {
        endings::stop_gpu_at_exit();
        gloo::listen();
    }
    endings::watch_calls();
    Some(())
}

const FOR_ROCM: rocm::Agent = rocm::Agent {
    attach: |backend| _ = attach(backend),
    report: |problem| _ = current::session().map(|session| session.report(Fact::Problem(problem))),
    roctx: |call| _ = roctx::hear(call),
};

/// rocprofiler-sdk calls this when the first of ROCm's runtimes reports to it.
#[unsafe(no_mangle)]
extern "C" fn rocprofiler_configure(_: u32, version: *const c_char, _: u32, _: *mut c_void) -> *const c_void {
    rocm::configure(FOR_ROCM, version)
}

/// The HSA runtime calls this from `hsa_init`, having loaded the library named in `HSA_TOOLS_LIB`.
#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(table: *mut c_void, _: u64, _: u64, _: *const *const c_char) -> bool {
    // SAFETY: it is the runtime's own table.
    unsafe { rocm::load_hsa_tool(FOR_ROCM, table) }
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    rocm::unload_hsa_tool();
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
