//! What a stall reason means at a kind of instruction, and what is usually done about it.

use gpu_prof_core::InstructionKind;

use crate::explain::StallCause;

impl StallCause {
    /// `None` for a warp that computes, or is about to. Scattered accesses are told from others later.
    pub(super) fn of(reason: &str, instruction: InstructionKind) -> Option<StallCause> {
        use InstructionKind::*;
        Some(match (reason, instruction) {
            ("barrier", _) => StallCause::Barrier,
            ("membar", _) => StallCause::Fence,
            ("no_instructions", _) => StallCause::InstructionFetch,
            ("branch_resolving", _) => StallCause::Branches,
            (_, GlobalLoad | Texture | AsyncCopy) | ("long_scoreboard", Other) => StallCause::GlobalReads,
            (_, GlobalStore) => StallCause::GlobalWrites,
            (_, GlobalAtomic | SharedAtomic) => StallCause::Atomics,
            (_, SharedMemory) => StallCause::BankConflicts,
            (_, LocalMemory) => StallCause::Spills,
            (_, DoublePrecision) => StallCause::DoublePrecision,
            (_, SpecialFunction) => StallCause::SpecialFunctions,
            _ => return None,
        })
    }

    /// Its title, what it means, and its remedy.
    pub(super) fn words(self) -> [&'static str; 3] {
        match self {
            StallCause::ScatteredReads => [
                "Scattered reads of global memory",
                "When the threads of a warp read addresses that lie far apart, one load becomes up to 32 transfers.",
                "Coalesce the reads: have neighbouring threads read neighbouring addresses. Change the layout, sort the \
                 indices, or stage a tile in shared memory.",
            ],
            StallCause::GlobalReads => [
                "Waiting for reads of global memory",
                "The reads may be scattered, or the kernel may be at the bandwidth of memory.",
                "Coalesce the reads if neighbouring threads do not read neighbouring addresses. Otherwise read fewer \
                 bytes, by fusing kernels or with a smaller type, or keep more loads in flight.",
            ],
            StallCause::ScatteredWrites => [
                "Scattered writes to global memory",
                "When the threads of a warp write addresses that lie far apart, one store becomes up to 32 transfers.",
                "Coalesce the writes: have neighbouring threads write neighbouring addresses, or transpose a tile in \
                 shared memory first.",
            ],
            StallCause::GlobalWrites => [
                "Waiting for writes to global memory",
                "The writes may be scattered, or the kernel may be at the bandwidth of memory.",
                "Coalesce the writes if neighbouring threads do not write neighbouring addresses. Otherwise write fewer \
                 bytes, by fusing kernels or with a smaller type.",
            ],
            StallCause::BankConflicts => [
                "Bank conflicts in shared memory",
                "Threads of a warp that use different words of one bank take turns. Very many accesses look the same.",
                "Pad each row by one element, as in `tile[32][33]`, or swizzle the index, so that neighbouring threads \
                 use different banks.",
            ],
            StallCause::SharedMemory => [
                "Waiting for shared memory",
                "Its accesses are many, and not in conflict.",
                "Keep values in registers, and use wider loads such as `float4`.",
            ],
            StallCause::Barrier => [
                "Warps wait at a barrier after uneven work",
                "A block goes on only when its slowest warp has arrived.",
                "Spread the work before the barrier over all the warps, use smaller blocks, or use `__syncwarp` where one \
                 warp is enough.",
            ],
            StallCause::Atomics => [
                "Contended atomics",
                "Atomics on one address are done one after another.",
                "Add up within the warp or the block first, so that one thread does the atomic, or spread them over \
                 several addresses.",
            ],
            StallCause::Spills => [
                "Register spills, or an array in local memory",
                "What does not fit in registers, or is indexed by a variable, lies in memory that is as slow as global.",
                "Index local arrays by constants, keep fewer values live, or allow more registers with `__launch_bounds__`. \
                 In Triton, use a smaller block or more warps. `nvcc -Xptxas -v` counts the spills.",
            ],
            StallCause::DoublePrecision => [
                "Double precision",
                "It is 2 to 64 times as slow as single precision, and so is converting to it.",
                "If single precision is enough, write literals as `1.0f`, since `1.0` makes an expression double, and call \
                 `sqrtf` and `expf`.",
            ],
            StallCause::SpecialFunctions => [
                "Special functions",
                "Few units do exponentials, logarithms, sines, roots and divisions.",
                "Compute such values once, outside the loop, and multiply by a reciprocal in place of dividing.",
            ],
            StallCause::Fence => [
                "Memory fences",
                "A fence waits until all of the thread's writes can be seen.",
                "Use fewer, or a narrower one such as `__threadfence_block`.",
            ],
            StallCause::InstructionFetch => [
                "Waiting for instructions",
                "The code does not fit the instruction cache, or each block runs too briefly to make up for fetching it.",
                "Unroll and inline less, or give each block more work.",
            ],
            StallCause::Branches => [
                "Many branches",
                "Each takes cycles to resolve, and more where the threads of a warp go different ways.",
                "Unroll short loops, and move conditions out of them.",
            ],
        }
    }

    /// The counters that tell more, each with the words around its value.
    pub(super) fn counters(self) -> &'static [(&'static str, &'static str, &'static str)] {
        match self {
            StallCause::ScatteredReads | StallCause::GlobalReads => {
                &[(READ_EFFICIENCY, "its loads use ", "% of the bytes that they move")]
            }
            StallCause::ScatteredWrites | StallCause::GlobalWrites => {
                &[(WRITE_EFFICIENCY, "its stores use ", "% of the bytes that they move")]
            }
            StallCause::BankConflicts | StallCause::SharedMemory => &[
                (BANK_CONFLICTS[0], "a launch has ", " bank conflicts in loads"),
                (BANK_CONFLICTS[1], "a launch has ", " in stores"),
            ],
            StallCause::Spills => {
                &[("local_load", "a launch has ", " local loads"), ("local_store", "a launch has ", " local stores")]
            }
            StallCause::DoublePrecision => &[("flop_count_dp", "a launch has ", " operations in double precision")],
            _ => &[],
        }
    }
}

pub const READ_EFFICIENCY: &str = "gld_efficiency";
pub const WRITE_EFFICIENCY: &str = "gst_efficiency";
pub const BANK_CONFLICTS: [&str; 2] = ["shared_ld_bank_conflict", "shared_st_bank_conflict"];
