//! The state of the GPUs that the process uses. Only this source's own thread calls the vendor's library.

mod log;
mod sampler;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_channel::{Receiver, Sender};
use gpu_prof_core::{Batch, Device, InFlight, MemoryCall, MemoryPool, NameId, Urgency};
use gpu_prof_system::guest::lock;
use sampler::{Request, Sampler};

use crate::queue::Queue;
use crate::source::{Output, Source};

pub struct GpuMetrics {
    is_periodic: bool,
    requests: Sender<Request>,
    /// Until the thread takes it.
    receiver: Mutex<Option<Receiver<Request>>>,
    used: Mutex<Vec<u32>>,
    /// Windows can open thousands of times a second, and the thread is woken only if it waits for one.
    awaits_window: AtomicBool,
}

impl GpuMetrics {
    pub fn new(is_periodic: bool) -> GpuMetrics {
        let (requests, receiver) = crossbeam_channel::unbounded();
        let (receiver, used) = (Some(receiver).into(), Mutex::default());
        GpuMetrics { is_periodic, requests, receiver, used, awaits_window: true.into() }
    }

    fn note_use(&self, devices: impl IntoIterator<Item = u32>) {
        let mut last = None;
        for device in devices.into_iter().filter(|&own| last.replace(own) != Some(own)) {
            let mut used = lock(&self.used);
            if !used.contains(&device) {
                used.push(device);
                _ = self.requests.send(Request::Used(device));
            }
        }
    }
}

impl Source for GpuMetrics {
    fn gpu_opened(&self, _: Output<'_>) {
        sampler::end_at_exit(self.requests.clone());
    }

    fn device_described(&self, device: &Device) {
        _ = self.requests.send(Request::Described(device.clone()));
    }

    fn window_opened(&self, _: Output<'_>) {
        if self.awaits_window.swap(false, Relaxed) {
            _ = self.requests.send(Request::WindowOpened);
        }
    }

    fn memory_call(&self, _: Output<'_>, call: MemoryCall, _: &dyn Fn() -> NameId) {
        if let MemoryCall::Allocate { request, .. } = call {
            self.note_use((request.pool != MemoryPool::Pinned).then_some(request.device));
        }
    }

    /// The first kernel may run for long.
    fn complete_in_flight(&self, _: &Queue, in_flight: &mut InFlight) {
        self.note_use(in_flight.oldest.iter().filter_map(|work| Some(work.queue?.device)));
    }

    fn written(&self, events: &Batch) {
        let measured = events.measurements.iter().map(|own| &own.work);
        self.note_use(events.gpu_work().chain(measured).map(|work| work.queue.device));
    }

    fn flush(&self, _: Output<'_>, urgency: Urgency) {
        if urgency == Urgency::Now {
            sampler::write_now(&self.requests);
        }
    }

    fn thread_name(&self) -> Option<&'static str> {
        Some("gpu-prof state")
    }

    fn work<'a>(&self, out: &dyn Fn() -> Output<'a>) {
        let Some(receiver) = lock(&self.receiver).take() else { return std::thread::park() };
        Sampler::new(self.is_periodic, self.requests.clone(), &self.awaits_window).run(receiver, out);
    }
}
