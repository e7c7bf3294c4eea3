//! What this build is made of, for the crates that are given it.

use gpu_prof_config::{Loader, Names};
use gpu_prof_launcher::{Launcher, Message};
use gpu_prof_terminal as terminal;

pub const NAMES: Names = Names {
    backends: &gpu_prof_launcher::backends::NAMES,
    sinks: &gpu_prof_export::NAMES,
    takes_option: gpu_prof_export::takes_option,
};

pub const CONFIG: Loader = Loader { names: NAMES, warn: |message| terminal::warning(message) };

pub static LAUNCHER: Launcher = Launcher {
    agent: include_bytes!(concat!(env!("OUT_DIR"), "/agent.so")),
    mpi_preload: include_bytes!(concat!(env!("OUT_DIR"), "/mpi_preload.so")),
    python_hook: include_bytes!("../python/sitecustomize.py"),
    check_outputs: |plan, recording| gpu_prof_export::check(&plan.sinks, recording, plan.force),
    tell: |message| match message {
        Message::Notes(lines) => terminal::notes(lines),
        Message::Warning(warning) => terminal::warning(&warning),
    },
};
