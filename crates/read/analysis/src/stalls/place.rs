//! The line that a sample counts for, and what it waited for there.

use gpu_prof_core::{Frame, InstructionKind, NameId, Names, Origin};

use super::sums::{KernelStalls, Site, largest};

/// A line, or in code without a line table an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place<'a> {
    Line { file: &'a str, line: u32 },
    Address(u32),
}

/// The user's line, and then those that it was inlined at. Code of a library, such as `atomicAdd` or `tl.sum`, counts for
/// the line that calls it, unless the whole kernel is a library's.
pub fn lines_of(names: &Names, stack: NameId) -> impl Iterator<Item = Frame<'_>> {
    let frames = names.stack(stack).frames();
    let inside = frames.clone().position(|frame| frame.origin() != Origin::Library);
    frames.skip(inside.unwrap_or(0))
}

/// The samples of one place, or of one place and reason.
#[derive(Clone, Default)]
pub struct Sum<'a> {
    pub function: &'a str,
    pub samples: u64,
    /// Those of the lines that were inlined at it.
    pub inlined: u64,
    /// Both, by their site.
    sites: Vec<(Site, u64)>,
}

pub struct Cause<'a> {
    pub kind: InstructionKind,
    pub line: Option<Frame<'a>>,
}

impl<'a> Sum<'a> {
    pub fn all(&self) -> u64 {
        self.samples.saturating_add(self.inlined)
    }

    pub fn main_reason(&self) -> (NameId, u64) {
        largest(self.sites.iter().map(|&(site, samples)| (site.reason, samples))).first().copied().unwrap_or_default()
    }

    /// The commonest for that reason.
    pub fn cause(&self, names: &'a Names, reason: NameId) -> Cause<'a> {
        let sites = self.sites.iter().filter(|(site, _)| site.reason == reason);
        let causes =
            largest(sites.map(|&(site, samples)| ((site.cause, lines_of(names, site.cause_stack).next()), samples)));
        let (kind, line) = causes.first().map(|own| own.0).unwrap_or_default();
        Cause { kind, line: line.filter(|_| kind != InstructionKind::Other) }
    }
}

impl Cause<'_> {
    /// As in "barrier at line 36", for a reader who is at `place`.
    pub fn in_words(&self, place: Place<'_>) -> String {
        let elsewhere = match (self.line, place) {
            (Some(own), Place::Line { file, line }) if (own.file, own.line) == (file, line) => String::new(),
            (Some(own), Place::Line { file, .. }) if own.file == file => format!(" at line {}", own.line),
            (Some(own), _) => format!(" at {}", own.short_place()),
            (None, _) => String::new(),
        };
        format!("{}{elsewhere}", self.kind.label())
    }
}

impl KernelStalls {
    /// In the order of the places. Without `inlined_libraries`, their samples are those of the user's line. `key` tells what
    /// else keeps samples apart.
    pub fn by_place<'a, Key: Ord>(
        &self,
        names: &'a Names,
        inlined_libraries: bool,
        key: impl Fn(&Site) -> Key,
    ) -> Vec<((Place<'a>, Key), Sum<'a>)> {
        let mut sums = std::collections::BTreeMap::<_, Sum<'a>>::new();
        for &(site, samples) in &self.sites {
            let frames = names.stack(site.stack).frames();
            let left_out =
                if inlined_libraries { 0 } else { frames.clone().count() - lines_of(names, site.stack).count() };
            let lines = frames.skip(left_out).map(|own| (Place::Line { file: own.file, line: own.line }, own.function));
            let mut places = Vec::from_iter(lines);
            places.extend(places.is_empty().then_some((Place::Address(site.address), "")));
            for (depth, &(place, function)) in places.iter().enumerate() {
                // A macro or a lambda can call from the line that it is on.
                if places[..depth].iter().any(|own| own.0 == place) {
                    continue;
                }
                let own = sums.entry((place, key(&site))).or_insert_with(|| Sum { function, ..Sum::default() });
                let sum = if depth == 0 { &mut own.samples } else { &mut own.inlined };
                *sum = sum.saturating_add(samples);
                own.sites.push((site, samples));
            }
        }
        Vec::from_iter(sums)
    }
}
