//! The `html` sink, which shows the explanation and the reports of a trace beside its timeline.

use std::io::{self, Write};
use std::path::Path;

use gpu_prof_analysis::{Analysis, OperatorTimes};
use gpu_prof_core::Health;
use gpu_prof_sink_html::Contents;

use crate::input::Input;
use crate::show::concerns;

/// The page is named after `trace`. `scratch` is a folder for temporary files.
pub fn write(input: &Input, trace: &Path, scratch: &Path, out: &mut dyn Write) -> io::Result<Health> {
    // The figures are those of `stats` and `explain`, while the timeline also shows what measuring held up.
    let (source, mut undistorted) = (&*input.source, input.selection.clone());
    let measured = undistorted.leave_out_distorted(source)?;
    let operators = OperatorTimes::of(source, &undistorted)?;
    let (explanation, _) = &input.explanation(&undistorted, &operators)?;
    let (requests, skipped) = gpu_prof_sink_html::requests(source);
    let analysis = Analysis::new(source.run(), &requests, &undistorted);
    let mut analysis = analysis.with_collectives(input.collectives()?).with_operators(operators.into());
    input.replay(&mut analysis)?;

    let title = trace.file_name().unwrap_or(trace.as_os_str()).to_string_lossy();
    let table_notes =
        concerns::left_out(measured).into_iter().chain(skipped).chain(concerns::clocks(source.run())).collect();
    let contents = Contents {
        title: &title,
        is_partial: undistorted.is_partial(),
        explanation,
        analysis: &analysis,
        requests: &requests,
        table_notes,
    };
    let mut sink = gpu_prof_sink_html::sink(out, scratch, contents);
    drop(analysis);
    input.replay_selected(&mut sink)
}
