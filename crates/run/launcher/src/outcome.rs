//! A run from its start to its exit status.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpu_prof_config::Plan;
use gpu_prof_core::Ending;
use gpu_prof_recording::folder::{self, Writer};
use gpu_prof_recording::{Meta, PartWriter, Ring};

use crate::deaths::DeathWatch;
use crate::destination::Destination;
use crate::job::Job;
use crate::prepare::note;
use crate::{LaunchedBy, Launcher, Prepared};

/// No other job can take the folder while this value lives.
pub struct Outcome {
    destination: Destination,
    has_started: bool,
    pub ending: Ending,
    /// Another run of the job had reported on it before this one began.
    pub is_late: bool,
}

impl Outcome {
    pub fn job(&self) -> &Job {
        &self.destination.job
    }

    /// A failure of gpu-prof's own counts only if the program has succeeded.
    pub fn exit_code(&self, has_failed: bool) -> ExitCode {
        ExitCode::from(self.status().max(has_failed.into()))
    }

    /// The program's, as a shell would give it.
    pub fn status(&self) -> u8 {
        match self.ending {
            Ending::Signalled { signal } => 128 + signal as u8,
            Ending::Exited { status } => status as u8,
            _ => 0,
        }
    }

    /// The error is for a program that never ran, and so left an earlier recording in its place.
    pub fn recording(&self) -> Result<&Path> {
        let (folder, ending) = (&self.destination.folder, self.ending);
        ensure!(
            self.has_started,
            "the command {ending} at once, as when a program, its interpreter or a library is missing. \
             The earlier recording in {} is kept",
            folder.display()
        );
        Ok(folder)
    }
}

impl Launcher {
    /// Runs the program to its end. `is_common` says that all runs of a job get the same folder.
    pub fn launch(&self, plan: &Plan, is_common: bool) -> Result<Outcome> {
        self.launch_after(plan, is_common, |_, _| Ok(()))
    }

    /// The same, but first `ready` is given the recording's folder. Its error stops the run.
    pub fn launch_after(
        &self,
        plan: &Plan,
        is_common: bool,
        ready: impl FnOnce(&Path, &Job) -> Result<()>,
    ) -> Result<Outcome> {
        let program = crate::program::find(plan)?;
        let mut prepared = self.prepare(plan, LaunchedBy::GpuProf)?;
        let is_late = folder::has_summary(&prepared.destination.folder, &prepared.header.job);
        let is_ready = ready(&prepared.destination.folder, &prepared.destination.job);
        let run = |()| {
            let ring = plan.keep.map(|keep| Ring::new(&prepared.destination.folder, &prepared.header, keep));
            let deaths = ring.map(DeathWatch::begin).transpose()?;
            let ending = crate::runs::run(&program, plan, &mut prepared);
            deaths.into_iter().for_each(DeathWatch::finish);
            ending
        };
        let ending = match is_ready.and_then(run) {
            Ok(ending) => ending,
            Err(error) => {
                prepared.withdraw();
                return Err(error);
            }
        };
        let parts = process_parts(&prepared);
        // These are the statuses with which a shell, `env` and the dynamic loader give up. A simulation plays in those too.
        let is_simulated = plan.backend == gpu_prof_backend_mock::NAME;
        let never_ran = matches!(ending, Ending::Exited { status: 126 | 127 }) && (parts.is_empty() || is_simulated);
        let Prepared { destination, mut part, earlier, .. } = prepared;
        let has_started = !earlier.is_some_and(|earlier| earlier.settle(never_ran));
        if has_started {
            if plan.what.native_stacks || crate::mpi::is_heard(plan) {
                keep_symbols(&destination.folder, &parts, &mut part);
            }
            let is_for_all_ranks = destination.job.is_shared.then_some(is_common);
            note(&mut part, Meta::Contents { parts, is_for_all_ranks });
            part.close();
        } else {
            destination.withdraw(part);
        }
        Ok(Outcome { destination, has_started, ending, is_late })
    }
}

/// Now, since the program may be rebuilt before the recording is read. Whatever fails here is tried again, and told, then.
fn keep_symbols(folder: &Path, parts: &[String], part: &mut PartWriter) {
    // Not the whole folder: to close our own part after reading it would give up its lock.
    let symbols = gpu_prof_symbols::look_up(&Vec::from_iter(parts.iter().map(|name| folder.join(name))));
    symbols.into_iter().flatten().for_each(|own| note(part, Meta::Symbols(own)));
}

/// Of a job with many runs only those of this host, or each run's part would grow with the job.
fn process_parts(Prepared { destination, header, .. }: &Prepared) -> Vec<String> {
    let tag = folder::job_tag(&header.job);
    let is_own = |writer: Writer| {
        writer.job_tag == tag && !writer.is_launcher && (!destination.job.is_shared || writer.is_on(&header.host))
    };
    let parts = folder::parts(&destination.folder).unwrap_or_default();
    let own = parts.iter().filter(|part| Writer::named(part).is_some_and(is_own));
    own.filter_map(|part| Some(part.file_name()?.to_str()?.to_owned())).collect()
}
