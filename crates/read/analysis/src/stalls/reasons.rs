//! NVIDIA's reasons, in plain words.

/// Completes "the warp is ...".
pub fn meaning(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "long_scoreboard" => "waiting for global, local or texture memory",
        "short_scoreboard" => "waiting for shared memory or a special function",
        "lg_throttle" => "waiting for room in the queue to global and local memory",
        "mio_throttle" => "waiting for room in the queue to shared memory and special functions",
        "tex_throttle" => "waiting for room in the queue to the texture unit",
        "math_pipe_throttle" => "waiting for a busy arithmetic unit",
        "barrier" => "waiting at a barrier for the other warps of its block",
        "membar" => "waiting at a memory fence",
        "drain" => "waiting for its stores to finish before it exits",
        "wait" => "waiting out the fixed latency of the instruction before",
        "warpgroup_arrive" | "gmma" => "waiting for the tensor cores",
        "imc_miss" => "waiting for the constant cache",
        "no_instructions" => "waiting for its next instruction to be fetched",
        "branch_resolving" => "waiting for the target of a branch",
        "dispatch_stall" => "held back by the dispatcher",
        "sleeping" => "asleep",
        "not_selected" => "ready, while another warp is issued",
        "selected" => "issuing an instruction, which is no stall",
        "misc" => "waiting for something else in the hardware",
        _ => return None,
    })
}
