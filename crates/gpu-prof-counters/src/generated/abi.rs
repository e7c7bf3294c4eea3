// Written by `cargo xtask bindgen`. Do not edit.

#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_counter {
    pub name: *const ::core::ffi::c_char,
    pub unit: *const ::core::ffi::c_char,
    pub description: *const ::core::ffi::c_char,
    pub kind: *const ::core::ffi::c_char,
    pub available: ::core::ffi::c_int,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_counter_list {
    pub count: usize,
    pub counters: *const gpu_prof_counter,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_kernel {
    pub name: *const ::core::ffi::c_char,
    pub symbol: *const ::core::ffi::c_char,
    pub grid: [u32; 3usize],
    pub block: [u32; 3usize],
    pub launch_count: usize,
    pub values: *const f64,
    pub means: *const f64,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct gpu_prof_results {
    pub counter_count: usize,
    pub counters: *const gpu_prof_counter,
    pub kernel_count: usize,
    pub kernels: *const gpu_prof_kernel,
    pub warning_count: usize,
    pub warnings: *const *const ::core::ffi::c_char,
    pub table: *const ::core::ffi::c_char,
}
