//! What can go wrong with CUPTI, in words that name the cause and the remedy.

use cupti_sys::*;
use gpu_prof_core::{Problem, ProblemKind, Tracer};

use crate::ffi::{Cupti, Status};
use crate::layout::Release;

const ONE_PROFILER: &str = "Turn the other profiler off, or run without gpu-prof";

pub fn tracer(cupti: &Cupti, driver: Release) -> Tracer {
    Tracer {
        backend: crate::NAME.to_owned(),
        library: cupti.version.to_string(),
        path: cupti.path.display().to_string(),
        driver: format!("CUDA {driver}"),
    }
}

/// How to come by a CUPTI that suits `driver`.
pub fn install_cupti(driver: Release) -> String {
    let package = match driver {
        Release { major: ..12, .. } => {
            return "gpu-prof needs a driver for CUDA 12 or later: update the driver".to_owned();
        }
        Release { major: 12, minor } => format!("nvidia-cuda-cupti-cu12==12.{minor}.*"),
        Release { major: 13, minor } => format!("nvidia-cuda-cupti==13.{minor}.*"),
        _ => "nvidia-cuda-cupti==13.*".to_owned(),
    };
    format!("Run `pip install '{package}'`, or name a CUPTI with GPU_PROF_CUPTI_LIBRARY or backends.cupti.library")
}

pub fn cannot_trace(tracer: &Tracer, status: &Status) -> Problem {
    let remedy = match status.code {
        CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED => {
            let cause = "The GPU is not traced: another CUPTI client, such as torch.profiler, nsys or ncu, came first";
            let remedy = "Start the program's own profiler after CUDA, turn the other off, or run without gpu-prof";
            return Problem::new(ProblemKind::Conflict, cause, remedy);
        }
        CUPTI_ERROR_INSUFFICIENT_PRIVILEGES | CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES => {
            "Run as root, or have the nvidia module loaded with NVreg_RestrictProfilingToAdminUsers=0"
        }
        CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED | CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED => {
            "This GPU is set up to forbid profiling: ask its administrator to allow it"
        }
        _ => "That CUPTI may not suit the driver or the GPU: `gpu-prof doctor` lists the others and how to choose one",
    };
    Problem::new(ProblemKind::GpuUnavailable, format!("The GPU cannot be traced: {tracer} answered {status}"), remedy)
}

pub fn reported(tracer: &Tracer, status: &Status, message: &str, fatal: bool) -> Problem {
    let (kind, lead) =
        if fatal { (ProblemKind::GpuUnavailable, "GPU tracing stopped: ") } else { (ProblemKind::TracerError, "") };
    let cause = format!("{lead}{tracer} reported {status}: {}", message.trim_end_matches(['.', '\n']));
    Problem::new(kind, cause, "If it happens again, try another CUPTI: `gpu-prof doctor` lists them")
}

pub fn client_refused() -> Problem {
    let cause = "The program's own profiler sees no GPU work: it asked for CUPTI's calls for several subscribers, \
                 which gpu-prof cannot share. This trace is whole";
    Problem::new(ProblemKind::Conflict, cause, ONE_PROFILER)
}

pub fn client_keeps_our_clock(kind: u32) -> Problem {
    let cause = format!(
        "The program's own profiler asked for CUPTI's activity kind {kind}, which gpu-prof does not know. \
         Any times in those records are on the monotonic clock, and not on that profiler's. This trace is whole"
    );
    Problem::new(ProblemKind::Conflict, cause, ONE_PROFILER)
}

pub fn client_displaced() -> Problem {
    let cause = "The program had set up a CUPTI client of its own, which gets no records under gpu-prof";
    Problem::new(ProblemKind::Conflict, cause, ONE_PROFILER)
}

pub fn client_took_over() -> Problem {
    let cause = "GPU tracing stopped: another CUPTI client in the program took over, and later GPU work is missing";
    Problem::new(ProblemKind::Conflict, cause, ONE_PROFILER)
}

pub fn held_too_long() -> Problem {
    let cause =
        "A kernel ran while a million others were launched, and the work in flight lost its times to bound memory";
    Problem::new(
        ProblemKind::ImpossibleTimestamps,
        cause,
        "To time it, record a shorter interval with --start or --duration",
    )
}

/// The errors that mean a kernel went wrong and took its context with it.
pub fn fault_behind(result: u32) -> Option<&'static str> {
    Some(match result {
        700 => "an illegal memory access",
        702 => "a kernel timed out",
        710 => "a device-side assert",
        714 => "a stack error",
        715 => "an illegal instruction",
        716 => "a misaligned address",
        717 => "an invalid address space",
        718 => "an invalid program counter",
        719 => "a launch failure",
        _ => return None,
    })
}

/// The message of a failed assert has given the line already.
pub fn fault(call: &str, result: u32, has_asserted: bool) -> Problem {
    let call = call.split("_v").next().unwrap_or(call);
    let cause = format!("The GPU faulted: {call} returned {result} ({})", fault_behind(result).unwrap_or_default());
    Problem::new(ProblemKind::GpuFault, cause, if has_asserted { "" } else { "compute-sanitizer finds the line" })
}

pub fn unknown_record(cupti: &Cupti, kind: u32) -> Problem {
    let cause = format!(
        "{} wrote a record of kind {kind} that it cannot step over; the rest of a buffer is lost",
        cupti.version
    );
    Problem::new(ProblemKind::TracerError, cause, "")
}

pub fn graphs_by_node() -> Problem {
    let cause = "Graphs are traced by node from here on, because the program's own profiler needs their kernels";
    Problem::new(ProblemKind::Fallback, cause, "")
}
