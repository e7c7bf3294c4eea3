//! Exponential-Golomb codes, for times. Their low bits are noise, which LZ4 cannot compress and a varint rounds up to whole bytes.
//!
//! The codes' lengths are apart from their digits, so that decoding one does not wait for the one before.

use crate::varint::{put_bytes, put_varint, take_bytes, take_varint, unzigzag, zigzag};

/// With its offset within a byte, that many fit one load.
const MOST_DIGITS: u32 = 56;
/// The centre and the order are chosen from this many values.
const SAMPLE: usize = 128;

#[derive(Default)]
struct BitWriter {
    bytes: Vec<u8>,
    word: u64,
    used: u32,
}

impl BitWriter {
    fn put(&mut self, value: u64, bits: u32) {
        let (word, used) = (u128::from(self.word) | u128::from(value) << self.used, self.used + bits);
        if used >= 64 {
            self.bytes.extend((word as u64).to_le_bytes());
        }
        (self.word, self.used) = ((word >> (used & 64)) as u64, used % 64);
    }

    fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(&self.word.to_le_bytes()[..self.used.div_ceil(8) as usize]);
        self.bytes
    }
}

/// `None` if a value is too large for a code.
pub fn encode(values: impl Iterator<Item = i64> + Clone, count: usize) -> Option<Vec<u8>> {
    // The step is odd, since work often alternates.
    let mut sample = Vec::from_iter(values.clone().step_by((count / SAMPLE) | 1));
    let middle = sample.len().checked_sub(1)? / 2;
    let centre = *sample.select_nth_unstable(middle).1;
    let code = |value: i64, order: u32| zigzag(value.wrapping_sub(centre)).saturating_add(1 << order);
    let size = |&order: &u32| sample.iter().map(|&own| 2 * code(own, order).ilog2() - order).sum::<u32>();
    let order = (0..32).min_by_key(size)?;

    let [mut lengths, mut digits] = <[BitWriter; 2]>::default();
    for code in values.map(|value| code(value, order)) {
        let bits = Some(code.ilog2()).filter(|&bits| bits <= MOST_DIGITS)?;
        lengths.put(1 << (bits - order), bits - order + 1);
        digits.put(code ^ 1 << bits, bits);
    }
    let mut out = vec![order as u8];
    put_varint(&mut out, zigzag(centre));
    put_bytes(&mut out, &lengths.finish());
    out.extend(digits.finish());
    Some(out)
}

#[derive(Clone, Copy, Default)]
pub struct Decoder<'a> {
    order: u32,
    centre: i64,
    lengths: &'a [u8],
    digits: &'a [u8],
    /// The bits that have been read of each.
    read: [usize; 2],
}

/// At least the 57 bits from `at` on. Those past the end are 0.
#[inline(always)]
fn bits_at(bytes: &[u8], at: usize) -> u64 {
    let word = match bytes.get(at / 8..at / 8 + 8).and_then(<[u8]>::first_chunk) {
        Some(&word) => u64::from_le_bytes(word),
        None => last_word(bytes, at / 8),
    };
    word >> (at % 8)
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl<'a> Decoder<'a> {
    pub fn new(mut body: &'a [u8]) -> Option<Self> {
        let order = u32::from(*body.split_off_first()?);
        let (centre, lengths) = (unzigzag(take_varint(&mut body)?), take_bytes(&mut body)?);
        (order <= MOST_DIGITS).then_some(Decoder { order, centre, lengths, digits: body, read: [0; 2] })
    }

    #[inline(always)]
    pub fn fill(&mut self, cells: &mut [i64]) -> Option<()> {
        let Decoder { order, centre, lengths, digits, read: [mut base, mut at] } = *self;
        // First each cell gets the place in `lengths` at which its length ends.
        let (first, mut count) = (base, 0);
        while count < cells.len() {
            let mut ends = Some(bits_at(lengths, base)).filter(|&ends| ends != 0)?;
            let found = (ends.count_ones() as usize).min(cells.len() - count);
            for cell in &mut cells[count..count + found] {
                *cell = (base + ends.trailing_zeros() as usize) as i64;
                ends &= ends.wrapping_sub(1);
            }
            count += found;
            base = cells[count - 1] as usize + 1;
        }
        let (mut start, mut most) = (first, 0);
        for cell in &mut *cells {
            let bits = order as usize + *cell as usize - start;
            (start, most) = (*cell as usize + 1, most.max(bits));
            let top = 1u64.wrapping_shl(bits as u32);
            *cell = (bits_at(digits, at) & top.wrapping_sub(1) | top) as i64;
            at += bits;
        }
        cells
            .iter_mut()
            .for_each(|cell| *cell = unzigzag((*cell as u64).wrapping_sub(1 << order)).wrapping_add(centre));
        self.read = [base, at];
        (most <= MOST_DIGITS as usize && at.div_ceil(8) <= digits.len()).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(body: &[u8], count: usize) -> Option<Vec<i64>> {
        let (mut decoder, mut cells) = (Decoder::new(body)?, vec![0; count]);
        cells.chunks_mut(7).try_for_each(|own| decoder.fill(own)).map(|()| cells)
    }

    #[test]
    fn values_of_every_size_read_back_and_a_cut_body_does_not() {
        let edges = (0..55).flat_map(|bits| [(1i64 << bits) - 1, 0, -(1 << bits), 0, 0]);
        let noise = (0..999i64).map(|at| 5000 + at * at * 7919 % 1024);
        for values in [Vec::from_iter(edges), Vec::from_iter(noise.clone())] {
            let body = encode(values.iter().copied(), values.len()).unwrap();
            assert_eq!(decoded(&body, values.len()).as_ref(), Some(&values));
            assert!((0..body.len()).all(|cut| decoded(&body[..cut], values.len()).is_none()));
        }
        assert!(encode(noise, 999).unwrap().len() < 999 * 12 / 8);
        assert_eq!(encode([0, 0, i64::MIN].into_iter(), 3), None);
    }
}
