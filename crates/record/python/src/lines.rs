//! Decodes a code object's table of lines, which has had three formats. `PyCode_Addr2Line` would do it, but is not safe
//! on an object that another thread may free or instrument.

/// Each with the offset in the bytecode from which it holds. 0 is no line.
pub struct Lines(Vec<(i32, i32)>);

impl Lines {
    pub fn decode(minor: u32, first_line: i32, table: &[u8]) -> Lines {
        // A frame that has not begun has a negative offset.
        let mut lines = Lines(vec![(i32::MIN, first_line)]);
        let (pairs, mut offset, mut line) = (table.as_chunks().0.iter(), 0i32, first_line);
        match minor {
            ..=9 => pairs.for_each(|&[bytes, change]| {
                (offset, line) = (offset.saturating_add(bytes.into()), line.wrapping_add((change as i8).into()));
                lines.push(offset, line);
            }),
            10 => pairs.for_each(|&[bytes, change]| {
                let change = Some(change as i8).filter(|&own| own != i8::MIN);
                line = line.wrapping_add(change.unwrap_or(0).into());
                lines.push(offset, change.map_or(0, |_| line));
                offset = offset.saturating_add(bytes.into());
            }),
            // Only the first byte of an entry has its top bit set.
            _ => table.chunk_by(|_, next| next & 0x80 == 0).for_each(|entry| {
                let change = match entry[0] >> 3 & 0xf {
                    15 => None,
                    13 | 14 => Some(signed_varint(&entry[1..])),
                    kind @ 10..=12 => Some(i32::from(kind) - 10),
                    _ => Some(0),
                };
                line = line.wrapping_add(change.unwrap_or(0));
                lines.push(offset, change.map_or(0, |_| line));
                offset = offset.saturating_add(2 * (i32::from(entry[0] & 7) + 1));
            }),
        }
        lines
    }

    fn push(&mut self, offset: i32, line: i32) {
        if self.0.last().is_none_or(|last| last.1 != line) {
            self.0.push((offset, line));
        }
    }

    pub fn at(&self, offset: i32) -> u32 {
        self.0[self.0.partition_point(|own| own.0 <= offset) - 1].1.max(0) as u32
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// Six bits to a byte, the lowest first, with the sign in the lowest bit of all.
fn signed_varint(bytes: &[u8]) -> i32 {
    let length = bytes.iter().position(|byte| byte & 0x40 == 0).map_or(bytes.len(), |last| last + 1);
    let value = bytes[..length].iter().rfold(0u32, |value, byte| value << 6 | u32::from(byte & 0x3f));
    if value & 1 == 1 { -((value >> 1) as i32) } else { (value >> 1) as i32 }
}
