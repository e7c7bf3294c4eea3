//! Finds the strings and the comment of a line of source code.

use std::ops::Range;

/// Tells whether a part of `line` touches one of them. Parts must be asked for in their order.
pub fn of(line: &[u8]) -> impl FnMut(Range<usize>) -> bool {
    let (mut closing, mut is_escaped, mut at) = (None, false, 0);
    move |part| {
        let mut touches = false;
        for index in at..part.end {
            touches |= closing.is_some() && index >= part.start;
            closing = match (closing, &line[index..]) {
                (None, [quote @ (b'"' | b'\''), ..]) => Some(*quote),
                (None, [b'#', ..] | [b'/', b'/' | b'*', ..]) => Some(b'\n'),
                (Some(quote), [byte, ..]) if quote == *byte && !is_escaped => None,
                _ => closing,
            };
            is_escaped = line[index] == b'\\' && !is_escaped;
        }
        at = at.max(part.end);
        touches
    }
}
