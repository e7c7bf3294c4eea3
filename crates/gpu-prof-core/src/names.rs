//! Events carry handles, not strings.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A name in a [`Names`] table. The default is the empty name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NameId(pub u32);

/// Every distinct name of a run, once: equal ids mean equal text, in any process.
#[derive(Clone, Debug)]
pub struct Names {
    texts: Vec<Arc<str>>,
    ids: FxHashMap<Arc<str>, NameId>,
}

impl Default for Names {
    fn default() -> Self {
        let mut names = Names { texts: Vec::new(), ids: FxHashMap::default() };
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

    /// Programs may name things with any bytes; those that are not UTF-8 become U+FFFD.
    pub fn intern_bytes(&mut self, bytes: &[u8]) -> NameId {
        self.intern(&String::from_utf8_lossy(bytes))
    }

    pub fn get(&self, id: NameId) -> &str {
        self.texts.get(id.0 as usize).map_or("", |text| text)
    }
}
