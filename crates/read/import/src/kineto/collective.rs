//! The collective that a kernel's arguments tell of.

use gpu_prof_core::{Collective, Exchange, GpuWork, NO_CORRELATION, Names};

use super::event::Event;

pub fn of(event: &Event, work: &GpuWork, names: &mut Names) -> Option<Collective> {
    let (texts, values) = (&event.collective, &event.values);
    if texts.operation.is_empty() || work.correlation == NO_CORRELATION {
        return None;
    }
    // Groups that were split off together can share a name.
    let communicator = [&texts.group[..], &texts.members].join(&b' ');
    let operation = String::from_utf8_lossy(&texts.operation);
    // As in NCCL's own payloads, a gather or a scatter counts one rank's share.
    let elements = values.elements.into_iter().flatten().filter(|&count| count > 0).min().or(values.elements[0]);
    Some(Collective {
        span: work.span,
        thread: 0,
        correlation: work.correlation,
        operation: names.intern(&operation),
        communicator: names.intern_bytes(communicator.trim_ascii()),
        sequence: values.sequence.filter(|_| Exchange::of(&operation) != Exchange::PointToPoint),
        bytes: elements.and_then(|count| count.checked_mul(element_bytes(&texts.element_type)?)),
        ranks: values.group_size.filter(|&ranks| ranks > 0),
        ..Collective::default()
    })
}

/// By the names of PyTorch's scalar types.
fn element_bytes(name: &[u8]) -> Option<u64> {
    Some(match name {
        b"Byte" | b"Char" | b"Bool" => 1,
        _ if name.starts_with(b"Float8") => 1,
        b"Short" | b"UInt16" | b"Half" | b"BFloat16" => 2,
        b"Int" | b"UInt32" | b"Float" | b"ComplexHalf" => 4,
        b"Long" | b"UInt64" | b"Double" | b"ComplexFloat" => 8,
        b"ComplexDouble" => 16,
        _ => return None,
    })
}
