//! Traces NVIDIA GPUs through CUPTI's activity API, for CUDA 12 and 13, and reads their counters.
//!
//! The driver loads the agent at `cuInit`. The backend then finds a CUPTI, gives it buffers, and translates their
//! records. `decode` is pure, and is tested on records from a real GPU; all `unsafe` is under `ffi`, `callbacks`
//! and `counters::ffi`.

mod backend;
mod buffers;
mod by_call;
mod callbacks;
mod collection;
mod counters;
mod decode;
mod demo;
mod doctor;
mod edges;
mod faults;
mod ffi;
mod gate;
mod graphs;
mod launches;
mod layout;
mod locate;
mod problems;
mod reader;
mod selection;
mod sharing;
mod stacks;
mod stalls;
mod waits;

pub use backend::CuptiBackend;
pub use counters::{InProcess, Measured, Outcome};
pub use ffi::sensors;

pub const NAME: &str = "cupti";
pub const VENDOR: &str = "nvidia";
