//! The callbacks in which graphs are made, changed and destroyed. They are on from the start, since servers capture then.

use std::ffi::c_void;
use std::sync::LazyLock;

use cupti_sys::*;

use crate::collection::{Notice, Tracing};
use crate::ffi::{GraphApi, subscriber};

const WATCHED: [CUpti_CallbackIdResource; 6] = [
    CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
    CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED,
];

pub(super) fn watch(tracing: &Tracing) {
    WATCHED.into_iter().for_each(|id| subscriber::watch_resource(&tracing.cupti, id));
    tracing.launches.watch_graphs(&tracing.cupti);
}

pub(super) fn is_watched(id: CUpti_CallbackId) -> bool {
    WATCHED.contains(&id)
}

/// # Safety
/// The arguments are those of a callback that is under way, and for which [`is_watched`] holds.
pub(super) unsafe fn on_graph(tracing: &Tracing, id: CUpti_CallbackId, data: *const c_void) {
    // SAFETY: that is the type of the data in this domain, and that of its descriptor in these callbacks.
    let graph = unsafe { (*data.cast::<CUpti_ResourceData>()).resourceDescriptor.cast::<CUpti_GraphData>().as_ref() };
    let Some(&CUpti_GraphData { node, originalNode: original, .. }) = graph else { return };
    let (graphs, node, original) = (&tracing.graphs, node as usize, original as usize);
    // SAFETY: it is given only nodes that are alive.
    let id_of = |node| unsafe { node_id(tracing, node) };
    match id {
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED => tracing.notice(Notice::NodeCreated(node)),
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED => graphs.node_cloned(node, original),
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING => graphs.node_destroyed(node, id_of),
        CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING => graphs.instantiating(),
        CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED => graphs.instantiated(id_of),
        // Here the original is the node of the executable graph.
        _ => id_of(original).into_iter().for_each(|id| graphs.node_updated(original, id, node)),
    }
}

/// # Safety
/// `call` is that of an update of an executable graph, which has succeeded and is returning.
pub(super) unsafe fn on_update(tracing: &Tracing, call: &CUpti_CallbackData) {
    static API: LazyLock<Option<GraphApi>> = LazyLock::new(GraphApi::load);
    // SAFETY: its first parameters are the two graphs, which are alive with their nodes. Each call writes one integer.
    unsafe {
        let Some(&[executable, graph]) = call.functionParams.cast::<[usize; 2]>().as_ref() else { return };
        let mut id = 0;
        let has_id = tracing
            .cupti
            .functions
            .cuptiGetGraphExecId
            .is_some_and(|get| get(executable as _, &mut id) == CUPTI_SUCCESS);
        let numbered = |node| Some((node, node_id(tracing, node)? as u32));
        let sources = API.and_then(|api| api.flat_nodes(graph)?.into_iter().map(numbered).collect());
        tracing.graphs.graph_updated(has_id.then_some(id), sources);
    }
}

/// # Safety
/// The node is alive.
unsafe fn node_id(tracing: &Tracing, node: usize) -> Option<u64> {
    let mut id = 0;
    // SAFETY: the caller's promise, and it writes one integer.
    (unsafe { (tracing.cupti.functions.cuptiGetGraphNodeId)(node as _, &mut id) } == CUPTI_SUCCESS).then_some(id)
}
