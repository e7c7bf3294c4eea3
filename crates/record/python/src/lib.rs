//! Reads the stacks of the CPython in this process. It never takes the GIL, and runs no Python code.
//!
//! A thread that is in native code has frames that stand still, so it reads its own directly. Another thread's can change or
//! be freed at any moment, so those are read by a call that cannot fault, and twice.

mod code;
mod ffi;
mod frames;
mod interpreter;
mod layout;
mod lines;
mod modules;
mod objects;
mod threads;

pub use code::{Code, Codes};
pub use ffi::allocator::{AllocatorEvent, hear_allocator};
pub use ffi::gloo::{GlooEvent, GlooGroup, hear_gloo};
pub use ffi::symbols::finalizing_test;
pub use ffi::torch::Torch;
pub use frames::{Frames, RawFrame};
pub use interpreter::{Interpreter, Unreadable};
pub use modules::{Module, ModulePaths};
pub use threads::Thread;
