//! The messages of pprof's `profile.proto`, as far as they are used.

use std::io::{self, Write};

use gpu_prof_analysis::{StackTimes, live_at_peak};
use gpu_prof_core::{Frame, Health, Names};
use gpu_prof_trace::Trace;
use prost::Message;
use rustc_hash::FxHashMap;

use crate::{Weight, frames};

/// Each text is an index into `strings`.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, repeated, tag = "13")]
    comments: Vec<i64>,
    #[prost(int64, tag = "14")]
    default_sample_type: i64,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    file: i64,
}

#[derive(Default)]
struct Builder<'a> {
    profile: Profile,
    strings: Names,
    locations: FxHashMap<Frame<'a>, u64>,
    functions: FxHashMap<[i64; 2], u64>,
}

impl<'a> Builder<'a> {
    fn text(&mut self, text: &str) -> i64 {
        self.strings.intern(text).0.into()
    }

    fn location(&mut self, frame: Frame<'a>) -> u64 {
        if let Some(&id) = self.locations.get(&frame) {
            return id;
        }
        let ([name, file], next) =
            ([frame.function, frame.file].map(|own| self.text(own)), self.functions.len() as u64 + 1);
        let function = *self.functions.entry([name, file]).or_insert(next);
        self.profile.functions.extend((function == next).then_some(Function { id: next, name, file }));
        let id = self.locations.len() as u64 + 1;
        self.profile.locations.push(Location { id, lines: vec![Line { function, line: frame.line.into() }] });
        *self.locations.entry(frame).or_insert(id)
    }
}

/// It has every weight, and readers show `weight` first.
pub fn write(trace: &Trace, weight: Weight, out: &mut dyn Write) -> io::Result<Health> {
    let ((times, health), run) = (StackTimes::of(trace)?, trace.run());
    let (all, mut builder) = (times.each(trace), Builder::default());
    for (stack, work, own) in &all {
        let locations =
            frames(*stack, work.as_deref(), run.is_simulated()).map(|frame| builder.location(frame)).collect();
        let values = vec![own.gpu, own.idle, own.wait, own.operations as i64, 0];
        builder.profile.samples.push(Sample { locations, values });
    }
    for (stack, bytes) in live_at_peak(trace)? {
        let locations = frames(stack, None, run.is_simulated()).map(|frame| builder.location(frame)).collect();
        builder
            .profile
            .samples
            .push(Sample { locations, values: vec![0, 0, 0, 0, bytes.try_into().unwrap_or(i64::MAX)] });
    }
    let of_time = [Weight::Gpu, Weight::Idle, Weight::Wait].map(|own| (own.name(), "nanoseconds"));
    let types = of_time.into_iter().chain([("operations", "count"), (Weight::Memory.name(), "bytes")]);
    let sample_types =
        types.map(|(name, unit)| ValueType { name: builder.text(name), unit: builder.text(unit) }).collect();
    let comments = health.notes(run).iter().map(|note| builder.text(note)).collect();
    let (default_sample_type, time_nanos) = (builder.text(weight.name()), run.wall_origin);
    let strings = builder.strings.iter().map(|(_, text)| text.to_owned()).collect();
    let profile = Profile { sample_types, strings, time_nanos, comments, default_sample_type, ..builder.profile };
    out.write_all(&profile.encode_to_vec())?;
    Ok(health)
}
