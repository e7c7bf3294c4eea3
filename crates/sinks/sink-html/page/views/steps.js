// The chart of all steps, from which one can be opened in the timeline.

import { button, html, prose, svg } from "../dom.js";
import { duration, formatNumber } from "../format.js";
import { openTimeline } from "../places.js";
import { box, Chart, caption, clamp, legend, ticks, valueAxis } from "../widgets/chart.js";

const PLOT = { left: 52, top: 16, bottom: 140, height: 160 };
/** A slow step is under the pointer from this far away, since it may be thinner than a pixel. */
const REACH_PIXELS = 5;
const MOST_LISTED = 3;
const MOST_TIMES_TYPICAL = 4;
const LABEL_PIXELS = 52;

/** @typedef {ReturnType<typeof unpackSteps>[number][number]} Step */

/**
 * Those of each process.
 * @param {Steps} steps
 */
export function unpackSteps({ loops, stride }) {
  return loops.map(({ process, title, kinds, steps }) =>
    steps.map(([number, count, start, ns, gpu, kind, phase, because, waiting, late]) => {
      const isSlow = phase === "pause" || phase === "drift";
      const owner = loops.length > 1 ? title : null;
      const place = { process, owner, number, count, column: Math.floor(number / stride), start };
      const nature = { kind: kinds.length > 1 ? kinds[kind] : null, phase, because, isSlow };
      return {
        ...place,
        ...nature,
        isTimed: isSlow || phase === "typical",
        ns,
        each: ns / count,
        busy: gpu / count,
        gpu,
        waiting,
        late,
      };
    }),
  );
}

/**
 * @param {Step} step
 * @returns {[string, [string, string][]]}
 */
export function describeStep({ owner, number, count, ns, gpu, kind, phase, because, waiting, late }) {
  const name = count > 1 ? `Steps ${number} to ${number + count - 1}` : `Step ${number}`;
  const facts = Object.entries({
    duration: duration(ns),
    "GPU time": duration(gpu),
    waiting: waiting !== null && duration(waiting),
    "late by": late !== null && duration(late),
    kind,
    phase: phase !== "typical" && phase,
    "slow because": because,
  });
  return [owner ? `${name} of ${owner}` : name, facts.flatMap(([label, text]) => (text ? [[label, text]] : []))];
}

/** @param {Step} step */
export const openStep = ({ start, ns, process }) => openTimeline({ start, end: start + ns, process });

/**
 * Each step as in its median process, since a straggler's steps may begin and end elsewhere than the others'. Its
 * `busy` is the mean of all.
 * @param {Steps} steps
 */
export function medianOfEach(steps) {
  /** @type {Map<number, Step[]>} */
  const columns = new Map();
  for (const step of unpackSteps(steps).flat()) {
    if (!columns.get(step.column)?.push(step)) columns.set(step.column, [step]);
  }
  const medians = [...columns.values()].map((same) => {
    const median = same.sort((one, other) => one.each - other.each)[same.length >> 1];
    return { ...median, busy: same.reduce((sum, own) => sum + own.busy, 0) / same.length };
  });
  return medians.sort((one, other) => one.column - other.column);
}

/**
 * The time at the top of the chart. Start-up or one pause may take a thousand times as long as a step, and is cut off.
 * @param {Step[]} all
 */
export function tallest(all) {
  const longest = (/** @type {Step[]} */ some) => some.reduce((most, step) => Math.max(most, step.each), 0);
  const [timed, typical] = [all.filter((step) => step.isTimed), all.filter((step) => step.isTimed && !step.isSlow)];
  return 1.08 * (Math.min(longest(timed), MOST_TIMES_TYPICAL * longest(typical) || Infinity) || longest(all) || 1);
}

/** @param {Step} step */
const styleOf = ({ isSlow, isTimed }) => (isSlow ? "slow" : isTimed ? "typical" : "untimed");

/**
 * @param {Step[]} all At least one.
 * @param {number} most The time at the top.
 * @param {((step: Step) => void) | undefined} open
 */
export function stepsChart(all, most, open) {
  const { left, top, bottom, height } = PLOT;
  const [first, last] = [all[0], all[all.length - 1]];
  const slowest = all.filter((step) => step.isSlow).sort((one, other) => other.each - one.each);
  const [lowest, highest] = [first.number, last.number + last.count];
  const gap = Math.max(1, Math.round((highest - lowest) / (last.column - first.column + 1)));
  let scale = 1;
  /** @param {number} nanos */
  const y = (nanos) => bottom - Math.min(1, nanos / most) * (bottom - top);
  /** @param {Step} step */
  const extent = ({ number, count, isSlow }) => {
    const room = Math.max(count, gap) * scale;
    const width = Math.max(isSlow ? 2 : 1, room < 4 ? room : Math.min(40, room * 0.8));
    return { middle: left + (number - lowest) * scale + room / 2, width };
  };
  /** @type {(step: Step, nanos: number) => string} */
  const bar = (step, nanos) => {
    const [{ middle, width }, tall] = [extent(step), Math.max(nanos > 0 ? 1 : 0, bottom - y(nanos))];
    return box(middle - width / 2, bottom - tall, width, tall);
  };
  /** @type {(steps: Step[], x: number) => Step | undefined} */
  const nearest = (steps, x) => {
    const away = (/** @type {Step} */ step) => Math.abs(extent(step).middle - x);
    const near = steps.filter((step) => away(step) <= Math.max(REACH_PIXELS, (Math.max(step.count, gap) * scale) / 2));
    return near.sort((one, other) => away(one) - away(other))[0];
  };
  /** @type {Chart<Step>} */
  const chart = new Chart("The duration of each step", {
    draw(width) {
      scale = (width - 4 - left) / (highest - lowest + gap - 1);
      const bars = ["untimed", "typical", "slow"].flatMap((style) => {
        const own = all.filter((step) => styleOf(step) === style);
        const whole = own.map((step) => bar(step, step.each)).join("");
        const busy = own
          .map((step) => bar(step, Math.min(1, step.busy / (step.each || 1)) * Math.min(step.each, most)))
          .join("");
        return [svg("path", { class: `${style} pale`, d: whole }), svg("path", { class: style, d: busy })];
      });
      const numbers = ticks(lowest, highest - 1, width / 90).map((number) =>
        caption(formatNumber(number), Math.min(width - 14, left + (number - lowest + 0.5) * scale), bottom + 15),
      );
      /** @type {number[]} */
      const taken = [];
      // A bar that is cut off has its time above it, where there is room.
      const times = [...slowest, ...all.filter((step) => !step.isTimed)].flatMap((step) => {
        const x = Math.min(width - LABEL_PIXELS / 2, extent(step).middle);
        if (step.each <= most || taken.some((other) => Math.abs(other - x) < LABEL_PIXELS)) return [];
        taken.push(x);
        return [caption(`↑${duration(step.each)}`, x, top - 4)];
      });
      return { height, parts: [...valueAxis(most, y, duration, left, width), ...bars, ...numbers, ...times] };
    },
    spotAt: (x) => (gap * scale < REACH_PIXELS && nearest(slowest, x)) || nearest(all, x),
    beside: (step, across) =>
      step || !Number.isFinite(across)
        ? all[clamp(all.indexOf(step ?? first) + across, 0, all.length - 1)]
        : (slowest[0] ?? first),
    describe: describeStep,
    outline: (step) => bar(step, step.each),
    open,
  });
  const listed = slowest.slice(0, MOST_LISTED).map((step) => {
    const words = `Step ${step.number}: ${duration(step.ns)}${step.because && step.because !== "unknown" ? `, ${step.because}` : ""}`;
    return open ? button(words, () => open(step), { class: "chip" }) : html("span", { class: "chip" }, [words]);
  });
  /** @type {[string, string][]} */
  const entries = [
    ["typical", "GPU busy"],
    ["typical pale", "GPU idle"],
  ];
  if (slowest.length > 0) entries.push(["slow", "slow step"]);
  if (all.some((step) => !step.isTimed)) entries.push(["untimed", "start-up, or not timed"]);
  const chips =
    listed.length > 0 && html("p", { class: "chips" }, [html("span", { class: "quiet" }, ["Slowest:"]), ...listed]);
  return { key: legend(entries), parts: [chart.plot, chips, chart.readout] };
}

/** @param {Steps} steps */
export function stepsPanel(steps) {
  const all = medianOfEach(steps);
  if (all.length === 0) return null;
  const { key, parts } = stepsChart(all, tallest(all), openStep);
  const hint = `${steps.loops.length > 1 ? "Each as in its median process. " : ""}Click one to see it in the timeline.`;
  const heading = html("h2", {}, ["Steps ", html("small", { class: "quiet" }, [hint])]);
  const notes = steps.notes.map((note) => prose(note, "quiet"));
  return html("div", { id: "steps", class: "panel" }, [
    html("div", { class: "toolbar" }, [heading, key]),
    ...parts,
    ...notes,
  ]);
}
