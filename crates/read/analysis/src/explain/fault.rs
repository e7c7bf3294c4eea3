//! The reasons for which a host keeps its device idle.

use gpu_prof_core::{Activity, Stack, ThreadState};

use super::subject::Transfer;

/// Below this, a copy takes about as long whatever its size.
const SMALL_COPY_BYTES: u64 = 64_000;
/// The ranges and operators that PyTorch puts around loading data.
const LOADING: [&str; 2] = ["enumerate(DataLoader)", "enumerate(DataPipe)"];
/// Those around compiling: Dynamo's and Inductor's, and then XLA's.
const COMPILING: [&str; 10] = [
    "(dynamo_timed)",
    "entire_frame_compile",
    "_compile.compile_inner",
    "compile_fx_inner",
    "inductor_compile",
    "entire_backward_compile",
    "backend_compile",
    "XlaCompile",
    "XlaAutotuner",
    "PjRtStreamExecutorClient::Compile",
];

/// A reason for the device to be idle that a program can fix.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fault {
    Launches,
    HostWork,
    Synchronization,
    Allocation,
    PageableCopy,
    SmallCopy,
    DataLoading,
    Compilation,
    GarbageCollection,
    Gil,
    Communication,
}

impl Fault {
    pub const ALL: [Fault; 11] = {
        use Fault::*;
        [
            Launches,
            HostWork,
            Synchronization,
            Allocation,
            PageableCopy,
            SmallCopy,
            DataLoading,
            Compilation,
            GarbageCollection,
            Gil,
            Communication,
        ]
    };

    pub fn of_copy(copy: Transfer) -> Option<Fault> {
        let is_small = copy.bytes.is_some_and(|bytes| bytes < SMALL_COPY_BYTES);
        if is_small { Some(Fault::SmallCopy) } else { copy.is_pageable.then_some(Fault::PageableCopy) }
    }

    /// The trace names what the host was doing, so it has a finding of its own wherever it happens.
    pub fn is_activity(self) -> bool {
        matches!(self, Fault::DataLoading | Fault::Compilation | Fault::GarbageCollection | Fault::Gil)
    }

    /// What a stack and its sample show. A compiler collects garbage and starts threads too, and is still the cause.
    #[inline]
    pub fn of_sample(of_stack: Option<Fault>, state: Option<ThreadState>) -> Option<Fault> {
        match (of_stack, state) {
            (Some(Fault::Compilation), _) | (_, Some(ThreadState::LoadingModule)) => Some(Fault::Compilation),
            (_, Some(ThreadState::CollectingGarbage)) => Some(Fault::GarbageCollection),
            (_, Some(ThreadState::WaitingForGil)) => Some(Fault::Gil),
            _ => of_stack,
        }
    }

    /// For a range, an operator or a stack.
    pub fn of_activity(name: &str) -> Option<Fault> {
        if Stack::is_one(name) {
            let activity = Stack(name).activity().filter(|&own| own != Activity::Importing)?;
            return Some(if activity.is_data_loading() { Fault::DataLoading } else { Fault::Compilation });
        }
        let has = |signs: &[&str]| signs.iter().any(|sign| name.contains(sign));
        has(&LOADING).then_some(Fault::DataLoading).or_else(|| has(&COMPILING).then_some(Fault::Compilation))
    }
}
