//! Tells the agent of the calls that get a stack, on the threads that make them.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cupti_sys::CUPTI_CBID_RESOURCE_MODULE_LOADED;
use gpu_prof_core::{ApiLayer, CallRole, Host, call_verb};

use crate::by_call::ByCall;
use crate::ffi::{Call, Cupti, subscriber};

/// How the driver's calls begin that may load or compile a module.
const LOADING: [&str; 6] =
    ["ModuleLoad", "ModuleGetFunction", "LibraryLoad", "LibraryGetModule", "KernelGetFunction", "FuncLoad"];

#[derive(Clone, Copy)]
struct UnderWay {
    call: Call,
    correlation: u32,
    has_loaded_module: bool,
}

thread_local! {
    /// The outermost. The driver's calls within one of the runtime's have its correlation.
    static UNDER_WAY: Cell<Option<UnderWay>> = const { Cell::new(None) };
}

pub struct StackCalls {
    calls: ByCall<()>,
    has_callbacks: AtomicBool,
}

impl StackCalls {
    pub fn new(cupti: &Cupti, layers: &[ApiLayer]) -> StackCalls {
        let is_wanted = |layer, name: &str| match (layer, CallRole::of_call(name)) {
            (ApiLayer::Driver, CallRole::Other) => LOADING.iter().any(|start| call_verb(name).starts_with(start)),
            // The driver's launch has a callback anyway, and a second would cost each launch as much again.
            (ApiLayer::Runtime, CallRole::Other | CallRole::Launch | CallRole::GraphLaunch) => false,
            _ => true,
        };
        let of_layer =
            |layer| cupti.calls_of(layer).filter(move |own| is_wanted(layer, &own.1)).map(move |own| (layer, own.0));
        let calls = layers.iter().copied().flat_map(of_layer).collect();
        StackCalls { calls, has_callbacks: AtomicBool::new(false) }
    }

    /// Callbacks cost time, so this is not called before the first window.
    pub fn watch(&self, cupti: &Cupti) {
        if !self.has_callbacks.swap(true, Relaxed) {
            subscriber::watch(cupti, self.calls.calls());
            subscriber::watch_resource(cupti, CUPTI_CBID_RESOURCE_MODULE_LOADED);
        }
    }

    #[inline]
    pub fn enter(&self, call: Call, correlation: u32, host: &dyn Host) {
        let outer = UNDER_WAY.get();
        if self.calls.has(call) && outer.is_none_or(|outer| outer.correlation != correlation) {
            outer.inspect(|outer| host.call_ends(outer.has_loaded_module));
            UNDER_WAY.set(Some(UnderWay { call, correlation, has_loaded_module: false }));
            host.call_begins(correlation.into());
        }
    }

    #[inline]
    pub fn leave(&self, call: Call, host: &dyn Host) {
        if let Some(own) = UNDER_WAY.get().filter(|own| own.call == call) {
            UNDER_WAY.set(None);
            host.call_ends(own.has_loaded_module);
        }
    }
}

/// With lazy loading, that happens within the first launch of a kernel.
pub fn module_loaded() {
    UNDER_WAY.set(UNDER_WAY.get().map(|own| UnderWay { has_loaded_module: true, ..own }));
}
