//! One line of the timeline, which gives up detail to stay small.

use crate::block::Block;

/// Even the longest trace is two cells wide at this grain.
const COARSEST_SHIFT: u32 = 62;

/// Blocks come in the order of time, and do not overlap.
#[derive(Default)]
pub struct Row {
    pub blocks: Vec<Block>,
    /// Time is cut into cells of 2 to this power. Blocks that start in one cell and are shorter than it are merged.
    shift: Option<u32>,
}

impl Row {
    /// The width of a cell in nanoseconds, or 0 while every event stands alone.
    pub fn grain(&self) -> u64 {
        self.shift.map_or(0, |shift| 1 << shift)
    }

    /// Returns whether the row has grown. Blocks of the first `kept` intervals are not merged. Nor is the last, which
    /// may yet turn out to hold the launch of something that is kept.
    #[inline]
    pub fn add(&mut self, block: Block, kept: u32) -> bool {
        if let (Some(shift), [.., before, last]) = (self.shift, &mut self.blocks[..])
            && merge(before, last, shift, kept)
        {
            *last = block;
            return false;
        }
        self.blocks.push(block);
        true
    }

    /// How many no merging can do away with: those of the first `kept` intervals, and the one that follows each.
    fn fixed(&self, kept: u32) -> usize {
        let pairs = self.blocks.windows(2).take_while(|_| kept > 0);
        pairs.filter(|pair| pair[0].interval.min(pair[1].interval) < kept).count()
    }

    /// Widens the cells until no more than `most` blocks are left, or none can be merged.
    fn shrink_to(&mut self, most: usize, kept: u32) {
        if self.blocks.len() <= most.max(2) {
            return;
        }
        let last = self.blocks.pop();
        let shift = *self.shift.insert(self.shift_for(most.saturating_sub(1), kept));
        self.blocks.dedup_by(|later, last| merge(last, later, shift, kept));
        self.blocks.extend(last);
        self.blocks.shrink_to_fit();
    }

    /// The finest of the coarser ones that leaves no more than `most` blocks. To try each would take up to 40 passes.
    fn shift_for(&self, most: usize, kept: u32) -> u32 {
        let mut merged_from = [0; u64::BITS as usize + 1];
        for pair in self.blocks.windows(2).filter(|pair| pair[0].interval.min(pair[1].interval) >= kept) {
            let differing = (pair[0].span.start ^ pair[1].span.start) | pair[1].span.duration();
            merged_from[(u64::BITS - differing.leading_zeros()) as usize] += 1;
        }
        let mut left = self.blocks.len();
        let is_enough = |&shift: &u32| {
            left -= merged_from[shift as usize];
            left <= most && Some(shift) > self.shift
        };
        (0..COARSEST_SHIFT).find(is_enough).unwrap_or(COARSEST_SHIFT)
    }
}

/// Takes from the fullest rows, so that sparse ones keep every event. Returns how many blocks they all have then, and
/// how many of those no merging can do away with.
pub fn shrink_fullest(rows: &mut [Row], kept: u32) -> (usize, usize) {
    let fixed = Vec::from_iter(rows.iter().map(|row| row.fixed(kept)));
    let fullest = rows.iter().zip(&fixed).map(|(row, fixed)| row.blocks.len() - fixed).max().unwrap_or(0);
    rows.iter_mut().zip(&fixed).for_each(|(row, fixed)| row.shrink_to(fixed + fullest * 3 / 4, kept));
    (rows.iter().map(|row| row.blocks.len()).sum(), fixed.iter().sum())
}

#[inline]
fn merge(last: &mut Block, later: &Block, shift: u32, kept: u32) -> bool {
    let belongs = last.span.start >> shift == later.span.start >> shift
        && later.span.duration() >> shift == 0
        && last.interval.min(later.interval) >= kept;
    if belongs {
        last.absorb(later);
    }
    belongs
}

#[cfg(test)]
mod tests {
    use gpu_prof_core::Span;
    use proptest::prelude::*;

    use super::*;

    fn slices(gaps_and_lengths: &[(i64, i64)]) -> Vec<Block> {
        let mut time = -500;
        let slice = |(&(gap, length), descriptor): (&(i64, i64), u32)| {
            time += gap + length;
            Block { span: Span::new(time - length, time), descriptor, ..Block::of_sample(0, length as f64) }
        };
        gaps_and_lengths.iter().zip(0..).map(slice).collect()
    }

    #[test]
    fn a_long_slice_stays_itself_among_summaries() {
        let all = slices(&[vec![(1, 2); 100], vec![(1, 10_000)], vec![(1, 2); 100]].concat());
        let mut row = Row { blocks: all.clone(), shift: None };
        row.shrink_to(20, 0);
        assert!(row.blocks.len() <= 20 && row.blocks.contains(&all[100]), "{:?}", row.blocks);
    }

    #[test]
    fn blocks_between_those_that_are_kept_cost_the_rest_no_detail() {
        let mut row = Row { blocks: slices(&[(1, 1); 3000]), shift: None };
        row.blocks[..2000].iter_mut().step_by(2).for_each(|block| block.interval = 0);
        let mut rows = [row];
        assert_eq!((shrink_fullest(&mut rows, 1), rows[0].grain()), ((2501, 1999), 4));
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_summary_tells_of_exactly_the_slices_under_it(
            seeds in prop::collection::vec((0..40i64, prop_oneof![9 => 0..20i64, 1 => 0..5000i64]), 0..300),
            most in 4..100usize,
        ) {
            let (all, mut row) = (slices(&seeds), Row::default());
            for &slice in &all {
                row.add(slice, 0);
                row.shrink_to(most, 0);
            }
            prop_assert!(row.blocks.len() <= most);
            let mut rest = &all[..];
            for block in &row.blocks {
                let own = rest.split_off(..block.count as usize).unwrap();
                prop_assert_eq!(block.span, own[0].span.union(own[own.len() - 1].span));
                prop_assert_eq!(block.sum, own.iter().map(|slice| slice.sum).sum::<f64>());
                prop_assert_eq!(all[block.descriptor as usize].sum, own.iter().map(|slice| slice.sum).fold(0.0, f64::max));
                prop_assert!(block.count == 1 || (block.span.duration() as u64) < 2 * row.grain());
            }
            prop_assert!(rest.is_empty());
        }
    }
}
