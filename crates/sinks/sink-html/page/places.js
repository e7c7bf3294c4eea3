// The ways from any view into the timeline. They go through the address, which the timeline follows.

import { navigate } from "./address.js";
import { button, html } from "./dom.js";
import { duration } from "./format.js";

/** With none of these in the address, the timeline finds its own way to what is selected. */
export const NOWHERE = { from: null, to: null, event: null, interval: null, process: null, device: null };

/** @type {Record<Instance["what"], [link: string, noun: string]>} */
const INSTANCE_WORDS = {
  gap: ["Show the worst instance", "a gap of "],
  work: ["Show the worst instance", "GPU work of "],
  step: ["Show the worst instance", ""],
  delay: ["Show the worst instance", "late by "],
  call: ["Show the call", "a call of "],
  moment: ["Show the moment", ""],
  interval: ["Show in the timeline", ""],
};

/**
 * Selects an interval or, given a name, the event that has those times.
 * @param {{start: number, end: number, process?: number, device?: number | null, name?: string}} place
 */
export function openTimeline({ start, end, process, device, name }) {
  const selection = { [name === undefined ? "interval" : "event"]: `${Math.round(start)}_${Math.round(end)}` };
  navigate({ view: "timeline", ...NOWHERE, find: null, exact: null, ...selection, process, device });
}

/**
 * Searches for the events of that full name, and goes to the longest.
 * @param {string} name
 */
export function findInTimeline(name) {
  navigate({ view: "timeline", ...NOWHERE, find: name, exact: 1 });
}

/** @param {Instance} instance */
export function openInstance({ what, start_ns: start, ns, process, device }) {
  openTimeline({ start, end: start + ns, process, device, name: what === "work" || what === "call" ? "" : undefined });
}

/**
 * As in "a gap of 248 ms at 7.28 s, step 65, rank 2, GPU 0".
 * @param {Instance} instance
 */
function describeInstance({ what, start_ns, ns, step, rank, device }) {
  const when = `${what === "moment" ? "" : `${INSTANCE_WORDS[what][1]}${duration(ns)} `}at ${duration(start_ns)}`;
  const where = Object.entries({ step, rank, GPU: device }).filter(([, number]) => number !== null);
  return [when, ...where.map((pair) => pair.join(" "))].join(", ");
}

/** @param {{instance?: Instance | null}} finding */
export function instanceLink({ instance }) {
  if (!instance) return null;
  return html("p", { class: "instance" }, [
    button(INSTANCE_WORDS[instance.what][0], () => openInstance(instance)),
    " ",
    html("span", { class: "quiet" }, [describeInstance(instance)]),
  ]);
}
