//! Records that are written once, and then read in that order any number of times.

use std::io;
use std::ops::Range;

use super::blocks::Plain;
use super::scratch::{Scratch, ScratchFile};

const MOST_BYTES: usize = if cfg!(test) { 1 << 12 } else { 12 << 20 };

pub struct Spool<R> {
    file: ScratchFile,
    stored: Range<u64>,
    /// They follow those on disk.
    held: Vec<R>,
}

impl<R: Plain> Spool<R> {
    pub fn new(scratch: &Scratch) -> Self {
        Spool { file: ScratchFile::new(scratch), stored: 0..0, held: Vec::new() }
    }

    pub fn push(&mut self, record: R) -> io::Result<()> {
        if self.held.len() * size_of::<R>() >= MOST_BYTES {
            self.stored.end = self.file.append(&self.held)?.end;
            self.held.clear();
        }
        self.held.push(record);
        Ok(())
    }

    /// Hands over each run of neighbours that belong together.
    pub fn each_run(
        &self,
        are_together: impl Fn(&R, &R) -> bool,
        mut each: impl FnMut(&mut [R]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut unread, mut run) = (self.stored.clone(), Vec::<R>::new());
        let mut add = |record: &R| {
            if run.last().is_some_and(|last| !are_together(last, record)) {
                each(&mut run)?;
                run.clear();
            }
            run.push(*record);
            io::Result::Ok(())
        };
        while !unread.is_empty() {
            self.file.read(&mut unread)?.iter().try_for_each(&mut add)?;
        }
        self.held.iter().try_for_each(add)?;
        if run.is_empty() { Ok(()) } else { each(&mut run) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_come_whole_from_disk_and_memory_each_time() {
        let mut spool = Spool::new(&Scratch::default());
        (0..7000u64).for_each(|number| spool.push(number).unwrap());
        for _ in 0..2 {
            let mut runs = Vec::new();
            let keep = |run: &mut [u64]| {
                runs.push((run[0], run.len()));
                Ok(())
            };
            spool.each_run(|one, next| one / 7 == next / 7, keep).unwrap();
            assert_eq!(runs, Vec::from_iter((0..1000).map(|at| (7 * at, 7))));
        }
    }
}
