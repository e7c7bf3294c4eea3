//! Goes through a device's work once, in the order of its starts, and accounts for the time between.

use std::io;

use gpu_prof_core::{NameId, Nanos, ProcessId, Span};
use gpu_prof_trace::{LaunchOf, Phase, Work};
use rustc_hash::FxHashMap;

use super::alone::Alone;
use super::by_stack::ByStack;
use super::explanation::Cause;
use super::host::{Hosts, host_of};
use super::idle::{Awaited, Cutter, Piece};
use super::inventory::{Gpu, Inventory};
use super::ledger::{Ledger, Wait};
use super::scope::Scope;
use super::spent::IdleByCause;
use super::stages::{Stage, Stages, Use, Uses};
use super::startup::Startup;
use super::tally::{Before, Runs, Tally};
use super::throttling::{Throttling, ThrottlingSweep};
use crate::coverage::Union;

/// Of a piece of work: its stage, its tag, where it ran, and the idle time before it.
type Counted = (Stage, u32, (Span, ProcessId), Before);

/// All that is found out about a device's time.
pub struct Accounts {
    pub scope: Scope,
    pub idle: IdleByCause,
    pub steady: Tally,
    pub slow: Tally,
    /// The work before and after those, by subject.
    pub other_uses: FxHashMap<u32, Runs>,
    /// For each stage.
    pub by_stack: [ByStack; 4],
    /// How much of the scope each stage has.
    pub lengths: [Nanos; 4],
    /// Of those that pass the filters: how many are typical, and the index of each slow one with what it has more.
    pub typical_steps: u64,
    pub slow_steps: Vec<(usize, Uses)>,
    /// Kernels and memsets, then all but copies, then all.
    pub busy: [Union; 3],
    /// In the typical and the slow steps.
    pub throttling: Option<Throttling>,
}

pub struct DeviceSweep<'a> {
    inventory: &'a Inventory<'a>,
    gpu: &'a Gpu,
    scope: Scope,
    ledger: Ledger<'a>,
    busy: [Union; 3],
    /// By the work that passes the filters.
    busy_until: Nanos,
    /// Where the pieces of the gap since then end.
    cut_until: Nanos,
    /// The last interval in which work ran that the filters leave out.
    left_out: Option<Span>,
    previous: Option<Awaited>,
    alone: Alone<Counted>,
    other_uses: FxHashMap<u32, Runs>,
    pieces: Vec<Piece>,
    throttling: ThrottlingSweep,
}

impl<'a> DeviceSweep<'a> {
    pub fn new(inventory: &'a Inventory<'a>, gpu: &'a Gpu, startup: Startup) -> Self {
        let (scope, (left_out, previous, busy, pieces)) = (Scope::of(inventory, gpu), Default::default());
        let found = inventory.loop_of(gpu);
        // What follows the last step is explained when nothing else is asked for.
        let has_steps = found
            .is_some_and(|(process, own)| own.steps.iter().any(|step| inventory.selection.has_step(process, step)));
        let after = if has_steps { Stage::After } else { Stage::Steady };
        DeviceSweep {
            inventory,
            gpu,
            ledger: Ledger::new(inventory, Stages::new(found.map(|own| own.1), startup, after)),
            busy_until: scope.span.start,
            cut_until: scope.span.start,
            scope,
            busy,
            left_out,
            previous,
            alone: Alone::new(),
            other_uses: FxHashMap::default(),
            pieces,
            throttling: ThrottlingSweep::new(gpu),
        }
    }

    /// The time of the host that it may yet ask about.
    #[inline]
    pub fn needed(&self) -> Option<Span> {
        Some(Span::new(self.free_from(), self.scope.span.end)).filter(|own| own.start < own.end)
    }

    #[inline]
    fn free_from(&self) -> Nanos {
        self.left_out.map_or(self.busy_until, |own| own.end.max(self.busy_until))
    }

    #[inline]
    pub fn add(&mut self, work: &Work, launch: Option<&LaunchOf>, hosts: &mut Hosts) -> io::Result<()> {
        let (span, awaited) = (work.span, Awaited { process: work.process(), launch: launch.copied(), follows: true });
        if work.is_left_out() {
            self.cut_asked(span.start.min(self.scope.span.end), Some(awaited), None, hosts)?;
            self.left_out =
                Some(self.left_out.filter(|last| span.start <= last.end).map_or(span, |last| last.union(span)));
            return Ok(());
        }
        self.close_gap(span.start, Some((awaited, work.tag)), hosts)?;
        let added = Span::new(span.start.max(self.busy_until).min(span.end), span.end);
        self.busy_until = self.busy_until.max(span.end);
        (self.cut_until, self.previous) = (self.busy_until, Some(Awaited { follows: false, ..awaited }));
        let into = Use::of(self.inventory.subject(work.tag));
        self.busy[into.index()..].iter_mut().for_each(|union| union.add(span));
        self.ledger.stages.spread(into, added);
        let (stage, _) = self.ledger.stages.at(span.start);
        if self.inventory.counts_stacks {
            let stack = work.stack(launch.map_or(NameId(0), |own| own.stack));
            self.ledger.by_stack[stage as usize].add_work(stack, work.tag, span.duration());
        }
        let own = (stage, work.tag, (span, work.process()), std::mem::take(&mut self.ledger.before));
        if matches!(stage, Stage::Steady | Stage::Slow) && into == Use::Compute {
            self.throttling.add(span);
        }
        let known = self.alone.add(span, own);
        self.count_use(known);
        Ok(())
    }

    /// The host began to wait at `start`.
    pub fn add_wait(&mut self, stack: NameId, start: Nanos, time: Nanos) {
        let (stage, _) = self.ledger.stages.at(start);
        self.ledger.by_stack[stage as usize].of_host(stack).wait += time;
    }

    pub fn finish(mut self, hosts: &mut Hosts) -> io::Result<Accounts> {
        self.close_gap(self.scope.span.end, None, hosts)?;
        let last = self.alone.finish();
        self.count_use(last);
        let Ledger { mut stages, idle, mut steady, mut slow, by_stack, unseen, late_startup, .. } = self.ledger;
        let (mut typical_steps, mut slow_steps) = (0, Vec::new());
        let mut lengths = stages.lengths(self.scope.span);
        lengths[Stage::Startup as usize] += late_startup;
        lengths[Stage::Steady as usize] -= late_startup;
        [steady.time, slow.time] = [Stage::Steady, Stage::Slow].map(|own| lengths[own as usize] - unseen[own as usize]);
        let (selection, throttling) = (self.inventory.selection, self.throttling.finish(self.gpu));
        if let Some((process, found)) = self.inventory.loop_of(self.gpu) {
            let mut typical = vec![0; found.kinds.len()];
            let chosen =
                found.steps.iter().filter(|step| step.phase == Phase::Typical && selection.has_step(process, step));
            chosen.for_each(|step| typical[step.kind] += step.count);
            typical_steps = typical.iter().sum();
            // With only some of its kernels, a step does not show why it is slow.
            let is_chosen =
                |index: usize| !selection.chooses_kernels() && selection.has_step(process, &found.steps[index]);
            slow_steps.extend(stages.excesses(&typical).filter(|&(index, _)| is_chosen(index)));
            throttling.iter().for_each(|own| own.claim(found, &mut slow_steps));
        }
        Ok(Accounts {
            scope: self.scope,
            idle,
            steady,
            slow,
            other_uses: self.other_uses,
            by_stack,
            lengths,
            typical_steps,
            slow_steps,
            busy: self.busy,
            throttling,
        })
    }

    #[inline(always)]
    fn count_use(&mut self, known: Option<(Counted, Nanos)>) {
        if let Some(((stage, tag, place, before), alone)) = known {
            let uses = match stage {
                Stage::Steady => &mut self.ledger.steady.uses,
                Stage::Slow => &mut self.ledger.slow.uses,
                Stage::Startup | Stage::After => &mut self.other_uses,
            };
            uses.entry(tag).or_default().add(place, alone, before);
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
        self.ledger.add(&mut Wait::new(gap, self.gpu.all_users[0].0, None, None), &rest, hosts)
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
        match awaited.filter(|_| self.scope.asked_in(free).next().is_some()) {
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
        let mut cutter = Cutter::new(self.inventory, host_of(hosts, awaited.process), span, awaited, self.previous)?;
        let (mut wait, mut pieces) =
            (Wait::new(span, awaited.process, cutter.thread(), next), std::mem::take(&mut self.pieces));
        while cutter.next(host_of(hosts, awaited.process), &mut pieces)? {
            if only_asked {
                pieces = self.asked_of(&pieces);
            }
            self.ledger.add(&mut wait, &pieces, hosts)?;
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
            for span in Vec::from_iter(self.scope.asked_in(piece.span)) {
                asked.extend(self.left_out_until(span.start).into_iter().chain([Piece { span, ..*piece }]));
                self.cut_until = span.end;
            }
        }
        asked
    }

    fn left_out_until(&self, end: Nanos) -> Option<Piece> {
        (self.cut_until < end).then_some(Piece::new(Cause::LeftOut, Span::new(self.cut_until, end), NameId(0)))
    }
}
