// Where the arrow keys go from what is chosen.

import { firstFrom, spanOf } from "./blocks.js";
import { gapsIn, holdsWork, workLanes } from "./relations.js";

/** @typedef {import("./paint.js").Scene} Scene */

/**
 * The block of a lane that is nearest to a time.
 * @param {Lane} lane
 * @param {number} time
 * @returns {Spot}
 */
function nearest(lane, time) {
  const { start, end } = lane.blocks;
  const next = firstFrom(end, time);
  return { ...lane, index: next === end.length || time - end[next - 1] < start[next] - time ? next - 1 : next };
}

/** @param {Scene} scene */
const shownRows = ({ layout }) =>
  layout.bands.flatMap(({ track }) =>
    track && track.kind !== "counter" ? track.rows.map((row) => ({ track, row })) : [],
  );

/**
 * The middle of as much of the choice as is in view, or else of the view.
 * @param {Scene} scene
 */
function timeOf({ choice, viewport }) {
  const span = choice?.spot ? spanOf(choice.spot) : choice?.interval;
  const { start, end } = span && viewport.shows(span) ? span : viewport;
  return (Math.max(start, viewport.start) + Math.min(end, viewport.end)) / 2;
}

/**
 * Where a key begins while no event is chosen: on the GPU, if anything ran there.
 * @param {Scene} scene
 */
function entry(scene) {
  const { trace, choice, viewport } = scene;
  const rows = shownRows(scene);
  /** @param {{track: Track, row: Row}} place */
  const merit = ({ track, row }) =>
    4 * Number(track.process === choice?.interval?.process) +
    2 * Number(viewport.shows(row)) +
    Number(holdsWork(track));
  const [best] = rows.sort((one, other) => merit(other) - merit(one));
  return best && nearest(trace.lane(best.track, best.row), timeOf(scene));
}

/**
 * The neighbour on the same row.
 * @param {Scene} scene
 * @param {1 | -1} way
 * @returns {Spot | undefined}
 */
export function along(scene, way) {
  const { spot } = scene.choice ?? {};
  if (!spot) return entry(scene);
  const lane = scene.trace.lane(spot.track, spot.row);
  if (!scene.viewport.shows(spanOf(spot)) || lane.blocks !== spot.blocks) return nearest(lane, timeOf(scene));
  return spot.index + way in lane.blocks.start ? { ...spot, index: spot.index + way } : spot;
}

/**
 * What is nearest on the next row up or down that has anything in view.
 * @param {Scene} scene
 * @param {1 | -1} way
 */
export function across(scene, way) {
  const { spot } = scene.choice ?? {};
  if (!spot) return entry(scene);
  const rows = shownRows(scene);
  for (let at = rows.findIndex(({ row }) => row === spot.row) + way; at in rows; at += way) {
    const found = nearest(scene.trace.lane(rows[at].track, rows[at].row), timeOf(scene));
    if (scene.viewport.shows(spanOf(found))) return found;
  }
  return spot;
}

/**
 * The interval with its end at that of the next event on the row, or at that of the one before.
 * @param {Scene} scene
 * @param {1 | -1} way
 * @param {Spot | undefined} anchor The event that was chosen last.
 * @returns {Interval | undefined}
 */
export function extended(scene, way, anchor = entry(scene)) {
  if (!anchor) return undefined;
  const own = scene.choice?.interval ?? { ...spanOf(anchor), process: anchor.track.process, device: null };
  const ends = scene.trace.lane(anchor.track, anchor.row).blocks.end;
  const end = ends[way > 0 ? firstFrom(ends, own.end + 1) : firstFrom(ends, own.end) - 1];
  return end > own.start ? { ...own, end } : own;
}

/**
 * The longest gap in view of the chosen device, or after a gap the next longest.
 * @param {Scene} scene
 * @returns {Interval | undefined}
 */
export function nextGap(scene) {
  const { trace, choice, viewport } = scene;
  const scope = choice?.spot?.track ?? choice?.interval;
  const { process = null, device = null } = scope && scope.process !== null ? scope : (entry(scene)?.track ?? {});
  const lanes = workLanes(trace, { process, device });
  const gaps = gapsIn(
    lanes.filter(({ track }) => track.device === lanes[0].track.device),
    viewport,
  );
  const own = gaps.findLastIndex(({ start, end }) => start === choice?.interval?.start && end === choice.interval.end);
  return gaps.length > 0 ? { ...gaps[(own + 1) % gaps.length], process, device: lanes[0].track.device } : undefined;
}
