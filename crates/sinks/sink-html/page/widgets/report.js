// The columns of a table that gpu-prof has spelled.

import { sparkline } from "./histogram.js";

/**
 * What a row is about comes first.
 * @param {Report} report
 * @returns {Column<ReportRow>[]}
 */
export function reportColumns({ columns, rows }) {
  /** @type {Column<ReportRow>[]} */
  const all = columns.map(([label, holdsNames], at) => ({
    // A label that comes twice, such as "Of peak", is about the column before it.
    label: columns.filter(([other]) => other === label).length > 1 && at > 0 ? `${label} ${columns[at - 1][0]}` : label,
    holdsNames,
    cell: ({ cells }) => cells[at],
    share: label === "Share" ? ({ cells }) => Number(cells[at][1]) / 100 : undefined,
  }));
  const isSubject = (/** @type {Column<ReportRow>} */ own) => own.holdsNames && rows.some((row) => own.cell(row)[0]);
  const operation = all.findIndex(({ label }) => label === "Operation");
  const named = operation >= 0 && all[operation].holdsNames ? operation : Math.max(0, all.findIndex(isSubject));
  const subject = ["Rank", "Step", "Steps", "Graph"].includes(all[0].label) ? 0 : named;
  /** @type {Column<ReportRow>} */
  const durations = {
    label: "Durations",
    cell: () => ["", null],
    draw: (row) => row.histogram && sparkline(row.histogram),
  };
  return [all[subject], ...all.toSpliced(subject, 1), durations];
}
