//! Opens one part: follows the metadata of its segments to the last checkpoint, and notes where its events lie.

mod opening;
mod salvage;

use std::fs::File;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Batch, Ending, History, NameId, Names, Nanos, Problem, ProblemKind};
use gpu_prof_strings::text::counted;
use gpu_prof_strings::units;
use opening::OpenSegment;
use rustc_hash::FxHashMap;

use crate::chunk::{self, FILE_HEADER_BYTES, Index, StoredChunk, kind};
use crate::error::OpenError;
use crate::meta::OpenRange;
use crate::names::{self, lost_name};
use crate::rows::{self, Axis, Rebase};
use crate::segment::SegmentPath;
use crate::stored::{Container, Place};
use crate::{Checkpoint, Header, Meta, RangeTracker, WindowEdge, magic};

/// A kill can end a write between two pages, and nowhere else.
const PAGE_BYTES: u64 = 4096;

/// Times are still on the part's own clock; names are those of the table that it is opened with.
#[derive(Default)]
pub(crate) struct Part {
    /// That of its first segment, whether or not that is still there.
    pub path: PathBuf,
    pub bytes: u64,
    pub is_live: bool,
    pub header: Option<Header>,
    /// All but the header and the checkpoints.
    pub facts: Vec<Meta>,
    pub checkpoint: Checkpoint,
    pub history: Option<History>,
    pub segments: Vec<Segment>,
    /// Events that are in no chunk: those saved from the journal, and open ranges.
    pub loose: Batch,
    pub has_journal: bool,
    /// The process could not write to the end.
    pub stopped_early: bool,
    /// It goes on in a segment that was not read.
    pub is_continued: bool,
    /// It ends where the flight recorder saved it.
    pub is_saved: bool,
    /// If its first segments are gone, when the rest begins, and the last correlation of the work before.
    pub beginning: Option<(Nanos, Option<u64>)>,
    pub problems: Vec<Problem>,
    /// The number of the last segment that was read, once there is one.
    last_segment: Option<u32>,
    /// Its length.
    last_bytes: u64,
    missing_segments: u64,
    /// By the ids in the file of pending launches.
    launch_names: FxHashMap<NameId, NameId>,
    ranges: RangeTracker,
    /// How many chunks of events there are, and how many came before the last checkpoint but one, and before the last.
    chunks_seen: usize,
    checkpointed: [usize; 2],
    is_damaged: bool,
}

pub(crate) struct Segment {
    path: PathBuf,
    held: Option<File>,
    /// What each of its ids has become.
    names: Vec<NameId>,
    pub event_chunks: Vec<StoredChunk>,
    cut_bytes: u64,
}

impl Segment {
    fn rebase(&self, names: &mut Names) -> Rebase<'_> {
        Rebase { shift: 0, axis: Axis::Boot, names: &self.names, lost_name: lost_name(names) }
    }

    /// `shift` takes its clock to the run's.
    pub fn into_container(self, shift: Nanos, lost_name: NameId) -> Container {
        let place = match self.held {
            Some(file) => Place::Held(self.path, file),
            None => Place::File(self.path),
        };
        let loose = Batch::default();
        Container { place, shift, axis: Axis::Boot, names: self.names, lost_name, loose }
    }
}

/// `None` if the part is gone, or has none.
pub fn header_of(part: &Path) -> Option<Header> {
    Part::open_one(part).ok()?.header
}

/// Whether the process of that last segment had opened a GPU, and did not see its end coming.
pub fn was_killed_with_gpu(segment: &Path) -> bool {
    let has_gpu = |part: &Part| part.facts.iter().any(|fact| matches!(fact, Meta::Tracer(_)));
    Part::open_one(segment).is_ok_and(|part| part.ending() == Ending::Vanished && has_gpu(&part))
}

impl Part {
    /// Of one segment alone, and with names that mean nothing.
    pub fn open_one(path: &Path) -> Result<Part, OpenError> {
        Part::open(&[SegmentPath::of(path)], false, &mut Names::default())
    }

    /// `is_all` says that these are all that its folder had. A running process may have begun more since.
    pub fn open(segments: &[SegmentPath], is_all: bool, names: &mut Names) -> Result<Part, OpenError> {
        let Some(mut last) = segments.last().cloned() else { return Ok(Part::default()) };
        let mut part = Part { path: last.first.clone(), ..Part::default() };
        let open = |own: &SegmentPath| OpenSegment::of(&own.path()).map_err(OpenError::unreadable(&own.path()));
        let ring = is_all.then(|| opening::ring(segments).map_err(OpenError::unreadable(&part.path))).transpose()?;
        if let Some(ring) = ring.flatten() {
            let holds = ring.last().is_some_and(|own| own.is_live);
            ring.into_iter().try_for_each(|own| part.add_segment(own, holds, names))?;
            part.is_continued &= !part.is_live;
        } else {
            segments.iter().try_for_each(|own| part.add_segment(open(own)?, false, names))?;
            while is_all && part.is_continued && last.next().path().exists() {
                last = last.next();
                part.add_segment(open(&last)?, false, names)?;
            }
        }
        if !part.is_continued {
            part.salvage(names);
        }
        part.checkpoint.unmatched_ends = part.checkpoint.unmatched_ends.saturating_add(part.ranges.unmatched_ends);
        std::mem::take(&mut part.ranges).add_open(&mut part.loose);
        part.drop_superseded(names);
        part.add_last_launches(names);
        part.report_losses();
        Ok(part)
    }

    fn add_segment(&mut self, opened: OpenSegment, holds: bool, names: &mut Names) -> Result<(), OpenError> {
        let OpenSegment { ref path, file, is_live, bytes } = opened;
        let unreadable = OpenError::unreadable(path);
        let version = chunk::check_file_header(&file, magic::PART, path)?;
        let index = Index::of(&file, bytes).map_err(unreadable)?;
        index.check_limits(path, bytes)?;
        // A writer lets go of a segment only when it has written to the next, so until then the one before speaks for it.
        if index.chunks.is_empty() && !self.segments.is_empty() && !self.is_continued {
            return Ok(());
        }
        (self.is_live, self.is_continued, self.is_saved, self.bytes) = (is_live, false, false, self.bytes + bytes);

        self.last_bytes = bytes;
        let (ids, cut_bytes, before) = (vec![NameId::default()], index.cut_bytes, self.last_segment);
        let mut segment =
            Segment { path: path.to_owned(), held: None, names: ids, event_chunks: Vec::new(), cut_bytes };
        let unread = index.chunks.iter().filter(|own| self.follow(own, (&file, bytes), &mut segment, names).is_none());
        let bad_start = (version.is_none() && bytes >= FILE_HEADER_BYTES).then_some(0);
        let damaged_at = Vec::from_iter(unread.map(|chunk| chunk.offset).chain(index.gaps).chain(bad_start));
        if let Some(first) = damaged_at.iter().min() {
            let places = counted(damaged_at.len() as u64, "place");
            self.problems.push(damage(path, &format!("is damaged in {places}, from byte {first}; the rest was read")));
            self.is_damaged = true;
        }
        if self.last_segment == before {
            self.last_segment = Some(before.map_or(0, |number| number.saturating_add(1)));
        }
        // In version 1, a pending launch has the id that its name has in the part.
        if version == Some(1) {
            self.launch_names.extend((0..).map(NameId).zip(segment.names.iter().copied()));
        }
        self.segments.push(Segment { held: holds.then_some(file), ..segment });
        Ok(())
    }

    /// `ids` has what each id of the table that it was opened with has become.
    pub fn renamed(mut self, ids: &[NameId]) -> Part {
        let rename = |id: NameId| ids[id.0 as usize];
        self.segments.iter_mut().flat_map(|segment| &mut segment.names).for_each(|id| *id = rename(*id));
        self.checkpoint.in_flight.rename(rename);
        self.loose.rebase(0, rename);
        self
    }

    pub fn event_chunks(&self) -> impl Iterator<Item = &StoredChunk> {
        self.segments.iter().flat_map(|segment| &segment.event_chunks)
    }

    /// The end of the latest event.
    pub fn last_event(&self) -> Option<Nanos> {
        self.loose.spans().filter(|span| span.was_measured()).map(|span| span.end).max().max(self.last_written())
    }

    /// The same, without what the journal kept.
    pub fn last_written(&self) -> Option<Nanos> {
        self.event_chunks().map(|chunk| chunk.span).filter(|span| span.was_measured()).map(|span| span.end).max()
    }

    /// `None` if the chunk is damaged. Kinds that this version does not know are passed by.
    fn follow(
        &mut self,
        chunk: &StoredChunk,
        (file, bytes): (&File, u64),
        segment: &mut Segment,
        names: &mut Names,
    ) -> Option<()> {
        match chunk.kind {
            kind::NAMES => names::read(&chunk.payload(file)?, bytes, &mut segment.names, names)?,
            kind::META => {
                let rebase = segment.rebase(names);
                chunk
                    .records(file)?
                    .into_iter()
                    .for_each(|record| self.add_meta(record, |id| rebase.name(id.0.into())));
            }
            _ if rows::kind_in(chunk).is_some() => {
                segment.event_chunks.push(*chunk);
                self.chunks_seen += 1;
            }
            _ => {}
        }
        Some(())
    }

    fn add_meta(&mut self, record: Meta, name: impl Fn(NameId) -> NameId) {
        match record {
            Meta::Header(header) => self.header = Some(header),
            Meta::Checkpoint(checkpoint) => self.add_checkpoint(checkpoint, name),
            Meta::LaunchNames { names } => self.launch_names.extend(names.iter().map(|&(id, own)| (id, name(own)))),
            Meta::Resumed { segment, facts, time, last_correlation } => {
                if self.last_segment.is_none() {
                    self.beginning = time.map(|time| (time, last_correlation));
                }
                self.resume(segment, facts)
            }
            Meta::History(history) => self.history = Some(history),
            Meta::Saved => self.is_saved = true,
            Meta::Continued => self.is_continued = true,
            Meta::Unknown => {}
            fact @ Meta::CommState(_) => {
                // They come and go, and only the last matters.
                if let Some(at) = self.facts.iter().rposition(|known| matches!(known, Meta::CommState(_))) {
                    self.facts.remove(at);
                }
                self.facts.push(fact);
            }
            fact => self.facts.push(fact),
        }
    }

    /// What a segment repeats is news only after a gap.
    fn resume(&mut self, segment: u32, facts: Vec<Meta>) {
        let expected = self.last_segment.replace(segment).map_or(0, |last| last.saturating_add(1));
        if segment > expected {
            if expected > 0 || !self.header.as_ref().is_some_and(|own| own.is_ring) {
                self.missing_segments += u64::from(segment - expected);
            }
            let edges =
                self.facts.iter().filter_map(|fact| if let Meta::Window(edge) = fact { Some(edge.open) } else { None });
            let closing = WindowEdge { time: self.checkpoint.time, open: false };
            self.facts.extend((edges.clone().next_back() == Some(true)).then_some(Meta::Window(closing)));
            self.facts.retain(|fact| !matches!(fact, Meta::Problem(_)));
            self.facts.extend(facts);
            self.ranges = RangeTracker::default();
        }
    }

    fn add_checkpoint(&mut self, mut checkpoint: Checkpoint, name: impl Fn(NameId) -> NameId) {
        checkpoint.in_flight.rename(&name);
        let mut later = std::mem::take(&mut self.checkpoint.in_flight.later);
        later.truncate(checkpoint.later_kept);
        later.append(&mut checkpoint.in_flight.later);
        checkpoint.in_flight.later = later;
        let opened = checkpoint.opened.drain(..);
        let opened = opened.map(|range| OpenRange { domain: name(range.domain), name: name(range.name), ..range });
        self.ranges.follow(opened, &checkpoint.closed);
        (self.checkpoint, self.checkpointed) = (checkpoint, [self.checkpointed[1], self.chunks_seen]);
    }

    fn report_losses(&mut self) {
        let gaps = [
            (self.missing_segments > 0)
                .then(|| format!("{} before its last", counted(self.missing_segments, "segment"))),
            (self.is_continued && !self.is_saved).then(|| "its end".to_owned()),
        ];
        if gaps != [None, None] {
            let (name, gaps) =
                (self.path.file_name().unwrap_or_default().display(), Vec::from_iter(gaps.into_iter().flatten()));
            let cause = format!("The part {name} lacks {}; the rest was read", gaps.join(" and "));
            self.problems.push(Problem::new(
                ProblemKind::LeftOut,
                cause,
                "For the whole run, name a folder with all its files",
            ));
        }
        // The last one is still being written, or ends for a reason that is told already.
        let is_torn = self.has_journal
            && self.ending() == Ending::Vanished
            && self.last_bytes > 0
            && self.last_bytes.is_multiple_of(PAGE_BYTES);
        let finished = self.segments.len().saturating_sub(usize::from(self.is_live || self.stopped_early || is_torn));
        let is_empty = self.header.is_none() && self.chunks_seen == 0;
        for Segment { path, cut_bytes, .. } in &self.segments[..finished] {
            if is_empty {
                let problem = damage(path, "holds nothing: its process could not write, or the file was cut");
                self.problems.push(Problem { remedy: "Check that the disk has room".to_owned(), ..problem });
            } else if *cut_bytes > 0 {
                let lost = units::bytes(*cut_bytes as f64);
                self.problems.push(damage(
                    path,
                    &format!("is cut short: its last {lost} are no whole chunk; the rest was read"),
                ));
            }
        }
    }

    /// As far as the part itself can tell.
    pub fn ending(&self) -> Ending {
        match self.checkpoint.ending {
            Ending::Running | Ending::Exec if self.is_live => Ending::Running,
            Ending::Running | Ending::Exec if self.is_saved && self.is_continued => Ending::Running,
            Ending::Running if self.is_continued => Ending::Unknown,
            Ending::Running => Ending::Vanished,
            ending => ending,
        }
    }
}

pub(crate) fn damage(part: &Path, what: &str) -> Problem {
    let name = part.file_name().unwrap_or_default().to_string_lossy();
    Problem::new(ProblemKind::Damaged, format!("The part {name} {what}"), "")
}
