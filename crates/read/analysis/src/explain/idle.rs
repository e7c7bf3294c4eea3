//! Cuts an interval in which a device was idle into pieces, by what the host was doing.

use std::io;

use gpu_prof_core::{CallRole, NameId, Nanos, ProcessId, Span, ThreadState};
use gpu_prof_trace::{Backlog, LaunchOf};

use super::explanation::Cause;
use super::host::{Away, Host};
use super::inventory::Inventory;
use super::outer_call::OuterCall;
use super::samples::{SAMPLING_DELAY, Samples};

/// A host that is elsewhere for longer than this does more than prepare a launch.
pub const LONGEST_DISPATCH: Nanos = 250_000;

/// Work that has not begun this long after its call is waiting for something else, such as another stream's event.
const LONGEST_LATENCY: Nanos = 100_000;
/// A device can be idle through millions of calls, so those are cut up this many pieces at a time.
const MOST_PIECES: usize = 1 << 14;

#[derive(Clone, Copy)]
pub struct Piece {
    pub cause: Cause,
    pub span: Span,
    /// The one that the thread was in, or whose work was on its way.
    pub call: Option<OuterCall>,
    /// That of the call, or of a sample. Where there is neither, it is that of the next call.
    pub stack: NameId,
    /// What a sample shows of the thread.
    pub state: Option<ThreadState>,
}

impl Piece {
    #[inline]
    pub fn new(cause: Cause, span: Span, stack: NameId) -> Piece {
        Piece { cause, span, call: None, stack, state: None }
    }
}

/// The work that a wait goes by: that which follows it or, where none does, the last.
#[derive(Clone, Copy)]
pub struct Awaited {
    pub process: ProcessId,
    pub launch: Option<LaunchOf>,
    pub follows: bool,
}

pub struct Cutter {
    span: Span,
    follows: bool,
    /// Where the pieces so far end.
    now: Nanos,
    /// With the index of its thread's next call. Otherwise the wait has one cause.
    launch: Result<(LaunchOf, usize), Cause>,
    last_call: Option<OuterCall>,
    /// Those of the launches before and after it.
    stacks: [NameId; 2],
    /// The thread whose samples tell where the host was.
    sampled: u32,
}

impl Cutter {
    #[inline]
    pub fn new(
        inventory: &Inventory<'_>,
        host: &mut Host,
        span: Span,
        awaited: Awaited,
        previous: Option<Awaited>,
    ) -> io::Result<Cutter> {
        let Awaited { process, launch, follows } = awaited;
        let before = previous.filter(|own| own.process == process).and_then(|own| own.launch);
        let stacks = [before, launch.filter(|_| follows)].map(|own| own.map_or(NameId(0), |own| own.stack));
        let mut sampled = launch.map_or(0, |own| own.thread);
        // A worker that has just been handed its work, such as autograd's, has waited for the thread that ran before it.
        if let Some(before) = before.filter(|own| own.thread != sampled)
            && host.away.samples.first_in(sampled, span, false)?.is_none()
        {
            sampled = before.thread;
        }
        let windows = &inventory.run.processes[process.0].windows;
        let window = &windows[windows.partition_point(|window| window.end <= span.start).saturating_sub(1)..];
        let is_unrecorded = window.windows(2).take(2).any(|pair| Span::new(pair[0].end, pair[1].start).overlaps(span));
        let launch = match launch {
            _ if !inventory.selection.is_undistorted(process, span) => Err(Cause::Measuring),
            _ if is_unrecorded => Err(Cause::LeftOut),
            None => Err(Cause::Unknown),
            Some(launch) => {
                let (mut calls, _) = host.calls(launch.thread);
                let first = calls.as_mut().map_or(Ok(0), |calls| calls.first_after(span.start))?;
                let has_call =
                    calls.map_or(Ok(None), |calls| calls.get(first))?.is_some_and(|own| own.is_up_to(&launch));
                if has_call || !follows || launch.span.start >= span.end {
                    Ok((launch, first))
                } else {
                    Err(Cause::Queued)
                }
            }
        };
        Ok(Cutter { span, follows, now: span.start, launch, last_call: None, stacks, sampled })
    }

    /// The one that the device waited for.
    pub fn thread(&self) -> Option<u32> {
        self.launch.ok().map(|(launch, _)| launch.thread)
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.now >= self.span.end
    }

    /// Sets `pieces` to the next ones, in the order of time. Returns whether there were any.
    #[inline]
    pub fn next(&mut self, host: &mut Host, pieces: &mut Vec<Piece>) -> io::Result<bool> {
        pieces.clear();
        match self.launch {
            _ if self.is_done() => {}
            Ok((launch, index)) => self.follow(launch, index, host.calls(launch.thread), pieces)?,
            Err(Cause::Queued) => {
                self.until(self.span.end, Piece::new(Cause::Queued, self.span, self.stacks[1]), pieces)
            }
            Err(cause) => self.until(self.span.end, Piece::new(cause, self.span, NameId(0)), pieces),
        }
        Ok(!pieces.is_empty())
    }

    #[inline]
    fn follow(
        &mut self,
        launch: LaunchOf,
        mut index: usize,
        (mut calls, away): (Option<&mut Backlog<OuterCall>>, &mut Away),
        pieces: &mut Vec<Piece>,
    ) -> io::Result<()> {
        while self.now < self.span.end {
            let call = calls.as_mut().map_or(Ok(None), |calls| calls.get(index))?;
            let Some(call) = call.filter(|own| !self.follows || own.is_up_to(&launch)) else { break };
            self.away_until(call.span.start, call.stack, away, pieces)?;
            if pieces.len() >= MOST_PIECES {
                self.launch = Ok((launch, index));
                return Ok(());
            }
            let state = away.samples.first_in(launch.thread, call.span, true)?.map(|own| own.state());
            self.until(call.span.end, Piece { state, ..piece_of(call) }, pieces);
            (index, self.last_call) = (index + 1, Some(call));
        }
        self.launch = Ok((launch, index));
        // By the host's clock, a launch can come after its work.
        if let Some(call) = self.last_call.filter(|_| self.follows && launch.span.start < self.span.end) {
            self.until(call.span.end + LONGEST_LATENCY, piece_of(call), pieces);
            self.until(self.span.end, Piece::new(Cause::Queued, self.span, self.stacks[1]), pieces);
        }
        self.away_until(self.span.end, self.stacks[1], away, pieces)
    }

    /// For time outside any GPU call. `next` is the stack of the call that ends it.
    #[inline]
    fn away_until(&mut self, end: Nanos, next: NameId, away: &mut Away, pieces: &mut Vec<Piece>) -> io::Result<()> {
        let end = end.min(self.span.end);
        while let Some(call) = away.comm_calls.first_in(self.sampled, Span::new(self.now, end))? {
            self.elsewhere_until(call.span.start, call.stack, &mut away.samples, pieces)?;
            let piece = Piece { call: Some(call), ..Piece::new(Cause::Communicating, call.span, call.stack) };
            self.until(call.span.end.min(end), piece, pieces);
            if pieces.len() >= MOST_PIECES {
                return Ok(());
            }
        }
        self.elsewhere_until(end, next, &mut away.samples, pieces)
    }

    #[inline]
    fn elsewhere_until(
        &mut self,
        end: Nanos,
        next: NameId,
        samples: &mut Samples,
        pieces: &mut Vec<Piece>,
    ) -> io::Result<()> {
        let (end, unsampled) = (end.min(self.span.end), Piece::new(Cause::Elsewhere, self.span, next));
        if self.now >= end {
            return Ok(());
        }
        let (mut last, is_long) = (None, end - self.now > LONGEST_DISPATCH);
        let calls = [self.last_call.map_or(self.stacks[0], |call| call.stack), next];
        while let Some(sample) =
            samples.first_in(self.sampled, Span::new(self.now, end), false)?.filter(|_| self.now < end)
        {
            if sample.span.start - self.now > SAMPLING_DELAY {
                self.until(sample.span.start, unsampled, pieces);
            }
            let piece = Piece { stack: sample.stack, state: Some(sample.state()), ..unsampled };
            self.until(sample.span.end.min(end), piece, pieces);
            last = Some(piece);
        }
        let running = Some(ThreadState::Running);
        match last {
            Some(piece) if piece.state == running && is_long => samples.note_between(calls, piece.stack),
            // Only some of the short gaps at one place get a sample, and those speak for the rest.
            None if is_long => {
                last = samples.seen_between(calls).map(|stack| Piece { stack, state: running, ..unsampled })
            }
            _ => {}
        }
        self.until(end, last.filter(|_| end - self.now <= SAMPLING_DELAY).unwrap_or(unsampled), pieces);
        Ok(())
    }

    #[inline]
    fn until(&mut self, end: Nanos, piece: Piece, pieces: &mut Vec<Piece>) {
        let span = Span::new(self.now, end.min(self.span.end));
        if span.duration() > 0 {
            pieces.push(Piece { span, ..piece });
            self.now = span.end;
        }
    }
}

#[inline]
fn piece_of(call: OuterCall) -> Piece {
    let cause = match call.role() {
        CallRole::Launch | CallRole::GraphLaunch | CallRole::Memset => Cause::Launching,
        CallRole::Copy => Cause::Copying,
        CallRole::Allocate => Cause::Allocating,
        CallRole::Wait => Cause::Synchronizing,
        CallRole::BeginCapture | CallRole::EndCapture | CallRole::Other => Cause::Elsewhere,
    };
    Piece { call: Some(call), ..Piece::new(cause, call.span, call.stack) }
}
