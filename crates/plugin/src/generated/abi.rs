// Written by `cargo xtask bindgen`. Do not edit.

pub const GPU_PROF_PLUGIN_ABI: u32 = 1;
pub const GPU_PROF_UNKNOWN: i32 = -1;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_text {
    pub data: *const ::core::ffi::c_char,
    pub length: usize,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_option {
    pub key: gpu_prof_text,
    pub value: gpu_prof_text,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_run {
    pub name_count: usize,
    pub names: *const gpu_prof_text,
    pub demangled: *const gpu_prof_text,
    pub process_count: usize,
    pub pids: *const u32,
    pub wall_origin: i64,
    pub simulated: u32,
    pub json: gpu_prof_text,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_span {
    pub start: i64,
    pub end: i64,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_work {
    pub span: gpu_prof_span,
    pub correlation: i64,
    pub device: u32,
    pub context: u32,
    pub stream: u32,
    pub green_context: u32,
    pub graph: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_kernel {
    pub work: gpu_prof_work,
    pub name: u32,
    pub grid: [u32; 3usize],
    pub block: [u32; 3usize],
    pub registers_per_thread: i64,
    pub static_shared_bytes: i64,
    pub dynamic_shared_bytes: i64,
    pub local_bytes_per_thread: i64,
    pub node: i64,
    pub stack: u32,
    pub captured_in: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_copy {
    pub work: gpu_prof_work,
    pub bytes: i64,
    pub direction: u32,
    pub source_memory: u32,
    pub destination_memory: u32,
    pub source_device: u32,
    pub destination_device: u32,
    pub node: i64,
    pub stack: u32,
    pub captured_in: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_memset {
    pub work: gpu_prof_work,
    pub bytes: i64,
    pub value: u32,
    pub memory: u32,
    pub node: i64,
    pub stack: u32,
    pub captured_in: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_call {
    pub span: gpu_prof_span,
    pub correlation: i64,
    pub result: i64,
    pub thread: u32,
    pub name: u32,
    pub layer: u32,
    pub role: u32,
    pub stack: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_range {
    pub span: gpu_prof_span,
    pub thread: u32,
    pub end_thread: u32,
    pub domain: u32,
    pub name: u32,
    pub style: u32,
    pub open: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_mark {
    pub span: gpu_prof_span,
    pub thread: u32,
    pub domain: u32,
    pub name: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_measurement {
    pub work: gpu_prof_work,
    pub value: f64,
    pub kernel: u32,
    pub grid: [u32; 3usize],
    pub block: [u32; 3usize],
    pub counter: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_sample {
    pub span: gpu_prof_span,
    pub value: f64,
    pub device: u32,
    pub counter: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_collective {
    pub span: gpu_prof_span,
    pub thread: u32,
    pub correlation: i64,
    pub operation: u32,
    pub communicator: u32,
    pub sequence: i64,
    pub bytes: i64,
    pub ranks: i64,
    pub own_rank: i64,
    pub peer: i64,
    pub tag: i64,
    pub direction: u32,
    pub call: u32,
    pub posted_before_ns: i64,
    pub stack: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_operator {
    pub span: gpu_prof_span,
    pub thread: u32,
    pub name: u32,
    pub shapes: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_stack_sample {
    pub span: gpu_prof_span,
    pub thread: u32,
    pub state: u32,
    pub stack: u32,
    pub holder: u32,
    pub holder_stack: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_allocation {
    pub span: gpu_prof_span,
    pub bytes: i64,
    pub total: i64,
    pub device: u32,
    pub pool: u32,
    pub action: u32,
    pub stack: u32,
    pub library: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_comm_call {
    pub span: gpu_prof_span,
    pub thread: u32,
    pub name: u32,
    pub communicator: u32,
    pub peer: i64,
    pub bytes: i64,
    pub stack: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_stall {
    pub span: gpu_prof_span,
    pub device: u32,
    pub kernel: u32,
    pub address: u32,
    pub reason: u32,
    pub samples: i64,
    pub period: u32,
    pub stack: u32,
    pub cause: u32,
    pub cause_stack: u32,
    pub in_device_function: u32,
}
pub const GPU_PROF_KERNEL: _bindgen_ty_1 = 0;
pub const GPU_PROF_COPY: _bindgen_ty_1 = 1;
pub const GPU_PROF_MEMSET: _bindgen_ty_1 = 2;
pub const GPU_PROF_CALL: _bindgen_ty_1 = 3;
pub const GPU_PROF_RANGE: _bindgen_ty_1 = 4;
pub const GPU_PROF_MARK: _bindgen_ty_1 = 5;
pub const GPU_PROF_MEASUREMENT: _bindgen_ty_1 = 6;
pub const GPU_PROF_SAMPLE: _bindgen_ty_1 = 7;
pub const GPU_PROF_COLLECTIVE: _bindgen_ty_1 = 8;
pub const GPU_PROF_OPERATOR: _bindgen_ty_1 = 9;
pub const GPU_PROF_STACK_SAMPLE: _bindgen_ty_1 = 10;
pub const GPU_PROF_ALLOCATION: _bindgen_ty_1 = 11;
pub const GPU_PROF_COMM_CALL: _bindgen_ty_1 = 12;
pub const GPU_PROF_STALL: _bindgen_ty_1 = 13;
pub type _bindgen_ty_1 = ::core::ffi::c_uint;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_batch {
    pub kind: u32,
    pub process: u32,
    pub count: usize,
    pub stride: usize,
    pub events: *const ::core::ffi::c_void,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_health {
    pub warning_count: usize,
    pub warnings: *const gpu_prof_text,
    pub json: gpu_prof_text,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_plugin {
    pub abi: u32,
    pub size: u32,
    pub create: ::core::option::Option<
        unsafe extern "C" fn(
            state: *mut *mut ::core::ffi::c_void,
            options: *const gpu_prof_option,
            option_count: usize,
        ) -> *const ::core::ffi::c_char,
    >,
    pub begin: ::core::option::Option<
        unsafe extern "C" fn(
            state: *mut ::core::ffi::c_void,
            run: *const gpu_prof_run,
        ) -> *const ::core::ffi::c_char,
    >,
    pub write: ::core::option::Option<
        unsafe extern "C" fn(
            state: *mut ::core::ffi::c_void,
            run: *const gpu_prof_run,
            batch: *const gpu_prof_batch,
        ) -> *const ::core::ffi::c_char,
    >,
    pub finish: ::core::option::Option<
        unsafe extern "C" fn(
            state: *mut ::core::ffi::c_void,
            run: *const gpu_prof_run,
            health: *const gpu_prof_health,
        ) -> *const ::core::ffi::c_char,
    >,
    pub destroy: ::core::option::Option<
        unsafe extern "C" fn(state: *mut ::core::ffi::c_void),
    >,
    pub unwanted_kinds: ::core::option::Option<
        unsafe extern "C" fn(state: *mut ::core::ffi::c_void) -> u32,
    >,
    pub last_kinds: ::core::option::Option<
        unsafe extern "C" fn(state: *mut ::core::ffi::c_void) -> u32,
    >,
}
