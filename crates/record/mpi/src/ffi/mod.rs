//! The MPI library, the memory that a call's arguments point to, and the caller's stack.
#![allow(unsafe_code)]

mod arguments;
mod library;
mod stack;

pub use arguments::{Arguments, Statuses};
pub use library::{Library, Members};
pub use stack::ReturnSlot;
