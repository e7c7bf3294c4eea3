//! The tables that are worked out from the events: steps, lines and matched collectives. Each goes a process at a time.

use std::io;

use gpu_prof_analysis::StackTimes;
use gpu_prof_core::{Batch, Exchange, Kinds, NO_CORRELATION, NameId, ProcessId, Run, Stack, TraceSink};
use gpu_prof_trace::{Collected, Contribution, Trace};

use crate::events::when;
use crate::stacks::{self, UserLines};
use crate::value::{Rows, Value, unless_default};
use crate::{Table, descriptions};

pub fn add_all(trace: &Trace, rows: &mut impl Rows) -> io::Result<()> {
    [Table::STEPS, Table::LINES, Table::MATCHED_COLLECTIVES].into_iter().try_for_each(|own| add_table(trace, own, rows))
}

/// For any table that holds no events. `rows` may be given those of others too.
pub fn add_table(trace: &Trace, table: Table, rows: &mut impl Rows) -> io::Result<()> {
    match table {
        Table::STEPS => add_steps(trace, rows),
        Table::LINES => add_lines(trace, rows),
        Table::MATCHED_COLLECTIVES => add_collectives(trace, rows),
        Table::STACKS => trace.replay(&mut Frames(rows, stacks::Written::default())).map(drop),
        Table::WARNINGS => {
            let (_, checked) = trace.fold(None::<Collected>, Kinds::ALL)?;
            descriptions::add_warnings(trace.run(), &checked.health(trace), rows)
        }
        _ => descriptions::add_run(trace.run(), rows),
    }
}

struct Frames<'a, R>(&'a mut R, stacks::Written);

impl<R: Rows> TraceSink for Frames<'_, R> {
    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        self.1.add_new(&run.names, process, batch, self.0)
    }
}

fn add_steps(trace: &Trace, rows: &mut impl Rows) -> io::Result<()> {
    for (id, found) in trace.steps()?.iter() {
        for step in found.steps.iter().filter(|step| trace.selection().has_step(id, step)) {
            let (kind, time) = (&*found.kinds[step.kind].name, Value::Integer(step.gpu_time));
            let own = [step.number.into(), step.count.into(), kind.into(), step.phase.label().into(), time];
            let more = [step.operations.into(), step.last_correlation.into()];
            rows.add(Table::STEPS, &[&when(id, &trace.run().processes[id.0], step.span)[..], &own, &more].concat())?;
        }
    }
    Ok(())
}

fn add_lines(trace: &Trace, rows: &mut impl Rows) -> io::Result<()> {
    let has_stacks = trace.run().names.iter().any(|(_, text)| Stack::is_one(text));
    for id in trace.processes().into_iter().filter(|&id| has_stacks && trace.count_in(id, Kinds::GPU_WORK) > 0) {
        let alone = trace.with_only(|own| own == id).undistorted()?.0;
        for (line, times) in StackTimes::of(&alone)?.0.by_line(&trace.run().names) {
            let [gpu, idle, wait] = [times.gpu, times.idle, times.wait].map(Value::Integer);
            let [file, line, function] = stacks::values(line.unwrap_or_default());
            rows.add(
                Table::LINES,
                &[(id.0 as u64).into(), file, line, function, gpu, times.operations.into(), idle, wait],
            )?;
        }
    }
    Ok(())
}

fn add_collectives(trace: &Trace, rows: &mut impl Rows) -> io::Result<()> {
    let (run, mut lines) = (trace.run(), UserLines::default());
    trace.collectives()?.by_process(run, trace.selection(), trace.scratch(), |own: &Contribution| {
        let (id, name) = (own.process(), |name: NameId| unless_default(run.names.get(name)));
        let [device, thread] = [false, true].map(|on_host| (own.is_on_host() == on_host).then_some(own.lane).into());
        let correlation = Some(own.correlation).filter(|&own| own != NO_CORRELATION).into();
        let [wait, late_by] =
            [own.wait(), own.wait().and(Some(own.late_by))].map(|own| own.map_or(Value::Missing, Value::Integer));
        lines.note(&run.names, own.stack);
        let values = [
            &when(id, &run.processes[id.0], own.span)[..],
            &[device, correlation, thread, name(own.call), name(own.operation), name(own.communicator)],
            &[own.sequence(), own.captured_as(), Some(own.joint_number())].map(Value::from),
            &[unless_default(own.direction().label()), own.bytes().into(), own.ranks().into()],
            &[Value::Flag(own.exchange() == Exchange::AllWithAll && !own.is_nonblocking()), wait, late_by],
            &[own.mismatch().map(|own| own.label()).into()],
            &stacks::values(lines.of(own.stack).unwrap_or_default()),
        ];
        rows.add(Table::MATCHED_COLLECTIVES, &values.concat())
    })
}
