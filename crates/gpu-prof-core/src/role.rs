//! What a call is for, told from its name, so that calls added by later releases are placed too.

use crate::CallRole;

/// A call's name without its library's prefix or any suffix: `cudaFree_v3020` and `hipFree` are both `Free`.
pub fn call_verb(name: &str) -> &str {
    let name = name.trim_start_matches(|c: char| c == '_' || c.is_ascii_lowercase());
    name.split('_').next().unwrap_or(name)
}

impl CallRole {
    pub fn of_call(name: &str) -> CallRole {
        const LAUNCH: [&str; 5] = ["Launch", "ModuleLaunch", "ExtLaunch", "ExtModuleLaunch", "HccModuleLaunch"];
        const ALLOCATE: [&str; 16] = [
            "Malloc",
            "ExtMalloc",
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
        ];
        let verb = call_verb(name);
        let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| verb.starts_with(prefix));
        match verb {
            "GraphLaunch" => CallRole::GraphLaunch,
            "MemRelease" => CallRole::Allocate,
            _ if begins(&["LaunchHostFunc"]) => CallRole::Other,
            _ if begins(&LAUNCH) => CallRole::Launch,
            _ if begins(&["Memcpy", "MemPrefetch"]) => CallRole::Copy,
            _ if begins(&["Memset"]) => CallRole::Memset,
            _ if begins(&ALLOCATE) => CallRole::Allocate,
            _ if begins(&["StreamBeginCapture"]) => CallRole::BeginCapture,
            _ if begins(&["StreamEndCapture"]) => CallRole::EndCapture,
            _ if verb.ends_with("Synchronize") => CallRole::Wait,
            _ => CallRole::Other,
        }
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
}
