//! Names the operator behind each finding, where the trace has operators.

use std::cmp::Reverse;

use gpu_prof_core::{CallRole, NameForm, NameId, Run};
use gpu_prof_strings::text;

use super::{Explanation, Finding, FindingKind};
use crate::naming::Name;
use crate::operators::{OperatorTimes, Sum};

/// With less, no one operator is to blame.
const LEAST_SHARE: f64 = 0.25;

impl Explanation {
    pub(super) fn name_operators(&mut self, run: &Run, times: &OperatorTimes) {
        let sums = Vec::from_iter(times.by_name());
        for finding in &mut self.findings {
            let (counts, things) = counted(finding, run, times, &sums);
            let all = counts.iter().map(|&(_, count)| count).sum::<u64>() as f64;
            let most = counts.into_iter().filter(|&(name, _)| name != NameId::default());
            let most = most.max_by_key(|&(name, count)| (count, Reverse(run.names.get(name))));
            if let Some((name, count)) = most.filter(|&(_, count)| count > 0 && count as f64 >= LEAST_SHARE * all) {
                let (name, share) = (run.names.get(name), 100.0 * count as f64 / all);
                finding.evidence += &format!(" The operator {} has {share:.0}% of {things}.", text::fit(name, 60));
                finding.operator = Some(name.to_owned());
            }
        }
    }
}

/// How many each operator has of the things that the finding is about, and a word for them.
fn counted(
    finding: &Finding,
    run: &Run,
    times: &OperatorTimes,
    sums: &[(NameId, Sum)],
) -> (Vec<(NameId, u64)>, &'static str) {
    let calls = |role| {
        times.calls.iter().filter(|((own, _), _)| *own == role).map(|(&(_, name), &count)| (name, count)).collect()
    };
    let launches = |is_counted: &dyn Fn(NameId) -> bool| {
        let of = |sum: &Sum| {
            let kernels =
                sum.work.iter().filter(|(name, _)| matches!(name, Name::Kernel(kernel, _) if is_counted(*kernel)));
            kernels.map(|(_, &(_, count))| count).sum()
        };
        sums.iter().map(|(name, sum)| (*name, of(sum))).collect()
    };
    let is_subject = |kernel| finding.subject.as_deref() == Some(&run.names.kernel(kernel, NameForm::Demangled));
    use FindingKind::*;
    match finding.kind {
        Synchronization => (calls(CallRole::Wait), "the host's waits"),
        Allocation => (calls(CallRole::Allocate), "the calls that allocate or free"),
        PageableCopies | SmallCopies | CopyBound => (calls(CallRole::Copy), "all copies"),
        LaunchBound => (launches(&|_| true), "all launches"),
        TinyKernels => (launches(&is_subject), "the launches of the commonest"),
        SmallGrid
        | OccupancyRegisters
        | OccupancySharedMemory
        | MemoryBound
        | ComputeBound
        | DominantKernel
        | Stall => (launches(&is_subject), "its launches"),
        HostBound | LateRank | DataLoading | Compilation | GarbageCollection | GilContention | SlowSteps
        | CommunicationBound | Idle | Startup | AfterSteps | GpuFault | Hang | CollectiveMismatch | Crash
        | SlowOperator | OutOfMemory | MemoryGrowth | Throttling => (Vec::new(), ""),
    }
}
