//! What can go wrong with PC sampling, each with its remedy.

use cupti_sys::*;
use gpu_prof_core::{Problem, ProblemKind};

use crate::counters::{explain, failed};
use crate::ffi::{Cupti, Status};

pub fn lacks_the_api(cupti: &Cupti) -> Problem {
    let cause = format!("{} ({}) has no PC sampling", cupti.version, cupti.path.display());
    failed(cause, "Name another CUPTI in GPU_PROF_CUPTI_LIBRARY")
}

/// `doing` completes "while ...".
pub fn cannot_sample(cupti: &Cupti, doing: &str, status: &Status) -> Problem {
    let mut problem = explain(cupti, doing, status);
    if status.code == CUPTI_ERROR_OUT_OF_MEMORY {
        problem.remedy = "Free some of the GPU's memory, or of the host's".to_owned();
    }
    Problem { cause: format!("--stalls takes no samples. {}", problem.cause), ..problem }
}

/// It would be the same for the program, whatever that does and whenever it starts.
pub fn is_lasting(status: &Status) -> bool {
    matches!(
        status.code,
        CUPTI_ERROR_INSUFFICIENT_PRIVILEGES
            | CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES
            | CUPTI_ERROR_NOT_SUPPORTED
            | CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED
            | CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED..=CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED
    )
}

/// Each has its number, so that the health counts them.
pub fn overflowed(device: u32, number: u32, exponent: u32) -> Problem {
    let cause = format!(
        "Overflow {number} of the PC samples of device {device}: they are lost until a pause between kernels lets sampling \
         go on, with a period of {} cycles",
        1u64 << exponent
    );
    Problem::new(ProblemKind::DroppedRecords, cause, "A longer --stall-period avoids it")
}

pub fn taken(device: u32) -> Problem {
    let cause = format!("--stalls got no samples of device {device}, whose counters serve one process at a time");
    failed(
        cause,
        "End the other profiler, pause DCGM with `dcgmi profile --pause`, or give each process a GPU of its own",
    )
}

pub fn dropped(device: u32) -> Problem {
    let cause = format!("Device {device} dropped more than 1% of its PC samples, as it could not write them in time");
    Problem::new(ProblemKind::DroppedRecords, cause, "")
}

pub fn too_much_code() -> Problem {
    let cause = "The program has loaded more GPU code than --stalls keeps, so some kernels have no lines";
    Problem::new(ProblemKind::NoLines, cause, "Leave CUDA_MODULE_LOADING unset, or build fewer files with -lineinfo")
}
