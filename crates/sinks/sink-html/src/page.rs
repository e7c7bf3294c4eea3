//! The canvas that gathers the timeline, and at its end writes the page.

use std::io::{self, Write};

use gpu_prof_core::{Nanos, Run};
use gpu_prof_timeline::{Canvas, Group, Lane, Slice, SliceDescriptor};
use gpu_prof_trace::InRange;
use serde_json::{Value, json};

use crate::block::Block;
use crate::descriptors::Descriptors;
use crate::detail::Detail;
use crate::document::Document;
use crate::landmarks::Landmarks;
use crate::overview;
use crate::tracks::Tracks;

const MOST_BYTES: usize = 19_000_000;

type Described<'a> = &'a dyn Fn() -> Option<io::Result<(Value, Landmarks)>>;

pub struct Page<'a> {
    out: &'a mut dyn Write,
    /// Waits for all that the page shows beside the timeline.
    described: Described<'a>,
    description: Value,
    /// That of describing, which is told at the end.
    outcome: io::Result<()>,
    is_simulated: bool,
    descriptors: Descriptors,
    tracks: Tracks,
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, described: Described<'a>) -> Self {
        Page {
            out,
            described,
            description: json!({}),
            outcome: Ok(()),
            is_simulated: false,
            descriptors: Descriptors::default(),
            tracks: Tracks::default(),
        }
    }

    fn document_within(&mut self, bytes: usize) -> io::Result<Document> {
        loop {
            let document = self.document()?;
            if document.bytes() <= bytes || !self.tracks.shrink() {
                return Ok(document);
            }
        }
    }

    fn document(&mut self) -> io::Result<Document> {
        let descriptors = self.descriptors.choose(self.tracks.slices(), |name| self.tracks.index.count_of(name));
        let mut blocks = Vec::new();
        self.description["tracks"] =
            self.tracks.encode(|descriptor| descriptors.numbers[descriptor as usize], &mut blocks).into();
        self.description["names"] = descriptors.names.into();
        self.description["variants"] = descriptors.variants.into();
        self.description["frames"] = descriptors.frames.into();
        self.description["detailed"] = self.tracks.detailed().into();
        self.description["timelineNotes"] = self.tracks.note().into_iter().chain(descriptors.note).collect();
        Document::new(&self.description, &blocks, self.is_simulated)
    }
}

impl Canvas for Page<'_> {
    /// As in `stats -r tree`, so that the range around `backward()` has the kernels of autograd's thread.
    const IN_RANGE: InRange = InRange::AnyThread;

    fn open(&mut self, run: &Run) -> io::Result<()> {
        (self.is_simulated, self.description["facts"]) = (run.is_simulated(), overview::facts(run).into());
        Ok(())
    }

    fn add_descriptor(&mut self, descriptor: &SliceDescriptor) -> io::Result<()> {
        self.descriptors.add(descriptor);
        self.tracks.index.add_descriptor(&descriptor.name);
        Ok(())
    }

    /// The page keeps the run's own times, so that they can be given to `--from` and `--to`. What is to keep its
    /// detail has to be known before the first slice.
    fn begin_at(&mut self, _: Nanos) {
        match (self.described)() {
            Some(Ok((Value::Object(described), landmarks))) => {
                described.into_iter().for_each(|(key, value)| self.description[key] = value);
                (self.tracks.detail, self.description["landmarks"]) =
                    (Detail::new(&landmarks.detailed), landmarks.steps.into());
            }
            other => self.outcome = other.transpose().map(drop),
        }
    }

    fn add_group(&mut self, group: &Group) -> io::Result<()> {
        self.tracks.add_group(group);
        Ok(())
    }

    fn add_lane(&mut self, lane: &Lane) -> io::Result<()> {
        self.tracks.add_lane(lane);
        Ok(())
    }

    fn begin(&mut self, slice: &Slice) -> io::Result<()> {
        self.tracks.begin(slice.lane, Block::of_slice(slice), slice.work);
        Ok(())
    }

    fn end(&mut self, lane: usize, _: Nanos) -> io::Result<()> {
        self.tracks.end(lane);
        Ok(())
    }

    fn sample(&mut self, lane: usize, time: Nanos, value: f64) -> io::Result<()> {
        self.tracks.begin(lane, Block::of_sample(time, value), None);
        Ok(())
    }

    fn close(&mut self, notes: &[String]) -> io::Result<()> {
        std::mem::replace(&mut self.outcome, Ok(()))?;
        // The notice of a simulation comes first, and has a place of its own on the page.
        self.description["warnings"] = overview::warnings(&notes[usize::from(self.is_simulated)..]).into();
        self.document_within(MOST_BYTES)?.write(self.out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_that_do_not_compress_are_merged_until_the_page_fits() {
        let out = &mut io::sink();
        let mut page = Page { tracks: Tracks::with_counters(1, 1), ..Page::new(out, &|| None) };
        let limit = page.document().unwrap().bytes() + 50_000;
        (0..20_000).for_each(|time| page.sample(0, time, (time as f64).sin()).unwrap());
        assert!(page.document().unwrap().bytes() > limit);
        assert!((limit - 40_000..=limit).contains(&page.document_within(limit).unwrap().bytes()));
    }
}
