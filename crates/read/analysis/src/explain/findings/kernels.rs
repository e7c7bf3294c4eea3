//! Findings on the kernels themselves.

use std::collections::BTreeMap;

use gpu_prof_core::{Kernel, NameForm, NameId, Nanos};
use gpu_prof_strings::text::{counted, grouped};
use gpu_prof_strings::{symbol, units};

use super::{Candidate, Facts, Lines, NAME_COLUMNS, percent, time};
use crate::explain::inventory::Framework;
use crate::explain::occupancy::{self, Limit, volume};
use crate::explain::tally::{EMPTY_KERNEL, Runs, TINY_KERNEL};
use crate::explain::{Bound, FindingKind};

const LEAST_TINY_LAUNCHES: u64 = 100;
/// Below this share of a multiprocessor's warps, most kernels cannot hide their latency.
const LOW_OCCUPANCY: f64 = 1.0 / 3.0;
const ENOUGH_OCCUPANCY: f64 = 0.5;
/// A kernel at this share of its roof is as good as it is likely to get.
const NEAR_ROOF: f64 = 0.6;
const REACHABLE_ROOF: f64 = 0.8;
/// Tuned matrix kernels trade warps for registers and shared memory on purpose, and most come from a library.
const TUNED: [&str; 12] =
    ["gemm", "gemv", "nvjet", "cutlass", "cudnn", "xmma", "cijk_", "miopen", "flash", "fmha", "attention", "attn"];

pub fn is_tuned(kernel: &str) -> bool {
    let name = kernel.to_lowercase();
    TUNED.iter().any(|sign| name.contains(sign))
}

impl Facts<'_> {
    pub fn kernels(&self) -> impl Iterator<Item = (&Kernel, &Runs)> {
        let uses = self.steady.uses.iter();
        uses.filter_map(|(&subject, own)| Some((self.inventory.subjects[subject as usize].kernel()?, own)))
    }

    pub fn short_name(&self, kernel: NameId) -> String {
        symbol::shorten(self.inventory.run.names.get(kernel), NAME_COLUMNS)
    }

    pub fn full_name(&self, kernel: NameId) -> Option<String> {
        Some(self.inventory.run.names.kernel(kernel, NameForm::Demangled).into_owned())
    }

    pub fn tiny_kernels(&self) -> Option<Candidate> {
        let mut counts = BTreeMap::<NameId, u64>::new();
        self.kernels().for_each(|(kernel, own)| *counts.entry(kernel.name).or_default() += own.tiny_count);
        let (tiny, saving) = (counts.values().sum::<u64>(), self.kernels().map(|(_, own)| own.tiny_cost).sum());
        let (&chief, &launches) =
            counts.iter().max_by_key(|&(_, count)| count).filter(|_| tiny >= LEAST_TINY_LAUNCHES)?;
        let evidence = format!(
            "{} of {} ran for less than {}, and to start them cost {} in all. The commonest is {}, with {}.",
            grouped(tiny),
            counted(self.kernels().map(|(_, own)| own.count).sum(), "kernel"),
            time(TINY_KERNEL),
            time(saving),
            self.short_name(chief),
            counted(launches, "launch"),
        );
        let remedy = self.remedy(
            "Give each launch more work: fuse these kernels, or handle many items in one grid.",
            ["Try torch.compile and fused optimizers.", "Put more of the step into one jax.jit.", "Try cupy.fuse."],
        );
        let candidate =
            Candidate::new(FindingKind::TinyKernels, saving, "Many tiny kernels".to_owned(), evidence, remedy);
        let is_tiny = |(&tag, own): (&u32, &Runs)| {
            (2 * own.tiny_count > own.count && self.inventory.subject(tag).kernel().is_some()).then_some(tag)
        };
        let lines = Lines::Work(self.steady.uses.iter().filter_map(is_tiny).collect());
        let kernels = self.work_where(|own| own.kernel().is_some());
        let instance = self.worst_work(&kernels, |runs| runs.costliest_tiny);
        Some(Candidate { subject: self.full_name(chief), lines, instance, ..candidate })
    }

    /// One for each kernel and kind of fault, worded for the launches that cost most.
    pub fn shapes(&self) -> Vec<Candidate> {
        let faulty = |(&tag, own): (&u32, &Runs)| {
            let kernel = self.inventory.subject(tag).kernel()?;
            let working = (own.alone - own.count as Nanos * EMPTY_KERNEL).max(0) as f64;
            let is_tiny = own.time < own.count as Nanos * TINY_KERNEL;
            let found = self.small_grid(kernel, working).or_else(|| self.low_occupancy(kernel, working));
            found
                .filter(|_| !is_tiny)
                .map(|candidate| (kernel.name, Candidate { lines: Lines::Work(vec![tag]), ..candidate }))
        };
        let mut candidates = Vec::from_iter(self.steady.uses.iter().filter_map(faulty));
        candidates.sort_by_key(|(name, candidate)| (*name, candidate.kind as u8, -candidate.saving));
        candidates.dedup_by(|(name, candidate), (first_name, first)| {
            let is_same = (*name, candidate.kind) == (*first_name, first.kind);
            first.saving += if is_same { candidate.saving } else { 0 };
            first.weight = first.saving;
            if let (true, Lines::Work(all), Lines::Work(own)) = (is_same, &mut first.lines, &mut candidate.lines) {
                all.append(own);
            }
            is_same
        });
        candidates.into_iter().map(|(_, candidate)| candidate).collect()
    }

    fn small_grid(&self, kernel: &Kernel, working: f64) -> Option<Candidate> {
        let (blocks, units) = (volume(kernel.grid), u64::from(self.gpu.device.multiprocessors));
        (1..=units / 2).contains(&blocks).then(|| {
            let (saving, title) = (
                (working * (1.0 - blocks as f64 / units as f64)) as Nanos,
                format!("Grid too small for the device: {}", self.short_name(kernel.name)),
            );
            let evidence = format!(
                "It has {}, so at least {} of the {units} multiprocessors have nothing to do while it runs.",
                counted(blocks, "block"),
                units - blocks,
            );
            let name = self.inventory.run.names.get(kernel.name);
            let remedy = if Framework::of_kernel(name).is_some() || is_tuned(name) {
                "The library chooses this grid from the size of the input. Use a larger batch, or join several such calls into one."
            } else {
                "Split the work into more blocks than there are multiprocessors, use a larger batch, or run independent \
                launches on streams of their own."
            };
            Candidate {
                subject: self.full_name(kernel.name),
                ..Candidate::new(FindingKind::SmallGrid, saving, title, evidence, remedy.to_owned())
            }
        })
    }

    fn low_occupancy(&self, kernel: &Kernel, working: f64) -> Option<Candidate> {
        let own = occupancy::of(kernel, &self.gpu.device).filter(|own| own.share <= LOW_OCCUPANCY)?;
        let (kind, noun, evidence, remedy) = match own.limit {
            Limit::Registers(count) => (
                FindingKind::OccupancyRegisters,
                "registers",
                format!("{count} registers a thread"),
                "Lower its registers with __launch_bounds__, or keep fewer values live, and check that nothing spills.",
            ),
            Limit::SharedBytes(bytes) => (
                FindingKind::OccupancySharedMemory,
                "shared memory",
                format!("{} of shared memory a block", units::bytes(bytes as f64)),
                "Use smaller tiles of shared memory, or let more threads share each.",
            ),
            Limit::Slots => return None,
        };
        // More room helps only as far as there are blocks to fill it.
        let waves = volume(kernel.grid) as f64 / (own.blocks * u64::from(self.gpu.device.multiprocessors)) as f64;
        let reachable = ENOUGH_OCCUPANCY.min(own.share_unlimited).min(own.share * waves);
        let is_near_roof =
            self.rooflines.iter().any(|own| own.kernel == kernel.name && own.roofline.share >= NEAR_ROOF);
        let is_fine = is_near_roof || is_tuned(self.inventory.run.names.get(kernel.name));
        (waves.is_finite() && reachable > own.share && !is_fine).then(|| {
            let (saving, title) = (
                (working * (1.0 - own.share / reachable)) as Nanos,
                format!("Occupancy limited by {noun}: {}", self.short_name(kernel.name)),
            );
            let evidence = format!(
                "With {evidence}, a multiprocessor holds {} of {} threads, which is {} of its warps.",
                counted(own.blocks, "block"),
                volume(kernel.block),
                percent(own.share),
            );
            Candidate {
                subject: self.full_name(kernel.name),
                ..Candidate::new(kind, saving, title, evidence, remedy.to_owned())
            }
        })
    }

    pub fn below_roofs(&self) -> impl Iterator<Item = Candidate> {
        let low = self.rooflines.iter().filter(|own| own.roofline.share < NEAR_ROOF && own.duration >= TINY_KERNEL);
        low.filter(|own| !own.lacks_a_roof).map(|placed| {
            let own = &placed.roofline;
            let (kind, title, roof, remedy) = match own.bound {
                Bound::Memory => (
                    FindingKind::MemoryBound,
                    "Memory-bound",
                    "the bandwidth of memory",
                    "Have neighbouring threads read neighbouring addresses, keep more loads in flight, or fuse it with \
                     its neighbours. `--counters memory` and `--counters stalls` tell more.",
                ),
                Bound::Compute => (
                    FindingKind::ComputeBound,
                    "Compute-bound",
                    "the peak of the multiprocessors",
                    "Use tensor cores or a lower precision, and give each thread independent work. `--counters compute` \
                     and `--counters stalls` tell more.",
                ),
            };
            let intensity = own.flop_per_byte.map(|flop| format!(", at {} operations a byte", units::number(flop)));
            let saving = (own.total_ns as f64 * (1.0 - own.share / REACHABLE_ROOF)) as Nanos;
            let title = format!("{title}, and far below the roofline: {}", self.short_name(placed.kernel));
            let (reached, intensity) = (percent(own.share), intensity.unwrap_or_default());
            let evidence = format!("Its nearest limit is {roof}, of which it reaches {reached}{intensity}.");
            let candidate = Candidate::new(kind, saving, title, evidence, remedy.to_owned());
            let lines = self.work_where(|subject| subject.kernel_name() == Some(placed.kernel));
            Candidate { subject: Some(own.kernel.clone()), lines, ..candidate }
        })
    }
}
