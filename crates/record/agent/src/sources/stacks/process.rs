//! What the threads of a process share for taking their stacks.

use std::sync::Mutex;

use gpu_prof_python::Interpreter;

use super::forward::Forward;
use super::known::Interner;
use super::threads::Threads;

pub struct Process {
    pub python: Option<Interpreter>,
    pub has_native: bool,
    pub interner: Interner,
    pub forward: Mutex<Forward>,
    pub threads: Threads,
}
