//! The columns and rows of each table.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use gpu_prof_core::{
    AnyEvent, ApiLayer, CopyKind, GpuWork, Kernel, Kinds, Measurement, NameForm, NameId, Nanos, Process, ProcessId,
    RangeStyle, Run, Span,
};
use gpu_prof_strings::symbol;
use gpu_prof_trace::{EventSorter, Launch, Trace};
use rustc_hash::FxHashMap;

use super::table::{Cell, Row, Table};

const RESULTS: &str = "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,\
    Arch_VGPR,Accum_VGPR,SGPR,Wave_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Correlation_ID";

/// Which are wanted. Measured launches always are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tables {
    pub runtime_calls: bool,
    pub driver_calls: bool,
    /// Kernels, copies and memsets.
    pub operations: bool,
    pub copies: bool,
    pub markers: bool,
    pub kernels: bool,
}

pub struct Dispatch {
    /// Its place among the launches of its process, from 0.
    pub number: u64,
    pub kernel: Kernel,
    thread: Option<u32>,
    values: Vec<Measurement>,
}

pub struct Layout<'a> {
    trace: &'a Trace,
    run: &'a Run,
    id: ProcessId,
    pub process: &'a Process,
    form: NameForm,
    kernel_names: RefCell<FxHashMap<NameId, Rc<str>>>,
}

fn command(kind: CopyKind) -> &'static str {
    use CopyKind::*;
    match kind {
        HostToDevice | HostToArray | UnifiedHostToDevice => "CopyHostToDevice",
        DeviceToHost | ArrayToHost | UnifiedDeviceToHost => "CopyDeviceToHost",
        HostToHost | Unknown => "Copy",
        _ => "CopyDeviceToDevice",
    }
}

impl<'a> Layout<'a> {
    pub fn new(trace: &'a Trace, id: ProcessId, form: NameForm) -> Self {
        let run = trace.run();
        Layout { trace, run, id, process: &run.processes[id.0], form, kernel_names: RefCell::default() }
    }

    /// Some may have no rows. `admits` chooses among the kernels that were not measured.
    pub fn tables(&'a self, wanted: Tables, admits: &'a dyn Fn(&Dispatch) -> bool) -> Vec<Table<'a>> {
        const CALLS: &str = "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID";
        const OPERATIONS: &str = "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID";
        const COPIES: &str = "Domain,Operation,Start_Timestamp,Stop_Timestamp,Correlation_ID";
        let is_wanted = move |dispatch: &Dispatch| !dispatch.values.is_empty() || wanted.kernels && admits(dispatch);
        let mut results = Table::new("results", RESULTS, move |row| self.results(&is_wanted, row));
        results.columns.extend(self.process.hardware_counters().map(|counter| counter.name.clone()));
        let tables = [
            (
                wanted.runtime_calls,
                Table::new("hip_api_trace", CALLS, |row| self.calls("HIP_API_DOMAIN", ApiLayer::Runtime, row)),
            ),
            (
                wanted.driver_calls,
                Table::new("hsa_api_trace", CALLS, |row| self.calls("HSA_API_DOMAIN", ApiLayer::Driver, row)),
            ),
            (wanted.operations, Table::new("hcc_ops_trace", OPERATIONS, |row| self.operations(row))),
            (wanted.copies, Table::new("async_copy_trace", COPIES, |row| self.copies(row))),
            (wanted.markers, Table::new("roctx_trace", "Domain,ROCTX_ID,Message,Timestamp", |row| self.markers(row))),
            (true, results),
        ];
        tables.into_iter().filter(|&(is_wanted, _)| is_wanted).map(|(_, table)| table).collect()
    }

    /// Since 1970, so that the files of several runs line up.
    fn time(&self, time: Nanos) -> Cell {
        Cell::Integer(self.run.wall_origin.saturating_add(time))
    }

    fn timed(&self, mut cells: Vec<Cell>, span: Span, correlation: u64) -> Vec<Cell> {
        cells.extend([self.time(span.start), self.time(span.end), Cell::of(Some(correlation))]);
        cells
    }

    fn kernel_name(&self, name: NameId) -> Cell {
        let shown = || self.run.names.kernel(name, self.form).into();
        Cell::Name(self.kernel_names.borrow_mut().entry(name).or_insert_with(shown).clone())
    }

    fn calls(&self, domain: &'static str, layer: ApiLayer, row: Row<'_>) -> io::Result<()> {
        self.trace.each_by_start(self.id, Kinds::CALLS, |event| match event {
            AnyEvent::ApiCall(call) if call.layer == layer => {
                let name = Cell::Name(symbol::call_name(self.run.names.get(call.name)).into());
                row(self.timed(vec![Cell::Word(domain), name], call.span, call.correlation))
            }
            _ => Ok(()),
        })
    }

    fn operations(&self, row: Row<'_>) -> io::Result<()> {
        let mut sorter = EventSorter::new(self.trace.scratch());
        let mut add = |event: &AnyEvent| sorter.push([event.span().start, event.to_row().0.into(), 0], 0, event);
        self.dispatches(|own| add(&AnyEvent::Kernel(own.kernel)))?;
        self.trace.each_event(self.id, Kinds::TRANSFERS, add)?;
        sorter.drain(|_, event| {
            let (operation, name) = match event {
                AnyEvent::Kernel(kernel) => ("KernelExecution", self.kernel_name(kernel.name)),
                AnyEvent::Memcpy(copy) => (command(copy.kind), Cell::Empty),
                _ => ("FillBuffer", Cell::Empty),
            };
            let cells = vec![Cell::Word("HIP_OPS_DOMAIN"), Cell::Name(operation.into()), name];
            event.work().map_or(Ok(()), |work| row(self.timed(cells, work.span, work.correlation)))
        })
    }

    fn copies(&self, row: Row<'_>) -> io::Result<()> {
        self.trace.each_by_start(self.id, Kinds::COPIES, |event| {
            let AnyEvent::Memcpy(copy) = event else { return Ok(()) };
            let cells = vec![Cell::Word("HSA_OPS_DOMAIN"), Cell::Name(command(copy.kind).into())];
            row(self.timed(cells, copy.work.span, copy.work.correlation))
        })
    }

    /// An end has no text, and only a range that was started has an id.
    fn markers(&self, row: Row<'_>) -> io::Result<()> {
        let ([mut ranges, mut edges], mut number) = ([(); 2].map(|()| EventSorter::new(self.trace.scratch())), 0);
        // Rows of one time have an outer range begin first, and marks last.
        self.trace.each_event(self.id, Kinds::MARKERS, |event| match event {
            AnyEvent::Range(range) => ranges.push([range.span.start, -range.span.end, 0], 0, event),
            _ => edges.push([event.span().start, 1, 0], 0, event),
        })?;
        ranges.drain(|_, event| {
            number += 1;
            edges.push([event.span().start, 0, 0], number << 1, event)?;
            let is_open = matches!(event, AnyEvent::Range(range) if range.open);
            if is_open { Ok(()) } else { edges.push([event.span().end, 0, 0], number << 1 | 1, event) }
        })?;
        edges.drain(|tag, event| {
            let (id, domain, name) = match *event {
                AnyEvent::Range(own) => {
                    (if own.style == RangeStyle::StartEnd { tag >> 1 } else { 0 }, own.domain, own.name)
                }
                AnyEvent::Mark(own) => (0, own.domain, own.name),
                _ => return Ok(()),
            };
            let (text, time) = match tag & 1 {
                0 => (Cell::Name(self.run.names.marker(domain, name).into()), event.span().start),
                _ => (Cell::Empty, event.span().end),
            };
            row(vec![Cell::Word("ROCTX_DOMAIN"), Cell::of(Some(id)), text, self.time(time)])
        })
    }

    /// In the order of their launches.
    fn dispatches(&self, mut each: impl FnMut(Dispatch) -> io::Result<()>) -> io::Result<()> {
        let measurement = |event: &AnyEvent| if let AnyEvent::Measurement(own) = event { Some(*own) } else { None };
        let launch = |event: &AnyEvent| measurement(event).map(|own| (own.work, own.kernel));
        let mut numbers = 0..;
        self.trace.each_launch(self.id, Kinds::KERNELS.and(Kinds::MEASUREMENTS), |calls, work| {
            let thread = Launch::Last.pick(calls, |own| (own.span, own.thread, own.role)).map(|at| calls[at].thread);
            for (events, number) in
                work.chunk_by(|a, b| launch(a).is_some() && launch(a) == launch(b)).zip(&mut numbers)
            {
                let kernel = match events[0] {
                    AnyEvent::Kernel(kernel) => kernel,
                    AnyEvent::Measurement(Measurement { work, kernel: name, grid, block, .. }) => {
                        Kernel { work, name, grid, block, ..Kernel::default() }
                    }
                    _ => continue,
                };
                each(Dispatch { number, kernel, thread, values: events.iter().filter_map(measurement).collect() })?;
            }
            Ok(())
        })
    }

    fn results(&self, is_wanted: &dyn Fn(&Dispatch) -> bool, row: Row<'_>) -> io::Result<()> {
        self.dispatches(|dispatch| if is_wanted(&dispatch) { row(self.result(dispatch)) } else { Ok(()) })
    }

    fn result(&self, Dispatch { number, kernel, thread, values }: Dispatch) -> Vec<Cell> {
        let size = |shape: [u32; 3]| shape.into_iter().map(u128::from).product::<u128>();
        let GpuWork { span, queue, correlation, .. } = kernel.work;
        let shared = [kernel.static_shared_bytes, kernel.dynamic_shared_bytes]
            .into_iter()
            .flatten()
            .map(u64::from)
            .reduce(|a, b| a + b);
        let mut cells = vec![Cell::of(Some(number))];
        cells.extend([Some(queue.device), Some(queue.stream), Some(self.process.pid), thread].map(Cell::of));
        cells.extend(
            [size(kernel.grid).checked_mul(size(kernel.block)), Some(size(kernel.block)), shared.map(u128::from)]
                .map(Cell::of),
        );
        let wave = self.process.device(queue.device).map(|device| device.threads_per_warp).filter(|&width| width > 0);
        cells.extend([kernel.local_bytes_per_thread, kernel.registers_per_thread, None, None, wave].map(Cell::of));
        cells.push(self.kernel_name(kernel.name));
        let mut cells = self.timed(cells, span, correlation);
        cells.extend(self.process.hardware_counters().map(|counter| {
            let own = values.iter().find(|own| self.run.names.get(own.counter) == counter.name);
            own.and_then(|own| own.value).map_or(Cell::Empty, |value| Cell::Real(value.get()))
        }));
        cells
    }
}
