//! Tells PyTorch's operators from other ranges. It names them as in `aten::mm, seq = 3, op_id = 7, sizes = [[2, 2], []]`.

use gpu_prof_core::Marker;

/// The operator's own name, with its shapes in the place of a domain. The rest differs in every call, and is left out.
#[inline]
pub fn operator(marker: Marker<'_>) -> Option<Marker<'_>> {
    let (head, rest) = split(marker.name, b", op_id = ").filter(|_| marker.domain.is_empty())?;
    let shapes = split(rest, b", sizes = ").map_or(&[][..], |(_, rest)| before(rest, b", input_op_ids = "));
    Some(Marker { name: before(head, b", seq = "), domain: shapes, ..marker })
}

fn split<'a>(text: &'a [u8], sign: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = (0..text.len()).find(|&at| text[at] == b',' && text[at..].starts_with(sign))?;
    Some((&text[..at], &text[at + sign.len()..]))
}

fn before<'a>(text: &'a [u8], sign: &[u8]) -> &'a [u8] {
    split(text, sign).map_or(text, |(head, _)| head)
}
