//! The instances of ranges or operators that one replay of a graph goes through again.

use gpu_prof_core::{Enclosing, NameId, Names, Span};
use rustc_hash::FxHashMap;

use crate::records::Work;

pub struct CapturedRange {
    pub range: Enclosing<NameId>,
    pub parent: Option<usize>,
    /// Of all the work in it.
    pub span: Span,
    pub gpu_time: u128,
    /// The work that is in none of its children.
    pub own: Vec<Work>,
}

/// It keeps its memory from one launch to the next.
#[derive(Default)]
pub struct Captured {
    of_operators: bool,
    chains: FxHashMap<NameId, Box<[Enclosing<NameId>]>>,
    latest: FxHashMap<(Option<usize>, NameId, NameId), usize>,
    /// In the order that they began, so that a parent comes before its children.
    pub instances: Vec<CapturedRange>,
    /// The work that is in none of them.
    pub rest: Vec<Work>,
}

impl Captured {
    /// The default is of ranges.
    pub fn of_operators() -> Captured {
        Captured { of_operators: true, ..Captured::default() }
    }

    /// Sorts the work of one launch into instances. Returns whether there are any.
    #[inline]
    pub fn divide(&mut self, names: &Names, work: &[Work]) -> bool {
        work.iter().any(|own| own.captured_in != NameId(0)) && self.divide_captured(names, work)
    }

    /// The innermost that the work was captured in.
    #[inline]
    pub fn innermost(&mut self, names: &Names, work: &Work) -> Option<NameId> {
        let id = Some(work.captured_in).filter(|&id| id != NameId(0))?;
        Some(self.chains.entry(id).or_insert_with(|| chain(names, id, self.of_operators)).last()?.name)
    }

    /// That instance, and those around it.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = (usize, &CapturedRange)> {
        std::iter::successors(Some(index), |&at| self.instances[at].parent).map(|at| (at, &self.instances[at]))
    }

    fn divide_captured(&mut self, names: &Names, work: &[Work]) -> bool {
        let Captured { of_operators, chains, latest, instances, rest } = self;
        latest.clear();
        instances.clear();
        rest.clear();
        let mut by_start = Vec::from_iter(work);
        by_start.sort_by_key(|own| own.span.start);
        for &work in by_start {
            let mut parent = None;
            for &range in
                chains.entry(work.captured_in).or_insert_with(|| chain(names, work.captured_in, *of_operators)).iter()
            {
                let at = latest.entry((parent, range.name, range.detail)).or_insert(instances.len());
                if range.begins || *at == instances.len() {
                    *at = instances.len();
                    instances.push(CapturedRange { range, parent, span: work.span, gpu_time: 0, own: Vec::new() });
                }
                let own = &mut instances[*at];
                (own.span, own.gpu_time) = (own.span.union(work.span), own.gpu_time + work.span.duration() as u128);
                parent = Some(*at);
            }
            parent.map_or(&mut *rest, |at| &mut instances[at].own).push(work);
        }
        !instances.is_empty()
    }
}

fn chain(names: &Names, id: NameId, of_operators: bool) -> Box<[Enclosing<NameId>]> {
    let with_ids = |Enclosing { is_operator, name, detail, begins }| {
        Some(Enclosing { is_operator, name: names.find(name)?, detail: names.find(detail)?, begins })
    };
    names.captured_in(id).all().filter(|own| own.is_operator == of_operators).filter_map(with_ids).collect()
}
