//! Joins one process's GPU work to the calls that asked for it, and those to the ranges around them.

use std::ops::Range as Indices;

use gpu_prof_core::{ApiCall, Batch, GpuWork, NO_CORRELATION, NameId, Range, Span};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Work {
    pub span: Span,
    pub device: u32,
    /// Its index among the process's kernels, and its name. `None` for a copy or a memset.
    pub kernel: Option<(u32, NameId)>,
    correlation: u64,
}

/// A call that gave the GPU some work: one piece, or a graph's many.
#[derive(Clone)]
pub struct Launch {
    pub span: Span,
    pub thread: u32,
    pub name: NameId,
    work: Indices<u32>,
}

pub struct Launches {
    /// By thread, then by start. No two have the same work.
    pub all: Vec<Launch>,
    /// Longer calls with the correlation of one in `all`, as old nsys exports with backtraces have.
    pub repeats: Vec<Launch>,
    /// Work whose call is not in the trace.
    pub orphans: Vec<Work>,
    work: Vec<Work>,
    threads: FxHashMap<u32, Indices<usize>>,
}

impl Launches {
    pub fn of(events: &Batch) -> Launches {
        let kernels = events.kernels.iter().zip(0..).map(|(kernel, index)| Some((index, kernel.name)));
        let piece = |(&GpuWork { span, queue, correlation, .. }, kernel)| Work {
            span,
            device: queue.device,
            kernel,
            correlation,
        };
        let mut work: Vec<_> = events.gpu_work().zip(kernels.chain(std::iter::repeat(None))).map(piece).collect();
        work.sort_by_key(|work| work.correlation);
        let mut calls: Vec<_> = events.calls.iter().filter(|call| call.correlation != NO_CORRELATION).collect();
        calls.sort_by_key(|call| (call.correlation, call.span.duration()));

        let (mut all, mut repeats, mut orphans, mut first) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut calls = calls.into_iter().peekable();
        for pieces in work.chunk_by(|a, b| a.correlation == b.correlation) {
            let (correlation, work) = (pieces[0].correlation, first..first + pieces.len() as u32);
            first = work.end;
            while calls.next_if(|call| call.correlation < correlation).is_some() {}
            let launch = |&ApiCall { span, thread, name, .. }| Launch { span, thread, name, work: work.clone() };
            let mut own = std::iter::from_fn(|| calls.next_if(|call| call.correlation == correlation)).map(launch);
            match own.next() {
                Some(shortest) => all.push(shortest),
                None => orphans.extend_from_slice(pieces),
            }
            repeats.extend(own);
        }

        all.sort_by_key(|launch| (launch.thread, launch.span.start));
        let mut first = 0;
        let threads = all.chunk_by(|a, b| a.thread == b.thread).map(|of_thread| {
            first += of_thread.len();
            (of_thread[0].thread, first - of_thread.len()..first)
        });
        Launches { threads: threads.collect(), all, repeats, orphans, work }
    }

    pub fn work_of(&self, launch: &Launch) -> &[Work] {
        &self.work[launch.work.start as usize..launch.work.end as usize]
    }

    /// Indices into `all` of the calls that lie wholly in `range`, on its thread. One that ends on another has none.
    #[inline]
    pub fn within(&self, range: &Range) -> impl Iterator<Item = usize> + Clone {
        let of_thread = self.threads.get(&range.thread).filter(|_| range.thread == range.end_thread);
        let Indices { start, end } = of_thread.cloned().unwrap_or_default();
        let (all, span) = (&self.all, range.span);
        let first = start + all[start..end].partition_point(|launch| launch.span.start < span.start);
        (first..end)
            .take_while(move |&at| all[at].span.start <= span.end)
            .filter(move |&at| all[at].span.end <= span.end)
    }

    /// For each of the process's kernels, the name of the last range to begin around its launch.
    pub fn innermost_ranges(&self, events: &Batch) -> Vec<Option<NameId>> {
        let mut innermost: Vec<Option<&Range>> = vec![None; self.all.len()];
        let depth = |range: &Range| (range.span.start, -range.span.end);
        for range in &events.ranges {
            for at in self.within(range) {
                if innermost[at].is_none_or(|known| depth(known) <= depth(range)) {
                    innermost[at] = Some(range);
                }
            }
        }
        let mut names = vec![None; events.kernels.len()];
        for (launch, range) in self.all.iter().zip(innermost) {
            for (index, _) in self.work_of(launch).iter().filter_map(|work| work.kernel) {
                names[index as usize] = range.map(|range| range.name);
            }
        }
        names
    }
}
