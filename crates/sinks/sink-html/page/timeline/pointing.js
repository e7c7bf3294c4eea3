// What the pointer is on, and what a click or a drag selects.

import { duration } from "../format.js";
import { hideTooltip, showTooltip } from "../tooltip.js";
import { firstFrom } from "./blocks.js";
import { choiceOf } from "./bookmark.js";
import { pick, seenIn } from "./columns.js";
import { describeSpot } from "./details.js";
import { followPointer, followWheel } from "./gestures.js";
import { AXIS_HEIGHT } from "./layout.js";
import { gapAt, holdsWork, workLanes } from "./relations.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./gestures.js").Point} Point */

/**
 * An event or a sample, or on a stream a gap: that of the whole device, or while another stream works that of this one.
 * @param {Timeline} timeline
 * @param {Point} point
 * @returns {{spot?: Spot, interval?: Interval}}
 */
function under(timeline, { x, y }) {
  const { trace, layout, viewport, elements } = timeline;
  const place = y >= AXIS_HEIGHT && layout.rowAt(y + elements.scroller.scrollTop);
  if (!place) return {};
  const [{ track, row }, time] = [place, viewport.timeAt(x)];
  if (track.kind === "counter") {
    const lane = trace.lane(track, row);
    const index = firstFrom(lane.blocks.start, time) - 1;
    return index < 0 ? {} : { spot: { ...lane, index } };
  }
  const spot = pick(seenIn(timeline, track, row), x);
  if (spot || !holdsWork(track)) return { spot };
  const gap =
    gapAt(workLanes(trace, track), time) ??
    gapAt(
      trace.lanes((own) => own === track),
      time,
    );
  if (!gap) return {};
  const [start, end] = [gap.before ? gap.start : viewport.extent.start, gap.after ? gap.end : viewport.extent.end];
  return start < time && time < end ? { interval: { start, end, process: track.process, device: track.device } } : {};
}

/**
 * A drag that stays within one process is of that process.
 * @type {(timeline: Timeline, from: Point, to: Point) => Interval}
 */
function dragged({ layout, viewport, elements }, ...points) {
  const times = points.map(({ x }) => Math.round(viewport.timeAt(Math.max(0, Math.min(x, viewport.width)))));
  const [first, last] = points.map(({ y }) =>
    y < AXIS_HEIGHT ? undefined : layout.bandAt(y + elements.scroller.scrollTop),
  );
  const isOnlyOne = layout.tracks.every(({ process }) => process === layout.tracks[0].process);
  const process = isOnlyOne
    ? layout.tracks[0].process
    : first && first.process === (last ?? first).process
      ? first.process
      : null;
  return { start: Math.min(...times), end: Math.max(...times), process, device: null };
}

/** @param {Timeline} timeline */
export function followPointing(timeline) {
  const { trace, viewport } = timeline;
  const { plot, scroller } = timeline.elements;
  followWheel(plot, viewport);
  followPointer(plot, {
    hover(point, event) {
      const { spot, interval } = under(timeline, point);
      plot.style.cursor = spot && spot.track.kind !== "counter" ? "pointer" : "";
      if (spot) showTooltip(event, ...describeSpot(trace, spot));
      else if (interval)
        showTooltip(event, `Gap of ${duration(interval.end - interval.start)}`, [
          ["click", "to see what the host did"],
        ]);
      else hideTooltip();
    },
    click(point) {
      const { spot, interval } = under(timeline, point);
      timeline.choose(interval ? { interval } : spot && spot.track.kind !== "counter" ? choiceOf(trace, spot) : null);
      timeline.save(true);
    },
    select(from, to, isDone) {
      const choice = { interval: dragged(timeline, from, to) };
      if (!isDone) return timeline.preview(choice);
      timeline.choose(choice);
      timeline.save(true);
    },
    pan(left, up) {
      viewport.pan(left);
      scroller.scrollTop += up;
    },
  });
  plot.addEventListener("dblclick", () => timeline.frameChoice());
  plot.addEventListener("pointerleave", hideTooltip);
}
