//! Goes through a device's work once, in the order of its starts, and accounts for the time between.

use std::io;

use gpu_prof_core::{Nanos, ProcessId, Span};
use gpu_prof_trace::{LaunchOf, Phase, Work};

use super::alone::Alone;
use super::explanation::Cause;
use super::fault::Fault;
use super::host::{Host, RangeName, longest};
use super::idle::{Awaited, Cutter, IdleByCause, Piece};
use super::inventory::{Gpu, Inventory};
use super::scope::Scope;
use super::stages::{Stage, Stages, Use, Uses};
use super::startup::Startup;
use super::subject::Subject;
use super::tally::{Before, LONGEST_DISPATCH, LongGap, Tally};
use crate::coverage::Union;
use crate::recent::RecentMap;

pub type Hosts = RecentMap<ProcessId, Host>;

/// For work in a typical or a slow step: whether that is slow, its tag, its duration, and the idle time before it.
type Counted = Option<(bool, u32, Nanos, Before)>;

/// All that is found out about a device's time.
pub struct Accounts {
    pub scope: Scope,
    pub idle: IdleByCause,
    pub steady: Tally,
    pub slow: Tally,
    /// How much of the scope each stage has.
    pub lengths: [Nanos; 4],
    /// Of those that pass the filters: how many are typical, and the index of each slow one with what it has more.
    pub typical_steps: u64,
    pub slow_steps: Vec<(usize, Uses)>,
    /// Kernels and memsets, then all but copies, then all.
    pub busy: [Union; 3],
}

pub struct DeviceSweep<'a> {
    inventory: &'a Inventory<'a>,
    accounts: Accounts,
    gpu: &'a Gpu,
    stages: Stages<'a>,
    /// By the work that passes the filters.
    busy_until: Nanos,
    /// Where the pieces of the gap since then end.
    cut_until: Nanos,
    /// The last interval in which work ran that the filters leave out.
    left_out: Option<Span>,
    previous: Option<Awaited>,
    alone: Alone<Counted>,
    before: Before,
    /// For each stage, the time that was not recorded or is left out, and the time that was start-up after all.
    unseen: [Nanos; 4],
    late_startup: Nanos,
    pieces: Vec<Piece>,
    ranges: Vec<(RangeName, Nanos)>,
}

/// The idle time before one piece of work.
struct Wait {
    span: Span,
    /// The thread that the device waited for.
    launcher: Option<(ProcessId, u32)>,
    /// The tag of the work that ends it, if that passes the filters.
    next: Option<u32>,
    /// So far: how long the thread was outside any call, and how much is blamed on launches.
    elsewhere: Nanos,
    launching: Nanos,
}

impl<'a> DeviceSweep<'a> {
    pub fn new(inventory: &'a Inventory<'a>, gpu: &'a Gpu, startup: Startup) -> Self {
        let (scope, (idle, steady, slow, lengths, typical_steps, slow_steps, busy)) =
            (Scope::of(inventory, gpu), Default::default());
        let (left_out, previous, before, unseen, late_startup, pieces, ranges) = Default::default();
        let found = inventory.loop_of(gpu);
        // What follows the last step is explained when nothing else is asked for.
        let has_steps = found
            .is_some_and(|(process, own)| own.steps.iter().any(|step| inventory.selection.has_step(process, step)));
        let after = if has_steps { Stage::After } else { Stage::Steady };
        DeviceSweep {
            inventory,
            gpu,
            stages: Stages::new(found.map(|own| own.1), startup, after),
            busy_until: scope.span.start,
            cut_until: scope.span.start,
            accounts: Accounts { scope, idle, steady, slow, lengths, typical_steps, slow_steps, busy },
            left_out,
            previous,
            alone: Alone::new(),
            before,
            unseen,
            late_startup,
            pieces,
            ranges,
        }
    }

    /// The time of the host that it may yet ask about.
    #[inline]
    pub fn needed(&self) -> Option<Span> {
        Some(Span::new(self.free_from(), self.accounts.scope.span.end)).filter(|own| own.start < own.end)
    }

    #[inline]
    fn free_from(&self) -> Nanos {
        self.left_out.map_or(self.busy_until, |own| own.end.max(self.busy_until))
    }

    #[inline]
    pub fn add(&mut self, work: &Work, launch: Option<&LaunchOf>, hosts: &mut Hosts) -> io::Result<()> {
        let (span, awaited) = (work.span, Awaited { process: work.process(), launch: launch.copied(), follows: true });
        if work.is_left_out() {
            self.cut_asked(span.start.min(self.accounts.scope.span.end), Some(awaited), None, hosts)?;
            self.left_out =
                Some(self.left_out.filter(|last| span.start <= last.end).map_or(span, |last| last.union(span)));
            return Ok(());
        }
        self.close_gap(span.start, Some((awaited, work.tag)), hosts)?;
        let added = (span.end - span.start.max(self.busy_until)).max(0);
        self.busy_until = self.busy_until.max(span.end);
        (self.cut_until, self.previous) = (self.busy_until, Some(Awaited { follows: false, ..awaited }));
        let (unions, into) = match self.inventory.subject(work.tag) {
            Subject::Kernel(_) | Subject::Memset => (0, Use::Compute),
            Subject::Communication(_) => (1, Use::Communication),
            Subject::Copy(_) => (2, Use::Copies),
        };
        self.accounts.busy[unions..].iter_mut().for_each(|union| union.add(span));
        let (stage, _) = self.stages.at(span.start);
        self.stages.add(into, added);
        let own = (stage == Stage::Slow, work.tag, span.duration(), std::mem::take(&mut self.before));
        let known = self.alone.add(span, matches!(stage, Stage::Steady | Stage::Slow).then_some(own));
        self.count_use(known);
        Ok(())
    }

    pub fn finish(mut self, hosts: &mut Hosts) -> io::Result<Accounts> {
        self.close_gap(self.accounts.scope.span.end, None, hosts)?;
        let last = self.alone.finish();
        self.count_use(last);
        let Accounts { scope, steady, slow, lengths, typical_steps, slow_steps, .. } = &mut self.accounts;
        *lengths = self.stages.lengths(scope.span);
        lengths[Stage::Startup as usize] += self.late_startup;
        lengths[Stage::Steady as usize] -= self.late_startup;
        [steady.time, slow.time] =
            [Stage::Steady, Stage::Slow].map(|own| lengths[own as usize] - self.unseen[own as usize]);
        let selection = self.inventory.selection;
        if let Some((process, found)) = self.inventory.loop_of(self.gpu) {
            let mut typical = vec![0; found.kinds.len()];
            let chosen =
                found.steps.iter().filter(|step| step.phase == Phase::Typical && selection.has_step(process, step));
            chosen.for_each(|step| typical[step.kind] += step.count);
            *typical_steps = typical.iter().sum();
            // With only some of its kernels, a step does not show why it is slow.
            let is_chosen =
                |index: usize| !selection.chooses_kernels() && selection.has_step(process, &found.steps[index]);
            slow_steps.extend(self.stages.excesses(&typical).filter(|&(index, _)| is_chosen(index)));
        }
        Ok(self.accounts)
    }

    #[inline(always)]
    fn count_use(&mut self, known: Option<(Counted, Nanos)>) {
        if let Some((Some((is_slow, tag, time, before)), alone)) = known {
            let tally = if is_slow { &mut self.accounts.slow } else { &mut self.accounts.steady };
            tally.uses.entry(tag).or_default().add(time, alone, before);
        }
    }

    /// The gap since the last work that passed the filters.
    #[inline(always)]
    fn close_gap(&mut self, end: Nanos, next: Option<(Awaited, u32)>, hosts: &mut Hosts) -> io::Result<()> {
        let gap = Span::new(self.busy_until, end);
        if gap.duration() <= 0 {
            return Ok(());
        }
        let has_left_out = self.left_out.is_some_and(|own| gap.overlaps(own));
        if let Some((awaited, tag)) = next.filter(|_| !has_left_out && self.previous.is_some()) {
            return self.cut(gap, awaited, Some(tag), false, hosts);
        }
        self.cut_asked(end, next.map(|own| own.0).or(self.previous), next.map(|own| own.1), hosts)?;
        let rest = Vec::from_iter(self.left_out_until(end));
        self.account(&mut Wait { span: gap, launcher: None, next: None, elsewhere: 0, launching: 0 }, &rest, hosts)
    }

    /// Only the idle time that the filters name is laid open. The rest belongs to what they leave out.
    fn cut_asked(
        &mut self,
        end: Nanos,
        awaited: Option<Awaited>,
        next: Option<u32>,
        hosts: &mut Hosts,
    ) -> io::Result<()> {
        let free = Span::new(self.free_from(), end);
        match awaited.filter(|_| self.accounts.scope.asked_in(free).next().is_some()) {
            Some(awaited) => self.cut(free, awaited, next, true, hosts),
            None => Ok(()),
        }
    }

    #[inline]
    fn cut(
        &mut self,
        span: Span,
        awaited: Awaited,
        next: Option<u32>,
        only_asked: bool,
        hosts: &mut Hosts,
    ) -> io::Result<()> {
        let mut cutter = Cutter::new(self.inventory, host_of(hosts, awaited.process), span, awaited)?;
        let launcher = cutter.thread().map(|thread| (awaited.process, thread));
        let (mut wait, mut pieces) =
            (Wait { span, launcher, next, elsewhere: 0, launching: 0 }, std::mem::take(&mut self.pieces));
        while cutter.next(host_of(hosts, awaited.process), &mut pieces)? {
            if only_asked {
                pieces = self.asked_of(&pieces);
            }
            self.account(&mut wait, &pieces, hosts)?;
            if cutter.is_done() {
                break;
            }
        }
        self.pieces = pieces;
        Ok(())
    }

    fn asked_of(&mut self, pieces: &[Piece]) -> Vec<Piece> {
        let mut asked = Vec::new();
        for piece in pieces {
            for span in Vec::from_iter(self.accounts.scope.asked_in(piece.span)) {
                asked.extend(self.left_out_until(span.start).into_iter().chain([Piece { span, ..*piece }]));
                self.cut_until = span.end;
            }
        }
        asked
    }

    fn left_out_until(&self, end: Nanos) -> Option<Piece> {
        (self.cut_until < end).then_some(Piece {
            cause: Cause::LeftOut,
            span: Span::new(self.cut_until, end),
            call: None,
        })
    }

    #[inline]
    fn account(&mut self, wait: &mut Wait, pieces: &[Piece], hosts: &mut Hosts) -> io::Result<()> {
        let DeviceSweep { inventory, accounts: Accounts { idle, steady, slow, .. }, stages, ranges, .. } = self;
        let (before, elsewhere) =
            (steady.blamed_on(Fault::Launches).idle.time, pieces.iter().filter(|own| own.cause == Cause::Elsewhere));
        wait.elsewhere += elsewhere.map(|piece| piece.span.duration()).sum::<Nanos>();
        let mut launcher = wait.launcher.map(|(process, thread)| (host_of(hosts, process), thread));
        // Most waits lie in one range, and then each of their pieces need not ask.
        let mut only_range = None;
        if let (Some((host, thread)), Some((first, last))) = (&mut launcher, pieces.first().zip(pieces.last())) {
            only_range = host.only_range(*thread, first.span.union(last.span))?;
        }
        let may_be_late = stages.startup.is_late_after(pieces.first().map_or(0, |first| first.span.start));
        let (mut pieces, mut rest) = (pieces.iter().copied(), None);
        while let Some(mut piece) = rest.take().or_else(|| pieces.next()) {
            let (stage, until) = stages.at(piece.span.start);
            if until < piece.span.end {
                rest = Some(Piece { span: Span::new(until, piece.span.end), ..piece });
                piece.span.end = until;
            }
            let time = piece.span.duration();
            let whole = only_range.map(|range| (range, time));
            let ranges = match launcher.as_mut().filter(|_| piece.cause != Cause::LeftOut) {
                Some(_) if whole.is_some() => whole.as_slice(),
                Some((host, thread)) => host.ranges_during(*thread, piece.span, ranges).map(|()| &ranges[..])?,
                None => &[],
            };
            let (all, after_startup) = &mut idle[piece.cause as usize];
            all.add(time, ranges);
            if stage == Stage::Startup {
                continue;
            }
            if may_be_late && piece.cause != Cause::Queued && stages.startup.has_late(piece.span) {
                self.late_startup += time;
                continue;
            }
            *after_startup += time;
            let tally = match stage {
                Stage::Steady => &mut *steady,
                Stage::Slow => &mut *slow,
                Stage::Startup | Stage::After => continue,
            };
            let launching = match (piece.cause, &mut launcher) {
                (Cause::Measuring | Cause::LeftOut, _) => {
                    self.unseen[stage as usize] += time;
                    continue;
                }
                (Cause::Queued, _) | (_, None) => {
                    stages.add(Use::Waiting, time);
                    *if piece.cause == Cause::Queued { &mut tally.queued } else { &mut tally.untraced } += time;
                    let next = wait.next.filter(|_| piece.cause == Cause::Queued);
                    next.map_or(0, |next| tally.blame_turn(time, inventory.subject(next)))
                }
                (_, Some((host, thread))) => {
                    let copy = piece.call.and_then(|call| inventory.subject(call.copy()?).transfer());
                    let activity = if host.has_activities { host.activity_during(*thread, piece.span)? } else { None };
                    let mut note = |tally: &mut Tally, fault, span: Span| {
                        stages.add(Use::Idle(fault), span.duration());
                        if tally.blamed_on(fault).would_keep(span.duration()) {
                            let (range, operator) =
                                (longest(ranges, time / 2), host.operator_during(*thread, piece.span)?);
                            tally.blame_mut(fault).keep(LongGap { span, range, operator, next: wait.next });
                        }
                        io::Result::Ok(())
                    };
                    let mut other = piece;
                    if let Some((fault, time)) = activity {
                        other.span.start += time;
                        tally.blame_mut(fault).add(time, None, ranges);
                        note(tally, fault, Span::new(piece.span.start, other.span.start))?;
                    }
                    let is_away = wait.elsewhere > LONGEST_DISPATCH;
                    match (other.span.duration() > 0)
                        .then(|| tally.blame(&other, wait.span, is_away, copy, ranges))
                        .flatten()
                    {
                        Some((fault, launching)) => note(tally, fault, other.span).map(|()| launching)?,
                        None => 0,
                    }
                }
            };
            if wait.next.is_some() {
                self.before = Before { idle: self.before.idle + time, for_launch: self.before.for_launch + launching };
            }
        }
        wait.launching += steady.blamed_on(Fault::Launches).idle.time - before;
        steady.slowest_launch = steady.slowest_launch.max(wait.launching);
        Ok(())
    }
}

#[inline]
pub fn host_of(hosts: &mut Hosts, process: ProcessId) -> &mut Host {
    hosts.get_mut(process).expect("each process of a sweep has one")
}
