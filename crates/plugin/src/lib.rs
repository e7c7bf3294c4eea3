//! Write a sink plugin for gpu-prof in Rust: implement [`TraceSink`], and call [`export_sink!`] in a `cdylib`.
//!
//! ```
//! use gpu_prof_plugin::{Batch, Options, ProcessId, Run, TraceSink};
//!
//! struct Kernels;
//!
//! impl TraceSink for Kernels {
//!     fn write(&mut self, run: &Run, _: ProcessId, batch: &Batch) -> std::io::Result<()> {
//!         batch.kernels.iter().for_each(|kernel| println!("{}", run.names.get(kernel.name)));
//!         Ok(())
//!     }
//! }
//!
//! gpu_prof_plugin::export_sink!(|_: &Options| Ok(Kernels));
//! ```
//!
//! Only the C ABI of `include/gpu_prof_plugin.h` is between the two, so a plugin need not be built with the compiler or
//! the release that gpu-prof was.

#[allow(non_camel_case_types)]
#[rustfmt::skip]
#[path = "generated/abi.rs"]
#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod description;
mod export;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod ffi;
#[doc(hidden)]
pub mod layout;

// `docs/sinks.md` lists these, and a later release keeps them.
pub use gpu_prof_core::{
    Allocation, ApiCall, ApiLayer, Batch, CallRole, Capture, CapturedIn, Collective, CommCall, Concern, CopyKind,
    Counts, Demangled, Device, Enclosing, Ending, Frame, GpuWork, GraphNode, Health, InstructionKind, Kernel, Kinds,
    Label, LabelTarget, Mark, Measurement, Memcpy, MemoryAction, MemoryKind, MemoryPool, Memset, MessageDirection,
    MetricValue, NO_CORRELATION, NameForm, NameId, Names, Nanos, Operator, Problem, ProblemKind, Process, ProcessId,
    Program, Queue, Range, RangeStyle, Run, SIMULATED_NOTICE, Sample, Span, Stack, StackSample, Stall, ThreadState,
    TraceSink,
};
pub use gpu_prof_strings::{symbol, text, units};

/// From `options` in the config, or `--sink-option`. Text is as it was written, and any other value is JSON.
pub type Options = std::collections::BTreeMap<String, String>;
