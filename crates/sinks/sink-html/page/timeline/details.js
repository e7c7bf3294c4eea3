// What is said of a block of the timeline: in its tooltip, and below once it is chosen.

import { categoryOf, spanOf } from "./blocks.js";
import { button, byId, fill, html, pairs } from "./dom.js";
import { counted, duration, moment, percent, quantity } from "./format.js";
import { sampleValue } from "./paint.js";

const MOST_WORK_LISTED = 8;
const HOW_TO_MOVE =
  "Scroll to zoom and drag to pan, or use W, A, S and D. Click a kernel to see its launch, and double-click to zoom to it.";

/**
 * @param {import("./trace.js").Trace} trace
 * @param {Spot} spot
 * @returns {[title: string, facts: [string, string][]]}
 */
export function describeSpot(trace, spot) {
  const { track, blocks, index } = spot;
  const [{ start, end }, count] = [spanOf(spot), blocks.count[index]];
  /** @type {[string, string][]} */
  const facts = [["start", moment(start, 1)]];
  if (track.unit !== null) {
    facts.push([count > 1 ? `mean of ${count}` : "value", sampleValue(blocks.sum[index] / count, track.unit)]);
    if (count > 1) facts.push(["least", sampleValue(blocks.least[index], track.unit)]);
    if (count > 1) facts.push(["most", sampleValue(blocks.most[index], track.unit)]);
    return [track.name, facts];
  }
  const descriptor = trace.descriptorOf(spot);
  if (count > 1) {
    facts.push(["span", duration(end - start)], ["busy", percent(blocks.sum[index] / Math.max(1, end - start))]);
    return [`Summary of ${counted(count, "event")}`, [...facts, ["longest", descriptor.short]]];
  }
  facts.unshift([categoryOf(spot), categoryOf(spot) === "mark" ? "an instant" : duration(end - start)]);
  for (const [key, value] of descriptor.parameters) {
    const isSize = typeof value === "number" && /bytes|memory/.test(key);
    facts.push([key, isSize ? quantity(value, "B") : String(value)]);
    if (isSize && key === "bytes" && end > start) facts.push(["rate", quantity((1e9 * value) / (end - start), "B/s")]);
  }
  return [descriptor.short, facts];
}

/**
 * @param {import("./trace.js").Trace} trace
 * @param {Choice | null} choice
 * @param {(spots: Spot[]) => void} show Chooses the first, and brings them all into view.
 */
export function showDetails(trace, choice, show) {
  if (!choice) return void fill(byId("details"), [html("p", { class: "quiet" }, [HOW_TO_MOVE])]);
  const { spot } = choice;
  const [title, facts] = describeSpot(trace, spot);
  const isSingle = spot.blocks.count[spot.index] === 1;
  fill(byId("details"), [
    html("p", { class: "name" }, [isSingle ? trace.descriptorOf(spot).name : title]),
    html("dl", { class: "inline" }, pairs(facts)),
    spot.blocks.arrows[spot.index] > 0 && html("p", { id: "launch" }, describeLaunch(trace, choice, show)),
  ]);
}

/**
 * @param {import("./trace.js").Trace} trace
 * @param {Choice} choice
 * @param {(spots: Spot[]) => void} show
 */
function describeLaunch(trace, { spot, counterparts }, show) {
  if (counterparts.length === 0) {
    return [`Its ${spot.track.device ? "launch" : "GPU work"} is not drawn singly. Use --from and --to to see it.`];
  }
  /** @param {Spot} other */
  const link = (other) => button(trace.descriptorOf(other).short, () => show([other]), { class: "link" });
  /** @type {(spots: Spot[], between: string) => (Node | string)[]} */
  const links = (spots, between) => spots.flatMap((own, at) => (at ? [between, link(own)] : [link(own)]));
  const together = button("Show together", () => show([spot, ...counterparts]));
  if (!spot.track.device) {
    const listed = counterparts.slice(0, MOST_WORK_LISTED);
    const more = spot.blocks.arrows[spot.index] - listed.length;
    return ["Launched ", ...links(listed, ", "), more > 0 ? ` and ${more} more. ` : ". ", together];
  }
  const [call] = counterparts;
  const [wait, ranges] = [spanOf(spot).start - spanOf(call).start, trace.around(call)];
  const when = wait < 0 ? `, ${duration(-wait)} later by the GPU's clock,` : ` ${duration(wait)} earlier,`;
  const within = ranges.length > 0 ? [", in ", ...links(ranges, " › ")] : [];
  return ["Launched by ", link(call), `${when} on ${call.track.name}`, ...within, ". ", together];
}
