//! The sources that this build has. Nothing else in the agent names one.

mod captured_ranges;
mod gloo;
mod gpu_metrics;
mod launches;
mod markers;
mod memory;
mod mpi;
mod nccl;
mod stacks;
mod steps;
mod torch;
mod xla;

use std::path::Path;

use gpu_prof_core::{AgentSettings, Calls, Operators, Problem};

use crate::source::Source;

/// Those that the settings ask for, in the order that they are offered a range. The problems say what none can record.
pub fn chosen(settings: &AgentSettings, part: &Path) -> (Vec<Box<dyn Source>>, Vec<Problem>) {
    let what = settings.what;
    let (stacks, unreadable) = stacks::Stacks::new(what);
    let all: [(bool, Box<dyn Source>); 11] = [
        (what.operators != Operators::None, Box::<torch::Torch>::default()),
        (what.markers, Box::<xla::Xla>::default()),
        (what.markers, Box::new(markers::Markers)),
        (what.markers, Box::<captured_ranges::CapturedRanges>::default()),
        (what.memory, Box::new(memory::Memory::new(what.is_periodic))),
        (settings.keeps_history(), Box::<steps::Steps>::default()),
        (what.gpu_metrics, Box::new(gpu_metrics::GpuMetrics::new(what.is_periodic))),
        (true, Box::<nccl::Nccl>::default()),
        (what.calls != Calls::None, Box::<gloo::Gloo>::default()),
        (what.mpi, Box::new(mpi::Mpi)),
        (true, Box::new(launches::Launches::beside(part))),
    ];
    let wanted = all.into_iter().filter(|&(is_wanted, _)| is_wanted).map(|(_, source)| source);
    let problems = unreadable.into_iter().chain(what.mpi.then(mpi::unheard).flatten());
    (wanted.chain(stacks.map(|own| Box::new(own) as _)).collect(), problems.collect())
}
