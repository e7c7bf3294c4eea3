//! Books each idle piece of a device's time under its stage, its cause and its fault.

use std::io;

use gpu_prof_core::{Nanos, ProcessId, Span};

use super::by_stack::ByStack;
use super::explanation::Cause;
use super::fault::Fault;
use super::host::{Host, Hosts, RangeName, host_of, longest};
use super::idle::{LONGEST_DISPATCH, Piece};
use super::inventory::Inventory;
use super::spent::IdleByCause;
use super::stages::{Stage, Stages, Use};
use super::tally::{Before, LongGap, Tally};

/// The idle time before one piece of work.
pub struct Wait {
    span: Span,
    /// The process that the device waited for, and its thread.
    process: ProcessId,
    thread: Option<u32>,
    /// The tag of the work that ends it, if that passes the filters.
    next: Option<u32>,
    /// So far: how long the thread was outside any call, and how much is blamed on launches.
    elsewhere: Nanos,
    launching: Nanos,
}

impl Wait {
    #[inline]
    pub fn new(span: Span, process: ProcessId, thread: Option<u32>, next: Option<u32>) -> Wait {
        Wait { span, process, thread, next, elsewhere: 0, launching: 0 }
    }
}

pub struct Ledger<'a> {
    inventory: &'a Inventory<'a>,
    pub stages: Stages<'a>,
    pub idle: IdleByCause,
    pub steady: Tally,
    pub slow: Tally,
    /// For each stage.
    pub by_stack: [ByStack; 4],
    /// Since the last work.
    pub before: Before,
    /// For each stage, the time that was not recorded or is left out.
    pub unseen: [Nanos; 4],
    /// What is start-up after all, though it lies in the steady state.
    pub late_startup: Nanos,
    ranges: Vec<(RangeName, Nanos)>,
}

impl<'a> Ledger<'a> {
    pub fn new(inventory: &'a Inventory<'a>, stages: Stages<'a>) -> Self {
        let (idle, steady, slow, by_stack, before, unseen, late_startup, ranges) = Default::default();
        Ledger { inventory, stages, idle, steady, slow, by_stack, before, unseen, late_startup, ranges }
    }

    /// `pieces` are in the order of time.
    #[inline]
    pub fn add(&mut self, wait: &mut Wait, pieces: &[Piece], hosts: &mut Hosts) -> io::Result<()> {
        let Some((first, last)) = pieces.first().zip(pieces.last()) else { return Ok(()) };
        wait.elsewhere +=
            pieces.iter().filter(|own| own.cause == Cause::Elsewhere).map(|own| own.span.duration()).sum::<Nanos>();
        match self.stages.at(first.span.start) {
            (stage, until) if last.span.end <= until => self.add_within(stage, wait, pieces, hosts),
            _ => self.add_across_stages(wait, pieces, hosts),
        }
    }

    #[cold]
    fn add_across_stages(&mut self, wait: &mut Wait, pieces: &[Piece], hosts: &mut Hosts) -> io::Result<()> {
        for &(mut piece) in pieces {
            while piece.span.duration() > 0 {
                let (stage, until) = self.stages.at(piece.span.start);
                let span = Span::new(piece.span.start, until.min(piece.span.end));
                self.add_within(stage, wait, &[Piece { span, ..piece }], hosts)?;
                piece.span.start = span.end;
            }
        }
        Ok(())
    }

    /// For pieces of one step.
    fn add_within(&mut self, stage: Stage, wait: &mut Wait, pieces: &[Piece], hosts: &mut Hosts) -> io::Result<()> {
        let Ledger { inventory, stages, idle, ranges, .. } = self;
        let tally = if stage == Stage::Slow { &mut self.slow } else { &mut self.steady };
        let (before, whole) =
            (tally.blamed_on(Fault::Launches).idle.time, pieces[0].span.union(pieces[pieces.len() - 1].span));
        let mut launcher = wait.thread.map(|thread| (host_of(hosts, wait.process), thread));
        // Most waits lie in one range and have no activity, and then each of their pieces need not ask.
        let (mut only_range, mut has_activity) = (None, false);
        if let Some((host, thread)) = &mut launcher {
            only_range = host.only_range(*thread, whole)?;
            has_activity = host.has_activities && host.activity_during(*thread, whole)?.is_some();
        }
        let (may_be_late, is_away) = (stages.startup.is_late_after(whole.start), wait.elsewhere > LONGEST_DISPATCH);
        let mut own = Before::default();
        for piece in pieces {
            let time = piece.span.duration();
            let whole = only_range.map(|range| (range, time));
            let ranges = match launcher.as_mut().filter(|_| piece.cause != Cause::LeftOut) {
                Some(_) if whole.is_some() => whole.as_slice(),
                Some((host, thread)) => host.ranges_during(*thread, piece.span, ranges).map(|()| &ranges[..])?,
                None => &[],
            };
            let (all, after_startup) = &mut idle[piece.cause as usize];
            all.add(time, ranges);
            let is_late = may_be_late
                && stage == Stage::Steady
                && piece.cause != Cause::Queued
                && stages.startup.has_late(piece.span);
            if inventory.counts_stacks && !matches!(piece.cause, Cause::Measuring | Cause::LeftOut) {
                self.by_stack[if is_late { Stage::Startup } else { stage } as usize].of_host(piece.stack).idle += time;
            }
            if stage == Stage::Startup || is_late {
                self.late_startup += if is_late { time } else { 0 };
                continue;
            }
            *after_startup += time;
            match (piece.cause, &mut launcher) {
                _ if stage == Stage::After => continue,
                (Cause::Measuring | Cause::LeftOut, _) => {
                    self.unseen[stage as usize] += time;
                    continue;
                }
                (Cause::Queued, _) => {
                    stages.add(Use::Waiting, time);
                    tally.queued += time;
                    tally.longest_unexplained.offer(time, piece.span, wait.process);
                    own.for_launch += wait.next.map_or(0, |next| tally.blame_turn(time, inventory.subject(next)));
                }
                (_, None) => {
                    stages.add(Use::Waiting, time);
                    tally.untraced += time;
                    tally.longest_unexplained.offer(time, piece.span, wait.process);
                }
                (_, Some((host, thread))) => {
                    let (mut span, place) = (piece.span, ((wait.process, *thread), piece.span, ranges, wait.next));
                    let activity = match activity_of(inventory, piece) {
                        None if has_activity => host.activity_during(*thread, span)?,
                        own => own.map(|fault| (fault, time)),
                    };
                    if let Some((fault, time)) = activity {
                        span.start += time;
                        tally.blame_mut(fault).add(time, &Piece { call: None, ..*piece }, ranges);
                        note(stages, tally, host, (fault, Span::new(piece.span.start, span.start)), place)?;
                    }
                    let copy = piece.call.and_then(|call| inventory.subject(call.copy()?).transfer());
                    if let Some((fault, launching)) =
                        tally.blame(piece, span.duration(), (wait.span, wait.process), is_away, copy, ranges)
                    {
                        own.for_launch += launching;
                        note(stages, tally, host, (fault, span), place)?;
                    }
                }
            }
            own.idle += time;
        }
        if wait.next.is_some() {
            self.before =
                Before { idle: self.before.idle + own.idle, for_launch: self.before.for_launch + own.for_launch };
        }
        wait.launching += tally.blamed_on(Fault::Launches).idle.time - before;
        tally.slowest_launch = tally.slowest_launch.max(wait.launching);
        Ok(())
    }
}

#[inline]
fn activity_of(inventory: &Inventory<'_>, piece: &Piece) -> Option<Fault> {
    Fault::of_sample(inventory.counts_stacks.then(|| inventory.activity(piece.stack))?, piece.state)
}

/// Of a piece: its process and thread, its span, its ranges, and the tag of the next work.
type Place<'a> = ((ProcessId, u32), Span, &'a [(RangeName, Nanos)], Option<u32>);

/// Adds the time to its step, and keeps it if it is among the longest of its fault.
#[inline(always)]
fn note(
    stages: &mut Stages<'_>,
    tally: &mut Tally,
    host: &mut Host,
    (fault, span): (Fault, Span),
    place: Place<'_>,
) -> io::Result<()> {
    stages.add(Use::Idle(fault), span.duration());
    let (blame, ((process, thread), piece, ranges, next)) = (tally.blame_mut(fault), place);
    let goes_on = (fault == Fault::HostWork || fault.is_activity()) && blame.last_gap.end == span.start;
    let span = if goes_on { blame.last_gap.union(span) } else { span };
    blame.last_gap = span;
    if span.duration() > blame.shortest_kept {
        let (range, operator) = (longest(ranges, piece.duration() / 2), host.operator_during(thread, piece)?);
        blame.keep(LongGap { span, process, range, operator, next });
    }
    Ok(())
}
