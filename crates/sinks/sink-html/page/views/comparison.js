// The page of `gpu-prof diff`: its verdict, the steps of both sides, and what changed.

import { html, prose } from "../dom.js";
import { reportColumns } from "../widgets/report.js";
import { Table } from "../widgets/table.js";
import { medianOfEach, stepsChart, tallest } from "./steps.js";
import { factsList } from "./verdict.js";

/** @type {Record<string, string>} */
const VERDICT_STYLES = {
  slower: "worse",
  appeared: "worse",
  faster: "better",
  gone: "better",
  higher: "changed",
  lower: "changed",
};
const LEADING = ["Name", "Verdict", "Change"];

/**
 * @param {Report} report
 * @param {number} at
 */
function changesPanel(report, at) {
  const all = reportColumns(report);
  const columns = [
    ...LEADING.flatMap((label) => all.filter((own) => own.label === label)),
    ...all.filter((own) => !LEADING.includes(own.label)),
  ];
  const style = (/** @type {ReportRow} */ row) => VERDICT_STYLES[columns[1].cell(row)[0]] ?? "quiet";
  /** @type {Table<ReportRow>} */
  const table = new Table(`change${at}`, report.title);
  table.show(
    columns.map((own) => (["Verdict", "Change", "Impact"].includes(own.label) ? { ...own, style } : own)),
    report.rows,
  );
  const toolbar = html("div", { class: "toolbar" }, [html("h2", {}, [report.title]), table.controls]);
  return html("div", { class: "panel changes" }, [
    toolbar,
    table.element,
    report.note !== null && prose(report.note, "quiet"),
  ]);
}

/**
 * On one scale.
 * @param {Steps[]} sides
 */
function stepsOfBoth(sides) {
  const both = sides.map(medianOfEach);
  if (both.some((own) => own.length === 0)) return null;
  const panels = both.map((steps, side) => {
    const { key, parts } = stepsChart(steps, tallest(both.flat()), undefined);
    const heading = html("h2", {}, [`Steps of the ${["base", "new"][side]} run`]);
    const notes = sides[side].notes.map((note) => prose(note, "quiet"));
    return html("div", { class: "panel" }, [html("div", { class: "toolbar" }, [heading, key]), ...parts, ...notes]);
  });
  return html("div", { class: "side-by-side" }, panels);
}

/** @param {Comparison} comparison */
export function comparisonView(comparison) {
  const { conclusions, regressions, sections, sides } = comparison;
  const [first, ...others] = conclusions;
  const verdict = html("div", { id: "conclusion", class: `panel ${regressions.length > 0 ? "report bad" : ""}` }, [
    html("h2", {}, [first]),
    ...others.map((own) => prose(own)),
    ...regressions.map((own) => html("p", {}, [html("strong", {}, ["Regression: "]), own])),
  ]);
  return [factsList(comparison), verdict, stepsOfBoth(sides), ...sections.map(changesPanel)];
}
