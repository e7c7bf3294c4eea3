//! Blames each idle piece of one stage of a device's time on a fault, and adds up its work by subject.

use gpu_prof_core::{NameId, Nanos, ProcessId, Span, ThreadState};
use rustc_hash::FxHashMap;

use super::explanation::Cause;
use super::fault::Fault;
use super::host::RangeName;
use super::idle::{LONGEST_DISPATCH, Piece};
use super::spent::Spent;
use super::subject::{Subject, Transfer};
use crate::recent::RecentMap;
use crate::worst::Worst;

/// A kernel that is shorter than this takes less time than its launch.
pub const TINY_KERNEL: Nanos = 5_000;
/// About what a kernel takes that does nothing.
pub const EMPTY_KERNEL: Nanos = 2_000;
pub const MOST_GAPS: usize = 3;

#[derive(Clone, Copy)]
pub struct LongGap {
    pub span: Span,
    pub process: ProcessId,
    pub range: Option<RangeName>,
    pub operator: Option<NameId>,
    /// The tag of the work that ends it.
    pub next: Option<u32>,
}

#[derive(Default)]
pub struct Blame {
    pub idle: Spent,
    /// Calls, or for the host's own work, intervals.
    pub occasions: u64,
    pub time_by_call: RecentMap<NameId, Nanos>,
    pub by_stack: RecentMap<NameId, Nanos>,
    /// How much of its time a sample has shown, and how much of that went into loading modules.
    pub sampled: Nanos,
    pub loading_modules: Nanos,
    /// The longest first.
    pub longest: Vec<LongGap>,
    /// The last gap, with the pieces of it that have come so far.
    pub last_gap: Span,
    /// What a gap has to exceed to be among them.
    pub shortest_kept: Nanos,
    /// Of the device's gaps, the one in which it has most time, from the first of that to the last.
    pub worst: Worst,
    /// The start of the last such gap, and its time and its extent in that.
    in_gap: Option<(Nanos, Nanos, Span)>,
    last_call: Option<Span>,
    /// The time of the last interval outside any call, and its end.
    last_away: (Nanos, Nanos),
}

#[derive(Clone, Copy, Default)]
pub struct Runs {
    pub count: u64,
    pub time: Nanos,
    /// While nothing else ran on the device. To shorten the rest would gain nothing.
    pub alone: Nanos,
    pub tiny_count: u64,
    /// What its tiny launches cost beyond their work: starting them, and the device's wait for each.
    pub tiny_cost: Nanos,
    pub idle_before: Nanos,
    pub longest: Worst,
    pub costliest_tiny: Worst,
}

#[derive(Default)]
pub struct Tally {
    /// Without the intervals that were not recorded.
    pub time: Nanos,
    /// Idle while its work was launched already, and while the trace does not tell.
    pub queued: Nanos,
    pub untraced: Nanos,
    pub longest_unexplained: Worst,
    /// The longest single wait for a launch.
    pub slowest_launch: Nanos,
    /// By subject.
    pub uses: FxHashMap<u32, Runs>,
    blames: [Blame; Fault::ALL.len()],
    /// A call held the host up this long while the device was busy. Without it the host would have been that far
    /// ahead, so that much of the idle time that follows is the call's.
    lost_lead: Option<(Fault, Nanos, NameId)>,
}

/// The idle time before one piece of work, and the part that went into launching it.
#[derive(Clone, Copy, Default)]
pub struct Before {
    pub idle: Nanos,
    pub for_launch: Nanos,
}

impl Runs {
    pub fn add(&mut self, (span, process): (Span, ProcessId), alone: Nanos, Before { idle, for_launch }: Before) {
        let time = span.duration();
        self.longest.offer(time, span, process);
        self.idle_before += idle;
        (self.count, self.time, self.alone) = (self.count + 1, self.time + time, self.alone + alone);
        if time < TINY_KERNEL {
            self.tiny_count += 1;
            let cost = alone.min(EMPTY_KERNEL) + for_launch;
            self.tiny_cost += cost;
            self.costliest_tiny.offer(cost, span, process);
        }
    }
}

impl Tally {
    pub fn blamed_on(&self, fault: Fault) -> &Blame {
        &self.blames[fault as usize]
    }

    #[inline]
    pub fn blame_mut(&mut self, fault: Fault) -> &mut Blame {
        &mut self.blames[fault as usize]
    }

    /// Queued work follows the last after a short pause, which is a fixed cost of each. Returns that.
    pub fn blame_turn(&mut self, time: Nanos, next: &Subject) -> Nanos {
        let pause = time.min(TINY_KERNEL);
        if matches!(*next, Subject::Copy(copy) if Fault::of_copy(copy) == Some(Fault::SmallCopy)) {
            self.blames[Fault::SmallCopy as usize].idle.add(pause, &[]);
        }
        pause
    }

    /// Returns its fault, and the part of the piece that went into launching the next work.
    /// `time` is how much of it has no fault yet, and `copy` is that of its call.
    #[inline]
    pub fn blame(
        &mut self,
        piece: &Piece,
        mut time: Nanos,
        (gap, process): (Span, ProcessId),
        is_away: bool,
        copy: Option<Transfer>,
        ranges: &[(RangeName, Nanos)],
    ) -> Option<(Fault, Nanos)> {
        let held = piece.call.map_or(0, |call| gap.start - call.span.start);
        let fault = match (piece.cause, copy) {
            _ if time == 0 => return None,
            (Cause::Synchronizing, _) => Fault::Synchronization,
            (Cause::Allocating, _) => Fault::Allocation,
            (Cause::Communicating, _) => Fault::Communication,
            // To fetch a result is to wait for it.
            (Cause::Copying, Some(copy)) => match Fault::of_copy(copy) {
                Some(Fault::SmallCopy) if copy.is_to_host() && held > TINY_KERNEL => Fault::Synchronization,
                Some(fault) => fault,
                None if held > TINY_KERNEL => Fault::Synchronization,
                None => Fault::Launches,
            },
            (Cause::Elsewhere, _) if is_away => Fault::HostWork,
            (Cause::Elsewhere | Cause::Launching | Cause::Copying, _) => Fault::Launches,
            (Cause::Queued | Cause::Measuring | Cause::LeftOut | Cause::Unknown, _) => return None,
        };
        if !matches!(fault, Fault::Launches | Fault::HostWork) {
            // Of many waits in a row, only the first is long, and the others do not give its lead back.
            if held > self.lost_lead.map_or(0, |own| own.1) {
                self.lost_lead = Some((fault, held, piece.stack));
            }
        } else if let Some((earlier, lead, stack)) = &mut self.lost_lead {
            let taken = time.min(*lead);
            self.blames[*earlier as usize].add_time(taken, *stack, ranges);
            let start = piece.span.end - time;
            self.blames[*earlier as usize].add_in_gap(Span::new(start, start + taken), gap, process);
            (time, *lead) = (time - taken, *lead - taken);
        }
        self.blames[fault as usize].add(time, piece, ranges);
        self.blames[fault as usize].add_in_gap(Span::new(piece.span.end - time, piece.span.end), gap, process);
        Some((fault, if piece.cause == Cause::Launching { time } else { 0 }))
    }
}

impl Blame {
    #[cold]
    pub fn keep(&mut self, gap: LongGap) {
        self.longest.retain(|own| own.span.start != gap.span.start);
        self.longest.insert(self.longest.partition_point(|own| own.span.duration() >= gap.span.duration()), gap);
        self.longest.truncate(MOST_GAPS);
        self.shortest_kept = self.longest.get(MOST_GAPS - 1).map_or(0, |own| own.span.duration());
    }

    #[inline]
    fn add_in_gap(&mut self, span: Span, gap: Span, process: ProcessId) {
        if span.duration() > 0 {
            let (_, time, extent) = self.in_gap.filter(|own| own.0 == gap.start).unwrap_or((gap.start, 0, span));
            let (time, extent) = (time + span.duration(), extent.union(span));
            self.in_gap = Some((gap.start, time, extent));
            self.worst.offer(time, extent, process);
        }
    }

    #[inline]
    fn add_time(&mut self, time: Nanos, stack: NameId, ranges: &[(RangeName, Nanos)]) {
        self.idle.add(time, ranges);
        if stack != NameId(0) {
            *self.by_stack.get_or(stack, || 0) += time;
        }
    }

    /// `time` is its part of the piece.
    #[inline]
    pub fn add(&mut self, time: Nanos, piece: &Piece, ranges: &[(RangeName, Nanos)]) {
        self.add_time(time, piece.stack, ranges);
        if let Some(state) = piece.state {
            self.sampled += time;
            self.loading_modules += if state == ThreadState::LoadingModule { time } else { 0 };
        }
        match piece.call {
            Some(call) if self.last_call.replace(call.span) != Some(call.span) => {
                let time = self.time_by_call.get_or(call.name, || 0);
                *time = time.saturating_add(call.span.duration());
                self.occasions += 1;
            }
            Some(_) => {}
            None => {
                // Samples cut one gap into several pieces.
                let before = if self.last_away.1 == piece.span.start { self.last_away.0 } else { 0 };
                self.occasions += u64::from(before <= LONGEST_DISPATCH && before + time > LONGEST_DISPATCH);
                self.last_away = (before + time, piece.span.end);
            }
        }
    }
}
