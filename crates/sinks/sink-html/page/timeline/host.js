// What the host did in an interval.

import { duration } from "../format.js";
import { CATEGORIES } from "./blocks.js";
import { isInScope } from "./relations.js";
import { coveredTime, sumByName } from "./sums.js";

/** @typedef {import("../trace.js").Trace} Trace */

/** @param {string} kind */
function isOfKind(kind) {
  const fits = CATEGORIES.map((name) => name === kind || (kind === "call" && name.endsWith(" call")));
  return (/** @type {number} */ category) => fits[category];
}

/**
 * The longest first, and of equals the innermost. `chief` is the Python line, or else the call, with much of the time.
 * @param {Trace} trace
 * @param {Interval} interval
 */
export function hostSums(trace, interval) {
  const lanes = trace.lanes((track) => track.device === null && isInScope(interval, track));
  const kinds = ["Python", "call", "operator", "range"].map((kind) => ({
    kind,
    ...sumByName(trace, lanes, interval, isOfKind(kind)),
  }));
  const sums = kinds.flatMap(({ kind, sums }) => sums.map((sum) => ({ ...sum, kind })));
  const firsts = kinds.slice(0, 2).flatMap((own) => own.sums.slice(0, 1));
  return {
    sums: sums.sort((one, other) => other.within - one.within || one.total - other.total),
    summarised: kinds.reduce((count, own) => count + own.summarised, 0),
    chief: firsts.find(({ within }) => within > (interval.end - interval.start) / 4)?.longest,
  };
}

/**
 * For a gap, what the thread did that the GPU was waiting for.
 * @type {(trace: Trace, gap: Span, launch: Spot) => string}
 */
export function whatTheLauncherDid(trace, gap, launch) {
  if (launch.blocks.end[launch.index] <= gap.start) {
    return "The next work had been launched already, and waited for its turn, an event or another process.";
  }
  const [lanes, isCall] = [trace.lanes((track) => track === launch.track), isOfKind("call")];
  const [inCalls, { sums, summarised }] = [coveredTime(lanes, gap, isCall), sumByName(trace, lanes, gap, isCall)];
  const mostly = sums[0]?.within > inCalls / 2 ? `, mostly ${trace.descriptorOf(sums[0].longest).short},` : "";
  const parts = [
    { where: `in calls${mostly}`, time: inCalls },
    { where: "outside any GPU call", time: gap.end - gap.start - inCalls },
  ];
  const told = parts
    .filter(({ time }) => time > 0)
    .sort((one, other) => other.time - one.time)
    .map(({ where, time }) => `${where} for ${summarised > 0 ? "about " : ""}${duration(time)}`);
  return `The next launch came from ${launch.track.name}, which was ${told.join(", and ")}.`;
}
