//! Events carry handles, not strings.

use std::borrow::Cow;
use std::sync::Arc;

use gpu_prof_strings::symbol;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A name in a [`Names`] table. The default is the empty name.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    FromBytes,
    IntoBytes,
    Immutable,
)]
pub struct NameId(pub u32);

/// The ways to write a kernel's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NameForm {
    #[default]
    Demangled,
    /// With no namespace, template arguments or parameters.
    Base,
    Mangled,
}

/// How another profiler wrote a kernel's name. Demanglers differ in style, and scripts match on that profiler's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    pub demangled: NameId,
    pub base: NameId,
}

/// Every distinct name of a run, once: equal ids mean equal text, in any process.
#[derive(Clone, Debug)]
pub struct Names {
    texts: Vec<Arc<str>>,
    ids: FxHashMap<Arc<str>, NameId>,
    spellings: FxHashMap<NameId, Spelling>,
}

impl Default for Names {
    fn default() -> Self {
        let mut names = Names { texts: Vec::new(), ids: FxHashMap::default(), spellings: FxHashMap::default() };
        names.intern("");
        names
    }
}

impl Names {
    pub fn intern(&mut self, text: &str) -> NameId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let (id, text) = (NameId(self.texts.len() as u32), Arc::<str>::from(text));
        self.texts.push(text.clone());
        self.ids.insert(text, id);
        id
    }

    pub fn find(&self, text: &str) -> Option<NameId> {
        self.ids.get(text).copied()
    }

    /// Programs may name things with any bytes; those that are not UTF-8 become U+FFFD.
    pub fn intern_bytes(&mut self, bytes: &[u8]) -> NameId {
        self.intern(&String::from_utf8_lossy(bytes))
    }

    pub fn get(&self, id: NameId) -> &str {
        self.texts.get(id.0 as usize).map_or("", |text| text)
    }

    /// In the order of their ids, from the empty name on.
    pub fn iter(&self) -> impl Iterator<Item = (NameId, &str)> {
        self.texts.iter().zip(0..).map(|(text, id)| (NameId(id), &**text))
    }

    pub fn kernel(&self, id: NameId, form: NameForm) -> Cow<'_, str> {
        match (form, self.spellings.get(&id)) {
            (NameForm::Mangled, _) => self.get(id).into(),
            (NameForm::Demangled, Some(spelling)) => self.get(spelling.demangled).into(),
            (NameForm::Base, Some(spelling)) => self.get(spelling.base).into(),
            (NameForm::Demangled, None) => symbol::demangle(self.get(id)).into(),
            (NameForm::Base, None) => symbol::base_name(self.get(id)).into(),
        }
    }

    /// A range or a mark as people write it: `domain:name`, or the name alone in the default domain.
    pub fn marker(&self, domain: NameId, name: NameId) -> Cow<'_, str> {
        match self.get(domain) {
            "" => self.get(name).into(),
            domain => format!("{domain}:{}", self.get(name)).into(),
        }
    }

    /// A kernel keeps its first spelling. Returns whether that is this one.
    pub fn spell(&mut self, kernel: NameId, spelling: Spelling) -> bool {
        *self.spellings.entry(kernel).or_insert(spelling) == spelling
    }

    pub fn spellings(&self) -> impl Iterator<Item = (NameId, Spelling)> {
        self.spellings.iter().map(|(&kernel, &spelling)| (kernel, spelling))
    }

    /// Takes in another table, and returns the new id for each of its ids.
    pub fn absorb(&mut self, other: &Names) -> Vec<NameId> {
        let ids: Vec<_> = other.iter().map(|(_, text)| self.intern(text)).collect();
        let renamed = |id: NameId| ids[id.0 as usize];
        for (kernel, Spelling { demangled, base }) in other.spellings() {
            self.spell(renamed(kernel), Spelling { demangled: renamed(demangled), base: renamed(base) });
        }
        ids
    }
}

/// Demangles each kernel's name once.
#[derive(Default)]
pub struct Demangled(FxHashMap<NameId, String>);

impl Demangled {
    #[inline]
    pub fn of(&mut self, names: &Names, kernel: NameId) -> &str {
        self.0.entry(kernel).or_insert_with(|| names.kernel(kernel, NameForm::Demangled).into_owned())
    }
}
