//! Texts, bytes, dictionaries and attributes, read from their memory.

use crate::ffi::memory::{Memory, Own, Snapshot};
use crate::layout::{Layout, OBJECT_LENGTH, OBJECT_TYPE, REFERENCE_TAGS, TYPE_NAME};
use crate::{Frames, Interpreter};

/// What is longer is cut, since it is no path or name, or else is torn.
const LONGEST_TEXT: usize = 1024;
const LONGEST_BYTES: usize = 4 << 20;
const LONGEST_ATTRIBUTE: usize = 32 << 20;
const MOST_ITEMS: usize = 1 << 14;

pub fn text(memory: &impl Memory, layout: &Layout, object: usize) -> Option<String> {
    text_up_to(LONGEST_TEXT, memory, layout, object)
}

fn text_up_to(longest: usize, memory: &impl Memory, layout: &Layout, object: usize) -> Option<String> {
    let (length, state) = (memory.word(object, OBJECT_LENGTH)?.min(longest), memory.byte(object, 32)?);
    let (width, is_compact, is_ascii) = (usize::from(state >> 2 & 7), state & 0x20 != 0, state & 0x40 != 0);
    let data = match is_compact {
        true => object.checked_add(layout.text_headers[usize::from(!is_ascii)])?,
        false => memory.word(object, layout.text_headers[1])?,
    };
    let data = memory.bytes(data, length * Some(width).filter(|own| own.is_power_of_two())?)?;
    let point = |bytes: &[u8]| bytes.iter().rfold(0, |point, &byte| point << 8 | u32::from(byte));
    Some(data.chunks(width).map(|bytes| char::from_u32(point(bytes)).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}

pub fn bytes(memory: &impl Memory, object: usize) -> Option<Vec<u8>> {
    memory.bytes(object.checked_add(32)?, memory.word(object, OBJECT_LENGTH).filter(|&own| own <= LONGEST_BYTES)?)
}

pub fn type_name(memory: &impl Memory, object: usize) -> Option<String> {
    let name = memory.word(memory.word(object, OBJECT_TYPE)?, TYPE_NAME)?;
    let bytes = Vec::from_iter((0..LONGEST_TEXT).map_while(|at| memory.byte(name, at).filter(|&byte| byte != 0)));
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl Interpreter {
    /// That of the object whose method runs in the frame with that index.
    pub fn text_attribute(&self, frames: &Frames, index: usize, name: &str) -> Option<String> {
        let (memory, object) = (Snapshot::default(), self.first_local(frames, index)?);
        let is_named = |&(key, _): &(usize, usize)| text(&memory, &self.layout, key).is_some_and(|key| key == name);
        let (_, value) = self.items_of(&memory, self.attributes_of(&memory, object)?)?.into_iter().find(is_named)?;
        type_name(&memory, value).filter(|class| class == "str")?;
        text_up_to(LONGEST_ATTRIBUTE, &memory, &self.layout, value)
    }

    #[inline]
    pub(crate) fn first_local(&self, frames: &Frames, index: usize) -> Option<usize> {
        let frame = frames.list.get(index).filter(|_| frames.are_own)?;
        Some(Own.word(frame.address, self.layout.frame_locals)? & !REFERENCE_TAGS)
    }

    /// The `__dict__` of an instance of a class that is written in Python, if it has been asked for.
    pub(crate) fn attributes_of(&self, memory: &impl Memory, object: usize) -> Option<usize> {
        const TYPE_FLAGS: usize = 168;
        const TYPE_DICTIONARY: usize = 288;
        const HAS_MANAGED_DICTIONARY: usize = 1 << 4;
        let class = memory.word(object, OBJECT_TYPE)?;
        let attributes = match self.layout.minor >= 11 && memory.word(class, TYPE_FLAGS)? & HAS_MANAGED_DICTIONARY != 0
        {
            true => memory.word(object.checked_sub(24)?, 0)?,
            false => memory.word(object, memory.word(class, TYPE_DICTIONARY).filter(|&own| own as isize > 0)?)?,
        };
        // In 3.12, an odd number stands for values that have no dictionary yet.
        let is_dictionary =
            attributes % 2 == 0 && memory.word(attributes, OBJECT_TYPE)? == self.symbols.dictionary_type;
        is_dictionary.then_some(attributes)
    }

    /// The keys and values of a dictionary, in its order.
    pub(crate) fn items_of(&self, memory: &impl Memory, dictionary: usize) -> Option<Vec<(usize, usize)>> {
        let (keys, values) = (memory.word(dictionary, 32)?, memory.word(dictionary, 40)?);
        // The entries follow the hash table, and have a hash before their key unless all keys are texts.
        let (count, entries, entry_bytes) = match self.layout.minor {
            ..=10 => {
                let slots = memory.word(keys, 8)?;
                let index_bytes = if slots <= 0xff {
                    1
                } else if slots <= 0xffff {
                    2
                } else {
                    4
                };
                (memory.word(keys, 32)?, slots.checked_mul(index_bytes)?.checked_add(40)?, 24)
            }
            _ => {
                let table_bytes = 1usize.checked_shl(memory.byte(keys, 9)?.into())?;
                (memory.word(keys, 24)?, table_bytes + 32, if memory.byte(keys, 10)? == 0 { 24 } else { 16 })
            }
        };
        let item = |index: usize| {
            let key_at = entries.checked_add((index + 1) * entry_bytes - 16)?;
            // Instances of a class share their keys, and have their values apart.
            let value = match values {
                0 => memory.word(keys, key_at.checked_add(8)?)?,
                _ => memory.word(values, 8 * (index + usize::from(self.layout.minor >= 13)))?,
            };
            (value != 0).then_some((memory.word(keys, key_at)?, value))
        };
        Some((0..count.min(MOST_ITEMS)).filter_map(item).collect())
    }
}
