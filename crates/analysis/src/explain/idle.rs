//! Cuts a stretch in which a device was idle into pieces, by what the host was doing.

use gpu_prof_core::{ApiCall, CallRole, Nanos, ProcessId, Span};
use rustc_hash::FxHashMap;

use super::Cause;
use super::gather::{Gpu, Trace, Work};
use super::host::RangeName;

/// Work that has not begun this long after its call is waiting for something else, such as another stream's event.
const LONGEST_LATENCY: Nanos = 100_000;

#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub cause: Cause,
    pub span: Span,
    /// The one that the thread was in, or whose work was on its way.
    pub call: Option<&'a ApiCall>,
}

/// Fills `pieces`, in the order of time, and returns the thread that launched `next`, which ends `gap`.
pub fn cut<'a>(trace: &'a Trace<'_>, gpu: &Gpu, gap: Span, next: &Work, pieces: &mut Vec<Piece<'a>>) -> Option<u32> {
    let (process, mut now) = (ProcessId(next.process as usize), gap.start);
    pieces.clear();
    let mut until = |end: Nanos, cause, call| {
        let span = Span::new(now, end.min(gap.end));
        if span.duration() > 0 {
            pieces.push(Piece { cause, span, call });
            now = span.end;
        }
    };
    let windows = &trace.run.processes[process.0].windows;
    let window = &windows[windows.partition_point(|window| window.end <= gap.start).saturating_sub(1)..];
    let is_unrecorded = window.windows(2).take(2).any(|pair| Span::new(pair[0].end, pair[1].start).overlaps(gap));
    let left_out = gpu.left_out.get(gpu.left_out.partition_point(|&start| start < gap.start));
    let whole = match trace.hosts[process.0].calls_up_to(next.correlation, gap.start) {
        _ if !trace.selection.is_undistorted(process, gap) => Cause::Measuring,
        _ if is_unrecorded || left_out.is_some_and(|&start| start < gap.end) => Cause::LeftOut,
        None => Cause::Unknown,
        Some((_, [])) => Cause::Queued,
        Some((launch, calls)) => {
            for call in calls {
                until(call.span.start, Cause::Elsewhere, None);
                until(call.span.end, cause_of(call), Some(call));
            }
            until(launch.span.end + LONGEST_LATENCY, cause_of(launch), Some(launch));
            until(gap.end, Cause::Queued, None);
            return Some(launch.thread);
        }
    };
    until(gap.end, whole, None);
    None
}

fn cause_of(call: &ApiCall) -> Cause {
    match call.role {
        CallRole::Launch | CallRole::GraphLaunch | CallRole::Memset => Cause::Launching,
        CallRole::Copy => Cause::Copying,
        CallRole::Allocate => Cause::Allocating,
        CallRole::Wait => Cause::Synchronizing,
        CallRole::BeginCapture | CallRole::EndCapture | CallRole::Other => Cause::Elsewhere,
    }
}

/// Time, and the ranges that it was spent in.
#[derive(Clone, Default)]
pub struct Spent {
    pub time: Nanos,
    by_range: FxHashMap<RangeName, Nanos>,
}

impl Spent {
    pub fn add(&mut self, time: Nanos, ranges: &[(RangeName, Nanos)]) {
        self.time += time;
        ranges.iter().for_each(|&(range, own)| *self.by_range.entry(range).or_default() += own.min(time));
    }

    /// The longest first.
    pub fn ranges(&self) -> Vec<(RangeName, Nanos)> {
        let mut ranges = Vec::from_iter(self.by_range.iter().map(|(&range, &time)| (range, time)));
        ranges.sort_unstable_by_key(|&(range, time)| (-time, range));
        ranges
    }
}

/// By cause: all of it, and the part after start-up.
pub type IdleByCause = [(Spent, Nanos); Cause::ALL.len()];
