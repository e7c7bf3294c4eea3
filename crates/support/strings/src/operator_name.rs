//! Tells PyTorch's operators from other ranges. It names them as in `aten::mm, seq = 3, op_id = 7, sizes = [[2, 2], []]`.

/// The operator's own name, and the shapes of its inputs or nothing. The rest differs in every call, and is left out.
#[inline]
pub fn parse(range: &[u8]) -> Option<[&[u8]; 2]> {
    let (head, rest) = split(range, b", op_id = ")?;
    let shapes = split(rest, b", sizes = ").map_or(&[][..], |(_, rest)| before(rest, b", input_op_ids = "));
    Some([before(head, b", seq = "), shapes])
}

/// The number that links a backward operator to the forward one that made it. Each thread counts for itself.
#[inline]
pub fn sequence(range: &[u8]) -> Option<u64> {
    str::from_utf8(split(split(range, b", op_id = ")?.0, b", seq = ")?.1).ok()?.parse().ok()
}

fn split<'a>(text: &'a [u8], sign: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = (0..text.len()).find(|&at| text[at] == b',' && text[at..].starts_with(sign))?;
    Some((&text[..at], &text[at + sign.len()..]))
}

fn before<'a>(text: &'a [u8], sign: &[u8]) -> &'a [u8] {
    split(text, sign).map_or(text, |(head, _)| head)
}
