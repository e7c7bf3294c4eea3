//! Hears PyTorch's process groups run gloo's collectives. Its libraries call both through their offset tables.
//!
//! Their objects are read only by a call that cannot fault, so another layout costs a size or a group, and never the program.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::OnceLock;

use gpu_prof_interpose::{Redirect, address_in, redirect_within};

use super::memory::{Memory, Snapshot};
use super::symbols::Library;

const NEXT_TAG: &CStr = c"_ZN4c10d16ProcessGroupGloo7nextTagEv";
const GROUP_RANKS: &CStr = c"_ZNK4c10d16ProcessGroupGloo10groupRanksEv";
const ENQUEUE: &CStr = c"_ZN4c10d16ProcessGroupGloo7enqueueEN3c1013intrusive_ptrINS0_9AsyncWorkENS1_6detail34intrusive_target_default_null_typeIS3_EEEE";
const EXECUTE: &CStr = c"_ZN4c10d16ProcessGroupGloo9AsyncWork7executeERKN3c1013intrusive_ptrIS1_NS2_6detail34intrusive_target_default_null_typeIS1_EEEE";

/// Each with the pointers that lead from its options to the buffer that has one rank's share.
const COLLECTIVES: [(&CStr, &str, &[usize]); 10] = [
    (c"_ZN4gloo9allreduceERKNS_16AllreduceOptionsE", "gloo:allreduce", &[56, 0]),
    (c"_ZN4gloo9broadcastERNS_16BroadcastOptionsE", "gloo:broadcast", &[24]),
    (c"_ZN4gloo9allgatherERNS_16AllgatherOptionsE", "gloo:allgather", &[16]),
    (c"_ZN4gloo10allgathervERNS_17AllgathervOptionsE", "gloo:allgatherv", &[16]),
    (c"_ZN4gloo8alltoallERNS_15AlltoallOptionsE", "gloo:alltoall", &[16]),
    (c"_ZN4gloo9alltoallvERNS_16AlltoallvOptionsE", "gloo:alltoallv", &[16]),
    (c"_ZN4gloo6reduceERNS_13ReduceOptionsE", "gloo:reduce", &[24]),
    (c"_ZN4gloo6gatherERNS_13GatherOptionsE", "gloo:gather", &[16]),
    (c"_ZN4gloo7scatterERNS_14ScatterOptionsE", "gloo:scatter", &[40]),
    (c"_ZN4gloo7barrierERNS_14BarrierOptionsE", "gloo:barrier", &[16]),
];
/// In `gloo::transport::UnboundBuffer`.
const BUFFER_SIZE: usize = 16;
/// In `c10d::Backend`.
const RANK: usize = 16;
const SIZE: usize = 20;
const MOST_RANKS: u32 = 1 << 20;

type OfOne = extern "C-unwind" fn(usize);
type NextTag = extern "C-unwind" fn(usize) -> u32;
type Enqueue = extern "C-unwind" fn(usize, *const usize);
type Execute = extern "C-unwind" fn(*const usize);
type Listener = fn(GlooEvent<'_>);

pub struct GlooGroup {
    pub own_rank: u32,
    /// Their ranks in the job.
    pub members: Vec<u64>,
}

/// Groups and work are given by their addresses.
#[derive(Clone, Copy)]
pub enum GlooEvent<'a> {
    /// On the program's thread. The sequence counts from the group's start.
    Queued {
        group: usize,
        work: usize,
        sequence: u64,
        describe: &'a dyn Fn() -> Option<GlooGroup>,
    },
    /// This and the next three come on a thread of gloo's.
    Runs {
        work: usize,
    },
    Begins {
        operation: &'static str,
        bytes: Option<u64>,
    },
    /// Not for one that fails.
    Ends,
    HasRun,
}

struct Originals {
    next_tag: NextTag,
    group_ranks: extern "C-unwind" fn(usize) -> usize,
    enqueue: Enqueue,
    execute: Execute,
    collectives: [Option<OfOne>; COLLECTIVES.len()],
    listener: Listener,
}

static ORIGINALS: OnceLock<Originals> = OnceLock::new();

thread_local! {
    /// The group and the number of the collective that this thread is about to queue.
    static NUMBERED: Cell<Option<(usize, u32)>> = const { Cell::new(None) };
}

/// `listener` must not panic. Nothing is heard of a PyTorch that lacks one of these functions.
pub fn hear_gloo(listener: Listener) -> Option<()> {
    let torch = Library::loaded(c"libtorch_cpu.so")?;
    let collectives: [OfOne; COLLECTIVES.len()] =
        [run::<0>, run::<1>, run::<2>, run::<3>, run::<4>, run::<5>, run::<6>, run::<7>, run::<8>, run::<9>];
    // SAFETY: a mangled name holds the parameters, and ours have the same. Python never unloads PyTorch, nor anyone the agent.
    unsafe {
        let originals = Originals {
            next_tag: torch.function(NEXT_TAG)?,
            group_ranks: torch.function(GROUP_RANKS)?,
            enqueue: torch.function(ENQUEUE)?,
            execute: torch.function(EXECUTE)?,
            collectives: COLLECTIVES.map(|own| torch.function(own.0)),
            listener,
        };
        let found = ORIGINALS.get_or_init(|| originals).collectives;
        let of_gloo = (0..found.len()).filter(|&at| found[at].is_some());
        let of_groups = [
            (NEXT_TAG, next_tag as NextTag as usize),
            (ENQUEUE, enqueue as Enqueue as usize),
            (EXECUTE, execute as Execute as usize),
        ];
        let all = of_gloo.map(|at| (COLLECTIVES[at].0, collectives[at] as usize)).chain(of_groups);
        let redirects = Vec::from_iter(all.map(|(symbol, to)| Redirect { symbol, only_from: None, to }));
        // Those for a GPU run the collectives of its tensors.
        let libraries = ["libtorch_cpu.so", "libtorch_cuda.so", "libtorch_hip.so"].into_iter().filter_map(address_in);
        (libraries.map(|library| redirect_within(library, &redirects)).sum::<usize>() > 0).then_some(())
    }
}

fn originals() -> &'static Originals {
    ORIGINALS.wait()
}

extern "C-unwind" fn next_tag(group: usize) -> u32 {
    let tag = (originals().next_tag)(group);
    NUMBERED.set(Some((group, tag)));
    tag
}

extern "C-unwind" fn enqueue(group: usize, work: *const usize) {
    if let Some((_, tag)) = NUMBERED.take().filter(|own| own.0 == group) {
        // SAFETY: an `intrusive_ptr` is one pointer, and is passed by its address.
        let (work, describe) = (unsafe { *work }, &|| describe(group));
        (originals().listener)(GlooEvent::Queued { group, work, sequence: tag.into(), describe });
    }
    (originals().enqueue)(group, work);
}

fn describe(group: usize) -> Option<GlooGroup> {
    let (memory, list) = (Snapshot::default(), (originals().group_ranks)(group));
    let [own_rank, size] = [RANK, SIZE].map(|offset| u32::try_from(memory.int(group, offset)?).ok());
    let (own_rank, size, first) = (own_rank?, size?, memory.word(list, 0)?);
    let length = memory.word(list, 8)?.checked_sub(first)?;
    let members = match length {
        _ if own_rank >= size || size > MOST_RANKS => return None,
        // A group of all ranks need not list them.
        0 => (0..size.into()).collect(),
        _ if length == 8 * size as usize => {
            memory.bytes(first, length)?.as_chunks().0.iter().map(|own| u64::from_ne_bytes(*own)).collect()
        }
        _ => return None,
    };
    Some(GlooGroup { own_rank, members })
}

extern "C-unwind" fn execute(work: *const usize) {
    // SAFETY: as in `enqueue`.
    (originals().listener)(GlooEvent::Runs { work: unsafe { *work } });
    (originals().execute)(work);
    (originals().listener)(GlooEvent::HasRun);
}

extern "C-unwind" fn run<const AT: usize>(options: usize) {
    let ((_, operation, path), memory) = (COLLECTIVES[AT], Snapshot::default());
    let buffer = path.iter().try_fold(options, |object, &offset| memory.word(object, offset));
    let bytes = buffer.and_then(|buffer| memory.word(buffer, BUFFER_SIZE)).map(|size| size as u64);
    drop(memory);
    (originals().listener)(GlooEvent::Begins { operation, bytes });
    originals().collectives[AT].inspect(|original| original(options));
    (originals().listener)(GlooEvent::Ends);
}
