// Reads the blocks that `src/block.rs` writes, and searches them.

/** In the order of the timeline crate's `Category`. */
export const CATEGORIES = [
  "range",
  "range",
  "operator",
  "communication call",
  "runtime call",
  "driver call",
  "mark",
  "Python",
  "GPU work of a range",
  "kernel",
  "copy",
  "memset",
  "measured launch",
  "sample",
];

/**
 * @param {DataView} bytes
 * @param {Packed} place
 * @param {boolean} areSamples
 * @returns {Blocks}
 */
export function decodeBlocks(bytes, [offset, length], areSamples) {
  let at = offset;
  // Bit operators would cut these to 32 bits.
  const unsigned = () => {
    for (let number = 0, scale = 1; ; scale *= 128) {
      const byte = bytes.getUint8(at++);
      number += (byte & 127) * scale;
      if (byte < 128) return number;
    }
  };
  const signed = () => {
    const number = unsigned();
    return number % 2 ? (1 - number) / 2 : number / 2;
  };
  const real = () => {
    at += 8;
    return bytes.getFloat64(at - 8, true);
  };
  /** @param {boolean} isUsed */
  const field = (isUsed) => new Float64Array(isUsed ? length : 0);
  const [start, end, count, sum] = [true, true, true, true].map(field);
  const [least, most] = [areSamples, areSamples].map(field);
  const [category, descriptor, firstArrow, arrows] = Array(4).fill(!areSamples).map(field);
  for (let index = 0, time = 0, arrow = 0; index < length; index++) {
    start[index] = time + signed();
    end[index] = time = start[index] + unsigned();
    count[index] = unsigned();
    const isSingle = count[index] === 1;
    if (areSamples) {
      sum[index] = real();
      least[index] = isSingle ? sum[index] : real();
      most[index] = isSingle ? sum[index] : real();
      continue;
    }
    category[index] = unsigned();
    descriptor[index] = unsigned();
    sum[index] = isSingle ? end[index] - start[index] : unsigned();
    arrows[index] = isSingle ? unsigned() : 0;
    if (arrows[index] > 0) firstArrow[index] = arrow += signed();
  }
  return { start, end, count, sum, least, most, category, descriptor, firstArrow, arrows };
}

/**
 * The index of the first of `times` that is `time` or later.
 * @param {Float64Array} times In rising order.
 * @param {number} time
 */
export function firstFrom(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Spot} spot */
export const categoryOf = ({ blocks, index }) => CATEGORIES[blocks.category[index]];

/** @param {Spot} spot */
export const spanOf = ({ blocks, index }) => ({ start: blocks.start[index], end: blocks.end[index] });

/** @param {Spot} spot */
export const isSummary = ({ blocks, index }) => blocks.count[index] > 1;

/** @param {Span[]} spans */
export const extentOf = (spans) => ({
  start: spans.reduce((time, own) => Math.min(time, own.start), Infinity),
  end: spans.reduce((time, own) => Math.max(time, own.end), -Infinity),
});

/**
 * The indices of the blocks that overlap a span, from the first to past the last. To touch it is not enough.
 * @param {Blocks} blocks
 * @param {Span} span
 */
export function overlapping(blocks, { start, end }) {
  return start < end
    ? [firstFrom(blocks.end, start + 0.5), firstFrom(blocks.start, end)]
    : [firstFrom(blocks.end, start), firstFrom(blocks.start, end + 0.5)];
}

/**
 * The block that holds all of a span.
 * @param {Lane} lane
 * @param {Span} span
 * @returns {Spot[]} One or none.
 */
export function holding(lane, { start, end }) {
  const index = firstFrom(lane.blocks.end, end);
  return lane.blocks.start[index] <= start ? [{ ...lane, index }] : [];
}
