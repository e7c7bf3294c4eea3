//! The `html` sink, which shows the explanation and the reports of a trace beside its timeline.

use std::io::{self, Write};
use std::path::Path;

use gpu_prof_analysis::concerns;
use gpu_prof_core::Health;
pub use gpu_prof_sink_html::Comparison;
use gpu_prof_trace::{Scratch, Trace};

/// The page is named after `trace`. `scratch` is a folder for temporary files. A page may be passed on, so it has
/// source text only with `quotes`.
pub fn write(input: &Trace, trace: &Path, scratch: &Path, quotes: bool, out: &mut dyn Write) -> io::Result<Health> {
    let title = trace.file_name().unwrap_or(trace.as_os_str()).to_string_lossy();
    let notes = |measured| concerns::left_out(measured).into_iter().chain(concerns::clocks(input.run())).collect();
    gpu_prof_sink_html::write(&input.clone().with_scratch(Scratch::beside_output(scratch)), &title, quotes, notes, out)
}
