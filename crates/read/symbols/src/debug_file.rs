//! Finds the file that has a binary's DWARF, in the places where gdb looks.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_prof_core::Address;
use object::{Object, ReadCache};

/// It is read piece by piece, as it is needed.
pub type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// A recording may name any path, and opening a pipe would wait for ever.
pub fn open_regular(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() { File::open(path) } else { Err(io::Error::other("it is not a file")) }
}

pub fn find(binary: &Path, elf: &Elf<'_>) -> Option<PathBuf> {
    if elf.has_debug_symbols() {
        return Some(binary.to_owned());
    }
    let (build_id, link) = (elf.build_id().ok().flatten(), elf.gnu_debuglink().ok().flatten());
    let by_id = build_id.and_then(|id| id.split_at_checked(1)).map(|(first, rest)| {
        format!("{SYSTEM_FOLDER}/.build-id/{}/{}.debug", Address::build_of_id(first), Address::build_of_id(rest))
    });
    let folder = binary.parent()?;
    let folders = [folder.to_owned(), folder.join(".debug"), format!("{SYSTEM_FOLDER}{}", folder.display()).into()];
    let by_link = link.into_iter().flat_map(|(name, _)| folders.iter().map(|own| own.join(OsStr::from_bytes(name))));
    let is_of_this_build = |path: &PathBuf| {
        let cache = ReadCache::new(open_regular(path).ok()?);
        let debug = Elf::parse(&cache).ok().filter(Object::has_debug_symbols)?;
        Some(match build_id {
            Some(_) => debug.build_id().ok()? == build_id,
            None => crc32fast::hash(&fs::read(path).ok()?) == link?.1,
        })
    };
    by_id.map(PathBuf::from).into_iter().chain(by_link).find(|path| is_of_this_build(path) == Some(true))
}
