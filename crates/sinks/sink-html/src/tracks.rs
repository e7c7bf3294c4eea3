//! Sorts the timeline's lanes into the page's groups, tracks and rows, and keeps the number of blocks bounded.

use gpu_prof_core::{FIRST_MADE_UP_ID, ProcessId, Span};
use gpu_prof_strings::text::counted;
use gpu_prof_timeline::{Category, Group, Lane, LaneKind};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::block::{self, Block, NO_INTERVAL};
use crate::budget::cut;
use crate::detail::Detail;
use crate::index::Index;
use crate::row::{self, Row};

/// Up to this many events are all drawn singly.
const MOST_BLOCKS: usize = 500_000;
/// Of a larger trace, beside those in the intervals of full detail.
const MOST_LOOSE_BLOCKS: usize = 250_000;
/// The limits of a track and a group keep one runaway thread or process from taking the room of the rest.
const MOST_ROWS: usize = 4000;
const MOST_ROWS_OF_A_GROUP: usize = 500;
const MOST_ROWS_OF_A_TRACK: usize = 48;
const LONGEST_LABEL: usize = 100;

#[derive(Default)]
pub struct Tracks {
    groups: Vec<Heading>,
    tracks: Vec<Track>,
    /// By the order that a track's lanes share.
    track_numbers: FxHashMap<u32, usize>,
    lanes: Vec<Stack>,
    rows: Vec<Row>,
    blocks: usize,
    /// Those that found no row.
    events_left_out: u64,
    /// Summaries are being made, and so the index is.
    is_large: bool,
    /// Blocks that cannot be merged, since their neighbours are kept.
    between_kept: usize,
    pub detail: Detail,
    pub index: Index,
}

struct Heading {
    name: String,
    process: ProcessId,
    rank: Option<u32>,
    device: Option<u32>,
    parent: Option<usize>,
    rows: Vec<usize>,
}

struct Track {
    group: usize,
    order: u32,
    name: String,
    /// Only a counter has one.
    unit: Option<String>,
    /// The lane and the number of each row.
    rows: Vec<(usize, usize)>,
}

/// A lane, which has a row for each depth.
struct Stack {
    process: ProcessId,
    track: usize,
    depth: usize,
    rows: Vec<usize>,
}

impl Tracks {
    pub fn add_group(&mut self, group: &Group) {
        // Where the id is made up, the name has the true one.
        let pid = if group.id < FIRST_MADE_UP_ID { format!(" (pid {})", group.id) } else { String::new() };
        let (name, &Group { process, rank, device, parent, .. }) = (cut(&group.name, LONGEST_LABEL) + &pid, group);
        self.groups.push(Heading { name, process, rank, device, parent, rows: Vec::new() });
    }

    pub fn add_lane(&mut self, lane: &Lane) {
        let track = *self.track_numbers.entry(lane.order).or_insert(self.tracks.len());
        if track == self.tracks.len() {
            let unit = if let LaneKind::Counter { unit } = &lane.kind { Some(cut(unit, LONGEST_LABEL)) } else { None };
            let name = cut(&lane.track_name, LONGEST_LABEL);
            self.tracks.push(Track { group: lane.group, order: lane.order, name, unit, rows: Vec::new() });
        }
        self.lanes.push(Stack { process: self.groups[lane.group].process, track, depth: 0, rows: Vec::new() });
    }

    /// What lasts stays open until [`Tracks::end`], and holds what begins meanwhile. A launch has its `work`.
    #[inline]
    pub fn begin(&mut self, lane: usize, block: Block, work: Option<Span>) {
        self.index.count(&block);
        match self.row_for(lane) {
            Some(row) => {
                let interval = self.interval_for(lane, block.span, work);
                self.blocks += usize::from(self.rows[row].add(Block { interval, ..block }, self.detail.kept));
                if self.is_large {
                    self.index.add(row, &block);
                }
            }
            None => self.events_left_out += 1,
        }
        self.lanes[lane].depth += usize::from(!matches!(block.category, Category::Mark | Category::Sample));
        let most = if self.is_large { MOST_LOOSE_BLOCKS + self.detail.events + self.between_kept } else { MOST_BLOCKS };
        if self.blocks > most {
            self.merge_more();
        }
    }

    /// The host runs ahead of the GPU, so an interval also keeps the launches of its work, and all that they lie in.
    #[inline]
    fn interval_for(&mut self, lane: usize, span: Span, work: Option<Span>) -> u32 {
        let Stack { process, track, .. } = self.lanes[lane];
        let own = self.detail.interval_of(process, span);
        let of_work = work.map_or(NO_INTERVAL, |work| self.detail.interval_of(process, work));
        if of_work < own {
            for &row in &self.groups[self.tracks[track].group].rows {
                let around = self.rows[row].blocks.last_mut().filter(|last| last.span.contains(span));
                if let Some(around) = around.filter(|last| of_work < last.interval.min(self.detail.kept)) {
                    around.interval = of_work;
                    self.detail.count(of_work, span.start);
                }
            }
        }
        let interval = own.min(of_work);
        if interval < self.detail.kept {
            self.detail.count(interval, span.start);
        }
        interval
    }

    pub fn end(&mut self, lane: usize) {
        self.lanes[lane].depth -= 1;
    }

    #[inline]
    fn row_for(&mut self, lane: usize) -> Option<usize> {
        let stack = &mut self.lanes[lane];
        if stack.depth == stack.rows.len() && self.rows.len() < MOST_ROWS {
            let track = &mut self.tracks[stack.track];
            let group = &mut self.groups[track.group];
            if track.rows.len() < MOST_ROWS_OF_A_TRACK && group.rows.len() < MOST_ROWS_OF_A_GROUP {
                group.rows.push(self.rows.len());
                track.rows.push((lane, self.rows.len()));
                stack.rows.push(self.rows.len());
                self.rows.push(Row::default());
            }
        }
        stack.rows.get(stack.depth).copied()
    }

    #[cold]
    fn merge_more(&mut self) {
        if !std::mem::replace(&mut self.is_large, true) {
            for (number, row) in self.rows.iter().enumerate() {
                row.blocks.iter().for_each(|block| self.index.add(number, block));
            }
        }
        let (blocks, fixed) = row::shrink_fullest(&mut self.rows, self.detail.kept);
        (self.blocks, self.between_kept) = (blocks, fixed.saturating_sub(self.detail.events));
    }

    /// For a page that is too large. Returns whether anything was left to take.
    pub fn shrink(&mut self) -> bool {
        let size = |own: &Tracks| (own.is_large, own.blocks, own.index.blocks, own.detail.kept);
        let before = size(self);
        if 2 * self.detail.events > self.blocks + self.index.blocks {
            self.detail.give_up_one();
        }
        self.merge_more();
        self.index.shrink();
        size(self) != before
    }

    /// For each row, the index's lists. One with no summary needs none.
    fn lists(&self) -> Vec<Vec<&Row>> {
        let mut lists = self.index.by_row(self.rows.len());
        lists.iter_mut().zip(&self.rows).filter(|own| own.1.grain() == 0).for_each(|own| own.0.clear());
        lists
    }

    pub fn slices(&self) -> impl Iterator<Item = &Block> {
        let rows = self.rows.iter().chain(self.lists().into_iter().flatten());
        rows.flat_map(|row| &row.blocks).filter(|block| block.category != Category::Sample)
    }

    /// None unless there are summaries to tell them from.
    pub fn detailed(&self) -> Vec<Value> {
        if self.is_large { self.detail.describe() } else { Vec::new() }
    }

    pub fn note(&self) -> Option<String> {
        let events = counted(self.events_left_out, "event");
        (self.events_left_out > 0).then(|| {
            format!(
                "The timeline leaves out {events}: it has room for {MOST_ROWS_OF_A_TRACK} rows of a track, \
                 {MOST_ROWS_OF_A_GROUP} of a process or a device, and {MOST_ROWS} in all. Choose a part with --rank, \
                 --device or --from and --to, or use the perfetto sink."
            )
        })
    }

    /// Describes the tracks in the order that they are shown, and appends their blocks to `out`.
    pub fn encode(&self, renumber: impl Fn(u32) -> u32, out: &mut Vec<u8>) -> Vec<Value> {
        let mut append = |row: &Row| {
            let offset = out.len();
            block::encode(&row.blocks, &renumber, out);
            (offset, row.blocks.len())
        };
        let (mut shown, lists) = (Vec::from_iter(self.tracks.iter().filter(|own| !own.rows.is_empty())), self.lists());
        shown.sort_by_key(|track| {
            let group = &self.groups[track.group];
            (group.rank.is_none(), group.rank, group.process, group.device, track.order)
        });
        let mut describe_row = |number: usize| {
            let (row, place) = (&self.rows[number], append(&self.rows[number]));
            let named = lists[number].iter().map(|list| (renumber(list.blocks[0].descriptor), list));
            let index = Vec::from_iter(named.filter(|own| own.0 > 0).map(|(name, list)| json!([name, append(list)])));
            let (start, end) = (row.blocks[0].span.start, row.blocks[row.blocks.len() - 1].span.end);
            json!({ "start": start, "end": end, "grain": row.grain(), "place": place, "index": index })
        };
        let describe = |track: &Track| {
            let (group, mut rows) = (&self.groups[track.group], track.rows.clone());
            rows.sort_unstable();
            json!({
                "kind": kind_of(self.rows[rows[0].1].blocks[0].category),
                "process": group.process.0,
                "processName": self.groups[group.parent.unwrap_or(track.group)].name,
                "rank": group.rank,
                "device": group.device,
                "deviceName": group.parent.map(|_| &group.name),
                "name": track.name,
                "unit": track.unit,
                "rows": Vec::from_iter(rows.iter().map(|own| describe_row(own.1))),
            })
        };
        shown.into_iter().map(describe).collect()
    }
}

/// Of the track that holds such an event.
fn kind_of(category: Category) -> &'static str {
    use Category::*;
    match category {
        Range | HandedRange | Operator | CommCall | RuntimeCall | DriverCall | Mark => "thread",
        StackSample => "python",
        Projection => "ranges",
        Kernel | Copy | Memset => "stream",
        Measured => "measured",
        Sample => "counter",
    }
}

#[cfg(test)]
impl Tracks {
    pub fn with_counters(groups: usize, lanes_each: usize) -> Tracks {
        let mut tracks = Tracks::default();
        for group in 0..groups {
            tracks.add_group(&Group {
                name: "python".to_owned(),
                id: 7,
                process: ProcessId(group),
                rank: None,
                device: None,
                parent: None,
                order: 0,
            });
            for order in (group * lanes_each..).take(lanes_each).map(|order| order as u32) {
                let (name, track_name, kind) =
                    (String::new(), String::new(), LaneKind::Counter { unit: String::new() });
                tracks.add_lane(&Lane { group, name, track_name, id: 0, order, kind });
            }
        }
        tracks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_row_is_summed_up_and_a_sparse_one_is_not() {
        let mut tracks = Tracks::with_counters(1, 2);
        for time in 0..3 * MOST_BLOCKS as i64 {
            tracks.begin(usize::from(time % 100 == 0), Block::of_sample(time, 1.0), None);
            assert!(tracks.blocks <= MOST_BLOCKS);
        }
        let events = |row: &Row| row.blocks.iter().map(|block| block.count).sum::<u64>();
        let rows: Vec<_> = tracks.rows.iter().map(|row| (row.grain() > 0, events(row))).collect();
        assert_eq!((rows, tracks.note()), (vec![(false, 15_000), (true, 1_485_000)], None));
    }

    fn slice(start: i64, length: i64, descriptor: u32) -> Block {
        let (span, category) = (Span::new(start, start + length), Category::RuntimeCall);
        Block { span, descriptor, category, ..Block::of_sample(0, length as f64) }
    }

    /// A million operators, each around a launch whose work runs 1 ms later. Every thousandth has a rare name.
    fn launches(detailed: &[(i64, i64)]) -> Tracks {
        let mut tracks = Tracks::with_counters(1, 1);
        tracks.detail =
            Detail::new(&Vec::from_iter(detailed.iter().map(|own| (ProcessId(0), Span::new(own.0, own.1)))));
        ["operator", "launch", "rare"].iter().for_each(|name| tracks.index.add_descriptor(name));
        for time in (0..10_000_000).step_by(10) {
            tracks.begin(0, slice(time, 8, if time % 10_000 == 0 { 2 } else { 0 }), None);
            tracks.begin(0, slice(time + 1, 2, 1), Some(Span::new(time + 1_000_000, time + 1_000_005)));
            (0..2).for_each(|_| tracks.end(0));
        }
        tracks
    }

    /// On each row.
    fn singles_in(tracks: &Tracks, start: i64, end: i64) -> Vec<usize> {
        let is_single = |block: &&Block| block.count == 1 && (start..end).contains(&block.span.start);
        tracks.rows.iter().map(|row| row.blocks.iter().filter(is_single).count()).collect()
    }

    #[test]
    fn an_interval_keeps_its_events_and_their_launches_and_a_rare_name_stays_in_the_index() {
        let tracks = launches(&[(5_000_000, 5_009_999)]);
        let singles = [3, 4, 5, 6].map(|millis| singles_in(&tracks, millis * 1_000_000, millis * 1_000_000 + 10_000));
        assert_eq!(singles, [[0, 0], [1000, 1000], [1000, 1000], [0, 0]]);
        let events = |list: &&Row| (list.grain() > 0, list.blocks.iter().map(|block| block.count).sum::<u64>());
        assert_eq!(Vec::from_iter(tracks.lists()[0].iter().map(events)), [(false, 1000), (true, 999_000)]);
        assert_eq!(["rare", "launch"].map(|name| tracks.index.count_of(name)), [1000, 1_000_000]);
    }

    #[test]
    fn a_full_interval_keeps_its_beginning_and_the_least_wanted_are_given_up() {
        let tracks =
            launches(&[(9_000_000, 9_300_000), (0, 3_000_000), (6_000_000, 6_100_000), (4_000_000, 4_300_000)]);
        let kept =
            Vec::from_iter(tracks.detail.describe().iter().map(|own| (own["start"].clone(), own["end"].clone())));
        assert_eq!(json!(kept), json!([[9_000_000, 9_300_000], [0, 749_991], [6_000_000, 6_100_000]]));
        assert_eq!(singles_in(&tracks, 0, 749_992), [75_000; 2]);
        assert_eq!(singles_in(&tracks, 4_100_000, 4_200_000), [0; 2]);
    }

    #[test]
    fn lanes_without_room_are_counted() {
        for (groups, lanes_each, shown) in [(2, 600, 1000), (5000, 1, 4000)] {
            let mut tracks = Tracks::with_counters(groups, lanes_each);
            (0..groups * lanes_each).for_each(|lane| tracks.begin(lane, Block::of_sample(0, 1.0), None));
            assert_eq!(tracks.encode(|descriptor| descriptor, &mut Vec::new()).len(), shown);
            let left_out = counted((groups * lanes_each - shown) as u64, "event");
            assert!(tracks.note().unwrap().contains(&left_out), "{:?}", tracks.note());
        }
    }
}
