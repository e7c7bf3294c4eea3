//! The callers of inlined code in Triton's kernels.
//!
//! Its cubins have only the innermost line, which for a reduction is one of Triton's own library. The callers are in the
//! comments of the PTX, which lies beside the cubin in Triton's cache.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gpu_prof_core::is_by_inductor;
use gpu_prof_system::read_source;

/// For all of a process's kernels, since a cache may be large and on a slow disk.
const SEARCH_TIME: Duration = Duration::from_secs(2);
const SEARCH_TIME_FOR_ONE: Duration = Duration::from_millis(200);

pub struct TritonCache {
    folder: Option<PathBuf>,
    time_left: Duration,
}

impl TritonCache {
    pub fn from_environment() -> TritonCache {
        let variable = |name| std::env::var_os(name).filter(|own| !own.is_empty()).map(PathBuf::from);
        let in_home = || Some(variable("TRITON_HOME").or_else(|| variable("HOME"))?.join(".triton/cache"));
        TritonCache { folder: variable("TRITON_CACHE_DIR").or_else(in_home), time_left: SEARCH_TIME }
    }

    /// The PTX of the one `kernel.cubin` that `is_it`. `source` is the kernel's file.
    pub(crate) fn find(&mut self, kernel: &str, source: &str, is_it: impl Fn(&Path) -> bool) -> Option<Ptx> {
        let (began, allowed) = (Instant::now(), self.time_left.min(SEARCH_TIME_FOR_ONE));
        let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        // Inductor has a cache for each device, beside the code that it writes.
        let of_inductor = Path::new(source).ancestors().nth(2).filter(|_| is_by_inductor(source));
        let caches = of_inductor.map(|own| own.join("triton")).into_iter().flat_map(inside).chain(self.folder.clone());
        let mut entries = caches.flat_map(inside).take_while(|_| began.elapsed() < allowed);
        let entry = entries.find(|entry| is_it(&entry.join(format!("{kernel}.cubin"))));
        self.time_left = self.time_left.saturating_sub(began.elapsed());
        Some(Ptx::parse(&read_source(entry?.join(format!("{kernel}.ptx")).to_str()?)?))
    }
}

/// A file's path and a line of it.
type Place = (String, u32);

/// For each `.loc`, its line in the PTX, and its places from the innermost on.
pub(crate) struct Ptx(Vec<(u32, Vec<Place>)>);

impl Ptx {
    fn parse(text: &str) -> Ptx {
        let directives =
            |name| text.lines().zip(1..).filter_map(move |own| Some((own.0.trim().strip_prefix(name)?, own.1)));
        let paths = Vec::from_iter(directives(".file").filter_map(|(rest, _)| rest.split('"').nth(1)));
        // As in `.loc 2 293 36 // standard.py:293:36 @[ softmax.py:11:42 ]`.
        let place = |words: &str| {
            let (name, line) = words.trim_matches([' ', ']']).rsplit_once(':')?.0.rsplit_once(':')?;
            let path = paths.iter().find(|path| Path::new(path).ends_with(name)).unwrap_or(&name);
            Some(((*path).to_owned(), line.parse().ok()?))
        };
        let places = |rest: &str| rest.split_once("//").map_or("", |own| own.1).split("@[").map_while(place).collect();
        Ptx(directives(".loc").filter(|own| own.0.starts_with([' ', '\t'])).map(|own| (own.1, places(own.0))).collect())
    }

    /// Of the instruction at that line of the PTX, if it is of `source_line`.
    pub fn callers(&self, ptx_line: u32, source_line: u32) -> &[Place] {
        let before = &self.0[..self.0.partition_point(|own| own.0 <= ptx_line)];
        match before.iter().rev().find_map(|own| own.1.split_first().filter(|(innermost, _)| innermost.1 != 0)) {
            Some(((_, line), callers)) if *line == source_line => callers,
            _ => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_callers_are_those_in_the_comment_of_the_last_loc() {
        let ptx = Ptx::parse(
            "\t.loc\t1 9 4 // a b.py:9:4\n\tmov;\n\t.loc\t2 263 15 // standard.py:263:15 @[ standard.py:293:36 @[ a b.py:11:42 ] ]\n\
             \tadd;\n\t.local .b8 x[4];\n\tadd;\n\t.file\t1 \"/src/a b.py\"\n\t.file\t2 \"/lib/standard.py\"\n",
        );
        assert_eq!(ptx.callers(6, 263), [("/lib/standard.py".to_owned(), 293), ("/src/a b.py".to_owned(), 11)]);
        assert_eq!([ptx.callers(2, 9), ptx.callers(4, 9), ptx.callers(0, 9)].map(<[_]>::len), [0; 3]);
    }
}
