//! The thread that reads the sensors.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use gpu_prof_core::{Batch, Device, GpuMetric, NameId, Sensors};
use gpu_prof_native::NoFork;
use gpu_prof_recording::Meta;
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;

use super::log::Log;
use crate::queue::{Message, Queue};
use crate::source::Output;

/// The sensors change no more often.
const PERIOD: Duration = Duration::from_millis(100);
/// The energy counter, which takes milliseconds to read, is read only as the samples are written.
const WRITE_INTERVAL: Duration = Duration::from_secs(1);
const WRITE_TIMEOUT: Duration = Duration::from_millis(250);
/// The library may be starting.
const END_TIMEOUT: Duration = Duration::from_secs(1);

/// A sender in one is dropped when that is done.
pub enum Request {
    Described(Device),
    Used(u32),
    WindowOpened,
    Write(Sender<()>),
    End(Sender<()>),
}

fn wait_for(requests: &Sender<Request>, request: fn(Sender<()>) -> Request, timeout: Duration) {
    let (done, answer) = crossbeam_channel::bounded(1);
    if requests.send(request(done)).is_ok() {
        _ = answer.recv_timeout(timeout);
    }
}

pub fn write_now(requests: &Sender<Request>) {
    wait_for(requests, Request::Write, WRITE_TIMEOUT);
}

/// Has the last reading taken before what is loaded now is torn down.
pub fn end_at_exit(requests: Sender<Request>) {
    gpu_prof_native::at_exit(move || wait_for(&requests, Request::End, END_TIMEOUT));
}

struct Gpu {
    id: u32,
    sensors: Box<dyn Sensors>,
    log: Log,
}

pub struct Sampler<'a> {
    is_periodic: bool,
    requests: Sender<Request>,
    awaits_window: &'a AtomicBool,
    described: BTreeMap<u32, Device>,
    /// Those that are used, and whose sensors have not been sought yet.
    wanted: Vec<u32>,
    gpus: Vec<Gpu>,
    /// When it last wrote, unless it is between windows.
    written: Option<Instant>,
    names: BTreeMap<GpuMetric, NameId>,
}

impl<'a> Sampler<'a> {
    pub fn new(is_periodic: bool, requests: Sender<Request>, awaits_window: &'a AtomicBool) -> Self {
        let (described, wanted, gpus, written, names) = Default::default();
        Sampler { is_periodic, requests, awaits_window, described, wanted, gpus, written, names }
    }

    pub fn run<'b>(mut self, requests: Receiver<Request>, out: &dyn Fn() -> Output<'b>) {
        let (mut has_had_window, mut due) = (false, Instant::now());
        while !out().queue.closed.load(Relaxed) {
            let is_idle = self.gpus.is_empty() && self.wanted.is_empty();
            let request = if is_idle { requests.recv().ok() } else { requests.recv_deadline(due).ok() };
            let is_in_window = matches!(request, Some(Request::WindowOpened)) || out().is_in_window;
            has_had_window |= is_in_window;
            match request {
                Some(Request::Described(device)) => _ = self.described.insert(device.id, device),
                Some(Request::Used(id)) => self.wanted.push(id),
                Some(Request::Write(_done)) => {
                    self.finish_interval(out().queue);
                    continue;
                }
                Some(Request::End(_done)) => return self.finish_interval(out().queue),
                Some(Request::WindowOpened) | None => {}
            }
            let is_on = is_in_window || self.is_periodic && has_had_window;
            self.awaits_window.store(!is_on, Relaxed);
            if is_on {
                self.sample(out().queue);
            } else {
                self.finish_interval(out().queue);
                self.gpus.iter_mut().for_each(|gpu| gpu.log = Log::default());
                self.written = None;
            }
            due = Instant::now() + PERIOD;
        }
    }

    fn sample(&mut self, queue: &Queue) {
        let known = self.gpus.len();
        for id in Vec::from_iter(self.wanted.extract_if(.., |id| self.described.contains_key(id))) {
            // The vendor's library has locks, which a child would inherit.
            let (_no_fork, device) = (NoFork::begin(), &self.described[&id]);
            let sensors = gpu_prof_backend_cupti::sensors(device).or_else(|| gpu_prof_backend_rocm::sensors(device));
            self.gpus.extend(sensors.map(|sensors| Gpu { id, sensors, log: Log::default() }));
        }
        let has_new = self.gpus.len() > known;
        self.read(queue, has_new || self.written.is_none_or(|last| last.elapsed() >= WRITE_INTERVAL));
        if has_new {
            // By now the library has made the objects that it destroys at exit.
            end_at_exit(self.requests.clone());
        }
    }

    fn finish_interval(&mut self, queue: &Queue) {
        if self.written.is_some() {
            self.read(queue, true);
        }
    }

    fn read(&mut self, queue: &Queue, writes: bool) {
        for Gpu { sensors, log, .. } in &mut self.gpus {
            let _no_fork = NoFork::begin();
            let (values, total) = (sensors.read(), writes.then(|| sensors.total_energy()).flatten());
            let time = monotonic_now();
            log.add(time, values);
            log.add_energy(total, time);
        }
        if writes {
            self.write(queue);
        }
    }

    fn write(&mut self, queue: &Queue) {
        let (mut batch, mut counters) = (Batch::default(), Vec::new());
        for gpu in &mut self.gpus {
            for (metric, span, value) in gpu.log.take() {
                let name = *self.names.entry(metric).or_insert_with(|| {
                    let counter = counters.push_mut(metric.counter());
                    lock(&queue.names).intern(&counter.name)
                });
                batch.add_sampled(span, gpu.id, [(name, Some(value))]);
            }
        }
        if !counters.is_empty() {
            queue.send(Message::Meta(Meta::Counters { counters }));
        }
        if !batch.is_empty() {
            queue.send(Message::Events(batch));
        }
        self.written = Some(Instant::now());
    }
}
