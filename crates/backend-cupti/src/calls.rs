//! The names and results of CUDA's calls.

use gpu_prof_core::CallRole;

/// Without the library's prefix and the suffixes for versions and per-thread streams: `cudaFree_v3020` is `Free`.
pub fn stem(name: &str) -> &str {
    let name = name.trim_start_matches('_');
    let name = name.strip_prefix("cuda").or_else(|| name.strip_prefix("cu")).unwrap_or(name);
    name.split('_').next().unwrap_or(name)
}

pub fn role(name: &str) -> CallRole {
    CallRole::of_verb(stem(name))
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
