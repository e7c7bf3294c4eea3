// What is said of a block of the timeline: in its tooltip, and below once it is chosen.

import { button, html, pairs } from "../dom.js";
import { counted, duration, moment, percent, quantity } from "../format.js";
import { categoryOf, isSummary, spanOf } from "./blocks.js";
import { sampleValue } from "./paint.js";
import { holdsWork, surroundingsOf } from "./relations.js";

const MOST_WORK_LISTED = 8;
/** These parameters are told as a line, or by the track. */
const TOLD_OTHERWISE = /^(holder )?(file|line|function)$|^(device|stream)$/;

/** @typedef {import("../trace.js").Trace} Trace */
/** @typedef {{trace: Trace, show: (spots: Spot[]) => void}} Panel `show` chooses the first, and brings all into view. */

/** @param {string} path */
const withoutFolders = (path) => path.replace(/^\S*\//, "");

/**
 * The user's line, as in "train.py:12 in step".
 * @param {SliceDescriptor} descriptor
 * @param {string} whose
 */
export function lineOf({ parameters }, whose = "") {
  const [file, line, name] = ["file", "line", "function"].map(
    (key) => parameters.find(([own]) => own === whose + key)?.[1],
  );
  return file ? `${withoutFolders(String(file))}${line ? `:${line}` : ""} in ${name}` : name && String(name);
}

/**
 * @param {Trace} trace
 * @param {Spot} spot
 * @returns {[title: string, facts: [string, string][]]}
 */
export function describeSpot(trace, spot) {
  const { track, blocks, index } = spot;
  const [{ start, end }, count] = [spanOf(spot), blocks.count[index]];
  /** @type {[string, string][]} */
  const facts = [["start", moment(start, 1)]];
  if (track.kind === "counter") {
    facts.push([count > 1 ? `mean of ${count}` : "value", sampleValue(blocks.sum[index] / count, track.unit)]);
    if (count > 1) facts.push(["least", sampleValue(blocks.least[index], track.unit)]);
    if (count > 1) facts.push(["most", sampleValue(blocks.most[index], track.unit)]);
    return [track.name, facts];
  }
  const descriptor = trace.descriptorOf(spot);
  if (end > start) facts.push(["end", moment(end, 1)]);
  if (count > 1) {
    facts.push(["span", duration(end - start)], ["busy", percent(blocks.sum[index] / Math.max(1, end - start))]);
    return [`Summary of ${counted(count, "event")}`, [...facts, ["longest", descriptor.short]]];
  }
  facts.unshift([categoryOf(spot), categoryOf(spot) === "mark" ? "an instant" : duration(end - start)]);
  for (const [key, value] of descriptor.parameters) {
    if (Array.isArray(value) || TOLD_OTHERWISE.test(key)) continue;
    const isSize = typeof value === "number" && /bytes|memory/.test(key);
    facts.push([key, isSize ? quantity(value, "B") : String(value)]);
    if (isSize && key === "bytes" && end > start) facts.push(["rate", quantity((1e9 * value) / (end - start), "B/s")]);
  }
  const line = lineOf(descriptor);
  return [descriptor.short, line ? [...facts, ["line", line]] : facts];
}

/** @type {(panel: Panel, spot: Spot) => HTMLElement} */
export const linkTo = ({ trace, show }, spot) =>
  button(trace.descriptorOf(spot).short, () => show([spot]), { class: "link" });

/** @type {(panel: Panel, spots: Spot[], between: string) => (Node | string)[]} */
export const linksTo = (panel, spots, between) =>
  spots.flatMap((spot, at) => (at ? [between, linkTo(panel, spot)] : [linkTo(panel, spot)]));

/**
 * Each stack of a slice, innermost frame first, with the user's line marked.
 * @param {Trace} trace
 * @param {Spot} spot
 * @param {string} heading
 */
export function stacksOf(trace, spot, heading) {
  const descriptor = trace.descriptorOf(spot);
  return descriptor.parameters.flatMap(([key, numbers]) => {
    if (!Array.isArray(numbers)) return [];
    const whose = key.replace("stack", "");
    const frames = numbers.map((number) => trace.description.frames[number - 1] ?? "(frame left out)");
    const own = frames.map(withoutFolders).indexOf(lineOf(descriptor, whose) || "");
    const item = (/** @type {string} */ frame, /** @type {number} */ at) =>
      html("li", { title: frame }, [at === own ? html("strong", {}, [withoutFolders(frame)]) : withoutFolders(frame)]);
    // The frames under the user's line are the framework's, and can be dozens.
    const inner = frames.slice(0, own > 3 ? own : 0);
    return html("div", { class: "stack" }, [
      html("h3", {}, [whose ? "Stack of the thread that held the GIL" : heading]),
      inner.length > 0 &&
        html("details", {}, [
          html("summary", {}, [counted(inner.length, "inner frame")]),
          html("ol", {}, inner.map(item)),
        ]),
      html("ol", {}, frames.map(item).slice(inner.length)),
    ]);
  });
}

/**
 * @param {Panel} panel
 * @param {Spot} spot
 * @param {Spot[]} counterparts
 */
export function eventDetails(panel, spot, counterparts) {
  const [{ trace }, { track }] = [panel, spot];
  const [title, facts] = describeSpot(trace, spot);
  /** @type {[string, string | number | null][]} */
  const place = [
    ["rank", track.rank],
    ["on", track.deviceName ? `${track.deviceName}, ${track.name}` : track.name],
  ];
  facts.splice(
    3,
    0,
    ...place.flatMap(([key, value]) =>
      value === null ? [] : [/** @type {[string, string]} */ ([key, String(value)])],
    ),
  );
  const launch = holdsWork(track) ? counterparts[0] : undefined;
  const onHost = launch ?? (track.kind === "thread" && !isSummary(spot) ? spot : undefined);
  const { ranges = [], operators = [] } = onHost ? surroundingsOf(trace, onHost) : {};
  /** @type {(id: string, label: string, spots: Spot[]) => HTMLElement | false} */
  const path = (id, label, spots) =>
    spots.length > 0 && html("p", { id }, [html("span", { class: "quiet" }, [label]), ...linksTo(panel, spots, " › ")]);
  const isLinked = spot.blocks.arrows[spot.index] > 0 || (holdsWork(track) && !isSummary(spot) && spot.row.grain > 0);
  return [
    html("div", {}, [
      html("p", { class: "name" }, [isSummary(spot) ? title : trace.descriptorOf(spot).name]),
      html("dl", { class: "inline" }, pairs(facts)),
      isLinked && html("p", { id: "launch" }, describeLaunch(panel, spot, counterparts)),
      path("in-ranges", "In ranges ", ranges),
      path("in-operators", "In operators ", operators),
    ]),
    ...(isSummary(spot) ? [] : stacksOf(trace, spot, holdsWork(track) ? "Stack of its capture" : "Stack")),
    ...(launch ? stacksOf(trace, launch, "Stack of its launch") : []),
  ];
}

/** @type {(panel: Panel, spot: Spot, counterparts: Spot[]) => (Node | string)[]} */
function describeLaunch(panel, spot, counterparts) {
  const isWork = holdsWork(spot.track);
  if (counterparts.length === 0) {
    return [`Its ${isWork ? "launch" : "GPU work"} is not drawn singly. Use --from and --to to see it.`];
  }
  const together = button("Show together", () => panel.show([spot, ...counterparts]));
  if (!isWork) {
    const listed = counterparts.slice(0, MOST_WORK_LISTED);
    const more = spot.blocks.arrows[spot.index] - listed.length;
    return ["Launched ", ...linksTo(panel, listed, ", "), more > 0 ? ` and ${more} more. ` : ". ", together];
  }
  const [call] = counterparts;
  const wait = spanOf(spot).start - spanOf(call).start;
  const when = wait < 0 ? `, ${duration(-wait)} later by the GPU's clock,` : ` ${duration(wait)} earlier,`;
  return ["Launched by ", linkTo(panel, call), `${when} on ${call.track.name}. `, together];
}
