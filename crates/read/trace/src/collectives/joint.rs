//! One collective on all its ranks, or one message at its two ends: who waited, who was late, and how fast it went.

use gpu_prof_core::{Exchange, MessageDirection, Names, Nanos};

use super::contribution::{Contribution, Mismatch};

/// It has at least one contribution, in the order of their parties.
#[derive(Clone, Copy)]
pub struct Joint<'a> {
    pub contributions: &'a [Contribution],
}

/// As nccl-tests has them, the algorithm's is `bytes` over `time`, and the bus's is `bus_bytes` over `time`.
#[derive(Clone, Copy, Default)]
pub struct Bandwidth {
    pub bytes: f64,
    pub bus_bytes: f64,
    /// From when the last rank came.
    pub time: f64,
}

impl Bandwidth {
    pub fn and(self, other: Bandwidth) -> Bandwidth {
        let (bytes, bus_bytes) = (self.bytes + other.bytes, self.bus_bytes + other.bus_bytes);
        Bandwidth { bytes, bus_bytes, time: self.time + other.time }
    }

    /// The algorithm's and the bus's, in bytes a second.
    pub fn rates(self) -> [Option<f64>; 2] {
        [self.bytes, self.bus_bytes].map(|bytes| (self.time > 0.0).then(|| 1e9 * bytes / self.time))
    }
}

impl<'a> Joint<'a> {
    pub fn mismatch(self) -> Option<Mismatch> {
        self.contributions[0].mismatch()
    }

    pub fn is_message(self) -> bool {
        self.contributions[0].exchange() == Exchange::PointToPoint
    }

    /// The one that it is named for, which of a message is its send.
    pub fn first(self) -> &'a Contribution {
        let send = self.contributions.iter().take(2).find(|own| own.direction() == MessageDirection::Send);
        send.unwrap_or(&self.contributions[0])
    }

    /// The one that the others waited for, if they did.
    pub fn last(self) -> Option<&'a Contribution> {
        self.contributions.iter().find(|own| own.late_by > 0)
    }

    pub fn start(self) -> Nanos {
        self.contributions[0].joint[0]
    }

    /// `None` where nothing tells when its data moved: for a nonblocking call, and for messages that share a kernel.
    pub fn bandwidth(self, names: &Names) -> Option<Bandwidth> {
        let (first, all) = (self.first(), || self.contributions.iter());
        if self.mismatch().is_some() || all().any(|own| own.is_nonblocking() || own.sharers > 1) {
            return None;
        }
        let time = match ends_together(first) {
            true => all().map(|own| own.span.duration()).min()?,
            false => all().map(|own| own.span.end).max()? - all().map(|own| own.posted).max()?,
        };
        let ranks = all().map(|own| f64::from(own.devices)).sum::<f64>();
        let share = all().map(|own| Some(own.bytes()? as f64)).sum::<Option<f64>>()? / self.contributions.len() as f64;
        let (shares, factor) = Exchange::bandwidth_factors(names.get(first.operation), ranks);
        let bytes = share * shares;
        (bytes > 0.0 && time > 0).then_some(Bandwidth { bytes, bus_bytes: bytes * factor, time: time as f64 })
    }
}

/// On GPUs they do, so the shortest came last, and no two clocks have to agree.
fn ends_together(own: &Contribution) -> bool {
    own.exchange() == Exchange::AllWithAll && !own.is_on_host()
}

/// Sets how long each waited, and how late the last was. Their clocks are lined up.
pub fn measure(joint: &mut [Contribution], arrivals: &mut Vec<Nanos>) {
    if joint[0].mismatch().is_some() {
        return;
    }
    let by_length = ends_together(&joint[0]);
    let arrival = |own: &Contribution| if by_length { -own.span.duration() } else { own.posted };
    arrivals.clear();
    arrivals.extend(joint.iter().map(arrival));
    arrivals.sort_unstable();
    let [.., next_to_last, last] = arrivals[..] else { return };
    let mut longest_for_last = 0;
    for own in joint.iter_mut() {
        let start = if by_length { arrival(own) } else { own.span.start };
        // A rank that came after this one had ended is not what it waited for.
        let awaited = match own.exchange() {
            Exchange::AllWithAll => last,
            _ => arrivals[arrivals.partition_point(|&time| time <= own.span.end).saturating_sub(1)],
        };
        own.wait = (awaited - start).clamp(0, own.span.duration());
        longest_for_last = longest_for_last.max(if awaited == last { own.wait } else { 0 });
    }
    let late = joint.iter_mut().find(|own| arrival(own) == last);
    late.into_iter().for_each(|own| own.late_by = (last - next_to_last).min(longest_for_last));
}
