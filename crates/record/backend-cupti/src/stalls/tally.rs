//! Adds samples up until they are written, and then gives them their lines.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use gpu_prof_core::{Batch, Fact, Host, Nanos, Span, Stall};
use gpu_prof_cubin::{TritonCache, kernel_of};
use gpu_prof_metrics::LaunchFilter;
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashMap;

use super::modules::Modules;
use crate::ffi::Hit;

/// Samples are written as soon as that keeps under 5,000 events a second, which is about 2 MB a minute.
const NANOS_FOR_AN_EVENT: Nanos = 200_000;
const MOST_EVENTS_HELD: usize = 1 << 18;

/// What the samples of one context are taken with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub device: u32,
    pub exponent: u32,
}

struct Function {
    name: String,
    is_wanted: bool,
    /// By reason and offset, which is the order that compresses best.
    samples: FxHashMap<(Arc<str>, u64), u64>,
}

pub struct Tally {
    filter: LaunchFilter,
    triton: TritonCache,
    /// By the checksum of the cubin, and the function in it.
    functions: BTreeMap<(Setting, u64, (u32, usize)), Function>,
    span: Option<Span>,
    written_at: Nanos,
}

impl Tally {
    pub fn new(filter: LaunchFilter) -> Tally {
        Tally { filter, triton: TritonCache::from_environment(), functions: BTreeMap::new(), span: None, written_at: 0 }
    }

    /// It was taken at some time in `span`.
    pub fn add(&mut self, setting: Setting, span: Span, hit: &Hit<'_>) {
        let function = self.functions.entry((setting, hit.cubin_crc, hit.function_key())).or_insert_with(|| {
            let name = hit.function();
            Function { is_wanted: self.filter.has_kernel(kernel_of(&name)), name, samples: FxHashMap::default() }
        });
        if function.is_wanted {
            *function.samples.entry((hit.reason.clone(), hit.offset)).or_default() += u64::from(hit.samples);
            self.span = Some(self.span.map_or(span, |own| own.union(span)));
        }
    }

    pub fn is_due(&self, now: Nanos) -> bool {
        let events: usize = self.functions.values().map(|own| own.samples.len()).sum();
        events >= MOST_EVENTS_HELD || now - self.written_at >= events as Nanos * NANOS_FOR_AN_EVENT
    }

    pub fn write(&mut self, now: Nanos, modules: &Mutex<Modules>, host: &dyn Host) {
        let (functions, mut batch) = (std::mem::take(&mut self.functions), Batch::default());
        let Some(span) = self.span.take() else { return };
        for ((Setting { device, exponent }, crc, _), Function { name, samples, .. }) in functions {
            let mut samples = Vec::from_iter(samples);
            samples.sort_unstable();
            // A thread that loads a module waits for one function at most.
            let (mut modules, mut files) = (lock(modules), Vec::new());
            let mut cubin = modules.find(crc, &name).filter(|_| !samples.is_empty());
            files.extend(cubin.iter_mut().flat_map(|cubin| cubin.read_lines(&name, &mut self.triton)));
            let locate =
                |((reason, offset), _): &((Arc<str>, u64), u64)| cubin.as_ref()?.locate(&name, *offset, reason);
            let places = Vec::from_iter(samples.iter().map(locate));
            drop(modules);

            files.into_iter().for_each(|(path, hash)| host.report(Fact::SourceFile { path, hash }));
            let (intern, mut kernel) = (|text: &str| host.intern(text.as_bytes()), None);
            for (((reason, offset), samples), place) in samples.into_iter().zip(places) {
                let place = place.unwrap_or_default();
                batch.stalls.push(Stall {
                    span,
                    device,
                    kernel: *kernel.get_or_insert_with(|| intern(kernel_of(&name))),
                    address: offset as u32,
                    reason: intern(&reason),
                    samples,
                    period: 1 << exponent,
                    stack: intern(&place.stack),
                    cause: place.cause,
                    cause_stack: intern(&place.cause_stack),
                    in_device_function: place.is_in_device_function,
                });
            }
        }
        self.written_at = now;
        host.submit(&mut batch);
    }
}
