//! Loads the agent when a process calls `MPI_Init`, and does nothing in any other.
//!
//! The agent itself is not preloaded, since every shell of a job would then have its exports. This has only four, which
//! every MPI library has too. The Fortran layers and other tools end in one of them.

mod ffi;
