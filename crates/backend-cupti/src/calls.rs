//! What CUDA's calls are for, told from their names, so that calls added by later releases are placed too.

use gpu_prof_core::CallRole;

/// Without the library's prefix and the suffixes for versions and per-thread streams: `cudaFree_v3020` is `Free`.
pub fn stem(name: &str) -> &str {
    let name = name.trim_start_matches('_');
    let name = name.strip_prefix("cuda").or_else(|| name.strip_prefix("cu")).unwrap_or(name);
    name.split('_').next().unwrap_or(name)
}

pub fn role(name: &str) -> CallRole {
    const ALLOCATE: [&str; 13] = [
        "Malloc",
        "Free",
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
    let stem = stem(name);
    let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| stem.starts_with(prefix));
    match stem {
        "GraphLaunch" => CallRole::GraphLaunch,
        "MemRelease" => CallRole::Allocate,
        _ if begins(&["LaunchHostFunc"]) => CallRole::Other,
        _ if begins(&["Launch"]) => CallRole::Launch,
        _ if begins(&["Memcpy", "MemPrefetch"]) => CallRole::Copy,
        _ if begins(&["Memset"]) => CallRole::Memset,
        _ if begins(&ALLOCATE) => CallRole::Allocate,
        _ if begins(&["StreamBeginCapture"]) => CallRole::BeginCapture,
        _ if begins(&["StreamEndCapture"]) => CallRole::EndCapture,
        _ if stem.ends_with("Synchronize") => CallRole::Wait,
        _ => CallRole::Other,
    }
}

/// The errors that mean a kernel went wrong and took its context with it.
pub fn fault(result: u32) -> Option<&'static str> {
    Some(match result {
        700 => "an illegal memory access",
        702 => "a kernel timed out",
        710 => "a device-side assert",
        714 => "a stack error",
        715 => "an illegal instruction",
        716 => "a misaligned address",
        717 => "an invalid address space",
        718 => "an invalid program counter",
        719 => "a launch failure",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_placed_by_name() {
        let expected: [(CallRole, &[&str]); 7] = [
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
            names.iter().for_each(|name| assert_eq!(role(name), wanted, "{name}"));
        }
    }
}
