//! Looks addresses up in one program or library.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;

use addr2line::Loader;
use gpu_prof_core::{Address, Frame, Origin, Stack, is_installed};
use gpu_prof_recording::Symbols;
use gpu_prof_strings::text::stable_hash;
use gpu_prof_system::{read_source, without_detours};
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

use crate::debug_file::{self, Elf};

pub enum Unread {
    Rebuilt,
    Unreadable(io::Error),
}

pub fn offset_name(offset: u64) -> String {
    format!("{offset:#x}")
}

/// Functions keep their mangled names.
pub fn look_up(path: &str, build: &str, offsets: &BTreeSet<u64>) -> Result<Symbols, Unread> {
    let file = debug_file::open_regular(path.as_ref()).map_err(Unread::Unreadable)?;
    let metadata = file.metadata().map_err(Unread::Unreadable)?;
    let cache = ReadCache::<File>::new(file);
    let elf = Elf::parse(&cache).map_err(|_| Unread::Rebuilt)?;
    let build_id = elf.build_id().ok().flatten().map(Address::build_of_id);
    if build_id.as_deref() != Some(build) && Address::build_of_file(&metadata) != build {
        return Err(Unread::Rebuilt);
    }
    // The lines of an installed library would pass for the user's, and can be gigabytes to read.
    let debug_file = (!is_installed(path)).then(|| debug_file::find(path.as_ref(), &elf)).flatten();
    let (dwarf, names) = (debug_file.and_then(|path| Loader::new(path).ok()), symbol_names(&elf, offsets));
    let frames_at = |&offset: &u64| {
        let name = names.get(&offset).copied();
        let with_lines = dwarf.as_ref().and_then(|dwarf| frames_with_lines(dwarf, offset, path, name));
        let bare = || Stack::text_of([Frame { file: path, line: 0, function: name.unwrap_or(&offset_name(offset)) }]);
        (offset_name(offset), with_lines.unwrap_or_else(bare))
    };
    let frames = BTreeMap::from_iter(offsets.iter().map(frames_at));
    let source_files = source_files(frames.values().map(|text| Stack(text)), &metadata);
    Ok(Symbols { binary: path.to_owned(), build: build.to_owned(), frames, source_files })
}

/// One pass that reads only the names it needs, since a library may have a million. Sizes count: in a stripped library
/// the nearest symbol is mostly that of another function.
fn symbol_names<'a>(elf: &Elf<'a>, offsets: &BTreeSet<u64>) -> BTreeMap<u64, &'a str> {
    let mut names = BTreeMap::new();
    for symbol in elf.symbols().chain(elf.dynamic_symbols()).filter(|own| own.kind() == SymbolKind::Text) {
        for &offset in offsets.range(symbol.address()..symbol.address().saturating_add(symbol.size())) {
            names.extend(symbol.name().ok().map(|name| (offset, name)));
        }
    }
    names
}

/// The inlined functions first, and then the one that holds them.
fn frames_with_lines(dwarf: &Loader, offset: u64, binary: &str, symbol: Option<&str>) -> Option<String> {
    let (mut frames, mut found) = (dwarf.find_frames(offset).ok()?, Vec::new());
    while let Some(frame) = frames.next().ok()? {
        let function = frame.function.as_ref().and_then(|name| name.raw_name().ok()).unwrap_or_default().into_owned();
        let place = frame.location.and_then(|place| Some((without_detours(place.file?), place.line?)));
        found.push((function, place.unwrap_or_else(|| (binary.to_owned(), 0))));
    }
    // DWARF gives a static C++ function only its bare name, and its symbol has the namespace too.
    let (outermost, _) = found.last_mut()?;
    let is_better = |symbol: &&str| outermost.is_empty() || symbol.starts_with("_Z") && !outermost.starts_with("_Z");
    if let Some(symbol) = symbol.filter(is_better) {
        symbol.clone_into(outermost);
    }
    Some(Stack::text_of(found.iter().map(|(function, (file, line))| Frame { file, line: *line, function })))
}

/// A file that was changed after its binary was built has other text at those lines.
fn source_files<'a>(stacks: impl Iterator<Item = Stack<'a>>, binary: &Metadata) -> BTreeMap<String, u64> {
    let users = stacks.flat_map(Stack::frames).filter(|frame| frame.origin() == Origin::User);
    let hashed = |path: &str| {
        let source = fs::metadata(path).ok().filter(|_| path.starts_with('/'))?;
        let text = (source.modified().ok()? <= binary.modified().ok()?).then(|| read_source(path))??;
        Some((path.to_owned(), stable_hash(&text)))
    };
    BTreeSet::from_iter(users.map(|frame| frame.file)).into_iter().filter_map(hashed).collect()
}
