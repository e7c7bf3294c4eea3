//! Rows of integers, stored column by column, each in the encoding that makes it smallest.

use gpu_prof_core::{BLOCK_ROWS, Block, MAX_COLUMNS};

use crate::golomb;
use crate::varint::{put_bytes, put_varint, take_bytes, take_varint, unzigzag, zigzag};

const CONSTANT: u8 = 0;
const PLAIN: u8 = 1;
const DELTA: u8 = 2;
const GOLOMB: u8 = 3;
const GOLOMB_DELTA: u8 = 4;

/// As many as a mask has bits, and room for the last to begin a word.
const WINDOW_BYTES: usize = 68;

/// The columns with a bit in `noisy` may get Golomb codes. The others repeat, which LZ4 finds only in whole bytes.
pub fn encode(columns: &[Vec<i64>], noisy: u32) -> Vec<u8> {
    let (mut out, mut body) = (Vec::new(), Vec::new());
    for (index, column) in columns.iter().enumerate() {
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
        let coded = match encoding {
            _ if noisy >> index & 1 == 0 => None,
            PLAIN => golomb::encode(column.iter().copied(), column.len()).map(|own| (GOLOMB, own)),
            DELTA => golomb::encode(deltas(), column.len()).map(|own| (GOLOMB_DELTA, own)),
            _ => None,
        };
        let (encoding, body) =
            coded.as_ref().filter(|own| own.1.len() < body.len()).map_or((encoding, &body), |own| (own.0, &own.1));
        out.push(encoding);
        put_bytes(&mut out, body);
    }
    out
}

/// Decodes the columns that have a bit in `wanted`, a block of rows at a time. The others, and those that the payload
/// lacks, read as 0. `each` is given the number of rows and a bit for each column that is not constant. It may change
/// the columns that have a bit in `changed`.
#[inline]
pub fn decode(
    mut payload: &[u8],
    rows: usize,
    [wanted, changed]: [u32; 2],
    block: &mut Block,
    mut each: impl FnMut(&mut Block, usize, u32),
) -> Option<()> {
    let (mut columns, mut count) = ([Column::default(); MAX_COLUMNS], 0);
    for index in (0..MAX_COLUMNS).take_while(|&index| wanted >> index != 0) {
        let (encoding, mut body) = match payload.split_off_first() {
            Some(&encoding) => (encoding, take_bytes(&mut payload)?),
            None => (CONSTANT, &[0][..]),
        };
        if wanted >> index & 1 == 1 {
            let last = if encoding == CONSTANT { unzigzag(take_varint(&mut body)?) } else { 0 };
            if encoding == CONSTANT && changed >> index & 1 == 0 {
                block[index][..rows.min(BLOCK_ROWS)].fill(last);
            } else {
                let codes = if matches!(encoding, GOLOMB | GOLOMB_DELTA) {
                    golomb::Decoder::new(body)?
                } else {
                    Default::default()
                };
                (columns[count], count) = (Column { index, encoding, last, body, codes }, count + 1);
            }
        }
    }
    let varying = columns[..count].iter().map(|own| u32::from(own.encoding != CONSTANT) << own.index).sum();
    for first in (0..rows).step_by(BLOCK_ROWS) {
        let rows = BLOCK_ROWS.min(rows - first);
        columns[..count].iter_mut().try_for_each(|column| {
            let cells = &mut block[column.index][..rows];
            fill(column, cells)
        })?;
        each(block, rows, varying);
    }
    Some(())
}

#[derive(Clone, Copy, Default)]
struct Column<'a> {
    index: usize,
    encoding: u8,
    last: i64,
    body: &'a [u8],
    codes: golomb::Decoder<'a>,
}

#[allow(unsafe_code, reason = "the macro calls each version of it only on a processor that has those instructions")]
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn fill(column: &mut Column<'_>, cells: &mut [i64]) -> Option<()> {
    column.fill(cells)
}

impl Column<'_> {
    #[inline(always)]
    fn fill(&mut self, cells: &mut [i64]) -> Option<()> {
        match self.encoding {
            CONSTANT => cells.fill(self.last),
            PLAIN | DELTA => take_values(&mut self.body, cells)?,
            GOLOMB | GOLOMB_DELTA => self.codes.fill(cells)?,
            _ => return None,
        }
        if matches!(self.encoding, DELTA | GOLOMB_DELTA) {
            self.last = cells.iter_mut().fold(self.last, |last, cell| {
                *cell = last.wrapping_add(*cell);
                *cell
            });
        }
        Some(())
    }
}

#[inline(always)]
fn take_values(stored: &mut &[u8], cells: &mut [i64]) -> Option<()> {
    let mut body = *stored;
    match body.split_at_checked(cells.len()) {
        Some((single_bytes, rest)) if single_bytes.is_ascii() => {
            cells.iter_mut().zip(single_bytes).for_each(|(cell, &byte)| *cell = unzigzag_short(byte.into()));
            body = rest;
        }
        _ => {
            let mut rest = cells;
            while let Some((next, after)) = rest.split_first_mut() {
                // The quick way stops at a long one, such as the whole time that begins a column of differences.
                *next = unzigzag(take_varint(&mut body)?);
                let taken = if body.len() < WINDOW_BYTES { 0 } else { take_short(&mut body, after) };
                rest = &mut after[taken..];
            }
        }
    }
    *stored = body;
    Some(())
}

#[inline(always)]
fn unzigzag_short(value: u32) -> i64 {
    ((value >> 1) as i32 ^ -((value & 1) as i32)).into()
}

/// Takes as many as it can of up to four bytes each, and returns how many. No processor can predict their lengths in a
/// column of times, so it has no branch on those, and no value waits for the length of the one before.
#[inline(always)]
fn take_short(stored: &mut &[u8], cells: &mut [i64]) -> usize {
    const HIGH_BITS: u64 = 0x8080_8080_8080_8080;
    // The first four bytes of each value.
    let mut words = [0u32; BLOCK_ROWS];
    let (mut count, mut base, wanted) = (0, 0, cells.len().min(BLOCK_ROWS));
    while let Some(window) = stored.get(base..).and_then(<[u8]>::first_chunk::<WINDOW_BYTES>).filter(|_| count < wanted)
    {
        let of_word = |(&bytes, at): (_, u32)| {
            (!u64::from_le_bytes(bytes) & HIGH_BITS).wrapping_mul(0x0002_0408_1020_4081) >> 56 << (8 * at)
        };
        let (mut last_bytes, mut start) = (window.as_chunks::<8>().0.iter().zip(0..).map(of_word).sum::<u64>(), 0);
        let more_bytes = !last_bytes;
        // Four in a row are the start of a value that is too long.
        let too_long = more_bytes & more_bytes >> 1 & more_bytes >> 2 & more_bytes >> 3;
        last_bytes &= too_long.wrapping_sub(1) & !too_long;
        let found = (last_bytes.count_ones() as usize).min(wanted - count);
        for word in &mut words[count..count + found] {
            let at = start % 64;
            *word = u32::from_le_bytes([window[at], window[at + 1], window[at + 2], window[at + 3]]);
            start = (last_bytes | 1 << 63).trailing_zeros() as usize + 1;
            last_bytes &= last_bytes.wrapping_sub(1);
        }
        (base, count) = (base + start, count + found);
        if too_long != 0 {
            break;
        }
    }
    // In a loop of its own, the compiler does four at a time.
    for word in &mut words[..count] {
        let last_bytes = !*word & HIGH_BITS as u32;
        let own = *word & (last_bytes ^ last_bytes.wrapping_sub(1));
        let halves = own & 0x007f_007f | own >> 1 & 0x3f80_3f80;
        *word = unzigzag_short(halves & 0x3fff | halves >> 2 & 0x0fff_c000) as u32;
    }
    cells.iter_mut().zip(&words[..count]).for_each(|(cell, &word)| *cell = (word as i32).into());
    *stored = &stored[base..];
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_any_two_lengths_read_back_side_by_side() {
        let edges = || (0..63).flat_map(|bits| [(1i64 << bits) - 1, -(1 << bits)]);
        for pair in edges().flat_map(|first| edges().map(move |second| [first, second])) {
            let (column, mut read) =
                ([&[9, 300][..], &pair, &[0, 300, 0, 0, 7, 0, 70_000].repeat(24)].concat(), Vec::<i64>::new());
            let (payload, mut block) = (encode(std::slice::from_ref(&column), 0), [[0; BLOCK_ROWS]; MAX_COLUMNS]);
            decode(&payload, column.len(), [1, 0], &mut block, |block, rows, _| read.extend(&block[0][..rows]))
                .unwrap();
            assert_eq!(read, column);
        }
    }
}
