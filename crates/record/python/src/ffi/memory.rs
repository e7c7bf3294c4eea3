//! Two ways to read the interpreter's memory.

use std::cell::RefCell;
use std::ffi::c_void;

pub trait Memory {
    /// Whether all of `into` could be read.
    fn read(&self, address: usize, into: &mut [u8]) -> bool;

    #[inline]
    fn array<const N: usize>(&self, base: usize, offset: usize) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        (base != 0 && self.read(base.wrapping_add(offset), &mut bytes)).then_some(bytes)
    }

    #[inline]
    fn word(&self, base: usize, offset: usize) -> Option<usize> {
        self.array(base, offset).map(usize::from_ne_bytes)
    }

    #[inline]
    fn int(&self, base: usize, offset: usize) -> Option<i32> {
        self.array(base, offset).map(i32::from_ne_bytes)
    }

    #[inline]
    fn byte(&self, base: usize, offset: usize) -> Option<u8> {
        self.array(base, offset).map(u8::from_ne_bytes)
    }

    fn bytes(&self, address: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        (address != 0 && self.read(address, &mut bytes)).then_some(bytes)
    }
}

/// Plain loads. They are only for the calling thread's own state and frames, and for the immutable objects that those
/// hold references to. This type never leaves the crate.
pub struct Own;

impl Memory for Own {
    #[inline]
    fn read(&self, address: usize, into: &mut [u8]) -> bool {
        // SAFETY: a thread's frames stand still while it is in native code, and keep their code objects alive. The layout
        // was checked against this interpreter.
        unsafe { into.as_mut_ptr().copy_from_nonoverlapping(address as *const u8, into.len()) };
        true
    }
}

/// The kernel does the reading, so a bad address is an error and no crash. Neighbours are fetched together and kept, so one of
/// these is good for one moment.
#[derive(Default)]
pub struct Snapshot(RefCell<Vec<(usize, [u8; BLOCK])>>);

/// It divides a page, so a block is readable if any of it is.
const BLOCK: usize = 1024;
const MOST_BLOCKS: usize = 8;

impl Memory for Snapshot {
    fn read(&self, address: usize, into: &mut [u8]) -> bool {
        let (start, mut blocks) = (address - address % BLOCK, self.0.borrow_mut());
        let wanted = address - start..address - start + into.len();
        if wanted.end > BLOCK {
            return copy(address, into);
        }
        if let Some((_, block)) = blocks.iter().rfind(|own| own.0 == start) {
            into.copy_from_slice(&block[wanted]);
            return true;
        }
        let mut block = [0; BLOCK];
        if !copy(start, &mut block) {
            return false;
        }
        into.copy_from_slice(&block[wanted]);
        if blocks.len() == MOST_BLOCKS {
            blocks.clear();
        }
        blocks.push((start, block));
        true
    }
}

fn copy(address: usize, into: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let remote = libc::iovec { iov_base: address as *mut c_void, iov_len: into.len() };
    // SAFETY: only `into` is written, and the kernel checks the other side.
    unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) == into.len() as isize }
}
