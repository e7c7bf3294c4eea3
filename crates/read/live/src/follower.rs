//! Follows one part from refresh to refresh, and opens as few of its segments as it can.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_prof_core::{Ending, Kinds, Nanos, Process, TraceSource};
use gpu_prof_recording::{OpenError, Recording, folder};

use crate::listing::{Listing, Segments, has_fresh_lease, was_touched_recently};
use crate::snapshot::Rank;
use crate::status::{State, Status};
use crate::tail::{Tail, span_of_work};
use crate::traced::Traced;

/// No earlier segment is opened once there are so many, or those before the newest have so many bytes.
const MOST_SEGMENTS: (usize, u64) = (64, 32 << 20);
/// A process that has no GPU work for so long, and for two flush intervals, is idle.
const IDLE_AFTER: Nanos = 5_000_000_000;

/// Whatever a refresh would find depends only on this.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    segment: u32,
    bytes: u64,
    is_locked: bool,
    /// It is not locked, but it or the lease of another host's launcher has just changed.
    seems_alive: bool,
    bytes_of_launchers: u64,
}

#[derive(Default)]
pub struct Follower {
    version: Option<Version>,
    /// `None` until the part has been read.
    pub ending: Option<Ending>,
    /// `None` while the process uses no GPU.
    rank: Option<Rank>,
    idle_from: Option<Nanos>,
    /// There is no need to look at it again.
    is_settled: bool,
}

/// What one refresh gives each follower.
#[derive(Clone, Copy)]
pub struct Refresh<'a> {
    pub listing: &'a Listing,
    pub host: &'a str,
    /// See [`Tail::of`].
    pub most_events: u64,
}

impl Follower {
    pub fn rank(&self, now: Nanos) -> Option<Rank> {
        let mut rank = self.rank.clone()?;
        if rank.status.state == State::Running && self.idle_from.is_some_and(|time| now > time) {
            rank.status.state = State::Idle;
        }
        Some(rank)
    }

    pub fn has_running_rank(&self) -> bool {
        self.rank.as_ref().is_some_and(|rank| !rank.has_ended())
    }

    /// For a process that has ended, and is shown no more.
    pub fn retire(&mut self) {
        (self.rank, self.is_settled) = (None, true);
    }

    /// After an error, which is `NotFound` if a segment was deleted meanwhile, what was known before still is.
    pub fn update(&mut self, segments: &Segments, refresh: Refresh<'_>) -> io::Result<()> {
        if self.is_settled {
            return Ok(());
        }
        let is_here = segments.writer.as_ref().is_none_or(|own| own.is_on(refresh.host));
        let launchers = Vec::from_iter(refresh.listing.launchers_of(segments));
        let files = match &segments.files[..] {
            // A segment is empty until its first write, which a kill or a full disk may prevent.
            [newest, earlier @ ..] if !earlier.is_empty() && newest.1.metadata()?.len() == 0 => earlier,
            all => all,
        };
        let version = Version::of(&files[0], &launchers, is_here)?;
        if self.version == Some(version) {
            return Ok(());
        }
        // Only a launcher sees a signal.
        let launchers = if version.is_locked { &[][..] } else { &launchers };
        let (recording, tail, opened) = self.open(files, launchers, refresh.most_events)?;
        let Some(mut process) = recording.run().processes.first().cloned() else {
            self.version = Some(version);
            return Ok(());
        };
        match process.ending {
            // It has gone on in a new segment since the folder was listed.
            Ending::Unknown if was_touched_recently(&files[0].1) || !files[0].1.exists() => {
                process.ending = Ending::Running
            }
            Ending::Vanished if version.seems_alive && !is_here => process.ending = Ending::Running,
            _ => {}
        }

        let (before, origin) = (self.rank.as_ref(), recording.run().wall_origin);
        let mut gauges = before.map(|own| own.gauges.clone()).unwrap_or_default();
        gauges.update(&*recording)?;
        let has_start = opened.last().is_some_and(|own| own.0 == 0);
        let traced = tail.map(|tail| Traced::of(tail, has_start)).transpose()?;
        let traced = traced.or_else(|| before?.traced.clone());
        // The events of a segment that was deleted under the reader would pass for idle time.
        if !recording.damage().is_empty() {
            opened.iter().try_for_each(|(_, path)| path.metadata().map(drop))?;
        }

        let uses_gpu = process.tracer.is_some() || traced.is_some() || gauges.devices().next().is_some();
        self.idle_from = idle_from(&process, &recording, traced.as_ref());
        self.is_settled = !uses_gpu && is_here && process.ending != Ending::Running;
        (self.version, self.ending) = (Some(version), Some(process.ending));
        self.rank = uses_gpu.then(|| Rank {
            rank: process.rank,
            pid: process.pid,
            key: process.key,
            title: process.title(),
            is_simulated: process.simulated,
            last_seen: origin.saturating_add(process.span.end),
            status: Status::of(&process, traced.as_ref()),
            host: process.host,
            traced,
            gauges,
        });
        Ok(())
    }

    /// Twice as many segments each time, until they are enough. There is a tail if they have new GPU work.
    fn open<'a>(
        &self,
        files: &'a [(u32, PathBuf)],
        launchers: &[&PathBuf],
        most_events: u64,
    ) -> io::Result<Opened<'a>> {
        let (files, mut count) = (reachable(files), 1);
        let known_until = self.rank.as_ref().and_then(|own| own.traced.as_ref()).map(|own| own.span.end);
        loop {
            let opened = &files[..count];
            let paths = Vec::from_iter(opened.iter().map(|own| &own.1).chain(launchers.iter().copied()));
            let recording = Arc::new(open_parts(&paths)?);
            let work_until = span_of_work(&*recording).map(|own| own.end.saturating_add(recording.run().wall_origin));
            let is_new = work_until > known_until;
            let tail = is_new.then(|| Tail::of(recording.clone(), most_events)).flatten();
            let has_all_news = self.version.is_some_and(|known| opened[count - 1].0 <= known.segment);
            let is_enough = match &tail {
                Some(tail) => tail.is_cut && (has_all_news || self.version.is_none()),
                None => has_all_news && !recording.run().processes.is_empty(),
            };
            if is_enough || count == files.len() {
                return Ok((recording, tail, opened));
            }
            count = files.len().min(2 * count);
        }
    }
}

type Opened<'a> = (Arc<Recording>, Option<Tail>, &'a [(u32, PathBuf)]);

impl Version {
    fn of((segment, path): &(u32, PathBuf), launchers: &[&PathBuf], is_here: bool) -> io::Result<Version> {
        let file = File::open(path)?;
        let is_locked = folder::is_being_written(&file);
        let has_signs = || was_touched_recently(path) || !is_here && launchers.iter().any(|own| has_fresh_lease(own));
        let sizes = launchers.iter().filter(|_| !is_locked).filter_map(|own| Some(own.metadata().ok()?.len()));
        Ok(Version {
            segment: *segment,
            bytes: file.metadata()?.len(),
            is_locked,
            seems_alive: !is_locked && has_signs(),
            bytes_of_launchers: sizes.sum(),
        })
    }
}

/// The newest, and those right before it.
fn reachable(files: &[(u32, PathBuf)]) -> &[(u32, PathBuf)] {
    let mut bytes = 0;
    let earlier = files.windows(2).take(MOST_SEGMENTS.0 - 1).take_while(|pair| {
        let size = pair[1].1.metadata().ok().filter(|_| pair[1].0 + 1 == pair[0].0 && bytes < MOST_SEGMENTS.1);
        size.map(|own| bytes += own.len()).is_some()
    });
    &files[..=earlier.count()]
}

/// It keeps the kind of an error, by which a file that has just been deleted is known.
pub fn open_parts(paths: &[impl AsRef<Path>]) -> io::Result<Recording> {
    Recording::open(paths).map_err(|error| match error {
        OpenError::Unreadable { source, .. } => source,
        // A new file is empty for a moment.
        OpenError::NotARecording { .. } => io::Error::new(io::ErrorKind::NotFound, error),
        _ => io::Error::other(error),
    })
}

/// `None` unless any GPU work of the process would be in its part.
fn idle_from(process: &Process, recording: &Recording, traced: Option<&Traced>) -> Option<Nanos> {
    let losses = &process.losses;
    let is_complete = losses.stopped_at.is_none() && losses.dropped == 0 && recording.count(Kinds::MEASUREMENTS) == 0;
    let is_traced = process.traces_gpu && (process.is_recording || process.window_rule.is_none());
    let opened = process.windows.last().map(|own| own.start.saturating_add(recording.run().wall_origin));
    let quiet_since = traced?.span.end.max(opened.unwrap_or(Nanos::MIN));
    (is_traced && is_complete && losses.in_flight.oldest.is_empty())
        .then(|| quiet_since.saturating_add(IDLE_AFTER).saturating_add(losses.flush_interval.saturating_mul(2)))
}
