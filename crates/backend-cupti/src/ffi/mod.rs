//! Every call into NVIDIA's libraries, and every call out of them, behind safe functions.
#![allow(unsafe_code)]

pub mod callbacks;
mod cupti;
mod driver;
pub mod memory;

pub use cupti::{Cupti, Status};
pub use driver::{Driver, Gpu};

/// libloading's own message says only "dlopen failed".
fn loader_message(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
