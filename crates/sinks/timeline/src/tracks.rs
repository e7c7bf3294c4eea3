//! The rows of a timeline: what each is for, its name, its group, and an id that no other has.

use std::io;

use gpu_prof_core::{FIRST_MADE_UP_ID, LabelTarget, MemoryPool, NameId, Process, ProcessId, Run};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Canvas, Group, Lane, LaneKind};

/// In the order that they are shown.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Thread(u32),
    /// A thread's start/end ranges, which need not nest with anything.
    LooseRanges(u32),
    StackSamples(u32),
    Projections(u32),
    Stream {
        device: u32,
        stream: u32,
    },
    Measured(u32),
    Counter {
        device: u32,
        name: NameId,
    },
    /// It has no device if it is pinned.
    Memory {
        device: Option<u32>,
        pool: MemoryPool,
    },
}

impl Place {
    pub fn device(self) -> Option<u32> {
        match self {
            Place::Thread(_) | Place::LooseRanges(_) | Place::StackSamples(_) => None,
            Place::Projections(device) | Place::Measured(device) => Some(device),
            Place::Stream { device, .. } | Place::Counter { device, .. } => Some(device),
            Place::Memory { device, .. } => device,
        }
    }

    pub fn nests(self) -> bool {
        matches!(self, Place::Thread(_) | Place::Projections(_))
    }

    fn name(self, run: &Run, process: &Process) -> String {
        let named = |name: Option<&str>, id: String| name.map_or_else(|| id.clone(), |name| format!("{name} ({id})"));
        match self {
            Place::Thread(id) => named(process.thread_name(id), format!("thread {id}")),
            Place::LooseRanges(id) => format!("start/end ranges of {}", Place::Thread(id).name(run, process)),
            Place::StackSamples(id) => format!("Python in {}", Place::Thread(id).name(run, process)),
            Place::Projections(_) => "ranges".to_owned(),
            Place::Stream { stream, .. } => {
                named(process.label(LabelTarget::Stream(stream)), format!("stream {stream}"))
            }
            Place::Measured(_) => "measured launches".to_owned(),
            Place::Counter { name, .. } => run.names.get(name).to_owned(),
            Place::Memory { pool, .. } => match pool {
                MemoryPool::Device => "memory allocated directly",
                MemoryPool::Blocks => "memory allocated by PyTorch",
                MemoryPool::Reserved => "memory reserved by PyTorch",
                MemoryPool::Pinned => "pinned memory",
                MemoryPool::Managed => "managed memory",
                MemoryPool::Driver => "memory of the driver",
                MemoryPool::OtherProcesses => "memory of other processes",
            }
            .to_owned(),
        }
    }
}

/// Tracks are numbered as they are met.
#[derive(Default)]
pub struct Tracks {
    pub all: Vec<(ProcessId, Place)>,
    numbers: FxHashMap<(ProcessId, Place), u32>,
    /// Neighbouring events are mostly on one track.
    last: u32,
}

impl Tracks {
    #[inline]
    pub fn number(&mut self, process: ProcessId, place: Place) -> u32 {
        if self.all.get(self.last as usize) != Some(&(process, place)) {
            self.last = *self.numbers.entry((process, place)).or_insert_with(|| {
                self.all.push((process, place));
                self.all.len() as u32 - 1
            });
        }
        self.last
    }
}

/// Tells the canvas of groups and lanes.
pub struct Announcer<'a> {
    run: &'a Run,
    /// The number of each group, and its id.
    groups: FxHashMap<(ProcessId, Option<u32>), (usize, u32)>,
    lanes: usize,
    /// Viewers know processes and threads by their ids, which two hosts, or a process and its `exec`, can share.
    taken: FxHashSet<u32>,
    next_made_up: u32,
}

impl<'a> Announcer<'a> {
    pub fn new(run: &'a Run) -> Self {
        Announcer {
            run,
            groups: FxHashMap::default(),
            lanes: 0,
            taken: FxHashSet::default(),
            next_made_up: FIRST_MADE_UP_ID,
        }
    }

    /// Returns the lane's number. `level` is 0 for a track's first.
    pub fn add_lane(
        &mut self,
        (owner, place): (ProcessId, Place),
        level: usize,
        order: u32,
        canvas: &mut impl Canvas,
    ) -> io::Result<usize> {
        let (process, (group, group_id)) = (&self.run.processes[owner.0], self.group(owner, place.device(), canvas)?);
        let track_name = place.name(self.run, process);
        let mut name = track_name.clone();
        let (id, kind) = match place {
            Place::Thread(thread) if level == 0 => {
                let id = if thread == process.pid { group_id } else { self.free_id(Some(thread)) };
                // Viewers put the id after the name themselves.
                if id == thread {
                    name = process.thread_name(thread).unwrap_or("thread").to_owned();
                }
                (id, LaneKind::Thread)
            }
            Place::Counter { .. } => {
                (self.free_id(None), LaneKind::Counter { unit: process.unit_of(&name).to_owned() })
            }
            Place::Memory { .. } => (self.free_id(None), LaneKind::Counter { unit: "B".to_owned() }),
            _ => (self.free_id(None), LaneKind::Other),
        };
        canvas.add_lane(&Lane { group, name, track_name, id, order, kind })?;
        self.lanes += 1;
        Ok(self.lanes - 1)
    }

    fn group(&mut self, owner: ProcessId, device: Option<u32>, canvas: &mut impl Canvas) -> io::Result<(usize, u32)> {
        if let Some(&known) = self.groups.get(&(owner, device)) {
            return Ok(known);
        }
        let process = &self.run.processes[owner.0];
        let parent = device.map(|_| self.group(owner, None, canvas)).transpose()?.map(|(number, _)| number);
        let id = self.free_id(device.is_none().then_some(process.pid));
        let name = device.map_or_else(|| process_name(process, id), |device| process.device_title(device));
        let number = self.groups.len();
        canvas.add_group(&Group {
            name,
            id,
            process: owner,
            rank: process.rank,
            device,
            parent,
            order: number as u32,
        })?;
        Ok(*self.groups.entry((owner, device)).or_insert((number, id)))
    }

    fn free_id(&mut self, wanted: Option<u32>) -> u32 {
        let is_usable = |&id: &u32| (1..=i32::MAX as u32).contains(&id) && self.taken.insert(id);
        wanted.filter(is_usable).unwrap_or_else(|| {
            while !self.taken.insert(self.next_made_up) {
                self.next_made_up += 1;
            }
            self.next_made_up
        })
    }
}

fn process_name(process: &Process, id: u32) -> String {
    let words = [
        process.simulated.then(|| "SIMULATED".to_owned()),
        process.rank.map(|rank| format!("rank {rank}")),
        Some(process.program_name().to_owned()).filter(|name| !name.is_empty()).or_else(|| Some("process".to_owned())),
        (id != process.pid && process.pid != 0).then(|| format!("(pid {})", process.pid)),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
