//! One entry of the journal. Names are spelled out, so an entry needs nothing else to be read.

use gpu_prof_core::{CollectiveValues, Marker, NameId, Nanos, RangeStyle};

const FIXED_BYTES: usize = 28;
/// Longer names are cut, so that any entry fits in the ring with room to spare.
const MAX_NAME_BYTES: usize = 128 << 10;
const MAX_DOMAIN_BYTES: usize = 4 << 10;

const BEGIN: u8 = 1;
const END: u8 = 2;
const MARK: u8 = 3;
const COLLECTIVE: u8 = 4;
const OPERATOR: u8 = 5;
const NAME: u8 = 6;

#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    Begin {
        id: u64,
        style: RangeStyle,
        marker: Marker<'a>,
    },
    End {
        id: u64,
        time: Nanos,
        thread: u32,
    },
    Mark(Marker<'a>),
    /// It begins, and has its shapes in the place of a domain.
    Operator {
        id: u64,
        marker: Marker<'a>,
    },
    Collective {
        start: Nanos,
        end: Nanos,
        thread: u32,
        operation: &'a [u8],
        /// See [`pack_values`].
        values: &'a [u8],
    },
    /// The text of a pending launch's name, in case the process dies before the part has it.
    Name {
        id: NameId,
        text: &'a [u8],
    },
}

/// Each is stored as one more than its value, so that 0 is one that the library did not tell.
pub fn pack_values(values: CollectiveValues) -> [u8; 48] {
    let words = values.0.map(|value| value.map_or(0, |value| value.wrapping_add(1)).to_le_bytes());
    std::array::from_fn(|at| words[at / 8][at % 8])
}

/// Format version 1 has only the first four.
pub(crate) fn unpack_values(values: &[u8]) -> CollectiveValues {
    CollectiveValues(std::array::from_fn(|at| u64::from_le_bytes(*values.as_chunks().0.get(at)?).checked_sub(1)))
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn marker(self) -> Option<Marker<'a>> {
        match self {
            Entry::Begin { marker, .. } | Entry::Operator { marker, .. } | Entry::Mark(marker) => Some(marker),
            _ => None,
        }
    }

    /// The fixed fields, the domain and the name, to be stored one after the other.
    #[inline]
    pub(super) fn encode(self) -> ([u8; FIXED_BYTES], &'a [u8], &'a [u8]) {
        let (tag, style, id, marker) = match self {
            Entry::Begin { id, style, marker } => (BEGIN, style as u8, id, marker),
            Entry::End { id, time, thread } => (END, 0, id, Marker { time, thread, domain: b"", name: b"" }),
            Entry::Mark(marker) => (MARK, 0, 0, marker),
            Entry::Operator { id, marker } => (OPERATOR, 0, id, marker),
            Entry::Name { id, text } => (NAME, 0, id.0.into(), Marker { time: 0, thread: 0, domain: b"", name: text }),
            Entry::Collective { start, end, thread, operation, values } => {
                (COLLECTIVE, 0, end as u64, Marker { time: start, thread, domain: values, name: operation })
            }
        };
        let domain = &marker.domain[..marker.domain.len().min(MAX_DOMAIN_BYTES)];
        let name = &marker.name[..marker.name.len().min(MAX_NAME_BYTES)];
        let mut fixed = [0; FIXED_BYTES];
        fixed[..2].copy_from_slice(&[tag, style]);
        fixed[2..4].copy_from_slice(&(domain.len() as u16).to_le_bytes());
        fixed[4..8].copy_from_slice(&(name.len() as u32).to_le_bytes());
        fixed[8..12].copy_from_slice(&marker.thread.to_le_bytes());
        fixed[12..20].copy_from_slice(&marker.time.to_le_bytes());
        fixed[20..].copy_from_slice(&id.to_le_bytes());
        (fixed, domain, name)
    }

    /// Takes the first entry off `bytes`. They stay as they were if it is not whole.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Entry<'a>> {
        let (fixed, mut rest) = bytes.split_first_chunk::<FIXED_BYTES>()?;
        let domain = rest.split_off(..usize::from(u16::from_le_bytes(*fixed[2..].first_chunk()?)))?;
        let name = rest.split_off(..u32::from_le_bytes(*fixed[4..].first_chunk()?) as usize)?;
        let thread = u32::from_le_bytes(*fixed[8..].first_chunk()?);
        let time = i64::from_le_bytes(*fixed[12..].first_chunk()?);
        let id = u64::from_le_bytes(*fixed[20..].first_chunk()?);
        let marker = Marker { time, thread, domain, name };
        let entry = match fixed[0] {
            BEGIN => Entry::Begin { id, style: RangeStyle::from_code(fixed[1].into()), marker },
            END => Entry::End { id, time, thread },
            MARK => Entry::Mark(marker),
            OPERATOR => Entry::Operator { id, marker },
            NAME => Entry::Name { id: NameId(id as u32), text: name },
            COLLECTIVE => Entry::Collective { start: time, end: id as Nanos, thread, operation: name, values: domain },
            _ => return None,
        };
        *bytes = rest;
        Some(entry)
    }
}
