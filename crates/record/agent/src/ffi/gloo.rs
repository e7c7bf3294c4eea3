//! Passes gloo's collectives on to the sources.

use gpu_prof_system::guest::guarded;

use super::slot;

/// PyTorch is loaded by the time that it opens a GPU.
pub fn listen() {
    gpu_prof_python::hear_gloo(|event| {
        guarded(|| slot::existing().map(|session| session.gloo_event(event)));
    });
}
