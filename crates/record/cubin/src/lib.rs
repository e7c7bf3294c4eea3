//! What is needed of a cubin to explain its samples: its lines, and four bytes of each instruction.
//!
//! A module is digested as it is loaded, since NVRTC's and Triton's exist nowhere else. Its line table is parsed only
//! if a sample falls in it.

mod lines;
mod sass;
mod triton;

use std::ffi::CStr;
use std::hash::BuildHasher;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gpu_prof_core::{Frame, InstructionKind, Origin, is_by_inductor};
use gpu_prof_strings::symbol;
use gpu_prof_strings::text::stable_hash;
use gpu_prof_system::{read_source, read_source_from_before_start, without_detours};
use lines::LineTable;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};
use rustc_hash::{FxBuildHasher, FxHashMap};
use sass::{INSTRUCTION_BYTES, Instruction};
use triton::Ptx;
pub use triton::TritonCache;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// In a symbol's `st_other`.
const IS_KERNEL: u8 = 0x10;
const MOST_FRAMES: usize = 64;
const MOST_TRITON_CUBIN_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
struct Function {
    section: u32,
    offset: u32,
    is_kernel: bool,
}

pub struct Cubin {
    /// By the hash of the name, since a library's names take more room than its code.
    functions: FxHashMap<u64, Function>,
    /// By section.
    code: FxHashMap<u32, Box<[Instruction]>>,
    sections: DebugSections,
    lines: Option<Lines>,
}

/// Each is empty if the cubin has none.
#[derive(Default)]
struct DebugSections {
    source_lines: Vec<u8>,
    /// From each address to its line in the PTX.
    ptx_lines: Vec<u8>,
    names: Vec<u8>,
}

struct Lines {
    source: LineTable,
    triton: Option<(LineTable, Ptx)>,
}

/// A stack is the text of a line and of those that it was inlined at. It is empty without a line table.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Located {
    pub stack: String,
    pub cause: InstructionKind,
    pub cause_stack: String,
    pub is_in_device_function: bool,
}

impl Cubin {
    pub fn parse(bytes: &[u8]) -> Option<Cubin> {
        let elf = Elf::parse(bytes).ok()?;
        let (mut functions, mut code) = (FxHashMap::default(), FxHashMap::default());
        for symbol in elf.symbols().filter(|own| own.kind() == SymbolKind::Text) {
            let (Some(index), Ok(name)) = (symbol.section_index(), symbol.name_bytes()) else { continue };
            let Ok(text) = elf.section_by_index(index).and_then(|own| own.data()) else { continue };
            let (section, is_kernel) = (index.0 as u32, elf_other(&symbol) & IS_KERNEL != 0);
            code.entry(section).or_insert_with(|| text.as_chunks().0.iter().map(Instruction::decode).collect());
            functions
                .insert(FxBuildHasher.hash_one(name), Function { section, offset: symbol.address() as u32, is_kernel });
        }
        Some(Cubin { functions, code, sections: DebugSections::of(&elf).unwrap_or_default(), lines: None })
    }

    pub fn has(&self, function: &str) -> bool {
        self.functions.contains_key(&FxBuildHasher.hash_one(function.as_bytes()))
    }

    /// About what it takes of memory, once its lines are parsed.
    pub fn bytes(&self) -> usize {
        let DebugSections { source_lines, ptx_lines, names } = &self.sections;
        let code: usize = self.code.values().map(|own| size_of_val(&**own)).sum();
        code + 64 * self.functions.len() + 8 * source_lines.len() + ptx_lines.len() + names.len()
    }

    /// Comes before [`Self::locate`]. The first time, it returns the path and the hash of each source file that is
    /// still the one that was compiled. `function` is any that was sampled.
    pub fn read_lines(&mut self, function: &str, cache: &mut TritonCache) -> Vec<(String, u64)> {
        if self.lines.is_some() {
            return Vec::new();
        }
        let mut source = LineTable::parse(&self.sections.source_lines);
        source.files.iter_mut().for_each(|file| file.path = without_detours(&file.path));
        let python = source.files.first().filter(|file| file.path.ends_with(".py"));
        let ptx = python.and_then(|file| cache.find(function, &file.path, |path| self.is_same_as(path)));
        let hashes = source.files.iter().filter_map(|file| Some((file.path.clone(), hash_of(file)?))).collect();
        self.lines = Some(Lines { source, triton: ptx.map(|ptx| (LineTable::parse(&self.sections.ptx_lines), ptx)) });
        hashes
    }

    fn is_same_as(&self, path: &Path) -> bool {
        let is_small = path.metadata().is_ok_and(|own| own.is_file() && own.len() <= MOST_TRITON_CUBIN_BYTES);
        let bytes = is_small.then(|| std::fs::read(path).ok()).flatten();
        let other = bytes.and_then(|bytes| DebugSections::of(&Elf::parse(&*bytes).ok()?));
        other.is_some_and(|other| {
            other.source_lines == self.sections.source_lines && other.ptx_lines == self.sections.ptx_lines
        })
    }

    /// For a warp that is stalled `offset` bytes into `function`. `reason` is NVIDIA's, as in `long_scoreboard`.
    pub fn locate(&self, function: &str, offset: u64, reason: &str) -> Option<Located> {
        let own = self.functions.get(&FxBuildHasher.hash_one(function.as_bytes()))?;
        let at = (u64::from(own.offset).checked_add(offset)? / INSTRUCTION_BYTES as u64) as usize;
        let code = self.code.get(&own.section).filter(|code| at < code.len())?;
        let cause = sass::cause(code, at, reason);
        let stack = |index: usize| self.stack(function, address(own.section, (index * INSTRUCTION_BYTES) as u64));
        Some(Located {
            stack: stack(at),
            cause: cause.map(|own| own.1).unwrap_or_default(),
            cause_stack: cause.map(|own| stack(own.0)).unwrap_or_default(),
            is_in_device_function: !own.is_kernel && kernel_of(function) == function,
        })
    }

    fn stack(&self, function: &str, address: u64) -> String {
        let Some(Lines { source, triton }) = &self.lines else { return String::new() };
        let name_at = |offset: u32| CStr::from_bytes_until_nul(self.sections.names.get(offset as usize..)?).ok();
        let mut frames = Vec::from_iter(source.rows_at(address).take(MOST_FRAMES).map_while(|row| {
            let name = row.inlined.and_then(|(_, name)| name_at(name)?.to_str().ok()).unwrap_or_default();
            Some((&*source.files.get(row.file as usize)?.path, row.line, name))
        }));
        if let (Some((table, ptx)), &[(_, line, _)]) = (triton, &frames[..]) {
            let callers = table.rows_at(address).next().map_or(&[][..], |row| ptx.callers(row.line, line));
            frames.extend(callers.iter().take(MOST_FRAMES).map(|(file, line)| (&**file, *line, "")));
        }
        if let Some((.., outermost)) = frames.last_mut() {
            *outermost = function.strip_prefix('$').and_then(|own| own.split_once('$')).map_or(function, |own| own.1);
        }
        let mut stack = String::new();
        for (file, line, name) in frames.into_iter().filter(|frame| frame.1 != 0) {
            Frame { file, line, function: &symbol::base_name(name) }.append_to(&mut stack);
        }
        stack
    }
}

/// A function that is not inlined, and is compiled into the kernel that calls it, is named `$KERNEL$FUNCTION`.
pub fn kernel_of(function: &str) -> &str {
    function.strip_prefix('$').and_then(|rest| rest.split_once('$')).map_or(function, |own| own.0)
}

fn elf_other(symbol: &object::read::elf::ElfSymbol64<'_, '_, LittleEndian>) -> u8 {
    symbol.elf_symbol().st_other.0
}

/// Every section of a cubin begins at 0, so each is given addresses of its own.
fn address(section: u32, offset: u64) -> u64 {
    (u64::from(section) << 32).wrapping_add(offset)
}

impl DebugSections {
    fn of(elf: &Elf<'_>) -> Option<DebugSections> {
        let relocated = |name| {
            let section = elf.section_by_name(name)?;
            let mut bytes = section.data().ok()?.to_vec();
            for (at, relocation) in section.relocations() {
                let RelocationTarget::Symbol(index) = relocation.target() else { continue };
                let symbol = elf.symbol_by_index(index).ok().filter(|own| own.kind() == SymbolKind::Text);
                let place = bytes.get_mut(at as usize..).and_then(<[u8]>::first_chunk_mut);
                let (Some(symbol), Some(place)) = (symbol, place) else { continue };
                let addend = if relocation.has_implicit_addend() {
                    u64::from_le_bytes(*place)
                } else {
                    relocation.addend() as u64
                };
                let section = symbol.section_index().map_or(0, |index| index.0 as u32);
                *place = address(section, symbol.address().wrapping_add(addend)).to_le_bytes();
            }
            Some(bytes)
        };
        let source_lines = relocated(".debug_line")?;
        // Only Triton's are of use, and they are several times as large.
        let is_of_python = source_lines.windows(4).take(1 << 14).any(|own| own == b".py\0");
        let ptx_lines = is_of_python.then(|| relocated(".nv_debug_line_sass")).flatten().unwrap_or_default();
        Some(DebugSections { source_lines, ptx_lines, names: relocated(".debug_str").unwrap_or_default() })
    }
}

/// Only of a file that has the text which was compiled, and that is no library's.
fn hash_of(file: &lines::File) -> Option<u64> {
    let path = Some(&*file.path).filter(|path| path.starts_with('/'))?;
    let is_as_stamped = || std::fs::metadata(path).is_ok_and(|own| file.stamp == Some((own.mtime() as u64, own.len())));
    let text = match (Frame { file: path, line: 1, function: "" }).origin() {
        Origin::Library => None,
        // Its name is the hash of its text.
        _ if is_by_inductor(path) => read_source(path),
        // Triton compiles the text that Python has read, and its cache outlives a change to the rest of the file.
        _ if path.ends_with(".py") => read_source_from_before_start(path),
        _ => is_as_stamped().then(|| read_source(path))?,
    };
    text.map(|text| stable_hash(&text))
}
