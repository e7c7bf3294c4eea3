//! The times that `--range` and `--steps` name, and the calls that were made in them.

use std::io;

use gpu_prof_core::{Fields, GpuWork, Kinds, NO_CORRELATION, Span, TraceSource};
use rustc_hash::FxHashMap;

use crate::chunks::visit;
use crate::id_set::IdSet;

/// Those of one process.
#[derive(Clone, Default)]
pub struct Instances {
    /// Sorted and apart.
    spans: Vec<Span>,
    /// Before those that touch were joined.
    pub count: usize,
    /// The correlations of the calls that were made in one of `spans`, and of all calls.
    made_in: IdSet,
    known: IdSet,
    /// The same as `spans`, each drawn out to the end of the work launched in it. Only a trace with sampled counters has them.
    with_work: Vec<Span>,
}

impl Instances {
    pub fn new(mut spans: Vec<Span>, count: usize) -> Instances {
        spans.sort_by_key(|span| span.start);
        join_touching(&mut spans);
        Instances { spans, count, ..Instances::default() }
    }

    /// The times that both have.
    pub fn within(&self, other: &Instances) -> Instances {
        let common = |&own: &Span| {
            let later = &other.spans[other.spans.partition_point(|other| other.end <= own.start)..];
            let crossing = later.iter().take_while(move |other| other.start < own.end);
            crossing.map(move |other| Span::new(own.start.max(other.start), own.end.min(other.end)))
        };
        Instances::new(self.spans.iter().flat_map(common).collect(), self.count.min(other.count))
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn overlap(&self, span: Span) -> bool {
        near(&self.spans, span).any(|(_, own)| own.overlaps(span))
    }

    /// Whether one of them, or the GPU on its behalf, was at work during some of `span`.
    pub fn overlap_with_work(&self, span: Span) -> bool {
        near(if self.with_work.is_empty() { &self.spans } else { &self.with_work }, span)
            .any(|(_, own)| own.overlaps(span))
    }

    /// By any thread. Work whose call is not in the trace goes by when it ran.
    pub fn launched(&self, work: &GpuWork) -> bool {
        self.made_in.contains(work.correlation) || self.overlap(work.span) && !self.known.contains(work.correlation)
    }
}

pub fn join_touching(sorted: &mut Vec<Span>) {
    sorted.dedup_by(|next, last| (next.start <= last.end).then(|| *last = last.union(*next)).is_some());
}

/// Those of `spans` that can touch `span`, with their places.
fn near(spans: &[Span], span: Span) -> impl Iterator<Item = (usize, &Span)> {
    let first = spans.partition_point(|own| own.end < span.start);
    (first..).zip(&spans[first..]).take(2)
}

/// `all` has those of each process.
pub fn with_calls(source: &dyn TraceSource, mut all: Vec<Instances>) -> io::Result<Vec<Instances>> {
    // By correlation, the place of each call's instance.
    let mut places = (source.count(Kinds::SAMPLES) > 0 && source.run().has_hardware_counters())
        .then(|| vec![FxHashMap::default(); all.len()]);
    visit(
        source,
        Fields::named(Kinds::CALLS, &["correlation"]),
        |_| true,
        |process, batch| {
            let instances = &mut all[process.0];
            for call in batch.calls.iter().filter(|call| call.correlation != NO_CORRELATION && call.span.is_possible())
            {
                let around = near(&instances.spans, call.span).find(|(_, own)| own.contains(call.span));
                if let Some((at, _)) = around {
                    instances.made_in.insert(call.correlation);
                    places.iter_mut().for_each(|all| _ = all[process.0].entry(call.correlation).or_insert(at));
                }
                instances.known.insert(call.correlation);
            }
        },
    )?;
    if let Some(places) = places {
        add_work(source, &mut all, &places)?;
    }
    Ok(all)
}

fn add_work(source: &dyn TraceSource, all: &mut [Instances], places: &[FxHashMap<u64, usize>]) -> io::Result<()> {
    all.iter_mut().for_each(|own| own.with_work = own.spans.clone());
    visit(
        source,
        Fields::named(Kinds::GPU_WORK, &["correlation"]),
        |_| true,
        |process, batch| {
            let (made_in, with_work) = (&places[process.0], &mut all[process.0].with_work);
            for work in batch.gpu_work().filter(|work| work.span.is_possible()) {
                if let Some(&at) = made_in.get(&work.correlation) {
                    with_work[at].end = with_work[at].end.max(work.span.end);
                }
            }
        },
    )?;
    all.iter_mut().for_each(|own| join_touching(&mut own.with_work));
    Ok(())
}
