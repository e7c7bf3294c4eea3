//! Which activities and calls CUPTI is to record, for us and for the program's own profiler, and switching them.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cupti_sys::*;
use gpu_prof_core::{ApiLayer, CallRole, Calls, What, call_verb};
use gpu_prof_system::guest::lock;

use crate::edges::Edges;
use crate::ffi::{Call, Cupti, Status, subscriber};

const GPU_KINDS: [CUpti_ActivityKind; 4] = [
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
];
const LAYERS: [(ApiLayer, CUpti_ActivityKind); 2] =
    [(ApiLayer::Runtime, CUPTI_ACTIVITY_KIND_RUNTIME), (ApiLayer::Driver, CUPTI_ACTIVITY_KIND_DRIVER)];

/// Nine in ten of PyTorch's calls are trivial, so it pays to choose. Before 12.6, the decoder filters instead.
fn by_call(cupti: &Cupti, what: What) -> bool {
    cupti.can_choose_calls() && what.calls != Calls::All
}

/// Those whose calls we trace and have callbacks for. A callback can never be taken away safely (see `edges`), and one at each of
/// the runtime's calls would be a second for each launch. So `--every` goes by the driver's calls, which those make.
/// That needs calls to be chosen one by one: by its kind, 12.4 has no record of a driver's call that the runtime has made.
pub fn own_layers(cupti: &Cupti, what: What) -> &'static [ApiLayer] {
    if what.is_periodic && by_call(cupti, what) { &[ApiLayer::Driver] } else { &[ApiLayer::Runtime, ApiLayer::Driver] }
}

#[derive(Clone, Debug, Default)]
pub struct Activities {
    pub kinds: BTreeSet<CUpti_ActivityKind>,
    pub calls: BTreeSet<Call>,
}

impl Activities {
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty() && self.calls.is_empty()
    }

    pub fn extend(&mut self, other: &Activities) {
        self.kinds.extend(&other.kinds);
        self.calls.extend(&other.calls);
    }

    pub fn has_gpu_work(&self) -> bool {
        GPU_KINDS.iter().any(|kind| self.kinds.contains(kind))
    }

    fn without(&self, other: &Activities) -> Activities {
        Activities { kinds: &self.kinds - &other.kinds, calls: &self.calls - &other.calls }
    }
}

pub struct Selection {
    /// While a window is open.
    own: Activities,
    /// Traced even while paused. Unless a layer has such a call from the start, CUPTI silently ignores the calls of
    /// that layer that are switched on later. It also ignores them once that layer's whole kind has been switched off.
    standing: Activities,
    /// Calls are switched one by one, and never by their kind. Otherwise it is the other way round.
    by_call: bool,
    all_calls: Vec<Call>,
    /// The calls that launch, copy, allocate, wait or capture.
    working_calls: Vec<Call>,
    layers: &'static [ApiLayer],
    pub edges: Edges,
    pub profiler_start: Option<u32>,
    pub profiler_stop: Option<u32>,
    state: Mutex<State>,
    traces_kernels: AtomicBool,
}

#[derive(Default)]
pub struct State {
    pub is_on: bool,
    pub client: Activities,
    /// It holds outside windows too, and never comes back once it is off: CUPTI crashes on a graph that was instantiated without.
    pub whole_graphs: bool,
    /// GPU work is traced outside windows too, and then left out: CUPTI refuses to switch it during PC sampling.
    pub keeps_gpu_work: bool,
    enabled: Activities,
}

impl Selection {
    pub fn new(cupti: &Cupti, what: What) -> Selection {
        let of_layer = |(layer, _)| cupti.calls_of(layer).map(move |(id, name)| ((layer, id), name));
        let named: Vec<_> = LAYERS.into_iter().flat_map(of_layer).collect();
        let find = |layer, verb| {
            named.iter().find(|(call, name)| call.0 == layer && call_verb(name) == verb).map(|found| found.0)
        };
        let with_role = |is_wanted: &dyn Fn(CallRole) -> bool| {
            Vec::from_iter(named.iter().filter(|(_, name)| is_wanted(CallRole::of_call(name))).map(|(call, _)| *call))
        };
        let submits =
            |role| matches!(role, CallRole::Launch | CallRole::GraphLaunch | CallRole::Copy | CallRole::Memset);
        let by_call = by_call(cupti, what);
        let standing = [find(ApiLayer::Driver, "DriverGetVersion"), find(ApiLayer::Runtime, "ProfilerStart")];
        let standing = standing.into_iter().flatten().filter(|_| by_call).collect();
        let working_calls = with_role(&|role| role != CallRole::Other);
        let layers = own_layers(cupti, what);
        let is_traced = |call: &Call| what.calls != Calls::None && layers.contains(&call.0);
        Selection {
            layers,
            own: Activities {
                kinds: GPU_KINDS.into_iter().filter(|_| what.gpu).collect(),
                calls: working_calls.iter().copied().filter(is_traced).collect(),
            },
            standing: Activities { kinds: BTreeSet::new(), calls: standing },
            by_call,
            all_calls: with_role(&|_| true),
            working_calls,
            edges: Edges::new(&with_role(&submits)),
            profiler_start: find(ApiLayer::Driver, "ProfilerStart").map(|call| call.1),
            profiler_stop: find(ApiLayer::Driver, "ProfilerStop").map(|call| call.1),
            state: Mutex::new(State { whole_graphs: what.gpu && what.whole_graphs, ..State::default() }),
            traces_kernels: AtomicBool::new(false),
        }
    }

    /// Whether a call of `cuDriverGetVersion` makes a record while collection is on.
    pub fn traces_canary(&self) -> bool {
        self.by_call || !self.own.calls.is_empty()
    }

    /// What a client means by that kind.
    pub fn of_kind(&self, kind: CUpti_ActivityKind) -> Activities {
        match LAYERS.into_iter().find(|own| own.1 == kind) {
            Some((layer, _)) => {
                let calls = self.all_calls.iter().copied().filter(|call| call.0 == layer);
                Activities { kinds: BTreeSet::new(), calls: calls.collect() }
            }
            None => Activities { kinds: BTreeSet::from([kind]), calls: BTreeSet::new() },
        }
    }

    pub fn of_client(&self) -> Activities {
        lock(&self.state).client.clone()
    }

    pub fn prepare(&self, cupti: &Cupti) -> Result<(), Status> {
        self.change(cupti, |_| ())?;
        cupti.set_kind(CUPTI_ACTIVITY_KIND_DEVICE, true)
    }

    /// Gives each call that matters a callback, from now on.
    pub fn watch_calls(&self, cupti: &Cupti) {
        subscriber::watch(cupti, self.working_calls.iter().copied());
    }

    /// Suspends the tracing of kernels, or lets it go on.
    pub fn switch_kernels(&self, cupti: &Cupti, on: bool) -> Result<(), Status> {
        match self.traces_kernels.load(Relaxed) {
            true => cupti.set_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, on),
            false => Ok(()),
        }
    }

    /// Has CUPTI record what either of us wants once `change` is made. The client does not get a kind that CUPTI refuses.
    pub fn change(&self, cupti: &Cupti, change: impl FnOnce(&mut State)) -> Result<(), Status> {
        let mut state = lock(&self.state);
        let was_on = state.is_on;
        change(&mut state);
        let wanted = self.wanted(&state);
        let (on, off) = (wanted.without(&state.enabled), state.enabled.without(&wanted));
        let switch = || switch(cupti, &on, &off);
        let is_closing = off.has_gpu_work() || was_on && !state.is_on;
        let watched = self.working_calls.iter().copied().filter(|call| self.layers.contains(&call.0));
        let refused = match is_closing || was_on != state.is_on {
            true => self.edges.cross(!is_closing, || subscriber::watch(cupti, watched), switch),
            false => switch(),
        };
        state.enabled = wanted;
        for (kind, _) in &refused {
            state.enabled.kinds.remove(kind);
            state.client.kinds.remove(kind);
        }
        self.traces_kernels.store(state.enabled.kinds.contains(&CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), Relaxed);
        refused.into_iter().next().map_or(Ok(()), |(_, status)| Err(status))
    }

    fn wanted(&self, state: &State) -> Activities {
        let mut wanted = self.standing.clone();
        wanted.extend(&state.client);
        wanted.kinds.extend(state.whole_graphs.then_some(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
        wanted.kinds.extend(self.own.kinds.iter().filter(|_| state.keeps_gpu_work));
        if state.is_on {
            wanted.extend(&self.own);
        }
        if !self.by_call {
            let calls = std::mem::take(&mut wanted.calls);
            let has_calls = |&(layer, _): &(ApiLayer, _)| calls.iter().any(|call| call.0 == layer);
            wanted.kinds.extend(LAYERS.into_iter().filter(has_calls).map(|own| own.1));
        }
        wanted
    }
}

impl State {
    pub fn set_for_client(&mut self, activities: &Activities, on: bool) {
        if on { self.client.extend(activities) } else { self.client = self.client.without(activities) }
    }
}

/// GPU work is on first and off last, so that no launch on another thread is recorded without its kernel. Returns the kinds
/// that CUPTI refused.
fn switch(cupti: &Cupti, on: &Activities, off: &Activities) -> Vec<(CUpti_ActivityKind, Status)> {
    let mut refused = Vec::new();
    let mut set_kinds = |activities: &Activities, of_gpu_work: bool, on: bool| {
        // The devices' records are wanted for the whole run.
        let kinds = activities.kinds.iter().filter(|&&kind| on || kind != CUPTI_ACTIVITY_KIND_DEVICE);
        for &kind in kinds.filter(|kind| GPU_KINDS.contains(kind) == of_gpu_work) {
            refused.extend(cupti.set_kind(kind, on).err().map(|status| (kind, status)));
        }
    };
    set_kinds(on, true, true);
    on.calls.iter().for_each(|&(layer, id)| cupti.set_call(layer, id, true));
    set_kinds(on, false, true);
    subscriber::watch(cupti, off.calls.iter().copied());
    off.calls.iter().for_each(|&(layer, id)| cupti.set_call(layer, id, false));
    set_kinds(off, false, false);
    set_kinds(off, true, false);
    refused
}
