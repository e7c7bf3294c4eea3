//! Writes a trace in Perfetto's own format: track events, with every name interned.
//!
//! Every release of Perfetto shows track events, which does not hold for its newer GPU packets.

mod wire;

use std::io::{self, Write};

use gpu_prof_core::{Nanos, Run, TraceSink};
use gpu_prof_strings::text;
use gpu_prof_timeline::{Argument, Canvas, Category, Group, Lane, LaneKind, Slice, SliceDescriptor, Timeline};
use gpu_prof_trace::Scratch;
use rustc_hash::FxHashMap;
use wire::{Message, annotation, event, interned, packet, track};

const BYTES_AT_ONCE: usize = 1 << 18;
/// Groups and the notes have their tracks up here, which leaves the short numbers to the lanes.
const FIRST_GROUP_TRACK: u64 = 1 << 32;
const NOTES_TRACK: u64 = FIRST_GROUP_TRACK - 1;

pub fn sink<Out: Write>(out: Out, scratch: &Scratch) -> impl TraceSink + use<Out> {
    let (waiting, ids, descriptors, pids, categories) = Default::default();
    Timeline::new(
        Perfetto { out, waiting, ids, descriptors, pids, categories, correlation_key: 0, lanes: 0, earliest: 0 },
        scratch,
    )
}

struct Perfetto<Out> {
    out: Out,
    waiting: Message,
    /// Of the interned texts, by their table.
    ids: FxHashMap<(u32, String), u64>,
    /// The fields of an event that each descriptor comes to.
    descriptors: Vec<Message>,
    /// Of each group.
    pids: Vec<u32>,
    categories: [u64; Category::ALL.len()],
    correlation_key: u64,
    lanes: usize,
    /// Perfetto has no times below 0, so this becomes 0.
    earliest: Nanos,
}

fn lane_track(lane: usize) -> u64 {
    lane as u64 + 1
}

fn group_track(group: usize) -> u64 {
    FIRST_GROUP_TRACK + group as u64
}

#[inline]
fn add_packet(to: &mut Message, fill: impl FnOnce(&mut Message) -> &mut Message) {
    to.message(packet::IN_TRACE, |packet| fill(packet.number(packet::SEQUENCE, 1)));
}

#[inline]
fn add_event(to: &mut Message, time: Nanos, track: u64, kind: u64, fill: impl FnOnce(&mut Message) -> &mut Message) {
    add_packet(to, |packet| {
        packet.number(packet::TIMESTAMP, time as u64);
        packet.message(packet::TRACK_EVENT, |own| fill(own.number(event::TYPE, kind).number(event::TRACK, track)))
    });
}

impl<Out: Write> Perfetto<Out> {
    fn intern(&mut self, table: u32, text: &str) -> u64 {
        let next = self.ids.len() as u64 + 1;
        *self.ids.entry((table, text.to_owned())).or_insert_with(|| {
            add_packet(&mut self.waiting, |packet| {
                packet.message(packet::INTERNED_DATA, |tables| {
                    tables.message(table, |entry| entry.number(interned::ID, next).text(interned::TEXT, text))
                })
            });
            next
        })
    }

    fn add_track(&mut self, uuid: u64, fill: impl FnOnce(&mut Message) -> &mut Message) -> io::Result<()> {
        add_packet(&mut self.waiting, |packet| {
            packet.message(packet::TRACK_DESCRIPTOR, |own| fill(own.number(track::UUID, uuid)))
        });
        self.write_if_full()
    }

    #[inline]
    fn write_if_full(&mut self) -> io::Result<()> {
        if self.waiting.0.len() >= BYTES_AT_ONCE {
            self.out.write_all(&self.waiting.0)?;
            self.waiting.0.clear();
        }
        Ok(())
    }
}

impl<Out: Write> Canvas for Perfetto<Out> {
    fn open(&mut self, _: &Run) -> io::Result<()> {
        add_packet(&mut self.waiting, |packet| packet.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED));
        self.categories = Category::ALL.map(|category| self.intern(interned::CATEGORIES, category.name()));
        self.correlation_key = self.intern(interned::ANNOTATION_NAMES, "correlation");
        Ok(())
    }

    fn add_descriptor(&mut self, descriptor: &SliceDescriptor) -> io::Result<()> {
        let mut fields = Message::default();
        fields.number(event::NAME, self.intern(interned::EVENT_NAMES, &descriptor.name));
        for (key, value) in &descriptor.arguments {
            fields.message(event::ANNOTATION, |own| {
                own.number(annotation::NAME, self.intern(interned::ANNOTATION_NAMES, key));
                let mut text_id = |text: &str| self.intern(interned::ANNOTATION_TEXTS, text);
                match value {
                    Argument::Number(number) => own.number(annotation::NUMBER, *number),
                    Argument::Real(real) => own.fixed(annotation::REAL, real.to_bits()),
                    Argument::Text(text) | Argument::Stack(text) => own.number(annotation::TEXT, text_id(text)),
                    Argument::Shape(shape) => {
                        own.number(annotation::TEXT, text_id(&text::shape(*shape).unwrap_or_default()))
                    }
                }
            });
        }
        self.descriptors.push(fields);
        self.write_if_full()
    }

    fn begin_at(&mut self, earliest: Nanos) {
        self.earliest = earliest;
    }

    fn add_group(&mut self, group: &Group) -> io::Result<()> {
        self.pids.push(group.id);
        self.add_track(group_track(self.pids.len() - 1), |own| match group.parent {
            None => own.message(track::PROCESS, |process| {
                process.number(track::PID, group.id.into()).text(track::PROCESS_NAME, &group.name)
            }),
            Some(parent) => own
                .number(track::PARENT, group_track(parent))
                .text(track::NAME, &group.name)
                .number(track::CHILD_ORDERING, track::EXPLICIT_ORDERING),
        })
    }

    fn add_lane(&mut self, lane: &Lane) -> io::Result<()> {
        let pid = self.pids[lane.group];
        self.lanes += 1;
        self.add_track(lane_track(self.lanes - 1), |own| {
            if let LaneKind::Thread = lane.kind {
                return own.message(track::THREAD, |thread| {
                    thread.number(track::PID, pid.into()).number(track::TID, lane.id.into());
                    thread.text(track::THREAD_NAME, &lane.name)
                });
            }
            if let LaneKind::Counter { unit } = &lane.kind {
                own.message(track::COUNTER, |counter| counter.text(track::UNIT_NAME, unit));
            }
            own.number(track::PARENT, group_track(lane.group)).text(track::NAME, &lane.name);
            own.number(track::ORDER, lane.order.into())
        })
    }

    #[inline]
    fn begin(&mut self, slice: &Slice) -> io::Result<()> {
        let kind = if slice.category == Category::Mark { event::INSTANT } else { event::BEGIN };
        add_event(&mut self.waiting, slice.span.start - self.earliest, lane_track(slice.lane), kind, |own| {
            own.number(event::CATEGORY, self.categories[slice.category as usize])
                .fields(&self.descriptors[slice.descriptor]);
            if let Some(correlation) = slice.correlation {
                own.message(event::ANNOTATION, |argument| {
                    argument.number(annotation::NAME, self.correlation_key).number(annotation::NUMBER, correlation)
                });
            }
            slice.arrows_in.clone().for_each(|arrow| _ = own.fixed(event::TERMINATING_FLOW, arrow));
            slice.arrows_out.clone().fold(own, |own, arrow| own.fixed(event::FLOW, arrow))
        });
        self.write_if_full()
    }

    #[inline]
    fn end(&mut self, lane: usize, time: Nanos) -> io::Result<()> {
        add_event(&mut self.waiting, time - self.earliest, lane_track(lane), event::END, |own| own);
        self.write_if_full()
    }

    fn sample(&mut self, lane: usize, time: Nanos, value: f64) -> io::Result<()> {
        add_event(&mut self.waiting, time - self.earliest, lane_track(lane), event::COUNTER, |own| {
            own.fixed(event::COUNTER_VALUE, value.to_bits())
        });
        self.write_if_full()
    }

    fn close(&mut self, notes: &[String]) -> io::Result<()> {
        if !notes.is_empty() {
            self.add_track(NOTES_TRACK, |own| own.text(track::NAME, "gpu-prof warnings"))?;
        }
        for note in notes {
            let (name, category) =
                (self.intern(interned::EVENT_NAMES, note), self.intern(interned::CATEGORIES, "warning"));
            add_event(&mut self.waiting, 0, NOTES_TRACK, event::INSTANT, |own| {
                own.number(event::NAME, name).number(event::CATEGORY, category)
            });
        }
        self.out.write_all(&self.waiting.0)?;
        self.out.flush()
    }
}
