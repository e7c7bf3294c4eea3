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

/// Two of up to four bytes each. It has no branch on their lengths, since in a column of times no processor can predict
/// those, and each step waits for the last one's length only once for two.
#[inline]
fn take_two_short(bytes: &mut &[u8]) -> Option<[u64; 2]> {
    let word = u64::from_le_bytes(*bytes.first_chunk()?);
    let last_bytes = !word & 0x8080_8080_8080_8080;
    let [first_bits, both_bits] =
        [last_bytes, last_bytes & last_bytes.wrapping_sub(1)].map(|own| own.trailing_zeros() + 1);
    if first_bits > 32 || both_bits - first_bits > 32 {
        return None;
    }
    *bytes = &bytes[both_bits as usize / 8..];
    let kept = |word: u64, bits: u32| word & ((1 << bits) - 1);
    let both = kept(word, first_bits) | kept(word >> first_bits, both_bits - first_bits) << 32;
    let halves = both & 0x007f_007f_007f_007f | both >> 1 & 0x3f80_3f80_3f80_3f80;
    let values = halves & 0x0000_3fff_0000_3fff | halves >> 2 & 0x0fff_c000_0fff_c000;
    Some([values & 0xffff_ffff, values >> 32])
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
            _ => {
                let (pairs, odd) = block.as_chunks_mut();
                for [first, second] in pairs {
                    let stored = take_two_short(&mut body)
                        .or_else(|| Some([take_varint(&mut body)?, take_varint(&mut body)?]))?;
                    put(first, stored[0]);
                    put(second, stored[1]);
                }
                odd.iter_mut().try_for_each(|row| take_varint(&mut body).map(|stored| put(row, stored)))?;
            }
        }
        (self.last, self.body) = (last, body);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_any_two_lengths_read_back_side_by_side() {
        let edges = || (0..63).flat_map(|bits| [(1i64 << bits) - 1, -(1 << bits)]);
        for pair in edges().flat_map(|first| edges().map(move |second| [first, second])) {
            let (column, mut read) = ([&pair[..], &[0, 300, 0, 0, 7, 0, 0]].concat(), Vec::new());
            decode(&encode(std::slice::from_ref(&column)), column.len(), |row| read.push(row[0])).unwrap();
            assert_eq!(read, column);
        }
    }
}
