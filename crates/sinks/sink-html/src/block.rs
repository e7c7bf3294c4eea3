//! What the timeline draws: one event, or a summary of neighbours. `page/timeline/blocks.js` reads what this writes.

use gpu_prof_core::{Nanos, Span};
use gpu_prof_timeline::{Category, Slice};

pub const NO_INTERVAL: u32 = u32::MAX;

/// The value of a slice is its duration, so that slices and samples are summed up alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    pub span: Span,
    pub count: u64,
    pub least: f64,
    pub most: f64,
    pub sum: f64,
    /// This and the category are those of the longest slice.
    pub descriptor: u32,
    pub category: Category,
    /// The ids of the arrows between a launch and its work. A summary has none.
    pub first_arrow: u64,
    pub arrows: u32,
    /// The number of the interval of full detail that it belongs to.
    pub interval: u32,
}

impl Block {
    pub fn of_slice(slice: &Slice) -> Block {
        Block {
            span: slice.span,
            descriptor: slice.descriptor as u32,
            category: slice.category,
            first_arrow: slice.arrows_in.start,
            arrows: (slice.arrows_out.end - slice.arrows_in.start) as u32,
            ..Block::of_sample(0, slice.span.duration() as f64)
        }
    }

    pub fn of_sample(time: Nanos, value: f64) -> Block {
        let (span, category) = (Span::new(time, time), Category::Sample);
        Block {
            span,
            count: 1,
            least: value,
            most: value,
            sum: value,
            descriptor: 0,
            category,
            first_arrow: 0,
            arrows: 0,
            interval: NO_INTERVAL,
        }
    }

    pub fn absorb(&mut self, later: &Block) {
        if later.most > self.most {
            (self.most, self.descriptor, self.category) = (later.most, later.descriptor, later.category);
        }
        (self.span, self.least, self.arrows) = (self.span.union(later.span), self.least.min(later.least), 0);
        self.count += later.count;
        self.sum += later.sum;
    }
}

/// Times are counted from the block before, and the first from 0. `renumber` gives the page's number for a descriptor.
pub fn encode(blocks: &[Block], renumber: impl Fn(u32) -> u32, out: &mut Vec<u8>) {
    let (mut time, mut arrow) = (0, 0);
    for block in blocks {
        push_signed(block.span.start - time, out);
        push(block.span.duration() as u64, out);
        push(block.count, out);
        time = block.span.end;
        if block.category == Category::Sample {
            let values = [block.sum, block.least, block.most];
            out.extend(values[..if block.count == 1 { 1 } else { 3 }].iter().flat_map(|value| value.to_le_bytes()));
            continue;
        }
        push(block.category as u64, out);
        push(renumber(block.descriptor).into(), out);
        push(if block.count == 1 { block.arrows.into() } else { block.sum as u64 }, out);
        if block.arrows > 0 {
            push_signed(block.first_arrow as i64 - arrow, out);
            arrow = block.first_arrow as i64;
        }
    }
}

/// Seven bits a byte, the lowest first.
fn push(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn push_signed(number: i64, out: &mut Vec<u8>) {
    push(number.unsigned_abs() << 1 | u64::from(number < 0), out);
}
