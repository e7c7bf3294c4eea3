// What is chosen in the timeline, as the address has it.

import { addressed } from "../address.js";
import { firstFrom } from "./blocks.js";
import { counterpartsOf, holdsWork, isInScope } from "./relations.js";

/** @typedef {import("../trace.js").Trace} Trace */

/**
 * None unless all are numbers, since anyone can edit an address.
 * @param {string} key
 */
export function addressedNumbers(key) {
  const numbers = addressed(key)?.split("_").map(Number.parseFloat) ?? [];
  return numbers.every(Number.isFinite) ? numbers : [];
}

/** @type {(trace: Trace, spot: Spot) => Choice} */
export const choiceOf = (trace, spot) => ({ spot, counterparts: counterpartsOf(trace, spot) });

/**
 * An event is its times, and then its row in the process and its place among those that start together there.
 * @param {Trace} trace
 * @param {Choice | null} choice
 */
export function spellChoice(trace, choice) {
  if (choice?.spot) {
    const { track, row, blocks, index } = choice.spot;
    const rows = trace.tracks.filter((own) => own.process === track.process).flatMap((own) => own.rows);
    const [start, end] = [blocks.start[index], blocks.end[index]];
    const event = [start, end, rows.indexOf(row), index - firstFrom(blocks.start, start)].join("_");
    return { event, interval: null, process: track.process, device: track.device };
  }
  const { start, end, process = null, device = null } = choice?.interval ?? {};
  return { event: null, interval: choice && `${start}_${end}`, process, device };
}

/**
 * An event that the page does not have is taken as an interval.
 * @param {Trace} trace
 * @returns {Choice | null}
 */
export function addressedChoice(trace) {
  const [event, interval, [wanted], [device = null]] = ["event", "interval", "process", "device"].map(addressedNumbers);
  const [start, end, rowNumber, place] = event.length > 0 ? event : interval;
  if (!(start <= end)) return null;
  const process = trace.tracks.some((track) => track.process === wanted) ? wanted : null;
  const tracks = trace.tracks.filter((track) => event.length > 0 && isInScope({ process, device: null }, track));
  const rows = tracks.flatMap((track) => track.rows.map((row) => ({ track, row })));
  // With no row named, the GPU's work goes before the host's, and the inner before the outer.
  const candidates =
    rowNumber === undefined
      ? rows.filter(
          ({ track }) => isInScope({ process, device }, track) && (holdsWork(track) || track.kind === "thread"),
        )
      : rows.slice(rowNumber, rowNumber + 1);
  for (const isOfIndex of [false, true]) {
    for (const { track, row } of candidates.toReversed().filter(({ track }) => track.kind !== "counter")) {
      for (const packed of isOfIndex ? row.index.map((list) => list[1]) : [row.place]) {
        const lane = trace.lane(track, row, packed);
        const index = firstFrom(lane.blocks.start, start) + (place ?? 0);
        if (lane.blocks.start[index] === start && lane.blocks.end[index] === end)
          return choiceOf(trace, { ...lane, index });
      }
    }
  }
  return { interval: { start, end, process, device } };
}
