//! The things that happen in a traced process. Ids of threads, streams and correlations are scoped to that process.

use serde::{Deserialize, Serialize};

use crate::NameId;

/// Nanoseconds: on the host's monotonic clock inside the agent, and since the run began once read back.
pub type Nanos = i64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

    pub fn is_possible(self) -> bool {
        -Self::LIMIT < self.start && self.start <= self.end && self.end < Self::LIMIT
    }

    /// Whether a clock can have given these times. Vendors write 0 and values from 2^63 up for "no time".
    pub fn was_measured(self) -> bool {
        self.start > 0 && self.is_possible()
    }
}

/// Where on the GPUs a piece of work ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub device: u32,
    pub context: u32,
    pub stream: u32,
}

/// What kernels, copies and memsets have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GpuWork {
    pub span: Span,
    pub queue: Queue,
    /// That of the call that asked for the work. All the work of one graph launch shares it.
    pub correlation: u64,
    /// The graph that the work is a node of, or 0.
    pub graph: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub work: GpuWork,
    /// As the linker knows it, so mangled. See [`crate::symbol`].
    pub name: NameId,
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    pub registers_per_thread: u32,
    pub static_shared_bytes: u32,
    pub dynamic_shared_bytes: u32,
    pub local_bytes_per_thread: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memcpy {
    pub work: GpuWork,
    pub bytes: u64,
    pub kind: CopyKind,
    pub source: MemoryKind,
    pub destination: MemoryKind,
    /// Source and destination device. They differ only in a peer-to-peer copy.
    pub devices: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memset {
    pub work: GpuWork,
    pub bytes: u64,
    pub value: u32,
    pub memory: MemoryKind,
}

/// A call into the vendor's runtime or driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ApiCall {
    pub span: Span,
    pub thread: u32,
    pub correlation: u64,
    pub name: NameId,
    pub layer: ApiLayer,
    pub role: CallRole,
    /// The vendor's status; 0 is success.
    pub result: u32,
}

/// A stretch of time that the program named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    pub time: Nanos,
    pub thread: u32,
    pub domain: NameId,
    pub name: NameId,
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
});

stored_enum!(MemoryKind {
    Unknown = 0 => "Unknown",
    Pageable = 1 => "Pageable",
    Pinned = 2 => "Pinned",
    Device = 3 => "Device",
    Array = 4 => "Array",
    Managed = 5 => "Managed",
    DeviceStatic = 6 => "Device Static",
    ManagedStatic = 7 => "Managed Static",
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

/// Events of one process, by kind. They are in no particular order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Batch {
    pub kernels: Vec<Kernel>,
    pub copies: Vec<Memcpy>,
    pub memsets: Vec<Memset>,
    pub calls: Vec<ApiCall>,
    pub ranges: Vec<Range>,
    pub marks: Vec<Mark>,
}

impl Batch {
    pub fn counts(&self) -> Counts {
        Counts {
            kernels: self.kernels.len() as u64,
            copies: self.copies.len() as u64,
            memsets: self.memsets.len() as u64,
            calls: self.calls.len() as u64,
            ranges: self.ranges.len() as u64,
            marks: self.marks.len() as u64,
        }
    }

    pub fn len(&self) -> usize {
        self.counts().total() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn keep(&mut self, kinds: Kinds) {
        let length = |kind| if kinds.includes(kind) { usize::MAX } else { 0 };
        self.kernels.truncate(length(Kinds::KERNELS));
        self.copies.truncate(length(Kinds::COPIES));
        self.memsets.truncate(length(Kinds::MEMSETS));
        self.calls.truncate(length(Kinds::CALLS));
        self.ranges.truncate(length(Kinds::RANGES));
        self.marks.truncate(length(Kinds::MARKS));
    }

    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.keep(Kinds::NONE);
    }

    pub fn extend(&mut self, other: &Batch) {
        self.kernels.extend_from_slice(&other.kernels);
        self.copies.extend_from_slice(&other.copies);
        self.memsets.extend_from_slice(&other.memsets);
        self.calls.extend_from_slice(&other.calls);
        self.ranges.extend_from_slice(&other.ranges);
        self.marks.extend_from_slice(&other.marks);
    }

    pub fn gpu_work(&self) -> impl Iterator<Item = &GpuWork> {
        let kernels = self.kernels.iter().map(|kernel| &kernel.work);
        kernels.chain(self.copies.iter().map(|copy| &copy.work)).chain(self.memsets.iter().map(|memset| &memset.work))
    }
}

/// A set of kinds of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const KERNELS: Kinds = Kinds(1);
    pub const COPIES: Kinds = Kinds(2);
    pub const MEMSETS: Kinds = Kinds(4);
    pub const CALLS: Kinds = Kinds(8);
    pub const RANGES: Kinds = Kinds(16);
    pub const MARKS: Kinds = Kinds(32);
    pub const TRANSFERS: Kinds = Kinds::COPIES.and(Kinds::MEMSETS);
    pub const GPU_WORK: Kinds = Kinds::KERNELS.and(Kinds::TRANSFERS);
    pub const ALL: Kinds = Kinds(u8::MAX);

    pub const fn and(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub fn includes(self, other: Kinds) -> bool {
        self.0 & other.0 == other.0
    }
}

/// How many events there are of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub kernels: u64,
    pub copies: u64,
    pub memsets: u64,
    pub calls: u64,
    pub ranges: u64,
    pub marks: u64,
}

impl Counts {
    pub fn gpu_work(self) -> u64 {
        self.kernels + self.copies + self.memsets
    }

    pub fn total(self) -> u64 {
        self.gpu_work() + self.calls + self.ranges + self.marks
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.kernels += other.kernels;
        self.copies += other.copies;
        self.memsets += other.memsets;
        self.calls += other.calls;
        self.ranges += other.ranges;
        self.marks += other.marks;
    }
}
