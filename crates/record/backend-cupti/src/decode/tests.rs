//! On buffers from an H100, saved by `tests/workloads/capture_records.cpp` under CUPTI 12.4 and 13.0.

use std::cell::RefCell;
use std::collections::BTreeMap;

use gpu_prof_core::{CopyKind, MemoryKind, Names};
use gpu_prof_strings::symbol;

use super::*;
use crate::layout::Version;

const ZOO: [&[u8]; 2] =
    [include_bytes!("../../fixtures/timeline_zoo-12.4.bin"), include_bytes!("../../fixtures/timeline_zoo-13.0.bin")];
const IN_FLIGHT: [&[u8]; 2] =
    [include_bytes!("../../fixtures/in_flight-12.4.bin"), include_bytes!("../../fixtures/in_flight-13.0.bin")];

struct SavedBuffer {
    address: usize,
    returned: bool,
    bytes: Vec<u8>,
}

#[derive(Default)]
struct Capture {
    version: u32,
    buffers: Vec<SavedBuffer>,
    texts: BTreeMap<usize, Vec<u8>>,
    call_names: BTreeMap<(u32, u32), String>,
    sizes: BTreeMap<u32, usize>,
    names: RefCell<Names>,
}

impl Lookup for Capture {
    fn capture_of(&self, _: u64, _: u64) -> gpu_prof_core::Capture {
        Default::default()
    }

    fn record_size(&self, kind: u32) -> Option<usize> {
        self.sizes.get(&kind).copied()
    }

    fn call_name(&self, layer: ApiLayer, id: u32) -> Option<String> {
        let kind = if layer == ApiLayer::Runtime {
            cupti_sys::CUPTI_ACTIVITY_KIND_RUNTIME
        } else {
            cupti_sys::CUPTI_ACTIVITY_KIND_DRIVER
        };
        self.call_names.get(&(kind, id)).cloned()
    }

    fn text(&self, pointer: usize) -> Vec<u8> {
        self.texts[&pointer].clone()
    }

    fn intern(&self, name: &[u8]) -> NameId {
        self.names.borrow_mut().intern_bytes(name)
    }

    fn may_overlap(&self, _: &[u8]) -> bool {
        false
    }
}

impl Capture {
    fn parse(mut file: &[u8]) -> Capture {
        let mut capture = Capture::default();
        while !file.is_empty() {
            let (tag, length) = (Fields(file).u32(0), Fields(file).u32(4) as usize);
            let body = &file.split_off(..8 + length).unwrap()[8..];
            let (first, second, rest) = (Fields(body).u32(0), Fields(body).u32(4), body.get(8..).unwrap_or_default());
            let address = first as usize | (second as usize) << 32;
            match tag {
                0 => capture.version = first,
                1 => capture.buffers.push(SavedBuffer { address, returned: true, bytes: rest.to_vec() }),
                2 => capture.buffers.push(SavedBuffer { address, returned: false, bytes: [rest, &[0; 512]].concat() }),
                3 => drop(capture.texts.insert(address, rest.to_vec())),
                4 => drop(capture.call_names.insert((first, second), String::from_utf8(rest.to_vec()).unwrap())),
                _ => drop(capture.sizes.insert(first, second as usize)),
            }
        }
        capture
    }

    fn decoder(&self, calls: Calls) -> Decoder {
        Decoder::new(Version(self.version).layout().unwrap(), What { gpu: true, calls, ..What::default() })
    }

    /// Decodes the chosen buffers in order, and returns what was in flight after each.
    fn decode(&self, wanted: Calls, chosen: impl Fn(&SavedBuffer) -> bool) -> (Decoded, Vec<InFlight>) {
        let mut decoder = self.decoder(wanted);
        let (mut out, mut held, mut states) = (Decoded::default(), BTreeMap::<usize, Progress>::new(), Vec::new());
        for SavedBuffer { address, returned, bytes } in self.buffers.iter().filter(|buffer| chosen(buffer)) {
            let view = if *returned { View::Returned(bytes) } else { View::InPlace { first: bytes, second: bytes } };
            decoder.decode(view, held.entry(*address).or_default(), self, &mut out);
            states.push(in_flight(held.values()));
        }
        assert_eq!(out.unknown_kind, None);
        (out, states)
    }

    fn name(&self, id: NameId) -> String {
        symbol::base_name(self.names.borrow().get(id))
    }

    fn tally(&self, ids: impl Iterator<Item = NameId>) -> String {
        let mut counts = BTreeMap::new();
        ids.for_each(|id| *counts.entry(self.name(id)).or_insert(0) += 1);
        counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
    }
}

#[test]
fn kernels_have_their_names_shapes_and_launches() {
    for capture in ZOO.map(Capture::parse) {
        let Batch { kernels, calls, .. } = capture.decode(Calls::Working, |_| true).0.batch;
        let tally = capture.tally(kernels.iter().map(|kernel| kernel.name));
        assert_eq!(tally, "in_graph 15, inside 2, outside 1, scale 12, tile 1, warm 1");

        let tile = kernels.iter().find(|kernel| capture.name(kernel.name) == "tile").unwrap();
        assert_eq!((tile.grid, tile.block, tile.work.queue.stream), ([1, 1, 1], [16, 16, 1], 7));
        assert_eq!(
            [tile.static_shared_bytes, tile.dynamic_shared_bytes, tile.registers_per_thread],
            [1024, 2048, 16].map(Some)
        );
        for kernel in &kernels {
            let launch = calls.iter().find(|call| call.correlation == kernel.work.correlation).unwrap();
            let in_graph = capture.name(kernel.name) == "in_graph";
            assert_eq!(launch.role, if in_graph { CallRole::GraphLaunch } else { CallRole::Launch });
            assert_eq!(kernel.work.graph != 0, in_graph);
            assert!((300..20_000).contains(&kernel.work.span.duration()), "{kernel:?}");
        }
    }
}

#[test]
fn copies_memsets_and_the_device_are_read() {
    use CopyKind::*;
    use MemoryKind::*;
    for capture in ZOO.map(Capture::parse) {
        let Decoded { batch, devices, .. } = capture.decode(Calls::None, |_| true).0;
        let copies: Vec<_> =
            batch.copies.iter().map(|copy| (copy.kind, copy.source, copy.destination, copy.bytes.unwrap())).collect();
        let expected = [
            (HostToDevice, Pageable, Device, 4 << 20),
            (HostToDevice, Pinned, Device, 4 << 20),
            (DeviceToDevice, Device, Device, 4 << 20),
            (DeviceToHost, Device, Pageable, 4 << 20),
        ];
        assert_eq!(copies, expected);
        assert_eq!(
            batch.memsets.iter().map(|set| (set.bytes.unwrap(), set.value, set.memory)).collect::<Vec<_>>(),
            [(4 << 20, 0, Device)]
        );
        assert!(batch.calls.is_empty());

        let [device] = &devices[..] else { panic!("{devices:?}") };
        assert_eq!(
            (&*device.name, &*device.architecture, device.multiprocessors),
            ("NVIDIA H100 80GB HBM3", "sm_90", 132)
        );
        assert_eq!((device.memory_bytes_per_second / 1_000_000_000, device.l2_cache_bytes), (3352, 50 << 20));
    }
}

#[test]
fn whole_kinds_of_calls_are_filtered_to_the_working_ones() {
    for capture in ZOO.map(Capture::parse) {
        let tally = |wanted| capture.tally(capture.decode(wanted, |_| true).0.batch.calls.iter().map(|call| call.name));
        assert_eq!(
            tally(Calls::Working),
            "cudaDeviceSynchronize_v3020 3, cudaGraphLaunch_v10000 5, cudaHostAlloc_v3020 1, cudaLaunchKernel_v7000 20, \
             cudaMalloc_v3020 2, cudaMemcpyAsync_v3020 1, cudaMemcpy_v3020 3, cudaMemset_v3020 1, \
             cudaStreamBeginCapture_v10000 1, cudaStreamEndCapture_v10000 1, cudaStreamSynchronize_v3020 4"
        );
        assert!(tally(Calls::All).contains("cudaStreamCreateWithFlags_v5000 4"));
    }
}

#[test]
fn a_held_buffer_shows_what_is_running_and_gives_each_record_once() {
    for capture in IN_FLIGHT.map(Capture::parse) {
        let (both_ways, states) = capture.decode(Calls::Working, |_| true);
        let held = states.iter().find(|state| state.behind == 5).unwrap();
        assert_eq!(capture.tally(held.oldest.iter().map(|work| work.name)), "spin 1");
        assert_eq!(capture.tally(held.later.iter().map(|work| work.name)), "quick 5");
        assert_eq!(states.last(), Some(&InFlight::default()));

        let in_place = capture.decode(Calls::Working, |buffer| !buffer.returned).0.batch;
        assert_eq!(in_place.calls.iter().filter(|call| call.role == CallRole::Launch).count(), 6);
        let returned = capture.decode(Calls::Working, |buffer| buffer.returned).0.batch;
        assert_eq!(capture.tally(returned.kernels.iter().map(|kernel| kernel.name)), "quick 5, spin 1");
        assert_eq!((both_ways.batch.counts(), &both_ways.batch.kernels), (returned.counts(), &returned.kernels));
        assert!((499_000_000..501_000_000).contains(&returned.kernels[0].work.span.duration()));
    }
}

#[test]
fn a_record_that_finishes_between_the_two_copies_waits_for_the_next_reading() {
    let capture = Capture::parse(IN_FLIGHT[1]);
    let held = capture.buffers.iter().rfind(|buffer| !buffer.returned).unwrap();
    let returned = capture.buffers.iter().find(|buffer| buffer.returned && buffer.address == held.address).unwrap();
    let mut decoder = capture.decoder(Calls::None);
    let (mut progress, mut out) = (Progress::default(), Decoded::default());
    decoder.decode(View::InPlace { first: &held.bytes, second: &returned.bytes }, &mut progress, &capture, &mut out);
    assert_eq!(out.batch.kernels.len(), 0);
    decoder.decode(View::Returned(&returned.bytes), &mut progress, &capture, &mut out);
    assert_eq!(out.batch.kernels.len(), 6);
}
