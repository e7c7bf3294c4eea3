//! The callbacks that measuring needs, for the agent's subscriber and for one of the library's own.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, PoisonError, RwLock};

use cupti_sys::*;

use super::graphs::{GraphCall, Replay};
use super::measuring::{Call, Kernel, Listener, Measuring, Watched};
use crate::ffi::{Cupti, Profiler, Status};

/// Stands for the calling thread's default stream.
const STREAM_PER_THREAD: usize = 2;

pub(crate) fn enable(
    cupti: &Cupti,
    subscriber: CUpti_SubscriberHandle,
    calls: impl Iterator<Item = u32>,
) -> Result<(), Status> {
    // SAFETY: the subscriber is the caller's own.
    let enable = |domain, id| cupti.check(unsafe { (cupti.functions.cuptiEnableCallback)(1, subscriber, domain, id) });
    // CUPTI refuses some calls that it has a name for.
    calls.for_each(|id| _ = enable(CUPTI_CB_DOMAIN_DRIVER_API, id));
    enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED)?;
    enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
}

/// Tells `listener` of a callback, if it is one of those that [`enable`] asks for.
///
/// # Safety
/// The arguments are those of a callback that is under way.
#[inline]
pub(crate) unsafe fn deliver(
    listener: &dyn Listener,
    domain: CUpti_CallbackDomain,
    id: CUpti_CallbackId,
    data: *const c_void,
) {
    // SAFETY: each domain has its type of data, and each kind of launch its type of parameters.
    unsafe {
        let context = || (*data.cast::<CUpti_ResourceData>()).context as usize;
        match (domain, id) {
            (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED) => listener.context_created(context()),
            (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) => {
                listener.context_ends(context())
            }
            (CUPTI_CB_DOMAIN_DRIVER_API, _) => {
                let (Some(measuring), data) = (listener.measuring(), &*data.cast::<CUpti_CallbackData>()) else {
                    return;
                };
                let Some(watched) = measuring.watched(id) else { return };
                if data.callbackSite == CUPTI_API_EXIT {
                    let failed =
                        data.functionReturnValue.cast::<CUresult>().as_ref().is_some_and(|&result| result != 0);
                    measuring.leave(watched, failed, listener);
                    if let Watched::Graph(call) = watched {
                        graph_call_ends(measuring, call, data, failed);
                    }
                    return;
                }
                match watched {
                    Watched::Graph(GraphCall::Launch { per_thread }) => {
                        graph_launch_begins(measuring, per_thread, data, listener)
                    }
                    Watched::Graph(_) => return,
                    _ => {}
                }
                let (context, correlation) = (data.context as usize, data.correlationId.into());
                measuring.enter(&Call { watched, context, correlation, kernel: kernel(watched, data) }, listener);
            }
            _ => {}
        }
    }
}

/// # Safety
/// `data` is that of a graph's launch which is beginning.
unsafe fn graph_launch_begins(
    measuring: &Measuring,
    per_thread: bool,
    data: &CUpti_CallbackData,
    listener: &dyn Listener,
) {
    let params = data.functionParams.cast::<[usize; 2]>().cast_mut();
    // SAFETY: its parameters are the graph and the stream, and lie in the driver's frame, from where it then takes them.
    unsafe {
        let Some(&[executable, stream]) = params.as_ref() else { return };
        let (mut id, stream) = (0, if stream == 0 && per_thread { STREAM_PER_THREAD } else { stream });
        if executable != 0
            && (measuring.profiler.functions.cuptiGetGraphExecId)(executable as _, &mut id) == CUPTI_SUCCESS
        {
            measuring.before_replay(Replay { executable, id, context: data.context as usize, stream }, listener);
        }
        measuring.graphs.stand_in().inspect(|&other| (*params)[0] = other);
    }
}

/// # Safety
/// `data` is that of a call which is returning, and `call` is what that call is.
unsafe fn graph_call_ends(measuring: &Measuring, call: GraphCall, data: &CUpti_CallbackData, has_failed: bool) {
    let params = data.functionParams.cast::<usize>();
    // SAFETY: the first parameter is the executable graph, or where a new one is put. The second is any graph that it takes.
    unsafe {
        match call {
            GraphCall::Launch { .. } => measuring.graphs.launch_ends(),
            _ if has_failed || params.is_null() => {}
            GraphCall::Instantiate => measuring.graphs.follow(call, *(*params as *const usize), || *params.add(1)),
            _ => measuring.graphs.follow(call, *params, || *params.add(1)),
        }
    }
}

/// # Safety
/// `data` is that of a call which is under way, and `watched` is what that call is.
#[inline]
unsafe fn kernel(watched: Watched, data: &CUpti_CallbackData) -> Option<Kernel<'_>> {
    let Watched::Launch { has_config, per_thread } = watched else { return None };
    // SAFETY: the caller's promise. A cooperative launch's parameters begin as a plain one's do.
    unsafe {
        macro_rules! shape {
            ($own:expr) => {
                (
                    [$own.gridDimX, $own.gridDimY, $own.gridDimZ],
                    [$own.blockDimX, $own.blockDimY, $own.blockDimZ],
                    $own.hStream as usize,
                )
            };
        }
        let (grid, block, stream) = if has_config {
            let config = data.functionParams.cast::<cuLaunchKernelEx_params>().as_ref()?.config.as_ref()?;
            shape!(config)
        } else {
            let params =
                Some(data.functionParams.cast::<cuLaunchKernel_params>()).filter(|params| !params.is_null())?;
            shape!((*params))
        };
        let name = (!data.symbolName.is_null()).then(|| CStr::from_ptr(data.symbolName).to_bytes())?;
        Some(Kernel { name, grid, block, stream: if stream == 0 && per_thread { STREAM_PER_THREAD } else { stream } })
    }
}

static LISTENER: RwLock<Option<Arc<dyn Listener>>> = RwLock::new(None);

/// While it lives, its listener is CUPTI's one subscriber.
pub struct Subscription {
    profiler: Profiler,
    subscriber: usize,
}

impl Subscription {
    pub fn new(
        profiler: &Profiler,
        listener: Arc<dyn Listener>,
        calls: impl Iterator<Item = u32>,
    ) -> Result<Self, Status> {
        let (cupti, mut subscriber) = (&profiler.cupti, null_mut());
        // The agent would share CUPTI, but a measured kernel must not be traced.
        if cupti.is_intercepted {
            cupti.check(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)?;
        }
        // SAFETY: the callback has the declared type, and is unsubscribed when this is dropped.
        cupti.check(unsafe { (cupti.functions.cuptiSubscribe)(&mut subscriber, Some(on_callback), null_mut()) })?;
        *LISTENER.write().unwrap_or_else(PoisonError::into_inner) = Some(listener);
        let own = Subscription { profiler: profiler.clone(), subscriber: subscriber as usize };
        enable(cupti, subscriber, calls).map(|()| own)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        LISTENER.write().unwrap_or_else(PoisonError::into_inner).take();
        // SAFETY: the subscriber is ours, and is not used again.
        unsafe { (self.profiler.functions.cuptiUnsubscribe)(self.subscriber as _) };
    }
}

unsafe extern "C" fn on_callback(
    _: *mut c_void,
    domain: CUpti_CallbackDomain,
    id: CUpti_CallbackId,
    data: *const c_void,
) {
    let Some(listener) = LISTENER.read().unwrap_or_else(PoisonError::into_inner).clone() else { return };
    gpu_prof_system::guest::guarded(|| {
        // SAFETY: these are the callback's own arguments.
        unsafe { deliver(&*listener, domain, id, data) };
        Some(())
    });
}
