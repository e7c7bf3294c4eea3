//! The things that happen in a traced process. Ids of threads, streams and correlations are scoped to that process.

use serde::{Deserialize, Serialize};

use crate::NameId;

/// Nanoseconds: on the host's monotonic clock inside the agent, and since the run began once read back.
pub type Nanos = i64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: Nanos,
    pub end: Nanos,
}

impl Span {
    /// Stands for times that cannot be true. [`crate::replay`] counts such events and keeps them from the sinks.
    pub const IMPOSSIBLE: Span = Span { start: Nanos::MIN, end: Nanos::MIN };

    /// 73 years either way, so that sums and differences of two possible times never overflow.
    const LIMIT: Nanos = 1 << 61;

    pub fn new(start: Nanos, end: Nanos) -> Self {
        Span { start, end }
    }

    pub fn duration(self) -> Nanos {
        self.end.wrapping_sub(self.start)
    }

    /// Ends included.
    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// To touch is not enough, except for a moment.
    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end || self.contains(other)
    }

    /// The shortest span that contains both.
    pub fn union(self, other: Span) -> Span {
        Span::new(self.start.min(other.start), self.end.max(other.end))
    }

    pub fn shifted(self, by: Nanos) -> Span {
        Span::new(self.start.saturating_add(by), self.end.saturating_add(by))
    }

    pub fn is_possible(self) -> bool {
        -Self::LIMIT < self.start && self.start <= self.end && self.end < Self::LIMIT
    }

    /// Whether a clock can have given these times. Vendors write 0 and values from 2^63 up for "no time".
    pub fn was_measured(self) -> bool {
        self.start > 0 && self.is_possible()
    }
}

/// Where on the GPUs a piece of work ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Queue {
    pub device: u32,
    pub context: u32,
    pub stream: u32,
    /// A part of the context with multiprocessors of its own, or 0.
    #[serde(default)]
    pub green_context: u32,
}

/// The correlation of what has no counterpart, such as a migration of managed memory.
pub const NO_CORRELATION: u64 = u64::MAX;

/// What kernels, copies and memsets have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GpuWork {
    pub span: Span,
    pub queue: Queue,
    /// That of the call that asked for the work. All the work of one graph launch shares it.
    pub correlation: u64,
    /// The graph that the work is a node of, or 0.
    pub graph: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub work: GpuWork,
    /// As the linker knows it, unless another profiler kept only its text. See [`crate::Names::kernel`].
    pub name: NameId,
    /// In blocks. This and the block are zeroes where the trace does not tell.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    pub registers_per_thread: Option<u32>,
    pub static_shared_bytes: Option<u32>,
    pub dynamic_shared_bytes: Option<u32>,
    pub local_bytes_per_thread: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memcpy {
    pub work: GpuWork,
    pub bytes: Option<u64>,
    pub kind: CopyKind,
    pub source: MemoryKind,
    pub destination: MemoryKind,
    /// Source and destination device. They differ only in a peer-to-peer copy.
    pub devices: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memset {
    pub work: GpuWork,
    pub bytes: Option<u64>,
    pub value: u32,
    pub memory: MemoryKind,
}

/// A call into the vendor's runtime or driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ApiCall {
    pub span: Span,
    pub thread: u32,
    pub correlation: u64,
    pub name: NameId,
    pub layer: ApiLayer,
    pub role: CallRole,
    /// The vendor's status, where the trace tells it; 0 is success.
    pub result: Option<u32>,
}

impl ApiCall {
    pub fn failed(&self) -> bool {
        self.result.is_some_and(|result| result != 0)
    }
}

/// A stretch of time that the program named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Range {
    pub span: Span,
    pub thread: u32,
    pub end_thread: u32,
    pub domain: NameId,
    pub name: NameId,
    pub style: RangeStyle,
    /// The program never closed it, so it ends when the process was last seen.
    pub open: bool,
}

/// A moment that the program named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mark {
    pub time: Nanos,
    pub thread: u32,
    pub domain: NameId,
    pub name: NameId,
}

impl Mark {
    pub fn span(&self) -> Span {
        Span::new(self.time, self.time)
    }
}

/// What a counter came to. It is always finite, and so has an equality.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figure(f64);

impl Eq for Figure {}

impl Figure {
    /// `None` for what vendors give in place of a value: NaN, or an infinity.
    pub fn new(value: f64) -> Option<Figure> {
        value.is_finite().then_some(Figure(value))
    }

    pub fn get(self) -> f64 {
        self.0
    }
}

/// One counter of one launch of a kernel. Those of a launch come one after another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measurement {
    /// Its span is the time that measuring took, which is far longer than the kernel's own.
    pub work: GpuWork,
    pub kernel: NameId,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// [`crate::Process::counter`] describes it.
    pub counter: NameId,
    /// `None` was not measured: it is not 0.
    pub value: Option<Figure>,
}

/// One counter of a whole device, over a stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub span: Span,
    pub device: u32,
    pub counter: NameId,
    pub value: Option<Figure>,
}

/// A framework's operator, such as `aten::mm`, while it ran on the host. Those of a thread nest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operator {
    pub span: Span,
    pub thread: u32,
    pub name: NameId,
    /// Of its inputs, as in `[[8, 64], []]`, or empty where they were not asked for.
    pub shapes: NameId,
}

/// What a communication library was asked to do. It is no event of its own: it says what some kernels were for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Collective {
    /// That of the library's call in which `thread` launched the kernels. The collectives of a group share it.
    pub span: Span,
    pub thread: u32,
    /// That of the kernel, where the trace tells it outright. The span is then the kernel's.
    pub correlation: u64,
    /// As the library calls it, such as `AllReduce`.
    pub operation: NameId,
    /// The same text on every rank, or empty if the library does not tell.
    pub communicator: NameId,
    /// How many collectives this rank had begun on the communicator before, recorded or not.
    pub sequence: Option<u64>,
    pub bytes: Option<u64>,
    /// How many the communicator has.
    pub ranks: Option<u32>,
}

/// An enum whose numbers are stored in recordings, and so never change. The first variant stands for unknown numbers.
macro_rules! stored_enum {
    ($(#[$doc:meta])* $name:ident {
        $(#[$first_doc:meta])* $first:ident = 0 => $first_label:literal,
        $($(#[$variant_doc:meta])* $variant:ident = $code:literal => $label:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name {
            $(#[$first_doc])* #[default] $first = 0,
            $($(#[$variant_doc])* $variant = $code,)*
        }

        impl $name {
            pub fn from_code(code: i64) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::$first,
                }
            }

            pub fn label(self) -> &'static str {
                match self {
                    Self::$first => $first_label,
                    $(Self::$variant => $label,)*
                }
            }
        }
    };
}

stored_enum!(CopyKind {
    Unknown = 0 => "Unknown",
    HostToDevice = 1 => "Host-to-Device",
    DeviceToHost = 2 => "Device-to-Host",
    HostToArray = 3 => "Host-to-Array",
    ArrayToHost = 4 => "Array-to-Host",
    ArrayToArray = 5 => "Array-to-Array",
    ArrayToDevice = 6 => "Array-to-Device",
    DeviceToArray = 7 => "Device-to-Array",
    DeviceToDevice = 8 => "Device-to-Device",
    HostToHost = 9 => "Host-to-Host",
    PeerToPeer = 10 => "Peer-to-Peer",
    UnifiedHostToDevice = 11 => "Unified Host-to-Device",
    UnifiedDeviceToHost = 12 => "Unified Device-to-Host",
    UnifiedDeviceToDevice = 13 => "Unified Device-to-Device",
});

impl CopyKind {
    /// As CUDA's own tools and PyTorch shorten it, as in "HtoD".
    pub fn abbreviation(self) -> Option<&'static str> {
        const FROM_ONE: [&str; 10] = ["HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"];
        FROM_ONE.get((self as usize).checked_sub(1)?).copied()
    }
}

stored_enum!(MemoryKind {
    Unknown = 0 => "Unknown",
    Pageable = 1 => "Pageable",
    Pinned = 2 => "Pinned",
    Device = 3 => "Device",
    Array = 4 => "Array",
    Managed = 5 => "Managed",
    DeviceStatic = 6 => "Device Static",
    ManagedStatic = 7 => "Managed Static",
    /// The trace has no such field, whereas `Unknown` is the vendor's own answer.
    Unrecorded = 8 => "",
});

stored_enum!(ApiLayer {
    Runtime = 0 => "runtime",
    Driver = 1 => "driver",
});

stored_enum!(
    /// What a call is for, so that nothing above a backend has to know the vendor's names.
    CallRole {
        Other = 0 => "other",
        Launch = 1 => "launch",
        GraphLaunch = 2 => "graph launch",
        Copy = 3 => "copy",
        Memset = 4 => "memset",
        /// Allocates, maps, pins or frees.
        Allocate = 5 => "allocate",
        Wait = 6 => "wait",
        /// From here to the matching end, launches go into a graph and do not run.
        BeginCapture = 7 => "begin capture",
        EndCapture = 8 => "end capture",
    }
);

stored_enum!(RangeStyle {
    PushPop = 0 => "PushPop",
    StartEnd = 1 => "StartEnd",
});
