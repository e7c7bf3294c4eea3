//! Integers in as few bytes as their spread needs.

/// Stands for a value that is missing.
pub const NULL: i64 = i64::MIN;

/// Each is stored as 1 more than its distance from the least, so that 0 is left for [`NULL`].
pub struct Packed {
    least: i64,
    codes: Codes,
}

enum Codes {
    Same(u8),
    Bytes(Box<[u8]>),
    Shorts(Box<[u16]>),
    Words(Box<[u32]>),
    Longs(Box<[u64]>),
}

impl Packed {
    pub fn new(cells: &[i64]) -> Packed {
        let least = cells.iter().copied().filter(|&cell| cell != NULL).min().unwrap_or_default();
        let codes = || cells.iter().map(|&cell| if cell == NULL { 0 } else { cell.abs_diff(least) + 1 });
        let codes = match codes().max().unwrap_or_default() {
            most @ ..=1 if codes().all(|code| code == most) => Codes::Same(most as u8),
            ..=0xff => Codes::Bytes(codes().map(|code| code as u8).collect()),
            0x100..=0xffff => Codes::Shorts(codes().map(|code| code as u16).collect()),
            0x1_0000..=0xffff_ffff => Codes::Words(codes().map(|code| code as u32).collect()),
            _ => Codes::Longs(codes().collect()),
        };
        Packed { least, codes }
    }

    #[inline]
    pub fn get(&self, at: usize) -> i64 {
        let code: u64 = match &self.codes {
            Codes::Same(code) => (*code).into(),
            Codes::Bytes(codes) => codes[at].into(),
            Codes::Shorts(codes) => codes[at].into(),
            Codes::Words(codes) => codes[at].into(),
            Codes::Longs(codes) => codes[at],
        };
        code.checked_sub(1).map_or(NULL, |distance| self.least.wrapping_add_unsigned(distance))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spread_comes_back_as_it_was() {
        let spreads = [0, 1, 0xfe, 0xff, 0xfffe, 0xffff, 0xffff_fffe, 0xffff_ffff, i64::MAX];
        let lists = spreads.into_iter().flat_map(|spread| [vec![-7, spread - 7], vec![NULL, -7, spread - 7]]);
        for cells in lists.chain([vec![NULL, NULL], vec![NULL + 1, NULL, i64::MAX]]) {
            let packed = Packed::new(&cells);
            assert_eq!(Vec::from_iter((0..cells.len()).map(|at| packed.get(at))), cells);
        }
    }
}
