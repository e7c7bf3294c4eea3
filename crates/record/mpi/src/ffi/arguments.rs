//! The arguments of one call. All are integers or pointers, so each is a word.

use std::ffi::c_int;

use smallvec::SmallVec;

use crate::abi::{Abi, Family, Handle, RawStatus, Status};
use crate::functions::{Function, MOST_ARGUMENTS};

const IN_REGISTERS: usize = 6;

/// Room for the statuses that the program ignores, aligned as Open MPI's are.
pub type Statuses = SmallVec<[[u64; 3]; 8]>;

/// The positions that it is asked about come from the table of [`Function`]s. So a pointer that is not null points to
/// what the standard says, or the library would fault on it too.
pub struct Arguments<'a> {
    words: [usize; MOST_ARGUMENTS],
    abi: &'a Abi,
    function: &'a Function,
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// They are those in the registers, of a call of `function` that is under way.
    #[inline]
    pub unsafe fn new(
        [a, b, c, d, e, f]: [usize; IN_REGISTERS],
        abi: &'a Abi,
        function: &'a Function,
    ) -> Arguments<'a> {
        Arguments { words: [a, b, c, d, e, f, 0, 0, 0, 0, 0, 0], abi, function }
    }

    /// # Safety
    /// `first` is where that call has the first of the others, if there are any.
    #[inline]
    pub unsafe fn add_those_on_stack(&mut self, first: *const usize) {
        for index in IN_REGISTERS..self.function.arguments {
            // SAFETY: the caller's promise.
            self.words[index] = unsafe { first.add(index - IN_REGISTERS).read_volatile() };
        }
    }

    /// # Safety
    /// `original` is the library's function. It does not see the words that it has no parameter for.
    #[inline]
    pub unsafe fn pass_to(&self, original: usize) -> c_int {
        type W = usize;
        type Original = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W) -> c_int;
        let [a, b, c, d, e, f, g, h, i, j, k, l] = self.words;
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<usize, Original>(original)(a, b, c, d, e, f, g, h, i, j, k, l) }
    }

    #[inline]
    pub fn last(&self) -> usize {
        self.function.arguments - 1
    }

    #[inline]
    pub fn int(&self, at: usize) -> i32 {
        self.words[at] as i32
    }

    #[inline]
    pub fn count(&self, at: usize) -> i64 {
        if self.function.is_large { self.words[at] as i64 } else { self.int(at).into() }
    }

    #[inline]
    pub fn handle(&self, at: usize) -> Handle {
        self.abi.handle(self.words[at])
    }

    #[inline]
    pub fn is_in_place(&self, at: usize) -> bool {
        self.words[at] == self.abi.in_place
    }

    #[inline]
    fn read<T>(&self, at: usize, index: usize) -> Option<T> {
        let array = self.words[at] as *const T;
        // SAFETY: see the type.
        (!array.is_null()).then(|| unsafe { array.add(index).read_unaligned() })
    }

    #[inline]
    pub fn int_in(&self, at: usize, index: usize) -> Option<i32> {
        self.read(at, index)
    }

    #[inline]
    pub fn count_in(&self, at: usize, index: usize) -> Option<i64> {
        if self.function.is_large { self.read(at, index) } else { self.int_in(at, index).map(i64::from) }
    }

    #[inline]
    pub fn handle_in(&self, at: usize, index: usize) -> Option<Handle> {
        match self.abi.family {
            Family::OpenMpi => self.read(at, index),
            Family::Mpich => self.read::<u32>(at, index).map(|own| own as Handle),
        }
    }

    /// Has the library write to `room` if the program ignores the statuses, which are the last argument. `room` then
    /// has to stay where it is until they have been read.
    #[inline]
    pub fn ask_for_statuses(&mut self, count: usize, room: &mut Statuses) {
        if self.words[self.last()] == self.abi.status_ignore && count > 0 {
            // One that the library leaves alone has no source.
            (0..count).for_each(|_| room.push([u64::MAX; 3]));
            self.words[self.last()] = room.as_mut_ptr() as usize;
        }
    }

    #[inline]
    pub fn status(&self, index: usize) -> Option<Status> {
        let at = self.last();
        if self.words[at] == self.abi.status_ignore {
            return None;
        }
        let raw = match self.abi.family {
            Family::OpenMpi => self.read::<RawStatus>(at, index)?,
            Family::Mpich => self.read::<[i32; 5]>(at, index).map(|[a, b, c, d, e]| [a, b, c, d, e, 0])?,
        };
        Some(self.abi.status(raw))
    }
}
