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
    let mut row: Row = [0; MAX_COLUMNS];
    let mut varying = Vec::new();
    for (column, cell) in row.iter_mut().enumerate() {
        let Some(&encoding) = payload.split_off_first() else { break };
        let mut body = take_bytes(&mut payload)?;
        match encoding {
            CONSTANT => *cell = unzigzag(take_varint(&mut body)?),
            PLAIN => varying.push((column, 0, body)),
            DELTA => varying.push((column, -1, body)),
            _ => return None,
        }
    }
    for _ in 0..rows {
        for (column, keep_mask, body) in &mut varying {
            row[*column] = (row[*column] & *keep_mask).wrapping_add(unzigzag(take_varint(body)?));
        }
        each(&row);
    }
    Some(())
}
