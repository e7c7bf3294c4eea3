//! The files of one part. The first is `NAME.part`, and later ones are `NAME.1.part` and so on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::folder::{PART, Writer};

#[derive(Clone, Debug, Default)]
pub struct SegmentPath {
    /// That of segment 0, whether or not it is still there. The journals are named after it.
    pub first: PathBuf,
    pub number: u32,
}

impl SegmentPath {
    /// A file that has been given another kind of name is a part by itself.
    pub fn of(path: &Path) -> SegmentPath {
        let stem = path.with_extension("");
        let number = Writer::named(path).and(stem.extension()).and_then(|number| number.to_str()?.parse().ok());
        let numbered = number.map(|number| SegmentPath { first: stem.with_extension(PART), number });
        numbered.filter(|own| own.path() == path).unwrap_or_else(|| SegmentPath { first: path.to_owned(), number: 0 })
    }

    pub fn path(&self) -> PathBuf {
        if self.number == 0 { self.first.clone() } else { self.first.with_extension(format!("{}.{PART}", self.number)) }
    }

    pub fn previous(&self) -> Option<SegmentPath> {
        Some(SegmentPath { first: self.first.clone(), number: self.number.checked_sub(1)? })
    }

    pub fn next(&self) -> SegmentPath {
        SegmentPath { first: self.first.clone(), number: self.number.saturating_add(1) }
    }
}

/// The segments of each part in their order. The parts keep the order of `paths`.
pub(crate) fn by_part(paths: &[PathBuf]) -> Vec<Vec<SegmentPath>> {
    let (mut parts, mut places) = (Vec::<Vec<_>>::new(), BTreeMap::new());
    for segment in paths.iter().map(|path| SegmentPath::of(path)) {
        let place = *places.entry(segment.first.clone()).or_insert(parts.len());
        parts.resize_with(parts.len().max(place + 1), Vec::new);
        parts[place].push(segment);
    }
    parts.iter_mut().for_each(|segments| segments.sort_by_key(|own| own.number));
    parts
}
