//! The things that happen in a traced process. Ids of threads, streams and correlations are scoped to that process.
//!
//! Each kind is declared once, here. The batch, the recording's columns, the tables, the SQL schema and the C structs
//! of plugins follow from that. Nothing that has been released may move: add fields and kinds at the end.

use serde::{Deserialize, Serialize};

use crate::field::{Stored, Type};
use crate::kind::declare_kinds;
use crate::{GpuWork, MetricValue, NameId, Nanos, Span};

// A kind is `ID => Struct in list, CONSTANT, "name of one"`. A field is `COLUMN => name: type`, with `as Type::...`
// where its Rust type does not tell enough. The first field holds the event's times.
declare_kinds! {
    0 => Kernel in kernels, KERNELS, "kernel" {
        0 => work: GpuWork,
        /// As the linker knows it, unless another profiler kept only its text.
        8 => name: NameId as Type::Symbol,
        /// In blocks. This and the block are zeroes where the trace does not tell.
        9 => grid: [u32; 3],
        /// In threads.
        12 => block: [u32; 3],
        15 => registers_per_thread: Option<u32>,
        16 => static_shared_bytes: Option<u32>,
        17 => dynamic_shared_bytes: Option<u32>,
        18 => local_bytes_per_thread: Option<u32>,
        /// Its number in its graph.
        19 => node: Option<u32>,
        /// For a node, where it was captured and then replayed. Empty where the stack of its launch tells all.
        20 => stack: NameId as Type::Stack,
        /// For a node, the ranges and operators that it was captured in.
        21 => captured_in: NameId as Type::CapturedIn,
    }

    1 => Memcpy in copies, COPIES, "copy" {
        0 => work: GpuWork,
        8 => bytes: Option<u64>,
        9 => kind: CopyKind as Type::Direction,
        10 => source: MemoryKind as Type::Memory,
        11 => destination: MemoryKind as Type::Memory,
        /// Source and destination device. They differ only in a peer-to-peer copy.
        12 => devices: [u32; 2],
        /// Its number in its graph.
        14 => node: Option<u32>,
        /// For a node, where it was captured and then replayed. Empty where the stack of its launch tells all.
        15 => stack: NameId as Type::Stack,
        /// For a node, the ranges and operators that it was captured in.
        16 => captured_in: NameId as Type::CapturedIn,
    }

    2 => Memset in memsets, MEMSETS, "memset" {
        0 => work: GpuWork,
        8 => bytes: Option<u64>,
        9 => value: u32,
        10 => memory: MemoryKind,
        /// Its number in its graph.
        11 => node: Option<u32>,
        /// For a node, where it was captured and then replayed. Empty where the stack of its launch tells all.
        12 => stack: NameId as Type::Stack,
        /// For a node, the ranges and operators that it was captured in.
        13 => captured_in: NameId as Type::CapturedIn,
    }

    /// A call into the vendor's runtime or driver.
    3 => ApiCall in calls, CALLS, "call" {
        0 => span: Span,
        3 => correlation: u64,
        /// The vendor's status, where the trace tells it; 0 is success.
        7 => result: Option<u32>,
        2 => thread: u32,
        4 => name: NameId as Type::Function,
        5 => layer: ApiLayer,
        6 => role: CallRole,
        /// Where the program made it, or empty. Each line is a frame, the innermost first: its function, its file and
        /// its line, with tabs between.
        8 => stack: NameId as Type::Stack,
    }

    /// An interval that the program named.
    4 => Range in ranges, RANGES, "range" {
        0 => span: Span,
        2 => thread: u32,
        3 => end_thread: u32 as Type::Unless { flag: 7 },
        4 => domain: NameId as Type::OptionalName,
        5 => name: NameId,
        6 => style: RangeStyle,
        /// The program never closed it, so it ends when the process was last seen.
        7 => open: bool,
    }

    /// A moment that the program named.
    5 => Mark in marks, MARKS, "mark" {
        0 => time: Nanos,
        1 => thread: u32,
        2 => domain: NameId as Type::OptionalName,
        3 => name: NameId,
    }

    /// One counter of one launch of a kernel. Those of a launch come one after another.
    6 => Measurement in measurements, MEASUREMENTS, "measurement" {
        /// Its span is the time that measuring took, which is far longer than the kernel's own.
        0 => work: GpuWork,
        /// It is missing, and not 0, where it was not measured.
        16 => value: Option<MetricValue>,
        8 => kernel: NameId as Type::Symbol,
        9 => grid: [u32; 3],
        12 => block: [u32; 3],
        /// The process describes it.
        15 => counter: NameId as Type::Counter,
    }

    /// One counter of a whole device, over an interval.
    7 => Sample in samples, SAMPLES, "sample" {
        0 => span: Span,
        4 => value: Option<MetricValue>,
        2 => device: u32,
        3 => counter: NameId as Type::Counter,
    }

    /// What a communication library was asked to do. It is no event of its own: it says what some kernels were for, or
    /// what a call waited for. A send or a receive is one too.
    8 => Collective in collectives, COLLECTIVES, "collective" {
        /// That of the library's call in which the thread launched the kernels. The collectives of a group share it.
        /// Where the host communicates, it is that of `call`.
        0 => span: Span,
        2 => thread: u32 as Type::OptionalId,
        /// That of the kernel, where the trace tells it outright. The span is then the kernel's.
        3 => correlation: u64,
        /// As the library calls it, such as `AllReduce`.
        4 => operation: NameId,
        /// The same text on every rank, or empty if the library does not tell.
        5 => communicator: NameId as Type::OptionalName,
        /// How many collectives this rank had begun on the communicator before, recorded or not. For a message, how
        /// many had gone the same way between the two ranks.
        6 => sequence: Option<u64>,
        7 => bytes: Option<u64>,
        /// How many the communicator has.
        8 => ranks: Option<u32>,
        /// Its own, in the communicator.
        9 => own_rank: Option<u32>,
        /// In the communicator: the other end of a message, or the root.
        10 => peer: Option<u32>,
        11 => tag: Option<u32>,
        12 => direction: MessageDirection,
        /// The call in which the host saw it end, such as `MPI_Wait`. Empty where kernels communicate.
        13 => call: NameId as Type::OptionalName,
        /// How many nanoseconds before `call` a nonblocking one was begun.
        14 => posted_before_ns: u64 as Type::Size,
        /// That of `call`.
        15 => stack: NameId as Type::Stack,
    }

    /// A framework's operator, such as `aten::mm`, while it ran on the host. Those of a thread nest.
    9 => Operator in operators, OPERATORS, "operator" {
        0 => span: Span,
        2 => thread: u32,
        3 => name: NameId,
        /// Of its inputs, as in `[[8, 64], []]`, or empty where they were not asked for.
        4 => shapes: NameId as Type::OptionalName,
    }

    /// Where a thread was, for as long as its samples were alike. Threads are sampled only while their process makes no
    /// GPU call. Those of one thread do not overlap, but for the loading of a module, which lies in a call.
    10 => StackSample in stack_samples, STACK_SAMPLES, "stack_sample" {
        0 => span: Span,
        2 => thread: u32,
        3 => state: ThreadState,
        4 => stack: NameId as Type::Stack,
        /// The other thread that held the GIL which this one waited for, or 0.
        5 => holder: u32 as Type::OptionalId,
        6 => holder_stack: NameId as Type::Stack,
    }

    /// Memory is taken, given back or refused. Those of a process are stored in their order.
    11 => Allocation in allocations, ALLOCATIONS, "allocation" {
        0 => time: Nanos,
        2 => bytes: u64 as Type::Size,
        /// What the whole pool holds on that device afterwards.
        3 => total: u64 as Type::Size,
        /// It is 0 for pinned memory.
        1 => device: u32,
        4 => pool: MemoryPool,
        5 => action: MemoryAction,
        /// Where it was allocated, also in the event that frees it.
        6 => stack: NameId as Type::Stack,
        /// The file that asked the driver for it, such as `libnccl.so.2`.
        7 => library: NameId as Type::OptionalName,
    }

    /// A call of a library that communicates on the host: MPI or gloo. Those of one thread do not overlap.
    12 => CommCall in comm_calls, COMM_CALLS, "comm_call" {
        0 => span: Span,
        2 => thread: u32,
        /// As in `MPI_Send` or `gloo:allreduce`.
        3 => name: NameId,
        4 => communicator: NameId as Type::OptionalName,
        /// In the communicator: the other end of a message, or the root.
        5 => peer: Option<u32>,
        /// What it sent and received. Those of a nonblocking receive are in the call that completes it.
        6 => bytes: Option<u64>,
        7 => stack: NameId as Type::Stack,
    }

    /// How often PC sampling found a warp at one instruction for one reason.
    13 => Stall in stalls, STALLS, "stall" {
        /// The samples were taken at some time in it.
        0 => span: Span,
        2 => device: u32,
        3 => kernel: NameId as Type::Symbol,
        /// Of the instruction, in bytes from the start of its function.
        4 => address: u32,
        /// As the vendor calls it, such as `long_scoreboard`.
        5 => reason: NameId,
        6 => samples: u64 as Type::Size,
        /// Each multiprocessor took a sample once in this many cycles.
        7 => period: u32,
        /// The instruction's line, and then those that it was inlined at. Empty for code without a line table.
        8 => stack: NameId as Type::Stack,
        /// The instruction that the warp waited for, or could not issue.
        9 => cause: InstructionKind,
        10 => cause_stack: NameId as Type::Stack,
        /// Then `kernel` is a function that was compiled apart from the kernels which call it.
        11 => in_device_function: bool,
    }
}

impl Allocation {
    /// Its device, or `None` for the host.
    #[inline]
    pub fn place(&self) -> Option<u32> {
        (self.pool != MemoryPool::Pinned).then_some(self.device)
    }
}

impl AnyEvent {
    /// That of a kernel, a copy or a memset.
    pub fn work(&self) -> Option<&GpuWork> {
        match self {
            AnyEvent::Kernel(Kernel { work, .. })
            | AnyEvent::Memcpy(Memcpy { work, .. })
            | AnyEvent::Memset(Memset { work, .. }) => Some(work),
            _ => None,
        }
    }
}

impl ApiCall {
    pub fn failed(&self) -> bool {
        self.result.is_some_and(|result| result != 0)
    }
}

impl Mark {
    pub fn span(&self) -> Span {
        Span::new(self.time, self.time)
    }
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
            #[inline]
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

        impl Stored for $name {
            const TYPE: Type = Type::Enum(|code| Self::from_code(code).label());

            fn to_cells(self, mut put: impl FnMut(usize, i64)) {
                put(0, self as i64);
            }

            #[inline]
            fn from_cells(cell: impl Fn(usize) -> i64) -> Self {
                Self::from_code(cell(0))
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

stored_enum!(ThreadState {
    /// Or blocked in anything but the GIL.
    Running = 0 => "running",
    WaitingForGil = 1 => "waiting for the GIL",
    /// Itself, or the holder for which it waits.
    CollectingGarbage = 2 => "collecting garbage",
    /// The driver loads or compiles GPU code, in a call of this thread.
    LoadingModule = 3 => "loading a module",
});

stored_enum!(
    /// No byte is in two of these, except that PyTorch's blocks lie in what it has reserved.
    MemoryPool {
        /// From the driver, for anything but PyTorch's caching allocator.
        Device = 0 => "device",
        /// The blocks of that allocator.
        Blocks = 1 => "PyTorch",
        Reserved = 2 => "reserved by PyTorch",
        /// On the host.
        Pinned = 3 => "pinned",
        Managed = 4 => "managed",
        /// What else the process takes of the device: its context and its code, and the unused part of the driver's pools.
        Driver = 5 => "driver",
        OtherProcesses = 6 => "other processes",
    }
);

stored_enum!(MemoryAction {
    Allocate = 0 => "allocate",
    Free = 1 => "free",
    /// From now on that stack holds this much, through changes that were not recorded one by one.
    Hold = 2 => "hold",
    Fail = 3 => "fail",
});

stored_enum!(MessageDirection {
    /// A collective of all the communicator's ranks.
    None = 0 => "",
    Send = 1 => "send",
    Receive = 2 => "receive",
});

stored_enum!(RangeStyle {
    PushPop = 0 => "PushPop",
    StartEnd = 1 => "StartEnd",
});

stored_enum!(InstructionKind {
    /// Or not known.
    Other = 0 => "",
    GlobalLoad = 1 => "global load",
    GlobalStore = 2 => "global store",
    GlobalAtomic = 3 => "global atomic",
    SharedMemory = 4 => "shared memory",
    SharedAtomic = 5 => "shared atomic",
    LocalMemory = 6 => "local memory",
    ConstantLoad = 7 => "constant load",
    Texture = 8 => "texture",
    AsyncCopy = 9 => "async copy",
    Barrier = 10 => "barrier",
    AsyncBarrier = 11 => "mbarrier",
    Fence = 12 => "fence",
    Shuffle = 13 => "shuffle",
    DoublePrecision = 14 => "double precision",
    SpecialFunction = 15 => "special function",
    MatrixMultiply = 16 => "tensor core",
});
