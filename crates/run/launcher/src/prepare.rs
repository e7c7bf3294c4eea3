//! All that lies between a plan and a running, recorded program.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gpu_prof_config::{Plan, Usage};
use gpu_prof_core::{
    AgentSettings, Injection, Launch, Notice, Problem, ProblemKind, RECORDING_VARIABLE, SETTINGS_VARIABLE, Start,
};
use gpu_prof_recording::{Header, Meta, PartWriter, Role, Switch};

use crate::counting::CounterPlan;
use crate::destination::{self, Destination};
use crate::earlier::{self, SetAside};
use crate::job::Job;
use crate::{Launcher, Message, backends, mpi, torch};

const NVTX_VARIABLE: &str = "NVTX_INJECTION64_PATH";

/// A recording that is ready for processes to write to.
pub struct Prepared {
    pub destination: Destination,
    /// What a process needs in its environment to be recorded.
    pub variables: BTreeMap<OsString, OsString>,
    pub(crate) part: PartWriter,
    /// They are in the recording too.
    pub warnings: Vec<Problem>,
    pub(crate) earlier: Option<SetAside>,
    pub(crate) counters: CounterPlan,
    pub(crate) header: Header,
    settings: AgentSettings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaunchedBy {
    GpuProf,
    SomethingElse,
}

impl Launcher {
    /// An earlier recording in the folder is not touched yet.
    pub fn prepare(&self, plan: &Plan, launched_by: LaunchedBy) -> Result<Prepared> {
        let choice = backends::choose(plan.backend, &plan.backends)?;
        let backend = &choice.backend;
        let (agent, job) = (self.locate_agent()?, Job::of(&plan.command));
        let counters = CounterPlan::new(plan, backend.as_deref())?;
        if counters.runs() > 1 && (job.is_shared || launched_by == LaunchedBy::SomethingElse) {
            bail!(Usage(
            "--replay application has to run the whole program again, and here something else launches it. \
             Put the launcher after `gpu-prof run --`, name counters that fit in one pass, or on NVIDIA use --replay kernel"
                .into()
        ));
        }
        if let Some(own) = backend.as_ref().filter(|own| plan.what.whole_graphs && !own.capabilities().whole_graphs) {
            let name = own.name();
            (self.tell)(Message::Warning(format!(
                "The backend {name} cannot time a graph as a whole, so it traces each node."
            )));
        }
        let mut header = Header {
            role: Role::Launcher,
            command: plan.command.iter().map(|argument| argument.to_string_lossy().into_owned()).collect(),
            backend: backend.as_ref().map(|backend| backend.name().to_owned()),
            ..Header::for_this_process(&job.id)
        };
        let mut settings = AgentSettings {
            job: String::new(),
            backend: header.backend.clone(),
            what: plan.what,
            window: plan.window.clone(),
            launched: (launched_by == LaunchedBy::GpuProf).then(|| Launch { boot_id: header.boot_id.clone(), time: 0 }),
            flush_interval: plan.flush_interval,
            segment_bytes: gpu_prof_core::default_segment_bytes(),
            keep: plan.keep,
            hang_after: plan.hang_after,
            counting: None,
        };
        let mut injections = choice.injections(&agent);
        injections.extend(torch::injections(plan.what.operators, self.python_hook)?);
        injections.extend(mpi::injections(plan, self.mpi_preload, &agent)?);
        let sinks_can_write = |folder: &Path| (self.check_outputs)(plan, folder);
        let (destination, part) = destination::claim(plan, &job, &mut header, self.tell, sinks_can_write)?;
        settings.job.clone_from(&header.job);
        let folder = &destination.folder;

        injections.extend([
            Injection::Set(NVTX_VARIABLE, agent.clone().into()),
            Injection::Set(RECORDING_VARIABLE, std::path::absolute(folder)?.into()),
        ]);
        let (variables, displaced) = variables(plan, injections, &agent);
        if plan.window.start == Start::Manual {
            let path = Switch::path(folder, &header.job);
            if let Err(error) = Switch::create(&path) {
                destination.withdraw(part);
                return Err(error).with_context(|| format!("cannot use {}", path.display()));
            }
        }

        let notice = choice.warning.clone().map(Notice::Warning).or_else(|| backend.as_ref()?.notice());
        let (remark, warning) = match notice.filter(|_| plan.what.gpu) {
            Some(Notice::Remark(remark)) => (Some(remark), None),
            Some(Notice::Warning(warning)) => (None, Some(warning)),
            None => (None, None),
        };
        if !plan.quiet && gpu_prof_recording::rank(&header.environment).is_none_or(|rank| rank == 0) {
            // The user of a machine that has a GPU may want to fix this before a long run. `env` tells every warning itself.
            let early = warning.as_ref().filter(|_| backend.is_some() && launched_by == LaunchedBy::GpuProf);
            let idle = (plan.window.start == Start::Manual).then(|| {
                format!(
                    "nothing is recorded until: gpu-prof start {}",
                    gpu_prof_strings::text::quoted(&[folder.to_string_lossy()])
                )
            });
            let lines = remark
                .into_iter()
                .chain(early.map(Problem::to_string))
                .chain(counters.announcement.iter().cloned())
                .chain(idle);
            (self.tell)(Message::Notes(lines.collect()));
        }
        let warnings = warning.into_iter().chain(displaced).chain(counters.failure.clone());
        let warnings = warnings.collect();
        let mut prepared =
            Prepared { destination, variables, part, warnings, earlier: None, counters, header, settings };
        match prepared.begin(0) {
            Ok(()) => Ok(prepared),
            Err(error) => {
                prepared.withdraw();
                Err(error)
            }
        }
    }
}

impl Prepared {
    /// For a run that records nothing after all. An earlier recording stays.
    pub fn withdraw(self) {
        if let Some(earlier) = self.earlier {
            earlier.settle(false);
        }
        self.destination.withdraw(self.part);
    }

    /// For when gpu-prof will not see the program start.
    pub fn remove_earlier(&self) -> Result<()> {
        let Destination { folder, job, .. } = &self.destination;
        earlier::remove(folder, &job.id)
            .with_context(|| format!("cannot remove the earlier recording in {}", folder.display()))
    }

    pub(crate) fn set_earlier_aside(&mut self) {
        let Destination { folder, job, .. } = &self.destination;
        match SetAside::new(folder, &job.id) {
            Ok(earlier) => self.earlier = earlier,
            Err(error) => {
                let cause = format!("An earlier recording could not be removed, and counts with this one: {error}");
                let problem = Problem::new(ProblemKind::WriteFailed, cause, "Record again, with another --output");
                note(&mut self.part, Meta::Problem(problem));
            }
        }
    }

    /// Makes the part and the variables those of one run of the program, counted from 0.
    pub(crate) fn begin(&mut self, run: usize) -> Result<()> {
        self.settings.launched.iter_mut().for_each(|launch| launch.time = gpu_prof_system::monotonic_now());
        self.settings.counting = self.counters.for_run(run, &self.ledger()?);
        self.variables.insert(SETTINGS_VARIABLE.into(), serde_json::to_string(&self.settings)?.into());
        self.part.add_meta(&self.warnings.iter().cloned().map(Meta::Problem).collect::<Vec<_>>());
        Ok(self.part.flush()?)
    }

    /// Where the runs leave their raw counters for each other.
    pub(crate) fn ledger(&self) -> std::io::Result<PathBuf> {
        std::path::absolute(gpu_prof_recording::folder::passes(&self.destination.folder, &self.header.job))
    }
}

/// The plan's own variables and the injections, with a word about any other tool whose place the agent takes.
fn variables(plan: &Plan, injections: Vec<Injection>, agent: &Path) -> (BTreeMap<OsString, OsString>, Option<Problem>) {
    let mut variables: BTreeMap<OsString, OsString> =
        plan.environment.iter().map(|(name, value)| (name.into(), value.into())).collect();
    let mut displaced = None;
    for injection in injections {
        let (Injection::Set(name, _)
        | Injection::Append(name, _)
        | Injection::AppendWord(name, _)
        | Injection::Prepend(name, _)) = injection;
        let before = variables
            .remove(&OsString::from(name))
            .or_else(|| std::env::var_os(name))
            .filter(|value| !value.is_empty());
        let value = match (injection, before) {
            (Injection::Append(_, value), Some(list)) => [list, value].join(":".as_ref()),
            (Injection::Prepend(_, value), Some(list)) => [value, list].join(":".as_ref()),
            (Injection::AppendWord(_, value), Some(list)) => [list, value].join(" ".as_ref()),
            (Injection::Set(_, value), Some(other))
                if value == agent && Path::new(&other).file_name() != agent.file_name() =>
            {
                let cause =
                    format!("{name} named another tool, {}, which gets no events under gpu-prof", other.display());
                displaced = Some(Problem::new(ProblemKind::Other, cause, "Run one profiler at a time"));
                value
            }
            (
                Injection::Set(_, value)
                | Injection::Append(_, value)
                | Injection::AppendWord(_, value)
                | Injection::Prepend(_, value),
                _,
            ) => value,
        };
        variables.insert(name.into(), value);
    }
    (variables, displaced)
}

/// On a full disk the program still runs, and the reader says that this part ends early.
pub(crate) fn note(part: &mut PartWriter, meta: Meta) {
    part.add_meta(&[meta]);
    let _ = part.flush();
}
