// What the user's lines must show.

import assert from "node:assert/strict";
import { commandSays } from "../commands.js";
import { assertFigure, rowsOf, sumsByLine } from "../figures.js";

export const view = "lines";

const COLUMNS = {
  "GPU time": "GPU Time (ns)",
  "GPU idle": "GPU Idle Time (ns)",
  "CPU wait": "Wait Time (ns)",
  "GPU ops": "GPU Ops",
};

/** @type {(rows: Record<string, string>[], label: string, sums: Map<string, number>) => void} */
function assertColumn(rows, label, sums) {
  sums.delete("(no line)");
  for (const row of rows) assertFigure(row[label] ?? "", sums.get(row.Line) ?? 0, `${label} of ${row.Line}`);
  for (const line of sums.keys())
    assert(
      rows.some((row) => row.Line === line),
      line,
    );
}

/** @type {Check} */
async function linesAreThoseOfStats(visit) {
  const whole = await rowsOf(visit, "line");
  assert(whole.length > 1);
  for (const [label, column] of Object.entries(COLUMNS)) {
    assertColumn(whole, label, sumsByLine(commandSays(visit, "stats -r lines"), column));
  }
  const onDevices = commandSays(visit, "stats -r allocations").filter(
    (/** @type {any} */ row) => typeof row.Device === "number",
  );
  assertColumn(whole, "Memory at peak", sumsByLine(onDevices, "Live At Peak (bytes)"));
}

/** @type {Check} */
async function startUpCanBeLeftOut(visit) {
  const whole = await rowsOf(visit, "line");
  await visit.press("After start-up");
  const [rows, later] = [await rowsOf(visit, "line"), commandSays(visit, "stats -r lines:after-startup")];
  assert.notDeepEqual(rows, whole);
  for (const [label, column] of Object.entries(COLUMNS)) assertColumn(rows, label, sumsByLine(later, column));
  const { Step } = commandSays(visit, "stats -r steps").find((/** @type {any} */ row) => row.Phase !== "start-up");
  assertColumn(rows, "GPU ops", sumsByLine(commandSays(visit, `stats -r lines --steps ${Step}-`), "GPU Ops"));
  await visit.show("Flame graph");
  await visit.press("GPU idle");
  const idle = [...sumsByLine(later, "GPU Idle Time (ns)").values()].reduce((sum, own) => sum + own, 0);
  assertFigure(await visit.text("#frame strong"), idle);
}

/** @type {Check} */
async function aFindingLeadsToItsLineWhichHasNoText(visit) {
  await visit.show("Overview");
  const [{ line }] = commandSays(visit, "explain").findings[0].sources;
  await visit.page.locator(".finding .place").first().click();
  assert.match(await visit.text("#line [aria-selected=true]"), new RegExp(`^garbage.py:${line}\\s`));
  assert.match(await visit.text("#lines"), /view --source/);
  assert.equal(await visit.text("#source"), "");
  await visit.press("Show in the flame graph");
  await visit.press("GPU idle");
  assert.match(await visit.text("#flames .match"), new RegExp(`^garbage.py:${line} `));
}

/** @type {Check} */
async function textIsThereWhenAskedFor(visit) {
  const rows = await rowsOf(visit, "source");
  assert.deepEqual(rows.map((row) => row.Source).slice(-3), [
    "# <b>Before</b>",
    "launch(b'quoted_kernel', 1, 1, 1, 1)",
    "pass",
  ]);
  assert.match(await visit.text("#source .chosen"), /quoted_kernel/);
  assertFigure(rows[rows.length - 2]["GPU time"], commandSays(visit, "stats -r lines")[0]["GPU Time (ns)"]);
}

/** @type {Checks} */
export const checks = {
  model: [linesAreThoseOfStats],
  job: [linesAreThoseOfStats],
  paused: [startUpCanBeLeftOut, aFindingLeadsToItsLineWhichHasNoText],
  source: [textIsThereWhenAskedFor],
};
