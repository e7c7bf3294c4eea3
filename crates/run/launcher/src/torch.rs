//! Has Python start PyTorch's own emission of NVTX ranges, through a `sitecustomize` that comes before the user's.

use anyhow::Result;
use gpu_prof_core::{Injection, Operators};

use crate::agent;

const PROVENANCE: &str = "INDUCTOR_PROVENANCE";

pub fn injections(operators: Operators, hook: &[u8]) -> Result<Vec<Injection>> {
    if operators == Operators::None {
        return Ok(Vec::new());
    }
    let mut folder = agent::unpacked("python", "sitecustomize.py", hook)?;
    folder.pop();
    let shapes = u8::from(operators == Operators::WithShapes).to_string();
    let mut all =
        vec![Injection::Prepend("PYTHONPATH", folder.into()), Injection::Set("GPU_PROF_AGENT_SHAPES", shapes.into())];
    // Only then does Inductor keep the lines of each kernel. Level 2 keeps no more than that.
    all.extend(std::env::var_os(PROVENANCE).is_none().then(|| Injection::Set(PROVENANCE, "2".into())));
    Ok(all)
}
