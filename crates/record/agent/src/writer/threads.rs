//! The names and priorities of the threads that made calls or markers.

use gpu_prof_core::{Batch, Thread};
use gpu_prof_recording::Meta;
use rustc_hash::FxHashSet;

/// A server may start a thread for each request.
const MOST_REMEMBERED: usize = 1 << 14;

#[derive(Default)]
pub struct Threads(FxHashSet<u32>);

impl Threads {
    /// A thread that has ended since its events goes without a description.
    pub fn describe_new(&mut self, events: &Batch, meta: &mut Vec<Meta>) {
        if self.0.len() > MOST_REMEMBERED {
            self.0.clear();
        }
        let ids = events.calls.iter().map(|call| call.thread).chain(events.ranges.iter().map(|range| range.thread));
        let ids = ids.chain(events.operators.iter().map(|operator| operator.thread));
        let ids = ids.chain(events.comm_calls.iter().map(|call| call.thread));
        for id in ids.chain(events.marks.iter().map(|mark| mark.thread)).filter(|&id| self.0.insert(id)) {
            let stat = std::fs::read(format!("/proc/self/task/{id}/stat")).unwrap_or_default();
            meta.extend(parse_stat(&String::from_utf8_lossy(&stat)).map(|thread| Meta::Thread { id, thread }));
        }
    }
}

/// The name is the second field, and may itself hold spaces and brackets. The priority is the eighteenth.
fn parse_stat(stat: &str) -> Option<Thread> {
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    Some(Thread { name: name.to_owned(), priority: rest.split_whitespace().nth(15)?.parse().ok() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets() {
        let thread = parse_stat("7 (a) (b c) S 1 7 7 0 -1 4194304 90 0 0 0 3 4 0 0 25 5 1 0 100").unwrap();
        assert_eq!(thread, Thread { name: "a) (b c".into(), priority: Some(25) });
    }
}
