//! Rows of integers, stored column by column, each in the encoding that makes it smallest.

/// No kind of event has more columns.
pub const MAX_COLUMNS: usize = 32;
pub type Row = [i64; MAX_COLUMNS];

const CONSTANT: u8 = 0;
const PLAIN: u8 = 1;
const DELTA: u8 = 2;

pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// With no branch on the length of a short one, since in a column of times no processor can predict that.
#[inline]
fn take_varint_quickly(bytes: &mut &[u8]) -> Option<u64> {
    let Some(word) =
        bytes.first_chunk().map(|first| u32::from_le_bytes(*first)).filter(|word| !word & 0x8080_8080 != 0)
    else {
        return take_varint(bytes);
    };
    let last_bytes = !word & 0x8080_8080;
    *bytes = &bytes[last_bytes.trailing_zeros() as usize / 8 + 1..];
    let own = word & (last_bytes ^ (last_bytes - 1));
    Some((own & 0x7f | own >> 1 & 0x3f80 | own >> 2 & 0x1f_c000 | own >> 3 & 0xfe0_0000).into())
}

#[inline]
pub fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let (&byte, rest) = bytes.split_first()?;
        *bytes = rest;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(take_varint(bytes)?).ok()?;
    bytes.split_off(..length)
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

pub fn encode(columns: &[Vec<i64>]) -> Vec<u8> {
    let (mut out, mut body) = (Vec::new(), Vec::new());
    for column in columns {
        let deltas =
            || column.iter().scan(0i64, |last, &value| Some(value.wrapping_sub(std::mem::replace(last, value))));
        let size = |value: i64| (70 - (zigzag(value) | 1).leading_zeros() as usize) / 7;
        body.clear();
        let encoding = if column.iter().all(|value| *value == column[0]) {
            put_varint(&mut body, zigzag(column.first().copied().unwrap_or_default()));
            CONSTANT
        } else if deltas().map(size).sum::<usize>() < column.iter().copied().map(size).sum() {
            deltas().for_each(|delta| put_varint(&mut body, zigzag(delta)));
            DELTA
        } else {
            column.iter().for_each(|&value| put_varint(&mut body, zigzag(value)));
            PLAIN
        };
        out.push(encoding);
        put_bytes(&mut out, &body);
    }
    out
}

/// Calls `each` for every row. Columns that the payload lacks read as 0, and those beyond a row's are ignored.
#[inline]
pub fn decode(mut payload: &[u8], rows: usize, mut each: impl FnMut(&Row)) -> Option<()> {
    let mut block = [[0; MAX_COLUMNS]; BLOCK_ROWS];
    let mut varying = Vec::new();
    for column in 0..MAX_COLUMNS {
        let Some(&encoding) = payload.split_off_first() else { break };
        let mut body = take_bytes(&mut payload)?;
        match encoding {
            CONSTANT => {
                let value = unzigzag(take_varint(&mut body)?);
                block.iter_mut().for_each(|row| row[column] = value);
            }
            PLAIN => varying.push(Varying { column, keep_mask: 0, last: 0, body }),
            DELTA => varying.push(Varying { column, keep_mask: -1, last: 0, body }),
            _ => return None,
        }
    }
    for first in (0..rows).step_by(BLOCK_ROWS) {
        let block = &mut block[..BLOCK_ROWS.min(rows - first)];
        varying.iter_mut().try_for_each(|column| column.fill(block))?;
        block.iter().for_each(&mut each);
    }
    Some(())
}

/// A column at a time is quicker than a row at a time, so long as the rows stay in the first-level cache.
const BLOCK_ROWS: usize = 64;

struct Varying<'a> {
    column: usize,
    /// All ones if a value is a difference from the last.
    keep_mask: i64,
    last: i64,
    body: &'a [u8],
}

impl Varying<'_> {
    fn fill(&mut self, block: &mut [Row]) -> Option<()> {
        let Varying { column, keep_mask, mut last, mut body } = *self;
        let mut put = |row: &mut Row, stored| {
            last = (last & keep_mask).wrapping_add(unzigzag(stored));
            row[column] = last;
        };
        match body.split_at_checked(block.len()) {
            Some((single_bytes, rest)) if single_bytes.is_ascii() => {
                block.iter_mut().zip(single_bytes).for_each(|(row, &byte)| put(row, byte.into()));
                body = rest;
            }
            _ => block.iter_mut().try_for_each(|row| take_varint_quickly(&mut body).map(|stored| put(row, stored)))?,
        }
        (self.last, self.body) = (last, body);
        Some(())
    }
}
