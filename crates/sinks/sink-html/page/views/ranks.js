// Ranks against steps as a heat map, which shows who held the others up, and when.

import { fill, html, prose, svg } from "../dom.js";
import { duration, formatNumber } from "../format.js";
import { box, Chart, caption, clamp, legend, ticks } from "../widgets/chart.js";
import { chosen, followKeys, segments } from "../widgets/choice.js";
import { reportColumns } from "../widgets/report.js";
import { Table } from "../widgets/table.js";
import { describeStep, openStep, unpackSteps } from "./steps.js";

/** @typedef {import("./steps.js").Step} Step */

const SHADES = 10;
const LABEL_PIXELS = 14;
const TALLEST_MAP = 520;
/** @type {{id: string, label: string, meaning: string, of: (step: Step) => number | null}[]} */
const METRICS = [
  {
    id: "late",
    label: "Late by",
    meaning: "How long all the other ranks waited for this one. A strongly coloured row is a straggler.",
    of: (own) => own.late,
  },
  {
    id: "waiting",
    label: "Waiting",
    meaning: "How long this rank waited for others. A faint row is the one that they wait for.",
    of: (own) => own.waiting,
  },
  { id: "duration", label: "Duration", meaning: "The time of the step.", of: (own) => own.ns },
  {
    id: "gpu",
    label: "GPU time",
    meaning: "How long the GPU worked for the step, communication included.",
    of: (own) => own.gpu,
  },
];

/** @param {Steps} steps */
function heatMap(steps) {
  const rows = unpackSteps(steps);
  const all = rows.flat();
  const metrics = METRICS.filter(({ id, of }) => id === "duration" || all.some((step) => step.isTimed && of(step)));
  const columns = [...new Set(all.map((step) => step.column))].sort((one, other) => one - other);
  const columnOf = new Map(columns.map((column, at) => [column, at]));
  const rowOf = new Map(steps.loops.map(({ process }, at) => [process, at]));
  const left = 12 + 6.5 * Math.max(...steps.loops.map(({ title }) => title.length));
  const tall = clamp(Math.floor(TALLEST_MAP / rows.length), 2, 30);
  let wide = 1;
  const value = (/** @type {Step} */ step) => (chosen("metric", metrics).of(step) ?? 0) / step.count;
  const highest = (/** @type {Step[]} */ some) =>
    some.toSorted((one, other) => +other.isTimed - +one.isTimed || value(other) - value(one))[0];
  const place = (/** @type {Step} */ step) => [Number(columnOf.get(step.column)), Number(rowOf.get(step.process))];
  const outline = (/** @type {Step} */ step) => {
    const [column, row] = place(step);
    return box(left + column * wide, row * tall, wide > 6 ? wide - 1 : Math.max(1.2, wide), tall > 6 ? tall - 1 : tall);
  };
  const scale = html("span", { class: "legend quiet" });
  /** @type {Chart<Step>} */
  const chart = new Chart("Ranks against steps", {
    draw(width) {
      wide = Math.min(80, (width - left) / columns.length);
      const values = all.filter((step) => step.isTimed).map(value);
      // From 0, lest a difference of no weight look like a straggler.
      const most = values.reduce((most, own) => Math.max(most, own), 1);
      const paths = Array(SHADES + 1).fill("");
      for (const step of all)
        paths[step.isTimed ? 1 + Math.min(SHADES - 1, Math.floor((SHADES * value(step)) / most)) : 0] += outline(step);
      const cells = paths.map((d, shade) =>
        svg(
          "path",
          shade
            ? { d, class: "heat", style: `--heat: ${(100 * (shade - 1)) / (SHADES - 1)}%` }
            : { d, class: "untimed" },
        ),
      );
      const names = steps.loops.map(
        ({ title }, at) =>
          at % Math.ceil(LABEL_PIXELS / tall) === 0 &&
          caption(title, left - 6, Math.max(10, (at + 0.5) * tall + 4), "end"),
      );
      const bottom = rows.length * tall;
      const numbers = ticks(columns[0], columns[columns.length - 1], (wide * columns.length) / 70).flatMap((column) => {
        const at = columnOf.get(column);
        return at === undefined
          ? []
          : [caption(formatNumber(column * steps.stride), Math.min(width - 14, left + (at + 0.5) * wide), bottom + 15)];
      });
      fill(scale, [
        html("span", {}, ["0", html("span", { class: "ramp" }), duration(most)]),
        values.length < all.length && legend([["untimed", "start-up, or not timed"]]),
      ]);
      return {
        height: bottom + 20,
        parts: [...cells, ...names, caption("step", left - 6, bottom + 15, "end"), ...numbers],
      };
    },
    spotAt: (x, y) =>
      highest(
        (rows[Math.floor(y / tall)] ?? []).filter(
          (step) => Math.abs(left + (place(step)[0] + 0.5) * wide - x) <= Math.max(1.5, wide / 2),
        ),
      ),
    beside(step, across, down) {
      if (!step) return highest(all);
      const row = rows[clamp(place(step)[1] + down, 0, rows.length - 1)];
      const near = Math.max(
        0,
        row.findLastIndex((own) => own.column <= step.column),
      );
      return row[clamp(near + across, 0, row.length - 1)];
    },
    describe: describeStep,
    outline,
    open: openStep,
  });
  const meaning = html("p", { class: "quiet" });
  followKeys(["metric"], () => {
    meaning.textContent = `${chosen("metric", metrics).meaning} Click a step to see it in the timeline.`;
    chart.draw();
  });
  const heading = [
    html("h2", {}, ["Ranks against steps"]),
    segments("metric", "What the colour shows", metrics),
    scale,
  ];
  const notes = steps.notes.map((note) => prose(note, "quiet"));
  return html("div", { class: "panel" }, [
    html("div", { class: "toolbar" }, heading),
    chart.plot,
    meaning,
    chart.readout,
    ...notes,
  ]);
}

/** @param {Report} report */
function ranksPanel(report) {
  /** @type {Table<ReportRow>} */
  const table = new Table("rank", "the ranks");
  table.show(reportColumns(report), report.rows);
  const toolbar = html("div", { class: "toolbar" }, [html("h2", {}, [report.title]), table.controls]);
  return html("div", { class: "panel" }, [toolbar, table.element, report.note !== null && prose(report.note, "quiet")]);
}

/** @param {Description} description It has the steps of several processes. */
export function ranksView({ steps, tables }) {
  return [heatMap(steps), ...tables.filter(({ name }) => name === "ranks").map(ranksPanel)];
}
