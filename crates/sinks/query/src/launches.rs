//! Finds the stack, the ranges and the operator behind each piece of GPU work, or around each call.

use std::io;

use gpu_prof_core::{Kinds, NameId, Names, Operator, ProcessId, Range};
use gpu_prof_trace::{Call, InRange, Item, Launch, OpenRanges, Opening, Place, Query, Trace, Work, WorkQuery};
use rustc_hash::FxHashMap;

/// The texts of the columns in [`crate::schema::AROUND`], which are empty where there is none.
pub type Around = [String; 4];

#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub stack: NameId,
    /// Its place among the [`Around`]s of its process.
    pub around: u32,
}

/// Of one process.
#[derive(Default)]
pub struct Origins {
    by_chunk: FxHashMap<usize, Vec<Origin>>,
    arounds: Vec<Key>,
    /// The first stands for no range. Each other has its parent's place, its domain and its name.
    paths: Vec<(u32, NameId, NameId)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Key {
    path: u32,
    operator: (NameId, NameId),
    captured_in: NameId,
}

impl Origins {
    /// For each process: those of its calls, or else of its work.
    pub fn of(trace: &Trace, of_calls: bool) -> io::Result<Vec<Origins>> {
        let query = Query {
            intervals: Kinds::RANGES.and(Kinds::OPERATORS),
            launch: Some(Launch::Shortest),
            // Without it, a filter would move the places.
            work: WorkQuery { with_left_out: true, tag: None },
            other_calls: if of_calls { |_| true } else { |_| false },
            ..Query::NOTHING
        };
        let find = |trace: &Trace, process: &[ProcessId; 1]| {
            let mut sweep = Sweep::new(&trace.run().names, of_calls);
            trace.sweep(process, query, &mut |item| sweep.add(item)).map(|()| sweep.origins)
        };
        let mut all = Vec::from_iter(trace.run().processes.iter().map(|_| Origins::default()));
        let processes = Vec::from_iter(trace.processes().into_iter().map(|own| [own]));
        trace.each_group("Finding the launches", &processes, find, |[process], own| {
            all[process.0] = own;
            Ok(())
        })?;
        Ok(all)
    }

    /// From that place to the end of its chunk, as far as any has one.
    pub fn from(&self, place: Place) -> &[Origin] {
        self.by_chunk.get(&place.chunk()).and_then(|own| own.get(place.in_chunk()..)).unwrap_or_default()
    }

    /// What a node of a graph was captured in lies within what the graph was launched in.
    pub fn spell(&self, names: &Names, around: u32) -> Around {
        let Key { path, operator, captured_in } = self.arounds.get(around as usize).copied().unwrap_or_default();
        let lineage = std::iter::successors(Some(path), |&at| self.paths.get(at as usize).map(|own| own.0));
        let open = lineage.take_while(|&at| at > 0).map(|at| self.paths[at as usize]);
        let (mut ranges, captured) = (
            Vec::from_iter(open.map(|(_, domain, name)| [domain, name].map(|id| names.get(id)))),
            names.captured_in(captured_in),
        );
        ranges.reverse();
        ranges.extend(captured.all().filter(|own| !own.is_operator).map(|own| [own.detail, own.name]));
        let written =
            |&[domain, name]: &[&str; 2]| if domain.is_empty() { name.to_owned() } else { format!("{domain}:{name}") };
        let [operator, shapes] =
            captured.operator().map_or([operator.0, operator.1].map(|id| names.get(id)), |own| [own.name, own.detail]);
        let innermost = ranges.last().map_or("", |own| own[1]).to_owned();
        [innermost, Vec::from_iter(ranges.iter().map(written)).join("/"), operator.to_owned(), shapes.to_owned()]
    }
}

struct Sweep<'a> {
    names: &'a Names,
    of_calls: bool,
    origins: Origins,
    ranges: OpenRanges<u32>,
    operators: OpenRanges<NameId>,
    paths: FxHashMap<(u32, NameId, NameId), u32>,
    arounds: FxHashMap<Key, u32>,
}

impl<'a> Sweep<'a> {
    fn new(names: &'a Names, of_calls: bool) -> Self {
        let origins = Origins { arounds: vec![Key::default()], paths: vec![Default::default()], ..Origins::default() };
        let (ranges, operators, paths, arounds) = Default::default();
        Sweep { names, of_calls, origins, ranges, operators, paths, arounds }
    }

    fn add(&mut self, item: Item<'_>) -> io::Result<()> {
        match item {
            Item::Range(_, range) => {
                let (known, all) = (&mut self.paths, &mut self.origins.paths);
                let path = |own: Opening<'_, u32>| {
                    number(known, all, (own.parent.map_or(0, |at| own.others[at].value), range.domain, range.name))
                };
                self.ranges.open(range, self.names, drop, path)?;
            }
            Item::Operator(_, &Operator { span, thread, name, shapes }) => {
                let range = Range { span, thread, end_thread: thread, name, ..Range::default() };
                self.operators.open(&range, self.names, drop, |_| shapes)?;
            }
            Item::Call(call, _) if self.of_calls => {
                let key = self.around(call);
                self.set(call.place, call.stack, key);
            }
            Item::Call(call, work) if call.is_launch() => {
                let key = self.around(call);
                work.iter().for_each(|own| self.add_work(own, call.stack, key));
            }
            Item::Orphan(work) if !self.of_calls => self.add_work(work, NameId(0), Key::default()),
            _ => {}
        }
        Ok(())
    }

    /// A thread that is in no range of its own has the last that another began, as autograd's has the one around `backward()`.
    fn around(&mut self, call: &Call) -> Key {
        let (mut last, mut operator) = (None, Default::default());
        self.ranges.around(InRange::AnyThread, (call.thread, call.span), drop, |open| {
            let order = (open.range.thread == call.thread, open.range.span.start, open.level);
            last = last.max(Some((order, open.value)));
        });
        self.operators.around(InRange::Contained, (call.thread, call.span), drop, |open| {
            operator = (open.range.name, open.value);
        });
        Key { path: last.map_or(0, |(_, path)| path), operator, captured_in: NameId(0) }
    }

    fn add_work(&mut self, work: &Work, launch: NameId, key: Key) {
        self.set(work.place, work.stack(launch), Key { captured_in: work.captured_in, ..key });
    }

    fn set(&mut self, place: Place, stack: NameId, key: Key) {
        let around = number(&mut self.arounds, &mut self.origins.arounds, key);
        let chunk = self.origins.by_chunk.entry(place.chunk()).or_default();
        chunk.resize(chunk.len().max(place.in_chunk() + 1), Origin::default());
        chunk[place.in_chunk()] = Origin { stack, around };
    }
}

/// Its place in `all`, where it is added if it is new.
fn number<T: Copy + Eq + std::hash::Hash>(known: &mut FxHashMap<T, u32>, all: &mut Vec<T>, item: T) -> u32 {
    *known.entry(item).or_insert_with(|| {
        all.push(item);
        all.len() as u32 - 1
    })
}
