//! What a call is for, told from its name, so that calls added by later releases are placed too.

use crate::CallRole;

/// A call's name without its library's prefix or any suffix: `cudaFree_v3020` and `hipFree` are both `Free`.
pub fn call_verb(name: &str) -> &str {
    let name = name.trim_start_matches(|c: char| c == '_' || c.is_ascii_lowercase());
    name.split('_').next().unwrap_or(name)
}

/// What HIP puts between its prefix and the verb, as in `hipExtModuleLaunchKernel` and `hipDrvMemcpy3D`.
const QUALIFIERS: [&str; 4] = ["Drv", "Ext", "Hcc", "Module"];

const ALLOCATE: [&str; 19] = [
    "Malloc",
    "Free",
    "HostMalloc",
    "HostFree",
    "HostAlloc",
    "HostRegister",
    "HostUnregister",
    "MemAlloc",
    "MemFree",
    "MemHostAlloc",
    "MemHostRegister",
    "MemHostUnregister",
    "MemCreate",
    "MemMap",
    "MemUnmap",
    "ArrayCreate",
    "Array3DCreate",
    "MipmappedArrayCreate",
    "MipmappedArrayDestroy",
];

/// How HSA's names begin, after `hsa_` or `hsa_amd_`. None launches: a kernel is a packet that is written to a queue.
const HSA: [(CallRole, &[&str]); 4] = [
    (CallRole::Copy, &["memory_async_copy", "memory_async_batch_copy", "memory_migrate", "svm_prefetch"]),
    (CallRole::Memset, &["memory_fill"]),
    (CallRole::Wait, &["signal_wait", "signal_group_wait"]),
    (
        CallRole::Allocate,
        &[
            "memory_allocate",
            "memory_free",
            "memory_register",
            "memory_deregister",
            "memory_pool_allocate",
            "memory_pool_free",
            "memory_lock",
            "memory_unlock",
            "vmem_handle_create",
            "vmem_handle_release",
            "vmem_map",
            "vmem_unmap",
        ],
    ),
];

impl CallRole {
    pub fn of_call(name: &str) -> CallRole {
        if let Some(rest) = name.strip_prefix("hsa_") {
            return CallRole::of_hsa_call(rest.strip_prefix("amd_").unwrap_or(rest));
        }
        let verb = QUALIFIERS.iter().fold(call_verb(name), |verb, word| verb.strip_prefix(word).unwrap_or(verb));
        let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| verb.starts_with(prefix));
        match verb {
            "GraphLaunch" => CallRole::GraphLaunch,
            "MemRelease" | "ArrayDestroy" => CallRole::Allocate,
            _ if begins(&["LaunchHostFunc"]) => CallRole::Other,
            _ if begins(&["Launch"]) => CallRole::Launch,
            _ if begins(&["Memcpy", "MemPrefetch"]) => CallRole::Copy,
            _ if begins(&["Memset"]) => CallRole::Memset,
            _ if begins(&ALLOCATE) => CallRole::Allocate,
            _ if begins(&["StreamBeginCapture"]) => CallRole::BeginCapture,
            _ if begins(&["StreamEndCapture"]) => CallRole::EndCapture,
            _ if verb.ends_with("Synchronize") => CallRole::Wait,
            _ => CallRole::Other,
        }
    }

    fn of_hsa_call(name: &str) -> CallRole {
        // Not as a prefix, since `memory_copy_engine_status` only asks.
        if name == "memory_copy" {
            return CallRole::Copy;
        }
        let found = HSA.iter().find(|(_, prefixes)| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        found.map_or(CallRole::Other, |&(role, _)| role)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_placed_by_name() {
        let expected: [(CallRole, &[&str]); 8] = [
            (CallRole::Launch, &["hipLaunchKernel", "hipExtModuleLaunchKernel", "hipModuleLaunchKernel"]),
            (
                CallRole::Launch,
                &["cudaLaunchKernel_ptsz_v7000", "cudaLaunchKernelExC_v11060", "__cudaLaunchKernel_v13000"],
            ),
            (CallRole::Launch, &["cuLaunchKernelEx_ptsz", "cuLaunchCooperativeKernelMultiDevice", "cuLaunchGridAsync"]),
            (CallRole::GraphLaunch, &["cudaGraphLaunch_v10000", "cuGraphLaunch_ptsz"]),
            (CallRole::Copy, &["cudaMemcpyPeerAsync_v4000", "cuMemcpyHtoD_v2", "cudaMemcpyBatchAsync_v13000"]),
            (CallRole::Allocate, &["cudaHostAlloc_v3020", "cuMemAlloc_v2", "cuMemCreate", "cudaFreeAsync_v11020"]),
            (CallRole::Wait, &["cudaDeviceSynchronize_v3020", "cuCtxSynchronize_v2", "cuEventSynchronize"]),
            (CallRole::Other, &["cudaLaunchHostFunc_v10000", "cuGraphAddMemcpyNode", "cuMemGetAllocationGranularity"]),
        ];
        for (wanted, names) in expected {
            names.iter().for_each(|name| assert_eq!(CallRole::of_call(name), wanted, "{name}"));
        }
    }

    #[test]
    fn hip_and_hsa_calls_are_placed_too() {
        let expected = [
            (CallRole::Launch, "hipLaunchByPtr hipLaunchKernel_spt hipLaunchKernelExC hipDrvLaunchKernelEx"),
            (CallRole::Launch, "hipExtLaunchMultiKernelMultiDevice hipHccModuleLaunchKernel hipExtLaunchKernel"),
            (CallRole::Launch, "hipModuleLaunchCooperativeKernel hipLaunchCooperativeKernelMultiDevice"),
            (CallRole::GraphLaunch, "hipGraphLaunch hipGraphLaunch_spt"),
            (CallRole::Copy, "hipMemcpyWithStream hipDrvMemcpy2DUnaligned hipMemcpyAsync_spt hipMemPrefetchAsync"),
            (CallRole::Copy, "hsa_memory_copy hsa_amd_memory_async_copy hsa_amd_memory_async_copy_on_engine"),
            (CallRole::Memset, "hipMemsetD8Async hipMemset3D_spt hsa_amd_memory_fill"),
            (CallRole::Allocate, "hipExtMallocWithFlags hipExtHostAlloc hipHostMalloc hipArrayCreate hipArrayDestroy"),
            (CallRole::Allocate, "hsa_amd_memory_pool_allocate hsa_amd_memory_pool_free hsa_amd_memory_lock_to_pool"),
            (CallRole::Wait, "hipStreamSynchronize_spt hsa_signal_wait_scacquire hsa_amd_signal_wait_any"),
            (CallRole::BeginCapture, "hipStreamBeginCapture_spt hipStreamBeginCaptureToGraph"),
            (CallRole::EndCapture, "hipStreamEndCapture_spt"),
            (CallRole::Other, "hipLaunchHostFunc_spt hipDrvGraphAddMemcpyNode hipModuleLoad hipStreamWaitEvent"),
            (CallRole::Other, "__hipPushCallConfiguration hipExternalMemoryGetMappedBuffer hipArrayGetInfo"),
            (CallRole::Other, "hsa_amd_memory_copy_engine_status hsa_amd_memory_pool_get_info hsa_signal_create"),
        ];
        for (wanted, names) in expected {
            names.split(' ').for_each(|name| assert_eq!(CallRole::of_call(name), wanted, "{name}"));
        }
    }
}
