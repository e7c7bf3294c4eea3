//! The driver's calls that launch, copy, capture or wait, as they are made. The agent is told of each launch.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::{ApiLayer, CallRole, CopyKind, Host, call_verb};
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashSet;

use crate::by_call::ByCall;
use crate::ffi::{Call, Cupti, subscriber};

thread_local! {
    /// The launch that this thread is in.
    static UNDER_WAY: Cell<Option<u64>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DriverCall {
    Kernel {
        has_config: bool,
    },
    Graph,
    /// To or from the host, which tells where a step takes its input or gives its result.
    Copy(CopyKind),
    BeginCapture,
    EndCapture,
    /// Of an executable graph, where CUPTI does not tell of each node's.
    Update,
    StreamWait,
    /// For the context that it names, or else the current one.
    ContextWait {
        has_context: bool,
    },
}

pub struct Launches {
    calls: ByCall<DriverCall>,
    has_callbacks: AtomicBool,
    /// The kernels that have had a programmatic dependent launch. Names serve for a graph's nodes too, which ids would not.
    overlapping: Mutex<FxHashSet<Box<[u8]>>>,
}

impl Launches {
    pub fn new(cupti: &Cupti) -> Launches {
        let known = |name: &str| match call_verb(name) {
            // That of `_ptsz` is another stream under the same handle.
            _ if name == "cuStreamSynchronize" => Some(DriverCall::StreamWait),
            _ if name == "cuCtxSynchronize" => Some(DriverCall::ContextWait { has_context: false }),
            _ if name == "cuCtxSynchronize_v2" => Some(DriverCall::ContextWait { has_context: true }),
            "LaunchKernel" | "LaunchCooperativeKernel" => Some(DriverCall::Kernel { has_config: false }),
            "GraphExecUpdate" if !cupti.version.tells_of_updated_nodes() => Some(DriverCall::Update),
            "LaunchKernelEx" => Some(DriverCall::Kernel { has_config: true }),
            verb if verb.starts_with("MemcpyHtoD") => Some(DriverCall::Copy(CopyKind::HostToDevice)),
            verb if verb.starts_with("MemcpyDtoH") => Some(DriverCall::Copy(CopyKind::DeviceToHost)),
            _ => match CallRole::of_call(name) {
                CallRole::GraphLaunch => Some(DriverCall::Graph),
                CallRole::BeginCapture => Some(DriverCall::BeginCapture),
                CallRole::EndCapture => Some(DriverCall::EndCapture),
                _ => None,
            },
        };
        let calls = cupti
            .calls_of(ApiLayer::Driver)
            .filter_map(|(id, name)| Some(((ApiLayer::Driver, id), known(&name)?)))
            .collect();
        Launches { calls, has_callbacks: AtomicBool::new(false), overlapping: Mutex::default() }
    }

    /// Callbacks cost time, so this is not called before the first window.
    pub fn watch(&self, cupti: &Cupti) {
        if !self.has_callbacks.swap(true, Relaxed) {
            subscriber::watch(cupti, self.calls.calls());
        }
    }

    /// These calls are rare, and matter outside windows too.
    pub fn watch_graphs(&self, cupti: &Cupti) {
        let is_of_graphs = |call| {
            matches!(call, DriverCall::Graph | DriverCall::BeginCapture | DriverCall::EndCapture | DriverCall::Update)
        };
        subscriber::watch(cupti, self.calls.all().filter(|own| is_of_graphs(own.1)).map(|own| own.0));
    }

    #[inline]
    pub fn call(&self, call: Call) -> Option<DriverCall> {
        self.calls.get(call)
    }

    /// A graph has the empty name.
    #[inline]
    pub fn begin(&self, correlation: u64, name: &[u8], host: &dyn Host) {
        UNDER_WAY.set(Some(correlation));
        host.launching(correlation, name);
    }

    /// A launch that makes a node of a graph is being captured, and gives the GPU no work.
    #[inline]
    pub fn end(&self, has_work: bool, host: &dyn Host) {
        UNDER_WAY.take().filter(|_| !has_work).inspect(|&correlation| host.cancel_launch(correlation));
    }

    pub fn note_overlapping(&self, name: &[u8]) {
        let mut names = lock(&self.overlapping);
        if !names.contains(name) {
            names.insert(name.into());
        }
    }

    pub fn may_overlap(&self, name: &[u8]) -> bool {
        lock(&self.overlapping).contains(name)
    }
}
