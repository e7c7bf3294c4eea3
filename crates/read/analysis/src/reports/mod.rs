//! The reports of `gpu-prof stats`. Those up to `range_tree` have nsys's names, columns and order.

mod allocations;
mod api_trace;
mod classes;
mod collectives;
mod counters;
mod fusions;
mod gpu_trace;
mod graphs;
mod history;
mod innermost;
mod launch_times;
pub mod lines;
mod modules;
mod mpi;
pub(crate) mod operators;
mod projection;
mod range_kernels;
mod range_trace;
mod range_tree;
mod ranks;
mod samples;
pub mod stalls;
pub mod steps;
mod summary;

use gpu_prof_core::Kinds;
use gpu_prof_trace::Trace;

use crate::context::{Build, Needs, Swept};
use crate::operator_sweep::has_operators;

#[derive(Debug)]
pub struct Report {
    /// As nsys calls it.
    pub name: &'static str,
    pub short_name: &'static str,
    pub title: &'static str,
    /// Completes "the trace has no ...".
    pub subject: &'static str,
    /// What may follow its name, each after a colon.
    pub options: &'static [&'static str],
    pub(crate) needs: Needs,
    pub(crate) build: Build,
    /// For the option `nvtx-name`, where that takes another way.
    pub(crate) build_with_ranges: Option<Build>,
}

const FORMS: &[&str] = &["base", "mangled"];
const FORMS_AND_RANGE: &[&str] = &["base", "mangled", "nvtx-name"];

impl Report {
    /// The summaries come first, in the order that nsys prints them.
    pub const ALL: &'static [Report] = &[
        Report {
            name: "nvtx_sum",
            short_name: "ranges",
            title: "Ranges, by CPU time",
            subject: "ranges",
            options: &[],
            needs: Needs { summed: Kinds::RANGES, ..Needs::NOTHING },
            build: Build::FromShared(summary::ranges),
            build_with_ranges: None,
        },
        Report {
            name: "cuda_api_sum",
            short_name: "api",
            title: "API calls",
            subject: "API calls",
            options: &[],
            needs: Needs { summed: Kinds::CALLS, ..Needs::NOTHING },
            build: Build::FromShared(summary::calls),
            build_with_ranges: None,
        },
        Report {
            name: "cuda_gpu_kern_sum",
            short_name: "kernels",
            title: "Kernels",
            subject: "kernels",
            options: FORMS_AND_RANGE,
            needs: Needs { summed: Kinds::KERNELS, checked: Kinds::TRANSFERS, ..Needs::NOTHING },
            build: Build::FromShared(summary::kernels),
            build_with_ranges: Some(Build::Swept(summary::KernelsByRange::boxed)),
        },
        Report {
            name: "cuda_gpu_mem_time_sum",
            short_name: "memory_time",
            title: "Copies and memsets, by time",
            subject: "copies or memsets",
            options: &[],
            needs: Needs { summed: Kinds::TRANSFERS, ..Needs::NOTHING },
            build: Build::FromShared(summary::transfer_times),
            build_with_ranges: None,
        },
        Report {
            name: "cuda_gpu_mem_size_sum",
            short_name: "memory_size",
            title: "Copies and memsets, by size",
            subject: "copies or memsets with a size",
            options: &[],
            needs: Needs { summed: Kinds::TRANSFERS, ..Needs::NOTHING },
            build: Build::FromShared(summary::transfer_sizes),
            build_with_ranges: None,
        },
        Report {
            name: "cuda_kern_exec_sum",
            short_name: "launches",
            title: "Kernels, from launch to end",
            subject: "kernels with their launches",
            options: FORMS_AND_RANGE,
            needs: Needs { launches: true, ..Needs::NOTHING },
            build: Build::Swept(launch_times::LaunchTimes::boxed),
            build_with_ranges: None,
        },
        Report {
            name: "nvtx_kern_sum",
            short_name: "range_kernels",
            title: "Kernels, by the ranges that launched them",
            subject: "kernels",
            options: FORMS,
            needs: Needs::LAUNCHES_AND_RANGES,
            build: Build::Swept(range_kernels::RangeKernels::boxed),
            build_with_ranges: None,
        },
        Report {
            name: "nvtx_gpu_proj_sum",
            short_name: "range_gpu",
            title: "Ranges, by the span of their GPU work",
            subject: "ranges that launched GPU work",
            options: &[],
            needs: Needs::LAUNCHES_AND_RANGES,
            build: Build::Swept(projection::Projections::boxed),
            build_with_ranges: None,
        },
        Report {
            name: "cuda_gpu_trace",
            short_name: "gpu_trace",
            title: "Each kernel, copy and memset",
            subject: "GPU work",
            options: FORMS_AND_RANGE,
            needs: Needs { listed: Kinds::GPU_WORK, ..Needs::NOTHING },
            build: Build::Listed(gpu_trace::listing),
            build_with_ranges: None,
        },
        Report {
            name: "cuda_api_trace",
            short_name: "api_trace",
            title: "Each API call",
            subject: "API calls",
            options: &[],
            needs: Needs { listed: Kinds::CALLS, ..Needs::NOTHING },
            build: Build::Listed(api_trace::listing),
            build_with_ranges: None,
        },
        Report {
            name: "nvtx_pushpop_trace",
            short_name: "range_trace",
            title: "Each push/pop range",
            subject: "push/pop ranges",
            options: &[],
            needs: Needs { ranges: true, ..Needs::NOTHING },
            build: Build::Listed(range_trace::listing),
            build_with_ranges: None,
        },
        Report {
            name: "range_tree",
            short_name: "tree",
            title: "Nested ranges, with their GPU work",
            subject: "ranges",
            options: FORMS,
            needs: Needs::LAUNCHES_AND_RANGES,
            build: Build::Swept(range_tree::Tree::boxed),
            build_with_ranges: None,
        },
        Report {
            name: "steps",
            short_name: "steps",
            title: "Each step, and why it is slow",
            subject: "steps, since nothing in it repeats",
            options: &[],
            needs: Needs { steps: true, ..Needs::NOTHING },
            build: Build::FromShared(steps::table),
            build_with_ranges: None,
        },
        Report {
            name: "history",
            short_name: "history",
            title: "The steps of the whole run",
            subject: "history of steps, which --keep and --every record",
            options: &[],
            needs: Needs::NOTHING,
            build: Build::FromShared(history::steps),
            build_with_ranges: None,
        },
        Report {
            name: "totals",
            short_name: "totals",
            title: "All the GPU work that was ever traced",
            subject: "totals, which --keep and --every record",
            options: &[],
            needs: Needs::NOTHING,
            build: Build::FromShared(history::totals),
            build_with_ranges: None,
        },
        Report {
            name: "classes",
            short_name: "classes",
            title: "The GPU's work, by class",
            subject: "GPU work",
            options: &[],
            needs: Needs { summed: Kinds::GPU_WORK, ..Needs::NOTHING },
            build: Build::FromShared(classes::table),
            build_with_ranges: None,
        },
        Report {
            name: "lines",
            short_name: "lines",
            title: "Your lines, by the GPU's work and idle time behind them",
            subject: "stacks, which `run` records of Python, and with `--trace native-stacks` of C, C++ and Rust",
            options: &["all", "after-startup"],
            needs: Needs { stacks: true, ..Needs::NOTHING },
            build: Build::FromShared(lines::table),
            build_with_ranges: None,
        },
        Report {
            name: "modules",
            short_name: "modules",
            title: "Each nn.Module or named scope, forward and backward",
            subject: "modules, which `run --trace torch` records",
            options: &[],
            needs: Needs { stacks: true, ..Needs::NOTHING },
            build: Build::FromShared(modules::table),
            build_with_ranges: None,
        },
        Report {
            name: "allocations",
            short_name: "allocations",
            title: "Your lines, by the memory that they held",
            subject: "allocations",
            options: &[],
            needs: Needs { memory: true, ..Needs::NOTHING },
            build: Build::FromShared(allocations::by_line),
            build_with_ranges: None,
        },
        Report {
            name: "memory_use",
            short_name: "memory_use",
            title: "All that takes the GPU's memory",
            subject: "allocations",
            options: &[],
            needs: Needs { memory: true, ..Needs::NOTHING },
            build: Build::FromShared(allocations::by_pool),
            build_with_ranges: None,
        },
        Report {
            name: "graphs",
            short_name: "graphs",
            title: "Each node of each graph",
            subject: "graphs",
            options: FORMS,
            needs: Needs { nodes: true, ..Needs::NOTHING },
            build: Build::FromShared(graphs::table),
            build_with_ranges: None,
        },
        Report {
            name: "fusions",
            short_name: "fusions",
            title: "What torch.compile fused into each kernel",
            subject: "kernels of torch.compile with their stacks",
            options: FORMS,
            needs: Needs { stacks: true, ..Needs::NOTHING },
            build: Build::FromShared(fusions::table),
            build_with_ranges: None,
        },
        Report {
            name: "counters",
            short_name: "counters",
            title: "Counters of each kernel",
            subject: "counters, which `run --counters` measures",
            options: FORMS,
            needs: Needs { summed: Kinds::KERNELS, held: Kinds::MEASUREMENTS, ..Needs::NOTHING },
            build: Build::FromShared(counters::summary),
            build_with_ranges: None,
        },
        Report {
            name: "counters_trace",
            short_name: "counters_trace",
            title: "Counters of each measured launch",
            subject: "counters, which `run --counters` measures",
            options: FORMS,
            needs: Needs { held: Kinds::MEASUREMENTS, ..Needs::NOTHING },
            build: Build::FromShared(counters::trace),
            build_with_ranges: None,
        },
        Report {
            name: "samples",
            short_name: "samples",
            title: "Sampled counters of devices, kernels and ranges",
            subject: "samples, which `run --sample` takes",
            options: FORMS,
            needs: Needs { held: Kinds::SAMPLES, ..Needs::LAUNCHES_AND_RANGES },
            build: Build::Swept(samples::Samples::boxed),
            build_with_ranges: None,
        },
        Report {
            name: "stalls",
            short_name: "stalls",
            title: "Where the warps of each kernel stall, and why",
            subject: "PC samples, which `run --stalls` takes",
            options: FORMS,
            needs: Needs { stalls: true, checked: Kinds::KERNELS.and(Kinds::STALLS), ..Needs::NOTHING },
            build: Build::FromShared(stalls::table),
            build_with_ranges: None,
        },
        Report {
            name: "operators",
            short_name: "operators",
            title: "Operators, by the GPU work that they launched",
            subject: "operators, which `run --trace torch` records",
            options: &["base", "mangled", "shapes"],
            needs: Needs { operators: true, ..Needs::NOTHING },
            build: Build::FromShared(operators::table),
            build_with_ranges: None,
        },
        Report {
            name: "ranks",
            short_name: "ranks",
            title: "Compute, communication and waiting of each rank",
            subject: "GPU work",
            options: &[],
            needs: Needs { coverage: true, ..Needs::COLLECTIVES },
            build: Build::FromShared(ranks::table),
            build_with_ranges: None,
        },
        Report {
            name: "collectives",
            short_name: "collectives",
            title: "Collectives and messages, by communicator",
            subject: "communication",
            options: &[],
            needs: Needs::COLLECTIVES,
            build: Build::FromShared(collectives::summary),
            build_with_ranges: None,
        },
        Report {
            name: "collectives_trace",
            short_name: "collectives_trace",
            title: "Each collective and message, and who was late to it",
            subject: "communication",
            options: &[],
            needs: Needs::COLLECTIVES,
            build: Build::Listed(collectives::listing),
            build_with_ranges: None,
        },
        Report {
            name: "mpi",
            short_name: "mpi",
            title: "Calls of MPI and gloo",
            subject: "calls of MPI or gloo",
            options: &[],
            needs: Needs { comm_calls: true, ..Needs::COLLECTIVES },
            build: Build::FromShared(mpi::table),
            build_with_ranges: None,
        },
    ];

    /// One of the five that are printed when none is named.
    pub fn is_summary(&self) -> bool {
        self.needs.summed != Kinds::NONE && self.is_nsys()
    }

    /// Those on counters that the trace has something for. Without `lists`, only those that sum up.
    pub fn on_counters_of(trace: &Trace, lists: bool) -> impl Iterator<Item = &'static Report> {
        let has_rows = move |report: &&Report| match report.needs.held {
            Kinds::SAMPLES => samples::has_counters(trace),
            held => trace.count(held) > 0,
        };
        Report::ALL.iter().filter(has_rows).filter(move |report| lists || !report.name.ends_with("_trace"))
    }

    /// That on stalls, if the trace has PC samples.
    pub fn on_stalls_of(trace: &Trace) -> Option<&'static Report> {
        Report::ALL.iter().find(|report| report.needs.stalls && trace.count(Kinds::STALLS) > 0)
    }

    /// That on operators, if the trace has some.
    pub fn on_operators_of(trace: &Trace) -> Option<&'static Report> {
        Report::ALL.iter().find(|report| report.needs.operators && has_operators(trace))
    }

    /// Those on lines, modules and fusions, if the trace has stacks.
    pub fn on_stacks_of(trace: &Trace) -> impl Iterator<Item = &'static Report> {
        let has_stacks = crate::stack_times::has_stacks(&trace.run().names);
        Report::ALL.iter().filter(move |report| report.needs.stacks && has_stacks)
    }

    /// Those on allocations, by line and then by pool.
    pub fn on_memory() -> impl Iterator<Item = &'static Report> {
        Report::ALL.iter().filter(|report| report.needs.memory)
    }

    /// Whether it has durations, which measuring a launch distorts.
    pub fn is_about_time(&self) -> bool {
        !self.needs.held.includes(Kinds::MEASUREMENTS) && !self.needs.memory
    }

    /// Whether it tells when things happened, so that the clocks of a job matter.
    pub fn has_moments(&self) -> bool {
        self.name.ends_with("_trace") || self.needs.collectives || self.needs.explanation()
    }

    /// Whether nsys has it too.
    pub fn is_nsys(&self) -> bool {
        self.name.starts_with("cuda_") || self.name.starts_with("nvtx_")
    }
}
