//! Parts as the processes of several hosts would have written them.

use gpu_prof_core::{
    ApiCall, Batch, CallRole, Collective, CommCall, Device, Ending, GpuMetric, GpuWork, Kernel, NO_CORRELATION, Nanos,
    Operator, Range, Span,
};
use gpu_prof_recording::{Checkpoint, Header, Meta, NameTable, PartWriter};

use crate::sandbox::Sandbox;

const WALL_START: Nanos = 1_700_000_000_000_000_000;
pub const US: Nanos = 1000;

/// Every one has the pid 77, and numbers its launches from 1. Times are given since the job began, as they really were.
pub struct Rank {
    part: PartWriter,
    names: NameTable,
    pub events: Batch,
    booted: Nanos,
    launches: u64,
}

impl Rank {
    /// The wall clock of its host is `ahead` of the true time.
    pub fn new(sandbox: &Sandbox, folder: &str, host: &str, rank: u32, ahead: Nanos) -> Rank {
        let booted = host.bytes().map(Nanos::from).sum::<Nanos>() * 1_000_000_000;
        let header = Header {
            job: "job".into(),
            host: host.into(),
            boot_id: format!("boot of {host}"),
            pid: 77,
            environment: [("RANK".into(), rank.to_string())].into(),
            started: booted + Nanos::from(rank),
            started_wall: WALL_START + Nanos::from(rank) + ahead,
            traces_gpu: true,
            ..Header::default()
        };
        std::fs::create_dir_all(sandbox.path(folder)).unwrap();
        let part = PartWriter::create(&sandbox.path(folder), header).unwrap();
        Rank { part, names: NameTable::default(), events: Batch::default(), booted, launches: 0 }
    }

    fn span(&self, [start, end]: [Nanos; 2]) -> Span {
        Span::new(start, end).shifted(self.booted)
    }

    pub fn range(&mut self, name: &str, times: [Nanos; 2]) -> &mut Rank {
        let (span, name) = (self.span(times), self.names.intern(name.as_bytes()));
        self.events.ranges.push(Range { span, thread: 77, end_thread: 77, name, ..Range::default() });
        self
    }

    pub fn operator(&mut self, name: &str, shapes: &str, times: [Nanos; 2]) -> &mut Rank {
        let ([name, shapes], span) = ([name, shapes].map(|text| self.names.intern(text.as_bytes())), self.span(times));
        self.events.operators.push(Operator { span, thread: 77, name, shapes });
        self
    }

    /// Its call takes a nanosecond from `launched`.
    pub fn kernel(&mut self, name: &str, launched: Nanos, times: [Nanos; 2]) -> &mut Rank {
        self.launches += 1;
        let (span, correlation, launch) =
            (self.span([launched, launched + 1]), self.launches, self.names.intern(b"launch"));
        self.events.calls.push(ApiCall {
            span,
            thread: 77,
            correlation,
            name: launch,
            role: CallRole::Launch,
            ..ApiCall::default()
        });
        let work = GpuWork { span: self.span(times), correlation, ..GpuWork::default() };
        self.events.kernels.push(Kernel { work, name: self.names.intern(name.as_bytes()), ..Kernel::default() });
        self
    }

    pub fn collective(&mut self, operation: &str, communicator: &str, sequence: u64, times: [Nanos; 2]) -> &mut Rank {
        let [operation, communicator] = [operation, communicator].map(|name| self.names.intern(name.as_bytes()));
        let (span, sequence) = (self.span([times[0] - 2, times[0]]), Some(sequence));
        let collective = Collective { span, thread: 77, operation, communicator, sequence, ..Collective::default() };
        self.events.collectives.push(Collective { correlation: NO_CORRELATION, ..collective });
        self.kernel("ncclDevKernel", times[0] - 1, times)
    }

    /// A call of MPI's that is the whole of `record`, whose names and times it sets.
    pub fn mpi(&mut self, name: &str, record: Collective, times: [Nanos; 2]) -> &mut Rank {
        let ([name, communicator], span) =
            ([name, "world"].map(|own| self.names.intern(own.as_bytes())), self.span(times));
        self.events.comm_calls.push(CommCall { span, thread: 77, name, communicator, ..CommCall::default() });
        let (thread, correlation) = (77, NO_CORRELATION);
        self.events.collectives.push(Collective {
            span,
            thread,
            correlation,
            operation: name,
            call: name,
            communicator,
            ..record
        });
        self
    }

    /// Describes device 0.
    pub fn device(&mut self, device: Device) -> &mut Rank {
        self.part.add_meta(&[Meta::Device(device)]);
        self
    }

    pub fn state(&mut self, metric: GpuMetric, value: f64, times: [Nanos; 2]) -> &mut Rank {
        let (name, span) = (self.names.intern(metric.counter().name.as_bytes()), self.span(times));
        self.events.add_sampled(span, 0, [(name, Some(value))]);
        self
    }

    /// What it has so far goes into chunks of their own.
    pub fn flush(&mut self) {
        self.part.add_names(self.names.take_new());
        self.part.add_events(&std::mem::take(&mut self.events));
        self.part.flush().unwrap();
    }

    pub fn end(mut self) -> std::path::PathBuf {
        self.flush();
        self.part.add_meta(&[Meta::Checkpoint(Checkpoint {
            ending: Ending::Exited { status: 0 },
            ..Checkpoint::default()
        })]);
        self.part.flush().unwrap();
        let path = self.part.path().to_owned();
        self.part.close();
        path
    }
}
