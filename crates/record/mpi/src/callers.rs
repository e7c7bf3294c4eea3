//! Tells who made a call, from its return address.

use std::path::{Path, PathBuf};

use gpu_prof_core::{NameId, Stack};
use gpu_prof_interpose::search::is_named;
use rustc_hash::FxHashMap;

use crate::ffi::ReturnSlot;
use crate::host::Host;

/// Only code that is compiled at run time can have more.
const MOST_SITES: usize = 1 << 16;
/// How the names of the layers for Fortran and C++ begin.
const BINDINGS: [&str; 7] =
    ["libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpifort", "libmpichfort", "libmpicxx", "libmpichcxx"];
/// Those of Open MPI's components.
const COMPONENTS: [&str; 2] = ["mca_", "libmca_"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Site {
    /// With its frame, as a stack.
    Program(NameId),
    /// MPI itself, as when it writes a file.
    Library,
    Binding(FrameSize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FrameSize {
    NotMeasured,
    Fixed(u16),
    Varying,
}

pub struct Callers {
    library: PathBuf,
    sites: FxHashMap<usize, Site>,
}

impl Callers {
    pub fn new(library: PathBuf) -> Callers {
        Callers { library, sites: FxHashMap::default() }
    }

    /// The program's frame, or `None` for a call of the library's own.
    ///
    /// A binding's frame is stepped over by the size that it had before. Should that lead to no known return address, the
    /// unwinder decides.
    #[inline]
    pub fn frame(&mut self, first: ReturnSlot, host: &dyn Host) -> Option<NameId> {
        let mut slot = first;
        // Fortran 2008's binding may go through two more.
        for depth in 0..4 {
            match self.sites.get(&slot.address()) {
                Some(&Site::Program(frame)) => return Some(frame),
                Some(Site::Library) if depth == 0 => return None,
                Some(&Site::Binding(FrameSize::Fixed(bytes))) => slot = slot.above(bytes),
                _ => break,
            }
        }
        self.unwind(first, host)
    }

    #[cold]
    fn unwind(&mut self, first: ReturnSlot, host: &dyn Host) -> Option<NameId> {
        if self.sites.len() >= MOST_SITES {
            return Some(NameId(0));
        }
        let slots = first.unwind();
        for (depth, slot) in slots.iter().enumerate() {
            let address = slot.address();
            match self.sites.entry(address).or_insert_with(|| site_at(address, &self.library, host)) {
                Site::Program(frame) => return Some(*frame),
                Site::Library => return (depth > 0).then_some(NameId(0)),
                Site::Binding(size) => {
                    let bytes = slots.get(depth + 1).and_then(|&outer| slot.bytes_below(outer));
                    let now = bytes.map_or(FrameSize::Varying, FrameSize::Fixed);
                    *size = if [FrameSize::NotMeasured, now].contains(size) { now } else { FrameSize::Varying };
                }
            }
        }
        Some(NameId(0))
    }
}

fn site_at(address: usize, library: &Path, host: &dyn Host) -> Site {
    let stack = gpu_prof_native::frame_of(address);
    let file = Path::new(Stack(&stack).frames().next().map_or("", |frame| frame.file));
    let is_among = |starts: &[&str]| starts.iter().any(|start| is_named(file, start));
    if file == library || is_among(&COMPONENTS) {
        Site::Library
    } else if is_among(&BINDINGS) {
        Site::Binding(FrameSize::NotMeasured)
    } else {
        Site::Program(host.intern(&stack))
    }
}
