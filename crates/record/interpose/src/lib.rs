//! Redirects the calls that a process's loaded objects make to a function of another object, by rewriting their
//! global offset tables.
//!
//! `LD_PRELOAD` could do the same, but it would load the agent into every shell and tool that a job starts, and would
//! stop programs built with AddressSanitizer. This touches only processes that already use a GPU, markers or MPI.
//! [`redirect`] misses objects loaded later and calls through `dlsym`, and [`replace_exports`] misses addresses that were
//! looked up before, so nothing may depend on either alone.
#![allow(unsafe_code)]

mod functions;
pub mod search;

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

pub use functions::replace_functions;
use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("gpu-prof can be built only for x86-64 and aarch64");

const DT_PLTRELSZ: i64 = 2;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_RELA: i64 = 7;
const DT_RELASZ: i64 = 8;
const DT_JMPREL: i64 = 23;
const DT_RELACOUNT: i64 = 0x6fff_fff9;
/// The relocations GLOB_DAT and JUMP_SLOT.
const CALL_SLOTS: [u32; 2] = if cfg!(target_arch = "aarch64") { [1025, 1026] } else { [6, 7] };

#[derive(Clone, Copy)]
pub struct Redirect {
    pub symbol: &'static CStr,
    /// Calls are redirected only in objects for which `symbol` means this function; `None` is whatever it means.
    pub only_from: Option<usize>,
    pub to: usize,
}

/// Applies `redirects` to every loaded object but the caller's own, whose calls still reach the originals.
///
/// # Safety
/// Each `to` must be a function with the signature of its symbol, and must never be unloaded.
pub unsafe fn redirect(redirects: &[Redirect]) {
    // SAFETY: the object is relocated and pinned, and the caller vouches for the redirects.
    with_each_object(|object, handle| _ = unsafe { object.apply(handle, redirects, false) });
}

/// Gives `action` each but the caller's own, with its handle, while it is pinned.
fn with_each_object(mut action: impl FnMut(&Object, *mut c_void)) {
    let own_code = redirect as *const () as usize;
    for name in object_names() {
        let path = if name.is_empty() { std::ptr::null() } else { name.as_ptr() };
        // SAFETY: NOLOAD runs no code. It waits out a load by another thread, and pins the object until it is closed.
        let handle = unsafe { libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        if handle.is_null() {
            continue;
        }
        if let Some(object) = Object::named(&name).filter(|object| object.segment_at(own_code).is_none()) {
            action(&object, handle);
        }
        // SAFETY: it balances the dlopen above.
        unsafe { libc::dlclose(handle) };
    }
    // SAFETY: it only clears the error that a failed look-up left for the program to find.
    unsafe { libc::dlerror() };
}

/// One for [`redirect_in`], in the first loaded library whose file's name begins so.
pub fn address_in(start: &str) -> Option<usize> {
    let is_named = |name: &CString| search::is_named(std::path::Path::new(OsStr::from_bytes(name.to_bytes())), start);
    Some(Object::named(&object_names().into_iter().find(is_named)?)?.segment(libc::PT_DYNAMIC)?.start)
}

/// As [`redirect`], for only the object that holds `address`. Returns how many of its calls' slots it has rewritten.
///
/// # Safety
/// As for [`redirect`], and that object must be relocated and never be unloaded.
pub unsafe fn redirect_in(address: usize, redirects: &[Redirect]) -> usize {
    // SAFETY: the caller's promise.
    unsafe { redirect_one(address, redirects, false) }
}

/// As [`redirect_in`], and also for the calls that it makes to functions of its own through those slots.
///
/// # Safety
/// As for [`redirect_in`], and each `to` must call the function's definition.
pub unsafe fn redirect_within(address: usize, redirects: &[Redirect]) -> usize {
    // SAFETY: the caller's promise.
    unsafe { redirect_one(address, redirects, true) }
}

/// # Safety
/// As for those two.
unsafe fn redirect_one(address: usize, redirects: &[Redirect], with_its_own: bool) -> usize {
    let mut objects = object_names().into_iter().filter_map(|name| Object::named(&name));
    let object = objects.find(|object| object.segment_at(address).is_some());
    // SAFETY: the caller's promise.
    object.and_then(|own| unsafe { own.apply(libc::RTLD_DEFAULT, redirects, with_its_own) }).unwrap_or(0)
}

/// As [`redirect`], for functions that `only_from` names. It also rewrites their library's table of symbols, so that
/// every later look-up gives the replacement.
///
/// # Safety
/// As for [`redirect`], and the library must never be unloaded.
pub unsafe fn replace_exports(redirects: &[Redirect]) {
    // SAFETY: the caller's promise.
    let replace =
        |own: &Redirect| unsafe { replace_export(own) }.map_or(*own, |()| Redirect { only_from: Some(own.to), ..*own });
    // SAFETY: the caller's promise.
    unsafe { redirect(&Vec::from_iter(redirects.iter().map(replace))) }
}

/// # Safety
/// As for [`replace_exports`].
unsafe fn replace_export(redirect: &Redirect) -> Option<()> {
    const RTLD_DL_SYMENT: c_int = 1;
    let (function, mut entry) = (redirect.only_from?, std::ptr::null_mut());
    // SAFETY: dladdr1 fills in a plain struct and a pointer, and on success the names are C strings or null.
    let object = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr1(function as *const c_void, &mut info, &mut entry, RTLD_DL_SYMENT) != 0;
        // Two functions with the same code may share an address.
        let is_named = found && !info.dli_sname.is_null() && CStr::from_ptr(info.dli_sname) == redirect.symbol;
        Object::named(is_named.then(|| CStr::from_ptr(info.dli_fname))?)?
    };
    // SAFETY: it is the function's own entry.
    unsafe { object.store_symbol(entry as usize, redirect.to) }
}

/// Whether the code at `address` is that of the loaded library with this soname.
pub fn is_in_library(address: usize, soname: &CStr) -> bool {
    // SAFETY: NOLOAD runs no code. The first field of a link map is its object's base, and dladdr fills in a plain struct.
    unsafe {
        let handle = libc::dlopen(soname.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if handle.is_null() {
            libc::dlerror();
            return false;
        }
        let (mut map, mut info) = (std::ptr::null_mut::<usize>(), std::mem::zeroed::<libc::Dl_info>());
        let is_same = libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0
            && libc::dladdr(address as *const c_void, &mut info) != 0
            && *map == info.dli_fbase as usize;
        libc::dlclose(handle);
        is_same
    }
}

fn for_each_object(mut visit: &mut dyn FnMut(&CStr, &dl_phdr_info)) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description with a name, and `visit` is the closure passed below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&CStr, &dl_phdr_info)>())(CStr::from_ptr((*info).dlpi_name), &*info) };
        0
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

/// The loaded libraries.
pub fn loaded() -> Vec<PathBuf> {
    object_names()
        .iter()
        .filter(|name| !name.is_empty())
        .map(|name| OsStr::from_bytes(name.to_bytes()).into())
        .collect()
}

/// The library that the code or data at `address` was loaded from.
pub fn file_holding(address: usize) -> Option<PathBuf> {
    // SAFETY: dladdr fills in a plain struct, and on success its name is a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(address as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// The program's own is empty.
fn object_names() -> Vec<CString> {
    let mut names = Vec::new();
    for_each_object(&mut |name, _| names.push(name.to_owned()));
    names
}

struct Object {
    base: usize,
    segments: Vec<Elf64_Phdr>,
}

#[repr(C)]
struct Relocation {
    offset: usize,
    info: u64,
    addend: i64,
}

impl Object {
    fn named(wanted: &CStr) -> Option<Object> {
        let mut found = None;
        for_each_object(&mut |name, info| {
            if name == wanted && found.is_none() {
                // SAFETY: the loader gives this many program headers.
                let segments = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) }.to_vec();
                found = Some(Object { base: info.dlpi_addr as usize, segments });
            }
        });
        found
    }

    fn addresses(&self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.base.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    fn segment(&self, kind: u32) -> Option<Range<usize>> {
        self.segments.iter().find(|segment| segment.p_type == kind).map(|segment| self.addresses(segment))
    }

    fn segment_at(&self, address: usize) -> Option<&Elf64_Phdr> {
        self.segments
            .iter()
            .find(|segment| segment.p_type == libc::PT_LOAD && self.addresses(segment).contains(&address))
    }

    /// # Safety
    /// As for [`redirect`], and the object must be relocated and stay loaded.
    unsafe fn apply(&self, handle: *mut c_void, redirects: &[Redirect], with_its_own: bool) -> Option<usize> {
        let mut rewritten = 0;
        let (symbols, strings) =
            (self.dynamic_address(DT_SYMTAB)? as *const Elf64_Sym, self.dynamic_address(DT_STRTAB)?);
        for relocation in self.call_slots() {
            // SAFETY: a relocation's upper half indexes the symbol table.
            let symbol = unsafe { &*symbols.add((relocation.info >> 32) as usize) };
            // With an address here, the original resolves to this object, and would call straight back to us.
            if symbol.st_value != 0 && !(with_its_own && symbol.st_shndx != 0) {
                continue;
            }
            // SAFETY: a symbol's name is a C string at that offset.
            let name = unsafe { CStr::from_ptr((strings + symbol.st_name as usize) as *const _) };
            let Some(redirect) = redirects.iter().find(|redirect| redirect.symbol == name) else { continue };
            // SAFETY: a plain look-up, in an open object and those that it needs.
            let resolved = || unsafe { libc::dlsym(handle, name.as_ptr()) } as usize;
            if redirect.only_from.is_none_or(|original| resolved() == original) {
                // SAFETY: this slot is where the object keeps that function's address.
                rewritten += usize::from(unsafe { self.store(self.base.wrapping_add(relocation.offset), redirect.to) });
            }
        }
        Some(rewritten)
    }

    /// This and the next two are only for an object that stays loaded.
    fn dynamic_value(&self, tag: i64) -> Option<usize> {
        let dynamic = self.segment(libc::PT_DYNAMIC)?;
        // SAFETY: the dynamic segment is mapped, and is an array of tags and values.
        let entries = unsafe { std::slice::from_raw_parts(dynamic.start as *const [i64; 2], dynamic.len() / 16) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1] as usize)
    }

    /// The loader makes these addresses absolute, unless the segment is read-only.
    fn dynamic_address(&self, tag: i64) -> Option<usize> {
        self.dynamic_value(tag).map(|at| if self.segment_at(at).is_some() { at } else { self.base.wrapping_add(at) })
    }

    fn call_slots(&self) -> impl Iterator<Item = &Relocation> {
        let table = |(table, bytes, skip): (i64, i64, usize)| {
            let (table, count) = (self.dynamic_address(table)?, self.dynamic_value(bytes)? / size_of::<Relocation>());
            // SAFETY: the loader has read the same table.
            unsafe { std::slice::from_raw_parts(table as *const Relocation, count) }.get(skip..)
        };
        // The relative relocations come first and name no symbol. There are millions in a large library.
        let tables = [(DT_JMPREL, DT_PLTRELSZ, 0), (DT_RELA, DT_RELASZ, self.dynamic_value(DT_RELACOUNT).unwrap_or(0))];
        tables.into_iter().filter_map(table).flatten().filter(|own| CALL_SLOTS.contains(&(own.info as u32)))
    }

    /// # Safety
    /// `entry` must be one of this object's table of symbols, and `function` must be able to stand for it.
    unsafe fn store_symbol(&self, entry: usize, function: usize) -> Option<()> {
        let value = entry + std::mem::offset_of!(Elf64_Sym, st_value);
        let flags = self.segment_at(value)?.p_flags;
        let protection = [(libc::PF_R, libc::PROT_READ), (libc::PF_W, libc::PROT_WRITE), (libc::PF_X, libc::PROT_EXEC)];
        let protection = protection.into_iter().filter(|(flag, _)| flags & flag != 0).map(|(_, own)| own).sum();
        // SAFETY: the loader adds the object's base to this value, and wraps as we do.
        unsafe { store(value, function.wrapping_sub(self.base), Some(protection)) }.then_some(())
    }

    /// # Safety
    /// `slot` must be an entry of this object's global offset table.
    unsafe fn store(&self, slot: usize, function: usize) -> bool {
        if self.segment_at(slot).is_none_or(|segment| segment.p_flags & libc::PF_W == 0) {
            return false;
        }
        // The loader seals the RELRO segment's pages, but not a last one that it only partly fills.
        let sealed =
            self.segment(libc::PT_GNU_RELRO).is_some_and(|relro| (page(relro.start)..page(relro.end)).contains(&slot));
        // SAFETY: the caller's promise.
        unsafe { store(slot, function, sealed.then_some(libc::PROT_READ)) }
    }
}

fn page(address: usize) -> usize {
    // SAFETY: sysconf has no preconditions.
    address - address % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
}

/// `sealed` is the protection of a page that may have to be opened for it. Returns whether the system allowed that.
///
/// # Safety
/// `slot` is aligned and mapped, and whoever reads it can take `value`.
unsafe fn store(slot: usize, value: usize, sealed: Option<c_int>) -> bool {
    let _alone = Unsealing::wait();
    // SAFETY: the page keeps all that it was allowed, and gets its protection back. The store is atomic, as others may read.
    unsafe {
        let protect = |protection| libc::mprotect(page(slot) as *mut c_void, 1, protection) == 0;
        if sealed.is_some_and(|protection| !protect(protection | libc::PROT_WRITE)) {
            return false;
        }
        AtomicUsize::from_ptr(slot as *mut usize).store(value, Ordering::Release);
        sealed.is_none_or(protect)
    }
}

/// One thread's turn. Without turns, one could seal a page again that another is about to write.
struct Unsealing;

/// The process whose thread has the turn, so that a forked child does not wait for its parent's.
static UNSEALING: AtomicU32 = AtomicU32::new(0);

impl Unsealing {
    fn wait() -> Unsealing {
        let pid = std::process::id();
        while UNSEALING.swap(pid, Ordering::Acquire) == pid {
            std::thread::yield_now();
        }
        Unsealing
    }
}

impl Drop for Unsealing {
    fn drop(&mut self) {
        UNSEALING.store(0, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_can_store_to_one_sealed_page_at_once() {
        let object = Object::named(c"").unwrap();
        let slot = object.segment(libc::PT_GNU_RELRO).unwrap().start.next_multiple_of(8);
        // SAFETY: it is mapped, and is only ever given the value that it has.
        let read = || unsafe { *(slot as *const usize) };
        let value = read();
        // SAFETY: as above.
        let store = || (0..20_000).for_each(|_| _ = unsafe { object.store(slot, value) });
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(store)));
        assert_eq!(read(), value);
    }
}
