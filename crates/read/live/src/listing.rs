//! The parts in a recording's folder, as far as their names tell.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpu_prof_recording::SegmentPath;
use gpu_prof_recording::folder::{self, Writer};

/// A run touches its lease every two seconds, and the clocks of hosts differ.
const RECENTLY: Duration = Duration::from_secs(15);

/// The parts that one job has written on some hosts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub job_tag: String,
    pub hosts: Vec<String>,
}

#[derive(Default)]
pub struct Listing {
    /// By the path of the first segment of each.
    pub processes: BTreeMap<PathBuf, Segments>,
    /// Those that may be opened.
    pub launchers: Vec<(PathBuf, Writer)>,
    /// This process has launched a program of the job, and still holds its part.
    pub has_own_run: bool,
}

#[derive(Default)]
pub struct Segments {
    /// `None` for a part that has been renamed.
    pub writer: Option<Writer>,
    /// With their numbers, the newest first.
    pub files: Vec<(u32, PathBuf)>,
}

impl Listing {
    /// `own_host` is given while this process holds a launcher's part. To open that would give up its lock.
    pub fn of(recording: &Path, scope: Option<&Scope>, own_host: Option<&str>) -> io::Result<Listing> {
        let mut listing = Listing::default();
        for path in folder::parts(recording)? {
            let writer = Writer::named(&path);
            let is_in = |scope: &Scope| {
                let is_of =
                    |own: &Writer| own.job_tag == scope.job_tag && scope.hosts.iter().any(|host| own.is_on(host));
                writer.as_ref().is_some_and(is_of)
            };
            if !scope.is_none_or(is_in) {
                continue;
            }
            match writer {
                Some(own) if own.is_launcher => match own_host {
                    Some(host) if own.pid == std::process::id() && own.is_on(host) => listing.has_own_run = true,
                    _ => listing.launchers.push((path, own)),
                },
                writer => {
                    let SegmentPath { first, number } = SegmentPath::of(&path);
                    let segments = listing.processes.entry(first).or_default();
                    segments.writer = writer;
                    segments.files.push((number, path));
                }
            }
        }
        listing.processes.values_mut().for_each(|own| own.files.sort_by(|one, other| other.cmp(one)));
        Ok(listing)
    }

    /// Those that may have seen how the process ended.
    pub fn launchers_of<'a>(&'a self, process: &'a Segments) -> impl Iterator<Item = &'a PathBuf> {
        let is_near = |own: &Writer| process.writer.as_ref().is_some_and(|writer| writer.host_tag == own.host_tag);
        self.launchers.iter().filter(move |(_, own)| is_near(own)).map(|(path, _)| path)
    }
}

/// A sign of life where no lock gives one, as when the file system keeps its locks to each host.
pub fn was_touched_recently(path: &Path) -> bool {
    let modified = path.metadata().and_then(|own| own.modified());
    modified.is_ok_and(|time| time.elapsed().unwrap_or_default() < RECENTLY)
}

pub fn has_fresh_lease(launcher: &Path) -> bool {
    was_touched_recently(&launcher.with_extension("lease"))
}
