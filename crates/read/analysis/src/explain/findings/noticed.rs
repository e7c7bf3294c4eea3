//! A slow step that the flight recorder has told its user of. It matters however small a part of the trace it is.

use gpu_prof_core::{Process, Span};
use gpu_prof_strings::{text, units};

pub struct Noticed {
    /// It is then likely to be what the trace was saved for.
    pub is_saved: bool,
    /// A sentence, where the trace counts its steps from a later one.
    pub number: Option<String>,
}

/// The longest, if there is one.
pub fn within(process: &Process, span: Span) -> Option<Noticed> {
    let slow = process.history.as_ref()?.steps.slow.iter().filter(|step| step.span.overlaps(span));
    let step = slow.max_by_key(|step| step.span.duration())?;
    let (length, number) = (units::duration(step.span.duration() as f64), text::grouped(step.number));
    let number =
        process.lacks_beginning.then(|| format!(" In the whole run, the step of {length} is about number {number}."));
    Some(Noticed { is_saved: process.is_saved, number })
}
