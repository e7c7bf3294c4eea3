// What is said of a selected interval: what the GPU ran in it or that it is a gap, and what the host did.

import { button, html, pairs } from "../dom.js";
import { counted, duration, formatNumber, moment, percent } from "../format.js";
import { CATEGORIES } from "./blocks.js";
import { lineOf, linkTo, stacksOf } from "./details.js";
import { counterpartsOf, gapAround, holdsWork, isInScope, workLanes } from "./relations.js";
import { coveredTime, sumByName } from "./sums.js";

/** @typedef {import("./details.js").Panel & {select: (interval: Interval) => void}} Panel */
/** @typedef {import("./sums.js").Sum} Sum */

const ROWS_OF_WORK = 8;
const ROWS_OF_A_HOST_KIND = 3;
const MORE_ROWS = 200;

/** @param {RegExp} pattern */
function categoriesLike(pattern) {
  const fits = CATEGORIES.map((name) => pattern.test(name));
  return (/** @type {number} */ category) => fits[category];
}

const isCall = categoriesLike(/call$/);
const HOST_KINDS = /** @type {const} */ ([
  ["Calls", isCall],
  ["Operators", categoriesLike(/^operator$/)],
  ["Ranges", categoriesLike(/^range$/)],
]);

/**
 * @param {Panel} panel
 * @param {Interval} interval
 * @param {string} heading
 * @param {Sum[]} sums
 * @param {number} first So many rows are shown until more are asked for.
 */
function sumTable(panel, { start, end }, heading, sums, first) {
  if (sums.length === 0) return null;
  /** @param {Sum} sum */
  const row = ({ longest, descriptors, count, total, within }) => {
    const [descriptor, share] = [panel.trace.descriptorOf(longest), within / (end - start || 1)];
    const [line, ...others] = new Set([...descriptors].map((number) => lineOf(panel.trace.descriptors[number])));
    // A sample of running Python is named for its line already.
    const isTold = !!line && others.length === 0 && !descriptor.short.includes(line.split(" in ")[0]);
    return html("tr", {}, [
      html("td", { title: descriptor.name }, [
        linkTo(panel, longest),
        isTold && html("span", { class: "quiet" }, [` ${line}`]),
      ]),
      html("td", {}, [formatNumber(count)]),
      html("td", {}, [duration(total)]),
      html("td", { style: `--share: ${percent(Math.min(1, share))}` }, [duration(within)]),
    ]);
  };
  const body = html("tbody", {}, sums.slice(0, first).map(row));
  const label = () => `Show ${Math.min(MORE_ROWS, sums.length - body.rows.length)} more`;
  const showMore = () => {
    const added = sums.slice(body.rows.length, body.rows.length + MORE_ROWS).map(row);
    body.append(...added);
    added[0].querySelector("button")?.focus();
    [more.textContent, more.hidden] = [label(), body.rows.length === sums.length];
  };
  const more = button(label(), showMore, { class: "link more", ...(sums.length <= first && { hidden: "" }) });
  const headings = [heading, "Count", "Total", "Within"].map((text) => html("th", { scope: "col" }, [text]));
  const table = html("table", { class: "sums", "aria-label": heading }, [
    html("thead", {}, [html("tr", {}, headings)]),
    body,
  ]);
  return html("div", {}, [table, more]);
}

/** @param {number} count */
const summarisedNote = (count) =>
  count > 0 &&
  html("p", { class: "quiet" }, [`This leaves out ${counted(count, "event")} in summaries that overlap the interval.`]);

/** @type {(panel: Panel, interval: Interval) => (HTMLElement | false | null)[]} */
function whatTheGpuRan(panel, interval) {
  const lanes = workLanes(panel.trace, interval);
  const { sums, summarised } = sumByName(panel.trace, lanes, interval);
  const devices = new Set(lanes.map(({ track }) => `${track.process} ${track.device}`));
  const busy = [...devices].map((key) =>
    coveredTime(
      lanes.filter(({ track }) => `${track.process} ${track.device}` === key),
      interval,
    ),
  );
  const [mean, length] = [busy.reduce((sum, own) => sum + own / busy.length, 0), interval.end - interval.start];
  const time = `${summarised > 0 ? "about " : ""}${duration(mean)}, or ${percent(mean / length)}`;
  const whose = interval.process === null && busy.length > 1 ? "A process kept its GPU" : "A GPU was";
  const sentence = busy.length > 1 ? `${whose} busy for ${time}, on average.` : `The GPU was busy for ${time}.`;
  return [
    html("h3", {}, ["What the GPU ran"]),
    sums.length + summarised === 0 ? html("p", {}, ["Nothing."]) : length > 0 && html("p", {}, [sentence]),
    sumTable(panel, interval, "GPU work", sums, ROWS_OF_WORK),
    summarisedNote(summarised),
  ];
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
  const { tracks, description } = panel.trace;
  const hasOthers = tracks.some((track) => holdsWork(track) && track.process !== interval.process);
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
 * For a gap, what the thread did that the GPU was waiting for.
 * @type {(panel: Panel, interval: Interval, launch: Spot) => HTMLElement}
 */
function whatTheLauncherDid({ trace }, interval, launch) {
  if (launch.blocks.end[launch.index] <= interval.start) {
    return html("p", {}, [
      "The next work had been launched already, and waited for its turn, an event or another process.",
    ]);
  }
  const lanes = trace.lanes((track) => track === launch.track);
  const [inCalls, length] = [coveredTime(lanes, interval, isCall), interval.end - interval.start];
  const { sums, summarised } = sumByName(trace, lanes, interval, isCall);
  const about = summarised > 0 ? "about " : "";
  const mostly = sums[0]?.within > inCalls / 2 ? `, mostly ${trace.descriptorOf(sums[0].longest).short},` : "";
  const [inside, outside] = [
    `in calls${mostly} for ${about}${duration(inCalls)}`,
    `outside any GPU call for ${about}${duration(length - inCalls)}`,
  ];
  const parts =
    inCalls === 0
      ? [outside]
      : inCalls === length
        ? [inside]
        : 2 * inCalls > length
          ? [inside, outside]
          : [outside, inside];
  return html("p", {}, [`The next launch came from ${launch.track.name}, which was ${parts.join(", and ")}.`]);
}

/** @type {(panel: Panel, interval: Interval, launch: Spot | undefined) => [(HTMLElement | false | null)[], Spot | undefined]} */
function whatTheHostDid(panel, interval, launch) {
  /** @param {Track["kind"]} kind */
  const lanesOf = (kind) => panel.trace.lanes((track) => track.kind === kind && isInScope(interval, track));
  const threads = lanesOf("thread");
  const kinds = [
    { heading: "Python", ...sumByName(panel.trace, lanesOf("python"), interval) },
    ...HOST_KINDS.map(([heading, isWanted]) => ({ heading, ...sumByName(panel.trace, threads, interval, isWanted) })),
  ];
  const summarised = kinds.reduce((count, own) => count + own.summarised, 0);
  const parts = [
    html("h3", {}, ["What the host did"]),
    !!launch && whatTheLauncherDid(panel, interval, launch),
    !launch &&
      !summarised &&
      kinds.every(({ sums }) => sums.length === 0) &&
      html("p", {}, ["Nothing that was traced."]),
    ...kinds.map(({ heading, sums }) => sumTable(panel, interval, heading, sums, ROWS_OF_A_HOST_KIND)),
    summarisedNote(summarised),
  ];
  const [python, calls] = kinds.map(({ sums }) => sums[0]);
  const chief = [python, calls].find((sum) => sum?.within > (interval.end - interval.start) / 4);
  return [parts, chief?.longest];
}

/**
 * @param {Panel} panel
 * @param {Interval} interval
 */
export function intervalDetails(panel, interval) {
  const [{ trace }, { start, end, process, device }] = [panel, interval];
  const gap = gapAround(trace, interval);
  const [launch] = gap?.after ? counterpartsOf(trace, gap.after) : [];
  const [host, chief] = whatTheHostDid(panel, interval, launch);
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
      ...(gap && chief ? stacksOf(trace, chief, "Where the host was") : []),
      !gap && 0 <= start && start < end && html("p", { class: "quiet" }, ["More with ", html("code", {}, [command])]),
    ]),
    html("div", { id: "on-the-host" }, host),
  ];
}
