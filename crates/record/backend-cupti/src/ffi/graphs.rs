//! Copies of the program's graphs, and their nodes as plain launches.

use std::ffi::{CStr, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};

use cupti_sys::*;
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
use rustc_hash::FxHashMap;

/// Those that change what a kernel does. The others are hints, or only let it start early.
const ATTRIBUTES: [CUlaunchAttributeID; 2] = [CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION];

#[derive(Clone, Copy)]
pub struct GraphApi(&'static GraphFunctions);

/// Ours alone.
pub struct Graph(GraphApi, usize);

pub struct Executable(GraphApi, pub usize);

/// It points into its graph.
pub struct Node<'a> {
    api: GraphApi,
    work: Work,
    /// With its grid and its block.
    pub kernel: Option<(&'a [u8], [u32; 3], [u32; 3])>,
}

enum Work {
    Kernel(CUDA_KERNEL_NODE_PARAMS, Vec<CUlaunchAttribute>),
    Copy(CUDA_MEMCPY3D),
    Memset(CUDA_MEMSET_NODE_PARAMS),
}

fn ok(code: CUresult) -> Option<()> {
    (code == 0).then_some(())
}

impl GraphApi {
    pub fn load() -> Option<GraphApi> {
        // SAFETY: the driver is loaded already, and is never unloaded.
        let functions = unsafe {
            let library =
                std::mem::ManuallyDrop::new(Library::open(Some("libcuda.so.1"), RTLD_LAZY | RTLD_LOCAL).ok()?);
            GraphFunctions::from(&library).ok()?
        };
        Some(GraphApi(Box::leak(Box::new(functions))))
    }

    /// `None` for one with conditional nodes, or nodes that allocate.
    pub fn copy_of(self, graph: usize) -> Option<Graph> {
        let mut copy = null_mut();
        // SAFETY: the handle is that of a call of the program's which is under way, and it writes one handle.
        ok(unsafe { (self.0.cuGraphClone)(&mut copy, graph as _) })?;
        Some(Graph(self, copy as usize))
    }

    pub fn empty(self) -> Option<Executable> {
        let (mut graph, mut executable) = (null_mut(), null_mut());
        // SAFETY: each call writes one handle.
        unsafe {
            ok((self.0.cuGraphCreate)(&mut graph, 0))?;
            let _owner = Graph(self, graph as usize);
            ok((self.0.cuGraphInstantiateWithFlags)(&mut executable, graph, 0))?;
        }
        Some(Executable(self, executable as usize))
    }

    pub fn none(self) -> Executable {
        Executable(self, 0)
    }

    /// It fails, unless a callback names a graph for it.
    pub fn launch_none(self, stream: usize) -> bool {
        // SAFETY: the driver checks both handles.
        unsafe { (self.0.cuGraphLaunch)(null_mut(), stream as _) == 0 }
    }

    /// `ask` is called once for the count, and once for the list.
    fn list(ask: impl Fn(*mut CUgraphNode, &mut usize) -> CUresult) -> Option<Vec<CUgraphNode>> {
        let mut count = 0;
        ok(ask(null_mut(), &mut count))?;
        let mut nodes = vec![null_mut(); count];
        ok(if count == 0 { 0 } else { ask(nodes.as_mut_ptr(), &mut count) }).map(|()| nodes)
    }

    /// `None` if one of them has a graph in it.
    pub fn flat_nodes(self, graph: usize) -> Option<Vec<usize>> {
        // SAFETY: the handle is that of a call of the program's which is under way. There is room for as many nodes as the
        // count says, and a type is one integer.
        unsafe {
            let nodes = GraphApi::list(|list, count| (self.0.cuGraphGetNodes)(graph as _, list, count))?;
            let flat = |node: CUgraphNode| {
                let mut kind = 0;
                ok((self.0.cuGraphNodeGetType)(node, &mut kind))?;
                (!matches!(kind, CU_GRAPH_NODE_TYPE_GRAPH | CU_GRAPH_NODE_TYPE_CONDITIONAL)).then_some(node as usize)
            };
            nodes.into_iter().map(flat).collect()
        }
    }

    /// Each comes after those that it depends on.
    fn sorted(self, graph: CUgraph) -> Option<Vec<CUgraphNode>> {
        // SAFETY: the graph is alive, and there is room for as many nodes as the count says.
        let nodes = GraphApi::list(|list, count| unsafe { (self.0.cuGraphGetNodes)(graph, list, count) })?;
        let (mut sorted, mut is_done) = (Vec::new(), FxHashMap::default());
        let mut waiting = Vec::from_iter(nodes.into_iter().rev());
        while let Some(&node) = waiting.last() {
            match is_done.insert(node, is_done.contains_key(&node)) {
                None => waiting.extend(self.dependencies(node)?.into_iter().filter(|own| !is_done.contains_key(own))),
                Some(false) => sorted.extend(waiting.pop()),
                Some(true) => _ = waiting.pop(),
            }
        }
        Some(sorted)
    }

    fn dependencies(self, node: CUgraphNode) -> Option<Vec<CUgraphNode>> {
        // SAFETY: the node is alive, and both lists have room for as many as the count says.
        GraphApi::list(|list, count| unsafe {
            let mut edges = vec![zeroed(); *count];
            let edges = if list.is_null() { null_mut() } else { edges.as_mut_ptr() };
            (self.0.cuGraphNodeGetDependencies_v2)(node, list, edges, count)
        })
    }

    fn add_nodes<'a>(self, graph: CUgraph, context: usize, out: &mut Vec<Node<'a>>) -> Option<()> {
        for node in self.sorted(graph)? {
            // SAFETY: the node is alive, and each call writes one value of plain data.
            unsafe {
                let (mut kind, mut child, mut copy, mut memset) = (0, null_mut(), zeroed(), zeroed());
                ok((self.0.cuGraphNodeGetType)(node, &mut kind))?;
                let plain = |work| Node { api: self, work, kernel: None };
                match kind {
                    CU_GRAPH_NODE_TYPE_EMPTY => {}
                    CU_GRAPH_NODE_TYPE_KERNEL => out.push(self.kernel(node, context)?),
                    CU_GRAPH_NODE_TYPE_MEMCPY => {
                        ok((self.0.cuGraphMemcpyNodeGetParams)(node, &mut copy))?;
                        out.push(plain(Work::Copy(copy)));
                    }
                    CU_GRAPH_NODE_TYPE_MEMSET => {
                        ok((self.0.cuGraphMemsetNodeGetParams)(node, &mut memset))?;
                        out.push(plain(Work::Memset(memset)));
                    }
                    CU_GRAPH_NODE_TYPE_GRAPH => {
                        ok((self.0.cuGraphChildGraphNodeGetGraph)(node, &mut child))?;
                        self.add_nodes(child, context, out)?;
                    }
                    _ => return None,
                }
            }
        }
        Some(())
    }

    fn kernel<'a>(self, node: CUgraphNode, context: usize) -> Option<Node<'a>> {
        // SAFETY: the node is alive, and each call writes one value of plain data. A name lives as long as its kernel. An
        // attribute is its id, and its value from the ninth byte.
        unsafe {
            let (mut own, mut name): (CUDA_KERNEL_NODE_PARAMS, _) = (zeroed(), null());
            ok((self.0.cuGraphKernelNodeGetParams_v2)(node, &mut own))?;
            if own.func.is_null() {
                ok((self.0.cuKernelGetName)(&mut name, own.kern))?;
                own.func = own.kern.cast();
            } else {
                ok((self.0.cuFuncGetName)(&mut name, own.func))?;
            }
            let mut attributes = Vec::new();
            for id in ATTRIBUTES {
                let mut words = [0u64; 9];
                ok((self.0.cuGraphKernelNodeGetAttribute)(node, id, words[1..].as_mut_ptr().cast()))?;
                words[0] = id.into();
                attributes.extend((words[1] as u32 != 0).then(|| transmute::<[u64; 9], CUlaunchAttribute>(words)));
            }
            let name = (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes())?;
            let kernel =
                (name, [own.gridDimX, own.gridDimY, own.gridDimZ], [own.blockDimX, own.blockDimY, own.blockDimZ]);
            let is_here = own.ctx.is_null() || own.ctx as usize == context;
            is_here.then_some(Node { api: self, work: Work::Kernel(own, attributes), kernel: Some(kernel) })
        }
    }
}

impl Graph {
    /// In an order in which they can run. `None` unless all are kernels of that context, copies and memsets.
    pub fn nodes(&self, context: usize) -> Option<Vec<Node<'_>>> {
        let mut nodes = Vec::new();
        self.0.add_nodes(self.1 as _, context, &mut nodes).map(|()| nodes)
    }
}

impl Node<'_> {
    pub fn launch(&self, stream: usize) -> Result<(), CUresult> {
        let (functions, stream) = (self.api.0, stream as CUstream);
        // SAFETY: this is what the program has asked for, with its own arguments, which the graph keeps alive.
        let code = unsafe {
            match &self.work {
                Work::Kernel(own, attributes) => {
                    let &CUDA_KERNEL_NODE_PARAMS {
                        gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, ..
                    } = own;
                    let (attrs, count) = (attributes.as_ptr().cast_mut(), attributes.len() as u32);
                    let config = CUlaunchConfig {
                        gridDimX,
                        gridDimY,
                        gridDimZ,
                        blockDimX,
                        blockDimY,
                        blockDimZ,
                        sharedMemBytes: own.sharedMemBytes,
                        hStream: stream,
                        attrs: if count == 0 { null_mut() } else { attrs },
                        numAttrs: count,
                    };
                    let extra = if own.kernelParams.is_null() { own.extra } else { null_mut::<*mut c_void>() };
                    (functions.cuLaunchKernelEx)(&config, own.func, own.kernelParams, extra)
                }
                Work::Copy(copy) => (functions.cuMemcpy3DAsync_v2)(copy, stream),
                &Work::Memset(CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize: size, width, height }) => {
                    // A single row needs no pitch in a graph.
                    let pitch = pitch.max(width * size as usize);
                    match size {
                        1 => (functions.cuMemsetD2D8Async)(dst, pitch, value as u8, width, height, stream),
                        2 => (functions.cuMemsetD2D16Async)(dst, pitch, value as u16, width, height, stream),
                        _ => (functions.cuMemsetD2D32Async)(dst, pitch, value, width, height, stream),
                    }
                }
            }
        };
        ok(code).ok_or(code)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it is ours, and is not used again.
        unsafe { (self.0.0.cuGraphDestroy)(self.1 as _) };
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: it is ours, and is not used again. The driver lets a launch of it finish.
        unsafe { (self.0.0.cuGraphExecDestroy)(self.1 as _) };
    }
}
