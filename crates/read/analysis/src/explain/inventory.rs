//! The devices of a trace, the processes that share them, and the subjects of their work.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::OnceLock;

use gpu_prof_core::{Batch, Device, Measurement, NameId, Nanos, ProcessId, Run};
use gpu_prof_strings::kernel_class::KernelClass;
use gpu_prof_strings::symbol;
use gpu_prof_strings::text::listed;
use gpu_prof_system::limits;
use gpu_prof_trace::{Loop, Selection, Steps, Trace, Work, join_touching};
use rustc_hash::FxHashMap;

use super::census::{Census, Used};
use super::fault::Fault;
use super::subject::Subject;
use crate::gpu_state::GpuState;
use crate::stack_times::has_stacks;

/// One device, with the work of all the processes of a run that share it.
#[derive(Default)]
pub struct Gpu {
    pub name: String,
    pub device: Device,
    /// The same for each run that used the device.
    pub number: usize,
    pub used: Used,
    /// As they are stored.
    pub measurements: Vec<Measurement>,
    /// The processes whose work passed the filters, each with its own number for the device.
    pub users: BTreeMap<ProcessId, u32>,
    /// Those too whose work did not.
    pub all_users: Vec<(ProcessId, u32)>,
    /// Some work that passed the filters is of a process with calls.
    pub has_calls: bool,
    pub state: GpuState,
}

impl Gpu {
    /// As in "GPU 0: NVIDIA H100 (ranks 0 and 1)".
    fn title(&self, run: &Run, names_users: bool) -> String {
        let users = || self.users.iter().map(|(process, &id)| (&run.processes[process.0], id));
        let first = users().min_by_key(|(process, _)| (process.rank.is_none(), process.rank, process.pid));
        let title = first.map(|(process, id)| process.device_title(id)).unwrap_or_default();
        let ranks = users().filter_map(|(process, _)| process.rank);
        let pids = users().filter(|(process, _)| process.rank.is_none()).map(|(process, _)| process.pid);
        let lists = [listed(["rank", "ranks"], ranks), listed(["process", "processes"], pids)];
        let lists = Vec::from_iter(lists.into_iter().flatten());
        if names_users { format!("{title} ({})", lists.join("; ")) } else { title }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framework {
    PyTorch,
    Jax,
    CuPy,
}

impl Framework {
    pub fn of_kernel(name: &str) -> Option<Framework> {
        let has = |signs: &[&str]| signs.iter().any(|sign| name.contains(sign));
        match name {
            _ if has(&["at6native", "at::native", "triton_poi_", "triton_red_", "triton_per_"]) => {
                Some(Framework::PyTorch)
            }
            _ if name.ends_with("_fusion") || has(&["gemm_fusion_"]) => Some(Framework::Jax),
            _ => name.starts_with("cupy_").then_some(Framework::CuPy),
        }
    }
}

pub struct Inventory<'a> {
    pub trace: &'a Trace,
    pub run: &'a Run,
    pub selection: &'a Selection,
    /// A piece of work has its index here as its tag.
    pub subjects: Vec<Subject>,
    tags: FxHashMap<Subject, u32>,
    /// Of each subject.
    pub classes: Vec<KernelClass>,
    pub framework: Option<Framework>,
    pub steps: &'a Steps,
    /// Time is added up by stack too. That is spared for a trace with none, unless a report asks for it.
    pub counts_stacks: bool,
    /// By name, for ranges, operators and stacks.
    activities: Vec<OnceLock<Option<Fault>>>,
    /// In the order that their events are stored.
    pub gpus: Vec<Gpu>,
}

/// Processes that share devices, and so are gone through together.
#[derive(Default)]
pub struct Group {
    pub processes: Vec<ProcessId>,
    /// Indices into [`Inventory::gpus`].
    pub gpus: Vec<usize>,
}

impl AsRef<[ProcessId]> for Group {
    fn as_ref(&self) -> &[ProcessId] {
        &self.processes
    }
}

impl<'a> Inventory<'a> {
    pub fn new(trace: &'a Trace, census: Census<'_>, steps: &'a Steps, needs_stacks: bool) -> io::Result<Self> {
        if census.summed_time > i128::from(limits::EXPLAINED_YEARS * 365 * 86_400) * 1_000_000_000 {
            return Err(io::Error::other(format!(
                "the GPU's work and the calls add up to more than {} years, which is the limit for an explanation. \
                 Some times may be wrong: `stats` shows the longest, and --rank takes a part",
                limits::EXPLAINED_YEARS
            )));
        }
        let (run, mut met) = (trace.run(), Vec::from_iter(census.subjects));
        met.sort_unstable_by_key(|&(_, first)| first);
        let classed = |&(subject, _): &(Subject, _)| {
            let peer = subject.kernel_name().filter(|&name| symbol::is_communication(run.names.get(name)));
            peer.map_or(subject, Subject::Communication)
        };
        let (subjects, tags) = (met.iter().map(classed).collect(), met.iter().map(|own| own.0).zip(0..).collect());
        let (mut known, mut framework) = (FxHashMap::default(), None);
        let mut of_kernel = |name| {
            framework = framework.or_else(|| Framework::of_kernel(run.names.get(name)));
            KernelClass::of(run.names.get(name))
        };
        let mut class = |name| *known.entry(name).or_insert_with(|| of_kernel(name));
        let classes =
            met.iter().map(|(subject, _)| subject.kernel_name().map_or(KernelClass::Copies, &mut class)).collect();
        Ok(Inventory {
            trace,
            classes,
            framework,
            steps,
            counts_stacks: needs_stacks || has_stacks(&run.names),
            activities: run.names.iter().map(|_| OnceLock::new()).collect(),
            run,
            selection: trace.selection(),
            subjects,
            tags,
            gpus: with_states(trace, gpus(run, census.devices, &census.calling))?,
        })
    }

    pub fn tag(&self, batch: &Batch, work: &mut [Work]) {
        let mut work = work.iter_mut();
        Subject::each_in(batch, |_, subject| work.next().into_iter().for_each(|own| own.tag = self.tags[&subject]));
    }

    #[inline]
    pub fn subject(&self, tag: u32) -> &Subject {
        &self.subjects[tag as usize]
    }

    #[inline]
    pub fn activity(&self, name: NameId) -> Option<Fault> {
        *self.activities[name.0 as usize].get_or_init(|| Fault::of_activity(self.run.names.get(name)))
    }

    /// Of the processes that share it, the one whose steps keep it busiest.
    pub fn loop_of(&self, gpu: &Gpu) -> Option<(ProcessId, &'a Loop)> {
        let loops = gpu.users.keys().rev().filter_map(|&process| Some((process, self.steps.of(process)?)));
        loops.max_by_key(|(_, own)| own.steps.iter().map(|step| step.gpu_time).sum::<Nanos>())
    }

    /// The first that it has used.
    pub fn gpu_of(&self, process: ProcessId) -> Option<(&Gpu, u32)> {
        self.gpus.iter().find_map(|gpu| Some((gpu, *gpu.users.get(&process)?)))
    }

    pub fn groups(&self) -> Vec<Group> {
        let (mut groups, mut group_of) = (BTreeMap::<usize, Group>::new(), FxHashMap::default());
        for (index, gpu) in self.gpus.iter().enumerate() {
            let mut group = Group { processes: gpu.all_users.iter().map(|own| own.0).collect(), gpus: vec![index] };
            for mut other in gpu.all_users.iter().filter_map(|(process, _)| groups.remove(group_of.get(process)?)) {
                group.processes.append(&mut other.processes);
                group.gpus.append(&mut other.gpus);
            }
            group.processes.sort_unstable();
            group.processes.dedup();
            group_of.extend(group.processes.iter().map(|&process| (process, index)));
            groups.insert(index, group);
        }
        groups.into_values().collect()
    }
}

/// When each run began, if the trace has several programs. The time between two runs is no idle time of either.
fn run_starts(run: &Run) -> Vec<Nanos> {
    let spans = run.programs.iter().map(|own| own.span).chain(run.processes.iter().map(|own| own.span));
    let mut spans = Vec::from_iter(spans.filter(|_| run.programs.len() > 1));
    spans.sort_unstable_by_key(|own| own.start);
    join_touching(&mut spans);
    spans.iter().map(|own| own.start).collect()
}

/// Processes share a device where the trace tells its unique id, and they are of one run and on one host.
fn gpus(run: &Run, devices: BTreeMap<(ProcessId, u32), Used>, calling: &BTreeSet<ProcessId>) -> Vec<Gpu> {
    let (mut devices, mut gpus, mut shared) = (Vec::from_iter(devices), Vec::<Gpu>::new(), FxHashMap::default());
    devices.sort_by_key(|(_, used)| used.first);
    let (starts, mut numbers) = (run_starts(run), FxHashMap::default());
    for ((owner, id), used) in devices {
        let (process, new) = (&run.processes[owner.0], gpus.len());
        let device = process.device(id);
        let identity = device.filter(|own| !own.uuid.is_empty()).map(|own| (&*process.host, &*own.uuid));
        let number = identity.map_or(new, |identity| *numbers.entry(identity).or_insert(new));
        let of_run = starts.partition_point(|&start| start <= process.span.start);
        let at = *shared.entry((number, of_run)).or_insert(new);
        gpus.extend((at == new).then(|| Gpu { device: device.cloned().unwrap_or_default(), number, ..Gpu::default() }));
        let gpu = &mut gpus[at];
        if used.selected.is_some() || !used.measurements.is_empty() {
            gpu.users.entry(owner).or_insert(id);
        }
        gpu.all_users.push((owner, id));
        gpu.has_calls |= used.selected.is_some() && calling.contains(&owner);
        gpu.used.merge(used);
    }
    gpus.retain(|gpu| !gpu.users.is_empty());
    let names_users = run.processes.iter().filter(|process| process.traces_gpu).count() > 1;
    for gpu in &mut gpus {
        gpu.name = gpu.title(run, names_users);
        gpu.used.measurements.sort_unstable_by_key(|&(place, _)| place);
        gpu.measurements = std::mem::take(&mut gpu.used.measurements).into_iter().map(|(_, own)| own).collect();
    }
    gpus
}

fn with_states(trace: &Trace, mut gpus: Vec<Gpu>) -> io::Result<Vec<Gpu>> {
    let users = gpus.iter().enumerate().flat_map(|(index, gpu)| gpu.all_users.iter().map(move |&user| (user, index)));
    for own in Vec::from_iter(BTreeMap::from_iter(users)).chunk_by(|one, next| one.0.0 == next.0.0) {
        let states = GpuState::of(trace, own[0].0.0)?;
        for &((_, device), index) in own {
            states.get(&device).into_iter().for_each(|state| gpus[index].state.fill_from(state));
        }
    }
    Ok(gpus)
}
