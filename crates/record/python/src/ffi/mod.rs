//! This crate's only `unsafe`: the interpreter's symbols and its memory.
#![allow(unsafe_code)]

pub mod allocator;
pub mod deallocation;
pub mod gloo;
pub mod memory;
pub mod symbols;
pub mod torch;
