//! A sink plugin that counts events, and the kernels that took longer than the option `threshold`.
//!
//! ```sh
//! cargo build --release
//! gpu-prof export run.gpuprof --sink target/release/libcount_events.so --sink-option threshold=50us
//! ```

use std::io::{self, Write};

use gpu_prof_plugin::{Batch, Counts, Health, Nanos, Options, ProcessId, Run, TraceSink, text, units};

struct Counter {
    threshold: Nanos,
    counts: Counts,
    slow_kernels: u64,
}

impl Counter {
    fn new(options: &Options) -> Result<Counter, String> {
        if let Some(key) = options.keys().find(|key| *key != "threshold") {
            return Err(text::unknown("option", key, &["threshold"]));
        }
        let threshold = units::parse_duration(options.get("threshold").map_or("1ms", String::as_str))?;
        Ok(Counter { threshold, counts: Counts::default(), slow_kernels: 0 })
    }
}

impl TraceSink for Counter {
    fn write(&mut self, _: &Run, _: ProcessId, batch: &Batch) -> io::Result<()> {
        self.counts += batch.counts();
        let slow = batch.kernels.iter().filter(|kernel| kernel.work.span.duration() > self.threshold);
        self.slow_kernels += slow.count() as u64;
        Ok(())
    }

    fn finish(&mut self, run: &Run, health: &Health) -> io::Result<()> {
        let mut out = io::stdout().lock();
        health.notes(run).iter().try_for_each(|note| writeln!(out, "# {}", text::printable(note)))?;
        let Counts { kernels, copies, memsets, calls, ranges, marks, measurements, samples } = self.counts;
        writeln!(out, "kernels {kernels}\ncopies {copies}\nmemsets {memsets}\ncalls {calls}\nranges {ranges}")?;
        writeln!(out, "marks {marks}\nmeasurements {measurements}\nsamples {samples}")?;
        writeln!(out, "slow_kernels {}", self.slow_kernels)
    }
}

gpu_prof_plugin::export_sink!(Counter::new);
