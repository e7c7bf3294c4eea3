//! HIP's calls that take or give back memory.

use std::cell::Cell;
use std::sync::Arc;

use gpu_prof_core::{Host, MemoryCall, MemoryFunction, MemoryPool};
use rustc_hash::FxHashMap;

thread_local! {
    /// HIP's number for the thread's device. Asking HIP from a callback would reset the program's last error.
    static ORDINAL: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Operations {
    pub functions: FxHashMap<u32, MemoryFunction>,
    pub set_device: Option<u32>,
}

impl Operations {
    pub fn among(hip: &[(u32, String)]) -> Operations {
        Operations {
            functions: hip.iter().filter_map(|(id, name)| Some((*id, MemoryFunction::named(name)?))).collect(),
            set_device: hip.iter().find(|own| own.1 == "hipSetDevice").map(|own| own.0),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = u32> {
        self.functions.keys().copied().chain(self.set_device)
    }
}

pub struct Memory {
    pub operations: &'static Operations,
    pub host: Arc<dyn Host>,
}

impl Memory {
    pub fn hears(&self, operation: u32) -> bool {
        self.operations.set_device == Some(operation) || self.operations.functions.contains_key(&operation)
    }

    /// As for [`MemoryFunction::decode`].
    pub fn call(&self, operation: u32, status: Option<u32>, arguments: &[u64], read: impl Fn(u64) -> u64) {
        let Some(function) = self.operations.functions.get(&operation) else {
            return ORDINAL.set(if status == Some(0) { arguments[0] as u32 } else { ORDINAL.get() });
        };
        let mut call = function.decode(status, |at| arguments[at], read, || (ORDINAL.get(), 0));
        if let Some(MemoryCall::Allocate { request, .. }) = &mut call
            && request.pool != MemoryPool::Pinned
        {
            request.device = device_of(request.device, |name| std::env::var(name).ok());
        }
        call.into_iter().for_each(|call| self.host.memory_call(call));
    }
}

/// HIP's variables choose among the devices that ROCR's leaves. One that is named by its UUID keeps its place in the list.
fn device_of(ordinal: u32, variable: impl Fn(&str) -> Option<String>) -> u32 {
    let chosen = |at: u32, list: Option<String>| {
        list.and_then(|list| list.split(',').nth(at as usize)?.trim().parse().ok()).unwrap_or(at)
    };
    let of_hip = variable("HIP_VISIBLE_DEVICES").or_else(|| variable("CUDA_VISIBLE_DEVICES"));
    chosen(chosen(ordinal, of_hip), variable("ROCR_VISIBLE_DEVICES"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn hips_list_chooses_among_rocrs() {
        let variable = |name: &str| match name {
            "CUDA_VISIBLE_DEVICES" => Some("2, 0".to_owned()),
            "ROCR_VISIBLE_DEVICES" => Some("4,5,6".to_owned()),
            _ => None,
        };
        assert_eq!([0, 1].map(|ordinal| super::device_of(ordinal, variable)), [6, 4]);
        assert_eq!(super::device_of(3, |_| None), 3);
    }
}
