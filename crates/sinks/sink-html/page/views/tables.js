// The reports of `stats`, one at a time, with the details of the chosen row.

import { button, fill, html, prose } from "../dom.js";
import { findInTimeline } from "../places.js";
import { chosen, followKeys, segments } from "../widgets/choice.js";
import { histogramChart } from "../widgets/histogram.js";
import { reportColumns } from "../widgets/report.js";
import { Table, tableAt } from "../widgets/table.js";

/** @param {import("../trace.js").Trace} trace It has tables. */
export function tablesView(trace) {
  const { tables, tableNotes } = trace.description;
  const options = tables.map((report) => ({ id: report.name, label: report.tab, report }));
  const [heading, details, notes] = [html("h2"), html("div", { id: "row" }), html("div", { id: "table-notes" })];
  /** @param {ReportRow} row */
  const nameOf = (row) => {
    const [text, value] = table.columns[0].cell(row);
    return typeof value === "string" ? value : text;
  };
  /** @type {Table<ReportRow>} */
  const table = new Table("table", "the table", {
    open: (row) => trace.hasName(nameOf(row)) && findInTimeline(nameOf(row)),
    chose(row) {
      const name = row ? nameOf(row) : "";
      const canFind = table.columns[0]?.holdsNames === true && trace.hasName(name);
      details.hidden = !row || !(canFind || row.histogram);
      details.className = row?.histogram ? "beside" : "";
      fill(details, [
        row?.histogram ? histogramChart(row.histogram) : null,
        html("p", { class: "name", tabindex: 0 }, [name]),
        canFind && button("Show in the timeline", () => findInTimeline(name)),
      ]);
    },
  });
  followKeys(["table"], () => {
    const { report } = chosen("table", options);
    heading.textContent = report.title;
    fill(
      notes,
      [report.note, ...tableNotes].map((note) => note !== null && prose(note, "quiet")),
    );
    table.show(reportColumns(report), report.rows);
  });
  return [
    html("div", { class: "panel" }, [
      html("div", { id: "tabs" }, [segments("table", "Table", options, tableAt("table"))]),
      html("div", { class: "toolbar" }, [heading, table.controls]),
      html("div", { id: "table-and-row" }, [table.element, details]),
      notes,
    ]),
  ];
}
