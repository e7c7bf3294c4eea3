//! Which activities and calls CUPTI is to record, and switching them on and off.

use cupti_sys::*;
use gpu_prof_core::{ApiLayer, CallRole, Calls, What, call_verb};

use crate::ffi::{Cupti, Status};

const GPU_KINDS: [CUpti_ActivityKind; 4] = [
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
];
const CALL_KINDS: [CUpti_ActivityKind; 2] = [CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER];

pub type Call = (ApiLayer, u32);

pub struct Selection {
    gpu_kinds: &'static [CUpti_ActivityKind],
    call_kinds: &'static [CUpti_ActivityKind],
    single_calls: Vec<Call>,
    /// Traced even while paused. Unless a layer has such a call from the start, CUPTI silently ignores the calls of
    /// that layer that are switched on later.
    standing_calls: Vec<Call>,
    /// The calls that give the GPU work, if that is traced.
    pub submitting_calls: Vec<Call>,
    pub profiler_start: Option<u32>,
    pub profiler_stop: Option<u32>,
}

impl Selection {
    pub fn new(cupti: &Cupti, what: What) -> Selection {
        let of_layer = |layer| cupti.calls_of(layer).map(move |(id, name)| ((layer, id), name));
        let named: Vec<_> = [ApiLayer::Runtime, ApiLayer::Driver].into_iter().flat_map(of_layer).collect();
        let find = |layer, verb| {
            named.iter().find(|(call, name)| call.0 == layer && call_verb(name) == verb).map(|found| found.0)
        };
        let with_role = |is_wanted: &dyn Fn(CallRole) -> bool| {
            Vec::from_iter(named.iter().filter(|(_, name)| is_wanted(CallRole::of_call(name))).map(|(call, _)| *call))
        };
        let submits =
            |role| matches!(role, CallRole::Launch | CallRole::GraphLaunch | CallRole::Copy | CallRole::Memset);
        let mut selection = Selection {
            gpu_kinds: if what.gpu { &GPU_KINDS } else { &[] },
            call_kinds: &[],
            single_calls: Vec::new(),
            standing_calls: Vec::new(),
            submitting_calls: with_role(&|role| what.gpu && submits(role)),
            profiler_start: find(ApiLayer::Driver, "ProfilerStart").map(|call| call.1),
            profiler_stop: find(ApiLayer::Driver, "ProfilerStop").map(|call| call.1),
        };
        // Nine in ten of PyTorch's calls are trivial, so it pays to choose. Before 12.6, the decoder filters instead.
        if what.calls == Calls::All || what.calls == Calls::Working && !cupti.can_choose_calls() {
            selection.call_kinds = &CALL_KINDS;
        } else if cupti.can_choose_calls() {
            selection.standing_calls.extend(find(ApiLayer::Driver, "DriverGetVersion"));
            if what.calls == Calls::Working {
                selection.standing_calls.extend(find(ApiLayer::Runtime, "ProfilerStart"));
                selection.single_calls = with_role(&|role| role != CallRole::Other);
            }
        }
        selection
    }

    /// Whether a call of `cuDriverGetVersion` makes a record while collection is on.
    pub fn traces_canary(&self) -> bool {
        !self.call_kinds.is_empty() || !self.standing_calls.is_empty()
    }

    /// Those that need a callback before anything is switched off. Some come twice.
    pub fn calls_to_watch(&self) -> impl Iterator<Item = Call> {
        self.single_calls.iter().chain(&self.submitting_calls).copied()
    }

    pub fn prepare(&self, cupti: &Cupti) -> Result<(), Status> {
        self.standing_calls.iter().for_each(|&(layer, id)| cupti.set_call(layer, id, true));
        cupti.set_kind(CUPTI_ACTIVITY_KIND_DEVICE, true)
    }

    pub fn switch_kernels(&self, cupti: &Cupti, on: bool) -> Result<(), Status> {
        self.gpu_kinds.first().map_or(Ok(()), |&kernels| cupti.set_kind(kernels, on))
    }

    /// GPU work is on first and off last, so that no launch on another thread is recorded without its kernel.
    pub fn switch(&self, cupti: &Cupti, on: bool) -> Result<(), Status> {
        let set_kinds = |kinds: &[_]| kinds.iter().map(|&kind| cupti.set_kind(kind, on)).fold(Ok(()), Result::and);
        let set_calls = || {
            self.single_calls.iter().for_each(|&(layer, id)| cupti.set_call(layer, id, on));
            set_kinds(self.call_kinds)
        };
        if on { set_kinds(self.gpu_kinds).and(set_calls()) } else { set_calls().and(set_kinds(self.gpu_kinds)) }
    }
}
