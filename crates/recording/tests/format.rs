//! What is written comes back, and what is cut or damaged never panics, counts twice or goes unsaid.

use std::fs;
use std::path::{Path, PathBuf};

use gpu_prof_core::*;
use gpu_prof_recording::*;
use gpu_prof_trace::replay;
use proptest::prelude::*;

const STARTED: Nanos = 1000;

fn read(folder: &Path) -> (Run, Batch, Health) {
    let (recording, mut events) = (Recording::open(&[folder]).unwrap(), Batch::default());
    let (run, health) = (recording.run().clone(), replay(recording, &mut events).unwrap());
    (run, events, health)
}

fn has(health: &Health, kind: ProblemKind) -> bool {
    health.concerns.iter().any(|concern| concern.problem.kind == kind)
}

fn writer(folder: &Path) -> PartWriter {
    PartWriter::create(folder, Header { started: STARTED, traces_gpu: true, ..Header::for_this_process("job") })
        .unwrap()
}

fn marker(time: Nanos, name: &str) -> Marker<'_> {
    Marker { time: STARTED + time, thread: 1, domain: b"", name: name.as_bytes() }
}

/// Three flushes, as the agent makes them. Each ends a range and a kernel that the one before left provisional.
fn write_three_flushes(folder: &Path) -> PathBuf {
    let (mut part, mut names, mut ranges) = (writer(folder), NameTable::default(), RangeTracker::default());
    for flush in 1..=3u64 {
        let (mut batch, time) = (Batch::default(), 100 * flush as Nanos);
        let mut checkpoint = Checkpoint { time: STARTED + time, ..Checkpoint::default() };
        let name = names.intern(format!("kernel {flush}").as_bytes());
        if flush > 1 {
            let end = Entry::End { id: flush - 1, time: STARTED + time, thread: 1 };
            ranges.apply(end, |name| names.intern(name), &mut batch);
            let work = GpuWork {
                span: Span::new(STARTED + time, STARTED + time + 7),
                correlation: flush - 1,
                ..Default::default()
            };
            batch.kernels.push(Kernel { work, name, ..Default::default() });
        }
        if flush < 3 {
            let begin = Entry::Begin { id: flush, style: RangeStyle::PushPop, marker: marker(time, "step") };
            ranges.apply(begin, |name| names.intern(name), &mut batch);
            let running = Unfinished::new(WorkKind::Kernel, name, Some(Queue::default()), flush);
            checkpoint.in_flight.oldest.push(running);
        } else {
            checkpoint.ending = Ending::Exited { status: 0 };
        }
        (checkpoint.opened, checkpoint.closed) = ranges.take_changes();
        part.add_names(names.take_new());
        part.add_events(&batch);
        part.add_meta(&[Meta::Checkpoint(checkpoint)]);
        part.flush().unwrap();
    }
    part.path().to_owned()
}

fn assert_nothing_counts_twice(run: &Run, events: &Batch) {
    let unfinished = run.processes.iter().flat_map(|process| &process.losses.in_flight.oldest);
    let mut kernels: Vec<_> =
        events.gpu_work().map(|work| work.correlation).chain(unfinished.map(|w| w.correlation)).collect();
    let mut ranges: Vec<_> = events.ranges.iter().map(|range| range.span.start as u64).collect();
    for ids in [&mut kernels, &mut ranges] {
        ids.sort_unstable();
        assert!(ids.windows(2).all(|pair| pair[0] != pair[1]), "{events:?}");
    }
}

#[test]
fn a_part_cut_at_any_byte_yields_its_whole_chunks_and_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let path = write_three_flushes(folder.path());
    let whole = fs::read(&path).unwrap();
    let mut most_kernels = 0;
    for length in 0..=whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        let (run, events, health) = read(folder.path());
        assert_nothing_counts_twice(&run, &events);
        assert!(events.kernels.len() >= most_kernels);
        most_kernels = events.kernels.len();
        let warned = has(&health, ProblemKind::Damaged) || has(&health, ProblemKind::Incomplete);
        assert_eq!(warned, length < whole.len(), "cut at {length}");
    }
    assert_eq!(most_kernels, 2);
}

#[test]
fn a_flipped_byte_costs_one_chunk_and_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let path = write_three_flushes(folder.path());
    let whole = fs::read(&path).unwrap();
    // Byte 8 would make it a newer version, which is refused instead.
    for at in (0..whole.len()).filter(|&at| at != 8) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x40;
        fs::write(&path, damaged).unwrap();
        let (run, events, health) = read(folder.path());
        assert_nothing_counts_twice(&run, &events);
        assert!(has(&health, ProblemKind::Damaged), "byte {at}");
        assert!(events.kernels.len() + events.ranges.len() >= 3, "byte {at}");
        assert!(events.kernels.iter().all(|kernel| kernel.work.span.duration() == 7));
    }
}

#[test]
fn a_newer_format_is_refused_with_both_versions() {
    let folder = tempfile::tempdir().unwrap();
    let path = write_three_flushes(folder.path());
    let mut bytes = fs::read(&path).unwrap();
    bytes[8] = 9;
    fs::write(&path, bytes).unwrap();
    let message = Recording::open(&[folder.path()]).err().unwrap().to_string();
    assert!(message.contains("version 9") && message.contains("version 2"), "{message}");
}

#[test]
fn the_journal_gives_what_never_reached_the_part_even_across_its_wrap() {
    let folder = tempfile::tempdir().unwrap();
    let mut part = writer(folder.path());
    let journal = Journal::beside(part.path()).unwrap();
    let (long, mut taken) = ("x".repeat(100_000), Vec::new());
    for _ in 0..5 {
        assert_ne!(journal.append(Entry::Mark(marker(1, &long))), Room::None);
    }
    assert_eq!(journal.append(Entry::Mark(marker(1, &long))), Room::None);
    let journal_position = journal.peek(&mut taken);
    part.add_meta(&[Meta::Checkpoint(Checkpoint { journal_position, ..Default::default() })]);
    part.flush().unwrap();
    journal.release(journal_position);

    journal.append(Entry::Begin { id: 1, style: RangeStyle::PushPop, marker: marker(10, "outer") });
    journal.append(Entry::Begin { id: 2, style: RangeStyle::PushPop, marker: marker(20, &long) });
    journal.append(Entry::End { id: 2, time: STARTED + 50, thread: 1 });

    let (run, events, health) = read(folder.path());
    let ranges: Vec<_> =
        events.ranges.iter().map(|range| (run.names.get(range.name), range.span, range.open)).collect();
    assert_eq!(ranges, [(long.as_str(), Span::new(20, 50), false), ("outer", Span::new(10, 50), true)]);
    assert!(events.marks.is_empty() && has(&health, ProblemKind::OpenRanges) && !has(&health, ProblemKind::Damaged));
}

#[test]
fn names_that_the_writer_forgot_are_joined_again() {
    let folder = tempfile::tempdir().unwrap();
    let (mut part, mut names) = (writer(folder.path()), NameTable::default());
    let first = names.intern(b"again");
    part.add_names(names.take_new());
    names = names.successor();
    let second = names.intern(b"again");
    assert_ne!(first, second);
    part.add_names(names.take_new());
    let marks = [first, second].map(|name| Mark { time: STARTED, name, ..Default::default() }).to_vec();
    part.add_events(&Batch { marks, ..Default::default() });
    part.flush().unwrap();
    let (run, events, _) = read(folder.path());
    assert_eq!((events.marks[0].name, run.names.get(events.marks[0].name)), (events.marks[1].name, "again"));
}

fn work() -> impl Strategy<Value = GpuWork> {
    (0..1i64 << 59, 0..1i64 << 59, any::<[u32; 4]>(), any::<u64>()).prop_map(|(start, length, ids, correlation)| {
        GpuWork {
            span: Span::new(start, start + length),
            queue: Queue { device: ids[0], context: ids[1], stream: ids[2], green_context: !ids[2] },
            correlation,
            graph: ids[3],
        }
    })
}

/// One event of each kind from the same numbers, `offset` later.
fn events(seeds: &[(GpuWork, [u32; 10])], offset: Nanos) -> Batch {
    let mut batch = Batch::default();
    for &(work, n) in seeds {
        let span = Span::new(work.span.start + offset, work.span.end + offset);
        let (work, name, thread, bytes) =
            (GpuWork { span, ..work }, NameId::default(), n[0], work.correlation.checked_sub(1 << 62));
        let optional = |index: usize| Some(n[index]).filter(|value| value % 4 != 0);
        let code = |index: usize, variants: u32| i64::from(n[index] % variants);
        let (source, destination) = (MemoryKind::from_code(code(1, 9)), MemoryKind::from_code(code(2, 8)));
        batch.kernels.push(Kernel {
            work,
            name,
            grid: [n[0], n[1], n[2]],
            block: [n[3], n[4], n[5]],
            registers_per_thread: optional(6),
            static_shared_bytes: optional(7),
            dynamic_shared_bytes: optional(8),
            local_bytes_per_thread: optional(9),
            ..Kernel::default()
        });
        let kind = CopyKind::from_code(code(0, 14));
        batch.copies.push(Memcpy {
            work,
            bytes,
            kind,
            source,
            destination,
            devices: [n[3], n[4]],
            ..Memcpy::default()
        });
        batch.memsets.push(Memset { work, bytes, value: n[0], memory: source, ..Memset::default() });
        let (layer, role) = (ApiLayer::from_code(code(1, 2)), CallRole::from_code(code(2, 9)));
        batch.calls.push(ApiCall {
            span,
            thread,
            correlation: work.correlation,
            name,
            layer,
            role,
            result: optional(3),
            stack: name,
        });
        let style = RangeStyle::from_code(code(2, 2));
        batch.ranges.push(Range { span, thread, end_thread: n[1], domain: name, name, style, open: n[3] % 2 == 0 });
        batch.marks.push(Mark { time: span.start, thread, domain: name, name });
        let (correlation, sequence, ranks) = (work.correlation, optional(4).map(u64::from), optional(5));
        batch.collectives.push(Collective {
            span,
            thread,
            correlation,
            sequence,
            bytes,
            ranks,
            ..Collective::default()
        });
        let (value, grid) = (MetricValue::new(f64::from_bits(correlation)), [n[0], n[1], n[2]]);
        batch.measurements.push(Measurement { work, kernel: name, grid, block: [n[3]; 3], counter: name, value });
        batch.operators.push(Operator { span, thread, name, shapes: name });
        batch.samples.push(Sample { span, device: n[0], counter: name, value });
    }
    batch
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_field_comes_back(seeds in prop::collection::vec((work(), any::<[u32; 10]>()), 0..40)) {
        let folder = tempfile::tempdir().unwrap();
        let mut part = writer(folder.path());
        part.add_events(&events(&seeds, STARTED));
        part.flush().unwrap();
        prop_assert_eq!(read(folder.path()).1, events(&seeds, 0));
    }
}

#[test]
fn a_merged_file_that_is_cut_or_damaged_anywhere_yields_the_rest_and_a_warning() {
    let (folder, mut whole) = (tempfile::tempdir().unwrap(), Vec::new());
    write_three_flushes(folder.path());
    replay(Recording::open(&[folder.path()]).unwrap(), &mut PackWriter::new(&mut whole)).unwrap();
    let path = folder.path().join("merged");
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let (packed, mut events) = (Packed::open(&path).unwrap(), Batch::default());
        let (run, health) = (packed.run().clone(), replay(packed, &mut events).unwrap());
        assert_nothing_counts_twice(&run, &events);
        (events.len(), has(&health, ProblemKind::Damaged))
    };
    assert_eq!(read(&whole), (4, false));
    assert_eq!(read(&whole[..whole.len() - 1]), (4, true));
    // Byte 8 would make it a newer version, which is refused instead.
    for at in (0..whole.len()).filter(|&at| at != 8) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x40;
        assert!(read(&whole[..at]).1 && matches!(read(&damaged), (2 | 4, true)), "byte {at}");
    }
}
