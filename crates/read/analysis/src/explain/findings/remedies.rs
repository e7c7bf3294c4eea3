//! What to do about each fault, in the terms of the framework that the program uses.

use gpu_prof_core::{Activity, Kinds, Stack};

use super::Facts;
use super::activities::is_mostly_loading_modules;
use crate::explain::fault::Fault;
use crate::explain::inventory::Framework;
use crate::explain::tally::Blame;

impl Facts<'_> {
    /// `particular` is for PyTorch, JAX and CuPy.
    pub fn remedy(&self, general: &str, particular: [&str; 3]) -> String {
        let own = self.inventory.framework.map_or("", |framework| particular[framework as usize]);
        format!("{general} {own}").trim().to_owned()
    }

    /// `blames` have the time that the finding is about.
    pub fn remedy_for(&self, fault: Fault, blames: &[&Blame]) -> String {
        let is_sampled = blames.iter().map(|own| 2 * own.sampled - own.idle.time).sum::<i64>() > 0;
        let has_workers = || {
            self.chief_activity(blames) == Some(Activity::WaitingForWorkers)
                || self.names_a_range("_MultiProcessingDataLoaderIter")
        };
        match fault {
            Fault::Launches if self.replays_graphs() => {
                "The program replays graphs already. Put more of a step into one graph, or use a larger batch.".to_owned()
            }
            Fault::Launches => self.remedy(
                "Launch less often: use a larger batch, fuse kernels, or capture the step as a graph.",
                [
                    "torch.compile(mode=\"reduce-overhead\") does the last two.",
                    "Put the whole step into one jax.jit, or several steps into jax.lax.scan.",
                    "cupy.fuse and Stream.begin_capture do the last two.",
                ],
            ),
            Fault::HostWork if is_sampled => {
                "Make these lines quicker, run them less often, or move them to another process or to the GPU.".to_owned()
            }
            Fault::HostWork if blames.iter().any(|own| !own.by_stack.entries().is_empty()) => {
                "The cause is unknown: these are the lines of the calls that ended the waits. Look at what runs just before them.".to_owned()
            }
            Fault::HostWork => self.unknown_cause(),
            Fault::GarbageCollection => "Call gc.collect() less often or not at all. gc.freeze() after set-up takes the objects that exist by \
                then out of every later collection.".to_owned(),
            Fault::Gil => "Move that thread's work to another process, or into a library that releases the GIL. A shorter \
                sys.setswitchinterval() makes each wait shorter.".to_owned(),
            Fault::Compilation if is_mostly_loading_modules(blames) => {
                "Run each shape of input once before the loop, or set CUDA_MODULE_LOADING=EAGER to load all kernels at the start.".to_owned()
            }
            Fault::Synchronization => self.remedy(
                "Wait only where the host needs a result, and fetch results less often: work on one stream runs in order anyway.",
                [
                    "Look for .item(), .cpu() and printed tensors.",
                    "Look for float(), block_until_ready() and printed arrays.",
                    "Look for float(), .get() and arrays in an `if`.",
                ],
            ),
            Fault::Allocation => self.remedy(
                "Allocate once before the loop, and reuse the memory or take it from a pool.",
                [
                    "PyTorch's pool allocates anew after empty_cache(), and for shapes that keep changing.",
                    "",
                    "CuPy's pool allocates anew after free_all_blocks().",
                ],
            ),
            Fault::PageableCopy => self.remedy(
                "Pin the host's buffers, and copy asynchronously.",
                ["Use pin_memory and non_blocking=True.", "", "cupyx.empty_pinned gives such a buffer."],
            ),
            Fault::Communication => "`gpu-prof stats -r mpi,ranks` tells waiting for other ranks from sending. To keep the GPU \
                at work meanwhile, launch its next work first, or communicate with nonblocking calls.".to_owned(),
            Fault::SmallCopy => "Pack the pieces into one buffer and copy that, or keep them on the GPU.".to_owned(),
            Fault::DataLoading if has_workers() => {
                "Its workers do not keep up. Give the DataLoader more of them, or make each item cheaper to load.".to_owned()
            }
            Fault::DataLoading => "Load ahead of time in other processes: give the DataLoader num_workers.".to_owned(),
            Fault::Compilation => self.remedy(
                "Keep the shapes of the inputs the same: pad them, or drop a short last batch.",
                [
                    "TORCH_LOGS=recompiles tells what had changed, and torch.compile(dynamic=True) allows for shapes that do.",
                    "JAX_EXPLAIN_CACHE_MISSES=1 tells what had changed.",
                    "",
                ],
            ),
        }
    }

    fn unknown_cause(&self) -> String {
        let has_operators = self.inventory.trace.count(Kinds::OPERATORS) > 0;
        let next = match self.inventory.framework {
            Some(Framework::PyTorch) if !has_operators => {
                "`gpu-prof run --trace torch` shows the operator, and `python -m cProfile -s tottime` the function, that has this time."
            }
            Some(_) => "`python -m cProfile -s tottime` shows the function that has this time.",
            None => "With a range around each part of the loop, `gpu-prof explain` shows the part that has this time.",
        };
        format!("The cause is unknown: the trace does not show what the host was doing. {next}")
    }

    fn replays_graphs(&self) -> bool {
        self.chief_call(self.steady.blamed_on(Fault::Launches)).contains("GraphLaunch")
    }

    fn names_a_range(&self, text: &str) -> bool {
        self.inventory.run.names.iter().any(|(_, name)| !Stack::is_one(name) && name.contains(text))
    }
}
