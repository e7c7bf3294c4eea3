//! The ways in: the program's `MPI_Init`, and the code that takes the place of the library's other functions.
#![allow(unsafe_code)]

mod init;
mod stubs;
mod thread;

pub use init::{Init, initialize};
pub use stubs::recorder;
