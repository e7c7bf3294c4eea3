//! Saves: folders in `saved/` with links to the segments of one moment.
//!
//! To make the folder is to ask the job's other processes for theirs. Those that ask at once choose the same name.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::files::HostFiles;
use super::{ONE_SAVE, Ring, SAVES};
use crate::folder::{self, Writer};
use crate::segment::SegmentPath;

const FOLDER: &str = "saved";
const MOST_SAVES: usize = 32;
/// So that a step which the last two share is whole.
const LEAST_SEGMENTS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    SlowStep,
    Hang,
    GpuFault,
    OutOfMemory,
    Death,
}

impl Cause {
    const ALL: [Cause; 5] = [Cause::SlowStep, Cause::Hang, Cause::GpuFault, Cause::OutOfMemory, Cause::Death];

    fn label(self) -> &'static str {
        ["slow-step", "hang", "gpu-fault", "out-of-memory", "death"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Save {
    pub number: u64,
    pub cause: Cause,
    pub path: PathBuf,
}

impl Save {
    pub fn folder_in(recording: &Path) -> PathBuf {
        recording.join(FOLDER)
    }

    pub fn at(path: &Path) -> Option<Save> {
        let (number, label) = path.file_name()?.to_str()?.strip_suffix(".gpuprof")?.split_once('-')?;
        let cause = Cause::ALL.into_iter().find(|own| own.label() == label)?;
        path.parent()?.ends_with(FOLDER).then_some(Save { number: number.parse().ok()?, cause, path: path.to_owned() })
    }

    /// The oldest first.
    pub fn all_in(recording: &Path) -> Vec<Save> {
        let entries = Save::folder_in(recording).read_dir().into_iter().flatten().flatten();
        let mut saves = Vec::from_iter(entries.filter_map(|entry| Save::at(&entry.path())));
        saves.sort();
        saves
    }

    /// Removes `files`, and the folder if it is then empty. What a user has put there stays.
    pub fn remove(&self, files: &[PathBuf]) -> io::Result<()> {
        folder::remove(files).map(|()| _ = fs::remove_dir(&self.path))
    }
}

impl Ring {
    pub fn saves(&self) -> Vec<Save> {
        Save::all_in(&self.folder)
    }

    /// `known` is what [`Self::saves`] has just given.
    pub fn begin_save(&self, cause: Cause, known: &[Save]) -> io::Result<Save> {
        let number = known.last().map_or(1, |last| last.number.saturating_add(1));
        let path = Save::folder_in(&self.folder).join(format!("{number}-{}.gpuprof", cause.label()));
        fs::create_dir_all(&path).map(|()| Save { number, cause, path })
    }

    /// Adds the part that has that segment, up to it. Only a dead process's journals are added, since a live one writes on in them.
    pub fn add_to_save(&self, save: &Save, newest: &Path, is_dead: bool) -> io::Result<()> {
        let files = self.files()?;
        self.remove_old_saves(save, self.share(&files, SAVES - ONE_SAVE))?;
        let Some(part) = Writer::named(newest).and_then(|writer| files.parts.get(&writer)) else { return Ok(()) };
        let added = HostFiles::list(&save.path, &self.header).map(|own| own.parts).unwrap_or_default();
        let takers = files.parts.iter().filter(|&(writer, own)| !own.journals.is_empty() || added.contains_key(writer));
        let journals = || part.journals.iter().filter(|_| is_dead);
        let (most, mut bytes) =
            (self.share(&files, ONE_SAVE) / takers.count().max(1) as u64, journals().map(|own| own.bytes).sum::<u64>());
        let segments = part.segments.range(..=SegmentPath::of(newest).number).rev().enumerate();
        let segments =
            segments.take_while(|&(at, (_, own))| (bytes += own.bytes, at < LEAST_SEGMENTS || bytes <= most).1);
        for file in journals().chain(segments.map(|(_, (_, own))| own)) {
            let to = save.path.join(file.path.file_name().unwrap_or_default());
            match fs::hard_link(&file.path, &to) {
                // Another process has made room meanwhile, or another launcher was quicker.
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists) => break,
                // Mounts of object stores have no links.
                linked => linked.or_else(|_| fs::copy(&file.path, &to).map(drop))?,
            }
        }
        Ok(())
    }

    /// Those of slow steps go first, since a job has more of them.
    fn remove_old_saves(&self, new: &Save, most_bytes: u64) -> io::Result<()> {
        let mut old = self.saves();
        old.retain(|own| own.number < new.number);
        old.sort_by_key(|own| (own.cause != Cause::SlowStep, own.number));
        let sizes =
            Vec::from_iter(old.iter().map(|own| HostFiles::list(&own.path, &self.header).map_or(0, |own| own.bytes)));
        for (at, save) in old.iter().enumerate() {
            if sizes[at..].iter().sum::<u64>() > most_bytes || old.len() - at >= MOST_SAVES {
                save.remove(&folder::files_of_job(&save.path, &self.header.job).unwrap_or_default())?;
            }
        }
        Ok(())
    }
}
