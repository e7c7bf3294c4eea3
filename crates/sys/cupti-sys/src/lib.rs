//! Raw bindings to CUPTI and to the few driver calls that gpu-prof makes. Nothing is linked: a table is filled from
//! a library at run time, so one binary serves CUDA 12 and 13.
//!
//! Enums are plain constants, because a newer library returns values that these headers do not know.
#![allow(unsafe_code)]

mod tables;

#[rustfmt::skip]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    pub mod api;
    pub mod timed;
    pub mod v12;
    pub mod v13;
}

pub use generated::api::*;
/// The other records that have times. Those lie at the same offsets in CUDA 12, where its records have them.
pub use generated::timed;
/// Activity records as CUDA 12.0 and 13.0 lay them out. Later releases of each only add fields at the end.
pub use generated::{v12, v13};
pub use tables::{
    ClientFunctions, CounterFunctions, CuptiFunctions, DriverFunctions, GraphFunctions, MissingSymbol,
    PcSamplingFunctions,
};
