//! Traces AMD GPUs, from ROCm 6.0 on, and reads their counters.
//!
//! There are two ways in. A runtime that reports to rocprofiler-sdk has the SDK load the agent: see `sdk`. Any other
//! loads the agent itself, as an HSA tool: see `hsa`. All `unsafe` is under `ffi` and `callbacks`.

mod backend;
mod callbacks;
mod clock;
mod collection;
mod demo;
mod doctor;
mod ffi;
mod hsa;
mod kernels;
mod locate;
mod problems;
mod roctx;
mod sdk;
mod smi;
mod thread_trace;
mod topology;

pub use backend::RocmBackend;
pub use callbacks::{configure, load_hsa_tool, unload_hsa_tool};
pub use ffi::Agent;
use gpu_prof_system::guest::lock;
pub use roctx::Roctx;
pub use smi::sensors;
pub use thread_trace::{Cycles, Saved, ThreadTrace};

pub const NAME: &str = "rocm";
const VENDOR: &str = "amd";
/// The agent may be loaded for another backend, and then takes no part in ROCm.
const WANTED_VARIABLE: &str = "GPU_PROF_AGENT_ROCM";
/// What it holds if the launcher has found an SDK.
const WITH_SDK: &str = "sdk";
