// What memory over time must show.

import assert from "node:assert/strict";
import { commandSays } from "../commands.js";
import { addressOf, assertFigure, rowsOf, sumsByLine } from "../figures.js";

export const view = "memory";

/**
 * What the page has as live is that column of the first device.
 * @type {(visit: import("../visit.js").Visit, column: string, flags?: string) => Promise<void>}
 */
async function assertLive(visit, column, flags = "") {
  const all = commandSays(visit, `stats -r allocations${flags}`);
  const first = all.filter((/** @type {any} */ row) => row.Pid === all[0].Pid && row.Device === all[0].Device);
  const [rows, sums] = [await rowsOf(visit, "live"), sumsByLine(first, column)];
  assert.deepEqual(rows.map((row) => row.Line).sort(), [...sums.keys()].sort());
  for (const row of rows) assertFigure(row.Live, Number(sums.get(row.Line)), row.Line);
  const [, inUse] = (await visit.text("#memory .readout")).split("in use");
  assertFigure(
    inUse,
    [...sums.values()].reduce((sum, own) => sum + own, 0),
  );
}

/** @type {Check} */
async function whatIsLiveIsAsInStats(visit) {
  assert.match(await visit.text("#memory .readout"), /the peak/);
  await assertLive(visit, "Live At Peak (bytes)");
  await visit.press("End");
  await assertLive(visit, "Live At End (bytes)");

  const chart = visit.page.locator("#memory .chart");
  await chart.click({ position: { x: 0.9 * Number((await chart.boundingBox())?.width), y: 100 } });
  const clicked = await visit.text("#memory .readout");
  await chart.press("ArrowLeft");
  await visit.press("Zoom into memory");
  const moment = await visit.text("#memory .readout");
  assert.notEqual(moment, clicked);
  await visit.press("Show in the timeline");
  const [time] = String((await addressOf(visit)).get("interval")).split("_");
  await visit.show("Memory");
  await visit.page.reload();
  await visit.usable();
  assert.equal(await visit.text("#memory .readout"), moment);
  await assertLive(visit, "Live At End (bytes)", ` --to ${Number(time) + 1}ns`);
}

/** @type {Check} */
async function itOpensOnTheFailure(visit) {
  await visit.show("Overview");
  await visit.press("Show the memory");
  assert.match(String(await visit.page.locator("#memory .chart").textContent()), /The GPU has 10.0 GB.*Out of memory/);
  assert.deepEqual(
    (await rowsOf(visit, "live")).map((row) => [row.Line, row.Live, row.Via]),
    [
      ["train.py:9", "7.00 GB", "trainer/loop.py:5 in step"],
      ["train.py:3", "2.00 GB", ""],
    ],
  );
}

/** @type {Checks} */
export const checks = { job: [whatIsLiveIsAsInStats], full: [itOpensOnTheFailure] };
