//! Goes through the events in the order of time, and draws each on a lane of its track.

use std::io;

use gpu_prof_core::{NO_CORRELATION, Nanos, Run, Span};
use gpu_prof_system::parallel;
use gpu_prof_trace::{InRange, Sorter};

use crate::lanes::Lanes;
use crate::projection::Projector;
use crate::record::{Event, Joined};
use crate::tracks::{Announcer, Place, Tracks};
use crate::{Canvas, Category, Slice};

const EVENTS_AT_ONCE: usize = 2048;

/// `events` hands them over a process at a time, from another thread. `spare` is empty, and is for the projections.
pub fn draw<C: Canvas>(
    run: &Run,
    tracks: &mut Tracks,
    events: impl FnOnce(&mut dyn FnMut(&Joined) -> io::Result<()>) -> io::Result<()> + Send,
    spare: Sorter<Joined>,
    canvas: &mut C,
) -> io::Result<()> {
    let is_any_thread = C::IN_RANGE == InRange::AnyThread;
    let companions = companions(tracks, is_any_thread);
    let mut sweep = Sweep::new(run, tracks, canvas);
    // A range's projection is known only when the range ends, by when its start has passed.
    let mut projections = Projections { sorter: spare, found: Vec::new() };
    let mut projectors: Vec<Projector> = tracks.all.iter().map(|_| Projector::default()).collect();
    let draw = |joined: &Joined| {
        let event = &joined.event;
        if !event.is_on_gpu() {
            let projector = &mut projectors[companions[event.track as usize] as usize];
            projections.take_from(projector, event.start)?;
            if event.category() == Category::Range || is_any_thread && event.category() == Category::HandedRange {
                projector.add_range(*event);
            } else if joined.has_arrows() {
                let work = Span::new(joined.counterpart_start, joined.counterpart_end);
                projector.add_launch(event.span(), companions[joined.work_track as usize], work);
            }
        }
        sweep.draw(joined)
    };
    parallel::relay(EVENTS_AT_ONCE, events, draw)?;
    projectors.iter_mut().try_for_each(|projector| projections.take_from(projector, Nanos::MAX))?;
    projections.sorter.drain(|projection| sweep.draw(projection))?;
    (0..tracks.all.len()).try_for_each(|track| sweep.end_by(track, Nanos::MAX))
}

/// For each track of the host, that of its thread, or one for all threads. For each of a device, that of the device's
/// projections.
fn companions(tracks: &mut Tracks, is_any_thread: bool) -> Vec<u32> {
    let met = tracks.all.clone();
    let companion = |(process, place): (_, Place)| match (place, place.device()) {
        (_, None) if is_any_thread => tracks.number(process, Place::Thread(0)),
        (Place::LooseRanges(thread), _) => tracks.number(process, Place::Thread(thread)),
        (_, Some(device)) => tracks.number(process, Place::Projections(device)),
        _ => tracks.number(process, place),
    };
    met.into_iter().map(companion).collect()
}

struct Projections {
    sorter: Sorter<Joined>,
    found: Vec<Joined>,
}

impl Projections {
    #[inline]
    fn take_from(&mut self, projector: &mut Projector, time: Nanos) -> io::Result<()> {
        projector.close_before(time, |range, track, Span { start, end }| {
            let event = Event { start, end, track, category: Category::Projection as u32, ..*range };
            self.found.push(Joined {
                counterpart_start: range.start,
                counterpart_end: range.end,
                ..Joined::alone(event)
            })
        });
        self.found.drain(..).try_for_each(|projection| self.sorter.push(projection))
    }
}

struct Sweep<'a, C> {
    tracks: &'a Tracks,
    canvas: &'a mut C,
    announcer: Announcer<'a>,
    rows: Vec<Row>,
}

struct Row {
    order: u32,
    lanes: Lanes,
    /// The canvas's number for each of them.
    numbers: Vec<usize>,
}

impl<'a, C: Canvas> Sweep<'a, C> {
    fn new(run: &'a Run, tracks: &'a Tracks, canvas: &'a mut C) -> Self {
        let mut sorted = tracks.all.clone();
        sorted.sort();
        let row = |track: &(_, Place)| Row {
            order: sorted.partition_point(|other| other < track) as u32,
            lanes: Lanes::new(track.1.nests()),
            numbers: Vec::new(),
        };
        Sweep { tracks, canvas, announcer: Announcer::new(run), rows: tracks.all.iter().map(row).collect() }
    }

    #[inline]
    fn draw(&mut self, joined: &Joined) -> io::Result<()> {
        let &Joined { event, first_arrow, arrows_in, arrows_out, counterpart_start, counterpart_end, .. } = joined;
        let (track, category, span) = (event.track as usize, event.category(), event.span());
        self.end_by(track, span.start)?;
        let is_lasting = !matches!(category, Category::Mark | Category::Sample);
        let level = if is_lasting { self.rows[track].lanes.place(span) } else { 0 };
        let lane = self.lane(track, level)?;
        if category == Category::Sample {
            return self.canvas.sample(lane, span.start, f64::from_bits(event.correlation));
        }
        let first_out = first_arrow + u64::from(arrows_in);
        self.canvas.begin(&Slice {
            lane,
            descriptor: event.descriptor as usize,
            category,
            span,
            correlation: (event.correlation != NO_CORRELATION).then_some(event.correlation),
            arrows_in: first_arrow..first_out,
            arrows_out: first_out..first_out + u64::from(arrows_out),
            work: (joined.has_arrows() && !event.is_on_gpu()).then(|| Span::new(counterpart_start, counterpart_end)),
        })
    }

    #[inline]
    fn end_by(&mut self, track: usize, time: Nanos) -> io::Result<()> {
        let row = &mut self.rows[track];
        while let Some((level, end)) = row.lanes.next_over(time) {
            self.canvas.end(row.numbers[level], end)?;
        }
        Ok(())
    }

    #[inline]
    fn lane(&mut self, track: usize, level: usize) -> io::Result<usize> {
        let row = &mut self.rows[track];
        if level == row.numbers.len() {
            row.numbers.push(self.announcer.add_lane(self.tracks.all[track], level, row.order, self.canvas)?);
        }
        Ok(row.numbers[level])
    }
}
