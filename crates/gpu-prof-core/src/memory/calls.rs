//! The calls that take or give back memory. CUDA's driver and HIP have the same ones, with their arguments in the same order.

use crate::MemoryPool;

/// An address may also be the handle of physical memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryCall {
    /// It has no address if there was too little memory.
    Allocate {
        request: MemoryRequest,
        address: Option<u64>,
    },
    Free {
        address: u64,
    },
    /// Physical memory lasts until each of its handles is released and each of its mappings is gone.
    Retain {
        handle: u64,
    },
    Map {
        handle: u64,
        address: u64,
    },
    Unmap {
        address: u64,
        bytes: u64,
    },
    /// Its memory goes with it.
    EndContext {
        context: u64,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryRequest {
    pub bytes: u64,
    pub device: u32,
    pub pool: MemoryPool,
    /// That which it ends with, or 0.
    pub context: u64,
    pub is_stream_ordered: bool,
}

/// Given a device, it tells the bytes in use on it, and the pid and the bytes of each process there.
pub type MemoryMeter = Box<dyn Fn(u32) -> Option<(u64, Vec<(u32, u64)>)> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryFunction {
    Allocate(MemoryPool),
    AllocateOnStream,
    AllocatePitched,
    Register,
    CreateHandle,
    Free,
    Retain,
    Map,
    Unmap,
}

/// The status that both vendors have for too little memory.
const OUT_OF_MEMORY: u32 = 2;
const LOCATION_IS_DEVICE: u32 = 1;

impl MemoryFunction {
    /// For the name of a function of HIP, or of CUDA's driver. Those from before CUDA 3.2, which have sizes of 32 bits, give none.
    pub fn named(name: &str) -> Option<MemoryFunction> {
        use MemoryFunction::*;
        let verb = name.strip_prefix("cu").or_else(|| name.strip_prefix("hip"))?.trim_end_matches("_ptsz");
        Some(match verb {
            "MemAlloc_v2" | "Malloc" | "ExtMallocWithFlags" => Allocate(MemoryPool::Device),
            "MemAllocManaged" | "MallocManaged" => Allocate(MemoryPool::Managed),
            "MemAllocHost_v2" | "MemHostAlloc" | "HostMalloc" | "HostAlloc" | "MallocHost" => {
                Allocate(MemoryPool::Pinned)
            }
            "MemAllocAsync" | "MemAllocFromPoolAsync" | "MallocAsync" | "MallocFromPoolAsync" => AllocateOnStream,
            "MemAllocPitch_v2" | "MallocPitch" => AllocatePitched,
            "MemHostRegister_v2" | "HostRegister" => Register,
            "MemCreate" => CreateHandle,
            "MemFree_v2" | "MemFreeAsync" | "MemFreeHost" | "MemHostUnregister" | "MemRelease" | "Free"
            | "FreeAsync" | "FreeHost" | "HostFree" | "HostUnregister" => Free,
            "MemRetainAllocationHandle" => Retain,
            "MemMap" => Map,
            "MemUnmap" => Unmap,
            _ => return None,
        })
    }

    /// `status` is `None` as the call begins. `argument` gives one by its place, and `read` the word at an address that the call
    /// has taken. `place` gives the thread's device and context.
    pub fn decode(
        self,
        status: Option<u32>,
        argument: impl Fn(usize) -> u64,
        read: impl Fn(u64) -> u64,
        place: impl FnOnce() -> (u32, u64),
    ) -> Option<MemoryCall> {
        use MemoryFunction::*;
        let result = |at| (status == Some(0)).then(|| read(argument(at)));
        match (self, status) {
            // Afterwards, another thread may have been given the address already.
            (Free, None) => return Some(MemoryCall::Free { address: argument(0) }),
            (Unmap, None) => return Some(MemoryCall::Unmap { address: argument(0), bytes: argument(1) }),
            (Retain, Some(0)) => return result(0).map(|handle| MemoryCall::Retain { handle }),
            (Map, Some(0)) => return Some(MemoryCall::Map { handle: argument(3), address: argument(0) }),
            (Free | Unmap | Retain | Map, _) => return None,
            (_, Some(0 | OUT_OF_MEMORY)) if argument(0) != 0 => {}
            _ => return None,
        }
        let (device, context) = place();
        // Registered memory is the program's own, and need not be readable.
        let address = if self == Register { (status == Some(0)).then(|| argument(0)) } else { result(0) };
        let mut request = MemoryRequest { bytes: argument(1), device, context, ..MemoryRequest::default() };
        match self {
            Allocate(pool) => request.pool = pool,
            AllocateOnStream => request.is_stream_ordered = true,
            AllocatePitched => request.bytes = result(1).unwrap_or(argument(2)).saturating_mul(argument(3)),
            Register => request.pool = MemoryPool::Pinned,
            _ => {
                let location = read(argument(2) + 8);
                let pool = if location as u32 == LOCATION_IS_DEVICE { MemoryPool::Device } else { MemoryPool::Pinned };
                request = MemoryRequest { device: (location >> 32) as u32, pool, context: 0, ..request };
            }
        }
        request.device = if request.pool == MemoryPool::Pinned { 0 } else { request.device };
        (request.bytes > 0).then_some(MemoryCall::Allocate { request, address })
    }
}
