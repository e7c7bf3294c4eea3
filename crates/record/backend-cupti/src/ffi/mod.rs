//! Every call into NVIDIA's libraries, behind safe functions.
#![allow(unsafe_code)]

pub mod client;
mod cupti;
mod demo;
mod driver;
mod graphs;
pub mod memory;
mod nvml;
mod pc_sampler;
mod profiler;
pub mod subscriber;

pub use cupti::{Call, Cupti, Status};
pub use demo::Gpu;
pub use driver::Driver;
pub use graphs::{Executable, Graph, GraphApi, Node};
pub use nvml::{Nvml, sensors};
pub use pc_sampler::{Hit, PcSampler, PcSampling, Totals, checksum};
pub use profiler::{HostObject, MetricNames, Profiler, Properties, RangeProfiler, Sampler};
