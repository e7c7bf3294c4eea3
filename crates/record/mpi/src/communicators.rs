//! The communicators of a process, with names that all their ranks arrive at without communicating.

use std::ops::{Index, IndexMut};

use gpu_prof_core::NameId;
use gpu_prof_strings::text::stable_hash;
use rustc_hash::FxHashMap;

use crate::abi::{Abi, Handle};
use crate::ffi::Members;
use crate::functions::Creators;
use crate::host::Host;
use crate::sequences::Sequences;

/// A name is never freed, and a program may make communicators without end.
const MOST_NAMES: usize = 1 << 16;
const LONGEST_NAME: usize = 48;

/// The default stands for all that are not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommId(u32);

#[derive(Default)]
pub struct Comm {
    /// Both are empty where its ranks would not agree on one.
    pub text: String,
    pub name: NameId,
    pub own_rank: Option<u32>,
    pub ranks: Option<u32>,
    pub is_inter: bool,
    pub begun: u64,
    pub messages: u64,
    pub sequences: Sequences,
    /// How often all its ranks have made communicators from it.
    created: u64,
    /// Its handle, and the operations and requests on it, which may outlive that.
    users: u32,
}

impl Comm {
    #[inline]
    pub fn is_matched(&self) -> bool {
        self.name != NameId(0) && !self.is_inter
    }

    fn of(members: &Members) -> Comm {
        let is_inter = members.groups.len() > 1;
        Comm { own_rank: Some(members.own_rank), ranks: Some(members.ranks), is_inter, ..Comm::default() }
    }
}

pub struct Communicators {
    all: Vec<Comm>,
    free: Vec<CommId>,
    by_handle: FxHashMap<Handle, CommId>,
    /// How many have been made by exactly the same ranks, by a hash of those and of the parent.
    by_members: FxHashMap<u64, u64>,
    names: usize,
}

impl Communicators {
    pub fn new(abi: &Abi, world: &Members, host: &dyn Host) -> Communicators {
        let (free, by_handle, by_members) = Default::default();
        let unknown = Comm { users: 1, ..Comm::default() };
        let mut own = Communicators { all: vec![unknown], free, by_handle, by_members, names: 0 };
        own.add(abi.comm_world, "MPI_COMM_WORLD".to_owned(), Comm::of(world), host);
        let alone = Comm { own_rank: Some(0), ranks: Some(1), ..Comm::default() };
        own.add(abi.comm_self, format!("MPI_COMM_SELF@{}", world.own_rank), alone, host);
        own
    }

    #[inline]
    pub fn find(&self, handle: Handle) -> CommId {
        self.by_handle.get(&handle).copied().unwrap_or_default()
    }

    pub fn is_full(&self) -> bool {
        self.names >= MOST_NAMES
    }

    pub fn living(&mut self) -> impl Iterator<Item = (CommId, &mut Comm)> {
        (0..).map(CommId).zip(&mut self.all).filter(|(_, own)| own.users > 0)
    }

    /// `new` is `None` on a rank that has got none. A copy comes without members.
    pub fn create(&mut self, parent: CommId, by: Creators, new: Option<(Handle, Option<Members>)>, host: &dyn Host) {
        let parent = &mut self[parent];
        parent.created += u64::from(matches!(by, Creators::All | Creators::AllForCopy));
        let Some((handle, members)) = new else { return };
        let Comm { own_rank, ranks, is_inter, created, .. } = *parent;
        let (stem, mut groups) = (parent.text.clone(), members.as_ref().map_or(Vec::new(), |own| own.groups.clone()));
        groups.sort();
        let comm = members.as_ref().map_or(Comm { own_rank, ranks, is_inter, ..Comm::default() }, Comm::of);
        let is_in_world = groups.iter().flatten().all(|&rank| rank >= 0);
        let text = match (by, groups.iter().flatten().next()) {
            _ if !is_in_world || self.is_full() => String::new(),
            (Creators::TwoGroups, _) => self.name_by_members("intercomm", &groups),
            _ if stem.is_empty() => String::new(),
            (Creators::Members, _) => self.name_by_members(&stem, &groups),
            (_, Some(first)) => format!("{stem}.{created}@{first}"),
            (_, None) => format!("{stem}.{created}"),
        };
        self.add(handle, text, comm, host);
    }

    fn name_by_members(&mut self, stem: &str, groups: &[Vec<i32>]) -> String {
        let hash = stable_hash(&format!("{stem}{groups:?}"));
        let count = self.by_members.entry(hash).or_default();
        *count += 1;
        format!("{stem}.{:010x}.{count}", hash >> 24)
    }

    fn add(&mut self, handle: Handle, text: String, comm: Comm, host: &dyn Host) {
        let text = if text.len() > LONGEST_NAME { format!("comm.{:016x}", stable_hash(&text)) } else { text };
        self.names += usize::from(!text.is_empty());
        let id = self.free.pop().unwrap_or_else(|| {
            self.all.push(Comm::default());
            CommId(self.all.len() as u32 - 1)
        });
        self[id] = Comm { name: host.intern(&text), text, users: 1, ..comm };
        if let Some(stale) = self.by_handle.insert(handle, id) {
            self.release(stale);
        }
    }

    /// The handle's use passes to the caller, who has to release it.
    pub fn remove(&mut self, handle: Handle) -> Option<CommId> {
        self.by_handle.remove(&handle)
    }

    #[inline]
    pub fn retain(&mut self, id: CommId) {
        self[id].users += 1;
    }

    /// Returns how many channels are no longer counted.
    #[inline]
    pub fn release(&mut self, id: CommId) -> usize {
        self[id].users -= 1;
        if self[id].users > 0 {
            return 0;
        }
        self.free.push(id);
        std::mem::take(&mut self[id]).sequences.channels()
    }
}

impl Index<CommId> for Communicators {
    type Output = Comm;

    #[inline]
    fn index(&self, id: CommId) -> &Comm {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<CommId> for Communicators {
    #[inline]
    fn index_mut(&mut self, id: CommId) -> &mut Comm {
        &mut self.all[id.0 as usize]
    }
}
