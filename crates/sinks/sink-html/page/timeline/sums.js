// Adds up what ran in an interval.

import { overlapping } from "./blocks.js";

/**
 * @typedef {object} Sum The events of one name that overlap the interval.
 * @property {Spot} longest Within the interval.
 * @property {Map<number, number>} byDescriptor The time within.
 * @property {number} count
 * @property {number} total Uncut, as `stats --from --to` has it.
 * @property {number} within
 */

/**
 * The longest within the interval first. Summaries have no one name, and are only counted.
 * @param {import("../trace.js").Trace} trace
 * @param {Lane[]} lanes
 * @param {Span} span
 * @param {(category: number) => boolean} isWanted
 */
export function sumByName(trace, lanes, span, isWanted = () => true) {
  /** @type {Map<string, Sum & {most: number}>} */
  const sums = new Map();
  let summarised = 0;
  for (const lane of lanes) {
    const { start, end, count, category, descriptor } = lane.blocks;
    for (let [index, past] = overlapping(lane.blocks, span); index < past; index++) {
      if (!isWanted(category[index])) continue;
      if (count[index] > 1) {
        summarised += count[index];
        continue;
      }
      const { name } = trace.descriptors[descriptor[index]];
      const within = Math.min(end[index], span.end) - Math.max(start[index], span.start);
      const sum = sums.get(name) ?? {
        longest: { ...lane, index },
        most: within,
        byDescriptor: new Map(),
        count: 0,
        total: 0,
        within: 0,
      };
      if (sum.count++ === 0) sums.set(name, sum);
      if (within > sum.most) [sum.most, sum.longest] = [within, { ...lane, index }];
      sum.total += end[index] - start[index];
      sum.within += within;
      sum.byDescriptor.set(descriptor[index], (sum.byDescriptor.get(descriptor[index]) ?? 0) + within);
    }
  }
  return { sums: [...sums.values()].sort((one, other) => other.within - one.within), summarised };
}

/**
 * How much of a span those lanes cover, with overlaps counted once. A summary covers its busy share, so with any the
 * time is an estimate.
 * @param {Lane[]} lanes
 * @param {Span} span
 * @param {(category: number) => boolean} isWanted
 */
export function coveredTime(lanes, span, isWanted = () => true) {
  const pieces = [];
  for (const { blocks } of lanes) {
    for (let [index, past] = overlapping(blocks, span); index < past; index++) {
      const [start, end] = [blocks.start[index], blocks.end[index]];
      if (end > start && isWanted(blocks.category[index]))
        pieces.push({ start, end, busy: blocks.sum[index] / (end - start) });
    }
  }
  let [time, until] = [0, span.start];
  for (const { start, end, busy } of pieces.sort((one, other) => one.start - other.start)) {
    time += busy * Math.max(0, Math.min(end, span.end) - Math.max(start, until));
    until = Math.max(until, end);
  }
  return time;
}
