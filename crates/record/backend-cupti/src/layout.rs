//! CUPTI's versions, and where each keeps the fields that we read.
//!
//! Fields are read at the offsets of CUDA 12.0 or 13.0, since minor releases only append to a record.

use std::fmt;
use std::mem::offset_of;

use cupti_sys::{v12, v13};

/// A release of CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}

/// As `cuptiGetVersion` gives it: a serial number up to CUDA 12, and MMmmpp from 13 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u32);

impl Version {
    /// CUDA 11.8 has this number too, and `Cupti::load` refuses it.
    pub const FIRST_OF_12: Version = Version(18);

    /// `None` before CUDA 12.
    pub fn release(self) -> Option<Release> {
        let (major, minor) = match self.0 {
            0..18 => return None,
            18..28 => (12, self.0 - 18),
            28..10_000 => (12, 9),
            number => (number / 10_000, number / 100 % 100),
        };
        Some(Release { major, minor })
    }

    /// Kineto's source says that a buffer which is declined can crash the releases before 12.9.
    pub fn can_decline_buffers(self) -> bool {
        self.0 >= 27
    }

    pub fn tells_of_updated_nodes(self) -> bool {
        self.0 >= 130_000
    }

    pub fn can_keep_latest_samples(self) -> bool {
        self.0 >= 26
    }

    /// `None` for a major release that we do not know, whose records may differ in any way.
    pub fn layout(self) -> Option<&'static Layout> {
        match self.release()?.major {
            12 => Some(&CUDA_12),
            13 => Some(&CUDA_13),
            _ => None,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.release() {
            Some(release) => write!(out, "CUPTI {release}"),
            None => write!(out, "CUPTI version {} (before CUDA 12)", self.0),
        }
    }
}

/// Declares a struct of offsets for each record, and fills them in for each major release from its bindings.
macro_rules! layouts {
    ($($field:ident: $offsets:ident = $old:ident | $new:ident { $($name:ident: $c_name:ident),* $(,)? })*) => {
        pub struct Layout { $(pub $field: $offsets,)* }
        $(pub struct $offsets { $(pub $name: usize,)* })*
        static CUDA_12: Layout = Layout { $($field: $offsets { $($name: offset_of!(v12::$old, $c_name),)* },)* };
        static CUDA_13: Layout = Layout { $($field: $offsets { $($name: offset_of!(v13::$new, $c_name),)* },)* };
    };
}

layouts! {
    kernel: KernelAt = CUpti_ActivityKernel9 | CUpti_ActivityKernel10 {
        start: start, end: end, device: deviceId, context: contextId, stream: streamId, correlation: correlationId,
        graph: graphId, node: graphNodeId, name: name, grid: gridX, block: blockX, registers: registersPerThread,
        static_shared: staticSharedMemory, dynamic_shared: dynamicSharedMemory, local: localMemoryPerThread,
        completed: completed, queued: queued, submitted: submitted,
    }
    copy: CopyAt = CUpti_ActivityMemcpy5 | CUpti_ActivityMemcpy6 {
        start: start, end: end, device: deviceId, context: contextId, stream: streamId, correlation: correlationId,
        graph: graphId, node: graphNodeId, bytes: bytes, kind: copyKind, source: srcKind, destination: dstKind,
    }
    peer_copy: PeerCopyAt = CUpti_ActivityMemcpyPtoP4 | CUpti_ActivityMemcpyPtoP4 {
        start: start, end: end, device: deviceId, context: contextId, stream: streamId, correlation: correlationId,
        graph: graphId, node: graphNodeId, bytes: bytes, kind: copyKind, source: srcKind, destination: dstKind,
        source_device: srcDeviceId, destination_device: dstDeviceId,
    }
    memset: MemsetAt = CUpti_ActivityMemset4 | CUpti_ActivityMemset4 {
        start: start, end: end, device: deviceId, context: contextId, stream: streamId, correlation: correlationId,
        graph: graphId, node: graphNodeId, bytes: bytes, value: value, memory: memoryKind,
    }
    graph: GraphAt = CUpti_ActivityGraphTrace | CUpti_ActivityGraphTrace2 {
        start: start, end: end, device: deviceId, context: contextId, stream: streamId, correlation: correlationId,
        graph: graphId,
    }
    call: CallAt = CUpti_ActivityAPI | CUpti_ActivityAPI {
        start: start, end: end, id: cbid, thread: threadId, correlation: correlationId, result: returnValue,
    }
    device: DeviceAt = CUpti_ActivityDevice4 | CUpti_ActivityDevice5 {
        id: id, name: name, uuid: uuid, visible: isCudaVisible, major: computeCapabilityMajor,
        minor: computeCapabilityMinor, memory: globalMemorySize, bandwidth: globalMemoryBandwidth, l2: l2CacheSize,
        clock: coreClockRate, multiprocessors: numMultiprocessors, warp: numThreadsPerWarp,
        warps: maxWarpsPerMultiprocessor, blocks: maxBlocksPerMultiprocessor, registers: maxRegistersPerMultiprocessor,
        shared: maxSharedMemoryPerMultiprocessor, threads: maxThreadsPerBlock,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_name_their_release_and_unknown_ones_have_no_layout() {
        let names = [18, 22, 24, 28, 130_001, 130_501].map(|number| Version(number).to_string());
        assert_eq!(names, ["CUPTI 12.0", "CUPTI 12.4", "CUPTI 12.6", "CUPTI 12.9", "CUPTI 13.0", "CUPTI 13.5"]);
        assert_eq!(
            [17, 18, 130_900, 140_000].map(|number| Version(number).layout().is_some()),
            [false, true, true, false]
        );
    }
}
