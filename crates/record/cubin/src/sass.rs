//! As much of the machine code as tells what a stalled warp waits for.
//!
//! From Volta on, an instruction has 128 bits. NVIDIA does not publish them, so these are as `nvdisasm -hex` shows them
//! for compute capabilities 7.5 to 12.0.

use gpu_prof_core::InstructionKind::{self, *};

pub const INSTRUCTION_BYTES: usize = 16;
/// No load is further from its use, and a search must be quick.
const FURTHEST: usize = 4096;
/// `DEPBAR` names its scoreboard in an operand. Compilers use it to wait for asynchronous copies.
const WAIT_FOR_COPIES: u16 = 0x11a;

#[derive(Clone, Copy)]
pub struct Instruction {
    opcode: u16,
    /// A bit for each scoreboard that it holds until it has written its result, or has read its operands.
    holds: u8,
    /// A bit for each that must be free before it is issued.
    needs: u8,
}

impl Instruction {
    pub fn decode(bytes: &[u8; INSTRUCTION_BYTES]) -> Instruction {
        let bits = u128::from_le_bytes(*bytes);
        // There are six, and 7 stands for none.
        let scoreboard = |at: u32| (1 << ((bits >> at) & 7)) & 0x3f;
        let (opcode, needs) = (bits as u16 & 0x1ff, (bits >> 116) as u8 & 0x3f);
        Instruction { opcode, holds: scoreboard(110) | scoreboard(113), needs }
    }

    fn kind(self) -> InstructionKind {
        match self.opcode {
            // A generic address mostly points to global memory.
            0x180 | 0x181 => GlobalLoad,
            0x185 | 0x186 => GlobalStore,
            0x18a | 0x18b | 0x18e | 0x1a2 | 0x1a3 | 0x1a6 | 0x1a8 | 0x1a9 => GlobalAtomic,
            0x03b | 0x184 | 0x188 => SharedMemory,
            0x18c | 0x18d => SharedAtomic,
            0x183 | 0x187 => LocalMemory,
            0x182 | 0x1ac => ConstantLoad,
            0x160 | 0x166 => Texture,
            0x1ae | 0x1af | 0x1b4 | WAIT_FOR_COPIES => AsyncCopy,
            0x11d => Barrier,
            0x1a7 => AsyncBarrier,
            0x192 => Fence,
            0x189 => Shuffle,
            // The last three convert to and from 64 bits.
            0x028..=0x02b | 0x110..=0x112 => DoublePrecision,
            0x108 => SpecialFunction,
            0x03c | 0x1f0 | 0x1c5 => MatrixMultiply,
            _ => Other,
        }
    }
}

/// The index and the kind of the instruction that holds up a warp which is stalled at `at`. A sample has the next
/// instruction to be issued, which for a load or a barrier is a later one, and often of another line.
pub fn cause(code: &[Instruction], at: usize, reason: &str) -> Option<(usize, InstructionKind)> {
    let stalled = *code.get(at)?;
    // What is not found before it was issued in the last turn of a loop.
    let earlier = (at.saturating_sub(FURTHEST)..at).rev().chain((at..code.len().min(at + FURTHEST)).rev());
    let is_long = |kind| {
        matches!(kind, GlobalLoad | GlobalStore | GlobalAtomic | LocalMemory | Texture | AsyncCopy | AsyncBarrier)
    };
    let holder = |long: bool| {
        let holds = |own: Instruction| own.holds & stalled.needs != 0 && is_long(own.kind()) == long;
        earlier.clone().find(|&index| holds(code[index]))
    };
    let last = |kinds: &[InstructionKind]| earlier.clone().find(|&index| kinds.contains(&code[index].kind()));
    let index = match reason {
        "long_scoreboard" if stalled.opcode == WAIT_FOR_COPIES => Some(at),
        "long_scoreboard" => holder(true),
        "short_scoreboard" => holder(false),
        "barrier" => last(&[Barrier]),
        "membar" => last(&[Fence]),
        "drain" => last(&[GlobalStore, GlobalAtomic, LocalMemory]),
        // A fixed latency is that of the instruction before.
        "wait" => at.checked_sub(1).filter(|&index| code[index].kind() == DoublePrecision),
        "lg_throttle" | "mio_throttle" | "tex_throttle" | "math_pipe_throttle" | "warpgroup_arrive" => Some(at),
        _ => None,
    }?;
    Some((index, code[index].kind()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instruction(opcode: u16, holds: Option<u8>, needs: u8) -> Instruction {
        let bits = u128::from(opcode) | u128::from(holds.unwrap_or(7)) << 110 | 7 << 113 | u128::from(needs) << 116;
        Instruction::decode(&bits.to_le_bytes())
    }

    #[test]
    fn a_wait_goes_to_the_last_instruction_of_its_sort_that_holds_its_scoreboard() {
        let (load, local, shared, add) = (0x981, 0x983, 0x984, 0x221);
        let code =
            [(load, Some(2), 0), (local, Some(3), 0), (shared, Some(0), 0), (add, None, 0b101), (add, None, 0b1000)];
        let code = code.map(|(opcode, holds, needs)| instruction(opcode, holds, needs));
        assert_eq!(cause(&code, 3, "long_scoreboard"), Some((0, GlobalLoad)));
        assert_eq!(cause(&code, 3, "short_scoreboard"), Some((2, SharedMemory)));
        assert_eq!(cause(&code, 4, "long_scoreboard"), Some((1, LocalMemory)));
        assert_eq!([cause(&code, 4, "short_scoreboard"), cause(&code, 5, "barrier")], [None, None]);
    }

    #[test]
    fn a_load_may_be_of_the_last_turn_of_a_loop() {
        let code = [instruction(0x221, None, 0b10), instruction(0x9a8, Some(1), 0)];
        assert_eq!(cause(&code, 0, "long_scoreboard"), Some((1, GlobalAtomic)));
    }
}
