//! Hears a process's MPI calls from `MPI_Init` on, and makes events of them.
//!
//! It takes the place of the library's C functions, under both their `MPI_` and `PMPI_` names. The Fortran layers and
//! other tools end in those, so each call is heard once. It asks the library only what that can answer without
//! communicating.

mod abi;
mod callbacks;
mod callers;
mod communicators;
mod ffi;
mod functions;
mod host;
mod operations;
mod progress;
mod recorder;
mod requests;
mod sequences;

pub use callbacks::{Init, initialize, recorder};
pub use host::Host;
pub use recorder::Recorder;
