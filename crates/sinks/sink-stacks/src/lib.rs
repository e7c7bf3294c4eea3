//! Writes the figures of `stats -r lines` and `-r allocations` with their whole stacks, for the programs that draw flame graphs.

pub mod folded;
pub mod pprof;

use std::str::FromStr;

use gpu_prof_analysis::Times;
use gpu_prof_core::{Frame, Nanos, Stack};
use gpu_prof_strings::text;

const NO_LINE: Frame<'static> = Frame::label("(no line)");
/// At the root of each stack, since a flame graph has no other place for it.
const SIMULATED: Frame<'static> = Frame::label("SIMULATED");

/// What makes a frame wide.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Weight {
    #[default]
    Gpu,
    Idle,
    Wait,
    /// The bytes that were live at the peak.
    Memory,
}

impl Weight {
    const ALL: [Weight; 4] = [Weight::Gpu, Weight::Idle, Weight::Wait, Weight::Memory];

    fn name(self) -> &'static str {
        ["gpu", "idle", "wait", "memory"][self as usize]
    }

    fn of(self, times: Times) -> Nanos {
        [times.gpu, times.idle, times.wait, 0][self as usize]
    }
}

impl FromStr for Weight {
    type Err = String;

    fn from_str(name: &str) -> Result<Weight, String> {
        let known = Weight::ALL.into_iter().find(|own| own.name() == name.trim());
        known.ok_or_else(|| text::unknown("weight", name, &Weight::ALL.map(Weight::name)))
    }
}

/// The innermost first, which is the kernel or the copy if there is one.
fn frames<'a>(
    stack: Stack<'a>,
    work: Option<&'a str>,
    is_simulated: bool,
) -> impl DoubleEndedIterator<Item = Frame<'a>> {
    let outermost = stack.0.is_empty().then_some(NO_LINE).into_iter().chain(is_simulated.then_some(SIMULATED));
    work.map(Frame::label).into_iter().chain(stack.frames()).chain(outermost)
}
