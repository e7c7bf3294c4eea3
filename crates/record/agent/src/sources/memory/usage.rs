//! What is taken of a device besides the process's own allocations.

use std::time::{Duration, Instant};

use gpu_prof_core::{Holder, MemoryPool, Urgency};

const INTERVAL: Duration = Duration::from_secs(1);
const LEAST_CHANGE: u64 = 4 << 20;

#[derive(Default)]
pub struct Usage {
    /// Those that the process has allocated on.
    devices: Vec<u32>,
    last: Option<Instant>,
}

impl Usage {
    pub fn note(&mut self, Holder { device, pool, .. }: Holder) {
        if pool != MemoryPool::Pinned && !self.devices.contains(&device) {
            self.devices.push(device);
        }
    }

    /// The devices that are to be measured now.
    pub fn take_due(&mut self, urgency: Urgency) -> Vec<u32> {
        if self.devices.is_empty()
            || urgency == Urgency::Routine && self.last.is_some_and(|own| own.elapsed() < INTERVAL)
        {
            return Vec::new();
        }
        self.last = Some(Instant::now());
        self.devices.clone()
    }
}

/// `own` is what the process has allocated. The rest is from a [`gpu_prof_core::MemoryMeter`].
pub fn beside(own: u64, (used, processes): (u64, Vec<(u32, u64)>)) -> Vec<(MemoryPool, u64)> {
    let by_pid = processes.iter().find(|process| process.0 == std::process::id());
    // In a container, the pids are the host's.
    let by_size = || processes.iter().filter(|process| process.1 >= own).min_by_key(|process| process.1);
    let Some(&(_, whole)) = by_pid.or_else(by_size).filter(|process| process.1 <= used) else { return Vec::new() };
    // A few megabytes are in use that no process is named for.
    let others = Some(used - whole).filter(|&rest| processes.len() > 1 || rest > 64 * LEAST_CHANGE).unwrap_or(0);
    vec![(MemoryPool::Driver, whole.saturating_sub(own)), (MemoryPool::OtherProcesses, others)]
}

pub fn has_changed(before: u64, now: u64) -> bool {
    before.abs_diff(now) >= LEAST_CHANGE
}
