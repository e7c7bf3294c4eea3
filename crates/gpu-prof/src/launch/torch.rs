//! Has Python start PyTorch's own emission of NVTX ranges, through a `sitecustomize` that comes before the user's.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::Result;
use gpu_prof_core::Operators;

use super::agent;

const HOOK: &[u8] = include_bytes!("../../python/sitecustomize.py");
const PATH: &str = "PYTHONPATH";

pub fn add_hook(operators: Operators, variables: &mut BTreeMap<OsString, OsString>) -> Result<()> {
    if operators == Operators::None {
        return Ok(());
    }
    let hook = agent::unpacked("python", "sitecustomize.py", HOOK)?;
    let before =
        variables.remove(&OsString::from(PATH)).or_else(|| std::env::var_os(PATH)).filter(|own| !own.is_empty());
    let folders = Vec::from_iter(hook.parent().map(OsString::from).into_iter().chain(before));
    variables.insert(PATH.into(), folders.join(":".as_ref()));
    variables.insert("GPU_PROF_AGENT_SHAPES".into(), u8::from(operators == Operators::WithShapes).to_string().into());
    Ok(())
}
