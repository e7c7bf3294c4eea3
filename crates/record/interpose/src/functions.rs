//! Replaces a library's functions by their addresses, under all the names that they have.

use std::collections::HashMap;

use libc::Elf64_Sym;

use crate::{DT_SYMTAB, Object, object_names, with_each_object};

const DT_HASH: i64 = 4;
const DT_GNU_HASH: i64 = 0x6fff_fef5;

/// Each pair is a function and its replacement. It rewrites the library's table of symbols, for calls that have yet to be
/// bound and for objects that are loaded later, and then the slots that hold one of the functions. So a call that another
/// tool has taken stays that tool's. Returns whether the system allowed it.
///
/// # Safety
/// The functions are of one library, which must never be unloaded. Each replacement must have its function's signature, and
/// must never be unloaded either.
pub unsafe fn replace_functions(pairs: &[(usize, usize)]) -> bool {
    let replacements = HashMap::<_, _>::from_iter(pairs.iter().copied());
    let mut objects = object_names().into_iter().filter_map(|name| Object::named(&name));
    let library = objects.find(|own| pairs.first().is_some_and(|pair| own.segment_at(pair.0).is_some()));
    // SAFETY: the caller's promise.
    if library.and_then(|own| unsafe { own.replace_symbols(&replacements) }).is_none() {
        return false;
    }
    with_each_object(|object, _| {
        // SAFETY: the object is relocated and pinned, so its slots can be read, and the caller vouches for what they get.
        unsafe {
            for slot in object.call_slots().map(|relocation| object.base.wrapping_add(relocation.offset)) {
                replacements.get(&*(slot as *const usize)).inspect(|&&to| _ = object.store(slot, to));
            }
        }
    });
    true
}

impl Object {
    /// # Safety
    /// As for [`replace_functions`].
    unsafe fn replace_symbols(&self, replacements: &HashMap<usize, usize>) -> Option<()> {
        // SAFETY: the library is loaded, and its table has that many.
        unsafe {
            let symbols = self.dynamic_address(DT_SYMTAB)? as *const Elf64_Sym;
            for symbol in (0..self.symbol_count()?).map(|index| symbols.add(index)) {
                if let Some(&to) = replacements.get(&self.base.wrapping_add((*symbol).st_value as usize)) {
                    self.store_symbol(symbol as usize, to)?;
                }
            }
        }
        Some(())
    }

    /// Only a hash table tells it.
    ///
    /// # Safety
    /// The object stays loaded.
    unsafe fn symbol_count(&self) -> Option<usize> {
        // SAFETY: these are the tables that the loader searches, read as it reads them.
        unsafe {
            let word = |table: usize, index: usize| *(table as *const u32).add(index) as usize;
            let Some(table) = self.dynamic_address(DT_GNU_HASH) else {
                return Some(word(self.dynamic_address(DT_HASH)?, 1));
            };
            // A header, a filter of 64-bit words, the first symbol of each bucket, and a word for each symbol that is hashed.
            let (buckets, first_hashed, buckets_at) = (word(table, 0), word(table, 1), 4 + 2 * word(table, 2));
            let last_bucket = (0..buckets).map(|index| word(table, buckets_at + index)).max()?;
            let ends_bucket = |index: &usize| word(table, buckets_at + buckets + index) & 1 != 0;
            Some(first_hashed + (last_bucket.checked_sub(first_hashed)?..).find(ends_bucket)? + 1)
        }
    }
}
