//! One line for each stack: its frames from the outermost on with semicolons between, a space, and nanoseconds or bytes.

use std::collections::BTreeMap;
use std::io::{self, Write};

use gpu_prof_analysis::{StackTimes, live_at_peak};
use gpu_prof_core::{Frame, Health};
use gpu_prof_strings::{symbol, text};
use gpu_prof_trace::Trace;

use crate::{Weight, frames};

const KERNEL_COLUMNS: usize = 200;

pub fn write(trace: &Trace, weight: Weight, out: &mut dyn Write) -> io::Result<Health> {
    let (times, health) = StackTimes::of(trace)?;
    let mut lines = BTreeMap::<String, i128>::new();
    let held = if weight == Weight::Memory { live_at_peak(trace)? } else { Vec::new() };
    let held = held.into_iter().map(|(stack, bytes)| (stack, None, i128::from(bytes)));
    let timed = times.each(trace).into_iter().map(|(stack, work, own)| (stack, work, weight.of(own).into()));
    for (stack, work, amount) in timed.chain(held).filter(|own| own.2 > 0) {
        let work = work
            .map(|name| if name.starts_with('[') { name.into_owned() } else { symbol::shorten(&name, KERNEL_COLUMNS) });
        let frames = Vec::from_iter(frames(stack, work.as_deref(), trace.run().is_simulated()).rev().map(spelled));
        *lines.entry(frames.join(";")).or_default() += amount;
    }
    lines.into_iter().try_for_each(|(frames, amount)| writeln!(out, "{frames} {amount}"))?;
    Ok(health)
}

/// The format cannot escape a semicolon.
fn spelled(frame: Frame<'_>) -> String {
    let own = if frame.is_label() {
        frame.function.to_owned()
    } else {
        format!("{} ({})", frame.function, frame.short_place())
    };
    text::printable(&own).replace(';', ",")
}
