//! Every way into the agent, and its dealings with the C library.
#![allow(unsafe_code)]

mod current;
mod endings;
mod gloo;
mod in_process;
mod injection;
mod mpi;
mod nvtx;
mod roctx;
mod slot;
mod threads;
