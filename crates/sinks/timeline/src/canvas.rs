//! What a format has to be able to write.

use std::io;
use std::ops::Range;

use gpu_prof_core::{Nanos, ProcessId, Run, Span};
use gpu_prof_trace::InRange;

/// Slice descriptors, groups and lanes are each numbered from 0, in the order that they are added, and come before their first use.
pub trait Canvas {
    /// Which launches count for a range on a device's track of ranges.
    const IN_RANGE: InRange = InRange::Contained;

    fn open(&mut self, run: &Run) -> io::Result<()>;

    fn add_descriptor(&mut self, descriptor: &SliceDescriptor) -> io::Result<()>;

    /// No slice starts before `earliest`, which is 0 or less.
    fn begin_at(&mut self, earliest: Nanos);

    fn add_group(&mut self, group: &Group) -> io::Result<()>;

    fn add_lane(&mut self, lane: &Lane) -> io::Result<()>;

    /// On a lane, slices begin in the order of time, and nest.
    fn begin(&mut self, slice: &Slice) -> io::Result<()>;

    /// Of the lane's innermost slice. A mark has none.
    fn end(&mut self, lane: usize, time: Nanos) -> io::Result<()>;

    /// A counter has this value from then on.
    fn sample(&mut self, lane: usize, time: Nanos, value: f64) -> io::Result<()>;

    /// With all that the file must say of itself.
    fn close(&mut self, notes: &[String]) -> io::Result<()>;
}

/// The name and the arguments that many slices share.
#[derive(Clone)]
pub struct SliceDescriptor {
    pub name: String,
    pub arguments: Vec<(String, Argument)>,
}

#[derive(Clone)]
pub enum Argument {
    Number(u64),
    Real(f64),
    Text(String),
    /// A frame on each line. It is too long for a format that repeats arguments for each slice.
    Stack(String),
    Shape([u32; 3]),
}

/// A process, or one of its devices.
pub struct Group {
    pub name: String,
    /// The process's pid, unless that is taken or this is a device.
    pub id: u32,
    pub process: ProcessId,
    pub rank: Option<u32>,
    pub device: Option<u32>,
    /// For a device, the group of its process.
    pub parent: Option<usize>,
    /// Lower ones are shown first.
    pub order: u32,
}

pub struct Lane {
    pub group: usize,
    pub name: String,
    /// With a thread's id, for a viewer that does not add it. The lanes of one track have the same.
    pub track_name: String,
    /// The thread's id, unless that is taken or this is no thread. No two lanes have the same.
    pub id: u32,
    pub order: u32,
    pub kind: LaneKind,
}

pub enum LaneKind {
    Thread,
    /// A stream, the ranges on a device, or room for slices that overlap those of another lane.
    Other,
    Counter {
        unit: String,
    },
}

pub struct Slice {
    pub lane: usize,
    pub descriptor: usize,
    pub category: Category,
    pub span: Span,
    pub correlation: Option<u64>,
    /// The ids of the arrows that end here, and of those that start here. An arrow starts at the earlier slice.
    pub arrows_in: Range<u64>,
    pub arrows_out: Range<u64>,
    /// For a launch, from the first start to the last end of its work.
    pub work: Option<Span>,
}

/// Of slices with the same times, the first in this order holds the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Range,
    /// It ends on another thread, so no GPU work is its own.
    HandedRange,
    Operator,
    CommCall,
    RuntimeCall,
    DriverCall,
    Mark,
    StackSample,
    Projection,
    Kernel,
    Copy,
    Memset,
    Measured,
    Sample,
}

impl Category {
    /// In the order of their numbers.
    pub const ALL: [Category; 14] = {
        use Category::*;
        [
            Range,
            HandedRange,
            Operator,
            CommCall,
            RuntimeCall,
            DriverCall,
            Mark,
            StackSample,
            Projection,
            Kernel,
            Copy,
            Memset,
            Measured,
            Sample,
        ]
    };

    /// PyTorch's, where it has one, so that queries written for its traces work.
    pub fn name(self) -> &'static str {
        match self {
            Category::Range | Category::HandedRange => "user_annotation",
            Category::Operator => "cpu_op",
            Category::CommCall => "comm_call",
            Category::RuntimeCall => "cuda_runtime",
            Category::DriverCall => "cuda_driver",
            Category::Mark => "mark",
            Category::StackSample => "stack_sample",
            Category::Projection => "gpu_user_annotation",
            Category::Kernel => "kernel",
            Category::Copy => "gpu_memcpy",
            Category::Memset => "gpu_memset",
            Category::Measured => "measured_kernel",
            Category::Sample => "sample",
        }
    }
}
