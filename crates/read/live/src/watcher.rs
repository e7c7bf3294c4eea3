//! Takes the snapshots of one recording.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Ending, Nanos, TraceSource};
use gpu_prof_recording::Header;
use gpu_prof_system::wall_now;

use crate::follower::{Follower, Refresh, open_parts};
use crate::listing::{Listing, Scope, has_fresh_lease};
use crate::snapshot::{JobState, Rank, Snapshot};

/// Of each kind of event, so many are read of all processes together, but between these two of each.
const MOST_EVENTS: (u64, [u64; 2]) = (400_000, [10_000, 100_000]);
/// How often the folder is listed in one refresh, if segments are deleted during it.
const ATTEMPTS: usize = 3;
/// Of the processes that have ended and have no rank, the last so many are shown.
const MOST_ENDED: usize = 16;

pub struct Watcher {
    folder: PathBuf,
    /// `None` for all that the folder has.
    pub scope: Option<Scope>,
    /// Whether this process may be writing a launcher's part in the folder, which is then left alone.
    pub is_in_launcher: bool,
    host: String,
    followers: BTreeMap<PathBuf, Follower>,
}

impl Watcher {
    pub fn new(folder: &Path) -> Watcher {
        let host = Header::for_this_process("").host;
        Watcher { folder: folder.to_owned(), scope: None, is_in_launcher: true, host, followers: BTreeMap::new() }
    }

    /// A part that cannot be read just now is shown as it last was.
    pub fn snapshot(&mut self) -> Snapshot {
        let (mut left, mut programs) = (None, Vec::new());
        let is_gone = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
        let mut error = None;
        for _ in 0..ATTEMPTS {
            error = self.refresh(&mut left, &mut programs).err();
            if !error.as_ref().is_some_and(is_gone) {
                break;
            }
        }
        let taken = wall_now();
        Snapshot {
            folder: self.folder.clone(),
            taken,
            job: job_state(&programs, &Vec::from_iter(self.followers.values().filter_map(|own| own.ending))),
            ranks: self.ranks(taken),
            error: error.filter(|own| !is_gone(own) || !self.folder.is_dir()).map(|own| own.to_string()),
        }
    }

    /// `left` has the parts that an earlier attempt failed to read.
    fn refresh(&mut self, left: &mut Option<BTreeSet<PathBuf>>, programs: &mut Vec<Ending>) -> io::Result<()> {
        let listed = Listing::of(&self.folder, self.scope.as_ref(), self.is_in_launcher.then_some(&self.host));
        let listing = listed.inspect_err(|error| {
            if error.kind() == io::ErrorKind::NotFound {
                self.followers.clear();
            }
        })?;
        self.followers.retain(|name, _| listing.processes.contains_key(name));
        let is_read = |name| self.followers.get(name).is_none_or(Follower::has_running_rank);
        let (all, [least, most]) = MOST_EVENTS;
        let sharing = listing.processes.keys().filter(|&name| is_read(name)).count().max(1);
        let most_events = (all / sharing as u64).clamp(least, most);
        let refresh = Refresh { listing: &listing, host: &self.host, most_events };

        let mut errors = Vec::new();
        let (wanted, failed) = (left.take(), left.insert(BTreeSet::new()));
        for (name, segments) in &listing.processes {
            if wanted.as_ref().is_none_or(|own| own.contains(name))
                && let Err(error) = self.followers.entry(name.clone()).or_default().update(segments, refresh)
            {
                failed.insert(name.clone());
                errors.push(error);
            }
        }
        *programs = Vec::from_iter(listing.has_own_run.then_some(Ending::Running));
        for (path, writer) in &listing.launchers {
            let seems_alive = || !writer.is_on(&self.host) && has_fresh_lease(path);
            match open_parts(&[path]).map(|own| own.run().programs.first().map(|program| program.ending)) {
                Ok(Some(Ending::Vanished)) if seems_alive() => programs.push(Ending::Running),
                Ok(ending) => programs.extend(ending),
                Err(error) => errors.push(error),
            }
        }
        // One that will not pass is the one to tell.
        errors.into_iter().min_by_key(|own| own.kind() == io::ErrorKind::NotFound).map_or(Ok(()), Err)
    }

    /// A process that has ended gives way to one that has its rank now, as after a restart.
    fn ranks(&mut self, now: Nanos) -> Vec<Rank> {
        let mut all = Vec::from_iter(self.followers.values_mut().filter_map(|own| Some((own.rank(now)?, own))));
        all.sort_by_key(|(own, _)| (own.has_ended(), Reverse(own.last_seen)));
        let (mut taken, mut ended, mut shown) = (BTreeSet::new(), 0, Vec::new());
        for (own, follower) in all {
            ended += usize::from(own.has_ended() && own.rank.is_none());
            let has_room = own.rank.map_or(ended <= MOST_ENDED, |rank| taken.insert(rank));
            if has_room || !own.has_ended() { shown.push(own) } else { follower.retire() }
        }
        shown.sort_by_cached_key(|own| (own.rank.is_none(), own.rank, own.host.clone(), own.pid, own.key));
        shown
    }
}

/// The processes of a job that `gpu-prof env` has made ready have no program to speak for them.
fn job_state(programs: &[Ending], processes: &[Ending]) -> JobState {
    if programs.iter().chain(processes).any(|&own| own == Ending::Running) {
        return JobState::Running;
    }
    let endings = if programs.is_empty() { processes } else { programs }.iter().filter(|&&own| own != Ending::Exec);
    let worst = endings.min_by_key(|&&own| own == Ending::Exited { status: 0 });
    worst.map_or(JobState::NotStarted, |&own| JobState::Ended(own))
}
