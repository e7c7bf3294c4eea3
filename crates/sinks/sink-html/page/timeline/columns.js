// Which block is seen in each column of pixels. Painting and picking both go by this, so a click gets what is seen.

import { firstFrom } from "./blocks.js";

/** A block this narrow is also under the pointer from this far away. */
const SLIVER_PIXELS = 4;

/** @typedef {Spot & {left: number, right: number, isSought: boolean, busy: number}} Seen */

/**
 * Each column goes to the block that fills most of it, and during a search to a match before any other.
 * @param {Pick<import("./paint.js").Scene, "trace" | "viewport" | "search">} scene
 * @param {Track} track
 * @param {Row} row
 * @returns {Seen[]} From left to right.
 */
export function seenIn({ trace, viewport, search }, track, row) {
  if (!viewport.shows(row)) return [];
  const { isMatch } = search;
  const { start: origin, end: limit, nanosPerPixel } = viewport;
  const width = Math.ceil(viewport.width);
  const lanes = [trace.lane(track, row), ...search.listsOf(track, row)];
  const [laneOf, indexOf] = [new Int32Array(width), new Int32Array(width).fill(-1)];
  const [claims, busy] = [new Float64Array(width).fill(-1), new Float64Array(width)];
  const counts = lanes[0].blocks.count;
  lanes.forEach(({ blocks: { start, end, count, sum, descriptor } }, lane) => {
    for (let index = firstFrom(end, origin); start[index] < limit; index++) {
      const left = Math.max(0, (start[index] - origin) / nanosPerPixel);
      const right = Math.min(width, (end[index] - origin) / nanosPerPixel);
      const density = count[index] > 1 ? sum[index] / Math.max(1, end[index] - start[index]) : 1;
      const isSought = isMatch?.[descriptor[index]] && (count[index] === 1 || lane > 0 || row.index.length === 0);
      for (let x = Math.floor(left); x < width && (x < right || x <= left); x++) {
        const share = Math.min(right, x + 1) - Math.max(left, x);
        if (lane === 0) busy[x] += share * density;
        // The index only stands in for what a summary hides.
        else if (laneOf[x] === 0 && !(counts[indexOf[x]] > 1)) continue;
        const claim = isSought ? 2 + share : share;
        if (claim <= claims[x]) continue;
        claims[x] = claim;
        laneOf[x] = lane;
        indexOf[x] = index;
      }
    }
  });
  const seen = [];
  for (let left = 0, right = 1; left < width; left = right++) {
    const index = indexOf[left];
    if (index < 0) continue;
    let filled = busy[left];
    while (indexOf[right] === index && laneOf[right] === laneOf[left]) filled += busy[right++];
    const isSought = !isMatch || claims[left] >= 2;
    seen.push({
      track,
      row,
      blocks: lanes[laneOf[left]].blocks,
      index,
      left,
      right,
      isSought,
      busy: filled / (right - left),
    });
  }
  return seen;
}

/**
 * What is seen at `x`, or else the longest sliver near it.
 * @param {Seen[]} seen
 * @param {number} x
 * @returns {Spot | undefined}
 */
export function pick(seen, x) {
  /** @param {Seen} own */
  const length = ({ blocks, index }) => blocks.end[index] - blocks.start[index];
  const near = seen.filter(({ left, right }) => left - SLIVER_PIXELS <= x && x < right + SLIVER_PIXELS);
  const slivers = near.filter(({ left, right }) => right - left <= SLIVER_PIXELS);
  const found =
    near.find(({ left, right }) => left <= x && x < right) ??
    slivers.sort((one, other) => length(other) - length(one))[0];
  return found && { track: found.track, row: found.row, blocks: found.blocks, index: found.index };
}
