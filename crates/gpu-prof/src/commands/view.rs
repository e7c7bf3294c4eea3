//! `gpu-prof view`

use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::cli::ViewArguments;

pub fn run(ViewArguments { output: _, force: _, no_open: _, input: _ }: ViewArguments) -> Result<ExitCode> {
    bail!("this build has no html sink")
}
