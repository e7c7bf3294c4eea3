//! A kernel's source, with each line's share of the samples. Its fields are the keys of `annotate --format json`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gpu_prof_core::{NameForm, Nanos, Run};
use serde::Serialize;

use super::place::{Place, Sum};
use super::reasons::meaning;
use super::sums::{KernelStalls, Stalls};
use crate::source_text::SourceText;

pub const NO_LINES_REMEDY: &str = "For lines, compile with `-lineinfo`, which does not slow it: as a flag of nvcc or \
    NVRTC, or in CuPy's `options`. Triton has them unless TRITON_DISABLE_LINE_INFO is set.";
/// Lines that are shown on each side of a sampled one.
const CONTEXT: u32 = 2;
/// A line with less is shown only as the context of another.
const LEAST_SHARE: f64 = 0.002;
const MOST_ADDRESSES: usize = 10;

pub fn note_on_addresses() -> String {
    format!("An address stands for code with no line table. {NO_LINES_REMEDY}")
}

#[derive(Clone, Debug, Serialize)]
pub struct KernelListing {
    pub kernel: String,
    pub gpu_ns: Nanos,
    pub launches: u64,
    pub samples: u64,
    /// The largest first.
    pub reasons: Vec<Reason>,
    /// The largest first. Without a line table there is one, which has no path, and the largest addresses as its lines.
    pub files: Vec<ListedFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub name: String,
    pub share: f64,
    pub meaning: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ListedFile {
    pub path: Option<String>,
    pub lines: Vec<ListedLine>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ListedLine {
    /// Or the address.
    pub number: u32,
    /// Of the kernel's samples, with those of the code that was inlined at it.
    pub share: f64,
    /// That code's part.
    pub inlined_share: f64,
    /// The commonest.
    pub reason: Option<String>,
    /// The instruction behind that reason, as in "global load at line 12".
    pub cause: Option<String>,
    /// If its file is on this machine and has not changed.
    pub text: Option<String>,
}

impl Stalls {
    /// With `quotes`, they have the text of the user's lines.
    pub fn listings<'a>(&'a self, run: &'a Run, quotes: bool) -> impl Iterator<Item = KernelListing> {
        let mut texts = quotes.then(|| SourceText::of(run));
        self.kernels.iter().map(move |own| own.listing(run, texts.as_mut()))
    }
}

impl KernelStalls {
    fn listing(&self, run: &Run, mut texts: Option<&mut SourceText<'_>>) -> KernelListing {
        let (names, places) = (&run.names, self.by_place(&run.names, false, |_| ()));
        let listed = |((place, ()), sum): &((Place<'_>, ()), Sum<'_>)| {
            let (Place::Line { line: number, .. } | Place::Address(number), (reason, _)) = (*place, sum.main_reason());
            ListedLine {
                number,
                share: self.share(sum.all()),
                inlined_share: self.share(sum.inlined),
                reason: Some(names.get(reason).to_owned()),
                cause: Some(sum.cause(names, reason).in_words(*place)).filter(|own| !own.is_empty()),
                text: None,
            }
        };
        let file_of =
            |place: &Place<'_>| if let Place::Line { file, .. } = place { Some(file.to_string()) } else { None };
        let mut files = Vec::new();
        for of_file in places.chunk_by(|one, next| file_of(&one.0.0) == file_of(&next.0.0)) {
            let (path, sampled) = (file_of(&of_file[0].0.0), Vec::from_iter(of_file.iter().map(listed)));
            let large = of_file.iter().filter(|own| self.share(own.1.all()) >= LEAST_SHARE);
            let causes = large.filter_map(|(_, sum)| sum.cause(names, sum.main_reason().0).line);
            let causes = Vec::from_iter(causes.filter(|own| Some(own.file) == path.as_deref()).map(|own| own.line));
            let lines = match &path {
                Some(path) => with_context(sampled, &causes, |line| texts.as_mut()?.indented_line(path, line)),
                None => largest_addresses(sampled),
            };
            let samples = of_file.iter().fold(0, |sum, own| own.1.all().saturating_add(sum));
            files.extend((!lines.is_empty()).then_some((samples, ListedFile { path, lines })));
        }
        files.sort_by_key(|own| Reverse(own.0));
        let reason = |(name, samples)| {
            let name = names.get(name);
            Reason { name: name.to_owned(), share: self.share(samples), meaning: meaning(name) }
        };
        KernelListing {
            kernel: names.kernel(self.name, NameForm::Demangled).into_owned(),
            gpu_ns: self.gpu_ns,
            launches: self.launches,
            samples: self.samples,
            reasons: self.reasons().into_iter().map(reason).collect(),
            files: files.into_iter().map(|own| own.1).collect(),
        }
    }
}

/// `sampled` is in the order of the lines. `causes` are the lines that they wait for.
fn with_context(
    sampled: Vec<ListedLine>,
    causes: &[u32],
    mut text_of: impl FnMut(u32) -> Option<String>,
) -> Vec<ListedLine> {
    let large = BTreeSet::from_iter(sampled.iter().filter(|own| own.share >= LEAST_SHARE).map(|own| own.number));
    let around = large.iter().flat_map(|&line| line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT));
    let listed = |number: u32| {
        let known = sampled.binary_search_by_key(&number, |own| own.number).ok().map(|at| sampled[at].clone());
        let text = text_of(number);
        (text.is_some() || large.contains(&number)).then(|| ListedLine { number, text, ..known.unwrap_or_default() })
    };
    BTreeSet::from_iter(around.chain(causes.iter().copied())).into_iter().filter_map(listed).collect()
}

fn largest_addresses(mut all: Vec<ListedLine>) -> Vec<ListedLine> {
    all.retain(|own| own.share >= LEAST_SHARE);
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    all.truncate(MOST_ADDRESSES);
    all.sort_by_key(|own| own.number);
    all
}
