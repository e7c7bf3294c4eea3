//! The library that gpu-prof injects. It translates and appends; all thinking happens in `gpu-prof`.
//!
//! It is a guest. No panic leaves a callback, no signal handler is installed, stdout is not touched, queues are
//! bounded and every wait has a limit. When it cannot go on, it says why once and lets the program run.
//!
//! The `sources` append to the journal on the program's threads, and the backend submits batches to the `queue`. The
//! `collector` thread flushes the backend on a timer, and the `writer` thread alone writes the part.

mod collector;
mod comm_state;
mod ffi;
mod hangs;
mod problems;
mod queue;
mod ranges;
mod requests;
mod session;
mod source;
mod sources;
mod stack;
mod windows;
mod writer;
