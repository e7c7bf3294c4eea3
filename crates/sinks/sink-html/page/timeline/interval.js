// What is said of a selected interval: what the GPU ran in it or that it is a gap, and what the host did.

import { button, html, pairs } from "../dom.js";
import { duration, moment, percent } from "../format.js";
import { lineOf, linkTo, stacksOf } from "./details.js";
import { hostSums, whatTheLauncherDid } from "./host.js";
import { counterpartsOf, gapAround, holdsWork, isInScope, workLanes } from "./relations.js";
import { SumTable } from "./sum-table.js";
import { coveredTime, sumByName } from "./sums.js";

/** @typedef {ReturnType<typeof makePanel>} Panel */

/** @param {import("./details.js").Panel & {select: (interval: Interval) => void}} panel */
export const makePanel = (panel) => ({
  ...panel,
  onTheGpu: new SumTable("ran", "What the GPU ran", panel),
  onTheHost: new SumTable("did", "What the host did", panel),
});

/** @type {(trace: Panel["trace"], interval: Interval) => boolean} */
function hasOtherWorkers({ tracks }, { process }) {
  const working = tracks.filter(holdsWork);
  return working.some((track) => track.process !== (process ?? working[0].process));
}

/** @type {(panel: Panel, interval: Interval) => import("../dom.js").Child[]} */
function whatTheGpuRan({ trace, onTheGpu }, interval) {
  const [lanes, length] = [workLanes(trace, interval), interval.end - interval.start];
  const found = sumByName(trace, lanes, interval);
  /** @param {Lane} lane */
  const deviceOf = ({ track }) => `${track.process} ${track.device}`;
  const devices = [...new Set(lanes.map(deviceOf))].map((own) => lanes.filter((lane) => deviceOf(lane) === own));
  const busy = devices.reduce((sum, own) => sum + coveredTime(own, interval) / devices.length, 0);
  const time = `${found.summarised > 0 ? "about " : ""}${duration(busy)}, or ${percent(busy / length)}`;
  // Processes can share a GPU, and each has its own tracks.
  const whose = interval.process === null ? "A process" : "This process";
  const subject = hasOtherWorkers(trace, interval) ? `${whose} kept its GPU` : "The GPU was";
  const lead = `${subject} busy for ${time}${devices.length > 1 ? ", on average" : ""}.`;
  return onTheGpu.show(interval, found.sums.length + found.summarised === 0 ? "Nothing." : length > 0 && lead, found);
}

/**
 * @param {Panel} panel
 * @param {Interval} interval
 * @param {Span & {before?: Spot, after?: Spot}} gap
 * @param {Spot | undefined} launch That of the work that ends it.
 */
function whatEndedTheGap(panel, interval, gap, launch) {
  const { before, after } = gap;
  const isPart = before && after && duration(gap.end - gap.start) !== duration(interval.end - interval.start);
  const whole = () => panel.select({ ...interval, start: gap.start, end: gap.end });
  const line = launch && lineOf(panel.trace.descriptorOf(launch));
  const [{ description }, hasOthers] = [panel.trace, hasOtherWorkers(panel.trace, interval)];
  const hasHoles = description.explanation.devices.some(({ idle }) =>
    idle.some((own) => "cause" in own && own.cause === "left_out"),
  );
  /** @type {[string, import("../dom.js").Child | undefined][]} */
  const facts = [
    ["It is a part of", isPart && button(`a gap of ${duration(gap.end - gap.start)}`, whole, { class: "link" })],
    ["Ran before", before ? linkTo(panel, before) : "nothing"],
    ["Ran next", after ? linkTo(panel, after) : "nothing"],
    ["Launched by", launch && html("span", {}, [linkTo(panel, launch), !!line && ` at ${line}`])],
  ];
  return [
    html("h3", {}, [hasOthers ? "The GPU ran nothing for this process" : "The GPU was idle"]),
    html("dl", { class: "neighbours" }, pairs(facts.flatMap(([label, own]) => (own ? [[label, own]] : [])))),
    (hasHoles || description.isPartial) &&
      html("p", { class: "quiet" }, ["Work that was filtered out or not recorded also leaves a gap."]),
  ];
}

/**
 * @param {Panel} panel
 * @param {Interval} interval
 */
export function intervalDetails(panel, interval) {
  const [{ trace }, { start, end, process, device }] = [panel, interval];
  const gap = gapAround(trace, interval);
  const [launch] = gap?.after ? counterpartsOf(trace, gap.after) : [];
  const host = hostSums(trace, interval);
  const isBlank = host.sums.length + host.summarised === 0;
  const lead = launch ? whatTheLauncherDid(trace, interval, launch) : isBlank && "Nothing that was traced.";
  const tracks = trace.tracks.filter((track) => process !== null && isInScope(interval, track));
  const [{ rank = null, processName = null } = {}] = tracks;
  const deviceName = tracks.find((track) => track.device !== null && track.device === device)?.deviceName;
  /** @type {[string, string | false][]} */
  const facts = [
    [end > start ? "start" : "time", moment(start, 1)],
    ["end", end > start && moment(end, 1)],
    ["rank", rank !== null && String(rank)],
    ["on", deviceName ?? processName ?? "all processes"],
  ];
  const hasOthers = process !== null && tracks.length > 0 && trace.tracks.some((track) => track.process !== process);
  const step = trace.description.landmarks.find((own) => own.start === start && own.end === end && own.count === 1);
  const noun = gap ? "Gap" : step ? `Step ${step.number}` : "Interval";
  const command = `gpu-prof stats --from ${start}ns --to ${end}ns${rank === null ? "" : ` --rank ${rank}`}`;
  return [
    html("div", { class: "across" }, [
      html("p", { class: "name" }, [
        end > start ? `${noun}${step ? ":" : " of"} ${duration(end - start)}` : "A moment",
      ]),
      html("dl", { class: "inline" }, pairs(facts.filter(([, text]) => text))),
      hasOthers && button("On all processes", () => panel.select({ start, end, process: null, device: null })),
    ]),
    html("div", { id: "on-the-gpu" }, [
      ...(gap ? whatEndedTheGap(panel, interval, gap, launch) : whatTheGpuRan(panel, interval)),
      ...(gap && host.chief ? stacksOf(trace, host.chief, "Where the host was") : []),
    ]),
    html("div", { id: "on-the-host" }, panel.onTheHost.show(interval, lead, host)),
    html("p", { class: "across quiet" }, [
      "Enter or a double click goes to a row's longest event.",
      !gap && 0 <= start && start < end && html("code", { id: "command" }, [command]),
    ]),
  ];
}
