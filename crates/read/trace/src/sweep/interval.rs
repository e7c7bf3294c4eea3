//! The events of a sweep that are joined to nothing, in one form so that one sort orders them.

use std::cmp::Reverse;
use std::io;

use gpu_prof_core::{
    Batch, CommCall, NameId, Nanos, Operator, ProcessId, Range, RangeStyle, Span, StackSample, ThreadState,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::query::Item;
use crate::place::Place;
use crate::sort::Record;

const RANGE: u8 = 0;
const OPERATOR: u8 = 1;
const SAMPLE: u8 = 2;
const COMM_CALL: u8 = 3;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Interval {
    pub span: Span,
    place: Place,
    process: u32,
    /// The second is where a range ended, or the holder of the GIL.
    threads: [u32; 2],
    /// The second is a range's domain, an operator's shapes, or a holder's or a call's stack.
    names: [NameId; 2],
    /// A range's style, or a thread's state.
    code: u16,
    open: u8,
    kind: u8,
}

impl Interval {
    /// Appends those of `batch`, whose first event has that place.
    pub fn add_all(batch: &Batch, process: ProcessId, first: Place, out: &mut Vec<Interval>) {
        let process = process.0 as u32;
        let new = |kind, span, place, threads, names, code| Interval {
            span,
            place,
            process,
            threads,
            names,
            code,
            open: 0,
            kind,
        };
        out.extend(batch.ranges.iter().zip(first.onwards()).map(|(own, at)| Interval {
            open: own.open.into(),
            ..new(RANGE, own.span, at, [own.thread, own.end_thread], [own.name, own.domain], own.style as u16)
        }));
        let operators = batch.operators.iter().zip(first.onwards());
        out.extend(operators.map(|(own, at)| new(OPERATOR, own.span, at, [own.thread, 0], [own.name, own.shapes], 0)));
        out.extend(batch.stack_samples.iter().zip(first.onwards()).map(|(own, at)| {
            new(SAMPLE, own.span, at, [own.thread, own.holder], [own.stack, own.holder_stack], own.state as u16)
        }));
        let calls = batch.comm_calls.iter().zip(first.onwards());
        out.extend(calls.map(|(own, at)| new(COMM_CALL, own.span, at, [own.thread, 0], [own.name, own.stack], 0)));
    }

    #[inline]
    pub fn give_to(self, each: &mut dyn FnMut(Item<'_>) -> io::Result<()>) -> io::Result<()> {
        let Interval { span, threads: [thread, other], names: [name, second], code, .. } = self;
        let process = ProcessId(self.process as usize);
        match self.kind {
            RANGE => {
                let (style, open) = (RangeStyle::from_code(code.into()), self.open != 0);
                each(Item::Range(
                    process,
                    &Range { span, thread, end_thread: other, domain: second, name, style, open },
                ))
            }
            OPERATOR => each(Item::Operator(process, &Operator { span, thread, name, shapes: second })),
            COMM_CALL => {
                each(Item::CommCall(process, &CommCall { span, thread, name, stack: second, ..CommCall::default() }))
            }
            _ => {
                let state = ThreadState::from_code(code.into());
                let sample = StackSample { span, thread, state, stack: name, holder: other, holder_stack: second };
                each(Item::Sample(process, &sample))
            }
        }
    }
}

impl Record for Interval {
    type Key = (Nanos, Reverse<Nanos>, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.span.start, Reverse(self.span.end), self.place)
    }
}
