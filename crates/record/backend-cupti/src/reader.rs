//! Moves records from CUPTI's buffers to the agent.

use gpu_prof_core::{AfterFault, ApiLayer, Capture, Fact, Host, InFlight, NameId};
use rustc_hash::FxHashMap;

use crate::decode::{self, Decoded, Decoder, Lookup, Progress, View};
use crate::faults::Faults;
use crate::ffi::Cupti;
use crate::ffi::memory::{self, BUFFER_BYTES};
use crate::graphs::Graphs;
use crate::launches::Launches;
use crate::problems;
use crate::sharing::{Correlations, Sharing};

/// No record is longer, so a buffer with less room left is full.
const LONGEST_RECORD: usize = 512;

#[derive(Clone, Copy)]
pub struct Ends<'a> {
    pub cupti: &'a Cupti,
    pub host: &'a dyn Host,
    pub faults: &'a Faults,
    pub launches: &'a Launches,
    pub graphs: &'a Graphs,
    pub replays: &'a Correlations,
    pub sharing: &'a Sharing,
}

impl Lookup for Ends<'_> {
    fn record_size(&self, kind: u32) -> Option<usize> {
        self.cupti.record_size(kind)
    }

    fn call_name(&self, layer: ApiLayer, id: u32) -> Option<String> {
        self.cupti.call_name(layer, id)
    }

    fn text(&self, pointer: usize) -> Vec<u8> {
        memory::text(pointer)
    }

    fn intern(&self, name: &[u8]) -> NameId {
        self.host.intern(name)
    }

    fn may_overlap(&self, kernel: &[u8]) -> bool {
        self.launches.may_overlap(kernel)
    }

    fn capture_of(&self, node: u64, correlation: u64) -> Capture {
        self.graphs.capture_of(node, correlation)
    }
}

impl Ends<'_> {
    /// To be called when the records that are about to be decoded exist.
    fn update(self, decoder: &mut Decoder) {
        let (sharing, newest) = (self.sharing, decoder.last_correlation);
        decoder.replays = self.replays.filter(newest);
        let theirs = sharing.theirs.filter(newest);
        (decoder.ours, decoder.client) = (sharing.ours.filter(newest), sharing.wanted().map(|wanted| (wanted, theirs)));
    }
}

pub struct Reader {
    pub decoder: Decoder,
    /// The flush under way is the last, so what has no times now will never have them.
    pub abandoning: bool,
    /// Our trace has ended, and records are read only for the program's own profiler.
    pub is_closed: bool,
    /// A call has failed because a kernel had gone wrong.
    pub has_faulted: bool,
    pub after_fault: AfterFault,
    held: FxHashMap<usize, Progress>,
    abandoned: Vec<Progress>,
    reported: InFlight,
    copies: [Vec<u8>; 2],
    decoded: Decoded,
}

impl Reader {
    pub fn new(decoder: Decoder) -> Self {
        let (abandoning, is_closed, has_faulted, after_fault, held, abandoned, reported, decoded) = Default::default();
        // Not zeroes, which would get their pages only at the first stall, hours into a run.
        let copies = [(); 2].map(|()| vec![1; BUFFER_BYTES]);
        Reader { decoder, abandoning, is_closed, has_faulted, after_fault, held, abandoned, reported, copies, decoded }
    }

    /// The events of a scratch buffer are only counted.
    pub fn read_returned(&mut self, address: usize, bytes: &[u8], is_scratch: bool, ends: Ends<'_>) {
        ends.update(&mut self.decoder);
        let mut progress = self.held.remove(&address).unwrap_or_default();
        let view = if self.abandoning { View::Abandoned(bytes) } else { View::Returned(bytes) };
        self.decoder.decode(view, &mut progress, &ends, &mut self.decoded);
        if self.abandoning {
            self.abandoned.push(progress);
        }
        if is_scratch {
            ends.host.report(Fact::Dropped(self.decoded.batch.len() as u64));
            self.decoded.batch.clear();
        }
        self.hand_over(ends);
    }

    /// Returns whether the buffer has gained records.
    pub fn read_in_place(&mut self, address: usize, ends: Ends<'_>) -> bool {
        let progress = self.held.entry(address).or_default();
        let kind_at = |offset| {
            let mut kind = [0; 4];
            memory::read(address + offset, &mut kind);
            u32::from_ne_bytes(kind)
        };
        let walked = progress.walked;
        // Hundreds of full buffers can wait behind one long kernel, and copying them all each time would be dear.
        if walked + LONGEST_RECORD > BUFFER_BYTES && progress.is_stalled(kind_at) {
            return false;
        }
        if !self.copies.iter_mut().all(|copy| memory::read(address, copy)) {
            return false;
        }
        ends.update(&mut self.decoder);
        let [first, second] = &self.copies;
        self.decoder.decode(View::InPlace { first, second }, progress, &ends, &mut self.decoded);
        let has_grown = progress.walked > walked;
        self.hand_over(ends);
        has_grown
    }

    pub fn in_flight(&self) -> InFlight {
        decode::in_flight(self.held.values().chain(&self.abandoned))
    }

    pub fn report_in_flight(&mut self, Ends { host, faults, .. }: Ends<'_>) {
        let mut in_flight = InFlight { after_fault: self.after_fault, ..self.in_flight() };
        if !self.after_fault.is_unknown() {
            faults.add_evidence(&mut in_flight);
        }
        if in_flight != InFlight::default() || self.reported != in_flight {
            host.report(Fact::InFlight(in_flight.clone()));
            self.reported = in_flight;
        }
    }

    fn hand_over(&mut self, Ends { cupti, host, faults, sharing, .. }: Ends<'_>) {
        let decoded = &mut self.decoded;
        if !decoded.for_client.is_empty() {
            sharing.add(&mut decoded.for_client);
        }
        if self.is_closed {
            return *decoded = Decoded::default();
        }
        decoded.devices.drain(..).for_each(|device| host.report(Fact::Device(device)));
        if let Some((call, result)) = decoded.fault.take().filter(|_| !self.has_faulted) {
            self.has_faulted = true;
            host.report(Fact::Problem(problems::fault(&call, result, faults.has_asserted())));
        }
        if let Some(kind) = decoded.unknown_kind.take() {
            host.report(Fact::Problem(problems::unknown_record(cupti, kind)));
        }
        if !decoded.batch.is_empty() {
            host.submit(&mut decoded.batch);
        }
    }
}
