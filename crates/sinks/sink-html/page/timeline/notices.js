// What the timeline says of its view: which time and process it shows, and what a large trace leaves out there.

import { fill, html } from "../dom.js";
import { duration, moment } from "../format.js";
import { AXIS_HEIGHT } from "./layout.js";

/** A wider summary hides what could be seen. */
const UNSEEN_PIXELS = 3;

/**
 * @param {import("./timeline.js").Timeline} timeline
 * @param {number} widestSummary In pixels, of those in view.
 */
export function describeView({ viewport, layout, elements, trace }, widestSummary) {
  const { start, end, length, extent, isWhole } = viewport;
  /** @param {number} time */
  const spell = (time) => moment(time, length / 200, end);
  const from = Math.max(start, Math.min(0, extent.start));
  elements.window.textContent = `${duration(length)}, from ${spell(from)} to ${spell(end)}`;
  const { process, top = 0 } = layout.bandAt(elements.scroller.scrollTop + AXIS_HEIGHT) ?? {};
  const isHeadingGone = layout.bands.some((band) => band.process === process && band.top < top);
  elements.labels.dataset.process =
    (isHeadingGone && trace.tracks.find((own) => own.process === process)?.processName) || "";

  elements.notice.hidden = trace.tracks.every((track) => track.rows.every((row) => row.grain === 0));
  if (elements.notice.hidden) return;
  const [first, last] = [start, end].map((time) => spell(Math.max(0, time)).replace(" ", ""));
  const kept =
    trace.description.detailed.length > 0
      ? " Green bars mark where every event is kept, as in a typical step and the slowest."
      : "";
  const lead = widestSummary > UNSEEN_PIXELS ? "Detail is left out at this zoom" : "This trace is large";
  const remedy = [
    `${lead}: short events are drawn as summaries.${kept} To see each event here, ${isWhole ? "zoom in, and " : ""}`,
    "run gpu-prof view again with ",
    html("code", {}, [isWhole ? "--from and --to" : `--from ${first} --to ${last}`]),
  ];
  fill(elements.notice, widestSummary > 0 ? remedy : ["This trace is large, but every event in view is drawn."]);
}
