// How the events of the timeline belong together: a launch and its work, what a call lies in, and the gaps between work.

import { categoryOf, firstFrom, holding, isSummary, spanOf } from "./blocks.js";

/** @typedef {import("../trace.js").Trace} Trace */

/** A graph's launch may have a hundred thousand kernels. */
const MOST_COUNTERPARTS = 500;

/** @param {Track} track */
export const holdsWork = (track) => track.kind === "stream" || track.kind === "measured";

/** @type {(scope: Pick<Interval, "process" | "device">, track: Track) => boolean} */
export const isInScope = ({ process, device }, track) =>
  (process === null || track.process === process) &&
  (device === null || track.device === null || track.device === device);

/** @type {(trace: Trace, scope: Pick<Interval, "process" | "device">) => Lane[]} */
export const workLanes = (trace, scope) => trace.lanes((track) => holdsWork(track) && isInScope(scope, track));

/** @type {(one: Spot, other: Spot) => number} */
export const outerFirst = (one, other) =>
  spanOf(one).start - spanOf(other).start || spanOf(other).end - spanOf(one).end;

/**
 * The launch of GPU work, or the work of a launch, unless it has been merged into a summary.
 * @param {Trace} trace
 * @param {Spot} spot
 */
export function counterpartsOf(trace, { track: own, blocks: { firstArrow, arrows }, index: at }) {
  const [first, past] = [firstArrow[at], firstArrow[at] + arrows[at]];
  /** @param {Track} track */
  const isOtherSide = (track) =>
    track.process === own.process && (holdsWork(own) ? track.kind === "thread" : holdsWork(track));
  /** @type {Spot[]} */
  const found = [];
  for (const lane of first < past ? trace.lanes(isOtherSide) : []) {
    const { firstArrow, arrows } = lane.blocks;
    for (let index = 0; index < arrows.length && found.length < MOST_COUNTERPARTS; index++) {
      const isLinked = arrows[index] > 0 && firstArrow[index] < past && first < firstArrow[index] + arrows[index];
      if (isLinked) found.push({ ...lane, index });
    }
  }
  return found.sort(outerFirst);
}

/**
 * What a slice of the host lies in, outermost first. Ranges count on any thread, as in `stats -r tree`, since
 * frameworks launch from workers. Operators count only on its own.
 * @param {Trace} trace
 * @param {Spot} spot
 */
export function surroundingsOf(trace, spot) {
  const lanes = trace.lanes(({ process, kind }) => process === spot.track.process && kind === "thread");
  const around = lanes.flatMap((lane) => (lane.row === spot.row ? [] : holding(lane, spanOf(spot))));
  const singles = around.filter((own) => !isSummary(own)).sort(outerFirst);
  return {
    ranges: singles.filter((own) => categoryOf(own) === "range"),
    operators: singles.filter((own) => own.track === spot.track && categoryOf(own) === "operator"),
  };
}

/**
 * The last block of those lanes to end by `time`, and the first to start after it, unless one runs then.
 * @param {Lane[]} lanes
 * @param {number} time
 */
export function gapAt(lanes, time) {
  /** @type {Span & {before?: Spot, after?: Spot}} */
  const gap = { start: -Infinity, end: Infinity };
  for (const lane of lanes) {
    const { start, end } = lane.blocks;
    const index = firstFrom(end, Math.floor(time) + 1);
    if (start[index] <= time) return undefined;
    if (end[index - 1] > gap.start) [gap.start, gap.before] = [end[index - 1], { ...lane, index: index - 1 }];
    if (start[index] < gap.end) [gap.end, gap.after] = [start[index], { ...lane, index }];
  }
  return gap;
}

/**
 * The device's gap that an interval lies in.
 * @param {Trace} trace
 * @param {Interval} interval
 */
export function gapAround(trace, interval) {
  const lanes = interval.process === null || interval.start === interval.end ? [] : workLanes(trace, interval);
  const gap = lanes.length > 0 ? gapAt(lanes, interval.start) : undefined;
  return gap && gap.end >= interval.end ? gap : undefined;
}

/**
 * The gaps between the blocks of those lanes that begin within a span, the longest first.
 * @param {Lane[]} lanes
 * @param {Span} span
 */
export function gapsIn(lanes, span) {
  /** @type {Span[]} */
  const gaps = [];
  for (const { blocks } of lanes) {
    for (let index = firstFrom(blocks.end, span.start); blocks.end[index] < span.end; index++) {
      const gap = gapAt(lanes, blocks.end[index]);
      if (gap?.after) gaps.push({ start: gap.start, end: gap.end });
    }
  }
  return gaps.sort((one, other) => other.end - other.start - (one.end - one.start) || one.start - other.start);
}
