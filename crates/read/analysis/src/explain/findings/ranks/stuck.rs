//! A job that hangs: the collective or the message, the ranks that are in it, and where the others are instead.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{
    CommOperation, Communicator, Ending, MessageDirection, Names, Nanos, Process, Span, Stack, ThreadStack,
};
use gpu_prof_strings::symbol;
use gpu_prof_strings::text::{capitalized, counted, fit};
use gpu_prof_trace::Collectives;

use crate::explain::findings::{Candidate, Lines, NAME_COLUMNS, hang, time};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind, ThreadPlace};

/// A shorter wait is what ranks do all the time.
const LEAST_WAIT: Nanos = 3_000_000_000;
const MOST_PLACES: usize = 3;

pub const AGAINST_DIFFERING: &str = "All ranks must make the same collectives in the same order, with the same sizes. Look for a \
    branch or a shape that depends on the rank or on its data.";

/// What some ranks cannot get out of.
struct Stuck<'a> {
    /// As in "AllReduce no. 7 on MPI_COMM_WORLD".
    what: String,
    /// Where the first of them called it.
    stack: &'a str,
    waiting: Vec<usize>,
    absent: Vec<usize>,
    /// Members that the trace knows nothing of.
    unknown: u64,
    /// Who called what, where they differ, with the stacks of the odd ones.
    differing: Option<(String, Vec<&'a str>)>,
}

struct Job<'a> {
    inventory: &'a Inventory<'a>,
    collectives: &'a Collectives,
}

pub fn stuck_ranks(inventory: &Inventory<'_>, collectives: &Collectives) -> io::Result<Option<Finding>> {
    let (job, mut communicators) = (Job { inventory, collectives }, BTreeMap::<&str, Vec<_>>::new());
    for party in 0..collectives.parties.all.len() {
        let own = job.process(party).comm_state.iter().flat_map(|state| &state.communicators);
        own.for_each(|own| communicators.entry(&own.name).or_default().push((party, own)));
    }
    let mut all = Vec::new();
    for members in communicators.values().filter(|members| !members[0].1.name.is_empty()) {
        all.extend(job.in_collective(members)?);
        all.extend(job.in_messages(members));
    }
    // Ranks that wait for one which waits too are not where it began.
    let is_passed_on =
        |own: &Stuck<'_>| own.differing.is_none() && own.absent.iter().all(|&party| job.waits_too(party));
    let first = all.into_iter().min_by_key(|own| (is_passed_on(own), std::cmp::Reverse(own.waiting.len())));
    Ok(first.or_else(|| job.in_graph()).map(|own| job.finding(own)))
}

impl<'a> Job<'a> {
    fn process(&self, party: usize) -> &'a Process {
        &self.inventory.run.processes[self.collectives.parties.all[party].first.0]
    }

    fn names(&self, parties: &[usize]) -> String {
        self.collectives.parties.names(self.inventory.run, parties)
    }

    fn waited(&self, party: usize) -> Nanos {
        let process = self.process(party);
        let since = process.hang().map(|own| own.start).or(process.comm_state.as_ref().map(|own| own.since));
        since.map_or(0, |since| process.span.end.saturating_sub(since))
    }

    fn has_waited_long(&self, party: usize) -> bool {
        self.waited(party) >= LEAST_WAIT || self.process(party).hang().is_some()
    }

    fn blocked_in(&self, party: usize) -> Option<(&'a Communicator, &'a CommOperation)> {
        let all = &self.process(party).comm_state.as_ref()?.communicators;
        all.iter().find_map(|own| Some((own, own.operations.first()?)))
    }

    /// One that is in `MPI_Finalize` has simply finished.
    fn waits_too(&self, party: usize) -> bool {
        self.blocked_in(party).is_some_and(|(_, own)| own.sequence.is_some() || own.direction != MessageDirection::None)
    }

    /// Those of the job that have left no word of a communicator, of which `members` have.
    fn others(&self, members: &[(usize, &Communicator)]) -> (Vec<usize>, u64) {
        let size = members.iter().filter_map(|own| own.1.ranks).max().unwrap_or(0) as usize;
        let mut by_rank = BTreeMap::new();
        // A rank's workers have its number too.
        for (party, own) in self.collectives.parties.all.iter().enumerate().rev() {
            by_rank.extend(own.rank.map(|rank| (rank, party)));
        }
        let is_whole_job = by_rank.len() == size;
        members.iter().filter_map(|own| self.process(own.0).rank).for_each(|rank| _ = by_rank.remove(&rank));
        match size.saturating_sub(members.len()) {
            missing if is_whole_job && missing == by_rank.len() => (by_rank.into_values().collect(), 0),
            missing => (Vec::new(), missing as u64),
        }
    }

    fn in_collective(&self, members: &[(usize, &'a Communicator)]) -> io::Result<Option<Stuck<'a>>> {
        let pending =
            members.iter().flat_map(|&(party, own)| own.operations.iter().map(move |operation| (party, operation)));
        let pending = pending.filter(|own| own.1.direction == MessageDirection::None);
        let Some(sequence) =
            pending.clone().filter(|own| self.has_waited_long(own.0)).filter_map(|own| own.1.sequence).min()
        else {
            return Ok(None);
        };
        let (name, run) = (&members[0].1.name, self.inventory.run);
        let inside = Vec::from_iter(pending.filter(|own| own.1.sequence == Some(sequence)));
        // A rank that called something else may have come out of it.
        let mut calls = BTreeMap::new();
        if members.iter().filter(|own| own.1.begun > sequence).count() > inside.len() {
            self.collectives.each(run, self.inventory.selection, |joint| {
                let first = joint.first();
                if first.sequence() == Some(sequence)
                    && !joint.is_message()
                    && run.names.get(first.communicator) == name
                {
                    let text = |id| run.names.get(id);
                    calls.extend(
                        joint
                            .contributions
                            .iter()
                            .map(|own| (own.party(), (text(own.operation), own.bytes(), text(own.stack)))),
                    );
                }
                Ok(())
            })?;
        }
        calls.extend(inside.iter().map(|&(party, own)| (party, (&*own.operation, own.bytes, &*own.stack))));
        let told =
            self.collectives.parties.who_called_what(run, calls.iter().map(|(&party, own)| (party, own.0, own.1)));
        let is_odd = |party| told.as_ref().is_some_and(|own| own.1.contains(&party));
        let (mut absent, unknown) = self.others(members);
        absent.extend(members.iter().filter(|own| own.1.begun <= sequence).map(|own| own.0));
        let Some(&(_, usual)) = inside.iter().min_by_key(|own| is_odd(own.0)) else { return Ok(None) };
        let stuck = Stuck {
            what: format!("{} no. {sequence} on {}", usual.operation, fit(name, NAME_COLUMNS)),
            stack: &usual.stack,
            waiting: inside.iter().map(|own| own.0).collect(),
            absent,
            unknown,
            differing: told.map(|(told, odd)| (told, odd.iter().map(|party| calls[party].2).collect())),
        };
        Ok(Some(stuck).filter(|own| !own.absent.is_empty() || own.unknown > 0 || own.differing.is_some()))
    }

    fn in_messages(&self, members: &[(usize, &'a Communicator)]) -> Vec<Stuck<'a>> {
        let by_rank =
            BTreeMap::from_iter(members.iter().zip(0..).map(|(own, place)| (own.1.own_rank.unwrap_or(place), own.0)));
        let stuck = |&(party, communicator): &(usize, &'a Communicator)| {
            let own = communicator.operations.first().filter(|own| own.direction != MessageDirection::None)?;
            // A rank that takes any rank's message may be a server with nothing to do.
            let peer = own.peer.filter(|_| self.has_waited_long(party))?;
            let absent = Vec::from_iter(by_rank.get(&peer).copied());
            let (what, unknown) = (own.title(&fit(&communicator.name, NAME_COLUMNS)), u64::from(absent.is_empty()));
            Some(Stuck { what, stack: &own.stack, waiting: vec![party], absent, unknown, differing: None })
        };
        members.iter().filter_map(stuck).collect()
    }

    /// The replays of a graph are not numbered, so only the kernels tell.
    fn in_graph(&self) -> Option<Stuck<'a>> {
        let kernel = |party| {
            self.process(party).hang()?.work.iter().find(|own| own.title.split(' ').any(symbol::is_communication))
        };
        let ranks = (0..self.collectives.parties.all.len()).filter(|&party| self.process(party).comm_state.is_some());
        let (waiting, absent): (Vec<_>, Vec<_>) = ranks.partition(|&party| kernel(party).is_some());
        let work =
            kernel(*waiting.first()?).filter(|_| absent.iter().all(|&own| self.process(own).hang().is_none()))?;
        let stuck =
            Stuck { what: work.title.clone(), stack: &work.stack, waiting, absent, unknown: 0, differing: None };
        Some(stuck).filter(|own| !own.absent.is_empty())
    }

    /// Completes "rank 2 ...", and has the stack of that place.
    fn place_of(&self, party: usize) -> (String, Option<&'a str>) {
        let process = self.process(party);
        let is = if process.ending == Ending::Running { "is" } else { "was" };
        let at =
            |stack: &str| Stack(stack).user_frame().map(|own| format!(" at {} in {}", own.short_place(), own.function));
        match (self.blocked_in(party), process.hang(), self.threads_of(party).first()) {
            (Some((communicator, own)), ..) => {
                let title = own.title(&fit(&communicator.name, NAME_COLUMNS));
                (format!("{is} in {title}{}", at(&own.stack).unwrap_or_default()), Some(&own.stack))
            }
            (_, Some(hang), _) if let Some(work) = hang.work.first() => {
                (format!("{is} held up by {}{}", work.title, at(&work.stack).unwrap_or_default()), Some(&work.stack))
            }
            (.., Some(thread)) => (format!("{is}{}", at(&thread.stack).unwrap_or_default()), Some(&thread.stack)),
            _ if process.ending != Ending::Running => (process.ending.to_string(), None),
            _ if process.comm_state.is_none() => ("is still communicating with others".to_owned(), None),
            _ => ("is outside any call that communicates".to_owned(), None),
        }
    }

    fn threads_of(&self, party: usize) -> &'a [ThreadStack] {
        self.process(party).comm_state.as_ref().map_or(&[], |own| &own.threads)
    }

    fn finding(&self, Stuck { what, stack, waiting, absent, unknown, differing }: Stuck<'a>) -> Finding {
        let is_running = waiting.iter().any(|&party| self.process(party).ending == Ending::Running);
        let has = match (is_running, waiting.len()) {
            (false, _) => "had",
            (true, 1) => "has",
            (true, _) => "have",
        };
        let waited = time(waiting.iter().map(|&party| self.waited(party)).max().unwrap_or(0));
        let mut evidence = capitalized(&format!("{} {has} waited {waited} in {what}", self.names(&waiting)));
        evidence.extend(Stack(stack).user_frame().map(|own| format!(", called at {}", own.short_place())));
        evidence += ".";

        let mut places = BTreeMap::<_, Vec<usize>>::new();
        absent.iter().for_each(|&party| places.entry(self.place_of(party)).or_default().push(party));
        let mut places = Vec::from_iter(places);
        places.sort_by_key(|(_, parties)| (self.waits_too(parties[0]), parties.len(), parties[0]));
        let mut stacks = Vec::from_iter(places.iter().filter_map(|own| own.0.1));
        for ((place, _), parties) in places.iter().take(MOST_PLACES) {
            let each = if parties.len() > 1 { "each of " } else { "" };
            evidence += &format!(" {} {place}.", capitalized(&format!("{each}{}", self.names(parties))));
        }
        evidence
            .extend((unknown > 0).then(|| format!(" The trace does not tell of {} of it.", counted(unknown, "rank"))));

        let hangs = if is_running { "hangs" } else { "hung" };
        let (title, remedy) = match differing {
            Some((told, odd)) => {
                stacks = odd;
                evidence += &format!(" As that collective, {told}.");
                (format!("The job {hangs}, since its ranks called different collectives"), AGAINST_DIFFERING)
            }
            None if absent.is_empty() => (
                format!("The job {hangs} on a rank that is not in the trace"),
                "Name the recordings of all hosts. If a rank has none, look at why it died or never started.",
            ),
            None if absent.iter().all(|&party| self.waits_too(party)) => (
                format!("The job {hangs}, since its ranks wait for each other"),
                "Make these calls in the same order on all ranks, or begin them all without blocking and then wait.",
            ),
            None => (
                format!("The job {hangs} on {}", self.names(&absent)),
                "Find what keeps it there, or why it left that call out: a branch on its rank or its data, fewer batches, or an exception that it caught.",
            ),
        };
        let mut names = Names::default();
        let lines =
            Lines::Stacks(stacks.iter().filter(|own| !own.is_empty()).map(|own| (names.intern(own), 1)).collect(), 0);
        let subject = (!absent.is_empty()).then(|| self.names(&absent));
        let threads = places.iter().take(MOST_PLACES).flat_map(|(_, parties)| {
            let of_rank = |own: &ThreadStack| ThreadPlace {
                thread: format!("{} of {}", own.title(), self.names(&parties[..1])),
                ..hang::place(own)
            };
            self.threads_of(parties[0]).iter().map(of_rank).collect::<Vec<_>>()
        });
        // It is the wait of the others, on the rank that they wait for.
        let wait =
            |&party: &usize| Span::new(self.process(party).span.end - self.waited(party), self.process(party).span.end);
        let culprit = places.first().map(|own| own.1[0]).or(waiting.first().copied());
        let instance = waiting.iter().map(wait).max_by_key(|own| own.duration()).zip(culprit).map(|(span, party)| {
            Instance::new(InstanceKind::Interval, span, self.collectives.parties.all[party].first, None)
        });
        let candidate = Candidate {
            lines,
            subject,
            instance,
            ..Candidate::new(FindingKind::Hang, 0, title, evidence, remedy.to_owned())
        };
        Finding { threads: threads.collect(), ..candidate.finding(&names, "", 0) }
    }
}
