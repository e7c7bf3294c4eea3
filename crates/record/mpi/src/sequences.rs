//! Numbers the messages of one communicator, so that both ends of each have the same number.
//!
//! Messages with one sender, receiver and tag are matched in order, to receives in the order that those were posted. So a
//! receive's number is how many that were posted before it have taken such a message. A wildcard hides that until it
//! completes, and later receives that it could have overtaken are held back until then.

use std::collections::VecDeque;

use gpu_prof_core::{Collective, MessageDirection};
use rustc_hash::FxHashMap;

const MOST_HELD: usize = 1024;

/// The messages that go one way between this rank and a peer, with one tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub is_receive: bool,
    pub peer: u32,
    pub tag: u32,
}

impl Channel {
    #[inline]
    pub fn of(direction: MessageDirection, peer: Option<u32>, tag: Option<u32>) -> Option<Channel> {
        Some(Channel { is_receive: direction == MessageDirection::Receive, peer: peer?, tag: tag? })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sequence {
    #[default]
    None,
    Known(u64),
    /// It gets one when it has completed. This is its place in the order of posting.
    Open(u64),
}

impl Sequence {
    #[inline]
    pub fn known(self) -> Option<u64> {
        if let Sequence::Known(number) = self { Some(number) } else { None }
    }
}

/// What the communicators of a process share.
pub struct Budget {
    /// How many more channels may be counted.
    pub channels: usize,
    /// Some message has gone without a number for lack of it.
    pub is_spent: bool,
}

struct Posted {
    place: u64,
    source: Option<u32>,
    tag: Option<u32>,
    /// A later receive was counted before it, so its own number would be wrong.
    is_overtaken: bool,
}

impl Posted {
    fn may_take(&self, channel: Channel) -> bool {
        self.source.is_none_or(|own| own == channel.peer) && self.tag.is_none_or(|own| own == channel.tag)
    }
}

struct Held {
    place: u64,
    channel: Channel,
    is_overtaken: bool,
    /// `None` outside a window.
    event: Option<Collective>,
}

#[derive(Default)]
pub struct Sequences {
    counts: FxHashMap<Channel, u64>,
    /// A channel has gone uncounted, so none that is new may begin at 0.
    is_full: bool,
    /// A receive has taken a message that is not known.
    has_lost_receives: bool,
    next_place: u64,
    /// Both are in the order of posting.
    open: VecDeque<Posted>,
    held: VecDeque<Held>,
}

impl Sequences {
    pub fn channels(&self) -> usize {
        self.counts.len()
    }

    #[inline]
    pub fn next(&mut self, channel: Channel, budget: &mut Budget) -> Option<u64> {
        if channel.is_receive && self.has_lost_receives {
            return None;
        }
        if let Some(count) = self.counts.get_mut(&channel) {
            *count += 1;
            return Some(*count - 1);
        }
        self.is_full |= budget.channels == 0;
        budget.is_spent |= self.is_full;
        (!self.is_full).then(|| {
            budget.channels -= 1;
            self.counts.insert(channel, 1);
            0
        })
    }

    /// `None` is a wildcard.
    #[inline]
    pub fn post_receive(&mut self, source: Option<u32>, tag: Option<u32>, budget: &mut Budget) -> Sequence {
        let channel = Channel::of(MessageDirection::Receive, source, tag);
        if let Some(channel) = channel.filter(|&own| !self.is_behind(u64::MAX, own)) {
            return self.next(channel, budget).map_or(Sequence::None, Sequence::Known);
        }
        self.next_place += 1;
        self.open.push_back(Posted { place: self.next_place, source, tag, is_overtaken: false });
        Sequence::Open(self.next_place)
    }

    /// Whether an open receive from before that place may have taken one of the channel's messages.
    #[inline]
    fn is_behind(&self, place: u64, channel: Channel) -> bool {
        self.open.iter().take_while(|own| own.place < place).any(|own| own.may_take(channel))
    }

    /// The quick way to close the oldest while none is held. If it returns true, that receive's number is the next.
    #[inline]
    pub fn close_first(&mut self, place: u64) -> bool {
        self.held.is_empty() && self.open.pop_front_if(|own| own.place == place && !own.is_overtaken).is_some()
    }

    /// An open receive has taken a message of that channel, or with `None` none. Its event, and those that were held for
    /// it, go to `out` once they have their numbers.
    pub fn close(
        &mut self,
        place: u64,
        taken: Option<(Channel, Option<Collective>)>,
        budget: &mut Budget,
        out: &mut Vec<Collective>,
    ) {
        let at = self.open.binary_search_by_key(&place, |own| own.place).ok();
        let Some(Posted { is_overtaken, .. }) = at.and_then(|at| self.open.remove(at)) else { return };
        let mut at = self.held.partition_point(|own| own.place < place);
        if let Some((channel, event)) = taken {
            self.held.insert(at, Held { place, channel, is_overtaken, event });
        }
        while let Some(own) = self.held.get(at) {
            if self.is_behind(own.place, own.channel) {
                at += 1;
            } else if let Some(own) = self.held.remove(at) {
                self.count(own, budget, out);
            }
        }
        if self.held.len() > MOST_HELD {
            self.release_oldest(budget, out);
        }
    }

    fn count(&mut self, held: Held, budget: &mut Budget, out: &mut Vec<Collective>) {
        let sequence = self.next(held.channel, budget).filter(|_| !held.is_overtaken);
        out.extend(held.event.map(|event| Collective { sequence, ..event }));
    }

    /// It is counted out of turn, so it and those that it overtakes get no number. Later ones are right again.
    fn release_oldest(&mut self, budget: &mut Budget, out: &mut Vec<Collective>) {
        let Some(oldest) = self.held.pop_front() else { return };
        let before = self.open.iter_mut().take_while(|own| own.place < oldest.place);
        before.for_each(|own| own.is_overtaken |= own.may_take(oldest.channel));
        self.count(Held { is_overtaken: true, ..oldest }, budget, out);
    }

    /// No receive will complete any more.
    pub fn release_all(&mut self, budget: &mut Budget, out: &mut Vec<Collective>) {
        while !self.held.is_empty() {
            self.release_oldest(budget, out);
        }
    }

    /// A wildcard receive takes a message, and will never tell which.
    pub fn lose_receives(&mut self) {
        self.has_lost_receives = true;
    }

    /// One that was counted has failed or was cancelled. Returns whether later ones have to move up.
    pub fn withdraw(&mut self, channel: Channel, number: u64) -> bool {
        self.counts.get_mut(&channel).is_some_and(|count| {
            *count = count.saturating_sub(1);
            *count > number
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Receiver(Sequences, Budget, Vec<Collective>);

    fn from(peer: u32, tag: u32) -> Channel {
        Channel { is_receive: true, peer, tag }
    }

    impl Receiver {
        fn new(channels: usize) -> Receiver {
            Receiver(Sequences::default(), Budget { channels, is_spent: false }, Vec::new())
        }

        fn post(&mut self, source: Option<u32>) -> Sequence {
            self.0.post_receive(source, Some(0), &mut self.1)
        }

        /// The event's bytes tell it from the others.
        fn complete(&mut self, posted: Sequence, source: u32) {
            let Sequence::Open(place) = posted else { panic!("it has its number") };
            let event = Collective { bytes: Some(place), ..Collective::default() };
            self.0.close(place, Some((from(source, 0), Some(event))), &mut self.1, &mut self.2);
        }

        fn in_posted_order(&mut self) -> Vec<Option<u64>> {
            self.2.sort_by_key(|own| own.bytes);
            self.2.iter().map(|own| own.sequence).collect()
        }
    }

    #[test]
    fn receives_are_numbered_as_they_were_posted_however_they_complete() {
        let mut own = Receiver::new(9);
        let posted = [None, Some(1), None, Some(2)].map(|source| own.post(source));
        [(3, 2), (2, 1), (1, 1)].into_iter().for_each(|(at, source)| own.complete(posted[at], source));
        assert_eq!(own.2, []);
        own.complete(posted[0], 2);
        assert_eq!(own.in_posted_order(), [0, 0, 1, 1].map(Some));
        assert_eq!(own.post(Some(1)), Sequence::Known(2));
    }

    #[test]
    fn a_wildcard_that_is_long_left_open_costs_only_the_numbers_that_did_not_fit() {
        let mut own = Receiver::new(9);
        let wildcard = own.post(None);
        for _ in 0..MOST_HELD + 2 {
            let exact = own.post(Some(1));
            own.complete(exact, 1);
        }
        assert_eq!(own.0.held.len(), MOST_HELD);
        own.complete(wildcard, 1);
        let expected = (0..MOST_HELD as u64 + 3).map(|number| (number >= 3).then_some(number));
        assert_eq!(own.in_posted_order(), Vec::from_iter(expected));
    }

    #[test]
    fn a_channel_that_went_uncounted_is_never_counted_from_the_middle() {
        let Receiver(mut own, mut budget, _) = Receiver::new(1);
        assert_eq!([0, 1, 0].map(|tag| own.next(from(0, tag), &mut budget)), [Some(0), None, Some(1)]);
        budget.channels = 5;
        assert_eq!((own.next(from(0, 1), &mut budget), budget.is_spent), (None, true));
    }
}
